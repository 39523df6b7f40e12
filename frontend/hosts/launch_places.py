"""Where host code launches a kernel, for findings to point at."""

from __future__ import annotations

import re

from lanelint.frontend.preprocessor.tokens import Source
from lanelint.model.spans import Span

_MOST = 8


def launch_places(file: str, text: str, kernel: str) -> tuple[Span, ...]:
    source, name = Source(file, text), re.escape(kernel)
    chevrons = rf"\b{name}\s*(?:<[^;{{}}]{{0,200}}?>\s*)?<<<[^;{{}}]{{0,400}}?>>>"
    through_runtime = rf"\b(?:cuda|hip)Launch\w*Kernel\w*\s*\([^;,]{{0,200}}?\b{name}\b"
    found = re.finditer(rf"//[^\n]*|/\*.*?\*/|({chevrons}|{through_runtime})", source.text, re.DOTALL)
    return tuple(source.span(*each.span()) for each in found if each[1])[:_MOST]
