"""Checks a file of AMD assembly: its waits, its global wave syncs, and its launch against the target."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lanelint.analysis.listings.counters import likely_generation
from lanelint.analysis.listings.regions import Regions
from lanelint.analysis.listings.waits import Counters
from lanelint.analysis.listings.waves import BARRIER, INIT, run_waves
from lanelint.analysis.smt.solver import OutOfTime
from lanelint.check.counting import declared_launch, kindest_tally, uncounted
from lanelint.check.limits import LocalUse, past_sizes
from lanelint.config.directives import Directives
from lanelint.config.options import LARGEST_GROUP, Facts, Options
from lanelint.frontend.listings.sass import parse_sass
from lanelint.frontend.listings.unit import parse_unit
from lanelint.frontend.source.formats import why_foreign
from lanelint.frontend.source.paths import language_of
from lanelint.frontend.source.text import decode, read_source, start_of
from lanelint.load.jobs import skipped, unreadable
from lanelint.load.results import result_of
from lanelint.model.assembly import Routine
from lanelint.model.findings import Finding, KernelResult, Report, Verdict
from lanelint.model.global_sync import Run
from lanelint.model.hardware import CountedWaves, GridWait, OversizedGroup, Unsupported
from lanelint.model.hazards import BadLaunch, Hazard
from lanelint.model.launch import Launch, triple
from lanelint.model.reasons import OUT_OF_TIME
from lanelint.model.spans import SourceError
from lanelint.model.targets import Target, find_target, target_called
from lanelint.model.targets.occupancy import cliff_of, occupancy_of, residency
from lanelint.rules import findings_for
from lanelint.rules.describe import Setting

NO_RACES = "races are not checked in assembly"
_FIRST_WITH_NARROW_WAVES, _FIRST_WITHOUT_GWS = 10, 12


def read_routines(
    file: str, data: bytes | None, options: Options, report: Report
) -> Iterator[tuple[Routine, Facts, Directives]]:
    """What cannot become a job goes into `report`. `data` is None if the file is still to be read."""
    try:
        text = read_source(file) if data is None else decode(data, file)
        if language_of(file, options.language) == "sass":
            unit = parse_sass(file, text)
        elif why := why_foreign(text):
            raise SourceError(why, start_of(file))
        else:
            unit = parse_unit(file, text, options.source.defines, options.source.include_folders)
    except SourceError as error:
        report.kernels.append(unreadable(file, error))
        return
    names = {each.span: each.name for each in unit.routines}
    directives = Directives(unit.comments, names, (options.launches, names))
    report.sources |= unit.texts
    report.errors += directives.errors
    report.warnings += directives.warnings
    for routine in unit.routines:
        if options.kernels and routine.name not in options.kernels:
            continue
        problem = routine.error or directives.problem(routine.span)
        if math.prod(routine.required_local_size or ()) > LARGEST_GROUP:
            problem = f"the required size is past the limit of {LARGEST_GROUP:,} work-items in a group"
        if problem:
            report.kernels.append(skipped(routine.name, routine.span, problem))
        else:
            facts = options.facts.over(directives.own_facts(routine.span).over(directives.file_facts()))
            yield routine, facts, directives


@dataclass
class AssemblyJob:
    routine: Routine
    facts: Facts
    options: Options
    directives: Directives

    def results(self, deadline: float) -> Iterator[KernelResult]:
        """One for each target."""
        routine = self.routine
        for target in self._targets():
            check = _Check(routine, self.facts, target, deadline)
            try:
                check.run()
            except OutOfTime:
                check.reasons.append(OUT_OF_TIME.text)
            blank = KernelResult(
                routine.name, routine.span, Verdict.TESTED, target=target.name, occupancy=check.occupancy
            )
            yield result_of(blank, check.findings, "; ".join(check.reasons), (), self.options, self.directives)

    def _targets(self) -> list[Target]:
        """Those of the chosen ones that can run this code. Failing that, the one that the file names or suggests."""
        routine, facts = self.routine, self.facts
        fitting = [each for each in facts.targets if each.runs_amdgcn and routine.generation in (0, each.generation)]
        wave_size = facts.wave_size or routine.wave_size or _wave_size_in_code(routine)
        facts = replace(
            facts, targets=tuple(fitting or [_own_target(routine)]), registers=facts.registers or routine.registers
        )
        return [each.refined(wave_size, None, None) for each in facts.chosen_targets]


def _own_target(routine: Routine) -> Target:
    """A processor with no model gets what its whole generation shares."""
    if known := target_called(routine.processor):
        return known
    generation = routine.generation or likely_generation(routine.instructions)
    is_wide = 0 < routine.generation < _FIRST_WITH_NARROW_WAVES
    return find_target("portable")._replace(
        name=routine.processor or "portable",
        architecture=routine.processor,
        generation=generation,
        wave_size=64,
        wave_sizes=(64,) * is_wide,
        gws=routine.generation < _FIRST_WITHOUT_GWS,
        unconfirmed=("gws_init_offset",) * (generation == 11),
    )


def _wave_size_in_code(routine: Routine) -> int | None:
    """A mask has a bit for each lane."""
    masks = {each.text.lower() for instruction in routine.instructions for each in instruction.operands}
    if not masks.isdisjoint(("exec", "vcc")):
        return 64
    is_narrow = "exec_lo" in masks and "exec_hi" not in masks
    return 32 if is_narrow and likely_generation(routine.instructions) >= _FIRST_WITH_NARROW_WAVES else None


class _Check:
    def __init__(self, routine: Routine, facts: Facts, target: Target, deadline: float) -> None:
        self.findings: list[Finding] = []
        self.reasons = [NO_RACES, *routine.gaps[:1]]
        self._routine, self._facts, self._target, self._deadline = routine, facts, target, deadline
        self._local_size = facts.local_size or routine.required_local_size
        self._declared = declared_launch(facts, self._local_size) if self._local_size else None
        self._local = LocalUse(routine.local_bytes, facts.dynamic_shared or 0)
        self._regions = Regions(routine.instructions)
        self._size = math.prod(self._local_size) if self._local_size else None
        self.occupancy = () if routine.is_callee else occupancy_of(target, self._size, self._local.total)

    def _report(self, hazards: Sequence[Hazard], launch: Launch, target: Target, *, is_guess: bool = False) -> None:
        found = findings_for(hazards, Setting(self._routine.span, launch, target, "amdgcn", is_guess))
        self.findings += (replace(each, kernel=self._routine.name, targets=(target.name,)) for each in found)

    def run(self) -> None:
        routine, target = self._routine, self._target
        launch = self._declared or Launch.of_groups(self._local_size or (1,), (1,))
        self._report(list(Counters(routine.instructions, target.generation).hazards()), launch, target)
        reached = (routine.instructions[at] for at in sorted(self._regions.reachable()))
        if opaque := next((each for each in reached if each.is_opaque), None):
            self.reasons.append(f"what line {opaque.site.span.line} runs is not known")
        if not routine.is_callee:
            self._report(list(self._launch_hazards(launch)), launch, target)
        syncs = [each for each in routine.instructions if each.mnemonic.startswith("ds_gws_")]
        if target.gws is False:
            self._report([Unsupported(each.site, "gws") for each in syncs], launch, target)
        elif routine.is_callee and syncs:
            self.reasons.append("it is not known which waves call it, so its global wave sync is not counted")
        elif any(each.mnemonic in (INIT, BARRIER) for each in syncs):
            self._count_waves()

    def _launch_hazards(self, launch: Launch) -> Iterator[Hazard]:
        required, largest = self._routine.required_local_size, self._routine.largest_group
        if required and triple(required) != launch.local_size:
            yield BadLaunch(launch, triple(required))
        if largest and launch.group_size > largest > 0:
            yield OversizedGroup(largest, "max_flat_workgroup_size")
        yield from past_sizes(self._target, self._size, self._local)
        has_barriers = any(each.mnemonic.startswith("s_barrier") for each in self._routine.instructions)
        yield from cliff_of(self._target, self._size, self._local.total, has_barriers=has_barriers)

    def _run_waves(self, launch: Launch, target: Target) -> Run | None:
        if time.monotonic() > self._deadline:
            raise OutOfTime
        return run_waves(self._routine, self._regions, launch, target) if launch.is_even else None

    def _count_waves(self) -> None:
        found = kindest_tally(self._run_waves, self._facts, self._local_size, self._target)
        self.reasons += uncounted(found, is_declared=bool(self._declared))
        if not found:
            return
        if not self._declared and not (self._routine.has_ids and any(each.ends for each in self._routine.instructions)):
            # What guards a fragment, and how many waves run it, is in the code around it.
            self._report(
                [CountedWaves(*each) for each in found.run.ledger.operands().items()], found.launch, found.target
            )
            return
        self._report(found.hazards, found.launch, found.target, is_guess=not self._declared)
        size, local = found.launch.group_size, self._local.total
        room, widest = residency(found.target, size, local), found.run.ledger.widest_round()
        if self._declared and found.run.knows_arrivals and room and widest and 0 < room.groups < widest[1]:
            self._report([GridWait(widest[0], "gws", widest[1], size, local, room)], found.launch, found.target)
