"""Finds where the source that a running program built is written: in its strings, or in files that it read."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path

from lanelint.capture.records import Build
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.repository import OPENCL_SUFFIXES, repository_of
from lanelint.frontend.source.text import read_source
from lanelint.frontend.source.traced import Atlas, Extent, Traced, line_starts
from lanelint.load.python.modules import Module
from lanelint.load.python.sources import Embedded, Finder
from lanelint.model.spans import SourceError

# What formatting may have replaced or removed. The stretches between are sought one by one.
_BREAK = re.compile(r"\$?\{[\w.:!\[\]]*\}|%(?:\(\w+\))?[-+.\d]*[a-z%]|\$\w+|\0+|\n|(?<=[;{}])|(?<=\{)\{|(?<=\})\}")
_SHORTEST = 8  # characters that tell a place apart, white space aside
_NEAR = 60  # characters, within which a shorter stretch must follow the one before it
_SHARE = 0.6  # of a string, that must be found


def is_generated(file: str) -> bool:
    return file.startswith("<")


class Locator:
    def __init__(self) -> None:
        self.atlas = Atlas()
        self._module = cache(self._parse)
        self._kernel_file = cache(self._read)
        self._sources = cache(lambda module: list(Finder(self.atlas).sources(module)))
        self._generated = 0

    def _parse(self, file: str) -> Module | None:
        with suppress(SourceError, RecursionError):
            return Module(file, None, self.atlas)
        return None

    def _read(self, file: str) -> Traced:
        text = read_source(file)
        return Traced.verbatim(text, self.atlas.add(file, text))

    def traced(self, build: Build) -> Traced:
        """Lines that are written nowhere go into a file of their own, named in angle brackets."""
        text = re.sub("\r\n?", "\n", build.source.removeprefix("\ufeff").rstrip("\0"))
        sought = _Sought(text)
        sought.claim(list(self._strings(build, sought)))
        if sought.has_unplaced_kernel and build.stack and not build.is_pyopencls:
            sought.claim(list(self._files(build, sought)))
        self._generated += 1
        base = self.atlas.add(f"<generated source {self._generated}>", text)
        return Traced(text, tuple(sought.origins(base)))

    def _strings(self, build: Build, sought: _Sought) -> Iterator[Traced]:
        """The likeliest first, since two strings may be the same."""
        lines = {relative(each.file): each.line for each in reversed(build.stack)}
        for file in dict.fromkeys(map(relative, (*(each.file for each in build.stack[:1]), *build.modules))):
            is_likely = file in lines or sought.is_mentioned_in(file)
            if not (is_likely and (module := self._module(file))):
                continue
            line = lines.get(file, 0)
            for call, found in self._sources(module) if line else ():
                if isinstance(found, Embedded) and call.lineno <= line <= (call.end_lineno or 0):
                    yield found.source
            for node in sorted(_literals(module), key=lambda each: (each.lineno > line, abs(each.lineno - line))):
                pieces = module.pieces(node)
                yield Traced.joined(each if isinstance(each, Traced) else Traced("\0", (each,)) for each in pieces)

    def _files(self, build: Build, sought: _Sought) -> Iterator[Traced]:
        for path in repository_of(build.stack[0].file).files:
            if path.suffix.lower() in (*OPENCL_SUFFIXES, ".c", ".h") and sought.is_mentioned_in(str(path)):
                yield self._kernel_file(relative(path))


def _literals(module: Module) -> Iterator[ast.Constant | ast.JoinedStr]:
    for node, parent in module.parents.items():
        is_text = (
            isinstance(node, ast.Constant) and isinstance(node.value, str | bytes) and len(node.value) >= _SHORTEST
        )
        is_whole = not isinstance(parent, ast.JoinedStr | ast.FormattedValue | ast.Expr)
        if isinstance(node, ast.Constant | ast.JoinedStr) and is_whole and (is_text or isinstance(node, ast.JoinedStr)):
            yield node


class _Sought:
    """A source with its white space taken out, which dedenting and stripping change."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._positions = [match.start() for match in re.finditer(r"\S", text)]
        self._open = "".join(text.split())  # with what is placed struck out
        self._placed: dict[int, Extent] = {}
        self._kernels = re.findall(r"kernel\b[^;{]*?\bvoid\s+(\w+)", text)
        longest = sorted({each.strip() for each in text.split("\n")}, key=lambda each: (-len(each), each))
        self._marks = [*self._kernels, *(each for each in longest[:20] if len(each) >= 2 * _SHORTEST)]

    @property
    def has_unplaced_kernel(self) -> bool:
        return any(f"void{each}(" in self._open for each in self._kernels)

    def is_mentioned_in(self, file: str) -> bool:
        with suppress(SourceError):
            text = read_source(file) if Path(file).is_file() else ""
            return any(each in text for each in self._marks)
        return False

    def _matches(self, candidate: Traced) -> tuple[int, list[tuple[int, Traced]]]:
        """How well it fits, and where each of its stretches is found."""
        edges = [0, *(edge for each in _BREAK.finditer(candidate.text) for edge in each.span()), len(candidate.text)]
        found, at, total = list[tuple[int, Traced]](), 0, 0
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            stretch = "".join(candidate.text[start:end].split())
            total += len(stretch)
            limit = None if len(stretch) >= _SHORTEST else at + _NEAR if found else 0
            if stretch and (place := self._open.find(stretch, at, limit)) >= 0:
                found.append((place, candidate[start:end].without(r"\s+")))
                at = place + len(stretch)
        matched = sum(len(each.text) for _, each in found)
        return (2 * matched - total, found) if found and matched >= _SHARE * total else (0, [])

    def claim(self, candidates: list[Traced]) -> None:
        """The best fit goes first, and a character is placed only once."""
        fits = [self._matches(each)[0] for each in candidates]
        for fit, candidate in sorted(zip(fits, candidates, strict=True), key=lambda each: -each[0]):
            for place, stretch in self._matches(candidate)[1] if fit else ():
                end = place + len(stretch.text)
                self._placed.update(zip(self._positions[place:end], stretch.origins, strict=True))
                self._open = self._open[:place] + "\0" * len(stretch.text) + self._open[end:]

    def origins(self, generated: int) -> Iterator[Extent]:
        """What was filled into a line counts as written right after what comes before it there."""
        for start, end in pairwise([*line_starts(self._text), len(self._text)]):
            placed = [self._placed.get(each) for each in range(start, end)]
            nearest = next(filter(None, placed), None)
            for position, origin in enumerate(placed, generated + start):
                yield origin or nearest or (position, position + 1)
                nearest = (origin[1], origin[1]) if origin else nearest
