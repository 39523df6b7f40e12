"""Recovers the parts of clang's tree that libclang's walk leaves out."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from lanelint.frontend.syntax.clang import Node, Tree

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S""")
_KEYWORDS = {"FOR_STMT": "for", "CXX_FOR_RANGE_STMT": "for", "IF_STMT": "if", "SWITCH_STMT": "switch"}


def without_wrappers(node: Node) -> Node:
    """Without brackets and implicit conversions."""
    while node.kind in ("UNEXPOSED_EXPR", "PAREN_EXPR") and len(node.children) == 1 == len(node.operands):
        node = node.operands[0]
    return node


class _Use(NamedTuple):
    node: Node
    inside: frozenset[int]  # the identities of the expressions in it


class Hidden:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._headers: dict[Node, dict[int, list[bool]]] = {}
        self._constructions: dict[Node, list[_Use]] = {}

    def header(self, function: Node, statement: Node) -> list[bool] | None:
        """For each part between the brackets of a `for`, `if` or `switch`, whether it is there. None if unknown."""
        if function not in self._headers:
            self._headers[function] = _headers_in(function)
        return self._headers[function].get(statement.identity)

    def construction(self, class_: Node, item: Node) -> Node | None:
        """The call of a constructor that an item in braces stands for."""
        if class_ not in self._constructions:
            calls = self._uses_by_class.get(class_, ())
            self._constructions[class_] = [_Use(each, _identities(each)) for each in calls]
        wanted = {each.identity for each in _leaves(item)}
        fitting = [each for each in self._constructions[class_] if wanted and wanted <= each.inside]
        return min(fitting, key=lambda each: len(each.inside)).node if fitting else None

    def conversion(self, item: Node) -> Node | None:
        """The conversion operator that is called on an item in braces."""
        return self._conversions.get(without_wrappers(item).identity)

    @cached_property
    def _uses_by_class(self) -> dict[Node, list[Node]]:
        found = defaultdict(list)
        for node in self._tree.indexed_uses:
            if node.kind == "CALL_EXPR" and node.type.kind == "RECORD":
                found[node.type.declaration].append(node)
        return found

    @cached_property
    def _conversions(self) -> dict[int, Node]:
        return {
            without_wrappers(node.operands[0]).identity: node.referenced
            for node in self._tree.indexed_uses
            if node.kind == "MEMBER_REF_EXPR" and node.referenced and node.operands
            if node.referenced.kind == "CONVERSION_FUNCTION"
        }


def _identities(call: Node) -> frozenset[int]:
    return frozenset(each.identity for argument in call.operands for each in argument.walk() if each.is_expression)


def _leaves(item: Node) -> list[Node]:
    return [leaf for each in item.operands for leaf in _leaves(each)] if item.kind == "INIT_LIST_EXPR" else [item]


def _headers_in(function: Node) -> dict[int, list[bool]]:
    """Clang prints the function with its macros expanded, and its statements in the order of the tree."""
    tokens = _TOKEN.findall(function.printed())
    printed = [(at, each) for at, each in enumerate(tokens) if each in _KEYWORDS.values()]
    statements = [each for each in function.walk() if each.kind in _KEYWORDS]
    if [keyword for _, keyword in printed] != [_KEYWORDS[each.kind] for each in statements]:
        return {}
    return {
        each.identity: _parts(tokens, tokens.index("(", at)) for each, (at, _) in zip(statements, printed, strict=True)
    }


def _parts(tokens: list[str], opening: int) -> list[bool]:
    parts, depth = [False], 0
    for at in range(opening + 1, len(tokens)):
        depth += (tokens[at] in "([{") - (tokens[at] in ")]}")
        if depth < 0:
            break
        if depth == 0 and tokens[at] == ";":
            parts.append(False)
        else:
            parts[-1] = True
    return parts
