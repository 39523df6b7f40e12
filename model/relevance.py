"""Finds what bears on an address, a branch or a barrier."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias, assert_never

from lanelint.model import ir, walk
from lanelint.model.dataflow import reachable

_Holder: TypeAlias = ir.Var | ir.MemoryObject
_SILENT = ir.Assign | ir.Opaque | ir.Control  # these matter only through others
_SYNCHRONIZING = ir.Atomic | ir.Fence | ir.Barrier | ir.Collective | ir.GlobalSync | ir.NamedBarrier | ir.Signal
_ASYNCHRONOUS = ir.AsyncCopy | ir.Wait | ir.Batch | ir.Transfer


class Relevance:
    def __init__(self, kernel: ir.Kernel) -> None:
        self._parents: dict[ir.Statement, ir.Statement] = {}
        self._writers: dict[_Holder, list[ir.Statement]] = defaultdict(list)
        self._breaks: dict[ir.Label, list[ir.Statement]] = defaultdict(list)
        statements = list(walk.statements(kernel.body))
        for statement in statements:
            self._parents |= {inner: statement for body in walk.bodies(statement) for inner in body}
            written = (memory for access in walk.accesses(statement) if access.mode.writes for memory in access.objects)
            holders: list[_Holder] = [*walk.outputs(statement), *written]
            for holder in holders:
                self._writers[holder].append(statement)
            if isinstance(statement, ir.Break):
                self._breaks[statement.label].append(statement)
        observed: list[ir.Statement | _Holder] = [each for each in statements if self._is_observed(each)]
        found = reachable(observed, self._needs)
        self.holders = {each for each in found if isinstance(each, _Holder)}  # those whose values matter
        self.needed = {each for each in found if not isinstance(each, _Holder)}

    def _is_observed(self, statement: ir.Statement) -> bool:
        if isinstance(statement, _SILENT):
            return False
        if isinstance(statement, _SYNCHRONIZING | _ASYNCHRONOUS | ir.Retire | ir.Assume):
            return True
        if not isinstance(statement, ir.Load | ir.Store):
            assert_never(statement)
        access = statement.access
        return access.is_wild or any(
            each.is_shared and (each in self._writers or each.size is not None) for each in access.objects
        )

    def _needs(self, item: ir.Statement | _Holder) -> Iterator[ir.Statement | _Holder]:
        return self._for_value(item) if isinstance(item, _Holder) else self._for_running(item)

    def _for_running(self, statement: ir.Statement) -> Iterator[ir.Statement | _Holder]:
        inputs = walk.inputs(statement)
        if isinstance(statement, ir.Store | ir.Atomic):
            inputs = inputs[:1]
        elif isinstance(statement, ir.Collective):
            inputs = inputs[1:]
        yield from walk.variables(*inputs)
        if statement in self._parents:
            yield self._parents[statement]
        if isinstance(statement, ir.Block | ir.Loop):
            yield from self._breaks[statement.label]

    def _for_value(self, holder: _Holder) -> Iterator[ir.Statement | _Holder]:
        for writer in self._writers.get(holder, ()):
            yield writer
            yield from walk.variables(*walk.inputs(writer))
            for access in walk.accesses(writer):
                if access.mode is not ir.Mode.WRITE and not isinstance(writer, ir.Signal):
                    yield from access.objects
