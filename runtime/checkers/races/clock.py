"""When each group last synchronised. Time counts the replay's accesses and synchronisations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lanelint.model import ir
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
class Copy:
    """An asynchronous copy. It may touch memory at any time until it is waited for."""

    number: int
    group_ids: Values
    event: Values  # by group; a deferred store has none
    done: Values  # by group, and by lane for a deferred store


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
    copy: Copy | None = None
