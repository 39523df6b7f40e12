"""The check of one job, from top to bottom."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from itertools import islice

from lanelint.analysis.contract.clauses.made_up_caller import steering_arguments
from lanelint.analysis.contract.clauses.wave_width import other_widths
from lanelint.analysis.smt.solver import OutOfTime
from lanelint.check.context import Context
from lanelint.check.grid_waits import GridWaits
from lanelint.check.levels import Guess, guesses_behind
from lanelint.check.limits import past_limits, unfenced_barriers
from lanelint.check.outcome import Checked, Confirmed
from lanelint.check.rendering import result_of
from lanelint.check.search import Search
from lanelint.check.shapes import Shapes
from lanelint.frontend.source.paths import language_of
from lanelint.load.jobs import Job
from lanelint.model import ir
from lanelint.model.assumptions import BY_HOST
from lanelint.model.faults import Kind
from lanelint.model.findings import KernelResult
from lanelint.model.launch import Scenario
from lanelint.model.reasons import OUT_OF_TIME, Cause, Reason
from lanelint.model.spans import UsageError, line_of

_USUAL_GROUP = 256


def check_job(job: Job, deadline: float) -> KernelResult:
    # 1. Search the launches that fit the kernel, and triage each fault against the contract.
    checked = _check(job, deadline)
    if checked.skipped and checked.skipped.cause is Cause.NO_INPUTS and (plainer := _without_host_conditions(job)):
        checked = _check(job := plainer, deadline)

    # 2. Where the source itself was guessed at, try the faults under the other guess.
    if checked.confirmed and (job.guesses or job.kernel.is_guessed) and (rival := job.rival()):
        other = _check(replace(rival, efforts=job.efforts, is_lean=job.is_lean), deadline)
        if job.kernel.is_guessed or not other.is_other_code_than(checked):
            checked.compare_with(other, "what the host defines")

    # 3. And on the other widths of wave that the language allows.
    for width in _other_widths(checked):
        if checked.confirmed:
            target, facts = job.target._replace(wave_size=width), replace(job.facts, wave_size=width)
            other = _check(replace(job, target=target, facts=facts), deadline)
            checked.compare_with(other, "the width of a wave")
            checked = other if other.explains(checked) else checked

    # 4. Only now do faults become findings.
    return result_of(checked)


def _check(job: Job, deadline: float) -> Checked:
    checked = Checked(job)
    if time.monotonic() > deadline:
        checked.skipped = OUT_OF_TIME
        return checked
    context = Context(job, deadline)
    shapes = Shapes(context)
    try:
        chosen = shapes.search_all() if job.options.strict else [shapes.search_best()]
    except OutOfTime:
        # A fault stands only if no launch that is still to be tried could excuse it.
        chosen = shapes.searches if job.options.strict or job.local_size else []
        checked.reasons.append(OUT_OF_TIME)
    job.efforts.append(context.effort)
    if not any(each.is_possible for each in shapes.searches):
        checked.skipped = OUT_OF_TIME if checked.reasons else _why_nothing_ran(context, shapes.searches)
        return checked

    for search in chosen:
        checked.add(search.found)
        for ruling in (*search.found.standing, *search.found.ignored):
            checked.confirmed.append(Confirmed(ruling.suspect.fault, guesses_behind(ruling, search, shapes, context)))
        if reason := search.found.reason:
            checked.reasons += [reason.adding(each) for each in islice(unfenced_barriers(job), 1)] or [reason]
    if names := steering_arguments(context.caller):
        text = f"no kernel here calls it, and a caller may give each thread another `{names[0]}`"
        checked.reasons.append(Reason(Cause.UNPROVED, text))
    if chosen:
        _check_hardware(checked, context, chosen[0])
        if job.large_arguments and _has_unseen_barriers(context, chosen[0]):
            checked.confirmed += _with_smaller_arguments(checked, deadline)
    return checked


def _without_host_conditions(job: Job) -> Job | None:
    """They may be at odds with a guess, and a kernel is better checked for too many launches than for none."""
    body = [each for each in job.kernel.body if not (isinstance(each, ir.Assume) and each.text.endswith(BY_HOST))]
    return replace(job, kernel=replace(job.kernel, body=body)) if len(body) < len(job.kernel.body) else None


def _why_nothing_ran(context: Context, searches: list[Search]) -> Reason:
    job, broken = context.job, [each for search in searches for each in search.broken]
    is_launch_declared = job.local_size and context.scenarios.grid_is_declared
    is_refuted = is_launch_declared and any(
        all(isinstance(origin, ir.Query) for origin in context.dependence.of_inputs(each)) for each in broken
    )
    if job.facts.assumptions and (
        is_refuted or all(each.contract and each.contract.is_contradictory for each in searches)
    ):
        raise UsageError(f"no launch and arguments of `{job.kernel.name}` meet what is declared and assumed")
    where = f"`{broken[0].text}` on {line_of(broken[0].site.span, job.kernel.span.file)}"
    return Reason(Cause.NO_INPUTS, f"no inputs were found that meet {where}; --arg can give them")


def _check_hardware(checked: Checked, context: Context, search: Search) -> None:
    job = context.job
    checked.remarks.append((Scenario(search.launch), [*job.launch_hazards(search.launch), *past_limits(job)]))
    waits = GridWaits(context, search)
    try:
        waits.check()
    except OutOfTime:
        checked.reasons.append(OUT_OF_TIME)
    checked.findings += waits.findings
    checked.reasons += (Reason(Cause.UNPROVED, each) for each in waits.reasons)


def _has_unseen_barriers(context: Context, search: Search) -> bool:
    """Whether a replay was stopped before some barrier that no proof covers."""
    barriers = (each for each in context.dependence.statements if isinstance(each, ir.Barrier))
    return bool(search.found.reason and search.stopped) and not search.found.reached.issuperset(barriers)


def _with_smaller_arguments(checked: Checked, deadline: float) -> list[Confirmed]:
    """The divergent barriers that the host's own sizes take too long to reach. The last group stays as full."""
    job = checked.job
    unit = math.lcm(job.target.wave_size, *job.local_size or (_USUAL_GROUP,))
    smaller = {name: job.given.scalars[name] % unit + 2 * unit for name in job.large_arguments}
    given = replace(job.given, scalars=job.given.scalars | smaller)
    other = _check(replace(job, given=given, large_arguments=()), deadline)
    known = {each.fault.identity for each in checked.confirmed}
    guess = Guess(f"a smaller {' and '.join(smaller)} than the host code passes")
    faults = (each.fault for each in other.confirmed if each.fault.barriers and each.fault.identity not in known)
    return [Confirmed(each, [guess]) for each in faults]


def _other_widths(checked: Checked) -> list[int]:
    job = checked.job
    if (
        not checked.confirmed
        or job.target.wave_sizes
        or job.facts.wave_size
        or job.options.strict
        or job.kernel.is_guessed
    ):
        return []
    has_overrun = any(each.fault.kind is Kind.OVERRUN for each in checked.confirmed)
    language = language_of(job.file, job.options.language)
    return list(other_widths(job.kernel, language, job.target.wave_size, job.local_size, has_overrun=has_overrun))
