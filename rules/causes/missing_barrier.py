"""Races on several arrays that the same barriers would order."""

from __future__ import annotations

from collections.abc import Iterable

from lanelint.model.findings import CommonCause
from lanelint.rules import lost_update
from lanelint.rules.causes.layout import Layout
from lanelint.rules.causes.needs import needs_of, tightest
from lanelint.rules.races import Cluster

CAUSE = CommonCause("the other races here lack the same synchronisation")


class _Lack:
    def __init__(self, cluster: Cluster, layout: Layout) -> None:
        """It has no needs if barriers are not the whole remedy."""
        needs = needs_of(cluster.races, layout)
        self.cluster = cluster
        self._object = cluster.races[0].object
        self._needs = list(dict.fromkeys(filter(None, needs))) if all(needs) and cluster.rule is not lost_update else []
        self._tightest = tightest(self._needs)

    def includes(self, other: _Lack) -> bool:
        """Arrays that take the same steps lack the same barriers, though each step has its own order of them."""
        is_alike = self.cluster.rule is other.cluster.rule and self._object is not other._object
        wider, narrower = (each._needs if is_alike else each._tightest for each in (self, other))
        return bool(narrower) and all(any(map(need.is_met_with, wider)) for need in narrower)


def gather(clusters: Iterable[Cluster], layout: Layout) -> list[list[Cluster]]:
    """A cluster must fit every member, or one long gap would chain together two barriers that are both missing."""
    gathered: list[list[_Lack]] = []
    for own in (_Lack(each, layout) for each in clusters):
        for members in gathered:
            if all(own.includes(each) or each.includes(own) for each in members):
                members.append(own)
                break
        else:
            gathered.append([own])
    return [[each.cluster for each in members] for members in gathered]
