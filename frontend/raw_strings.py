"""Kernels inside C++ raw strings. Everything around them is blanked, so that they keep their places."""

from __future__ import annotations

import re

from lanelint.frontend.source import blanked, without_comments

_RAW_STRING = re.compile(r'\b(?:u8)?R"([^\s()\\"]{0,16})\((.*?)(?:\)\1"|\Z)', re.DOTALL)
_HAS_CODE = re.compile(r"\)\s*\{|#\s*define")


def outside_raw_strings(text: str) -> str:
    return _RAW_STRING.sub(" ", text)


def inside_raw_strings(text: str, *, only_code: bool = True) -> str:
    pieces, at = [], 0
    for match in _RAW_STRING.finditer(text):
        if not only_code or _HAS_CODE.search(match[2]):
            pieces += [blanked(text[at : match.start(2)]), match[2]]
            at = match.end(2)
    return "".join(pieces)


def unwrapped(text: str) -> str:
    """The contents of a file that is nothing but raw strings, for its host to `#include`; any other as it is."""
    is_wrapped = 'R"' in text and not without_comments(outside_raw_strings(text)).strip()
    return inside_raw_strings(text, only_code=False) if is_wrapped else text
