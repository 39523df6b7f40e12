"""Races on several arrays that the same barriers would order."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lanelint.model import ir
from lanelint.model.findings import CommonCause
from lanelint.model.hazards import Race
from lanelint.model.spans import Span
from lanelint.rules import lost_update
from lanelint.rules.causes.layout import Layout
from lanelint.rules.races import Cluster

CAUSE = CommonCause("the other races here lack the same synchronisation")


class _Between(NamedTuple):
    """A barrier is needed after one statement and before another, by their numbers."""

    after: int
    before: int


class _Need(NamedTuple):
    place: _Between | ir.Loop | Span  # or between the trips of a loop; or in place of a fence or a narrow barrier
    is_within_group: bool

    def is_met_with(self, other: _Need) -> bool:
        if self.is_within_group != other.is_within_group:
            return False
        if isinstance(self.place, _Between) and isinstance(other.place, _Between):
            return max(self.place.after, other.place.after) < min(self.place.before, other.place.before)
        return self.place == other.place


def _need(race: Race, layout: Layout) -> _Need | None:
    """None if no barrier could part the two accesses."""
    if between := race.barrier or race.fence:
        return _Need(between.site.span, race.same_group)
    first, second = layout.of_access(race.first.access), layout.of_access(race.second.access)
    if not first or not second or race.same_instant or race.is_in_flight or race.link:
        return None
    loops = [each for each in first.loops if each in second.loops]
    counts = dict(race.first.trips), dict(race.second.trips)
    for loop in loops:
        if loop.counter and counts[0].get(loop.counter.name) != counts[1].get(loop.counter.name):
            return _Need(loop, race.same_group)
    if first.number < second.number:
        return _Need(_Between(first.number, second.number), race.same_group)
    return _Need(loops[-1], race.same_group) if loops else None


def _needs(cluster: Cluster, layout: Layout) -> set[_Need]:
    """Empty if barriers are not the whole remedy."""
    needs = [((race.first.access, race.second.access), _need(race, layout)) for race in cluster.races]
    if not all(need for _, need in needs) or cluster.rule is lost_update:
        return set()
    # A barrier that parts two accesses in one trip parts them in different trips too.
    parted = {pair for pair, need in needs if need and isinstance(need.place, _Between)}
    return {need for pair, need in needs if need and not (pair in parted and isinstance(need.place, ir.Loop))}


def _includes(wider: set[_Need], narrower: set[_Need]) -> bool:
    return bool(narrower) and all(any(map(need.is_met_with, wider)) for need in narrower)


def gather(clusters: Iterable[Cluster], layout: Layout) -> list[list[Cluster]]:
    """A cluster must fit every member, or one long gap would chain together two barriers that are both missing."""
    gathered: list[list[tuple[Cluster, set[_Need]]]] = []
    for cluster in clusters:
        own = _needs(cluster, layout)
        for members in gathered:
            if all(_includes(own, needs) or _includes(needs, own) for _, needs in members):
                members.append((cluster, own))
                break
        else:
            gathered.append([(cluster, own)])
    return [[cluster for cluster, _ in members] for members in gathered]
