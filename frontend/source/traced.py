"""Text that was put together from pieces of files, and knows where each of its characters is written."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from lanelint.model.spans import Span

Extent = tuple[int, int]  # positions in an atlas; the end is exclusive


def line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer("\n", text))]


class Atlas:
    """Files laid end to end, so that one number names a place in any of them."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self._lines: list[tuple[int, str, int]] = []  # each line's start, file and number
        self._end = 0

    def add(self, file: str, text: str) -> int:
        """The position of its first character."""
        base, self._end = self._end, self._end + len(text) + 2
        self.texts[file] = text
        self._lines += [(base + start, file, number) for number, start in enumerate(line_starts(text), 1)]
        return base

    def _place(self, position: int) -> tuple[str, int, int]:
        start, file, line = self._lines[bisect_right(self._lines, position, key=lambda each: each[0]) - 1]
        return file, line, position - start + 1

    def span(self, first: Extent, last: Extent) -> Span:
        """From one character to another, or the first alone if the other is written elsewhere."""
        start, end = self._place(first[0]), self._place(last[1])
        if end[0] != start[0] or last[1] < first[1]:
            end = self._place(first[1])
        return Span(*start, *end[1:])


@dataclass(frozen=True)
class Traced:
    text: str = ""
    origins: tuple[Extent, ...] = ()  # one for each character; an escape sequence is several wide

    @classmethod
    def verbatim(cls, text: str, start: int) -> Traced:
        end = start + len(text)
        return cls(text, tuple(zip(range(start, end), range(start + 1, end + 1), strict=True)))

    @classmethod
    def standing_for(cls, text: str, origin: Extent) -> Traced:
        return cls(text, (origin,) * len(text))

    @classmethod
    def joined(cls, parts: Iterable[Traced]) -> Traced:
        parts = list(parts)
        return cls("".join(each.text for each in parts), tuple(chain.from_iterable(each.origins for each in parts)))

    def __getitem__(self, part: slice) -> Traced:
        return Traced(self.text[part], self.origins[part])

    def without(self, pattern: str) -> Traced:
        edges = [0, *(edge for match in re.finditer(pattern, self.text) for edge in match.span()), len(self.text)]
        return Traced.joined(self[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
