"""How many groups a device holds at once."""

from __future__ import annotations

from typing import NamedTuple

from lanelint.model.targets.facts import Target


class Residency(NamedTuple):
    groups: int  # on the whole device
    per_unit: int
    units: int
    facts: tuple[str, ...]  # of the model, that the number rests on; the first runs out


def _rounded(number: int, granule: int) -> int:
    return -(-number // granule) * granule


def groups_by_registers(target: Target, group_size: int) -> int | None:
    """On one unit; None if either side's registers are not known."""
    if not (target.registers and target.registers_per_unit):
        return None
    waves, per_wave = target.waves_in(group_size), target.registers * target.wave_size
    if target.registers_by_group:
        return target.registers_per_unit // _rounded(waves * per_wave, target.register_granule)
    in_one_file = target.registers_per_unit // target.register_files // _rounded(per_wave, target.register_granule)
    return in_one_file * target.register_files // waves


def residency(target: Target, group_size: int, local_bytes: int, *, is_cooperative: bool = False) -> Residency | None:
    """None if the model does not say."""
    if not target.compute_units:
        return None
    waves, units = target.waves_in(group_size), max(1, target.compute_units // target.unit_width)
    limits: list[tuple[int, str]] = []
    if target.waves_per_unit:
        limits.append((target.waves_per_unit // waves * -(-units // target.wave_pool), "waves_per_unit"))
    if target.cooperative_waves and is_cooperative:
        limits.append((target.cooperative_waves // waves * units, "cooperative_waves"))
    if target.groups_per_unit and (waves > 1 or target.lone_waves_count):
        limits.append((target.groups_per_unit * units, "groups_per_unit"))
    if target.local_per_unit and (taken := _rounded(local_bytes + target.local_reserved, target.local_granule)):
        limits.append((target.local_per_unit // taken * units, "local_per_unit"))
    if (by_registers := groups_by_registers(target, group_size)) is not None:
        limits.append((by_registers * units, "registers_per_unit"))
    if not limits:
        return None
    groups, fact = min(limits, key=lambda each: (each[0], each[1] in target.unconfirmed))
    return Residency(groups, -(-groups // units), units, (fact, "compute_units"))
