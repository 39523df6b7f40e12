"""Evaluates terms for many values of their variables at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from lanelint.analysis.terms.nodes import Term
from lanelint.model.scalars import Values

SAFE = 1 << 61  # terms within this of zero are computed exactly
DIVISIONS = ("div", "mod", "quot", "rem")
_OPERATIONS: dict[str, Callable[..., Values]] = {
    "product": lambda *operands: reduce(np.multiply, operands),
    "times": np.multiply,
    "div": np.floor_divide,
    "mod": np.mod,
    "rem": np.fmod,
    "quot": lambda a, b: (a - np.fmod(a, b)) // b,
    "power": lambda exponent: 1 << np.maximum(exponent, 0),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "min": np.minimum,
    "ite": np.where,
    "le": lambda value: value <= 0,
    "eq": lambda value: value == 0,
    "not": np.logical_not,
    "all": lambda *operands: reduce(np.logical_and, operands),
    "any": lambda *operands: reduce(np.logical_or, operands),
}


def is_computable(term: Term) -> bool:
    """From its operands."""
    if term.operation == "sum":
        return all(abs(each) < SAFE for each in (*term.detail[0], term.detail[1]))
    return term.operation in _OPERATIONS and all(isinstance(each, Term) or abs(each) < SAFE for each in term.operands)


def computed(term: Term, operands: Sequence[Values]) -> Values:
    if term.operation == "sum":
        return sum(scale * each for scale, each in zip(term.detail[0], operands, strict=True)) + term.detail[1]
    return _OPERATIONS[term.operation](*operands)
