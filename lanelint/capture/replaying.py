"""Replays one recorded launch. That depends on no other launch, so any process can do it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from lanelint.capture.binding import bind
from lanelint.capture.comparison import differences, why_incomparable
from lanelint.capture.locating import is_generated
from lanelint.capture.records import Launch, Window
from lanelint.capture.sampling import ENDLESS_STEPS, MOST_STEPS, effort, likely_local_size, sampled
from lanelint.check.concrete import replay_in_full
from lanelint.load.jobs import Job
from lanelint.model import ir, walk
from lanelint.model.findings import Finding, KernelResult, Level, Verdict
from lanelint.model.launch import Scenario
from lanelint.rules import barrier_scope, uninitialized_read
from lanelint.rules.describe import sizes

_LIBRARYS_FAULT = "pyopencl's own code has a fault that its caller cannot mend, which --notes shows"
_GROUP_QUERIES = set(ir.Ask) - {ir.Ask.GLOBAL_ID, ir.Ask.GLOBAL_SIZE, ir.Ask.DIMENSIONS}


class Task(NamedTuple):
    job: Job
    launch: Launch
    samples: bool  # whether a huge launch is replayed only in part


class Replayed(NamedTuple):
    result: KernelResult
    effort: int
    remarks: dict[str, str]  # by kind
    differences: str  # from the device's results


def replay_launch(task: Task) -> Replayed:
    job, launch, samples = task
    given = job.given = bind(job.kernel, launch)
    guess = None if job.local_size else likely_local_size(launch.global_size, job.target.max_group)
    shape = job.launch(job.local_size or guess or (), ())
    scenario = Scenario(shape, given.scalars, given.buffers, local_bytes=given.local_bytes)
    scenario = sampled(job, scenario) if samples else scenario
    steps = MOST_STEPS if samples else ENDLESS_STEPS
    result, outcome = replay_in_full(job, scenario, steps, was_accepted=not job.options.facts.targets)
    remarks, differing = {}, ""
    if launch.build.is_pyopencls and any(map(_is_librarys_own, result.findings)):
        remarks["library"] = _LIBRARYS_FAULT
        kept = [replace(each, level=Level.NOTE) if _is_librarys_own(each) else each for each in result.findings]
        result = job.result(kept, _LIBRARYS_FAULT)
    if scenario.groups is not None:
        remarks["sampled"] = f"a huge launch was sampled: {len(scenario.groups):,} of its {shape.group_count:,} groups"
    if outcome.stopped:
        remarks["stopped"] = f"a replay did not finish: {outcome.stopped}"
    if outcome.has_strays:
        remarks["strays"] = "accesses through pointers to unknown memory were left out"
    if guess and _depends_on_groups(job.kernel):
        remarks["guess"] = f"the driver chose the local size, and the replay used {sizes(guess)}"
        result = replace(result, findings=tuple(_guessed(each, remarks["guess"]) for each in result.findings))
    elif launch.after and result.verdict is not Verdict.FAULTY:
        if why := why_incomparable(job, outcome):
            remarks["incomparable"] = f"results were not compared, as {why}"
        elif not (differing := "; ".join(differences(job, outcome, launch))):
            remarks["compared"] = "the results agree with the device's"
    findings = tuple(_with_real_arguments(each, job, launch) for each in result.findings)
    return Replayed(replace(result, findings=findings), effort(outcome), remarks, differing)


def _is_librarys_own(finding: Finding) -> bool:
    """Unlike other faults in generated code, these do not come from the buffers that the caller passes."""
    accesses = finding.label, *finding.related[:1]
    return finding.rule in (barrier_scope.NAME, uninitialized_read.NAME) and all(
        is_generated(each.span.file) for each in accesses
    )


def _depends_on_groups(kernel: ir.Kernel) -> bool:
    values = (
        each for statement in walk.statements(kernel.body) for each in walk.subexpressions(*walk.inputs(statement))
    )
    asks = any(isinstance(each, ir.Query) and each.ask in _GROUP_QUERIES for each in values)
    return (
        asks or walk.contains(kernel.body, ir.Barrier) or any(each.space is ir.Space.LOCAL for each in kernel.objects)
    )


def _guessed(finding: Finding, guess: str) -> Finding:
    is_note = finding.level is Level.NOTE
    return finding if is_note else replace(finding, level=Level.WARNING, guess=f"{guess}; pass one to settle it")


def _with_real_arguments(finding: Finding, job: Job, launch: Launch) -> Finding:
    """The buffers are gone with the program, so no command can repeat the replay."""
    witness = {name: value for name, value in finding.witness.items() if name != "command"}
    if "arguments" in witness:
        numbers = {name: repr(value) for name, value in (job.given.scalars | job.given.local_bytes).items()}
        buffers = zip(job.kernel.parameters, launch.arguments, strict=True)
        witness["arguments"] = numbers | {a.name: f"{b.size} bytes" for a, b in buffers if isinstance(b, Window)}
    return replace(finding, witness=witness)
