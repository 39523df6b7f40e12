"""Concrete inputs from the solver: ones that exercise the kernel, and ones that may break it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from lanelint.analysis.contract.uses import Bound, Uses, divisors_in
from lanelint.analysis.proof.obligations import Obligation
from lanelint.analysis.smt.soft import Wishes
from lanelint.analysis.smt.solver import Answer, Solver
from lanelint.analysis.symbolic.floats import decode
from lanelint.analysis.symbolic.summary import Record, Repetition, Summary, Sync, Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, has_role, sub, subterms, unknowns
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model.launch import Triple, triple

_MOST_WISHES = 16
_FALLBACK_SIZE = 1024
_LATE_TRIP = 16
_FEW_TRIPS = 3
_PATIENCE_FOR_A_FAULT = 2  # any inputs will do to show it, and plain ones only read better


@dataclass
class Example:
    num_groups: Triple
    scalars: dict[str, float] = field(default_factory=dict)
    elements: dict[str, dict[int, float]] = field(default_factory=dict)
    groups: tuple[Triple, ...] = ()  # those of the two work-items
    trips: int = 0  # that the loops make before the fault
    late_trips: dict[int, tuple[int, ...]] = field(default_factory=dict)  # in which it is, by the line of the loop
    may_leap: bool = True


_ARGUMENT_LIMITS = (16, 256, 4096, 1 << 16, 1 << 24)


def _numbers(summary: Summary, values: Iterable[Int]) -> list[Term]:
    named = unknowns(*values)
    return [each for each in summary.arguments.values() if each.detail in named and not each.detail.about.type.is_float]


def _example(summary: Summary, answer: Answer, numbers: Sequence[Term]) -> Example:
    scalars = {each.detail.name: decode(answer.value(each), each.detail.about.type) for each in numbers}
    return Example(triple([max(1, answer.value(each)) for each in summary.num_groups]), scalars)


class Exercise:
    """Looks for arguments under which guards go both ways and loops make two trips."""

    def __init__(self, uses: Uses, solver: Solver, premises: Sequence[Bool]) -> None:
        self._uses = uses
        self._summary = summary = uses.summary
        values = [value for each in summary.records for value in (*each.path, *each.terms)]
        self._numbers = _numbers(summary, values)
        sizes = [each for each in summary.num_groups if isinstance(each, Term)]
        self.wishes = Wishes(
            solver, premises, self._numbers + sizes if self._numbers or premises else [], roughly=not premises
        )
        self._is_free = not premises
        self.strides = {each for each in self._numbers if each.detail.name in uses.roles.strides}
        self.strides -= set(_numbers(summary, premises))
        self._late: list[Bool] = []
        self._granted_late = 0
        self._fresh = self.wishes
        self._usual: Wishes | None = None
        self._is_needed = bool(self._numbers or premises)
        self.is_possible = self.wishes.answer.possible
        if self.is_possible:
            self.wishes.grant_each([logic.le(1, each) for each in divisors_in(values)])
            self.wishes.grant_each([logic.eq(each, 0) for each in self._numbers if each.detail.about.is_null_flag])

    def _someone(self, record: Record, fixed: Mapping[Term, Int] = {}) -> Rewriter:
        """A work-item of its own for one wish, in some early trip."""
        summary = self._summary
        trips = {each.trip: summary.pool.symbol("trip", Role.TRIP, 0, 1 << 12) for each in record.loops}
        ids = {each: summary.pool.twin(each) for each in summary.local_symbols + summary.group_symbols}
        return Rewriter({**ids, **trips, **fixed})

    def _runs(self, record: Record, someone: Rewriter) -> Bool:
        known = [
            each for each in self._summary.context(record) if not has_role(each, Role.INPUT, Role.OTHER, Role.TICKET)
        ]
        return someone.condition(logic.all_of(known))

    def launch(self, num_groups: Triple) -> None:
        if self._is_needed:
            self.wishes.grant_each([logic.eq(*each) for each in zip(self._summary.num_groups, num_groups, strict=True)])
        self._fresh = self.wishes.fork()

    def split(self, bounds: Sequence[Bound]) -> None:
        """Each bound falls inside a group, the last if it can."""
        summary = self._summary
        for bound in list({each.comparison: each for each in bounds}.values())[:_MOST_WISHES]:
            last = {
                each: sub(count, 1)
                for each, count in zip(summary.group_id, summary.num_groups, strict=True)
                if isinstance(each, Term)
            }
            alternatives = []
            for group in last, {each: summary.pool.twin(each) for each in last}:
                one = self._someone(bound.guard, group)
                other = self._someone(bound.guard, group | {each.trip: one(each.trip) for each in bound.guard.loops})
                parts = [
                    self._runs(bound.guard, one),
                    one.condition(bound.comparison),
                    logic.negate(other.condition(bound.comparison)),
                ]
                alternatives.append(logic.all_of(parts))
            self.wishes.grant(*alternatives)

    def _repeats(self, trips: int, outer_trips: int = 0) -> Iterator[Bool]:
        loops = [each for each in self._summary.all(Repetition) if has_role(each.goes_on, Role.ARGUMENT)]
        outer = {around for each in loops for around in each.loops if outer_trips}
        for record in loops:
            someone = self._someone(record, {record.trip: (outer_trips if record in outer else trips) - 1})
            again = [
                each
                for each in logic.conjuncts(logic.all_of([record.goes_on, record.reached]))
                if not has_role(each, Role.INPUT, Role.OTHER)
            ]
            yield logic.all_of([self._runs(record, someone), *map(someone.condition, again)])

    def _reaches(self) -> Iterator[Bool]:
        seen: set[object] = set()
        for record in self._summary.records:
            if (
                isinstance(record, Touch | Sync)
                and record.path not in seen
                and any(has_role(each, Role.ARGUMENT) for each in record.path)
            ):
                seen.add(record.path)
                yield self._runs(record, self._someone(record))

    def _ends_soon(self) -> Iterator[Bool]:
        """For the first and the last work-item. Small sizes can make a counter wrap, and its loop endless."""
        summary = self._summary
        ids = zip(summary.local_id + summary.group_id, summary.local_size + summary.num_groups, strict=True)
        last = {each: sub(extent, 1) for each, extent in ids if isinstance(each, Term)}
        for record in summary.all(Repetition):
            if has_role(record.goes_on, Role.ARGUMENT) and not has_role(record.goes_on, Role.INPUT, Role.OTHER):
                outer = {each.trip: 0 for each in record.loops}
                for corner in dict.fromkeys(last, 0), last:
                    trips = (Rewriter({**corner, **outer, record.trip: each}) for each in range(_FEW_TRIPS))
                    yield logic.negate(logic.all_of(each.condition(record.goes_on) for each in trips))

    def brief(self, num_groups: Triple, sensible: Sequence[Bool]) -> Example:
        """Arguments that reach the code with as few trips as they can."""
        wishes = self._fresh.fork()
        if not self._is_needed or not wishes.answer.possible:
            return Example(num_groups)
        wishes.grant_each(sensible)
        wishes.grant_each(list(islice(self._ends_soon(), _MOST_WISHES)))
        wishes.grant_each(list(islice(self._reaches(), _MOST_WISHES)))
        _make_plain(wishes, self._numbers)
        return _example(self._summary, wishes.answer, self._numbers)

    def cover(self) -> None:
        if self._is_needed:
            self.wishes.grant_each(list(islice(chain(self._repeats(2), self._reaches()), _MOST_WISHES)))

    def offer(self, conditions: Sequence[Bool]) -> list[bool]:
        """Grant what can be granted. Strides wait until the sizes are known, which spares the solver products."""
        is_late = [bool(self.strides.intersection(subterms(each))) for each in conditions]
        early = iter(self.wishes.grant_each([each for each, late in zip(conditions, is_late, strict=True) if not late]))
        self.wishes.grant_each(list(islice(self._whole_groups(), _MOST_WISHES)))
        self._late = [each for each, late in zip(conditions, is_late, strict=True) if late]
        granted: list[bool] = []
        if self._late:
            self._usual, granted = self._settled(0)
        self._granted_late = sum(granted)
        rest = iter(granted)
        return [next(rest) if late else next(early) for late in is_late]

    def _whole_groups(self) -> Iterator[Bool]:
        """A bound on the local id alone lets everyone through. That shows the most, but no proof may assume it."""
        for bound in {each.comparison: each for each in self._uses.bounds}.values():
            if not has_role(bound.comparison, Role.GROUP_ID, Role.TRIP):
                yield from self._uses.letting_all_through(bound)

    def _settled(self, trips: int, outer_trips: int = 0) -> tuple[Wishes, list[bool]]:
        wishes, granted = self.wishes.fork(), [True] * len(self._late)
        if self._is_needed and wishes.answer.possible:
            wishes.grant_each(list(islice(self._repeats(trips, outer_trips), _MOST_WISHES)) if trips else [])
            sizes = [each for each in self._numbers if each not in self.strides]
            _make_plain(wishes, sizes)
            wishes.pin(sizes)
            granted = (wishes := wishes.fork()).grant_each(self._late)
            _make_plain(wishes, [each for each in self._numbers if each in self.strides])
        return wishes, granted

    def example(self, num_groups: Triple, trips: int = 0, outer_trips: int = 0) -> Example:
        """With loops that make this many trips, if they can."""
        if not self._is_needed or not self.wishes.answer.possible:
            return Example(num_groups)
        wishes = self._usual
        if trips or not wishes:
            longer, granted = self._settled(trips, outer_trips)
            # Inputs that break what the usual ones meet would only show faults of their own making.
            wishes = longer if not wishes or sum(granted) >= self._granted_late else wishes
        example = _example(self._summary, wishes.answer, self._numbers)
        # A size is this large only if the solver gave up on making it small.
        huge = (each.detail.name for each in self._numbers if abs(wishes.answer.value(each)) > _ARGUMENT_LIMITS[-1])
        sizes = {each.detail.name for each in self._numbers if self._is_free and each not in self.strides}
        example.scalars |= dict.fromkeys(sorted(sizes.intersection(huge)), _FALLBACK_SIZE)
        return example


def _make_plain(wishes: Wishes, numbers: Sequence[Term]) -> None:
    wishes.grant_each([logic.le(2, each) for each in numbers])
    wishes.keep_small(numbers, _ARGUMENT_LIMITS)


def counterexample(
    summary: Summary, solver: Solver, obligation: Obligation, conditions: Sequence[Bool], usual: Example
) -> Example | None:
    """Inputs that meet `conditions`, as small and as near to the usual ones as they can be."""
    numbers = _numbers(summary, conditions)
    loads = [
        each
        for each in subterms(*(each for each in conditions if has_role(each, Role.INPUT)))
        if each.operation == "call" and each.detail.role is Role.INPUT and not each.detail.about[1].is_float
    ]
    divisors = divisors_in(conditions)
    places = [
        *divisors,
        *summary.num_groups,
        *obligation.groups[0],
        *obligation.groups[1],
        *obligation.trips,
        *(each.operands[0] for each in loads),
    ]
    wanted = [*numbers, *loads, *(each for each in places if isinstance(each, Term))]
    wishes = Wishes(solver, conditions, wanted, patience=_PATIENCE_FOR_A_FAULT)
    if not wishes.answer.possible:
        return None
    wishes.grant_each([logic.ne(each, 0) for each in divisors])
    if not wishes.grant(
        logic.all_of(logic.eq(*each) for each in zip(summary.num_groups, usual.num_groups, strict=True))
    ):
        wishes.keep_small(summary.num_groups, (4, 64, 4096, 1 << 16))
    wishes.grant(logic.negate(obligation.same_wave))  # or the race would pass for a reliance on lockstep
    wishes.keep_small(obligation.trips, (2, 32, 1024, 1 << 14))
    wishes.grant_each(
        [logic.eq(each, int(usual.scalars[each.detail.name])) for each in numbers if each.detail.name in usual.scalars]
    )
    wishes.grant_each([logic.le(0, each) for each in (*numbers, *loads[:8])])
    wishes.keep_small([*numbers, *loads], _ARGUMENT_LIMITS)

    answer = wishes.answer
    if any(answer.value(each) == 0 for each in divisors):
        return None
    example = _example(summary, answer, numbers)
    example.scalars = usual.scalars | example.scalars
    example.groups = tuple(triple([answer.value(each) for each in group]) for group in obligation.groups)
    depth, counts = len(obligation.records[0].loops), [1 + answer.value(each) for each in obligation.trips]
    example.trips = max(math.prod(counts[:depth]), math.prod(counts[depth:]))
    for trip in obligation.trips:
        if (number := answer.value(trip)) >= _LATE_TRIP:
            line = trip.detail.about.site.span.line
            example.late_trips[line] = (*example.late_trips.get(line, ()), number)
    for load in loads:
        memory, type_ = load.detail.about
        element, inside = divmod(answer.value(load.operands[0]), memory.stride)
        for position, leaf in enumerate(memory.leaves):
            if leaf.offset == inside and leaf.type.size == type_.size and abs(element) < 1 << 40:
                example.elements.setdefault(memory.name, {})[element * len(memory.leaves) + position] = decode(
                    answer.value(load), leaf.type
                )
    return example
