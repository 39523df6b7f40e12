"""Finds loops that wait on memory, and the plain accesses that count as atomic."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from lanelint.model import ir, walk
from lanelint.model.dataflow import reachable


def mark_polling(kernel: ir.Kernel) -> None:
    statements = list(walk.statements(kernel.body))
    atomics = [each for each in statements if isinstance(each, ir.Atomic) and each.access.mode.writes]
    atomically_written = {memory for each in atomics for memory in each.access.objects}
    promoted: set[ir.Load | ir.Store] = set()
    flags: set[ir.MemoryObject] = set()
    flag_stores = list(_fenced_stores(statements))
    for loop in statements:
        if not isinstance(loop, ir.Loop):
            continue
        for read in walk.statements(loop.body):
            if _may_poll(read) and decides_exit(loop, walk.outputs(read)):
                loop.polls = True
                flags.update(each for each in walk.accesses(read)[0].objects if each.space is ir.Space.LOCAL)
                if not isinstance(read, ir.Load):
                    continue
                setters = [each for each in flag_stores if _may_set(each.access, read.access)]
                if setters or atomically_written.intersection(read.access.objects):
                    promoted.update([read, *setters])
    for loop in (each for each in statements if flags and isinstance(each, ir.Loop)):
        stores = (each for each in walk.statements(loop.body) if each in promoted or each in atomics)
        accesses = (access for each in stores for access in walk.accesses(each) if access.mode.writes)
        loop.sets_flags = any(flags.intersection(each.objects) for each in accesses)
    # A compare-and-swap loop may start from a stale value: the swap then fails and is tried again.
    swaps = [each for each in atomics if each.operation == "compare_exchange"]
    for load in statements:
        if not isinstance(load, ir.Load):
            continue
        if same := [swap for swap in swaps if swap.access.objects == load.access.objects]:
            derived = _derived(kernel.body, load.targets, by_control=False)
            if any(derived.intersection(walk.variables(swap.operands[0])) for swap in same):
                promoted.add(load)
    make_atomic(kernel, promoted)


def make_atomic(kernel: ir.Kernel, promoted: Collection[ir.Load | ir.Store]) -> None:
    statements = list(walk.statements(kernel.body)) if promoted else []
    for body in (kernel.body, *(nested for each in statements for nested in walk.bodies(each))):
        body[:] = [
            _as_atomic(each) if isinstance(each, ir.Load | ir.Store) and each in promoted else each for each in body
        ]


def _may_poll(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Load):
        return statement.access.volatile and any(memory.is_shared for memory in statement.access.objects)
    return isinstance(statement, ir.Atomic) or (isinstance(statement, ir.Signal) and statement.operation == "test")


def _fenced_stores(statements: list[ir.Statement]) -> Iterator[ir.Store]:
    """The volatile stores that are the first to shared memory after a release fence. Such a store sets a flag."""
    is_fenced = False
    for statement in statements:
        if isinstance(statement, ir.Fence):
            is_fenced |= statement.releases
        elif any(
            each.mode.writes and any(memory.is_shared for memory in each.objects) for each in walk.accesses(statement)
        ):
            if is_fenced and isinstance(statement, ir.Store) and statement.access.volatile:
                yield statement
            is_fenced = False


def _may_set(store: ir.Access, poll: ir.Access) -> bool:
    return store.size == poll.size and not set(store.objects).isdisjoint(poll.objects)


def _as_atomic(statement: ir.Load | ir.Store) -> ir.Statement:
    access = statement.access
    if access.count > 1:
        return statement
    if isinstance(statement, ir.Store):
        access.mode = ir.Mode.ATOMIC_WRITE
        return ir.Atomic(None, "store", statement.values, access)
    access.mode = ir.Mode.ATOMIC_READ
    return ir.Atomic(statement.targets[0], "load", (), access)


def decides_exit(loop: ir.Loop, results: Iterable[ir.Var]) -> bool:
    derived, exits = _derived(loop.body, results, by_control=True), walk.escapes(loop.body)
    blocks = (each for each in walk.statements(loop.body) if isinstance(each, ir.Block))
    exits |= {each.label for each in blocks if exits & walk.escapes(each.body)}  # to go around an exit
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
