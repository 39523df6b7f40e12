"""One reading of a kernel on one target: the proof, and the replays that look for a fault."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from lanelint.analysis.contract.inputs import Example
from lanelint.analysis.contract.prover import Failure, Prover
from lanelint.analysis.smt.solver import OutOfTime
from lanelint.analysis.symbolic.summary import Shape
from lanelint.analysis.terms.nodes import TooLarge
from lanelint.check.case import QUICK, Case
from lanelint.check.doubt import Doubt
from lanelint.check.evidence import Evidence
from lanelint.check.exhaustive import proves_by_replay
from lanelint.check.exploring import explore
from lanelint.check.readings import Reading
from lanelint.model import ir
from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hazards import Divergence, Race
from lanelint.model.launch import Scenario
from lanelint.rules import lockstep_assumption
from lanelint.rules.describe import sizes

_BORROWED = 2
_OVERFLOWING = 1 << 30
_EASY_UNITS, _EASY_TERMS = 150_000, 4000
_LOCKSTEP = lockstep_assumption.NAME
_TOO_LARGE = "the kernel is too large for the symbolic analysis"


class Attempt:
    def __init__(self, case: Case, reading: Reading) -> None:
        self.reading = reading
        self.evidence: list[Evidence] = []
        self.notes: list[Finding] = []
        self.reached: set[ir.Statement] = set()
        self.reason: str | None = "it was not analysed"  # None once it is proved
        self.assumptions: list[str] = []
        self.is_possible = False  # whether any inputs met the assertions
        self.broken: ir.Assume | None = None  # the last one that stopped a replay
        self.is_cramped = False  # whether the group overran a local array
        self.leaves_gaps = False  # whether it read unwritten memory, where that is no finding
        self._case = case
        # The number of groups is part of a reading. Only --strict searches for one that breaks the kernel.
        self._shape = reading.shape if case.job.options.strict else Shape.of(reading.launch)
        self._stopped: str | None = None
        self._completed: Example | None = None  # inputs that reached all that any did, and the end
        self._is_refuted = False  # whether the declared launch alone breaks an assumption
        self._faulty: set[object] = set()  # the objects and barriers at which a replay showed a fault
        self._settled: set[object] = set()  # those of them that need no further search
        self._prover: Prover | None = None
        self.usual = Example(reading.launch.num_groups)
        self._doubt = Doubt(case)

    def _new_prover(self, shape: Shape) -> tuple[Prover, Example]:
        case, job = self._case, self._case.job
        case.solver.renew(is_for_inputs=True)
        prover = Prover(
            job.kernel, case.dependence, shape, case.target, job.given.scalars, case.solver,
            strict=job.options.strict, declared_buffers={*job.given.buffers, *job.given.local_bytes},
        )  # fmt: skip
        usual = prover.usual_inputs(self.reading.launch.num_groups)
        case.solver.renew()
        case.spend_on(prover)
        return prover, usual

    @property
    def is_contradictory(self) -> bool:
        return self._is_refuted or bool(self._prover and self._prover.is_contradictory)

    @property
    def has_unseen_barriers(self) -> bool:
        """Whether a replay was stopped before some barrier that no proof covers."""
        barriers = (each for each in self._case.dependence.statements if isinstance(each, ir.Barrier))
        return bool(self.reason and self._stopped) and not self.reached.issuperset(barriers)

    def try_usual_inputs(self) -> None:
        """Once the budget is spent, a fault that the first reading's arguments show again needs no new ones."""
        case = self._case
        if case.is_spent and case.first_inputs:
            usual, self._doubt.usage = case.first_inputs
            self.usual = replace(usual, num_groups=self.usual.num_groups)
            if self._try(self.usual):
                return
        try:
            self._prover, self.usual = self._new_prover(self._shape)
            self._doubt.usage = self._prover.usage
            case.first_inputs = case.first_inputs or (self.usual, self._prover.usage)
        except TooLarge:
            self.reason = _TOO_LARGE
        self._try(self.usual)

    def try_arguments_of(self, other: Attempt) -> None:
        """Those with which another reading reached a fault that this one's own were stopped short of."""
        for each in other.evidence[:_BORROWED]:
            is_new = not self.usual.scalars.items() <= each.scenario.scalars.items()
            if self._stopped and is_new and not self.evidence and not self.reached >= each.statements:
                self._try(replace(self.usual, scalars=dict(each.scenario.scalars), trips=0))

    def _try(self, example: Example, variant: int = 0) -> bool:
        """Replay; True if that showed a fault."""
        # An example from the solver is likely to show a fault, so it gets more room than a guess.
        steps = (QUICK if example.groups else self._case.quick).steps
        budget = QUICK._replace(steps=steps, skims=not example.groups)  # the solver may mean any trip
        scenario = self._case.readings.scenario(self.reading, example, variant)
        outcome = self._case.run_trips(scenario, budget, example.trips)
        if outcome.broken:
            case, self.broken = self._case, outcome.broken
            is_about_launch = all(isinstance(each, ir.Query) for each in case.dependence.of_inputs(outcome.broken))
            self._is_refuted |= is_about_launch and bool(case.job.local_size) and case.readings.grid_is_declared
            return False
        self.is_possible = True
        self.is_cramped |= example is self.usual and self._doubt.is_cramped(outcome)
        self.leaves_gaps |= example is self.usual and outcome.has_undefined and not self._case.minds_undefined
        self.reached.update(outcome.coverage.reached)
        known = {each.key for each in self.evidence}
        evidence, notes = self._doubt.weigh(outcome, known)
        self.evidence += [each for each in evidence if each.key not in known]
        crossing = [each.statements for each in self.evidence if each.finding.rule.endswith(("-race", "-update"))]
        self.evidence = [
            each
            for each in self.evidence
            if each.finding.rule != _LOCKSTEP or not any(each.statements <= others for others in crossing)
        ]
        self.notes += notes
        if evidence:
            self._case.steps_to_fault = max(self._case.steps_to_fault, outcome.steps)
        for hazard in outcome.hazards if evidence else ():
            if isinstance(hazard, Divergence):
                self._faulty.add(hazard.barrier)
            elif isinstance(hazard, Race) and not hazard.same_value:
                self._faulty.add(hazard.object)
        if not all(each.is_ignored for each in evidence):  # an ignored fault must not hide another
            # A race that lockstep would hide may cross waves with other arguments, so the search goes on.
            unsure = {memory for each in self.evidence if each.finding.rule == _LOCKSTEP for memory in each.objects}
            self._settled |= self._faulty - unsure
        self._stopped = outcome.stopped
        if not outcome.stopped and self.reached.issubset(outcome.coverage.reached):
            self._completed = self._completed or example
        return bool(evidence)

    def finish(self) -> None:
        """Prove the kernel, or replay what the solver proposes."""
        was_stopped = bool(self._stopped)
        try:
            if self._prover:
                self._prove(self._prover)
        except TooLarge:
            self.reason, self._prover = _TOO_LARGE, None
        if self.reason and was_stopped:
            self._try_to_reach_the_end()
        if self.reason is None and not self.evidence and self._shape != self.reading.shape:
            self._generalize()
        if self.reason is None or self.evidence:
            return
        if self._case.readings.open_buffers or self._case.readings.open_numbers:
            self._case.solver.renew(is_for_inputs=True)
            longer = self.usual
            with suppress(TooLarge):
                longer = self._prover.longer_inputs() if self._prover and not self._stopped else longer
            for example, variant in (longer, 0), (self.usual, 1), (self.usual, 2):
                if (variant or example != self.usual) and not self._case.is_spent:
                    self._try(example, variant)
        if not self.evidence and not self._faulty:
            self._prove_by_replay()
        if self.reason and not self.evidence and self._case.is_first("exploring"):
            self._explore()
        if self.reason and self._stopped:
            self.reason += f"; in the replay {self._stopped}"

    def _try_to_reach_the_end(self) -> None:
        """The usual inputs took too long, so what comes late in the kernel has not been seen."""
        case, example = self._case, self._completed
        if not case.is_first("brief inputs"):
            return
        case.solver.renew(is_for_inputs=True)
        with suppress(TooLarge):
            example = example or (self._prover.brief_inputs() if self._prover else None)
        for variant in range(3) if example and example != self.usual else ():
            assert example
            self._try(replace(example, trips=0), variant)

    def _explore(self) -> None:
        """These arguments need not be sensible, so only a race counts whose addresses owe nothing to them."""
        dependence = self._case.dependence
        for outcome in explore(self._case, self.reading, self.usual, self.reached):
            races = [
                each
                for each in outcome.hazards
                if isinstance(each, Race) and each.object.space is ir.Space.LOCAL
                if all(
                    isinstance(origin, ir.Query)
                    for touch in (each.first, each.second)
                    for origin in dependence.of_address(touch.access)
                )
            ]
            self.reached.update(outcome.coverage.reached)
            if evidence := self._doubt.weigh(replace(outcome, hazards=list(races)), set())[0]:
                self.evidence += evidence
                return

    def _prove(self, prover: Prover) -> None:
        job = self._case.job
        failures = self._follow(prover.failures(self._settled))
        if not self.evidence:
            for example in prover.overruns():
                self._try(example)
        if failures or self._faulty:
            self.reason = "it has a race or divergence that is not reported" if self._faulty else failures[0].reason
            shown = {each.span for each in self.notes}
            suspicions = (self._suspicion(each) for each in failures if each.subject not in self._faulty)
            self.notes += [
                each
                for each in suspicions
                if each and shown.isdisjoint(label.span for label in (each.label, *each.related))
            ]
            if not self._faulty and job.program.survey.has_handshakes:
                self.reason += "; a proof takes no account of handshakes"
        elif not self.is_possible:
            self.reason = "no inputs were found that meet the assertions and assumptions"
        else:
            self.reason, self.assumptions = (None, [*self._launch_assumptions(self._shape), *prover.assumptions()])
            if job.options.notes:
                self.notes += job.findings(
                    list(prover.uncontended_atomics()), Scenario(self.reading.launch), self._case.target
                )

    def _generalize(self) -> None:
        """Extend the proof to any number of groups, if that is easy."""
        if self._case.solver.spent > _EASY_UNITS or (self._prover and self._prover.terms > _EASY_TERMS):
            return
        with suppress(TooLarge, OutOfTime):
            prover, _ = self._new_prover(self.reading.shape)
            self._case.solver.units_left = _EASY_UNITS
            if next(prover.failures((), with_examples=False), None) is None:
                self.assumptions = [*self._launch_assumptions(self.reading.shape), *prover.assumptions()]

    def _follow(self, failures: Iterable[Failure]) -> list[Failure]:
        seen, tried = [], []
        for failure in failures:
            seen.append(failure)
            if failure.example and failure.example not in tried and self._is_sensible(failure.example):
                tried.append(failure.example)
                if not self._try(failure.example) and failure.example.elements:
                    self._try(failure.example, variant=2)
            if self._case.is_spent:
                break
        return seen

    def _is_sensible(self, example: Example) -> bool:
        """Whether its arguments are far from overflow, or as the usual ones."""
        changed = (value for name, value in example.scalars.items() if value != self.usual.scalars.get(name))
        return self._case.job.options.strict or all(abs(each) < _OVERFLOWING for each in changed)

    def _suspicion(self, failure: Failure) -> Finding | None:
        """A fault that the solver proposed and the replay did not show."""
        if not failure.example or not failure.sites:
            return None
        subject = failure.subject
        rule = f"{subject.space.value}-race" if isinstance(subject, ir.MemoryObject) else "divergent-barrier"
        first, *rest = (Label(site.span, "not proved safe") for site in dict.fromkeys(failure.sites))
        message = f"{failure.reason}, but no replay showed a fault"
        return Finding(
            rule,
            Level.NOTE,
            message,
            first,
            tuple(rest),
            kernel=self._case.job.kernel.name,
            targets=(self._case.target.name,),
        )

    def _prove_by_replay(self) -> None:
        case = self._case
        scenario = replace(case.readings.scenario(self.reading, self.usual), groups=None)
        if (outcome := proves_by_replay(case.job, case.dependence, scenario, case.run)) is None:
            return
        if outcome.is_proof:
            self.reason, self.assumptions = None, self._launch_assumptions(Shape.of(scenario.launch))
            self.notes = [each for each in self.notes if each.witness]
        else:
            self.evidence += self._doubt.weigh(outcome.outcome, set())[0]

    def _launch_assumptions(self, shape: Shape) -> list[str]:
        job, readings, launch = self._case.job, self._case.readings, self.reading.launch
        questions, texts = readings.questions, []
        # A proof for any number of groups holds for any grouping, if the kernel sees only its global id.
        is_any_size = not any(shape.num_groups[axis] for axis in questions.local_axes)
        is_any_grouping = questions.ignores_groups and not questions.asks_size and questions.local_axes and is_any_size
        if not job.local_size and not is_any_grouping:
            texts.append(f"the local size is {sizes(launch.local_size, launch.dimensions)}")
        if not readings.grid_is_declared:
            texts += _grid_assumptions(shape)
        if job.may_have_smaller_last_group and not is_any_grouping:
            texts.append("the global size is a multiple of the local size")
        if questions.uses_waves:
            texts.append(f"a sub-group has {self._case.target.wave_size} work-items")
        pointers = [each for each in job.kernel.objects if each.is_argument and each.space is not ir.Space.LOCAL]
        if len(pointers) > 1 and job.program.survey.written.intersection(pointers):
            texts.append("pointer arguments do not overlap" + ", but for those declared to" * bool(job.kernel.aliases))
        return texts


def _grid_assumptions(shape: Shape) -> list[str]:
    counts = [each for each in shape.num_groups if each]
    if counts == [1, 1, 1]:
        return ["there is one group"]
    if len(counts) == 3:
        return [f"there are {sizes(counts, shape.dimensions)} groups"]
    flat = [axis for axis in range(3) if shape.num_groups[axis]]
    texts = [f"there is one group in dimension {axis}" for axis in flat if shape.local_size[axis] != 1]
    if unused := [str(axis) for axis in flat if shape.local_size[axis] == 1]:
        texts.append(f"the launch has size 1 in dimension{'s' * (len(unused) > 1)} {' and '.join(unused)}")
    return texts
