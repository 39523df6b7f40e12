"""The accesses to one object, logged by reference and searched for races in bulk.

A quick scan finds the cells that two work-items share with a write. Only those get the exact comparison.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from itertools import chain, compress
from operator import attrgetter

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.clock import Event
from lanelint.runtime.checkers.races.judge import Judge
from lanelint.runtime.checkers.races.pairs import (
    Rows,
    all_pairs,
    by_cells,
    classes,
    concatenate,
    neighbouring_pairs,
    representatives,
)
from lanelint.runtime.checkers.races.regions import spelt_out
from lanelint.runtime.checkers.races.sampling import disputed, sample
from lanelint.runtime.checkers.races.stacking import Stack, stacks
from lanelint.runtime.checkers.races.tabulating import Tabulator
from lanelint.runtime.events import Region
from lanelint.runtime.lanes import active
from lanelint.runtime.memory.storage import Storage

FOLD_AT = 2 << 20  # logged positions; past this and the object's own size, the log is reduced
SAMPLED_FROM = 1 << 14  # accesses to cells that another work-item writes
_TABULATED_AT_ONCE = 1 << 20
_SEARCHED_AT_ONCE = 1 << 18  # rows; the search needs several times their memory
_EVENT_COST = 64  # what an event's own memory counts for, in positions
_STEPS_FOR_AN_EVENT, _ROWS_FOR_A_STEP = 4, 30
# Where many accesses share cells, their pairs are quadratic, and add little to a race that is known.
_PAIRS_AFTER_A_RACE, _PAIRS_FOR_A_CALL = 200_000, 1_000
_NOBODY = -1


class Trace:
    def __init__(self, storage: Storage, judge: Judge, *, is_bounded: bool) -> None:
        """A log that the replay's budget keeps short is never folded."""
        self._fold_at = math.inf if is_bounded else FOLD_AT
        self._storage = storage
        self._judge = judge
        self._events: list[Event] = []
        self._aside: list[Event] = []  # from before those, by groups that have not passed a barrier since
        self._groups_aside: Values = np.False_
        self._regions: list[tuple[Event, Region]] = []
        self._carried: Rows | None = None  # what remains of earlier logs
        self._logged = 0
        self._owners = np.zeros(0, np.int64)

    def log(self, event: Event) -> None:
        self._events.append(event)
        self._logged += event.layout.size * self._width(event) + _EVENT_COST
        if self._logged > self._fold_at and self._logged > 8 * len(self._storage.data) + self._carried_count():
            self._fold()

    def log_region(self, event: Event, region: Region) -> None:
        self._regions.append((event, region))

    def _spell_out_regions(self, *, is_whole: bool) -> None:
        if self._regions:
            self._events += spelt_out(self._regions, None if is_whole else self._events, self._storage)
            self._events.sort(key=attrgetter("time"))
            self._regions = []

    def _carried_count(self) -> int:
        return len(self._carried.cell) if self._carried else 0

    def _width(self, event: Event) -> int:
        return event.access.size // self._storage.memory.grain

    def close(self) -> None:
        """Report the races so far and forget the accesses. Only those in flight can race with later ones."""
        self._recall()
        self._spell_out_regions(is_whole=self._carried is not None)
        self._report()
        self._events, self._carried, self._logged = self._in_flight(), None, 0

    def close_for(self, groups: Values) -> None:
        """The same for those groups of the batch that have passed a barrier. The others' accesses are set aside."""
        if self._carried is not None or self._regions or any(each.copy for each in self._events):
            return
        if np.count_nonzero(groups & self._groups_aside):
            self._recall()
        self._events, others = _parted(self._events, groups)
        self._report()
        if others:
            self._aside += others
            self._groups_aside = self._groups_aside | ~groups
        self._events, self._logged = [], 0

    def _recall(self) -> None:
        self._events, self._aside, self._groups_aside = self._aside + self._events, [], np.False_

    def _in_flight(self) -> list[Event]:
        return [each for each in self._events if each.copy and each.copy.done is not None and each.copy.is_in_flight]

    def _report(self) -> None:
        if not (shared := self._shared()):
            return
        contested, count = np.zeros(len(self._storage.data), bool), sum(map(len, shared))
        for cells in shared:
            contested[cells] = True
        events = self._touching(contested)
        if count >= SAMPLED_FROM and self._carried is None:
            self._search(self._rows(*sample(events, contested, self._cells_of)))
            is_racy = self._storage.memory in self._judge.plainly_racy
            rest = contested & (not is_racy and disputed(events, len(contested), self._cells_of))
            self._judge.is_sampled |= not np.array_equal(rest, contested)
            contested = rest
        cells, parts = np.flatnonzero(contested), 1 + count // _TABULATED_AT_ONCE
        for part in np.array_split(cells, parts) if len(cells) else ():
            chosen = np.zeros_like(contested)
            chosen[part] = True
            self._search(self._rows(events, chosen))

    def _fold(self) -> None:
        """Report the races so far, and keep only enough rows to find those with later accesses."""
        self._recall()
        self._spell_out_regions(is_whole=True)
        self._report()
        if (rows := self._rows(self._events, None)) is None:
            return
        # A group's earlier intervals now matter only to other groups.
        groups = classes(rows.item // self._judge.group_size)
        latest = np.zeros(groups.max() + 1, np.int64)
        np.maximum.at(latest, groups, rows.epoch)
        interval = np.where(rows.epoch == latest[groups], groups + 1, 0)
        kept = representatives(classes(rows.cell, rows.access, interval), rows)
        if self._judge.has_finer_ordering:
            last = np.zeros(len(kind := classes(rows.cell, rows.access, rows.item)) * 4, np.int64)
            last[kind] = np.arange(len(kind))
            kept = np.union1d(kept, last[kind])
        self._events, self._carried, self._logged = self._in_flight(), rows.pick(kept), 0

    def _cells(self, stack: Stack, *, first_group_only: bool = False) -> Iterator[Values]:
        event = stack.events[0]
        owner = self._storage.owner(event.layout)
        owner = owner[:1] if first_group_only and owner is not None else owner
        for part in range(self._width(event)):
            yield self._storage.locate(stack.index + part if part else stack.index, owner, stack.mask)

    def _cells_of(self, event: Event) -> Iterator[Values]:
        return self._cells(Stack([event], event.index, event.mask))

    def _shared(self) -> list[Values]:
        """The cells that may have a race, with repeats."""
        modes = {event.access.mode for event in self._events}
        is_local = self._storage.memory.space is ir.Space.LOCAL
        narrowest = min((event.access.scope for event in self._events), default=ir.Scope.DEVICE)
        all_atomic = all(mode.is_atomic for mode in modes) and narrowest >= (
            ir.Scope.GROUP if is_local else ir.Scope.DEVICE
        )
        if self._carried is None and (all_atomic or not any(mode.writes for mode in modes)):
            return []
        if not is_local and self._carried is None and all(mode.writes for mode in modes) and self._touches_once():
            return []
        # Groups that all do the same need no separate look.
        alike = is_local and self._carried is None and all(map(_is_same_in_every_group, self._events))
        if alike and not self._scan(first_group_only=True):
            return []
        return self._scan(first_group_only=False)

    def _touches_once(self) -> bool:
        """Whether no cell is touched twice, as in most outputs. That is quicker to tell than who touches what."""
        found: list[Values] = []
        for stack in stacks(self._events):
            everyone = np.broadcast_to(np.True_, stack.events[0].layout.shape)
            found += (active(stack.mask, cells, everyone)[0] for cells in self._cells(stack))
        touched = np.zeros(len(self._storage.data), bool)
        for cells in found:
            touched[cells] = True
        return sum(each.size for each in found) == np.count_nonzero(touched)

    def _touches(self, *, writes: bool, first_group_only: bool) -> Iterator[list[Values]]:
        if rows := self._carried:
            chosen = self._judge.writes[rows.access] == writes
            yield [rows.cell[chosen], np.where(rows.copy > 0, ~rows.copy, rows.item)[chosen]]
        events = (each for each in self._events if each.access.mode.writes == writes)
        for stack in stacks(events, first_group_only=first_group_only):
            event = stack.events[0]
            items = event.layout.item[:1] if first_group_only else event.layout.item
            agents = items if event.copy is None else ~(items + (event.time << 32))
            for cells in self._cells(stack, first_group_only=first_group_only):
                yield active(stack.mask, cells, agents)

    def _scan(self, *, first_group_only: bool) -> list[Values]:
        """The cells that one work-item writes and another touches."""
        writes = list(self._touches(writes=True, first_group_only=first_group_only))
        if len(self._owners) < len(self._storage.data):
            self._owners = np.full(len(self._storage.data), _NOBODY)
        for cells, agents in writes:
            self._owners[cells] = agents
        found = []
        for cells, agents in chain(writes, self._touches(writes=False, first_group_only=first_group_only)):
            owners = self._owners.take(cells)
            if np.count_nonzero(foreign := (owners != agents) & (owners != _NOBODY)):
                found.append(cells[foreign])
        for cells, _ in writes:
            self._owners[cells] = _NOBODY
        return found

    def _rows(self, events: list[Event], contested: Values | None) -> Rows | None:
        tables = []
        if carried := self._carried:
            tables.append(carried if contested is None else carried.pick(contested[carried.cell]))
        self._judge.work += _STEPS_FOR_AN_EVENT * len(events)
        tabulator = Tabulator(self._storage.memory.fence_flags, self._judge.group_size)
        for event in events:
            access = self._judge.number(event.access)
            for part, cells in enumerate(self._cells_of(event)):
                chosen = np.True_ if contested is None else contested[cells]
                tabulator.add(event, access, part, cells, chosen if event.mask is None else chosen & event.mask)
        tables += map(self._judge.without_echoes, tabulator.rows())
        return concatenate(tables) if any(len(each.cell) for each in tables) else None

    def _touching(self, contested: Values) -> list[Event]:
        """At least the events that touch a contested cell, in order."""
        found: list[Event] = []
        for stack in stacks(self._events):
            if len(stack.events) == 1:
                found += stack.events
                continue
            hits = reduce(np.logical_or, (contested.take(cells, mode="clip") for cells in self._cells(stack)))
            found += compress(stack.events, (hits & stack.mask).any(axis=(1, 2)))
        return sorted(found, key=attrgetter("time"))

    def _search(self, rows: Rows | None) -> None:
        if rows is None:
            return
        self._judge.work += len(rows.cell) // _ROWS_FOR_A_STEP
        for part in by_cells(rows, _SEARCHED_AT_ONCE):
            self._search_cells(part)

    def _search_cells(self, rows: Rows) -> None:
        judge = self._judge
        interval = classes(rows.cell, rows.item // judge.group_size, rows.epoch)
        kept = representatives(classes(interval, rows.access), rows)
        pairs = [all_pairs(interval[kept], kept)]
        if self._storage.memory.space is ir.Space.GLOBAL:
            kept = kept[representatives(classes(rows.cell[kept], rows.access[kept]), rows.pick(kept))]
            pairs.append(all_pairs(rows.cell[kept], kept))
        if judge.has_finer_ordering:
            writes, atomic = judge.writes[rows.access], judge.atomic[rows.access]
            pairs.append(neighbouring_pairs(rows, writes & atomic, writes & ~atomic))
        events = {event.time: event for event in self._events}
        compared = 0
        for first, second in chain(*pairs):
            if compared > _PAIRS_AFTER_A_RACE and self._storage.memory in judge.plainly_racy:
                judge.is_sampled = True
                break
            judge.compare(self._storage, rows, first, second, events)
            compared += len(first) + _PAIRS_FOR_A_CALL


def _parted(events: list[Event], groups: Values) -> tuple[list[Event], list[Event]]:
    """What these groups did, and what the others did."""
    parts: tuple[list[Event], list[Event]] = [], []
    masks: dict[tuple[int, int], list[Values | None]] = {}  # most events share theirs
    for event in events:
        if (key := (id(event.mask), id(event.layout))) not in masks:
            inside = groups[event.layout.group]
            sides = (each if event.mask is None else each & event.mask for each in (inside, ~inside))
            masks[key] = [each if np.count_nonzero(each) else None for each in sides]
        mine, theirs = masks[key]
        if mine is None or theirs is None:
            parts[mine is None].append(event)
        else:
            parts[0].append(event._replace(mask=mine))
            parts[1].append(event._replace(mask=theirs))
    return parts


def _is_same_in_every_group(event: Event) -> bool:
    shapes = np.shape(event.index), () if event.mask is None else np.shape(event.mask)
    return not event.layout.is_packed and event.layout.home is None and all(shape[:1] in ((), (1,)) for shape in shapes)
