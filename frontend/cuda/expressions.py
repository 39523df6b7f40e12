"""Lowers expressions: names, members and literals here, the rest in the classes below.

Clang has already made every conversion and overload explicit.
"""

from __future__ import annotations

import ast
from dataclasses import replace

from lanelint.frontend.cuda import vectors
from lanelint.frontend.cuda.constant_calls import is_constant_call
from lanelint.frontend.cuda.context import is_builtin
from lanelint.frontend.cuda.operators import Operators
from lanelint.frontend.cuda.records import base_offset
from lanelint.frontend.lowering.arithmetic import binary, reinterpret
from lanelint.frontend.lowering.builder import const, convert
from lanelint.frontend.lowering.c_types import VOID, Array, Pointer, Struct, Vector, size_of
from lanelint.frontend.lowering.values import (
    NOTHING,
    InMemory,
    Operand,
    Value,
    layout,
    read,
    scalar,
    zero,
)
from lanelint.frontend.syntax.clang import Node
from lanelint.model import ir
from lanelint.model.ir import Ask
from lanelint.model.scalars import INT, POINTER, UINT, Scalar

_POSITIONS = {
    "threadIdx": Ask.LOCAL_ID,
    "blockIdx": Ask.GROUP_ID,
    "blockDim": Ask.LOCAL_SIZE,
    "gridDim": Ask.NUM_GROUPS,
}
_LITERALS = (
    "INTEGER_LITERAL", "FLOATING_LITERAL", "CHARACTER_LITERAL", "CXX_BOOL_LITERAL_EXPR", "CXX_UNARY_EXPR",
    "SIZE_OF_PACK_EXPR", "CONCEPT_SPECIALIZATION_EXPR", "REQUIRES_EXPR",
)  # fmt: skip
_CASTS = (
    "CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR", "CXX_REINTERPRET_CAST_EXPR", "CXX_CONST_CAST_EXPR",
    "CXX_FUNCTIONAL_CAST_EXPR", "COMPOUND_LITERAL_EXPR",
)  # fmt: skip


class Expressions(Operators):
    """An operand is read as late as it can be, so a place stands both for itself and for its value."""

    functions: list[Node]  # those whose address is taken. The address is the position, from 1.
    asks_wave_size = False  # whether `warpSize` is left to the device

    def operand(self, node: Node) -> Operand:
        self.check_depth(node)
        kind = node.kind
        if kind == "UNEXPOSED_EXPR":
            return self._elvis(node) if len(node.children) == 4 and _is_elvis(node) else self._implicit(node)
        if kind == "DECL_REF_EXPR":
            return self._name(node)
        if kind in _CASTS:
            return self._cast(node)
        if kind in _LITERALS or (kind in ("CALL_EXPR", "MEMBER_REF_EXPR") and is_constant_call(node)):
            return self._constant(node)
        match kind:
            case "PAREN_EXPR":
                return self.operand(node.operands[0])
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR":
                return self._binary(node)
            case "MEMBER_REF_EXPR":
                return self._member(node)
            case "ARRAY_SUBSCRIPT_EXPR":
                return self._subscript(node)
            case "UNARY_OPERATOR":
                return self._unary(node)
            case "CALL_EXPR":
                return self.call(node)
            case "CONDITIONAL_OPERATOR":
                return self._conditional(node, self.condition(node.operands[0]), *node.operands[1:])
            case "CXX_THIS_EXPR":
                this = self.this(node)
                return Value(Pointer(this.type, volatile=this.volatile), (this.pointer,))
            case "CXX_NULL_PTR_LITERAL_EXPR" | "GNU_NULL_EXPR":
                return zero(self.builder, self.type_of(node.type))
            case "INIT_LIST_EXPR" | "LAMBDA_EXPR":
                return self._temporary_object(node)
            case "STRING_LITERAL":
                return self._string(node)
            case "BUILTIN_BIT_CAST_EXPR":
                source = self.operand(node.operands[-1])
                if isinstance(source, InMemory):
                    return read(self.builder, replace(source, type=self.type_of(node.type)))
                return reinterpret(self.builder, read(self.builder, source), self.type_of(node.type))
            case "CXX_NEW_EXPR":
                return self._new(node)
            case "StmtExpr":
                return self._statement_expression(node)
        self.locate(node)
        return self.fail("this kind of expression is not supported")

    def this(self, node: Node) -> InMemory:
        if self.activation.this is None:
            self.locate(node)
            self.fail("`this` is not known here")
        return self.activation.this

    def _temporary_object(self, node: Node) -> Operand:
        type_ = self.type_of(node.type)
        if not isinstance(type_, Array | Struct | Vector):
            return self.converted(node, type_)
        self.initialize(place := self.temporary("temporary", type_), node)
        self.begin_life(place)
        return read(self.builder, place) if isinstance(type_, Vector) else place

    def _new(self, node: Node) -> Value:
        """Only in a given place. Libclang lists that first, and then the initialiser."""
        operands, type_ = node.operands, self.type_of(node.type)
        is_placed = operands and operands[0].type.spelling == "void *" and node.type.target.kind != "POINTER"
        if not is_placed or len(operands) > 2:
            self.locate(node)
            self.fail("`new` is not supported, unless it is given a place")
        pointer = Value(type_, self.frozen(self.value(operands[0])).parts)
        for initializer in operands[1:]:
            self.locate(node)
            self.initialize(self.dereferenced(pointer), initializer)
        return pointer

    def _string(self, node: Node) -> InMemory:
        type_ = self.type_of(node.type)
        memory = self.builder.allocate("string", type_, ir.Space.CONSTANT)
        if node.name.startswith('"'):  # clang spells it with escapes that Python shares
            memory.initial = ast.literal_eval(f"b{node.name}").ljust(size_of(type_), b"\0")
        return InMemory(type_, ir.Address(memory), self.builder.site)

    def _statement_expression(self, node: Node) -> Value:
        *leading, last = node.children[0].children or [node.children[0]]
        if not self.is_plain(self.type_of(node.type)):
            self.fail("a statement expression of this class is not supported")
        with self.lifetimes.scope() as scope:
            for each in leading if last.is_expression else (*leading, last):
                self.statement(each)
            value = self.full(lambda: self.value(last)) if last.is_expression else NOTHING
            return self.frozen(value) if scope.living else value

    def _function_address(self, function: Node) -> Value:
        if function not in self.functions:
            self.functions.append(function)
        return Value(Pointer(VOID), (const(self.functions.index(function) + 1, POINTER),))

    def _name(self, node: Node) -> Operand:
        declaration = node.referenced
        if declaration and declaration.kind in ("FUNCTION_DECL", "CXX_METHOD"):
            return self._function_address(declaration)
        if declaration is None or declaration.kind not in ("VAR_DECL", "PARM_DECL", "UNEXPOSED_DECL"):
            # An enumerator, or a template's argument.
            is_address = node.operands and node.type.kind == "POINTER"
            return self.operand(node.operands[0]) if is_address else self._constant(node)
        found = self.activation.bindings.get(declaration)
        if found is None and is_builtin(declaration) and declaration.name in _POSITIONS:
            ask = _POSITIONS[declaration.name]
            return Value(self.type_of(node.type), tuple(convert(ir.Query(ask, axis), UINT) for axis in range(3)))
        if self.asks_wave_size and declaration.name == "warpSize" and is_builtin(declaration):
            return scalar(convert(ir.Query(Ask.WAVE_SIZE), INT))
        if found is None and _is_anonymous_union(declaration):  # libclang does not show its declaration
            self.declare(declaration)
            found = self.activation.bindings.get(declaration)
        if found is None:
            self.locate(node)
            if not (declaration.is_static or declaration.has("shared") or declaration.is_extern):
                return self._constant(node)  # a constant of the function around a lambda or local class
            found = self.static(declaration)
        return replace(found, site=self.locate(node)) if isinstance(found, InMemory) else found

    def _subscript(self, node: Node) -> Operand:
        left, right = node.operands
        if left.type.is_vector:
            return vectors.element(self, self.operand(left), self.value(right))
        return self.pointee(binary(self.builder, "+", *self._in_order(self.value(left), right)), node)

    def object_of(self, node: Node) -> Operand:
        """What stands before the `.` or `->`."""
        # The other operands are a method's template arguments.
        objects = [each for each in node.operands if each.type.kind in ("RECORD", "POINTER")]
        if not objects:
            return self.this(node)
        base = self.operand(objects[0])
        return self.pointee(read(self.builder, base), node) if isinstance(base.type, Pointer) else base

    def _member(self, node: Node) -> Operand:
        declaration = node.referenced
        if declaration is None or declaration.kind != "FIELD_DECL":
            return self._static_member(node, declaration)
        base = self.object_of(node)
        site = self.locate(node)
        owner = self.type_of(declaration.parent.type) if declaration.parent else base.type
        member = next((each for each in self.members(owner) if each.declaration is declaration), None)
        if member and member.is_anonymous:  # libclang goes straight on to its members
            return base
        if member is None or (distance := base_offset(base.type, owner)) is None:
            self.fail(f"`{base.type}` has no member `{declaration.name}`")
        member = member._replace(offset=member.offset + distance)
        if isinstance(base, Value) and not isinstance(member.type, Array) and member.bits is None:
            scalars = zip(layout(self.builder, base.type), base.parts, strict=True)
            parts = [part for leaf, part in scalars if 0 <= leaf.offset - member.offset < size_of(member.type)]
            if [part.type for part in parts] == [leaf.type for leaf in layout(self.builder, member.type)]:
                found = Value(member.type, tuple(parts))
                return self.dereferenced(found) if member.is_reference else found
        return self.member(replace(self.in_memory(base), site=site), member)

    def _static_member(self, node: Node, declaration: Node | None) -> Operand:
        """Its object is evaluated, though nothing of it is used."""
        for each in node.operands[:1]:
            if each.type.kind in ("RECORD", "POINTER"):
                self.object_of(node)
        self.locate(node)
        if declaration and declaration.kind == "VAR_DECL":
            return self.static(declaration)
        if declaration and declaration.kind == "CXX_METHOD":
            return self._function_address(declaration)
        if (
            declaration
            and declaration.kind == "ENUM_CONSTANT_DECL"
            and isinstance(type_ := self.type_of(node.type), Scalar)
        ):
            return scalar(const(declaration.enumerator_value, type_))
        return self._constant(node)


def _is_anonymous_union(variable: Node) -> bool:
    return variable.type.kind == "RECORD" and variable.type.declaration.says("anonymous_record_decl")


def _is_elvis(node: Node) -> bool:
    operands = node.operands
    return len(operands) == 4 and bool(operands[1].operands) and operands[0].type.kind != "RECORD"
