"""Discharges a kernel's obligations, under the fewest of the assumptions that it is offered."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from lanelint.analysis.proof.obligations import Obligation, Obligations
from lanelint.analysis.smt.solver import Solver
from lanelint.analysis.symbolic.printer import can_be_spelt
from lanelint.analysis.symbolic.summary import Guard, Premise, Summary, Touch
from lanelint.analysis.terms.nodes import Bool
from lanelint.analysis.terms.rewriting import WrapResolver
from lanelint.model import ir
from lanelint.model.budget import Budget
from lanelint.model.hazards import UncontendedAtomic
from lanelint.model.reasons import Cause, Reason


class Assumption(NamedTuple):
    text: str
    condition: Bool


# From the conditions of an obligation to the assumptions that may discharge it, the likeliest first.
Offer: TypeAlias = Callable[[Sequence[Bool]], list[Assumption]]


class Failure(NamedTuple):
    reason: Reason
    obligation: Obligation | None = None
    conditions: Sequence[Bool] = ()  # that some inputs meet, and that then may show a fault


class Prover:
    """Any method may raise `TooLarge` or `OutOfTime`."""

    def __init__(self, summary: Summary, solver: Solver, budget: Budget) -> None:
        self.summary = summary
        self._solver = solver
        self._budget = budget
        summary.pool.capacity = min(summary.pool.capacity, len(summary.pool.terms) + budget.proof_terms)
        written = {each.memory for each in summary.all(Touch) if each.access.mode.writes and each.memory.is_shared}
        self.shared = [each for each in summary.all(Touch) if each.memory in written]  # the accesses that may race
        self._wraps, elsewhere = WrapResolver(), WrapResolver()
        for record in summary.records:
            is_proved = record.memory in written if isinstance(record, Touch) else not isinstance(record, Guard)
            record.rewrite(self._wraps if is_proved else elsewhere)
        self._obligations = Obligations(summary, self._wraps, budget)
        self.premises = [
            each.holds
            for each in summary.all(Premise)
            if can_be_spelt(each.holds) and not each.loops and each.holds is not True
        ]
        self.needed: dict[str, Assumption] = {}

    @property
    def assumes_no_overflow(self) -> bool:
        return self._wraps.assumed

    def obligations(self) -> list[Iterator[Obligation]]:
        """Those of the barriers, then those of each object. Local memory is first: its faults rest least on guesses."""
        objects = dict.fromkeys(each.memory for each in self.shared)
        ordered = sorted(objects, key=lambda each: each.space is not ir.Space.LOCAL)
        return [self._obligations.divergences(), *map(self._obligations.races, ordered)]

    def overruns(self) -> Iterator[Obligation]:
        return self._obligations.overruns()

    def failures(self, offer: Offer = lambda _: [], settled: Collection[object] = ()) -> Iterator[Failure]:
        """With none, the kernel is proved. Objects and barriers that are `settled` are not looked at; it may grow."""
        for gap in dict.fromkeys(self.summary.gaps):
            yield Failure(Reason(Cause.UNREADABLE, gap))
        for source in self.obligations():
            failed = 0
            for obligation in source:
                is_settled = obligation.subject in settled
                if failed == self._budget.failures_per_subject or (
                    is_settled and isinstance(obligation.subject, ir.MemoryObject)
                ):
                    break
                if not is_settled and (failure := self.discharge(obligation, offer)):
                    failed += 1
                    yield failure

    def discharge(self, obligation: Obligation, offer: Offer) -> Failure | None:
        conditions = [*obligation.conditions, *self.premises]
        possible = self._solver.ask(conditions).possible
        if possible is not False and obligation.differ is not True:
            conditions.append(obligation.differ)
            possible = self._solver.ask(conditions).possible
        if possible is False:
            return None
        if offered := offer(conditions):
            possible = self._is_possible(conditions, offered)
        while offered and possible is False:
            needed = self._fewest(conditions, offered)
            if (evasive := self._evasive(obligation, needed)) is None:
                self.needed |= {each.text: each for each in needed}
                return None
            offered = [each for each in offered if each is not evasive]
            possible = self._is_possible(conditions, offered)
        if possible is None:
            return Failure(Reason(Cause.BUDGET, f"the solver could not decide {obligation.description}"), obligation)
        reason = Reason(Cause.UNPROVED, f"it could not be proved {obligation.description}")
        return Failure(reason, obligation, [*conditions, *(each.condition for each in offered)])

    def _is_possible(self, conditions: Sequence[Bool], assumptions: Sequence[Assumption]) -> bool | None:
        return self._solver.ask([*conditions, *(each.condition for each in assumptions)]).possible

    def _fewest(self, conditions: Sequence[Bool], offered: list[Assumption]) -> list[Assumption]:
        known = [each for each in offered if each.text in self.needed]
        if known and self._is_possible(conditions, known) is False:
            return known
        needed = offered
        for assumption in reversed(offered):
            fewer = [each for each in needed if each is not assumption]
            if assumption.text not in self.needed and self._is_possible(conditions, fewer) is False:
                needed = fewer
        return needed

    def _evasive(self, obligation: Obligation, needed: Sequence[Assumption]) -> Assumption | None:
        """An assumption that only avoids the fault by keeping the code from running."""
        for record in obligation.records if needed else ():
            conditions = self.summary.context(record)
            for assumption in needed:
                conditions.append(assumption.condition)
                if self._solver.ask(conditions).possible is False:
                    return assumption
        return None

    def uncontended_atomics(self) -> Iterator[UncontendedAtomic]:
        """Only of use once the kernel is proved, so that atomics can meet nothing but each other."""
        for memory in dict.fromkeys(each.memory for each in self.shared if each.memory.space is ir.Space.LOCAL):
            touches = (each for each in self.shared if each.memory is memory and each.access.mode.is_atomic)
            if not (atomics := tuple(dict.fromkeys(each.access for each in touches))):
                continue
            contentions = self._obligations.races(memory, among_atomics=True)
            if all(self._solver.ask([*each.conditions, *self.premises]).possible is False for each in contentions):
                yield UncontendedAtomic(memory, atomics)
