"""Discharges a kernel's obligations, under the fewest of the assumptions that it is offered."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from lanelint.analysis.proof.algebra import Algebra
from lanelint.analysis.proof.obligations import Obligation, Obligations
from lanelint.analysis.smt.solver import Solver
from lanelint.analysis.symbolic.printer import can_be_spelt
from lanelint.analysis.symbolic.summary import Guard, Premise, Step, Summary, Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool
from lanelint.analysis.terms.rewriting import WrapResolver
from lanelint.model import ir, walk
from lanelint.model.budget import Budget
from lanelint.model.hazards import UncontendedAtomic
from lanelint.model.reasons import Cause, Reason


class Assumption(NamedTuple):
    text: str
    condition: Bool


# From the conditions of an obligation to the assumptions that may discharge it, the likeliest first.
Offer: TypeAlias = Callable[[Sequence[Bool]], list[Assumption]]
# Whether conditions can hold under some assumptions; None if that is left open.
_Decision: TypeAlias = Callable[[Sequence[Bool], Sequence[Assumption]], bool | None]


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
        self._phases = [each.statement for each in summary.all(Step) if not isinstance(each.statement, ir.Batch)]
        self.are_phases_settled = False  # whether replays have proved what they order, which is all of local memory
        if walk.contains(summary.kernel.body, ir.Signal):  # every pair that a phase orders would be proposed
            written = {each for each in written if each.space is not ir.Space.LOCAL}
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
        self.likely: set[str] = set()  # the assumptions that a proof at another launch has needed
        self.can_succeed = True  # if not, it only proposes faults
        self.algebra = Algebra(budget)
        self._effort = 1.0

    @property
    def assumes_no_overflow(self) -> bool:
        return self._wraps.assumed or self.summary.assumes_no_overflow

    def obligations(self) -> list[Iterator[Obligation]]:
        """Those of the barriers, then those of each object. Local memory is first: its faults rest least on guesses."""
        objects = dict.fromkeys(each.memory for each in self.shared)
        unsettled = (each for each in objects if not (self.are_phases_settled and each.space is ir.Space.LOCAL))
        ordered = sorted(unsettled, key=lambda each: each.space is not ir.Space.LOCAL)
        return [self._obligations.divergences(), *map(self._obligations.races, ordered)]

    def overruns(self) -> Iterator[Obligation]:
        return self._obligations.overruns()

    def failures(self, offer: Offer = lambda _: [], settled: Collection[object] = ()) -> Iterator[Failure]:
        """With none, the kernel is proved. Objects and barriers that are `settled` are not looked at; it may grow."""
        phases = [] if self.are_phases_settled else [_about_phases(each) for each in self._phases[-1:]]
        self._effort = 1.0 if self.can_succeed else self._budget.effort_without_proof
        for gap in dict.fromkeys([*self.summary.gaps, *phases]):
            self._effort = self._budget.effort_without_proof
            yield Failure(Reason(Cause.UNREADABLE, gap))
        for source in self.obligations():
            failed = undecided = 0
            for obligation in source:
                is_settled = obligation.subject in settled
                if failed == self._budget.failures_per_subject or undecided == self._budget.undecided_per_subject:
                    break
                if is_settled and isinstance(obligation.subject, ir.MemoryObject):
                    break
                if not is_settled and (failure := self.discharge(obligation, offer)):
                    failed, undecided = failed + 1, undecided + (not failure.conditions)
                    self._effort = self._budget.effort_without_proof
                    yield failure

    def discharge(self, obligation: Obligation, offer: Offer) -> Failure | None:
        """Algebra comes before the solver, and the assumptions that are made already before new ones."""
        conditions = [*obligation.conditions, *self.premises]
        self.needed |= {each: Assumption(each, condition=True) for each in obligation.assumed}
        if self._by_algebra(conditions, []) is False:
            return None
        whole = [*conditions, obligation.differ]
        offered = offer(whole)
        made = [each for each in offered if each.text in self.needed]
        made = [] if self._evasive(obligation, made) else made
        if self._by_algebra(conditions, made) is False:
            return None
        likely = [each for each in offered if each.text in self.needed or each.text in self.likely]
        if len(likely) > len(made) and self._adopt(obligation, conditions, likely, self._by_algebra):
            return None
        in_vain = self.algebra.steps_in_vain
        if self._assume(obligation, conditions, offered, self._by_algebra)[0] is False:
            self.algebra.steps_in_vain = in_vain  # the tries with fewer assumptions were part of this proof
            return None
        if len(likely) > len(made) and self._adopt(obligation, conditions, likely, self._by_solver):
            return None
        if self._by_solver(conditions, made) is False:
            return None
        possible, offered = self._assume(obligation, whole, offered, self._by_solver)
        if possible is False:
            return None
        if possible is None:
            return Failure(Reason(Cause.BUDGET, f"the solver could not decide {obligation.description}"), obligation)
        reason = Reason(Cause.UNPROVED, f"it could not be proved {obligation.description}")
        return Failure(reason, obligation, [*whole, *(each.condition for each in offered)])

    def _adopt(
        self, obligation: Obligation, conditions: Sequence[Bool], likely: list[Assumption], decide: _Decision
    ) -> bool:
        """These have been cut down to the fewest once already."""
        if decide(conditions, likely) is not False or self._evasive(obligation, likely):
            return False
        self.needed |= {each.text: each for each in likely}
        return True

    def _assume(
        self, obligation: Obligation, conditions: Sequence[Bool], offered: list[Assumption], decide: _Decision
    ) -> tuple[bool | None, list[Assumption]]:
        """Whether the conditions can hold under the assumptions that are fair, and which those are."""
        while (possible := decide(conditions, offered)) is False:
            made = [each for each in offered if each.text in self.needed]
            needed = made + _fewest(made, [each for each in offered if each not in made], partial(decide, conditions))
            if (evasive := self._evasive(obligation, needed)) is None:
                self.needed |= {each.text: each for each in needed}
                break
            offered = [each for each in offered if each is not evasive]
        return possible, offered

    def _consequences(self, conditions: Sequence[Bool], assumptions: Sequence[Assumption]) -> Bool:
        self._solver.check_time()
        return self.algebra.consequence(logic.all_of([*conditions, *(each.condition for each in assumptions)]))

    def _by_algebra(self, conditions: Sequence[Bool], assumptions: Sequence[Assumption]) -> bool | None:
        return False if self._consequences(conditions, assumptions) is False else None

    def _by_solver(self, conditions: Sequence[Bool], assumptions: Sequence[Assumption]) -> bool | None:
        return self._solver.ask([self._consequences(conditions, assumptions)], effort=self._effort).possible

    def _evasive(self, obligation: Obligation, needed: Sequence[Assumption]) -> Assumption | None:
        """An assumption that only avoids the fault by keeping the code from running."""
        for record in obligation.records if needed else ():
            conditions = self.summary.context(record)
            if self._can_run(conditions, needed):
                continue
            return next(each for at, each in enumerate(needed) if not self._can_run(conditions, needed[: at + 1]))
        return None

    def _can_run(self, conditions: Sequence[Bool], assumptions: Sequence[Assumption]) -> bool:
        return self._solver.ask([*conditions, *(each.condition for each in assumptions)]).possible is not False

    def uncontended_atomics(self) -> Iterator[UncontendedAtomic]:
        """Only of use once the kernel is proved, so that atomics can meet nothing but each other."""
        for memory in dict.fromkeys(each.memory for each in self.shared if each.memory.space is ir.Space.LOCAL):
            touches = (each for each in self.shared if each.memory is memory and each.access.mode.is_atomic)
            if not (atomics := tuple(dict.fromkeys(each.access for each in touches))):
                continue
            contentions = self._obligations.races(memory, among_atomics=True)
            if all(self._by_solver([*each.conditions, *self.premises], []) is False for each in contentions):
                yield UncontendedAtomic(memory, atomics)


def _about_phases(step: ir.Signal | ir.NamedBarrier | ir.Transfer) -> str:
    site = step.site if isinstance(step, ir.NamedBarrier) else walk.accesses(step)[0].site
    return f"a proof cannot follow the barrier or bulk copy on line {site.span.line} for these trips and addresses"


def _fewest(
    kept: list[Assumption], offered: list[Assumption], is_possible: Callable[[list[Assumption]], bool | None]
) -> list[Assumption]:
    """Some of `offered` that still rule a fault out beside `kept`, of which none can be spared. Earlier ones win."""
    if not offered or is_possible(kept) is False:
        return []
    if len(offered) == 1:
        return offered
    early, late = offered[: len(offered) // 2], offered[len(offered) // 2 :]
    of_late = _fewest(kept + early, late, is_possible)
    return _fewest(kept + of_late, early, is_possible) + of_late
