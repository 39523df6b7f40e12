"""The launches to try when none is declared, and concrete inputs for them."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanelint.analysis.contract.inputs import Example
from lanelint.analysis.contract.launches import Guess, Questions, fit_to_premises, guess_local_sizes
from lanelint.analysis.domains.dependence import Dependence
from lanelint.analysis.smt.solver import Solver
from lanelint.analysis.symbolic.summary import Shape
from lanelint.load.jobs import Job
from lanelint.model import ir, walk
from lanelint.model.launch import ZEROS, Array, Fill, Launch, Scenario, Triple, ravel, triple
from lanelint.model.targets import Target

_MOST_READINGS = 8
_ALL_GROUPS_UP_TO = 4096  # work-items
_WAITING_GROUPS_UP_TO = 1 << 19
_MEETING_GROUPS_UP_TO = 1 << 15
_SAMPLED_ITEMS = 2048
_IMAGE_EXTENT = 64


class Reading(NamedTuple):
    launch: Launch  # for the replay
    shape: Shape  # for the proof, with the number of groups left open if it is not declared
    is_last_resort: bool = False


class Readings:
    def __init__(self, job: Job, dependence: Dependence, target: Target) -> None:
        self._job = job
        self._dependence = dependence
        self._target = target
        self.questions = Questions(job.kernel)
        self.standing: set[object] = set()  # the faults that no alternative has excused
        self._seed = zlib.crc32(job.kernel.name.encode()) % 1000
        used = {each for statement in dependence.statements for each in walk.subexpressions(*walk.inputs(statement))}
        self.open_numbers = [
            each
            for each in job.kernel.arguments
            if each in used and each.name not in job.given.scalars and each.type.kind != "pointer"
        ]
        touched = {memory for access in dependence.owners for memory in access.objects}
        buffers = [each for each in job.kernel.objects if each.is_argument and each.space is not ir.Space.LOCAL]
        self.open_buffers = [each for each in buffers if each in touched and each.name not in job.given.buffers]
        self.counters = {memory for access in dependence.owners if access.mode.is_atomic for memory in access.objects}
        is_one_group = job.local_size and self.grid_is_declared and job.launch(job.local_size, ()).group_count == 1
        self.indices = dependence.store_indices(is_one_group=bool(is_one_group))
        if _is_written_for_one_group(self.questions, dependence):
            self.questions.group_axes = []
        if _is_written_for_groups_of_one(dependence):
            self.questions.local_axes = []
        assertions = (each for each in dependence.statements if isinstance(each, ir.Assume))
        self._asserts_launch = any(
            isinstance(origin, ir.Query) for each in assertions for origin in dependence.of_inputs(each)
        )
        self.trip_counts = dependence.trip_counts()

    @property
    def grid_is_declared(self) -> bool:
        return bool(self._job.facts.num_groups or self._job.facts.global_size)

    def launches(self, solver: Solver) -> Iterator[Reading]:
        """The likeliest first."""
        job, facts = self._job, self._job.facts
        grid = facts.num_groups or facts.global_size or ()
        if job.local_size:
            guesses = [Guess(triple(job.local_size))]
        else:
            guesses = guess_local_sizes(job.kernel, self.questions, self._target, job.given.scalars)
            guesses = [each for each in guesses if not (grid and each.num_groups)]
            if facts.global_size:
                fitted = [
                    each._replace(local_size=triple(list(map(math.gcd, each.local_size, triple(grid)))))
                    for each in guesses
                ]
                guesses = sorted(dict.fromkeys(fitted), key=lambda each: each not in guesses)
            if job.options.strict:
                guesses = self._unkind(guesses[0].local_size, bool(grid))
        for guess in guesses[:_MOST_READINGS] + [each for each in guesses[_MOST_READINGS:] if each.is_last_resort][:2]:
            axes = sorted({0, *self.questions.group_axes}) if job.options.strict else self.questions.group_axes
            several = [(4 if len(axes) == 1 else 2) if axis in axes else 1 for axis in range(3)]
            several[0] = guess.num_groups or several[0]
            launch = job.launch(guess.local_size, several)._replace(dimensions=self._dimensions(guess, grid))
            if self._asserts_launch and not (job.local_size and grid):
                local_size, num_groups = fit_to_premises(job.kernel, launch, self._target, job.given.scalars, solver)
                launch = job.launch(job.local_size or local_size, num_groups)._replace(dimensions=launch.dimensions)
                axes = [axis for axis in range(3) if axis in axes or launch.num_groups[axis] > 1]
            x, y, z = (None if axis in axes else 1 for axis in range(3))
            shape = Shape.of(launch) if grid else Shape(launch.local_size, (x, y, z), launch.dimensions)
            yield Reading(launch, shape, guess.is_last_resort)

    def _dimensions(self, guess: Guess, grid: Sequence[int]) -> int:
        local_size = self._job.facts.local_size or ()
        declared = max(len(local_size), len(grid))
        if local_size and grid:
            return declared
        return max(declared, self.questions.dimensions, *(axis + 1 for axis in range(3) if guess.local_size[axis] > 1))

    def _unkind(self, likeliest: Triple, has_grid: bool) -> list[Guess]:
        """The likeliest shape, and others that nothing in the kernel rules out."""
        x, y, z = likeliest if math.prod(likeliest) > 1 else (64, 1, 1)
        others = [(2 * x, y, z), (x + x // 2, y, z)] + [(x, 2 * y, z)] * (not has_grid)
        return [Guess(each) for each in ((x, y, z), *others * (not self._job.facts.global_size))]

    def scenario(self, reading: Reading, example: Example, variant: int = 0) -> Scenario:
        """Variants differ in their data, and in the numbers that the example leaves open."""
        given = self._job.given
        launch = reading.launch
        if not self.grid_is_declared:
            launch = Launch.of_groups(launch.local_size, example.num_groups)._replace(dimensions=launch.dimensions)
        scalars = {each.name: example.scalars.get(each.name, _default(each, variant)) for each in self.open_numbers}
        buffers: dict[str, Fill | Array] = {each.name: self._fill(each, variant) for each in self.open_buffers}
        elements = {name: values for name, values in example.elements.items() if name in buffers}
        for name, values in given.elements.items():
            elements[name] = elements.get(name, {}) | values
        return Scenario(
            launch,
            scalars | given.scalars,
            buffers | given.buffers,
            elements,
            given.local_bytes,
            self._groups(launch, example.groups),
        )

    def _fill(self, memory: ir.MemoryObject, variant: int) -> Fill:
        if memory in self.counters or variant == 2:
            return ZEROS
        if memory in self.indices and not (self._job.options.strict and variant):
            return Fill("rising", 1 + variant)
        return Fill("small" if variant or memory in self.trip_counts else "random", self._seed + variant)

    def _groups(self, launch: Launch, wanted: Sequence[Triple]) -> tuple[int, ...] | None:
        """A few groups: those asked for, the first and its neighbours, and the last."""
        survey, count = self._job.program.survey, launch.group_count
        most = _WAITING_GROUPS_UP_TO if survey.waits_for_groups or survey.has_handshakes else _ALL_GROUPS_UP_TO
        if survey.has_global_sync and not survey.polls_global_memory:  # it lets through whichever groups run
            most = _MEETING_GROUPS_UP_TO
        if count * launch.group_size <= most:
            return None
        x, y, _ = launch.num_groups
        telling = [0, count - 1, 1, x, x * y, count - 2, count // 2]
        chosen = [ravel(each, launch.num_groups) for each in wanted] or telling
        chosen = [each for each in dict.fromkeys(chosen) if 0 <= each < count]
        return tuple(sorted(chosen[: max(3, _SAMPLED_ITEMS // launch.group_size)]))


def _is_written_for_one_group(questions: Questions, dependence: Dependence) -> bool:
    """Whether all its addresses follow the local id, and the global id only picks a work-item."""
    origins = dependence.of_addresses(dependence.statements)
    asks = {each.ask for each in origins if isinstance(each, ir.Query)}
    return (
        questions.may_be_one_group and ir.Ask.LOCAL_ID in asks and asks.isdisjoint((ir.Ask.GLOBAL_ID, ir.Ask.GROUP_ID))
    )


def _is_written_for_groups_of_one(dependence: Dependence) -> bool:
    """Whether it loops over its group's work in local arrays, with nothing to share that out or to synchronise."""
    if any(isinstance(each, ir.Barrier | ir.Collective) for each in dependence.statements):
        return False
    accesses = [each for each in dependence.owners if any(memory.space is ir.Space.LOCAL for memory in each.objects)]
    statements = [dependence.owners[each] for each in accesses]
    origins = dependence.influences(statements).union(*map(dependence.of_inputs, statements))
    asks = {each.ask for each in origins if isinstance(each, ir.Query)}
    is_looped = all(dependence.loops_around(each) and not each.mode.is_atomic for each in accesses)
    return is_looped and ir.Ask.GROUP_ID in asks and asks <= {ir.Ask.GROUP_ID, ir.Ask.NUM_GROUPS}


def _default(argument: ir.Argument, variant: int) -> float:
    if argument.name.endswith((".width", ".height", ".depth")):
        return _IMAGE_EXTENT
    if argument.type.kind == "bool":
        return 1 - variant % 2
    return ((1.5, -0.75, 0.0) if argument.type.is_float else (3, 1, 0))[variant]
