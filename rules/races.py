"""Gives each race its rule, and gathers the races of one rule, object and barrier interval into a cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from lanelint.model import ir
from lanelint.model.findings import Collision, Finding, Label, Level, Party
from lanelint.model.hazards import MissingAcquire, Outlived, Race, Touch
from lanelint.model.launch import Launch, ravel
from lanelint.model.spans import Site, Span
from lanelint.rules import barrier_scope, fence_not_barrier, global_race, local_race, lockstep_assumption, lost_update
from lanelint.rules.causes import missing_wait
from lanelint.rules.causes.layout import Layout
from lanelint.rules.causes.needs import Need, fewest_barriers, needs_of
from lanelint.rules.describe import Setting, access_witness, action, phase_words, position, trail
from lanelint.rules.race_rule import Diagnosis, RaceRule

RACE_RULES: tuple[RaceRule, ...] = (
    fence_not_barrier,
    barrier_scope,
    lost_update,
    lockstep_assumption,
    local_race,
    global_race,
)
_MOST_FURTHER = 20
_MOST_BARRIERS = 3  # that are reported one by one


class Cluster(NamedTuple):
    rule: RaceRule
    races: Sequence[Race]


def _sites(race: Race) -> frozenset[Site]:
    return frozenset((race.first.access.site, race.second.access.site))


def clusters(harmful: Sequence[Race], layout: Layout) -> list[Cluster]:
    beyond_lockstep = {_sites(race) for race in harmful if not race.same_wave or race.same_instant}
    exposed = {site for sites in beyond_lockstep for site in sites}
    colliding = {race.first.access.site for race in harmful if race.same_instant and len(_sites(race)) == 1}
    groups: dict[tuple[RaceRule, ir.MemoryObject], list[Race]] = defaultdict(list)
    for race in harmful:
        # If both accesses also race across waves, lockstep is not what the author relied on.
        # Nor is it for two stores, of which one collides with itself.
        wave_only = not (_sites(race) <= exposed or (_are_stores(race) and _sites(race) & colliding))
        groups[next(rule for rule in RACE_RULES if rule.fits(race, wave_only=wave_only)), race.object].append(race)
    return [
        Cluster(rule, part)
        for (rule, _), members in groups.items()
        for together in _by_interval(members)
        for part in (_by_barrier(together, layout) if _may_lack_several(rule, together) else [together])
    ]


def precedence(cluster: Cluster) -> tuple[bool, Span]:
    """Sorts first the cluster that is to lead: a barrier of the group before the earliest access serves them all."""
    site = min(cluster.races, key=_telling).second.access.site
    return cluster.rule is lockstep_assumption, site.calls[0].span if site.calls else site.span


def benign_findings(races: Sequence[Race], setting: Setting) -> Iterator[Finding]:
    faulty = {_sites(race) for race in races if not race.same_value}
    benign: dict[ir.MemoryObject, list[Race]] = defaultdict(list)
    for race in races:
        if _sites(race) not in faulty:
            benign[race.object].append(race)
    for memory, members in benign.items():
        found = finding(Cluster(_by_memory(memory), members), setting)
        message = f"{setting.words.item}s store the same value to `{memory.name}`"
        yield replace(found, level=Level.NOTE, message=message, explanation="", advice="")


def _by_memory(memory: ir.MemoryObject) -> RaceRule:
    return local_race if memory.space is ir.Space.LOCAL else global_race


def _by_interval(races: Sequence[Race]) -> list[list[Race]]:
    """Races belong together if they follow one barrier or share an access, as those of a loop's trips do."""
    clusters: list[tuple[set[object], list[Race]]] = []
    for race in races:
        keys: set[object] = {*(site.span for site in _sites(race)), race.interval and race.interval.site}
        members = [race]
        for cluster in [cluster for cluster in clusters if cluster[0] & keys]:
            clusters.remove(cluster)
            keys, members = keys | cluster[0], cluster[1] + members
        clusters.append((keys, members))
    return [members for _, members in clusters]


def _may_lack_several(rule: RaceRule, races: Sequence[Race]) -> bool:
    """A reduction that is written for lockstep is one decision, however many barriers it lacks."""
    return rule in (local_race, global_race) or (rule is lockstep_assumption and not _steps(races))


def _by_barrier(races: list[Race], layout: Layout) -> list[list[Race]]:
    """Exchanges that no one barrier orders have several causes. Code that lacks many was written without them."""
    needs = needs_of(races, layout)
    colliding = {each.first.access for each in races if each.same_instant}
    apart = colliding | _steps(races)
    wanted = [need for race, need in zip(races, needs, strict=True) if need and _is_exchange(race, apart)]
    places = fewest_barriers(wanted)
    if len(places) > _MOST_BARRIERS:
        return [races]
    parts: dict[Need | None, list[Race]] = defaultdict(list)
    for race, need in zip(races, needs, strict=True):
        parts[next(filter(need.is_met_with, places), None) if need else None].append(race)
    return list(parts.values())


def _are_stores(race: Race) -> bool:
    return race.first.access.mode.writes and race.second.access.mode.writes


def _steps(races: Sequence[Race]) -> set[ir.Access]:
    """The accesses of a reduction or a scan, which reads and writes in one statement."""
    accesses = {each.access for race in races for each in (race.first, race.second)}
    reads, writes = ({each.site.span.line for each in accesses if each.mode.writes is mode} for mode in (False, True))
    return {each for each in accesses if each.is_update or each.site.span.line in reads & writes}


def _is_exchange(race: Race, others: set[ir.Access]) -> bool:
    """One work-item stores what another of its group reads."""
    return race.same_group and not _are_stores(race) and others.isdisjoint((race.first.access, race.second.access))


def _telling(race: Race) -> tuple[object, ...]:
    """Sorts the best example first: one that lockstep cannot excuse, early in the source."""
    accesses = race.second.access, race.first.access
    spans = sorted(access.site.span for access in accesses)
    return (
        race.same_wave,
        race.same_instant and not accesses[0].is_update,
        spans[0] == spans[1],
        spans,
        race.first.item,
    )


def finding(cluster: Cluster, setting: Setting) -> Finding:
    rule, races = cluster
    race = min(races, key=_telling)
    diagnosis, apart = missing_wait.explained(rule.diagnose(race, setting), race, setting), not race.same_group
    if race.object.is_per_unit:
        diagnosis = _on_one_simd(diagnosis, race, setting)
    second = Label(
        race.second.access.site.span,
        action(race.second, race.object.element_name(race.offset), setting, with_group=apart),
    )
    first = Label(race.first.access.site.span, action(race.first, "it", setting, with_group=apart))
    sites = race.second.access.site, race.first.access.site
    others = sorted({site for each in races for site in _sites(each)} - set(sites))[:_MOST_FURTHER]
    further = [
        Label(span, "also races")
        for span in dict.fromkeys(site.span for site in others)
        if span not in (first.span, second.span)
    ]
    return Finding(
        rule.NAME,
        Level.ERROR,
        diagnosis.message,
        second,
        (first, *diagnosis.labels, *further, *trail(*sites, *diagnosis.sites)),
        diagnosis.explanation,
        diagnosis.advice,
        witness=access_witness(race.object, race.offset, (race.second, race.first), setting.launch),
        collision=_collision(race, tuple(label.span for label in further), setting),
    )


def _on_one_simd(diagnosis: Diagnosis, race: Race, setting: Setting) -> Diagnosis:
    launch, width = setting.launch, setting.target.wave_size
    parties = (_party(each, launch) for each in (race.first, race.second))
    waves = " and ".join(f"wave {each.lane // width} of group {each.group}" for each in parties)
    simd, lane = divmod(race.offset // race.object.stride, width)
    where = f"meet on SIMD {simd}" if race.object.shape and race.object.shape[0] > 1 else "may meet on one SIMD"
    explanation = f"{waves} {where}, where they share lane {lane} of the register; only one instruction is atomic"
    return diagnosis._replace(explanation=explanation, advice="read and write the register in one instruction")


def _party(touch: Touch, launch: Launch, *, is_in_flight: bool = False) -> Party:
    access, site = touch.access, touch.access.site
    kinds = {"copy": access.is_group_copy or is_in_flight, "atomic": access.mode.is_atomic, "update": access.is_update}
    return Party(
        (*(call.span for call in site.calls), site.span),
        int(ravel(touch.item.local, launch.local_size)),
        int(ravel(touch.item.group, launch.num_groups)),
        next((kind for kind, holds in kinds.items() if holds), "write" if access.mode.writes else "read"),
        touch.trips,
    )


def _collision(race: Race, others: tuple[Span, ...], setting: Setting) -> Collision:
    between = race.barrier or race.fence
    return Collision(
        _party(race.first, setting.launch, is_in_flight=race.is_in_flight),
        _party(race.second, setting.launch),
        race.object.space.value,
        int(setting.launch.group_size),
        setting.target.wave_size,
        bool(race.same_instant),
        race.object.is_dynamic,
        between.site.span if between else None,
        race.interval.site.span if race.interval else None,
        others,
        race.link and Label(race.link.site.span, phase_words(race.link.phase)),
    )


def missing_acquire_finding(hazard: MissingAcquire, setting: Setting) -> Finding:
    element, launch = hazard.object.element_name(hazard.offset), setting.launch
    return Finding(
        _by_memory(hazard.object).NAME,
        Level.NOTE,
        f"the handshake that orders `{hazard.object.name}` has no acquire fence",
        Label(hazard.second.access.site.span, action(hazard.second, element, setting)),
        (Label(hazard.first.access.site.span, action(hazard.first, "it", setting)),),
        advice="put a fence between the atomic and this access",
        witness=access_witness(hazard.object, hazard.offset, (hazard.second, hazard.first), launch),
    )


def outlived_finding(hazard: Outlived, setting: Setting) -> Finding:
    site, owner = hazard.touch.access.site, f"block {position(hazard.owner, setting.launch)}"
    element = f"{hazard.object.element_name(hazard.offset)} of {owner}"
    return Finding(
        local_race.NAME,
        Level.ERROR,
        f"`{hazard.object.name}` is used by another block while its own may end",
        Label(site.span, action(hazard.touch, element, setting, with_group=True)),
        tuple(trail(site)),
        f"nothing makes {owner} wait for this access, and its shared memory ends with it",
        "synchronise the cluster after the last access to another block's memory",
        witness=access_witness(hazard.object, hazard.offset, [hazard.touch], setting.launch),
    )
