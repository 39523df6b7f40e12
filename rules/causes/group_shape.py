"""Overruns, races and unwritten reads that follow from a group which does not fit the kernel's arrays.

The replay names the first work-item that shows a hazard. If that is the one at which an array ends, or at which a row
runs into the next, the group is too large, and what only the work-items from there on do is a consequence.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanelint.model import ir
from lanelint.model.findings import CommonCause
from lanelint.model.hazards import OutOfBounds, Race, UninitializedRead, WorkItem
from lanelint.model.launch import Launch, ravel
from lanelint.rules.describe import Setting, sizes

_SHORTEST_ROW = 4  # neighbours that overlap by less have a wrong index, whatever the shape
_LEAST_SHORTFALL = 4 / 3  # an array that is only a little longer than the group has a halo


class _Edge(NamedTuple):
    """The arrays have room only for the ids below `bound`."""

    axis: int | None  # None for the linear id
    bound: int


def _id(item: WorkItem, axis: int | None, launch: Launch) -> int:
    return ravel(item.local, launch.local_size) if axis is None else item.local[axis]


def _extents(memory: ir.MemoryObject, length: int) -> tuple[int, ...]:
    return memory.shape or (length,)


def _edges_of_overrun(overrun: OutOfBounds, setting: Setting) -> Iterator[_Edge]:
    memory, item, launch = overrun.object, overrun.touch.item, setting.launch
    if memory.space is not ir.Space.LOCAL or not overrun.touch.access.mode.writes:
        return
    length, excess = overrun.size // memory.stride, (overrun.offset - overrun.size) // memory.stride
    axes: list[tuple[int | None, int]] = list(enumerate(launch.local_size))
    if any(item.local[1:]):
        axes.append((None, launch.group_size))
    for axis, size in axes:
        first = _id(item, axis, launch)
        if first < _SHORTEST_ROW or not (overrun.offset == -memory.stride or 0 <= excess < max(1, length // first)):
            continue
        has_one_each = any(first <= extent < min(size, 2 * first) for extent in (*_extents(memory, length), length))
        has_several_each = length % first == 0 and 2 * first <= size
        if has_one_each or has_several_each or first == length * setting.target.wave_size:
            yield _Edge(axis, first)


def _edges_of_race(race: Race, launch: Launch) -> Iterator[_Edge]:
    """Of two work-items that one statement gives the same element."""
    if race.first.access is not race.second.access or race.object.shape == ():
        return
    low, high = sorted((race.first.item.local, race.second.item.local))
    if low[0] == 0 and high[0] >= _SHORTEST_ROW and (low[1:] > high[1:] or not race.same_group):
        yield _Edge(0, high[0])
    elif race.same_group and race.object.space is ir.Space.LOCAL and low[0] == high[0]:
        yield from (_Edge(axis, 1) for axis in (1, 2) if (low[axis], high[axis]) == (0, 1))


class Misfit:
    def __init__(self, overruns: Sequence[OutOfBounds], races: Sequence[Race], setting: Setting) -> None:
        self._setting = setting
        self._edges = {edge for each in overruns for edge in _edges_of_overrun(each, setting)}
        self._edges |= {edge for each in races for edge in _edges_of_race(each, setting.launch)}

    def _is_surplus(self, item: WorkItem) -> bool:
        return any(_id(item, axis, self._setting.launch) >= bound for axis, bound in self._edges)

    def explains_overruns(self, overruns: Sequence[OutOfBounds]) -> bool:
        return all(self._is_surplus(each.touch.item) for each in overruns)

    def explains_races(self, races: Sequence[Race]) -> bool:
        """Surplus work-items share another's element. A read that merely meets a write lacks a barrier in any shape."""
        is_shared = any(not each.same_group or each.first.access is each.second.access for each in races)
        return is_shared and all(
            self._is_surplus(each.first.item) or self._is_surplus(each.second.item) for each in races
        )

    def explains_unwritten(self, reads: Sequence[UninitializedRead]) -> bool:
        if all(self._is_surplus(each.touch.item) for each in reads):
            return True
        # Only a group with several axes can be too large and too small at once.
        may_be_small = not self._edges or self._setting.launch.dimensions > 1
        return may_be_small and any(map(self._lies_past_group, reads))

    def _lies_past_group(self, read: UninitializedRead) -> bool:
        """Whether the element would be that of a work-item or wave which the group does not have."""
        launch, shape = self._setting.launch, read.object.shape or ()
        index = read.offset // read.object.stride
        if len(shape) == 1:
            waves = self._setting.target.waves_in(launch.group_size)
            if index == waves and shape[0] <= self._setting.target.wave_size:
                return True
            return index >= launch.group_size and shape[0] >= launch.group_size * _LEAST_SHORTFALL
        for extent in reversed(shape):
            index, subscript = divmod(index, extent)
            if any(1 < size <= subscript and extent >= size * _LEAST_SHORTFALL for size in launch.local_size):
                return True
        return False

    @property
    def cause(self) -> CommonCause:
        launch, words = self._setting.launch, self._setting.words
        group = f"a {words.group} of {sizes(launch.local_size, launch.dimensions)}"
        misfit = "is too large" if self._edges else "is too small"
        if launch.dimensions > 1:
            misfit = "has the wrong shape"
        return CommonCause(
            f"all these places have one cause: {group} {misfit} for the arrays",
            f"launch {words.group}s of the shape that the arrays are made for, or size the arrays for this one",
        )
