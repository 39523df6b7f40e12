"""What an instance's constants compile away, and which template arguments would bring it back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, islice, product
from typing import NamedTuple

from lanelint.frontend.cuda.context import is_builtin
from lanelint.frontend.source.text import without_comments
from lanelint.frontend.stubs.formulas import operate, sizes_near
from lanelint.frontend.syntax.clang import Node
from lanelint.model.spans import Span

# A store, a barrier, or a call as a statement.
_WORK = re.compile(
    r"\]\s*(\.\w+\s*)?([-+*/|&^]?=(?!=)|\+\+)|\*\w+\s*[-+]?=(?!=)|sync|atomic|__shared__"
    r"|(^|[;{})])\s*(?!\w*(assert|print|trap|UNUSED)|(if|for|while|switch|return)\b)[\w:.]+\s*(<[^;]*>)?\("
)
_SYNCHRONIZES = re.compile(r"sync|barrier", re.IGNORECASE)
_NAMES = ("DECL_REF_EXPR", "MEMBER_REF_EXPR")
_WRAPPERS = ("UNEXPOSED_EXPR", "PAREN_EXPR", "CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR", "CXX_FUNCTIONAL_CAST_EXPR")
_COMPOUND = (*_WRAPPERS, "BINARY_OPERATOR", "UNARY_OPERATOR", "CONDITIONAL_OPERATOR")
_MOST_NODES = 200  # of one condition, with the definitions of its variables
_MOST_CHANGES = 3
_MOST_ASSIGNMENTS = 1000


class Argument(NamedTuple):
    """A template argument, where the code mentions it."""

    name: str  # of the parameter, which may be a helper's
    value: int


Values = Mapping[Argument, int]
Formula = Callable[[Values], "int | None"]


class Guard:
    """A condition, as a function of the template arguments in it."""

    def __init__(self, test: Node, counters: Sequence[Node] = ()) -> None:
        """`counters` are a loop's variables, which count as their first values."""
        self.span = test.span
        self.text = test.tree.excerpt(test.span)
        self.arguments: dict[Argument, Node] = {}
        self.constants: list[int] = []
        self._counters = counters
        self._nodes = 0
        self._formula = self._compile(test)
        self.outcome = self.outcome_with({})

    def outcome_with(self, values: Values) -> bool | None:
        """None if it is decided only at run time."""
        result = self._formula(values)
        return None if result is None else bool(result)

    def _compile(self, node: Node) -> Formula:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            return lambda values: None
        if node.kind == "DECL_REF_EXPR" and node.referenced is None and node.value is not None:
            argument = Argument(node.tree.word_at(node.span), int(node.value))
            self.arguments[argument] = node
            return lambda values: values.get(argument, argument.value)
        if node.kind in _NAMES:
            variable = node.referenced
            if variable and variable.kind == "VAR_DECL" and variable.initializer and self._is_fixed(variable):
                return self._compile(variable.initializer)
        if node.kind in _COMPOUND and (formula := _combined(node, list(map(self._compile, node.operands)))):
            return formula
        constant = node.value if isinstance(node.value, int) else None
        if constant is not None:
            self.constants.append(constant)
        return lambda values: constant

    def _is_fixed(self, variable: Node) -> bool:
        if variable.type.is_const or variable in self._counters:
            return True
        function = variable.parent
        if function is None or function.body is None:
            return False
        name = re.escape(variable.name)
        changes = rf"\b{name}\s*(([-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(\+\+|--|(?<!&)&)\s*{name}\b"
        return len(re.findall(changes, variable.tree.excerpt(function.span))) == 1

    def repairs(self, guessed: Mapping[Argument, str]) -> Iterator[dict[str, str]]:
        """Texts for the holes that `guessed` names, with which the outcome differs. The fewest changes come first."""
        choices = {each: self._choices(each) for each in self.arguments if each in guessed}
        for count in range(1, _MOST_CHANGES + 1):
            for changed in combinations(choices, count):
                for numbers in islice(product(*(choices[each] for each in changed)), _MOST_ASSIGNMENTS):
                    values = dict(zip(changed, numbers, strict=True))
                    if self.outcome_with(values) != self.outcome:
                        yield {guessed[each]: choices[each][number] for each, number in values.items()}

    def _choices(self, argument: Argument) -> dict[int, str]:
        type_ = self.arguments[argument].type
        if type_.kind == "BOOL":
            return {0: "false"} if argument.value else {1: "true"}
        if type_.kind == "ENUM":
            members = (each for each in type_.declaration.children if each.kind == "ENUM_CONSTANT_DECL")
            return {each.enumerator_value: f"{type_.spelling}::{each.name}" for each in members}
        constants = [*self.constants, *(each.value for each in self.arguments if each != argument)]
        return {each: str(each) for each in sizes_near(argument.value, constants)}


def _combined(node: Node, parts: Sequence[Formula]) -> Formula | None:
    if node.kind in _WRAPPERS and len(parts) == 1:
        return parts[0]
    if node.kind == "BINARY_OPERATOR":
        return lambda values: operate(node.name, [each(values) for each in parts])
    if node.kind == "UNARY_OPERATOR" and node.unary_operator == "!":
        return lambda values: operate("==", [parts[0](values), 0])
    if node.kind == "CONDITIONAL_OPERATOR":
        return lambda values: None if (test := parts[0](values)) is None else parts[1 if test else 2](values)
    return None


class Reach:
    """The statements of an instance and of its helpers that constants leave alive, and the guards that kill others."""

    def __init__(self, function: Node) -> None:
        self.work: set[Span] = set()
        self.closed: list[Guard] = []
        self.outcomes: set[tuple[Span, bool]] = set()  # of the guards that constants decide
        self._seen: set[Node] = set()
        self._function(function)

    @property
    def places(self) -> set[Span]:
        """With the guards, since coming to one more is a step towards its work."""
        return self.work | {span for span, _ in self.outcomes}

    def _function(self, function: Node) -> None:
        if function not in self._seen and function.body and not is_builtin(function):
            self._seen.add(function)
            self._statement(function.body)

    def _statement(self, node: Node) -> Guard | bool:
        """True, or the guard that makes it so, if the statement always returns."""
        if node.kind == "COMPOUND_STMT":
            for at, each in enumerate(node.children):
                if cause := self._statement(each):
                    if isinstance(cause, Guard):
                        self._close(cause, node.children[at + 1 :])
                    return cause
        elif node.kind == "IF_STMT":
            return self._if(node)
        elif node.kind in ("FOR_STMT", "WHILE_STMT"):
            self._loop(node)
        elif node.is_expression or node.kind in ("DECL_STMT", "RETURN_STMT"):
            self._simple(node)
        else:
            for each in node.children:
                self._statement(each)
        return node.kind == "RETURN_STMT"

    def _simple(self, node: Node) -> None:
        text = node.tree.excerpt(node.span)
        if node.is_expression and _WORK.search(text):
            self.work.add(node.span)
        for each in node.walk() if "(" in text else ():
            if each.kind == "CALL_EXPR" and each.referenced and (callee := each.referenced.definition):
                self._function(callee)

    def _if(self, node: Node) -> Guard | bool:
        at = next((at for at, each in enumerate(node.children) if _is_test(each)), None)
        if at is None:
            return False
        guard, arms = Guard(node.children[at]), node.children[at + 1 :]
        if guard.outcome is None:
            for each in arms:
                self._statement(each)
            return False
        self.outcomes.add((guard.span, guard.outcome))
        taken, left_out = (arms[:1], arms[1:]) if guard.outcome else (arms[1:], arms[:1])
        self._close(guard, left_out)
        cause = self._statement(taken[0]) if taken else False
        return guard if cause is True else cause

    def _loop(self, node: Node) -> None:
        *header, body = node.children
        counters = [variable for each in header if each.kind == "DECL_STMT" for variable in each.children]
        guard = next((Guard(each, counters) for each in header if _is_test(each)), None)
        if guard and guard.outcome is not None:
            self.outcomes.add((guard.span, guard.outcome))
        if guard and guard.outcome is False:
            self._close(guard, [body])
        else:
            self._statement(body)

    def _close(self, guard: Guard, left_out: Sequence[Node]) -> None:
        """The text is all that is left of what `if constexpr` discards."""
        if any(_WORK.search(without_comments(each.tree.excerpt(each.span))) for each in left_out):
            self.closed.append(guard)


def live_barriers(kernel: Node | Exception) -> set[Span]:
    """The statements of its own body that synchronise, but for those that a constant condition rules out."""
    found: set[Span] = set()
    pending = [kernel.body] if isinstance(kernel, Node) and kernel.body else []
    while pending:
        node = pending.pop()
        if not _SYNCHRONIZES.search(node.tree.excerpt(node.span)):
            continue
        if node.is_expression:
            found.add(node.span)
        elif node.kind == "IF_STMT" and _is_test(test := node.children[0]) and test.value is not None:
            pending += node.children[1:2] if test.value else node.children[2:]
        else:
            pending += node.children
    return found


def _is_test(node: Node) -> bool:
    return node.is_expression and node.type.kind == "BOOL"
