"""Where the source itself had to be guessed at, a fault stands only if another guess shows it too."""

from __future__ import annotations

from dataclasses import replace

from lanelint.model.findings import Finding, KernelResult, Level, Verdict
from lanelint.pipeline.jobs import Job
from lanelint.pipeline.verdict import judge

# Whether these hold depends on the very sizes and statements that are not known.
_ABOUT_SIZES = ("out-of-bounds", "uninitialized-read", "resource-limit", "launch-size")


def judge_with_guesses(job: Job, deadline: float) -> KernelResult:
    result = judge(job, deadline)
    if result.verdict is not Verdict.FAULTY:
        return result
    findings = list(result.findings)
    if job.guesses or job.kernel.is_guessed:
        findings = [_doubted(each) if each.rule in _ABOUT_SIZES else each for each in findings]
        if (
            _faults(findings)
            and (rival := job.rival())
            and (second := judge(rival, deadline)).verdict is not Verdict.SKIPPED
        ):
            shown = {line for each in _faults(list(second.findings)) for line in _lines(each)}
            findings = [each if _lines(each) & shown else _doubted(each) for each in findings]
    findings = [_with_guesses(each, job) for each in findings if job.options.notes or each.level is not Level.NOTE]
    if _faults(findings):
        return replace(result, findings=tuple(findings), assumptions=job.premises)
    return job.result(findings, "a fault shows only under some guesses at what the host defines")


def _faults(findings: list[Finding]) -> list[Finding]:
    return [each for each in findings if each.level is not Level.NOTE]


def _lines(finding: Finding) -> set[tuple[str, int]]:
    return {label.span[:2] for label in (finding.label, *finding.related[:1])}


def _doubted(finding: Finding) -> Finding:
    return replace(finding, level=Level.NOTE, guess="only under some guesses at what the host defines")


def _with_guesses(finding: Finding, job: Job) -> Finding:
    clauses = [f"in the configuration {' '.join(f'-D {each}' for each in job.configuration)}"] * bool(job.configuration)
    clauses += [f"this rests on guessing {', '.join(job.guesses)}; settle it with -D or a launch"] * bool(job.guesses)
    if not clauses or finding.level is Level.NOTE:
        return finding
    return replace(finding, level=Level.WARNING, guess="; ".join(filter(None, (*clauses, finding.guess))))
