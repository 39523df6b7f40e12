"""The values that a constant is likely to have, going by the words in its name."""

from __future__ import annotations

import re

WAVE_SIZES = (32, 32, 64)
_BY_WORDS = (
    (r"(warp|wave(front)?|simd|sub ?group|sg) ?(size|width)|^lanes$", WAVE_SIZES),
    (r"per (thread|item|lane)|\b(vec|vector|unroll|ilp|pack|vw\w?|wpt\w?|items)\b", (4, 2, 1, 8)),
    (r"\b(n? ?warps|waves)\b", (4, 8, 2, 1)),
    (r"\b(stages|buffers|pad|padding|radius|halo)\b", (2, 1, 4)),
    (r"^(block |b|tile )m$", (128, 64, 32, 16)),
    (r"\b(block|group|local|wg) (size |dim )?[xyzmn]$", (32, 16, 64, 8)),
    (
        r"^tile$|\b(tile|chunk) (size|dim|width|height|len\w*|[xyzmnkwh])\b|^b[mnk]$",
        (32, 16, 64, 8),
    ),
    (r"threads?\b|\b(block|group|local|wg|workgroup|cta) ?(size|dim)\b|^(nt|tpb|wgs ?\d?|bs)$", (256, 128, 64, 32)),
    (r"\bhead\b|^d(k|v|kq)?$", (128, 64, 32)),
    (r"\b(bits|shift|log\d?|order|level)\b", (4, 8, 2, 1)),
)


def words_in(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", name).lower().strip()


def suggested_sizes(name: str) -> tuple[int, ...] | None:
    return next((sizes for pattern, sizes in _BY_WORDS if re.search(pattern, words_in(name))), None)
