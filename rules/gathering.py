"""Gathers hazards by their cause, and has the rules write one finding for each."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from lanelint.model import hardware
from lanelint.model import hazards as seen
from lanelint.model.findings import CommonCause, Finding
from lanelint.model.targets.occupancy import Cliff
from lanelint.rules import (
    convergence_barrier,
    deadlock,
    divergent_barrier,
    early_wait,
    grid_residency,
    gws_count,
    gws_init,
    launch_size,
    missing_proxy_fence,
    missing_scoreboard_wait,
    missing_waitcnt,
    needless_atomic,
    occupancy_cliff,
    out_of_bounds,
    races,
    resource_limit,
    sync_mask,
    uninitialized_read,
    unsupported_atomic,
)
from lanelint.rules.causes import missing_barrier
from lanelint.rules.causes.group_shape import Misfit
from lanelint.rules.causes.layout import Layout
from lanelint.rules.describe import Setting
from lanelint.rules.joining import distinct, joined, with_places_of

_T = TypeVar("_T")
_ALONE: dict[type, Callable[[Any, Setting], Finding]] = {  # each of these is its own cause
    seen.BadLaunch: launch_size.finding,
    seen.Deadlock: deadlock.finding,
    seen.UncontendedAtomic: needless_atomic.finding,
    hardware.OversizedGroup: launch_size.oversized_finding,
    hardware.OversizedAxis: launch_size.axis_finding,
    hardware.PartialWave: launch_size.partial_wave_finding,
    hardware.TooMuchLocal: resource_limit.memory_finding,
    hardware.TooManyRegisters: resource_limit.register_finding,
    hardware.EarlyWait: early_wait.finding,
    hardware.UnwaitedResult: missing_scoreboard_wait.finding,
    hardware.Misconverged: convergence_barrier.finding,
    hardware.CountedWaves: gws_count.fragment_finding,
    Cliff: occupancy_cliff.finding,
    hardware.SeveralInits: gws_init.several_finding,
    hardware.EarlyArrival: gws_init.early_finding,
}


def findings_for(hazards: Sequence[seen.Hazard], setting: Setting) -> list[Finding]:
    layout = Layout(setting.body)
    findings = [
        *_about_memory(hazards, layout, setting),
        *_about_arrival(hazards, layout, setting),
        *_about_hardware(hazards, setting),
        *(_ALONE[type(each)](each, setting) for each in hazards if type(each) in _ALONE),
    ]
    return distinct(replace(each, language=setting.language) for each in findings)


def _only(kind: type[_T], hazards: Iterable[object]) -> list[_T]:
    return [each for each in hazards if isinstance(each, kind)]


def _gathered(hazards: Iterable[_T], cause: Callable[[_T], Hashable]) -> list[list[_T]]:
    by_cause: dict[Hashable, list[_T]] = {}
    for hazard in hazards:
        by_cause.setdefault(cause(hazard), []).append(hazard)
    return list(by_cause.values())


def _split(faults: Iterable[_T], is_explained: Callable[[_T], bool]) -> tuple[list[_T], list[_T]]:
    explained: list[_T] = []
    others: list[_T] = []
    for fault in faults:
        (explained if is_explained(fault) else others).append(fault)
    return explained, others


def _about_memory(hazards: Sequence[seen.Hazard], layout: Layout, setting: Setting) -> Iterator[Finding]:
    all_races, all_overruns = _only(seen.Race, hazards), _only(seen.OutOfBounds, hazards)
    harmful = [race for race in all_races if not race.same_value]
    # Memory that is unwritten because of a race or a divergence is no second fault.
    raced = {race.object for race in harmful}
    all_reads = [] if _only(seen.Divergence, hazards) else _only(seen.UninitializedRead, hazards)
    all_reads = [each for each in all_reads if each.object not in raced]

    misfit = Misfit(all_overruns, harmful, setting)
    misfit_overruns, overruns = _split(_gathered(all_overruns, lambda each: each.object), misfit.explains_overruns)
    misfit_races, clusters = _split(races.clusters(harmful, layout), lambda each: misfit.explains_races(each.races))
    misfit_reads, reads = _split(_gathered(all_reads, lambda each: each.object), misfit.explains_unwritten)
    if parts := [
        *(out_of_bounds.finding(each, setting) for each in misfit_overruns),
        *(races.finding(each, setting) for each in sorted(misfit_races, key=races.precedence)),
        *(uninitialized_read.finding(each, setting) for each in misfit_reads),
    ]:
        yield joined(parts, misfit.cause)

    for same in _gathered(overruns, out_of_bounds.cause_of):
        yield joined([out_of_bounds.finding(each, setting) for each in same], out_of_bounds.shared_cause(setting))
    for together in missing_barrier.gather(sorted(clusters, key=races.precedence), layout):
        yield joined([races.finding(each, setting) for each in together], missing_barrier.CAUSE)
    yield from (uninitialized_read.finding(each, setting) for each in reads)
    for unfenced_reads in _gathered(_only(seen.MissingProxyFence, hazards), missing_proxy_fence.cause_of):
        yield with_places_of([missing_proxy_fence.finding(each, setting) for each in unfenced_reads])
    if visits := _only(seen.Outlived, hazards):
        yield with_places_of([races.outlived_finding(each, setting) for each in visits])
    yield from races.benign_findings(all_races, setting)
    for unfenced in _gathered(_only(seen.MissingAcquire, hazards), lambda each: (each.first.item, each.second.item)):
        yield joined([races.missing_acquire_finding(each, setting) for each in unfenced], CommonCause())


def _about_arrival(hazards: Sequence[seen.Hazard], layout: Layout, setting: Setting) -> Iterator[Finding]:
    masked, unmasked = _split(_only(seen.Divergence, hazards), lambda each: each.barrier.mask is not None)
    for same in _gathered(unmasked, divergent_barrier.origin):
        yield with_places_of([divergent_barrier.finding(each, setting) for each in same])
    for same in _gathered(masked, sync_mask.cause_of):
        yield with_places_of([sync_mask.finding(each, setting) for each in same])
    for returns in _gathered(_only(seen.EarlyReturn, hazards), lambda each: each.site.span):
        yield with_places_of([divergent_barrier.early_return_finding(each, setting) for each in returns])
    # The shuffles under one branch lack the same lanes.
    for absent in _gathered(_only(seen.AbsentLane, hazards), lambda each: layout.branch_around(each.site)):
        yield with_places_of([sync_mask.absent_lane_finding(each, setting) for each in absent])


def _about_hardware(hazards: Sequence[seen.Hazard], setting: Setting) -> Iterator[Finding]:
    for uses in _gathered(_only(hardware.Unsupported, hazards), lambda each: each.fact):
        yield with_places_of([unsupported_atomic.finding(each, setting) for each in uses])
    for waits in _gathered(_only(hardware.GridWait, hazards), lambda each: (each.kind, each.groups, each.room)):
        yield with_places_of([grid_residency.finding(each, setting) for each in waits])
    for counts in _gathered(_only(hardware.Miscount, hazards), lambda each: (each.operand, each.waves, each.is_bound)):
        yield joined([gws_count.finding(each, setting) for each in counts], CommonCause())
    for loads in missing_waitcnt.by_missing_wait(_only(hardware.UnwaitedLoad, hazards)):
        yield joined(
            [missing_waitcnt.finding(each, setting) for each in loads], CommonCause("one wait covers all these uses")
        )
