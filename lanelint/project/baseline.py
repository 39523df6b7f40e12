"""The findings that a team has accepted for now, and the kernels that were proved."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lanelint.config.options import Options
from lanelint.frontend.source.includers import LEFT_OUT
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.text import without_comments
from lanelint.model.findings import Finding, KernelResult, Level, Report, Verdict
from lanelint.model.spans import UsageError
from lanelint.project.writing import update_file
from lanelint.rules.describe import counted

FORMAT_VERSION = 1
DEFAULT_NAME = "lanelint-baseline.json"


class Entry(NamedTuple):
    """A finding is known by the code that it points at, so its lines may move and be indented anew."""

    file: str
    kernel: str
    rule: str
    code: tuple[str, ...]

    def covers(self, other: Entry) -> bool:
        return self[:3] == other[:3] and set(map(_squeezed, other.code)) <= set(map(_squeezed, self.code))


def _squeezed(code: str) -> str:
    return "".join(code.split())


def _strings(*values: object) -> Any:
    if not all(isinstance(each, str) for each in values):
        raise ValueError(f"expected strings, not {values!r}")
    return values


def _problem(error: Exception, data: bytes) -> str:
    if (marker := (b"\n" + data).find(b"\n<<<<<<<")) >= 0:
        line = data[:marker].count(b"\n") + 1
        return f"line {line} starts a merge conflict; keep either side, then run --update-baseline"
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    if isinstance(error, TypeError):
        return "expected an object with `version`, and with lists of objects under `findings` and `proved`"
    return str(error)


class Baseline:
    def __init__(self, path: Path, *, may_be_new: bool = False) -> None:
        self.path = path
        try:
            self._take(path.read_bytes())
        except FileNotFoundError:
            if not may_be_new:
                raise UsageError(f"{path}: no such baseline; --update-baseline writes it") from None
            self._take(None)
        except OSError as error:
            raise UsageError(f"{path}: cannot read the baseline: {error.strerror}") from None

    def _take(self, data: bytes | None) -> None:
        self._findings: list[Entry] = []
        self._proved: set[tuple[str, str]] = set()
        if data is None:
            return
        try:
            stored = json.loads(data)
            if stored["version"] != FORMAT_VERSION:
                raise UsageError(f"{self.path}: this release reads baselines of version {FORMAT_VERSION} only")
            for each in stored["findings"]:
                file, kernel, rule, *code = _strings(each["file"], each["kernel"], each["rule"], *each["code"])
                self._findings.append(Entry(file, kernel, rule, tuple(code)))
            self._proved = {_strings(each["file"], each["kernel"]) for each in stored["proved"]}
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise UsageError(f"{self.path}: this is no baseline: {_problem(error, data)}") from None

    def _key(self, kernel: KernelResult) -> tuple[str, str]:
        """Paths start from the baseline, so it serves any working folder."""
        return Path(os.path.relpath(kernel.span.file, self.path.parent)).as_posix(), kernel.name or ""

    def _entries(self, kernel: KernelResult, sources: Mapping[str, str]) -> list[tuple[Finding, Entry]]:
        entries = []
        for finding in (each for each in kernel.findings if each.level is not Level.NOTE):
            code = set()
            for span in (each.span for each in (finding.label, *finding.related)):
                lines = sources.get(span.file, "").split("\n")[span.line - 1 : span.end_line] or [""]
                lines[-1] = lines[-1][: span.end_column - 1]
                code.add(" ".join(without_comments("\n".join(lines)[span.column - 1 :]).split()))
            entries.append((finding, Entry(*self._key(kernel), finding.rule, tuple(sorted(code)))))
        return entries

    def apply(self, report: Report) -> list[KernelResult]:
        """Takes the known findings out of the report. Gives the kernels that were proved and no longer are."""
        unused, lost = sorted(self._findings, key=lambda each: len(each.code)), []
        proved = {self._key(each) for each in report.kernels if each.verdict is Verdict.PROVED}
        for at, kernel in enumerate(report.kernels):
            known = []
            for finding, entry in self._entries(kernel, report.sources):
                if match := next((each for each in unused if each.covers(entry)), None):
                    unused.remove(match)
                    known.append(finding)
            if known:
                findings = tuple(each for each in kernel.findings if each not in known)
                reason = f"the baseline holds {counted(len(known), 'finding')}"
                report.kernels[at] = replace(kernel, findings=findings, reason=reason)
            file, name = key = self._key(kernel)
            was_proved = key in self._proved if name else any(each[0] == file for each in self._proved - proved)
            if was_proved and kernel.verdict in (Verdict.TESTED, Verdict.SKIPPED) and kernel.reason != LEFT_OUT:
                lost.append(kernel)
        return lost

    def update(self, report: Report, files: Mapping[str, Options]) -> int:
        """Keeps what this run says nothing of. Gives the number of findings that it then holds."""
        update_file(self.path, partial(self._updated, report, files))
        return len(self._findings)

    def _updated(self, report: Report, files: Mapping[str, Options], present: bytes | None) -> bytes:
        self._take(present)  # another run may have written it since this one began
        seen = {self._key(each) for each in report.kernels}
        skipped = {self._key(each) for each in report.kernels if each.verdict is Verdict.SKIPPED}

        def stays(file: str, kernel: str, rule: str = "") -> bool:
            options = files.get(path := relative(self.path.parent / file))
            if options is None:
                return not _is_gone(path) and (file, kernel) not in seen
            is_unread = bool({(file, kernel), (file, "")} & skipped) and bool(rule)
            return is_unread or rule in options.ignored or bool(options.kernels and kernel not in options.kernels)

        self._findings = [each for each in self._findings if stays(*each[:3])]
        self._findings += (entry for each in report.kernels for _, entry in self._entries(each, report.sources))
        unproved = {self._key(each) for each in report.kernels if each.verdict is not Verdict.PROVED}
        self._proved = {each for each in self._proved if stays(*each)} | (seen - unproved)
        document = {
            "version": FORMAT_VERSION,
            "findings": [each._asdict() for each in sorted(self._findings)],
            "proved": [{"file": file, "kernel": kernel} for file, kernel in sorted(self._proved)],
        }
        return json.dumps(document, indent=2).encode() + b"\n"


def _is_gone(file: str) -> bool:
    """One in a folder that is closed to us may well be there."""
    try:
        Path(file).stat()
    except (OSError, ValueError) as error:
        return not isinstance(error, PermissionError)
    return False
