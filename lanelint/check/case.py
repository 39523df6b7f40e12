"""What the attempts on one kernel and target share: the solver, the replays made so far, and the budget."""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from lanelint.analysis.contract.inputs import Example
from lanelint.analysis.contract.prover import Prover, Usage
from lanelint.analysis.domains.dependence import Dependence
from lanelint.analysis.smt.solver import OutOfTime, Solver
from lanelint.check.assertions import Assertions
from lanelint.check.readings import Readings
from lanelint.load.jobs import Job
from lanelint.model import ir
from lanelint.model.hazards import AbsentLane, Hazard, Race, UninitializedRead
from lanelint.model.launch import Scenario
from lanelint.model.targets import Target
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.replay import Budget, Outcome, replay

LANES_PER_STEP = 1024
QUICK = Budget(40_000, LANES_PER_STEP)
_STRICT_UNITS = 4_000_000  # of the solver, for one proof
_UNITS = 1_500_000  # for one proof, and for all
_STEPS = 100_000  # for all replays and symbolic runs
_STEPS_FOR_A_TERM, _UNITS_FOR_A_STEP = 0.5, 6
_OUTLINE_STEPS, _LAST_STEPS = 15_000, 6_000
_STEPS_FOR_A_TRIP = 400  # that the solver asks for
_TRIP_STEPS, _STRICT_TRIP_STEPS = 400_000, 2_000_000  # for all such trips, and under --strict for those of one replay
_DOUBT_STEPS = 1_000_000  # for all alternatives
_SPARE_STEPS = 3000


@dataclass
class Case:
    job: Job
    target: Target
    dependence: Dependence
    readings: Readings
    deadline: float

    def __post_init__(self) -> None:
        self.solver = (
            Solver(_STRICT_UNITS, self.deadline) if self.job.options.strict else Solver(_UNITS, self.deadline, _UNITS)
        )
        self.first_inputs: tuple[Example, Usage] | None = None  # the usual ones of the first reading
        self._searches: set[str] = set()
        self.steps_to_fault = 0  # another reading needs as many to show that it has none
        self._whole_steps = 0  # that the whole kernel needs, where it has an outline
        self._steps = self._trip_steps = self._doubt_steps = 0
        # The stores that the whole kernel showed to differ, for each choice of index buffers.
        self._disagreeing: dict[str, set[frozenset[ir.Access]]] = defaultdict(set)
        self._outcomes: dict[str, Outcome] = {}

    @cached_property
    def _outline(self) -> Program:
        return Program(self.job.kernel, is_outline=True)

    @property
    def is_spent(self) -> bool:
        return self._steps > _STEPS and not self.job.options.strict

    @property
    def can_doubt(self) -> bool:
        return self._doubt_steps < _DOUBT_STEPS

    @property
    def quick(self) -> Budget:
        """For one replay of guessed inputs."""
        if self.is_spent or (self.job.kernel.idle and not self.job.options.strict):
            steps = _LAST_STEPS if self.is_spent else _OUTLINE_STEPS
            return QUICK._replace(steps=max(steps, min(self.steps_to_fault, QUICK.steps)))
        return QUICK

    @property
    def effort(self) -> int:
        """All work so far, in steps."""
        return self._steps + self.solver.spent // _UNITS_FOR_A_STEP

    def is_first(self, search: str) -> bool:
        """A costly search is made for only one reading."""
        is_new = search not in self._searches
        self._searches.add(search)
        return is_new

    def spend_on(self, prover: Prover) -> None:
        self._steps += int(prover.terms * _STEPS_FOR_A_TERM)

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime

    @cached_property
    def assertions(self) -> Assertions:
        return Assertions(self.job.kernel, self.dependence, self.readings)

    def run_within_assertions(self, scenario: Scenario, budget: Budget, *, is_alternative: bool = False) -> Outcome:
        return self.assertions.meet(scenario, lambda each: self.run(each, budget), is_alternative=is_alternative)

    def run(self, scenario: Scenario, budget: Budget = QUICK) -> Outcome:
        has_outline = bool(self.job.kernel.idle)
        key = repr((scenario, budget if has_outline else budget[:2]))  # the same inputs often come twice
        if key not in self._outcomes:
            outcome = (
                self._outlined(scenario, budget) if has_outline else self._replay(self.job.program, scenario, budget)
            )
            if not self.minds_undefined:
                outcome.hazards = [each for each in outcome.hazards if not isinstance(each, UninitializedRead)]
            self._outcomes[key] = outcome
        return self._outcomes[key]

    def run_trips(self, scenario: Scenario, budget: Budget, trips: int) -> Outcome:
        """With room for that many trips beyond the budget."""
        room = _STRICT_TRIP_STEPS if self.job.options.strict else max(_TRIP_STEPS - self._trip_steps, 0)
        longer = budget._replace(steps=budget.steps + min(trips * _STEPS_FOR_A_TRIP, room))
        outcome = self.run_within_assertions(scenario, longer)
        self._trip_steps += max(outcome.steps - budget.steps, 0)
        return outcome

    def run_instead(self, scenario: Scenario, doubted: Outcome) -> Outcome:
        """Inputs that take far longer than those in doubt are no alternative to them."""
        before = self._steps
        budget = QUICK._replace(steps=_SPARE_STEPS + 3 * doubted.steps // 2, skims=doubted.is_skimmed)
        outcome = self.run_within_assertions(scenario, budget, is_alternative=True)
        self._doubt_steps += self._steps - before
        return outcome

    @property
    def minds_undefined(self) -> bool:
        """What is not known of the source may be what fills an array."""
        return not (self.job.guesses or self.job.kernel.is_guessed)

    def _outlined(self, scenario: Scenario, budget: Budget) -> Outcome:
        """Only the whole kernel shows whether two stores agree, and where an undefined value goes."""
        outcome = self._replay(self._outline, scenario, budget)
        clashes = {stores for each in outcome.hazards if (stores := self._blind_stores(each))}
        disagreeing = self._disagreeing[repr([scenario.buffers.get(each.name) for each in self.readings.indices])]
        if not clashes <= disagreeing or (outcome.has_undefined and self.minds_undefined):
            steps = max(budget.steps, 0 if outcome.stopped else _SPARE_STEPS + self._whole_steps)
            whole = self._replay(self.job.program, scenario, budget._replace(steps=steps))
            outcome.hazards = [each for each in outcome.hazards if not self._rests_on_values(each)]
            outcome.hazards += filter(self._rests_on_values, whole.hazards)
            outcome.stopped = outcome.stopped or whole.stopped
            self._whole_steps = self._whole_steps or (0 if whole.stopped else min(whole.steps, QUICK.steps))
            races = (each for each in whole.hazards if isinstance(each, Race) and not each.same_value)
            disagreeing.update(filter(None, map(self._blind_stores, races)))
        else:
            outcome.hazards = [
                each._replace(same_value=False) if isinstance(each, Race) and self._blind_stores(each) else each
                for each in outcome.hazards
            ]
        return outcome

    def _blind_stores(self, hazard: Hazard) -> frozenset[ir.Access]:
        """The accesses of a race between plain stores, if the outline does not know what they store."""
        accesses = frozenset((hazard.first.access, hazard.second.access) if isinstance(hazard, Race) else ())
        are_stores = all(each.mode is ir.Mode.WRITE and not each.is_update for each in accesses)
        is_blind = any(self.dependence.owners[each] in self.job.kernel.blind for each in accesses)
        return accesses if are_stores and is_blind else frozenset()

    def _rests_on_values(self, hazard: Hazard) -> bool:
        return isinstance(hazard, UninitializedRead | AbsentLane) or bool(self._blind_stores(hazard))

    def _replay(self, program: Program, scenario: Scenario, budget: Budget) -> Outcome:
        self.check_time()
        outcome = replay(program, scenario, self.target, budget)
        self._steps += outcome.work
        return replace(outcome, storages={})
