"""Finds the period of a ring: after how many trips all that its work-items do to local memory and barriers repeats.

One argument may say how long the ring runs, but only through guards such as `trip + 2 < count`. A run is then a part
of the endless one, and no step waits for a trip that is more than `lead` ahead, or a short run would hang.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from lanelint.analysis.symbolic.summary import Premise, Record, Repetition, Step, Summary, Sync, Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, add, has_role, is_a, mul, polynomial, subterms
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model import ir

_LONGEST = 16  # trips of a period, of the start before it, and of a lead
_LARGEST_UNIT = 1024
_MOST_TRIPS = 1 << 40


class Cycle(NamedTuple):
    argument: str
    counts: list[int]  # values of the argument whose runs stand for all others
    stride: int  # what one more period adds to the argument


def cycle_of(summary: Summary, can_hold: Callable[[Sequence[Bool]], bool]) -> Cycle | None:
    records = [each for each in summary.records if _is_of_the_ring(each)]
    loops = list(dict.fromkeys(loop for each in records for loop in each.loops))
    main = [each for each in loops if has_role(each.goes_on, Role.ARGUMENT)]
    assumed = {part for each in summary.all(Premise) for part in logic.conjuncts(each.holds)}
    conditions = [part for each in (*records, *loops) for part in _path(each) if part not in assumed]
    conditions += (part for each in loops for part in logic.conjuncts(each.goes_on))
    guards = [each for each in dict.fromkeys(conditions) if isinstance(each, Term) and has_role(each, Role.ARGUMENT)]
    values = [*(each for each in conditions if each not in guards), *_operands(records)]
    counts = {each for each in subterms(*guards) if each.operation == "symbol" and each.detail.role is Role.ARGUMENT}
    if len(counts) != 1 or not main or not _are_side_by_side(main, records, summary, can_hold):
        return None
    if any(isinstance(each, Term) and each.roles & ~(Role.LOCAL_ID | Role.TRIP) for each in values):
        return None

    (count,), trips = counts, [each.trip for each in main]
    bounds = _Bounds(guards, count, trips)
    if (lead := bounds.lead()) is None or not (repeat := _repeat(values, trips)):
        return None
    start, period = repeat
    period *= 2 if any(map(_waits_for_token(records), records)) else 1  # both parities
    # An access of the first period meets one from a lead and a period later. The end of the run reaches back by two
    # leads, and may fall anywhere in a period.
    longest = start + 3 * lead + 3 * period
    return Cycle(count.detail.name, bounds.distinct_counts(longest), bounds.unit * period)


def _is_of_the_ring(record: Record) -> bool:
    return isinstance(record, Step | Sync) or (isinstance(record, Touch) and record.memory.space is ir.Space.LOCAL)


def _path(record: Record) -> list[Bool]:
    """With the conditions under which a work-item has not returned before."""
    facts = (part for each in record.facts if each.subject is None for part in logic.conjuncts(each.condition))
    return [*record.path, *facts]


def _waits_for_token(records: Sequence[Record]) -> Callable[[Record], bool]:
    """A token names the phase of the work-item's own arrival, whichever that is."""
    tokens = {(each.token, each.terms[0]) for each in records if isinstance(each, Step) and each.terms}

    def waits(record: Record) -> bool:
        if not (isinstance(record, Step) and isinstance(record.statement, ir.Signal)):
            return False
        barrier, value, *_ = record.terms
        calls = [each for each in subterms(value) if each.operation == "call"]
        is_plain = len(calls) == 1 and all(
            each.operation in ("wrap", "mod", "call", "symbol") for each in subterms(value)
        )
        return record.statement.operation == "wait" and is_plain and (calls[0], barrier) in tokens

    return waits


def _operands(records: Sequence[Record]) -> Iterator[Int]:
    waits_for_token = _waits_for_token(records)
    for record in records:
        yield from record.terms[:1] if isinstance(record, Touch) or waits_for_token(record) else record.terms


def _are_side_by_side(
    main: Sequence[Repetition], records: Sequence[Record], summary: Summary, can_hold: Callable[[Sequence[Bool]], bool]
) -> bool:
    """Whether each work-item runs one loop at most, which sets up no barrier, and arrives at none after it."""

    def share_an_item(first: Record, second: Record) -> bool:
        by_ids = (each for each in (*_path(first), *_path(second)) if not has_role(each, Role.TRIP, Role.ARGUMENT))
        return can_hold([summary.exists, *by_ids])

    if any(each.loops for each in main) or any(share_an_item(*pair) for pair in combinations(main, 2)):
        return False
    for step in (each for each in records if isinstance(each, Step) and not isinstance(each.statement, ir.Batch)):
        operation = step.statement.operation if isinstance(step.statement, ir.Signal) else "arrive"
        if any(each in step.loops for each in main):
            if operation in ("init", "drop"):
                return False
        elif operation != "wait" and any(each.order < step.order and share_an_item(each, step) for each in main):
            return False
    return True


def _repeat(values: Sequence[Int], trips: Sequence[Term]) -> tuple[int, int] | None:
    """The trip from which the values repeat, and their period."""
    moving = [each for each in dict.fromkeys(values) if has_role(each, Role.TRIP)]

    def after(distance: int) -> Iterator[Int]:
        return map(Rewriter({each: add(each, distance) for each in trips}), moving)

    def repeats(start: int, period: int) -> bool:
        return all(a == b for a, b in zip(after(start), after(start + period), strict=True))

    if period := next((each for each in range(1, _LONGEST + 1) if repeats(_LONGEST, each)), None):
        return next(each for each in range(_LONGEST + 1) if repeats(each, period)), period
    return None


class _Bounds:
    """The guards that compare a trip with the count."""

    def __init__(self, guards: Sequence[Term], count: Term, trips: Sequence[Term]) -> None:
        self._guards, self._count, self._trips = guards, count, trips
        self._trip, self._spare = (count.pool.symbol("", Role.TRIP, 0, _MOST_TRIPS) for _ in range(2))
        self.unit = max(map(self._unit_of, guards))  # of the count, for one trip

    def _unit_of(self, guard: Term) -> int:
        monomials = polynomial(guard.operands[0])[0]
        divisors = (each.operands[1] for each in subterms(guard) if is_a(each, "div", "quot"))
        step = max(monomials.get(each, 1) for each in self._trips)
        return step * math.prod(each for each in divisors if isinstance(each, int))

    def _at(self, trip: Int, count: Int) -> list[Int]:
        return list(map(Rewriter(dict.fromkeys(self._trips, trip) | {self._count: count}), self._guards))

    def _rises(self, value: Int) -> bool:
        """Whether it is the count, perhaps plus and then divided by constants."""
        if is_a(value, "div", "quot"):
            (monomials, _), divisor = polynomial(value.operands[0]), value.operands[1]
            is_sum = all(scale > 0 and self._rises(each) for each, scale in monomials.items())
            return is_sum and isinstance(divisor, int) and divisor > 0
        return value is self._count

    def _leaves_room(self, guard: Term) -> bool:
        """Whether a larger count or an earlier trip can only make it true."""
        parts = polynomial(guard.operands[0])[0].items()
        return guard.operation == "le" and all(
            each in self._trips if scale > 0 else self._rises(each) for each, scale in parts
        )

    def lead(self) -> int | None:
        """How many trips before the end all guards hold. None unless they look only at the trips that are left."""
        if not (all(map(self._leaves_room, self._guards)) and self.unit <= _LARGEST_UNIT):
            return None
        unit, trip, spare = self.unit, self._trip, self._spare
        late, later = (self._at(add(trip, by), add(spare, unit * (_LONGEST + by))) for by in (0, 1))
        if late != later:
            return None
        leads = range(1, _LONGEST + 1)
        holding = (self._at(trip, add(mul(add(trip, each), unit), spare)) for each in leads)
        return next((lead for lead, guards in zip(leads, holding, strict=True) if set(guards) == {True}), None)

    def distinct_counts(self, trips: int) -> list[int]:
        """From zero to so many trips, one count for each way in which the guards can fall."""
        counts = {tuple(self._at(self._trip, each)): each for each in range(self.unit * trips + 1)}
        return sorted(counts.values())
