"""The state of one replay: memory, observers, budget and what has been seen so far."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import IntFlag
from typing import NamedTuple

import numpy as np

from lanelint.model import ir
from lanelint.model.global_sync import Ledger
from lanelint.model.hazards import AbsentLane, Hazard, Touch, UninitializedRead, WorkItem
from lanelint.model.launch import Scenario
from lanelint.model.scalars import Values
from lanelint.model.spans import Site
from lanelint.model.targets import Target
from lanelint.runtime.checkers.races.detector import Detector
from lanelint.runtime.checkers.races.judge import trips_at
from lanelint.runtime.grid import work_item
from lanelint.runtime.lanes import Cohort, Layout
from lanelint.runtime.memory.storage import Storage
from lanelint.runtime.survey import Survey

COUNTED_TRIPS = 8
_SLOT_BITS = 32
_MOST_POISON_SOURCES = 4096


class Went(IntFlag):
    """How the work-items went at a branch."""

    TRUE = 1
    FALSE = 2
    APART = 4  # within one group


@dataclass(eq=False, repr=False)
class Coverage:
    branches: dict[ir.If, int] = field(default_factory=dict)
    trips: dict[ir.Loop, int] = field(default_factory=dict)  # the most that each loop made, up to `COUNTED_TRIPS`
    reached: dict[ir.Statement, int] = field(default_factory=dict)  # with the most work-items that ran it at once
    last_loop: ir.Loop | None = None  # in which the budget ran out
    ended_groups: int = 0  # counted only if groups wait for each other


class BrokenAssumption(Exception):
    def __init__(self, assumption: ir.Assume) -> None:
        self.assumption = assumption


class Reading(NamedTuple):
    """One execution of an access, kept so that a witness can be given later."""

    memory: ir.MemoryObject
    access: ir.Access
    index: Values
    layout: Layout
    counters: tuple[tuple[str, Values], ...]


class Shuffling(NamedTuple):
    """One execution of a shuffle, kept for the same reason."""

    site: Site
    source: Values  # the lane of the group that each work-item read from
    layout: Layout


class Machine:
    def __init__(self, survey: Survey, scenario: Scenario, target: Target) -> None:
        self.survey = survey
        self.scenario = scenario
        self.target = target
        self.hazards: dict[Hashable, Hazard] = {}
        self.coverage = Coverage()
        self.ledger = Ledger(target.waves_in(scenario.launch.group_size))
        self.detector = Detector(survey, scenario.launch, target, self.hazards)
        self.storages: dict[ir.MemoryObject, Storage] = {}
        self.strays: set[ir.Access] = set()  # accesses through a pointer to no known object
        self.steps_left = 0
        self.weighs_steps = False  # whether a step that takes long counts as several
        self.overhead = 0  # of scheduling, in steps
        self.is_poisoned = False
        self._poison_sources: list[Reading | Shuffling] = []

    def work_item(self, layout: Layout, position: tuple[int, int]) -> WorkItem:
        return work_item(self.scenario.launch, int(layout.spread(layout.item)[position]))

    def touch(self, reading: Reading, position: tuple[int, int]) -> tuple[int, Touch]:
        """The byte offset that the work-item at `position` accessed, and who it was."""
        layout = reading.layout
        offset = int(layout.spread(reading.index)[position]) * reading.memory.grain
        return offset, Touch(
            reading.access, self.work_item(layout, position), trips_at(reading.counters, layout, position)
        )

    def new_poison(self, reading: Reading | Shuffling, unwritten: Values) -> Values | None:
        """A poison names the load and the position at which it met unwritten memory."""
        if len(self._poison_sources) == _MOST_POISON_SOURCES:
            return None
        self._poison_sources.append(reading)
        self.is_poisoned = True
        positions = np.arange(reading.layout.size).reshape(reading.layout.shape)
        return np.where(unwritten, len(self._poison_sources) << _SLOT_BITS | positions, 0)

    def use_poison(self, poison: Values | None, cohort: Cohort, site: Site, used_as: str) -> None:
        if poison is None:
            return
        used = cohort.where(poison != 0)
        if used.any():
            first = int(cohort.layout.spread(poison)[cohort.layout.first(used)])
            source, position = divmod(first, 1 << _SLOT_BITS)
            reading = self._poison_sources[source - 1]
            if isinstance(reading, Shuffling):
                at = divmod(position, reading.layout.shape[1])
                items = (self.work_item(reading.layout, each) for each in (at, (at[0], int(reading.source[at]))))
                self.hazards.setdefault(
                    (AbsentLane, reading.site), AbsentLane(reading.site, next(items), next(items), site)
                )
            elif (key := (UninitializedRead, reading.access)) not in self.hazards:
                offset, touch = self.touch(reading, divmod(position, reading.layout.shape[1]))
                self.hazards[key] = UninitializedRead(reading.memory, offset, touch, site, used_as)
