"""Code that cannot be parsed yet, as words with their brackets matched."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

_STATEMENT_WORDS = ("return", "else", "do", "case", "goto", "sizeof", "new", "delete", "throw", "if", "for", "while",
                    "switch", "break", "continue")  # fmt: skip
QUALIFIERS = re.compile(r"_*(const|volatile|restrict|global|local|constant|private|shared|device|static|inline|extern|"
                        r"kernel|read_only|write_only|constexpr|typedef|forceinline|host)_*")  # fmt: skip
_BASIC_TYPES = (
    "void",
    "bool",
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "unsigned",
    "signed",
    "struct",
    "auto",
)


class Words:
    def __init__(self, words: Sequence[str], lines: Sequence[int], types: Collection[str] = ()) -> None:
        """`lines` gives each word's line, and `types` the names that are known to be types."""
        self.words = words
        self.lines = lines
        self.types = {*types, *_BASIC_TYPES}
        self.places: dict[str, list[int]] = defaultdict(list)
        self.partner: dict[int, int] = {}
        self.around: list[int] = []  # the innermost bracket that is open, or -1
        self.in_function: list[bool] = []
        opened, body = [-1], None
        for at, word in enumerate(words):
            if word in (")", "]", "}") and len(opened) > 1:
                self.partner[at] = opened.pop()
                self.partner[self.partner[at]] = at
                body = None if body == self.partner[at] else body
            self.places[word].append(at)
            self.around.append(opened[-1])
            self.in_function.append(body is not None)
            opened += [at] * (word in ("(", "[", "{"))
            body = at if body is None and word == "{" and self[at - 1] in (")", "const") else body

    def __getitem__(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def is_name(self, at: int) -> bool:
        return self[at].isidentifier() and self[at] not in _STATEMENT_WORDS

    def uses(self, name: str) -> list[int]:
        """But for those as a member or a tag."""
        return [at for at in self.places.get(name, ()) if self[at - 1] not in (".", "->", "struct", "union", "enum")]

    def after(self, at: int) -> int:
        """The word after a name and its arguments."""
        return self.partner.get(at + 1, at + 1) + 1 if self[at + 1] == "(" else at + 1

    def after_template_arguments(self, name: int) -> int:
        """The word after the name, if it has none."""
        at, depth = name + 1, 0
        while (depth or self[at] == "<") and self[at] not in (";", "{", ""):
            depth += (self[at] == "<") - (self[at] == ">") - 2 * (self[at] == ">>")
            at += 1
            if depth <= 0:
                return at
        return name + 1

    def arguments(self, opening: int) -> Iterator[range]:
        start, end = opening + 1, self.partner.get(opening, opening)
        for at in range(start, end + 1):
            if at == end or (self[at] == "," and self.around[at] == opening):
                yield range(start, at)
                start = at + 1

    def text(self, extent: range) -> str:
        return " ".join(self.words[extent.start : extent.stop])
