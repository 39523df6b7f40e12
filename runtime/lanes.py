"""Sets of work-items that run together, and their values.

A value is a NumPy scalar, or an array that broadcasts to its layout's shape, so uniform values stay cheap.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Values

Registers: TypeAlias = dict[int, Values]  # by slot; the negated slot holds its taint, if any
NO_TAINT = np.int64(0)
_COPIED_UP_TO = 4096  # positions; up to this, a copy is made faster than a view


@dataclass(eq=False, repr=False)
class Layout:
    """Which work-item each position holds: one row for each group, or one row of picked work-items."""

    group: Values  # counted within the batch
    lane: Values
    group_ids: Values  # in the launch, for each group of the batch
    group_size: int
    is_packed: bool = False
    home: Values | None = None  # the group whose local memory each one addresses, if that may be another's

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(np.broadcast(self.group, self.lane).shape)

    @cached_property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @cached_property
    def slot(self) -> Values:
        """Each work-item's number within the batch."""
        return self.group * self.group_size + self.lane

    @cached_property
    def item(self) -> Values:
        """Each work-item's number within the launch."""
        return self.group_ids[self.group] * self.group_size + self.lane

    def spread(self, value: Values) -> Values:
        return widened(value, self.shape)

    def first(self, chosen: Values) -> tuple[int, int]:
        """The first position at which `chosen` holds."""
        return divmod(int(np.argmax(self.spread(chosen))), self.shape[1])

    def position_of(self, item: int) -> tuple[int, int]:
        if item not in self._positions:
            self._positions[item] = self.first(self.item == item)
        return self._positions[item]

    @cached_property
    def _positions(self) -> dict[int, tuple[int, int]]:
        return {}


@dataclass(eq=False, slots=True)
class Cohort:
    """Work-items at one point in the program. What a register holds outside the mask is meaningless."""

    layout: Layout
    mask: Values | None  # None for every position
    registers: Registers
    partings: tuple[ir.If, ...] = ()  # the branches that split it from the rest

    def where(self, condition: Values) -> Values:
        return condition if self.mask is None else condition & self.mask

    def part(self, mask: Values, parting: ir.If | None = None) -> Cohort:
        partings = self.partings if parting is None or parting in self.partings else (*self.partings, parting)
        return Cohort(self.layout, mask, self.registers.copy(), partings)

    def count(self) -> int:
        if self.mask is None:
            return self.layout.size
        return int(np.count_nonzero(self.mask)) * self.layout.size // int(self.mask.size)

    def full_mask(self) -> Values:
        return self.layout.spread(np.True_ if self.mask is None else self.mask)

    def absorb(self, other: Cohort, live: Iterable[int]) -> None:
        assert self.mask is not None
        merged: Registers = {}
        for slot in live:
            mine, theirs = self.registers.get(slot, NO_TAINT), other.registers.get(slot, NO_TAINT)
            if mine is not theirs:
                merged[slot] = mine if _same_scalar(mine, theirs) else np.where(self.mask, mine, theirs)
            elif mine is not NO_TAINT:
                merged[slot] = mine
        mask = self.mask | other.mask
        self.mask, self.registers = None if np.count_nonzero(mask) == mask.size else mask, merged
        common = tuple(each for each in self.partings if each in other.partings)
        self.partings = common[:-1] if self.partings == other.partings else common


def _same_scalar(left: Values, right: Values) -> bool:
    return left.ndim == 0 and right.ndim == 0 and bool(left.tobytes() == right.tobytes())


class Packing:
    """A cohort's few active work-items, gathered into a row of their own."""

    def __init__(self, outer: Cohort, live: Iterable[int]) -> None:
        self._outer = outer
        self._positions = np.nonzero(outer.full_mask())
        layout = outer.layout
        packed = Layout(
            self._gather(layout.group), self._gather(layout.lane), layout.group_ids, layout.group_size, True
        )
        self._gathered = {
            slot: value if value.ndim == 0 else self._gather(value)
            for slot in live
            if (value := outer.registers.get(slot)) is not None
        }
        self.cohort = Cohort(packed, None, self._gathered.copy(), outer.partings)

    def _gather(self, value: Values) -> Values:
        return self._outer.layout.spread(value)[self._positions][None, :]

    def _scatter(self, value: Values) -> Values:
        result = np.zeros(self._outer.layout.shape, value.dtype)
        result[self._positions] = value[0]
        return result

    def unpack(self, cohort: Cohort, live: Iterable[int]) -> Cohort:
        registers: Registers = {}
        for slot in live:
            if (value := cohort.registers.get(slot)) is None:
                continue
            if value is self._gathered.get(slot):
                registers[slot] = self._outer.registers[slot]
            else:
                registers[slot] = value if value.ndim == 0 else self._scatter(value)
        return Cohort(self._outer.layout, self._scatter(cohort.full_mask()), registers, cohort.partings)


def widened(value: Values, shape: tuple[int, ...]) -> Values:
    if type(value) is np.ndarray and value.shape == shape:
        return value
    value = np.asarray(value)
    if value.shape == shape:
        return value
    if math.prod(shape) > _COPIED_UP_TO:
        return np.broadcast_to(value, shape)
    wide = np.empty(shape, value.dtype)
    wide[...] = value
    return wide


def active(mask: Values | None, *values: Values) -> list[Values]:
    """The values at the positions in `mask`, in one shape and in the order of the positions."""
    if mask is not None and mask.ndim == 3:
        return [widened(value, mask.shape)[mask] for value in values]
    shape = np.broadcast(*values, np.True_ if mask is None else mask).shape
    spread = [widened(value, shape) for value in values]
    if mask is None:
        return spread
    if mask.shape == shape:
        return [value[mask] for value in spread]
    if mask.shape == (1, shape[1]):
        columns = np.flatnonzero(mask)
        return [value[:, columns] for value in spread]
    mask = widened(mask, shape)
    return [value[mask] for value in spread]


def by_unit(values: Values, width: int, padding: Values) -> Values:
    """A (groups, lanes) array as (groups, units, lanes of a unit)."""
    groups, lanes = values.shape
    if lanes % width:
        values = np.pad(values, ((0, 0), (0, -lanes % width)), constant_values=padding)
    return values.reshape(groups, -1, width)


def by_lane(values: Values, width: int, lanes: int) -> Values:
    """The way back from `by_unit`. The last axis may be 1."""
    return np.broadcast_to(values, (*values.shape[:2], width)).reshape(len(values), -1)[:, :lanes]
