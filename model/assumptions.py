"""The texts of assumptions that more than one layer knows."""

from __future__ import annotations

import re

# Nearly every proof makes these, so a report states them once for a run.
NO_OVERLAP = "pointer arguments do not overlap"
BY_HOST = ", as the host code ensures"  # ends the text of a condition
NO_OVERFLOW = "indices and counters do not overflow"
USUAL = (NO_OVERLAP, NO_OVERFLOW)

_ORDER = re.compile(r"\s*(?:distinct\s*\(\s*([\w.]+)|rising\s*\(\s*([\w.]+)(?:\s*,\s*([1-9]\d{0,8}))?)\s*\)\s*")


def order_text(name: str, step: int) -> str:
    if step == 0:
        return f"distinct({name})"
    return f"rising({name})" if step == 1 else f"rising({name}, {step})"


def declared_order(text: str) -> tuple[str, int] | None:
    """The buffer and the step, if the text is one that `order_text` gives."""
    match = _ORDER.fullmatch(text)
    if match is None:
        return None
    return (match[1], 0) if match[1] else (match[2], int(match[3] or 1))
