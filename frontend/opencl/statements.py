"""Takes OpenCL's statements apart, for the shared lowering of control flow."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from pycparser import c_ast

from lanelint.frontend.lowering.arithmetic import binary, cast, condition, promoted
from lanelint.frontend.lowering.builder import const
from lanelint.frontend.lowering.control import repeated_stretch
from lanelint.frontend.lowering.values import scalar, write
from lanelint.frontend.opencl.parser import Node
from lanelint.frontend.opencl.unreadable import Unreadable
from lanelint.model import ir
from lanelint.model.scalars import BOOL, LONG, Scalar
from lanelint.model.spans import SourceError


class Statements(Unreadable):
    def statement(self, node: Node) -> None:
        start = len(self.builder.body)
        try:
            self._statement(node)
        except SourceError as error:
            self.instead_of(node, error, start)

    def _test(self, node: Node) -> ir.Expr:
        start = len(self.builder.body)
        try:
            return self.condition(node)
        except SourceError as error:
            return self.instead_of(node, error, start, BOOL).only

    def _statement(self, node: Node) -> None:
        match node:
            case None | c_ast.EmptyStatement() | c_ast.Pragma():
                pass
            case c_ast.Decl() | c_ast.Typedef():
                self.declare(node)
            case c_ast.DeclList():
                for each in node.decls:
                    self.statement(each)
            case c_ast.Compound():
                with self.scope():
                    self._sequence(node.block_items or [], {})
            case c_ast.Label():
                self._sequence([node], {})
            case c_ast.If():
                test = self._test(node.cond)
                self.control.if_(test, lambda: self.statement(node.iftrue), lambda: self.statement(node.iffalse))
            case c_ast.For() | c_ast.While() | c_ast.DoWhile():
                with self.scope():
                    self._loop(node)
            case c_ast.Switch():
                with self.scope():
                    self._switch(node)
            case c_ast.Return():
                self._return(node)
            case c_ast.Break():
                self.control.break_(lambda: self.locate(node))
            case c_ast.Continue():
                self.control.continue_(lambda: self.locate(node))
            case c_ast.Goto():
                self.control.goto(node.name, self.locate(node))
            case c_ast.Case() | c_ast.Default():
                self.locate(node)
                self.fail("there is no switch here for this label")
            case c_ast.StaticAssert():
                if not self.integer(node.cond, "a static assertion"):
                    self.locate(node)
                    self.fail("this static assertion fails")
            case _:
                self.value(node)

    def function_body(self) -> None:
        with self.control.function():
            self.statement(self.activation.definition.body)

    def _sequence(self, items: list[Node], cases: dict[Node, ir.Label], start: int | None = None) -> None:
        start = len(self.builder.body) if start is None else start
        self._in_turn(list(_flattened(items, in_switch=bool(cases))), cases, start)

    def _in_turn(self, items: list[Node], cases: dict[Node, ir.Label], start: int) -> None:
        resume = 0
        for at, item in enumerate(items):
            if at < resume:
                continue
            if isinstance(item, c_ast.Label):
                self.control.label(item.name, start)
                resume = at + 1 + repeated_stretch(item.name, map(_jumps_of, items[at + 1 :]))
                if stretch := items[at + 1 : resume]:
                    self.control.repeat_from(item.name, self.locate(item), partial(self._in_turn, stretch, {}, 0))
            elif item in cases:
                self.control.close_block(cases[item], start)
            else:
                self.statement(item)

    def _loop(self, node: Node) -> None:
        self.statement(getattr(node, "init", None))
        self.control.loop(
            self.locate(node),
            lambda: const(1, BOOL) if node.cond is None else self._test(node.cond),
            lambda: self.statement(node.stmt),
            lambda: self.statement(getattr(node, "next", None)),
            tests_last=isinstance(node, c_ast.DoWhile),
        )

    def _switch(self, node: Node) -> None:
        value = self.value(node.cond)
        self.locate(node.cond)
        if not isinstance(value.type, Scalar) or value.type.is_float:
            self.fail(f"a switch needs an integer, not `{value.type}`")
        selector = scalar(self.builder.snapshot(cast(self.builder, value, LONG).only))
        items = node.stmt.block_items or [] if isinstance(node.stmt, c_ast.Compound) else [node.stmt]

        def matches(case: Node) -> ir.Expr:
            wanted = scalar(const(self.integer(case.expr, "a case label"), promoted(value.only.type)))
            return condition(self.builder, binary(self.builder, "==", selector, wanted))

        marks = {
            item: partial(matches, item) if isinstance(item, c_ast.Case) else None
            for item in _flattened(items, in_switch=True)
            if isinstance(item, c_ast.Case | c_ast.Default)
        }
        for label in _case_labels(node.stmt):  # it can be reached even in a branch that is never taken
            if label not in marks:
                self.locate(label)
                self.fail("a case label inside a nested statement is not supported")
        self.control.switch(self.builder.site, marks, partial(self._sequence, items))

    def _return(self, node: Node) -> None:
        if node.expr is not None:
            result, start = self.activation.result, len(self.builder.body)
            try:
                value = self.value(node.expr)
                self.locate(node)
                value = cast(self.builder, value, result.type)
            except SourceError as error:
                value = self.instead_of(node.expr, error, start, result.type)
            write(self.builder, result, value)
        self.control.return_()


def _case_labels(body: Node) -> Iterator[Node]:
    """Those of one switch, however deep."""
    pending = [body]
    while pending:
        node = pending.pop()
        if isinstance(node, c_ast.Case | c_ast.Default):
            yield node
        if not isinstance(node, c_ast.Switch):
            pending += node


def _jumps_of(item: Node) -> tuple[str, set[str]]:
    return (item.name, set()) if isinstance(item, c_ast.Label) else ("", set(_targets_in(item)))


def _targets_in(node: Node) -> Iterator[str]:
    if isinstance(node, c_ast.Goto):
        yield node.name
    for child in node:
        yield from _targets_in(child)


def _flattened(items: list[Node], *, in_switch: bool) -> Iterator[Node]:
    """Labels and the statements that pycparser nests under them, side by side."""
    for item in items:
        yield item
        if isinstance(item, c_ast.Label):
            yield from _flattened([item.stmt], in_switch=in_switch)
        elif in_switch and isinstance(item, c_ast.Case | c_ast.Default):
            yield from _flattened(item.stmts, in_switch=in_switch)
