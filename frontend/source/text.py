"""Reading source files."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lanelint.frontend import limits
from lanelint.model.spans import SourceError, Span

LINE_END = "\x1e"  # stands for a `\n` in a string literal, which ends a line of the code but none of the file
_COMMENT_OR_STRING = re.compile(
    r"""//(?:.*\\\n)*.*|(?s:/\*.*?(?:\*/|\Z))|"(?:[^"\\\n]|\\.|\\\n)*"|'(?:[^'\\\n]|\\.)'"""
)
remembered = lru_cache(maxsize=256)  # for what is made of a text: many files and passes share their headers
_ONLY_WORDS = re.sub(rb"\W", b" ", bytes(range(256)))
_ABSENT = b"absent"


class Consulted(NamedTuple):
    kind: str  # a `file`, the `names` or `contents` of all files under a folder, or the `scripts` in one
    path: str
    digest: bytes = b""  # of a file as it was found, if it was read or was not there


_consulted: ContextVar[set[Consulted]] = ContextVar("consulted")


@contextmanager
def recording() -> Iterator[set[Consulted]]:
    """Collects what is consulted on disk."""
    found: set[Consulted] = set()
    token = _consulted.set(found)
    try:
        yield found
    finally:
        _consulted.reset(token)


def consult(kind: str, path: str, digest: bytes = b"") -> None:
    _consulted.get(set()).add(Consulted(kind, path, digest))


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def present_digest(name: str) -> bytes:
    """What a read would record now."""
    with suppress(SourceError):
        if os.path.isfile(name):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            return digest_of(read_bytes(name, is_consulted=False))
    return _ABSENT


def start_of(name: str) -> Span:
    return Span(name, 1, 1, 1, 1)


def is_source_file(name: str) -> bool:
    is_there = os.path.isfile(name)  # noqa: PTH113
    consult("file", name, b"" if is_there else _ABSENT)
    return is_there


def read_source(name: str, *, is_consulted: bool = True) -> str:
    return decode(read_bytes(name, is_consulted=is_consulted), name)


def read_bytes(name: str, *, is_consulted: bool = True) -> bytes:
    """One more than the limit, at most."""
    try:
        with Path(name).open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        if is_consulted:
            consult("file", name, _ABSENT)
        raise SourceError(f"cannot read the file: {error.strerror}", start_of(name)) from None
    if is_consulted:
        consult("file", name, digest_of(data))
    return data


def blanked(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


@remembered
def without_comments(text: str) -> str:
    """With comments, strings and characters blanked, so that every position stays."""
    return _COMMENT_OR_STRING.sub(lambda match: blanked(match[0]), text)


def words_in(code: str) -> set[str]:
    """Of ASCII letters, digits and underscores. It is several times as fast as a pattern."""
    return set(code.encode(errors="replace").translate(_ONLY_WORDS).decode().split())


def decode(data: bytes, name: str) -> str:
    if len(data) > limits.FILE_BYTES:
        raise SourceError(f"the file is past the limit of {limits.FILE_BYTES >> 20} MiB", start_of(name))
    if b"\0" in data.rstrip(b"\0"):
        raise SourceError("the file has NUL bytes, so it is binary or UTF-16; save it as UTF-8", start_of(name))
    text = data.decode("utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def only_directives(text: str) -> str:
    """The rest is blanked. Directives stay, since they may pair with others."""
    return re.sub(r"(\n[ \t]*#(?:.*\\\n)*.*)|[^\n]+", lambda match: match[1] or blanked(match[0]), text)


def without_stretches(text: str, stretches: Sequence[range]) -> str:
    """Only their directives stay. They are in order, and one that starts inside another is passed over."""
    pieces, end = [], 0
    for each in (each for each in stretches if each.start >= end):
        pieces += [text[end : each.start], only_directives(text[each.start : each.stop])]
        end = each.stop
    return "".join([*pieces, text[end:]])
