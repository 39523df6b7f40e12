"""Turns accesses to whole regions into events, on only those words that can show a race.

Two regions overlap only if one holds the other's first word, so a large tile that only copies touch costs a few rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lanelint.runtime.checkers.races.clock import Event
from lanelint.runtime.events import Region
from lanelint.runtime.lanes import active
from lanelint.runtime.memory.storage import Storage

_WORD = 4


def spelt_out(
    regions: Sequence[tuple[Event, Region]], others: Sequence[Event] | None, storage: Storage
) -> Iterator[Event]:
    """With no `others`, any word may matter."""
    grain = storage.memory.grain
    width, touched = _WORD // grain, {int(event.index) * grain // _WORD for event, _ in regions}
    for event in others or ():
        starts = np.unique(active(event.mask, event.index)[0]) * grain
        for offset in {*range(0, event.access.size, _WORD), event.access.size - 1}:
            touched.update(((starts + offset) // _WORD).tolist())
    known = np.array(sorted(touched)) * width
    for event, region in regions:
        start, end = int(event.index), int(event.index) + region.size // grain
        end = end if storage.limit is None else min(end, storage.limit)
        index = np.arange(start, end, width) if others is None else known[slice(*known.searchsorted([start, end]))]
        if len(index):
            yield event._replace(
                index=index[None, :], layout=replace(event.layout, lane=np.full((1, len(index)), event.layout.lane))
            )
