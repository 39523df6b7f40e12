"""The results of earlier jobs, by a digest of all that their checks could see."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from lanelint.model.findings import KernelResult

# What a check asked about the source around its job: the kind of question, its subject, and the answer.
Question: TypeAlias = tuple[str, object, object]
_SPARE_JOBS = 32  # of earlier versions of a file


class Kept(NamedTuple):
    """In portable lines. It holds for a job with the same digest whose source answers the questions alike."""

    result: KernelResult
    effort: int
    questions: tuple[Question, ...]


class Memory:
    def __init__(self, earlier: Mapping[bytes, Kept], on_new: Callable[[bytes, Kept], object] = lambda *_: None):
        self._earlier, self._on_new = earlier, on_new
        self.used: dict[bytes, Kept] = {}  # whether recalled or new

    def recall(self, key: bytes) -> Kept | None:
        return self.used.get(key) or self._earlier.get(key)

    def keep(self, key: bytes, kept: Kept) -> None:
        if self.recall(key) is not kept:
            self._on_new(key, kept)
        self.used[key] = kept


def latest(earlier: Mapping[bytes, Kept], used: Mapping[bytes, Kept]) -> dict[bytes, Kept]:
    """Those just used, after the last few of the others, which an undo or another branch may bring back."""
    others = [each for each in earlier.items() if each[0] not in used]
    return dict(others[max(0, len(others) - _SPARE_JOBS) :]) | dict(used)
