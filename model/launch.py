"""One concrete run of a kernel: its launch and its inputs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from lanelint.model.scalars import Values

Triple: TypeAlias = tuple[int, int, int]
BranchName: TypeAlias = tuple[int, int]  # its line, and which of the branches on that line it is, from 1


def triple(sizes: Sequence[int]) -> Triple:
    x, y, z = (*sizes, 1, 1, 1)[:3]
    return x, y, z


def unravel(linear: Values, extents: Triple) -> tuple[Values, Values, Values]:
    return linear % extents[0], linear // extents[0] % extents[1], linear // (extents[0] * extents[1])


def ravel(position: Sequence[int], extents: Triple) -> int:
    return position[0] + extents[0] * (position[1] + extents[1] * position[2])


class Launch(NamedTuple):
    local_size: Triple
    global_size: Triple
    dimensions: int

    @classmethod
    def of_groups(cls, local_size: Sequence[int], num_groups: Sequence[int]) -> Launch:
        sizes = [size * count for size, count in zip(triple(local_size), triple(num_groups), strict=True)]
        return cls(triple(local_size), triple(sizes), max(len(local_size), len(num_groups)))

    @property
    def num_groups(self) -> Triple:
        return triple([-(-total // size) for total, size in zip(self.global_size, self.local_size, strict=True)])

    @property
    def group_size(self) -> int:
        return math.prod(self.local_size)

    @property
    def group_count(self) -> int:
        return math.prod(self.num_groups)

    @property
    def is_even(self) -> bool:
        """Whether every group is full."""
        return all(total % size == 0 for total, size in zip(self.global_size, self.local_size, strict=True))


class Fill(NamedTuple):
    """Contents for a buffer of unknown size, as a function of the position.

    `pattern` is random (any value), small (0 to 15), constant (`number`) or rising (in steps of `number`).
    For the first two, `number` is the seed. With half or float, the bytes repeat `number` in that type.
    """

    pattern: str
    number: float
    # Of rising values. No flag states these, so they serve only to excuse a fault.
    start: int = 0
    repeats: int = 1

    def __str__(self) -> str:
        return f"{self.pattern}:{self.number}"


FILL_PATTERNS = ("random", "small", "constant", "rising")
FLOAT_PATTERNS = {2: "half", 4: "float"}  # by the size of the type
ZEROS = Fill("constant", 0)
IMAGE_CHANNELS = 4


class Array(NamedTuple):
    """Contents for a buffer of known size."""

    data: Values
    path: str = ""  # of the file that it came from


@dataclass(frozen=True)
class Scenario:
    """Everything that a replay depends on. Flags can express all of it, so that a witness can be rerun."""

    launch: Launch
    scalars: Mapping[str, float] = field(default_factory=dict)
    buffers: Mapping[str, Fill | Array] = field(default_factory=dict)
    # Single values laid over a fill: buffer, then index counted in the buffer's scalars.
    elements: Mapping[str, Mapping[int, float]] = field(default_factory=dict)
    local_bytes: Mapping[str, int] = field(default_factory=dict)
    groups: tuple[int, ...] | None = None  # linear ids of the groups to run; None for all
    opaque_results: Fill = ZEROS  # what functions with no body return, by work-item
    waived: frozenset[int] = frozenset()  # the lines whose assertions are not checked
    # The lines of the loops whose middle trips are left out, each with the trips that must run all the same.
    leaps: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    steered: Mapping[BranchName, bool] = field(default_factory=dict)  # the ways that branches on data are made to go
