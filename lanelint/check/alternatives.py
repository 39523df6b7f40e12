"""Other inputs that a sensible caller might pass, against which a fault is tried."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, cycle, islice

from lanelint.analysis.domains.dependence import Dependence
from lanelint.check.readings import Readings
from lanelint.load.jobs import Job
from lanelint.model import ir
from lanelint.model.launch import Fill, Scenario

_WIDE_STRIDE = 1 << 16
_FARTHEST = 1 << 42
_ALIGNMENT = 16
_LANE_WIDTH = 16  # elements that one work-item may handle side by side
_MOST_ALTERNATIVES = 24
_UNEVEN_RANGES = 8
_BLOCKS = (32, 256)
_LIST_LENGTH = 1 << 20


class Alternatives:
    def __init__(self, job: Job, dependence: Dependence, readings: Readings) -> None:
        self._job = job
        self._dependence = dependence
        self._readings = readings
        self._tallies = dependence.steering_stores() - readings.indices | readings.counters - _cursors(dependence)
        branches = (each for each in dependence.statements if isinstance(each, ir.If))
        self._steering = {origin for each in branches for origin in dependence.of_inputs(each)}

    def roomy(self, scenario: Scenario, numbers: Sequence[ir.Argument], placing: set[str] | None) -> Iterator[Scenario]:
        """With large, aligned values for all of `numbers`."""
        strides = [each for each in numbers if each not in self._steering or each.name in (placing or ())]
        widest = _LANE_WIDTH * max(scenario.launch.global_size)
        choices = [
            dict.fromkeys(numbers, size) | _nested(order) for size in (widest, 64) for order in (strides, strides[::-1])
        ]
        choices += [_nested(numbers), _nested(numbers[::-1])] * (1 < len(numbers) <= 3)
        return iter({repr(each.scalars): each for each in (_given(scenario, values) for values in choices)}.values())

    def sensible(
        self, scenario: Scenario, numbers: Sequence[ir.Argument], origins: set[object], placing: set[str] | None
    ) -> Iterator[Scenario]:
        """Other sensible values for `numbers` and the index buffers among `origins`. `placing` names strides."""
        return islice(self._sensible(scenario, numbers, origins, placing), _MOST_ALTERNATIVES)

    def _capacities(self, indices: Sequence[str]) -> list[ir.Argument]:
        """The numbers that are only ever compared with what these index buffers hold."""
        dependence, compared, others = self._dependence, set[object](), set[object]()
        for branch in (each for each in dependence.statements if isinstance(each, ir.If)):
            origins = dependence.of_inputs(branch)
            is_index = any(isinstance(each, ir.MemoryObject) and each.name in indices for each in origins)
            (compared if is_index and branch not in dependence.loop_exits else others).update(origins)
        others |= dependence.of_addresses(dependence.statements)
        return [each for each in self._readings.open_numbers if each in compared - others and each.type.is_integer]

    def _sensible(
        self, scenario: Scenario, numbers: Sequence[ir.Argument], origins: set[object], placing: set[str] | None
    ) -> Iterator[Scenario]:
        launch, declared = scenario.launch, self._job.given.elements
        # An argument that steers nothing and only places data is a stride. Each may span all that the others reach.
        strides = [each for each in numbers if each not in self._steering or each.name in (placing or ())]
        indices = [each.name for each in self._readings.open_buffers if each not in self._tallies and each in origins]
        # Offsets that bound ranges may have to make both short and long ones, for each to get its own code.
        lengths = islice(cycle((launch.group_size // 2 + 1, launch.group_size + 2)), _UNEVEN_RANGES)
        uneven = dict[int, float](enumerate(accumulate(lengths)))
        fills = [(step, dict[int, float]()) for step in (1, 17, launch.group_size, 4099)]
        fills += [(launch.group_size, uneven)] * any(each.name in indices for each in self._readings.trip_counts)
        room = dict.fromkeys(self._capacities(indices), _LIST_LENGTH << 4)
        for step, first in fills if indices else ():
            elements = {name: values for name, values in scenario.elements.items() if name not in indices}
            elements |= {name: first for name in indices if first}
            yield replace(
                _given(scenario, room) if step > 1 else scenario,
                buffers={**scenario.buffers, **dict.fromkeys(indices, Fill("rising", step))},
                elements=elements | {name: declared[name] for name in indices if name in declared},
            )
        if len(indices) > 1:  # lists of different things, such as single atoms and pairs of them
            apart = {name: Fill("rising", 1, at * _LIST_LENGTH) for at, name in enumerate(indices)}
            elements = {name: values for name, values in scenario.elements.items() if name not in indices}
            separate = replace(scenario, buffers={**scenario.buffers, **apart}, elements=elements | declared)
            yield _given(separate, dict.fromkeys(strides, _LIST_LENGTH << 6))

        given = partial(_given, scenario)
        others = [each for each in numbers if each not in strides]
        for settled in [{}] + [dict.fromkeys(others, launch.local_size[0])] * bool(others) if strides else ():
            for ranked in dict.fromkeys([tuple(strides), tuple(strides[::-1])]):
                yield given(settled | _nested(ranked))
        total = math.prod(launch.global_size)
        sizes = list(dict.fromkeys([launch.global_size[0], launch.local_size[0], total, 2 * total, 4, 1, 2, 16]))
        if len(numbers) > 1:
            yield from (given(dict.fromkeys(numbers, size)) for size in sizes[:6])
            for order in numbers, numbers[::-1]:  # strides, each spanning the one before
                yield given({each: (2 * max(launch.global_size)) ** rank for rank, each in enumerate(order)})
        for size in sizes:
            yield from (given({each: size}) for each in numbers if scenario.scalars[each.name] != size)


def aligned(scenario: Scenario, numbers: Sequence[ir.Argument]) -> Iterator[Scenario]:
    """With `numbers` rounded up to whole blocks. A guard on the id is none for what is left of a row's last block."""
    for block in _BLOCKS if numbers else ():
        rounded = {
            each: -(-int(scenario.scalars[each.name]) // block) * block for each in numbers if each.type.is_integer
        }
        if (other := _given(scenario, rounded)).scalars != scenario.scalars:
            yield other


def _cursors(dependence: Dependence) -> set[ir.MemoryObject]:
    """Arrays of counters among which the data chooses. Each counter may start where its own part of a list does."""
    atomics = (each for each in dependence.owners if each.mode.is_atomic)
    chosen = (
        each for each in atomics if any(isinstance(origin, ir.MemoryObject) for origin in dependence.of_address(each))
    )
    return {memory for each in chosen for memory in each.objects}


def _given(scenario: Scenario, values: Mapping[ir.Argument, int]) -> Scenario:
    fitting = {each.name: min(value, each.type.highest) for each, value in values.items()}
    return replace(scenario, scalars={**scenario.scalars, **fitting})


def _nested(strides: Sequence[ir.Argument]) -> dict[ir.Argument, int]:
    """Each as far beyond the one before as the types allow."""
    if not strides:
        return {}
    room = min(_FARTHEST, *(each.type.highest for each in strides))
    step = int(min(room ** (1 / len(strides)), _WIDE_STRIDE)) // _ALIGNMENT * _ALIGNMENT or _ALIGNMENT
    return {each: step ** (rank + 1) for rank, each in enumerate(strides)}
