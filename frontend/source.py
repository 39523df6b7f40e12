"""Reading source files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

from lanelint.frontend import limits
from lanelint.model.spans import SourceError, Span

_COMMENT_OR_STRING = re.compile(r"""//(?:.*\\\n)*.*|(?s:/\*.*?(?:\*/|\Z))|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'""")
remembered = lru_cache(maxsize=256)  # for what is made of a text: many files and passes share their headers
_consulted: ContextVar[set[tuple[str, str]]] = ContextVar("consulted")


@contextmanager
def recording() -> Iterator[set[tuple[str, str]]]:
    """Collects what is consulted on disk: a `file`, or the `names` or `contents` of all files under a folder."""
    found: set[tuple[str, str]] = set()
    token = _consulted.set(found)
    try:
        yield found
    finally:
        _consulted.reset(token)


def consult(kind: str, path: str) -> None:
    _consulted.get(set()).add((kind, path))


def start_of(name: str) -> Span:
    return Span(name, 1, 1, 1, 1)


def is_source_file(name: str) -> bool:
    consult("file", name)
    return os.path.isfile(name)  # noqa: PTH113 (Path.is_file raises on a name that is too long)


def read_source(name: str, *, is_consulted: bool = True) -> str:
    return decode(read_bytes(name, is_consulted=is_consulted), name)


def read_bytes(name: str, *, is_consulted: bool = True) -> bytes:
    """One more than the limit, at most."""
    if is_consulted:
        consult("file", name)
    try:
        with Path(name).open("rb") as file:
            return file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise SourceError(f"cannot read the file: {error.strerror}", start_of(name)) from None


def blanked(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


@remembered
def without_comments(text: str) -> str:
    """With comments, strings and characters blanked, so that every position stays."""
    return _COMMENT_OR_STRING.sub(lambda match: blanked(match[0]), text)


def decode(data: bytes, name: str) -> str:
    if len(data) > limits.FILE_BYTES:
        raise SourceError(f"the file is past the limit of {limits.FILE_BYTES >> 20} MiB", start_of(name))
    if b"\0" in data.rstrip(b"\0"):
        raise SourceError("the file has NUL bytes, so it is binary or UTF-16; save it as UTF-8", start_of(name))
    text = data.decode("utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
