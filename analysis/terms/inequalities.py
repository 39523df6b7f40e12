"""Proves polynomial inequalities from others: by intervals, and by eliminating one atom after another.

To show `y * w + x < h * w`, it takes `y` out with `y < h`, and then `x` with `x < w`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from lanelint.analysis.terms import logic
from lanelint.analysis.terms.integers import HIGHEST_POWER
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, is_a, polynomial, sub
from lanelint.analysis.terms.polynomials import (
    ONE,
    Monomial,
    Polynomial,
    atoms,
    cofactor,
    divided,
    expanded,
    plus,
    scaled,
    tightened,
    times,
)

Interval = tuple[int, int]

_STEPS = 24  # of one search
GLANCE = 4  # steps for a question that is often asked and seldom true, and then plainly so
_MOST_MONOMIALS = 40
_VARYING = int(Role.LOCAL_ID + Role.GROUP_ID + Role.TRIP)
_PASSES = 2  # over the facts, to narrow the intervals


class Contradiction(Exception):
    """The facts cannot hold together."""


def is_varying(atom: Term) -> bool:
    return atom.roles & _VARYING != 0


def is_stride(atom: Term) -> bool:
    """What is the same for all, or is doubled or halved in each trip."""
    if atom.operation == "power" or not is_varying(atom):
        return True
    is_shared = atom.operation == "div" and not atom.roles & Role.LOCAL_ID
    return is_shared and any(each.operation == "power" for each in polynomial(atom.operands[1])[0])


def listed_power(condition: Term) -> Term | None:
    """The symbol of which the condition says that it is one of several powers of two."""
    if condition.operation != "any" or len(condition.unknowns) != 1:
        return None
    symbol = condition.pool.symbols.get(next(iter(condition.unknowns)))
    if symbol is None or not all(is_a(each, "eq") for each in condition.operands):
        return None
    values = (sub(symbol, each.operands[0]) for each in condition.operands if isinstance(each, Term))
    return symbol if all(isinstance(each, int) and each > 0 and each.bit_count() == 1 for each in values) else None


def inequalities_in(conditions: Iterable[Bool]) -> Iterator[Polynomial]:
    """What those that are comparisons keep at or below zero."""
    for condition in conditions:
        if is_a(condition, "le", "eq"):
            yield (value := expanded(condition.operands[0]))
            if condition.operation == "eq":
                yield scaled(value, -1)


def intervals_refute(formula: Bool) -> bool:
    try:
        Inequalities(inequalities_in(logic.conjuncts(formula)), most_steps=0)
    except Contradiction:
        return True
    return False


class Inequalities:
    def __init__(self, facts: Iterable[Polynomial], most_steps: int) -> None:
        """Each of the `facts` is at most zero. Past `most_steps`, only intervals count. May raise `Contradiction`."""
        self.steps = 0
        self._most_steps = most_steps
        self._limit = 0
        self._narrowed: dict[Term, Interval] = {}
        self._intervals: dict[Term, Interval] = {}
        self._monomials: dict[Monomial, Interval] = {}
        self._facts: dict[Term, list[Polynomial]] = defaultdict(list)
        self._laws: dict[Term, list[Polynomial]] = {}
        self._known: dict[tuple[frozenset[tuple[Monomial, int]], int], bool] = {}
        ordered = sorted(facts, key=len)
        for fact in ordered * _PASSES:
            self._narrow(fact)
        for fact in ordered if most_steps > 0 else ():
            if self.interval(fact)[1] > 0:  # or the intervals say it all
                for atom in atoms(fact):
                    self._facts[atom].append(fact)

    def _narrow(self, fact: Polynomial) -> None:
        lows = {monomial: self._of_monomial(monomial, scale)[0] for monomial, scale in fact.items()}
        if (least := sum(lows.values())) > 0:
            raise Contradiction
        for monomial, scale in fact.items():
            if len(monomial) == 1:
                room, (low, high) = lows[monomial] - least, self._of_atom(monomial[0])
                narrower = (low, min(high, room // scale)) if scale > 0 else (max(low, -(room // -scale)), high)
                if narrower != (low, high):
                    self._narrowed[monomial[0]] = narrower
                    self._intervals.clear()
                    self._monomials.clear()

    def interval(self, value: Polynomial) -> Interval:
        low = high = 0
        for monomial, scale in value.items():
            a, b = self._monomials.get(monomial) or self._of_product(monomial)
            low, high = (low + scale * a, high + scale * b) if scale > 0 else (low + scale * b, high + scale * a)
        return low, high

    def interval_of(self, value: Int) -> Interval:
        return self.interval(expanded(value))

    def _of_monomial(self, monomial: Monomial, scale: int) -> Interval:
        low, high = self._monomials.get(monomial) or self._of_product(monomial)
        return (scale * low, scale * high) if scale > 0 else (scale * high, scale * low)

    def _of_product(self, monomial: Monomial) -> Interval:
        low = high = 1
        for atom in monomial:
            a, b = self._intervals.get(atom) or self._of_atom(atom)
            corners = low * a, low * b, high * a, high * b
            low, high = min(corners), max(corners)
        self._monomials[monomial] = low, high
        return low, high

    def _of_atom(self, atom: Term) -> Interval:
        if atom not in self._intervals:
            low, high = self._narrowed.get(atom, (atom.low, atom.high))
            if inner := self._from_operands(atom):
                low, high = max(low, inner[0]), min(high, inner[1])
            if low > high:
                raise Contradiction
            self._intervals[atom] = low, high
        return self._intervals[atom]

    def _from_operands(self, atom: Term) -> Interval | None:
        if atom.operation == "power":
            low, high = (1 << min(max(each, 0), HIGHEST_POWER) for each in self.interval_of(atom.operands[0]))
            return low, high
        if atom.operation not in ("div", "mod", "quot", "rem", "min", "ite", "and", "or", "xor"):
            return None
        (a, b), (c, d) = map(self.interval_of, atom.operands[-2:])
        match atom.operation:
            case "min":
                return min(a, c), min(b, d)
            case "ite":
                return min(a, c), max(b, d)
            case "div" | "quot" if a >= 0 and c > 0:
                return a // d, b // c
            case "mod" | "rem" if a >= 0 and c > 0:
                return 0, min(b, d - 1)
            case "and" if a >= 0 and c >= 0:
                return 0, min(b, d)
            case "or" | "xor" if a >= 0 and c >= 0:
                return 0, (1 << max(b, d).bit_length()) - 1
        return None

    def proves(self, value: Polynomial, steps: int = _STEPS) -> bool:
        """Whether `value` is at most zero."""
        low, high = self.interval(value)
        if high <= 0 or low > 0:
            return high <= 0
        key = frozenset(value.items()), steps
        if key not in self._known:
            is_shown = (plainer := self._without_helping_digits(value)) != value and self.proves(plainer, steps)
            self._limit = min(self.steps + steps, self._most_steps)
            self._known[key] = is_shown or self._search(value, frozenset())
        return self._known[key]

    def _without_helping_digits(self, value: Polynomial) -> Polynomial:
        """In the difference of two work-items' digits, the one that is subtracted counts only as not negative."""
        return {
            monomial: scale
            for monomial, scale in value.items()
            if not (any(each.operation in ("div", "mod") and not is_stride(each) for each in monomial))
            or self._of_monomial(monomial, scale)[1] > 0
        }

    def proves_less(self, left: Polynomial, right: Polynomial, steps: int = _STEPS) -> bool:
        return self.proves(plus(plus(left, right, -1), ONE), steps)

    def _search(self, value: Polynomial, used: frozenset[int]) -> bool:
        value = tightened(value)
        low, high = self.interval(value)
        if high <= 0 or low > 0 or self.steps >= self._limit or len(value) > _MOST_MONOMIALS:
            return high <= 0
        self.steps += 1
        # What varies goes first, since its limits are made of the arguments; and a compound before its parts.
        ranked = sorted(atoms(value), key=lambda each: (is_varying(each), each.depth, each.number), reverse=True)
        chosen = ranked[:1] if is_varying(ranked[0]) else ranked
        options = [option for atom in chosen for option in self._without(atom, value, used)]
        # A bound that only drops a part is as good a guess as a fact. Others are mostly the limits of a type.
        options.sort(key=lambda each: (each[1] is None and not each[0].items() <= value.items(), _size(each[0])))
        for rest, fact in options:
            if self._search(rest, used if fact is None else used | {id(fact)}):
                return True
        return ranked[0].operation in ("min", "ite") and all(
            self._search(_replaced(value, ranked[0], expanded(each)), used) for each in ranked[0].operands[-2:]
        )

    def _without(
        self, atom: Term, value: Polynomial, used: frozenset[int]
    ) -> Iterator[tuple[Polynomial, Polynomial | None]]:
        """Polynomials whose being at most zero implies that `value` is, each with the fact that it took."""
        sign, weight = self._signed_part(cofactor(value, atom))
        if not weight:
            return
        for fact in (*self._facts.get(atom, ()), *self._laws_of(atom)):
            own = scaled(cofactor(fact, atom), sign)
            if id(fact) in used or not own or self.interval(own)[0] < 1:
                continue
            multiple, rest = divided(weight, own)
            if not rest and self.interval(multiple)[0] >= 0:
                yield plus(value, times(multiple, fact), -1), fact
            else:  # `own * value < own` is enough, between integers
                yield plus(plus(times(own, plus(value, ONE, -1)), ONE), times(weight, fact), -1), fact
        beyond = plus({(atom,): sign}, ONE, -sign * self._of_atom(atom)[sign > 0])
        yield plus(value, times(weight, beyond), -1), None

    def _signed_part(self, weight: Polynomial) -> tuple[int, Polynomial]:
        """A sign, and a polynomial that is not negative, whose product is all or some of `weight`."""
        low, high = self.interval(weight)
        if low >= 0 or high <= 0:
            return (1, weight) if low >= 0 else (-1, scaled(weight, -1))
        for sign in 1, -1:
            parts = scaled(weight, sign).items()
            if part := {monomial: scale for monomial, scale in parts if self._of_monomial(monomial, scale)[0] >= 0}:
                return sign, part
        return 1, {}

    def _laws_of(self, atom: Term) -> list[Polynomial]:
        """What is at most zero by the meaning of the atom's operation."""
        if atom not in self._laws:
            self._laws[atom] = list(self._laws_for(atom)) if atom.operation in ("div", "mod", "min", "and") else []
        return self._laws[atom]

    def _laws_for(self, atom: Term) -> Iterator[Polynomial]:
        itself: Polynomial = {(atom,): 1}
        left, right = map(expanded, atom.operands)
        if atom.operation == "min":
            yield from (plus(itself, each, -1) for each in (left, right))
        elif atom.operation == "and":
            yield from (plus(itself, each, -1) for each in (left, right) if self.interval(each)[0] >= 0)
        elif self.interval(right)[0] > 0:
            rest = itself if atom.operation == "mod" else plus(left, times(itself, right), -1)
            yield scaled(rest, -1)
            yield plus(plus(rest, right, -1), ONE)
            if atom.operation == "mod" and self.interval(left)[0] >= 0:
                yield plus(itself, left, -1)


def _size(value: Polynomial) -> tuple[int, int]:
    return sum(each.operation != "symbol" for each in atoms(value)), len(value)


def _replaced(value: Polynomial, atom: Term, other: Polynomial) -> Polynomial:
    return plus(value, times(cofactor(value, atom), plus(other, {(atom,): 1}, -1)))
