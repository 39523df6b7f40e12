"""The places that a ballot or a scan of flags gives to those who take part, as in a compaction.

No two of them get the same place. A function from places back to lanes says so in the terms of one work-item.
"""

from __future__ import annotations

from collections.abc import Hashable

from lanelint.analysis.symbolic.evaluation import Evaluator
from lanelint.analysis.symbolic.floats import Operation
from lanelint.analysis.symbolic.summary import Fact, Summary
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Bool, Int, Term, Unknown, bounds, is_a, mul, subterms, unknowns
from lanelint.model import ir
from lanelint.model.scalars import LONG


class Ranks:
    def __init__(self, summary: Summary, evaluator: Evaluator) -> None:
        self._summary = summary
        self._evaluator = evaluator
        self._lane = integers.mod(summary.lane, summary.target.wave_size)
        self._votes: dict[Term, Int] = {}  # this work-item's, in each ballot
        self.active_masks: dict[Int, Hashable] = {}  # each names the lanes that came one way
        self._ballots: set[Unknown] = set()

    def _is_owner(self, place: Term, lane: Int, *unit: Int) -> Bool:
        owner = self._evaluator.function(("owner", place.detail), LONG)
        return logic.eq(self._summary.pool.call(owner, place, *unit), lane)

    def note_ballot(self, statement: ir.Collective, value: Int, result: Int, way: Hashable) -> None:
        """Each lane gives its own bit, or none. `way` stands for the branches and loops that lead to it."""
        is_union = (statement.among, statement.pattern, statement.operation) == (ir.Scope.WAVE, "reduce", "or")
        if not (is_union and not statement.cluster and isinstance(result, Term)):
            return
        if value is integers.wrap(integers.power(self._lane), statement.target.type):
            self.active_masks[result] = way
        for vote in (each for each in subterms(value) if is_a(each, "ite") and bounds(each) == (0, 1)):
            if value is integers.wrap(mul(vote, integers.power(self._lane)), statement.target.type):
                self._votes[result] = vote
                self._ballots.add(result.detail)

    def about_counts(self, value: Int) -> list[Fact]:
        if not self._ballots or self._ballots.isdisjoint(unknowns(value)):
            return []
        return [fact for each in subterms(value) for fact in self._about_count(each)]

    def _about_count(self, count: Term) -> list[Fact]:
        """If it counts the votes of the lanes below this one."""
        if not (is_a(count, "call") and isinstance(about := count.detail.about, Operation)):
            return []
        if about.name != "popcount" or not is_a(below := count.operands[0], "mod"):
            return []
        ballot, modulus = below.operands
        if not isinstance(ballot, Term) or ballot not in self._votes or modulus is not integers.power(self._lane):
            return []
        is_placed = [self._is_owner(count, self._lane, ballot), logic.lt(count, count.pool.call(count.detail, ballot))]
        return [Fact(count.detail, logic.implies(logic.ne(self._votes[ballot], 0), logic.all_of(is_placed)))]

    def about_scan(self, statement: ir.Collective, flag: Int, place: Int) -> list[Fact]:
        """If it sums flags over the group."""
        if statement.among is not ir.Scope.GROUP or statement.operation != "add" or bounds(flag) != (0, 1):
            return []
        summary = self._summary
        assert isinstance(place, Term)
        is_owner = self._is_owner(place, summary.lane, *summary.group_symbols, *self._evaluator.trips)
        return [Fact(place.detail, logic.implies(logic.ne(flag, 0), is_owner))]
