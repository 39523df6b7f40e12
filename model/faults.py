"""A fault: the hazards of one replay that are of one kind and on one object or barrier. Policy works on these."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from lanelint.model import ir
from lanelint.model.hazards import (
    AbsentLane,
    Deadlock,
    Divergence,
    Hazard,
    MissingProxyFence,
    Outlived,
    OutOfBounds,
    Race,
    UninitializedRead,
)
from lanelint.model.launch import Scenario
from lanelint.model.spans import Site


class Kind(Enum):
    RACE = "race within a group"
    RACE_ACROSS_GROUPS = "race across groups"
    DIVERGENCE = "divergence"  # at a barrier, or at a shuffle
    DEADLOCK = "deadlock"
    UNFENCED = "lack of a proxy fence"
    OUTLIVED = "access to a block that has ended"
    OVERRUN = "overrun"
    UNWRITTEN = "read of unwritten memory"

    @property
    def is_race(self) -> bool:
        return self in (Kind.RACE, Kind.RACE_ACROSS_GROUPS)

    @property
    def noun(self) -> str:
        return "race" if self.is_race else self.value


class Identity(NamedTuple):
    """The same for one fault, whichever of its accesses a replay happens to show."""

    kind: Kind
    subject: ir.MemoryObject | Site


@dataclass(frozen=True, eq=False)
class Fault:
    identity: Identity
    hazards: tuple[Hazard, ...]
    scenario: Scenario

    @property
    def kind(self) -> Kind:
        return self.identity.kind

    @property
    def object(self) -> ir.MemoryObject | None:
        subject = self.identity.subject
        return subject if isinstance(subject, ir.MemoryObject) else None

    @property
    def is_global_race(self) -> bool:
        return self.kind.is_race and self.object is not None and self.object.space is ir.Space.GLOBAL

    @cached_property
    def races(self) -> list[Race]:
        return [each for each in self.hazards if isinstance(each, Race)]

    @cached_property
    def accesses(self) -> list[ir.Access]:
        return list(dict.fromkeys(access for each in self.hazards for access in _accesses(each)))

    @cached_property
    def barriers(self) -> list[ir.Barrier]:
        return list(dict.fromkeys(each.barrier for each in self.hazards if isinstance(each, Divergence)))

    @cached_property
    def waits(self) -> list[ir.Statement]:
        """The statements at which work-items are stuck."""
        blocked = (wait.statement for each in self.hazards if isinstance(each, Deadlock) for wait in each.waits)
        return list(dict.fromkeys([*self.barriers, *blocked]))

    @cached_property
    def sites(self) -> set[Site]:
        shuffles = (each.site for each in self.hazards if isinstance(each, AbsentLane))
        blocked = (each.waits[0].statement.site for each in self.hazards if isinstance(each, Deadlock))
        return {*(each.site for each in self.accesses), *(each.site for each in self.barriers), *shuffles, *blocked}

    def apart_from(self, others: Sequence[Fault]) -> Fault | None:
        """Its races that share no access with the others, and follow another barrier. They have another cause."""
        sites = {site for each in others for site in each.sites}
        intervals = {race.interval for each in others for race in each.races}
        races = (each for each in self.races if each.interval not in intervals)
        apart = tuple(each for each in races if sites.isdisjoint(access.site for access in _accesses(each)))
        return replace(self, hazards=apart) if apart else None

    @property
    def is_within_waves(self) -> bool:
        """Whether it is a race that lockstep would hide. Other inputs may show it across waves."""
        return bool(self.races) and all(each.same_wave and not each.same_instant for each in self.races)


def _accesses(hazard: Hazard) -> Iterator[ir.Access]:
    if isinstance(hazard, Race):
        yield from (hazard.first.access, hazard.second.access)
    elif isinstance(hazard, MissingProxyFence):
        yield from (each.access for each in (hazard.first, hazard.second) if each)
    elif isinstance(hazard, OutOfBounds | UninitializedRead | Outlived):
        yield hazard.touch.access


def identity_of(hazard: Hazard) -> Identity | None:
    """None for what is at most a note, such as two stores of one value."""
    match hazard:
        case Race() if not hazard.same_value:
            return Identity(Kind.RACE if hazard.same_group else Kind.RACE_ACROSS_GROUPS, hazard.object)
        case Divergence():
            return Identity(Kind.DIVERGENCE, hazard.barrier.site)
        case Deadlock():
            return Identity(Kind.DEADLOCK, hazard.waits[0].statement.site)
        case MissingProxyFence():
            return Identity(Kind.UNFENCED, hazard.object)
        case Outlived():
            return Identity(Kind.OUTLIVED, hazard.object)
        case AbsentLane():
            return Identity(Kind.DIVERGENCE, hazard.site)
        case OutOfBounds():
            return Identity(Kind.OVERRUN, hazard.object)
        case UninitializedRead():
            return Identity(Kind.UNWRITTEN, hazard.object)
        case _:
            return None


def faults_among(hazards: Sequence[Hazard], scenario: Scenario) -> list[Fault]:
    """Memory that is unwritten because of a race or a divergence is no second fault."""
    grouped: dict[Identity, list[Hazard]] = defaultdict(list)
    for hazard in hazards:
        if identity := identity_of(hazard):
            grouped[identity].append(hazard)
    raced = {each.subject for each in grouped if each.kind.is_race}
    has_diverged = any(isinstance(each, Divergence) for each in hazards)
    return [
        Fault(identity, tuple(members), scenario)
        for identity, members in grouped.items()
        if identity.kind is not Kind.UNWRITTEN or not (has_diverged or identity.subject in raced)
    ]
