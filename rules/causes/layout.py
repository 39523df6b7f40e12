"""Where statements lie in a kernel, once its calls are inlined."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from lanelint.model import ir, walk
from lanelint.model.spans import Site, Span


class Position(NamedTuple):
    number: int  # in program order
    around: tuple[ir.Statement, ...]  # outermost first

    @property
    def loops(self) -> list[ir.Loop]:
        return [each for each in self.around if isinstance(each, ir.Loop)]


class Layout:
    def __init__(self, body: Sequence[ir.Statement]) -> None:
        self._body = list(body)

    @cached_property
    def _positions(self) -> dict[ir.Access | Site, Position]:
        positions: dict[ir.Access | Site, Position] = {}
        around: dict[ir.Statement, tuple[ir.Statement, ...]] = {}
        for number, statement in enumerate(walk.statements(self._body)):
            position = Position(number, around.get(statement, ()))
            for body in walk.bodies(statement):
                around.update(dict.fromkeys(body, (*position.around, statement)))
            positions.update(dict.fromkeys(walk.accesses(statement), position))
            if isinstance(statement, ir.Collective) and statement.site:
                positions[statement.site] = position
        return positions

    def of_access(self, access: ir.Access) -> Position | None:
        return self._positions.get(access)

    def branch_around(self, shuffle: Site) -> Span | None:
        """The innermost. One that lies in the intrinsic itself is not the author's."""
        position = self._positions.get(shuffle)
        around = position.around if position else ()
        branches = [each.site.span for each in around if isinstance(each, ir.If) and each.site.span != shuffle.span]
        return branches[-1] if branches else None
