"""Carries a fact along every path through a listing, of AMD's or of NVIDIA's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar

from lanelint.model.assembly import Instruction
from lanelint.model.dataflow import Dataflow

_Fact = TypeVar("_Fact")


class Paths(ABC, Generic[_Fact]):
    """A fact is never changed in place."""

    def __init__(self, code: Sequence[Instruction]) -> None:
        self.code = code
        jumps = (at for before, each in enumerate(code) if each.successors != (before + 1,) for at in each.successors)
        self._starts = {at for at in (0, *jumps) if at < len(code)}

    @abstractmethod
    def after(self, at: int, fact: _Fact) -> _Fact: ...

    @abstractmethod
    def joined(self, left: _Fact, right: _Fact) -> _Fact: ...

    def along(self, at: int, successor: int, fact: _Fact) -> _Fact:
        """On one of the ways on from an instruction that may jump."""
        return fact

    def block(self, start: int) -> range:
        at = start
        while self.code[at].successors == (at + 1,) and at + 1 not in self._starts and at + 1 < len(self.code):
            at += 1
        return range(start, at + 1)

    def facts(self, first: _Fact) -> Iterator[tuple[int, _Fact]]:
        """Before each instruction that can be reached, in order."""
        entries = Dataflow[int, _Fact | None](
            None, lambda a, b: a if b is None else b if a is None else self.joined(a, b)
        )
        entries.add(0, first)

        def follow(start: int) -> None:
            if (fact := entries[start]) is None:
                return
            for at in self.block(start):
                fact = self.after(at, fact)
            for successor in self.code[at].successors:
                entries.add(successor, self.along(at, successor, fact))

        entries.solve(sorted(self._starts), follow)
        for start in sorted(self._starts):
            if (fact := entries[start]) is not None:
                for at in self.block(start):
                    yield at, fact
                    fact = self.after(at, fact)
