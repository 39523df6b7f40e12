"""C++ as a flat list of words with its brackets and functions found, for code that need not compile."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from lanelint.frontend.preprocessor.macros import Macros
from lanelint.frontend.preprocessor.tokens import spell, tokenize
from lanelint.model.spans import SourceError

_WORD = re.compile(
    r"^[ \t]*#(?:.*\\\n)*.*|\d[\w.']*|\w+|<<\s*<|>>\s*>|::|->|\+\+|--|&&|\|\||<<=?|\.\.\.|[-+*/%&|^<>=!]=|\S",
    re.MULTILINE,
)
_FUNCTION_MACRO = re.compile(r"\s*#\s*define\s+((\w+)\(.*)", re.DOTALL)
_NOT_FUNCTIONS = ("if", "for", "while", "switch", "catch", "constexpr")
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_LONGEST_TEMPLATE_LIST = 400


class Parameter(NamedTuple):
    name: str
    type: str
    default: range = range(0)


class Function(NamedTuple):
    name: str
    at: int  # of the name
    template_parameters: list[Parameter]
    parameters: list[Parameter]
    body: range


def _split(text: str) -> list[str]:
    """`>>>` is three words, since it may also close templates."""
    words = ("".join(each.split()) if each[0] in "<>" else each for each in _WORD.findall(text))
    return [part for word in words for part in (">>>" if word == ">>>" else [word])]


def _expanded(words: list[str]) -> Iterator[str]:
    """Without directives, and with the text's own function-like macros expanded."""
    macros, at = Macros(), 0
    while at < len(words):
        word, at = words[at], at + 1
        if word.lstrip().startswith("#"):
            with suppress(SourceError):
                if definition := _FUNCTION_MACRO.fullmatch(word):
                    macros.define(tokenize("", definition[1]))
        elif word in macros and words[at : at + 1] == ["("]:
            start, depth = at - 1, 0
            while at < len(words) and (at == start + 1 or depth):
                depth, at = depth + (words[at] == "(") - (words[at] == ")"), at + 1
            with suppress(SourceError):
                use = " ".join(each for each in words[start:at] if not each.lstrip().startswith("#"))
                yield from _split(spell(list(macros.expand(tokenize("", use)))))
        else:
            yield word


class Words:
    def __init__(self, text: str) -> None:
        """`text` has its comments, strings and inactive lines blanked."""
        self.words = ["{", *_expanded(_split(text)), "}", ";"]
        self.partner: dict[int, int] = {}
        self.around: list[int] = []  # for each word, the innermost bracket that is open there
        self.places: dict[str, list[int]] = defaultdict(list)
        self._insides: dict[int, list[range]] = {}
        opened = [0]
        for at, word in enumerate(self.words):
            if word in _CLOSERS and len(opened) > 1:
                self.partner[at] = opened.pop()
                self.partner[self.partner[at]] = at
            self.around.append(opened[-1])
            self.places[word].append(at)
            opened += [at] * (word in _OPENERS and at > 0)
        self.partner |= dict.fromkeys(opened, len(self.words) - 2)
        self.functions: list[Function] = []
        for brace in self.places["{"]:
            if not (self.functions and brace in self.functions[-1].body) and (found := self._function(brace)):
                self.functions.append(found)

    def __getitem__(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def text(self, part: range) -> str:
        return join(self.words[part.start : part.stop])

    def function_at(self, at: int) -> Function | None:
        position = bisect_right(self.functions, at, key=lambda each: each.body.start)
        return next((each for each in self.functions[max(position - 1, 0) : position] if at in each.body), None)

    def encloses(self, bracket: int, at: int) -> bool:
        return bracket < at < self.partner[bracket]

    def statement_start(self, at: int) -> int:
        while at > 1 and self[at - 1] not in (";", "{", "}", "(", "["):
            at = self.partner.get(at - 1, at - 1) if self[at - 1] in (")", "]") else at - 1
        return at

    def end_of(self, at: int, *stops: str) -> int:
        """The first of `stops` or a closing bracket, outside any bracket that opens from `at` on."""
        while self[at] not in (*stops, *_CLOSERS, ""):
            at = self.partner[at] + 1 if self[at] in _OPENERS else self.after_angles(at) or at + 1
        return at

    def after_angles(self, at: int) -> int | None:
        """Where the template arguments end that open at `at`; None if that is no such list."""
        if self[at] != "<" or not self[at - 1].isidentifier():
            return None
        depth, end = 0, at
        while end < at + _LONGEST_TEMPLATE_LIST and self[end] not in (";", "{", "", *_CLOSERS):
            depth += (self[end] == "<") - (self[end] == ">")
            end = self.partner[end] + 1 if self[end] in _OPENERS else end + 1
            if depth == 0:
                is_comparison = self[end][:1].isdigit() or self[end] == "<"
                return None if is_comparison else end
        return None

    def items(self, part: range) -> list[range]:
        """The comma-separated parts."""
        found, at = [], part.start
        while at < part.stop:
            end = min(self.end_of(at, ","), part.stop)
            found.append(range(at, end))
            at = end + 1
        return found

    def inside(self, bracket: int) -> list[range]:
        """The items in a bracket of any kind, angles too."""
        if bracket not in self._insides:
            end = (self.after_angles(bracket) or bracket + 2) - 1 if self[bracket] == "<" else self.partner[bracket]
            self._insides[bracket] = self.items(range(bracket + 1, end))
        return self._insides[bracket]

    def _function(self, brace: int) -> Function | None:
        close = brace - 1
        while self[close] in ("const", "noexcept", "override"):
            close -= 1
        name = self.partner.get(close, 0) - 1
        if self[close] != ")" or not self[name].isidentifier() or self[name] in _NOT_FUNCTIONS:
            return None
        start = self.statement_start(name)
        header = next((at + 1 for at in range(start, name) if self[at] == "template"), None)
        templates = self.inside(header) if header and self[header] == "<" else []
        parameters = [list(map(self._parameter, each)) for each in (templates, self.inside(name + 1))]
        return Function(self[name], name, parameters[0], parameters[1], range(brace, self.partner[brace]))

    def _parameter(self, part: range) -> Parameter:
        end = next((at for at in part if self[at] in ("=", "[")), part.stop)
        default = range(end + 1, part.stop) if self[end] == "=" else range(0)
        return Parameter(self[end - 1], self.text(range(part.start, end - 1)), default)


def join(words: Sequence[str]) -> str:
    text = " ".join(words).replace("> >", ">>").replace("> >", ">>")
    return re.sub(r" ?(::|\.|->|[\[(]) ?| ([,)\]])", lambda match: match[1] or match[2], text)
