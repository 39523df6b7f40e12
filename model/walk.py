"""Walks the IR: what a body holds, and what a statement reads and writes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import assert_never

from lanelint.model import ir

# These walks are the hottest code outside the replay, and `isinstance` with a ready tuple is faster than a pattern.
_LABELLED = ir.Block, ir.Loop
_NESTING = frozenset((ir.If, *_LABELLED))
_ONE_ACCESS = ir.Load, ir.Store, ir.Atomic, ir.Signal
_NO_ACCESS = (
    ir.If, ir.Break, ir.Block, ir.Loop, ir.Barrier, ir.Fence, ir.Collective, ir.Wait, ir.Retire, ir.Opaque, ir.Assume,
    ir.GlobalSync, ir.Batch, ir.NamedBarrier,
)  # fmt: skip
_FLAT = ir.Simple | ir.Break
_COMMONEST = ir.Assign, ir.Load, ir.Store
_ONE_RESULT = ir.Assign, ir.Collective, ir.AsyncCopy
_MANY_RESULTS = ir.Load, ir.Opaque
_NO_RESULT = (
    ir.Store, ir.If, ir.Break, ir.Block, ir.Loop, ir.Barrier, ir.Fence, ir.Wait, ir.Retire, ir.Assume, ir.GlobalSync,
    ir.Batch, ir.NamedBarrier, ir.Transfer,
)  # fmt: skip
_LEAVES = ir.Var, ir.Const, ir.Address, ir.Argument, ir.Query


def statements(body: list[ir.Statement]) -> Iterator[ir.Statement]:
    """Every statement in `body`, nested ones too, in source order."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if type(statement) in _NESTING:
            for nested in reversed(bodies(statement)):
                pending += nested[::-1]


def bodies(statement: ir.Statement) -> tuple[list[ir.Statement], ...]:
    if isinstance(statement, _COMMONEST):
        return ()
    if isinstance(statement, ir.If):
        return statement.then, statement.otherwise
    if isinstance(statement, _LABELLED):
        return (statement.body,)
    if isinstance(statement, _FLAT):
        return ()
    assert_never(statement)


def contains(body: list[ir.Statement], *kinds: type) -> bool:
    return any(isinstance(statement, kinds) for statement in statements(body))


def escapes(body: list[ir.Statement]) -> set[ir.Label]:
    """The labels outside `body` that it breaks to."""
    taken, inner = set(), set()
    for each in statements(body):
        if isinstance(each, ir.Break):
            taken.add(each.label)
        elif isinstance(each, _LABELLED):
            inner.add(each.label)
    return taken - inner


def accesses(statement: ir.Statement) -> tuple[ir.Access, ...]:
    if isinstance(statement, ir.Assign):
        return ()
    if isinstance(statement, _ONE_ACCESS):
        return (statement.access,)
    if isinstance(statement, _NO_ACCESS):
        return ()
    if isinstance(statement, ir.AsyncCopy):
        return statement.source, statement.destination
    if isinstance(statement, ir.Transfer):
        return tuple(filter(None, (statement.source, statement.destination, statement.barrier)))
    assert_never(statement)


def inputs(statement: ir.Statement) -> tuple[ir.Expr, ...]:
    """The expressions that `statement` itself evaluates."""
    if isinstance(statement, ir.Assign):
        return (statement.value,)
    if isinstance(statement, ir.Load):
        return (statement.access.pointer,)
    match statement:
        case ir.Store():
            return statement.access.pointer, *statement.values
        case ir.If() | ir.Assume():
            return (statement.condition,)
        case ir.Break() | ir.Block() | ir.Loop() | ir.Retire():
            return ()
        case ir.Atomic():
            return statement.access.pointer, *statement.operands
        case ir.Fence():
            return (statement.flags,)
        case ir.Barrier():
            return statement.flags, *statement.agreed, *([statement.mask] if statement.mask else [])
        case ir.Collective():
            return (statement.value,) if statement.source is None else (statement.value, statement.source)
        case ir.AsyncCopy():
            pointers = statement.source.pointer, statement.destination.pointer
            return *pointers, statement.count, statement.stride, statement.event
        case ir.Opaque():
            return statement.unread.handed if statement.unread else statement.operands or ()
        case ir.Wait():
            return (statement.event,)
        case ir.GlobalSync():
            return statement.count, statement.resource
        case ir.Batch():
            return () if statement.newest is None else (statement.newest,)
        case ir.NamedBarrier():
            return tuple(filter(None, (statement.number, statement.count)))
        case ir.Signal():
            return statement.access.pointer, statement.value, statement.bytes
        case ir.Transfer():
            return *(each.pointer for each in accesses(statement)), *filter(None, (statement.size, statement.map))
    assert_never(statement)


def outputs(statement: ir.Statement) -> tuple[ir.Var, ...]:
    if isinstance(statement, _ONE_RESULT):
        return (statement.target,)
    if isinstance(statement, _MANY_RESULTS):
        return statement.targets
    if isinstance(statement, _NO_RESULT):
        return ()
    if isinstance(statement, ir.Atomic | ir.Signal):
        return () if statement.target is None else (statement.target,)
    assert_never(statement)


def subexpressions(*roots: ir.Expr) -> Iterator[ir.Expr]:
    pending = list(roots)
    while pending:
        expression = pending.pop()
        yield expression
        if isinstance(expression, ir.Apply):
            pending += expression.operands
        elif isinstance(expression, ir.Offset):
            pending += (expression.pointer, expression.index)
        elif not isinstance(expression, _LEAVES):
            assert_never(expression)


def variables(*roots: ir.Expr) -> Iterator[ir.Var]:
    pending = list(roots)
    while pending:
        if isinstance(expression := pending.pop(), ir.Var):
            yield expression
        elif isinstance(expression, ir.Apply):
            pending += expression.operands
        elif isinstance(expression, ir.Offset):
            pending += (expression.pointer, expression.index)
