"""Where each variable is first and last mentioned. A large kernel has thousands, and few are alive at one place."""

from __future__ import annotations

from itertools import count

from lanelint.model import ir, walk


class Lifetimes:
    """A variable that is forgotten too soon may hold anything afterwards, which can cost a proof but not spoil one."""

    def __init__(self, kernel: ir.Kernel) -> None:
        self._idle = kernel.idle
        self._positions = count()
        self._spans: dict[ir.Statement, tuple[int, int]] = {}  # of those that hold others
        self._first: dict[ir.Var, int] = {}
        self._last: dict[ir.Var, int] = {}
        self._visit(kernel.body)

    def _visit(self, body: list[ir.Statement]) -> set[ir.Var]:
        mentioned: set[ir.Var] = set()
        for statement in (each for each in body if each not in self._idle):
            start = next(self._positions)
            for variable in (*walk.variables(*walk.inputs(statement)), *walk.outputs(statement)):
                self._first.setdefault(variable, start)
                self._last[variable] = start
                mentioned.add(variable)
            if bodies := walk.bodies(statement):
                inner = set[ir.Var]().union(*map(self._visit, bodies))
                self._spans[statement] = start, (end := next(self._positions))
                if isinstance(statement, ir.Loop):  # the next trip may need it
                    self._last |= {each: end for each in inner if self._first[each] < start}
                mentioned |= inner
        return mentioned

    def outlives(self, variable: ir.Var, statement: ir.Statement) -> bool:
        return self._last.get(variable, 0) > self._spans[statement][1]

    def is_inside(self, variable: ir.Var, statement: ir.Statement) -> bool:
        start, end = self._spans[statement]
        return start < self._first[variable] and self._last[variable] < end
