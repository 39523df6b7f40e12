"""What the engines observe. Rules turn hazards into findings."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from lanelint.model.hardware import HardwareHazard
from lanelint.model.ir import Access, Barrier, Fence, MemoryObject, NamedBarrier, Signal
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


class Phase(NamedTuple):
    """One round of a barrier object, of a named barrier or of a cluster's barrier."""

    barrier: str  # in words
    number: int
    is_object: bool
    stage: int = 0  # among the barriers that one statement sets up
    stages: int = 1


class Link(NamedTuple):
    """The phase that would have told of an access, had the other work-item waited for it."""

    phase: Phase
    site: Site  # of the arrival or the copy
    is_relaxed: bool = False  # the arrival, which then publishes only what a fence has covered


class Race(NamedTuple):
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
    link: Link | None = None
    is_in_flight: bool = False  # whether the first is asynchronous, and its own work-item had not waited for it

    @property
    def same_group(self) -> bool:
        return self.first.item.group == self.second.item.group

    @property
    def is_across_trips(self) -> bool:
        """Whether a loop around both accesses is in different trips."""
        counters = dict(self.first.trips)
        return any(counters.get(name, value) != value for name, value in self.second.trips)


class MissingAcquire(NamedTuple):
    """A handshake orders two accesses, but the second work-item has no acquire fence."""

    object: MemoryObject
    offset: int
    first: Touch
    second: Touch


class MissingProxyFence(NamedTuple):
    """An asynchronous operation reads what `first` wrote. With no `first`, it uses registers that nothing fenced."""

    object: MemoryObject
    offset: int
    first: Touch | None
    second: Touch


class Outlived(NamedTuple):
    """`touch` is in the local memory of another group of the cluster, which may have ended by then."""

    object: MemoryObject
    offset: int
    touch: Touch
    owner: Triple


class Blocked(NamedTuple):
    """Work-items that wait for a phase, with what has come in it."""

    statement: Signal | NamedBarrier
    item: WorkItem
    phase: Phase
    expected: int
    arrived: int
    expected_bytes: int = 0
    landed_bytes: int = 0
    setup: Site | None = None
    arrivals: tuple[Site, ...] = ()  # in this phase
    missed: int = 0  # phases that ended since the last one that `item` saw


class Deadlock(NamedTuple):
    """Nobody can go on. The first wait is the likeliest to be at fault."""

    waits: tuple[Blocked, ...]
    is_surplus: bool = False  # the first is instead an arrival at a phase that expects no more


class Divergence(NamedTuple):
    """`waiting` is at `barrier`, and `other` does not join it."""

    barrier: Barrier
    waiting: WorkItem
    other: WorkItem
    cause: str  # ended, elsewhere, trip or arguments; for a mask also omitted
    elsewhere: Barrier | None = None
    branch: Site | None = None  # where the two parted


class EarlyReturn(NamedTuple):
    """`other` returned before `barrier`, which the language excuses."""

    barrier: Barrier
    other: WorkItem
    site: Site


class AbsentLane(NamedTuple):
    """`item` shuffled a value from a lane that took no part, and the value was used."""

    site: Site
    item: WorkItem
    source: WorkItem
    use: Site


class OutOfBounds(NamedTuple):
    object: MemoryObject
    offset: int
    size: int  # of the object, in bytes
    touch: Touch


class UninitializedRead(NamedTuple):
    object: MemoryObject
    offset: int
    touch: Touch
    use: Site
    used_as: str  # branch, address, store, print or barrier


class UncontendedAtomic(NamedTuple):
    """Atomics on `object` that are proved never to meet another work-item's access."""

    object: MemoryObject
    accesses: tuple[Access, ...]


class BadLaunch(NamedTuple):
    launch: Launch
    required: Triple | None  # the attribute that it contradicts; None if its size is uneven


Hazard: TypeAlias = (
    Race
    | MissingAcquire
    | MissingProxyFence
    | Outlived
    | Deadlock
    | Divergence
    | EarlyReturn
    | AbsentLane
    | OutOfBounds
    | UninitializedRead
    | UncontendedAtomic
    | BadLaunch
    | HardwareHazard
)
