"""What nvcc accepts and clang does not, spelt as clang wants it. Every token keeps its place."""

from __future__ import annotations

import re
from collections.abc import Sequence
from string import ascii_letters

from lanelint.frontend.source.text import remembered

_ASSEMBLY = re.compile(r'\b(?:__)?asm\w*[\s\w]{0,40}\((?:[\s\\]*(?:"(?:[^"\\\n]|\\.)*"|//.*))+')
_NO_KEYWORD = re.compile(r"missing 'template' keyword prior to dependent template name '(?:.*::)?(\w{3,})'")
_PRAGMA_MACRO = re.compile(r"(define[ \t]+\w+(?:\([^()\n]*\))?[ \t]+)(#pragma\b[^\n/\\]*)")
_RESTRICTED_VALUE = re.compile(r"((?<=\w)[ \t])(__restrict(?:__)?)(?=\s+\w+\s*[,)])")  # its type may be no pointer
_MACROS = [f"${letter}$" for letter in ascii_letters]


@remembered
def for_clang(text: str, member_templates: tuple[str, ...]) -> str:
    """`member_templates` are those that the code names without the keyword `template`."""
    for name, macro in zip(member_templates, _MACROS, strict=False):
        if name in text:
            text = re.sub(rf"(?:(?<=\.)|(?<=->)|(?<=::)){name}(?=\s*<)", macro.ljust(len(name)), text)
    text = _PRAGMA_MACRO.sub(_blanked, text) if "#pragma" in text else text
    text = _RESTRICTED_VALUE.sub(_blanked, text) if "__restrict" in text else text
    return _ASSEMBLY.sub(_with_plain_registers, text) if "asm" in text else text


def keyword_flags(member_templates: Sequence[str]) -> list[str]:
    return [f"-D{macro}=template {name}" for name, macro in zip(member_templates, _MACROS, strict=False)]


def template_without_keyword(message: str) -> str | None:
    """The name that an error is about. Clang drops the body of the function that has it."""
    match = _NO_KEYWORD.match(message)
    return match[1] if match else None


def _blanked(match: re.Match[str]) -> str:
    return match[1] + " " * len(match[2])


def _with_plain_registers(assembly: re.Match[str]) -> str:
    """nvcc takes `%laneid` in inline assembly, where clang wants `%%laneid`. A sign of the same width stands in."""
    return re.sub(r"%%|%(?=[A-Za-z_](?![\d\[]))", lambda each: "`" if each[0] == "%" else each[0], assembly[0])
