"""Inline PTX: synchronisation becomes calls into the prelude, and plain arithmetic gives unknown values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from lanelint.frontend.builder import Builder, const
from lanelint.frontend.values import Operand, scalar
from lanelint.model.scalars import UINT

_OPERAND = r"\s*(\$\{?\d+\}?|\d+|0x[0-9a-f]+)\s*"
_TRANSLATIONS = (
    (rf"(?:bar|barrier)(?:\.cta)?\.sync(?:\.aligned)?{_OPERAND}", "__lane_bar_all"),
    (rf"(?:bar|barrier)(?:\.cta)?\.sync(?:\.aligned)?{_OPERAND},{_OPERAND}", "__lane_bar_sync"),
    (rf"(?:bar|barrier)(?:\.cta)?\.arrive(?:\.aligned)?{_OPERAND},{_OPERAND}", "__lane_bar_arrive"),
    (rf"bar\.warp\.sync{_OPERAND}", "__syncwarp"),
    (r"membar\.cta|fence(?:\.sc|\.acq_rel)?\.cta", "__threadfence_block"),
    (r"membar\.(?:gl|sys)|fence(?:\.sc|\.acq_rel)?\.(?:gpu|sys)", "__threadfence"),
)
_LANE = re.compile(r"mov\.[ub]32\s*\$\{?(\d+)\}?\s*,\s*%+(laneid|warpid|lanemask_(?:lt|le|gt|ge|eq))")
# Any address operand, and instructions that touch memory, synchronise or leave the statement.
_EFFECTS = re.compile(
    r"\[|(?<![\w.%])(?:ld|ldu|st|atom|red|bar|barrier|membar|fence|cp|mbarrier|ldmatrix|stmatrix|wmma|wgmma|tcgen05|"
    r"sust|sured|multimem|call|ret|exit|ds_\w+|s_barrier\w*|buffer_\w+|global_\w+|flat_\w+)\b"
)


class Translated(NamedTuple):
    target: int | None  # the output that takes the result
    function: str
    arguments: list[Operand]


def translate(text: str, operands: Sequence[Operand], builder: Builder) -> tuple[list[Translated], bool]:
    """The calls that stand for the text, and whether they account for all of it."""

    def operand(word: str) -> Operand:
        return operands[int(word.strip("${}"))] if word[0] == "$" else scalar(const(int(word, 0), UINT))

    calls, is_understood = [], True
    for instruction in filter(None, (each.strip(" \t\n{}").removeprefix("$(").strip() for each in text.split(";"))):
        matches = ((re.fullmatch(pattern, instruction), name) for pattern, name in _TRANSLATIONS)
        if found := next(((match, name) for match, name in matches if match), None):
            calls.append(Translated(None, found[1], [operand(word) for word in found[0].groups()]))
        elif lane := _LANE.fullmatch(instruction):
            calls.append(Translated(int(lane[1]), f"__lane_{lane[2]}", []))
        elif _EFFECTS.search(instruction):
            builder.fail(f"the instruction `{instruction.split()[0]}` in inline assembly is not supported")
        else:
            is_understood = False
    return calls, is_understood
