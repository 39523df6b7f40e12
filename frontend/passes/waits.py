"""Finds the waits at barriers that count arrivals."""

from __future__ import annotations

from collections import Counter

from lanelint.frontend.lowering.builder import apply, const, select
from lanelint.frontend.passes.polling import decides_exit
from lanelint.model import ir, walk
from lanelint.model.scalars import BOOL, UINT

_HARMLESS = ir.Assign, ir.If, ir.Block, ir.Break, ir.Opaque, ir.Assume


def mark_waits(kernel: ir.Kernel) -> None:
    statements = list(walk.statements(kernel.body))
    changes: dict[ir.Statement, list[ir.Statement]] = {}
    if any(isinstance(each, ir.Signal) for each in statements):
        for loop in (each for each in statements if isinstance(each, ir.Loop)):
            changes |= _blocking(loop, kernel)
    for barrier in _counted(kernel, statements):
        changes[barrier] = [ir.NamedBarrier(const(barrier.number or 0, UINT), None, barrier.site)]
    for body in (kernel.body, *(nested for each in statements for nested in walk.bodies(each))) if changes else ():
        body[:] = [new for each in body for new in changes.get(each, [each])]


def _blocking(loop: ir.Loop, kernel: ir.Kernel) -> dict[ir.Statement, list[ir.Statement]]:
    """A loop that does nothing but test a phase, and that ends once the test holds, is a wait."""
    inner = list(walk.statements(loop.body))
    match [each for each in inner if not isinstance(each, _HARMLESS)]:
        case [ir.Signal("test", target=ir.Var() as result) as test] if decides_exit(loop, [result]):
            if not _only_goes_round(loop, test, result):
                kernel.gaps.append(ir.Gap("the wait", loop.site.span, "may give up"))
            test.operation, test.target = "wait", None
            return {test: [test, ir.Assign(result, const(1, BOOL))]}
        case _:
            return {}


def _only_goes_round(loop: ir.Loop, test: ir.Signal, result: ir.Var) -> bool:
    """Whether a test that fails is sure to be followed by another."""
    known: dict[ir.Var, ir.Expr] = {}

    def folded(value: ir.Expr) -> ir.Expr:
        if not isinstance(value, ir.Apply):
            return known.get(value, value) if isinstance(value, ir.Var) else value
        operands = list(map(folded, value.operands))
        if not all(isinstance(each, ir.Const) for each in operands):
            return value
        return select(*operands) if value.operation == "select" else apply(value.operation, *operands, type=value.type)

    def run(body: list[ir.Statement]) -> ir.Statement | None:
        """Gives the break, or the branch that is not decided, at which it stops."""
        for statement in body:
            stop: ir.Statement | None = None
            if statement is test:
                if result in known:
                    return test
                known[result] = const(0, BOOL)
            elif isinstance(statement, ir.Assign) and isinstance(value := folded(statement.value), ir.Const):
                known[statement.target] = value
            elif isinstance(statement, ir.Block):
                stop = run(statement.body)
                stop = None if isinstance(stop, ir.Break) and stop.label is statement.label else stop
            elif isinstance(statement, ir.If) and isinstance(condition := folded(statement.condition), ir.Const):
                stop = run(statement.then if condition.value else statement.otherwise)
            elif isinstance(statement, ir.If | ir.Break):
                stop = statement if result in known else None
            else:
                for target in walk.outputs(statement):
                    known.pop(target, None)
            if stop:
                return stop
        return None

    return run(loop.body * 2) is test


def _counted(kernel: ir.Kernel, statements: list[ir.Statement]) -> list[ir.Barrier]:
    """The barriers of the whole block that may meet an arrival at another statement."""
    barriers = [each for each in statements if isinstance(each, ir.Barrier) and each.number is not None]
    named = (each.number for each in statements if isinstance(each, ir.NamedBarrier))
    numbers = {int(each.value) for each in named if isinstance(each, ir.Const)}
    unaligned = Counter(each.number for each in barriers if not each.is_aligned)
    if unaligned:
        guarded = walk.statements([each for each in statements if isinstance(each, ir.If)])
        numbers.update(
            each.number or 0
            for each in guarded
            if isinstance(each, ir.Barrier) and not each.is_aligned and unaligned[each.number] > 1
        )
    return [each for each in barriers if each.number in numbers]
