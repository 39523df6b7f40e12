"""Types as they are spelt: their sizes, conversions to them, and the deduction of template arguments from them."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache

from lanelint.frontend.hosts.terms import AXIS, CALL, DIM3, REAL, Name, Term, build, is_a, truth

_IGNORED = re.compile(r"\b(?:const|volatile|struct|typename|__restrict(?:__)?)\b|&")
_TOKEN = re.compile(r"\w+(?:\s*::\s*\w+)*|\S")
_BYTES = {"char": 1, "short": 2, "int": 4, "long": 8, "long long": 8, "size": 8, "ptrdiff": 8, "int8": 1, "int16": 2,
          "int32": 4, "int64": 8}  # fmt: skip
_REALS = {"half": 2, "float": 4, "double": 8}


@lru_cache(maxsize=1024)
def bare(type_: str) -> str:
    return " ".join(_IGNORED.sub(" ", type_).split())


@lru_cache(maxsize=1024)
def integer_type(type_: str) -> tuple[int, bool] | None:
    """Its bytes, and whether it has a sign."""
    name = re.sub(r"^(std::|cl_)|_t$|(?<=long) int|(?<=short) int", "", bare(type_))
    stem = re.sub(r"^(unsigned ?|signed ?|u)", "", name) or "int"
    return (_BYTES[stem], not name.startswith(("u", "size"))) if name and stem in _BYTES else None


def bytes_of(type_: str) -> int | None:
    if integer := integer_type(type_):
        return integer[0]
    if vector := re.fullmatch(r"cl_([a-z]+)(2|4|8|16)", bare(type_)):
        return (bytes_of(vector[1]) or 0) * int(vector[2]) or None
    return _REALS.get(bare(type_).removeprefix("cl_"))


def is_number(type_: str) -> bool:
    return bytes_of(type_) is not None or bare(type_) == "bool"


def converted(value: Term, type_: str) -> Term:
    name = bare(type_)
    if name == "dim3":
        return build(DIM3, *(build(AXIS, value, axis) for axis in range(3)))
    if name == "bool":
        return truth(value) if isinstance(value, int | float) or is_a(value, "&", "%", "+", "-") else value
    if name.removeprefix("cl_") in _REALS:
        return float(value) if isinstance(value, int | float) else build(REAL, value)
    if not (integer := integer_type(name)):
        return value
    size, is_signed = integer
    if isinstance(value, int | float):
        lowest = -(1 << 8 * size - 1) * is_signed
        return (int(value) - lowest) % (1 << 8 * size) + lowest
    return build(CALL, Name(name), value) if size < 4 or is_a(value, REAL) else value


def deduce(parameter: str, argument: str, names: Collection[str]) -> dict[str, str]:
    """What the template parameters `names` are, if an argument of one type is passed for the other."""
    pattern, given = _TOKEN.findall(bare(parameter)), _TOKEN.findall(bare(argument))
    if len(pattern) == 1 and pattern[0] in names and given:  # a pointer keeps its `const`
        return {pattern[0]: argument.replace("&", "").strip() if given[-1] == "*" else bare(argument)}
    found, at = {}, 0
    for word, following in zip(pattern, [*pattern[1:], ""], strict=False):
        start, at = at, at + 1
        if word in names:
            depth, at = 0, start
            while at < len(given) and (depth or given[at] != following):
                depth, at = depth + (given[at] == "<") - (given[at] == ">"), at + 1
            found[word] = re.sub(r" (?=[<>,*])|(?<=<) ", "", " ".join(given[start:at]))
        elif "".join(given[start:at]).rpartition("::")[2] != word.rpartition("::")[2]:
            # What follows may be arguments that one of the two leaves to their defaults.
            return found if word in (",", ">") and all(found.values()) else {}
    return found if at == len(given) and all(found.values()) else {}
