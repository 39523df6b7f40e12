"""Replays a kernel for one scenario, a batch of groups at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lanelint.model import ir
from lanelint.model.global_sync import Ledger
from lanelint.model.hazards import Hazard
from lanelint.model.launch import Launch, Scenario
from lanelint.model.scalars import Values
from lanelint.model.targets import Target
from lanelint.runtime.checkers.bounds import BoundsChecker
from lanelint.runtime.checkers.coverage import Coverage
from lanelint.runtime.checkers.races.detector import RaceDetector
from lanelint.runtime.checkers.taint import TaintChecker
from lanelint.runtime.clusters import Batches, Clusters
from lanelint.runtime.events import Broadcast
from lanelint.runtime.grid import answer, present
from lanelint.runtime.interpreter.leaps import Leaps
from lanelint.runtime.interpreter.machine import BrokenAssumption, Machine
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.interpreter.scheduler import Scheduler
from lanelint.runtime.lanes import Cohort, Layout, Registers
from lanelint.runtime.memory.storage import Stop, Storage, make_storage

BATCH_ITEMS = 1 << 15  # enough to hide the interpreter's own cost, and few enough to stay in cache
_BATCH_BYTES = 32 << 20
_WARM_BYTES = 24 << 20
_SHORT_REPLAY = 1 << 26  # steps of single work-items, whose whole log fits in memory
_UNWEIGHED = 1 << 62


class Allowance(NamedTuple):
    """Steps for each batch. A step on more than `lanes_per_step` work-items counts several times."""

    steps: int
    lanes_per_step: int = _UNWEIGHED
    skims: bool = False  # whether an outline leaves a loop that only reads after a few trips
    leaps: bool = False  # whether any long loop may be leapt through. The outcome's scenario names those that were.


@dataclass(eq=False, repr=False)
class Outcome:
    scenario: Scenario
    hazards: list[Hazard]
    coverage: Coverage
    storages: dict[ir.MemoryObject, Storage]
    ledger: Ledger
    stopped: str | None = None  # why the replay did not reach the end
    broken: ir.Assume | None = None  # the scenario contradicts this, so it shows nothing
    steps: int = 0  # of the last batch
    work: int = 0  # those, and what scheduling and the search for races cost
    is_skimmed: bool = False
    is_sampled: bool = False  # a long log was searched only in part, so more races may have been passed over
    undefined: frozenset[ir.MemoryObject | None] = frozenset()  # gave such values, used or not; None is a shuffle
    depends_on_schedule: bool = False  # in another order, a barrier's phases might have had other members
    stages: int = 0  # of the longest ring of barriers
    barriers: Sequence[tuple[int, ...]] = ()  # the states in which they were left
    has_strays: bool = False  # some access went through a pointer to no known object


def replay(
    program: Program,
    scenario: Scenario,
    target: Target,
    allowance: Allowance,
    progress: Callable[[int], object] | None = None,
) -> Outcome:
    """`progress` is told how many more groups have finished."""
    # Freeing one large block teaches glibc's allocator to reuse memory for the many temporary arrays,
    # in place of mapping fresh pages for each.
    np.empty(_WARM_BYTES, np.uint8)
    program = program.steered(scenario.steered)
    machine = Machine(program.survey, scenario, target)
    launch, hazards, coverage = scenario.launch, machine.hazards, Coverage()
    together = None if program.survey.waits_for_groups else _groups_in_batch(program, launch)
    batches = Batches(launch, scenario.groups, program.kernel.cluster, together)
    is_bounded = len(batches) == 1 and allowance.steps * allowance.lanes_per_step <= _SHORT_REPLAY
    races = RaceDetector(program.survey, launch, target, hazards, machine.charge, is_bounded=is_bounded)
    machine.events = Broadcast([races, BoundsChecker(launch, hazards), TaintChecker(launch, hazards), coverage])
    outcome = Outcome(scenario, [], coverage, machine.storages, machine.ledger)
    with np.errstate(all="ignore"), closing(machine):
        try:
            for groups in batches:
                _run_batch(program, machine, groups, allowance)
                if progress:
                    progress(len(groups))
        except Stop as stop:
            outcome.stopped = str(stop)
        except BrokenAssumption as error:
            outcome.broken = error.assumption
            return outcome
        machine.events.close(ir.Space.LOCAL)
        machine.events.close(ir.Space.GLOBAL)
    outcome.is_skimmed, outcome.undefined = allowance.skims, frozenset(machine.undefined)
    outcome.scenario = replace(scenario, leaps=machine.leaps) if machine.leaps != scenario.leaps else scenario
    outcome.is_sampled, outcome.stages = races.is_sampled, machine.barriers.stages
    outcome.depends_on_schedule = machine.barriers.depends_on_schedule or races.depends_on_schedule
    outcome.barriers = machine.barriers.states()
    outcome.steps = allowance.steps - machine.steps_left
    outcome.work = outcome.steps + machine.overhead + races.work
    outcome.hazards, outcome.has_strays = list(hazards.values()), bool(machine.strays)
    return outcome


def _groups_in_batch(program: Program, launch: Launch) -> int:
    copies = {ir.Space.PRIVATE: launch.group_size, ir.Space.LOCAL: 1}
    group_bytes = sum((memory.size or 0) * copies.get(memory.space, 0) for memory in program.kernel.objects)
    return max(1, min(BATCH_ITEMS // launch.group_size, _BATCH_BYTES // (group_bytes or 1)))


def _run_batch(program: Program, machine: Machine, group_ids: Values, allowance: Allowance) -> None:
    launch = machine.scenario.launch
    layout = Layout(
        np.arange(len(group_ids))[:, None], np.arange(launch.group_size)[None, :], group_ids, launch.group_size
    )
    instances = {ir.Space.PRIVATE: layout.size, ir.Space.LOCAL: len(group_ids)}
    for memory in program.kernel.objects:
        if memory.space in instances or memory not in machine.storages:
            is_written = memory in program.survey.written or any(
                memory in each.objects for each in program.survey.accesses if each.mode.is_atomic
            )
            machine.storages[memory] = make_storage(
                memory, machine.scenario, instances.get(memory.space, 1), is_written=is_written
            )
            machine.storages[memory].charge = machine.charge
    machine.clusters = (
        Clusters(launch, program.kernel.cluster, group_ids) if program.kernel.cluster != (1, 1, 1) else None
    )
    machine.barriers.begin_batch()
    machine.events.begin_batch(layout, machine.storages.values())
    machine.steps_left, machine.weighs_steps = allowance.steps, allowance.lanes_per_step != _UNWEIGHED
    everyone = Cohort(layout, present(launch, layout), _first_registers(program, machine, layout))
    leaps = Leaps(program, machine, may_choose=allowance.leaps)
    scheduler = Scheduler(
        program, machine, everyone, leaps, lanes_per_step=allowance.lanes_per_step, skims=allowance.skims
    )
    try:
        scheduler.run()
    finally:
        machine.events.ran(scheduler.statements_run(), scheduler.ended_groups())
    machine.events.close(ir.Space.LOCAL)


def _first_registers(program: Program, machine: Machine, layout: Layout) -> Registers:
    registers: Registers = {}
    for value, slot in program.flow.slots.items():
        if slot not in program.flow.blocks[0].live:
            continue
        if isinstance(value, ir.Query):
            registers[slot] = np.uint64(answer(value, machine.scenario.launch, layout, machine.target.wave_size))
        else:
            number = machine.scenario.scalars.get(value.name, 0) if isinstance(value, ir.Argument) else 0
            registers[slot] = value.type.of(number)
    return registers
