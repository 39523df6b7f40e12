"""C's values and lvalues, as scalars of the IR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from lanelint.frontend import limits
from lanelint.frontend.builder import Builder, const, displace
from lanelint.frontend.c_types import VOID, Array, Pointer, Struct, Type, Vector, leaves
from lanelint.model import ir, walk
from lanelint.model.scalars import Scalar
from lanelint.model.spans import Site


@dataclass(eq=False, repr=False)
class Value:
    type: Type
    parts: tuple[ir.Expr, ...]  # one for each leaf of the type

    @property
    def only(self) -> ir.Expr:
        return self.parts[0]


@dataclass(eq=False, repr=False)
class InRegisters:
    type: Type
    variables: tuple[ir.Var, ...]


@dataclass(eq=False, repr=False)
class InMemory:
    type: Type
    pointer: ir.Expr
    site: Site
    volatile: bool = False
    space: ir.Space | None = None  # as declared, for choosing among overloads

    def address_as(self, target: Type) -> Value:
        return Value(Pointer(target, self.space, self.volatile), (self.pointer,))


@dataclass(eq=False, repr=False)
class Components:
    """Some lanes of a vector in memory."""

    type: Type
    vector: InMemory
    lanes: tuple[int, ...]


Place: TypeAlias = InRegisters | InMemory | Components
Operand: TypeAlias = Value | Place
NOTHING = Value(VOID, ())


def scalar(expression: ir.Expr) -> Value:
    return Value(expression.type, (expression,))


def vector_of(parts: Sequence[ir.Expr]) -> Value:
    return scalar(parts[0]) if len(parts) == 1 else Value(Vector(parts[0].type, len(parts)), tuple(parts))


def layout(builder: Builder, type_: Type) -> list[ir.Leaf]:
    if isinstance(type_, Struct) and type_.fields is None:
        builder.fail(f"`{type_}` is not defined")
    found = list(islice(leaves(type_), limits.VALUE_SCALARS + 1))
    if len(found) > limits.VALUE_SCALARS:
        builder.fail(f"copying `{type_}` is past the limit of {limits.VALUE_SCALARS} scalars in one value")
    return found


def zero(builder: Builder, type_: Type) -> Value:
    return Value(type_, tuple(const(0, leaf.type) for leaf in layout(builder, type_)))


def registers(builder: Builder, type_: Type, name: str = "") -> InRegisters:
    return InRegisters(type_, tuple(ir.Var(name and name + leaf.path, leaf.type) for leaf in layout(builder, type_)))


def spill(builder: Builder, value: Value) -> InMemory:
    place = InMemory(value.type, ir.Address(builder.allocate("temporary", value.type, ir.Space.PRIVATE)), builder.site)
    write(builder, place, value)
    return place


def _accesses(builder: Builder, place: InMemory | Components, mode: ir.Mode) -> Iterator[tuple[slice, ir.Access]]:
    """One access for each run of neighbouring scalars of one type, with the parts that it covers."""
    memory = place if isinstance(place, InMemory) else place.vector
    scalars = layout(builder, memory.type)
    if isinstance(place, Components):
        element = scalars[0].type
        scalars = [ir.Leaf(lane * element.size, element, "") for lane in place.lanes]
    starts = [
        at
        for at, (before, leaf) in enumerate(zip([None, *scalars], scalars, strict=False))
        if before is None or before.type is not leaf.type or before.offset + before.type.size != leaf.offset
    ]
    pointer = builder.shared(memory.pointer) if len(starts) > 1 else memory.pointer
    for start, end in zip(starts, [*starts[1:], len(scalars)], strict=False):
        address = displace(pointer, scalars[start].offset)
        yield (
            slice(start, end),
            ir.Access(mode, address, scalars[start].type, end - start, memory.site, memory.volatile),
        )


def read(builder: Builder, operand: Operand) -> Value:
    """The operand's value. An array gives a pointer to its first element."""
    if isinstance(operand, Value):
        return operand
    if isinstance(operand, InRegisters):
        return Value(operand.type, operand.variables)
    if isinstance(operand, InMemory) and isinstance(operand.type, Array):
        return operand.address_as(operand.type.element)
    targets = registers(builder, operand.type).variables
    for part, access in _accesses(builder, operand, ir.Mode.READ):
        builder.emit(ir.Load(targets[part], access))
    return Value(operand.type, targets)


def write(builder: Builder, place: Place, value: Value) -> Value:
    """Store a value of the place's type, and give the value of the assignment."""
    parts = value.parts
    if isinstance(place, InRegisters):
        if any(place.variables[at] in walk.variables(*parts[at + 1 :]) for at in range(min(len(parts), 16) - 1)):
            parts = tuple(map(builder.snapshot, parts))  # as in `v = v.yx`
        for target, part in zip(place.variables, parts, strict=True):
            builder.emit(ir.Assign(target, part))
        return Value(place.type, place.variables)
    for covered, access in _accesses(builder, place, ir.Mode.WRITE):
        builder.emit(ir.Store(parts[covered], access))
    return value


def components(operand: Operand, lanes: Sequence[int], element: Scalar) -> Operand:
    """The lanes may include the unused fourth of a three-lane vector, as `.hi` and `.odd` do."""
    type_ = element if len(lanes) == 1 else Vector(element, len(lanes))
    match operand:
        case Value():
            parts = (*operand.parts, const(0, element))
            return Value(type_, tuple(parts[lane] for lane in lanes))
        case InRegisters():
            variables = (*operand.variables, ir.Var("", element))
            return InRegisters(type_, tuple(variables[lane] for lane in lanes))
        case Components():
            held = (*operand.lanes, operand.lanes[-1])
            return Components(type_, operand.vector, tuple(held[lane] for lane in lanes))
    return Components(type_, operand, tuple(lanes))
