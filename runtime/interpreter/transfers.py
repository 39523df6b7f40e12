"""Bulk transfers. The data moves at once, and the listeners hear that the access lasts until it is waited for."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Values
from lanelint.runtime.events import Execution, Region
from lanelint.runtime.interpreter.accesses import Port, Reached
from lanelint.runtime.interpreter.machine import Machine
from lanelint.runtime.interpreter.signals import barriers_at, end_if_complete
from lanelint.runtime.lanes import Cohort, Layout
from lanelint.runtime.memory.storage import Stop, Storage
from lanelint.runtime.sync.phases import Phased

_SMALLEST_BOX = 16  # bytes
_LARGEST = 1 << 20  # a barrier can count no more
_STEPS_FOR_A_REGION, _BYTES_FOR_A_STEP = 10, 2048


class _End(NamedTuple):
    port: Port
    cohort: Cohort
    reached: Reached


class _Words(NamedTuple):
    storage: Storage
    index: Values
    mask: Values | None
    engine: Cohort  # with a position for each word


def run_transfer(
    statement: ir.Transfer, ports: list[Port], cohort: Cohort, machine: Machine, values: list[Values]
) -> None:
    """`values` are the size and the map, as far as the statement has them."""
    layout, counted = cohort.layout, ports[-1:] if statement.barrier else []
    ends = [
        _End(each, each.at_home(cohort, machine), each.reach(cohort, machine)) for each in ports if each not in counted
    ]
    barriers = [each for port in counted for each in barriers_at(port, cohort, machine)]
    for row, lane in np.argwhere(cohort.full_mask()).tolist():
        if machine.steps_left < 0:
            raise Stop(f"the step budget ran out in the copy on line {ports[0].access.site.span.line}")
        size = int(layout.spread(values[0])[row, lane]) if statement.size else _SMALLEST_BOX
        if not 0 <= size <= _LARGEST:
            raise Stop(f"the copy on line {ports[0].access.site.span.line} is past the limit of {_LARGEST:,} bytes")
        machine.charge(_STEPS_FOR_A_REGION + size // _BYTES_FOR_A_STEP)
        barrier = next((each for each, lanes in barriers if lanes[row, lane]), None)
        regions = _move(statement, ends, (row, lane), size, barrier, machine) if size >= 4 else []
        if barrier and statement.size:
            barrier.landed_bytes += size
        elif barrier:
            barrier.unsized += [(int(layout.spread(values[-1])[row, lane]), each) for each in regions[-1:]]
        if barrier:
            end_if_complete(barrier, machine)


def _move(
    statement: ir.Transfer,
    ends: list[_End],
    position: tuple[int, int],
    size: int,
    barrier: Phased | None,
    machine: Machine,
) -> list[Region]:
    regions: list[Region] = []
    data: tuple[list[Values], list[Values | None]] = [np.uint32(0)], []
    for end in ends:
        if not (words := _words(end, position, size, machine)):
            continue
        storage, index, mask, engine = words
        if end.port.access is statement.source and statement.destination:
            data = end.port.fetch(storage, index, mask, engine, machine)
        elif statement.source and end.port.access.mode is ir.Mode.WRITE:
            end.port.put(storage, index, mask, engine, machine, *data)
        if end.port.access.mode.writes and not statement.size:
            storage.forget_unwritten()
        inside = index[0] if mask is None else index[mask]
        layout, spread = engine.layout, end.cohort.layout.spread
        alone = Layout(layout.group, layout.lane[:, :1], layout.group_ids, layout.group_size, True, layout.home)
        counters = tuple(
            (name, spread(value)[position]) for name, value in end.port.counters_in(end.cohort) if value is not None
        )
        regions.append(
            Region(Execution(storage.memory, end.port.access, inside[0], alone, counters), 4 * len(inside), barrier)
        )
        machine.events.transfer(regions[-1])
    return regions


def _words(end: _End, position: tuple[int, int], size: int, machine: Machine) -> _Words | None:
    """Those that one work-item's transfer covers, as far as they are within bounds."""
    outer, steps = end.cohort.layout, np.arange(size // 4)[None, :]
    for storage, index, mask in end.reached:
        if mask is None or outer.spread(mask)[position]:
            home = None if outer.home is None else outer.spread(outer.home)[position]
            group, lanes = np.array([[position[0]]]), np.full_like(steps, position[1])
            engine = Cohort(Layout(group, lanes, outer.group_ids, outer.group_size, True, home), None, {})
            wanted = outer.spread(index)[position] + steps * (4 // storage.memory.grain)
            confined = end.port.confine(storage, wanted, None, engine, machine)
            return confined and _Words(storage, *confined, engine)
    return None
