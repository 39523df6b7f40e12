"""The state of one replay: its memory, its budget, and who listens to it."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from lanelint.model import ir
from lanelint.model.global_sync import Ledger
from lanelint.model.hazards import Hazard, WorkItem
from lanelint.model.launch import Scenario
from lanelint.model.scalars import Values
from lanelint.model.spans import Site
from lanelint.model.targets import Target
from lanelint.runtime.clusters import Clusters
from lanelint.runtime.events import POSITION_BITS, Execution, Listener, Shuffle
from lanelint.runtime.grid import work_item_at
from lanelint.runtime.lanes import Cohort, Layout
from lanelint.runtime.memory.storage import Storage
from lanelint.runtime.survey import Survey
from lanelint.runtime.sync.phases import Phases

_MOST_TAINT_SOURCES = 4096


class BrokenAssumption(Exception):
    def __init__(self, assumption: ir.Assume) -> None:
        self.assumption = assumption


class Machine:
    def __init__(self, survey: Survey, scenario: Scenario, target: Target) -> None:
        self.survey = survey
        self.scenario = scenario
        self.target = target
        self.events = Listener()
        self.hazards: dict[Hashable, Hazard] = {}  # barriers report their own
        self.ledger = Ledger(target.waves_in(scenario.launch.group_size))
        self.storages: dict[ir.MemoryObject, Storage] = {}
        self.strays: set[ir.Access] = set()  # accesses through a pointer to no known object
        self.leaps = dict(scenario.leaps)  # and those that the replay has chosen
        self.steps_left = 0
        self.weighs_steps = False  # whether a step that takes long counts as several
        self.overhead = 0  # of scheduling, in steps
        self.copies = 0  # asynchronous ones, so far
        self.clusters: Clusters | None = None  # of the batch, if they hold more than one group
        self.barriers = Phases()
        self.is_tainted = False
        self.undefined: set[ir.MemoryObject | None] = set()  # what gave undefined values; None for a shuffle
        self.splits: dict[ir.If, None] = {}  # the branches that have parted work-items, the latest last
        self._taint_sources = 0

    def close(self) -> None:
        """Its listeners and storages point back at it, so their arrays would wait for the garbage collector."""
        self.events, self.storages = Listener(), {}

    def work_item(self, layout: Layout, position: tuple[int, int]) -> WorkItem:
        return work_item_at(self.scenario.launch, layout, position)

    def charge(self, steps: int) -> None:
        """For a listener's work, or a storage's."""
        if self.weighs_steps:
            self.steps_left -= steps

    def new_taint(self, source: Execution | Shuffle, undefined: Values) -> Values | None:
        """A taint names its source, and the position at which that gave an undefined value."""
        self.undefined.add(source.memory if isinstance(source, Execution) else None)
        if self._taint_sources == _MOST_TAINT_SOURCES:
            return None
        self._taint_sources += 1
        self.is_tainted = True
        self.events.undefined(self._taint_sources, source)
        positions = np.arange(source.layout.size).reshape(source.layout.shape)
        return np.where(undefined, self._taint_sources << POSITION_BITS | positions, 0)

    def use_taint(self, taint: Values | None, cohort: Cohort, site: Site, used_as: str) -> None:
        if taint is not None:
            self.events.use(taint, cohort, site, used_as)
