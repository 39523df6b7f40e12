"""Ordering through the phases of barriers: whoever sees a phase end learns what its arrivals released."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from lanelint.model import ir
from lanelint.model.hazards import Link
from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.clock import Clock
from lanelint.runtime.checkers.races.handshakes import Handshakes, barrier_key, queue_keys
from lanelint.runtime.lanes import Layout
from lanelint.runtime.sync.phases import Phased

_MOST_LOOKS = 64  # at later arrivals, for the one that tells of an access


class _Arrival(NamedTuple):
    time: int
    items: Values
    covers: ir.Queue | None
    link: Link


class PhaseOrder:
    """It also checks that each arrival and wait would belong to the same phase in every other schedule."""

    def __init__(self, handshakes: Mapping[int, Handshakes], wave_size: int) -> None:
        self.depends_on_schedule = False
        self._handshakes = handshakes  # by fence flags
        self._wave_size = wave_size
        self._views: dict[tuple[int, Phased, int], int] = defaultdict(int)  # by fence flags, barrier and phase
        self._ends: dict[tuple[Phased, int], int] = {}
        self._waits: dict[tuple[Phased, int], list[tuple[Values, int]]] = defaultdict(list)
        self._arrivals: list[_Arrival] = []
        self.layout: Layout

    def signal(
        self, barrier: Phased, statement: ir.Signal | ir.NamedBarrier, mask: Values, time: int, clock: Clock
    ) -> None:
        self.follow(barrier, barrier.phase, mask)
        covers, items = statement.covers if isinstance(statement, ir.Signal) else None, self.layout.item[mask]
        for kind, handshakes in self._handshakes.items():
            if statement.releases:
                view = handshakes.released_by(mask, time, clock.epoch[kind], clock.wave_epoch[kind])
            else:
                view = handshakes.learnt_by(mask) if covers else handshakes.fenced_by(mask)
            times = dict.fromkeys(queue_keys(covers, items, self.layout.group_size).tolist(), time) if covers else {}
            key = kind, barrier, barrier.phase
            self._views[key] = handshakes.joined(self._views[key], view, times)
        link = Link(barrier.current, statement.site, is_relaxed=not (statement.releases or covers))
        self._arrivals.append(_Arrival(time, items, covers, link))

    def complete(self, barrier: Phased, time: int) -> None:
        self._ends[barrier, barrier.phase] = time
        waits = self._waits.pop((barrier, barrier.phase - 1), [])
        for kind, handshakes in self._handshakes.items():
            key = kind, barrier, barrier.phase
            view = self._views[key] = handshakes.joined(self._views[key], 0, {barrier_key(barrier.number): time})
            # Or the wait could come so late that its parity names the next phase.
            for items, then in () if self.depends_on_schedule else waits:
                views, times = np.full(len(items), view), np.full(len(items), then)
                self.depends_on_schedule |= not handshakes.orders(views, items, times, np.zeros(len(items), bool)).all()

    def observe(self, barrier: Phased, phase: int, mask: Values, time: int) -> None:
        if barrier.setup:
            self.follow(barrier, phase, mask)
            self._waits[barrier, phase] += [] if self.depends_on_schedule else [(self.layout.item[mask], time)]
        for kind, handshakes in self._handshakes.items():
            handshakes.learn(mask, self._views[kind, barrier, phase])

    def follow(self, barrier: Phased, phase: int, mask: Values) -> None:
        """Whoever takes part in a phase must know that the one before has ended."""
        if phase > 0 and not self.depends_on_schedule:
            key, end = barrier_key(barrier.number), self._ends[barrier, phase - 1]
            knowing = [each.all_know(mask, key, end) for each in self._handshakes.values()]
            self.depends_on_schedule = not (knowing and all(knowing))

    def link_after(self, item: int, time: int, queue: ir.Queue | None, until: int) -> Link | None:
        """The first arrival from the work-item's wave after its access. A named barrier's must come by `until`."""
        first = item - item % self.layout.group_size % self._wave_size
        start = bisect_left(self._arrivals, time, key=itemgetter(0))
        for each in self._arrivals[start : start + _MOST_LOOKS * len(self.layout.group_ids)]:
            if each.covers is queue and np.any((each.items >= first) & (each.items < first + self._wave_size)):
                return each.link if each.link.phase.is_object or each.time < until else None
        return None
