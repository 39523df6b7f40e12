"""Looks for arguments that reach the local accesses which the solver's inputs left out."""

from __future__ import annotations

import random
from collections.abc import Iterator, Set
from dataclasses import replace

from lanelint.analysis.contract.inputs import Example
from lanelint.analysis.domains.dependence import Dependence
from lanelint.check.context import Context
from lanelint.check.scenarios import Data
from lanelint.model import ir, walk
from lanelint.model.hazards import Hazard, Race
from lanelint.model.launch import Launch
from lanelint.model.scalars import BOOL
from lanelint.runtime.replay import Outcome

_VALUES = (1, 1, 2, 2, 3, 5, 32, 64, 96, 128, 256, 384, 512, 768, 1024, 1280)


def fuzz(
    context: Context, launch: Launch, usual: Example, reached: Set[ir.Statement]
) -> Iterator[tuple[Outcome, list[Hazard]]]:
    """The replays that raced or reached more of them. A seeded walk, from any arguments that lose no ground.

    These arguments need not be sensible, so only a race counts whose addresses owe nothing to them.
    """
    dependence, budget = context.dependence, context.job.budget
    wanted = {each for each in dependence.statements if _is_local(each)} - reached
    steering = dependence.influences({guard for each in wanted for guard in dependence.guards[each]})
    numbers = [
        each for each in context.caller.numbers if each in steering and not (each.type.is_float or each.is_null_flag)
    ]
    chance, scalars, ground, steps = random.Random(context.job.kernel.name), usual.scalars, 0, 0
    for _ in range(budget.fuzz_tries if numbers else 0):
        changed = chance.sample(numbers, chance.randint(1, len(numbers)))
        values = scalars | {each.name: _value_for(each, chance) for each in changed}
        data = (Data.RANDOM, Data.SMALL)[chance.randrange(2)]
        scenario = context.scenarios.scenario(launch, replace(usual, scalars=values), data)
        outcome = context.replays.run(scenario, budget.fuzz_replay_steps, skims=True, leaps=True)
        covered, steps = outcome.coverage.reached.keys(), steps + outcome.work
        if not outcome.broken and (len(covered) >= ground or wanted & covered):
            scalars, ground = values, len(covered)
        races = [each for each in outcome.hazards if _is_race_by_ids(each, dependence)]
        if not outcome.broken and (races or wanted & covered):
            wanted -= covered
            yield outcome, races
        if outcome.broken and any(isinstance(each, ir.Query) for each in dependence.of_inputs(outcome.broken)):
            tied = dependence.of_inputs(outcome.broken)  # to the launch, which stays as it is
            numbers = [each for each in numbers if each not in tied]
        if not (wanted and numbers) or steps > budget.fuzz_steps:
            return


def _value_for(number: ir.Argument, chance: random.Random) -> int:
    return chance.randrange(2) if number.type is BOOL else min(chance.choice(_VALUES), int(number.type.highest))


def _is_local(statement: ir.Statement) -> bool:
    objects = (memory for access in walk.accesses(statement) for memory in access.objects)
    return any(each.space is ir.Space.LOCAL for each in objects)


def _is_race_by_ids(hazard: Hazard, dependence: Dependence) -> bool:
    if not isinstance(hazard, Race) or hazard.object.space is not ir.Space.LOCAL:
        return False
    origins = dependence.of_address(hazard.first.access) | dependence.of_address(hazard.second.access)
    return all(isinstance(each, ir.Query) for each in origins)
