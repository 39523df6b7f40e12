"""Finds registers that are used on some path before a wait covers their load, and waits that come early."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from lanelint.analysis.listings.counters import Event, awaited, traffic, wait_for
from lanelint.analysis.listings.paths import Paths
from lanelint.model.assembly import Instruction
from lanelint.model.hardware import EarlyWait, UnwaitedLoad
from lanelint.model.spans import Site

_OLDEST = 64  # no counter goes further
_LARGEST_COUNTS = {"expcnt": 6, "bvhcnt": 6}
_LARGEST_COUNT = 14  # that every other counter can express
_ARITHMETIC = re.compile(
    r"v_(?!interp|movrel|swaprel)|s_(?:mov_|movk|add|sub_|mul|and_|or_|xor_|lsh|ashr|cmp|cselect|bf|m[ia][nx])"
)
_WORTH_A_NOTE = 2  # instructions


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


class Counters(Paths[_Pending]):
    def __init__(self, code: Sequence[Instruction], generation: int) -> None:
        super().__init__(code)
        self._generation = generation
        self._traffic = [traffic(each, generation) for each in code]
        self._awaited = [awaited(each, generation) for each in code]

    def after(self, at: int, fact: _Pending) -> _Pending:
        pending = _waited(fact, self._awaited[at]) if self._awaited[at] else fact
        for event in self._traffic[at].events:
            loads = pending.get(event, {})
            if event.is_ordered:
                loads = {name: _Load(min(load.followers + 1, _OLDEST), load.position) for name, load in loads.items()}
            pending = pending | {event: loads | dict.fromkeys(self._traffic[at].results, _Load(0, at))}
        return pending

    def joined(self, left: _Pending, right: _Pending) -> _Pending:
        joined = left.copy()
        for event, loads in right.items():
            known = left.get(event, {})
            joined[event] = known | {name: min(load, known.get(name, load)) for name, load in loads.items()}
        return joined

    def hazards(self) -> Iterator[UnwaitedLoad | EarlyWait]:
        """The first use of each load that no wait covers, and the waits that come too soon."""
        reported: set[int] = set()
        for at, pending in self.facts({}):
            for name, load in self._clashes(at, pending):
                if load.position not in reported:
                    reported.add(load.position)
                    yield self._hazard(at, name, load.position, pending)
            if self._awaited[at] and (early := self._early(at, pending)):
                yield early

    def purposes(self) -> Iterator[tuple[int, list[int]]]:
        """The loads that each wait covers."""
        for at, pending in self.facts({}):
            left = _waited(pending, self._awaited[at])
            covered = (loads[name] for event, loads in pending.items() for name in loads if name not in left[event])
            yield at, sorted({load.position for load in covered})

    def _clashes(self, at: int, pending: _Pending) -> Iterator[tuple[str, _Load]]:
        events, results, reads_results = self._traffic[at]
        names = _touched(self.code[at], bool(results) and not reads_results)
        for event, loads in pending.items():
            # A later load that completes in order may take over a register.
            overwritten = () if event in events and event.is_ordered else results
            yield from ((name, loads[name]) for name in (*names, *overwritten) if name in loads)

    def _hazard(self, at: int, name: str, position: int, pending: _Pending) -> UnwaitedLoad:
        before = range(at - 1, max(position, at - _OLDEST), -1)
        passed = next((self.code[each].site for each in before if self._awaited[each]), None)
        is_unordered = not all(event.is_ordered for event, loads in pending.items() if name in loads)
        wait = wait_for(self._needed(at, pending), self._generation)
        return UnwaitedLoad(self.code[at].site, self.code[position].site, name, wait, is_unordered, passed)

    def _needed(self, at: int, pending: _Pending) -> dict[str, int]:
        """The loosest counts that cover all that the instruction touches."""
        names, counts = {name for name, _ in self._clashes(at, pending)}, dict[str, int]()
        for event, loads in pending.items():
            for name in names.intersection(loads):
                largest = counts.get(event.counter, _LARGEST_COUNTS.get(event.counter, _LARGEST_COUNT))
                counts[event.counter] = min(loads[name].followers, largest)
        return counts

    def _early(self, at: int, pending: _Pending) -> EarlyWait | None:
        """Only arithmetic is let ahead of a wait, which may also order memory or protect the sources of a store."""
        wait, counts = self.code[at], self._awaited[at]
        covered = _waited(pending, counts)
        is_plain = re.fullmatch(r"s_waitcnt|s_wait_(?!exp|store)\w+cnt", wait.mnemonic) and "expcnt" not in counts
        if not is_plain or covered == pending or wait.site.macros or (at and "gds" in self.code[at - 1].modifiers):
            return None
        window = list(takewhile(lambda each: _ARITHMETIC.match(self.code[each].mnemonic), self.block(at)[1:]))
        has_scalar_loads = any(event.kind == "scalar" and loads != covered[event] for event, loads in pending.items())
        steps: list[tuple[Site, str]] = []
        for held, position in enumerate(window):
            needed = self._needed(position, pending)
            pending = _waited(pending, needed)
            if _waited(pending, counts) == pending or position == window[-1]:
                steps.append((self.code[position].site, wait_for(counts, self._generation)))
                return EarlyWait(wait.site, tuple(steps), held, has_scalar_loads) if held >= _WORTH_A_NOTE else None
            steps += [(self.code[position].site, wait_for(needed, self._generation))] if needed else []
        return None


def _waited(pending: _Pending, counts: Mapping[str, int]) -> _Pending:
    return {
        event: {name: load for name, load in loads.items() if load.followers < counts[event.counter]}
        if event.counter in counts
        else loads
        for event, loads in pending.items()
    }
