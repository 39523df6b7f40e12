"""Reading source files."""

from __future__ import annotations

from pathlib import Path

from lanelint.frontend import limits
from lanelint.model.spans import SourceError, Span


def start_of(name: str) -> Span:
    return Span(name, 1, 1, 1, 1)


def read_source(name: str) -> str:
    try:
        with Path(name).open("rb") as file:
            return decode(file.read(limits.FILE_BYTES + 1), name)
    except OSError as error:
        raise SourceError(f"cannot read the file: {error.strerror}", start_of(name)) from None


def decode(data: bytes, name: str) -> str:
    if len(data) > limits.FILE_BYTES:
        raise SourceError(f"the file is past the limit of {limits.FILE_BYTES >> 20} MiB", start_of(name))
    if b"\0" in data.rstrip(b"\0"):
        raise SourceError("the file has NUL bytes, so it is binary or UTF-16; save it as UTF-8", start_of(name))
    text = data.decode("utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
