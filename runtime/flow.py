"""The structured IR as basic blocks in source order, with the registers that are live in each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import or_
from typing import assert_never

from lanelint.model import ir, walk
from lanelint.model.dataflow import Dataflow
from lanelint.model.scalars import LONG


@dataclass(eq=False, repr=False)
class BasicBlock:
    """Goes to `next`, or to `other` where the condition of `branch` fails. With no `next`, work-items end."""

    loops: tuple[ir.Loop, ...]
    number: int = -1
    statements: list[ir.Simple] = field(default_factory=list)
    next: BasicBlock | None = None
    other: BasicBlock | None = None
    branch: ir.If | None = None
    barrier: ir.Barrier | None = None  # waited at before going on
    trips: tuple[ir.Var, ...] = ()  # on which the work-items at `barrier` must agree
    retires: tuple[ir.Retire, tuple[ir.If, ...]] | None = None  # with the branches around it
    global_sync: ir.GlobalSync | None = None
    wait: ir.Signal | ir.NamedBarrier | None = None
    enters: ir.Loop | None = None
    repeats: ir.Loop | None = None  # `next` is the start of this loop
    live: frozenset[int] = frozenset()  # on entry
    live_after: frozenset[int] = frozenset()

    def final_inputs(self) -> tuple[ir.Expr, ...]:
        ending = self.branch or self.barrier or self.global_sync or self.wait
        return (*walk.inputs(ending), *self.trips) if ending else ()


class Flow:
    def __init__(
        self, kernel: ir.Kernel, left_out: frozenset[ir.Statement] = frozenset(), fixed: Mapping[int, bool] = {}
    ) -> None:
        self.fixed = fixed  # the outcomes of the comparisons that are steered
        self._left_out = left_out
        self.blocks: list[BasicBlock] = []
        self.slots: dict[ir.Var | ir.Argument | ir.Query, int] = {}
        self._loops: tuple[ir.Loop, ...] = ()
        self._trips: tuple[ir.Var, ...] = ()
        self._branches: tuple[ir.If, ...] = ()
        self.exits: dict[ir.Label, BasicBlock] = {}
        self._start(self._new())
        self._add(kernel.body)
        for block in reversed(self.blocks):
            block.next, block.other = _skip_empty(block.next), _skip_empty(block.other)
        self._find_live()

    def slot(self, value: ir.Var | ir.Argument | ir.Query) -> int:
        # Slots start at 1, so that each has a negative twin for its taint.
        return self.slots.setdefault(value, len(self.slots) + 1)

    def used(self, *expressions: ir.Expr) -> set[int]:
        found = walk.subexpressions(*expressions)
        return {self.slot(each) for each in found if isinstance(each, ir.Var | ir.Argument | ir.Query)}

    def _new(self) -> BasicBlock:
        return BasicBlock(self._loops)

    def _start(self, block: BasicBlock) -> None:
        block.number = len(self.blocks)
        self.blocks.append(block)

    def _go(self, target: BasicBlock, then: BasicBlock | None = None) -> None:
        self.blocks[-1].next = target
        self._start(then or target)

    def _add(self, body: list[ir.Statement]) -> None:
        for statement in (each for each in body if each not in self._left_out):
            current = self.blocks[-1]
            match statement:
                case ir.If():
                    join = self._new()
                    current.branch, current.other = statement, self._new()
                    self._go(self._new())
                    self._branches += (statement,)
                    self._add(statement.then)
                    self._go(join, current.other)
                    self._add(statement.otherwise)
                    self._branches = self._branches[:-1]
                    self._go(join)
                case ir.Block():
                    self.exits[statement.label] = self._new()
                    self._add(statement.body)
                    self._go(self.exits[statement.label])
                case ir.Loop():
                    self._loop(statement)
                case ir.Break():
                    self._go(self.exits[statement.label], self._new())
                case ir.Retire():
                    current.retires = statement, self._branches
                    self._go(self._new())
                case ir.GlobalSync():
                    current.global_sync = statement
                    self._go(self._new())
                case ir.NamedBarrier() | ir.Signal(operation="wait"):
                    current.wait = statement
                    self._go(self._new())
                case ir.Barrier():
                    current.barrier, current.trips = statement, () if statement.mask else self._trips
                    self._go(self._new())
                case ir.Assign() | ir.Load() | ir.Store() | ir.Atomic() | ir.Opaque() | ir.Assume():
                    current.statements.append(statement)
                case (
                    ir.Fence() | ir.Collective() | ir.AsyncCopy() | ir.Wait() | ir.Batch() | ir.Signal() | ir.Transfer()
                ):
                    current.statements.append(statement)
                case _:
                    assert_never(statement)

    def _loop(self, loop: ir.Loop) -> None:
        self.exits[loop.label] = self._new()
        outer = self._loops, self._trips
        trips = (ir.Var("", LONG),) if walk.contains(loop.body, ir.Barrier) else ()
        self._loops, self._trips = (*self._loops, loop), self._trips + trips
        self._add([ir.Assign(trip, ir.Const(0, LONG)) for trip in trips])
        self.blocks[-1].enters = loop
        self._go(head := self._new())
        self._add(loop.body)
        self._add([ir.Assign(trip, ir.Apply("add", (trip, ir.Const(1, LONG)), LONG)) for trip in trips])
        self.blocks[-1].repeats = loop
        self._loops, self._trips = outer
        self._go(head, self.exits[loop.label])

    def _find_live(self) -> None:
        effects: dict[BasicBlock, tuple[set[int], set[int]]] = {}
        for block in reversed(self.blocks):
            read, written = self.used(*block.final_inputs()), set()
            for statement in reversed(block.statements):
                results = set(map(self.slot, walk.outputs(statement)))
                written |= results
                read -= results
                read |= self.used(*walk.inputs(statement))
            effects[block] = read, written
        live = Dataflow[BasicBlock, frozenset[int]](frozenset(), or_)

        def follow(block: BasicBlock) -> None:
            read, written = effects[block]
            block.live_after = frozenset().union(*[live[each] for each in (block.next, block.other) if each])
            block.live = block.live_after - written | read
            live.add(block, block.live)

        live.solve(list(effects), follow)


def _skip_empty(block: BasicBlock | None) -> BasicBlock | None:
    # Jumps back are kept: the end of a loop's body is where its work-items reconverge.
    if (
        block
        and block.next
        and not (block.global_sync or block.wait)
        and not (block.statements or block.branch or block.barrier or block.retires or block.repeats or block.enters)
    ):
        return block.next
    return block
