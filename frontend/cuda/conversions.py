"""Lowers casts and implicit conversions."""

from __future__ import annotations

from dataclasses import replace

from lanelint.frontend.cuda import vectors
from lanelint.frontend.cuda.closures import Closures
from lanelint.frontend.cuda.records import base_offset
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import const, displace
from lanelint.frontend.lowering.c_types import VOID, Array, Pointer, Struct, Type, Vector
from lanelint.frontend.lowering.values import (
    NOTHING,
    Assigned,
    InMemory,
    InRegisters,
    Operand,
    Value,
    layout,
    read,
    scalar,
    zero,
)
from lanelint.frontend.syntax.clang import Node
from lanelint.model.scalars import POINTER, ULONG, Scalar

_UNREADABLE_TYPES = ("DEPENDENT", "UNEXPOSED", "INVALID")


class Conversions(Closures):
    def _constant(self, node: Node) -> Value:
        number, type_ = node.value, self.type_of(node.type)
        if number is None or not isinstance(type_, Scalar):
            self.locate(node)
            self.fail("this expression is not supported")
        return scalar(const(number, type_))

    def _implicit(self, node: Node) -> Operand:
        """Libclang gives one kind to implicit conversions and to many rarer expressions."""
        operands = node.operands
        if len(operands) < len(node.children) and node.value is not None:
            return self._constant(node)  # such as a type trait, whose operands are only its types' arguments
        is_simple = len(node.children) == len(operands) <= 1
        if node.type.kind not in _UNREADABLE_TYPES and is_simple:
            return self._implicit_conversion(node) if operands else self._value_initialized(node)
        self.locate(node)
        if operands and operands[0].type.is_vector and node.type.is_vector:
            return vectors.built_in(self, node)
        return self.fail("this expression cannot be read")

    def _value_initialized(self, node: Node) -> Value:
        type_ = self.type_of(node.type)
        return (
            zero(self.builder, type_) if isinstance(type_, Pointer | Vector) or type_ is VOID else self._constant(node)
        )

    def _implicit_conversion(self, node: Node) -> Operand:
        (inner,), type_ = node.operands, self.type_of(node.type)
        operand = self.operand(inner)
        if operand.type is type_ and isinstance(type_, Scalar) and isinstance(operand, InRegisters):
            return operand  # the plain read of a variable
        if isinstance(operand.type, Vector) and (swizzled := vectors.swizzle(self, node, operand)):
            return swizzled
        if type_ is VOID:
            return NOTHING
        if isinstance(type_, Struct) and isinstance(operand.type, Array):
            return self._initializer_list(self.in_memory(operand), type_)
        if isinstance(type_, Struct):
            return operand if operand.type is type_ else self._as_relative(operand, type_)
        if isinstance(type_, Array):
            return operand
        is_same = operand.type == type_ and getattr(operand.type, "volatile", 0) == getattr(type_, "volatile", 0)
        if is_same and not (inner.type.is_volatile and not node.type.is_volatile):  # that is read even if unused
            return operand
        return self._converted_value(read(self.builder, operand), node)

    def _cast(self, node: Node) -> Operand:
        if node.type.kind in _UNREADABLE_TYPES or not node.operands:
            self.locate(node)
            self.fail("this expression cannot be read")
        inner, type_ = node.operands[-1], self.type_of(node.type)
        operand = self.operand(inner)
        if type_ is VOID:
            return NOTHING
        # The node's type does not show a reference. But a cast to a value has clang read the operand first.
        is_place = not isinstance(operand, Value) or isinstance(operand, Assigned)
        is_reference = is_place and (inner.kind != "UNEXPOSED_EXPR" or node.type.is_const or node.type.is_volatile)
        if isinstance(type_, Struct | Array) or is_reference:
            if operand.type == type_ and not node.type.is_volatile and not isinstance(type_, Pointer):
                return operand
            home = self.in_memory(operand)
            distance = 0 if node.kind == "CXX_REINTERPRET_CAST_EXPR" else _distance(home.type, type_)
            return replace(
                home, type=type_, pointer=displace(home.pointer, distance or 0), volatile=node.type.is_volatile
            )
        return self._converted_value(read(self.builder, operand), node)

    def _converted_value(self, value: Value, node: Node) -> Value:
        type_ = self.type_of(node.type)
        self.locate(node)
        if isinstance(value.type, Pointer) and isinstance(type_, Pointer) and node.kind != "CXX_REINTERPRET_CAST_EXPR":
            return Value(type_, (displace(value.only, _distance(value.type.target, type_.target) or 0),))
        if isinstance(value.type, Vector) or isinstance(type_, Vector):
            return vectors.converted(self, node, value, type_)
        return cast(self.builder, value, type_)

    def _as_relative(self, operand: Operand, type_: Struct) -> InMemory:
        home = self.in_memory(operand)
        if (distance := _distance(home.type, type_)) is None:
            self.fail(f"cannot convert `{home.type}` to `{type_}`")
        return replace(home, type=type_, pointer=displace(home.pointer, distance))

    def _initializer_list(self, array: InMemory, type_: Struct) -> Value:
        assert isinstance(array.type, Array)
        if [each.type for each in layout(self.builder, type_)] != [POINTER, ULONG]:
            self.fail(f"cannot convert `{array.type}` to `{type_}`")
        return Value(type_, (array.pointer, const(array.type.count or 0, ULONG)))


def _distance(source: Type, target: Type) -> int | None:
    """From an object to its base class, or back."""
    if (forward := base_offset(source, target)) is not None:
        return forward
    backward = base_offset(target, source)
    return None if backward is None else -backward
