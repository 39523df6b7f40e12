"""The findings that a team has accepted for now, and the kernels that were proved."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lanelint.config.options import Options
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.text import without_comments
from lanelint.model.findings import Finding, KernelResult, Level, Report, Verdict
from lanelint.model.spans import Span, UsageError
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

    @property
    def places(self) -> set[str]:
        return {"".join(each.split()) for each in self.code}


def _code_at(span: Span, sources: Mapping[str, str]) -> str:
    lines = sources.get(span.file, "").split("\n")[span.line - 1 : span.end_line] or [""]
    lines[-1] = lines[-1][: span.end_column - 1]
    return " ".join(without_comments("\n".join(lines)[span.column - 1 :]).split())


class _Unused:
    """The entries that no finding has claimed. Each covers only one, so that a copy of faulty code is new."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._places: dict[tuple[str, ...], list[set[str]]] = defaultdict(list)  # by file, kernel and rule
        for entry in sorted(entries, key=lambda each: len(each.code)):
            self._places[entry[:3]].append(entry.places)

    def claim_one(self, found: Entry) -> bool:
        """Takes the smallest entry that has all of its places."""
        unused, wanted = self._places[found[:3]], found.places
        for places in unused:
            if wanted <= places:
                unused.remove(places)
                return True
        return False

    def claim_several(self, found: Entry) -> bool:
        """Takes entries that have all of its places between them, as when a rule has come to report them together."""
        unused, wanted = self._places[found[:3]], found.places
        if not wanted <= set().union(*unused):
            return False
        while wanted:
            best = max(unused, key=lambda places: len(places & wanted))
            unused.remove(best)
            wanted -= best
        return True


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


def holds(count: int) -> str:
    return f"the baseline holds {counted(count, 'finding')}"


class Baseline:
    def __init__(self, path: Path, *, may_be_new: bool = False) -> None:
        self.path = path
        self._folder = path.parent.absolute()  # a test may change the working folder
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
        return Path(os.path.relpath(kernel.span.file, self._folder)).as_posix(), kernel.name or ""

    def _entries(self, kernel: KernelResult, sources: Mapping[str, str]) -> list[tuple[Finding, Entry]]:
        """A merged finding has one for each of its parts."""
        entries = []
        for finding in (each for each in kernel.findings if each.level is not Level.NOTE):
            for part in finding.parts or (finding,):
                code = {_code_at(label.span, sources) for label in (part.label, *part.related)}
                entries.append((finding, Entry(*self._key(kernel), part.rule, tuple(sorted(code)))))
        return entries

    def apply(self, report: Report) -> None:
        """Takes the known findings out of the report. A merged one stays whole if any of its parts is new."""
        unused = _Unused(self._findings)
        found = [pair for kernel in report.kernels for pair in self._entries(kernel, report.sources)]
        found = [(finding, entry) for finding, entry in found if not unused.claim_one(entry)]
        new = [finding for finding, entry in found if not unused.claim_several(entry)]
        for at, kernel in enumerate(report.kernels):
            kept = tuple(each for each in kernel.findings if each.level is Level.NOTE or each in new)
            if known := len(kernel.findings) - len(kept):
                report.kernels[at] = replace(kernel, findings=kept, reason=holds(known))

    def lost_proofs(self, report: Report) -> list[KernelResult]:
        """The kernels that were proved, and now are neither that nor faulty."""
        proved = {self._key(each) for each in report.kernels if each.verdict is Verdict.PROVED}
        files = {file for file, _ in self._proved - proved}  # for code that cannot be read, and so has no name
        lost = []
        for kernel in report.kernels:
            if kernel.verdict in (Verdict.TESTED, Verdict.SKIPPED) and kernel.span.file not in report.left_out:
                file, name = key = self._key(kernel)
                if key in self._proved or (not name and file in files):
                    lost.append(kernel)
        return lost

    def update(self, report: Report, files: Mapping[str, Options]) -> int:
        """Keeps what this run says nothing of. Gives the number of entries that it then holds."""
        update_file(self.path, partial(self._updated, report, files))
        return len(self._findings)

    def _updated(self, report: Report, files: Mapping[str, Options], present: bytes | None) -> bytes:
        self._take(present)  # another run may have written it since this one began
        seen = {self._key(each) for each in report.kernels}
        skipped = {self._key(each) for each in report.kernels if each.verdict is Verdict.SKIPPED}

        def stays(file: str, kernel: str, rule: str = "") -> bool:
            options = files.get(path := relative(self._folder / file))
            if options is None or path in report.left_out:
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
