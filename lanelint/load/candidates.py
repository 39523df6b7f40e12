"""What a front end makes of a file."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from lanelint.config.options import Facts
from lanelint.frontend.hosts.opencl import Hosted
from lanelint.frontend.preprocessor.tokens import Comment
from lanelint.frontend.stubs.names import Supply
from lanelint.frontend.syntax.declarations import Syntax
from lanelint.model import ir
from lanelint.model.spans import SourceError, Span

Host: TypeAlias = Callable[[frozenset[str]], Hosted]  # takes the names of an OpenCL file's kernels


class Candidate(NamedTuple):
    """A kernel, or one instance of it, that is still to be lowered."""

    name: str | None
    span: Span
    lower: Callable[[Facts, Collection[str]], ir.Kernel]  # also takes the assumptions that need not apply
    host: Facts = Facts()  # what host code says of its launch
    instance: int = 0  # counted within the kernel
    choice: str = ""  # the template arguments, if they were guessed
    supplied: Callable[[], Sequence[Supply]] = tuple  # the stand-ins that it uses, known once it is lowered
    launch: Span | None = None  # in host code
    premises: Sequence[str] = ()  # what else its reading assumed
    is_helper: bool = False  # no kernel, and so not listed if it cannot be read
    version: int | None = None  # of OpenCL C, if the host's build gives it
    barriers: Callable[[], set[Span]] = set  # those of its own body that its template arguments leave in


class Parsed(NamedTuple):
    candidates: list[Candidate]
    comments: Sequence[Comment]
    texts: Mapping[str, str]
    is_cuda: bool
    missing_headers: Sequence[str]
    skipped_lines: Collection[int]  # at least the first of each branch that conditionals leave out
    suspects: Sequence[SourceError] = ()  # errors in code that may hide a kernel
    syntax: Callable[[], Syntax] = Syntax  # only fixes ask for it
    host_macros: Collection[str] = ()  # those that the host's builds give a value
    is_through_includer: bool = False  # it was read as a part of a larger file


def about_libraries(libraries: Sequence[str]) -> list[str]:
    return [f"the host puts {each} before this file" for each in libraries]


def buffers_shared(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    """For each aliased argument, a name that all those of its buffer share."""
    names: dict[str, str] = {}
    for a, b in pairs:
        old, new = names.setdefault(b, b), names.setdefault(a, a)
        names = {name: new if buffer == old else buffer for name, buffer in names.items()}
    return names
