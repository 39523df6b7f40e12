"""Checks a SASS listing: its scoreboards, its convergence barriers and its occupancy."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from lanelint.analysis.listings.convergence import Convergence
from lanelint.analysis.listings.scoreboards import Scoreboards
from lanelint.check.assembly import NO_RACES, AssemblyJob
from lanelint.check.limits import LocalUse, past_sizes
from lanelint.load.results import result_of
from lanelint.model.findings import KernelResult, Verdict
from lanelint.model.hazards import Hazard
from lanelint.model.launch import Launch
from lanelint.model.targets import Target, find_target, target_called
from lanelint.model.targets.occupancy import cliff_of, occupancy_of
from lanelint.rules import findings_for
from lanelint.rules.describe import Setting

_SHARED = ("LDS", "LDSM", "STS", "STSM", "ATOMS", "LDGSTS")


class SassJob(AssemblyJob):
    def results(self, deadline: float) -> Iterator[KernelResult]:
        routine, facts = self.routine, self.facts
        size, dynamic = math.prod(facts.local_size) if facts.local_size else None, facts.dynamic_shared or 0
        in_code: list[Hazard] = [*Convergence(routine).hazards(size), *Scoreboards(routine.instructions).hazards()]
        # Only a listing with its data sections gives the size of static shared memory.
        is_sized = routine.local_bytes or not any(each.mnemonic in _SHARED for each in routine.instructions)
        local = routine.local_bytes + dynamic
        has_barriers = any(each.mnemonic == "BAR" for each in routine.instructions)
        for target in self._targets():
            hazards = [
                *in_code,
                *past_sizes(target, size, LocalUse(routine.local_bytes, dynamic, may_opt_in=True)),
                *(cliff_of(target, size, local, has_barriers=has_barriers) if is_sized else ()),
            ]
            setting = Setting(routine.span, Launch.of_groups(facts.local_size or (1,), (1,)), target, "sass", not size)
            findings = [
                replace(each, kernel=routine.name, targets=(target.name,)) for each in findings_for(hazards, setting)
            ]
            blank = KernelResult(
                routine.name,
                routine.span,
                Verdict.TESTED,
                target=target.name,
                occupancy=occupancy_of(target, size, local) if is_sized else (),
            )
            yield result_of(
                blank, findings, "; ".join([NO_RACES, *routine.gaps[:1]]), (), self.options, self.directives
            )

    def _targets(self) -> list[Target]:
        routine = self.routine
        fitting = [
            each for each in self.facts.targets if each.cuda_macros and routine.generation in (0, each.generation)
        ]
        own = target_called(routine.processor) or find_target("portable")
        return [
            each.refined(None, self.facts.compute_units, self.facts.registers or routine.registers)
            for each in fitting or [own]
        ]
