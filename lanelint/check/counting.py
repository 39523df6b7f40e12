"""Judges global wave sync counts: at the declared launch, or at every launch that could make them right."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lanelint.config.options import Facts
from lanelint.model.global_sync import COUNTER_VALUES, Run
from lanelint.model.hardware import HardwareHazard, Miscount
from lanelint.model.launch import Launch, triple
from lanelint.model.targets import Target

MOST_ITEMS = 1 << 20
_AMD_WAVES = (64, 32)
_LARGEST_TRIED = 1024
_USUAL_SIZE = 256
_FEW, _MORE = 2, 4  # groups


class Tally(NamedTuple):
    launch: Launch
    target: Target
    run: Run
    hazards: list[HardwareHazard]

    @property
    def miscount(self) -> Miscount | None:
        return next((each for each in self.hazards if isinstance(each, Miscount)), None)


Engine = Callable[[Launch, Target], Run | None]  # None if the launch shows nothing


def tally(run: Run, launch: Launch, target: Target) -> Tally:
    offsets = (-1, 0) if "gws_init_offset" in target.unconfirmed else (target.gws_init_offset,)
    miscounts = [
        each for each in run.ledger.miscounts(offsets, is_finished=run.is_finished) if each.site not in run.blind
    ]
    if not run.knows_arrivals:  # but no more waves can come than there are
        waves, groups = launch.group_count * run.ledger.waves_per_group, launch.group_count
        too_many = (
            each for each in miscounts if each.operand > waves + (max(offsets) if each.operation == "init" else -1)
        )
        miscounts = [each._replace(waves=waves, groups=groups, is_bound=True) for each in too_many]
    return Tally(launch, target, run, [*miscounts, *run.ledger.init_hazards(run.unsure_inits)])


def kindest_tally(
    engine: Engine, facts: Facts, local_size: Sequence[int] | None, target: Target, likely_size: Sequence[int] = ()
) -> Tally | None:
    """That of a launch with no hazard, or else of the likeliest with the fewest. None if no launch could be run."""
    # Only AMD's GPUs have global wave sync, and `portable` does not say which.
    targets = [target] if target.wave_sizes else [target._replace(wave_size=each) for each in _AMD_WAVES]
    tallies = []
    for each in targets:
        for size in [local_size] if local_size else _local_sizes(facts, each, likely_size):
            for found in _tallies(engine, facts, size, each):
                if not found.hazards:
                    return found
                tallies.append(found)
    return min(tallies, key=lambda each: (bool(each.miscount), len(set(map(type, each.hazards)))), default=None)


def uncounted(found: Tally | None, *, is_declared: bool) -> list[str]:
    """Why a tally with no hazard does not settle the counts."""
    if not (found and found.run.is_finished):
        return ["the waves at its global wave sync could not all be counted"]
    if not is_declared:
        return ["its global wave sync counts depend on the launch, which is not declared"]
    is_open = found.run.blind or found.run.unsure_inits or not found.run.knows_arrivals
    return ["its global wave sync counts depend on values that are not known"] * bool(is_open)


def _local_sizes(facts: Facts, target: Target, likely: Sequence[int]) -> list[tuple[int, ...]]:
    """Whole waves, since a group of a few work-items would excuse almost any count."""
    whole = range(target.wave_size, min(target.max_group or _LARGEST_TRIED, _LARGEST_TRIED) + 1, target.wave_size)
    sizes = [tuple(likely), *((each,) for each in sorted(whole, key=lambda size: size != _USUAL_SIZE))]
    total = triple(facts.global_size or (0, 0, 0))
    fitting = (each for each in sizes if not any(extent % size for extent, size in zip(total, each, strict=False)))
    return [each for each in dict.fromkeys(fitting) if math.prod(each) in whole]


def declared_launch(facts: Facts, local_size: Sequence[int]) -> Launch | None:
    if facts.global_size:
        return Launch(triple(local_size), triple(facts.global_size), max(len(local_size), len(facts.global_size)))
    return Launch.of_groups(local_size, facts.num_groups) if facts.num_groups else None


def _tallies(engine: Engine, facts: Facts, local_size: Sequence[int], target: Target) -> Iterator[Tally]:
    def at(launch: Launch) -> Tally | None:
        run = engine(launch, target) if launch.group_count * launch.group_size <= MOST_ITEMS else None
        return run and tally(run, launch, target)

    if launch := declared_launch(facts, local_size):
        yield from filter(None, [at(launch)])
        return
    tallies = [at(Launch.of_groups(local_size, (groups,))) for groups in (_FEW, _MORE)]
    few, more = (each and each.miscount for each in tallies)
    if bool(few) != bool(more):
        # A constant is meant for one grid. A formula that is right for only one is right by chance.
        other = at(Launch.of_groups(local_size, (_FEW + _MORE,)))
        if other and other.miscount and (wrong := few or more) and other.miscount.operand != wrong.operand:
            tallies = [each for each in tallies if each and each.miscount]
    yield from filter(None, tallies)
    if few and more and few.operand == more.operand and (groups := _fitting_groups(few, more)):
        yield from filter(None, [at(Launch.of_groups(local_size, (groups,)))])


def _fitting_groups(few: Miscount, more: Miscount) -> int | None:
    """The number of groups at which a constant count would be right, if the waves grow in step with them."""
    if few.waves == more.waves:
        return None
    from fractions import Fraction  # slow to import, and few kernels count waves

    groups = _FEW + Fraction((few.operand + 1 - few.waves) * (_MORE - _FEW), more.waves - few.waves)
    fits = (few.is_bound or groups.denominator == 1) and 0 < groups <= COUNTER_VALUES
    return math.ceil(groups) if fits else None
