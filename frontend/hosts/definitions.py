"""What a host file and its headers define. A header is parsed only when it seems to define a name that is needed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lanelint.frontend.hosts.preprocessing import Translation
from lanelint.frontend.hosts.syntax import (
    DECLARATIONS,
    Node,
    Parameter,
    ancestors,
    children,
    declarator_of,
    field,
    has_qualifier,
    members,
    parameters_of,
    parse,
    parse_arguments,
    path_of,
    scope_of,
    text_of,
)
from lanelint.frontend.source.repository import resolved
from lanelint.frontend.source.text import blanked
from lanelint.model.spans import Span

_MOST_PARSED = 1 << 20  # bytes of headers, for one host file
_BEFORE_NAME = re.compile(r"(?<!return)(?<!else)(?<=[\w>*&:{,])\s*\Z")


class Function:
    """A definition, or only a declaration."""

    def __init__(self, file: File, node: Node, declarator: Node | None) -> None:
        self.file, self.node, self.body = file, node, field(node, "body")
        self._declarator = declarator_of(declarator)
        *self._qualifiers, self.name = path_of(self._declarator.name) or ("",)

    @cached_property
    def scope(self) -> tuple[str, ...]:
        return *scope_of(self.node), *self._qualifiers

    @cached_property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self._declarator.value)

    @cached_property
    def template_parameters(self) -> list[Parameter]:
        parent = self.node.parent
        return parameters_of(field(parent, "parameters")) if parent and parent.type == "template_declaration" else []

    @cached_property
    def class_parameters(self) -> list[Parameter]:
        """Those of the class templates around it."""
        templates = (each for each in ancestors(self.node) if each.type == "template_declaration")
        return [
            each for node in templates if node != self.node.parent for each in parameters_of(field(node, "parameters"))
        ]

    @property
    def result_type(self) -> str:
        return text_of(field(self.node, "type")) + self._declarator.suffix

    @property
    def is_specialised(self) -> bool:
        classes = (each for each in ancestors(self.node) if each.type in ("struct_specifier", "class_specifier"))
        return self._declarator.name.endswith(">") or any("<" in text_of(field(each, "name")) for each in classes)

    def is_same_as(self, other: Function) -> bool:
        """A header is read once for each file that includes it."""
        is_same_file = resolved(self.file.name) == resolved(other.file.name)
        return is_same_file and (self.node.start_point, self.name) == (other.node.start_point, other.name)

    def takes(self, count: int) -> bool:
        least = sum(not (each.default or each.is_pack) for each in self.parameters)
        return least <= count and (count <= len(self.parameters) or any(each.is_pack for each in self.parameters))


class Definition(NamedTuple):
    """Of a variable, enumerator, alias or class."""

    file: File
    node: Node
    declarator: Node | None = None


class File:
    def __init__(self, name: str, program: Program) -> None:
        self.name, self.program = name, program
        translation = program.translation
        self.code = translation.expanded(name, _without_device_code(translation.active_code(name)))
        self.root = parse(self.code)
        self.functions: dict[str, list[Function]] = defaultdict(list)
        self.definitions: dict[str, list[Definition]] = defaultdict(list)
        self._by_node: dict[Node, Function] = {}
        for node in members(self.root):
            self._add(node)

    def _add(self, node: Node) -> None:
        if node.type in ("function_definition", *DECLARATIONS):
            for each in node.children_by_field_name("declarator"):
                inner = declarator_of(each)
                if node.type != "type_definition" and inner.value and inner.value.type == "parameter_list":
                    function = self._by_node[node] = Function(self, node, each)
                    self.functions[function.name].append(function)
                else:
                    self.definitions[inner.name].append(Definition(self, node, each))
        elif node.type in ("enumerator", "alias_declaration", "struct_specifier", "class_specifier"):
            self.definitions[text_of(field(node, "name"))].append(Definition(self, node))

    def mentions(self, word: str) -> Iterator[tuple[Node, Function | None]]:
        """Each with the function whose body holds it."""
        for match in re.finditer(rf"{re.escape(word)}(?!\w)", self.code):
            node = self.root.descendant_for_byte_range(*match.span())
            if node and not re.match(r"\w", self.code[max(match.start() - 1, 0) : match.start()]):
                function = next((self._by_node[each] for each in ancestors(node) if each in self._by_node), None)
                if function is None or (function.body and function.body.start_byte < node.start_byte):
                    yield node, function

    @cached_property
    def _lines(self) -> tuple[list[str], list[str]]:
        return self.program.translation.texts[self.name].split("\n"), self.code.split("\n")

    def span(self, node: Node, last: Node | None = None) -> Span:
        """All of the first line, if a macro has moved the columns."""
        (row, column), (last_row, end), (written, read) = node.start_point, (last or node).end_point, self._lines
        row = min(row, len(written) - 1)
        if last_row < len(written) and all(written[at].startswith(read[at].rstrip()) for at in (row, last_row)):
            return Span(self.name, row + 1, column + 1, last_row + 1, end + 1)
        line = written[row].rstrip()
        return Span(self.name, row + 1, len(line) - len(line.lstrip()) + 1, row + 1, len(line) + 1)


def _without_device_code(code: str) -> str:
    """It says nothing of launches, and its macros take long to expand."""
    pieces, at = [], 0
    for node in members(parse(code)) if "__global__" in code or "__device__" in code else ():
        body = field(node, "body") if node.type == "function_definition" else None
        if body and has_qualifier(node, "__global__", "__device__"):
            inside = code[body.start_byte + 1 : body.end_byte - 1]
            is_whole = inside.count("{") == inside.count("}")
            if is_whole and "<<<" not in inside and not has_qualifier(node, "__host__", "constexpr"):
                pieces += [code[at : body.start_byte + 1], blanked(inside)]
                at = body.end_byte - 1
    return "".join([*pieces, code[at:]])


class Program:
    """A host file with its headers."""

    def __init__(self, translation: Translation) -> None:
        self.translation = translation
        self.name = next(iter(translation.texts))
        self._files: dict[str, File] = {}
        self._declaring: dict[tuple[str, str], list[File]] = {}
        self._parsed = 0

    def file(self, name: str) -> File:
        if name not in self._files:
            self._files[name] = File(name, self)
        return self._files[name]

    def expression(self, name: str) -> Node | None:
        """What a name expands to at the end of the file."""
        return next(iter(children(parse_arguments(f"({self.translation.expansion(name)})"))), None)

    def _files_declaring(self, name: str, followers: str) -> list[File]:
        if (name, followers) not in self._declaring:
            found = self._declaring[name, followers] = []
            for file, text in self.translation.texts.items():
                if file in self._files or file == self.name:
                    found.append(self.file(file))
                elif name in text and self._parsed < _MOST_PARSED and _seems_to_declare(text, name, followers):
                    self._parsed += len(text)
                    found.append(self.file(file))
        return self._declaring[name, followers]

    def functions(self, path: Sequence[str]) -> list[Function]:
        files, outer = self._files_declaring(path[-1], r"\("), set(path[-2:-1])
        named = (each for file in files for each in file.functions.get(path[-1], ()))
        return [each for each in named if outer <= set(each.scope)]

    def definitions(self, path: Sequence[str], scope: Sequence[str]) -> list[Definition]:
        """What a name means inside `scope`. If no scope around it has the name, a `using` may have brought it in."""
        files = self._files_declaring(path[-1], r"[=\[{(;,}:]")
        found = [(each, scope_of(each.node)) for file in files for each in file.definitions.get(path[-1], ())]
        for depth in range(len(scope), -1, -1):
            if visible := [each for each, own in found if own == (*scope[:depth], *path[:-1])]:
                return visible
        qualifiers = tuple(path[:-1])
        return [
            each
            for each, own in found
            if own[len(own) - len(qualifiers) :] == qualifiers and (qualifiers or not _is_in_class(each.node))
        ]


def _is_in_class(node: Node) -> bool:
    return any(each.type == "field_declaration_list" for each in ancestors(node))


def _seems_to_declare(text: str, name: str, followers: str) -> bool:
    places = (each.start() for each in re.finditer(rf"{re.escape(name)}\s*{followers}", text))
    return any(
        not (text[at - 1].isalnum() or text[at - 1] == "_") and _BEFORE_NAME.search(text, max(at - 40, 0), at)
        for at in places
    )
