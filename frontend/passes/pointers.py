"""Finds the objects that each access may reach, and each object's grain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import gcd
from typing import TypeAlias, TypeGuard, assert_never

from lanelint.frontend.lowering.builder import apply, const, offset
from lanelint.model import ir, walk
from lanelint.model.dataflow import Dataflow, reachable
from lanelint.model.scalars import LONG, POINTER
from lanelint.model.spans import SourceError

# For each object that a value may point into, a number that divides its offset. None is unknown memory.
Targets: TypeAlias = dict[ir.MemoryObject | None, int]
_WILD: Targets = {None: 1}
# A pointer made from the low bits of one into local memory, and their alignment. This pass finds the object.
SHARED_ADDRESS = "shared_address"
_MOVE_NOTHING = (
    ir.Control | ir.Fence | ir.Barrier | ir.Wait | ir.Retire | ir.Assume | ir.GlobalSync | ir.Batch | ir.NamedBarrier
)


def resolve_pointers(kernel: ir.Kernel) -> Callable[[ir.Expr], list[ir.MemoryObject]]:
    """Gives a way to ask which objects a pointer may point into."""
    flow = _Flow()
    statements = list(walk.statements(kernel.body))
    flow.held.solve(statements, flow.follow)
    for statement in statements:
        if isinstance(statement, ir.Assign) and _is_shared_address(statement.value):
            arrays = [each for each in flow.targets(statement.value) if each]
            if len(arrays) != 1:
                raise SourceError("an address in inline assembly leads to no single shared array", kernel.span)
            low_bits, unit = statement.value.operands
            assert isinstance(unit, ir.Const)
            statement.value = offset(ir.Address(arrays[0]), apply("div", low_bits, unit), int(unit.value))
        if isinstance(statement, ir.Opaque) and statement.unread:
            statement.unread.objects = tuple(flow.reached_from(statement.unread.handed))
        if isinstance(statement, ir.Transfer) and statement.map and not statement.size:
            boxes = {each and kernel.boxes.get(each.name) for each in flow.targets(statement.map)}
            statement.size = const(size, LONG) if len(boxes) == 1 and (size := boxes.pop()) else None
        for access in walk.accesses(statement):
            targets = flow.targets(access.pointer)
            access.objects = tuple(sorted(filter(None, targets), key=lambda memory: memory.number))
            access.is_wild = None in targets or not targets
            for memory in access.objects:
                memory.grain = gcd(memory.grain, targets[memory], access.type.size, memory.size or 0)
    return lambda pointer: sorted(filter(None, flow.targets(pointer)), key=lambda memory: memory.number)


class _Flow:
    """What each variable and object may hold at any time."""

    def __init__(self) -> None:
        self.held = Dataflow[ir.Var | ir.MemoryObject, Targets]({}, _joined)

    def follow(self, statement: ir.Statement) -> None:
        values = walk.inputs(statement)[bool(walk.accesses(statement)) :]
        if isinstance(statement, ir.Assign | ir.Collective):
            self.held.add(statement.target, self.targets(values[0]))
        elif isinstance(statement, ir.Opaque):
            handed = dict.fromkeys(self.reached_from(values), 1) if statement.unread else {}
            for target in statement.targets:
                self.held.add(target, _WILD | handed if target.type is POINTER else {})
        elif isinstance(statement, ir.Load | ir.Store | ir.Atomic):
            for memory in self.targets(statement.access.pointer):
                for target in walk.outputs(statement):
                    self.held.add(target, self.held[memory] if memory else {})
                    if target.type is POINTER and (memory is None or memory.is_argument):
                        self.held.add(target, _WILD)
                for value in values if memory else ():
                    assert memory
                    self.held.add(memory, self.targets(value))
        elif isinstance(statement, ir.AsyncCopy | ir.Transfer | ir.Signal):
            pass  # it copies numbers
        elif not isinstance(statement, _MOVE_NOTHING):
            assert_never(statement)

    def reached_from(self, values: Sequence[ir.Expr]) -> list[ir.MemoryObject]:
        """Through any number of pointers."""
        first = [memory for each in values for memory in self.targets(each) if memory]
        found = reachable(first, lambda memory: filter(None, self.held[memory]))
        return sorted(found, key=lambda memory: memory.number)

    def targets(self, value: ir.Expr) -> Targets:
        match value:
            case ir.Var():
                return self.held[value]
            case ir.Address(memory, displacement):
                return {memory: gcd(8, displacement)}
            case ir.Offset(pointer, _, scale):
                return {memory: gcd(step, scale) for memory, step in self.targets(pointer).items()}
            case ir.Argument() if value.type is POINTER:
                return _WILD
            case ir.Apply(operation, (low_bits, ir.Const(unit))) if operation == SHARED_ADDRESS:
                return {each: int(unit) for each in self.targets(low_bits) if each and each.space is ir.Space.LOCAL}
            case ir.Apply(operation, operands, type_):
                found: Targets = {}
                for operand in operands[operation == "select" :]:
                    found = _joined(found, self.targets(operand))
                if operation == "convert" and type_ is POINTER:
                    # An integer that was not made from a pointer on every path may be any address.
                    return _joined(found, {} if found and _is_address(operands[0]) else _WILD)
                return found if operation in ("select", "convert") else dict.fromkeys(found, 1)
            case ir.Const() | ir.Argument() | ir.Query():
                return {}
        assert_never(value)


def _is_shared_address(value: ir.Expr) -> TypeGuard[ir.Apply]:
    return isinstance(value, ir.Apply) and value.operation == SHARED_ADDRESS


def _is_address(value: ir.Expr) -> bool:
    return any(each.type is POINTER for each in walk.subexpressions(value))


def _joined(left: Targets, right: Targets) -> Targets:
    if not right:
        return left
    return left | {memory: gcd(step, left.get(memory, 0)) for memory, step in right.items()}
