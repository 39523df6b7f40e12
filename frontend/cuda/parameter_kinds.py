"""What kind of argument a template's parameter takes, judged by what the code does with it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from lanelint.frontend.source.text import without_comments
from lanelint.frontend.syntax.clang import Node

Declared: TypeAlias = Callable[[str], Sequence[Node]]  # gives the declarations of a name
INTEGER = re.compile(r"(const )?(std::)?(unsigned|int|long|short|char|u?int\d*(_t)?|size_t|auto|signed| )+")
OBJECT, VECTOR, POINTER = "class with members", "class with lanes", "class with elements"
REGISTERS = "count of registers"
SELECTOR = "one of "  # and its values
_INITIALIZERS = re.compile(r"\)\s*:(?!:)[^;{]*\{")  # of members, which look like calls
_ANY_TYPE, _CALLED = "class", "operator()"
_MOST_HANDOVERS = 3


def template_parameters_of(template: Node) -> list[Node]:
    return [each for each in template.children if re.fullmatch("TEMPLATE_.*PARAMETER", each.kind)]


def kind_of(parameter: Node, template: Node, declared: Declared, handovers: int = 0) -> str:
    """A kernel may only hand a functor on, to the helper that calls it."""
    code = without_comments(template.tree.excerpt(template.span)) if parameter.name else ""
    if parameter.kind != "TEMPLATE_TYPE_PARAMETER":
        return _number_by_use(parameter.name, parameter.type.spelling, code)
    kind = _type_by_use(parameter.name, _INITIALIZERS.sub(") {", code))
    is_data = re.search(rf"\b{parameter.name}\s*(const\s*)?\*", code)
    if kind != _ANY_TYPE or is_data or handovers == _MOST_HANDOVERS:
        return kind
    kinds = (kind_of(*each, declared, handovers + 1) for each in _receivers(parameter.name, code, declared))
    return next((each for each in kinds if _CALLED in each), kind)


def _receivers(name: str, code: str, declared: Declared) -> Iterator[tuple[Node, Node]]:
    """The parameters that get the type, with their templates. One that is specialised may treat numbers apart."""
    for callee, listed in dict.fromkeys(re.findall(r"\b(\w+)\s*<([^<>;{}()]*)>", code)):
        arguments = [each.strip() for each in listed.split(",")]
        if name in arguments and len(templates := declared(callee)) == 1:
            position = arguments.index(name)
            yield from ((each, templates[0]) for each in template_parameters_of(templates[0])[position : position + 1])


def _type_by_use(name: str, code: str) -> str:
    """What the code does with a template's type says what kind it is. A number if it says nothing."""
    variables = _any_of(re.findall(rf"\b{name}\b[\s&]+(\w+)", code))
    pointers = _any_of(re.findall(rf"\b{name}\s*(?:const\s*)?\*[\w\s]*?(\w+)\s*[,)=;]", code))
    use = rf"(?<![\w.])(?<!{name} )"  # and not the declaration
    selected = rf"{use}(?:{variables}|{pointers}\s*\[[^][]*\])\s*(?:\.|->)|{use}{pointers}\s*->|\b{name}\s*::"
    members = set(re.findall(rf"(?:{selected})\s*(?:template\s+)?(\w+)", code))
    members |= {_CALLED} if re.search(rf"{use}{variables}\s*\(", code) else set()
    if members:
        return VECTOR if members <= set("xyzw") else " ".join([OBJECT, *sorted(members)])
    is_array = re.search(rf"\b{name}\s+\w+\s*\[", code)
    return POINTER if re.search(rf"{use}{variables}\s*\[", code) and not is_array else _ANY_TYPE


def _any_of(names: Sequence[str]) -> str:
    return f"(?:{'|'.join(names)})" if names else "(?!)"


def _number_by_use(name: str, type_: str, code: str) -> str:
    """The length of a thread's own array counts registers, and a number that only picks a case is a small one."""
    if not INTEGER.fullmatch(type_):
        return type_
    declaration = re.compile(rf"[^=(]*\w\s+\w+\s*\[\s*{name}\s*\]\s*($|[=,])")
    statements = (each for each in re.split("[;{}]", code) if name in each and not re.search("__shared__|return", each))
    if any(map(declaration.match, statements)):
        return REGISTERS
    cases = _cases(name, code)
    return SELECTOR + " ".join(cases) if cases else type_


def _cases(name: str, code: str) -> list[str]:
    """Empty unless the body does nothing with the number but compare it, or pick an element with it."""
    body = code.partition("{")[2]
    comparison = rf"\b{name}\s*[=!]=\s*(\d+)\b|\b(\d+)\s*[=!]=\s*{name}\b"
    compared = [right or left for right, left in re.findall(comparison, body)]
    picks = re.findall(rf"(?:[-+*/=(,.;{{}}]|return)\s*\w+\s*\[\s*{name}\s*\]", body)  # and no declaration
    is_selector = 0 < len(compared) + len(picks) == len(re.findall(rf"\b{name}\b", body))
    return list(dict.fromkeys([*compared, "1", "0"])) if is_selector else []
