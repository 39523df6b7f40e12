"""Solves for an undefined macro that `##` joins to other words, as in `convert_##T` or `vload##WIDTH`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence

from lanelint.frontend.stubs.names import Supply
from lanelint.frontend.stubs.usage import Role

_TYPES = ("float", "int", "uint", "float4", "int4")
_WIDTHS = ("4", "2")
_IMAGE_SUFFIXES = ("f", "i", "ui")


def pasted_macros(
    undefined: Collection[str],
    pastes: Mapping[str, Sequence[str]],
    exists: Callable[[str], bool],
    type_of: Callable[[str], str],
) -> dict[str, Supply]:
    """`pastes` has the parts of each joined word. A value must make all the words of its macro exist."""
    words = {word: pastes[word] for word in undefined if word in pastes}
    found: dict[str, Supply] = {}
    for name in dict.fromkeys(part for parts in words.values() for part in parts if _may_be_macro(part)):
        own = [parts for parts in words.values() if name in parts]
        for value in () if exists(name) else (type_of(name), *_TYPES, *_WIDTHS, *_IMAGE_SUFFIXES):
            if value.isalnum() and all(_may_exist(parts, name, value, exists) for parts in own):
                is_width = value in _WIDTHS
                role = Role.VALUE if is_width else Role.TYPE
                found[name] = Supply(
                    role, f"{name}={value}", f"`{name}` is `{value}`", is_size=is_width, is_everywhere=True
                )
                break
    return found


def _may_be_macro(part: str) -> bool:
    return part.isidentifier() and part[0].isupper() and not part.endswith("_")


def _may_exist(parts: Sequence[str], name: str, value: str, exists: Callable[[str], bool]) -> bool:
    """Another macro in the same word is a type if it comes before this one, and else a width."""
    at = parts.index(name)
    others = [("float" if index < at else "4") if _may_be_macro(each) else each for index, each in enumerate(parts)]
    return exists("".join([*others[:at], value, *others[at + 1 :]]))
