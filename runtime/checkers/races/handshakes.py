"""What each work-item knows to have happened, through releases that it observed by an atomic or a barrier's phase.

This is exact and slow, so only the kernels that have such releases pay for it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from lanelint.model.ir import WARPGROUP, Atomic, Queue, Scope
from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.pairs import classes
from lanelint.runtime.checkers.races.views import Views
from lanelint.runtime.lanes import by_unit

# Added to the number of a work-item or a barrier, these give the keys of a view.
_ATOMICS_OF, _WAVE_OF, _BARRIER, _COPIES_OF, _MATRICES_OF, _TENSORS_OF = (each << 56 for each in range(1, 7))
_EXCHANGES_FOR_A_STEP, _ENTRIES_FOR_A_STEP = 1, 10


def barrier_key(number: int) -> int:
    return _BARRIER + number


def queue_keys(queue: Queue, items: Values, group_size: int) -> Values:
    """Of the asynchronous accesses that these work-items have started in the queue."""
    if queue is Queue.MATRIX:
        return _MATRICES_OF + items - items % group_size % WARPGROUP
    return (_TENSORS_OF if queue is Queue.TENSOR else _COPIES_OF) + items


class _Released(NamedTuple):
    """For each work-item of the batch, its last release fence of some scope."""

    time: Values
    view: Values
    epoch: Values
    wave_epoch: Values


class Handshakes:
    """The handshakes that order one kind of memory.

    A view maps work-items, waves, queues and groups to the time before which their accesses are known.
    A work-item's atomics have a later time, since whoever observes a release also follows the atomic that carried it.
    """

    def __init__(self, wave_size: int) -> None:
        self._wave_size = wave_size
        self._known = Views()
        self._join = self._known.join
        self._published: dict[Hashable, dict[tuple[Scope, int], int]] = {}
        self._released: dict[Scope, _Released] = {}
        self._bridging: dict[Scope, _Released] = {}  # those that an atomic in the other kind of memory carries
        self._relayed: dict[int, int] = {}  # device-wide releases that a barrier passed to the whole group
        self._has_release = False
        self._exchanges = 0
        self._items: Values = None
        self.views: Values = None  # replaced, never changed: clocks refer to it

    @property
    def work(self) -> int:
        """So far, in the steps of a replay."""
        return self._exchanges // _EXCHANGES_FOR_A_STEP + self._known.compared // _ENTRIES_FOR_A_STEP

    def begin_batch(self, items: Values) -> None:
        self._items, self.views = items, np.zeros(items.shape, np.int64)
        self._released, self._bridging = (
            {scope: _Released(*np.zeros((4, *items.shape), np.int64)) for scope in Scope if scope} for _ in range(2)
        )
        self._relayed = {}

    def _view_of(self, rows: Values, times: Values, epochs: Values) -> int:
        """Of some groups, from a time for each of their work-items. A group's own entry stands for most of them."""
        items, by_group = self._items[rows], np.maximum(epochs, times.min(axis=1))
        later = times > by_group[:, None]
        view = dict(zip((~(items[:, 0] // items.shape[1])).tolist(), by_group.tolist(), strict=True))
        return self._known.new(view | dict(zip(items[later].tolist(), times[later].tolist(), strict=True)))

    def _join_all(self, views: Iterable[int]) -> int:
        return reduce(self._join, views, 0)

    def release(
        self, mask: Values, bridges: Values, scope: Scope, time: int, epoch: Values, wave_epoch: Values
    ) -> None:
        """An atomic in this kind of memory carries the release of those in `mask`; one in the other, of `bridges`."""
        self._has_release = True
        for releases, chosen in (self._released, mask), (self._bridging, bridges):
            for reach, released in releases.items():
                if reach <= scope:
                    for column, value in zip(released, (time, self.views, epoch, wave_epoch), strict=True):
                        np.copyto(column, value, where=chosen)

    def meet(self, mask: Values, width: int, since: Values) -> None:
        """The work-items in `mask` pass a barrier, in units of `width` lanes."""
        if width == mask.shape[1]:
            self._relay(mask, since)
        units, present = by_unit(self.views, width, 0), by_unit(mask, width, False)
        latest = np.where(present, units, 0).max(axis=2, keepdims=True)
        uneven = np.argwhere((present & (units != latest)).any(axis=2)).tolist()
        views = self.views.copy() if uneven else self.views
        for row, unit in uneven:
            lanes = unit * width + np.flatnonzero(present[row, unit])
            views[row, lanes] = self._join_all(sorted(set(views[row, lanes].tolist())))
        self.views = views

    def _relay(self, mask: Values, since: Values) -> None:
        released = self._released[Scope.DEVICE]
        fresh = mask & (released.time > since)
        for row in np.flatnonzero(fresh.any(axis=1)).tolist():
            chosen = fresh[row]
            own = self._view_of([row], np.where(chosen, released.time[row], 0)[None], released.epoch[row, chosen].max())
            parts = [self._relayed.get(row, 0), own, *np.unique(released.view[row, chosen]).tolist()]
            self._relayed[row] = self._join_all(parts)

    def joined(self, first: int, second: int, times: Mapping[int, int]) -> int:
        return self._join_all([first, second, self._known.new(times) if times else 0])

    def learnt_by(self, mask: Values) -> int:
        return self._join_all(sorted(set(self.views[mask].tolist())))

    def released_by(self, mask: Values, time: int, epoch: Values, wave_epoch: Values) -> int:
        """All that these work-items have done or learnt."""
        if self._exchanges:
            self._relay(mask, epoch)
        columns = (np.broadcast_to(each, mask.shape)[mask] for each in (time, epoch, wave_epoch))
        return self.joined(self.learnt_by(mask), 0, self._own_times(self._items[mask], *columns))

    def fenced_by(self, mask: Values) -> int:
        """The same, as it was at their last release fences."""
        released = self._released[Scope.GROUP]
        mask = mask & (released.time > 0)
        columns = (each[mask] for each in (released.time, released.epoch, released.wave_epoch))
        learnt = self._join_all(sorted(set(released.view[mask].tolist())))
        return self.joined(learnt, 0, self._own_times(self._items[mask], *columns))

    def _own_times(self, items: Values, times: Values, epochs: Values, wave_epochs: Values) -> dict[int, int]:
        """One entry stands for a wave that is there whole."""
        if not len(items):
            return {}
        waves, starts, counts = np.unique(self._wave_keys(items), return_index=True, return_counts=True)
        is_whole = counts == self._wave_size
        by_wave = np.where(is_whole, np.minimum.reduceat(times, starts), np.maximum.reduceat(wave_epochs, starts))
        alone = times > np.repeat(by_wave, counts)
        keys = np.concatenate([~(items[starts] // self._items.shape[1]), waves, items[alone]])
        values = np.concatenate([epochs[starts], by_wave, times[alone]])
        return dict(zip(keys.tolist(), values.tolist(), strict=True))

    def _wave_keys(self, items: Values) -> Values:
        return _WAVE_OF + items - items % self._items.shape[1] % self._wave_size

    def learn(self, mask: Values, view: int) -> None:
        views = self.views.copy()
        for old in sorted(set(views[mask].tolist())):
            views[mask & (self.views == old)] = self._join(old, view)
        self.views = views

    def all_know(self, mask: Values, key: int, time: int) -> bool:
        return all(self._known.time(view, key) >= time for view in set(self.views[mask].tolist()))

    def gather(self, mask: Values, epochs: Values) -> None:
        """The work-items in `mask` meet across groups. Each passes on what a fence or its group's barrier covers."""
        rows, times = mask.any(axis=1), np.where(mask, self._released[Scope.WAVE].time, 0)
        joined = self._join_all([self._view_of(rows, times[rows], epochs[rows]), *np.unique(self.views[mask]).tolist()])
        self.views = np.where(mask, joined, self.views)

    def exchange(
        self,
        slots: list[int],
        places: Sequence[Hashable],
        atomic: Atomic,
        writes: list[bool],
        now: int,
        releases_at: tuple[int, Values, Values] | None,
        *,
        is_foreign: bool,
    ) -> bool:
        """Atomics by the work-items `slots`, in turn. True if any of them learnt something.

        `releases_at` is the time and both epochs, if the atomic is itself a release.
        A foreign atomic is in the other kind of memory, and the language gives each kind an order of its own.
        """
        self._has_release |= bool(releases_at)
        if not self._has_release:
            return False
        self._exchanges += len(slots)
        size, fences = self._items.shape[1], self._bridging if is_foreign else self._released
        views, learnt = self.views.copy(), False
        for slot, place, changes in zip(slots, places, writes, strict=True):
            at = divmod(slot, size)
            item = int(self._items[at])
            audiences = {Scope.WAVE: item - at[1] % self._wave_size, Scope.GROUP: item // size, Scope.DEVICE: 0}
            reached = [audience for audience in audiences.items() if audience[0] <= atomic.access.scope]
            published = self._published.setdefault(place, {})
            if atomic.operation == "store":  # unlike an update, it passes no earlier release on
                published.clear()
            if atomic.target and published:
                view = self._join_all([int(views[at]), *(published.get(audience, 0) for audience in reached)])
                learnt |= view != views[at]
                views[at] = view
            for audience in reached[::-1] if changes else ():  # the widest first, which lets it share the most
                time, view, epoch, wave_epoch = (int(column[at]) for column in fences[audience[0]])
                if releases_at:
                    time, view = releases_at[0], int(views[at])
                    epoch, wave_epoch = int(releases_at[1][at]), int(releases_at[2][at])
                known = self._join(published.get(audience, 0), self._relayed.get(at[0], 0))
                if time > self._known.time(known, item):
                    times = {item: time, ~(item // size): epoch, _ATOMICS_OF + item: now + 1}
                    own = self._known.new(times | ({self._wave_keys(item): wave_epoch} if wave_epoch > epoch else {}))
                    known = self._join(self._join(known, view), own)
                if known:
                    published[audience] = known
        if learnt:
            self.views = views
        return learnt

    def orders(self, views: Values, items: Values, times: Values, is_atomic: Values) -> Values:
        """Whether each view knows of the access that the work-item made at that time."""
        is_known = np.zeros(len(views), bool)
        for keys in ~(items // self._items.shape[1]), self._wave_keys(items), items, items + is_atomic * _ATOMICS_OF:
            is_known[~is_known] = self.knows(views[~is_known], keys[~is_known], times[~is_known])
        return is_known

    def knows(self, views: Values, keys: Values, times: Values) -> Values:
        if not len(views):
            return np.zeros(0, bool)
        kinds = classes(views.astype(np.int64), np.unique(keys, return_inverse=True)[1])
        _, examples, inverse = np.unique(kinds, return_index=True, return_inverse=True)
        horizons = map(self._known.time, views[examples].tolist(), keys[examples].tolist())
        return times < np.fromiter(horizons, np.int64)[inverse]
