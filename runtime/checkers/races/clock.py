"""When each group last synchronised. Time counts the replay's accesses and synchronisations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lanelint.model import ir
from lanelint.model.hazards import Link
from lanelint.model.scalars import Values
from lanelint.runtime.lanes import Layout

NEVER = np.iinfo(np.int64).max


class Clock(NamedTuple):
    """A snapshot that events share. Each time is a number, or an array over the batch's groups and lanes.

    The mappings are keyed by an object's `fence_flags`.
    """

    started: int  # when the batch began
    epoch: Mapping[int, Values]  # the last barrier that orders the object for the whole group
    wave_epoch: Mapping[int, Values]  # the same for the wave
    view: Mapping[int, Values]  # not a time: what the work-item has learnt through handshakes
    barrier: Values  # the last barrier of any kind
    fence: Values  # the last fence in the group
    unfenced: Values  # whether the work-item has learnt something since its last acquire fence


@dataclass(eq=False, repr=False)
class Operation:
    """An asynchronous access. It may touch memory at any time until its end is known.

    It ends for its work-item with a wait, and for others also through a barrier's phase.
    """

    number: int  # the time at which it began
    queue: ir.Queue
    writes: bool
    group_ids: Values
    done: Values | None  # by group and, unless it is the whole group's, by lane; None if no wait ends it
    barrier: int = 0  # on which its bytes are counted
    link: Link | None = None
    is_in_flight: bool = True

    def end(self, mask: Values, time: int) -> None:
        assert self.done is not None
        self.done[mask & (self.done == NEVER)] = time
        self.is_in_flight = bool(self.done.max() == NEVER)


class Event(NamedTuple):
    """One execution of an access. Its arrays are held by reference, and looked at only if need be."""

    access: ir.Access
    time: int
    index: Values
    mask: Values | None
    layout: Layout
    stored: list[Values] | None  # one for each cell that the access covers
    clock: Clock
    counters: tuple[tuple[str, Values], ...]
    copy: Operation | None = None
