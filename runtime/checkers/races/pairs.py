"""Picks the pairs of accesses that are worth comparing, without comparing every pair."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lanelint.model.scalars import Values


class Rows(NamedTuple):
    """A table with one row for each work-item's access to each cell, in order of time.

    The columns from `started` on are those of `Clock`.
    """

    cell: Values
    item: Values
    value: Values
    access: Values
    time: Values
    copy: Values
    started: Values
    epoch: Values
    wave_epoch: Values
    view: Values
    barrier: Values
    fence: Values
    unfenced: Values

    def pick(self, chosen: Values) -> Rows:
        return Rows(*(column[chosen] for column in self))


def concatenate(tables: Sequence[Rows]) -> Rows:
    return tables[0] if len(tables) == 1 else Rows(*map(np.concatenate, zip(*tables, strict=True)))


def by_cells(rows: Rows, size: int) -> Iterator[Rows]:
    """Tables of about `size` rows, each with all the rows of its cells."""
    if len(rows.cell) <= size:
        yield rows
        return
    starts = np.unique(np.sort(rows.cell)[::size])
    parts = starts.searchsorted(rows.cell, side="right")
    for part in range(1, len(starts) + 1):
        yield rows.pick(np.flatnonzero(parts == part))


def classes(*columns: Values) -> Values:
    """Numbers from 0 that are equal where all the columns are."""
    key, extent = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        low = int(column.min())
        span = int(column.max()) - low + 1
        if extent * span >= 1 << 62:
            key, extent = np.unique(key, return_inverse=True)[1], len(key)
        key, extent = key * span + (column - low), extent * span
    if extent > 4 * len(key):
        return np.unique(key, return_inverse=True)[1]
    return key


def representatives(kind: Values, rows: Rows) -> Values:
    """In each class, the rows of the lowest and highest work-item, and the same among rows of another value.

    Waves and groups are ranges of work-items. So if two classes hold rows of different work-items, waves or
    groups, or of different values, then so do their representatives.
    """
    count = len(kind)
    rank = (rows.item - rows.item.min()) * count + np.arange(count)
    kept = np.zeros(count, bool)

    def keep_extremes(among: Values) -> Values:
        for choose, start in (np.maximum, -1), (np.minimum, np.iinfo(np.int64).max):
            best = np.full(int(kind.max()) + 1, start)
            choose.at(best, kind[among], rank[among])
            kept[best[best != start] % count] = True
        return best % count

    lowest = keep_extremes(slice(None))
    keep_extremes(rows.value != rows.value[lowest[kind]])
    return np.flatnonzero(kept)


def all_pairs(key: Values, positions: Values) -> Iterator[tuple[Values, Values]]:
    """The pairs of `positions` with equal keys, the earlier first, some at a time."""
    order = np.argsort(key, kind="stable")
    key, positions = key[order], positions[order]
    starts = np.arange(len(key))
    for distance in range(1, len(key)):
        starts = starts[starts + distance < len(key)]
        starts = starts[key[starts] == key[starts + distance]]
        if not len(starts):
            return
        yield positions[starts], positions[starts + distance]


def neighbouring_pairs(rows: Rows, *kinds_of_write: Values) -> Iterator[tuple[Values, Values]]:
    """Each row with the writes to its cell just before and after it.

    Ordering is transitive, so a cell whose neighbours are all ordered has no race.
    """
    order = np.argsort(rows.cell, kind="stable")
    cells, places = rows.cell[order], np.arange(len(order))
    for is_write in kinds_of_write:
        writes = np.flatnonzero(is_write[order])
        if not len(writes):
            continue
        before = writes[np.maximum(writes.searchsorted(places) - 1, 0)]
        after = writes[np.minimum(writes.searchsorted(places, side="right"), len(writes) - 1)]
        for first, second in (before, places), (places, after):
            related = (first < second) & (cells[first] == cells[second])
            yield order[first[related]], order[second[related]]
