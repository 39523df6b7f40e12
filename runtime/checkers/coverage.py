"""Records which code a replay ran, and which ways its branches went."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntFlag

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Values
from lanelint.runtime.events import Listener
from lanelint.runtime.lanes import Layout


class Went(IntFlag):
    """How the work-items went at a branch."""

    TRUE = 1
    FALSE = 2
    APART = 4  # within one group


_TRUE, _FALSE, _APART = int(Went.TRUE), int(Went.FALSE), int(Went.APART)  # an enum's operators are slow


@dataclass(eq=False, repr=False)
class Coverage(Listener):
    branches: dict[ir.If, int] = field(default_factory=dict)
    trips: dict[ir.Loop, int] = field(default_factory=dict)  # the most that each loop made
    reached: dict[ir.Statement, int] = field(default_factory=dict)  # with the most work-items that ran it at once
    last_loop: ir.Loop | None = None  # in which the budget ran out
    ended_groups: int = 0  # counted only if groups wait for each other

    def branch(self, statement: ir.If, is_taken: bool) -> None:
        self.branches[statement] = self.branches.get(statement, 0) | (_TRUE if is_taken else _FALSE)

    def split(self, statement: ir.If, layout: Layout, taken: Values, not_taken: Values) -> None:
        went = self.branches.get(statement, 0)
        if not went & _APART and not layout.is_packed and np.any(taken.any(axis=1) & not_taken.any(axis=1)):
            went |= _APART
        self.branches[statement] = went | _TRUE | _FALSE

    def trip(self, loop: ir.Loop, count: int) -> None:
        if count > self.trips.get(loop, 0):
            self.trips[loop] = count

    def run_out(self, loop: ir.Loop) -> None:
        self.last_loop = loop

    def ran(self, statements: Mapping[ir.Statement, int], ended_groups: int) -> None:
        self.ended_groups += ended_groups
        for statement, count in statements.items():
            self.reached[statement] = max(count, self.reached.get(statement, 0))
