"""What a buffer holds before the kernel writes to it."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from lanelint.model.ir import MemoryObject
from lanelint.model.launch import FLOAT_PATTERNS, Fill
from lanelint.model.scalars import UNSIGNED, Scalar, Values

_FACTORS = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_ROUNDS = [(np.uint64(factor), np.uint64(shift)) for factor, shift in zip(_FACTORS, (30, 27, 31), strict=True)]


def _scrambled(positions: Values, seed: int) -> Values:
    """SplitMix64's finaliser."""
    x = positions.astype(np.uint64) + np.uint64(seed % (1 << 64))
    for factor, shift in _ROUNDS:
        x *= factor
        x ^= x >> shift
    return x


def digest(operands: Sequence[Values]) -> Values:
    """A position that is equal for equal operands. Its low bits differ if those of just one operand do."""
    total: Values = np.zeros((1, 1), np.int64)
    for operand in map(np.asarray, operands):
        total = total * 0x10001 + operand.view(UNSIGNED[operand.itemsize].dtype).astype(np.int64)
    return total


def generate(fill: Fill, name: str, positions: Values, type_: Scalar) -> Values:
    """The values of the scalars at `positions`."""
    if type_.kind == "pointer":
        return np.zeros(np.shape(positions), type_.dtype)
    if fill.pattern == "constant":
        return np.full(
            np.shape(positions), type_.of(fill.number if type_.is_float or abs(fill.number) < math.inf else 0)
        )
    if fill.pattern == "rising":
        return (fill.start + positions // fill.repeats * fill.number).astype(type_.dtype)
    if fill.pattern in FLOAT_PATTERNS.values():
        values = np.full(4, fill.number, np.float16 if fill.pattern == "half" else np.float32).view(type_.dtype)
        return np.asarray(values[positions % len(values)])
    noise = _scrambled(positions, zlib.crc32(f"{name}:{fill.number}".encode()) << 32)
    if fill.pattern == "small" or type_.kind == "bool":
        return (noise & np.uint64(min(15, type_.highest))).astype(type_.dtype)
    if type_.is_float:
        return ((noise >> np.uint64(11)) * 2.0**-51 - 2).astype(type_.dtype)
    return noise.astype(type_.dtype)


class Contents:
    """The first contents of an object, cell by cell, computed on demand."""

    def __init__(self, memory: MemoryObject, fill: Fill, elements: Mapping[int, float]) -> None:
        self._memory = memory
        self._fill = fill
        self._elements = elements
        self._cell = UNSIGNED[memory.grain].dtype
        self._starts = np.array([leaf.offset for leaf in memory.leaves])
        self._types = list(dict.fromkeys(leaf.type for leaf in memory.leaves))
        self._kinds = np.array([self._types.index(leaf.type) for leaf in memory.leaves])

    def cells(self, indices: Values) -> Values:
        memory = self._memory
        is_plain = len(self._types) == 1 and memory.stride == len(memory.leaves) * self._types[0].size
        if is_plain and self._types[0].size == memory.grain:
            return self._scalars(indices, self._types[0]).view(self._cell)
        if is_plain and self._types[0].size > memory.grain:
            type_ = self._types[0]
            positions, parts = np.divmod(indices, type_.size // memory.grain)
            bits = self._scalars(positions, type_).view(UNSIGNED[type_.size].dtype)
            return (bits >> (8 * memory.grain * parts).astype(bits.dtype)).astype(self._cell)
        offsets = np.reshape(indices, (-1, 1)) * memory.grain + np.arange(memory.grain)
        return self._bytes(offsets).view(self._cell).reshape(np.shape(indices))

    def _scalars(self, positions: Values, type_: Scalar) -> Values:
        values = generate(self._fill, self._memory.name, positions, type_)
        for position, number in self._elements.items():
            values = np.where(positions == position, type_.of(number), values)
        return values

    def _bytes(self, offsets: Values) -> Values:
        element, inside = np.divmod(offsets, self._memory.stride)
        leaf: Values = np.searchsorted(self._starts, inside, side="right") - 1
        within = inside - self._starts[leaf]
        result = np.zeros(offsets.shape, np.uint8)
        for kind, type_ in enumerate(self._types):
            chosen = (self._kinds[leaf] == kind) & (within < type_.size)
            positions = element[chosen] * len(self._starts) + leaf[chosen]
            bits = self._scalars(positions, type_).view(UNSIGNED[type_.size].dtype)
            result[chosen] = bits >> (8 * within[chosen]).astype(bits.dtype)
        return result
