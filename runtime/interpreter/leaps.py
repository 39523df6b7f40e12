"""Leaps over the middle trips of a long loop, by moving its counters on.

The trips that do run make the accesses that they would have made anyway, so a race among them is real.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import UINT, Values
from lanelint.runtime.inductions import Induction
from lanelint.runtime.interpreter.evaluation import compile_expression
from lanelint.runtime.interpreter.machine import Machine
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.lanes import Cohort, Registers

_FIRST_TRIPS, _LAST_TRIPS = 8, 3  # that always run
_CYCLE = 12  # trips, after which a ring of two, three, four or six stages is where it was
_SHORTEST = 48  # trips
_WORTH = 4_000  # steps that a leap must save, where the scenario does not ask for it
_MOST_TRIPS = 1 << 40
_ALL_MEMORY = UINT.of(ir.LOCAL_FENCE | ir.GLOBAL_FENCE)


class _Mark(NamedTuple):
    """A loop's state at the end of a trip."""

    trips: int
    registers: Registers
    steps_left: int
    items: int


class Leaps:
    def __init__(self, program: Program, machine: Machine, *, may_choose: bool) -> None:
        """With `may_choose`, it also leaps in loops that the scenario does not name."""
        self._program = program
        self._machine = machine
        self._may_choose = may_choose
        self._marks: dict[ir.Loop, _Mark] = {}

    def enter(self, loop: ir.Loop) -> None:
        self._marks.pop(loop, None)

    def applies_to(self, loop: ir.Loop, trips: int) -> bool:
        is_allowed = self._may_choose or loop.site.span.line in self._machine.leaps
        return is_allowed and trips >= _FIRST_TRIPS and self._program.induction(loop) is not None

    def leap(self, loop: ir.Loop, cohort: Cohort, trips: int) -> int:
        """The cohort is all that is in the loop, and has made `trips`. Gives how many more it has now left out."""
        machine, induction, mark = self._machine, self._program.induction(loop), self._marks.get(loop)
        assert induction
        period = _CYCLE if induction.cycles else 1
        if mark and trips < mark.trips + period:
            return 0
        self._marks[loop] = _Mark(trips, cohort.registers.copy(), machine.steps_left, cohort.count())
        if not mark or (trips, cohort.count()) != (mark.trips + period, mark.items):
            return 0
        line, slot = loop.site.span.line, self._program.flow.slot
        for each in map(slot, induction.cycles):
            if np.any(cohort.where(cohort.registers[each] != mark.registers[each])):
                return 0
        strides = {slot(each): _stride(mark.registers, cohort.registers, slot(each)) for each in induction.counters}
        kept = min((each for each in machine.leaps.get(line, ()) if each >= trips), default=_MOST_TRIPS)
        periods = min(self._periods_left(induction, cohort, strides), (kept - trips) // period)
        periods -= -(-_LAST_TRIPS // period)
        is_worth_it = line in machine.leaps or periods * (mark.steps_left - machine.steps_left) >= _WORTH
        if periods * period < _SHORTEST or not is_worth_it:
            self._marks[loop] = _Mark(trips + _SHORTEST, {}, 0, 0)  # the next look can wait
            return 0
        cohort.registers |= _moved(cohort.registers, strides, periods)
        machine.leaps.setdefault(line, ())
        self._allow_for_what_was_left_out(loop, induction, cohort)
        del self._marks[loop]
        return periods * period

    def _periods_left(self, induction: Induction, cohort: Cohort, strides: Registers) -> int:
        """For how many more nobody leaves the loop, and no counter wraps around."""
        leaves, registers = compile_expression(induction.leaves, self._program.flow), cohort.registers

        def goes_on(periods: int) -> bool:
            moved = _moved(registers, strides, periods)
            exact = (registers[slot] + strides[slot] * float(periods) for slot in strides)
            wraps = (abs(new - meant) > 1 << 7 for new, meant in zip(moved.values(), exact, strict=True))
            return not any(np.any(cohort.where(each)) for each in (leaves(registers | moved), *wraps))

        reach = 1
        while reach < _MOST_TRIPS and goes_on(reach):
            reach *= 2
        periods = reach // 2
        while (reach := reach // 2) > 1:
            periods += reach // 2 if goes_on(periods + reach // 2) else 0
        return periods

    def _allow_for_what_was_left_out(self, loop: ir.Loop, induction: Induction, cohort: Cohort) -> None:
        """Those trips may have written any cell, and their barriers may order anything."""
        for memory in induction.written:
            self._machine.storages[memory].unwritten = None
        if induction.has_barriers:
            barrier = ir.Barrier("leap", ir.Scope.GROUP, ir.Const(int(_ALL_MEMORY), UINT), loop.site)
            self._machine.events.barrier(
                barrier, None if cohort.mask is None else cohort.full_mask(), _ALL_MEMORY, None
            )


def _stride(before: Registers, after: Registers, slot: int) -> Values:
    difference = after[slot] - before[slot]
    return difference.astype(f"i{difference.itemsize}").astype(np.int64)


def _moved(registers: Registers, strides: Registers, periods: int) -> Registers:
    return {
        slot: (registers[slot].astype(np.int64) + stride * periods).astype(registers[slot].dtype)
        for slot, stride in strides.items()
    }
