"""A float is its bit pattern. An integer that is computed through floats from one small integer is found by trying."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Int, Term, add, is_a, mul, sub
from lanelint.model import ir
from lanelint.model.operations import meaning
from lanelint.model.scalars import UNSIGNED, Scalar, Values

_MOST_VALUES = 1 << 16
_MOST_OPERATIONS = 12
_EXACT = 1 << 24  # a float holds every integer up to this


class Operation(NamedTuple):
    """What an uninterpreted function stands for."""

    name: str
    result: Scalar
    operands: Sequence[Scalar]


def encode(number: float, type_: Scalar) -> int:
    return int(type_.of(number).view(UNSIGNED[type_.size].dtype)) if type_.is_float else int(number)


def decode(bits: int, type_: Scalar) -> float:
    return float(UNSIGNED[type_.size].of(bits).view(type_.dtype)) if type_.is_float else int(type_.of(bits))


def through_floats(conversion: ir.Apply, operands: Sequence[Int], unknown: Int) -> Int | None:
    """The result as integer arithmetic, if that gives the same for every value of the integer that it starts from.

    `unknown` is the result as an uninterpreted function.
    """
    if conversion.operation != "convert" or not conversion.type.is_integer:
        return None
    if (clamped := _clamped(operands[0], conversion.type, unknown)) is not None:
        return clamped
    starts, operations = set[Term](), [operands[0]]
    for term in (each for each in operations if isinstance(each, Term)):
        if not _operation_of(term) or len(operations) > _MOST_OPERATIONS:
            return None
        for operand, type_ in zip(term.operands, term.detail.about.operands, strict=True):
            if type_.is_float:
                operations.append(operand)
            elif isinstance(operand, Term):
                starts.add(operand)
    if len(starts) != 1 or (start := starts.pop()).high - start.low >= _MOST_VALUES:
        return None
    with np.errstate(all="ignore"):
        floats = _tabulated(operands[0], conversion.operands[0].type, start)
        is_defined = np.all((floats >= conversion.type.lowest) & (floats < conversion.type.highest))
        return _fitted(np.trunc(floats).astype(np.int64), start) if is_defined else None


def _operation_of(value: Int) -> Operation | None:
    return value.detail.about if is_a(value, "call") and isinstance(value.detail.about, Operation) else None


def _clamped(value: Int, type_: Scalar, unknown: Int) -> Int | None:
    """`fminf(n, 64)`, which is exact unless `n` is far below zero."""
    if not isinstance(value, Term) or not (least := _operation_of(value)) or least.name != "min":
        return None
    limit, number = sorted(value.operands, key=lambda each: isinstance(each, Term))
    widening = _operation_of(number)
    if isinstance(limit, Term) or not widening or widening.name != "convert" or not widening.operands[0].is_integer:
        return None
    assert isinstance(number, Term)
    most, whole = decode(limit, least.result), number.operands[0]
    if least.result.size < 4 or not 0 <= most <= min(_EXACT, type_.highest) or most != int(most):
        return None
    return logic.ite(logic.le(max(-_EXACT, type_.lowest), whole), logic.minimum(whole, int(most)), unknown)


def _tabulated(value: Int, type_: Scalar, start: Term) -> Values:
    if not isinstance(value, Term):
        return type_.of(decode(value, type_))
    if value is start:
        return np.arange(start.low, start.high + 1).astype(type_.dtype)
    name, result, types = value.detail.about
    return meaning(name, result)(*(_tabulated(*each, start) for each in zip(value.operands, types, strict=True)))


def _fitted(table: Values, start: Term) -> Int | None:
    """As a line, or as steps of one with a fixed width."""
    positions, rises = np.arange(len(table)), np.flatnonzero(np.diff(table)) + 1
    slope = int(table[1] - table[0])
    if np.array_equal(table, table[0] + slope * positions):
        return add(int(table[0]), mul(sub(start, start.low), slope))
    width = int(rises[1] - rises[0]) if len(rises) > 1 else len(table)
    lead = width - int(rises[0])
    if lead >= 0 and np.array_equal(table, table[0] + (positions + lead) // width):
        return add(int(table[0]), integers.div(add(start, lead - start.low), width))
    return None
