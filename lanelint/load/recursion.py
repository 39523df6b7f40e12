"""Room for the recursive walks over syntax trees, IR and terms."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_DEPTH = 8000
_FRAME_SLOTS = 1 << 17  # a power of two, so that the chunk for a frame of this size is twice as large
_T = TypeVar("_T")


@contextmanager
def deep_recursion() -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _DEPTH))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def with_room_for_frames(work: Callable[[], _T]) -> _T:
    """CPython keeps frames in chunks of 16 KiB, and maps and unmaps one whenever a walk crosses the end of the last.

    This function's own frame is made huge, so that it gets a chunk with room for all the others.
    """
    return work()


with_room_for_frames.__code__ = with_room_for_frames.__code__.replace(co_stacksize=_FRAME_SLOTS)
