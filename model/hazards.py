"""What the engines observe. Rules turn hazards into findings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from lanelint.model.ir import Access, Barrier, Fence, MemoryObject
from lanelint.model.launch import Launch, Triple
from lanelint.model.spans import Site


class WorkItem(NamedTuple):
    group: Triple
    local: Triple


Trips: TypeAlias = tuple[tuple[str, float], ...]  # the counters of the enclosing loops, outermost first


class Touch(NamedTuple):
    """One work-item making one access."""

    access: Access
    item: WorkItem
    trips: Trips


@dataclass(frozen=True)
class Race:
    """Two unordered accesses to one byte. `first` ran first in the replay."""

    object: MemoryObject
    offset: int
    first: Touch
    second: Touch
    same_wave: bool
    same_instant: bool  # one execution of one statement
    same_value: bool  # two plain stores of equal values
    fence: Fence | None  # between the two
    barrier: Barrier | None  # between the two, but ordering neither
    interval: Barrier | None  # the last barrier that ordered the object

    @property
    def same_group(self) -> bool:
        return self.first.item.group == self.second.item.group


@dataclass(frozen=True)
class MissingAcquire:
    """A handshake orders two accesses, but the second work-item has no acquire fence."""

    object: MemoryObject
    offset: int
    first: Touch
    second: Touch


@dataclass(frozen=True)
class Divergence:
    """`waiting` is at `barrier`, and `other` does not join it."""

    barrier: Barrier
    waiting: WorkItem
    other: WorkItem
    cause: str  # ended, elsewhere, trip or arguments
    elsewhere: Barrier | None = None
    branch: Site | None = None  # where the two parted


@dataclass(frozen=True)
class OutOfBounds:
    object: MemoryObject
    offset: int
    size: int  # of the object, in bytes
    touch: Touch


@dataclass(frozen=True)
class UninitializedRead:
    object: MemoryObject
    offset: int
    touch: Touch
    use: Site
    used_as: str  # branch, address or store


@dataclass(frozen=True)
class UncontendedAtomic:
    """Atomics on `object` that are proved never to meet another work-item's access."""

    object: MemoryObject
    accesses: tuple[Access, ...]


@dataclass(frozen=True)
class BadLaunch:
    launch: Launch
    required: Triple | None  # the attribute that it contradicts; None if its size is uneven


Hazard: TypeAlias = (
    Race | MissingAcquire | Divergence | OutOfBounds | UninitializedRead | UncontendedAtomic | BadLaunch
)
