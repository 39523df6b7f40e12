"""Applies changes to text, and edits to the bytes of a file."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lanelint.model.findings import Edit
from lanelint.rules.fixes.outline import Change

_LINE_END = re.compile(rb"\r\n|\r|\n")


class Patched(NamedTuple):
    """Text that remembers where each character was before any change."""

    text: str
    origins: Sequence[int | None]  # None for a new one

    @classmethod
    def of(cls, text: str) -> Patched:
        return cls(text, range(len(text) + 1))

    def changed(self, changes: Iterable[Change]) -> Patched:
        text, origins = self.text, list(self.origins)
        for start, end, new in sorted(changes, key=lambda each: each[:2])[::-1]:
            if text[start:end] != new:
                text = text[:start] + new + text[end:]
                origins[start:end] = [None] * len(new)
        return Patched(text, origins)

    def changes(self) -> Iterator[Change]:
        """From the first text to this one."""
        expected, new = 0, ""
        for at, origin in enumerate(self.origins):
            if origin is None:
                new += self.text[at]
                continue
            if new or origin != expected:
                yield Change(expected, origin, new)
            expected, new = origin + 1, ""


def line_end(data: bytes, at: int = 0) -> bytes:
    """Of the line at this offset, or else of the first."""
    match = _LINE_END.search(data, at) or _LINE_END.search(data)
    return match[0] if match else b"\n"


def edited(data: bytes, edits: Iterable[Edit]) -> bytes:
    """Every byte outside the edits stays. New lines end as the line of their edit does."""
    ends = _LINE_END.finditer(data)
    starts = [len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8), *(each.end() for each in ends), len(data)]

    def offset(line: int, column: int) -> int:
        # A byte that is not UTF-8 is read as one replacement character, or as part of one.
        content = data[starts[line - 1] : starts[line]]
        rest = content.decode(errors="replace")[column - 1 :]
        skips = range(max(column - 1, len(content) - len(rest.encode())), len(content) + 1)
        return starts[line - 1] + next(each for each in skips if content[each:].decode(errors="replace") == rest)

    pieces, at = [], 0
    for span, text in sorted(edits):
        newline = line_end(data, starts[span.line - 1])
        pieces += [data[at : offset(span.line, span.column)], text.encode().replace(b"\n", newline)]
        at = offset(span.end_line, span.end_column)
    return b"".join([*pieces, data[at:]])
