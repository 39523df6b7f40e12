"""The order that locks and flags give, and that the last group to draw a ticket has with all the others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product as pairs
from typing import NamedTuple

from lanelint.analysis.proof.ordering import View
from lanelint.analysis.symbolic.cells import leader_of
from lanelint.analysis.symbolic.summary import Record, Summary, Sync, Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, is_a, polynomial, product, sub, unknowns
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model import ir, walk

_SUMS = "add", "or"  # which change nothing if they are given zero


def _runs(record: Record) -> Bool:
    """A work-item that has returned goes on through a summary, but does nothing."""
    return logic.all_of([*record.path, *(each.condition for each in record.facts if each.subject is None)])


def _is_release(sync: Sync, memory: ir.MemoryObject, scope: ir.Scope) -> bool:
    fence = sync.statement
    if not isinstance(fence, ir.Fence) or fence.proxy or fence.counters is not None:
        return False
    return fence.releases and fence.scope >= scope and sync.covers(memory) is True


def _syncs_between(summary: Summary, start: int, end: Record) -> list[Sync]:
    return [each for each in summary.records[start : end.order] if isinstance(each, Sync) and each.is_around(end)]


def _atomics_by_object(summary: Summary) -> Iterable[list[Touch]]:
    found: dict[ir.MemoryObject, list[Touch]] = {}
    for touch in summary.all(Touch):
        if touch.access.mode.is_atomic:
            found.setdefault(touch.memory, []).append(touch)
    return found.values()


class _Relay:
    """An atomic through which one work-item of a group passes accesses on to other groups, or learns of theirs."""

    def __init__(self, summary: Summary, touch: Touch) -> None:
        self._summary, self._touch = summary, touch
        ids = leader_of(touch.path, summary.local_symbols)
        self.has_leader = len(ids) == len(summary.local_symbols)
        self.as_leader = Rewriter(ids)
        self._is_leader = logic.all_of(logic.eq(*each) for each in ids.items())

    def releases(self, early: Touch) -> Bool:
        atomic = self._touch
        if early.order > atomic.order or early.access.queue or not atomic.atomic:
            return False
        syncs = _syncs_between(self._summary, 0 if early is atomic else early.order, atomic)
        fences = [each for each in syncs if _is_release(each, early.memory, ir.Scope.DEVICE)]
        ways = [logic.all_of([self._is_leader, logic.any_of([atomic.atomic.releases, *map(_runs, fences)])])]
        for barrier in (each for each in syncs if each.is_group_barrier(early.memory)):
            before = (_runs(each) for each in fences if each.order < barrier.order)
            after = (self.as_leader.condition(_runs(each)) for each in fences if each.order > barrier.order)
            ways.append(logic.all_of([_runs(barrier), logic.any_of([atomic.atomic.releases, *before, *after])]))
        return logic.any_of(ways)

    def precedes(self, late: Touch) -> Bool:
        """With no leader, each work-item makes the atomic for itself."""
        if late.order <= self._touch.order or not set(late.loops).isdisjoint(self._touch.loops):
            return False
        syncs = _syncs_between(self._summary, self._touch.order, late) if self.has_leader else ()
        return logic.any_of([self._is_leader, *(_runs(each) for each in syncs if each.is_group_barrier(late.memory))])


def _either_way(first: Touch, second: Touch, other: Rewriter) -> Iterator[tuple[Touch, Rewriter, Touch, Rewriter]]:
    """The earlier access and the later one, each with the view of its work-item."""
    yield first, Rewriter({}), second, other
    yield second, other, first, Rewriter({})


def _is_for_all_groups(touch: Touch) -> bool:
    return (touch.memory.space, touch.access.scope) == (ir.Space.GLOBAL, ir.Scope.DEVICE)


def _axes_in(touch: Touch, summary: Summary) -> set[Term] | None:
    """The one group id, if any, of which each value has a place of its own. None if the place depends on more."""
    steps = polynomial(touch.offset)[0]
    is_plain = all(each in summary.group_symbols and abs(step) >= touch.access.size for each, step in steps.items())
    return set(steps) if is_plain and len(steps) <= 1 else None


def starts_at_zero(memory: ir.MemoryObject) -> str:
    return f"`{memory.name}` is zero at the launch"


class Turnstile:
    """A counter from which each group draws at most one ticket. If it starts at zero, the highest is drawn last.

    A plain store that resets it too early is a race of its own.
    """

    def __init__(self, summary: Summary, draw: Touch, axes: set[Term], wraps: View) -> None:
        assert draw.atomic
        self.memory, self._offset, self._relay = draw.memory, draw.offset, _Relay(summary, draw)
        self._has_drawn = self._relay.as_leader.condition(_runs(draw))
        self._ticket = self._relay.as_leader(wraps(draw.result))
        counts = zip(summary.group_id, summary.num_groups, strict=True)
        self._last = sub(product(count for id_, count in counts if id_ not in axes), 1)
        self._is_counting = draw.atomic.operation == "add" or logic.le(self._last, wraps(draw.values[0]))

    def rules_out(self, first: Touch, second: Touch, other: Rewriter, conditions: Iterable[Bool]) -> Bool:
        """A condition under which the two are ordered, or cannot both be made. `second` is of the `other` group."""
        if not (isinstance(self._ticket, Term) and self._ticket.detail in unknowns(*conditions)):
            return False
        ways = [logic.eq(self._ticket, other(self._ticket))]
        for early, its, late, theirs in _either_way(first, second, other):
            is_last = logic.all_of([logic.eq(self._ticket, self._last), self._relay.precedes(late)])
            ways.append(logic.all_of([its.condition(self._relay.releases(early)), theirs.condition(is_last)]))
        have_drawn = self._has_drawn, other.condition(self._has_drawn)
        is_shared = logic.eq(self._offset, other(self._offset))
        return logic.all_of([is_shared, self._is_counting, *have_drawn, logic.any_of(ways)])


class Flag:
    """Places that start at zero, of which each is raised by one group alone, and others wait for that."""

    def __init__(self, summary: Summary, raised: Touch, waits: Iterable[Touch]) -> None:
        self.memory, self._raised, self._relay = raised.memory, raised, _Relay(summary, raised)
        self._waits = [(each, _Relay(summary, each)) for each in waits]

    def rules_out(self, first: Touch, second: Touch, other: Rewriter, _: Iterable[Bool]) -> Bool:
        """A condition under which the two are ordered. `second` is of the `other` group."""
        ways = []
        for (early, its, late, theirs), (wait, relay) in pairs(_either_way(first, second, other), self._waits):
            is_sent = [self._relay.as_leader.condition(_runs(self._raised)), self._relay.releases(early)]
            is_seen = [relay.as_leader.condition(_runs(wait.loops[0])), relay.precedes(late)]
            is_same = logic.eq(its(self._raised.offset), theirs(relay.as_leader(wait.offset)))
            ways.append(logic.all_of([is_same, *map(its.condition, is_sent), *map(theirs.condition, is_seen)]))
        return logic.any_of(ways)


def across_groups(summary: Summary, wraps: View) -> Iterator[Turnstile | Flag]:
    for atomics in _atomics_by_object(summary):
        changes = [each for each in atomics if not _only_looks(each)]
        if len(changes) != 1 or not (change := changes[0]).atomic or change.loops or not _is_for_all_groups(change):
            continue
        axes, amount = _axes_in(change, summary), change.values[-1]
        if axes is None or not _Relay(summary, change).has_leader:
            continue
        is_uniform = not isinstance(amount, Term) or amount.roles & ~(Role.SIZE | Role.ARGUMENT) == 0
        if (change.atomic.operation, amount) == ("add", 1) or (change.atomic.operation == "increment" and is_uniform):
            yield Turnstile(summary, change, axes, wraps)
        stores = (each for each in summary.all(Touch) if each.memory is change.memory and each not in atomics)
        is_alone = axes.union(leader_of(change.path, summary.group_symbols)) == set(summary.group_symbols)
        if is_alone and not any(each.access.mode.writes for each in stores):
            looks = (each for each in atomics if each is not change and each.access.size == change.access.size)
            if waits := [each for each in looks if _waits(each, wraps)]:
                yield Flag(summary, change, waits)


def _only_looks(touch: Touch) -> bool:
    return not touch.access.mode.writes or bool(
        touch.atomic and touch.atomic.operation in _SUMS and touch.values == (0,)
    )


def _waits(touch: Touch, wraps: View) -> bool:
    """Whether it is in a loop that cannot end while it gives zero."""
    result = wraps(touch.result)
    if len(touch.loops) != 1 or not is_a(result, "call") or not _is_for_all_groups(touch):
        return False
    loop = touch.loops[0]
    is_plain = loop.trip.detail not in unknowns(touch.offset) and set(touch.path) == set(loop.path)
    is_plain &= not walk.contains(loop.loop.body, ir.Retire)
    return is_plain and Rewriter({result: 0}).condition(loop.goes_on) is True


class _Section(NamedTuple):
    """From the taking of a lock to its release."""

    take: Touch
    start: Record  # the attempt, or the loop that repeats it until it succeeds
    is_held: Bool
    release: Touch


class Lock:
    """An object whose atomics all take a lock in it or give that back, for one work-item or for its group."""

    def __init__(self, summary: Summary, sections: list[_Section]) -> None:
        self._summary, self._sections = summary, sections

    def rules_out(self, first: Touch, second: Touch, other: Rewriter, scope: ir.Scope) -> Bool:
        """A condition under which both hold the same lock."""
        mine, theirs = self._section_of(first, scope), self._section_of(second, scope)
        if not (mine and theirs):
            return False
        ways = []
        for holds in [self._holds, self._group_holds] if scope > ir.Scope.GROUP else [self._holds]:
            (is_held, place), (is_also_held, other_place) = holds(first, mine, scope), holds(second, theirs, scope)
            ways.append(logic.all_of([is_held, other.condition(is_also_held), logic.eq(place, other(other_place))]))
        return logic.any_of(ways)

    def _section_of(self, touch: Touch, scope: ir.Scope) -> _Section | None:
        lock = self._sections[0].take.memory
        if self._summary.kernel.language == "opencl" and lock.space is not touch.memory.space:
            return None  # each kind of memory has an order of its own
        if touch.access.queue or (lock.space is ir.Space.LOCAL and scope > ir.Scope.GROUP):
            return None
        if any(min(each.take.access.scope, each.release.access.scope) < scope for each in self._sections):
            return None
        around = (each for each in self._sections if each.take.order < touch.order < each.release.order)
        return next((each for each in around if each.start not in touch.loops and each.start.is_around(touch)), None)

    def _holds(self, touch: Touch, section: _Section, scope: ir.Scope) -> tuple[Bool, Int]:
        """Whether the work-item has the lock and its release publishes the access, and where that lock is."""
        release = section.release
        syncs = _syncs_between(self._summary, touch.order, release)
        fences = (each for each in syncs if _is_release(each, touch.memory, scope))
        is_fenced = any(set(release.path).issuperset(each.path) for each in fences)
        return (is_fenced or bool(release.atomic and release.atomic.releases)) and section.is_held, release.offset

    def _group_holds(self, touch: Touch, section: _Section, _: ir.Scope) -> tuple[Bool, Int]:
        """The same, where one work-item has it for all."""
        take, release = _Relay(self._summary, section.take), _Relay(self._summary, section.release)
        if section.release.loops or not (take.has_leader and release.has_leader):
            return False, 0
        has_taken = release.as_leader.condition(_runs(section.release))
        is_held = logic.all_of([has_taken, take.precedes(touch), release.releases(touch)])
        return is_held, release.as_leader(section.release.offset)


def locks(summary: Summary, wraps: View) -> Iterator[Lock]:
    for found in _atomics_by_object(summary):
        if not (atomics := [each for each in found if each.access.mode.writes]):
            continue
        first = atomics[0]
        stores = (each for each in summary.all(Touch) if each.memory is first.memory and each.access.mode.writes)
        if len(atomics) % 2 or any(each.loops or each.order > first.order for each in stores if each not in atomics):
            continue
        turns = zip(atomics[::2], atomics[1::2], strict=True)
        sections = [section for turn in turns if (section := _section(*turn, wraps))]
        is_alike = len({(each.release.values, each.release.access.type) for each in sections}) == 1
        if 2 * len(sections) == len(atomics) and is_alike:
            yield Lock(summary, sections)


def _section(take: Touch, release: Touch, wraps: View) -> _Section | None:
    """None unless the one can only take a lock, and the other gives it back for its holder alone."""
    if not (take.atomic and release.atomic and release.atomic.operation in ("store", "exchange")):
        return None
    free, taken = release.values[0], take.values[-1]
    operation = take.atomic.operation
    is_attempt = operation == "exchange" or (operation == "compare_exchange" and take.values[0] == free)
    if not is_attempt or isinstance(free, Term) or isinstance(taken, Term) or free == taken:
        return None
    if take.offset != release.offset or take.access.type is not release.access.type:
        return None
    start: Record = take
    conditions = {*take.path, logic.eq(wraps(take.result), free)}
    if take.loops and take.loops[-1] not in release.loops:
        start = loop = take.loops[-1]
        if not conditions <= {*loop.path, *logic.conjuncts(logic.negate(loop.goes_on))}:
            return None
        conditions = set(loop.path)
    if release.loops != start.loops or not conditions <= set(release.path):
        return None
    return _Section(take, start, logic.all_of(each for each in release.path if each in conditions), release)
