"""Lowers the built-in operators, in C++'s order of evaluation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from lanelint.frontend import limits
from lanelint.frontend.cuda.conversions import Conversions
from lanelint.frontend.lowering.arithmetic import binary, cast, condition, unary
from lanelint.frontend.lowering.builder import const, is_invariant
from lanelint.frontend.lowering.c_types import Array, Pointer
from lanelint.frontend.lowering.values import (
    Assigned,
    Either,
    InMemory,
    InRegisters,
    Operand,
    Place,
    Value,
    choose,
    read,
    scalar,
    write,
)
from lanelint.frontend.syntax.clang import Node
from lanelint.model import ir, walk
from lanelint.model.scalars import BOOL, INT, POINTER
from lanelint.model.spans import Site


class Operators(Conversions):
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
        if not (later := self.builder.body[start:]):
            return value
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

    def pointee(self, pointer: Value, node: Node) -> InMemory:
        self.locate(node)
        return self.dereferenced(pointer)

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
            if len(chain) > limits.OPERATORS:
                self.locate(node)
                self.fail(f"this chain of operators is past the limit of {limits.OPERATORS:,} links")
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
        return scalar(self.control.logical(node.name, first, effects, second, site))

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
        return self.control.conditional(test, type_, (then, chosen), (otherwise, other), site)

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


def _share_a_pointer(first: InMemory, second: InMemory) -> bool:
    pointers = first.pointer, second.pointer
    is_private = any(isinstance(each, ir.Address) and each.object.space is ir.Space.PRIVATE for each in pointers)
    return not is_private or isinstance(first.type, Array)
