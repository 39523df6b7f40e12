"""A kernel's verdict on one target: that of the attempt with the fewest findings."""

from __future__ import annotations

import math
import shlex
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from lanelint.analysis.domains.dependence import Dependence
from lanelint.analysis.smt.solver import OutOfTime
from lanelint.check.attempt import Attempt
from lanelint.check.case import Case
from lanelint.check.evidence import Evidence
from lanelint.check.grid_waits import GridWaits
from lanelint.check.limits import past_limits, unfenced_barriers
from lanelint.check.readings import Readings
from lanelint.load.jobs import Job, skipped
from lanelint.model.findings import Finding, KernelResult, Level
from lanelint.model.launch import Scenario
from lanelint.model.spans import Span, UsageError
from lanelint.rules.describe import sizes

OUT_OF_TIME = "the time limit for the file was reached; --timeout raises it"
_USUAL_GROUP = 256
_MEMORY_RULES = ("out-of-bounds", "uninitialized-read")


def judge(job: Job, deadline: float) -> KernelResult:
    if time.monotonic() > deadline:
        return replace(skipped(job.kernel.name, job.kernel.span, OUT_OF_TIME), target=job.target.name)
    dependence = Dependence(job.kernel)
    case = Case(job, job.target, dependence, Readings(job, dependence, job.target), deadline)
    result = _judged(case)
    job.efforts.append(case.effort)
    return result


def _judged(case: Case) -> KernelResult:
    job, deadline = case.job, case.deadline
    findings: list[Finding] = []
    reasons: list[str] = []
    attempts: list[Attempt] = []
    try:
        chosen = _strictly(case, attempts) if job.options.strict else _kindly(case, attempts)
    except OutOfTime:
        if not any(each.is_possible for each in attempts):
            return replace(skipped(job.kernel.name, job.kernel.span, OUT_OF_TIME), target=job.target.name)
        # A fault stands only if no reading that is still to be tried could excuse it.
        chosen = attempts if job.options.strict or job.local_size else []
        reasons.append(OUT_OF_TIME)
    if job.facts.assumptions and all(each.is_contradictory for each in attempts):
        raise UsageError(f"no launch and arguments of `{job.kernel.name}` meet what is declared and assumed")
    if chosen and not any(each.is_possible for each in attempts) and (broken := chosen[0].broken):
        cause = f"no inputs were found that meet `{broken.text}` on line {broken.site.span.line}; --arg can give them"
        return replace(skipped(job.kernel.name, job.kernel.span, cause), target=job.target.name)
    for attempt in chosen:
        findings += [_with_level(each, case, attempts) for each in attempt.evidence] + attempt.notes
        if attempt.reason:
            reasons.append("; ".join([attempt.reason, *islice(unfenced_barriers(job), 1)]))
    if chosen:
        launch = chosen[0].reading.launch
        findings += job.findings([*job.launch_hazards(launch), *past_limits(job)], Scenario(launch), job.target)
        waits = GridWaits(case, chosen[0])
        try:
            waits.check()
        except OutOfTime:
            reasons.append(OUT_OF_TIME)
        findings += waits.findings
        reasons += waits.reasons
    if job.large_arguments and chosen and chosen[0].has_unseen_barriers:
        findings += _with_smaller_arguments(
            job, deadline, {each.span for each in findings if each.level is not Level.NOTE}
        )
    return job.result(findings, next(iter(reasons), None), () if reasons else chosen[0].assumptions)


def _with_smaller_arguments(job: Job, deadline: float, known: Collection[Span]) -> list[Finding]:
    """The divergent barriers that the host's own sizes take too long to reach. The last group stays as full."""
    unit = math.lcm(job.target.wave_size, *job.local_size or (_USUAL_GROUP,))
    smaller = {name: job.given.scalars[name] % unit + 2 * unit for name in job.large_arguments}
    given = replace(job.given, scalars=job.given.scalars | smaller)
    result = judge(replace(job, given=given, large_arguments=()), deadline)
    guess = f"this was reproduced with a smaller {' and '.join(smaller)} than the host code passes"
    faults = (each for each in result.findings if each.rule == "divergent-barrier" and each.level is not Level.NOTE)
    return [replace(each, level=Level.WARNING, guess=guess) for each in faults if each.span not in known]


def _strictly(case: Case, attempts: list[Attempt]) -> list[Attempt]:
    """Every reading counts."""
    for reading in case.readings.launches(case.solver):
        attempts.append(attempt := Attempt(case, reading))
        attempt.try_usual_inputs()
        attempt.finish()
    return [each for each in attempts if each.is_possible] or attempts[:1]


def _kindly(case: Case, attempts: list[Attempt]) -> list[Attempt]:
    """One reading that runs the code without a fault excuses the kernel."""
    best: Attempt | None = None
    for reading in case.readings.launches(case.solver):
        if reading.is_last_resort and best and not _has_overrun(best):
            break
        attempts.append(attempt := Attempt(case, reading))
        attempt.try_usual_inputs()
        if best:
            attempt.try_arguments_of(best)
        if best is None or _is_better(attempt, best):
            attempt.finish()
        if attempt.is_possible and (best is None or _is_better(attempt, best)):
            best = attempt
        if best and not best.evidence and not best.is_cramped:
            break
    return [best or attempts[0]]


def _has_overrun(attempt: Attempt) -> bool:
    return attempt.is_cramped or any(each.finding.rule == "out-of-bounds" for each in attempt.evidence)


def _exercises(attempt: Attempt, evidence: Sequence[Evidence]) -> bool:
    return all(attempt.reached >= each.statements for each in evidence)


def _is_better(attempt: Attempt, best: Attempt) -> bool:
    """A group too large for its arrays, or too small to fill them, is a worse reading than any other."""
    is_misfit = attempt.is_cramped or (attempt.leaves_gaps and not best.leaves_gaps)
    if not _exercises(attempt, best.evidence) or (is_misfit and not _has_overrun(best)):
        return False
    is_faulty_otherwise = attempt.is_cramped or any(each.finding.rule in _MEMORY_RULES for each in attempt.evidence)
    fewer = {each.key for each in attempt.evidence} < {each.key for each in best.evidence}
    return fewer or (_has_overrun(best) and not is_faulty_otherwise)


def _with_level(evidence: Evidence, case: Case, attempts: Sequence[Attempt]) -> Finding:
    """A finding is a warning if it rests on a guess."""
    job, launch = case.job, evidence.scenario.launch
    guesses = {f"{name}={evidence.scenario.scalars[name]}": ["--arg", f"{name}=..."] for name in evidence.guessed}
    others = [each for each in attempts if each.is_possible and _exercises(each, [evidence])]
    is_general = all(any(each.key == evidence.key for each in other.evidence) for other in others)
    if not job.local_size and (not is_general or evidence.finding.rule in _MEMORY_RULES):
        guesses[f"a local size of {sizes(launch.local_size, launch.dimensions)}"] = ["--local-size", "..."]
    if evidence.spans_groups and not case.readings.grid_is_declared and not case.readings.questions.group_axes:
        guesses["several groups"] = ["--num-groups", "..."]
    doubts = []
    if guesses:
        directive = shlex.join(word for words in guesses.values() for word in words)
        doubts.append(f"this rests on guessing {' and '.join(guesses)}; settle it with `// lanelint: {directive}`")
    for line in sorted(evidence.scenario.waived):
        doubts.append(f"the data broke the assertion on line {line}, but this fault does not depend on that data")
    return replace(evidence.finding, level=Level.WARNING, guess="; ".join(doubts)) if doubts else evidence.finding
