"""Between `--arg` flags and a kernel's inputs, in both directions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from lanelint.model import ir
from lanelint.model.launch import FILL_PATTERNS, IMAGE_CHANNELS, Array, Fill, Scenario
from lanelint.model.scalars import Scalar, Values
from lanelint.model.spans import UsageError

_FLOAT_FILL = re.compile(r"(constant|half|float):(nan|-?inf|-?\d{1,18}(?:\.\d+)?(?:e[-+]?\d{1,3})?)")
_FILL = re.compile(f"({'|'.join(FILL_PATTERNS)})(?::(-?[0-9]{{1,18}}))?")
_ELEMENT = re.compile(r"(\w+)\[(-?[0-9]{1,14})\]")


@dataclass
class Given:
    """The inputs that the user has declared."""

    scalars: dict[str, float] = field(default_factory=dict)
    buffers: dict[str, Fill | Array] = field(default_factory=dict)
    elements: dict[str, dict[int, float]] = field(default_factory=dict)
    local_bytes: dict[str, int] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)  # the flags' names that this kernel has


def bind_arguments(kernel: ir.Kernel, texts: Mapping[str, str], subject: str = "--arg {name}={text}") -> Given:
    """`subject` is how an error names the argument."""
    given = Given()
    buffers = {memory.name: memory for memory in kernel.objects if memory.is_argument}
    buffers |= {name: buffers[other] for name, other in kernel.aliases.items()}
    for name, text in texts.items():
        members = [each for each in kernel.arguments if each.name == name or each.name.startswith(f"{name}.")]
        element = _ELEMENT.fullmatch(name)
        try:
            if name in buffers:
                _bind_buffer(given, buffers[name], text)
            elif members:
                numbers = text.split(",") * (len(members) if "," not in text else 1)
                if len(numbers) != len(members):
                    raise UsageError(f"expected {len(members)} value{'s' * (len(members) > 1)}")
                given.scalars |= {
                    each.name: _number(part, each.type) for each, part in zip(members, numbers, strict=True)
                }
            elif element and element[1] in buffers:
                memory, position = buffers[element[1]], int(element[2])
                type_ = memory.leaves[position % len(memory.leaves)].type
                given.elements.setdefault(memory.name, {})[position] = _number(text, type_)
            else:
                continue
        except UsageError as error:
            raise UsageError(f"{subject.format(name=name, text=text)}: {error}") from None
        given.used.add(name)
    for name in given.elements:
        if isinstance(given.buffers.get(name), Array):
            raise UsageError(f"`{name}` comes from a file, so its elements cannot be set with --arg")
    return given


def bind_values(kernel: ir.Kernel, values: Mapping[str, ArrayLike]) -> Given:
    """From arrays and numbers, which must cover every buffer."""
    buffers = {memory.name: memory for memory in kernel.objects if memory.is_argument}
    buffers |= {name: buffers[other] for name, other in kernel.aliases.items()}
    arrays = {name: memory for name, memory in buffers.items() if memory.space is not ir.Space.LOCAL}
    numbers = {name: np.asarray(each) for name, each in values.items() if name not in arrays}
    texts = {name: ",".join(map(str, _scalars(each))) for name, each in numbers.items()}
    given = bind_arguments(kernel, texts, "`{name}` is {text}")
    if unknown := [name for name in numbers if name not in given.used]:
        raise UsageError(f"kernel `{kernel.name}` has no argument `{unknown[0]}`")
    scalars = (each.name.partition(".")[0] for each in kernel.arguments if each.name not in given.scalars)
    if missing := [name for name in dict.fromkeys((*buffers, *scalars)) if name not in values]:
        raise UsageError(f"kernel `{kernel.name}` also needs {', '.join(f'`{each}`' for each in missing)}")
    for name, memory in arrays.items():
        try:
            _bind_array(given, memory, Array(_suited(np.asarray(values[name]), memory)))
        except UsageError as error:
            raise UsageError(f"`{name}`: {error}") from None
    return given


def _scalars(value: Values) -> list[object]:
    if value.dtype.names:
        return [each for name in value.dtype.names for each in _scalars(value[name])]
    return list((value.astype(int) if value.dtype == bool else value).ravel().tolist())


def parse_fill(text: str) -> Fill | None:
    if match := _FILL.fullmatch(text):
        return Fill(match[1], int(match[2] or match[1] != "constant"))
    match = _FLOAT_FILL.fullmatch(text)
    return Fill(match[1], float(match[2])) if match else None


def _number(text: str, type_: Scalar) -> float:
    try:
        if type_.is_float:
            return float(re.sub(r"(?<=[\d.])[fF]$", "", text))
        number = int({"true": "1", "false": "0"}.get(text, text.rstrip("uUlL")), 0)
    except ValueError:
        raise UsageError(f"expected a value of type {type_}") from None
    if not min(type_.lowest, -(1 << type_.bits - 1)) <= number < 1 << type_.bits:
        raise UsageError(f"the value does not fit the type {type_}")
    return int(type_.of(number))


def _bind_buffer(given: Given, memory: ir.MemoryObject, text: str) -> None:
    if memory.space is ir.Space.LOCAL:
        if not re.fullmatch("[0-9]{1,12}", text):
            raise UsageError("a local pointer takes its size in bytes")
        given.local_bytes[memory.name] = int(text)
    elif fill := parse_fill(text):
        given.buffers[memory.name] = fill
    elif text.endswith(".npy"):
        _bind_array(given, memory, Array(_suited(_load(text), memory), text))
    else:
        raise UsageError(f"a buffer takes a .npy file, or one of {', '.join(f'{each}:N' for each in FILL_PATTERNS)}")


def _bind_array(given: Given, memory: ir.MemoryObject, array: Array) -> None:
    given.buffers[memory.name] = array
    if memory.is_image:
        extents = (*reversed(array.data.shape[:-1]), 1, 1)
        given.scalars |= {
            f"{memory.name}.{name}": size for name, size in zip(("width", "height", "depth"), extents, strict=False)
        }


def _load(path: str) -> Values:
    try:
        with Path(path).open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise UsageError(f"cannot read the file: {error.strerror}") from None
    except (ValueError, EOFError, MemoryError) as error:
        raise UsageError(f"not a plain NumPy array: {error}") from None


def _suited(data: Values, memory: ir.MemoryObject) -> Values:
    if data.dtype.hasobject:
        raise UsageError("a buffer takes an array of numbers")
    data = data.astype(data.dtype.newbyteorder("="), copy=False)
    types = {leaf.type for leaf in memory.leaves}
    if memory.is_image:
        if not 2 <= data.ndim <= 4 or data.shape[-1] != IMAGE_CHANNELS or data.itemsize != 4:
            raise UsageError("an image takes an array of shape ([depth,] [height,] width, 4) with 32-bit channels")
    elif len(types) == 1 and not _can_hold(data, type_ := types.pop()):
        advice = f"convert it with astype('{type_.dtype}')"
        raise UsageError(f"the array holds {data.dtype}, but the kernel takes {type_}; {advice}")
    return data


def _can_hold(data: Values, type_: Scalar) -> bool:
    """Bytes and records can hold anything. Otherwise a mismatch is a slip, such as NumPy's default float64."""
    if type_.size == 1 or data.dtype.kind == "V" or data.dtype == np.uint8:
        return True
    return bool(data.itemsize == type_.size and (data.dtype.kind == "f") == type_.is_float)


def argument_texts(scenario: Scenario) -> Iterator[tuple[str, str]]:
    """The `--arg` flags that give a scenario's inputs."""
    yield from ((name, repr(value)) for name, value in scenario.scalars.items())
    for name, contents in scenario.buffers.items():
        yield name, contents.path if isinstance(contents, Array) else str(contents)
    yield from (
        (f"{name}[{at}]", repr(value)) for name, values in scenario.elements.items() for at, value in values.items()
    )
    yield from ((name, str(size)) for name, size in scenario.local_bytes.items())
