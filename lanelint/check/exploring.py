"""Looks for arguments that reach the local accesses which the solver's inputs left out."""

from __future__ import annotations

import random
from collections.abc import Iterator, Set
from dataclasses import replace

from lanelint.analysis.contract.inputs import Example
from lanelint.check.case import QUICK, Case
from lanelint.check.readings import Reading
from lanelint.model import ir, walk
from lanelint.runtime.replay import Outcome

_VALUES = (1, 1, 2, 2, 3, 5, 32, 64, 96, 128, 256, 384, 512, 768, 1024, 1280)
_MOST_TRIES = 80
_STEPS, _STEPS_IN_ALL = 12_000, 60_000


def explore(case: Case, reading: Reading, usual: Example, reached: Set[ir.Statement]) -> Iterator[Outcome]:
    """The replays that reached more of them. A seeded walk, which goes on from any arguments that lose no ground."""
    wanted = {each for each in case.dependence.statements if _is_local(each)} - reached
    steering = case.dependence.influences({guard for each in wanted for guard in case.dependence.guards[each]})
    numbers = [each for each in case.readings.open_numbers if each in steering and each.type.is_integer]
    chance, scalars, ground, steps = random.Random(case.job.kernel.name), usual.scalars, 0, 0
    for _ in range(_MOST_TRIES if numbers else 0):
        changed = chance.sample(numbers, chance.randint(1, len(numbers)))
        values = scalars | {each.name: min(chance.choice(_VALUES), each.type.highest) for each in changed}
        scenario = case.readings.scenario(reading, replace(usual, scalars=values), chance.randrange(2))
        outcome = case.run(scenario, QUICK._replace(steps=_STEPS, skims=True))
        covered, steps = outcome.coverage.reached.keys(), steps + outcome.work
        if not outcome.broken and (len(covered) >= ground or wanted & covered):
            scalars, ground = values, len(covered)
            if wanted & covered:
                wanted -= covered
                yield outcome
        if not wanted or steps > _STEPS_IN_ALL:
            return


def _is_local(statement: ir.Statement) -> bool:
    objects = (memory for access in walk.accesses(statement) for memory in access.objects)
    return any(each.space is ir.Space.LOCAL for each in objects)
