"""Whether code that could not be read may have made a hazard, by what it gives, fills or orders."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from lanelint.analysis.domains.dependence import Dependence, Origin
from lanelint.model import ir, walk
from lanelint.model.hazards import (
    AbsentLane,
    Deadlock,
    Divergence,
    Hazard,
    MissingProxyFence,
    Outlived,
    OutOfBounds,
    Race,
    UninitializedRead,
)

_ORDERING = (
    ir.Barrier | ir.Atomic | ir.Fence | ir.Wait | ir.Batch | ir.GlobalSync | ir.Retire | ir.NamedBarrier | ir.Signal
)


def is_by_design(hazard: Hazard, dependence: Dependence) -> bool:
    """Whether several work-items are meant to use the local cell, so that unknown guards matter little."""
    if not isinstance(hazard, Race) or hazard.object.space is not ir.Space.LOCAL:
        return False
    first, second = hazard.first.access, hazard.second.access
    tests = _is_exchange, _is_tally
    return any(each(first, second, dependence) or each(second, first, dependence) for each in tests)


def _is_exchange(read: ir.Access, write: ir.Access, dependence: Dependence) -> bool:
    """One reads the cell that another one's id picks for it to write."""
    if read.mode.writes or read.is_update or write.mode is not ir.Mode.WRITE:
        return False
    placing = dependence.of_address(write)
    is_known = not any(isinstance(each, ir.Opaque) for each in placing | dependence.of_address(read))
    return is_known and any(isinstance(each, ir.Query) and each.ask in ir.OWN_IDS for each in placing)


def _is_tally(update: ir.Access, other: ir.Access, dependence: Dependence) -> bool:
    """An atomic update is there for many, and nothing unknown bears on the other access."""
    atomic, plain = dependence.owners[update], dependence.owners[other]
    if not isinstance(atomic, ir.Atomic) or atomic.operation in ("load", "store"):
        return False
    origins = dependence.of_address(update) | dependence.influences([plain, *dependence.guards[plain]])
    return not any(isinstance(each, ir.Opaque) for each in origins)


class UnreadCode:
    def __init__(self, kernel: ir.Kernel, dependence: Dependence) -> None:
        self._kernel = kernel
        self._dependence = dependence
        self._positions = {each: at for at, each in enumerate(dependence.statements)}
        self._parents = {inner: each for each in self._positions for body in walk.bodies(each) for inner in body}

    def doubt(self, hazard: Hazard) -> str | None:
        """Why the hazard is undecided; None if it stands whatever that code does."""
        for verb, blamed in self._doubts(hazard):
            place, cause = self._kernel.place_and_cause(blamed)
            return f"{verb} {place}, which was not checked: {cause}"
        return None

    def call_between(self, race: Race) -> ir.Opaque | None:
        """One that is taken not to synchronise, though nothing but its name and its use say so."""
        first, second = sorted(self._statements_of(race), key=self._positions.__getitem__)
        stretch = self._stretch(first, second, set())
        calls = (each for each, unread in self._kernel.unread.items() if unread.is_call)
        return next((each for each in calls if self._positions.get(each, -1) in stretch), None)

    def _doubts(self, hazard: Hazard) -> Iterator[tuple[str, ir.Opaque]]:
        statements = self._statements_of(hazard)
        placing = self._behind(self._dependence.of_addresses(statements), statements)
        steering = placing if is_by_design(hazard, self._dependence) else self._steering(statements)
        yield from (("it depends on", each) for each in steering)
        if isinstance(hazard, Race):
            if hazard.first.access.mode.writes and hazard.second.access.mode.writes:  # equal values would be harmless
                stored = {origin for each in statements for origin in self._dependence.of_inputs(each)}
                yield from (("what is stored depends on", each) for each in self._behind(stored, statements))
            ordering = self._ordering(hazard, *sorted(statements, key=self._positions.__getitem__))
            yield from (("the accesses may be ordered by", self._synchronizing[each]) for each in ordering)
        elif isinstance(hazard, Divergence | AbsentLane):
            # If only some work-items come to it, it may be where the others wait or leave.
            guarded = (cause for each, cause in self._synchronizing.items() if self._dependence.choices([each]))
            yield from (("the others may wait in", each) for each in guarded)
        elif isinstance(hazard, Deadlock | MissingProxyFence | Outlived):
            yield from (("what is missing may be in", each) for each in self._kernel.unread)
        elif isinstance(hazard, UninitializedRead):
            writers = [each for access, each in self._dependence.owners.items() if hazard.object in access.objects]
            filling = (each for each, unread in self._kernel.unread.items() if hazard.object in unread.objects)
            yield from (("the memory may be filled by", each) for each in (*filling, *self._steering(writers)))

    def _ordering(self, race: Race, first: ir.Statement, second: ir.Statement) -> Iterator[ir.Statement]:
        stretch = self._stretch(first, second, {name for name, _ in set(race.first.trips) & set(race.second.trips)})
        if self._races_at_once(race, first, second):
            stretch = range(stretch.start, self._positions[second])
        between = (each for each in self._synchronizing if self._positions[each] in stretch)
        yield from (each for each in between if race.object.space is ir.Space.GLOBAL or self._may_meet(each, race))
        earlier = [each for each in self._synchronizing if self._may_precede(each, second)]
        yield from (each for each in earlier if isinstance(each, ir.Opaque) and self._kernel.unread[each].may_lock)
        if earlier and race.object.space is ir.Space.GLOBAL:  # as between a lock and its release
            yield from (each for each in self._synchronizing if self._may_precede(first, each))

    def _races_at_once(self, race: Race, first: ir.Statement, second: ir.Statement) -> bool:
        """Whether all read one cell, so that the first trip of a loop around the read alone races if any does."""
        origins, counts = self._dependence.of_address(race.second.access), dict(race.second.trips)
        is_broadcast = not any(isinstance(each, ir.Query) and each.ask in ir.OWN_IDS for each in origins)
        common = (each for each in self._around(first) if isinstance(each, ir.Loop) and each in self._around(second))
        is_one_trip = not race.is_across_trips and all(each.counter and each.counter.name in counts for each in common)
        is_read_second = self._dependence.owners[race.second.access] is second and not race.second.access.mode.writes
        return is_broadcast and is_one_trip and is_read_second

    def _may_meet(self, statement: ir.Statement, race: Race) -> bool:
        """A call that only gives a value, and is handed no local memory, is no collective.

        Nor does one order two waves if the ids keep it from some who make the accesses, unless its words say so.
        """
        if not isinstance(statement, ir.Opaque):
            return True
        unread, dependence = self._kernel.unread[statement], self._dependence
        first, second = (dependence.choices([each]) for each in self._statements_of(race))
        guards = dependence.choices([statement]) - (first & second)
        origins = (origin for each in guards for origin in dependence.of_inputs(each))
        if not race.same_wave and any(isinstance(each, ir.Query) and each.ask in ir.OWN_IDS for each in origins):
            return unread.sounds_like_meeting
        return unread.may_synchronize or any(each.space is ir.Space.LOCAL for each in unread.objects)

    def _statements_of(self, hazard: Hazard) -> list[ir.Statement]:
        owners = self._dependence.owners
        match hazard:
            case Race():
                return [owners[hazard.first.access], owners[hazard.second.access]]
            case Divergence():
                return [each for each in (hazard.barrier, hazard.elsewhere) if each]
            case AbsentLane():
                return [
                    each for each in self._positions if isinstance(each, ir.Collective) and each.site == hazard.site
                ]
            case OutOfBounds() | UninitializedRead():
                return [owners[hazard.touch.access]]
            case _:
                return []

    def _steering(self, statements: Sequence[ir.Statement]) -> Iterator[ir.Opaque]:
        """Those that bear on whether the statements run, or on their addresses."""
        guards = [guard for each in statements for guard in self._dependence.guards[each]]
        origins = self._dependence.influences([*statements, *guards])
        jumping = (each for each, unread in self._kernel.unread.items() if unread.may_jump)
        return self._behind(origins.union(jumping), statements)

    def _behind(self, origins: set[Origin], statements: Sequence[ir.Statement]) -> Iterator[ir.Opaque]:
        for opaque, unread in self._kernel.unread.items():
            is_source = opaque in origins or not origins.isdisjoint(unread.objects)
            if is_source and any(self._may_precede(opaque, each) for each in statements):
                yield opaque

    @cached_property
    def _synchronizing(self) -> dict[ir.Statement, ir.Opaque]:
        """What may order accesses although a replay does not see it do so, with the unread code that is the cause."""
        found: dict[ir.Statement, ir.Opaque] = {
            each: each
            for each, unread in self._kernel.unread.items()
            if unread.may_synchronize or (unread.is_call and any(memory.is_shared for memory in unread.objects))
        }
        is_awaited = any(isinstance(each, ir.Loop) and each.polls for each in self._positions)
        for each in self._positions:
            is_unheard = isinstance(each, ir.Atomic) and each.target is None and not is_awaited
            if isinstance(each, _ORDERING) and not is_unheard and (cause := next(self._steering([each]), None)):
                found[each] = cause
        return found

    def _around(self, statement: ir.Statement) -> list[ir.Statement]:
        """From the outermost to itself."""
        path = [statement]
        while path[-1] in self._parents:
            path.append(self._parents[path[-1]])
        return path[::-1]

    def _may_precede(self, first: ir.Statement, second: ir.Statement) -> bool:
        if first not in self._positions or second not in self._positions:  # a barrier with a count is no statement
            return True
        common = set(self._around(first)) & set(self._around(second))
        return self._positions[first] < self._positions[second] or any(isinstance(each, ir.Loop) for each in common)

    def _stretch(self, first: ir.Statement, second: ir.Statement, same_counters: set[str]) -> range:
        """The positions of all that may run between the two, or in the other arm of a branch that parts them."""
        for outer, other in zip(self._around(first), self._around(second), strict=False):
            are_parted = isinstance(outer, ir.If) and self._arm(outer, first) != self._arm(outer, second)
            has_other_trips = isinstance(outer, ir.Loop) and not (outer.counter and outer.counter.name in same_counters)
            if outer is not other or are_parted or has_other_trips:
                break
        return range(self._positions[outer], self._positions[other] + sum(1 for _ in walk.statements([other])))

    def _arm(self, branch: ir.If, statement: ir.Statement) -> bool:
        return not set(branch.then).isdisjoint(self._around(statement))
