"""Offers fixes for the findings of a report, and applies them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lanelint.model.findings import Edit, Finding, Level, Report
from lanelint.model.spans import UsageError
from lanelint.pipeline.files import replacing
from lanelint.pipeline.options import Options
from lanelint.pipeline.patches import edited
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


def repairs(files: Mapping[str, Options], unsaved: Mapping[str, bytes], check: Checker) -> dict[str, Repair]:
    """Each file's contents with every fix that can be found. `check` must offer fixes. Nothing is written."""
    done: dict[str, Repair] = {}
    for _ in range(_ROUNDS):
        report = check(files, {**unsaved, **{file: each.after for file, each in done.items()}})
        chosen = _independent(report)
        for file, findings in chosen.items():
            if file not in done:
                data = unsaved[file] if file in unsaved else Path(file).read_bytes()
                done[file] = Repair(data, data, [])
            edits: list[Edit] = [edit for each in findings if each.fix for edit in each.fix.edits]
            done[file] = Repair(done[file].before, edited(done[file].after, edits), done[file].fixed + findings)
        if not (files := {file: files[file] for file in chosen}):
            break
    return done


def _independent(report: Report) -> dict[str, list[Finding]]:
    """Fixes were checked one at a time, so only those inside different kernels are applied together."""
    chosen: dict[str, list[Finding]] = defaultdict(list)
    for kernel in report.kernels:
        if finding := next((each for each in kernel.findings if each.fix), None):
            taken = chosen[kernel.span.file]
            if not taken or not any(each.fix and each.fix.is_shared for each in (finding, *taken)):
                taken.append(finding)
    return chosen


def write_repair(file: str, repair: Repair) -> None:
    path = Path(file)
    if path.read_bytes() != repair.before:
        raise UsageError(f"{file} changed during the check, so it is not fixed")
    if not os.access(path, os.W_OK):
        raise UsageError(f"{file} is read-only, so it is not fixed")
    with replacing(path) as draft:
        draft.write(repair.after)
