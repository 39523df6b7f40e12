"""Lowers statements to structured control flow."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace

from lanelint.frontend.arithmetic import cast
from lanelint.frontend.builder import apply, const, convert, negate, offset
from lanelint.frontend.c_types import Array, Struct, size_of
from lanelint.frontend.cuda.clang import Node
from lanelint.frontend.cuda.context import is_builtin
from lanelint.frontend.cuda.expressions import Expressions
from lanelint.frontend.source import without_comments
from lanelint.frontend.values import write
from lanelint.model import ir
from lanelint.model.scalars import BOOL, INT, LONG

_MARKS = ("CASE_STMT", "DEFAULT_STMT", "LABEL_STMT")


class Statements(Expressions):
    excuses_returns = True

    @abstractmethod
    def assembly(self, node: Node) -> None: ...

    def statement(self, node: Node) -> None:
        if node.is_expression:
            self.operand(node)
            return
        activation = self.activation
        match node.kind:
            case "COMPOUND_STMT":
                self._sequence(node.children, {}, len(self.builder.body))
            case "DECL_STMT":
                for each in node.children:
                    self.declare(each)
            case "VAR_DECL":
                self.declare(node)
            case "IF_STMT":
                self._if(node)
            case "FOR_STMT":
                self._for(node)
            case "WHILE_STMT":
                *declared, test, body = node.children
                self._loop(node, lambda: self._test(declared, test), lambda: self.statement(body))
            case "DO_STMT":
                body, test = node.children
                self._loop(node, lambda: self.condition(test), lambda: self.statement(body), tests_last=True)
            case "CXX_FOR_RANGE_STMT":
                self._range(node)
            case "SWITCH_STMT":
                self._switch(node)
            case "RETURN_STMT":
                self._return(node)
            case "BREAK_STMT" | "CONTINUE_STMT":
                self.builder.emit(
                    ir.Break((activation.breaks if node.kind == "BREAK_STMT" else activation.continues)[-1])
                )
            case "GOTO_STMT":
                activation.gotos.setdefault(node.children[0].name, []).append(jump := ir.Break(ir.Label()))
                self.builder.emit(jump)
            case "ASM_STMT":
                self.assembly(node)
            case "UNEXPOSED_STMT" if node.children:  # one with an attribute, such as `#pragma unroll`
                self.statement(node.children[-1])
            case "NULL_STMT":
                pass
            case _:
                self.locate(node)
                self.fail("this kind of statement is not supported")

    def function_body(self, body: Node) -> None:
        start = len(self.builder.body)
        self.statement(body)
        for name in self.activation.gotos:
            self.fail(f"`goto {name}` jumps backward or into a block, which is not supported")
        self.builder.close_block(self.activation.end, start)

    def _sequence(self, items: list[Node], cases: dict[Node, ir.Label], start: int) -> None:
        has_marks = any(each.kind in _MARKS for each in items)
        for item in _flattened(items):
            if not has_marks and len(self.builder.body) > start and isinstance(self.builder.body[-1], ir.Break):
                break  # the rest never runs, and may be a long table
            if item.kind == "LABEL_STMT":
                if self.builder.land(self.activation.gotos.get(item.name, ()), start):
                    self.activation.gotos.pop(item.name, None)
            elif item in cases:
                self.builder.close_block(cases[item], start)
            else:
                self.statement(item)

    def _test(self, declared: list[Node], test: Node) -> ir.Expr:
        for each in declared:
            self.statement(each)
        return self.condition(test)

    def _if(self, node: Node) -> None:
        parts = node.children
        at = next(at for at, each in enumerate(parts) if each.is_expression and each.type.kind == "BOOL")
        test = self._test(parts[:at], parts[at])
        site = self.builder.site
        arms: list[list[ir.Statement]] = [[], []]
        for arm, taken, statement in zip(arms, (True, False), parts[at + 1 :], strict=False):
            if not isinstance(test, ir.Const) or bool(test.value) == taken:
                with self.builder.nested() as body:
                    self.statement(statement)
                arm += body
        self.builder.branch(test, arms[0], arms[1], site)

    def _for(self, node: Node) -> None:
        *header, body = node.children
        first, test, step = self._header(node, header)
        if first:
            self.statement(first)
        self._loop(
            node, lambda: self.condition(test) if test else const(1, BOOL), lambda: self.statement(body),
            lambda: self.statement(step) if step else None,
        )  # fmt: skip

    def _header(self, node: Node, parts: list[Node]) -> list[Node | None]:
        """Libclang does not say which parts of a `for` are missing."""
        if len(parts) in (0, 3):
            return [*parts, None, None, None][:3]
        slots: list[Node | None] = [None, None, None]
        text, span = without_comments(node.tree.excerpt(node.span)), node.span
        for part in parts:
            before = node.tree.excerpt(span._replace(end_line=part.span.line, end_column=part.span.column))
            if re.match(r"for\s*\(", text):
                slot = without_comments(before).count(";")
            else:  # in a macro, where only the condition can be told apart
                is_test = part.is_expression and part.type.kind == "BOOL"
                slot = (
                    1
                    if is_test
                    else 0
                    if part.kind == "DECL_STMT"
                    else 2
                    if slots[1]
                    else 0
                    if parts[-1].type.kind == "BOOL"
                    else 3
                )
            if slot > 2 or slots[slot]:
                self.locate(node)
                self.fail("this form of `for` is not supported")
            slots[slot] = part
        return slots

    def _range(self, node: Node) -> None:
        variable, sequence, body = node.children[-3:]
        if "std::initializer_list<" in sequence.type.spelling:
            sequence = next((each for each in sequence.walk() if each.kind == "INIT_LIST_EXPR"), sequence)
        array = self.in_memory(self.operand(sequence))
        if isinstance(array.type, Struct) and array.type.name == "array":
            array = self.members(array)[0][1]
        if not isinstance(array.type, Array) or array.type.count is None:
            self.locate(node)
            self.fail("a range `for` is supported only over an array")
        index, count, element = ir.Var("", INT), const(array.type.count, INT), array.type.element
        start = self.builder.snapshot(array.pointer)
        self.builder.emit(ir.Assign(index, const(0, INT)))

        def trip() -> None:
            self.define(variable, replace(array, type=element, pointer=offset(start, index, size_of(element))))
            self.statement(body)

        advance = ir.Assign(index, apply("add", index, const(1, INT)))
        self._loop(node, lambda: apply("lt", index, count), trip, lambda: self.builder.emit(advance))

    def _loop(
        self,
        node: Node,
        test: Callable[[], ir.Expr],
        trip: Callable[[], None],
        step: Callable[[], None] = lambda: None,
        *,
        tests_last: bool = False,
    ) -> None:
        site, activation = self.locate(node), self.activation
        end, next_trip = ir.Label(), ir.Label()

        def leave_unless() -> ir.Expr:
            with self.builder.when(negate(holds := test())):
                self.builder.emit(ir.Break(end))
            return holds

        with self.builder.nested() as body:
            holds = const(1, BOOL) if tests_last else leave_unless()
            start = len(body)
            activation.breaks.append(end)
            activation.continues.append(next_trip)
            trip()
            del activation.breaks[-1], activation.continues[-1]
            self.builder.close_block(next_trip, start)
            step()
            holds = leave_unless() if tests_last else holds
        self.builder.loop(end, body, holds, site)
        if is_builtin(activation.function) and self.builder.body and isinstance(loop := self.builder.body[-1], ir.Loop):
            loop.counter = None  # it would mean nothing in a message

    def _switch(self, node: Node) -> None:
        *declared, subject, body = node.children
        for each in declared:
            self.statement(each)
        value = self.value(subject).only
        site, selector = self.locate(subject), self.builder.snapshot(convert(value, LONG))
        items = body.children if body.kind == "COMPOUND_STMT" else [body]
        cases = {each: ir.Label() for each in _flattened(items) if each.kind in _MARKS[:2]}
        end, start = ir.Label(), len(self.builder.body)
        for mark, label in cases.items():
            if mark.kind == "CASE_STMT":
                wanted = convert(self.value(mark.children[0]).only, LONG)
                self.builder.branch(apply("eq", selector, wanted), [ir.Break(label)], [], site)
        self.builder.emit(ir.Break(next((label for mark, label in cases.items() if mark.kind == "DEFAULT_STMT"), end)))
        self.activation.breaks.append(end)
        self._sequence(items, cases, start)
        self.activation.breaks.pop()
        self.builder.close_block(end, start)

    def _return(self, node: Node) -> None:
        activation = self.activation
        if node.operands and activation.function.result_type.is_reference:
            place = self.operand(node.operands[0])
            activation.returned.append(place)
            body = activation.function.body
            if not body or body.children[-1] is not node or len(activation.returned) > 1:
                activation.returned.append(place)  # several returns, so the result goes through a pointer
                self.builder.emit(ir.Assign(activation.result.variables[0], self.in_memory(place).pointer))
        elif node.operands:
            write(
                self.builder,
                activation.result,
                cast(self.builder, self.value(node.operands[0]), activation.result.type),
            )
        body = activation.function.body
        if len(self.activations) == 1 and self.excuses_returns and body and node not in body.children:
            self.builder.emit(ir.Retire(self.locate(node)))
        self.builder.emit(ir.Break(activation.end))


def _flattened(items: list[Node]) -> Iterator[Node]:
    """Labels and the statements that clang nests under them, side by side."""
    for item in items:
        while item.kind in _MARKS:
            yield item
            item = item.children[-1]
        yield item
