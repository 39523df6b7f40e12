"""Finds the bodies of host functions, which clang is spared. They can instantiate hundreds of kernels."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate

from lanelint.frontend.hosts.syntax import declarator_of, field, members, parse, text_of
from lanelint.frontend.source.text import remembered, without_comments

# With one of these, a function may run on the device, or the compiler may need its body.
_NEEDED = re.compile(r"\b(__device__|__global__|constexpr|consteval|auto)\b")
_LIKE_A_MACRO = re.compile(r"\b[A-Z_][A-Z_\d]{3,}\b")
_INSTANTIATING = re.compile(
    r"^#[ \t]*define[ \t]+\w+\([^()]*\)[ \t\\\n]+(template[ \t]+void\b(?:.*\\\n)*.*)", re.MULTILINE
)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)


@remembered
def host_bodies(text: str) -> list[tuple[range, frozenset[str]]]:
    """Of a file with kernels, launches or `main`. With each, the words around its parameters, which may be macros."""
    if "<<<" not in text and "__global__" not in text and "int main(" not in text:
        return []
    code = without_comments(text)
    return sorted([*_bodies(code), *_instantiating_macros(code)], key=lambda each: each[0].start)


def _instantiating_macros(code: str) -> Iterator[tuple[range, frozenset[str]]]:
    """Each use of one repeats the errors of a host function's signature, and libclang is slow to place those."""
    for macro in _INSTANTIATING.finditer(code):
        if not (_NEEDED.search(macro[1]) or re.search(r"\{|\n[ \t]*#", macro[1])) and macro[1].count(";") <= 1:
            yield range(*macro.span(1)), frozenset(re.findall(r"\w+", macro[1].partition("<")[0]))


def _bodies(code: str) -> Iterator[tuple[range, frozenset[str]]]:
    code = code.encode("ascii", "replace").decode()  # so that bytes count as characters
    end = 0
    for node in members(parse(code)):
        if node.type != "function_definition" or not (body := field(node, "body")):
            continue
        # The parser may have taken an unknown macro before the function for something else.
        start = max(end, *(code.rfind(sign, 0, node.start_byte) + 1 for sign in ";}"))
        head, inside = code[start : body.start_byte], code[body.start_byte + 1 : body.end_byte - 1]
        end = body.end_byte
        result = re.sub(r"(?s)template\s*<.*>", "", _DIRECTIVE.sub("", head).rpartition("(")[0])
        if (
            not (_NEEDED.search(head) or _LIKE_A_MACRO.search(result))
            and "__device__" not in inside
            and _is_balanced(inside)
        ):
            parameters = text_of(declarator_of(field(node, "declarator")).value)
            words = re.findall(r"\w+", _DIRECTIVE.sub("", head.replace(parameters, " ") if parameters else head))
            yield range(body.start_byte + 1, body.end_byte - 1), frozenset(words)


def _is_balanced(code: str) -> bool:
    depths = list(accumulate(1 if each == "{" else -1 for each in re.findall("[{}]", _DIRECTIVE.sub("", code))))
    conditionals = [len(re.findall(rf"^[ \t]*#[ \t]*{word}", code, re.MULTILINE)) for word in ("if", "endif")]
    return min(depths, default=0) == 0 == [0, *depths][-1] and conditionals[0] == conditionals[1]
