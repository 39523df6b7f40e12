"""The values and types of host expressions. What is not understood gives an unknown."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count

from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.definitions import Definition, File
from lanelint.frontend.hosts.state import Frame, State, chosen, guards
from lanelint.frontend.hosts.syntax import (
    Node,
    children,
    declarator_of,
    descendants,
    field,
    has_qualifier,
    path_of,
    scope_of,
    text_of,
)
from lanelint.frontend.hosts.terms import Address, Name, Term, Unknown, build, is_a, is_closed, operands_of
from lanelint.frontend.hosts.type_names import bare, bytes_of, converted, integer_type

LAMBDA = "lambda"
_LARGEST_TERM = 500
_LONGEST_TABLE = 16
_QUALIFIED = re.compile(r"(?<![\w:.])[A-Za-z_]\w*(?:::\w+)*")
_ESCAPES = {"n": "\n", "t": "\t", "\n": "", "0": ""}
_TYPE_WORDS = frozenset(("const", "typename", "unsigned", "signed", "void", "bool", "auto", "float", "double", "dim3"))


class OutOfSteps(Exception):
    pass


class Expressions(ABC):
    def __init__(self, file: File, compiled: Collection[str], steps: int) -> None:
        """`compiled` holds the names that a compiler will be able to work out later."""
        self.frame, self.state, self.steps = Frame(file, ()), State(), steps
        self.types: dict[int, str] = {}  # by cell
        self.outer_cells: dict[str, int] = {}  # of the globals and members that are assigned
        self.outer_values: dict[str, Term] = {}  # of those that other functions have assigned
        self.lambdas: list[tuple[Node, Frame]] = []
        self._numbers = count()
        self.integers: set[Term] = set()
        self._compiled = compiled
        self._constants: dict[tuple[File, str, tuple[str, ...]], Term] = {}

    @abstractmethod
    def call(self, node: Node) -> Term: ...

    @abstractmethod
    def construct(self, type_: str, arguments: Sequence[Term], node: Node) -> Term: ...

    @abstractmethod
    def initial_value(self, declaration: Node, declarator: Node) -> Term: ...

    @abstractmethod
    def mention(self, instance: Term, node: Node) -> None:
        """A template is named, and not called."""

    def unknown(self, *, is_parameter: bool = False) -> Term:
        return Unknown(next(self._numbers), is_parameter)

    def step(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise OutOfSteps

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    def declare(self, name: str, value: Term, type_: str = "") -> None:
        cell = self.frame.cells[name] = next(self._numbers)
        self.types[cell] = type_
        self.store(cell, value)

    def outer_cell(self, name: str) -> int:
        return self.outer_cells.setdefault(name, next(self._numbers))

    def store(self, cell: int, value: Term) -> None:
        value = self.convert(value, self.types.get(cell, ""))
        self.state.values[cell] = value if terms.size_of(value) <= _LARGEST_TERM else self.unknown()

    def convert(self, value: Term, type_: str) -> Term:
        if not type_:
            return value
        if bare(type_) == "dim3" and value in self.integers:
            return build(terms.DIM3, value, 1, 1)
        value = converted(value, type_)
        if integer_type(type_):
            self.integers.add(value)
        return value

    def merge(self, states: Sequence[State], tests: Sequence[Term] = ()) -> State:
        """Where several ways meet."""
        tests = [test for test, state in zip(tests, states, strict=False) if state.is_reached]
        states = [each for each in states if each.is_reached]
        if len(states) < 2:
            return states[0] if states else State(self.state.values, is_reached=False)
        shared, own = guards(states)
        tests = tests or [self.unknown() if each is True else each for each in own]
        values = dict(states[0].values)
        for cell in set[int]().union(*map(states[0].differences, states[1:])):
            ways = [each.values.get(cell) for each in states]
            if None not in ways or cell in self.outer_cells.values():
                value = chosen(tests, [self.unknown() if each is None else each for each in ways])
                values[cell] = value if terms.size_of(value) <= _LARGEST_TERM else self.unknown()
        return State(values, shared)

    def value(self, node: Node | None) -> Term:
        self.step()
        if node is None:
            return self.unknown()
        match node.type:
            case "identifier" | "type_identifier" | "namespace_identifier":
                return self._named(text_of(node))
            case "qualified_identifier" | "template_function" | "template_type":
                if is_a(named := self.callee(node), terms.INSTANCE):
                    self.mention(named, node)
                return named
            case "number_literal":
                return self._number(text_of(node))
            case "true" | "false" | "null":
                return 0 if node.type == "null" else node.type == "true"
            case "string_literal":
                return re.sub(r"(?s)\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), text_of(node).partition('"')[2][:-1])
            case "raw_string_literal":
                return "".join(text_of(each) for each in children(node) if each.type == "raw_string_content")
            case "concatenated_string":
                return build(terms.JOIN, *map(self.value, children(node)))
            case "parenthesized_expression" | "comma_expression" | "initializer_pair":
                values = [self.value(each) for each in children(node)]
                return values[-1] if values and node.type != "initializer_pair" else self.unknown()
            case "initializer_list":
                return build(terms.LIST, *self.values(children(node)))
            case "call_expression":
                return self.call(node)
            case "lambda_expression":
                self.lambdas.append((node, Frame(self.frame.file, self.frame.scope, self.frame.cells.new_child())))
                return build(LAMBDA, len(self.lambdas) - 1)
            case "type_descriptor":
                text = text_of(node)
                return self._named(text) if _QUALIFIED.fullmatch(text) else Name(self.type_name(text))
        return self._operation(node)

    def values(self, nodes: Sequence[Node]) -> list[Term]:
        """A pack gives several."""
        found = map(self.value, nodes)
        return [
            item for each in found for item in (operands_of(each, terms.PACK) if is_a(each, terms.PACK) else [each])
        ]

    def _operation(self, node: Node) -> Term:
        symbol = text_of(field(node, "operator"))
        match node.type:
            case "binary_expression":
                return self._binary(node, symbol)
            case "unary_expression":
                operand = self.value(field(node, "argument"))
                if symbol in ("!", "not"):
                    return build("!", operand)
                return operand if symbol == "+" else build("-", 0 if symbol == "-" else -1, operand)
            case "conditional_expression":
                return self._conditional(node)
            case "assignment_expression":
                target, value = field(node, "left"), self.value(field(node, "right"))
                return self.assign(target, value if symbol == "=" else build(symbol[:-1], self.value(target), value))
            case "update_expression":
                before = self.value(target := field(node, "argument"))
                after = self.assign(target, build(symbol[0], before, 1))
                return after if text_of(node).startswith(symbol) else before
            case "pointer_expression":
                target = field(node, "argument")
                return self._address(target) if symbol == "&" else self.pointee(self.value(target))
            case "field_expression" | "subscript_expression":
                return self.part(self.pointee(self.value(field(node, "argument"))), self._key(node))
            case "cast_expression":
                return self.cast(self.value(field(node, "value")), self.type_name(text_of(field(node, "type"))))
            case "compound_literal_expression" | "new_expression":
                arguments = self.values(children(field(node, "value") or field(node, "arguments")))
                return self.construct(self.type_name(text_of(field(node, "type"))), arguments, node)
            case "sizeof_expression":
                return self._size(field(node, "type") or field(node, "value"))
            case "parameter_pack_expansion":
                pack = self.value(field(node, "pattern"))
                return pack if is_a(pack, terms.PACK) else self.unknown()
        self.forget_all_in(node)
        return self.unknown()

    def _number(self, text: str) -> Term:
        text = text.replace("'", "").lower()
        with suppress(ValueError):
            digits = text.rstrip("ulz")
            return int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)
        with suppress(ValueError):
            if abs(number := float(text.rstrip("fl"))) < 1 << 63:
                return number
        return self.unknown()

    def _binary(self, node: Node, symbol: str) -> Term:
        symbol = {"and": "&&", "or": "||"}.get(symbol, symbol)
        first, second = field(node, "left"), field(node, "right")
        left = self.value(first)
        if symbol in ("&&", "||"):
            test = terms.truth(left) if symbol == "&&" else build("!", left)
            return build(symbol, terms.truth(left), terms.truth(self._either(test, second, None)[0]))
        right, stream = self.value(second), first
        while symbol in ("<<", ">>") and stream and stream.type == "binary_expression":
            stream = field(stream, "left")
        if symbol == "<<" and "stream" in self.type_of(stream):
            return self.assign(stream, build(terms.JOIN, left, right))
        if symbol == ">>" and (text_of(stream).endswith("cin") or "stream" in self.type_of(stream)):
            self.forget(second)
        return (
            build(symbol, left, right) if symbol in terms.ARITHMETIC or symbol in terms.COMPARISONS else self.unknown()
        )

    def _conditional(self, node: Node) -> Term:
        test = terms.truth(self.value(field(node, "condition")))
        return build(terms.CHOICE, test, *self._either(test, field(node, "consequence"), field(node, "alternative")))

    def _either(self, test: Term, then: Node | None, otherwise: Node | None) -> list[Term]:
        before, values, states = self.state, [], []
        for condition, node in ((test, then), (build("!", test), otherwise)):
            self.state = before.given(condition)
            values.append(self.value(node) if self.state.is_reached else self.unknown())
            states.append(self.state)
        self.state = self.merge(states, [test, True])
        self.state.conditions = before.conditions
        return values

    def _key(self, node: Node) -> Term:
        if node.type == "field_expression":
            return text_of(field(node, "field"))
        return self.value(next(iter(children(field(node, "indices"))), None))

    def part(self, whole: Term, key: Term) -> Term:
        """An unknown place in a short table is one of its entries."""
        items = operands_of(whole, terms.LIST)
        if 0 < len(items) <= _LONGEST_TABLE and not isinstance(key, int | str):
            return chosen([build("==", key, at) for at in range(len(items))], items)
        return build(terms.PART, whole, key)

    def _size(self, node: Node | None) -> Term:
        name = text_of(node).strip("() ")
        cell = self.frame.cells.get(name)
        type_ = self.types[cell] if cell is not None and self.types[cell] else self.type_name(name)
        is_type = node is not None and (node.type == "type_descriptor" or name.isidentifier()) and "*" not in type_
        return (bytes_of(type_) or Name(f"sizeof({type_})")) if is_type else self.unknown()

    def cast(self, value: Term, type_: str) -> Term:
        is_enum = isinstance(value, int) and _QUALIFIED.fullmatch(type_) and path_of(type_)[-1] in self._compiled
        if is_enum and bytes_of(type_) is None and type_ not in _TYPE_WORDS:
            return build(terms.CALL, Name(type_), value)
        return self.convert(value, type_)

    def pointee(self, value: Term) -> Term:
        return self.state.values.get(value.cell, value) if isinstance(value, Address) else value

    def _address(self, node: Node | None) -> Term:
        cell = self.frame.cells.get(text_of(node), self.outer_cells.get(text_of(node)))
        if cell is not None:
            return Address(cell)
        value = self.value(node)
        if node and node.type in ("field_expression", "subscript_expression"):  # it may be written through this
            self.forget(node)
        return value

    def assign(self, target: Node | None, value: Term) -> Term:
        if target is None:
            return value
        inner = field(target, "argument")
        if target.type == "parenthesized_expression":
            return self.assign(next(iter(children(target)), None), value)
        if target.type in ("identifier", "qualified_identifier") or text_of(inner) == "this":
            name = text_of(target).removeprefix("this->")
            cell = self.frame.cells.get(name)
            self.store(self.outer_cell(name) if cell is None else cell, value)
        elif target.type in ("pointer_expression", "field_expression", "subscript_expression"):
            whole, changed = self.value(inner), value
            if target.type != "pointer_expression":
                changed = build(terms.WITH, self.pointee(whole), self._key(target), value)
            if isinstance(whole, Address):
                self.store(whole.cell, changed)
            else:
                self.forget_pointees(whole)
                self.assign(inner, self.unknown() if target.type == "pointer_expression" else changed)
        return value

    def forget(self, target: Node | None) -> None:
        self.assign(target, self.unknown())

    def forget_pointees(self, *values: Term) -> None:
        for each in terms.subterms(*values):
            if isinstance(each, Address):
                self.store(each.cell, self.unknown())

    def forget_all_in(self, node: Node) -> None:
        for each in descendants(node):
            if each.type.endswith("identifier") and self.types.get(self.frame.cells.get(text_of(each), -1)):
                self.store(self.frame.cells[text_of(each)], self.unknown())

    def callee(self, node: Node) -> Term:
        """A name, with its template arguments kept apart."""
        last = node
        while last.type in ("qualified_identifier", "dependent_name") and children(last):
            last = children(last)[-1]
        arguments = field(last, "arguments") if last.type.startswith("template_") else None
        if arguments is None:
            return self._named(text_of(node)) if last.type.endswith("identifier") else self.value(node)
        name = self.type_name(text_of(node)[: arguments.start_byte - node.start_byte].strip())
        return build(terms.INSTANCE, Name(name), *self.values(children(arguments)))

    def _named(self, name: str) -> Term:
        cell = self.frame.cells.get(name, self.outer_cells.get(name))
        if cell is not None and cell in self.state.values:
            return self.state.values[cell]
        if name in self.outer_values:
            return self.outer_values[name]
        if not _QUALIFIED.fullmatch(name) or name.partition("::")[0] in self.frame.cells:
            name = self.type_name(name)
        return Name(name) if "<" in name else self._global(name)

    def _global(self, name: str) -> Term:
        key, path = (self.frame.file, name, self.frame.scope), path_of(name)
        if key not in self._constants:
            self._constants[key] = Name(name)
            if path and path[0] not in ("std", "cl", *_TYPE_WORDS) and not bytes_of(name):
                found = self.frame.file.program.definitions(path, self.frame.scope)
                values = {self._defined(each, name) for each in found}
                self._constants[key] = values.pop() if len(values) == 1 else Name(name)
        return self._constants[key]

    def _defined(self, definition: Definition, name: str) -> Term:
        file, node, declarator = definition
        is_compiled = name.rpartition("::")[2] in self._compiled
        with self.inside(Frame(file, scope_of(node))):
            if node.type == "enumerator":
                return Name(name) if is_compiled else self._enumerator(node)
            if node.type in ("alias_declaration", "type_definition"):
                type_ = field(node, "type")
                target = (
                    "" if field(type_, "body") else self.type_name(text_of(type_)) + declarator_of(declarator).suffix
                )
                return Name(target if target and (not is_compiled or integer_type(target)) else name)
            if declarator is None:
                return Name(name)
            is_member = node.type == "field_declaration" and not has_qualifier(node, "static")
            if is_member or not has_qualifier(node, "const", "constexpr"):
                return build(terms.PART, self.unknown(), Name(name))
            value = self.initial_value(node, declarator)
            is_plain = not any(isinstance(each, Name | Unknown) for each in terms.subterms(value))
            return value if is_plain or not (is_compiled or isinstance(value, Unknown)) else Name(name)

    def _enumerator(self, node: Node) -> Term:
        offset = 0
        while not field(node, "value") and node.prev_named_sibling:
            node, offset = node.prev_named_sibling, offset + 1
        return build("+", self.value(field(node, "value")) if field(node, "value") else 0, offset)

    def type_name(self, text: str) -> str:
        """With the function's own aliases, constants and template arguments filled in."""

        def filled(match: re.Match[str]) -> str:
            first, colons, rest = match[0].partition("::")
            is_local = first in self.frame.cells
            value = self._named(first) if is_local else self._global(match[0])
            spelt = terms.spelling(value, lambda _: None) if is_closed(value) else "__lane_unknown" * is_local
            return spelt + colons + rest if is_local else spelt or match[0]

        return _QUALIFIED.sub(filled, " ".join(text.split()))

    def type_of(self, node: Node | None) -> str:
        """Empty if it is not known."""
        if node is None:
            return ""
        match node.type:
            case "identifier":
                return self.types.get(self.frame.cells.get(text_of(node), -1), "")
            case "parenthesized_expression":
                return self.type_of(next(iter(children(node)), None))
            case "cast_expression" | "compound_literal_expression":
                return self.type_name(text_of(field(node, "type")))
            case "binary_expression" if text_of(field(node, "operator")) == "+":
                return left if (left := self.type_of(field(node, "left"))).endswith("*") else ""
            case "pointer_expression" if text_of(field(node, "operator")) == "&":
                return f"{inner}*" if (inner := self.type_of(field(node, "argument"))) else ""
            case "subscript_expression":
                return inner[:-1] if (inner := self.type_of(field(node, "argument"))).endswith("*") else ""
            case "number_literal":
                return "int" if text_of(node).isdecimal() else "float" * bool(re.search(r"\..*f", text_of(node)))
            case "call_expression":
                return self._type_of_call(text_of(field(node, "function")))
        return ""

    def _type_of_call(self, callee: str) -> str:
        if match := re.fullmatch(r"(?s)\w+_cast\s*<(.*)>", callee):
            return self.type_name(match[1])
        if match := re.fullmatch(r"(?s).*(?:\.|->)(?:template )?\w*(?:data|ptr)\s*<(.*)>", callee):  # of a tensor
            return f"{self.type_name(match[1])}*"
        return self.type_name(callee) if self.is_class(callee) else ""

    def is_class(self, name: str) -> bool:
        if not re.fullmatch(r"(?s)[\w:]+\s*(<.*>)?", name) or not (path := path_of(name)) or path[0] == "std":
            return False
        if name in self.frame.cells:
            return not self.types[self.frame.cells[name]] and isinstance(self._named(name), Name)
        found = self.frame.file.program.definitions(path, self.frame.scope)
        return any(each.node.type.endswith("specifier") for each in found)
