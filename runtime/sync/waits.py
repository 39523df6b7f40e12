"""Holds work-items until the phase that they wait for has ended, and reports a deadlock if it never does."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, NoReturn

import numpy as np

from lanelint.model import ir
from lanelint.model.hazards import Blocked, Deadlock
from lanelint.model.scalars import Values
from lanelint.runtime.flow import BasicBlock
from lanelint.runtime.interpreter.machine import Machine
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.interpreter.signals import barriers_at, blocked, end_phase, observe, see_ended, stop_at
from lanelint.runtime.lanes import Cohort, Layout, by_lane, by_unit
from lanelint.runtime.sync.phases import Phased

_STEPS_FOR_AN_ARRIVAL = 10


class _Wait(NamedTuple):
    statement: ir.Signal | ir.NamedBarrier
    barrier: Phased
    phase: int
    lanes: Values


class _Entry(NamedTuple):
    """Lanes at a named barrier. They count once the rest of their warp has come or ended."""

    statement: ir.NamedBarrier
    numbers: Values
    counts: Values  # zero for all
    lanes: Values


class Waits:
    def __init__(self, program: Program, machine: Machine, layout: Layout) -> None:
        self.parked: dict[BasicBlock, Cohort] = {}
        self._program = program
        self._machine = machine
        self._layout = layout
        self._waits: list[_Wait] = []
        self._entries: list[_Entry] = []
        self._open: dict[Phased, Values] = {}  # the barriers for all, with who may come and has not yet

    def must_wait(self, block: BasicBlock, cohort: Cohort) -> bool:
        code, statement, known = self._program.compiled[block.number], block.wait, len(self._waits)
        operands = [each(cohort.registers) for each in code.operands]
        if isinstance(statement, ir.Signal):
            for barrier, lanes in barriers_at(code.port, cohort, self._machine):
                if (rest := lanes & ~see_ended(barrier, lanes, operands[1], self._machine)).any():
                    self._waits.append(_Wait(statement, barrier, barrier.phase, rest))
        elif statement and statement.number:
            numbers, counts = (self._layout.spread(each) for each in [*operands, np.int64(0)][:2])
            self._entries.append(_Entry(statement, numbers, counts, cohort.full_mask()))
            return True
        elif statement:
            self._meet_cluster(statement, cohort.full_mask())
        return len(self._waits) > known

    def _barrier(self, row: int, name: str) -> Phased:
        barriers = self._machine.barriers
        return barriers.by_place.get((row, name)) or barriers.new((row, name), name, row, 0)

    def _meet_cluster(self, statement: ir.NamedBarrier, mask: Values) -> None:
        clusters, rows = self._machine.clusters, np.arange(len(mask))
        leaders = clusters.rows[:, 0] if clusters else rows
        for leader in sorted(set(leaders[mask.any(axis=1)].tolist())):
            barrier = self._barrier(leader, "the cluster's barrier")
            members = self._layout.spread((leaders == leader)[:, None])
            if statement.arrives:
                self._arrive(barrier, statement, mask & members, int(np.count_nonzero(mask & members)))
                self._open[barrier] = self._open.get(barrier, members) & ~mask
            if statement.waits:
                self._open.setdefault(barrier, members)
                rounds = self._layout.spread(barrier.seen)
                for phase in sorted(set(rounds[mask & members].tolist())):
                    self._waits.append(_Wait(statement, barrier, phase, mask & members & (rounds == phase)))

    def _arrive(self, barrier: Phased, statement: ir.NamedBarrier, lanes: Values, count: int) -> None:
        self._machine.charge(_STEPS_FOR_AN_ARRIVAL)
        self._machine.events.signal(barrier, statement, lanes)
        barrier.arrived += count
        barrier.arrivals[statement.site] = None

    def resolve(self, others: Iterable[Cohort], *, is_last_resort: bool) -> list[tuple[BasicBlock, Cohort]]:
        """With nothing else able to run: the cohorts that go on, and the waits that they leave."""
        alive = self._union(each.full_mask() for each in (*others, *self.parked.values()))
        self._count_warps(alive)
        for barrier, absent in list(self._open.items()):
            barrier.expected = barrier.arrived + int(np.count_nonzero(absent & alive))
            if barrier.has_all_arrivals:
                del self._open[barrier]
                end_phase(barrier, self._machine)
        passing = self._release(holds_objects=not is_last_resort)
        while is_last_resort and not passing and self._machine.barriers.undecided:
            self._end_oldest_phases()
            passing = self._release(holds_objects=False)
        return passing

    def _union(self, masks: Iterable[Values]) -> Values:
        union = np.zeros(self._layout.shape, bool)
        for mask in masks:
            union |= mask
        return union

    def _count_warps(self, alive: Values) -> None:
        if not self._entries:
            return
        width, size = self._machine.target.wave_size, self._layout.group_size
        late = by_unit(alive & ~self._union(each.lanes for each in self._entries), width, False).any(axis=2)
        ready = ~by_lane(late[..., None], width, size)
        entries = [each._replace(lanes=each.lanes & ready) for each in self._entries]
        self._entries = [each._replace(lanes=rest) for each in self._entries if (rest := each.lanes & ~ready).any()]
        places = {
            (row, number)
            for each in entries
            for row, number in zip(np.nonzero(each.lanes)[0].tolist(), each.numbers[each.lanes].tolist(), strict=True)
        }
        for row, number in sorted(places):
            own = (
                each._replace(lanes=each.lanes & (each.numbers == number) & (self._layout.group == row))
                for each in entries
            )
            self._enter(self._barrier(row, f"barrier {number}"), [each for each in own if each.lanes.any()])

    def _enter(self, barrier: Phased, entries: list[_Entry]) -> None:
        """The warps come in order, and each phase takes as many as its count says."""
        width = self._machine.target.wave_size
        warps = self._layout.lane // width
        coming = sorted(set(self._layout.spread(warps)[self._union(each.lanes for each in entries)].tolist()))
        count = max(int(each.counts[each.lanes].max()) for each in entries)
        if not (count or barrier.arrived):
            self._open[barrier] = self._layout.spread(self._layout.group == barrier.row)
        elif count:
            barrier.expected = -(-count // width) * width
            self._open.pop(barrier, None)
        while coming:
            room = len(coming) if barrier in self._open else max((barrier.expected - barrier.arrived) // width, 1)
            chosen, barrier.arrived = np.isin(warps, coming[:room]), barrier.arrived + width * len(coming[:room])
            for each in (each for each in entries if (each.lanes & chosen).any()):
                self._arrive(barrier, each.statement, each.lanes & chosen, 0)
                if each.statement.waits:
                    self._waits.append(_Wait(each.statement, barrier, barrier.phase, each.lanes & chosen))
            coming = coming[room:]
            if barrier in self._open:
                self._open[barrier] = self._open[barrier] & ~chosen
            elif barrier.arrived >= barrier.expected:
                end_phase(barrier, self._machine)

    def _end_oldest_phases(self) -> None:
        """One in each cluster. No more copies can come for it, as all who could start one are waiting."""
        clusters = self._machine.clusters
        newest_first = reversed(self._machine.barriers.undecided)
        oldest = {int(clusters.rows[each.row, 0]) if clusters else each.row: each for each in newest_first}
        for barrier in oldest.values():
            end_phase(barrier, self._machine)

    def _release(self, *, holds_objects: bool) -> list[tuple[BasicBlock, Cohort]]:
        """Those who wait at objects go on last, so that a producer which nothing stops laps them."""
        waits, self._waits = self._waits, []
        for wait in waits:
            if wait.barrier.phase > wait.phase and not (holds_objects and wait.barrier.setup):
                observe(wait.barrier, wait.phase, wait.lanes, self._machine)
            else:
                self._waits.append(wait)
        held, passing = (
            self._union([*(each.lanes for each in self._waits), *(each.lanes for each in self._entries)]),
            [],
        )
        for block, cohort in list(self.parked.items()):
            mask = cohort.full_mask()
            if not (mask & held).any():
                passing.append((block, self.parked.pop(block)))
            elif (mask & ~held).any():
                passing.append((block, cohort.part(mask & ~held)))
                self.parked[block] = cohort.part(mask & held)
        return passing

    def report(self) -> NoReturn:
        """On one cluster: the others are most likely stuck alike."""
        waits = list(self._waits)
        for entry in self._entries:
            row, lane = self._layout.first(entry.lanes)
            barrier = self._barrier(row, f"barrier {entry.numbers[row, lane]}")
            barrier.expected = int(entry.counts[row, lane]) or self._layout.group_size
            waits.append(_Wait(entry.statement, barrier, barrier.phase, entry.lanes))
        first = min(each.barrier.row for each in waits)
        rows = self._machine.clusters.rows[first].tolist() if self._machine.clusters else [first]
        found = (
            blocked(each.statement, each.barrier, self._layout, each.lanes, self._machine)
            for each in waits
            if each.barrier.row in rows
        )
        by_statement = {each.statement: each for each in sorted(found, key=_suspicion)}
        stop_at(Deadlock(tuple(sorted(by_statement.values(), key=_suspicion, reverse=True))), self._machine)


def _suspicion(wait: Blocked) -> tuple[bool, bool, bool, int]:
    """A phase that has begun and cannot end holds up the others, and so does the earliest."""
    has_begun = bool(wait.arrived or wait.expected_bytes or wait.landed_bytes)
    return has_begun and bool(wait.setup), wait.missed > 1, has_begun, -wait.phase.number
