"""Makes a branch on the caller's data go one way, by fixing the outcome of its comparisons.

Each then has that outcome for all data, so equal data gives equal outcomes. A comparison is left alone if the ids or
the kernel's own stores have a part in it, or if no data has. So is a comparison of floats to which no sample of
data gives that outcome.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np

from lanelint.model import ir, walk
from lanelint.model.dataflow import reachable
from lanelint.model.launch import BranchName
from lanelint.model.operations import meaning
from lanelint.model.scalars import BOOL, Values

_SAMPLES = 1 << 16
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
            case ir.Apply() if value.type is BOOL and self._is_up_to_the_data(value) and self._can_be(value, outcome):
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
        # Data cannot equal each of several values.
        if comparison.operation in ("eq", "ne") and comparison.operands[0] != comparison.operands[1]:
            return any(isinstance(each, ir.Const) for each in comparison.operands) and self._has_only_data(comparison)
        return self._has_only_data(comparison)

    def _can_be(self, comparison: ir.Apply, outcome: bool) -> bool:
        if not comparison.operands[0].type.is_float:
            return True
        with np.errstate(all="ignore"):
            results = self._sampled(comparison, {}, np.random.default_rng(0))
        return results is not None and bool(np.any(results == outcome))

    def _sampled(
        self, value: ir.Expr, known: dict[ir.Expr, Values | None], random: np.random.Generator
    ) -> Values | None:
        """For many choices of what is loaded or passed. None if it takes more than arithmetic to tell."""
        if isinstance(value, ir.Const):
            return value.type.of(value.value)
        if isinstance(value, ir.Apply):
            operands = [self._sampled(each, known, random) for each in value.operands]
            return None if any(each is None for each in operands) else meaning(value.operation, value.type)(*operands)
        if value not in known:
            known[value] = None
            match self._writers.get(value, []):
                case [ir.Assign(value=source)]:
                    known[value] = self._sampled(source, known, random)
                case writers if value.type.is_integer or all(isinstance(each, ir.Load) for each in writers):
                    bits = np.frombuffer(random.bytes(_SAMPLES * value.type.size), value.type.dtype)
                    known[value] = np.where(
                        random.random(_SAMPLES) < 0.5, bits, random.normal(0, 4, _SAMPLES).astype(bits.dtype)
                    )
                case _:
                    pass
        return known[value]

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
