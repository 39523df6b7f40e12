"""Holds waves at a global wave sync until no other can come. Wrong counts are recorded, and hang nothing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from lanelint.model.global_sync import GRID_RESOURCE, RESOURCES, Visit
from lanelint.model.scalars import Values
from lanelint.runtime.flow import BasicBlock
from lanelint.runtime.interpreter.machine import Machine
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.lanes import Cohort, by_lane, by_unit

_PATIENCE = 16  # laps of the polling loops, after which their waves are taken to wait for those held here


class Rendezvous:
    def __init__(self, program: Program, machine: Machine, everyone: Cohort) -> None:
        self.parked: dict[BasicBlock, Cohort] = {}
        self._held: list[tuple[BasicBlock, Cohort]] = []  # lanes that skipped the call, but whose wave waits there
        self._program = program
        self._machine = machine
        self._layout = everyone.layout
        self._width = machine.target.wave_size
        self._laps = 0

    @cached_property
    def _numbers(self) -> Values:
        """Each wave's number in the launch."""
        per_group = self._machine.ledger.waves_per_group
        return self._layout.group_ids[:, None] * per_group + np.arange(per_group)

    def cohorts(self) -> list[Cohort]:
        return [*self.parked.values(), *(cohort for _, cohort in self._held)]

    def _waves(self, cohort: Cohort) -> Values:
        return by_unit(cohort.full_mask(), self._width, False).any(axis=2)

    def _lanes(self, waves: Values) -> Values:
        return by_lane(waves[..., None], self._width, self._layout.group_size)

    def _visits(self, block: BasicBlock, cohort: Cohort) -> Iterator[tuple[int, Visit]]:
        """By resource. A wave counts once, with the operands of its first active lane."""
        assert block.global_sync
        first = by_unit(cohort.full_mask(), self._width, False).argmax(axis=2, keepdims=True)
        values = (self._layout.spread(each(cohort.registers)) for each in self._program.compiled[block.number].operands)
        counts, resources = (np.take_along_axis(by_unit(each, self._width, 0), first, 2)[..., 0] for each in values)
        counts, resources, here = counts.astype(np.int64), resources % RESOURCES, self._waves(cohort)
        if block.global_sync.operation == "grid":
            resources = np.full_like(resources, GRID_RESOURCE)
        for resource in np.unique(resources[here]).tolist():
            chosen = here & (resources == resource)
            yield resource, Visit(block.global_sync.site, self._numbers[chosen], counts[chosen])

    def poll(self, cohort: Cohort) -> None:
        self._machine.ledger.poll(self._numbers[self._waves(cohort)])

    def must_wait(self, block: BasicBlock, cohort: Cohort, waiting: dict[BasicBlock, Cohort]) -> bool:
        """If so, the other lanes of the cohort's waves are taken from `waiting`."""
        assert block.global_sync
        if block.global_sync.operation == "init":
            for resource, visit in self._visits(block, cohort):
                self._machine.ledger.init(resource, visit)
        if not block.global_sync.waits:
            return False
        lanes = self._lanes(self._waves(cohort))
        self._held += _take(waiting, lanes)
        return True

    def resolve(self, *, others_poll: bool) -> list[tuple[BasicBlock, Cohort]]:
        """With nothing but polling loops able to run: the cohorts that go on, and where."""
        ledger = self._machine.ledger
        arrivals: dict[int, list[Visit]] = {}
        for block in sorted(self.parked, key=lambda each: each.number):
            for resource, visit in self._visits(block, self.parked[block]):
                arrivals.setdefault(resource, []).append(visit)
        resource = ledger.next_resource(arrivals)
        self._laps += 1
        if others_poll and not (self._laps > _PATIENCE and ledger.is_complete(resource, arrivals[resource])):
            return []
        self._laps = 0
        ledger.release(resource, arrivals[resource])
        lanes = self._lanes(np.isin(self._numbers, np.concatenate([each.waves for each in arrivals[resource]])))
        self._machine.events.gather(lanes)
        freed = [(block.next, cohort) for block, cohort in _take(self.parked, lanes) if block.next]
        held, self._held = self._held, []
        for block, cohort in held:
            rest = {block: cohort}
            freed += _take(rest, lanes)
            self._held += rest.items()
        return freed


def _take(cohorts: dict[BasicBlock, Cohort], lanes: Values) -> list[tuple[BasicBlock, Cohort]]:
    taken = []
    for block, cohort in list(cohorts.items()):
        mask = cohort.full_mask()
        if not (mask & ~lanes).any():
            taken.append((block, cohorts.pop(block)))
        elif (mask & lanes).any():
            taken.append((block, cohort.part(mask & lanes)))
            cohorts[block] = cohort.part(mask & ~lanes)
    return taken
