"""Operations on barrier objects. Copies land at once, so a phase ends as soon as its arrivals and bytes add up."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import numpy as np

from lanelint.model import ir
from lanelint.model.hazards import Blocked, Deadlock, UninitializedRead
from lanelint.model.scalars import Values
from lanelint.runtime.events import Execution
from lanelint.runtime.interpreter.accesses import Port
from lanelint.runtime.interpreter.machine import Machine
from lanelint.runtime.lanes import Cohort, Layout
from lanelint.runtime.memory.storage import Stop
from lanelint.runtime.sync.phases import Phased
from lanelint.runtime.witnesses import touch_at

_STEPS_FOR_A_BARRIER = 10


class _Place(NamedTuple):
    execution: Execution
    cell: int
    lanes: Values  # that name it


def _places(port: Port, cohort: Cohort, machine: Machine, count: Values | None = None) -> Iterator[_Place]:
    """Announces the access. With a `count`, it is the store that sets the barriers up."""
    cohort = port.at_home(cohort, machine)
    layout = cohort.layout
    for storage, wanted, lanes in port.reach(cohort, machine):
        if not (confined := port.confine(storage, wanted, lanes, cohort, machine)):
            continue
        index, mask = confined
        stored = None if count is None else port.put(storage, index, mask, cohort, machine, [np.uint64(count)], [])
        port.announce(storage, index, mask, cohort, machine, stored)
        cells = layout.spread(storage.locate(index, storage.owner(layout), mask))
        present = layout.spread(np.True_ if mask is None else mask)
        for cell in sorted(set(cells[present].tolist())):
            machine.charge(_STEPS_FOR_A_BARRIER)
            yield _Place(port.execution(storage, index, cohort), cell, present & (cells == cell))


def barriers_at(port: Port, cohort: Cohort, machine: Machine) -> Iterator[tuple[Phased, Values]]:
    """Each with the work-items that name it."""
    for execution, cell, lanes in _places(port, cohort, machine):
        memory, site = execution.memory, port.access.site
        if barrier := machine.barriers.by_place.get((memory, cell)):
            yield barrier, lanes
            continue
        if memory.space is ir.Space.LOCAL:
            offset, touch = touch_at(machine.scenario.launch, execution, execution.layout.first(lanes))
            machine.hazards[UninitializedRead, port.access] = UninitializedRead(memory, offset, touch, site, "barrier")
        raise Stop(f"the barrier on line {site.span.line} was not set up")


def run_signal(
    statement: ir.Signal, port: Port, cohort: Cohort, machine: Machine, value: Values, more_bytes: Values
) -> Values:
    layout = cohort.layout
    result = np.zeros(layout.shape, np.uint64)
    if statement.operation == "init":
        for place in _places(port, cohort, machine, value):
            _set_up(statement, place, layout.spread(value), machine)
    elif statement.operation == "test":
        machine.barriers.depends_on_schedule = True
        for barrier, lanes in barriers_at(port, cohort, machine):
            # A copy may take any time until someone has seen it land, so a first test fails.
            ready, barrier.early = lanes & np.logical_not(barrier.early), barrier.early & ~lanes
            result[see_ended(barrier, ready, value, machine)] = 1
    else:
        for barrier, lanes in barriers_at(port, cohort, machine):
            counts = layout.spread(value).astype(np.int64)
            while lanes.any():
                now = _fitting(statement, barrier, lanes, counts, layout, machine)
                result[now], lanes = barrier.phase, lanes & ~now
                _arrive(statement, barrier, now, counts, layout.spread(more_bytes), machine)
    return result.astype(statement.target.type.dtype) if statement.target else result


def _set_up(statement: ir.Signal, place: _Place, counts: Values, machine: Machine) -> None:
    memory, layout = place.execution.memory, place.execution.layout
    position = layout.first(place.lanes)
    offset = int(layout.spread(place.execution.index)[position]) * memory.grain
    name = f"`{memory.element_name(offset).removesuffix('.__lane_state')}`"
    row = position[0] if layout.home is None else int(layout.spread(layout.home)[position])
    barrier = machine.barriers.new((memory, place.cell), name, row, int(counts[position]), statement.site)
    barrier.is_global = memory.space is ir.Space.GLOBAL


def see_ended(barrier: Phased, lanes: Values, parity: Values, machine: Machine) -> Values:
    """Those of the work-items whose parity names the phase before the current one. They observe it."""
    if (passing := lanes & (parity & 1 != barrier.phase % 2)).any():
        observe(barrier, barrier.phase - 1, passing, machine)
    return passing


def observe(barrier: Phased, phase: int, lanes: Values, machine: Machine) -> None:
    machine.events.observe(barrier, phase, lanes)
    barrier.seen = np.where(lanes, phase + 1, barrier.seen)
    if phase + 1 == barrier.phase:
        barrier.early = False


def _fitting(
    statement: ir.Signal, barrier: Phased, lanes: Values, counts: Values, layout: Layout, machine: Machine
) -> Values:
    """The first of the work-items, as many as the current phase has room for."""
    if barrier.may_end and counts[lanes].any():
        end_phase(barrier, machine)
    totals = np.cumsum(np.where(lanes, counts, 0)).reshape(lanes.shape)
    fitting = lanes & (totals <= barrier.expected - barrier.arrived)
    if not fitting.any():
        stop_at(Deadlock((blocked(statement, barrier, layout, lanes, machine),), is_surplus=True), machine)
    return fitting


def _arrive(
    statement: ir.Signal, barrier: Phased, lanes: Values, counts: Values, more_bytes: Values, machine: Machine
) -> None:
    count, added = int(counts[lanes].sum()), int(more_bytes[lanes].sum())
    machine.events.signal(barrier, statement, lanes)
    barrier.arrived += count
    barrier.dropped += count * (statement.operation == "drop")
    barrier.expected_bytes += max(added, 0)
    barrier.landed_bytes -= min(added, 0)
    barrier.arrivals[statement.site] = None
    barrier.owing = (barrier.owing & ~lanes) | (lanes & (counts == 0))
    end_if_complete(barrier, machine)


def end_if_complete(barrier: Phased, machine: Machine) -> None:
    if barrier.may_end:
        machine.barriers.undecided[barrier] = None
    elif barrier.has_all_arrivals and barrier.expected_bytes == barrier.landed_bytes:
        barrier.unsized = []  # no bytes were left for them, so they belong to no phase that anyone waits for
        end_phase(barrier, machine)


def end_phase(barrier: Phased, machine: Machine) -> None:
    machine.barriers.undecided.pop(barrier, None)
    machine.barriers.depends_on_schedule |= bool(np.any(barrier.owing))
    machine.events.complete(barrier)
    barrier.advance()


def blocked(
    statement: ir.Signal | ir.NamedBarrier, barrier: Phased, layout: Layout, lanes: Values, machine: Machine
) -> Blocked:
    position = layout.first(lanes)
    seen = int(layout.spread(barrier.seen)[position]) if barrier.setup else barrier.phase
    tally = barrier.expected, barrier.arrived, barrier.expected_bytes, barrier.landed_bytes
    item = machine.work_item(layout, position)
    return Blocked(
        statement, item, barrier.current, *tally, barrier.setup, tuple(barrier.arrivals), barrier.phase - seen
    )


def stop_at(deadlock: Deadlock, machine: Machine) -> NoReturn:
    is_global = any(each.is_global for each in machine.barriers.by_place.values())
    if not is_global or machine.scenario.groups is None:  # or the groups that were left out may be the ones to come
        machine.hazards[Deadlock] = deadlock
    raise Stop(f"the barrier on line {deadlock.waits[0].statement.site.span.line} never opens")
