"""Lets work-items through a barrier once all have come, and reports those that never will."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np

from lanelint.model import ir, walk
from lanelint.model.hazards import Divergence, EarlyReturn
from lanelint.model.scalars import Values
from lanelint.runtime.flow import BasicBlock
from lanelint.runtime.interpreter.machine import Machine
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.lanes import Cohort, by_lane, by_unit


class Meetings:
    def __init__(self, program: Program, machine: Machine, everyone: Cohort) -> None:
        self.parked: dict[BasicBlock, Cohort] = {}
        self._program = program
        self._machine = machine
        self._layout = everyone.layout
        self._present = everyone.full_mask()  # those that barriers wait for
        self._last_awaited: Values = None
        self._retired: dict[ir.Retire, Values] = {}
        self._has_local = [each for memory, each in machine.storages.items() if memory.space is ir.Space.LOCAL]

    def _operands(self, block: BasicBlock, cohort: Cohort) -> list[Values]:
        return [operand(cohort.registers) for operand in self._program.compiled[block.number].operands]

    def _width(self, barrier: ir.Barrier) -> int:
        return self._layout.group_size if barrier.among is ir.Scope.GROUP else self._machine.target.wave_size

    def _pass(self, barrier: ir.Barrier, mask: Values | None, flags: Values, named: Values | None = None) -> None:
        self._machine.events.barrier(barrier, mask, flags, named)
        if self._machine.survey.has_global_sync and barrier.among is ir.Scope.GROUP:
            self._machine.ledger.meet(self._layout.group_ids[... if mask is None else mask.any(axis=1)])
        for storage in self._has_local:
            storage.settle()
        if self._retired and barrier.among is ir.Scope.GROUP and (EarlyReturn, barrier) not in self._machine.hazards:
            for statement, gone in self._retired.items():
                if (missed := gone if mask is None else gone & mask.any(axis=1, keepdims=True)).any():
                    item = self._machine.work_item(self._layout, self._layout.first(missed))
                    self._machine.hazards[EarlyReturn, barrier] = EarlyReturn(barrier, item, statement.site)

    def retire(self, cohort: Cohort, statement: ir.Retire, branches: tuple[ir.If, ...]) -> None:
        """A work-item that has gone around a barrier is not excused by returning after it."""
        gone = cohort.full_mask()
        for block, waiting in self.parked.items():
            assert block.barrier
            if block.barrier.among is ir.Scope.GROUP and not set(waiting.partings[-1:]) & set(branches):
                gone = gone & ~waiting.full_mask().any(axis=1)[:, None]
        self._present = self._present & ~gone
        self._retired[statement] = gone | self._retired.get(statement, False)

    def pass_at_once(self, block: BasicBlock, cohort: Cohort) -> bool:
        """The usual case: everyone is here, and plainly agrees."""
        assert block.barrier
        if cohort.mask is not None and not self._has_whole_units(cohort.mask, self._width(block.barrier)):
            return False
        operands = self._operands(block, cohort)
        if block.barrier.mask:
            whole = np.uint64((1 << self._machine.target.wave_size) - 1)
            if np.any(operands[-1] & whole != whole):
                return False
        agreed = all(operand.ndim == 0 or operand.shape[1] == 1 for operand in operands)
        if agreed:
            self._pass(block.barrier, None if cohort.mask is None else cohort.full_mask(), operands[0])
        return agreed

    @staticmethod
    def _has_whole_units(mask: Values, width: int) -> bool:
        if mask.shape[-1] == 1:
            return True
        units = by_unit(mask, width, False)
        return bool(np.count_nonzero(units.any(axis=2)) * width == np.count_nonzero(mask))

    def resolve(self, spinning: Iterable[Cohort]) -> Iterator[tuple[BasicBlock, Cohort]]:
        """With nothing else able to run: the cohorts that go on, and the barriers that they leave."""
        running: Values = np.zeros(self._layout.shape, bool)
        for cohort in spinning:
            running |= cohort.full_mask()
        alive = running.any(axis=1)
        for block, passing in self._by_masks(running):
            alive |= passing.any(axis=1)
            yield block, self._release(block, passing)
        for block, cohort in list(self.parked.items()):
            assert block.barrier
            if block.barrier.mask:
                continue
            mask, width = cohort.full_mask(), self._width(block.barrier)
            operands = self._operands(block, cohort)
            dissent = ~mask
            for operand in operands:
                dissent = dissent | self._differs(operand, mask, width)
            complete = ~by_unit(dissent & self._present, width, False).any(axis=2, keepdims=True)
            passing = mask & by_lane(complete, width, self._layout.group_size)
            if passing.any():
                alive |= passing.any(axis=1)
                yield block, self._release(block, passing)
        stuck = {block: cohort.full_mask() & ~alive[:, None] for block, cohort in self.parked.items()}
        reported = np.zeros_like(alive)
        for block, mask in sorted(stuck.items(), key=lambda each: each[0].number):
            if (fresh := mask & ~reported[:, None]).any():
                self._report(block, self._layout.first(fresh))
            reported |= mask.any(axis=1)
        if reported.any():
            self._machine.events.diverge(reduce(np.logical_or, stuck.values()))
            for block, mask in stuck.items():
                self._keep(block, self.parked[block].full_mask() & ~mask)

    def _release(self, block: BasicBlock, passing: Values) -> Cohort:
        cohort = self.parked[block]
        assert block.barrier
        self._keep(block, cohort.full_mask() & ~passing)
        mask = None if passing.all() else passing
        operands = self._operands(block, cohort)
        self._pass(block.barrier, mask, operands[0], operands[-1] if block.barrier.mask else None)
        return cohort.part(mask)

    def _named_lanes(self) -> tuple[Values, Values]:
        """For the work-items that wait with a mask: the mask, and a number for the place at which they may meet."""
        masks, places = np.zeros(self._layout.shape, np.uint64), np.zeros(self._layout.shape, int)
        for block, cohort in self.parked.items():
            if block.barrier and block.barrier.mask:
                np.copyto(masks, self._operands(block, cohort)[-1], where=cohort.full_mask())
                # Lanes may meet at different __syncwarp calls, but must exchange values at the same one.
                places[cohort.full_mask()] = 1 if block.barrier.is_named_barrier else 2 + block.number
        return masks, places

    def _awaited(self, running: Values) -> Values:
        """For each work-item that waits with a mask, the lanes of its wave that it still waits for."""
        width = self._machine.target.wave_size
        masks, places = (by_unit(each, width, 0) for each in self._named_lanes())
        unfinished = reduce(np.logical_or, (each.full_mask() for each in self.parked.values()), running)
        named = (masks[..., None] >> np.arange(width, dtype=np.uint64) & np.uint64(1)).astype(bool)
        whole = np.uint64((1 << width) - 1)
        beside = (masks[..., None] & whole == masks[..., None, :] & whole) & (places[..., None] == places[..., None, :])
        awaited = named & by_unit(unfinished, width, False)[..., None, :] & ~beside
        awaited |= ~named & np.eye(width, dtype=bool)  # a caller that its own mask omits waits for ever
        return awaited.reshape(len(awaited), -1, width)[:, : self._layout.group_size]

    def _by_masks(self, running: Values) -> list[tuple[BasicBlock, Values]]:
        blocks = [block for block in self.parked if block.barrier and block.barrier.mask]
        if not blocks:
            return []
        self._last_awaited = self._awaited(running)
        complete = ~self._last_awaited.any(axis=2)
        return [(block, passing) for block in blocks if (passing := self.parked[block].full_mask() & complete).any()]

    def _keep(self, block: BasicBlock, mask: Values) -> None:
        if mask.any():
            self.parked[block] = self.parked[block].part(mask)
        else:
            del self.parked[block]

    def _differs(self, operand: Values, mask: Values, width: int) -> Values:
        """Where a work-item's value is not that of the first that is here from its group or wave."""
        if operand.ndim == 0:
            return np.False_
        spread = self._layout.spread(operand)
        first = by_unit(mask, width, False).argmax(axis=2, keepdims=True)
        leading = np.take_along_axis(by_unit(spread, width, 0), first, axis=2)
        return spread != by_lane(leading, width, self._layout.group_size)

    def _report(self, block: BasicBlock, position: tuple[int, int]) -> None:
        barrier, cohort = block.barrier, self.parked[block]
        assert barrier
        row, lane = position
        width = self._width(barrier)
        unit = self._present[row] & (np.arange(self._layout.group_size) // width == lane // width)
        elsewhere, cause = None, "ended"
        others = unit & ~cohort.full_mask()[row]
        if barrier.mask:
            others = np.zeros_like(unit)
            others[lane - lane % width + np.flatnonzero(self._last_awaited[row, lane])] = True
            cause = "omitted" if others[lane] else cause
        for other_block, other in self.parked.items() if cause != "omitted" else ():
            if (there := others & other.full_mask()[row]).any():
                others, elsewhere, cause = there, other_block.barrier, "elsewhere"
        for number, operand in reversed(list(enumerate(self._operands(block, cohort)))):
            values = self._layout.spread(operand)[row]
            if not others.any():
                others = unit & (values != values[lane])
                cause = "trip" if number > len(barrier.agreed) else "arguments"
        waiting = self._machine.work_item(self._layout, position)
        others = np.arange(len(others)) == lane if cause == "omitted" else others
        absent = self._machine.work_item(self._layout, (row, int(np.argmax(others))))
        parting = cohort.partings[-1] if cohort.partings else self._jump_past(barrier) if cause == "trip" else None
        branch = parting.site if parting else None
        self._machine.hazards.setdefault(
            (Divergence, barrier), Divergence(barrier, waiting, absent, cause, elsewhere, branch)
        )

    def _jump_past(self, barrier: ir.Barrier) -> ir.If | None:
        """Those who skipped it by a `continue` have joined the others again, so their cohort knows of no parting."""
        statements = walk.statements(self._program.kernel.body)
        blocks = (each for each in statements if isinstance(each, ir.Block | ir.Loop))
        around = {each.label for each in blocks if barrier in walk.statements(each.body)}
        return next((each for each in reversed(self._machine.splits) if around & walk.escapes([each])), None)
