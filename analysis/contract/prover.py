"""Tries to prove a kernel free of races and divergence at one launch shape, and proposes inputs where it cannot."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lanelint.analysis.contract.assertions import at_the_corners
from lanelint.analysis.contract.benefit import Assumption, Benefit, index_assumptions
from lanelint.analysis.contract.inputs import Example, Exercise, counterexample
from lanelint.analysis.domains.dependence import Dependence
from lanelint.analysis.proof.obligations import Obligation, Obligations
from lanelint.analysis.smt.solver import Solver
from lanelint.analysis.symbolic.execution import summarize
from lanelint.analysis.symbolic.printer import can_be_spelt
from lanelint.analysis.symbolic.summary import Guard, Premise, Shape, Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Role, bounds, has_role, unknowns
from lanelint.analysis.terms.rewriting import WrapResolver
from lanelint.model import ir
from lanelint.model.hazards import UncontendedAtomic
from lanelint.model.launch import Triple
from lanelint.model.spans import Site
from lanelint.model.targets import Target

_LOOKS, _STRICT_LOOKS = 15_000, 100_000
_MOST_FAILURES = 3  # for one object or barrier
_TERMS_FOR_A_PROOF = 40_000
_MOST_OVERRUNS = 8
_LONGER_TRIPS = 24


@dataclass
class Failure:
    reason: str
    subject: ir.MemoryObject | ir.Barrier | None = None
    example: Example | None = None  # inputs that may show a fault
    gave_up: bool = False
    sites: tuple[Site, ...] = ()


@dataclass
class Usage:
    """How the kernel uses its undeclared arguments."""

    ragged: set[ir.If] = field(default_factory=set)  # guards for a last group or tile that is not full
    local_bounds: set[ir.If] = field(default_factory=set)  # guards that may hold for the whole group
    strides: set[str] | None = None  # the arguments that steer nothing and only place data; None if not known
    rotations: set[str] = field(default_factory=set)  # arguments and buffers of which no value is likelier
    pitches: set[str] = field(default_factory=set)  # arguments in guards that are not what the ids are held below
    # For each access, the loops whose trips move its address. One that is not listed may be moved by any.
    walks: dict[ir.Access, set[object]] = field(default_factory=dict)


class Prover:
    """Any method may raise `TooLarge` or `OutOfTime`."""

    def __init__(
        self,
        kernel: ir.Kernel,
        dependence: Dependence,
        shape: Shape,
        target: Target,
        known: Mapping[str, float],
        solver: Solver,
        *,
        strict: bool,
        declared_buffers: Collection[str] = (),
    ) -> None:
        self._summary = summary = summarize(kernel, shape, target, known)
        if not strict:
            summary.pool.capacity = min(summary.pool.capacity, len(summary.pool.terms) + _TERMS_FOR_A_PROOF)
        self._solver = solver
        self._dependence = dependence
        self._strict = strict
        self._declared = declared_buffers
        written = {each.memory for each in summary.all(Touch) if each.access.mode.writes and each.memory.is_shared}
        self._shared = [each for each in summary.all(Touch) if each.memory in written]
        self._wraps, elsewhere = WrapResolver(), WrapResolver()
        for record in summary.records:
            is_proved = record.memory in written if isinstance(record, Touch) else not isinstance(record, Guard)
            record.rewrite(self._wraps if is_proved else elsewhere)
        self._obligations = Obligations(summary, self._wraps, _STRICT_LOOKS if strict else _LOOKS)
        self._benefit = Benefit(summary, dependence.loop_exits, self._shared)
        self._premises = [
            each.holds
            for each in summary.all(Premise)
            if can_be_spelt(each.holds) and not each.loops and each.holds is not True
        ]
        self._corners = at_the_corners(summary)
        self._exercise = Exercise(summary, solver, [*self._premises, *self._corners])
        indices = () if strict else dependence.store_indices(is_one_group=not summary.group_symbols)
        self._indices = {each for each in indices if each.name not in declared_buffers}
        self._offered: list[Assumption] = []
        self._needed: dict[str, Assumption] = {}
        self._usual = Example((1, 1, 1))
        self._is_possible: bool | None = True

    def usual_inputs(self, num_groups: Triple) -> Example:
        """Arguments that exercise the kernel as a sensible caller would. This settles what a proof may assume."""
        exercise = self._exercise
        self._is_possible = exercise.wishes.answer.possible
        exercise.launch(num_groups)
        fitting = [] if self._strict else self._benefit.in_bounds()
        granted = exercise.wishes.grant_each([each.condition for each in fitting])
        exercise.split([each for each in self._benefit.bounds if each.is_ragged])
        exercise.cover()
        sensible = self._benefit.assumptions()
        granted += exercise.offer([each.condition for each in sensible])
        if not self._strict:
            self._offered = [each for each, is_granted in zip(fitting + sensible, granted, strict=True) if is_granted]
        self._usual = exercise.example(num_groups)
        return self._usual

    @property
    def terms(self) -> int:
        """How many have been built, as a measure of the work done."""
        return len(self._summary.pool.terms)

    @property
    def is_contradictory(self) -> bool:
        """Whether no arguments meet the assertions and assumptions."""
        return self._is_possible is False

    def longer_inputs(self) -> Example:
        """The usual inputs with more trips, for faults that only some trips show."""
        return self._exercise.example(self._usual.num_groups, _LONGER_TRIPS)

    def brief_inputs(self) -> Example:
        """Sensible inputs with few trips, for the code that comes after a long loop."""
        return self._exercise.brief(self._usual.num_groups, [each.condition for each in self._offered])

    @cached_property
    def usage(self) -> Usage:
        found = self._benefit.bounds
        ragged = {each.guard.branch for each in found if each.is_ragged}
        local = {
            each.guard.branch for each in found if has_role(each.comparison, Role.LOCAL_ID) and not each.is_loop_exit
        }
        walks: dict[ir.Access, set[object]] = {}
        for touch in self._summary.all(Touch):
            loops = walks.setdefault(touch.access, set())
            loops.update(each.about for each in unknowns(touch.offset) if each.role is Role.TRIP)
            loops.update(self._dependence.loops_around(touch.access) - {each.loop for each in touch.loops})  # unrolled
        strides = {each.detail.name for each in self._exercise.strides}
        return Usage(
            ragged, local - ragged, strides, self._benefit.rotations(), self._benefit.pitches_in_bounds(), walks
        )

    def failures(self, settled: Collection[object], *, with_examples: bool = True) -> Iterator[Failure]:
        """With none, the kernel is proved. Objects and barriers that are `settled` are not looked at; it may grow."""
        yield from map(Failure, dict.fromkeys(self._summary.gaps))
        if not self._is_possible:
            yield Failure("no arguments were found that meet the assertions and assumptions")
        sources = [self._obligations.divergences()]
        # Local memory comes first, since its faults rest least on guesses.
        objects = sorted(
            dict.fromkeys(each.memory for each in self._shared), key=lambda each: each.space is not ir.Space.LOCAL
        )
        sources += map(self._obligations.races, objects)
        for source in sources:
            failed = 0
            for obligation in source:
                if failed == _MOST_FAILURES or (
                    obligation.subject in settled and isinstance(obligation.subject, ir.MemoryObject)
                ):
                    break
                if obligation.subject not in settled and (failure := self._discharge(obligation, with_examples)):
                    failed += 1
                    yield failure

    def _discharge(self, obligation: Obligation, with_example: bool) -> Failure | None:
        ask = self._solver.ask
        conditions = [*obligation.conditions, *self._premises]
        possible = ask(conditions).possible
        if possible is not False and obligation.differ is not True:
            conditions.append(obligation.differ)
            possible = ask(conditions).possible
        if possible is False:
            return None
        group_size = bounds(self._summary.lane)[1] + 1
        offered = self._relevant(conditions) + list(index_assumptions(conditions, self._indices, group_size))
        if offered:
            possible = ask([*conditions, *(each.condition for each in offered)]).possible
        while offered and possible is False:
            needed = self._fewest(conditions, offered)
            if (evasive := self._evasive(obligation, needed)) is None:
                self._needed |= {each.text: each for each in needed}
                return None
            offered = [each for each in offered if each is not evasive]
            possible = ask([*conditions, *(each.condition for each in offered)]).possible
        if possible is None:
            return Failure(f"the solver could not decide {obligation.description}", obligation.subject, gave_up=True)
        conditions += [*(each.condition for each in offered), *self._corners]
        example = (
            counterexample(self._summary, self._solver, obligation, conditions, self._usual) if with_example else None
        )
        return Failure(
            f"it could not be proved {obligation.description}", obligation.subject, example, sites=obligation.sites
        )

    def _relevant(self, conditions: Sequence[Bool]) -> list[Assumption]:
        named = {each for each in unknowns(*conditions) if each.role is Role.ARGUMENT}
        return [each for each in self._offered if named & unknowns(each.condition)]

    def _fewest(self, conditions: Sequence[Bool], offered: list[Assumption]) -> list[Assumption]:
        def suffices(some: Sequence[Assumption]) -> bool:
            return self._solver.ask([*conditions, *(each.condition for each in some)]).possible is False

        if (known := [each for each in offered if each.text in self._needed]) and suffices(known):
            return known
        needed = offered
        for assumption in reversed(offered):
            if assumption.text not in self._needed and suffices(
                fewer := [each for each in needed if each is not assumption]
            ):
                needed = fewer
        return needed

    def _evasive(self, obligation: Obligation, needed: Sequence[Assumption]) -> Assumption | None:
        """An assumption that only avoids the fault by keeping the code from running."""
        binding = [each for each in needed if not each.may_skip_code and can_be_spelt(each.condition)]
        for record in obligation.records if binding else ():
            conditions = self._summary.context(record)
            for assumption in binding:
                conditions.append(assumption.condition)
                if self._solver.ask(conditions).possible is False:
                    return assumption
        return None

    def assumptions(self) -> list[str]:
        """What the proof rests on."""
        summary = self._summary
        texts = [
            each.statement.text
            if each.statement.site.span == summary.kernel.span
            else f"{each.statement.text} (asserted on line {each.statement.site.span.line})"
            for each in summary.all(Premise)
        ]
        texts += self._needed
        texts += [f"`{name}` touches no shared memory and does not synchronise" for name in summary.opaque]
        for memory in summary.kernel.objects:
            is_open = memory.is_argument and memory.space is ir.Space.LOCAL and memory.name not in self._declared
            if is_open and any(each.memory is memory for each in self._shared):
                size = self._benefit.bytes_used(memory)
                texts.append(f"`{memory.name}` holds " + (f"at least {size} bytes" if size else "all that is accessed"))
        if self._wraps.assumed:
            texts.append("indices and counters do not overflow")
        return texts

    def overruns(self) -> Iterator[Example]:
        """Inputs that may put an access outside its array."""
        seen: set[object] = set()
        for count, obligation in enumerate(self._obligations.overruns()):
            guessed = has_role(
                logic.all_of(obligation.conditions[:1]), Role.ARGUMENT, Role.INPUT, Role.OTHER, Role.TICKET
            )
            if count == _MOST_OVERRUNS:
                return
            if obligation.subject not in seen and (self._strict or not guessed):
                conditions = [*obligation.conditions, *self._premises, *(each.condition for each in self._offered)]
                if self._solver.ask(conditions).possible and (
                    example := counterexample(self._summary, self._solver, obligation, conditions, self._usual)
                ):
                    seen.add(obligation.subject)
                    yield example

    def uncontended_atomics(self) -> Iterator[UncontendedAtomic]:
        """Only of use once the kernel is proved, so that atomics can meet nothing but each other."""
        for memory in dict.fromkeys(each.memory for each in self._shared if each.memory.space is ir.Space.LOCAL):
            atomics = tuple(
                dict.fromkeys(
                    each.access for each in self._shared if each.memory is memory and each.access.mode.is_atomic
                )
            )
            contentions = self._obligations.races(memory, among_atomics=True) if atomics else None
            if contentions and all(
                self._solver.ask([*each.conditions, *self._premises]).possible is False for each in contentions
            ):
                yield UncontendedAtomic(memory, atomics)
