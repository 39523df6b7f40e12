"""Lowers expressions. Clang has already made every conversion and overload explicit."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace

from lanelint.frontend import limits
from lanelint.frontend.cuda import vectors
from lanelint.frontend.cuda.closures import Closures
from lanelint.frontend.cuda.constant_calls import is_constant_call
from lanelint.frontend.cuda.context import is_builtin
from lanelint.frontend.cuda.records import base_offset
from lanelint.frontend.lowering.arithmetic import binary, cast, condition, reinterpret, unary
from lanelint.frontend.lowering.builder import const, convert, displace, is_invariant
from lanelint.frontend.lowering.c_types import VOID, Array, Pointer, Struct, Type, Vector, size_of
from lanelint.frontend.lowering.values import (
    NOTHING,
    Assigned,
    Either,
    InMemory,
    InRegisters,
    Operand,
    Place,
    Value,
    choose,
    layout,
    read,
    scalar,
    write,
    zero,
)
from lanelint.frontend.syntax.clang import Node
from lanelint.model import ir, walk
from lanelint.model.ir import Ask
from lanelint.model.scalars import BOOL, INT, POINTER, UINT, ULONG, Scalar
from lanelint.model.spans import Site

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
_UNREADABLE_TYPES = ("DEPENDENT", "UNEXPOSED", "INVALID")


class Expressions(Closures):
    """An operand is read as late as it can be, so a place stands both for itself and for its value."""

    functions: list[Node]  # those whose address is taken. The address is the position, from 1.

    def operand(self, node: Node) -> Operand:
        kind = node.kind
        if kind == "UNEXPOSED_EXPR":
            return self._implicit(node)
        if kind in _CASTS:
            return self._cast(node)
        if kind in _LITERALS or (kind in ("CALL_EXPR", "MEMBER_REF_EXPR") and is_constant_call(node)):
            return self._constant(node)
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
            case "StmtExpr":
                return self._statement_expression(node)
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

    def full(self, lower: Callable[[], Value]) -> Value:
        """The value of a full expression, after which its temporaries end."""
        with self.lifetimes.scope() as scope:
            value = lower()
            return self.frozen(value) if scope.living else value

    def kept(self, value: Value, start: int) -> Value:
        """`value` as it was before the statements from `start` on, which belong to a later operand."""
        later = self.builder.body[start:]
        changed = {target for each in walk.statements(later) for target in walk.outputs(each)}
        if not changed or changed.isdisjoint(walk.variables(*value.parts)):
            return value
        del self.builder.body[start:]
        frozen = self.frozen(value)
        self.lifetimes.shift(start, len(self.builder.body) - start)
        self.builder.body += later
        return frozen

    def _in_order(self, first: Value, second: Node) -> tuple[Value, Value]:
        start = len(self.builder.body)
        value = self.value(second)
        return self.kept(first, start), value

    def _constant(self, node: Node) -> Value:
        number, type_ = node.value, self.type_of(node.type)
        if number is None or not isinstance(type_, Scalar):
            self.locate(node)
            self.fail("this expression is not supported")
        return scalar(const(number, type_))

    def _temporary_object(self, node: Node) -> Operand:
        type_ = self.type_of(node.type)
        if not isinstance(type_, Array | Struct | Vector):
            return self.converted(node, type_)
        self.initialize(place := self.temporary("temporary", type_), node)
        self.begin_life(place)
        return read(self.builder, place) if isinstance(type_, Vector) else place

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
        if found is None and _is_anonymous_union(declaration):  # libclang does not show its declaration
            self.declare(declaration)
            found = self.activation.bindings.get(declaration)
        if found is None:
            self.locate(node)
            if not (declaration.is_static or declaration.has("shared") or declaration.is_extern):
                return self._constant(node)  # a constant of the function around a lambda or local class
            found = self.static(declaration)
        return replace(found, site=self.locate(node)) if isinstance(found, InMemory) else found

    def _implicit(self, node: Node) -> Operand:
        """Libclang gives one kind to implicit conversions and to many rarer expressions."""
        operands = node.operands
        if len(operands) < len(node.children) and node.value is not None:
            return self._constant(node)  # such as a type trait, whose operands are only its types' arguments
        is_simple = len(node.children) == len(operands) <= 1
        if node.type.kind not in _UNREADABLE_TYPES and is_simple:
            return self._implicit_conversion(node) if operands else self._value_initialized(node)
        if len(operands) == 4 and operands[1].operands and operands[0].type.kind != "RECORD":
            return self._elvis(node)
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

    def pointee(self, pointer: Value, node: Node) -> InMemory:
        self.locate(node)
        return self.dereferenced(pointer)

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

    def place(self, node: Node) -> Place:
        place = self.operand(node)
        place = place.place if isinstance(place, Assigned) else place
        if isinstance(place, Value):
            self.locate(node)
            self.fail("this cannot be assigned to")
        if isinstance(place, InMemory) and isinstance(place.pointer, ir.Offset):  # its address is computed once
            return replace(place, pointer=replace(place.pointer, index=self.builder.shared(place.pointer.index)))
        return place

    def _binary(self, node: Node) -> Operand:
        if node.kind == "COMPOUND_ASSIGNMENT_OPERATOR" or node.name == "=":
            return self._assignment(node)
        chain = [node]  # a long sum is as deep as it is long
        while (left := chain[-1].operands[0]).kind == "BINARY_OPERATOR" and left.name != "=":
            chain.append(left)
        result = self.operand(left)
        for depth, link in enumerate(reversed(chain), 1):
            result = self._link(link, result)
            if depth % limits.EXPRESSION_DEPTH == 0 and isinstance(result, Value):
                result = self.frozen(result)
        return result

    def _link(self, node: Node, left: Operand) -> Operand:
        symbol, right = node.name, node.operands[1]
        if symbol == ",":
            return self.operand(right)
        if symbol in ("&&", "||"):
            return self._logical(node, read(self.builder, left))
        result = self._operate(symbol, *self._in_order(read(self.builder, left), right), node)
        return cast(self.builder, result, self.type_of(node.type))

    def _assignment(self, node: Node) -> Operand:
        left, right = node.operands
        value = self.value(right)
        start = len(self.builder.body)
        place = self.place(left)
        value = self.kept(value, start)
        if node.name != "=":
            value = self._operate(node.name[:-1], read(self.builder, place), value, node)
        return self._assign(place, value)

    def _assign(self, place: Place, value: Value) -> Operand:
        written = write(self.builder, place, cast(self.builder, value, place.type))
        return place if isinstance(place, InRegisters) else Assigned(written.type, written.parts, place)

    def _operate(self, symbol: str, left: Value, right: Value, node: Node) -> Value:
        if symbol in (".*", "->*", "<=>", ""):
            self.locate(node)
            self.fail("this operator is not supported")
        return binary(self.builder, symbol, left, right)

    def _logical(self, node: Node, left: Value) -> Value:
        site = self.locate(node.operands[0])
        first = condition(self.builder, left)
        if first == const(node.name == "||", BOOL):
            return scalar(first)
        with self.builder.nested() as effects:
            second = self.condition(node.operands[1])
        return scalar(self.builder.short_circuit(node.name, first, effects, second, site))

    def _elvis(self, node: Node) -> Value:
        """GNU's `a ?: b`, which evaluates `a` once."""
        type_ = self.type_of(node.type)
        first = self.frozen(self.value(node.operands[0]))
        test, site = condition(self.builder, first), self.locate(node)
        with self.builder.nested() as effects:
            other = cast(self.builder, self.value(node.operands[3]), type_)
        return choose(self.builder, test, ([], cast(self.builder, first, type_)), (effects, other), site)

    def _conditional(self, node: Node, test: ir.Expr, if_true: Node, if_false: Node) -> Operand:
        site, type_ = self.builder.site, self.type_of(node.type)
        if isinstance(test, ir.Const):
            return self.operand(if_true if test.value else if_false)
        with self.builder.nested() as then:
            chosen = self.operand(if_true)
        with self.builder.nested() as otherwise:
            other = self.operand(if_false)
        places = [each.place if isinstance(each, Assigned) else each for each in (chosen, other)]
        if not isinstance(places[0], Value) and not isinstance(places[1], Value) and chosen.type == other.type:
            return self._either(test, (then, places[0]), (otherwise, places[1]), site, node)
        values = []
        for effects, operand in (then, chosen), (otherwise, other):
            with self.builder.nested() as ending:
                values.append(cast(self.builder, read(self.builder, operand), type_))
            effects += ending
        return choose(self.builder, test, (then, values[0]), (otherwise, values[1]), site)

    def _either(
        self,
        test: ir.Expr,
        if_true: tuple[list[ir.Statement], Place],
        if_false: tuple[list[ir.Statement], Place],
        site: Site,
        node: Node,
    ) -> Place:
        """The result of `?:` is itself a place. One pointer serves, unless that would keep variables in memory."""
        (then, chosen), (otherwise, other) = if_true, if_false
        if isinstance(chosen, InMemory) and isinstance(other, InMemory) and _share_a_pointer(chosen, other):
            pointer = ir.Var("", POINTER)
            then.append(ir.Assign(pointer, chosen.pointer))
            otherwise.append(ir.Assign(pointer, other.pointer))
            self.builder.branch(test, then, otherwise, site)
            return replace(chosen, pointer=pointer, site=self.locate(node))
        test, places = self.builder.snapshot(test), []
        for effects, place in if_true, if_false:
            if effects and isinstance(place, InMemory) and not is_invariant(place.pointer):
                pointer = ir.Var("", POINTER)
                self.builder.emit(ir.Assign(pointer, const(0, POINTER)))
                effects.append(ir.Assign(pointer, place.pointer))
                place = replace(place, pointer=pointer)
            places.append(place)
        if then or otherwise:
            self.builder.branch(test, then, otherwise, site)
        return Either(chosen.type, test, places[0], places[1], site)

    def _unary(self, node: Node) -> Operand:
        symbol, (inner,) = node.unary_operator, node.operands
        if symbol in ("*", "&") and "FUNCTION" in (node if symbol == "*" else inner).type.kind:
            return self.operand(inner)
        if symbol == "*":
            return self.pointee(self.value(inner), node)
        if symbol == "&":
            place = self.in_memory(self.operand(inner))
            return Value(Pointer(place.type, volatile=place.volatile), (place.pointer,))
        if symbol == "__extension__":
            return self.operand(inner)
        if symbol == "+":
            value = self.value(inner)
            return Value(value.type, value.parts)
        if symbol in ("-", "~", "!"):
            return cast(self.builder, unary(self.builder, symbol, self.value(inner)), self.type_of(node.type))
        if not symbol:
            self.fail("this operator is not supported")
        target, is_postfix = self.place(inner), symbol[0] == "p"
        before = read(self.builder, target)
        if is_postfix and not isinstance(target, InMemory):
            before = self.frozen(before)
        after = self._assign(target, binary(self.builder, symbol[-1], before, scalar(const(1, INT))))
        return before if is_postfix else after


def _is_anonymous_union(variable: Node) -> bool:
    return variable.type.kind == "RECORD" and variable.type.declaration.says("anonymous_record_decl")


def _share_a_pointer(first: InMemory, second: InMemory) -> bool:
    pointers = first.pointer, second.pointer
    is_private = any(isinstance(each, ir.Address) and each.object.space is ir.Space.PRIVATE for each in pointers)
    return not is_private or isinstance(first.type, Array)


def _distance(source: Type, target: Type) -> int | None:
    """From an object to its base class, or back."""
    if (forward := base_offset(source, target)) is not None:
        return forward
    backward = base_offset(target, source)
    return None if backward is None else -backward
