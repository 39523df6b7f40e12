"""The words that an instance depends on.

In a large project, names alone lead from any kernel to everything, since some method is called `size` or `index`. So a
function's body counts only if it was inlined, and a class brings only what bears on its layout and constants.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from lanelint.frontend.cuda.damage import Damage
from lanelint.frontend.source.text import without_comments
from lanelint.frontend.syntax.clang import Node

_SCOPES = ("TRANSLATION_UNIT", "NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")


class Dependencies:
    def __init__(self, damage: Damage) -> None:
        self._damage = damage
        self._words: dict[str, list[str]] = {}

    def words_in(self, functions: Collection[Node]) -> list[str]:
        """With the names of their classes. The functions may be those of a patched tree."""
        found: dict[str, None] = {}
        for function in functions:
            owner = function.parent.name if function.parent and function.parent.kind not in _SCOPES else ""
            found |= dict.fromkeys(_words(f"{owner} {self._damage.excerpt(function)}"))
        return list(found)

    def words_of(self, name: str) -> list[str]:
        """Those that a mention of the name brings in, whether or not any function of that name is called."""
        if name not in self._words:
            texts = (text for each in self._damage.declarations_of(name) for text in self._texts(each))
            self._words[name] = _words("\n".join([*texts, self._damage.macros.get(name, "")]))
        return self._words[name]

    def _texts(self, declaration: Node) -> Iterator[str]:
        text = self._damage.excerpt(declaration)
        if declaration.is_function and not declaration.is_constexpr:
            is_free = declaration.parent is None or declaration.parent.kind in _SCOPES
            yield text.partition("{")[0] if is_free else ""  # `sizeof` and `decltype` need no body
            return
        if declaration.kind == "FIELD_DECL" and not _counts_only_if_named(declaration):
            return  # it comes with its class
        for member in filter(_counts_only_if_named, () if declaration.is_function else declaration.children):
            own = self._damage.excerpt(member)
            # A macro, or a list of declarators, may declare others in the same words.
            if member.name in own and (member.is_function or (f"{own};" in text and "," not in own)):
                text = text.replace(own, "")
        yield text


def _counts_only_if_named(member: Node) -> bool:
    """What a pointer leads to is no part of its class's layout."""
    is_pointer = member.kind == "FIELD_DECL" and member.type.kind == "POINTER"
    return is_pointer or (member.is_function and not member.is_constexpr)


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\w+", without_comments(text))))
