"""Lowers expressions."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace

from pycparser import c_ast

from lanelint.frontend import limits
from lanelint.frontend.builtins.common import top_bit
from lanelint.frontend.builtins.predefined import CONSTANTS
from lanelint.frontend.lowering.arithmetic import binary, cast, common_type, condition, unary
from lanelint.frontend.lowering.builder import const, convert, displace, offset, select
from lanelint.frontend.lowering.c_types import VOID, Array, Pointer, Struct, Type, Vector, alignment_of, size_of
from lanelint.frontend.lowering.values import (
    NOTHING,
    Components,
    InMemory,
    InRegisters,
    Operand,
    Place,
    Value,
    components,
    read,
    scalar,
    spill,
    swizzle_lanes,
    write,
)
from lanelint.frontend.opencl.context import Declared
from lanelint.frontend.opencl.declarations import Declarations
from lanelint.frontend.opencl.parser import Node
from lanelint.frontend.preprocessor.literals import parse_literal
from lanelint.model import ir
from lanelint.model.scalars import CHAR, INT, ULONG, Scalar


class Expressions(Declarations):
    may_supply = True  # whether a name that nothing declares is taken to come from the host

    @abstractmethod
    def call(self, node: Node) -> Value: ...

    @abstractmethod
    def supplied(self, name: str) -> Operand | None: ...

    def operand(self, node: Node) -> Operand:
        match node:
            case c_ast.ID():
                return self._name(node)
            case c_ast.Constant():
                return self._constant(node)
            case c_ast.BinaryOp():
                return self._binary(node)
            case c_ast.ArrayRef():
                return self._subscript(node)
            case c_ast.StructRef():
                return self._member(node)
            case c_ast.Assignment():
                return self._assignment(node)
            case c_ast.UnaryOp():
                return self._unary(node)
            case c_ast.FuncCall():
                return self.call(node)
            case c_ast.Cast():
                return self._cast(node)
            case c_ast.TernaryOp():
                return self._conditional(node)
            case c_ast.CompoundLiteral():
                return self.compound_literal(node)
            case c_ast.ExprList():
                return [self.value(each) for each in node.exprs][-1]
            case c_ast.Compound():
                return self._statement_expression(node.block_items or [])
        self.locate(node)
        return self.fail("this kind of expression is not supported")

    def condition(self, node: Node) -> ir.Expr:
        value = self.value(node)
        self.locate(node)
        return condition(self.builder, value)

    def _name(self, node: Node) -> Operand:
        binding = self.lookup(node.name)
        if binding is None and node.name in CONSTANTS:
            return scalar(CONSTANTS[node.name])
        if binding is None and self.may_supply:
            self.locate(node)
            binding = self.supplied(node.name)
        if binding is None or isinstance(binding, Declared):
            self.locate(node)
            self.undefined(node.name)
        return replace(binding, site=self.locate(node)) if isinstance(binding, InMemory) else binding

    def _constant(self, node: Node) -> Operand:
        if node.type == "string":
            text = self.string_bytes(node)
            memory = self.builder.allocate("string", Array(CHAR, len(text)), ir.Space.CONSTANT)
            memory.initial = text
            return InMemory(Array(CHAR, len(text)), ir.Address(memory), self.builder.site)
        literal = parse_literal(node.value)
        if literal is None:
            self.locate(node)
            self.fail(f"`{node.value[:40]}` is not a valid literal")
        return scalar(literal)

    def _binary(self, node: Node) -> Value:
        """Generated code has sums of thousands of terms, so neither this nor the IR nests as they do."""
        chain = [node]
        while isinstance(chain[-1].left, c_ast.BinaryOp):
            chain.append(chain[-1].left)
        value = self.value(chain[-1].left)
        for length, link in enumerate(reversed(chain), 1):
            value = self._link(value, link)
            if length % limits.EXPRESSION_DEPTH == 0:
                value = Value(value.type, tuple(map(self.builder.shared, value.parts)))
        return value

    def _link(self, left: Value, node: Node) -> Value:
        if node.op not in ("&&", "||") or isinstance(left.type, Vector):
            right = self.value(node.right)
            return binary(self.builder, node.op, left, right)
        site = self.locate(node.left)
        first = condition(self.builder, left)
        with self.builder.nested() as effects:
            right = self.value(node.right)
        if isinstance(right.type, Vector):
            self.builder.body += effects
            return binary(self.builder, node.op, left, right)
        second = condition(self.builder, right)
        return scalar(convert(self.control.logical(node.op, first, effects, second, site), INT))

    def _conditional(self, node: Node) -> Value:
        test = self.value(node.cond)
        site = self.locate(node.cond)
        with self.builder.nested() as then:
            chosen = self.value(node.iftrue)
        with self.builder.nested() as otherwise:
            other = self.value(node.iffalse)
        type_ = self._joint_type(chosen.type, other.type)
        if isinstance(test.type, Vector):
            self.builder.body += then + otherwise
            type_ = Vector(type_, test.type.count) if isinstance(type_, Scalar) else type_
            if not isinstance(type_, Vector) or type_.count != test.type.count:
                self.fail(f"`{test.type}` cannot choose between values of `{type_}`")
            tests = [top_bit(part) for part in test.parts]
        elif then or otherwise:
            return self.control.conditional(
                condition(self.builder, test), type_, (then, chosen), (otherwise, other), site
            )
        else:
            single = condition(self.builder, test)
            count = max(len(chosen.parts), len(other.parts))
            tests = [single if isinstance(type_, Scalar) else self.builder.shared(single)] * count
        pairs = cast(self.builder, chosen, type_).parts, cast(self.builder, other, type_).parts
        return Value(type_, tuple(select(*each) for each in zip(tests, *pairs, strict=False)))

    def _joint_type(self, left: Type, right: Type) -> Type:
        if VOID in (left, right):
            return VOID
        if isinstance(left, Scalar | Vector) and isinstance(right, Scalar | Vector):
            return common_type(self.builder, left, right)
        return right if isinstance(left, Scalar) or left == Pointer(VOID) else left

    def _dereference(self, pointer: Value, node: Node) -> InMemory:
        site = self.locate(node)
        if not isinstance(pointer.type, Pointer):
            self.fail(f"`{pointer.type}` is not a pointer")
        return InMemory(pointer.type.target, pointer.only, site, pointer.type.volatile, pointer.type.space)

    def _subscript(self, node: Node) -> Operand:
        base = self.operand(node.name)
        if isinstance(base.type, Vector):
            return self._lane(base, base.type, node)
        pointer, index = read(self.builder, base), self.value(node.subscript)
        self.locate(node)
        return self._dereference(binary(self.builder, "+", pointer, index), node)

    def _lane(self, vector: Operand, type_: Vector, node: Node) -> Operand:
        index = self.builder.shared(cast(self.builder, self.value(node.subscript), INT).only)
        site = self.locate(node)
        if isinstance(index, ir.Const) and 0 <= index.value < type_.count:
            return components(vector, [int(index.value)], type_.element)
        home = vector if isinstance(vector, InMemory) else spill(self.builder, read(self.builder, vector))
        lane = InMemory(type_.element, offset(home.pointer, index, type_.element.size), site, home.volatile)
        return lane if home is vector else read(self.builder, lane)

    def _member(self, node: Node) -> Operand:
        base = self._dereference(self.value(node.name), node) if node.type == "->" else self.operand(node.name)
        site, name = self.locate(node), node.field.name
        if isinstance(base.type, Vector):
            base = replace(base, site=site) if isinstance(base, InMemory) else base
            assert isinstance(base.type, Vector)
            return components(base, self._swizzle(base.type, name), base.type.element)
        if isinstance(base.type, Scalar) and self.builder.has_guessed_types and name in ("x", "y", "z", "w"):
            return base  # a stand-in was taken for a number, but is a vector
        member = base.type.find(name) if isinstance(base.type, Struct) else None
        if member is None:
            self.fail(f"`{base.type}` has no member `{name}`")
        home = base if isinstance(base, InMemory) else spill(self.builder, read(self.builder, base))
        pointer = displace(home.pointer, member.offset)
        return InMemory(member.type, pointer, site, home.volatile or member.volatile, home.space)

    def _swizzle(self, type_: Vector, name: str) -> list[int]:
        return swizzle_lanes(name, type_.count) or self.fail(f"`{type_}` has no component `{name}`")

    def place(self, node: Node) -> Place:
        place = self.operand(node)
        if isinstance(place, Value) or isinstance(place.type, Array):
            self.locate(node)
            self.fail("this cannot be assigned to")
        return place

    def _updated(self, node: Node) -> Place:
        """A place that is read and then written, with its address computed once."""
        place = self.place(node)
        if isinstance(place, InMemory) and isinstance(place.pointer, ir.Offset):
            pointer = replace(place.pointer, index=self.builder.shared(place.pointer.index))
            return replace(place, pointer=pointer)
        return place

    def _assignment(self, node: Node) -> Value:
        value = self.value(node.rvalue)
        place = self.place(node.lvalue) if node.op == "=" else self._updated(node.lvalue)
        self.locate(node)
        if node.op != "=":
            value = binary(self.builder, node.op[:-1], read(self.builder, place), value)
        return write(self.builder, place, cast(self.builder, value, place.type))

    def _unary(self, node: Node) -> Operand:
        if node.op == "*":
            return self._dereference(self.value(node.expr), node)
        if node.op == "&":
            return self._address(node)
        if node.op in ("sizeof", "_Alignof", "vec_step"):
            type_ = self.declared(node.expr).type if isinstance(node.expr, c_ast.Typename) else self.type_of(node.expr)
            if node.op == "vec_step":
                return scalar(const(size_of(type_) // type_.element.size if isinstance(type_, Vector) else 1, INT))
            return scalar(const(size_of(type_) if node.op == "sizeof" else alignment_of(type_), ULONG))
        if node.op in ("+", "-", "~", "!"):
            return unary(self.builder, node.op, self.value(node.expr))
        place = self._updated(node.expr)
        before = read(self.builder, place)
        if node.op[0] == "p" and isinstance(place, InRegisters):
            before = self.frozen(before)
        changed = binary(self.builder, node.op[-1], before, scalar(const(1, INT)))
        after = write(self.builder, place, cast(self.builder, changed, place.type))
        return before if node.op[0] == "p" else after

    def _address(self, node: Node) -> Value:
        place = self.operand(node.expr)
        if isinstance(place, Components) and isinstance(place.type, Scalar):
            place = replace(
                place.vector, type=place.type, pointer=displace(place.vector.pointer, place.lanes[0] * place.type.size)
            )
        if isinstance(place, Value) and isinstance(node.expr, c_ast.ID):
            place = self.constant_in_memory(node.expr.name, place)
        if not isinstance(place, InMemory):
            self.locate(node)
            self.fail("this has no address")
        return place.address_as(place.type)

    def _cast(self, node: Node) -> Value:
        type_ = self.declared(node.to_type).type
        if not isinstance(type_, Vector) or not isinstance(node.expr, c_ast.ExprList):
            value = self.value(node.expr)
            self.locate(node)
            return cast(self.builder, value, type_)
        values = self.values(node.expr.exprs)
        self.locate(node)
        if len(values) == 1:
            return cast(self.builder, values[0], type_)
        common_type(self.builder, *(value.type for value in values))
        parts = tuple(convert(part, type_.element) for value in values for part in value.parts)
        if len(parts) != type_.count:
            self.fail(f"a `{type_}` literal needs {type_.count} values, not {len(parts)}")
        return Value(type_, parts)

    def _statement_expression(self, items: list[Node]) -> Value:
        with self.scope():
            for item in items[:-1]:
                self.statement(item)
            if items and isinstance(items[-1], EXPRESSIONS):
                return self.frozen(self.value(items[-1]))
            for item in items[-1:]:
                self.statement(item)
        return NOTHING


EXPRESSIONS = (
    c_ast.ID, c_ast.Constant, c_ast.BinaryOp, c_ast.ArrayRef, c_ast.StructRef, c_ast.Assignment,
    c_ast.UnaryOp, c_ast.FuncCall, c_ast.Cast, c_ast.TernaryOp, c_ast.CompoundLiteral, c_ast.ExprList,
)  # fmt: skip
