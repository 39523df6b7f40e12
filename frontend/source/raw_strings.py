"""Kernels inside C++ raw strings. Everything around them is blanked, so that they keep their places."""

from __future__ import annotations

import re
from collections.abc import Callable

from lanelint.frontend.source.text import blanked, without_comments

_RAW_STRING = re.compile(r'\b(?:u8)?R"([^\s()\\"]{0,16})\((.*?)(?:\)\1"|\Z)', re.DOTALL)
HAS_CODE = re.compile(r"\)\s*\{|#\s*define")


def outside_raw_strings(text: str) -> str:
    return _RAW_STRING.sub(" ", text)


def inside_raw_strings(text: str, is_wanted: Callable[[str], object] = HAS_CODE.search) -> str:
    """Strings that stand side by side are wanted together or not at all."""
    runs: list[list[re.Match[str]]] = []
    for match in _RAW_STRING.finditer(text):
        if not runs or text[runs[-1][-1].end() : match.start()].strip():
            runs.append([])
        runs[-1].append(match)
    pieces, at = [], 0
    for match in (match for run in runs if is_wanted("".join(each[2] for each in run)) for match in run):
        pieces += [blanked(text[at : match.start(2)]), match[2]]
        at = match.end(2)
    return "".join(pieces)


def unwrapped(text: str) -> str:
    """The contents of a file that is nothing but raw strings, for its host to `#include`; any other as it is."""
    is_wrapped = 'R"' in text and not without_comments(outside_raw_strings(text)).strip()
    return inside_raw_strings(text, bool) if is_wrapped else text
