"""Cuts a long log down before the exact comparison. A few cells show a race as well as a million do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.clock import Event
from lanelint.runtime.lanes import active

CellsOf: TypeAlias = Callable[[Event], Iterator[Values]]  # one array for each cell that an access covers

_FIRST_EVENTS, _LAST_EVENTS = 6, 2  # of each access
_CELLS_OF_AN_ACCESS = 24


def sample(events: Sequence[Event], contested: Values, cells_of: CellsOf) -> tuple[list[Event], Values]:
    """Some events and some contested cells of every access."""
    by_access: dict[ir.Access, list[Event]] = defaultdict(list)
    for event in events:
        by_access[event.access].append(event)
    times, chosen = set[int](), np.zeros_like(contested)
    for own in by_access.values():
        ends = own[:_FIRST_EVENTS] + own[_FIRST_EVENTS:][-_LAST_EVENTS:]
        times.update(each.time for each in ends)
        cells = np.concatenate([active(each.mask, next(cells_of(each)))[0].ravel() for each in ends])
        if len(cells := cells[contested[cells]]):
            chosen[cells[np.linspace(0, len(cells) - 1, _CELLS_OF_AN_ACCESS, dtype=int)]] = True
    return [each for each in events if each.time in times], chosen


def disputed(events: Sequence[Event], count: int, cells_of: CellsOf) -> Values:
    """For each of `count` cells, whether anything happens to it but plain stores of one value."""
    found, last = np.zeros(count, bool), np.zeros(count, np.uint64)
    stores: list[list[Values]] = []
    for event in events:
        is_plain = event.access.mode is ir.Mode.WRITE and not (event.access.is_update or event.copy)
        for part, cells in enumerate(cells_of(event)):
            if is_plain and event.stored:
                stores.append(active(event.mask, cells, event.stored[part]))
                last[stores[-1][0]] = stores[-1][1]
            else:
                found[active(event.mask, cells)[0]] = True
    for cells, values in stores:
        found[cells[last[cells] != values]] = True
    return found
