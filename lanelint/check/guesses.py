"""Where the source itself had to be guessed at, a fault stands only if another guess shows it too."""

from __future__ import annotations

import math
from dataclasses import replace

from lanelint.analysis.contract.launches import Questions
from lanelint.check.verdict import judge
from lanelint.frontend.source.paths import language_of
from lanelint.load.jobs import Job
from lanelint.model import ir, walk
from lanelint.model.findings import Finding, KernelResult, Level, Verdict

_WIDE_WAVE = 64
_INTEL_WAVES = 16, 8
_DIVERGENCE = "divergent-barrier"
# Whether these hold depends on the very sizes and statements that are not known.
_ABOUT_SIZES = ("out-of-bounds", "uninitialized-read", "resource-limit", "launch-size")


def judge_with_guesses(job: Job, deadline: float) -> KernelResult:
    result = judge(job, deadline)
    if result.verdict is not Verdict.FAULTY:
        return result
    findings = list(result.findings)
    if job.guesses or job.kernel.is_guessed:
        findings = [_doubted(each) if each.rule in _ABOUT_SIZES else each for each in findings]
        if _faults(findings) and (rival := job.rival()):
            findings = _confirmed(findings, judge(replace(rival, efforts=job.efforts), deadline))
    if _faults(findings) and _may_need_wide_waves(job, findings):
        findings = _on_other_waves(job, _WIDE_WAVE, findings, deadline)
    for size in _INTEL_WAVES if _may_need_narrow_waves(job) else ():
        findings = _on_other_waves(job, size, findings, deadline) if _faults(findings) else findings
    findings = [_with_guesses(each, job) for each in findings if job.options.notes or each.level is not Level.NOTE]
    if _faults(findings):
        return replace(result, findings=tuple(findings), assumptions=job.premises)
    return job.result(findings, "a fault shows only under some guesses at what the host defines")


def _is_wave_size_open(job: Job) -> bool:
    """OpenCL and HIP leave it to the device."""
    return language_of(job.file, job.options.language) in ("opencl", "hip") and not (
        job.target.wave_sizes or job.facts.wave_size or job.options.strict or job.kernel.is_guessed
    )


def _may_need_narrow_waves(job: Job) -> bool:
    meetings = (each for each in walk.statements(job.kernel.body) if isinstance(each, ir.Barrier))
    return _is_wave_size_open(job) and any(each.name.startswith("intel_") for each in meetings)


def _may_need_wide_waves(job: Job, findings: list[Finding]) -> bool:
    # Only the size of an array can say that the whole group is one sub-group.
    has_several = not job.local_size or math.prod(job.local_size) > _WIDE_WAVE
    is_likely = has_several or any(each.rule == "out-of-bounds" for each in findings)
    is_narrow = _is_wave_size_open(job) and job.target.wave_size < _WIDE_WAVE
    return is_narrow and is_likely and Questions(job.kernel).uses_waves


def _on_other_waves(job: Job, size: int, findings: list[Finding], deadline: float) -> list[Finding]:
    """What stands, in the words of the size of wave that leaves fewer faults."""
    target, facts = job.target._replace(wave_size=size), replace(job.facts, wave_size=size)
    other = judge(replace(job, target=target, facts=facts), deadline)
    findings = _confirmed(findings, other)
    lines = {line for each in _faults(findings) for line in _lines(each)}
    same = [each for each in _faults(list(other.findings)) if _lines(each) & lines]
    is_sound = all(each.rule != _DIVERGENCE for each in _faults(list(other.findings)))
    return same if is_sound and 0 < len(same) < len(_faults(findings)) else findings


def _confirmed(findings: list[Finding], second: KernelResult) -> list[Finding]:
    """A guess under which a barrier diverges is no sound program, so it excuses no race."""
    others = _faults(list(second.findings))
    shown = {line for each in others for line in _lines(each)}
    excuses_races = all(each.rule != _DIVERGENCE for each in others)

    def stands(finding: Finding) -> bool:
        return bool(_lines(finding) & shown) or not (excuses_races or finding.rule == _DIVERGENCE)

    return [each if stands(each) else _doubted(each) for each in findings]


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
