"""Follows `#pragma pack`, which caps the alignment of struct members."""

from __future__ import annotations

import re
from bisect import bisect_right


class Packing:
    def __init__(self) -> None:
        self._positions = [0]
        self._caps: list[int | None] = [None]
        self._pushed: list[int | None] = []

    def follow(self, pragma: str, position: int) -> None:
        """`pragma` comes just before the token at `position`."""
        words, cap = re.findall(r"\w+", pragma.partition("(")[2]), self._caps[-1]
        if "push" in words:
            self._pushed.append(cap)
        elif "pop" in words and self._pushed:
            cap = self._pushed.pop()
        elif not words:
            cap = None
        self._positions.append(position)
        self._caps.append(next((int(word) for word in words if word in ("1", "2", "4", "8", "16")), cap))

    def at(self, position: int) -> int | None:
        return self._caps[bisect_right(self._positions, position) - 1]
