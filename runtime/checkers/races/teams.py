"""Which lanes a wave's barriers order, where a barrier may name only some of them."""

from __future__ import annotations

import numpy as np

from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.pairs import Rows


class Teams:
    """Lanes that have ever met through partial masks, in any group, are one team. That errs towards silence."""

    def __init__(self, group_size: int, wave_size: int) -> None:
        self._wave_size = wave_size
        self._team = np.arange(group_size)
        self._whole_times: list[int] = []
        self._seen: set[tuple[int, int]] = set()  # the first lane of a wave, and a partial mask

    def meet(self, time: int, passing: Values, named: Values | None) -> None:
        whole = (1 << self._wave_size) - 1
        if named is None:
            self._whole_times.append(time)
            return
        firsts = (np.nonzero(passing)[1] // self._wave_size * self._wave_size).tolist()
        masks = (np.broadcast_to(named, passing.shape)[passing] & np.uint64(whole)).tolist()
        if whole in masks:
            self._whole_times.append(time)
        for first, mask in {each for each in zip(firsts, masks, strict=True) if each[1] != whole} - self._seen:
            self._seen.add((first, mask))
            wave = self._team[first : first + self._wave_size]
            joined = [team for lane, team in enumerate(wave.tolist()) if mask >> lane & 1]
            wave[np.isin(wave, joined)] = min(joined)

    @property
    def has_partial_masks(self) -> bool:
        return bool(self._seen)

    def have_met(self, a: Rows, b: Rows) -> Values:
        """For pairs of one wave: whether a barrier lies between the two accesses."""
        has_passed = b.wave_epoch > a.time
        if not self._seen:
            return has_passed
        before, after = (np.searchsorted(self._whole_times, time, side="right") for time in (a.time, b.wave_epoch))
        size = len(self._team)
        return has_passed & ((before < after) | (self._team[a.item % size] == self._team[b.item % size]))
