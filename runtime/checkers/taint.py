"""Reports an undefined value where it is used, and traces it to the load or shuffle that gave it."""

from __future__ import annotations

from collections.abc import Hashable

from lanelint.model.hazards import AbsentLane, Hazard, UninitializedRead
from lanelint.model.launch import Launch
from lanelint.model.scalars import Values
from lanelint.model.spans import Site
from lanelint.runtime.events import POSITION_BITS, Execution, Listener, Shuffle
from lanelint.runtime.grid import work_item_at
from lanelint.runtime.lanes import Cohort
from lanelint.runtime.witnesses import touch_at


class TaintChecker(Listener):
    def __init__(self, launch: Launch, hazards: dict[Hashable, Hazard]) -> None:
        self._launch = launch
        self._hazards = hazards
        self._sources: dict[int, Execution | Shuffle] = {}

    def undefined(self, number: int, source: Execution | Shuffle) -> None:
        self._sources[number] = source

    def use(self, taint: Values, cohort: Cohort, site: Site, used_as: str) -> None:
        used = cohort.where(taint != 0)
        if not used.any():
            return
        first = int(cohort.layout.spread(taint)[cohort.layout.first(used)])
        number, place = divmod(first, 1 << POSITION_BITS)
        source = self._sources[number]
        row, lane = divmod(place, source.layout.shape[1])
        if isinstance(source, Shuffle):
            reader = work_item_at(self._launch, source.layout, (row, lane))
            absent = work_item_at(self._launch, source.layout, (row, int(source.source[row, lane])))
            self._hazards.setdefault((AbsentLane, source.site), AbsentLane(source.site, reader, absent, site))
        elif (key := (UninitializedRead, source.access)) not in self._hazards:
            offset, touch = touch_at(self._launch, source, (row, lane))
            self._hazards[key] = UninitializedRead(source.memory, offset, touch, site, used_as)
