"""The proof of a ring for any number of trips: its steps repeat, so replays of a few periods stand for longer ones."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from lanelint.analysis.contract.contract import Contract
from lanelint.analysis.proof.periods import cycle_of
from lanelint.check.context import Context
from lanelint.check.exhaustive import is_whole
from lanelint.model import ir, walk
from lanelint.model.assumptions import NO_OVERFLOW
from lanelint.model.hazards import Hazard, Race
from lanelint.model.launch import Scenario
from lanelint.runtime.replay import Outcome


class Rounds(NamedTuple):
    """What replaying a ring has come to: a proof under these assumptions, or else the outcome that spoilt it."""

    assumptions: list[str]
    outcome: Outcome | None = None


def replay_periods(context: Context, contract: Contract, scenario: Scenario) -> Rounds:
    """It speaks only of local memory and of barriers that count. The prover must see to the rest."""
    job, summary = context.job, contract.prover.summary
    if not _keeps_to_local_memory(context) or job.kernel.cluster != (1, 1, 1):
        return Rounds([])
    if not (cycle := cycle_of(summary, lambda conditions: context.solver.ask(conditions).possible is not False)):
        return Rounds([])
    *_, longest = cycle.counts
    outcomes: dict[int, Outcome] = {}
    steps = job.budget.exhaustive_steps
    for count in dict.fromkeys([longest, longest - cycle.stride, *cycle.counts]):
        counted = replace(scenario, scalars={**scenario.scalars, cycle.argument: count}, groups=(0,))
        outcome = outcomes[count] = context.replays.run(counted, steps)
        steps -= outcome.steps
        if not is_whole(outcome) or any(map(is_of_the_group, outcome.hazards)):
            return Rounds([], outcome)
    is_steady = outcomes[longest].barriers == outcomes[longest - cycle.stride].barriers
    return Rounds([f"{cycle.argument} >= 0", NO_OVERFLOW] if is_steady else [])


def _keeps_to_local_memory(context: Context) -> bool:
    """Whether all barrier objects are there, and bulk copies only read global memory that nothing writes."""
    dependence = context.dependence
    written = {memory for each in dependence.owners if each.mode.writes for memory in each.objects}
    unproved = (each for each in dependence.statements if isinstance(each, ir.Signal | ir.Transfer))
    accesses = [access for each in unproved for access in walk.accesses(each)]
    others = {memory for each in accesses for memory in each.objects if memory.space is not ir.Space.LOCAL}
    return others.isdisjoint(written) and not any(each.is_wild for each in accesses)


def is_of_the_group(hazard: Hazard) -> bool:
    """Another count may not fit the other arguments, so races in global memory say nothing here."""
    return not (isinstance(hazard, Race) and hazard.object.space is ir.Space.GLOBAL)
