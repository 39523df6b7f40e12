"""The meaning of AMD's global wave sync, for both the replay and the run of an assembly kernel.

A *round* is the waves that wait on one resource once no other can still come. The hardware's counter holds one less
than their number. An init sets it for the first round, and each barrier's operand sets it for the next.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lanelint.model.hardware import EarlyArrival, HardwareHazard, Miscount, SeveralInits
from lanelint.model.scalars import Values
from lanelint.model.spans import Site

RESOURCES = 64
GRID_RESOURCE = RESOURCES  # stands for a library's grid barrier, which keeps its own count
COUNTER_VALUES = 1 << 12
RESOURCE_SHIFT = 16  # m0 holds a resource's number from this bit on


class Visit(NamedTuple):
    """Some waves at one instruction. They are numbered through the launch, a group's waves in a row."""

    site: Site
    waves: Values
    operands: Values  # negative where one is not known


class Round(NamedTuple):
    inits: list[Visit]  # since the round before
    arrivals: list[Visit]
    waves: Values


@dataclass
class _Resource:
    rounds: list[Round] = field(default_factory=list)
    inits: list[Visit] = field(default_factory=list)
    informed: Values = None  # the waves that come after the last init, whatever the schedule


def _waves_of(visits: Sequence[Visit]) -> Values:
    return np.unique(np.concatenate([each.waves for each in visits]))


class Ledger:
    """An engine tells it what the waves do, in the order of one schedule."""

    def __init__(self, waves_per_group: int) -> None:
        self.waves_per_group = waves_per_group
        self._resources: dict[int, _Resource] = {}
        self._early: dict[Site, EarlyArrival] = {}

    def _pending(self) -> list[_Resource]:
        return [each for each in self._resources.values() if each.inits]

    def init(self, number: int, visit: Visit) -> None:
        resource = self._resources.setdefault(number, _Resource())
        if resource.rounds and not any(each.inits for each in resource.rounds):
            first = resource.rounds[0].arrivals[0]
            self._arrived_early(visit.site, number, first.site, first.waves)
        resource.inits.append(visit)
        resource.informed = _waves_of(resource.inits)

    def meet(self, groups: Values) -> None:
        """These groups pass a barrier of their own."""
        for resource in self._pending():
            told = np.intersect1d(groups, resource.informed // self.waves_per_group)
            waves = told[:, None] * self.waves_per_group + np.arange(self.waves_per_group)
            resource.informed = np.union1d(resource.informed, waves)

    def poll(self, waves: Values) -> None:
        """These waves wait on memory, which may be for the initialiser's signal."""
        for resource in self._pending():
            resource.informed = np.union1d(resource.informed, waves)

    def is_complete(self, number: int, arrivals: Sequence[Visit]) -> bool:
        """Whether the counter would let these waves go."""
        resource = self._resources.get(number, _Resource())
        setters = resource.inits or (resource.rounds[-1].arrivals if resource.rounds else arrivals)
        return int(setters[-1].operands[0]) + 1 == len(_waves_of(arrivals))

    def next_resource(self, waiting: Mapping[int, Sequence[Visit]]) -> int:
        """Waves on one resource may still come to another. `waiting` is in the order of the code."""
        return next((number for number in waiting if self.is_complete(number, waiting[number])), next(iter(waiting)))

    def release(self, number: int, arrivals: Sequence[Visit]) -> None:
        resource, waves = self._resources.setdefault(number, _Resource()), _waves_of(arrivals)
        for visit in arrivals if resource.inits else ():
            self._arrived_early(
                resource.inits[-1].site, number, visit.site, np.setdiff1d(visit.waves, resource.informed)
            )
        resource.rounds.append(Round(resource.inits, list(arrivals), waves))
        resource.inits = []
        for other in self._pending():
            if np.isin(waves, other.informed).any():
                other.informed = np.union1d(other.informed, waves)

    def _arrived_early(self, init: Site, number: int, barrier: Site, waves: Values) -> None:
        if len(waves):
            group, wave = divmod(int(waves[-1]), self.waves_per_group)
            self._early.setdefault(init, EarlyArrival(init, barrier, number, group, wave))

    def _groups_in(self, round_: Round) -> int:
        return len(np.unique(round_.waves // self.waves_per_group))

    def widest_round(self) -> tuple[Site, int] | None:
        """Where most groups wait together, and how many."""
        rounds = (each for resource in self._resources.values() for each in resource.rounds)
        widths = ((each.arrivals[0].site, self._groups_in(each)) for each in rounds)
        return max(widths, key=lambda each: each[1], default=None)

    def operands(self) -> dict[Site, int]:
        """Those that are known, and the same for all waves."""
        rounds = (each for resource in self._resources.values() for each in resource.rounds)
        visits = [visit for each in rounds for visit in (*each.inits, *each.arrivals)]
        visits += (visit for each in self._resources.values() for visit in each.inits)
        return {each.site: int(each.operands[0]) for each in visits if 0 <= each.operands.min() == each.operands.max()}

    def init_hazards(self, unsure: Collection[Site]) -> Iterator[HardwareHazard]:
        """`unsure` are the inits of which it is not known who runs them."""
        for number, resource in self._resources.items():
            for inits in filter(None, (*(each.inits for each in resource.rounds), resource.inits)):
                if (waves := len(_waves_of(inits))) > 1 and not any(each.site in unsure for each in inits):
                    yield SeveralInits(inits[-1].site, waves, number)
        yield from self._early.values()

    def miscounts(self, init_offsets: Collection[int], *, is_finished: bool) -> Iterator[Miscount]:
        """`init_offsets` are what an init may add to the number of waves."""
        for number, resource in self._resources.items():
            rounds = resource.rounds if number != GRID_RESOURCE else []
            for at, round_ in enumerate(rounds):
                for visit in round_.inits[-1:]:
                    yield from self._judged(visit, "init", init_offsets, number, at, is_last=False)
                is_last = at + 1 == len(rounds)
                is_overwritten = resource.inits if is_last else rounds[at + 1].inits
                for visit in round_.arrivals if not is_overwritten and (is_finished or not is_last) else ():
                    yield from self._judged(visit, "barrier", (-1,), number, at + (not is_last), is_last=is_last)

    def _judged(
        self, visit: Visit, operation: str, offsets: Collection[int], number: int, at: int, *, is_last: bool
    ) -> Iterator[Miscount]:
        sized = self._resources[number].rounds[at]
        waves = len(sized.waves)
        right = [waves + each for each in offsets if waves + each < COUNTER_VALUES]
        for operand in visit.operands[(visit.operands >= 0) & ~np.isin(visit.operands, right)][:1].tolist():
            groups, place = self._groups_in(sized), sized.arrivals[0].site
            yield Miscount(visit.site, operation, operand, waves, groups, at + 1, number, place, is_last)


class Run(NamedTuple):
    """What an engine saw at one launch."""

    ledger: Ledger
    is_finished: bool
    blind: Collection[Site] = ()  # where the operand is not known
    unsure_inits: Collection[Site] = ()  # of which it is not known who runs them
    knows_arrivals: bool = True
