"""How many groups a device holds at once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lanelint.model.findings import Occupancy
from lanelint.model.targets.facts import Target

_USUAL_GROUP = 256
_FEW_REGISTERS, _LITTLE_MEMORY = 8, 0.1
_LIMITS = {"local_per_unit": "local memory", "registers_per_unit": "registers", "groups_per_unit": "groups"}


class Cliff(NamedTuple):
    """What would fit another group on a unit. With neither, a single group with barriers fills the unit."""

    occupancy: Occupancy
    fewer_bytes: int = 0
    fewer_registers: int = 0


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


def occupancy_of(target: Target, group_size: int | None, local_bytes: int) -> tuple[Occupancy, ...]:
    """One, or none if the model does not say. A size that is not known is taken for a usual one."""
    size = group_size or _USUAL_GROUP
    if not (room := residency(target, size, local_bytes)):
        return ()
    waves = room.per_unit * target.waves_in(size)
    most = target.waves_per_unit and -(-target.waves_per_unit // target.wave_pool)
    limit = _LIMITS.get(room.facts[0], "waves")
    return (
        Occupancy(target.name, waves, most, room.per_unit, limit, size, not group_size, local_bytes, target.registers),
    )


def cliff_of(target: Target, group_size: int | None, local_bytes: int, *, has_barriers: bool) -> Iterator[Cliff]:
    for now in occupancy_of(target, group_size, local_bytes) if group_size else ():
        if not now.groups:
            return
        share = (target.local_per_unit or 0) // (now.groups + 1)
        fitting = share - share % target.local_granule - target.local_reserved
        fewer = (each for each in range(1, _FEW_REGISTERS + 1) if each < (target.registers or 0))
        leaner = ((each, target._replace(registers=(target.registers or 0) - each)) for each in fewer)
        if 0 < local_bytes - fitting <= _LITTLE_MEMORY * local_bytes and _fits_more(target, now, fitting):
            yield Cliff(now, fewer_bytes=local_bytes - fitting)
        elif saved := next((each for each, other in leaner if _fits_more(other, now, local_bytes)), 0):
            yield Cliff(now, fewer_registers=saved)
        elif now.groups == 1 and has_barriers:
            yield Cliff(now)


def _fits_more(target: Target, now: Occupancy, local_bytes: int) -> bool:
    return any(each.groups > now.groups for each in occupancy_of(target, now.group_size, local_bytes))
