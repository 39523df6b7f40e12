"""From a kernel's findings on one target to its verdict there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lanelint.config.directives import Directives
from lanelint.config.options import Options
from lanelint.model.findings import Finding, KernelResult, Level, Verdict
from lanelint.rules import distinct
from lanelint.rules.joining import narrowed


def is_ignored(finding: Finding, options: Options, directives: Directives) -> bool:
    return not _heeded_parts(finding, options, directives)


def _heeded_parts(finding: Finding, options: Options, directives: Directives) -> list[Finding]:
    """An ignore covers the rule that it names and the array on its line, and no other part of a joined finding."""
    return [
        part
        for part in finding.parts or [finding]
        if part.rule not in options.ignored and not (options.heeds_ignores and directives.silences(part))
    ]


def result_of(
    blank: KernelResult,
    findings: Sequence[Finding],
    reason: str | None,
    assumptions: Sequence[str],
    options: Options,
    directives: Directives,
) -> KernelResult:
    """`blank` names the kernel and the target. With no `reason`, a kernel that has no finding is proved."""
    kept = [narrowed(each, parts) for each in distinct(findings) if (parts := _heeded_parts(each, options, directives))]
    shown = tuple(each for each in kept if options.notes or each.level is not Level.NOTE)
    if any(each.level is not Level.NOTE for each in kept):
        return replace(blank, verdict=Verdict.FAULTY, findings=shown)
    verdict = Verdict.TESTED if reason else Verdict.PROVED
    return replace(blank, verdict=verdict, reason=reason, assumptions=tuple(dict.fromkeys(assumptions)), findings=shown)
