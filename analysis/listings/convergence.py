"""Follows SASS's convergence barriers, which BSSY opens, BSYNC closes, and BREAK takes lanes out of."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

from lanelint.analysis.listings.paths import Paths
from lanelint.analysis.listings.scoreboards import opposite
from lanelint.model.assembly import Instruction, Routine
from lanelint.model.dataflow import reachable
from lanelint.model.hardware import Misconverged

_WARP, _REGISTERS = 32, 16
_CLOSED, _UNKNOWN = -1, -2


class _Held(NamedTuple):
    register: str
    opener: int  # the position of a BSSY, or one of the two marks above
    unless: str = ""  # the predicate under which a BREAK has taken lanes out; `?` once that has changed


_State: TypeAlias = frozenset[_Held]  # all that each register may hold


def _register(instruction: Instruction) -> str:
    return next((name for each in instruction.operands for name in each.registers if name.startswith("B")), "")


class Convergence(Paths[_State]):
    def __init__(self, routine: Routine) -> None:
        super().__init__(routine.instructions)
        self._routine = routine
        self._closers = cache(self._closers_after)

    def joined(self, left: _State, right: _State) -> _State:
        return left | right

    def after(self, at: int, fact: _State) -> _State:
        instruction = self.code[at]
        mnemonic, guard = instruction.mnemonic, instruction.guard
        if mnemonic not in ("BSSY", "BSYNC", "BREAK", "BMOV"):
            written = instruction.written
            return frozenset(each._replace(unless="?") if each.unless.lstrip("!") in written else each for each in fact)
        register = _register(instruction)
        own = {each for each in fact if each.register == register}
        if mnemonic == "BREAK":
            is_plain = len(instruction.operands) == 1
            new = {each._replace(unless=guard if is_plain and not each.unless else "?") for each in own}
            return fact - own | (new if guard or not is_plain else {_Held(register, _CLOSED)})
        if mnemonic == "BMOV" and "CLEAR" not in instruction.modifiers and register not in instruction.written:
            return fact
        opener = at if mnemonic == "BSSY" else _UNKNOWN if register in instruction.written else _CLOSED
        return (fact if guard else fact - own) | {_Held(register, opener)}

    def along(self, at: int, successor: int, fact: _State) -> _State:
        if not (holds := self.code[at].holds_towards(at, successor)):
            return fact
        meanings = {holds: _CLOSED, opposite(holds): None}
        return frozenset(
            _Held(each.register, meanings[each.unless] or each.opener) if each.unless in meanings else each
            for each in fact
        )

    def _closers_after(self, start: int, register: str) -> bool:
        """Whether a BSYNC of the register can follow before it is opened again."""

        def successors(at: int) -> tuple[int, ...]:
            ends = at == len(self.code) or (self.code[at].mnemonic == "BSSY" and _register(self.code[at]) == register)
            return () if ends else self.code[at].successors

        later = (self.code[at] for at in reachable([start], successors) if at < len(self.code))
        return any(
            each.mnemonic == "RET" or (each.mnemonic in ("BSYNC", "BMOV") and _register(each) == register)
            for each in later
        )

    def hazards(self, group_size: int | None) -> Iterator[Misconverged]:
        first = _CLOSED if self._routine.has_ids else _UNKNOWN
        for at, state in self.facts(frozenset(_Held(f"B{each}", first) for each in range(_REGISTERS))):
            instruction = self.code[at]
            if instruction.mnemonic not in ("BSSY", "BSYNC") or instruction.guard:
                continue
            register = _register(instruction)
            own = [each for each in state if each.register == register]
            if instruction.mnemonic == "BSSY" and own and all(each.opener >= 0 and not each.unless for each in own):
                if self._closers(at + 1, register):
                    yield Misconverged("reused", instruction, register, self.code[min(own).opener])
            elif instruction.mnemonic == "BSYNC":
                if all(each.opener == _CLOSED for each in own):
                    yield Misconverged("unopened", instruction, register)
                left = (
                    each for each in sorted(state) if each.opener >= 0 and not each.unless and each.register != register
                )
                for held in (
                    each
                    for each in left
                    if not self._closers(at, each.register) and self._closers(each.opener + 1, each.register)
                ):
                    yield Misconverged("left", instruction, held.register, self.code[held.opener])
        yield from self._omitted_lanes(min(group_size or _WARP, _WARP))

    def _omitted_lanes(self, lanes: int) -> Iterator[Misconverged]:
        """Only before the first branch is it known which lanes are active."""
        for instruction in (self.code[at] for at in self.block(0) if self._routine.has_ids):
            mask = (
                instruction.operands[0].value if instruction.mnemonic == "WARPSYNC" and instruction.operands else None
            )
            if mask is not None and not instruction.guard and (omitted := ~mask & (1 << lanes) - 1):
                yield Misconverged("omitted", instruction, f"lane {(omitted & -omitted).bit_length() - 1}")
