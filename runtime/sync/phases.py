"""The state of the barriers that count arrivals: objects in memory, named barriers, and those of clusters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from lanelint.model.hazards import Phase
from lanelint.model.scalars import Values
from lanelint.model.spans import Site

if TYPE_CHECKING:
    from lanelint.runtime.events import Region


@dataclass(eq=False, repr=False)
class Phased:
    number: int  # in the replay
    name: str
    row: int  # of its group in the batch
    expected: int  # arrivals in each phase
    setup: Site | None = None  # of an object
    ring: list[Phased] = field(default_factory=list)  # the barriers that the same statement sets up in its group
    is_global: bool = False
    phase: int = 0
    seen: Values = 0  # by work-item, how many phases it knows to have ended
    early: Values = False  # the work-items for whose next test the last phase's copies may still be under way
    # Of the current phase:
    arrived: int = 0
    dropped: int = 0
    expected_bytes: int = 0
    landed_bytes: int = 0
    arrivals: dict[Site, None] = field(default_factory=dict)
    unsized: list[tuple[int, Region]] = field(default_factory=list)  # copies by unknown maps, with each map's address
    owing: Values = False  # the work-items that added to it, and must still arrive if it is sure to wait for that

    @property
    def current(self) -> Phase:
        stage = next((at for at, each in enumerate(self.ring) if each is self), 0)
        return Phase(self.name, self.phase, bool(self.setup), stage, len(self.ring) or 1)

    @property
    def has_all_arrivals(self) -> bool:
        return self.arrived == self.expected

    @property
    def may_end(self) -> bool:
        """The copies of unknown size are taken to bring the bytes that are missing."""
        return self.has_all_arrivals and bool(self.unsized) and self.expected_bytes > self.landed_bytes

    def advance(self) -> None:
        if len({address for address, _ in self.unsized}) == 1:
            for _, region in self.unsized:
                region.size = max((self.expected_bytes - self.landed_bytes) // len(self.unsized), region.size)
        self.early = bool(self.landed_bytes or self.unsized)
        self.phase, self.expected = self.phase + 1, self.expected - self.dropped
        self.arrived = self.dropped = self.expected_bytes = self.landed_bytes = 0
        self.arrivals, self.unsized, self.owing = {}, [], False


class Phases:
    def __init__(self) -> None:
        self.depends_on_schedule = False
        self.stages = 0  # the most barriers that one statement has set up in a group
        self.by_place: dict[Hashable, Phased] = {}
        self.undecided: dict[Phased, None] = {}  # those that may end, the oldest first
        self._rings: dict[tuple[Site, int], list[Phased]] = defaultdict(list)
        self._count = 0

    def states(self) -> list[tuple[int, ...]]:
        """All that decides what each barrier does next."""
        return [
            (each.phase % 2 * bool(each.setup), each.expected, each.arrived, each.expected_bytes - each.landed_bytes)
            for each in self.by_place.values()
        ]

    def end_batch(self) -> None:
        """A copy that nobody has seen land may outlive its group's memory."""
        self.depends_on_schedule |= any(each.landed_bytes or np.any(each.early) for each in self.by_place.values())

    def begin_batch(self) -> None:
        self.by_place, self.undecided, self._rings = {}, {}, defaultdict(list)

    def new(self, place: Hashable, name: str, row: int, expected: int, setup: Site | None = None) -> Phased:
        self._count += 1
        old, barrier = self.by_place.get(place), Phased(self._count, name, row, expected, setup)
        if setup:
            barrier.ring = self._rings[setup, row]
            barrier.ring[:] = [*(each for each in barrier.ring if each is not old), barrier]
            self.stages = max(self.stages, len(barrier.ring))
        self.by_place[place] = barrier
        return barrier
