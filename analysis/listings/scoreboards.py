"""Finds SASS registers that are touched on some path before a wait on a scoreboard covers them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from lanelint.analysis.listings.paths import Paths
from lanelint.model.assembly import Instruction
from lanelint.model.hardware import UnwaitedResult

_OLDEST = 63  # no scoreboard counts further
# The instructions of one unit end in order, so a wait for a later one covers an earlier.
_UNITS = {
    "shared memory": r"LDSM?|STSM?|ATOMS|SHFL",
    "global memory": r"LD[GL]?|ST[GL]?|ATOMG?|REDG?|LDGSTS|LDGDEPBAR|ARRIVES",
    "textures": r"T[ELX][XD]4?|SU(LD|ST|ATOM|RED)",
    "transcendentals": r"MUFU|[FI]2[FI]|FRND|POPC|FLO|BREV",
    "doubles": r"D(ADD|MUL|FMA|SETP|MNMX)",
}
_ALWAYS_LATE = ("LD", "LDG", "LDL", "LDS", "LDSM", "SHFL")  # even with no scoreboard of their own


class Pending(NamedTuple):
    producer: int
    is_result: bool  # or else its sources are still to be read
    scoreboards: frozenset[int]  # any of which covers it
    guard: str  # the predicate under which it ran, while that holds its value


_State: TypeAlias = dict[Pending, int]  # with the fewest producers on its scoreboards since


def _unit(instruction: Instruction) -> str:
    return next(
        (name for name, pattern in _UNITS.items() if re.fullmatch(pattern, instruction.mnemonic)), instruction.mnemonic
    )


def opposite(guard: str) -> str:
    return guard[1:] if guard.startswith("!") else f"!{guard}"


def _counts(instruction: Instruction) -> dict[int, int]:
    """What a DEPBAR waits for: how many producers may remain, by scoreboard."""
    if instruction.mnemonic != "DEPBAR":
        return {}
    texts = [each.text for each in instruction.operands]
    counts = {int(each): 0 for text in texts if text.startswith("{") for each in re.findall(r"\d", text)}
    if len(texts) > 1 and (named := re.fullmatch(r"SB(\d)", texts[0])):
        counts.setdefault(int(named[1]), instruction.operands[1].value or 0)
    return counts


class Scoreboards(Paths[_State]):
    def __init__(self, code: Sequence[Instruction]) -> None:
        super().__init__(code)
        self._units = list(map(_unit, code))
        self._counts = list(map(_counts, code))
        self._oldest = min(max((count for each in self._counts for count in each.values()), default=0), _OLDEST)
        self._written = [set(each.written) for each in code]
        self._read = [set(each.read) for each in code]

    def joined(self, left: _State, right: _State) -> _State:
        return left | {each: min(followers, left.get(each, followers)) for each, followers in right.items()}

    def _waited(self, at: int, state: _State) -> _State:
        if not (control := self.code[at].control):
            return {}  # it may wait for anything
        counts = self._counts[at] | dict.fromkeys(control.waits, 0)
        return {
            each: age
            for each, age in state.items()
            if not any(age >= counts.get(board, age + 1) for board in each.scoreboards)
        }

    def after(self, at: int, fact: _State) -> _State:
        instruction, result = self.code[at], _State()
        if not instruction.control:
            return result
        write, read = instruction.control.write, instruction.control.read
        for pending, followers in self._waited(at, fact).items():
            followers = min(followers + (not pending.scoreboards.isdisjoint((write, read))), self._oldest)
            if self._units[pending.producer] == self._units[at] or (
                not pending.is_result and "memory" in self._units[at]
            ):
                covering = {write} if pending.is_result else {write, read}
                pending = pending._replace(
                    scoreboards=pending.scoreboards.union(each for each in covering if each is not None)
                )
            if pending.guard.lstrip("!") in self._written[at]:
                pending = pending._replace(guard="")
            result[pending] = min(followers, result.get(pending, followers))
        guard = "" if instruction.guard.lstrip("!") in self._written[at] else instruction.guard
        if self._written[at] and (write is not None or instruction.mnemonic in _ALWAYS_LATE):
            result[Pending(at, True, frozenset(each for each in [write] if each is not None), guard)] = 0
        if read is not None or write is not None:
            result[Pending(at, False, frozenset(each for each in (write, read) if each is not None), guard)] = 0
        return result

    def along(self, at: int, successor: int, fact: _State) -> _State:
        """A function may wait for anything before it returns."""
        instruction = self.code[at]
        if instruction.mnemonic == "CALL" and successor == at + 1:
            return {}
        return {
            each: age
            for each, age in fact.items()
            if not each.guard or each.guard != opposite(instruction.holds_towards(at, successor))
        }

    def _clash(self, at: int, pending: Pending) -> str | None:
        producer, instruction = pending.producer, self.code[at]
        if pending.guard and instruction.guard == opposite(pending.guard):
            return None
        is_in_order = self._units[producer] == self._units[at]
        overwritten = set() if is_in_order else self._written[at]
        if pending.is_result:
            names = self._written[producer] & {*overwritten, *self._read[at], instruction.guard.lstrip("!")}
        else:  # predicates and uniform registers are read at issue
            names = {each for each in self._read[producer] & overwritten if each.startswith("R")}
        return min(names, default=None)

    def hazards(self) -> Iterator[UnwaitedResult]:
        """The first for each producer."""
        reported: set[int] = set()
        for at, state in self.facts({}):
            for pending in self._waited(at, state):
                if pending.producer not in reported and (name := self._clash(at, pending)):
                    reported.add(pending.producer)
                    producer = self.code[pending.producer]
                    own = producer.control and (
                        producer.control.write
                        if pending.is_result or producer.control.read is None
                        else producer.control.read
                    )
                    yield UnwaitedResult(
                        self.code[at], producer, name, pending.is_result, own if isinstance(own, int) else None
                    )

    def purposes(self) -> Iterator[tuple[int, list[Pending]]]:
        """What each wait covers."""
        for at, state in self.facts({}):
            left = self._waited(at, state)
            yield at, [each for each in state if each not in left]
