"""Loads, stores, atomics and asynchronous copies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import BOOL, UNSIGNED, Scalar, Values
from lanelint.runtime.events import Counters, Execution
from lanelint.runtime.flow import Flow
from lanelint.runtime.interpreter.atomics import BLIND, apply_in_turn
from lanelint.runtime.interpreter.evaluation import compile_cell, compile_expression
from lanelint.runtime.interpreter.machine import Machine
from lanelint.runtime.interpreter.shadow import either, taint_of
from lanelint.runtime.lanes import Cohort, Layout, active, widened
from lanelint.runtime.memory.storage import Stop, Storage

_HALF_OBJECT = 1 << ir.OFFSET_BITS - 1
_MOST_COPIED = 1 << 24
_MOST_SPREAD = 4096  # positions; for more, it pays to keep a mask in its short form
_UNSIGNED = np.dtype(np.uint64)


class Port:
    """One access of the program, ready to run for any cohort."""

    def __init__(self, access: ir.Access, flow: Flow, loops: Sequence[ir.Loop]) -> None:
        self.access = access
        self._flow = flow
        self._pointer = compile_expression(access.pointer, flow)
        self._cells = [(memory, compile_cell(access.pointer, memory, flow)) for memory in access.objects]
        self._is_direct = len(access.objects) == 1 and not access.is_wild
        self._is_one_cell = self._is_direct and access.size == access.objects[0].grain and access.type is not BOOL
        self._is_local = any(each.space is ir.Space.LOCAL for each in access.objects)
        self._dtype = access.type.dtype
        self._counters = [(loop.counter.name, flow.slot(loop.counter)) for loop in loops if loop.counter]

    def reach(self, cohort: Cohort, machine: Machine) -> Sequence[tuple[Storage, Values, Values | None]]:
        """Each object that some work-item reaches, with the indices and a mask of those work-items."""
        reached = self._reach(cohort, machine)
        if (ranks := self._ranks(cohort, machine)) is None:
            return reached
        return [
            (
                storage,
                index - (ranks << ir.RANK_SHIFT) // storage.memory.grain * (storage.memory.space is ir.Space.LOCAL),
                mask,
            )
            for storage, index, mask in reached
        ]

    def _ranks(self, cohort: Cohort, machine: Machine) -> Values | None:
        """One more than the rank that each pointer names, or zero. None if no pointer names one."""
        if not (machine.clusters and self._is_local):
            return None
        ranks = (self._pointer(cohort.registers) & (1 << ir.OFFSET_BITS) - 1) >> ir.RANK_SHIFT
        ranks = np.where(ranks <= machine.clusters.size, ranks, 0)  # the others are out of bounds
        return ranks if ranks.any() else None

    def at_home(self, cohort: Cohort, machine: Machine) -> Cohort:
        """The cohort, with a layout that says whose local memory each work-item addresses."""
        if (ranks := self._ranks(cohort, machine)) is None:
            return cohort
        assert machine.clusters
        layout = cohort.layout
        home = np.where(ranks, machine.clusters.rows[layout.group, ranks - 1], layout.group)
        if not np.any(cohort.where(home != layout.group)):
            return cohort
        return Cohort(replace(layout, home=home), cohort.mask, cohort.registers)

    def _reach(self, cohort: Cohort, machine: Machine) -> Reached:
        registers = cohort.registers
        if machine.is_tainted:
            machine.use_taint(taint_of(self.access.pointer, self._flow, registers), cohort, self.access.site, "address")
        if self._is_direct:
            memory, cell = self._cells[0]
            return ((machine.storages[memory], cell(registers), cohort.mask),)
        numbers = (self._pointer(registers) + _HALF_OBJECT) >> ir.OFFSET_BITS
        reached, stray = [], cohort.where(np.True_)
        for memory, cell in self._cells:
            mask = cohort.where(numbers == memory.number)
            stray = stray & ~mask
            if mask.any():
                reached.append((machine.storages[memory], cell(registers), None if mask.all() else mask))
        if stray.any():
            machine.strays.add(self.access)
        return reached

    def load_plainly(self, cohort: Cohort, machine: Machine) -> Values | None:
        """The usual load, of one cell of one object; None if it takes the long way."""
        if not self._is_one_cell or machine.is_tainted or (machine.clusters and self._is_local):
            return None
        memory, cell = self._cells[0]
        storage, index = machine.storages[memory], cell(cohort.registers)
        if storage.limit is not None and _highest(index) >= storage.limit:
            if (
                not (confined := self.confine(storage, index, cohort.mask, cohort, machine))
                or confined[1] is not cohort.mask
            ):
                return None
            index = confined[0]
        held = storage.take(index, cohort.layout, cohort.mask)
        if held is None:
            return None
        if memory in machine.events.watched:
            self.announce(storage, index, cohort.mask, cohort, machine)
        return held.view(self._dtype)

    def store_plainly(self, cohort: Cohort, machine: Machine, value: Values) -> bool:
        """The same for the usual store."""
        if not self._is_one_cell or machine.is_tainted or (machine.clusters and self._is_local):
            return False
        memory, cell = self._cells[0]
        storage, layout = machine.storages[memory], cohort.layout
        if confined := self.confine(storage, cell(cohort.registers), cohort.mask, cohort, machine):
            (index, mask), bits = confined, value.view(storage.data.dtype)
            cells, stored = _lined_up(storage.locate(index, storage.owner(layout), mask), bits, mask, layout)
            storage.data[cells] = stored
            if storage.unwritten is not None:
                storage.unwritten[cells] = False
            self.announce(storage, index, mask, cohort, machine, [bits])
        return True

    def counters_in(self, cohort: Cohort) -> Counters:
        return tuple([(name, cohort.registers.get(slot)) for name, slot in self._counters])

    def execution(self, storage: Storage, index: Values, cohort: Cohort) -> Execution:
        return Execution(storage.memory, self.access, index, cohort.layout, self.counters_in(cohort))

    def confine(
        self, storage: Storage, index: Values, mask: Values | None, cohort: Cohort, machine: Machine
    ) -> tuple[Values, Values | None] | None:
        """Announce and drop the work-items that are out of bounds; None if none is left."""
        if storage.limit is None:
            return index, mask
        last = storage.limit - self.access.size // storage.memory.grain
        if last >= 0 and _highest(index) <= last:
            return index, mask
        outside = (index < 0) | (index > last)
        faulty = outside if mask is None else outside & mask
        if np.count_nonzero(faulty):
            machine.events.outside(self.execution(storage, index, cohort), faulty, storage.limit * storage.memory.grain)
            mask = ~outside if mask is None else mask & ~outside
            if not mask.any():
                return None
        return np.where(outside, 0, index), mask

    def announce(
        self,
        storage: Storage,
        index: Values,
        mask: Values | None,
        cohort: Cohort,
        machine: Machine,
        stored: list[Values] | None = None,
    ) -> None:
        if storage.memory in machine.events.watched:
            counters = self.counters_in(cohort)
            machine.events.access(storage.memory, self.access, index, mask, cohort.layout, stored, counters)

    def _parts(self, index: Values, grain: int) -> Values:
        """The index of each cell that the access covers, along a new first axis."""
        return index + _offsets(self.access.size // grain)

    def fetch(
        self, storage: Storage, index: Values, mask: Values | None, cohort: Cohort, machine: Machine
    ) -> tuple[list[Values], list[Values | None]]:
        """The scalars at `index`, and their taints."""
        type_, grain, owner = self.access.type, storage.memory.grain, storage.owner(cohort.layout)
        cells, held = storage.fetch(self._parts(index, grain), owner, mask)
        is_uniform = cells.size == len(cells) and not index.ndim
        pieces = list(held.ravel() if is_uniform else held)
        taints: list[Values | None] = [None] * len(pieces)
        if storage.taint is not None:
            taints = list(storage.taint.take(cells.ravel() if is_uniform else cells))
        if storage.unwritten is not None and not self.access.is_merged:
            unwritten = storage.unwritten.take(cells)
            if np.count_nonzero(faulty := unwritten if mask is None else unwritten & mask):
                for part in np.flatnonzero(faulty.any(axis=(1, 2))).tolist():
                    source = self.execution(storage, index + part, cohort)
                    taints[part] = either(taints[part], machine.new_taint(source, unwritten[part]))
        if (ratio := type_.size // grain) > 1:
            starts = range(0, len(pieces), ratio)
            pieces = [_joined(pieces[at : at + ratio], type_) for at in starts]
            taints = [reduce(either, taints[at : at + ratio]) for at in starts]
        return [piece != 0 if type_ is BOOL else piece.view(type_.dtype) for piece in pieces], taints

    def put(
        self,
        storage: Storage,
        index: Values,
        mask: Values | None,
        cohort: Cohort,
        machine: Machine,
        values: Sequence[Values],
        taints: Sequence[Values | None],
    ) -> list[Values]:
        """Store the scalars at `index`, and give them as cells."""
        grain, owner = storage.memory.grain, storage.owner(cohort.layout)
        pieces = [piece for value in values for piece in _split(value, grain)]
        places = storage.locate(self._parts(index, grain), owner, mask)
        for cells, stored in _all_lined_up(places, pieces, mask, cohort.layout):
            storage.data[cells] = stored
            if storage.unwritten is not None:
                storage.unwritten[cells] = False
        for part, located in enumerate(places) if taints or storage.taint is not None else ():
            taint = taints[part * grain // self.access.type.size] if taints else None
            if storage.memory.space is ir.Space.GLOBAL:
                if taint is not None:
                    machine.use_taint(taint, Cohort(cohort.layout, mask, {}), self.access.site, "store")
            elif taint is not None or storage.taint is not None:
                cells, stored = active(mask, located, np.int64(0) if taint is None else taint)
                storage.taints()[cells] = stored
        return pieces

    def load(self, cohort: Cohort, machine: Machine, reached: Reached) -> tuple[list[Values], list[Values | None]]:
        result: tuple[list[Values], list[Values | None]] | None = None
        cohort = self.at_home(cohort, machine)
        for storage, wanted, lanes in reached:
            if confined := self.confine(storage, wanted, lanes, cohort, machine):
                index, mask = confined
                self.announce(storage, index, mask, cohort, machine)
                values, taints = self.fetch(storage, index, mask, cohort, machine)
                if result and mask is not None:
                    values = [np.where(mask, new, old) for new, old in zip(values, result[0], strict=True)]
                    taints = [_chosen(mask, new, old) for new, old in zip(taints, result[1], strict=True)]
                result = values, taints
        return result or ([self.access.type.of(0)] * self.access.count, [None] * self.access.count)

    def store(
        self,
        cohort: Cohort,
        machine: Machine,
        reached: Reached,
        values: Sequence[Values],
        taints: Sequence[Values | None],
    ) -> None:
        cohort = self.at_home(cohort, machine)
        for storage, wanted, lanes in reached:
            if confined := self.confine(storage, wanted, lanes, cohort, machine):
                stored = self.put(storage, *confined, cohort, machine, values, taints)
                self.announce(storage, *confined, cohort, machine, stored)

    def atomic(
        self,
        statement: ir.Atomic,
        cohort: Cohort,
        machine: Machine,
        operands: list[Values],
        operand_taint: Values | None,
    ) -> tuple[Values, Values | None]:
        """The old values and their taint."""
        cohort = self.at_home(cohort, machine)
        layout, type_ = cohort.layout, self.access.type
        result, taint = np.zeros(layout.shape if statement.target else (), type_.dtype), None
        for storage, wanted, lanes in self.reach(cohort, machine):
            if not (confined := self.confine(storage, wanted, lanes, cohort, machine)):
                continue
            index, mask = confined
            self.announce(storage, index, mask, cohort, machine)
            located = storage.locate(index, storage.owner(layout), mask)
            slots, cells, *given = (each.ravel() for each in active(mask, layout.slot, located, *operands))
            writes = np.full(len(slots), statement.operation != "load")
            is_blind = statement.target is None and type_.size == storage.memory.grain
            if is_blind and statement.operation in BLIND:
                BLIND[statement.operation].at(storage.data.view(type_.dtype), cells, given[0])
            else:
                (held,), (held_taint,) = self.fetch(storage, index, mask, cohort, machine)
                old = active(mask, layout.slot, held)[1].ravel()
                if given:
                    old, final = apply_in_turn(statement.operation, type_, cells, old, given)
                    writes = old == given[0] if statement.operation == "compare_exchange" else writes
                    keeps_taint = (
                        statement.operation not in ("exchange", "store") and storage.memory.space is not ir.Space.GLOBAL
                    )
                    taints = [held_taint if keeps_taint else None]
                    self.put(storage, index, mask, cohort, machine, [_scattered(final, mask, layout)], taints)
                result = np.where(np.True_ if mask is None else mask, _scattered(old, mask, layout), result)
                taint = either(taint, held_taint)
            if operand_taint is not None:
                self._mix_taint(storage, located, operand_taint, Cohort(layout, mask, {}), machine)
            machine.events.atomic(statement, storage.memory, slots, cells, writes)
        return result, taint

    def _mix_taint(self, storage: Storage, cells: Values, taint: Values, cohort: Cohort, machine: Machine) -> None:
        """An atomic has mixed a tainted operand into these cells."""
        if storage.memory.space is ir.Space.GLOBAL:
            machine.use_taint(taint, cohort, self.access.site, "store")
        else:
            np.maximum.at(storage.taints(), *active(cohort.mask, cells, taint))


Reached = Sequence[tuple[Storage, Values, Values | None]]


def _lined_up(cells: Values, values: Values, mask: Values | None, layout: Layout) -> Sequence[Values]:
    """Those of the work-items in the mask, ready for `data[cells] = values`."""
    if mask is None:
        return (cells, values) if not values.ndim or values.shape == cells.shape else active(None, cells, values)
    if cells.shape != layout.shape or layout.size > _MOST_SPREAD:
        return active(mask, cells, values)
    chosen = layout.spread(mask)
    return cells[chosen], layout.spread(values)[chosen] if values.ndim else values


def _all_lined_up(
    cells: Values, pieces: list[Values], mask: Values | None, layout: Layout
) -> Iterable[Sequence[Values]]:
    """The same for the parts of one access. Few work-items store them all at once, which saves calls to NumPy."""
    if len(pieces) == 1 or layout.size > _MOST_SPREAD:
        return [_lined_up(each, piece, mask, layout) for each, piece in zip(cells, pieces, strict=True)]
    values = np.empty((len(pieces), *layout.shape), pieces[0].dtype)
    for part, piece in enumerate(pieces):
        values[part] = piece
    return [active(None if mask is None else widened(mask, values.shape), widened(cells, values.shape), values)]


@cache
def _offsets(count: int) -> Values:
    return np.arange(count).reshape(count, 1, 1)


def _highest(index: Values) -> int:
    """A negative index counts as huge. For short arrays, `argmax` is several times faster than `max`."""
    unsigned = index.view(_UNSIGNED)
    return int(unsigned.item(unsigned.argmax()) if unsigned.ndim else unsigned)


def _scattered(values: Values, mask: Values | None, layout: Layout) -> Values:
    if mask is None:
        return values.reshape(layout.shape)
    result = np.zeros(layout.shape, values.dtype)
    result[layout.spread(mask)] = values
    return result


def _chosen(mask: Values, new: Values | None, old: Values | None) -> Values | None:
    if new is None and old is None:
        return None
    return np.where(mask, 0 if new is None else new, 0 if old is None else old)


def _joined(pieces: list[Values], type_: Scalar) -> Values:
    word = UNSIGNED[type_.size].dtype
    return reduce(np.bitwise_or, (piece.astype(word) << 8 * piece.itemsize * at for at, piece in enumerate(pieces)))


def _split(value: Values, grain: int) -> Iterator[Values]:
    bits = value.view(UNSIGNED[value.itemsize].dtype)
    if value.itemsize == grain:
        yield bits
    else:
        yield from ((bits >> 8 * at).astype(UNSIGNED[grain].dtype) for at in range(0, value.itemsize, grain))


def run_copy(
    source: Port, destination: Port, cohort: Cohort, machine: Machine, count: Values, stride: Values, event: Values
) -> Values:
    """Copy at once, and announce that the copy lasts until it is waited for. Gives the event."""
    layout = cohort.layout

    def of_group(value: Values) -> Values:  # the whole group agrees on every argument
        return layout.spread(value)[:, :1]

    count = np.where(of_group(cohort.full_mask()), of_group(count), 0)
    machine.copies += 1
    events = np.where(of_group(event) != 0, of_group(event), machine.copies)
    machine.events.begin_copy(events[:, 0])
    if int(count.max()) * len(count) > _MOST_COPIED:
        raise Stop(f"the copy on line {source.access.site.span.line} is past the limit of {_MOST_COPIED:,} elements")
    if count.max() > 0:
        steps = np.arange(int(count.max()))[None, :]
        engine = Cohort(
            Layout(layout.group, np.zeros_like(steps), layout.group_ids, layout.group_size), steps < count, {}
        )

        def elements(port: Port) -> Reached:
            reached = []
            for storage, index, mask in port.reach(cohort, machine):
                apart = port.access.size if storage.memory.space is ir.Space.LOCAL else of_group(stride)
                lanes = engine.where(np.True_ if mask is None else of_group(mask))
                reached.append((storage, of_group(index) + steps * apart // storage.memory.grain, lanes))
            return reached

        values, taints = source.load(engine, machine, elements(source))
        destination.store(engine, machine, elements(destination), values, taints)
    machine.events.end_copy()
    return events
