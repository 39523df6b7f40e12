"""Ordering through a release fence and an atomic that another work-item observes.

This is exact and slow, so only kernels that have both pay for it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from lanelint.model.ir import Atomic, Scope
from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.views import Views

_ATOMICS_OF = 1 << 60  # added to a work-item's key
_EXCHANGES_FOR_A_STEP, _ENTRIES_FOR_A_STEP = 1, 10


class _Released(NamedTuple):
    """For each work-item of the batch, its last release fence of some scope."""

    time: Values
    view: Values
    epoch: Values


class Handshakes:
    """The handshakes that order one kind of memory.

    A view maps work-items, and the complements of groups, to the time before which their accesses are known.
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
            {scope: _Released(*np.zeros((3, *items.shape), np.int64)) for scope in Scope if scope} for _ in range(2)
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

    def release(self, mask: Values, bridges: Values, scope: Scope, time: int, epoch: Values) -> None:
        """An atomic in this kind of memory carries the release of those in `mask`; one in the other, of `bridges`."""
        self._has_release = True
        for releases, chosen in (self._released, mask), (self._bridging, bridges):
            for reach, released in releases.items():
                if reach <= scope:
                    for column, value in zip(released, (time, self.views, epoch), strict=True):
                        np.copyto(column, value, where=chosen)

    def meet(self, mask: Values, width: int, since: Values) -> None:
        """The work-items in `mask` pass a barrier, in units of `width` lanes."""
        released, size = self._released[Scope.DEVICE], mask.shape[1]
        fresh = mask & (released.time > since) & (width == size)
        for row in np.flatnonzero(fresh.any(axis=1)).tolist():
            chosen = fresh[row]
            own = self._view_of([row], np.where(chosen, released.time[row], 0)[None], released.epoch[row, chosen].max())
            parts = [self._relayed.get(row, 0), own, *np.unique(released.view[row, chosen]).tolist()]
            self._relayed[row] = self._join_all(parts)
        views = self.views.copy()
        for row in np.flatnonzero((mask & (views != 0)).any(axis=1)).tolist():
            for start in range(0, size, width):
                unit = views[row, start : start + width]
                if mask[row, start]:
                    unit[:] = self._join_all(np.unique(unit).tolist())
        self.views = views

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
        releases_at: tuple[int, Values] | None,
        *,
        is_foreign: bool,
    ) -> bool:
        """Atomics by the work-items `slots`, in turn. True if any of them learnt something.

        `releases_at` is the time and the epochs, if the atomic is itself a release.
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
                time, view, epoch = (int(column[at]) for column in fences[audience[0]])
                if releases_at:
                    time, view, epoch = releases_at[0], int(views[at]), int(releases_at[1][at])
                known = self._join(published.get(audience, 0), self._relayed.get(at[0], 0))
                if time > self._known.time(known, item):
                    own = self._known.new({item: time, ~(item // size): epoch, _ATOMICS_OF + item: now + 1})
                    known = self._join(self._join(known, view), own)
                if known:
                    published[audience] = known
        if learnt:
            self.views = views
        return learnt

    def orders(self, views: Values, items: Values, times: Values, is_atomic: Values) -> Values:
        """Whether each view knows of the access that the work-item made at that time."""
        size = self._items.shape[1]
        is_known, order = np.zeros(len(views), bool), np.argsort(views, kind="stable")
        for chosen in np.split(order, np.flatnonzero(np.diff(views[order])) + 1):
            view = int(views[chosen[0]])
            for keys in ~(items[chosen] // size), items[chosen], items[chosen] + is_atomic[chosen] * _ATOMICS_OF:
                unsettled = ~is_known[chosen]  # a group's entry settles most
                distinct, inverse = np.unique(keys[unsettled], return_inverse=True)
                horizons = np.array([self._known.time(view, key) for key in distinct.tolist()], np.int64)
                is_known[chosen[unsettled]] = times[chosen[unsettled]] < horizons[inverse]
        return is_known
