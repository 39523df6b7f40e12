"""Finds values that meet as many of some conditions as they can."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence

from lanelint.analysis.smt.lemmas import is_nonlinear
from lanelint.analysis.smt.solver import Answer, Solver
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.inequalities import intervals_refute
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, factors, subterms, unknowns
from lanelint.analysis.terms.rewriting import Rewriter

_EFFORT = 0.2
_MOST_UNDECIDED = 6
_PINS = (4, 32, 256)


class Wishes:
    """Conditions that are granted in turn, each if it is consistent with those before it.

    Where products of arguments defeat the solver, some arguments are pinned to plain values, which leaves sums.
    """

    def __init__(
        self,
        solver: Solver,
        required: Iterable[Bool],
        wanted: Sequence[Term],
        *,
        roughly: bool = False,
        patience: int = _MOST_UNDECIDED,
    ) -> None:
        """Once the solver has given up on as many as its `patience`, only those that hold already are granted."""
        self._patience = patience
        self._roughly = roughly
        self._solver = solver
        self._wanted = wanted
        self._pins: dict[Term, int] = {}
        self._undecided = 0
        self.granted = list(required)
        self.answer = solver.ask(self.granted, wanted)
        if self.answer.possible is None:
            self._grant_by_pinning(True)

    def fork(self) -> Wishes:
        other = copy.copy(self)
        other.granted, other._undecided = self.granted.copy(), 0
        return other

    def pin(self, symbols: Iterable[Term]) -> None:
        """Keep the values that these have now."""
        self._pins = self._pins | {each: self.answer.value(each) for each in symbols}

    def _ask(self, wish: Bool, pins: Mapping[Term, int]) -> bool | None:
        conditions = map(Rewriter(pins).condition, (*self.granted, wish))
        if intervals_refute(formula := logic.all_of(conditions)):
            return False
        answer = self._solver.ask(
            [formula], [each for each in self._wanted if each not in pins], effort=_EFFORT, roughly=self._roughly
        )
        if answer.possible:
            self.granted.append(wish)
            self.answer, self._pins = Answer(True, {**answer.values, **pins}), dict(pins)
        return answer.possible

    def grant(self, *alternatives: Bool) -> bool:
        """Grant the first of the alternatives that can be."""
        for wish in alternatives:
            if wish is True or (self.answer.possible and Rewriter(self.answer.values).condition(wish) is True):
                self.granted.append(wish)
                return True
            if self._undecided >= self._patience:
                return False
            possible = self._ask(wish, self._pins)
            if possible or (possible is None and self._grant_by_pinning(wish)):
                return True
        return False

    def _grant_by_pinning(self, wish: Bool) -> bool:
        conditions = map(Rewriter(self._pins).condition, (*self.granted, wish))
        chosen = [each for each in _nonlinear_arguments(conditions) if each in self._wanted]
        arguments = (each for each in self._wanted if each.operation == "symbol" and each.detail.role is Role.ARGUMENT)
        chosen = chosen or [each for each in arguments if each not in self._pins and each.detail in unknowns(wish)]
        for values in [*(dict.fromkeys(chosen, each) for each in _PINS), self.answer.values] if chosen else ():
            if self._ask(wish, self._pins | {each: values.get(each, 1) for each in chosen}):
                return True
        self._undecided += 1
        return False

    def grant_each(self, wishes: Sequence[Bool]) -> list[bool]:
        if not wishes or self.grant(logic.all_of(wishes)):
            return [True] * len(wishes)
        if len(wishes) == 1:
            return [False]
        middle = len(wishes) // 2
        return self.grant_each(wishes[:middle]) + self.grant_each(wishes[middle:])

    def keep_small(self, values: Sequence[Int], limits: Sequence[int]) -> None:
        """Hold the values under the lowest limit that they can all keep; then lower each further."""
        terms = [each for each in values if isinstance(each, Term)]
        for some in [terms] + [[each] for each in terms[:6] if len(terms) > 1]:
            most = max((abs(self.answer.value(each)) for each in some), default=0)
            fitting = next((limit for limit in limits if limit >= most), None)
            tries = [limit for limit in limits if limit < most][-3 if some is not terms else 0 :]
            within = [
                logic.all_of(logic.all_of([logic.le(-limit, each), logic.le(each, limit)]) for each in some)
                for limit in (*tries, fitting or most)
            ]
            if not self.grant(*within[:-1]):
                self.granted.append(within[-1])


def _nonlinear_arguments(conditions: Iterable[Bool]) -> Iterator[Term]:
    """Enough arguments that fixing them leaves no product of unknowns, if that can be."""
    fixed: set[object] = set()
    for term in filter(is_nonlinear, subterms(*conditions)):
        parts = list(factors(term) if term.operation == "product" else term.operands)
        open_parts = [each for each in parts if not unknowns(each) <= fixed]
        # A divisor must be fixed, and all factors but one.
        is_product = term.operation in ("product", "times")
        ranked = sorted(open_parts, key=lambda each: any(one.role is not Role.ARGUMENT for one in unknowns(each)))
        for symbol in subterms(*(ranked[:-1] if is_product else parts[-1:])):
            if symbol.operation == "symbol" and symbol.detail.role is Role.ARGUMENT and symbol.detail not in fixed:
                fixed.add(symbol.detail)
                yield symbol
