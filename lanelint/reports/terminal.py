"""Findings as annotated source, or one to a line."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from lanelint.model.findings import Finding, KernelResult, Label, Level, Report, Verdict
from lanelint.reports.sharing import Shared, shared
from lanelint.reports.wording import footnotes, headline, headline_with_guess, summary, usual_notice

_COLORS = {Level.ERROR: "1;31", Level.WARNING: "1;33", Level.NOTE: "1;36"}
_MARGIN = "1;34"
_CONTROLS = re.compile("[\0-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDEST = 160


def plain(text: str) -> str:
    """`text` with nothing that a terminal would take as a command."""
    return _CONTROLS.sub("\ufffd", text)


def concise(report: Report) -> str:
    shown = shared(report.findings)
    lines = list(map(_one_line, shown))
    lines += [_verdict(kernel) for kernel in report.kernels if kernel.verdict is Verdict.SKIPPED]
    return "".join(f"{plain(line)}\n" for line in [*lines, summary(report, [each.finding for each in shown])])


def _one_line(shown: Shared) -> str:
    finding = shown.finding
    return f"{finding.span}: {finding.level}[{finding.rule}] {headline_with_guess(finding)} ({shown.owners})"


def full(report: Report, *, color: bool = False, is_brief: bool = False) -> str:
    """A brief report leaves out the kernels that passed, and is empty if there are none at all."""
    if is_brief and not report.kernels:
        return ""
    page, shown = _Page(report, color), shared(report.findings)
    lines = [line for each in shown for line in (*page.finding(each), "")]
    for kernel in report.kernels:
        if kernel.verdict is Verdict.SKIPPED if is_brief else kernel.verdict is not Verdict.FAULTY or kernel.reason:
            lines.append(plain(_verdict(kernel)))
            lines += [plain(f"    assuming {assumption}") for assumption in kernel.particular_assumptions]
    for file, spans in groupby([] if is_brief else report.unchecked, key=lambda each: each.file):
        listed = ", ".join(
            f"{each.line}-{each.end_line}" if each.end_line > each.line else str(each.line) for each in spans
        )
        lines.append(plain(f"{file}: no configuration that was checked has these lines: {listed}"))
    if not is_brief and (usual := usual_notice(report)):
        lines.append(usual)
    return "\n".join([*lines, summary(report, [each.finding for each in shown])]) + "\n"


def fixes(report: Report) -> str:
    """For a full report that was printed before they were found."""
    shown = (each.finding for each in shared(report.findings))
    lines = [f"{each.span}: fix for {each.rule}: {each.fix.summary}" for each in shown if each.fix]
    return "".join(f"{plain(line)}\n" for line in [*lines, f"--fix mends {len(lines)}."]) if lines else ""


def _verdict(kernel: KernelResult) -> str:
    subject = f" {kernel.name}" if kernel.name else ""
    return f"{kernel.span.file}:{kernel.span.line}: {kernel.verdict}{subject}" + (
        f": {kernel.reason}" if kernel.reason else ""
    )


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    return len(text.expandtabs(4)) + wide - sum(map(bool, map(unicodedata.combining, text)))


class _Page:
    def __init__(self, report: Report, color: bool) -> None:
        self._sources = report.sources
        self._lines: dict[str, list[str]] = {}
        self._color = color

    def _paint(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{plain(text)}\x1b[0m" if self._color else plain(text)

    def _source_line(self, file: str, number: int) -> str:
        if file not in self._lines:
            self._lines[file] = self._sources.get(file, "").split("\n")
        return "".join(self._lines[file][number - 1 : number]).rstrip()

    def finding(self, shown: Shared) -> Iterator[str]:
        finding = shown.finding
        labels = [finding.label, *finding.related]
        gutter = " " * max(len(str(label.span.line)) for label in labels)
        targets = "" if finding.targets == ("portable",) else f" on {', '.join(finding.targets)}"
        yield self._paint(f"{finding.level}[{finding.rule}]", _COLORS[finding.level]) + self._paint(
            f": {headline(finding)}", "1"
        )
        yield self._paint(f"{gutter}--> ", _MARGIN) + plain(f"{finding.span}, in {shown.owners}{targets}")
        labels.sort(key=lambda label: (label.span.file != finding.span.file, label.span.file, label.span.line))
        before = finding.span.file, 0
        for (file, line), on_line in groupby(labels, key=lambda label: (label.span.file, label.span.line)):
            if file != before[0]:
                yield self._paint(f"{gutter}::: ", _MARGIN) + plain(file)
            elif before[1] and line > before[1] + 2:
                yield self._paint("...", _MARGIN)
            elif before[1] and line == before[1] + 2:
                yield from self._excerpt(file, line - 1, [], finding, gutter)
            yield from self._excerpt(file, line, list(on_line), finding, gutter)
            before = file, line
        for heading, text in footnotes(finding):
            yield self._paint(f"{gutter} = ", _MARGIN) + plain(f"{heading}: {text}")

    def _excerpt(self, file: str, line: int, labels: list[Label], finding: Finding, gutter: str) -> Iterator[str]:
        text = self._source_line(file, line)
        cut = (
            max(0, min((label.span.column for label in labels), default=0) - _WIDEST // 4) if len(text) > _WIDEST else 0
        )
        text = text[cut : cut + _WIDEST]
        yield (self._paint(f"{line:>{len(gutter)}} | ", _MARGIN) + plain(text.expandtabs(4))).rstrip()
        for label in labels:
            span, is_primary = label.span, label is finding.label
            start = _width(text[: span.column - 1 - cut])
            end = _width(text[: span.end_column - 1 - cut] if span.end_line == line else text)
            mark = ("^" if is_primary else "-") * max(1, end - start)
            painted = self._paint(f"{mark} {label.message}", _COLORS[finding.level] if is_primary else _MARGIN)
            yield self._paint(f"{gutter} | ", _MARGIN) + " " * start + painted
