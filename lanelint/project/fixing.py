"""Offers fixes for the findings of a report, and applies them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lanelint.config.options import Options
from lanelint.fix.patches import edited
from lanelint.frontend.source.text import Consulted, digest_of
from lanelint.model.findings import Edit, Finding, Level, Report
from lanelint.model.spans import UsageError
from lanelint.project.inputs import changed_files
from lanelint.project.writing import update_file
from lanelint.rules.fixes import may_have_fix

Checker = Callable[[Mapping[str, Options], Mapping[str, bytes]], Report]  # takes the files, and unsaved contents
_ROUNDS = 20


class Repair(NamedTuple):
    before: bytes
    after: bytes
    fixed: list[Finding]


def to_fix(report: Report, files: Mapping[str, Options], only: Sequence[Finding] | None = None) -> dict[str, Options]:
    """The files to check once more, to find their fixes."""
    wanted: dict[str, list[Finding]] = defaultdict(list)
    for kernel in report.kernels:
        for finding in (each for each in kernel.findings if only is None or each in only):
            if kernel.span.file in files and finding.level is not Level.NOTE and may_have_fix(finding):
                wanted[kernel.span.file].append(finding)
    return {
        file: replace(
            files[file],
            kernels=tuple(dict.fromkeys(each.kernel for each in findings)),
            to_fix=tuple(each.span for each in findings),
        )
        for file, findings in wanted.items()
    }


def take_fixes(report: Report, searched: Report) -> None:
    fixes = {(each.kernel, each.rule, each.span): each.fix for each in searched.findings if each.fix}
    for at, kernel in enumerate(report.kernels):
        findings = (replace(each, fix=fixes.get((each.kernel, each.rule, each.span))) for each in kernel.findings)
        report.kernels[at] = replace(kernel, findings=tuple(findings))


class Repairs:
    """An edit belongs to the exact bytes that were checked: the file's own, and those of all that it includes."""

    def __init__(self, consulted: Mapping[str, Collection[Consulted]]) -> None:
        """`consulted` says for each file what its checks have read, and grows as they run."""
        self._consulted = consulted
        self._written: set[str] = set()
        self.errors: list[str] = []

    def find(self, files: Mapping[str, Options], unsaved: Mapping[str, bytes], check: Checker) -> dict[str, Repair]:
        """Each file's contents with every fix that can be found. `check` must offer fixes. Nothing is written."""
        done: dict[str, Repair] = {}
        for _ in range(_ROUNDS):
            report = check(files, {**unsaved, **{file: each.after for file, each in done.items()}})
            chosen = _independent(report)
            for file, findings in chosen.items():
                try:
                    repair = done.get(file) or self._start(file, unsaved)
                except UsageError as error:
                    self.errors.append(str(error))
                    continue
                edits: list[Edit] = [edit for each in findings if each.fix for edit in each.fix.edits]
                done[file] = Repair(repair.before, edited(repair.after, edits), repair.fixed + findings)
            if not (files := {file: files[file] for file in chosen if file in done}):
                break
        return done

    def _start(self, file: str, unsaved: Mapping[str, bytes]) -> Repair:
        if file in unsaved:
            return Repair(unsaved[file], unsaved[file], [])
        data = None
        with suppress(OSError):
            data = Path(file).read_bytes() if Path(file).is_file() else None
        checked = {each.digest for each in self._consulted[file] if each.path == file and each.digest}
        if data is None or checked != {digest_of(data)}:
            raise _changed(file, file)
        return Repair(data, data, [])

    def confirm(self, file: str) -> None:
        """Raises if anything that its checks read has changed since, other than by these repairs."""
        for each in changed_files(self._consulted[file]):
            if os.path.realpath(each) not in self._written:
                raise _changed(each, file)

    def write(self, file: str, repair: Repair) -> bool:
        """False if another run has just made the same repair."""

        def repaired(present: bytes | None) -> bytes:
            if present not in (repair.before, repair.after):
                raise _changed(file, file)
            return repair.after

        is_written = update_file(Path(file), repaired, lambda: self.confirm(file))
        self._written.add(os.path.realpath(file))
        return is_written


def _changed(changed: str, file: str) -> UsageError:
    return UsageError(f"{changed} changed during the check, so {'it' if changed == file else file} is not fixed")


def _independent(report: Report) -> dict[str, list[Finding]]:
    """Fixes were checked one at a time, so only those inside different kernels are applied together."""
    chosen: dict[str, list[Finding]] = defaultdict(list)
    for kernel in report.kernels:
        if finding := next((each for each in kernel.findings if each.fix), None):
            taken = chosen[kernel.span.file]
            if not taken or not any(each.fix and each.fix.is_shared for each in (finding, *taken)):
                taken.append(finding)
    return chosen
