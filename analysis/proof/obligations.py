"""The ways in which a kernel could go wrong, each as conditions on two work-items."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from lanelint.analysis.proof.handshakes import across_groups, locks, starts_at_zero
from lanelint.analysis.proof.ordering import Ordering
from lanelint.analysis.proof.shortcuts import Lanes, forced_equal, never_overlap
from lanelint.analysis.symbolic.summary import Record, Repetition, Summary, Sync, Touch
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.arrays import DIVISIONS
from lanelint.analysis.terms.nodes import (
    Bool,
    Int,
    Role,
    Term,
    TooLarge,
    add,
    bounds,
    from_polynomial,
    has_role,
    is_a,
    mul,
    polynomial,
    sub,
    subterms,
)
from lanelint.analysis.terms.rewriting import Rewriter, WrapResolver
from lanelint.model import ir, walk
from lanelint.model.budget import Budget
from lanelint.model.scalars import Scalar
from lanelint.model.spans import Site
from lanelint.model.vocabulary import vocabulary_of


@dataclass
class Obligation:
    """The kernel is safe from this fault if `conditions` cannot all hold."""

    subject: ir.MemoryObject | ir.Barrier
    description: str
    conditions: list[Bool]
    groups: tuple[Sequence[Int], Sequence[Int]]  # of the two work-items
    trips: list[Term]
    records: tuple[Record, ...]
    same_wave: Bool = False
    differ: Bool = True  # for two stores: that they do not store the same value
    assumed: Sequence[str] = ()  # in its conditions

    @property
    def sites(self) -> tuple[Site, ...]:
        if isinstance(self.subject, ir.Barrier):
            return (self.subject.site,)
        return tuple(each.access.site for each in self.records if isinstance(each, Touch))


class Obligations:
    def __init__(self, summary: Summary, wraps: WrapResolver, budget: Budget) -> None:
        self._looks_left = budget.barrier_looks
        self._pairs_left = budget.access_pairs
        self._items = f"{vocabulary_of(summary.kernel.language).item}s"
        self._summary = summary
        self._wraps = wraps
        self._lanes = Lanes(summary)
        self._touches = summary.all(Touch)
        twin = summary.pool.twin
        lanes = {each: twin(each) for each in summary.local_symbols}
        trips = [each.trip for each in summary.all(Repetition)]
        trips += [each.element for each in self._touches if each.element is not None]
        later = {each: twin(each) for each in trips}
        self._companion = Rewriter(lanes)  # in the same group and the same trips
        self._neighbour = Rewriter(lanes | later)  # in the same group
        self._stranger = Rewriter(lanes | later | {each: twin(each) for each in summary.group_symbols})
        wave = integers.div(summary.lane, summary.target.wave_size)
        self._same_wave = logic.eq(wave, self._neighbour(wave))
        self._locks, self._handshakes = list(locks(summary, wraps)), list(across_groups(summary, wraps))
        self._steps_of_handshakes = [
            each.order
            for each in (summary.records if self._locks or self._handshakes else ())
            if isinstance(each, Sync | Repetition) or (isinstance(each, Touch) and each.atomic)
        ]

    def _obligation(
        self,
        subject: ir.MemoryObject | ir.Barrier,
        description: str,
        conditions: list[Bool],
        other: Rewriter,
        *records: Record,
    ) -> Obligation:
        groups = self._summary.group_id
        trips = [loop.trip for loop in records[0].loops] + [other(loop.trip) for loop in records[-1].loops]
        return Obligation(
            subject,
            description,
            conditions,
            (groups, [other(each) for each in groups]),
            [each for each in trips if isinstance(each, Term)],
            records,
        )

    def divergences(self) -> Iterator[Obligation]:
        """Two work-items that have come the same way so far do not both go on to a barrier, or disagree at it."""
        summary, other = self._summary, self._companion
        seen: set[object] = set()
        for sync in summary.all(Sync):
            barrier = sync.statement
            if not isinstance(barrier, ir.Barrier):
                continue
            together = self._same_wave if barrier.among is ir.Scope.WAVE else True
            if sync.tile:
                tile = integers.div(summary.lane, sync.tile)
                together = logic.eq(tile, other(tile))
            description = f"that all {self._items} reach the {barrier.name} on line {barrier.site.span.line} alike"
            for record in (*sync.loops, sync):
                if (record, barrier.among, sync.tile) in seen:
                    continue
                seen.add((record, barrier.among, sync.tile))
                conditions = self._trips_differ(record) if isinstance(record, Repetition) else self._misses(sync)
                if logic.all_of(conditions) is not False:
                    yield self._obligation(barrier, description, [*conditions, together], other, sync)

    def _trips_differ(self, loop: Repetition) -> list[Bool]:
        """Both reach a trip, and only one goes on to the next."""
        other = self._companion.condition
        mine = [*self._summary.context(loop, loop.goes_on), loop.reached]
        return [*mine, *map(other, mine), loop.goes_on, logic.negate(other(loop.goes_on))]

    def _misses(self, sync: Sync) -> list[Bool]:
        """One arrives, and the other does not, or with other operands."""
        summary, other = self._summary, self._companion
        agrees = [logic.eq(each, other(each)) for each in sync.terms]
        follows = logic.all_of([*(other.condition(each) for each in sync.path if other(each) is not each), *agrees])
        mine = summary.context(sync, *sync.terms)
        # What the other work-item knows holds only for the loops that it has entered.
        theirs = [summary.exists, *(logic.implies(logic.all_of(loop.path), loop.reached) for loop in sync.loops)]
        theirs += [fact.condition for fact in sync.facts if fact.condition in mine]
        return [*mine, *map(other.condition, theirs), logic.negate(follows)]

    def races(self, memory: ir.MemoryObject, *, among_atomics: bool = False) -> Iterator[Obligation]:
        """With `among_atomics`, the races that plain accesses in their place would have."""
        ordering = Ordering(self._summary, memory)
        touches = self._distinct([each for each in self._touches if each.memory is memory], ordering)
        for at, first in enumerate(touches):
            for second in touches[at:]:
                a, b = first.access, second.access
                if not (a.mode.writes or b.mode.writes):
                    continue
                self._pairs_left -= 1
                if self._pairs_left < 0:
                    raise TooLarge
                atomic = a.mode.is_atomic and b.mode.is_atomic
                if among_atomics and not atomic:
                    continue
                covered = min(a.scope, b.scope) if atomic and not among_atomics else ir.Scope.ITEM
                if covered < ir.Scope.GROUP and not ordering.plainly_apart(first, second):
                    yield from self._within_group(first, second, ordering)
                if covered < ir.Scope.DEVICE and memory.space is ir.Space.GLOBAL and self._summary.group_symbols:
                    yield from self._across_groups(first, second)

    def _distinct(self, touches: list[Touch], ordering: Ordering) -> list[Touch]:
        """Without repeats, and without the loads that an update's store stands for."""

        def place(touch: Touch) -> tuple[object, ...]:
            access = touch.access
            return (
                touch.terms,
                access.size,
                access.volatile,
                access.scope,
                access.queue,
                touch.path,
                touch.facts,
                touch.loops,
                ordering.segment(touch),
                bisect_left(self._steps_of_handshakes, touch.order),
            )

        updates = {place(each) for each in touches if each.access.mode is ir.Mode.WRITE and each.access.is_update}
        kept: dict[object, Touch] = {}
        for touch in touches:
            access = touch.access
            if access.mode is not ir.Mode.READ or place(touch) not in updates:
                values = touch.values if access.mode is ir.Mode.WRITE and not access.is_update else ()
                kept.setdefault((place(touch), access.mode, access.is_update, values), touch)
        return list(kept.values())

    def _within_group(self, first: Touch, second: Touch, ordering: Ordering) -> Iterator[Obligation]:
        summary, other = self._summary, self._neighbour
        if never_overlap(sub(first.offset, other(second.offset)), first.access.size, second.access.size):
            return
        at_once = first is second and logic.all_of(logic.eq(loop.trip, other(loop.trip)) for loop in first.loops)
        has_copy = first.access.is_group_copy or second.access.is_group_copy
        if has_copy:
            distinct = logic.negate(at_once)
        elif first.access.queue or second.access.queue:
            is_same = logic.all_of(logic.eq(each, other(each)) for each in summary.local_symbols)
            distinct = logic.negate(logic.all_of([is_same, at_once]))
        else:
            forced = forced_equal(first, second, lambda term: other(term) is term)
            if forced.issuperset(summary.local_symbols) or self._lanes.never_meet(first, second):
                return
            distinct = logic.any_of(logic.ne(each, other(each)) for each in summary.local_symbols)
        self._looks_left -= ordering.cost
        if self._looks_left < 0:
            raise TooLarge
        ordered = [ordering.separated(first, second, other, same_wave=False if has_copy else self._same_wave)]
        is_kept_in_order = all(each.access.volatile or each.access.mode.is_atomic for each in (first, second))
        if summary.target.lockstep and is_kept_in_order:
            ordered.append(logic.all_of([self._same_wave, logic.negate(at_once)]))
        yield from self._race(first, second, other, [distinct, logic.negate(logic.any_of(ordered))])

    def _across_groups(self, first: Touch, second: Touch) -> Iterator[Obligation]:
        groups, other = self._summary.group_symbols, self._stranger
        if never_overlap(sub(first.offset, other(second.offset)), first.access.size, second.access.size):
            return
        if not forced_equal(first, second, lambda term: other(term) is term).issuperset(groups):
            yield from self._race(first, second, other, [logic.any_of(logic.ne(each, other(each)) for each in groups)])

    def _race(self, first: Touch, second: Touch, other: Rewriter, conditions: list[Bool]) -> Iterator[Obligation]:
        summary, a, b = self._summary, first.access, second.access
        distance = sub(first.offset, other(second.offset))
        mine = summary.context(first, first.offset, *conditions)
        theirs = [other.condition(each) for each in summary.context(second, second.offset, *conditions)]
        divisors = (logic.ne(each, 0) for each in _divisors(first.offset, other(second.offset)))
        conditions = [*conditions, *_overlap_in(first.memory, distance, a.size, b.size), *mine, *theirs, *divisors]
        if logic.all_of(conditions) is False:
            return
        conditions += self._ticket_facts(
            [first.offset, *mine], [other(second.offset), *theirs], other is self._neighbour
        )
        scope = ir.Scope.GROUP if other is self._neighbour else ir.Scope.DEVICE
        conditions += (logic.negate(each.rules_out(first, second, other, scope)) for each in self._locks)
        handshakes = self._handshakes if other is self._stranger else ()
        orders = [(each.memory, each.rules_out(first, second, other, conditions)) for each in handshakes]
        conditions += (logic.negate(order) for _, order in orders)
        lines = " and ".join(map(str, sorted({a.site.span.line, b.site.span.line})))
        description = f"that {self._items} do not race on `{first.memory.name}` at line{'s' * ('and' in lines)} {lines}"
        obligation = self._obligation(first.memory, description, conditions, other, first, second)
        obligation.assumed = [starts_at_zero(memory) for memory, order in orders if order is not False]
        obligation.same_wave = other is self._neighbour and self._same_wave
        are_stores = all(
            each.mode is ir.Mode.WRITE and not each.is_update and not each.is_group_copy for each in (a, b)
        )
        if are_stores and a.type is b.type and a.count == b.count:
            values = zip(map(self._wraps, first.values), map(self._wraps, second.values), strict=True)
            obligation.differ = logic.any_of([logic.ne(distance, 0), *(logic.ne(x, other(y)) for x, y in values)])
        yield obligation

    def _ticket_facts(self, mine: list[Int], theirs: list[Int], same_group: bool) -> list[Bool]:
        """A counter that only rises gives two work-items ranges that do not overlap."""

        def tickets(values: list[Int]) -> list[Term]:
            found = subterms(*(each for each in values if has_role(each, Role.TICKET)))
            return [each for each in found if each.operation == "call" and each.detail.role is Role.TICKET]

        facts = []
        for a, b in product(tickets(mine), tickets(theirs)):
            counter = a.detail.about.access.objects
            if a is b or len(counter) != 1 or counter != b.detail.about.access.objects:
                continue
            if not same_group and counter[0].space is not ir.Space.GLOBAL:
                continue
            # A ticket's operands are the counter's offset, the amount, the ids and the trips.
            ids = slice(2, 2 + len(self._summary.local_symbols) + len(self._summary.group_symbols))
            different = logic.any_of(map(logic.ne, a.operands[ids], b.operands[ids]))
            if (is_kept := self._never_reset(counter[0])) and a.detail is b.detail:  # nor are one work-item's the same
                different = logic.any_of(map(logic.ne, a.operands[2:], b.operands[2:]))
            elif is_kept:
                different = True
            one_counter = logic.eq(a.operands[0], b.operands[0])
            premise = logic.all_of([different, one_counter, self._never_reset_between(a, b, counter[0], same_group)])
            apart = logic.any_of(logic.le(add(x, x.operands[1]), y) for x, y in ((a, b), (b, a)))
            if premise is not False:
                self._wraps.assumed = True
                facts.append(logic.implies(premise, apart))
        return facts

    def _never_reset(self, counter: ir.MemoryObject) -> bool:
        modes = (each.access.mode for each in self._touches if each.memory is counter)
        return all(each.is_atomic or not each.writes for each in modes)

    def _never_reset_between(self, a: Term, b: Term, counter: ir.MemoryObject, same_group: bool) -> Bool:
        statements = {
            each.access: each for each in walk.statements(self._summary.kernel.body) if isinstance(each, ir.Atomic)
        }
        writes = [each for each in self._touches if each.memory is counter and each.access.mode.writes]
        rises = [each for each in writes if each.access.mode.is_atomic]
        for each in rises:
            atomic = statements[each.access]
            if (
                atomic.operation != "add"
                or each.access.type is not a.detail.about.access.type
                or not _is_a_rise(each.values[0], each.access.type)
            ):
                return False
        resets = [each for each in writes if not each.access.mode.is_atomic]
        outermost = {each.loops[0] for each in rises if each.loops}
        if not any(
            rises[0].order < each.order < rises[-1].order or outermost.intersection(each.loops) for each in resets
        ):
            return True
        # A reset in the same barrier interval as both tickets would be a race of its own.
        if a.detail is not b.detail or not same_group:
            return False
        loops = next(each.loops for each in rises if each.access is a.detail.about.access)
        trips = zip(reversed(loops), reversed(a.operands), reversed(b.operands), strict=False)
        return logic.all_of(logic.eq(x, y) for loop, x, y in trips if walk.contains(loop.loop.body, ir.Barrier))

    def overruns(self) -> Iterator[Obligation]:
        """Accesses outside an array of known size. They do not bear on the proof, but may be faults."""
        for touch in self._touches:
            size = touch.memory.size
            if size is None or (bounds(touch.offset)[0] >= 0 and bounds(touch.offset)[1] + touch.access.size <= size):
                continue
            outside = logic.any_of([logic.lt(touch.offset, 0), logic.lt(size, add(touch.offset, touch.access.size))])
            conditions = [outside, *self._summary.context(touch, touch.offset)]
            if self._lanes.may_hold(conditions):
                yield self._obligation(touch.memory, "", conditions, Rewriter({}), touch)


def _divisors(*offsets: Int) -> Iterator[Term]:
    """What was certainly divided by to compute them. A proof takes for granted that none is zero."""
    pending, seen = list(offsets), set[Term]()
    while pending:
        if is_a(term := pending.pop(), "sum", "product", *DIVISIONS) and term not in seen:
            seen.add(term)
            pending += term.operands
            if term.operation in DIVISIONS and isinstance(divisor := term.operands[1], Term):
                yield divisor


def _is_a_rise(amount: Int, type_: Scalar) -> bool:
    """A negative amount counts down, even once it is converted to an unsigned type."""
    if is_a(amount, "wrap"):
        monomials, constant = polynomial(amount.operands[0])
        if type_.kind == "unsigned" and max(monomials.values()) < 0 and constant <= 0:
            return False
    return type_.is_integer and 0 <= bounds(amount)[0] <= type_.highest // 2


def _overlap_in(memory: ir.MemoryObject, distance: Int, first_size: int, second_size: int) -> list[Bool]:
    """The regions behind a table are buffers of their own, however large an index is."""
    monomials, constant = polynomial(distance)
    hides_an_entry = any(
        abs(scale) == 1 and each.high - each.low >= ir.REGION_SCALE for each, scale in monomials.items()
    )
    if not memory.table or hides_an_entry:
        return [_overlap(distance, first_size, second_size)]
    entries = {term: scale // ir.REGION_SCALE for term, scale in monomials.items() if scale % ir.REGION_SCALE == 0}
    apart = from_polynomial(entries, round(constant / ir.REGION_SCALE))
    return [logic.is_zero(apart), _overlap(sub(distance, mul(apart, ir.REGION_SCALE)), first_size, second_size)]


def _overlap(distance: Int, first_size: int, second_size: int) -> Bool:
    if first_size == second_size and integers.mod(distance, first_size) == 0:
        return logic.is_zero(distance)
    return logic.all_of([logic.lt(-first_size, distance), logic.lt(distance, second_size)])
