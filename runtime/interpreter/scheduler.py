"""Runs one batch of groups.

The cohort that is furthest behind runs next. Blocks are in source order, so work-items that part at a
branch reconverge after it, and those that leave a loop early wait for the rest.
"""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain
from operator import attrgetter

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Values
from lanelint.runtime.flow import BasicBlock
from lanelint.runtime.interpreter.leaps import Leaps
from lanelint.runtime.interpreter.machine import Machine
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.interpreter.shadow import taint_of
from lanelint.runtime.lanes import Cohort, Packing
from lanelint.runtime.memory.storage import Stop
from lanelint.runtime.sync.barriers import Meetings
from lanelint.runtime.sync.global_sync import Rendezvous
from lanelint.runtime.sync.waits import Waits

Waiting = dict[BasicBlock, Cohort]
PACK_FROM = 2048  # positions; below this, packing costs more than it saves
_PACK_RATIO = 8
_STEPS_FOR_A_MEETING, _STEPS_FOR_A_MERGE = 15, 8
_SKIMMED_TRIPS = 3
_number = attrgetter("number")


class Scheduler:
    def __init__(
        self, program: Program, machine: Machine, everyone: Cohort, leaps: Leaps, *, lanes_per_step: int, skims: bool
    ) -> None:
        self._program = program
        self._machine = machine
        self._meetings = Meetings(program, machine, everyone)
        self._rendezvous = Rendezvous(program, machine, everyone)
        self._waits = Waits(program, machine, everyone.layout)
        self._everyone = everyone
        self._leaps = leaps
        self._unfinished = everyone.full_mask()
        self._lanes_per_step = lanes_per_step
        self._skimmed = program.skimmable if skims else set()
        self._spinning: Waiting = {}
        self._laps: dict[ir.Loop, int] = {}
        self._visited: dict[BasicBlock, int] = {}

    def run(self) -> None:
        waiting: Waiting = {self._program.flow.blocks[0]: self._everyone}
        while waiting:
            self._drain(waiting, None)
            running = [*self._spinning.values(), *self._rendezvous.cohorts()]
            others = [*running, *self._meetings.parked.values()]
            running += self._waits.parked.values()
            passing = list(self._meetings.resolve(running)) if self._meetings.parked else []
            if self._machine.survey.has_phases:
                passing += self._waits.resolve(others, is_last_resort=not passing)
            if self._rendezvous.parked and not passing:
                for block, cohort in self._rendezvous.resolve(others_poll=bool(self._spinning)):
                    self._park(waiting, block, cohort)
            self._machine.overhead += _STEPS_FOR_A_MEETING * (1 + len(passing))
            for block, cohort in passing:
                assert block.next
                self._park(waiting, block.next, cohort)
            for block, cohort in self._spinning.items():
                self._park(waiting, block, cohort)
            self._spinning = {}
        if self._waits.parked:
            self._waits.report()
        self._machine.barriers.end_batch()
        self._machine.events.end_batch()

    def statements_run(self) -> dict[ir.Statement, int]:
        """Each with the most work-items that ran it at once."""
        counts: dict[ir.Statement, int] = {}
        for block, count in self._visited.items():
            for statement in (*block.statements, block.barrier or block.global_sync or block.wait):
                if statement:
                    counts[statement] = max(count, counts.get(statement, 0))
        return counts

    def ended_groups(self) -> int:
        return int(np.count_nonzero(~self._unfinished.any(axis=1)))

    def _live(self, slots: frozenset[int]) -> Collection[int]:
        return [*slots, *(-slot for slot in slots)] if self._machine.is_tainted else slots

    def _park(self, waiting: Waiting, block: BasicBlock, cohort: Cohort, live: frozenset[int] | None = None) -> None:
        if block in waiting:
            self._machine.overhead += _STEPS_FOR_A_MERGE
            waiting[block].absorb(cohort, self._live(block.live if live is None else live))
        else:
            waiting[block] = cohort

    def _drain(self, waiting: Waiting, within: ir.Loop | None) -> None:
        """Run until every cohort has ended, is blocked, or has left the loop `within`."""
        while waiting:
            block = min(waiting, key=_number)
            if within and within not in block.loops:
                return
            self._advance(block, waiting.pop(block), waiting, within)

    def _advance(self, block: BasicBlock, cohort: Cohort, waiting: Waiting, within: ir.Loop | None) -> None:
        machine, compiled = self._machine, self._program.compiled
        weight = 1 + cohort.layout.size // self._lanes_per_step
        horizon = min(map(_number, waiting)) if waiting else len(compiled)
        visited, count = self._visited, cohort.count()
        while True:
            code = compiled[block.number]
            if visited.get(block, 0) < count:
                visited[block] = count
            machine.steps_left -= code.cost * weight
            for step in code.steps:
                step(cohort, machine)
            target = block.next
            if block.branch:
                condition = code.operands[0](cohort.registers)
                target = self._branch(block, block.branch, condition, cohort, waiting)
            elif block.barrier and not self._meetings.pass_at_once(block, cohort):
                live = block.live_after | self._program.flow.used(*block.final_inputs())
                machine.events.arrive(cohort)
                self._park(self._meetings.parked, block, cohort, live)
                return
            elif block.global_sync and self._rendezvous.must_wait(block, cohort, waiting):
                live = block.live_after | self._program.flow.used(*block.final_inputs())
                self._park(self._rendezvous.parked, block, cohort, live)
                return
            elif block.wait and self._waits.must_wait(block, cohort):
                self._park(self._waits.parked, block, cohort, block.live_after)
                return
            elif block.retires:
                self._meetings.retire(cohort, *block.retires)
            elif block.enters:
                self._laps[block.enters] = 0
                self._leaps.enter(block.enters)
            elif block.repeats and self._hand_over(block, block.repeats, cohort, waiting):
                return
            if target is None:
                if not block.branch and machine.survey.waits_for_groups:
                    self._unfinished = self._unfinished & ~cohort.full_mask()
                return
            if target.number >= horizon or (within and within not in target.loops):
                self._park(waiting, target, cohort)
                return
            block = target

    def _branch(
        self, block: BasicBlock, branch: ir.If, condition: Values, cohort: Cohort, waiting: Waiting
    ) -> BasicBlock | None:
        """Where the whole cohort goes; None if it was split, with both parts left waiting."""
        machine = self._machine
        assert block.next and block.other
        if machine.is_tainted:
            taint = taint_of(branch.condition, self._program.flow, cohort.registers)
            machine.use_taint(taint, cohort, branch.site, "branch")
        if machine.survey.has_global_sync and block.loops and block.loops[-1].polls:
            self._rendezvous.poll(cohort)
        if condition.ndim:
            yes = cohort.where(condition)
            if (count := np.count_nonzero(yes)) and count * cohort.layout.size < cohort.count() * yes.size:
                no = cohort.where(~condition)
                machine.events.split(branch, cohort.layout, yes, no)
                machine.splits[branch] = machine.splits.pop(branch, None)
                self._park(waiting, block.next, cohort.part(yes, branch))
                self._park(waiting, block.other, cohort.part(no, branch))
                return None
            condition = count
        is_taken = bool(condition)
        machine.events.branch(branch, is_taken)
        return block.next if is_taken else block.other

    def _is_alone_in(self, loop: ir.Loop, waiting: Waiting) -> bool:
        others = chain(waiting, self._meetings.parked, self._waits.parked, self._spinning)
        return not any(loop in block.loops for block in others)

    def _hand_over(self, block: BasicBlock, loop: ir.Loop, cohort: Cohort, waiting: Waiting) -> bool:
        """At the end of a trip: True if the cohort's next trip has been arranged in another way."""
        assert block.next
        if self._machine.steps_left < 0:
            self._machine.events.run_out(loop)
            raise Stop(f"the step budget ran out in the loop on line {loop.site.span.line}")
        self._laps[loop] = laps = self._laps.get(loop, 0) + 1
        self._machine.events.trip(loop, laps)
        if laps >= _SKIMMED_TRIPS and loop in self._skimmed:
            self._park(waiting, self._program.flow.exits[loop.label], cohort)
            return True
        if self._leaps.applies_to(loop, laps) and self._is_alone_in(loop, waiting):
            self._laps[loop] += self._leaps.leap(loop, cohort, laps)
        if loop.polls or loop.sets_flags:  # let those run that it may be waiting for, or that wait for it
            self._park(self._spinning, block.next, cohort)
            return True
        size = cohort.layout.size
        if cohort.mask is None or size < PACK_FROM or loop not in self._program.packable:
            return False
        if cohort.count() * _PACK_RATIO > size:
            return False
        packing = Packing(cohort, self._live(block.next.live))
        inner: Waiting = {block.next: packing.cohort}
        self._drain(inner, loop)
        for target, left in inner.items():
            self._park(waiting, target, packing.unpack(left, self._live(target.live)))
        return True
