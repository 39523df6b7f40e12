"""Reads launches and template arguments out of host code.

Host code rarely compiles without its headers, so this works on the text. What it finds is appended to the file as
probes, for clang to evaluate in a second pass.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_NAME = re.compile(r"(?<![\w.:>])[A-Za-z_]\w*(?![\w:(])")
_TYPES = r"(?:int|unsigned|long|short|size_t|uint|u?int\d+_t|auto|bool|dim3)"
_DEEPEST = 6


class Mention(NamedTuple):
    """A place that names a kernel. Each part is C++ that may be valid at the end of the file."""

    template_arguments: list[str]
    configuration: list[str]  # grid, block and shared bytes; empty if it is no launch


def split_arguments(text: str, start: int, closer: str) -> tuple[list[str], int] | None:
    """The comma-separated parts from `start` up to `closer`, and the position after that."""
    parts: list[str] = []
    depth, angles, begin = 0, 0, start
    for at in range(start, min(len(text), start + 2000)):
        if depth == angles == 0 and text.startswith(closer, at):
            return [*parts, text[begin:at].strip()], at + len(closer)
        character = text[at]
        depth += (character in "([{") - (character in ")]}")
        if depth == 0 and character == "<" and re.match(r"\w<[^<=]", text[at - 1 : at + 2]):
            angles += 1
        elif depth == 0 and character == ">" and angles:
            angles -= 1
        elif character == "," and depth == angles == 0:
            parts.append(text[begin:at].strip())
            begin = at + 1
        elif character == ";" or depth < 0:
            break
    return None


def mentions(text: str, name: str) -> Iterator[Mention]:
    """`text` has its comments blanked."""
    for match in re.finditer(rf"\b{re.escape(name)}\b\s*", text):
        at = match.end()
        arguments: list[str] = []
        configuration: list[str] = []
        if re.match("<(?!<<)", text[at : at + 3]) and (found := split_arguments(text, at + 1, ">")):
            arguments, at = found
        rest, before = (
            re.match(r"[\s)]*(<<\s*<|,)", text[at : at + 200]),
            text[max(0, match.start() - 200) : match.start()],
        )
        if rest and rest[1] != ",":
            configuration = (split_arguments(text, at + rest.end(), ">>>") or ([], 0))[0][:3]
        elif rest and (launcher := re.search(r"(hipLaunchKernelGGL|Launch(?:Cooperative)?Kernel)\s*\([^;,]*$", before)):
            parts = (split_arguments(text, at + rest.end(), ")") or ([], 0))[0]
            configuration = parts[:3] if launcher[1].startswith("hip") else parts[:2] + parts[3:4]
        if arguments or configuration:
            # Only the enclosing function's variables are in scope. It starts after the last brace in the margin.
            scope = text[text.rfind("\n}", 0, match.start()) + 1 : match.start()]
            scope = _with_references_marked(scope, text)
            yield Mention(*([_resolved(each, scope) for each in parts if each] for parts in (arguments, configuration)))


def _with_references_marked(scope: str, text: str) -> str:
    """With `&` before each variable that is passed to a function with a reference parameter, or read by `>>`."""
    changing = {
        match[1]
        for match in re.finditer(r"\b(\w+)\s*\(([^(){};]*)\)", text)
        if re.search(rf"(?:^|,)\s*(?:{_TYPES}\s*)+&", match[2])
    }

    def marked(call: re.Match[str]) -> str:
        return re.sub(r"([(,])\s*(?=\w+\s*[,)])", r"\1&", call[0]) if call[1] in changing else call[0]

    scope = re.sub(r"\bcin\b[^;]*", lambda read: read[0].replace(">>", ",&"), scope)
    return re.sub(r"\b(\w+)\s*\([^(){};]*\)", marked, scope)


def _resolved(expression: str, scope: str, depth: int = 0) -> str:
    """With each local variable replaced by its initialiser, if it is never changed."""

    def replacement(match: re.Match[str]) -> str:
        name = match[0]
        declarations = list(re.finditer(rf"\b({_TYPES})\b(?:[^;(){{}}]*?,)?\s+{name}\s*([=({{])", scope))
        if not declarations or depth > _DEEPEST:
            # A parameter or another variable hides any constant of its name.
            return "__lane_unknown" if re.search(rf"\b{_TYPES}[\s&]+{name}\s*[,);]", scope) else name
        last = declarations[-1]
        later = scope[last.end() :]
        if re.search(
            rf"\b{name}(?:\.[xyz])?\s*(?:(?:[-+*/%|&^]|<<|>>)?=(?!=)|\+\+|--)|(?:[(,]\s*&|\+\+|--)\s*{name}\b", later
        ):
            return "__lane_unknown"
        found = split_arguments(scope, last.end(), {"=": ";", "(": ")", "{": "}"}[last[2]])
        if not found:
            return "__lane_unknown"
        value = _resolved(found[0][0] if last[2] == "=" else ", ".join(found[0]), scope[: last.start(2)], depth + 1)
        return f"dim3({value.strip('{}')})" if last[1] == "dim3" else f"({value})"

    return " ".join(_NAME.sub(replacement, expression).split())[:2000]
