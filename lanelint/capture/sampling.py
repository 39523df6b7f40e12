"""What to replay of a launch: the size of a group if the driver chose it, and a sample if it is huge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lanelint.load.jobs import Job
from lanelint.model.launch import Launch, Scenario
from lanelint.runtime.replay import BATCH_ITEMS, Allowance, Outcome, replay

MOST_ITEMS = 1 << 21
MOST_WORK = 1 << 30  # steps, summed over work-items
MOST_STEPS = 1_000_000  # for one work-item
ENDLESS_STEPS = 100_000_000  # in place of that, if nothing is to be sampled
VARIANTS_EFFORT = 300_000  # on one kernel; past it, other numbers alone earn no replay
_ITEMS_FOR_A_STEP = 4096  # that cost as much as the interpreter's own work on it
_USUAL_GROUP = 256
_FEWEST_GROUPS = 16
_STRETCHES = 4


def likely_local_size(global_size: Sequence[int], largest: int | None) -> tuple[int, ...]:
    room, sizes = min(_USUAL_GROUP, largest or _USUAL_GROUP), []
    for total in global_size:
        sizes.append(next(each for each in range(room, 0, -1) if total % each == 0))
        room //= sizes[-1]
    return tuple(sizes)


def sampled(job: Job, scenario: Scenario) -> Scenario:
    """Groups that wait for each other cannot be run apart."""
    launch = scenario.launch
    if launch.group_count * launch.group_size <= BATCH_ITEMS or job.program.survey.waits_for_groups:
        return scenario
    steps = replay(job.program, replace(scenario, groups=(0,)), job.target, Allowance(MOST_STEPS)).steps
    affordable = max(_FEWEST_GROUPS, min(MOST_ITEMS, MOST_WORK // max(steps, 1)) // launch.group_size)
    return scenario if affordable >= launch.group_count else replace(scenario, groups=_spread(launch, affordable))


def effort(outcome: Outcome) -> int:
    """In steps, which unlike seconds are the same in every run."""
    launch, groups = outcome.scenario.launch, outcome.scenario.groups
    items = launch.group_size * (launch.group_count if groups is None else len(groups))
    return outcome.steps * (1 + items // _ITEMS_FOR_A_STEP)


def _spread(launch: Launch, count: int) -> tuple[int, ...]:
    """Stretches from the first group to the last, with their neighbours along each axis, where races are likeliest."""
    x, y, z = launch.num_groups
    steps = {0, *([x] * (y > 1)), *([x * y] * (z > 1))}
    length = max(2, count // (_STRETCHES * len(steps)))
    last = max(0, launch.group_count - length - max(steps))
    starts = (last * each // (_STRETCHES - 1) + step for each in range(_STRETCHES) for step in steps)
    return tuple(sorted({group for each in starts for group in range(each, min(each + length, launch.group_count))}))
