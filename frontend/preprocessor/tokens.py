"""Preprocessing tokens, and the lexer that makes them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanelint.model.spans import Frame, Site, SourceError, Span

_SPLICE = re.compile(r"\\[ \t]*\n")
_TOKEN = re.compile(
    r"""(?P<space>[^\S\n\x1e]+|[\0\x1a\ufeff])
      | (?P<name>[^\W\d][\w$]*|\$[\w$]*)
      | (?P<newline>[\n\x1e])
      | (?P<comment>//[^\n\x1e]*|/\*.*?\*/)
      | (?P<open_comment>/\*)
      | (?P<number>\.?\d(?:[eEpP][+-]|[\w.])*)
      | (?P<string>"(?:[^"\\\n]|\\.)*")
      | (?P<character>'(?:[^'\\\n]|\\.)+')
      | (?P<punctuator>\.\.\.|<<=|>>=|\+\+|--|->|&&|\|\||<<|>>|\#\#|[-+*/%&|^<>=!]=|.)""",
    re.VERBOSE | re.DOTALL,
)


class Source:
    """A file's text with its continued lines joined, and the way back to lines and columns."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = _SPLICE.sub("", text)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._splices: list[int] = []
        self._removed = [0]
        for match in _SPLICE.finditer(text):
            self._splices.append(match.start() - self._removed[-1])
            self._removed.append(self._removed[-1] + len(match[0]))

    def span(self, start: int, end: int) -> Span:
        end_line, last_column = self._position(max(start, end - 1))
        return Span(self.name, *self._position(start), end_line, last_column + 1)

    def _position(self, offset: int) -> tuple[int, int]:
        offset += self._removed[bisect_right(self._splices, offset)]
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1


class Token(NamedTuple):
    """A token from a macro's body has the place of the macro's use, and the body's token in `origins`."""

    kind: str
    text: str
    source: Source
    start: int
    end: int
    spaced: bool = False
    origins: tuple[tuple[str, Token], ...] = ()
    hidden: frozenset[str] = frozenset()  # macros that this token must not start

    @property
    def span(self) -> Span:
        return self.source.span(self.start, self.end)


class Comment(NamedTuple):
    text: str
    span: Span
    stands_alone: bool


def site_of(tokens: Sequence[Token]) -> Site:
    """Where a run of tokens stands in the source."""
    first = tokens[0]
    nearby = [token for token in tokens if token.source is first.source]
    span = first.source.span(min(token.start for token in nearby), max(token.end for token in nearby))
    # A macro that only supplies part of the run, such as an index, is not where the run is written.
    from_macro = next((token for token in tokens if token.text in ("[", "(", "*", "->")), first)
    return Site(span, macros=tuple(Frame(name, token.span) for name, token in from_macro.origins))


def spell(tokens: Sequence[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).strip()


def lines(source: Source, comments: list[Comment] | None = None) -> Iterator[list[Token]]:
    """The tokens of each logical line that has any. Comments that address lanelint go to `comments`."""
    line: list[Token] = []
    spaced = True
    for match in _TOKEN.finditer(source.text):
        kind = match.lastgroup or ""
        if kind == "space":
            spaced = True
        elif kind == "newline":
            if line:
                yield line
            line, spaced = [], True
        elif kind == "comment":
            spaced = True
            if comments is not None and "lanelint" in match[0]:
                comments.append(Comment(match[0], source.span(*match.span()), not line))
        elif kind == "open_comment":
            raise SourceError("this comment is never closed", source.span(*match.span()))
        else:
            line.append(Token(kind, match[0], source, match.start(), match.end(), spaced))
            spaced = False
    if line:
        yield line


def tokenize(name: str, text: str) -> list[Token]:
    return [token for line in lines(Source(name, text)) for token in line]


def kind_of(text: str) -> str | None:
    """The kind of token that `text` is, or None if it is not exactly one."""
    match = _TOKEN.match(text)
    return match.lastgroup if match and match.end() == len(text) else None
