"""Lets work-items through a barrier once all have come, and reports those that never will."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from lanelint.model import ir
from lanelint.model.hazards import Divergence
from lanelint.model.scalars import Values
from lanelint.runtime.collectives import by_lane, by_unit
from lanelint.runtime.flow import BasicBlock
from lanelint.runtime.lanes import Cohort
from lanelint.runtime.machine import Machine
from lanelint.runtime.program import Program


class Meetings:
    def __init__(self, program: Program, machine: Machine, everyone: Cohort) -> None:
        self.parked: dict[BasicBlock, Cohort] = {}
        self._program = program
        self._machine = machine
        self._layout = everyone.layout
        self._present = everyone.full_mask()
        self._has_local = [each for memory, each in machine.storages.items() if memory.space is ir.Space.LOCAL]

    def _operands(self, block: BasicBlock, cohort: Cohort) -> list[Values]:
        return [operand(cohort.registers) for operand in self._program.compiled[block.number].operands]

    def _width(self, barrier: ir.Barrier) -> int:
        return self._layout.group_size if barrier.among is ir.Scope.GROUP else self._machine.target.wave_size

    def _pass(self, barrier: ir.Barrier, mask: Values | None, flags: Values) -> None:
        self._machine.detector.barrier(barrier, mask, flags)
        for storage in self._has_local:
            storage.settle()

    def pass_at_once(self, block: BasicBlock, cohort: Cohort) -> bool:
        """The usual case: everyone is here, and plainly agrees."""
        assert block.barrier
        if cohort.mask is not None:
            return False
        operands = self._operands(block, cohort)
        agreed = all(operand.ndim == 0 or operand.shape[1] == 1 for operand in operands)
        if agreed:
            self._pass(block.barrier, None, operands[0])
        return agreed

    def resolve(self, spinning: Iterable[Cohort]) -> Iterator[tuple[BasicBlock, Cohort]]:
        """With nothing else able to run: the cohorts that go on, and the barriers that they leave."""
        alive = np.zeros(self._layout.shape[0], bool)
        for cohort in spinning:
            alive |= cohort.full_mask().any(axis=1)
        for block, cohort in list(self.parked.items()):
            assert block.barrier
            mask, width = cohort.full_mask(), self._width(block.barrier)
            operands = self._operands(block, cohort)
            dissent = ~mask
            for operand in operands:
                dissent = dissent | self._differs(operand, width)
            complete = ~by_unit(dissent & self._present, width, False).any(axis=2, keepdims=True)
            passing = mask & by_lane(complete, width, self._layout.group_size)
            if passing.any():
                alive |= passing.any(axis=1)
                self._keep(block, mask & ~passing)
                self._pass(block.barrier, None if passing.all() else passing, operands[0])
                yield block, cohort.part(None if passing.all() else passing)
        stuck = {block: cohort.full_mask() & ~alive[:, None] for block, cohort in self.parked.items()}
        reported = np.zeros_like(alive)
        for block, mask in sorted(stuck.items(), key=lambda each: each[0].number):
            if (fresh := mask & ~reported[:, None]).any():
                self._report(block, self._layout.first(fresh))
            reported |= mask.any(axis=1)
        if reported.any():
            self._machine.detector.abandon(reported)
            for block, mask in stuck.items():
                self._keep(block, self.parked[block].full_mask() & ~mask)

    def _keep(self, block: BasicBlock, mask: Values) -> None:
        if mask.any():
            self.parked[block] = self.parked[block].part(mask)
        else:
            del self.parked[block]

    def _differs(self, operand: Values, width: int) -> Values:
        """Where a work-item's value is not that of the first in its group or wave."""
        if operand.ndim == 0:
            return np.False_
        spread = self._layout.spread(operand)
        return spread != by_lane(by_unit(spread, width, 0)[..., :1], width, self._layout.group_size)

    def _report(self, block: BasicBlock, position: tuple[int, int]) -> None:
        barrier, cohort = block.barrier, self.parked[block]
        assert barrier
        row, lane = position
        width = self._width(barrier)
        unit = self._present[row] & (np.arange(self._layout.group_size) // width == lane // width)
        elsewhere, cause = None, "ended"
        others = unit & ~cohort.full_mask()[row]
        for other_block, other in self.parked.items():
            if (there := others & other.full_mask()[row]).any():
                others, elsewhere, cause = there, other_block.barrier, "elsewhere"
        for number, operand in reversed(list(enumerate(self._operands(block, cohort)))):
            values = self._layout.spread(operand)[row]
            if not others.any():
                others = unit & (values != values[lane])
                cause = "trip" if number > len(barrier.agreed) else "arguments"
        waiting = self._machine.work_item(self._layout, position)
        absent = self._machine.work_item(self._layout, (row, int(np.argmax(others))))
        branch = cohort.partings[-1].site if cohort.partings else None
        self._machine.hazards.setdefault(
            (Divergence, barrier), Divergence(barrier, waiting, absent, cause, elsewhere, branch)
        )
