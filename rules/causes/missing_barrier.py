"""Races on several arrays that the same barriers would order."""

from __future__ import annotations

from collections.abc import Iterable

from lanelint.model.findings import CommonCause
from lanelint.rules import lost_update
from lanelint.rules.causes.layout import Layout
from lanelint.rules.causes.needs import Need, needs_of, tightest
from lanelint.rules.races import Cluster

CAUSE = CommonCause("the other races here lack the same synchronisation")


def _needs(cluster: Cluster, layout: Layout) -> list[Need]:
    """Empty if barriers are not the whole remedy."""
    needs = needs_of(cluster.races, layout)
    return tightest(filter(None, needs)) if all(needs) and cluster.rule is not lost_update else []


def _includes(wider: list[Need], narrower: list[Need]) -> bool:
    return bool(narrower) and all(any(map(need.is_met_with, wider)) for need in narrower)


def gather(clusters: Iterable[Cluster], layout: Layout) -> list[list[Cluster]]:
    """A cluster must fit every member, or one long gap would chain together two barriers that are both missing."""
    gathered: list[list[tuple[Cluster, list[Need]]]] = []
    for cluster in clusters:
        own = _needs(cluster, layout)
        for members in gathered:
            if all(_includes(own, needs) or _includes(needs, own) for _, needs in members):
                members.append((cluster, own))
                break
        else:
            gathered.append([(cluster, own)])
    return [[cluster for cluster, _ in members] for members in gathered]
