"""Finds registers that are used on some path before a wait covers their load."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from lanelint.analysis.listings.counters import Event, awaited, traffic, wait_for
from lanelint.model.assembly import Instruction, Routine
from lanelint.model.dataflow import Dataflow
from lanelint.model.hardware import UnwaitedLoad

_OLDEST = 64  # no counter goes further
_LARGEST_COUNTS = {"expcnt": 6, "bvhcnt": 6}
_LARGEST_COUNT = 14  # that every other counter can express


class _Load(NamedTuple):
    followers: int  # the fewest operations, on any path, that were issued since and complete after it
    position: int


_Pending: TypeAlias = dict[Event, dict[str, _Load]]  # and by register


def _touched(instruction: Instruction, results: int) -> list[str]:
    """The registers that it reads or writes at once. The first `results` operands are written later."""
    names = [name for operand in instruction.operands[results:] for name in operand.registers]
    if instruction.mnemonic.startswith(("s_cbranch_vcc", "v_div_fmas")):
        names.append("vcc_lo")
    return names


class _Flow:
    def __init__(self, routine: Routine, generation: int) -> None:
        self._code, self._generation = routine.instructions, generation
        self._traffic = [traffic(each, generation) for each in self._code]
        self._awaited = [awaited(each, generation) for each in self._code]
        self._leaders = {0, *(at for each in self._code if each.is_branch for at in each.successors)}

    def _block(self, start: int) -> Iterator[int]:
        at = start
        yield at
        while self._code[at].successors == (at + 1,) and at + 1 not in self._leaders and at + 1 < len(self._code):
            yield (at := at + 1)

    def _step(self, at: int, pending: _Pending) -> None:
        for event, loads in pending.items() if self._awaited[at] else ():
            if (count := self._awaited[at].get(event.counter)) is not None:
                pending[event] = {name: load for name, load in loads.items() if load.followers < count}
        for event in self._traffic[at].events:
            loads = pending.get(event, {})
            if event.is_ordered:
                loads = {name: _Load(min(load.followers + 1, _OLDEST), load.position) for name, load in loads.items()}
            pending[event] = loads | dict.fromkeys(self._traffic[at].results, _Load(0, at))

    def entries(self) -> dict[int, _Pending]:
        """What is pending at the start of each block that can be reached."""
        code = self._code
        jumps = (at for before, each in enumerate(code) if each.successors != (before + 1,) for at in each.successors)
        starts = sorted(at for at in {*self._leaders, *jumps} if at < len(code))
        entries = Dataflow[int, _Pending | None](None, _joined)
        entries.add(0, {})

        def follow(start: int) -> None:
            if (entry := entries[start]) is None:
                return
            pending = entry.copy()
            for at in self._block(start):
                self._step(at, pending)
            for successor in code[at].successors:
                entries.add(successor, pending)

        entries.solve(starts, follow)
        return {start: entry.copy() for start in starts if (entry := entries[start]) is not None}

    def early_uses(self) -> Iterator[UnwaitedLoad]:
        """The first for each load."""
        reported: set[int] = set()
        for start, pending in sorted(self.entries().items()):
            for at in self._block(start):
                for name, load in self._clashes(at, pending):
                    if load.position not in reported:
                        reported.add(load.position)
                        yield self._hazard(at, name, load.position, pending)
                self._step(at, pending)

    def _clashes(self, at: int, pending: _Pending) -> Iterator[tuple[str, _Load]]:
        events, results, reads_results = self._traffic[at]
        names = _touched(self._code[at], bool(results) and not reads_results)
        for event, loads in pending.items():
            # A later load that completes in order may take over a register.
            overwritten = () if event in events and event.is_ordered else results
            yield from ((name, loads[name]) for name in (*names, *overwritten) if name in loads)

    def _hazard(self, at: int, name: str, position: int, pending: _Pending) -> UnwaitedLoad:
        use, events = self._code[at], [event for event, loads in pending.items() if name in loads]
        counts = {
            each.counter: min(pending[each][name].followers, _LARGEST_COUNTS.get(each.counter, _LARGEST_COUNT))
            for each in events
        }
        before = range(at - 1, max(position, at - _OLDEST), -1)
        passed = next((self._code[each].site for each in before if self._awaited[each]), None)
        is_unordered = not all(each.is_ordered for each in events)
        wait = wait_for(counts, self._generation)
        return UnwaitedLoad(use.site, self._code[position].site, name, wait, is_unordered, passed)


def _joined(left: _Pending | None, right: _Pending | None) -> _Pending | None:
    """None stands for a block that is not reached."""
    if left is None or right is None:
        return right if left is None else left
    joined = left.copy()
    for event, loads in right.items():
        known = left.get(event, {})
        joined[event] = known | {name: min(load, known.get(name, load)) for name, load in loads.items()}
    return joined


def unwaited_loads(routine: Routine, generation: int) -> list[UnwaitedLoad]:
    return list(_Flow(routine, generation).early_uses())
