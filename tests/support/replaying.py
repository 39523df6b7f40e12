"""Lowers a source string and replays it."""

from typing import NamedTuple

import numpy as np

from lanelint.frontend.cuda import unit as cuda
from lanelint.frontend.cuda.lowering import lower_instance
from lanelint.frontend.opencl.lowering import lower_kernel
from lanelint.frontend.opencl.unit import parse_unit
from lanelint.frontend.source.options import SourceOptions
from lanelint.load.recursion import deep_recursion
from lanelint.model.launch import Array, Fill, Launch, Scenario, triple
from lanelint.model.targets import find_target
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.memory.storage import final_contents
from lanelint.runtime.replay import Allowance, Outcome, replay
from support.arguments import Image, LocalBytes


class Replayed(NamedTuple):
    outcome: Outcome
    buffers: dict[str, np.ndarray]  # the final contents of those given as arrays or images

    def hazards(self, kind):
        return [hazard for hazard in self.outcome.hazards if isinstance(hazard, kind)]


def lower(source, name=None, **options):
    """The IR of the named kernel, or of the first. `options` are those of `SourceOptions`."""
    with deep_recursion():
        unit = parse_unit("test.cl", source, SourceOptions(**options))
        if unit.suspects:
            raise unit.suspects[0]
        return lower_kernel(unit, next(each for each in unit.kernels if name in (None, each.name)))


def lower_cuda(source, *, is_hip=False):
    """The IR of each kernel, by name."""
    with deep_recursion():
        unit = cuda.parse_unit("test.cu", source, SourceOptions(), is_hip=is_hip)
        return {each.name: lower_instance(unit, each) for each in unit.instances}


def scenario_of(local_size, global_size, arguments):
    """Besides what `support.arguments` lists, a buffer of unknown size may be given as a `Fill`."""
    scenario = Scenario(Launch(triple(local_size), triple(global_size), len(global_size)))
    for name, value in arguments.items():
        match value:
            case LocalBytes(size):
                scenario.local_bytes[name] = size
            case Image(pixels):
                scenario.buffers[name] = Array(pixels)
                extents = zip(("width", "height", "depth"), triple(pixels.shape[-2::-1]), strict=True)
                scenario.scalars.update({f"{name}.{extent}": size for extent, size in extents})
            case Fill():
                scenario.buffers[name] = value
            case np.ndarray():
                scenario.buffers[name] = Array(value)
            case _:
                scenario.scalars[name] = np.asarray(value).item()
    return scenario


def replay_source(source, *launch_and_arguments, **options):
    """`replay_kernel` for the first kernel in `source`."""
    return replay_kernel(lower(source), *launch_and_arguments, **options)


def replay_kernel(kernel, local_size, global_size, arguments=None, *, target="portable", steps=1_000_000):
    """Buffers that are not given hold zeros and have no bounds."""
    scenario = scenario_of(local_size, global_size, arguments or {})
    with deep_recursion():
        outcome = replay(Program(kernel), scenario, find_target(target), Allowance(steps))
    buffers = {
        memory.name: final_contents(storage, given)
        for memory, storage in outcome.storages.items()
        if memory.is_argument and isinstance(given := scenario.buffers.get(memory.name), Array)
    }
    return Replayed(outcome, buffers)
