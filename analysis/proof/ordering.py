"""Whether something that orders two accesses lies between them.

Two accesses race only if no barrier runs between them. That speaks of every trip of every loop, but it is
enough to say it of a few: the trips of the accesses themselves, the next after the earlier one, and the
last before the later one. So the tail of one trip shares an interval with the head of the next.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from lanelint.analysis.symbolic.summary import Record, Repetition, Summary, Sync, Touch
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, add, has_role, sub
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model import ir

Trips: TypeAlias = Mapping[Repetition, Int]
View: TypeAlias = Callable[[Int], Int]  # from the summary's terms to those of one of the two work-items


def itself(value: Int) -> Int:
    return value


def _precedes(first: Record, first_trips: Trips, second: Record, second_trips: Trips) -> Bool:
    result: Bool = first.order < second.order
    for loop in reversed([each for each in first.loops if each in second.loops]):
        result = logic.any_of([
            logic.lt(first_trips[loop], second_trips[loop]),
            logic.all_of([logic.le(first_trips[loop], second_trips[loop]), result]),
        ])  # fmt: skip
    return result


class Ordering:
    """For the accesses to one object."""

    def __init__(self, summary: Summary, memory: ir.MemoryObject) -> None:
        self._summary = summary
        self._memory = memory
        self._syncs = [each for each in summary.all(Sync) if self._covers(each) is not False]
        self._orders = [each.order for each in self._syncs]
        self._walls: dict[Touch, tuple[Sync | None, Sync | None]] = {}
        self._instances: dict[tuple[tuple[Term, Int], ...], Rewriter] = {}

    def _covers(self, sync: Sync) -> Bool:
        if isinstance(sync.statement, ir.Wait):
            return True
        if isinstance(sync.statement, ir.Fence) and not self._summary.target.lockstep:
            return False
        return sync.covers(self._memory)

    def segment(self, touch: Touch) -> int:
        """Equal for accesses that have nothing between them in the program."""
        return bisect_left(self._orders, touch.order)

    def _wall(self, touch: Touch) -> tuple[Sync | None, Sync | None]:
        """The nearest barriers before and after the access that run in its trip whenever it does."""
        if touch not in self._walls:
            path = set(touch.path)

            def nearest(syncs: Sequence[Sync]) -> Sync | None:
                for sync in syncs:
                    if sync.is_around(touch) and path.issuperset(sync.path) and sync.is_group_barrier(self._memory):
                        return sync
                return None

            at = self.segment(touch)
            self._walls[touch] = nearest(self._syncs[:at][::-1]), nearest(self._syncs[at:])
        return self._walls[touch]

    def plainly_apart(self, first: Touch, second: Touch) -> bool:
        """`first` is not after `second` in the program."""
        shared = sum(each in second.loops for each in first.loops)
        if first.access.queue or (shared and second.access.queue):
            return False
        (before_first, after_first), (before_second, after_second) = self._wall(first), self._wall(second)
        between = (each for each in (after_first, before_second) if each and first.order < each.order < second.order)
        # In a loop, `second` also comes before the `first` of a later trip.
        around = (each for each in (before_first, after_second) if each and len(each.loops) >= shared)
        return any(between) and (not shared or any(around))

    @property
    def cost(self) -> int:
        """Of one call of `separated`."""
        return len(self._syncs)

    def separated(self, first: Touch, second: Touch, other: View, same_wave: Bool) -> Bool:
        """A condition under which the two are ordered. `second` is made by the `other` work-item of the group."""
        sides = [(first, itself), (second, other)]
        ways = []
        for (early, early_view), (late, late_view) in sides, sides[::-1]:
            early_trips, late_trips = (
                {loop: view(loop.trip) for loop in touch.loops}
                for touch, view in ((early, early_view), (late, late_view))
            )
            if (precedes := _precedes(early, early_trips, late, late_trips)) is False:
                continue
            if early.access.queue is ir.Queue.COPIES:
                ways.append(self._has_finished(early_view(early.batches.committed), late, late_view, other))
                continue
            if late.access.queue is ir.Queue.COPIES:
                ways.append(logic.all_of([self._is_same_item(other), precedes]))
            for sync in self._syncs:
                if isinstance(sync.statement, ir.Wait) != early.access.is_group_copy:
                    continue
                for touch, view, step in (early, early_view, 1), (late, late_view, -1):
                    for trips, reached in _nearby_trips(sync, touch, step):
                        seen = {loop: view(trip) for loop, trip in trips.items()}
                        between = logic.all_of(
                            [_precedes(early, early_trips, sync, seen), _precedes(sync, seen, late, late_trips)]
                        )
                        if between is False:
                            continue
                        at = self._instance(trips)
                        runs = [
                            reached,
                            *(at(each) for each in sync.path if at(each) not in touch.path),
                            at(self._covers(sync)),
                        ]
                        effect: Bool = True
                        if isinstance(sync.statement, ir.Wait):
                            effect = logic.eq(view(at(sync.terms[0])), early_view(early.terms[1]))
                        elif sync.tile:
                            tile = integers.div(self._summary.lane, sync.tile)
                            effect = logic.all_of([same_wave, logic.eq(tile, other(tile))])
                        elif isinstance(sync.statement, ir.Fence) or sync.statement.among is ir.Scope.WAVE:
                            effect = same_wave
                        ways.append(logic.all_of([between, effect, *(logic.as_condition(view(each)) for each in runs)]))
        return logic.any_of(ways)

    def _is_same_item(self, other: View) -> Bool:
        return logic.all_of(logic.eq(each, other(each)) for each in self._summary.local_symbols)

    def _has_finished(self, batch: Int, late: Touch, view: View, other: View) -> Bool:
        """A work-item knows of its own copies from its wait on, and of others' from a barrier after theirs."""
        _, finished, published = late.batches
        is_shared = not has_role(published, Role.LOCAL_ID)
        is_own = logic.all_of([self._is_same_item(other), logic.lt(batch, view(finished))])
        return logic.any_of([is_own, is_shared and logic.lt(batch, view(published))])

    def _instance(self, trips: Trips) -> Rewriter:
        key = tuple((loop.trip, trip) for loop, trip in trips.items() if trip is not loop.trip)
        if key not in self._instances:
            self._instances[key] = Rewriter(dict(key))
        return self._instances[key]


def _nearby_trips(sync: Sync, touch: Touch, step: int) -> Iterator[tuple[Trips, Bool]]:
    """Trips of the loops around `sync`, each with a condition under which they are reached if `touch` runs."""
    shared = [loop for loop in sync.loops if loop in touch.loops]
    first: dict[Repetition, Int] = dict.fromkeys(sync.loops, 0)
    yield first | {loop: loop.trip for loop in shared}, True
    for depth, loop in enumerate(shared):
        trips = first | {outer: outer.trip for outer in shared[:depth]} | {loop: add(loop.trip, step)}
        yield trips, loop.goes_on if step > 0 else logic.le(0, sub(loop.trip, 1))
