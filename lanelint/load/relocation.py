"""Moves what was read from a kernel's text to the places where that text is written, as in a Python string."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache, partial

from lanelint.config.options import Facts
from lanelint.frontend.source.traced import Atlas, Extent, Traced, line_starts
from lanelint.load.candidates import Parsed
from lanelint.model import ir, walk
from lanelint.model.spans import Frame, Site, SourceError, Span


class Relocation:
    """`source` is parsed under the name `file`. Places in its headers stay as they are."""

    def __init__(self, file: str, source: Traced, atlas: Atlas) -> None:
        self.file, self.text, self.atlas = file, source.text, atlas
        self._origins, self._starts = source.origins, line_starts(source.text)
        self.span = cache(self._span)

    def _origin(self, line: int, column: int) -> Extent:
        position = self._starts[min(line, len(self._starts)) - 1] + column - 1
        return self._origins[max(0, min(position, len(self._origins) - 1))]

    def _span(self, span: Span) -> Span:
        if span.file != self.file or not self._origins:
            return span
        return self.atlas.span(self._origin(span.line, span.column), self._origin(span.end_line, span.end_column - 1))

    def lines(self, lines: range) -> Span:
        return self.span(Span(self.file, lines.start, 1, lines.stop - 1, 2))

    def error(self, error: SourceError) -> SourceError:
        return SourceError(error.message, self.span(error.span))

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except SourceError as error:
            raise self.error(error) from None

    def _site(self, site: Site) -> Site:
        calls, macros = (tuple(Frame(each.name, self.span(each.span)) for each in chain) for chain in site[1:])
        return Site(self.span(site.span), calls, macros)

    def kernel(self, kernel: ir.Kernel) -> ir.Kernel:
        """Changes it in place."""
        statements = list(walk.statements(kernel.body))
        holders = {id(each): each for statement in statements for each in (statement, *walk.accesses(statement))}
        for holder in holders.values():
            if site := getattr(holder, "site", None):
                setattr(holder, "site", self._site(site))  # noqa: B010 (only some statements have one)
        for memory in kernel.objects:
            memory.span = self.span(memory.span)
        kernel.span = self.span(kernel.span)
        kernel.gaps = [each._replace(span=self.span(each.span)) if each.span else each for each in kernel.gaps]
        return kernel

    def parsed(self, unit: Parsed) -> Parsed:
        def lower(original: Callable[..., ir.Kernel], facts: Facts, optional: Collection[str]) -> ir.Kernel:
            with self.errors():
                return self.kernel(original(facts, optional))

        return unit._replace(
            candidates=[
                each._replace(
                    span=self.span(each.span),
                    lower=partial(lower, each.lower),
                    launch=self.span(each.launch) if each.launch and unit.is_cuda else each.launch,
                )
                for each in unit.candidates
            ],
            comments=[each._replace(span=self.span(each.span)) for each in unit.comments],
            texts={**unit.texts, **self.atlas.texts},
            suspects=list(map(self.error, unit.suspects)),
            syntax=lambda: unit.syntax().moved(self.span),
        )
