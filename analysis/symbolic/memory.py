"""Symbolic loads, stores, atomics and copies."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanelint.analysis.symbolic.cells import Cells, runs_in_order
from lanelint.analysis.symbolic.evaluation import Environment, Evaluator
from lanelint.analysis.symbolic.summary import Fact, Summary, Touch
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, Unknown, add, is_a, sub
from lanelint.model import ir, walk
from lanelint.model.scalars import LONG, UNSIGNED, Scalar

_HALF_OBJECT = 1 << ir.OFFSET_BITS - 1
_LARGEST_TABLE = 1024
_FURTHEST_FORWARDING = 64
_MOST_CHOICES = 4  # among stores that a read of a private array may or may not meet


def _counts_up(atomic: ir.Atomic) -> bool:
    amount = atomic.operands[0] if atomic.operation == "add" else None
    return isinstance(amount, ir.Const) and 0 <= amount.value <= amount.type.highest // 2


class Memory:
    def __init__(self, summary: Summary, evaluator: Evaluator) -> None:
        self._summary = summary
        self._evaluator = evaluator
        self._pool = summary.pool
        statements = list(walk.statements(summary.kernel.body))
        accesses = [access for each in statements for access in walk.accesses(each)]
        self._written = {memory for access in accesses if access.mode.writes for memory in access.objects}
        self._contents: dict[tuple[ir.MemoryObject, Scalar], Unknown] = {}
        self.is_in_order = runs_in_order(statements) and not any(each.queue for each in accesses)
        self._cells = Cells(summary)
        atomics = (each for each in statements if isinstance(each, ir.Atomic))
        self._falling = {memory for each in atomics if not _counts_up(each) for memory in each.access.objects}
        self._snapshots: dict[tuple[ir.MemoryObject, Scalar], Unknown] = {}  # since the last write or meeting

    def targets(self, access: ir.Access, pointer: Int) -> list[tuple[ir.MemoryObject, Int, Bool]]:
        """Each object that `pointer` may be in, the offset in it, and the condition for that."""
        found = []
        for memory in access.objects:
            offset = sub(pointer, memory.base)
            inside = logic.all_of([logic.le(-_HALF_OBJECT, offset), logic.lt(offset, _HALF_OBJECT)])
            found.append((memory, offset, inside))
        if len(found) == 1 and not access.is_wild:
            return [(*found[0][:2], True)]
        if access.is_wild and not any(inside is True for _, _, inside in found):
            self._summary.gaps.append(
                f"the pointer on line {access.site.span.line} may point at memory that is not an argument"
            )
        return [each for each in found if each[2] is not False]

    def load(self, touch: Touch, environment: Environment) -> tuple[list[Int], list[Fact]]:
        """The values, and what is known of them."""
        access, memory, type_ = touch.access, touch.memory, touch.access.type
        offsets = [add(touch.offset, at) for at in range(0, access.size, type_.size)]
        if memory.space is ir.Space.PRIVATE:
            return [self._read_private(self._private(memory, environment), each, type_) for each in offsets], []
        if memory not in self._written and memory.space is not ir.Space.LOCAL:
            return [self._pool.call(self._first_contents(memory, type_), each) for each in offsets], []
        is_plain = self.is_in_order and access.mode is ir.Mode.READ and not access.volatile
        if is_plain and (value := self._cells.value(touch)) is not None:
            return [value], []
        # Without a race, all who load from one address at one point of the program see one value.
        role = Role.INPUT if memory.is_argument and memory.space is not ir.Space.LOCAL else Role.OTHER
        snapshot = self._evaluator.function(None, type_, role, (memory, type_))
        if is_plain and (least := self._cells.least(touch)) is not None:
            snapshot.low, self._summary.assumes_no_overflow = least, True
            return self._cells.total(touch, snapshot)
        if is_plain:
            snapshot = self._snapshots.setdefault((memory, type_), snapshot)
        point = *self._summary.group_symbols, *self._evaluator.trips
        return [self._pool.call(snapshot, each, *point) for each in offsets], []

    def note_write(self, touch: Touch, *, is_plain: bool) -> None:
        self._snapshots = {key: each for key, each in self._snapshots.items() if key[0] is not touch.memory}
        if is_plain and self.is_in_order and touch.memory.space is ir.Space.LOCAL:
            self._cells.store(touch)
        else:
            self._cells.overwrite(touch)

    def note_meeting(self) -> None:
        """Others' writes may show from here on."""
        self._snapshots.clear()

    def pass_end_of(self, loop: ir.Loop) -> None:
        """Either end. What the loop writes is then not known."""
        self.note_meeting()
        if self._cells:
            accesses = (access for each in walk.statements(loop.body) for access in walk.accesses(each))
            self._cells.forget(memory for each in accesses if each.mode.writes for memory in each.objects)

    def _first_contents(self, memory: ir.MemoryObject, type_: Scalar) -> Unknown:
        if (memory, type_) not in self._contents:
            role = Role.INPUT if memory.is_argument else Role.OTHER
            function = self._contents[memory, type_] = self._evaluator.function(None, type_, role, (memory, type_))
            size = memory.size or 0
            if (
                memory.initial is not None
                and memory.space is not ir.Space.GLOBAL  # another kernel may have changed it
                and type_.size <= size <= _LARGEST_TABLE * type_.size
                and memory.grain >= type_.size
            ):
                dtype = UNSIGNED[type_.size].dtype if type_.is_float else type_.dtype
                numbers = [
                    int(each) for each in np.frombuffer(memory.initial.ljust(size, b"\0"), dtype, size // type_.size)
                ]
                function.table = {at * type_.size: number for at, number in enumerate(numbers)}
                function.low, function.high = min(numbers), max(numbers)
        return self._contents[memory, type_]

    def _private(self, memory: ir.MemoryObject, environment: Environment) -> Int:
        # Unwritten private memory has no defined value, so no program can rely on its differing.
        return environment.setdefault(memory, self._pool.call(self._evaluator.function(memory, LONG)))

    def _read_private(self, contents: Int, offset: Int, type_: Scalar, choices: int = _MOST_CHOICES) -> Int:
        """The value of the last store to `offset`, as far as the stores before it can be told apart."""
        for _ in range(_FURTHEST_FORWARDING):
            if not is_a(contents, "call") or not isinstance(stored := contents.detail.about, Scalar):
                break
            before, place, value = contents.operands
            distance = sub(offset, place)
            if distance == 0 and stored is type_:
                return value
            if isinstance(distance, Term) and choices and stored is type_ and integers.mod(distance, type_.size) == 0:
                return logic.ite(logic.is_zero(distance), value, self._read_private(before, offset, type_, choices - 1))
            if isinstance(distance, Term) or -type_.size < distance < stored.size:
                break
            contents = before
        return self._pool.call(self._evaluator.function(("read", type_), type_), contents, offset)

    def store_private(
        self,
        access: ir.Access,
        memory: ir.MemoryObject,
        offset: Int,
        values: Sequence[Int],
        inside: Bool,
        environment: Environment,
    ) -> None:
        before = contents = self._private(memory, environment)
        write = self._evaluator.function(("write", access.type), LONG, about=access.type)
        for position, value in enumerate(values):
            contents = self._pool.call(write, contents, add(offset, position * access.type.size), value)
        environment[memory] = self._evaluator.shallow(logic.ite(inside, contents, before), LONG)

    def update(self, statement: ir.Atomic, touch: Touch) -> Int:
        """What an atomic returns."""
        if statement.operation not in ("add", "increment"):
            self.note_write(touch, is_plain=False)
            return self._evaluator.anything(statement.access.type)
        function = self._evaluator.function(None, statement.access.type, Role.TICKET, statement)
        if touch.memory not in self._falling and (least := self._cells.least(touch)) is not None:
            function.low, self._summary.assumes_no_overflow = least, True
        ids = self._summary.local_symbols + self._summary.group_symbols
        ticket = self._pool.call(function, touch.offset, touch.values[0], *ids, *self._evaluator.trips)
        if statement.operation == "add":
            self._cells.count(touch, ticket)
        else:
            self._cells.overwrite(touch)
        return ticket
