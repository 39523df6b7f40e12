"""Decides whether two accesses to one cell race, and describes those that do."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from lanelint.model import ir
from lanelint.model.hazards import Hazard, Link, MissingAcquire, MissingProxyFence, Race, Touch, Trips
from lanelint.model.launch import Launch
from lanelint.model.scalars import FLOAT, Values
from lanelint.model.targets import Target
from lanelint.runtime.checkers.races.clock import NEVER, Event, Operation
from lanelint.runtime.checkers.races.handshakes import Handshakes, barrier_key, queue_keys
from lanelint.runtime.checkers.races.pairs import Rows, classes
from lanelint.runtime.checkers.races.phases import PhaseOrder
from lanelint.runtime.checkers.races.proxies import ProxyFences
from lanelint.runtime.checkers.races.teams import Teams
from lanelint.runtime.grid import work_item
from lanelint.runtime.memory.storage import Storage
from lanelint.runtime.witnesses import trips_at

_MAGNITUDE, _INFINITY = 0x7FFFFFFF, 0x7F800000
_MANY_ROWS = 4096


class Judge:
    def __init__(
        self,
        accesses: Sequence[ir.Access],
        launch: Launch,
        target: Target,
        hazards: dict[Hashable, Hazard],
        *,
        has_finer_ordering: bool,
    ) -> None:
        self.work = 0  # spent on exact comparisons, in the steps of a replay
        self.group_size = launch.group_size
        # Whether anything but whole-group barriers bears on the order of two accesses.
        self.has_finer_ordering = has_finer_ordering or target.lockstep
        self.writes = np.array([access.mode.writes for access in accesses], bool)
        self.atomic = np.array([access.mode.is_atomic for access in accesses], bool)
        self.barriers: dict[int, ir.Barrier] = {}  # by time
        self.fences: dict[int, ir.Fence] = {}  # by time
        self.teams = Teams(launch.group_size, target.wave_size)
        self.operations: dict[int, Operation] = {}
        self.proxy_fences = ProxyFences(accesses, launch.group_size)
        self.handshakes: dict[int, Handshakes] = {}  # by fence flags
        self.phases = PhaseOrder(self.handshakes, target.wave_size)
        self.abandoned: dict[int, int] = {}  # groups that diverged, and when
        self.plainly_racy: set[ir.MemoryObject] = set()  # with a race between waves that is not benign
        self.is_sampled = False  # more races on those objects, or more benign ones, may have been passed over
        self._accesses = accesses
        self._numbers = {access: number for number, access in enumerate(accesses)}
        self._volatile = np.array([access.volatile or access.mode.is_atomic for access in accesses], bool)
        self._updates = np.array([access.is_update for access in accesses], bool)
        self._group_copies = np.array([access.is_group_copy for access in accesses], bool)
        self._other_proxy = self.proxy_fences.is_other_proxy
        self._in_order = np.array([access.queue is ir.Queue.TENSOR for access in accesses], bool)
        self._floats = np.array([access.type is FLOAT for access in accesses], bool)
        self._scopes = np.array([access.scope for access in accesses], int)
        self._launch = launch
        self._target = target
        self._hazards = hazards

    def number(self, access: ir.Access) -> int:
        return self._numbers[access]

    def without_echoes(self, rows: Rows) -> Rows:
        """Of adjacent lanes that load one cell at once and are ordered alike, the first and the last speak for all."""
        if len(rows.cell) < _MANY_ROWS or self.handshakes or self.teams.has_partial_masks:
            return rows
        waves = rows.item - rows.item % self.group_size % self._target.wave_size
        is_repeat = ~(self.writes | self.atomic)[rows.access[1:]] & (rows.copy[1:] == 0)
        for column in rows.cell, rows.time, waves, rows.epoch, rows.wave_epoch, rows.barrier:
            is_repeat &= column[1:] == column[:-1]
        is_echo = is_repeat[:-1] & is_repeat[1:]
        return rows.pick(np.concatenate(([True], ~is_echo, [True]))) if is_echo.any() else rows

    def compare(self, storage: Storage, rows: Rows, first: Values, second: Values, events: Mapping[int, Event]) -> None:
        """`first` and `second` are positions in `rows`, the earlier in `first`."""
        conflicts = self.writes[rows.access[first]] | self.writes[rows.access[second]]
        conflicts &= (rows.item[first] != rows.item[second]) | (rows.copy[first] != rows.copy[second])
        # Between batches, the order is that of a run in which all groups keep pace.
        swapped = rows.time[first] - rows.started[first] > rows.time[second] - rows.started[second]
        a, b = (rows.pick(np.where(swapped, x, y)[conflicts]) for x, y in ((second, first), (first, second)))
        same_group = a.item // self.group_size == b.item // self.group_size
        waves = (each.item % self.group_size // self._target.wave_size for each in (a, b))
        # Once its own work-item has waited for an asynchronous access, it is as if that had made it then.
        ended = a._replace(time=self._ends(a)) if self.operations else a
        is_over = (a.copy == 0) | (ended.time < b.time)
        are_own = ~self._group_copies[a.access] & ~self._group_copies[b.access]
        same_wave = same_group & np.equal(*waves) & is_over & are_own
        fenced = is_over & (b.fence - b.started > ended.time - a.started)
        races = ~self._ordered(ended, b, same_group, same_wave, fenced)
        if handshakes := self.handshakes.get(storage.memory.fence_flags):
            shaken = races & (b.view != 0)
            if shaken.any():
                shaken[shaken] = self._is_known(handshakes, a.pick(shaken), ended.time[shaken], b.view[shaken])
            races &= ~shaken
            for at in np.flatnonzero(shaken & (b.unfenced != 0) & ~self.atomic[b.access])[:1]:
                offset, *touches = self._describe(storage, a, b, at, events)
                self._hazards.setdefault(
                    (MissingAcquire, storage.memory), MissingAcquire(storage.memory, offset, *touches)
                )
        for at in self.proxy_fences.unfenced(storage.memory, a, b, ~races):
            if (unfenced := (MissingProxyFence, storage.memory, int(b.access[at]))) not in self._hazards:
                self._hazards[unfenced] = MissingProxyFence(storage.memory, *self._describe(storage, a, b, at, events))
        if not races.any():
            return
        plain_stores = [
            self.writes[each.access] & ~self.atomic[each.access] & ~(self._updates | self._other_proxy)[each.access]
            for each in (a, b)
        ]
        same_value = plain_stores[0] & plain_stores[1] & ((a.value == b.value) | self._is_nan(a) & self._is_nan(b))
        if (races & ~same_value & ~same_wave).any():
            self.plainly_racy.add(storage.memory)
        same_instant = a.time == b.time
        passed = same_group & (b.barrier > ended.time)
        kinds = a.access, b.access, same_group, same_wave, same_instant, same_value, fenced, passed
        traits = [column[races].astype(np.int64) for column in kinds]
        positions = np.flatnonzero(races)
        _, examples = np.unique(classes(*traits), return_index=True)
        for example in examples:
            key, at = (storage.memory, *(int(column[example]) for column in traits)), positions[example]
            if key not in self._hazards:
                link = self._link(
                    int(a.item[at]), int(a.time[at]), int(a.copy[at]), int(b.time[at]), is_over=bool(is_over[at])
                )
                fence = self.fences.get(int(b.fence[at])) if fenced[at] and not link else None
                if fence and fence.scope >= ir.Scope.DEVICE and not same_group[at]:  # the fault is the other side's
                    since = (each for time, each in self.fences.items() if a.time[at] < time < b.fence[at])
                    fence = next((each for each in since if each.scope < ir.Scope.DEVICE), fence)
                self._hazards[key] = Race(
                    storage.memory,
                    *self._describe(storage, a, b, at, events),
                    same_wave=bool(same_wave[at]),
                    same_instant=bool(same_instant[at]),
                    same_value=bool(same_value[at]),
                    fence=fence,
                    barrier=self.barriers.get(int(b.barrier[at])) if passed[at] and not link else None,
                    interval=self.barriers.get(int(b.epoch[at])),
                    link=link,
                    is_in_flight=not is_over[at],
                )

    def _by_operation(self, rows: Rows) -> Iterator[tuple[Operation, Values]]:
        asynchronous = np.flatnonzero(rows.copy)
        asynchronous = asynchronous[np.argsort(rows.copy[asynchronous], kind="stable")]
        for chosen in np.split(asynchronous, np.flatnonzero(np.diff(rows.copy[asynchronous])) + 1):
            if len(chosen):
                yield self.operations[int(rows.copy[chosen[0]])], chosen

    def _ends(self, rows: Rows) -> Values:
        times = rows.time.astype(np.int64)
        for operation, chosen in self._by_operation(rows):
            if (done := operation.done) is None:
                times[chosen] = NEVER
            else:
                group, lane = np.divmod(rows.item[chosen], self.group_size)
                times[chosen] = done[operation.group_ids.searchsorted(group), lane % done.shape[1]]
        return times

    def _is_known(self, handshakes: Handshakes, rows: Rows, ends: Values, views: Values) -> Values:
        """Whether each view knows that the access has ended, from its work-item or from its queue."""
        is_known = handshakes.orders(views, rows.item, ends, self.atomic[rows.access])
        keys = np.zeros(len(views), np.int64)
        for operation, chosen in self._by_operation(rows):
            if operation.barrier:
                keys[chosen] = barrier_key(operation.barrier)
            elif operation.queue in (ir.Queue.COPIES, ir.Queue.MATRIX, ir.Queue.TENSOR):
                keys[chosen] = queue_keys(operation.queue, rows.item[chosen], self.group_size)
        open_ = ~is_known & (keys != 0)
        is_known[open_] = handshakes.knows(views[open_], keys[open_], rows.time[open_])
        return is_known

    def _link(self, item: int, time: int, number: int, until: int, *, is_over: bool) -> Link | None:
        operation = self.operations.get(number)
        if operation and operation.link:
            return operation.link
        is_own = not operation or is_over or operation.queue is ir.Queue.MATRIX
        return self.phases.link_after(item, time, operation.queue if operation and not is_own else None, until)

    def _is_nan(self, rows: Rows) -> Values:
        """Which NaN a sum gives may depend on the order of its terms, and none is worth more than another."""
        return self._floats[rows.access] & (rows.value & _MAGNITUDE > _INFINITY)

    def _ordered(self, a: Rows, b: Rows, same_group: Values, same_wave: Values, fenced: Values) -> Values:
        ordered = same_group & (b.epoch > a.time)
        ordered |= self.teams.have_met(a, b, same_wave & ~ordered)
        needed = np.where(same_wave, ir.Scope.WAVE, np.where(same_group, ir.Scope.GROUP, ir.Scope.DEVICE))
        in_scope = np.minimum(self._scopes[a.access], self._scopes[b.access]) >= needed
        ordered |= self.atomic[a.access] & self.atomic[b.access] & in_scope
        if self._target.lockstep:
            kept_in_order = fenced | (self._volatile[a.access] & self._volatile[b.access])
            ordered |= same_wave & (a.time != b.time) & kept_in_order
        if self.operations:
            is_own = (a.item == b.item) & ~self._group_copies[b.access]
            ordered |= (is_own | same_group & self._group_copies[a.access]) & (a.time < b.time)
            ordered |= is_own & self._in_order[a.access] & self._in_order[b.access]
        if self.abandoned:
            # What a group does once it has diverged is undefined, and no fault of its own.
            groups, since = np.array(sorted(self.abandoned.items())).T
            for each in a, b:
                at = groups.searchsorted(each.item // self.group_size) % len(groups)
                ordered |= (groups[at] == each.item // self.group_size) & (
                    np.where(each.copy, each.copy, each.time) > since[at]
                )
        return ordered

    def _describe(
        self, storage: Storage, a: Rows, b: Rows, at: int, events: Mapping[int, Event]
    ) -> tuple[int, Touch, Touch]:
        def touch(rows: Rows) -> Touch:
            item, event = int(rows.item[at]), events.get(int(rows.time[at]))
            trips: Trips = ()
            if event and event.counters:  # a folded log has forgotten its events
                trips = trips_at(event.counters, event.layout, event.layout.position_of(item))
            return Touch(self._accesses[rows.access[at]], work_item(self._launch, item), trips)

        return storage.index_of(int(a.cell[at])) * storage.memory.grain, touch(a), touch(b)
