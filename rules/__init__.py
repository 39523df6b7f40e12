"""Hazards to findings. Each rule is a module, and its docstring is its manual."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from lanelint.model import hardware
from lanelint.model import hazards as seen
from lanelint.model.findings import Finding, Level
from lanelint.model.spans import unknown_name
from lanelint.rules import (
    divergent_barrier,
    grid_residency,
    gws_count,
    gws_init,
    launch_size,
    missing_waitcnt,
    needless_atomic,
    out_of_bounds,
    resource_limit,
    sync_mask,
    uninitialized_read,
    unsupported_atomic,
    unused_ignore,
)
from lanelint.rules.describe import Setting
from lanelint.rules.race_rule import NamedRule
from lanelint.rules.races import RACE_RULES, missing_acquire_finding, race_findings


class Rule(NamedTuple):
    name: str
    manual: str  # Markdown

    @property
    def summary(self) -> str:
        return self.manual.partition("\n")[0]

    @property
    def purpose(self) -> str:
        """The first paragraph of "What it does"."""
        return " ".join(self.manual.partition("## What it does\n")[2].partition("\n\n")[0].split())


_MODULES: tuple[NamedRule, ...] = (
    *RACE_RULES,
    divergent_barrier,
    sync_mask,
    out_of_bounds,
    uninitialized_read,
    gws_count,
    gws_init,
    grid_residency,
    missing_waitcnt,
    launch_size,
    resource_limit,
    unsupported_atomic,
    needless_atomic,
    unused_ignore,
)
RULES = {module.NAME: Rule(module.NAME, module.__doc__ or "") for module in _MODULES}

_ON_HARDWARE: dict[type, Callable[[Any, Setting], Finding]] = {
    hardware.OversizedGroup: launch_size.oversized_finding,
    hardware.OversizedAxis: launch_size.axis_finding,
    hardware.PartialWave: launch_size.partial_wave_finding,
    hardware.TooMuchLocal: resource_limit.memory_finding,
    hardware.TooManyRegisters: resource_limit.register_finding,
    hardware.GridWait: grid_residency.finding,
    hardware.Miscount: gws_count.finding,
    hardware.SeveralInits: gws_init.several_finding,
    hardware.EarlyArrival: gws_init.early_finding,
    hardware.UnwaitedLoad: missing_waitcnt.finding,
    hardware.Unsupported: unsupported_atomic.finding,
}
_OnObject = TypeVar("_OnObject", seen.OutOfBounds, seen.UninitializedRead)


def findings_for(hazards: Sequence[seen.Hazard], setting: Setting) -> list[Finding]:
    races = [each for each in hazards if isinstance(each, seen.Race)]
    findings = list(race_findings(races, setting))
    findings += (
        out_of_bounds.finding(each, setting)
        for each in _by_object(h for h in hazards if isinstance(h, seen.OutOfBounds))
    )
    # Memory that is unwritten because of a race or a divergence is no second fault.
    raced = {race.object for race in races if not race.same_value}
    diverged = any(isinstance(each, seen.Divergence) for each in hazards)
    unwritten = (h for h in hazards if isinstance(h, seen.UninitializedRead) and h.object not in raced and not diverged)
    findings += (uninitialized_read.finding(each, setting) for each in _by_object(unwritten))
    for hazard in hazards:
        match hazard:
            case seen.Divergence() if hazard.barrier.mask:
                findings.append(sync_mask.finding(hazard, setting))
            case seen.AbsentLane():
                findings.append(sync_mask.absent_lane_finding(hazard, setting))
            case seen.EarlyReturn():
                findings.append(divergent_barrier.early_return_finding(hazard, setting))
            case seen.Divergence():
                findings.append(divergent_barrier.finding(hazard, setting))
            case seen.MissingAcquire():
                findings.append(missing_acquire_finding(hazard, setting))
            case seen.BadLaunch():
                findings.append(launch_size.finding(hazard, setting))
            case seen.UncontendedAtomic():
                findings.append(needless_atomic.finding(hazard))
            case _ if type(hazard) in _ON_HARDWARE:
                findings.append(_ON_HARDWARE[type(hazard)](hazard, setting))
    return distinct(findings)


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """The first finding for each rule and place, in source order."""
    unique: dict[object, Finding] = {}
    for finding in findings:
        unique.setdefault((finding.rule, finding.span, finding.level is Level.NOTE), finding)
    return sorted(unique.values(), key=lambda finding: (finding.span, finding.rule))


def _by_object(hazards: Iterable[_OnObject]) -> Iterable[list[_OnObject]]:
    groups: dict[object, list[_OnObject]] = {}
    for hazard in hazards:
        groups.setdefault(hazard.object, []).append(hazard)
    return groups.values()


def check_rule_names(names: str) -> list[str]:
    """The names in a comma-separated list, if all are known."""
    listed = [name.strip() for name in names.split(",")]
    for name in listed:
        if name not in RULES:
            raise unknown_name("rule", name, RULES, "`lanelint rule` lists them")
    return listed
