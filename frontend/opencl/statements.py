"""Lowers statements to structured control flow."""

from __future__ import annotations

from collections.abc import Iterator

from pycparser import c_ast

from lanelint.frontend import limits
from lanelint.frontend.lowering.arithmetic import binary, cast, condition, promoted
from lanelint.frontend.lowering.builder import const, negate
from lanelint.frontend.lowering.values import scalar, write
from lanelint.frontend.opencl.expressions import Expressions
from lanelint.frontend.opencl.parser import Node
from lanelint.model import ir
from lanelint.model.scalars import BOOL, LONG, Scalar


class Statements(Expressions):
    def statement(self, node: Node) -> None:
        match node:
            case None | c_ast.EmptyStatement() | c_ast.Pragma():
                pass
            case c_ast.Decl() | c_ast.Typedef():
                self.declare(node)
            case c_ast.DeclList():
                for each in node.decls:
                    self.declare(each)
            case c_ast.Compound():
                with self.scope():
                    self._sequence(node.block_items or [], {})
            case c_ast.Label():
                self._sequence([node], {})
            case c_ast.If():
                self._if(node)
            case c_ast.For() | c_ast.While() | c_ast.DoWhile():
                with self.scope():
                    self._loop(node)
            case c_ast.Switch():
                with self.scope():
                    self._switch(node)
            case c_ast.Return():
                self._return(node)
            case c_ast.Break() | c_ast.Continue():
                labels = self.activation.breaks if isinstance(node, c_ast.Break) else self.activation.continues
                if not labels:
                    self.locate(node)
                    self.fail("there is no loop here to leave")
                self.builder.emit(ir.Break(labels[-1]))
            case c_ast.Goto():
                jump = ir.Break(ir.Label())
                self.activation.gotos.setdefault(node.name, []).append((jump, self.locate(node)))
                self.builder.emit(jump)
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
        start = len(self.builder.body)
        self.statement(self.activation.definition.body)
        for name, ((_, site), *_) in self.activation.gotos.items():
            self.builder.site = site
            self.fail(f"`goto {name}` jumps backward or into a block, which is not supported")
        self.builder.close_block(self.activation.end, start)

    def _sequence(self, items: list[Node], cases: dict[Node, ir.Label], start: int | None = None) -> None:
        """A jump forward to a label leaves a block that holds everything before the label."""
        start = len(self.builder.body) if start is None else start
        for item in _flattened(items, in_switch=bool(cases)):
            if isinstance(item, c_ast.Label):
                self._label(item.name, start)
            elif item in cases:
                self.builder.close_block(cases[item], start)
            else:
                self.statement(item)

    def _label(self, name: str, start: int) -> None:
        if self.builder.land([jump for jump, _ in self.activation.gotos.get(name, [])], start):
            self.activation.gotos.pop(name, None)

    def _if(self, node: Node) -> None:
        test = self.condition(node.cond)
        site = self.builder.site
        arms: list[list[ir.Statement]] = []
        for taken, arm in (True, node.iftrue), (False, node.iffalse):
            with self.builder.nested() as body, self.scope():
                if not isinstance(test, ir.Const) or bool(test.value) == taken:
                    self.statement(arm)
            arms.append(body)
        self.builder.branch(test, arms[0], arms[1], site)

    def _loop(self, node: Node) -> None:
        self.statement(getattr(node, "init", None))
        site = self.locate(node)
        end, next_trip = ir.Label(), ir.Label()
        tests_last = isinstance(node, c_ast.DoWhile)
        test: ir.Expr = const(1, BOOL)
        with self.builder.nested() as body:
            if not tests_last and node.cond is not None:
                test = self._leave_unless(node.cond, end)
            start = len(body)
            self.activation.breaks.append(end)
            self.activation.continues.append(next_trip)
            self.statement(node.stmt)
            del self.activation.breaks[-1], self.activation.continues[-1]
            self.builder.close_block(next_trip, start)
            self.statement(getattr(node, "next", None))
            if tests_last:
                test = self._leave_unless(node.cond, end)
        self.builder.loop(end, body, test, site)

    def _leave_unless(self, node: Node, label: ir.Label) -> ir.Expr:
        test = self.condition(node)
        with self.builder.when(negate(test)):
            self.builder.emit(ir.Break(label))
        return test

    def _switch(self, node: Node) -> None:
        value = self.value(node.cond)
        self.locate(node.cond)
        if not isinstance(value.type, Scalar) or value.type.is_float:
            self.fail(f"a switch needs an integer, not `{value.type}`")
        selector = scalar(self.builder.snapshot(cast(self.builder, value, LONG).only))
        items = node.stmt.block_items or [] if isinstance(node.stmt, c_ast.Compound) else [node.stmt]
        marks = [item for item in _flattened(items, in_switch=True) if isinstance(item, c_ast.Case | c_ast.Default)]
        if len(marks) > limits.CHAIN:
            self.fail(f"this switch is past the limit of {limits.CHAIN:,} cases")
        cases = {mark: ir.Label() for mark in marks}
        for label in _case_labels(node.stmt):  # it can be reached even in a branch that is never taken
            if label not in cases:
                self.locate(label)
                self.fail("a case label inside a nested statement is not supported")
        end, start, site = ir.Label(), len(self.builder.body), self.builder.site
        for mark in marks:
            if isinstance(mark, c_ast.Case):
                wanted = scalar(const(self.integer(mark.expr, "a case label"), promoted(value.only.type)))
                equal = condition(self.builder, binary(self.builder, "==", selector, wanted))
                self.builder.branch(equal, [ir.Break(cases[mark])], [], site)
        self.builder.emit(ir.Break(next((cases[mark] for mark in marks if isinstance(mark, c_ast.Default)), end)))
        self.activation.breaks.append(end)
        self._sequence(items, cases, start)
        self.activation.breaks.pop()
        self.builder.close_block(end, start)

    def _return(self, node: Node) -> None:
        if node.expr is not None:
            value = self.value(node.expr)
            self.locate(node)
            result = self.activation.result
            write(self.builder, result, cast(self.builder, value, result.type))
        self.builder.emit(ir.Break(self.activation.end))


def _case_labels(body: Node) -> Iterator[Node]:
    """Those of one switch, however deep."""
    pending = [body]
    while pending:
        node = pending.pop()
        if isinstance(node, c_ast.Case | c_ast.Default):
            yield node
        if not isinstance(node, c_ast.Switch):
            pending += node


def _flattened(items: list[Node], *, in_switch: bool) -> Iterator[Node]:
    """Labels and the statements that pycparser nests under them, side by side."""
    for item in items:
        yield item
        if isinstance(item, c_ast.Label):
            yield from _flattened([item.stmt], in_switch=in_switch)
        elif in_switch and isinstance(item, c_ast.Case | c_ast.Default):
            yield from _flattened(item.stmts, in_switch=in_switch)
