"""Stand-ins for the integers and views of a missing C++ library, so that the accesses made with them can be checked.

A stand-in has only the data members that the code asks for. Whatever else is done with it stays unread.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lanelint.frontend.stubs.names import Supply
from lanelint.frontend.stubs.types import library_type
from lanelint.frontend.stubs.usage import Role, Usage
from lanelint.frontend.stubs.words import QUALIFIERS

_LONGEST_ARGUMENTS = 100  # words


class _Mention(NamedTuple):
    scopes: tuple[str, ...]
    name: int  # its position
    parameters: str  # of a template, as they would be declared
    end: int


def library_types(first: str, line: int, namespace: str, usage: Usage) -> dict[str, Supply]:
    """For those on a line that start with an undefined word, which was sought in `namespace`."""
    found = {}
    for at in usage.uses(first):
        is_here = usage.lines[at] == line and not usage.in_function[at]
        if is_here and (mention := _mention(at, usage)) and _is_type(at, mention.end, usage):
            name, scopes = usage[mention.name], [*filter(None, namespace.split("::")), *mention.scopes]
            head = f"template <{mention.parameters}> " if mention.parameters else ""
            if not (type_ := library_type(name, usage, is_template=bool(head))):
                continue
            body = (
                f"{head}struct {name} {type_.removeprefix('struct ')};" if "{" in type_ else f"typedef {type_} {name};"
            )
            definition = f"namespace {'::'.join(scopes)} {{ {body} }};" if scopes else body
            found[name] = Supply(Role.TYPE, definition, f"`{'::'.join([*scopes, name])}` is `{type_}`")
    return found


def _mention(at: int, usage: Usage) -> _Mention | None:
    scopes = []
    while usage[at + 1] == usage[at + 2] == ":":
        scopes.append(usage[at])
        at += 3
    end = usage.after_template_arguments(at)
    if not usage.is_name(at) or usage[end] in (":", "<"):
        return None
    return _Mention(tuple(scopes), at, ", ".join(_parameters(at + 2, end - 1, usage)) * (end > at + 1), end)


def _parameters(start: int, end: int, usage: Usage) -> Iterator[str]:
    """Each has a default, and a last one takes any number, since other mentions may give more or fewer."""
    text = usage.text(range(start, min(end, start + _LONGEST_ARGUMENTS)))
    while (flatter := re.sub(r"<[^<>]*>|\([^()]*\)", "", text)) != text:
        text = flatter
    kinds = ["auto" if _is_value(each.split(), usage) else "class" for each in text.split(",")]
    yield from (f"{each} = {'0' if each == 'auto' else 'void'}" for each in kinds)
    yield f"{kinds[-1]}..."


def _is_value(words: list[str], usage: Usage) -> bool:
    if any(each[0].isdigit() or each in ("true", "false", "sizeof") for each in words):
        return True
    return any(usage[at - 1] in ("int", "bool", "unsigned", "size_t") for each in words[-1:] for at in usage.uses(each))


def _is_type(start: int, end: int, usage: Usage) -> bool:
    """It declares something, is aliased, or is an argument of a template."""
    while usage[start - 1] == usage[start - 2] == ":":
        start -= 3
    is_aliased = usage[start - 1] == "=" and usage[start - 3] == "using"
    is_declared = usage.is_name(end) or usage[end] == "&&" or QUALIFIERS.fullmatch(usage[end])
    return bool(is_aliased or is_declared or (usage[end] in ("*", "&") and usage[start - 1] != "="))
