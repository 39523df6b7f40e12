"""What the interpreter announces. Each event speaks of all the work-items that are active, in NumPy arrays.

A mask of None means every position. A listener may keep an array, since nothing changes one in place.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from lanelint.model import ir
from lanelint.model.scalars import Values
from lanelint.model.spans import Site
from lanelint.runtime.lanes import Cohort, Layout
from lanelint.runtime.memory.storage import Storage
from lanelint.runtime.sync.phases import Phased

Counters: TypeAlias = tuple[tuple[str, Values], ...]  # of the loops around an access, by name
POSITION_BITS = 32  # a taint is its source's number, shifted by this, and the position at which it arose


class Execution(NamedTuple):
    """One execution of an access."""

    memory: ir.MemoryObject
    access: ir.Access
    index: Values
    layout: Layout
    counters: Counters


@dataclass(eq=False, repr=False)
class Region:
    """What one work-item's transfer reads or writes. Its layout has that work-item alone."""

    start: Execution
    size: int  # in bytes; it grows once the barrier shows how much a tensor map moves
    barrier: Phased | None


class Shuffle(NamedTuple):
    """One execution of a shuffle."""

    site: Site
    source: Values  # the lane of the group that each work-item read from
    layout: Layout


class Listener:
    """A checker overrides the events that it needs."""

    watched: Collection[ir.MemoryObject] = ()  # `access` is announced only for the objects that someone watches

    def begin_batch(self, layout: Layout, storages: Iterable[Storage]) -> None:
        """Some groups start, with fresh local memory."""

    def ran(self, statements: Mapping[ir.Statement, int], ended_groups: int) -> None:
        """The batch has ended or was stopped. Each statement has the most work-items that ran it at once."""

    def end_batch(self) -> None:
        """Every work-item of the batch has ended."""

    def close(self, space: ir.Space) -> None:
        """The objects of this address space have come to their end."""

    def access(
        self,
        memory: ir.MemoryObject,
        access: ir.Access,
        index: Values,
        mask: Values | None,
        layout: Layout,
        stored: list[Values] | None,
        counters: Counters,
    ) -> None:
        """An access within bounds. A plain store has a value for each cell that it covers."""

    def outside(self, execution: Execution, mask: Values, size: int) -> None:
        """These work-items miss an object of `size` bytes, and so leave the access out."""

    def atomic(
        self, statement: ir.Atomic, memory: ir.MemoryObject, slots: Values, cells: Values, writes: Values
    ) -> None:
        """Atomics by the work-items `slots`, in turn; `writes` says which of them changed their cell."""

    def fence(self, statement: ir.Fence, cohort: Cohort, flags: Values) -> None:
        """The cohort runs a fence."""

    def arrive(self, cohort: Cohort) -> None:
        """The cohort begins to wait at a barrier."""

    def barrier(self, statement: ir.Barrier, mask: Values | None, flags: Values, named: Values | None) -> None:
        """The work-items in `mask` pass a barrier: whole groups or waves, or the lanes that each has `named`."""

    def diverge(self, stuck: Values) -> None:
        """These work-items wait at barriers that will never let them go."""

    def gather(self, mask: Values) -> None:
        """The waves in `mask` leave a global wave sync together."""

    def begin_copy(self, events: Values) -> None:
        """The accesses up to `end_copy` are an asynchronous copy's. Each group will wait for it by its event."""

    def end_copy(self) -> None:
        """The copy has announced its accesses. It lasts until it is waited for."""

    def wait(self, groups: Values, events: Values) -> None:
        """These groups wait, each for the copies of one event."""

    def transfer(self, region: Region) -> None:
        """A work-item starts an access to a whole region, within bounds."""

    def commit(self, statement: ir.Batch, mask: Values) -> None:
        """These work-items close a batch of their own asynchronous accesses."""

    def drain(self, statement: ir.Batch, mask: Values, newest: Values) -> None:
        """These work-items wait for all but their `newest` committed batches."""

    def signal(self, barrier: Phased, statement: ir.Signal | ir.NamedBarrier, mask: Values) -> None:
        """These work-items arrive in the barrier's current phase."""

    def complete(self, barrier: Phased) -> None:
        """The barrier's current phase is about to end."""

    def observe(self, barrier: Phased, phase: int, mask: Values) -> None:
        """These work-items see that the phase has ended. Phase -1 has done so from the start."""

    def undefined(self, number: int, source: Execution | Shuffle) -> None:
        """A load met unwritten memory, or a shuffle an absent lane. The taints of its results carry `number`."""

    def use(self, taint: Values, cohort: Cohort, site: Site, used_as: str) -> None:
        """A value that may be tainted decides a branch or an address, or leaves the kernel."""

    def branch(self, statement: ir.If, is_taken: bool) -> None:
        """A whole cohort goes one way."""

    def split(self, statement: ir.If, layout: Layout, taken: Values, not_taken: Values) -> None:
        """A cohort goes both ways."""

    def trip(self, loop: ir.Loop, count: int) -> None:
        """A trip has ended, the `count`th since the loop was entered."""

    def run_out(self, loop: ir.Loop) -> None:
        """The budget has run out in this loop."""


_EVENTS = [name for name, value in vars(Listener).items() if callable(value) and not name.startswith("_")]


class Broadcast(Listener):
    """Passes each event on to those that override it. With only one of them, that costs nothing."""

    def __init__(self, listeners: Sequence[Listener]) -> None:
        self.watched = {memory for each in listeners for memory in each.watched}
        for name in _EVENTS:
            ignored = getattr(Listener, name)
            handlers = [getattr(each, name) for each in listeners if getattr(type(each), name) is not ignored]
            setattr(self, name, handlers[0] if len(handlers) == 1 else _each_of(handlers))


def _each_of(handlers: Sequence[Callable[..., None]]) -> Callable[..., None]:
    def announce(*arguments: object) -> None:
        for handler in handlers:
            handler(*arguments)

    return announce
