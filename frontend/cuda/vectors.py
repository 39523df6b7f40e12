"""Clang's own vector types, in which AMD's built-ins take and give their registers."""

from __future__ import annotations

import re
from dataclasses import replace

from lanelint.frontend.cuda.context import Context
from lanelint.frontend.lowering.arithmetic import cast, reinterpret
from lanelint.frontend.lowering.builder import offset
from lanelint.frontend.lowering.c_types import Type, Vector, size_of
from lanelint.frontend.lowering.values import Operand, Value, components, swizzle_lanes
from lanelint.frontend.syntax.clang import Node
from lanelint.model import ir

_ACCESSOR = re.compile(r"\.\s*(\w+)$")
_PLACES = ("DECL_REF_EXPR", "MEMBER_REF_EXPR")


def element(context: Context, vector: Operand, index: Value) -> Operand:
    assert isinstance(vector.type, Vector)
    type_ = vector.type.element
    if isinstance(index.only, ir.Const) and 0 <= index.only.value < vector.type.count:
        return components(vector, [int(index.only.value)], type_)
    home = context.in_memory(vector)
    return replace(home, type=type_, pointer=offset(home.pointer, index.only, type_.size))


def swizzle(context: Context, node: Node, vector: Operand) -> Operand | None:
    """None if the node is a conversion. Libclang tells the two apart only by the name that a swizzle ends in."""
    (inner,) = node.operands
    assert isinstance(vector.type, Vector)
    ends_later = node.span[3:] != inner.span[3:]
    if ends_later and (accessor := _ACCESSOR.search(node.tree.excerpt(node.span))):
        if lanes := swizzle_lanes(accessor[1], vector.type.count):
            return components(vector, lanes, vector.type.element)
    elif not _may_be_in_a_macro(context, node, vector.type):
        return None
    context.locate(node)
    return context.fail("a swizzle of a vector in a macro is not supported")


def _may_be_in_a_macro(context: Context, node: Node, source: Vector) -> bool:
    """No conversion takes some of a vector's lanes, or reads a variable twice over."""
    (inner,), type_ = node.operands, context.type_of(node.type)
    if size_of(type_) != size_of(source):
        return not isinstance(type_, Vector) or type_.count != source.count
    is_twice = inner.kind == "UNEXPOSED_EXPR" and inner.span == node.span and inner.operands[:1] != []
    is_of_variable = is_twice and inner.operands[0].kind in _PLACES and inner.operands[0].span == node.span
    return is_of_variable and inner.type.spelling == node.type.spelling == inner.operands[0].type.spelling


def converted(context: Context, node: Node, value: Value, type_: Type) -> Value:
    """A cast keeps a vector's bits, and spreads a number over its lanes. Only a built-in converts lane by lane."""
    # An implicit conversion has no token of its own, as `__builtin_convertvector` has.
    is_built_in = node.kind == "UNEXPOSED_EXPR" and node.position != node.operands[0].position
    is_spread = node.kind == "UNEXPOSED_EXPR" and isinstance(type_, Vector) and value.type is type_.element
    if is_built_in or is_spread or size_of(value.type) != size_of(type_):
        return cast(context.builder, value, type_)
    return reinterpret(context.builder, value, type_)


def built_in(context: Context, node: Node) -> Value:
    """`__builtin_shufflevector`, which picks lanes from two vectors by constants."""
    first, second, *picks = node.operands
    lanes = [each.value for each in picks]
    if not second.type.is_vector or not lanes or None in lanes:
        context.fail("this expression cannot be read")
    parts = (*context.frozen(context.value(first)).parts, *context.value(second).parts)
    return Value(context.type_of(node.type), tuple(parts[int(each or 0)] for each in lanes))
