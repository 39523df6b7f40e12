"""Runs host statements on terms. Both ways of a branch are taken, and a loop forgets what it changes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce

from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.expressions import Expressions
from lanelint.frontend.hosts.state import State, chosen, guards
from lanelint.frontend.hosts.syntax import Node, children, declarator_of, field, parse_arguments, text_of
from lanelint.frontend.hosts.terms import Name, Term, build, operands_of
from lanelint.frontend.hosts.type_names import bare, is_number

_LONGEST_ARRAY = 4  # whose elements are followed, if it has no initialiser
_MOST_TRIPS = 40  # of a loop in a function that only computes a value
_LOOPS = ("for_statement", "while_statement", "do_statement", "for_range_loop")


class Statements(Expressions):
    is_rehearsal = False  # the code is run only to see what it changes
    is_computing = False  # it is run only for its result

    @contextmanager
    def scope(self) -> Iterator[None]:
        frame, outer = self.frame, self.frame.cells
        frame.cells = outer.new_child()
        yield
        frame.cells = outer

    def run(self, node: Node | None) -> None:
        if node is None or not (self.state.is_reached or node.type == "labeled_statement"):
            return
        self.step()
        match node.type:
            case "compound_statement" | "else_clause" | "init_statement" | "attributed_statement":
                with self.scope():
                    self.run_all(children(node))
            case "expression_statement":
                self._expression(node)
            case "declaration":
                self._declaration(node)
            case "alias_declaration":
                self.declare(text_of(field(node, "name")), Name(self.type_name(text_of(field(node, "type")))))
            case "type_definition":
                alias = declarator_of(field(node, "declarator"))
                self.declare(alias.name, Name(self.type_name(text_of(field(node, "type"))) + alias.suffix))
            case "if_statement" | "switch_statement":
                with self.scope():
                    (self._branch if node.type == "if_statement" else self._switch)(node)
            case kind if kind in _LOOPS:
                with self.scope():
                    self._loop(node)
            case "return_statement":
                value = self.value(next(iter(children(node)), None))
                self.frame.returns.append((self.leave(), value))
            case "break_statement" | "continue_statement":
                (self.frame.breaks if node.type == "break_statement" else self.frame.continues).append(self.leave())
            case "throw_statement" | "goto_statement":
                self.leave()
            case "labeled_statement":  # a jump may come from anywhere
                self.state = State({cell: self._after_jump(cell) for cell in self.state.values})
                self.run_all(children(node)[1:])
            case "try_statement":
                self.run(field(node, "body"))
            case "function_definition":  # an unknown macro before a block, which may be a loop or a branch
                self.repeat(None, field(node, "body"), None)
            case "ERROR":
                self.forget_all_in(node)
                self.run_all(children(node))
            case "call_expression":
                self.value(node)

    def run_all(self, nodes: list[Node]) -> None:
        for each in nodes:
            self.run(each)

    def _after_jump(self, cell: int) -> Term:
        return self.unknown() if self.types.get(cell) or cell in self.outer_cells.values() else self.state.values[cell]

    def leave(self) -> State:
        state, self.state = self.state, State(dict(self.state.values), self.state.conditions, is_reached=False)
        return state

    def _expression(self, statement: Node) -> None:
        for each in children(statement):
            self.value(each)

    def _declaration(self, node: Node) -> None:
        for declarator in node.children_by_field_name("declarator"):
            inner = declarator_of(declarator)
            if inner.is_reference and text_of(inner.value) in self.frame.cells:
                self.frame.cells[inner.name] = self.frame.cells[text_of(inner.value)]
                continue
            type_ = self._declared_type(node, inner.suffix)
            type_ = (self.type_of(inner.value) or "auto") if type_.startswith("auto") else type_
            value = self.unknown() if node.has_error else self.initial_value(node, declarator)
            if node.has_error and inner.value:
                self.value(inner.value)
            words = text_of(node).partition(inner.name or "=")[0].split()
            if "const" not in words and "constexpr" not in words:
                if inner.is_reference:  # it may be written under its new name
                    self.forget(inner.value)
                if "static" in words and is_number(type_):  # an earlier call may have changed it
                    value = self.unknown()
            self.declare(inner.name, value, f"const {type_}" if inner.suffix and "const" in words else type_)

    def _declared_type(self, declaration: Node, suffix: str) -> str:
        return self.type_name(text_of(field(declaration, "type"))) + suffix

    def initial_value(self, declaration: Node, declarator: Node) -> Term:
        inner = declarator_of(declarator)
        type_ = self._declared_type(declaration, inner.suffix)
        given = inner.value or field(declaration, "default_value") or field(declaration, "value")
        if given and given.type == "parameter_list":
            given = parse_arguments(text_of(given))
        if given is None:
            length = self.value(inner.length)
            if isinstance(length, int) and 0 < length <= _LONGEST_ARRAY:
                return build(terms.LIST, *(self.unknown() for _ in range(length)))
            return self.unknown() if inner.suffix else self.construct(type_, [], declarator)
        if given.type == "argument_list" or (given.type == "initializer_list" and not inner.is_array):
            return self.construct(type_, self.values(children(given)), declarator)
        return self.convert(self.value(given), type_)

    def _test(self, clause: Node | None) -> Term:
        if clause is None or clause.type != "condition_clause":
            return self.value(clause)
        self.run_all(children(field(clause, "initializer")))
        test = field(clause, "value")
        if test and test.type == "declaration":
            self._declaration(test)
            return self.unknown()
        return self.unknown() if clause.has_error else self.value(test)

    def _branch(self, node: Node) -> None:
        test = terms.truth(self._test(field(node, "condition")))
        before, states = self.state, []
        for condition, body in ((test, "consequence"), (build("!", test), "alternative")):
            self.state = before.given(condition)
            with self.scope():
                self.run(field(node, body))
            states.append(self.state)
        self.state = self.merge(states, [test, True])

    def _switch(self, node: Node) -> None:
        subject = self._test(field(node, "condition"))
        cases = [each for each in children(field(node, "body")) if each.type == "case_statement"]
        tests = {each: build("==", subject, self.value(field(each, "value"))) for each in cases if field(each, "value")}
        always: Term = True
        unmatched = reduce(partial(build, "&&"), (build("!", each) for each in tests.values()), always)
        before, outer, self.frame.breaks = self.leave(), self.frame.breaks, []
        for case in cases:
            ways = [each for each in (before.given(tests.get(case, unmatched)), self.state) if each.is_reached]
            self.state = self.merge(ways)
            if len(ways) > 1:
                self.state = self.state.given(build("||", *guards(ways)[1]))
            self.run_all(children(case)[case in tests :])
        ends = [*self.frame.breaks, self.state, *([before.given(unmatched)] if len(tests) == len(cases) else [])]
        self.state, self.frame.breaks = self.merge(ends), outer

    def _loop(self, node: Node) -> None:
        start, test = field(node, "initializer"), field(node, "condition")
        if start and start.type == "declaration":
            self._declaration(start)
        elif start:
            self.value(start)
        if node.type == "for_range_loop":
            items, place = operands_of(self.value(field(node, "right")), terms.LIST), self.unknown()
            item = chosen([build("==", place, at) for at in range(len(items))], items) if items else place
            variable = declarator_of(field(node, "declarator"))
            self.declare(variable.name, item, self._declared_type(node, variable.suffix))
            if variable.is_reference and "const" not in text_of(node).partition(":")[0]:
                self.forget(field(node, "right"))
        body, update = field(node, "body"), field(node, "update")
        if node.type == "do_statement":
            if bare(text_of(test)).strip("() ") in ("0", "false"):
                self.state = self.merge(self._trip(True, body, None)[::-1])
                return
            test = None
        if not (self.is_computing and test and self._unroll(test, body, update)):
            self.repeat(test, body, update)

    def _trip(self, test: Term, body: Node | None, update: Node | None) -> list[State]:
        """The state at its end, and then those that break out."""
        frame = self.frame
        outer, frame.breaks, frame.continues = (frame.breaks, frame.continues), [], []
        self.state = self.state.given(test)
        self.run(body)
        self.state = self.merge([*frame.continues, self.state])
        if update and self.state.is_reached:
            self.value(update)
        breaks, (frame.breaks, frame.continues) = frame.breaks, outer
        return [self.state, *breaks[::-1]]

    def _unroll(self, test: Node, body: Node | None, update: Node | None) -> bool:
        """Whether the loop has ended, with every test known."""
        before, returns = self.state.given(True), len(self.frame.returns)
        for _ in range(_MOST_TRIPS):
            holds = terms.truth(self._test(test))
            if holds is False or not self.state.is_reached:
                return True
            if holds is not True or len(self._trip(True, body, update)) > 1:
                break
        self.state = before
        del self.frame.returns[returns:]
        return False

    def repeat(self, test: Node | None, body: Node | None, update: Node | None) -> None:
        """One trip stands for all, from a state in which nothing is known that some trip changes."""
        start, changed = self.state, set[int]()
        entry, returns, was_rehearsal = start.given(True), len(self.frame.returns), self.is_rehearsal
        counter = self.frame.cells.get(text_of(field(update, "argument") or field(update, "left")))
        self.is_rehearsal = True
        while True:
            self.state = entry.given(True)
            holds = self._test(test) if test else True
            ends = [self.state, *self._trip(holds, body, update)]
            del self.frame.returns[returns:]
            differing = {
                cell for each in ends if each.is_reached for cell in entry.differences(each) if cell in each.values
            }
            news = {cell for cell in differing - changed if cell in entry.values or cell in self.outer_cells.values()}
            if not news:
                break
            self.state, changed = entry, changed | news
            for cell in sorted(news):
                self.store(cell, self.unknown())
        self.is_rehearsal = was_rehearsal
        if not was_rehearsal:
            self.state = entry.given(self._from_start(counter, start, entry, ends[1]))
            self._trip(self._test(test) if test else True, body, update)
        self.state = entry

    def _from_start(self, counter: int | None, start: State, entry: State, end: State) -> Term:
        """A counter that takes constant steps stays on one side of its first value."""
        if counter not in start.values or counter not in end.values:
            return True
        now, after = entry.values[counter], end.values[counter]
        step = operands_of(after, "+", "-")
        if len(step) != 2 or step[0] != now or not isinstance(step[1], int) or step[1] <= 0:
            return True
        return build(">=" if terms.is_a(after, "+") else "<=", now, start.values[counter])
