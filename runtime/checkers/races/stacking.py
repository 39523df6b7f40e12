"""Stacks a log's events. NumPy takes as long to start on a small array as to work through a thousand cells."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.clock import Event
from lanelint.runtime.lanes import Layout

_SMALL = 4096  # positions
_STACKED = 1 << 18


class Stack(NamedTuple):
    """Events of one layout and size. If there are several, the first axis of `index` and `mask` runs over them."""

    events: list[Event]
    index: Values
    mask: Values | None


def stacks(events: Iterable[Event], *, first_group_only: bool = False) -> Iterator[Stack]:
    """With `first_group_only`, every event is the same in all groups, and a stack has a single row."""
    alike: dict[tuple[Layout, int], list[Event]] = defaultdict(list)
    for event in events:
        if event.copy or (event.layout.group_size if first_group_only else event.layout.size) > _SMALL:
            yield Stack([event], event.index, event.mask)
        else:
            alike[event.layout, event.access.size].append(event)
    for (layout, _), same in alike.items():
        shape = (1, layout.group_size) if first_group_only else layout.shape
        height = _STACKED // math.prod(shape)
        yield from (_stacked(same[start : start + height], shape) for start in range(0, len(same), height))


def _stacked(events: list[Event], shape: tuple[int, ...]) -> Stack:
    if len(events) == 1:
        return Stack(events, events[0].index, events[0].mask)
    shape = len(events), *shape
    index, mask = np.empty(shape, np.int64), np.ones(shape, bool)
    for at, event in enumerate(events):
        index[at] = event.index
        if event.mask is not None:
            mask[at] = event.mask
    return Stack(events, index, mask)
