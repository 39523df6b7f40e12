"""Turns logged events into rows. A long log has many small events, so each column is made for all of them at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.clock import Event
from lanelint.runtime.checkers.races.pairs import Rows


class Tabulator:
    def __init__(self, fence_flags: int, group_size: int) -> None:
        self._flags = fence_flags
        self._group_size = group_size
        self._picked: list[tuple[Values, Values, Values, Values]] = []
        self._labels: list[tuple[int, int, int, int]] = []
        self._times: list[tuple[Values, ...]] = []

    def add(self, event: Event, access: int, part: int, cells: Values, chosen: Values) -> None:
        """The `chosen` work-items' accesses to one of the cells that the event covers."""
        layout, clock, flags = event.layout, event.clock, self._flags
        chosen = layout.spread(chosen)
        if not len(items := layout.item[chosen]):
            return
        stored = layout.spread(event.stored[part])[chosen] if event.stored else np.zeros(len(items), np.uint64)
        self._picked.append((layout.spread(cells)[chosen], items, stored, layout.slot[chosen]))
        self._labels.append((access, event.time, event.copy.number if event.copy else 0, clock.started))
        epochs = clock.epoch[flags], clock.wave_epoch[flags], clock.view[flags]
        self._times.append((*epochs, clock.barrier, clock.fence, clock.unfenced))

    def rows(self) -> list[Rows]:
        """One table, or none if nothing was chosen."""
        if not self._picked:
            return []
        counts = np.array([len(each[0]) for each in self._picked])
        cells, items, stored, slots = map(np.concatenate, zip(*self._picked, strict=True))
        labels = (np.repeat(each, counts) for each in np.array(self._labels, np.int32).T)
        groups, lanes = np.divmod(slots, self._group_size)
        times = (_looked_up(each, counts, groups, lanes) for each in zip(*self._times, strict=True))
        return [Rows(cells, items, stored.astype(np.uint64, copy=False), *labels, *times)]


def _looked_up(entries: Sequence[Values], counts: Values, groups: Values, lanes: Values) -> Values:
    """Each event has one entry of a clock, and `counts` rows. Events mostly share their entries."""
    if not any(isinstance(each, np.ndarray) and each.ndim for each in entries):
        return np.repeat(np.array(entries, np.int32), counts)
    tables: list[Values] = []
    places: dict[int, tuple[int, int, int]] = {}
    end = 0
    for entry in entries:
        if id(entry) not in places:
            table = np.array(entry, np.int32, ndmin=2)
            height, width = table.shape
            places[id(entry)] = end, width * (height > 1), width > 1
            tables.append(table.ravel())
            end += table.size
    starts, by_group, by_lane = (np.repeat(each, counts) for each in np.array([places[id(e)] for e in entries]).T)
    return np.concatenate(tables)[starts + groups * by_group + lanes * by_lane]
