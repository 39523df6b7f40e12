"""Reports each access that leaves its object."""

from __future__ import annotations

from collections.abc import Hashable

from lanelint.model.hazards import Hazard, OutOfBounds
from lanelint.model.launch import Launch
from lanelint.model.scalars import Values
from lanelint.runtime.events import Execution, Listener
from lanelint.runtime.witnesses import touch_at


class BoundsChecker(Listener):
    def __init__(self, launch: Launch, hazards: dict[Hashable, Hazard]) -> None:
        self._launch = launch
        self._hazards = hazards

    def outside(self, execution: Execution, mask: Values, size: int) -> None:
        key = OutOfBounds, execution.access, execution.memory
        if key not in self._hazards:
            offset, touch = touch_at(self._launch, execution, execution.layout.first(mask))
            self._hazards[key] = OutOfBounds(execution.memory, offset, size, touch)
