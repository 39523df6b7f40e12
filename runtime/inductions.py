"""Finds the loops whose state in any later trip follows from a few trips, as far as addresses and branches go."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from lanelint.model import ir, walk
from lanelint.model.relevance import Relevance

# These keep state from trip to trip that is in no variable.
_STATEFUL = ir.Fence, ir.AsyncCopy, ir.Wait, ir.Batch, ir.GlobalSync, ir.Retire, ir.NamedBarrier, ir.Signal
_DEEPEST = 60  # operations in the value that a trip leaves in a variable


class Induction(NamedTuple):
    counters: list[ir.Var]  # to which every trip adds the same amount
    cycles: list[ir.Var]  # whose next value depends on their last alone, such as the stage of a ring
    leaves: ir.Expr  # at the start of a trip. Once it holds, it does so in all later trips.
    written: set[ir.MemoryObject]
    has_barriers: bool


def induction_of(loop: ir.Loop, carried: Collection[ir.Var], relevance: Relevance) -> Induction | None:
    """`carried` are the variables that are live at the start of a trip."""
    statements = list(walk.statements(loop.body))
    accesses = [access for each in statements for access in walk.accesses(each)]
    written = {memory for access in accesses if access.mode.writes for memory in access.objects}
    if (
        written & relevance.holders
        or any(isinstance(each, _STATEFUL) or (isinstance(each, ir.Loop) and each.polls) for each in statements)
        or any(access.queue for access in accesses)
        or loop.polls
    ):
        return None
    changed = {target for each in statements for target in walk.outputs(each)}
    trip = _Trip(loop)
    if trip.leaves is None:
        return None
    counters, cycles = [], []
    for variable in (each for each in carried if each in changed and each in relevance.holders):
        last = trip.values.get(variable, variable)
        if last is None or variable.type.is_float:
            return None
        if _steps(last, variable, changed):
            counters.append(variable)
        elif changed.intersection(walk.variables(last)) <= {variable}:
            cycles.append(variable)
        else:
            return None
    if not _is_monotonic(trip.leaves, counters, changed):
        return None
    return Induction(counters, cycles, trip.leaves, written, walk.contains(loop.body, ir.Barrier))


class _Trip:
    """What the variables hold after one trip, in terms of what they held before it. None where that is not plain."""

    def __init__(self, loop: ir.Loop) -> None:
        self.values: dict[ir.Var, ir.Expr | None] = {}
        exits: list[ir.Expr | None] = []
        for statement in loop.body:
            if isinstance(statement, ir.Assign):
                self.values[statement.target] = _substituted(statement.value, self.values, _DEEPEST)
                continue
            if walk.escapes([statement]):
                is_test = (
                    isinstance(statement, ir.If) and not statement.otherwise and _only_leaves(statement.then, loop)
                )
                condition = walk.inputs(statement)[0] if is_test else None
                exits.append(condition and _substituted(condition, self.values, _DEEPEST))
            self.values |= {target: None for each in walk.statements([statement]) for target in walk.outputs(each)}
        self.leaves = exits[0] if len(exits) == 1 else None


def _only_leaves(body: list[ir.Statement], loop: ir.Loop) -> bool:
    return len(body) == 1 and isinstance(body[0], ir.Break) and body[0].label is loop.label


def _substituted(value: ir.Expr, values: Mapping[ir.Var, ir.Expr | None], room: int) -> ir.Expr | None:
    result: ir.Expr | None = value
    if isinstance(value, ir.Var):
        result = values.get(value, value)
    elif isinstance(value, ir.Apply | ir.Offset):
        parts = value.operands if isinstance(value, ir.Apply) else (value.pointer, value.index)
        known = [new for each in parts if (new := _substituted(each, values, room))]
        if len(known) < len(parts):
            return None
        result = (
            ir.Offset(known[0], known[1], value.scale)
            if isinstance(value, ir.Offset)
            else ir.Apply(value.operation, tuple(known), value.type)
        )
    return result if result and sum(1 for _ in walk.subexpressions(result)) <= room else None


def _is_fixed(value: ir.Expr, changed: set[ir.Var]) -> bool:
    return changed.isdisjoint(walk.variables(value))


def _steps(value: ir.Expr, variable: ir.Var, changed: set[ir.Var]) -> bool:
    """Whether it is the variable plus something that the loop does not change."""
    if value.type.is_float or value.type.size < variable.type.size:
        return False
    match value:
        case ir.Apply("convert", (inner,)):
            return _steps(inner, variable, changed)
        case ir.Apply("add", (left, right)) if _is_fixed(left, changed):
            return _steps(right, variable, changed)
        case ir.Apply("add" | "sub", (left, right)) | ir.Offset(left, right):
            return _steps(left, variable, changed) and _is_fixed(right, changed)
        case _:
            return value is variable


def _is_linear(value: ir.Expr, counters: Collection[ir.Var], changed: set[ir.Var]) -> bool:
    if _is_fixed(value, changed):
        return True
    match value:
        case ir.Apply("convert", (inner,)):
            return value.type.size >= 4 and not value.type.is_float and _is_linear(inner, counters, changed)
        case ir.Apply("add" | "sub", (left, right)) | ir.Offset(left, right):
            return _is_linear(left, counters, changed) and _is_linear(right, counters, changed)
        case ir.Apply("mul", (left, right)) if _is_fixed(left, changed) or _is_fixed(right, changed):
            return _is_linear(left, counters, changed) and _is_linear(right, counters, changed)
        case _:
            return value in counters


def _is_monotonic(leaves: ir.Expr, counters: Collection[ir.Var], changed: set[ir.Var]) -> bool:
    """Each limit is passed once. Where the loop goes on only within all of them, so is the first."""
    match leaves:
        case ir.Apply("not", (ir.Apply("and", (left, right)),)):
            negated = (ir.Apply("not", (each,), each.type) for each in (left, right))
            return all(_is_monotonic(each, counters, changed) for each in negated)
        case ir.Apply("not", (ir.Apply("lt" | "le", sides),)) | ir.Apply("lt" | "le", sides):
            return all(_is_linear(each, counters, changed) for each in sides)
        case _:
            return _is_fixed(leaves, changed)
