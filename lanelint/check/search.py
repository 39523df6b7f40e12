"""The check of a kernel at one launch: the usual replay, the proof, and the replays that look further for a fault."""

from __future__ import annotations

from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, permutations

from lanelint.analysis.contract.caller import Roles
from lanelint.analysis.contract.clauses.one_group import about_the_grid
from lanelint.analysis.contract.clauses.usual import about_pointers
from lanelint.analysis.contract.contract import Contract
from lanelint.analysis.contract.inputs import Example
from lanelint.analysis.domains.dependence import Dependence
from lanelint.analysis.proof.prover import Failure
from lanelint.analysis.symbolic.summary import Guard, Shape
from lanelint.analysis.terms.nodes import TooLarge
from lanelint.check.context import Context
from lanelint.check.exhaustive import replay_everyone, replays_all_orders
from lanelint.check.fuzzing import fuzz
from lanelint.check.periodic import is_of_the_group, replay_periods
from lanelint.check.reaching import part, reach
from lanelint.check.rings import Rings, rounded_up
from lanelint.check.scenarios import Candidate, Data
from lanelint.check.triage import Excused, Standing, Triage, Undecided
from lanelint.model import ir
from lanelint.model.faults import Fault, Kind, faults_among, identity_of
from lanelint.model.hazards import Divergence, Hazard, UninitializedRead
from lanelint.model.launch import Scenario
from lanelint.model.reasons import TOO_LARGE, Cause, Reason
from lanelint.model.spans import line_of
from lanelint.rules.describe import sizes
from lanelint.runtime.replay import Outcome

_OVERFLOWING = 1 << 30
_COOPERATION = ir.Barrier, ir.Collective, ir.Fence, ir.GlobalSync, ir.AsyncCopy, ir.NamedBarrier, ir.Signal
_RING_TRIES = 5
_SWAPS = 20  # pairs of sizes that are looked at
_BORROWED = 2  # faults of another launch whose arguments are tried at this one


@dataclass
class Found:
    """What the search has come to."""

    standing: list[Standing] = field(default_factory=list)
    ignored: list[Standing] = field(default_factory=list)  # that stand, but that the user has silenced
    dismissed: list[Excused | Undecided] = field(default_factory=list)
    remarks: list[tuple[Scenario, list[Hazard]]] = field(default_factory=list)  # hazards that are at most notes
    suspicions: list[Failure] = field(default_factory=list)  # that the solver proposed and no replay showed
    reached: set[ir.Statement] = field(default_factory=set)
    reason: Reason | None = field(default=Reason(Cause.UNPROVED, "it was not analysed"))  # None once it is proved
    assumptions: list[str] = field(default_factory=list)

    @property
    def faults(self) -> list[Fault]:
        return [each.suspect.fault for each in (*self.standing, *self.ignored)]

    @property
    def has_disorder(self) -> bool:
        """A missing proxy fence leaves the threads in order, so it is no reason to stop looking for races."""
        return any(each.kind is not Kind.UNFENCED for each in self.faults)


class Search:
    def __init__(self, context: Context, triage: Triage, candidate: Candidate) -> None:
        self.candidate = candidate
        self.launch = candidate.launch
        self.found = Found()
        self.contract: Contract | None = None
        self.usual = Example(self.launch.num_groups)
        self.usual_outcome: Outcome | None = None
        self.roles = Roles()
        self.is_possible = False  # whether any inputs met the assertions
        self.broken: list[ir.Assume] = []  # those that stopped a replay
        self.stopped: str | None = None  # why the last replay did not reach the end
        self._context = context
        self._triage = triage
        self._contracts: dict[Shape, Contract] = {}
        self._completed: Example | None = None  # inputs that reached all that any did, and the end
        self._widest: Outcome | None = None  # the replay from which guards on data are turned
        self._has_failed = False  # the proof for any grid, so that the solver can only propose faults
        self._courses: set[str] = set()  # the inputs that were tried, as far as they steer
        self._crowded: set[ir.Statement] = set()  # that several work-items have run at once, as a race needs
        self._about_rings: list[str] = []  # what their proof assumes
        self._settled: set[object] = set()  # the objects and barriers whose faults need no further search
        # The search is at one number of groups. Only --strict looks for one that breaks the kernel.
        self._shape = candidate.shape if context.job.options.strict else Shape.of(self.launch)

    def begin(self, earlier: Search | None) -> None:
        """Replay the usual inputs, and those that showed a fault at an earlier launch."""
        context = self._context
        if not earlier and self._is_proved_outright():
            return
        if earlier and context.replays.is_spent:  # a fault that its arguments show again needs no new ones
            self.usual, self.roles = replace(earlier.usual, num_groups=self.usual.num_groups), earlier.roles
            self.usual_outcome = self._try(self.usual)
        if not self.found.faults:
            try:
                self.contract = self._contract(self._shape)
                self.usual, self.roles = self.contract.usual, self.contract.uses.roles
            except TooLarge:
                self.found.reason = TOO_LARGE
            self.usual_outcome = self._try(self.usual)
        for fault in earlier.found.faults[:_BORROWED] if earlier else ():
            is_new = not self.usual.scalars.items() <= fault.scenario.scalars.items()
            if self.stopped and is_new and not self.found.faults and not self.has_run(fault):
                self._try(replace(self.usual, scalars=dict(fault.scenario.scalars), trips=0))

    def finish(self) -> None:
        """Prove the kernel, or look further for a fault."""
        found, was_stopped = self.found, bool(self.stopped)
        if not found.reason:
            return
        if not found.has_disorder:
            self._go_round_rings()
        if not found.faults and self._context.job.program.survey.has_phases:
            with suppress(TooLarge):
                self._prove_rings()
        if self.contract:
            try:
                self._prove(self.contract)
            except TooLarge:
                found.reason, self.contract = TOO_LARGE, None
        if found.reason and was_stopped:
            self._reach_the_end()
        if found.reason and not found.faults:
            self._try_other_data()
        if found.reason and not found.faults:
            self._replay_everyone()
        if found.reason and not found.faults and self._context.is_first("fuzzing"):
            self._follow_up(fuzz(self._context, self.launch, self.usual, set(found.reached)))
        if found.reason and not found.faults and self._widest and self._context.is_first("reaching"):
            guards = {each.branch for each in self.contract.prover.summary.all(Guard)} if self.contract else set()
            seen = self._crowded.union(self._widest.coverage.reached)
            self._follow_up(reach(self._context, self._widest, seen, guards))
        if found.reason and not any(each.waits for each in found.faults):
            self._part_by_data()
        if not found.faults:
            self._return_by_data()
        if not found.reason and not found.faults and self._shape != self.candidate.shape:
            self._prove_for_any_grid()
        if found.reason and (open_ := next((each for each in found.dismissed if isinstance(each, Undecided)), None)):
            line = line_of(min(each.span for each in open_.suspect.fault.sites), self._context.job.kernel.span.file)
            text = f"a possible {open_.suspect.fault.kind.noun} on {line} is undecided, since {open_.why}"
            found.reason = Reason(Cause.UNDECIDED, text)
        if found.reason and self.stopped:
            found.reason = found.reason.adding(f"in the replay {self.stopped}")

    def _is_proved_outright(self) -> bool:
        """A proof for any grid leaves nothing to replay, where races in global memory are all that can go wrong."""
        context, job = self._context, self._context.job
        has_data = job.given.buffers or job.given.elements
        is_plain = _is_plain(job.kernel, context.dependence) and not job.program.survey.has_handshakes
        if job.options.strict or has_data or not is_plain:
            return False
        with suppress(TooLarge):
            contract, failure = self._for_any_grid
            self._has_failed = failure is not None
            if failure is None and next(contract.prover.overruns(), None) is None:
                self.is_possible, self.found.reason = True, None
                self.found.reached = {context.dependence.owners[each.access] for each in contract.prover.shared}
                self.found.assumptions = [*self._about_launch(self.candidate.shape), *contract.assumptions()]
        return self.is_possible

    def _contract(self, shape: Shape) -> Contract:
        if shape not in self._contracts:
            self._contracts[shape] = self._context.contract(shape, self.launch.num_groups)
        return self._contracts[shape]

    @cached_property
    def _for_any_grid(self) -> tuple[Contract, Failure | None]:
        contract = self._contract(self.candidate.shape)
        contract.prover.likely = set(self.contract.prover.needed if self.contract else ())
        return contract, next(contract.failures(), None)

    def has_run(self, fault: Fault) -> bool:
        owners = self._context.dependence.owners
        return self.found.reached >= {*(owners[each] for each in fault.accesses), *fault.waits}

    def _try(self, example: Example, data: Data = Data.RANDOM) -> Outcome | None:
        """None if no inputs near these meet the assertions, or if other data would change nothing."""
        context = self._context
        scenario = context.scenarios.scenario(self.launch, example, data)
        course = repr((_only(scenario, context.steering_inputs), example.trips))
        if data is not Data.RANDOM and course in self._courses:  # random data shows all that other data would
            return None
        self._courses.add(course)
        if example.groups:
            outcome = context.replays.of_counterexample(scenario, example.trips, leaps=example.may_leap)
        else:
            outcome = context.replays.of_guess(scenario, example.trips)
        if outcome.broken:
            self.broken.append(outcome.broken)
            return None
        self.is_possible, self.stopped = True, outcome.stopped
        self._weigh(outcome, outcome.hazards)
        # That of the usual inputs stays, unless it leaves out a loop that this one has run.
        if not self._widest or (
            not outcome.hazards and outcome.coverage.trips.keys() > self._widest.coverage.trips.keys()
        ):
            self._widest = outcome
        if not outcome.stopped and self.found.reached.issubset(outcome.coverage.reached):
            self._completed = self._completed or example
        return outcome

    def _weigh(self, outcome: Outcome, hazards: list[Hazard]) -> None:
        found, context = self.found, self._context
        found.reached.update(outcome.coverage.reached)
        self._crowded.update(each for each, count in outcome.coverage.reached.items() if count > 1)
        if remarks := [each for each in hazards if identity_of(each) is None]:
            found.remarks.append((outcome.scenario, remarks))
        faults = list(filter(None, map(self._new_part, faults_among(hazards, outcome.scenario))))
        for ruling in self._triage.rule_on(faults, outcome, self.roles):
            if not isinstance(ruling, Standing):
                found.dismissed.append(ruling)
                if isinstance(ruling, Excused) and ruling.showing and context.is_first("a certificate's own races"):
                    self._weigh(ruling.showing, ruling.showing.hazards)
                continue
            fault = ruling.suspect.fault
            context.replays.steps_to_fault = max(context.replays.steps_to_fault, outcome.steps)
            if not context.job.would_report(fault):  # it must not hide another
                found.ignored.append(ruling)
                continue
            found.standing = [each for each in found.standing if not _gives_way(each.suspect.fault, fault)]
            found.standing.append(ruling)
            if not fault.is_within_waves:
                self._settled.update([fault.object] if fault.kind.is_race else fault.barriers)

    def _new_part(self, fault: Fault) -> Fault | None:
        if any(each.suspect.fault.sites >= fault.sites for each in self.found.ignored if _are_alike(each, fault)):
            return None
        known = [each.suspect.fault for each in self.found.standing if _are_alike(each, fault)]
        if all(each.is_within_waves and not fault.is_within_waves for each in known):
            return fault
        return fault.apart_from(known) if fault.kind is Kind.RACE else None

    def _prove(self, contract: Contract) -> None:
        found, job = self.found, self._context.job
        failures = self._follow(contract)
        if not found.faults:
            for example in contract.overruns(by_any_input=job.options.strict):
                self._try(example)
        if any(each.kind.is_race or each.waits for each in found.faults):
            found.reason = Reason(Cause.UNPROVED, "it has a race or divergence that is not reported")
        elif failures:
            found.reason = failures[0].reason
            if job.program.survey.has_handshakes:
                found.reason = found.reason.adding("a proof follows only plain locks, flags and last tickets")
        elif not self.is_possible:
            found.reason = Reason(Cause.NO_INPUTS, "no inputs were found that meet the assertions and assumptions")
        else:
            found.reason, found.assumptions = None, [*self._about_launch(self._shape), *contract.assumptions()]
            if job.options.notes:
                found.remarks.append((Scenario(self.launch), list(contract.prover.uncontended_atomics())))

    def _follow(self, contract: Contract) -> list[Failure]:
        """Replay what the solver proposes for each obligation that it leaves open."""
        failures, tried = [], []
        contract.prover.can_succeed = not self._has_failed
        for failure in contract.failures(self._settled):
            failures.append(failure)
            if example := contract.counterexample(failure):
                self.found.suspicions.append(failure)
            if example and example not in tried and self._is_sensible(example):
                tried.append(example)
                before = len(self.found.faults)
                self._try(example)
                if _spans_trips(example) and len(self.found.faults) == before:
                    self._try(replace(example, late_trips={}, may_leap=False))
                if example.elements and len(self.found.faults) == before:
                    self._try(example, Data.ZERO)
            if self._context.replays.is_spent:
                break
        return failures

    def _is_sensible(self, example: Example) -> bool:
        """Whether its arguments are far from overflow, or as the usual ones."""
        changed = (value for name, value in example.scalars.items() if value != self.usual.scalars.get(name))
        return self._context.job.options.strict or all(abs(each) < _OVERFLOWING for each in changed)

    def _go_round_rings(self) -> None:
        """A stage is only reused after many trips, and the solver cannot tell which reuse a wait orders."""
        context, survey = self._context, self._context.job.program.survey
        if not (self.contract and self.usual_outcome and (survey.has_phases or survey.polls_local_memory)):
            return
        rings, example = Rings(context, self.usual_outcome.stages), self.usual
        with suppress(TooLarge):
            example = self.contract.longer_inputs(rings.trips, rings.outer_trips)
        larger: dict[str, float] = {}
        for _ in range(_RING_TRIES):
            outcome = self._try(replace(example, trips=rings.allowance))
            if not outcome and larger:  # an assertion may ask for whole tiles
                example = replace(example, scalars=example.scalars | rounded_up(larger))
                outcome = self._try(replace(example, trips=rings.allowance))
            if not outcome or outcome.stopped or self.found.has_disorder or not (larger := rings.larger(outcome)):
                return
            example = replace(example, scalars=example.scalars | larger)

    def _prove_rings(self) -> None:
        """The cycle is that of any grid, so one group speaks for all."""
        if not (self.contract and self.usual_outcome and replays_all_orders(self._context)):
            return
        general = self._contract(self.candidate.shape)
        self._about_rings, spoilt = replay_periods(self._context, general, self.usual_outcome.scenario)
        for each in self.contract, general:
            each.prover.are_phases_settled = bool(self._about_rings)
        if spoilt:
            self._weigh(spoilt, [each for each in spoilt.hazards if is_of_the_group(each)])

    def _reach_the_end(self) -> None:
        """The usual inputs took too long, so what comes late in the kernel has not been seen."""
        if not self._context.is_first("brief inputs"):
            return
        example = self._completed
        with suppress(TooLarge):
            example = example or (self.contract.brief_inputs() if self.contract else None)
        if example and example != self.usual:
            for data in Data:
                self._try(replace(example, trips=0), data)

    def _try_other_data(self) -> None:
        context, longer = self._context, self.usual
        if not context.caller.inputs:
            return
        with suppress(TooLarge):
            longer = self.contract.longer_inputs() if self.contract and not self.stopped else longer
        for example, data in (longer, Data.RANDOM), (self.usual, Data.SMALL), (self.usual, Data.ZERO):
            is_affordable = not context.replays.is_spent or (data is Data.SMALL and context.caller.repeating)
            if (data is not Data.RANDOM or example != self.usual) and is_affordable:
                self._try(example, data)
        for name, other in islice(permutations(self.usual.scalars, 2), _SWAPS) if self.roles.crossed else ():
            given = self.usual.scalars  # a wrong one for a stride may show only if it is the smaller
            if name in self.roles.crossed and given[name] > given[other] > 1 and not self.found.faults:
                self._try(replace(self.usual, scalars=given | {name: given[other], other: given[name]}))
        nulls = {each.name: 1.0 for each in context.caller.numbers if each.is_null_flag}
        if nulls and not (self.found.faults or context.replays.is_spent):
            self._try(replace(longer, scalars=longer.scalars | nulls))

    def _replay_everyone(self) -> None:
        scenario = replace(self._context.scenarios.scenario(self.launch, self.usual), groups=None)
        if (result := replay_everyone(self._context, scenario)) is None:
            return
        if result.is_proof:
            self.found.reason, self.found.assumptions = None, list(self._about_launch(Shape.of(scenario.launch)))
            self.found.suspicions.clear()
        else:
            self._weigh(result.outcome, result.outcome.hazards)

    def _part_by_data(self) -> None:
        """The solver cannot say which floats make a barrier diverge."""
        subjects = (each.obligation.subject for each in self.found.suspicions if each.obligation)
        barriers = [each for each in subjects if isinstance(each, ir.Barrier)]
        if barriers and self.usual_outcome and self._context.is_first("parting"):
            self._follow_up(part(self._context, self.usual_outcome, barriers, Divergence))

    def _return_by_data(self) -> None:
        """No proof says that what is read has been written, and one who returns early writes nothing."""
        context = self._context
        returns = [each for each in context.dependence.statements if isinstance(each, ir.Retire)]
        if returns and self.usual_outcome and context.replays.minds_undefined and context.is_first("returning"):
            self._follow_up(part(context, self.usual_outcome, returns, UninitializedRead))

    def _follow_up(self, replays: Iterator[tuple[Outcome, list[Hazard]]]) -> None:
        for outcome, hazards in replays:
            self._weigh(outcome, hazards)
            if self.found.faults:
                return

    def _prove_for_any_grid(self) -> None:
        found, words, reason = self.found, self._context.words, TOO_LARGE
        with suppress(TooLarge):
            contract, failure = self._for_any_grid
            if failure is None:
                found.assumptions = [*self._about_launch(self.candidate.shape), *contract.assumptions()]
                return
            reason = failure.reason
        count = sizes(self.launch.num_groups, self.launch.dimensions)
        text = f"it was proved for {count} {words.group}s, but for any number {reason.text}; --num-groups settles that"
        found.reason, found.assumptions = Reason(reason.cause, text), []

    def _about_launch(self, shape: Shape) -> Iterator[str]:
        context, launch = self._context, self.launch
        job, questions, words = context.job, context.scenarios.questions, context.words
        # A proof for any number of groups holds for any grouping, if the kernel sees only its global id.
        is_any_size = not any(shape.num_groups[axis] for axis in questions.local_axes)
        is_any_grouping = questions.ignores_groups and not questions.asks_size and questions.local_axes and is_any_size
        if not job.local_size and not is_any_grouping:
            yield f"the {words.local_size} is {sizes(launch.local_size, launch.dimensions)}"
        if not context.scenarios.grid_is_declared:
            yield from about_the_grid(shape, words)
        if job.may_have_smaller_last_group and not is_any_grouping:
            yield "the global size is a multiple of the local size"
        if questions.uses_waves:
            yield f"a {words.sub_group} has {job.target.wave_size} {words.item}s"
        yield from self._about_rings
        yield from about_pointers(context.caller)


def _is_plain(kernel: ir.Kernel, dependence: Dependence) -> bool:
    """Whether its work-items have nothing in common but global memory, and it asserts only what the host ensures."""
    statements, accesses = dependence.statements, dependence.owners
    return not (
        kernel.gaps
        or any(isinstance(each, _COOPERATION) for each in statements)
        or any(isinstance(each, ir.Assume) and each.site.span != kernel.span for each in statements)
        or any(memory.space is ir.Space.LOCAL for each in accesses for memory in each.objects)
    )


def _spans_trips(example: Example) -> bool:
    """A leap between the two accesses is taken to pass a barrier, which hides their race."""
    return any(max(each) - min(each) > 1 for each in example.late_trips.values())


def _only(scenario: Scenario, names: Container[str]) -> Scenario:
    scalars = {name: value for name, value in scenario.scalars.items() if name in names}
    buffers = {name: fill for name, fill in scenario.buffers.items() if name in names}
    return replace(scenario, scalars=scalars, buffers=buffers)


def _are_alike(ruling: Standing, fault: Fault) -> bool:
    """A race across groups adds nothing to one within a group at the same accesses, unless one replay shows both."""
    known = ruling.suspect.fault
    if known.identity == fault.identity:
        return True
    is_same_race = known.kind.is_race and fault.kind.is_race and known.object is fault.object
    return is_same_race and known.sites >= fault.sites and known.scenario is not fault.scenario


def _gives_way(known: Fault, new: Fault) -> bool:
    """A race that lockstep would hide is the same one, once other inputs show it across waves."""
    is_same = new.kind.is_race and known.object is new.object and known.sites <= new.sites
    return known.is_within_waves and not new.is_within_waves and is_same and known.scenario is not new.scenario
