"""Recognises the masks that cut a wave into tiles of equal width."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from lanelint.analysis.symbolic.summary import Summary
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term
from lanelint.analysis.terms.rewriting import Rewriter


def tile_width(mask: Int, path: Sequence[Bool], summary: Summary) -> int | None:
    """If each work-item that may take `path` names just the aligned run of that many lanes that it is in."""
    if any(isinstance(each, Term) for each in summary.local_size) or not _is_by_local_id(mask):
        return None
    wave, widths = summary.target.wave_size, set[int]()
    may_come = logic.all_of(filter(_is_by_local_id, path))
    for ids in product(*(range(each.high + 1) for each in summary.local_symbols)):
        at = Rewriter(dict(zip(summary.local_symbols, ids, strict=True)))
        if at.condition(may_come) is False:
            continue
        named, lane = at(mask), at(summary.lane)
        if isinstance(named, Term) or isinstance(lane, Term):
            return None
        width = (named := named % (1 << wave)).bit_count()
        if not width or wave % width or named != (1 << width) - 1 << lane % wave // width * width:
            return None
        widths.add(width)
    return widths.pop() if len(widths) == 1 else None


def _is_by_local_id(value: Int) -> bool:
    return not isinstance(value, Term) or value.roles == Role.LOCAL_ID
