"""Findings as GitHub's workflow commands, and as GitLab's code quality report."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lanelint.model.findings import Level, Report, Verdict
from lanelint.model.spans import Span
from lanelint.reports.terminal import plain
from lanelint.reports.wording import skip_notice, story, summary, usual_notice

_COMMANDS = {Level.ERROR: "error", Level.WARNING: "warning", Level.NOTE: "notice"}
_SEVERITIES = {Level.ERROR: "critical", Level.WARNING: "major", Level.NOTE: "info"}
_IN_MESSAGES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})


class _Annotation(NamedTuple):
    name: str
    level: Level
    span: Span
    kernel: str
    lines: list[str]


def path_in_repository(file: str) -> str:
    """From the root of the working folder's repository, with links resolved, as code hosts want it."""
    here = Path.cwd()
    root = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
    return Path(os.path.relpath(os.path.realpath(file), root)).as_posix()


def _annotations(report: Report) -> Iterator[_Annotation]:
    yield from (_Annotation(each.rule, each.level, each.span, each.kernel, story(each)) for each in report.findings)
    for kernel in report.kernels:
        if kernel.verdict is Verdict.SKIPPED:
            yield _Annotation("skipped", Level.NOTE, kernel.span, kernel.name or "", [skip_notice(kernel)])


def github(report: Report) -> str:
    commands = []
    for name, level, span, kernel, lines in _annotations(report):
        columns = {"col": span.column, "endColumn": span.end_column} if span.line == span.end_line else {}
        title = f"lanelint ({name})" + f" in {kernel}" * bool(kernel)
        place = {"file": path_in_repository(span.file), "line": span.line, "endLine": span.end_line, **columns}
        listed = ",".join(
            f"{key}={str(value).translate(_IN_PROPERTIES)}" for key, value in {"title": title, **place}.items()
        )
        message = "\n".join(lines).translate(_IN_MESSAGES)
        commands.append(plain(f"::{_COMMANDS[level]} {listed}::{message}"))
    return "".join(f"{line}\n" for line in (*commands, usual_notice(report), summary(report)) if line)


def gitlab(report: Report) -> str:
    issues, seen = [], Counter[object]()
    for name, level, span, kernel, lines in _annotations(report):
        # With no line number in it, a fingerprint stays when code moves.
        code = report.sources.get(span.file, "").split("\n")[span.line - 1 : span.line]
        gist = (path := path_in_repository(span.file)), kernel, name, "".join("".join(code).split())
        seen[gist] += 1
        issue = {
            "check_name": name,
            "description": f"{name}: {'; '.join(lines)}",
            "severity": _SEVERITIES[level],
            "fingerprint": hashlib.sha256(ascii((gist, seen[gist])).encode()).hexdigest(),
            "location": {"path": path, "lines": {"begin": span.line, "end": span.end_line}},
        }
        issues.append(issue)
    return json.dumps(issues, indent=2) + "\n"
