"""The value that a variable has at the start of any trip, from what one trip does to it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from lanelint.analysis.symbolic.evaluation import Evaluator
from lanelint.analysis.symbolic.floats import Operation
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Bool, Int, Term, add, bounds, by_age, is_a, mul, polynomial, sub, unknowns
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model.scalars import UINT, Scalar

_MOST_SWAPPED = 4
_LONGEST_CYCLE, _LONGEST_COUNT = 4, 16  # trips, until any values come back, and until constants do


class Carried(NamedTuple):
    type: Scalar
    first: Int
    following: Int  # in terms of the symbols that stand for the values at the start of this trip


def trip_count(goes_on: Bool, trip: Term) -> Int | None:
    """Of a loop that counts up by one to a fixed limit, which it reaches before it could wrap around."""
    if not is_a(goes_on, "le"):
        return None
    excess = goes_on.operands[0]
    moving = {each: scale for each, scale in polynomial(excess)[0].items() if trip.detail in each.unknowns}
    if list(moving.values()) != [1]:
        return None
    (counter,) = moving
    plain, limit = counter.operands[0] if counter.operation == "wrap" else counter, sub(counter, excess)
    if trip.detail in unknowns(sub(plain, trip)) or (
        counter is not plain and bounds(limit)[1] >= counter.detail.highest
    ):
        return None
    return logic.maximum(0, sub(1, Rewriter({trip: 0})(excess)))


class Recurrences:
    def __init__(self, carried: Mapping[Term, Carried], trip: Term, goes_on: Bool, evaluator: Evaluator) -> None:
        self.solved: dict[Term, Int] = {}
        self.irregular: set[Term] = set()  # those that do not simply step by a fixed amount
        self._carried = carried
        self._by_unknown = {symbol.detail: symbol for symbol in carried}
        self._trip = trip
        self._goes_on = goes_on
        self._evaluator = evaluator

    def _mentioned(self, *values: Int) -> list[Term]:
        return sorted((self._by_unknown[each] for each in unknowns(*values) if each in self._by_unknown), key=by_age)

    def solve_for(self, *values: Int) -> None:
        """Solve the variables that `values` mention."""
        for symbol in self._mentioned(*values):
            if symbol not in self.solved:
                self._solve(symbol)

    def _cluster(self, symbol: Term) -> list[Term]:
        """The variables that `symbol`'s later values depend on."""
        found = dict.fromkeys(self._mentioned(self._carried[symbol].following))
        pending = list(found)
        while pending:
            news = [each for each in self._mentioned(self._carried[pending.pop()].following) if each not in found]
            found |= dict.fromkeys(news)
            pending += news
        return list(found)

    def _solve(self, symbol: Term) -> None:
        type_, first, following = self._carried[symbol]
        cluster = self._cluster(symbol)
        if symbol not in cluster:  # as in `previous = i`
            self.solve_for(following)
            earlier = Rewriter({self._trip: sub(self._trip, 1)})(Rewriter(self.solved)(following))
            self.solved[symbol] = logic.ite(logic.eq(self._trip, 0), first, earlier)
            return
        fixed = {each: self._carried[each].first for each in cluster if self._carried[each].following is each}
        form = first if symbol in fixed else self._progression(symbol, Rewriter(fixed)(following))
        if form is None:
            self.irregular.add(symbol)
            form = self._cycle(symbol, cluster)
        if form is None:
            sources = [self._carried[each].first for each in cluster]
            outer = unknowns(*(self._carried[each].following for each in cluster)).difference(self._by_unknown)
            sources += [symbol.pool.symbols[each] for each in outer if each in symbol.pool.symbols]
            later = self._evaluator.determined_by(type_, [self._trip, *sources])
            form = logic.ite(logic.eq(self._trip, 0), first, later)
        self.solved[symbol] = form

    def _is_invariant(self, value: Int) -> bool:
        return not self._mentioned(value) and self._trip.detail not in unknowns(value)

    def _progression(self, symbol: Term, following: Int) -> Int | None:
        type_, first, _ = self._carried[symbol]
        if type_.kind == "pointer":
            step = sub(following, symbol)
            return add(first, mul(step, self._trip)) if self._is_invariant(step) else None
        if not type_.is_integer:
            return None
        plain = integers.congruent(following, type_)
        if self._is_invariant(step := sub(plain, symbol)):
            counter = add(first, mul(step, self._trip))
            return counter if self._stops_in_time(symbol, step) else integers.wrap(counter, type_)
        self.irregular.add(symbol)
        monomials, constant = polynomial(plain)
        if not constant and list(monomials) == [symbol] and (growth := self._growth(monomials[symbol])) is not None:
            return integers.wrap(mul(first, growth), type_)
        if monomials.get(symbol) == 2 and (reversal := self._reversal(symbol, sub(plain, mul(symbol, 2)))) is not None:
            return reversal
        if is_a(following, "div", "quot") and following.operands[0] is symbol:
            growth = self._growth(following.operands[1])
            if growth is not None:
                return (integers.div if following.operation == "div" else integers.quot)(first, growth)
        return None

    def _reversal(self, symbol: Term, bit: Int) -> Int | None:
        """Each trip doubles it and adds the next bit of a word, from the lowest up."""
        type_, first, _ = self._carried[symbol]
        if first != 0 or type_.size < UINT.size or not is_a(bit, "mod") or bit.operands[1] != 2:
            return None
        if any(each is symbol or symbol in self._cluster(each) for each in self._mentioned(bit)):
            return None
        self.solve_for(bit)
        bit, trip = Rewriter(self.solved)(bit), self._trip
        if not (is_a(bit, "mod") and is_a(shifted := bit.operands[0], "div")):
            return None
        word, divisor = shifted.operands
        shifts = integers.power(trip), integers.power(integers.mod(trip, UINT.bits))
        if divisor not in shifts or not self._is_invariant(word):
            return None
        function = self._evaluator.uninterpreted(Operation("bit_reverse", UINT, (UINT,)))
        reversed_ = symbol.pool.call(function, integers.wrap(word, UINT))
        kept = integers.div(reversed_, integers.power(integers.mod(mul(trip, -1), UINT.bits)))
        later = self._evaluator.determined_by(type_, [trip, word])
        return logic.ite(logic.eq(trip, 0), 0, logic.ite(logic.lt(trip, UINT.bits), kept, later))

    def _stops_in_time(self, symbol: Term, step: Int) -> bool:
        """Whether the loop ends before a narrow counter could wrap around. A wide one is assumed not to."""
        type_, (least, most) = self._carried[symbol].type, bounds(step)
        tests = (each.operands[0] for each in logic.conjuncts(self._goes_on) if is_a(each, "le"))
        limits = (bounds(sub(symbol, each))[1] for each in tests if polynomial(each)[0].get(symbol) == 1)
        return type_.size < 4 and least >= 0 and any(each + most <= type_.highest for each in limits)

    def _growth(self, factor: Int) -> Int | None:
        if isinstance(factor, Term) or factor < 2 or factor.bit_count() != 1:
            return None
        return integers.power(mul(self._trip, factor.bit_length() - 1))

    def _cycle(self, symbol: Term, cluster: list[Term]) -> Int | None:
        """Swapped buffers, toggled flags and the stages of a ring soon come back to their first values."""
        named = unknowns(*(self._carried[each].following for each in cluster))
        if len(cluster) > _MOST_SWAPPED or self._trip.detail in named:
            return None
        states = [{each: self._carried[each].first for each in cluster}]
        while len(states) <= (_LONGEST_CYCLE if unknowns(*states[-1].values()) else _LONGEST_COUNT):
            advance = Rewriter(states[-1])
            state = {each: advance(self._carried[each].following) for each in cluster}
            if state == states[0]:
                phase, form = integers.mod(self._trip, len(states)), states[-1][symbol]
                for position in reversed(range(len(states) - 1)):
                    form = logic.ite(logic.eq(phase, position), states[position][symbol], form)
                return form
            states.append(state)
        return None
