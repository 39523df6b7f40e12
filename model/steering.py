"""Makes a branch on the caller's data go one way, by fixing the outcome of its comparisons.

Each then has that outcome for all data, so equal data gives equal outcomes. A comparison is left alone if the ids or
the kernel's own stores have a part in it, or if no data has. So is a float's comparison with a constant: extreme data is
tried for real, and where that fails the outcome is most likely impossible.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from lanelint.model import ir, walk
from lanelint.model.dataflow import reachable
from lanelint.model.launch import BranchName
from lanelint.model.scalars import BOOL

_Source: TypeAlias = ir.Var | ir.MemoryObject | ir.Statement | ir.Query
Outcomes: TypeAlias = dict[int, bool]  # by the `id` of a comparison


class Steering:
    def __init__(self, kernel: ir.Kernel) -> None:
        self.names: dict[ir.If, BranchName] = {}
        self._writers: dict[object, list[ir.Statement]] = defaultdict(list)
        self._parents: dict[ir.Statement, ir.If] = {}
        self._loads: dict[int, list[ir.Load]] = {}  # that each comparison depends on
        seen = Counter[int]()
        for statement in walk.statements(kernel.body):
            stored = (memory for each in walk.accesses(statement) if each.mode.writes for memory in each.objects)
            for holder in (*walk.outputs(statement), *stored):
                self._writers[holder].append(statement)
            if isinstance(statement, ir.If):
                seen[line := statement.site.span.line] += 1
                self.names[statement] = line, seen[line]
                self._parents |= dict.fromkeys((*statement.then, *statement.otherwise), statement)

    def outcomes(self, ways: Mapping[BranchName, bool]) -> Outcomes:
        found: Outcomes = {}
        for branch, name in self.names.items():
            if name in ways:
                found |= self._wanting(branch.condition, ways[name], frozenset())
        # Two comparisons of one value may rule each other out.
        loads = Counter(load for each in found for load in self._loads[each])
        return found if max(loads.values(), default=0) <= 1 else {}

    def _wanting(self, value: ir.Expr, outcome: bool, open_: frozenset[ir.Var]) -> Outcomes:
        found: Outcomes = {}
        match value:
            case ir.Apply("not", (inner,)):
                return self._wanting(inner, not outcome, open_)
            case ir.Apply("and" | "or", operands):
                for each in operands:
                    found |= self._wanting(each, outcome, open_)
            case ir.Var() if value not in open_:
                for condition, way in self._conditions_for(value, outcome):
                    found |= self._wanting(condition, way, open_ | {value})
            case ir.Apply() if value.type is BOOL and self._is_up_to_the_data(value):
                found[id(value)] = outcome
                self._loads[id(value)] = [
                    each for each in reachable(_leaves(value), self._sources_of) if isinstance(each, ir.Load)
                ]
            case _:
                pass
        return found

    def _conditions_for(self, flag: ir.Var, outcome: bool) -> Iterator[tuple[ir.Expr, bool]]:
        """Where one arm of a branch sets it to a constant, as for `&&`, that arm is taken or avoided."""
        for writer in (each for each in self._writers[flag] if isinstance(each, ir.Assign)):
            if not isinstance(writer.value, ir.Const):
                yield writer.value, outcome
            elif parent := self._parents.get(writer):
                yield parent.condition, (writer in parent.then) == (bool(writer.value.value) == outcome)

    def _is_up_to_the_data(self, comparison: ir.Apply) -> bool:
        operands = comparison.operands
        if operands[0].type.is_float and (len(set(operands)) == 1 or not all(map(self._has_only_data, operands))):
            return False
        # Data cannot equal each of several values.
        if comparison.operation in ("eq", "ne"):
            return any(isinstance(each, ir.Const) for each in comparison.operands) and self._has_only_data(comparison)
        return self._has_only_data(comparison)

    def _has_only_data(self, value: ir.Expr) -> bool:
        found = reachable(_leaves(value), self._sources_of)
        buffers = [each for each in found if isinstance(each, ir.MemoryObject) and each.space is not ir.Space.PRIVATE]
        is_own = any(each in self._writers or not each.is_argument for each in buffers)
        is_by_others = any(isinstance(each, ir.Query | ir.Atomic | ir.Collective | ir.Opaque) for each in found)
        return bool(buffers) and not (is_own or is_by_others)

    def _sources_of(self, source: _Source) -> Iterator[_Source]:
        """What its value is computed from. The address of a load is no part of that."""
        if isinstance(source, ir.Var | ir.MemoryObject):
            yield from self._writers.get(source, ())
        elif isinstance(source, ir.Load):
            yield from source.access.objects
        elif isinstance(source, ir.Assign | ir.Store):
            yield from _leaves(*walk.inputs(source)[isinstance(source, ir.Store) :])


def _leaves(*values: ir.Expr) -> list[_Source]:
    return [each for each in walk.subexpressions(*values) if isinstance(each, ir.Var | ir.Query)]
