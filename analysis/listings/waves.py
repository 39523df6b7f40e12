"""Runs every wave of a launch through an assembly kernel, as far as is needed to see who meets at a global wave sync.

A branch on an unknown value is stepped over if no such instruction depends on it. Otherwise the waves take the way
that has one, and the result says what is then uncertain.
"""

from __future__ import annotations

import numpy as np

from lanelint.analysis.listings.regions import Regions
from lanelint.analysis.listings.registers import EXEC, UNIFORM, VARYING, VCC, Registers, written_by
from lanelint.model.assembly import Routine
from lanelint.model.global_sync import RESOURCE_SHIFT, RESOURCES, Ledger, Run, Visit
from lanelint.model.launch import Launch
from lanelint.model.scalars import Values
from lanelint.model.spans import Site
from lanelint.model.targets import Target

INIT, BARRIER = "ds_gws_init", "ds_gws_barrier"
_STEPS = 20_000
_LANES_PER_STEP = 1 << 14
_FOLLOWED_TRIPS, _GUESSED_TRIPS = 16, 2
_GROUP_BARRIERS = ("s_barrier", "s_barrier_wait")
_TESTS = {"scc": ("scc",), "vcc": VCC, "exec": EXEC}


def run_waves(routine: Routine, regions: Regions, launch: Launch, target: Target) -> Run:
    return _Waves(routine, regions, launch, target).run()


class _Waves:
    def __init__(self, routine: Routine, regions: Regions, launch: Launch, target: Target) -> None:
        self._code, self._regions = routine.instructions, regions
        packs_ids = target.generation >= 11 or target.architecture in ("gfx90a", "gfx942")
        self._registers = Registers(routine, launch, target.wave_size, packs_ids=packs_ids)
        self._numbers = self._registers.waves
        self._ledger = Ledger(target.waves_in(launch.group_size))
        self._cost = 1 + launch.group_count * launch.group_size // _LANES_PER_STEP
        self._at = np.zeros_like(self._numbers)
        self._is_blocked = np.zeros(len(self._numbers), bool)
        self._trips: dict[int, Values] = {}
        self._inits, self._barriers = (
            {at for at, each in enumerate(self._code) if each.mnemonic == name} for name in (INIT, BARRIER)
        )
        self._blind: set[Site] = set()
        self._unsure_inits: set[Site] = set()
        self._knows_arrivals = True

    def run(self) -> Run:
        end, is_finished = len(self._code), False
        for _ in range(_STEPS // self._cost + 100):
            if (at := int(np.where(self._is_blocked, end, self._at).min())) < end:
                self._step(at, (self._at == at) & ~self._is_blocked)
            elif not self._is_blocked.any():
                is_finished = True
                break
            elif not self._pass_group_barriers():
                self._pass_global_sync()
        return Run(self._ledger, is_finished, self._blind, self._unsure_inits, self._knows_arrivals)

    def _step(self, at: int, here: Values) -> None:
        instruction = self._code[at]
        if instruction.mnemonic in (BARRIER, *_GROUP_BARRIERS):
            self._is_blocked |= here
            return
        self._at[here] = instruction.successors[0]
        if len(instruction.successors) > 1:
            self._branch(at, here)
        elif instruction.mnemonic == INIT:
            for resource, visit in self._visits(at, here):
                self._ledger.init(resource, visit)
        elif instruction.is_opaque:
            self._registers.forget(self._registers.everything(), here)
            self._knows_arrivals = False
        else:
            self._registers.run(instruction, here)

    def _visits(self, at: int, here: Values) -> list[tuple[int, Visit]]:
        instruction, registers = self._code[at], self._registers
        counts, m0 = map(registers.by_wave, (registers.first_lane(instruction.operands[0]), registers.get("m0")))
        offset = instruction.modifiers.get("offset", 0)
        if (counts[here] < 0).any():
            self._blind.add(instruction.site)
            counts = np.where(counts < 0, -1, counts)
        if (m0[here] < UNIFORM).any() or not isinstance(offset, int):
            self._knows_arrivals, offset = False, 0
        resources = ((np.maximum(m0, 0) >> RESOURCE_SHIFT) + offset % RESOURCES) % RESOURCES
        chosen = ((each, here & (resources == each)) for each in np.unique(resources[here]).tolist())
        return [(each, Visit(instruction.site, self._numbers[waves], counts[waves])) for each, waves in chosen]

    def _free(self, waves: Values) -> None:
        self._at[waves] += 1
        self._is_blocked &= ~waves

    def _pass_group_barriers(self) -> bool:
        """Waves that have ended are not waited for."""
        in_sync = np.isin(self._at, list(self._barriers)) & self._is_blocked
        per_group = self._ledger.waves_per_group
        passing = self._is_blocked & ~in_sync.reshape(-1, per_group).any(axis=1).repeat(per_group)
        self._ledger.meet(np.unique(self._numbers[passing] // per_group))
        self._free(passing)
        return bool(passing.any())

    def _pass_global_sync(self) -> None:
        arrivals: dict[int, list[Visit]] = {}
        for at in sorted(self._barriers.intersection(self._at[self._is_blocked].tolist())):
            for resource, visit in self._visits(at, self._is_blocked & (self._at == at)):
                arrivals.setdefault(resource, []).append(visit)
        resource = self._ledger.next_resource(arrivals)
        self._ledger.release(resource, arrivals[resource])
        self._free(np.isin(self._numbers, np.concatenate([each.waves for each in arrivals[resource]])))

    def _condition(self, mnemonic: str) -> Values:
        """1 where the branch is taken, 0 where it is not, and negative where that is not known."""
        test = mnemonic.removeprefix("s_cbranch_")
        names = next((names for prefix, names in _TESTS.items() if test.startswith(prefix)), None)
        is_set = self._registers.is_set(names) if names else VARYING
        return self._registers.by_wave(np.where(is_set < 0, is_set, is_set == test.endswith(("1", "nz"))))

    def _branch(self, at: int, here: Values) -> None:
        ways, taken = self._code[at].successors, self._condition(self._code[at].mnemonic)
        trips = self._trips[at] = self._trips.get(at, 0) + here
        self._at[here & (taken == 1)] = ways[1]
        if not (here & ((taken < 0) | (trips > _FOLLOWED_TRIPS))).any():
            return
        arms = [self._regions.arm(at, way) for way in ways]
        region = arms[0] | arms[1]
        is_long = here & (trips > _FOLLOWED_TRIPS) & (at in region)
        unknown = here & (taken < 0) | is_long
        if not unknown.any():
            return
        varies = (taken[unknown] < UNIFORM).any()
        if at in region and not region.isdisjoint(self._barriers):
            self._knows_arrivals &= not varies
            staying = unknown & (trips < _GUESSED_TRIPS)
            self._at[unknown] = ways[at in arms[0]]
            self._at[staying] = ways[at not in arms[0]]
            self._forget_writes(region, is_long)
        elif not region.isdisjoint(self._barriers):
            self._knows_arrivals &= not varies and len(self._barriers) == 1
            self._at[unknown] = ways[arms[0].isdisjoint(self._barriers)]
        else:
            self._skip(at, region, unknown, arms)

    def _skip(self, at: int, region: frozenset[int], waves: Values, arms: list[frozenset[int]]) -> None:
        """Of an init in the region, the kindest is assumed: that one wave runs it."""
        if inits := region & self._inits:
            self._unsure_inits.update(self._code[each].site for each in inits)
            first, waves = int(waves.argmax()), waves.copy()
            if self._trips[at][first] < _GUESSED_TRIPS:
                self._at[first], waves[first] = self._code[at].successors[arms[0].isdisjoint(inits)], False
        self._at[waves] = self._regions.join(at)
        self._forget_writes(region, waves)
        has_loop = any(each <= position for position in region for each in self._code[position].successors)
        if has_loop or any(self._code[each].mnemonic in _GROUP_BARRIERS for each in region):
            self._ledger.poll(self._numbers[waves])

    def _forget_writes(self, region: frozenset[int], waves: Values) -> None:
        """Code that changes the execution mask between a branch and its join also restores it."""
        if waves.any():
            names = {name for each in region for name in written_by(self._code[each])}
            self._registers.forget(names.difference(EXEC), waves)
