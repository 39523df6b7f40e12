"""What the editor shows while a check is under way: each kernel's new result, or else its last one."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq

from lanelint.check.places import with_spans
from lanelint.model.findings import Finding, KernelResult, Report
from lanelint.model.spans import Span

_LEAST_SAVING = 4  # times fewer kernels, to be worth reading the file twice


def lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


class _Change:
    """The one stretch of lines in which two texts differ."""

    def __init__(self, file: str, before: str, after: str) -> None:
        old, new = lines_of(before), lines_of(after)
        head = sum(takewhile(bool, map(eq, old, new)))
        tail = sum(takewhile(bool, map(eq, reversed(old[head:]), reversed(new[head:]))))
        self._file, self._added = file, len(new) - len(old)
        self.lines = range(head + 1, len(old) - tail + 1)  # of the old text

    def _line(self, line: int) -> int:
        if line >= self.lines.stop:
            return line + self._added
        return min(line, max(self.lines.start, self.lines.stop + self._added - 1))

    def moved(self, span: Span) -> Span:
        if span.file != self._file:
            return span
        return span._replace(line=self._line(span.line), end_line=self._line(span.end_line))


@dataclass
class Draft:
    """For one version of a document."""

    file: str
    text: str
    report: Report = field(default_factory=Report)
    of_includers: dict[str, list[Finding]] = field(default_factory=dict)  # in this header, by the file that was checked
    edited: tuple[str, ...] = ()  # the kernels to check before the others
    _renewed: set[Span] = field(default_factory=set)

    def after_edit(self, text: str) -> Draft:
        change = _Change(self.file, self.text, text)
        report = Report(with_spans(self.report.kernels, change.moved), self.report.sources | {self.file: text})
        edited = self._kernels_at(change.lines) if text != self.text else ()
        return Draft(self.file, text, report, with_spans(dict(self.of_includers), change.moved), edited)

    def _kernels_at(self, lines: range) -> tuple[str, ...]:
        """A kernel is taken to last until the next one. A wrong guess costs only time."""
        own = sorted((each.span.line, each.name or "") for each in self.report.kernels if each.span.file == self.file)
        near = [name for line, name in own if line <= lines.start][-1:] + [name for line, name in own if line in lines]
        names = tuple(dict.fromkeys(filter(None, near)))
        return names if len(names) * _LEAST_SAVING <= len(self.report.kernels) else ()

    def take(self, news: Report) -> None:
        names, spans = {each.name for each in news.kernels}, {each.span for each in news.kernels}

        def is_outdated(kernel: KernelResult) -> bool:
            """Overloads share a name."""
            return kernel.name in names and (kernel.span in spans or kernel.span not in self._renewed)

        kept = (each for each in self.report.kernels if not is_outdated(each))
        self.report.kernels = sorted([*kept, *news.kernels], key=lambda each: (each.span.file != self.file, each.span))
        self.report.sources |= news.sources
        self._renewed |= spans
