"""Lowers expressions. Clang has already made every conversion and overload explicit."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property

from lanelint.frontend.arithmetic import binary, cast, condition, unary
from lanelint.frontend.builder import const, convert, displace, select
from lanelint.frontend.c_types import VOID, Array, Pointer, Struct, Type, size_of
from lanelint.frontend.cuda.clang import Node
from lanelint.frontend.cuda.context import Activation, base_offset, is_builtin
from lanelint.frontend.cuda.declarations import Declarations
from lanelint.frontend.values import (
    NOTHING,
    InMemory,
    InRegisters,
    Operand,
    Place,
    Value,
    layout,
    read,
    registers,
    scalar,
    write,
    zero,
)  # fmt: skip
from lanelint.model import ir
from lanelint.model.ir import Ask
from lanelint.model.scalars import BOOL, CHAR, INT, POINTER, UINT, Scalar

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
    "UNEXPOSED_EXPR", "CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR", "CXX_REINTERPRET_CAST_EXPR", "CXX_CONST_CAST_EXPR",
    "CXX_FUNCTIONAL_CAST_EXPR", "COMPOUND_LITERAL_EXPR",
)  # fmt: skip


class Expressions(Declarations):
    @cached_property
    def closures(self) -> dict[Node, Activation]:
        """What each lambda's class captured when it was last made."""
        return {}

    functions: list[Node]  # those whose address is taken. The address is the position, from 1.

    def operand(self, node: Node) -> Operand:
        kind = node.kind
        if kind in _CASTS:
            return self._conversion(node)
        if kind in _LITERALS:
            return self._constant(node)
        if kind in ("CALL_EXPR", "MEMBER_REF_EXPR") and node.is_constant_call:
            return self._constant(node)  # clang knows the value at once, where inlining may unfold a whole table
        match kind:
            case "DECL_REF_EXPR":
                return self._name(node)
            case "PAREN_EXPR":
                return self.operand(node.operands[0])
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR":
                return self._binary(node)
            case "MEMBER_REF_EXPR":
                return self._member(node)
            case "ARRAY_SUBSCRIPT_EXPR":
                return self.pointee(binary(self.builder, "+", *map(self.value, node.operands)), node)
            case "UNARY_OPERATOR":
                return self._unary(node)
            case "CALL_EXPR":
                return self.call(node)
            case "CONDITIONAL_OPERATOR":
                return self._conditional(node)
            case "CXX_THIS_EXPR":
                this = self.this(node)
                return Value(Pointer(this.type, volatile=this.volatile), (this.pointer,))
            case "CXX_NULL_PTR_LITERAL_EXPR" | "GNU_NULL_EXPR":
                return zero(self.builder, self.type_of(node.type))
            case "INIT_LIST_EXPR":
                return self._list(node)
            case "STRING_LITERAL":
                memory = self.builder.allocate("string", Array(CHAR, None), ir.Space.CONSTANT)
                return InMemory(Array(CHAR, None), ir.Address(memory), self.builder.site)
            case "LAMBDA_EXPR":
                return self._lambda(node)
            case "StmtExpr":
                *leading, last = node.children[0].children or [node.children[0]]
                for each in leading if last.is_expression else (*leading, last):
                    self.statement(each)
                return self.value(last) if last.is_expression else NOTHING
        self.locate(node)
        return self.fail("this kind of expression is not supported")

    def this(self, node: Node) -> InMemory:
        if self.activation.this is None:
            self.locate(node)
            self.fail("`this` is not known here")
        return self.activation.this

    def condition(self, node: Node) -> ir.Expr:
        value = self.value(node)
        self.locate(node)
        return condition(self.builder, value)

    def _constant(self, node: Node) -> Value:
        number, type_ = node.value, self.type_of(node.type)
        if number is None or not isinstance(type_, Scalar):
            self.locate(node)
            self.fail("this expression is not supported")
        return scalar(const(number, type_))

    def _list(self, node: Node) -> Operand:
        type_ = self.type_of(node.type)
        if not isinstance(type_, Array | Struct):
            return (
                cast(self.builder, self.value(node.operands[0]), type_) if node.operands else zero(self.builder, type_)
            )
        self.initialize(place := self.temporary("temporary", type_), node)
        return place

    def _name(self, node: Node) -> Operand:
        declaration = node.referenced
        if declaration and declaration.kind in ("FUNCTION_DECL", "CXX_METHOD"):
            self.functions += [declaration] * (declaration not in self.functions)
            return Value(Pointer(VOID), (const(self.functions.index(declaration) + 1, POINTER),))
        if declaration is None or declaration.kind not in ("VAR_DECL", "PARM_DECL", "UNEXPOSED_DECL"):
            is_address = node.operands and node.type.kind == "POINTER"
            return (
                self.operand(node.operands[0]) if is_address else self._constant(node)
            )  # an enumerator, or a template's argument
        found = self.activation.bindings.get(declaration)
        if found is None and is_builtin(declaration) and declaration.name in _POSITIONS:
            ask = _POSITIONS[declaration.name]
            return Value(self.type_of(node.type), tuple(convert(ir.Query(ask, axis), UINT) for axis in range(3)))
        if found is None:
            self.locate(node)
            if not (declaration.is_static or declaration.has("shared") or declaration.is_extern):
                return self._constant(node)  # a constant of the function around a lambda or local class
            found = self.static(declaration)
        return replace(found, site=self.locate(node)) if isinstance(found, InMemory) else found

    def _conversion(self, node: Node) -> Operand:
        is_implicit = node.kind == "UNEXPOSED_EXPR"
        if is_implicit and node.type.kind == "BOOL" and any(each.kind.endswith("_REF") for each in node.children):
            return self._constant(node)  # a type trait, whose operands are only its types' arguments
        if node.type.kind in ("DEPENDENT", "UNEXPOSED", "INVALID") or (is_implicit and len(node.operands) > 1):
            self.locate(node)
            self.fail("this expression cannot be read")
        type_ = self.type_of(node.type)
        if not node.operands:
            return zero(self.builder, type_) if node.value is None else self._constant(node)
        inner = node.operands[-1]
        operand = self.operand(inner)
        if type_ is VOID:
            return NOTHING
        if isinstance(operand, InMemory) and isinstance(type_, Struct) and operand.type is not type_:
            return replace(operand, type=type_, pointer=displace(operand.pointer, _distance(operand.type, type_)))
        if isinstance(type_, Array) or (operand.type == type_ and not isinstance(type_, Pointer)):
            return operand
        # The node's type does not show a cast to a reference, but its text does.
        if not is_implicit and re.match(r"(\w+\s*<|\()[^()]*&\s*[>)]", node.tree.excerpt(node.span)):
            return replace(self.in_memory(operand), type=type_)
        if isinstance(operand.type, Pointer) and isinstance(type_, Pointer):
            is_same = operand.type == type_ and operand.type.volatile == type_.volatile
            if is_same:
                return operand
        value = read(self.builder, operand)
        self.locate(node)
        if isinstance(value.type, Pointer) and isinstance(type_, Pointer) and node.kind != "CXX_REINTERPRET_CAST_EXPR":
            return Value(type_, (displace(value.only, _distance(value.type.target, type_.target)),))
        if isinstance(type_, Struct):
            home = self.in_memory(value)
            return replace(home, type=type_, pointer=displace(home.pointer, _distance(home.type, type_)))
        return cast(self.builder, value, type_)

    def pointee(self, pointer: Value, node: Node) -> InMemory:
        site = self.locate(node)
        if not isinstance(pointer.type, Pointer):
            self.fail(f"`{pointer.type}` is not a pointer")
        return InMemory(pointer.type.target, pointer.only, site, pointer.type.volatile)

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
            return self.static(declaration) if declaration and declaration.kind == "VAR_DECL" else self._constant(node)
        base, type_ = self.object_of(node), self.type_of(declaration.type)
        site = self.locate(node)
        member = base.type.find(declaration.name) if isinstance(base.type, Struct) else None
        if member is None:  # an anonymous union or struct, whose members `find` sees through
            if isinstance(type_, Struct) and base_offset(base.type, type_) is not None:
                return base
            self.fail(f"`{base.type}` has no member `{declaration.name}`")
        if isinstance(base, Value) and not isinstance(type_, Array):
            scalars = zip(layout(self.builder, base.type), base.parts, strict=True)
            parts = [part for leaf, part in scalars if 0 <= leaf.offset - member.offset < size_of(type_)]
            if [part.type for part in parts] == [leaf.type for leaf in layout(self.builder, type_)]:
                found: Operand = Value(type_, tuple(parts))
                return self.pointee(read(self.builder, found), node) if declaration.type.is_reference else found
        home = self.in_memory(base)
        found = InMemory(type_, displace(home.pointer, member.offset), site, home.volatile or member.volatile)
        return self.pointee(read(self.builder, found), node) if declaration.type.is_reference else found

    def place(self, node: Node) -> Place:
        place = self.operand(node)
        if isinstance(place, Value):
            self.locate(node)
            self.fail("this cannot be assigned to")
        if isinstance(place, InMemory) and isinstance(place.pointer, ir.Offset):  # its address is computed once
            return replace(place, pointer=replace(place.pointer, index=self.builder.shared(place.pointer.index)))
        return place

    def _binary(self, node: Node) -> Operand:
        symbol, (left, right) = node.name, node.operands
        if symbol == ",":
            self.operand(left)
            return self.operand(right)
        if symbol in ("&&", "||"):
            return self._logical(symbol, left, right)
        if node.kind == "BINARY_OPERATOR" and symbol != "=":
            result = self._operate(symbol, self.value(left), self.value(right), node)
            return cast(self.builder, result, self.type_of(node.type))
        value, place = self.value(right), self.place(left)
        if symbol != "=":
            value = self._operate(symbol[:-1], read(self.builder, place), value, node)
        write(self.builder, place, cast(self.builder, value, place.type))
        return place if isinstance(place, InRegisters) else cast(self.builder, value, place.type)

    def frozen(self, value: Value) -> Value:
        return Value(value.type, tuple(map(self.builder.snapshot, value.parts)))

    def _operate(self, symbol: str, left: Value, right: Value, node: Node) -> Value:
        if symbol in (".*", "->*", "<=>", ""):
            self.locate(node)
            self.fail("this operator is not supported")
        return binary(self.builder, symbol, left, right)

    def _logical(self, symbol: str, left: Node, right: Node) -> Value:
        first = self.condition(left)
        site = self.builder.site
        if first == const(symbol == "||", BOOL):
            return scalar(first)
        with self.builder.nested() as effects:
            second = self.condition(right)
        return scalar(self.builder.short_circuit(symbol, first, effects, second, site))

    def _conditional(self, node: Node) -> Operand:
        test, site = self.condition(node.operands[0]), self.builder.site
        if isinstance(test, ir.Const):
            return self.operand(node.operands[1 if test.value else 2])
        arms: list[tuple[list[ir.Statement], Operand]] = []
        for each in node.operands[1:]:
            with self.builder.nested() as effects:
                arms.append((effects, self.operand(each)))
        (then, chosen), (otherwise, other) = arms
        type_ = self.type_of(node.type)
        if (
            isinstance(chosen, InMemory)
            and isinstance(other, InMemory)
            and not _is_private(chosen)
            and not _is_private(other)
        ):
            pointer = ir.Var("", chosen.pointer.type)  # the result is itself a place
            self.builder.branch(
                test, [*then, ir.Assign(pointer, chosen.pointer)], [*otherwise, ir.Assign(pointer, other.pointer)], site
            )
            return replace(chosen, pointer=pointer, site=self.locate(node))
        values = []
        for effects, operand in arms:
            with self.builder.nested() as ending:
                values.append(cast(self.builder, read(self.builder, operand), type_))
            effects += ending
        if not then and not otherwise:
            test = self.builder.shared(test) if len(values[0].parts) > 1 else test
            return Value(
                type_, tuple(select(test, *pair) for pair in zip(values[0].parts, values[1].parts, strict=True))
            )
        result = registers(self.builder, type_)
        for (effects, _), value in zip(arms, values, strict=True):
            effects += map(ir.Assign, result.variables, value.parts)
        self.builder.branch(test, then, otherwise, site)
        return read(self.builder, result)

    def _unary(self, node: Node) -> Operand:
        symbol, (inner,) = node.unary_operator, node.operands
        if symbol in ("*", "&") and "FUNCTION" in (node if symbol == "*" else inner).type.kind:
            return self.operand(inner)
        if symbol == "*":
            return self.pointee(self.value(inner), node)
        if symbol == "&":
            place = self.in_memory(self.operand(inner))
            return Value(Pointer(place.type, volatile=place.volatile), (place.pointer,))
        if symbol in ("+", "-", "~", "!"):
            value = self.value(inner)
            return (
                value
                if symbol == "+"
                else cast(self.builder, unary(self.builder, symbol, value), self.type_of(node.type))
            )
        if not symbol:
            self.fail("this operator is not supported")
        target = self.place(inner)
        before = read(self.builder, target)
        before = self.frozen(before) if symbol[0] == "p" and isinstance(target, InRegisters) else before
        after = cast(self.builder, binary(self.builder, symbol[-1], before, scalar(const(1, INT))), target.type)
        written = write(self.builder, target, after)
        return before if symbol[0] == "p" else target if isinstance(target, InRegisters) else written

    def _lambda(self, node: Node) -> Operand:
        """Captures live outside the closure, which is an empty object."""
        captures = re.match(r"\[([^]]*)\]", node.tree.excerpt(node.span))
        names = [each.strip() for each in captures[1].split(",")] if captures else ["&"]
        closure = Activation(node, this=self.activation.this, bindings=dict(self.activation.bindings))
        for variable in dict.fromkeys(
            each.referenced for each in node.walk() if each.kind in ("VARIABLE_REF", "DECL_REF_EXPR")
        ):
            if variable is None or variable.kind not in ("VAR_DECL", "PARM_DECL"):
                continue
            found = closure.bindings.get(variable)
            if (
                found is None
                and variable.initializer
                and any(re.match(rf"&?\s*{variable.name}\s*=", each) for each in names)
            ):
                self.define(variable, self.operand(variable.initializer))
                closure.bindings[variable] = self.activation.bindings[variable]
            elif isinstance(found, InRegisters) and (
                variable.name in names or ("=" in names and f"&{variable.name}" not in names)
            ):
                closure.bindings[variable] = copy = registers(self.builder, found.type, variable.name)
                write(self.builder, copy, read(self.builder, found))
        self.closures[node.type.declaration] = closure
        return Value(self.type_of(node.type), ())


def _is_private(place: InMemory) -> bool:
    return isinstance(place.pointer, ir.Address) and place.pointer.object.space is ir.Space.PRIVATE


def _distance(source: Type, target: Type) -> int:
    """From an object to its base class, or back."""
    return base_offset(source, target) or -(base_offset(target, source) or 0)
