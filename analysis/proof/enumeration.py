"""Refutes conditions on two work-items by trying every value of their few small variables, such as the local ids.

Each work-item gets a table of its own, and the tables are joined on the equations. So the cost is the sum of their
sizes and not the product. Whatever depends on a large variable is taken to hold.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from lanelint.analysis.proof.digits import Window
from lanelint.analysis.terms.arrays import DIVISIONS, SAFE, computed, is_computable
from lanelint.analysis.terms.inequalities import Inequalities
from lanelint.analysis.terms.nodes import Int, Term, by_age
from lanelint.analysis.terms.polynomials import Monomial, Polynomial
from lanelint.model.scalars import Values

_MOST_VALUES = 1024  # of a variable
_MOST_ROWS = 1 << 17
_MOST_PAIRS = 1 << 19
_WIDEST_WINDOW = 64
_MIXER = 0x2545F4914F6CDD1D


def is_theirs(term: Term) -> bool:
    return any(each.is_twin for each in term.unknowns)


class _Equation(NamedTuple):
    """`low <= mine + theirs <= high`, but for a multiple of `modulus` if there is one."""

    mine: Polynomial
    theirs: Polynomial
    low: int
    high: int
    modulus: int


class _Table:
    """Rows of values for some variables."""

    def __init__(self, columns: dict[Term, Values], rows: int, enumeration: Enumeration) -> None:
        self.columns = columns
        self.rows = rows
        self._enumeration = enumeration
        self._values = columns.copy()

    def value(self, term: Int) -> Values:
        if not isinstance(term, Term):
            return np.int64(term)
        if term not in self._values:
            self._values[term] = computed(term, [self.value(each) for each in term.operands])
        return self._values[term]

    def total(self, value: Polynomial) -> Values:
        """Modulo 2 to the 64."""
        parts = (reduce(np.multiply, map(self.value, monomial), np.int64(scale)) for monomial, scale in value.items())
        return sum(parts, np.zeros(self.rows, np.int64))

    def may_hold(self, condition: Int) -> Values:
        if isinstance(condition, Term) and condition.operation in ("all", "any"):
            return computed(condition, [self.may_hold(each) for each in condition.operands])
        variables = self._enumeration.variables(condition)
        return self.value(condition) if variables is not None and variables <= self.columns.keys() else np.True_

    def where(self, conditions: Iterable[Term]) -> _Table:
        kept = reduce(np.logical_and, map(self.may_hold, conditions), np.ones(self.rows, bool))
        columns = {variable: values[kept] for variable, values in self.columns.items()}
        return _Table(columns, int(np.count_nonzero(kept)), self._enumeration)


class Enumeration:
    def __init__(self, known: Inequalities) -> None:
        self._known = known
        self._variables: dict[Term, frozenset[Term] | None] = {}

    def variables(self, term: Int) -> frozenset[Term] | None:
        """The small ones that it can be computed from. A small term of large ones is a variable itself."""
        if not isinstance(term, Term):
            return frozenset()
        if term not in self._variables:
            low, high = self._known.interval_of(term)
            found = None
            if max(-low, high) < SAFE:
                found = self._of_all(term.operands) if self._can_compute(term) else None
                if found is None and high - low < _MOST_VALUES and term.operation in ("symbol", "call", *DIVISIONS):
                    found = frozenset([term])
            self._variables[term] = found
        return self._variables[term]

    def _can_compute(self, term: Term) -> bool:
        return is_computable(term) and (
            term.operation not in DIVISIONS or self._known.interval_of(term.operands[1])[0] > 0
        )

    def _of_all(self, terms: Iterable[Int]) -> frozenset[Term] | None:
        found: frozenset[Term] = frozenset()
        for term in terms:
            if (own := self.variables(term)) is None:
                return None
            found |= own
        return found

    def refutes(self, windows: Sequence[Window], conditions: Sequence[Term]) -> bool:
        equations = list(filter(None, map(self._equation, windows)))
        widths = [each.high - each.low + 1 for each in equations]
        mine = self._needed(monomial for each in equations for monomial in each.mine)
        theirs = self._needed(monomial for each in equations for monomial in each.theirs)
        shared = [each for each in theirs if not is_theirs(each)]
        mine += [each for each in shared if each not in mine]
        if not theirs or max(self._rows(mine) * math.prod(widths), self._rows(theirs)) > _MOST_ROWS:
            return False
        with np.errstate(all="ignore"):  # only in rows that break the facts
            first, second = (self._table(each).where(conditions) for each in (mine, theirs))
            left = _key([first.columns[each] for each in shared], np.zeros((1, first.rows), np.int64))
            right = _key([second.columns[each] for each in shared], np.zeros(second.rows, np.int64))
            for equation, width in zip(equations, widths, strict=True):
                wanted = equation.low + np.arange(width)[:, None, None] - first.total(equation.mine)
                left = _key([_reduced(wanted, equation.modulus)], left).reshape(width * len(left), first.rows)
                right = _key([_reduced(second.total(equation.theirs), equation.modulus)], right)
            if (pairs := _matches(left.ravel(), right)) is None:
                return False
            columns = {variable: values[pairs[1]] for variable, values in second.columns.items()}
            columns |= {variable: values[pairs[0] % max(first.rows, 1)] for variable, values in first.columns.items()}
            return not _Table(columns, len(pairs[0]), self).where(conditions).rows

    def _equation(self, window: Window) -> _Equation | None:
        mine, theirs, modulus = Polynomial(), Polynomial(), 0
        for monomial, scale in window.value.items():
            if self._of_all(monomial) is None:
                modulus = math.gcd(modulus, scale)
            else:
                (theirs if any(map(is_theirs, monomial)) else mine)[monomial] = scale
        numbers = (*self._known.interval(mine), *self._known.interval(theirs), *window.value.values(), window.low)
        width = window.high - window.low + 1
        if not theirs or width > _WIDEST_WINDOW or 0 < modulus <= width or max(map(abs, numbers)) >= SAFE:
            return None
        return _Equation(mine, theirs, window.low, window.high, modulus)

    def _needed(self, monomials: Iterable[Monomial]) -> list[Term]:
        return sorted(self._of_all(atom for each in monomials for atom in each) or (), key=by_age)

    def _ranges(self, variables: Sequence[Term]) -> list[range]:
        return [range(low, high + 1) for low, high in map(self._known.interval_of, variables)]

    def _rows(self, variables: Sequence[Term]) -> int:
        return math.prod(map(len, self._ranges(variables)))

    def _table(self, variables: Sequence[Term]) -> _Table:
        rows, columns, period = self._rows(variables), {}, 1
        for variable, values in zip(variables, self._ranges(variables), strict=True):
            columns[variable] = np.arange(rows) // period % len(values) + values.start
            period *= len(values)
        return _Table(columns, rows, self)


def _reduced(values: Values, modulus: int) -> Values:
    return values % modulus if modulus else values


def _key(columns: Iterable[Values], start: Values) -> Values:
    """Equal for equal rows. Rows that collide only add pairs to be refuted."""
    return reduce(lambda key, column: key * _MIXER + column, columns, start)


def _matches(left: Values, right: Values) -> tuple[Values, Values] | None:
    """The positions of all pairs with equal keys; None if there are too many."""
    order = np.argsort(right)
    starts, ends = (right[order].searchsorted(left, side) for side in ("left", "right"))
    counts = ends - starts
    if (total := int(counts.sum())) > _MOST_PAIRS:
        return None
    within = np.arange(total) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(np.arange(len(left)), counts), order[np.repeat(starts, counts) + within]
