"""Shows that two accesses cannot meet, by arithmetic or by trying every lane. Most pairs need no more."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import gcd

import numpy as np

from lanelint.analysis.symbolic.summary import Summary, Touch
from lanelint.analysis.terms.arrays import DIVISIONS, SAFE, computed, is_computable
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, bounds, from_polynomial, has_role, polynomial, sub
from lanelint.model.launch import triple, unravel
from lanelint.model.scalars import Values


def never_overlap(distance: Int, first_size: int, second_size: int) -> bool:
    """`distance` is the first access's offset less the second's."""
    low, high = bounds(distance)
    low, high = max(low, 1 - first_size), min(high, second_size - 1)
    monomials, constant = polynomial(distance)
    step = gcd(*monomials.values())
    return low > high or (step > 0 and low + (constant - low) % step > high)


def forced_equal(first: Touch, second: Touch, shared: Callable[[Term], bool]) -> set[Term]:
    """The monomials that must be equal for two work-items if the accesses overlap, as the digits of a number are.

    The two work-items agree on the monomials that are `shared`.
    """
    shift = sub(first.offset, second.offset)
    if isinstance(shift, Term):
        return set()
    digits = sorted(
        ((abs(scale), term) for term, scale in polynomial(first.offset)[0].items() if not shared(term)),
        key=lambda each: each[0],
    )
    slack = max(first.access.size - 1 + shift, second.access.size - 1 - shift)
    forced: set[Term] = set()
    while digits:
        scale, term = digits.pop()
        if scale <= slack + sum(each * (lower.high - lower.low) for each, lower in digits):
            break
        forced.add(term)
    return forced


class Lanes:
    """Evaluates terms that depend on the local id alone, for the whole group at once."""

    def __init__(self, summary: Summary) -> None:
        size = triple([each or 2 for each in summary.shape.local_size])  # two lanes stand for an unknown number
        self._lanes = np.arange(size[0] * size[1] * size[2])
        ids = zip(summary.local_id, unravel(self._lanes, size), strict=True)
        self._values: dict[Term, Values | None] = {}
        if all(summary.shape.local_size):
            self._values |= {term: values for term, values in ids if isinstance(term, Term)}
        self._footprints: dict[Touch, tuple[Int, Values, Values] | None] = {}

    def value(self, term: Int) -> Values | None:
        if not isinstance(term, Term):
            return term if abs(term) < SAFE else None
        if term not in self._values:
            self._values[term] = self._compute(term)
        return self._values[term]

    def _compute(self, term: Term) -> Values | None:
        if max(-term.low, term.high) >= SAFE or term.operation == "symbol":
            return None
        operands: list[Values] = [self.value(each) for each in term.operands]
        if any(each is None for each in operands):
            return None
        if term.operation == "call":
            found = [(term.detail.table or {}).get(at) for at in np.ravel(operands[:1]).tolist()]
            return None if None in found or len(found) != len(self._lanes) else np.array(found)
        if not is_computable(term) or (term.operation in DIVISIONS and np.min(operands[1]) <= 0):
            return None
        return computed(term, operands)

    def _running(self, conditions: Iterable[Bool]) -> Values:
        runs = np.ones(len(self._lanes), bool)
        for condition in conditions:
            if (holds := self.value(condition)) is not None:
                runs &= holds
        return runs

    def may_hold(self, conditions: Iterable[Bool]) -> bool:
        return bool(self._running(conditions).any())

    def _footprint(self, touch: Touch) -> tuple[Int, Values, Values] | None:
        """The part of the offset that the group shares, the lanes that may run, and their part of the offset."""
        if touch not in self._footprints:
            monomials, constant = polynomial(touch.offset)
            own = from_polynomial(
                {term: scale for term, scale in monomials.items() if has_role(term, Role.LOCAL_ID, Role.TRIP)}, constant
            )
            offsets, runs = self.value(own), self._running(touch.path)
            self._footprints[touch] = None
            if offsets is not None:
                self._footprints[touch] = (
                    sub(touch.offset, own),
                    self._lanes[runs],
                    np.broadcast_to(offsets, runs.shape)[runs],
                )
        return self._footprints[touch]

    def never_meet(self, first: Touch, second: Touch) -> bool:
        """Whether no two different work-items of one group touch one byte."""
        a, b = self._footprint(first), self._footprint(second)
        if a is None or b is None or a[0] != b[0]:
            return False
        order = np.argsort(b[2], kind="stable")
        starts = b[2][order].searchsorted(a[2] - second.access.size, side="right")
        ends = b[2][order].searchsorted(a[2] + first.access.size, side="left")
        alone = ends - starts == 1
        return not (ends - starts > 1).any() and bool((b[1][order][starts[alone]] == a[1][alone]).all())
