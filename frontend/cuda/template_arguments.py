"""Template arguments for a kernel whose host code does not state them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from lanelint.frontend.cuda.dead_code import Guard
from lanelint.frontend.cuda.parameter_kinds import INTEGER, OBJECT, POINTER, REGISTERS, SELECTOR, VECTOR
from lanelint.frontend.hosts.launches import Parameter
from lanelint.frontend.preprocessor.conditions import holds
from lanelint.frontend.preprocessor.tokens import tokenize
from lanelint.frontend.stubs.sizes import counts_threads, suggested_sizes
from lanelint.model.spans import SourceError

_INDEX = re.compile(r"idx|id_?t|idtype|index|int|offset|size|count|key", re.IGNORECASE)
_TYPES = ("double", "half", "__half", "__nv_bfloat16", "float", "int", "unsigned", "long", "short", "char")
_BY_SIZE = {1: "char", 2: "half", 4: "float", 8: "double"}
UNKNOWN_TYPE = "__lane_unknown"
_SIZES = (8, 16, 32, 64, 128, 256, 4, 2, 1, 512, 1024, 2048, 4096)
_MOST_REPAIRS = 2  # for one guard; the second serves if the first does not compile


def _choices(parameter: Parameter, members: Callable[[str], Sequence[str]]) -> tuple[str, Sequence[str]]:
    """The parameter's kind, and values for it with the likeliest first."""
    if parameter.type == REGISTERS:
        return "size", ("4", "2", "8", "32")
    if parameter.type.startswith(SELECTOR):
        return "size", parameter.type.removeprefix(SELECTOR).split()
    if parameter.type.startswith(OBJECT):
        return "type", (*members(f"class {parameter.name}{parameter.type.removeprefix(OBJECT)}")[:1], UNKNOWN_TYPE)
    if parameter.type in (VECTOR, POINTER):
        return "type", ("float4", "int4", "float2") if parameter.type == VECTOR else ("float *", "int *")
    if parameter.type.startswith(("class", "typename")):
        numbers = ("int", "unsigned", "long") if _INDEX.search(parameter.name) else ("float", "int", "half")
        return "type", (*members(f"class {parameter.name}")[:1], *numbers)
    if parameter.type.endswith("bool"):
        return "flag", ("true", "false")
    if INTEGER.fullmatch(parameter.type):
        return "size", list(map(str, dict.fromkeys(suggested_sizes(parameter.name) or (32, 16, 4, 1))))
    return "member", members(parameter.type) or ["{}"]


def assignments(
    holes: Mapping[str, Parameter], members: Callable[[str], Sequence[str]], reading: int, *, is_flipped: bool = False
) -> list[dict[str, str]]:
    """Values for all the holes, the likeliest first. `members` gives what the code offers for a type.

    With `is_flipped`, flags start as false.
    """
    choices = {name: _choices(parameter, members) for name, parameter in holes.items()}
    choices |= {name: (kind, some[::-1]) for name, (kind, some) in choices.items() if kind == "flag" and is_flipped}
    ranks: list[dict[str, int]] = [
        {},
        {"type": 1},
        {"member": 1, "flag": 1},
        {"size": 1},
        {"type": 2, "member": 2},
        {"size": 2, "flag": 1},
        {"size": 3, "type": 1, "member": 3},
    ]
    found: list[dict[str, str]] = []
    for rank in sorted(ranks, key=lambda each: "size" not in each) if reading else ranks:
        values = {name: some[min(rank.get(kind, 0), len(some) - 1)] for name, (kind, some) in choices.items()}
        found += [values] * (values not in found)
    return found


def repaired(guard: Guard, holes: Mapping[str, Parameter], guesses: Mapping[str, str]) -> list[dict[str, str]]:
    """Changes to `guesses` that turn a guard the other way. A helper may know an argument by another name."""
    guessed = {}
    for argument, node in guard.arguments.items():
        if node.type.kind == "ENUM":
            fitting = [name for name, each in holes.items() if each.type == node.type.spelling]
        else:
            text = str(bool(argument.value)).lower() if node.type.kind == "BOOL" else str(argument.value)
            fitting = [name for name in holes if guesses[name] == text]
        if fitting:
            guessed[argument] = next((each for each in fitting if holes[each].name == argument.name), fitting[0])
    return list(islice(guard.repairs(guessed), _MOST_REPAIRS))


def other_types(guard: Guard, holes: Mapping[str, Parameter], guesses: Mapping[str, str]) -> list[dict[str, str]]:
    """For a guessed type that a guard asks about: a type that the guard names, or one of a size that it names."""
    words = re.findall(r"\w+", guard.text)
    types = [each for each in words if each in _TYPES]
    if "sizeof" in words:
        types += [_BY_SIZE[each] for each in guard.constants if each in _BY_SIZE]
    asked = [name for name, each in holes.items() if each.type.startswith(("class", "typename")) and each.name in words]
    return [{name: each} for name in asked for each in (*types, "int", "double") if each != guesses[name]][:1]


def meeting(assertion: str, holes: Mapping[str, Parameter], guesses: Mapping[str, str]) -> list[dict[str, str]]:
    """Changes to `guesses` that may meet a failed `static_assert`, given the text of its condition."""
    words = re.findall(r"\w+", assertion)
    types = [each for each in words if each.replace("nv_", "__nv_") in _TYPES or each in _TYPES]
    types += [_BY_SIZE[int(each)] for each in words if "sizeof" in words and each.isdecimal() and int(each) in _BY_SIZE]
    # A helper may know the argument by another name.
    named = [name for name, each in holes.items() if each.name in words] or list(holes)
    changes = [
        {name: each}
        for name in named
        for each in (types[:1] if holes[name].type.startswith(("class", "typename")) else ())
        if each != guesses[name]
    ]
    known = {each.name: guesses[name] for name, each in holes.items()}
    named.sort(key=lambda name: counts_threads(holes[name].name))  # a smaller block would hide races
    for name in (each for each in named if guesses[each].isdecimal() and holes[each].name in words):
        sizes = map(str, (*(each for each in words if each.isdecimal()), *_SIZES))
        fitting = (each for each in sizes if each != "0" and _holds(assertion, known | {holes[name].name: each}))
        changes += ({name: each} for each in islice(fitting, 1))
    return changes[:_MOST_REPAIRS]


def _holds(condition: str, values: Mapping[str, str]) -> bool:
    """False if it names anything else."""
    text = re.sub(r"\w+", lambda word: values.get(word[0], word[0]), condition)
    with suppress(SourceError):
        if not re.search(r"\b[A-Za-z_]", text) and (tokens := tokenize("", text)):
            return holds(tokens[0], tokens, lambda _: False)
    return False
