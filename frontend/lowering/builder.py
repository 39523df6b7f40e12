"""Builds a kernel's IR, folding constants on the way. Every C front end drives one of these."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NoReturn

from lanelint.frontend import limits
from lanelint.frontend.lowering.c_types import Array, Type, leaves, size_of
from lanelint.model import ir
from lanelint.model.operations import fold
from lanelint.model.scalars import BFLOAT, BOOL, FLOAT, LONG, POINTER, UCHAR, UINT, Scalar
from lanelint.model.spans import Site, SourceError

_COMPARISONS = ("eq", "ne", "lt", "le")
_INVARIANT = ir.Const, ir.Address, ir.Argument, ir.Query
_RIGHT_IDENTITY = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "shr": 0, "mul": 1, "div": 1}


def const(value: float, type_: Scalar) -> ir.Const:
    if type_.is_integer and type_ is not BFLOAT:
        return ir.Const(type_.wrap(int(value)), type_)
    if type_ is BFLOAT:
        return ir.Const(fold("to_bfloat", BFLOAT, [(value, FLOAT)]), BFLOAT)
    number = type_.of(value).item()
    return ir.Const(number if type_.is_float else int(number), type_)


def apply(operation: str, *operands: ir.Expr, type: Scalar | None = None) -> ir.Expr:
    """The result has the type of the first operand, unless it is a comparison or `type` says otherwise."""
    first = operands[0]
    result = type or (BOOL if operation in _COMPARISONS else first.type)
    constants = [(operand.value, operand.type) for operand in operands if isinstance(operand, ir.Const)]
    if len(constants) == len(operands):
        return ir.Const(fold(operation, result, constants), result)
    last = operands[-1]
    if not result.is_float and isinstance(last, ir.Const) and _RIGHT_IDENTITY.get(operation) == last.value:
        return first
    if result is BOOL and constants and operation in ("and", "or"):
        known, other = (first, last) if isinstance(first, ir.Const) else (last, first)
        return other if bool(constants[0][0]) == (operation == "and") else known
    return ir.Apply(operation, operands, result)


def convert(value: ir.Expr, type_: Scalar) -> ir.Expr:
    if value.type is type_:
        return value
    if type_ is BOOL:
        return truth(value)
    if type_ is BFLOAT:
        return apply("to_bfloat", convert(value, FLOAT), type=BFLOAT)
    if value.type is BFLOAT:
        bits = apply("shl", apply("convert", value, type=UINT), const(16, UINT))
        return convert(bitcast(bits, FLOAT), type_)
    return apply("convert", value, type=type_)


def bitcast(value: ir.Expr, type_: Scalar) -> ir.Expr:
    if value.type is not type_ and BFLOAT in (value.type, type_):
        return apply("bitcast", value, type=type_)
    if value.type.is_float == type_.is_float:
        return convert(value, type_)
    return apply("bitcast", value, type=type_)


def truth(value: ir.Expr) -> ir.Expr:
    if value.type is BOOL:
        return value
    if value.type is BFLOAT:
        value = convert(value, FLOAT)
    if isinstance(value, ir.Apply) and value.operation == "convert" and value.operands[0].type is BOOL:
        return value.operands[0]
    return apply("ne", value, const(0, value.type))


def negate(condition: ir.Expr) -> ir.Expr:
    if isinstance(condition, ir.Apply) and condition.operation == "not":
        return condition.operands[0]
    return apply("not", condition)


def select(condition: ir.Expr, chosen: ir.Expr, other: ir.Expr) -> ir.Expr:
    if isinstance(condition, ir.Const):
        return chosen if condition.value else other
    return ir.Apply("select", (condition, chosen, other), chosen.type)


def offset(pointer: ir.Expr, index: ir.Expr, scale: int) -> ir.Expr:
    if not isinstance(index, ir.Const):
        return ir.Offset(pointer, index, scale) if scale else pointer
    distance = LONG.wrap(int(index.value) * scale)
    if isinstance(pointer, ir.Address):
        return ir.Address(pointer.object, pointer.displacement + distance)
    if isinstance(pointer, ir.Const):
        return const(pointer.value + distance, POINTER)
    return ir.Offset(pointer, ir.Const(1, LONG), distance) if distance else pointer


def displace(pointer: ir.Expr, distance: int) -> ir.Expr:
    return offset(pointer, ir.Const(distance, LONG), 1)


def is_invariant(value: ir.Expr) -> bool:
    """Whether `value` is a leaf that is the same wherever one work-item evaluates it."""
    return isinstance(value, _INVARIANT)


class Builder:
    def __init__(self, site: Site) -> None:
        self.site = site  # of what is being lowered
        self.body: list[ir.Statement] = []
        self.objects: list[ir.MemoryObject] = []
        self.named_registers: dict[str, ir.Var] = {}  # that inline assembly has set
        self.tensor_columns = 0  # that inline assembly has allocated
        self.has_guessed_types = False  # so that a number may be what should be a vector, or the reverse
        self._emitted = 0

    def fail(self, message: str) -> NoReturn:
        raise SourceError(message, self.site.span)

    def spend(self) -> None:
        self._emitted += 1
        if self._emitted > limits.KERNEL_STATEMENTS:
            limit = f"{limits.KERNEL_STATEMENTS:,} statements"
            self.fail(f"with its calls inlined, the kernel is past the limit of {limit}")

    def emit(self, statement: ir.Statement) -> None:
        self.spend()
        self.body.append(statement)

    @contextmanager
    def nested(self) -> Iterator[list[ir.Statement]]:
        """Collect what is emitted inside, in place of emitting it."""
        outer, self.body = self.body, []
        try:
            yield self.body
        finally:
            self.body = outer

    def branch(self, condition: ir.Expr, then: list[ir.Statement], otherwise: list[ir.Statement], site: Site) -> None:
        if isinstance(condition, ir.Const):
            self.body += then if condition.value else otherwise
        else:
            self.emit(ir.If(condition, then, otherwise, site))

    @contextmanager
    def when(self, condition: ir.Expr) -> Iterator[None]:
        site = self.site
        with self.nested() as body:
            yield
        self.branch(condition, body, [], site)

    def snapshot(self, value: ir.Expr) -> ir.Expr:
        """`value` as it is now, whatever is assigned later."""
        if is_invariant(value):
            return value
        temporary = ir.Var("", value.type)
        self.emit(ir.Assign(temporary, value))
        return temporary

    def shared(self, value: ir.Expr) -> ir.Expr:
        """`value` in a form that is cheap to use several times."""
        return value if isinstance(value, ir.Var) else self.snapshot(value)

    def made_up_buffer(self, name: str, element: Type, space: ir.Space = ir.Space.CONSTANT) -> ir.MemoryObject:
        """Stands for data that the caller hands over in some other way than by a pointer."""
        memory = next((each for each in self.objects if each.name == name), None)
        if memory is None:
            memory = self.allocate(name, Array(element, None), space)
            memory.is_argument = True
        return memory

    def allocate(self, name: str, type_: Type, space: ir.Space) -> ir.MemoryObject:
        """An array of unknown length is an object with no bounds."""
        if size_of(type_) > limits.OBJECT_BYTES:
            self.fail(f"`{name}` is past the limit of {limits.OBJECT_BYTES >> 40} TiB for one object")
        extents = []
        while isinstance(type_, Array):
            extents.append(type_.count)
            type_ = type_.element
        shape = None if None in extents else tuple(extent or 0 for extent in extents)
        scalars = tuple(islice(leaves(type_), limits.VALUE_SCALARS)) or (ir.Leaf(0, UCHAR, ""),)
        memory = ir.MemoryObject(
            len(self.objects) + 1, name, space, self.site.span, scalars, size_of(type_) or 1, shape
        )
        self.objects.append(memory)
        return memory
