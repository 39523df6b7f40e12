"""Marks the statements that a slice leaves out. In a heavy kernel they are most of the work."""

from __future__ import annotations

from collections.abc import Iterator

from lanelint.model import ir, walk
from lanelint.model.relevance import Relevance

_HEAVY = 150  # idle statements, each counted `_TRIPS` times for every loop around it
_TRIPS = 4


def mark_idle(kernel: ir.Kernel) -> None:
    relevance = Relevance(kernel)
    depths = dict(_depths(kernel.body, 0))
    idle = [each for each in depths if each not in relevance.needed]
    if sum(_TRIPS ** min(depths[each], 3) for each in idle) >= _HEAVY:
        kernel.idle = frozenset(idle)
        stores = (each for each in relevance.needed if isinstance(each, ir.Store))
        kernel.blind = frozenset(
            each for each in stores if not relevance.holders.issuperset(walk.variables(*each.values))
        )


def _depths(body: list[ir.Statement], depth: int) -> Iterator[tuple[ir.Statement, int]]:
    for statement in body:
        yield statement, depth
        for nested in walk.bodies(statement):
            yield from _depths(nested, depth + isinstance(statement, ir.Loop))
