"""A header's helpers are checked through the kernels that include it, as they are saved."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from lanelint.check.places import with_spans
from lanelint.frontend.source.includers import includers_of, is_header
from lanelint.frontend.source.repository import forget_repositories
from lanelint.frontend.source.text import decode, read_source
from lanelint.model.findings import Finding, Report
from lanelint.model.spans import SourceError, Span
from lanelint.project.files import is_kernel_file


def is_saved_header(file: str, data: bytes) -> bool:
    with suppress(SourceError):
        return is_header(file) and Path(file).is_file() and read_source(file) == decode(data, file)
    return False


def includers_with_kernels(header: str) -> list[str]:
    forget_repositories()
    return [each for each in includers_of([header]) if is_kernel_file(Path(each))]


def findings_in(header: str, report: Report) -> list[Finding]:
    """Those that are in the header, as a race is if either access is."""
    real = os.path.realpath(header)

    def renamed(span: Span) -> Span:
        return span._replace(file=header) if os.path.realpath(span.file) == real else span

    return [
        each
        for each in with_spans(report.findings, renamed)
        if any(label.span.file == header for label in (each.label, *each.related[: bool(each.collision)]))
    ]
