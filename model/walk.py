"""Walks the IR: what a body holds, and what a statement reads and writes."""

from __future__ import annotations

from collections.abc import Iterator

from lanelint.model import ir


def statements(body: list[ir.Statement]) -> Iterator[ir.Statement]:
    """Every statement in `body`, nested ones too, in source order."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        for nested in reversed(bodies(statement)):
            pending += reversed(nested)


def bodies(statement: ir.Statement) -> tuple[list[ir.Statement], ...]:
    if isinstance(statement, ir.If):
        return statement.then, statement.otherwise
    return (statement.body,) if isinstance(statement, ir.Block | ir.Loop) else ()


def contains(body: list[ir.Statement], *kinds: type) -> bool:
    return any(isinstance(statement, kinds) for statement in statements(body))


def escapes(body: list[ir.Statement]) -> set[ir.Label]:
    """The labels outside `body` that it breaks to."""
    found = list(statements(body))
    inner = {each.label for each in found if isinstance(each, ir.Block | ir.Loop)}
    return {each.label for each in found if isinstance(each, ir.Break)} - inner


def accesses(statement: ir.Statement) -> tuple[ir.Access, ...]:
    if isinstance(statement, ir.AsyncCopy):
        return statement.source, statement.destination
    return (statement.access,) if isinstance(statement, ir.Load | ir.Store | ir.Atomic) else ()


def inputs(statement: ir.Statement) -> tuple[ir.Expr, ...]:
    """The expressions that `statement` itself evaluates."""
    match statement:
        case ir.Assign():
            return (statement.value,)
        case ir.Load():
            return (statement.access.pointer,)
        case ir.Store():
            return statement.access.pointer, *statement.values
        case ir.If() | ir.Assume():
            return (statement.condition,)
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
            return statement.operands or ()
        case ir.Wait():
            return (statement.event,)
        case ir.GlobalSync():
            return statement.count, statement.resource
        case ir.Batch() if statement.newest:
            return (statement.newest,)
    return ()


def outputs(statement: ir.Statement) -> tuple[ir.Var, ...]:
    if isinstance(statement, ir.Load | ir.Opaque):
        return statement.targets
    if isinstance(statement, ir.Assign | ir.Atomic | ir.Collective | ir.AsyncCopy) and statement.target:
        return (statement.target,)
    return ()


def subexpressions(*roots: ir.Expr) -> Iterator[ir.Expr]:
    pending = list(roots)
    while pending:
        expression = pending.pop()
        yield expression
        if isinstance(expression, ir.Apply):
            pending += expression.operands
        elif isinstance(expression, ir.Offset):
            pending += (expression.pointer, expression.index)


def variables(*roots: ir.Expr) -> Iterator[ir.Var]:
    return (expression for expression in subexpressions(*roots) if isinstance(expression, ir.Var))
