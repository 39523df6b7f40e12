"""What the families of built-ins share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn, TypeAlias

from lanelint.frontend.lowering.arithmetic import cast, common_type
from lanelint.frontend.lowering.builder import Builder, apply, bitcast, const
from lanelint.frontend.lowering.c_types import Pointer, Type, Vector, element_of, with_element
from lanelint.frontend.lowering.values import InMemory, Value
from lanelint.model import ir
from lanelint.model.scalars import BOOL, FLOAT, SIGNED, Scalar


@dataclass(eq=False, repr=False)
class Call:
    builder: Builder
    name: str
    arguments: Sequence[Value]
    gaps: list[ir.Gap] = field(default_factory=list)  # the kernel's

    def prevent_proof(self, reason: str) -> None:
        """`reason` is completed by the call's name and line."""
        self.gaps.append(ir.Gap(f"{reason} `{self.name}`", self.builder.site.span))

    def fail(self, message: str) -> NoReturn:
        self.builder.fail(f"`{self.name}` {message}")

    def expect(self, *counts: int) -> Sequence[Value]:
        if len(self.arguments) not in counts:
            self.fail(f"takes {' or '.join(map(str, counts))} arguments, not {len(self.arguments)}")
        return self.arguments

    def scalar(self, position: int, type_: Scalar) -> ir.Expr:
        return cast(self.builder, self.arguments[position], type_).only

    def constant(self, position: int, default: int) -> int:
        if position >= len(self.arguments):
            return default
        parts = self.arguments[position].parts
        if len(parts) != 1 or not isinstance(parts[0], ir.Const) or parts[0].type.is_float:
            self.fail(f"is supported only with an integer constant as argument {position + 1}")
        return int(parts[0].value)

    def pointee(self, position: int) -> InMemory:
        value = self.arguments[position]
        if not isinstance(value.type, Pointer):
            self.fail(f"needs a pointer as argument {position + 1}, not `{value.type}`")
        return InMemory(value.type.target, value.only, self.builder.site, value.type.volatile)

    def unified(self, values: Sequence[Value], *, floats: bool | None = None) -> tuple[Type, list[tuple[ir.Expr, ...]]]:
        """The overload that the values select, and each lane's operands in its type."""
        types = [value.type for value in values]
        type_: Type = common_type(self.builder, *types)
        if all(each == types[0] and each is not BOOL for each in types):
            type_ = types[0]
        elif not isinstance(type_, Vector) and FLOAT in types and all(map(_is_loose_constant, values)):
            type_ = FLOAT
        element = element_of(type_)
        assert element
        if floats and not element.is_float:
            type_ = with_element(type_, FLOAT)
        if floats is False and element.is_float:
            self.fail(f"needs integers, not `{type_}`")
        return type_, self.lanes([cast(self.builder, value, type_) for value in values])

    def lanes(self, values: Sequence[Value]) -> list[tuple[ir.Expr, ...]]:
        if len({len(value.parts) for value in values}) > 1:
            self.fail("needs vectors of one length")
        return list(zip(*(map(self.builder.shared, value.parts) for value in values), strict=True))


Builtin: TypeAlias = Callable[[Call], Value]


def _is_loose_constant(value: Value) -> bool:
    """A double literal beside a float argument is taken as a float, as compilers without doubles take it."""
    return value.type is FLOAT or isinstance(value.only, ir.Const)


def top_bit(value: ir.Expr) -> ir.Expr:
    signed = SIGNED[value.type.size]
    return apply("lt", bitcast(value, signed), const(0, signed))
