"""The launches to try where none is declared, and concrete inputs for them."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from lanelint.analysis.contract.caller import Caller
from lanelint.analysis.contract.clauses.group_shape import axes_with_several_items
from lanelint.analysis.contract.clauses.one_group import axes_with_several_groups
from lanelint.analysis.contract.inputs import Example
from lanelint.analysis.contract.launches import Guess, Questions, fit_to_premises, guess_local_sizes
from lanelint.analysis.smt.solver import Solver
from lanelint.analysis.symbolic.summary import Shape
from lanelint.load.jobs import Job
from lanelint.model import ir
from lanelint.model.launch import ZEROS, Array, Fill, Launch, Scenario, Triple, ravel, triple

_ALL_GROUPS_UP_TO = 4096  # work-items
_WAITING_GROUPS_UP_TO = 1 << 19
_MEETING_GROUPS_UP_TO = 1 << 15
_SAMPLED_ITEMS = 2048
_IMAGE_EXTENT = 64
_LAST_RESORTS = 2
_FLOATS_APART = 8
_A_COUNT = 37


class Data(Enum):
    """What the buffers hold, and the numbers that the solver left open."""

    RANDOM = auto()
    SMALL = auto()
    ZERO = auto()


class Candidate(NamedTuple):
    launch: Launch  # for the replay
    shape: Shape  # for the proof, with the number of groups left open unless a fact or a clause fixes it
    guess: Guess


class Scenarios:
    def __init__(self, job: Job, caller: Caller) -> None:
        self._job = job
        self._caller = caller
        self._seed = zlib.crc32(job.kernel.name.encode()) % 1000
        self.questions = Questions(job.kernel)
        self.group_axes = axes_with_several_groups(self.questions, caller.dependence)
        self.local_axes = axes_with_several_items(self.questions, caller.dependence)
        self.grid_is_declared = bool(job.facts.num_groups or job.facts.global_size)

    def launches(self, solver: Solver) -> Iterator[Candidate]:
        """The likeliest first."""
        job, guesses = self._job, self._guesses()
        most = job.budget.launches
        guesses = guesses[:most] + [each for each in guesses[most:] if each.is_last_resort][:_LAST_RESORTS]
        axes = sorted({0, *self.group_axes}) if job.options.strict else self.group_axes
        first = self._candidate(guesses[0], axes, 1, solver)
        yield first
        if self.questions.flattens_grid and not (job.options.strict or self.grid_is_declared):
            axes = [0]
            yield self._candidate(guesses[0], axes, 1, solver)
        for guess in guesses[1:]:
            # A smaller group that nothing suggests must not hide a fault by making the whole launch smaller.
            is_scaled = not (guess.is_suggested or job.options.strict)
            yield self._candidate(
                guess, axes, first.launch.local_size[0] // guess.local_size[0] if is_scaled else 1, solver
            )

    def _guesses(self) -> list[Guess]:
        job, facts = self._job, self._job.facts
        if job.local_size:
            return [Guess(triple(job.local_size))]
        axes = self.questions.local_axes if job.options.strict else self.local_axes
        guesses = guess_local_sizes(job.kernel, self.questions, axes, job.target, job.given.scalars)
        guesses = [each for each in guesses if not (self.grid_is_declared and each.num_groups)]
        if facts.global_size:
            total = triple(facts.global_size)
            fitted = [each._replace(local_size=triple(list(map(math.gcd, each.local_size, total)))) for each in guesses]
            guesses = sorted(dict.fromkeys(fitted), key=lambda each: each not in guesses)
        return self._unkind(guesses[0].local_size) if job.options.strict else guesses

    def _unkind(self, likeliest: Triple) -> list[Guess]:
        """The likeliest shape, and others that nothing in the kernel rules out."""
        x, y, z = likeliest if math.prod(likeliest) > 1 else (64, 1, 1)
        sizes = [(x, y, z)]
        if not self._job.facts.global_size:
            sizes += [(2 * x, y, z), (x + x // 2, y, z)]
        if not self.grid_is_declared:
            sizes.append((x, 2 * y, z))
        return [Guess(each) for each in sizes]

    def _candidate(self, guess: Guess, axes: list[int], widening: int, solver: Solver) -> Candidate:
        job = self._job
        several = [(4 if len(axes) == 1 else 2) if axis in axes else 1 for axis in range(3)]
        several[0] = guess.num_groups or several[0] * (max(widening, 1) if 0 in axes else 1)
        launch = job.launch(guess.local_size, several)._replace(dimensions=self._dimensions(guess))
        if self._asserts_launch() and not (job.local_size and self.grid_is_declared):
            local_size, num_groups = fit_to_premises(job.kernel, launch, job.target, job.given.scalars, solver)
            used = (axis + 1 for axis in range(3) if local_size[axis] * num_groups[axis] > 1)
            dimensions = max((launch.dimensions, *used))
            launch = job.launch(job.local_size or local_size, num_groups)._replace(dimensions=dimensions)
            axes = [axis for axis in range(3) if axis in axes or launch.num_groups[axis] > 1]
        if self.grid_is_declared or guess.num_groups:
            return Candidate(launch, Shape.of(launch), guess)
        x, y, z = (None if axis in axes else 1 for axis in range(3))
        return Candidate(launch, Shape(launch.local_size, (x, y, z), launch.dimensions), guess)

    def _asserts_launch(self) -> bool:
        dependence = self._caller.dependence
        assertions = (each for each in dependence.statements if isinstance(each, ir.Assume))
        return any(isinstance(origin, ir.Query) for each in assertions for origin in dependence.of_inputs(each))

    def _dimensions(self, guess: Guess) -> int:
        facts = self._job.facts
        local_size, grid = facts.local_size or (), facts.num_groups or facts.global_size or ()
        declared = max(len(local_size), len(grid))
        if local_size and grid:
            return declared
        return max(declared, self.questions.dimensions, *(axis + 1 for axis in range(3) if guess.local_size[axis] > 1))

    def scenario(self, launch: Launch, example: Example, data: Data = Data.RANDOM) -> Scenario:
        given, caller = self._job.given, self._caller
        if not self.grid_is_declared:
            launch = Launch.of_groups(launch.local_size, example.num_groups)._replace(dimensions=launch.dimensions)
        scalars = {each.name: example.scalars.get(each.name, _default(each, data)) for each in caller.numbers}
        if data is Data.SMALL:  # two that are equal may leave a range empty
            floats = [each.name for each in caller.numbers if each.type.is_float and each.name not in example.scalars]
            scalars |= {name: scalars[name] + _FLOATS_APART * at for at, name in enumerate(floats)}
        for flag in (each for each in caller.numbers if each.is_null_flag and not scalars[each.name]):
            del scalars[flag.name]  # it goes without saying
        buffers: dict[str, Fill | Array] = {each.name: self._fill(each, data) for each in caller.buffers}
        free = buffers.keys() - caller.declared_order.keys()  # a value laid over the others could repeat one of them
        elements = {name: values for name, values in example.elements.items() if name in free}
        for name, values in given.elements.items():
            elements[name] = elements.get(name, {}) | values
        groups = self._groups(launch, example.groups)
        scalars, buffers = scalars | given.scalars, buffers | given.buffers
        return Scenario(launch, scalars, buffers, elements, given.local_bytes, groups, leaps=example.late_trips)

    def _fill(self, memory: ir.MemoryObject, data: Data) -> Fill:
        caller, is_first = self._caller, data is Data.RANDOM
        if memory.name in caller.declared_order:
            return Fill("rising", max(caller.declared_order[memory.name], 1))
        if memory in caller.vacant:
            return Fill("constant", caller.vacant[memory])
        if memory in caller.counters or data is Data.ZERO:
            return ZEROS
        if memory in caller.single and (memory in caller.indices or memory in caller.trip_counts):
            return Fill("constant", _A_COUNT if is_first else 2)  # the first of rising values would be 0
        may_repeat = self._job.options.strict or memory in caller.repeating
        if memory in caller.indices - caller.labels and (is_first or not may_repeat):
            return Fill("rising", 1 if is_first else 2)
        is_small = not is_first or memory in caller.trip_counts
        return Fill("small" if is_small else "random", self._seed if is_first else self._seed + 1)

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


def _default(argument: ir.Argument, data: Data) -> float:
    if argument.name.endswith((".width", ".height", ".depth")):
        return _IMAGE_EXTENT
    if argument.type.kind == "bool":
        return int(data is not Data.SMALL and not argument.is_null_flag)
    values = (1.5, -0.75, 0.0) if argument.type.is_float else (3, 1, 0)
    return dict(zip(Data, values, strict=True))[data]
