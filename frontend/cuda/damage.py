"""Finds the code that clang may have misread.

Clang recovers from an error by dropping statements or guessing types, often with no word at the place of use. So a
declaration is distrusted if it holds an error, or mentions a name whose own declaration is broken.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from lanelint.frontend.cuda.clang import Node, Problem, Tree
from lanelint.model.spans import SourceError, Span

_NAME = re.compile(r"[A-Za-z_]\w*")
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:.*\\\n)*.*)", re.MULTILINE)
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', re.DOTALL)


def without_comments(text: str) -> str:
    """With comments and strings blanked, so that every position stays."""
    return _COMMENT_OR_STRING.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def holds(outer: Span, inner: Span) -> bool:
    return outer.file == inner.file and outer[1:3] <= inner[1:3] <= outer[3:]


class Damage:
    def __init__(self, tree: Tree, declarations: Iterable[Node]) -> None:
        self._tree = tree
        self._broken: dict[str, Problem] = {}
        self._sound: set[Node] = set()
        for node in declarations if tree.problems else ():
            # An error in a function's body is found when the function is called.
            is_function = node.kind in ("FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD", "CONSTRUCTOR")
            is_type = node.kind in ("STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE", "NAMESPACE")
            problem = self._problem_in(node.span)
            if node.name and (node.is_invalid or (problem and not is_function and not is_type)):
                self._broken.setdefault(node.name, problem or Problem(f"`{node.name}` cannot be read", node.name_span))
        macros = (
            [match for text in list(tree.texts.values()) for match in _DEFINE.finditer(text)] if self._broken else []
        )
        for match in macros * 2:  # twice, for a macro that uses a later one
            if problem := self._problem_named_in(match[2]):
                self._broken.setdefault(match[1], problem)

    def _problem_in(self, span: Span) -> Problem | None:
        return next((each for each in self._tree.problems if holds(span, each.span)), None)

    def _problem_named_in(self, text: str, *, but: str = "") -> Problem | None:
        names = _NAME.findall(without_comments(text)) if self._broken else []
        return next((self._broken[name] for name in names if name in self._broken and name != but), None)

    def check(self, declaration: Node) -> None:
        if not self._tree.problems or declaration in self._sound:
            return
        text = self._tree.excerpt(declaration.span)
        if problem := self._problem_in(declaration.span) or self._problem_named_in(text, but=declaration.name):
            raise SourceError(f"{problem.message}; a header or a -D flag may be missing", problem.span)
        self._sound.add(declaration)
