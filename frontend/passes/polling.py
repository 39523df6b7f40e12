"""Finds loops that wait on memory, and the plain loads that count as atomic."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from lanelint.model import ir, walk
from lanelint.model.dataflow import reachable


def mark_polling(kernel: ir.Kernel) -> None:
    statements = list(walk.statements(kernel.body))
    atomics = [each for each in statements if isinstance(each, ir.Atomic) and each.access.mode.writes]
    atomically_written = {memory for each in atomics for memory in each.access.objects}
    promoted: set[ir.Load] = set()
    for loop in statements:
        if not isinstance(loop, ir.Loop):
            continue
        for read in walk.statements(loop.body):
            if _may_poll(read) and _decides_exit(loop, walk.outputs(read)):
                loop.polls = True
                if isinstance(read, ir.Load) and atomically_written.intersection(read.access.objects):
                    promoted.add(read)
    # A compare-and-swap loop may start from a stale value: the swap then fails and is tried again.
    swaps = [each for each in atomics if each.operation == "compare_exchange"]
    for load in statements:
        if not isinstance(load, ir.Load):
            continue
        if same := [swap for swap in swaps if swap.access.objects == load.access.objects]:
            derived = _derived(kernel.body, load.targets, by_control=False)
            if any(derived.intersection(walk.variables(swap.operands[0])) for swap in same):
                promoted.add(load)
    for body in (kernel.body, *(nested for each in statements for nested in walk.bodies(each))):
        body[:] = [_as_atomic(each) if isinstance(each, ir.Load) and each in promoted else each for each in body]


def _may_poll(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Load):
        return statement.access.volatile and any(memory.is_shared for memory in statement.access.objects)
    return isinstance(statement, ir.Atomic)


def _as_atomic(load: ir.Load) -> ir.Statement:
    if len(load.targets) > 1:
        return load
    load.access.mode = ir.Mode.ATOMIC_READ
    return ir.Atomic(load.targets[0], "load", (), load.access)


def _decides_exit(loop: ir.Loop, results: Iterable[ir.Var]) -> bool:
    derived, exits = _derived(loop.body, results, by_control=True), walk.escapes(loop.body)
    return any(
        derived.intersection(walk.variables(each.condition)) and exits & walk.escapes([each])
        for each in walk.statements(loop.body)
        if isinstance(each, ir.If)
    )


def _derived(body: list[ir.Statement], roots: Iterable[ir.Var], *, by_control: bool) -> set[ir.Var]:
    readers: dict[ir.Var, list[ir.Statement]] = defaultdict(list)
    for statement in walk.statements(body):
        if isinstance(statement, ir.Assign) or (by_control and isinstance(statement, ir.If)):
            for variable in walk.variables(*walk.inputs(statement)):
                readers[variable].append(statement)
    return reachable(
        roots, lambda variable: (target for each in walk.statements(readers[variable]) for target in walk.outputs(each))
    )
