"""Which lanes a wave's barriers order, where a barrier may name only some of them."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.pairs import Rows, classes

_MOST_LOOKS = 20_000  # at meetings; past these, any meeting counts as a whole one, which errs towards silence


class _Meeting(NamedTuple):
    group_ids: Values
    passing: Values
    masks: Values | None  # None if each wave meets whole


class Teams:
    """Lanes are ordered by a chain of meetings, each of which shares a lane with the one before."""

    def __init__(self, group_size: int, wave_size: int) -> None:
        self.has_partial_masks = False
        self._group_size = group_size
        self._wave_size = wave_size
        self._whole = np.uint64((1 << min(wave_size, 64)) - 1)  # wider sub-groups take no masks
        self._times: list[int] = []
        self._meetings: list[_Meeting] = []
        self._looks_left = _MOST_LOOKS

    def meet(self, time: int, group_ids: Values, passing: Values, named: Values | None) -> None:
        masks = None if named is None else np.broadcast_to(named & self._whole, passing.shape)
        is_partial = masks is not None and bool(np.any(passing & (masks != self._whole)))
        self.has_partial_masks |= is_partial
        self._times.append(time)
        self._meetings.append(_Meeting(group_ids, passing, masks if is_partial else None))

    def have_met(self, a: Rows, b: Rows, same_wave: Values) -> Values:
        """For the pairs of one wave: whether a barrier lies between the two accesses."""
        met = same_wave & (b.wave_epoch > a.time)
        if not self.has_partial_masks or not len(pairs := np.flatnonzero(met)):
            return met
        lanes = [each.item[pairs] % self._group_size % self._wave_size for each in (a, b)]
        waves = a.item[pairs] - lanes[0]
        starts, ends = (np.searchsorted(self._times, each[pairs], side="right") for each in (a.time, b.wave_epoch))
        kinds = classes(waves, starts, ends)
        order = np.argsort(kinds, kind="stable")
        for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
            if self._looks_left <= 0:
                break
            heard = self._heard(int(waves[alike[0]]), self._meetings[starts[alike[0]] : ends[alike[0]]])
            met[pairs[alike]] = heard[lanes[1][alike]] >> lanes[0][alike].astype(np.uint64) & np.uint64(1) != 0
        return met

    def _heard(self, first_item: int, meetings: list[_Meeting]) -> Values:
        """For each lane of a wave, the lanes that it has heard from after these meetings."""
        group, first = divmod(first_item, self._group_size)
        heard = np.uint64(1) << np.arange(min(self._wave_size, self._group_size - first), dtype=np.uint64)
        lanes = slice(first, first + len(heard))
        for group_ids, passing, masks in meetings:
            self._looks_left -= 1
            row = bisect_right(group_ids, group) - 1
            if row < 0 or group_ids[row] != group:
                continue
            here = passing[row, lanes]
            teams = [here] if masks is None else [here & (masks[row, lanes] == m) for m in set(masks[row, lanes][here])]
            for team in teams:
                heard[team] = np.bitwise_or.reduce(heard[team])
            if np.all(heard == np.bitwise_or.reduce(heard)):
                break
        return heard
