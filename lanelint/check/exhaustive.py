"""A replay of every work-item is a proof, if no address or branch depends on anything unknown."""

from __future__ import annotations

import math
from typing import NamedTuple

from lanelint.analysis.domains.dependence import Origin
from lanelint.analysis.listings.barriers import outlasted_barriers
from lanelint.check.context import Context
from lanelint.model import ir, walk
from lanelint.model.hazards import Race
from lanelint.model.launch import Scenario
from lanelint.runtime.replay import Outcome

_STEERING = ir.If, ir.Barrier, ir.Fence, ir.Wait, ir.Batch, ir.Assume, ir.NamedBarrier, ir.Signal


class Exhaustive(NamedTuple):
    outcome: Outcome
    is_proof: bool


def _may_order_some_lanes(statement: ir.Statement) -> bool:
    """The replay is lenient about which lanes such a barrier orders, unless it names them all."""
    if not (isinstance(statement, ir.Barrier) and statement.is_named_barrier and statement.mask is not None):
        return False
    return not (isinstance(statement.mask, ir.Const) and int(statement.mask.value) == statement.mask.type.highest)


def _fences_some_memory(statement: ir.Statement) -> bool:
    """In lockstep, the replay lets any fence keep all of a wave's accesses in order."""
    both = ir.LOCAL_FENCE | ir.GLOBAL_FENCE
    return isinstance(statement, ir.Fence) and not (
        isinstance(statement.flags, ir.Const) and int(statement.flags.value) & both == both
    )


def replays_all_orders(context: Context) -> bool:
    """Whether the replay models the kernel exactly, so that a run with no race has none under any schedule."""
    job, statements = context.job, context.dependence.statements
    return not (
        job.kernel.gaps
        or outlasted_barriers(job.kernel, job.target)
        or any(map(_may_order_some_lanes, statements))
        or (job.target.lockstep and any(map(_fences_some_memory, statements)))
        or job.program.survey.has_handshakes
    )


def is_whole(outcome: Outcome) -> bool:
    return not (
        outcome.stopped or outcome.broken or outcome.has_strays or outcome.is_sampled or outcome.depends_on_schedule
    )


def replay_everyone(context: Context, scenario: Scenario) -> Exhaustive | None:
    """None if one replay cannot stand for all inputs.

    A run with no race has the same accesses under every schedule, unless an atomic's result steers it or
    an arrival or a wait could fall into another phase of its barrier.
    """
    job, dependence = context.job, context.dependence

    def is_known(origin: Origin) -> bool:
        if isinstance(origin, ir.MemoryObject):  # what the kernel itself stored there has its own origins
            is_table = origin.space is ir.Space.CONSTANT and origin.initial is not None
            return is_table or origin.space in (ir.Space.LOCAL, ir.Space.PRIVATE)
        return isinstance(origin, ir.Query) or (isinstance(origin, ir.Argument) and origin.name in job.given.scalars)

    steering = [each for each in dependence.statements if isinstance(each, _STEERING)]
    origins = {origin for each in steering for origin in dependence.of_inputs(each)}
    origins.update(
        origin
        for access in dependence.owners
        if any(each.is_shared for each in access.objects)
        for origin in dependence.of_address(access)
    )
    if (
        math.prod(scenario.launch.global_size) > job.budget.exhaustive_items
        or not all(map(is_known, origins))
        or not replays_all_orders(context)
        or any(isinstance(each, ir.Opaque) and each.targets for each in dependence.statements)
        or walk.contains(job.kernel.body, ir.Assume)
    ):
        return None
    outcome = context.replays.run(scenario, job.budget.exhaustive_steps)

    def is_harmless(hazard: object) -> bool:
        if not isinstance(hazard, Race) or not hazard.same_value:
            return False
        stores = (dependence.owners[touch.access] for touch in (hazard.first, hazard.second))
        return all(is_known(origin) for each in stores for origin in dependence.of_inputs(each))

    return Exhaustive(outcome, is_whole(outcome) and all(map(is_harmless, outcome.hazards)))
