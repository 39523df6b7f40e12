"""Template arguments for a kernel whose host code does not state them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

from lanelint.frontend.hosts.words import Parameter
from lanelint.frontend.stubs.sizes import suggested_sizes

_INTEGER = re.compile(r"(const )?(std::)?(unsigned|int|long|short|char|u?int\d*(_t)?|size_t|auto|signed| )+")
_INDEX = re.compile(r"idx|id_?t|idtype|index|int|offset|size|count|key", re.IGNORECASE)


def _choices(parameter: Parameter, members: Callable[[str], Sequence[str]]) -> tuple[str, Sequence[str]]:
    """The parameter's kind, and values for it with the likeliest first."""
    if parameter.type.startswith(("class", "typename")):
        numbers = ("int", "unsigned", "long") if _INDEX.search(parameter.name) else ("float", "int", "half")
        return "type", (*members(f"class {parameter.name}")[:1], *numbers)
    if parameter.type.endswith("bool"):
        return "flag", ("true", "false")
    if _INTEGER.fullmatch(parameter.type):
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
