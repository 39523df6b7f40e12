"""Matches a recorded launch's arguments with its kernel's parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lanelint.capture.records import Argument, Launch, Local, Picture, Sampler, Unrecorded, Window
from lanelint.config.arguments import Given
from lanelint.frontend.builtins import predefined
from lanelint.model import ir
from lanelint.model.launch import IMAGE_CHANNELS, Array
from lanelint.model.scalars import Values

_CHANNELS = {"R": [0], "A": [3], "RG": [0, 1], "RA": [0, 3], "RGBA": [0, 1, 2, 3], "BGRA": [2, 1, 0, 3]}
_CHANNEL_TYPES = {
    "FLOAT": "f4",
    "HALF_FLOAT": "f2",
    **{f"{kind}_INT{8 * size}": f"i{size}" for kind in ("SIGNED", "SNORM") for size in (1, 2, 4)},
    **{f"{kind}_INT{8 * size}": f"u{size}" for kind in ("UNSIGNED", "UNORM") for size in (1, 2, 4)},
}


class Unreplayable(Exception):
    """The message says why."""


class Placement(NamedTuple):
    """An argument's place in the buffer that it shares with those that overlap it."""

    owner: int  # the first of them
    start: int
    size: int  # of the whole buffer


def placements(arguments: Sequence[Argument]) -> dict[int, Placement]:
    found = {
        at: Placement(arguments.index(each), 0, 0) for at, each in enumerate(arguments) if isinstance(each, Picture)
    }
    clusters: list[dict[int, Window]] = []
    for window, at in sorted((each, at) for at, each in enumerate(arguments) if isinstance(each, Window)):
        if not (clusters and any(map(window.overlaps, clusters[-1].values()))):
            clusters.append({})
        clusters[-1][at] = window
    for cluster in clusters:
        start = min(each.start for each in cluster.values())
        size = max(each.start + each.size for each in cluster.values()) - start
        found |= {at: Placement(min(cluster), each.start - start, size) for at, each in cluster.items()}
    return found


def bind(kernel: ir.Kernel, launch: Launch) -> Given:
    given, places = Given(), placements(launch.arguments)
    for at, (parameter, argument) in enumerate(zip(kernel.parameters, launch.arguments, strict=True)):
        memory, name = parameter.memory, parameter.name
        match argument:
            case Unrecorded(why):
                raise Unreplayable(f"argument `{name}` {why}")
            case Local(size) if memory and memory.space is ir.Space.LOCAL:
                given.local_bytes[name] = size
            case Window() if memory and memory.space is not ir.Space.LOCAL and not memory.is_image:
                _bind_buffer(given, memory, places[at], np.frombuffer(launch.before[argument], np.uint8))
            case Picture() if memory and memory.is_image:
                given.buffers[memory.name] = Array(pixels(argument, launch.before[argument]))
                sizes = zip(parameter.leaves[1:], (*argument.extents, 1, 1), strict=False)
                given.scalars |= {name + leaf.path: size for leaf, size in sizes}
            case Sampler() if not memory:
                given.scalars[name] = _sampler_bits(argument)
            case bytes() if not memory:
                given.scalars |= {name + leaf.path: _number(name, argument, leaf) for leaf in parameter.leaves}
            case None if memory:
                pass
            case _:
                raise Unreplayable(f"argument `{name}` is not of the kind that the kernel takes")
    return given


def _bind_buffer(given: Given, memory: ir.MemoryObject, place: Placement, data: Values) -> None:
    if len(data) == place.size:
        given.buffers[memory.name] = Array(data.copy() if memory.name in given.buffers else data)
        return
    whole = given.buffers.get(memory.name)
    whole = Array(whole.data.copy() if isinstance(whole, Array) else np.zeros(place.size, np.uint8))
    whole.data[place.start : place.start + len(data)] = data
    given.buffers[memory.name] = whole


def _number(name: str, data: bytes, leaf: ir.Leaf) -> float:
    if leaf.offset + leaf.type.size > len(data):
        raise Unreplayable(f"argument `{name}` has {len(data)} bytes, fewer than the kernel takes")
    number: float = np.frombuffer(data, leaf.type.dtype, 1, leaf.offset)[0].item()
    return number


def _sampler_bits(sampler: Sampler) -> int:
    addressing: int = getattr(predefined, sampler.addressing, 0)
    return predefined.NORMALIZED * sampler.is_normalized | addressing | predefined.LINEAR * (sampler.filter == "LINEAR")


def pixels(picture: Picture, data: bytearray) -> Values:
    """With four channels of 32 bits, as a kernel reads them."""
    if picture.order not in _CHANNELS or picture.channel_type not in _CHANNEL_TYPES:
        raise Unreplayable(f"images of the format {picture.order}, {picture.channel_type} cannot be replayed")
    stored = np.frombuffer(data, _CHANNEL_TYPES[picture.channel_type]).reshape(*picture.extents[::-1], -1)
    if "NORM" in picture.channel_type:
        stored = np.maximum(stored / np.iinfo(stored.dtype).max, -1)
    result = np.zeros((*stored.shape[:-1], IMAGE_CHANNELS), f"{stored.dtype.kind}4")
    result[..., -1] = 1
    result[..., _CHANNELS[picture.order]] = stored
    return result
