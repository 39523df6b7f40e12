"""How many trips it takes to go round a ring of stages twice, so that each is reused under both parities."""

from __future__ import annotations

from collections.abc import Mapping

from lanelint.check.context import Context
from lanelint.model import ir, walk
from lanelint.runtime.replay import Outcome

_USUAL_STAGES = 4  # of a ring that has no barrier objects to count
_TILES = 3  # of a block that stays for several, whose results may take turns in two buffers
_TRIPS_FOR_A_STAGE = 8  # of the usual kind, which the budget is counted in
_LARGEST = 1 << 24


class Rings:
    def __init__(self, context: Context, stages: int) -> None:
        dependence, numbers = context.dependence, context.caller.numbers
        self._bounds: dict[ir.Loop, set[ir.Argument]] = {}  # of the loops that synchronise
        for branch, loop in dependence.loop_exits.items():
            origins = dependence.of_inputs(branch).intersection(numbers) or dependence.influences([branch])
            sizes = {each for each in numbers if each in origins and each.type.is_integer}
            if (
                sizes
                and not loop.polls
                and walk.contains(loop.body, ir.Signal, ir.NamedBarrier, ir.Transfer, ir.Atomic)
            ):
                self._bounds.setdefault(loop, set()).update(sizes)
        self._outer = {each for each in self._bounds if not self._bounds.keys().isdisjoint(walk.statements(each.body))}
        stages = stages or _USUAL_STAGES
        self.trips, self.outer_trips = (stages + 1, _TILES) if self._outer else (2 * stages + 1, 0)
        self.allowance = self.trips * (self.outer_trips or 1) * _TRIPS_FOR_A_STAGE

    def larger(self, outcome: Outcome) -> dict[str, float]:
        """Twice the sizes whose loops were all too short. That keeps them multiples of whatever they were."""
        trips, scalars = outcome.coverage.trips, outcome.scenario.scalars
        wanted = {each: self.outer_trips if each in self._outer else self.trips for each in self._bounds}
        enough = {size for each in wanted if trips.get(each, 0) >= wanted[each] for size in self._bounds[each]}
        lacking = set().union(*self._bounds.values()) - enough
        return {each.name: 2 * scalars[each.name] for each in lacking if 0 < scalars[each.name] < _LARGEST}


def rounded_up(sizes: Mapping[str, float]) -> dict[str, float]:
    """To powers of two."""
    return {name: 1 << (int(size) - 1).bit_length() for name, size in sizes.items()}
