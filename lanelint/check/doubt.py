"""Decides whether what a replay showed is the kernel's fault, or only that of the inputs that were guessed."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

from lanelint.analysis.contract.prover import Usage
from lanelint.analysis.domains.dependence import Origin
from lanelint.check.alternatives import Alternatives, aligned
from lanelint.check.case import Case
from lanelint.check.evidence import Evidence
from lanelint.model import ir, walk
from lanelint.model.findings import Finding, Level
from lanelint.model.hazards import Divergence, Hazard, OutOfBounds, Race, UninitializedRead
from lanelint.model.launch import Fill
from lanelint.rules import lost_update
from lanelint.runtime.checkers.coverage import COUNTED_TRIPS, Went
from lanelint.runtime.replay import Outcome

_SECOND_LOOK = 2
_LAST_LOOK = 6  # alternatives that are tried even once the budget is spent
_FEW_SIZES = 2  # with more in an address, no guess at how they hang together is worth much
_CROWD = 16  # work-items; with fewer, a kernel may be clean only because they are few


class Doubt:
    def __init__(self, case: Case) -> None:
        self.usage = Usage()
        self._case = case
        self._job = case.job
        self._target = case.target
        self._dependence = case.dependence
        self._readings = case.readings
        self._open: set[Origin] = {*case.readings.open_numbers, *case.readings.open_buffers}

    @cached_property
    def _alternatives(self) -> Alternatives:
        return Alternatives(self._job, self._dependence, self._readings)

    def weigh(self, outcome: Outcome, known: Collection[object]) -> tuple[list[Evidence], list[Finding]]:
        """The faults that stand, and the notes. Faults with `known` keys have been weighed before."""
        evidence, notes = self._split(outcome)
        if outcome.scenario.waived:
            evidence = [each for each in evidence if not self._case.assertions.bear_on(each.scenario, each.statements)]
        if evidence and walk.contains(self._job.kernel.body, ir.Opaque):
            # Only what holds whether an unknown function's results are all alike or all different.
            other = self._case.run_instead(replace(outcome.scenario, opaque_results=Fill("rising", 4099)), outcome)
            confirmed = {each.key for each in self._split(other)[0]}
            evidence = [each for each in evidence if each.key in confirmed or not self._rests_on_opaque(each)]
        if self._job.options.strict:
            return [replace(each, guessed=self._guessed(each, tried=False)) for each in evidence], notes
        standing, hidden = list[Evidence](), set[ir.MemoryObject]()
        for each in evidence:
            if each.key in known:
                standing.append(each)
            elif (verdict := self._against_alternatives(each, outcome)) is not None:
                standing.append(verdict)
            else:
                notes.append(_excused(each.finding))
                hidden |= each.objects if each.spans_groups else set()
        # Groups that overlap by accident must not hide a race within one of them.
        races = (each for each in outcome.hazards if isinstance(each, Race) and each.object in hidden)
        if within := [each for each in races if each.first.item.group == each.second.item.group]:
            # The overruns stay, or other inputs that have them too would count as worse ones.
            overruns: list[Hazard] = [each for each in outcome.hazards if isinstance(each, OutOfBounds)]
            weighed = {each.key for each in self._split(replace(outcome, hazards=overruns))[0]}
            again = self.weigh(replace(outcome, hazards=[*within, *overruns]), {*known, *weighed})[0]
            standing += [each for each in again if each.key not in weighed]
        return standing, notes

    def _split(self, outcome: Outcome) -> tuple[list[Evidence], list[Finding]]:
        excused = [each for each in outcome.hazards if self._is_the_callers_fault(each)]
        hazards = [each for each in outcome.hazards if each not in excused]
        notes = [_excused(each) for each in self._job.findings(excused, outcome.scenario, self._target)]
        evidence = []
        for finding in self._job.findings(hazards, outcome.scenario, self._target):
            if finding.level is Level.NOTE:
                notes.append(finding)
                continue
            parts = 2 if finding.rule == lost_update.NAME else 1  # an update's other half may come first
            spans = {finding.span, *(label.span for label in finding.related[:parts])}
            about = (
                self._statement(each) for hazard in hazards for each in _subjects(hazard) if each.site.span in spans
            )
            evidence.append(Evidence(finding, outcome.scenario, frozenset(about), self._job.ignores(finding)))
        return evidence, notes

    def is_cramped(self, outcome: Outcome) -> bool:
        """Whether the group is too large for a local array, even if some guard would excuse that."""
        overruns = (
            each for each in outcome.hazards if isinstance(each, OutOfBounds) and each.object.space is ir.Space.LOCAL
        )
        addresses = (self._dependence.of_address(each.touch.access) for each in overruns)
        return any(each and all(isinstance(origin, ir.Query) for origin in each) for each in addresses)

    def _statement(self, subject: ir.Access | ir.Barrier) -> ir.Statement:
        return self._dependence.owners[subject] if isinstance(subject, ir.Access) else subject

    def _is_the_callers_fault(self, hazard: Hazard) -> bool:
        """An index that comes from the caller is the caller's to keep in range."""
        if isinstance(hazard, Divergence) and hazard.cause == "count":  # the count says how large the group must be
            return not self._job.local_size
        if isinstance(hazard, Race):  # nothing says that the work-items share what an undefined name stands for
            return hazard.object.is_stand_in or self._rests_on_layout(hazard)
        if not isinstance(hazard, OutOfBounds | UninitializedRead):
            return False
        dependence, access = self._dependence, hazard.touch.access
        statement = self._statement(access)
        if any(isinstance(each, ir.Opaque) for each in dependence.influences([statement])):
            return True
        if self._job.options.strict:
            return False
        address = dependence.of_address(access)
        exits = [each for each in dependence.guards[statement] if each in dependence.loop_exits]
        if isinstance(hazard, UninitializedRead):
            return not (address | dependence.influences(exits)).isdisjoint(self._readings.open_buffers)
        walks = self.usage.walks.get(access)
        limits = [each for each in exits if walks is None or dependence.loop_exits[each] in walks]
        limits += dependence.choices([statement]) - self.usage.ragged
        is_counted = any(isinstance(each, ir.Atomic) for each in address) and not self._job.local_size
        return is_counted or not self._open.isdisjoint(address | dependence.influences(limits))

    def _rests_on_layout(self, race: Race) -> bool:
        """Only the host knows how two lists of indices hang together, and how large its types are."""
        if self._job.options.strict or race.object.space is not ir.Space.GLOBAL:
            return False
        accesses, buffers = (race.first.access, race.second.access), self._readings.open_buffers
        first, second = (self._dependence.of_address(each).intersection(buffers) for each in accesses)
        is_punned = self._job.has_guessed_types and accesses[0].size != accesses[1].size
        return is_punned or bool(first and second and first != second)

    def _origins(self, evidence: Evidence) -> set[Origin]:
        """What bears on the finding's own statements; for unwritten memory, also on the stores to it."""
        statements = set(evidence.statements)
        if evidence.finding.rule == "uninitialized-read":
            statements.update(
                each
                for access, each in self._dependence.owners.items()
                if evidence.objects.intersection(access.objects)
            )
        guards = {guard for each in statements for guard in self._dependence.guards[each]}
        return self._dependence.influences([*statements, *guards])

    def _rests_on_opaque(self, evidence: Evidence) -> bool:
        return any(isinstance(each, ir.Opaque) for each in self._origins(evidence))

    def _guessed(self, evidence: Evidence, *, tried: bool) -> tuple[str, ...]:
        """`tried` says that other values of the arguments show the same fault."""
        dependence = self._dependence
        origins = self._origins(evidence)
        if not evidence.is_about_sizes:
            # That loops run and that guards for a ragged edge pass is no guess.
            guards = dependence.choices(evidence.statements) - self.usage.ragged
            origins = {origin for each in guards for origin in dependence.of_inputs(each)}
            origins |= set() if tried else dependence.of_addresses(evidence.statements)
            origins -= dependence.seeds()
        return tuple(each.name for each in self._readings.open_numbers if each in origins)

    def _against_alternatives(self, evidence: Evidence, outcome: Outcome) -> Evidence | None:
        """None if sensible inputs run the same code without the fault."""
        if not self._case.can_doubt:  # a fault that cannot be tried against them is not reported
            is_known = evidence.key in self._readings.standing
            return replace(evidence, guessed=self._guessed(evidence, tried=False)) if is_known else None
        dependence, origins = self._dependence, self._origins(evidence)
        if not evidence.is_about_sizes:  # a loop may make as many trips as the race needs
            guards = dependence.choices(evidence.statements)
            # A search, or any other branch on the data, may have chosen where a store goes.
            stores = [each for each in evidence.statements if isinstance(each, ir.Store)]
            searched = dependence.influences(stores) - dependence.influences(
                {g for s in stores for g in dependence.guards[s]}
            )
            origins = dependence.of_addresses(evidence.statements).union(*map(dependence.of_inputs, guards))
            origins = {each for each in origins if not isinstance(each, ir.MemoryObject)}
            indices = (searched | dependence.of_addresses(stores)).intersection(self._readings.open_buffers)
            # Once a list says where the stores go, so may others say where the loads come from, or other stores go.
            steering = dependence.of_addresses(evidence.statements) | self._readings.indices if indices else set()
            origins |= indices | steering.intersection(self._readings.open_buffers)
        origins = {each for each in origins & self._open if getattr(each, "name", "") not in self.usage.rotations}
        faults = {each.key for each in self._split(outcome)[0]}
        # A size that the ids are compared with keeps its value: another would leave work-items or elements idle.
        edges = {origin for each in self.usage.ragged for origin in dependence.of_inputs(each)}
        strides = self.usage.strides
        free = {*(strides or ()), *self.usage.pitches}
        edges -= {each for each in self._readings.open_numbers if each.name in free}
        sizes = origins - dependence.seeds() - edges
        placing = dependence.of_addresses(evidence.statements).intersection(self._readings.open_numbers)
        if self._is_accident(evidence, outcome, sizes | (edges & placing if len(placing) > _FEW_SIZES else set())):
            return None
        numbers = [each for each in self._readings.open_numbers if each in sizes and each.type.is_integer]
        rows = [each for each in self._readings.open_numbers if each in edges & placing and evidence.is_global_race]
        alternatives = chain(
            aligned(outcome.scenario, rows),
            self._alternatives.sensible(outcome.scenario, numbers, set(origins), strides),
        )
        tried = False
        # A fault that stood under another reading of the launch has met most of these already.
        has_stood = evidence.key in self._readings.standing
        for count, scenario in enumerate(alternatives):
            if count >= (_SECOND_LOOK if has_stood else _LAST_LOOK if self._case.is_spent else count + 1):
                break
            other = self._case.run_instead(scenario, outcome)
            if not self._exercises(other, outcome, evidence):
                continue
            found = {each.key for each in self._split(other)[0]}
            if found <= faults - {evidence.key}:
                return None
            tried |= evidence.key in found
        self._readings.standing.add(evidence.key)
        return replace(evidence, guessed=self._guessed(evidence, tried=tried))

    def _is_accident(self, evidence: Evidence, outcome: Outcome, origins: set[Origin]) -> bool:
        """Whether a race in global memory goes away once the guessed sizes leave room.

        Real sizes hang together in ways that only the host knows, so small guesses make addresses meet by chance.
        """
        numbers = [each for each in self._readings.open_numbers if each in origins and each.type.is_integer]
        placing = self._dependence.of_addresses(evidence.statements).intersection(numbers)
        if not (evidence.is_global_race and placing):
            return False
        guessed = len(placing) + len(self._job.guesses[:_FEW_SIZES])
        if guessed > _FEW_SIZES + (not evidence.spans_groups) and self._tells_apart(evidence):
            return True
        accesses = (access for each in evidence.statements for access in walk.accesses(each))
        has_recurred, loops = False, {loop for each in accesses for loop in self._dependence.loops_around(each)}
        for scenario in self._alternatives.roomy(outcome.scenario, numbers, self.usage.strides):
            other = self._case.run_instead(scenario, outcome)
            if not other.broken and _is_crowded(other, outcome, evidence) and not _is_shorter(other, outcome, 2, loops):
                if all(each.objects != evidence.objects for each in self._split(other)[0]):
                    return True
                has_recurred = True
                if evidence.key in self._readings.standing:
                    break
        return not has_recurred and len(placing) > 1

    def _tells_apart(self, evidence: Evidence) -> bool:
        """Whether each address follows all the ids in which the racing groups, or else the work-items, differ."""
        ask = ir.Ask.GROUP_ID if evidence.spans_groups else ir.Ask.LOCAL_ID
        accesses = (access for each in evidence.statements for access in walk.accesses(each))
        return all(
            not {ir.Query(ask, axis), ir.Query(ir.Ask.GLOBAL_ID, axis)}.isdisjoint(origins)
            for origins in map(self._dependence.of_address, accesses)
            for axis in evidence.differing_axes(ask)
        )

    def _exercises(self, other: Outcome, original: Outcome, evidence: Evidence) -> bool:
        """Whether `other` runs the statements, and takes every guard each way that `original` does."""
        new, old = other.coverage, original.coverage
        if other.broken or not _is_crowded(other, original, evidence) or not _overruns(other) <= _overruns(original):
            return False
        # A race may need all the trips that showed it. For other faults two are enough, as they are for ranges
        # from an index buffer that overlap between groups.
        is_by_ranges = evidence.spans_groups and other.scenario.scalars == original.scenario.scalars
        needed = 2 if evidence.is_about_sizes or is_by_ranges else COUNTED_TRIPS
        if _is_shorter(other, original, needed) or (other.stopped and not original.stopped):
            return False
        before, after = original.scenario, other.scenario
        refilled = {
            each
            for each in self._readings.open_buffers
            if not evidence.is_about_sizes
            and (before.buffers[each.name], before.elements.get(each.name))
            != (after.buffers[each.name], after.elements.get(each.name))
        }
        for branch, went in old.branches.items():
            origins = self._dependence.of_inputs(branch)
            if branch in self.usage.local_bounds or not origins & self._open or origins & refilled:
                continue
            if branch not in self.usage.ragged:
                went &= ~Went.APART.value
            if went & ~new.branches.get(branch, 0):
                return False
        return True


def _is_crowded(other: Outcome, original: Outcome, evidence: Evidence) -> bool:
    """Whether enough work-items run the statements for the fault to be possible."""
    crowd = original.scenario.launch.group_size + 1 if evidence.spans_groups else _CROWD
    new, old = other.coverage.reached, original.coverage.reached
    return all(new.get(each, 0) >= min(old.get(each, 1), crowd) for each in evidence.statements)


def _is_shorter(other: Outcome, original: Outcome, needed: int, loops: Collection[ir.Loop] | None = None) -> bool:
    made = ((loop, trips) for loop, trips in original.coverage.trips.items() if loops is None or loop in loops)
    return any(other.coverage.trips.get(loop, 0) < min(trips, needed) for loop, trips in made)


def _subjects(hazard: Hazard) -> Sequence[ir.Access | ir.Barrier]:
    if isinstance(hazard, Race):
        return hazard.first.access, hazard.second.access
    if isinstance(hazard, OutOfBounds | UninitializedRead):
        return (hazard.touch.access,)
    return (hazard.barrier,) if isinstance(hazard, Divergence) and hazard.cause != "count" else ()


def _overruns(outcome: Outcome) -> set[ir.MemoryObject]:
    return {each.object for each in outcome.hazards if isinstance(each, OutOfBounds)}


def _excused(finding: Finding) -> Finding:
    return replace(
        finding, level=Level.NOTE, guess="only for inputs that the caller may never pass; --strict reports it"
    )
