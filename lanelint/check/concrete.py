"""Replays one concrete launch in full."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from lanelint.check.counting import tally
from lanelint.check.limits import past_limits
from lanelint.load.jobs import Job
from lanelint.model import ir, walk
from lanelint.model.findings import KernelResult
from lanelint.model.global_sync import Run
from lanelint.model.launch import Fill, Scenario
from lanelint.model.scalars import Values
from lanelint.model.spans import UsageError
from lanelint.runtime.memory.storage import Stop, final_contents
from lanelint.runtime.replay import Allowance, Outcome, replay

DEFAULT_STEPS = 5_000_000


def declared_scenario(job: Job, groups: tuple[int, ...] | None, opaque_results: Fill) -> Scenario:
    """Buffers that are not given hold zeros."""
    if not job.local_size:
        raise UsageError(
            f"replay needs the launch of `{job.kernel.name}`: pass --local-size, and --num-groups or --global-size"
        )
    launch, given = job.launch(job.local_size, (1,)), job.given
    used = {
        each for statement in walk.statements(job.kernel.body) for each in walk.subexpressions(*walk.inputs(statement))
    }
    numbers = (each for each in job.kernel.arguments if each in used and each.type.kind != "pointer")
    wanted = [each.name for each in numbers if not each.is_null_flag]
    if missing := [name for name in wanted if name not in given.scalars]:
        raise UsageError(
            f"replay needs every number that `{job.kernel.name}` takes: pass "
            + " ".join(f"--arg {name}=..." for name in missing)
        )
    if groups and max(groups) >= launch.group_count:
        raise UsageError(f"--only-groups names group {max(groups)}, but the launch has {launch.group_count}")
    return Scenario(launch, given.scalars, given.buffers, given.elements, given.local_bytes, groups, opaque_results)


def replay_in_full(
    job: Job,
    scenario: Scenario,
    steps: int = DEFAULT_STEPS,
    progress: Callable[[int], object] | None = None,
    *,
    was_accepted: bool = False,
) -> tuple[KernelResult, Outcome]:
    """A launch that `was_accepted` by a driver fits that device, whatever its model says."""
    outcome = replay(job.program, scenario, job.target, Allowance(steps), progress)
    if outcome.broken:
        raise UsageError(f"{outcome.broken.site.span}: these inputs contradict `{outcome.broken.text}`")
    hazards = list(outcome.hazards)
    if not was_accepted:
        hazards += [*job.launch_hazards(scenario.launch), *past_limits(job)]
    if scenario.groups is None and job.target.gws is not False:
        hazards += tally(Run(outcome.ledger, not outcome.stopped), scenario.launch, job.target).hazards
    findings = job.findings(hazards, scenario, job.target)
    reason = outcome.stopped or "one launch was replayed"
    if outcome.has_strays:
        reason += "; accesses through pointers to unknown memory were left out"
    result = job.result(findings, reason)
    return replace(result, reason=result.reason or outcome.stopped), outcome


def written_buffers(job: Job, outcome: Outcome) -> dict[str, Values]:
    """The final contents of the buffers that were given as files or that the kernel writes."""
    buffers = {}
    for memory, storage in outcome.storages.items():
        given = outcome.scenario.buffers.get(memory.name)
        if not memory.is_argument or memory.space is ir.Space.LOCAL:
            continue
        if memory in job.program.survey.written or not isinstance(given, Fill | None):
            try:
                buffers[memory.name] = final_contents(storage, given)
            except Stop as stop:
                raise UsageError(str(stop)) from None
    return buffers
