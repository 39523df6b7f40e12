"""Checks the places where groups wait for each other: global wave sync, cooperative barriers and spinning ones."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from lanelint.analysis.domains.dependence import Origin
from lanelint.check.context import Context
from lanelint.check.counting import Tally, declared_launch, kindest_tally, uncounted
from lanelint.check.limits import local_use
from lanelint.check.scenarios import Data
from lanelint.check.search import Search
from lanelint.model import ir, walk
from lanelint.model.findings import Finding
from lanelint.model.global_sync import Run
from lanelint.model.hardware import GridWait
from lanelint.model.hazards import Divergence
from lanelint.model.launch import Launch, Scenario
from lanelint.model.spans import Site
from lanelint.model.targets import Target
from lanelint.model.targets.occupancy import residency
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.replay import Allowance, Outcome, replay

_SCREENED_GROUPS = 3
_MOST_SPINNING_ITEMS = 1 << 21
_REFILLS = 4
_IN_GRID = (ir.Ask.GROUP_ID, ir.Ask.GLOBAL_ID)
_PLACES = (ir.Ask.LOCAL_ID, ir.Ask.LINEAR_ID, *_IN_GRID)


class GridWaits:
    def __init__(self, context: Context, search: Search) -> None:
        self.findings: list[Finding] = []
        self.reasons: list[str] = []  # why the kernel is not proved
        self._context, self._job, self._search = context, context.job, search
        self._budget = context.job.budget
        syncs = [each for each in context.dependence.statements if isinstance(each, ir.GlobalSync)]
        self._gws = [each for each in syncs if each.operation != "grid"]
        self._polls = [each for each in context.dependence.statements if isinstance(each, ir.Loop) and each.polls]
        self._goals: tuple[str, ...] = ()  # the arguments that are taken to hold the number of groups
        self._waits = [each for each in syncs if each.waits]
        self._declared = self._job.local_size and declared_launch(self._job.facts, self._job.local_size)

    def check(self) -> None:
        job, launch = self._job, self._search.launch
        found = None
        if self._gws and job.target.gws is not False:
            found = kindest_tally(self._count, job.facts, job.local_size, job.target, launch.local_size)
            self._report_counts(found)
        for each in self._waits:
            if each.operation == "grid" and (self._selects_groups(each) or self._is_unsure(each)):
                self.reasons.append(f"some groups may miss the grid barrier on line {each.site.span.line}")
        waits = [*islice(self._explicit_waits(found), 1), *self._spinning_waits()]
        if not waits and (goals := self._open_goals()):
            self._goals = goals
            waits = [each._replace(guessed=goals) for each in self._spinning_waits()]
        self.findings += job.findings(waits, Scenario(launch), job.target)

    def _report_counts(self, found: Tally | None) -> None:
        if found:
            scenario = self._scenario(found.launch)
            self.findings += self._job.findings(found.hazards, scenario, found.target, is_guess=not self._declared)
        if any(each.operation == "semaphore" for each in self._gws):
            self.reasons.append("global wave sync semaphores are not modelled")
        self.reasons += uncounted(found, is_declared=bool(self._declared))

    @cached_property
    def _program(self) -> Program:
        return Program(self._job.kernel, watches_memory=False)

    def _scenario(self, launch: Launch) -> Scenario:
        scenarios, search = self._context.scenarios, self._search
        zeroed = scenarios.scenario(search.launch, search.usual, Data.ZERO).buffers  # as flags and counters start
        usual = scenarios.scenario(search.launch, search.usual)
        scalars = {**usual.scalars, **dict.fromkeys(self._goals, launch.group_count)}
        return replace(usual, launch=launch, scalars=scalars, buffers=zeroed, groups=None)

    def _replay(self, launch: Launch, target: Target, steps: int, groups: int | None = None) -> Outcome:
        """Of the first `groups` only, if that is given."""
        if not self._declared:  # a declared launch takes few replays, and a slow search for races must not cost them
            self._context.replays.check_time()
        scenario = replace(self._scenario(launch), groups=tuple(range(groups)) if groups else None)
        return replay(self._program, scenario, target, Allowance(steps, self._budget.lanes_per_step))

    def _is_open(self, origin: object) -> bool:
        is_given = isinstance(origin, ir.Argument) and origin.name in self._job.given.scalars
        is_table = isinstance(origin, ir.MemoryObject) and origin.space is ir.Space.CONSTANT and not origin.is_argument
        return not (is_given or is_table or isinstance(origin, ir.Query))

    def _origins(self, statement: ir.Statement) -> set[Origin]:
        """What its operands depend on, given that it runs."""
        dependence = self._context.dependence
        around = dependence.influences(dependence.guards[statement])
        return dependence.of_inputs(statement) | (dependence.influences([statement]) - around)

    def _is_unsure(self, statement: ir.GlobalSync) -> bool:
        """Whether inputs that are not declared decide which waves run it."""
        dependence = self._context.dependence
        for guard in dependence.guards[statement]:
            origins = self._origins(guard)
            unknown = list(filter(self._is_open, origins))
            is_own = any(isinstance(each, ir.Query) and each.ask in _PLACES for each in origins)
            by_arguments = [isinstance(each, ir.Argument) for each in unknown]
            if guard in dependence.loop_exits:  # a loop on data that holds a grid barrier ends for all at once
                if is_own and unknown and all(by_arguments):
                    return True
            elif unknown and (is_own or not all(by_arguments) or sum(each.waits for each in self._gws) > 1):
                return True
        return False

    def _count(self, launch: Launch, target: Target) -> Run | None:
        outcome = self._replay(
            launch, target, self._budget.grid_steps if self._declared else self._budget.grid_screening_steps
        )
        if outcome.broken or any(isinstance(each, Divergence) for each in outcome.hazards):
            return None
        blind = {each.site for each in self._gws if any(map(self._is_open, self._origins(each)))}
        unsure = [each for each in self._gws if self._is_unsure(each)]
        return Run(
            outcome.ledger,
            not outcome.stopped,
            blind,
            {each.site for each in unsure if each.operation == "init"},
            not any(each.waits for each in unsure),
        )

    def _wait(self, site: Site, kind: str, groups: int | None) -> GridWait:
        """With no local size declared, the groups are taken to be as small as a wave."""
        job = self._job
        size, local = math.prod(job.local_size or (job.target.wave_size,)), local_use(job).total
        room = residency(job.target, size, local, is_cooperative=kind == "cooperative")
        return GridWait(site, kind, groups, size, local, room)

    def _declared_groups(self) -> int | None:
        if self._declared:
            return self._declared.group_count
        return math.prod(groups) if (groups := self._job.facts.num_groups) else None

    def _selects_groups(self, statement: ir.GlobalSync) -> bool:
        origins = self._context.dependence.influences(self._context.dependence.guards[statement])
        return any(isinstance(each, ir.Query) and each.ask in _IN_GRID for each in origins)

    def _explicit_waits(self, found: Tally | None) -> Iterator[GridWait]:
        for each in self._waits:
            is_gws, site, groups = each.operation != "grid", each.site, self._declared_groups()
            if each not in self._search.found.reached or (is_gws and self._job.target.gws is False):
                continue
            if is_gws and found and self._declared and found.run.knows_arrivals:
                site, groups = found.run.ledger.widest_round() or (site, 0)
            elif is_gws and (self._selects_groups(each) or self._is_unsure(each)):
                continue
            wait = self._wait(site, "gws" if is_gws else "cooperative", groups)
            if wait.room and wait.room.groups and (groups is None or groups > wait.room.groups):
                yield wait

    def _open_goals(self) -> tuple[str, ...]:
        """The undeclared numbers that a polling loop compares with."""
        dependence = self._context.dependence
        exits = (branch for branch, loop in dependence.loop_exits.items() if loop in self._polls)
        origins = {origin for branch in exits for origin in dependence.of_inputs(branch)}
        return tuple(each.name for each in self._context.caller.numbers if each in origins and each.type.size >= 4)

    def _spinning_waits(self) -> Iterator[GridWait]:
        """A kernel has a spinning barrier if it ends when all groups run, and stalls when only some do."""
        job, groups = self._job, self._declared_groups()
        wait = self._wait(Site(job.kernel.span), "spin", groups)
        room = wait.room.groups if wait.room and groups else None
        is_wanted = job.options.notes and groups != 1 if room is None else 0 < room < (groups or 0)
        if not (is_wanted and job.program.survey.polls_global_memory):
            return
        local_size = job.local_size or (self._search.launch.local_size if room is None else (wait.group_size,))
        few = Launch.of_groups(local_size, (_SCREENED_GROUPS,))
        control = self._replay(few, job.target, self._budget.grid_screening_steps)
        loop = self._stall(few, 1, control)
        has_polled = any(
            each in control.coverage.reached for loop in self._polls for each in walk.statements(loop.body)
        )
        is_settled = has_polled and not (control.stopped or control.broken or (loop and room))  # as under a lock
        if groups and not is_settled:
            launch = declared_launch(job.facts, local_size) or few
            if groups * launch.group_size > _MOST_SPINNING_ITEMS:
                launch = Launch.of_groups(local_size, ((room or 1) + 1,))
            control = self._replay(launch, job.target, self._budget.grid_steps)
            loop = self._stall(launch, room or 1, control)
            if control.stopped and room:
                self.reasons.append(f"it is not known whether its groups must all be resident: {control.stopped}")
        if loop:
            yield wait._replace(site=loop.site)

    def _stall(self, launch: Launch, room: int, control: Outcome) -> ir.Loop | None:
        """Where the resident groups spin for ever. Each group that ends makes room for the next."""
        if control.stopped or control.broken:
            return None
        started = room
        for _ in range(_REFILLS):
            outcome = self._replay(launch, self._job.target, 2 * control.steps + 100, started)
            loop, ended = outcome.coverage.last_loop, outcome.coverage.ended_groups
            if not (outcome.stopped and loop and loop.polls) or room + ended >= launch.group_count:
                return None
            if room + ended == started:
                return loop
            started = room + ended
        return None
