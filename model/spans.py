"""Places in source text, and the error that points at one."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple


class Span(NamedTuple):
    """Lines and columns count code points from 1. The end column is exclusive."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Frame(NamedTuple):
    """One step in a chain of calls or macro expansions."""

    name: str
    span: Span


class Site(NamedTuple):
    """Where an operation is written, and how the kernel got there."""

    span: Span
    calls: tuple[Frame, ...] = ()  # call sites, outermost first
    macros: tuple[Frame, ...] = ()  # places in macro bodies, outermost first


class SourceError(Exception):
    """Source text that is wrong, unsupported or past a limit."""

    def __init__(self, message: str, span: Span) -> None:
        super().__init__(message, span)
        self.message = message
        self.span = span

    def __str__(self) -> str:
        return f"{self.span}: {self.message}"


class UsageError(Exception):
    """A bad flag, directive, target or input file."""


def unknown_name(kind: str, name: str, known: Iterable[str], otherwise: str) -> UsageError:
    import difflib  # only a mistake needs it

    nearest = difflib.get_close_matches(name, list(known), n=1)
    return UsageError(f"unknown {kind} `{name}`; " + (f"did you mean `{nearest[0]}`?" if nearest else otherwise))


def line_of(span: Span, usual_file: str) -> str:
    return f"line {span.line}" + f" of {PurePath(span.file).name}" * (span.file != usual_file)
