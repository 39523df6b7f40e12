"""Runs the replays of one job, each once and within the budget. A heavy kernel is mostly run as its slice."""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import replace
from functools import cached_property, partial

from lanelint.analysis.contract.caller import Caller
from lanelint.analysis.smt.solver import OutOfTime
from lanelint.check.assertions import Assertions
from lanelint.load.jobs import Job
from lanelint.model import ir
from lanelint.model.hazards import AbsentLane, Deadlock, Hazard, Race, UninitializedRead
from lanelint.model.launch import Scenario
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.replay import Allowance, Outcome, replay


class Replays:
    def __init__(self, job: Job, caller: Caller, deadline: float) -> None:
        self.assertions = Assertions(caller, job.budget)
        self.steps = 0  # of all replays and symbolic runs
        self.steps_to_fault = 0  # another launch needs as many to show that it has none
        self._job = job
        self._budget = job.budget
        self._caller = caller
        self._deadline = deadline
        self._whole_steps = 0  # that the whole kernel needs, where it has a slice
        self._trip_steps = self._triage_steps = 0
        # The stores that the whole kernel showed to differ, for each choice of index buffers.
        self._disagreeing: dict[str, set[frozenset[ir.Access]]] = defaultdict(set)
        self._outcomes: dict[str, tuple[int, Outcome]] = {}  # each with the steps that it was allowed

    @property
    def is_spent(self) -> bool:
        return self.steps > self._budget.kernel_steps

    @property
    def can_triage(self) -> bool:
        return self._triage_steps < self._budget.triage_steps

    @property
    def minds_undefined(self) -> bool:
        """What is not known of the source may be what fills an array."""
        return not (self._job.guesses or self._job.kernel.is_guessed)

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def of_guess(self, scenario: Scenario, trips: int = 0) -> Outcome:
        budget, steps = self._budget, self._budget.replay_steps
        if self.is_spent or self._job.kernel.idle:
            fewer = budget.short_steps if self.is_spent else budget.slice_steps
            steps = max(fewer, min(self.steps_to_fault, steps))
        return self._with_trips(scenario, steps, trips, is_guess=True)

    def of_counterexample(self, scenario: Scenario, trips: int, *, leaps: bool) -> Outcome:
        """It is likely to show a fault, so it gets more room than a guess. The solver may mean any trip."""
        return self._with_trips(scenario, self._budget.replay_steps, trips, is_guess=False, leaps=leaps)

    def _with_trips(self, scenario: Scenario, steps: int, trips: int, *, is_guess: bool, leaps: bool = True) -> Outcome:
        spent = 0 if self._job.options.strict else self._trip_steps
        more = min(trips * self._budget.steps_per_trip, max(self._budget.trip_steps - spent, 0))
        run = partial(self.run, steps=steps + more, skims=is_guess, leaps=leaps)
        outcome = self.assertions.meet(scenario, run)
        self._trip_steps += max(outcome.steps - steps, 0)
        return outcome

    def in_place_of(self, scenario: Scenario, doubted: Outcome) -> Outcome:
        """Inputs that take far longer than those in doubt are no alternative to them."""
        before, steps = self.steps, self._budget.spare_steps + 3 * doubted.steps // 2
        if any(isinstance(each, Deadlock) for each in doubted.hazards):  # which cut it short
            steps += self._budget.slice_steps
        outcome = self.assertions.meet(
            scenario, lambda each: self.run(each, steps, skims=doubted.is_skimmed), is_alternative=True
        )
        self._triage_steps += self.steps - before
        return outcome

    def run(self, scenario: Scenario, steps: int, *, skims: bool = False, leaps: bool = False) -> Outcome:
        has_slice = bool(self._job.kernel.idle)
        key = repr((scenario, skims and has_slice, leaps))  # the same inputs often come twice
        allowed, known = self._outcomes.get(key, (0, None))
        if not known or (known.stopped and steps > allowed):
            allowance = Allowance(steps, self._budget.lanes_per_step, skims, leaps)
            run = self._sliced if has_slice else self._whole
            outcome = run(scenario, allowance)
            if not self.minds_undefined:
                outcome.hazards = [each for each in outcome.hazards if not isinstance(each, UninitializedRead)]
            self._outcomes[key] = steps, outcome
        return self._outcomes[key][1]

    @cached_property
    def _slice(self) -> Program:
        return Program(self._job.kernel, is_outline=True)

    def _sliced(self, scenario: Scenario, allowance: Allowance) -> Outcome:
        """Only the whole kernel shows whether two stores agree, and where an undefined value goes."""
        outcome = self._replay(self._slice, scenario, allowance)
        clashes = {stores for each in outcome.hazards if (stores := self._blind_stores(each))}
        indices = (each for each in self._caller.buffers if each in self._caller.indices)
        disagreeing = self._disagreeing[repr([scenario.buffers[each.name] for each in indices])]
        # Memory that is unwritten because of a race is no second fault.
        races = (each for each in outcome.hazards if isinstance(each, Race) and not each.same_value)
        raced = {each.object for each in races if not self._blind_stores(each)}
        if clashes <= disagreeing and not (outcome.undefined - raced and self.minds_undefined):
            outcome.hazards = [
                each._replace(same_value=False) if isinstance(each, Race) and self._blind_stores(each) else each
                for each in outcome.hazards
            ]
            return outcome
        steps = max(allowance.steps, 0 if outcome.stopped else self._budget.spare_steps + self._whole_steps)
        whole = self._whole(outcome.scenario, allowance._replace(steps=steps, leaps=False))
        outcome.hazards = [each for each in outcome.hazards if not self._rests_on_values(each)]
        outcome.hazards += filter(self._rests_on_values, whole.hazards)
        outcome.stopped = outcome.stopped or whole.stopped
        outcome.is_sampled |= whole.is_sampled
        if not self._whole_steps and not whole.stopped:
            self._whole_steps = min(whole.steps, self._budget.replay_steps)
        races = (each for each in whole.hazards if isinstance(each, Race) and not each.same_value)
        disagreeing.update(filter(None, map(self._blind_stores, races)))
        return outcome

    def _blind_stores(self, hazard: Hazard) -> frozenset[ir.Access]:
        """The accesses of a race between plain stores, if the slice does not know what they store."""
        accesses = frozenset((hazard.first.access, hazard.second.access) if isinstance(hazard, Race) else ())
        are_stores = all(each.mode is ir.Mode.WRITE and not each.is_update for each in accesses)
        is_blind = any(self._caller.dependence.owners[each] in self._job.kernel.blind for each in accesses)
        return accesses if are_stores and is_blind else frozenset()

    def _rests_on_values(self, hazard: Hazard) -> bool:
        return isinstance(hazard, UninitializedRead | AbsentLane) or bool(self._blind_stores(hazard))

    def _whole(self, scenario: Scenario, allowance: Allowance) -> Outcome:
        return self._replay(self._job.program, scenario, allowance)

    def _replay(self, program: Program, scenario: Scenario, allowance: Allowance) -> Outcome:
        self.check_time()
        outcome = replay(program, scenario, self._job.target, allowance)
        self.steps += outcome.work
        return replace(outcome, storages={})
