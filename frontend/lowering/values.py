"""C's values and lvalues, as scalars of the IR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import islice
from typing import TypeAlias

from lanelint.frontend import limits
from lanelint.frontend.lowering.builder import Builder, apply, const, convert, displace, select
from lanelint.frontend.lowering.c_types import VOID, Array, Pointer, Struct, Type, Vector, leaves
from lanelint.model import ir, walk
from lanelint.model.scalars import BOOL, LONG, ULONG, Scalar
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


@dataclass(eq=False, repr=False)
class BitField:
    """Neighbouring bit-fields are one memory location, so each access touches all the `words` that hold them."""

    type: Scalar
    words: InMemory
    first_bit: int
    width: int


@dataclass(eq=False, repr=False)
class Either:
    """One of two places, as `?:` gives in C++."""

    type: Type
    condition: ir.Expr
    chosen: Place
    other: Place
    site: Site


Place: TypeAlias = InRegisters | InMemory | Components | BitField | Either
Operand: TypeAlias = Value | Place
NOTHING = Value(VOID, ())


@dataclass(eq=False, repr=False)
class Assigned(Value):
    """What an assignment gives in C++: a place, whose value is known with no further load."""

    place: Place


def scalar(expression: ir.Expr) -> Value:
    return Value(expression.type, (expression,))


def vector_of(parts: Sequence[ir.Expr]) -> Value:
    return scalar(parts[0]) if len(parts) == 1 else Value(Vector(parts[0].type, len(parts)), tuple(parts))


def layout(builder: Builder, type_: Type) -> list[ir.Leaf]:
    if isinstance(type_, Scalar):
        return [ir.Leaf(0, type_, "")]
    if isinstance(type_, Struct) and type_.fields is None:
        builder.fail(f"`{type_}` is not defined")
    found = list(islice(leaves(type_), limits.VALUE_SCALARS + 1))
    if len(found) > limits.VALUE_SCALARS:
        builder.fail(f"copying `{type_}` is past the limit of {limits.VALUE_SCALARS} scalars in one value")
    return found


def zero(builder: Builder, type_: Type) -> Value:
    return Value(type_, tuple(const(0, leaf.type) for leaf in layout(builder, type_)))


def registers(builder: Builder, type_: Type, name: str = "") -> InRegisters:
    if isinstance(type_, Scalar):
        return InRegisters(type_, (ir.Var(name, type_),))
    return InRegisters(type_, tuple(ir.Var(name and name + leaf.path, leaf.type) for leaf in layout(builder, type_)))


def spill(builder: Builder, value: Value) -> InMemory:
    place = InMemory(value.type, ir.Address(builder.allocate("temporary", value.type, ir.Space.PRIVATE)), builder.site)
    write(builder, place, value)
    return place


def _accesses(builder: Builder, place: InMemory | Components, mode: ir.Mode) -> Iterator[tuple[slice, ir.Access]]:
    """One access for each run of neighbouring scalars of one type, with the parts that it covers."""
    if isinstance(place, InMemory) and isinstance(place.type, Scalar):
        yield slice(1), ir.Access(mode, displace(place.pointer, 0), place.type, 1, place.site, place.volatile)
        return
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
    if isinstance(operand, BitField):
        return _read_bits(builder, operand)
    if isinstance(operand, Either):
        arms = []
        for place in operand.chosen, operand.other:
            with builder.nested() as effects:
                arms.append((effects, read(builder, place)))
        return choose(builder, operand.condition, arms[0], arms[1], operand.site)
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
        if len(parts) > 1 and any(
            place.variables[at] in walk.variables(*parts[at + 1 :]) for at in range(min(len(parts), 16) - 1)
        ):
            parts = tuple(map(builder.snapshot, parts))  # as in `v = v.yx`
        for target, part in zip(place.variables, parts, strict=True):
            builder.emit(ir.Assign(target, part))
        return Value(place.type, place.variables)
    if isinstance(place, BitField):
        return _write_bits(builder, place, value.only)
    if isinstance(place, Either):
        value = Value(value.type, tuple(map(builder.snapshot, parts)))
        with builder.nested() as then:
            write(builder, place.chosen, value)
        with builder.nested() as otherwise:
            write(builder, place.other, value)
        builder.branch(place.condition, then, otherwise, place.site)
        return value
    for covered, access in _accesses(builder, place, ir.Mode.WRITE):
        builder.emit(ir.Store(parts[covered], access))
    return value


def choose(
    builder: Builder,
    condition: ir.Expr,
    chosen: tuple[list[ir.Statement], Value],
    other: tuple[list[ir.Statement], Value],
    site: Site,
) -> Value:
    """One of two values, each with the statements that must run first."""
    (then, first), (otherwise, second) = chosen, other
    if not then and not otherwise:
        test = builder.shared(condition) if len(first.parts) > 1 else condition
        return Value(first.type, tuple(select(test, *pair) for pair in zip(first.parts, second.parts, strict=True)))
    result = registers(builder, first.type)
    then += map(ir.Assign, result.variables, first.parts)
    otherwise += map(ir.Assign, result.variables, second.parts)
    builder.branch(condition, then, otherwise, site)
    return read(builder, result)


def _load_words(builder: Builder, field: BitField, *, is_merged: bool) -> list[tuple[ir.Expr, int]]:
    """Each word, with the place of its lowest bit when counted from the field's."""
    words = registers(builder, field.words.type).variables
    for part, access in _accesses(builder, field.words, ir.Mode.READ):
        access.is_merged = is_merged
        builder.emit(ir.Load(words[part], access))
    return [(word, at * word.type.bits - field.first_bit) for at, word in enumerate(words)]


def _shifted(bits: ir.Expr, distance: int) -> ir.Expr:
    return apply("shl" if distance > 0 else "shr", bits, const(abs(distance), bits.type))


def _field_value(field: BitField, bits: ir.Expr) -> Value:
    """From the lowest of 64 bits."""
    if field.type.kind != "signed":
        return scalar(convert(apply("and", bits, const((1 << field.width) - 1, ULONG)), field.type))
    spare = ULONG.bits - field.width
    return scalar(convert(_shifted(convert(_shifted(bits, spare), LONG), -spare), field.type))


def _read_bits(builder: Builder, field: BitField) -> Value:
    words = _load_words(builder, field, is_merged=False)
    held = [_shifted(convert(word, ULONG), at) for word, at in words if -word.type.bits < at < field.width]
    return _field_value(field, reduce(partial(apply, "or"), held))


def _write_bits(builder: Builder, field: BitField, value: ir.Expr) -> Value:
    bits = builder.snapshot(convert(convert(value, BOOL) if field.type is BOOL else value, ULONG))
    ones = const((1 << field.width) - 1, ULONG)
    merged = []
    for word, at in _load_words(builder, field, is_merged=True):
        if -word.type.bits < at < field.width:
            mask, new = (convert(_shifted(each, -at), word.type) for each in (ones, bits))
            word = apply("or", apply("and", word, apply("not", mask)), apply("and", new, mask))
        merged.append(word)
    write(builder, field.words, Value(field.words.type, tuple(merged)))
    return _field_value(field, bits)


def swizzle_lanes(name: str, count: int) -> list[int] | None:
    """The lanes that a name such as `xy`, `s31` or `odd` picks from a vector; None if it is no such name."""
    padded = range(4 if count == 3 else count)
    halves = {
        "lo": padded[: len(padded) // 2],
        "hi": padded[len(padded) // 2 :],
        "even": padded[::2],
        "odd": padded[1::2],
    }
    if name in halves:
        return list(halves[name])
    letters, alphabets = (
        (name[1:].lower(), ["0123456789abcdefghijklmnopqrstuv"]) if name[0] in "sS" else (name, ["xyzw", "rgba"])
    )
    for alphabet in alphabets:
        if letters and all(letter in alphabet[:count] for letter in letters):
            return [alphabet.index(letter) for letter in letters]
    return None


def components(operand: Operand, lanes: Sequence[int], element: Scalar) -> Operand:
    """The lanes may include the unused fourth of a three-lane vector, as `.hi` and `.odd` do."""
    type_ = element if len(lanes) == 1 else Vector(element, len(lanes))
    match operand:
        case Value():
            parts = (*operand.parts, const(0, element))
            return Value(type_, tuple(parts[lane] for lane in lanes))
        case InRegisters():
            variables = (*operand.variables, ir.Var("padding", element))
            return InRegisters(type_, tuple(variables[lane] for lane in lanes))
        case Components():
            held = (*operand.lanes, operand.lanes[-1])
            return Components(type_, operand.vector, tuple(held[lane] for lane in lanes))
        case Either():
            chosen, other = (components(each, lanes, element) for each in (operand.chosen, operand.other))
            assert not isinstance(chosen, Value)
            assert not isinstance(other, Value)
            return Either(type_, operand.condition, chosen, other, operand.site)
        case _:
            assert isinstance(operand, InMemory)
            return Components(type_, operand, tuple(lanes))
