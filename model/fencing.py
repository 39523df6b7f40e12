"""Which accesses may be unfinished when a wave comes to AMD's `s_barrier`, which itself waits for none."""

from __future__ import annotations

from collections.abc import Callable
from enum import Flag, auto
from functools import partial
from operator import or_

from lanelint.model import ir, walk
from lanelint.model.dataflow import Dataflow


class Pending(Flag):
    NOTHING = 0
    LOCAL = auto()
    GLOBAL_READS = auto()
    GLOBAL_WRITES = auto()
    NARROW_FENCE = auto()  # no access: the barrier's fence has named just one kind of memory
    GLOBAL = GLOBAL_READS | GLOBAL_WRITES
    ACCESSES = LOCAL | GLOBAL


def covered_by(flags: ir.Expr) -> Pending:
    known = int(flags.value) if isinstance(flags, ir.Const) else 0
    local = Pending.LOCAL if known & ir.LOCAL_FENCE else Pending.NOTHING
    return local | Pending.GLOBAL if known & ir.GLOBAL_FENCE else local


def pending_at_barriers(
    kernel: ir.Kernel, finished_by: Callable[[frozenset[str] | int], Pending]
) -> dict[ir.Barrier, Pending]:
    """`finished_by` says what a wait for those counters finishes."""
    statements = list(walk.statements(kernel.body))
    barriers = [each for each in statements if isinstance(each, ir.Barrier) and each.name == ir.AMD_BARRIER]
    if not barriers:
        return {}
    accesses = (access for each in statements for access in walk.accesses(each))
    written = {memory for access in accesses if access.mode.writes for memory in access.objects if memory.is_shared}
    flow = _Flow(written, finished_by)
    flow.reaching.solve([kernel.body], partial(flow.run, pending=Pending.NOTHING))
    return {barrier: flow.reaching[barrier] for barrier in barriers}


class _Flow:
    def __init__(self, written: set[ir.MemoryObject], finished_by: Callable[[frozenset[str] | int], Pending]) -> None:
        # For a loop, from its last trip.
        self.reaching = Dataflow[ir.Barrier | ir.Label | ir.Loop, Pending](Pending.NOTHING, or_)
        self._written = written
        self._finished_by = finished_by

    def run(self, body: list[ir.Statement], pending: Pending) -> Pending:
        for statement in body:
            if isinstance(statement, ir.If):
                pending = self.run(statement.then, pending) | self.run(statement.otherwise, pending)
            elif isinstance(statement, ir.Block):
                pending = self.run(statement.body, pending) | self.reaching[statement.label]
            elif isinstance(statement, ir.Loop):
                self.reaching.add(statement, self.run(statement.body, pending | self.reaching[statement]))
                pending = self.reaching[statement.label]
            elif isinstance(statement, ir.Break):
                self.reaching.add(statement.label, pending)
                return Pending.NOTHING
            else:
                pending = self._after(statement, pending)
        return pending

    def _after(self, statement: ir.Simple, pending: Pending) -> Pending:
        if isinstance(statement, ir.Barrier) and statement.name == ir.AMD_BARRIER:
            self.reaching.add(statement, pending)
            return pending & Pending.ACCESSES
        if isinstance(statement, ir.Barrier) and statement.scope >= ir.Scope.GROUP:
            return pending & ~covered_by(statement.flags)
        if isinstance(statement, ir.Fence) and statement.counters is not None:
            return pending & ~self._finished_by(statement.counters)
        if isinstance(statement, ir.Fence) and statement.releases and statement.scope >= ir.Scope.GROUP:
            covered = covered_by(statement.flags)
            is_narrow = covered in (Pending.LOCAL, Pending.GLOBAL)
            return pending & ~covered | (Pending.NARROW_FENCE if is_narrow else Pending.NOTHING)
        for access in walk.accesses(statement):
            for memory in self._written.intersection(access.objects):
                in_global = Pending.GLOBAL_WRITES if access.mode.writes else Pending.GLOBAL_READS
                pending |= Pending.LOCAL if memory.space is ir.Space.LOCAL else in_global
        return pending
