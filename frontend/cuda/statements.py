"""Takes C++ statements apart, for the shared lowering of control flow."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial

from lanelint.frontend import limits
from lanelint.frontend.cuda.context import is_builtin
from lanelint.frontend.cuda.damage import Damaged
from lanelint.frontend.cuda.hidden import without_wrappers
from lanelint.frontend.cuda.objects import is_construction, unwrapped
from lanelint.frontend.cuda.ranges import walk_over
from lanelint.frontend.cuda.unreadable import Unreadable
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import apply, const, convert
from lanelint.frontend.lowering.c_types import VOID, Type
from lanelint.frontend.lowering.control import repeated_stretch
from lanelint.frontend.lowering.unread import is_contained
from lanelint.frontend.lowering.values import Assigned, Value, scalar, write
from lanelint.frontend.syntax.clang import Node
from lanelint.model import ir
from lanelint.model.scalars import BOOL, LONG
from lanelint.model.spans import SourceError

_VARIABLES = ("VAR_DECL", "UNEXPOSED_DECL")
_MARKS = ("CASE_STMT", "DEFAULT_STMT", "LABEL_STMT")


class Statements(Unreadable):
    excuses_returns = True
    may_patch = False  # whether what clang has misread may still be patched, and lowered again

    @abstractmethod
    def assembly(self, node: Node) -> None: ...

    def statement(self, node: Node) -> None:
        self.check_depth(node)
        start = len(self.builder.body)
        try:
            self._statement(node)
        except SourceError as error:
            self._contain(node, error, start)

    def _contain(self, node: Node, error: SourceError, start: int, result: Type = VOID) -> Value:
        """What fails inside the prelude is charged to the user's call."""
        is_curable = isinstance(error, Damaged) and self.may_patch
        if is_curable or is_builtin(self.activation.function) or not is_contained(error):
            raise error
        del self.builder.body[start:]
        return self.instead_of(node, error, result)

    def _statement(self, node: Node) -> None:
        if node.is_expression:
            self.discard(node)
            with self.lifetimes.scope():
                self.operand(node)
            return
        match node.kind:
            case "DECL_STMT":
                for each in node.children:
                    if each.kind in _VARIABLES:
                        self.statement(each)
            case "VAR_DECL" | "UNEXPOSED_DECL":
                self.declare(node)
            case "RETURN_STMT":
                self._return(node)
            case "BREAK_STMT":
                self.control.break_(lambda: self.locate(node))
            case "CONTINUE_STMT":
                self.control.continue_(lambda: self.locate(node))
            case "GOTO_STMT":
                self.control.goto(node.children[0].name, self.locate(node))
            case "UNEXPOSED_STMT" if node.children:  # one with an attribute, such as `#pragma unroll`
                self.statement(node.children[-1])
            case "NULL_STMT":
                pass
            case _:
                with self.lifetimes.scope():
                    self._scoped(node)

    def _scoped(self, node: Node) -> None:
        """A statement whose variables end with it."""
        match node.kind:
            case "COMPOUND_STMT":
                self._sequence(node.children, {}, len(self.builder.body))
            case "IF_STMT":
                self._if(node)
            case "FOR_STMT":
                self._for(node)
            case "WHILE_STMT":
                *declared, test, body = node.children
                self._loop(node, lambda: self._test(declared, test), lambda: self._block(body))
            case "DO_STMT":
                body, test = node.children
                self._loop(node, lambda: self._test([], test), lambda: self._block(body), tests_last=True)
            case "CXX_FOR_RANGE_STMT":
                self._range(node)
            case "SWITCH_STMT":
                self._switch(node)
            case "ASM_STMT":
                self.assembly(node)
            case _:
                self.locate(node)
                self.fail("this kind of statement is not supported")

    def _block(self, node: Node) -> None:
        """The body of a branch or a loop is a scope even with no braces."""
        with self.lifetimes.scope():
            self.statement(node)

    def function_body(self, body: Node) -> None:
        with self.control.function():
            self.statement(body)

    def _sequence(self, items: list[Node], cases: dict[Node, ir.Label], start: int) -> None:
        self._in_turn(list(_flattened(items)), cases, start)

    def _in_turn(self, items: list[Node], cases: dict[Node, ir.Label], start: int) -> None:
        has_marks, resume = any(each.kind in _MARKS for each in items), 0
        for at, item in enumerate(items):
            if at < resume:
                continue
            if not has_marks and len(self.builder.body) > start and isinstance(self.builder.body[-1], ir.Break):
                break  # the rest never runs, and may be a long table
            if item.kind == "LABEL_STMT":
                self.control.label(item.name, self.lifetimes.since_last_object(start))
                resume = at + 1 + repeated_stretch(item.name, map(_jumps_of, items[at + 1 :]))
                if stretch := items[at + 1 : resume]:
                    self.control.repeat_from(item.name, self.locate(item), partial(self._repeated, stretch))
            elif item in cases:
                self.control.close_block(cases[item], start)
            else:
                self.statement(item)

    def _repeated(self, items: list[Node]) -> None:
        with self.lifetimes.scope():
            self._in_turn(items, {}, 0)
            if self.lifetimes.has_objects or any(each.kind in ("CASE_STMT", "DEFAULT_STMT") for each in items):
                self.fail("a `goto` back past a case, or past an object with a destructor, is not supported")

    def _test(self, declared: list[Node], test: Node) -> ir.Expr:
        for each in sorted(declared, key=lambda each: each.kind == "VAR_DECL"):  # libclang lists that one too early
            self.statement(each)
        start = len(self.builder.body)
        try:
            return self.full(lambda: scalar(self.condition(test))).only
        except SourceError as error:
            return self._contain(test, error, start, BOOL).only

    def _if(self, node: Node, links: int = 0) -> None:
        if links > limits.CHAIN:
            self.locate(node)
            self.fail(f"this chain of `else if` is past the limit of {limits.CHAIN:,} links")
        parts = node.children
        at = next((at for at, each in enumerate(parts) if _is_test(each)), None)
        if at is None:  # clang keeps the statement after an error in its condition
            raise Damaged("the condition cannot be read", self.locate(node).span)
        if at + 2 < len(parts) and _is_test(parts[at + 1]) and len(self.header(node)) > 1:
            at += 1  # the first was a statement that comes before the condition
        test = self._test(parts[:at], parts[at])

        def arm(position: int) -> None:
            for statement in parts[position : position + 1]:
                if statement.kind == "IF_STMT":
                    self._if(statement, links + 1)
                else:
                    self.statement(statement)

        self.control.if_(test, lambda: arm(at + 1), lambda: arm(at + 2))

    def _for(self, node: Node) -> None:
        *header, body = node.children
        declared = [each for each in header if each.kind == "VAR_DECL"]  # in the condition
        written = [each for each in header if each.kind != "VAR_DECL"]
        present = [bool(written)] * 3 if len(written) in (0, 3) else self.header(node)
        first, test, step = (written.pop(0) if is_there else None for is_there in present)
        if first:
            self.statement(first)

        def trip() -> None:
            own = set(first.children) if first and step and first.kind == "DECL_STMT" else set()
            self.counters.update(own)
            self._block(body)
            self.counters.difference_update(own)

        self._loop(
            node,
            lambda: self._test(declared, test) if test else const(1, BOOL),
            trip,
            lambda: self.statement(step) if step else None,
        )

    def _range(self, node: Node) -> None:
        self._hidden_statement(node)
        variable, _, body = node.children[-3:]
        self.locate(node)
        steps = walk_over(self, variable)

        def trip() -> None:
            with self.lifetimes.scope():
                self.declare(variable)
                self._block(body)

        self._loop(node, lambda: self.full(steps.goes_on).only, trip, lambda: self.full(steps.advance))

    def _hidden_statement(self, node: Node) -> None:
        """Libclang hides the one at the head of a `switch` or a range `for`, but shows the uses of its variable."""
        if len(self.header(node)) == 1:
            return
        shown, printed = set(node.walk()), self.activation.function.printed()
        named = (each.referenced for each in node.walk() if each.kind == "DECL_REF_EXPR")
        for variable in (each for each in named if each and each.kind == "VAR_DECL" and each not in shown):
            is_inside = variable.file == node.file and variable.position > node.position
            if is_inside and not variable.name.startswith("__") and f"({variable.printed()};" in printed:
                self.statement(variable)
                return
        self.locate(node)
        self.fail("at the head of a `switch` or a range `for`, only the declaration of one variable is supported")

    def _loop(
        self,
        node: Node,
        test: Callable[[], ir.Expr],
        trip: Callable[[], None],
        step: Callable[[], object] = lambda: None,
        *,
        tests_last: bool = False,
    ) -> None:
        self.control.loop(self.locate(node), test, trip, step, tests_last=tests_last)
        loop = self.builder.body[-1] if self.builder.body else None
        if is_builtin(self.activation.function) and isinstance(loop, ir.Loop):
            loop.counter = None  # it would mean nothing in a message

    def _switch(self, node: Node) -> None:
        self._hidden_statement(node)
        *declared, subject, body = node.children
        for each in declared:
            self.statement(each)
        value = self.full(lambda: self.value(subject)).only
        site, selector = self.locate(subject), self.builder.snapshot(convert(value, LONG))
        items = body.children if body.kind == "COMPOUND_STMT" else [body]
        marks = {
            each: partial(self._matches, selector, each) if each.kind == "CASE_STMT" else None
            for each in _flattened(items)
            if each.kind in _MARKS[:2]
        }
        if len(marks) != _count_cases(body):
            self.fail("a `case` inside another statement is not supported")
        self.control.switch(site, marks, partial(self._sequence, items))

    def _matches(self, selector: ir.Expr, case: Node) -> ir.Expr:
        low, *high = (convert(self.value(each).only, LONG) for each in case.children[:-1])
        if not high:
            return apply("eq", selector, low)
        return apply("and", apply("le", low, selector), apply("le", selector, high[0]))

    def _return(self, node: Node) -> None:
        body = self.activation.function.body
        if node.operands:
            activation, start = self.activation, len(self.builder.body)
            try:
                with self.lifetimes.scope():
                    self._set_result(node.operands[0], is_last=body is not None and body.children[-1] is node)
            except SourceError as error:
                value = self._contain(node, error, start, activation.result.type)
                write(self.builder, activation.result, value)
                activation.returned += [value, value]  # as with several returns, a reference is this pointer
        if len(self.activations) == 1 and self.excuses_returns and body and node not in body.children:
            self.builder.emit(ir.Retire(self.locate(node)))
        self.control.return_()

    def _set_result(self, node: Node, *, is_last: bool) -> None:
        activation = self.activation
        if activation.slot:
            variable = returned_variable(node)
            if not (variable and self.is_returned_in_place(variable)):
                self.initialize(activation.slot, node)
        elif activation.function.result_type.is_reference:
            place = self.operand(node)
            place = place.place if isinstance(place, Assigned) else place
            if is_last and not activation.returned:
                activation.returned.append(place if isinstance(place, Value) else self.pinned(place))
            else:  # several returns, so the result goes through a pointer
                activation.returned += [place, place]
                self.builder.emit(ir.Assign(activation.result.variables[0], self.in_memory(place).pointer))
        else:
            write(self.builder, activation.result, cast(self.builder, self.value(node), activation.result.type))


def returned_variable(result: Node) -> Node | None:
    """The local variable that a `return` copies or moves."""
    call = unwrapped(result)
    if not is_construction(call) or len(call.arguments) != 1 or not call.referenced:
        return None
    named = without_wrappers(call.arguments[0])
    is_copy = call.referenced.says("copy_constructor") or call.referenced.says("move_constructor")
    variable = named.referenced if is_copy and named.kind == "DECL_REF_EXPR" else None
    is_local = variable and variable.kind == "VAR_DECL" and not variable.is_static and not variable.has("shared")
    return variable if variable and is_local and variable.type.kind == "RECORD" else None


def _is_test(node: Node) -> bool:
    return node.is_expression and node.type.kind == "BOOL"


def _count_cases(body: Node) -> int:
    count, pending = 0, [body]
    while pending:
        node = pending.pop()
        count += node.kind in _MARKS[:2]
        pending += (each for each in node.children if not each.is_expression and each.kind != "SWITCH_STMT")
    return count


def _jumps_of(item: Node) -> tuple[str, set[str]]:
    if item.kind in _MARKS:
        return item.name, set()
    return "", {each.children[0].name for each in item.walk() if each.kind == "GOTO_STMT"}


def _flattened(items: list[Node]) -> Iterator[Node]:
    """Labels and the statements that clang nests under them, side by side."""
    for item in items:
        while item.kind in _MARKS:
            yield item
            item = item.children[-1]
        yield item
