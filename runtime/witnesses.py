"""Picks one work-item out of an event, to show in a finding."""

from __future__ import annotations

from lanelint.model.hazards import Touch, Trips
from lanelint.model.launch import Launch
from lanelint.runtime.events import Counters, Execution
from lanelint.runtime.grid import work_item_at
from lanelint.runtime.lanes import Layout


def trips_at(counters: Counters, layout: Layout, position: tuple[int, int]) -> Trips:
    held = ((name, value) for name, value in counters if value is not None)
    return tuple((name, (layout.spread(value)[position] if value.ndim else value).item()) for name, value in held)


def touch_at(launch: Launch, execution: Execution, position: tuple[int, int]) -> tuple[int, Touch]:
    """The byte offset that the work-item at `position` accessed, and who it was."""
    layout = execution.layout
    offset = int(layout.spread(execution.index)[position]) * execution.memory.grain
    item = work_item_at(launch, layout, position)
    return offset, Touch(execution.access, item, trips_at(execution.counters, layout, position))
