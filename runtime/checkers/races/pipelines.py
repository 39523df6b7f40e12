"""The copies that single work-items have under way, in the batches that they commit and wait for."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.clock import NEVER, Event
from lanelint.runtime.lanes import Layout


class Pipelines:
    def __init__(self, layout: Layout) -> None:
        self._commits = np.zeros(layout.shape, np.int64)
        self._pending: list[tuple[ir.MemoryObject, Event, Values]] = []  # with the batch of each work-item's copy

    def add(self, memory: ir.MemoryObject, event: Event) -> None:
        self._pending.append((memory, event, self._commits))

    def commit(self, mask: Values) -> None:
        self._commits = self._commits + mask

    def finish(self, mask: Values, newest: Values, time: int) -> Iterator[tuple[ir.MemoryObject, Event]]:
        """End the copies in all but the `newest` committed batches, and give each as the plain store that it now is."""
        for memory, event, batch in self._pending:
            assert event.copy
            ends = unfinished(event) & mask & (batch < self._commits - newest.astype(np.int64))
            event.copy.done[ends] = time
            if ends.any():
                yield memory, event._replace(mask=ends, copy=None)
        self._pending = [each for each in self._pending if unfinished(each[1]).any()]

    def in_flight(self) -> list[tuple[ir.MemoryObject, Event]]:
        return [(memory, event) for memory, event, _ in self._pending]


def unfinished(event: Event) -> Values:
    assert event.copy
    pending = event.copy.done == NEVER
    return pending if event.mask is None else pending & event.mask
