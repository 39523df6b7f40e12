"""Turns a checked job into its result. The rules see each fault once, here."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from lanelint.analysis.proof.prover import Failure
from lanelint.check.levels import Guess, describe
from lanelint.check.limits import local_use
from lanelint.check.outcome import Checked, Confirmed
from lanelint.load.jobs import Job, skipped
from lanelint.model import ir
from lanelint.model.findings import Finding, KernelResult, Label, Level, Verdict
from lanelint.model.hardware import OversizedAxis, OversizedGroup, TooManyRegisters, TooMuchLocal
from lanelint.model.hazards import BadLaunch, Hazard
from lanelint.model.targets.occupancy import occupancy_of
from lanelint.rules import divergent_barrier, global_race, local_race

_MOST_NAMED = 3
_ABOUT_SIZES = (BadLaunch, OversizedAxis, OversizedGroup, TooManyRegisters, TooMuchLocal)


def result_of(checked: Checked) -> KernelResult:
    job = checked.job
    if checked.skipped:
        result = skipped(job.kernel.name, job.kernel.span, checked.skipped.text)
        return replace(result, target=job.target.name, cause=checked.skipped.cause)
    findings = [*_faults(checked), *_remarks(checked), *checked.findings]
    findings = [_with_source_guesses(each, job) for each in findings]
    if job.options.notes:
        findings += _notes(checked, findings)
    reason = next(iter(checked.reasons), None)
    result = job.result(findings, reason and reason.text, () if reason else checked.assumptions)
    size = math.prod(job.local_size) if job.local_size else None
    result = replace(result, occupancy=occupancy_of(job.target, size, local_use(job).total))
    if result.verdict is Verdict.FAULTY:
        return replace(result, assumptions=job.premises)
    return replace(result, cause=reason and reason.cause)


def _faults(checked: Checked) -> Iterator[Finding]:
    """The faults of one replay are rendered together, since several may have one cause."""
    job = checked.job
    by_scenario: dict[int, list[Confirmed]] = {}
    for each in checked.confirmed:
        by_scenario.setdefault(id(each.fault.scenario), []).append(each)
    for group in by_scenario.values():
        hazards = [hazard for each in group for hazard in each.fault.hazards]
        for finding in job.findings(hazards, group[0].fault.scenario, job.target):
            guesses = _fewest_guesses(finding, group)
            is_guessed = guesses and finding.level is not Level.NOTE
            yield replace(finding, level=Level.WARNING, guess=describe(guesses)) if is_guessed else finding


def _fewest_guesses(finding: Finding, group: list[Confirmed]) -> list[Guess]:
    """One fault that needs no guess is enough for an error."""
    own = [each for each in group if any(site.span == finding.span for site in each.fault.sites)]
    return min((each.guesses for each in own or group), key=len)


def _remarks(checked: Checked) -> Iterator[Finding]:
    job = checked.job
    is_guessed = job.guesses or job.kernel.is_guessed
    for scenario, hazards in checked.remarks:
        doubtful: list[Hazard] = [each for each in hazards if is_guessed and isinstance(each, _ABOUT_SIZES)]
        yield from job.findings([each for each in hazards if each not in doubtful], scenario, job.target)
        for finding in job.findings(doubtful, scenario, job.target):
            yield replace(finding, level=Level.NOTE, guess="only under some guesses at what the host defines")


def _notes(checked: Checked, findings: list[Finding]) -> Iterator[Finding]:
    job = checked.job
    places = {label.span for each in findings for label in (each.label, *each.related)}
    for fault, why in checked.dismissed:
        for finding in job.findings(fault.hazards, fault.scenario, job.target):
            places.add(finding.span)
            yield replace(finding, level=Level.NOTE, guess=why)
    faulty = {subject for each in checked.confirmed for subject in (each.fault.object, *each.fault.barriers)}
    for failure in checked.suspicions:
        obligation = failure.obligation
        if (
            obligation
            and obligation.subject not in faulty
            and places.isdisjoint(each.span for each in obligation.sites)
        ):
            yield _suspicion(failure, job)


def _suspicion(failure: Failure, job: Job) -> Finding:
    assert failure.obligation
    subject = failure.obligation.subject
    if isinstance(subject, ir.MemoryObject):
        rule = local_race.NAME if subject.space is ir.Space.LOCAL else global_race.NAME
    else:
        rule = divergent_barrier.NAME
    first, *rest = (Label(site.span, "not proved safe") for site in dict.fromkeys(failure.obligation.sites))
    message = f"{failure.reason.text}, but no replay showed a fault"
    return Finding(rule, Level.NOTE, message, first, tuple(rest), kernel=job.kernel.name, targets=(job.target.name,))


def _with_source_guesses(finding: Finding, job: Job) -> Finding:
    texts = []
    if job.configuration:
        texts.append(f"in the configuration {' '.join(f'-D {each}' for each in job.configuration)}")
    if guesses := job.guesses_near(finding):
        more = f" and {len(guesses) - _MOST_NAMED} more" if len(guesses) > _MOST_NAMED else ""
        remedy = "--instance" if all("<" in each for each in guesses) else "-D or a launch"
        texts.append(f"this rests on guessing {', '.join(guesses[:_MOST_NAMED])}{more}; settle it with {remedy}")
        finding = replace(finding, guess=finding.guess and finding.guess.replace("this rests", "it also rests", 1))
    if not texts or finding.level is Level.NOTE:
        return finding
    return replace(finding, level=Level.WARNING, guess="; ".join(filter(None, (*texts, finding.guess))))
