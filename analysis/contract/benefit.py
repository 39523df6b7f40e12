"""The benefit of the doubt: what a sensible caller would pass, read from how the kernel uses its arguments."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations
from math import gcd
from typing import NamedTuple

from lanelint.analysis.contract.extents import WithoutWraps, highest, limits_in, lowest
from lanelint.analysis.symbolic.printer import can_be_spelt, spell
from lanelint.analysis.symbolic.summary import Guard, Record, Summary, Touch
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import (
    Bool,
    Int,
    Role,
    Term,
    add,
    bounds,
    factors,
    from_polynomial,
    has_role,
    is_a,
    mul,
    polynomial,
    product,
    sub,
    subterms,
    unknowns,
)
from lanelint.model import ir

_MOST_OF_A_KIND = 12
_PADDED = re.compile("(?<!un)(padded|aligned)", re.IGNORECASE)
_LARGEST_RING = 1 << 14


class Assumption(NamedTuple):
    text: str
    condition: Bool
    may_skip_code: bool = False  # it holds even if a branch is then never taken


class Bound(NamedTuple):
    """A comparison of an argument with something that varies."""

    guard: Guard
    comparison: Term
    arguments: list[Term]
    is_loop_exit: bool

    @property
    def is_ragged(self) -> bool:
        """Whether it shows that the argument need not fill the last group or tile."""
        spans_groups = has_role(self.comparison, Role.GROUP_ID) or (
            has_role(self.comparison, Role.TRIP) and not self.is_loop_exit
        )
        is_padded = all(_PADDED.search(each.detail.name) for each in self.arguments)
        return has_role(self.comparison, Role.LOCAL_ID) and spans_groups and not is_padded


def _is_fixed(term: Term) -> bool:
    """A value made of arguments alone."""
    return all(each.role is Role.ARGUMENT for each in term.unknowns)


class Benefit:
    def __init__(self, summary: Summary, loop_exits: Collection[ir.If], shared: Sequence[Touch]) -> None:
        """`shared` holds the accesses to the objects that may race."""
        self._summary = summary
        self._shared = shared
        self._plain = WithoutWraps()
        self._numbers = {each.detail: each for each in summary.arguments.values() if each.detail.about.type.is_integer}
        self.bounds = [
            Bound(guard, term, arguments, guard.branch in loop_exits)
            for guard in summary.all(Guard)
            for term in _comparisons(self._plain(guard.condition))
            if has_role(term, Role.LOCAL_ID, Role.GROUP_ID, Role.TRIP) and not has_role(term, Role.INPUT, Role.OTHER)
            if (arguments := self._compared_in(term))
        ]

    def _compared_in(self, comparison: Term) -> list[Term]:
        """The arguments that are the comparison's limit, and not part of a counter."""
        terms = polynomial(comparison.operands[0])[0]
        return self._arguments_in(*(each for each in terms if can_be_spelt(each) or each.operation == "min"))

    def _arguments_in(self, *values: Int) -> list[Term]:
        named = unknowns(*values)
        return [symbol for unknown, symbol in self._numbers.items() if unknown in named]

    def _limits(self, record: Record) -> list[Int]:
        return limits_in([self._plain.condition(each) for each in record.path])

    def _state(self, conditions: Iterator[Bool], *, may_skip_code: bool = False) -> list[Assumption]:
        open_ones = [
            each
            for each in dict.fromkeys(conditions)
            if isinstance(each, Term) and self._arguments_in(each) and can_be_spelt(each)
        ]
        return [Assumption(spell(each, self._summary), each, may_skip_code) for each in open_ones[:_MOST_OF_A_KIND]]

    def in_bounds(self) -> list[Assumption]:
        """The arguments keep indices inside the arrays."""

        def conditions() -> Iterator[Bool]:
            for touch in self._summary.all(Touch):
                if touch.memory.size is not None and self._arguments_in(touch.offset, *touch.path):
                    last = highest(self._plain(touch.offset), self._limits(touch), self._summary)
                    yield last is None or logic.le(add(last, touch.access.size), touch.memory.size)

        return self._state(conditions())

    def bytes_used(self, memory: ir.MemoryObject) -> str | None:
        """How large an argument's buffer must be, if its accesses show that."""
        ends: list[Int] = []
        for touch in self._summary.all(Touch):
            if touch.memory is memory:
                end = highest(add(self._plain(touch.offset), touch.access.size), self._limits(touch), self._summary)
                if end is None or has_role(touch.offset, Role.INPUT, Role.OTHER, Role.TICKET):
                    return None
                ends.append(end)
        largest = reduce(logic.maximum, ends) if ends else 0
        return None if any(each.operation == "min" for each in subterms(largest)) else spell(largest, self._summary)

    def assumptions(self) -> list[Assumption]:
        """The likeliest first. They need not be consistent."""
        return [
            *self._state(self._signs()),
            *self._state(self._multiples()),
            *self._powers_of_two(),
            *self._state(self._pitches()),
            *self._state(self._covers(), may_skip_code=True),
            *self._state(self._regions()),
        ]

    def rotations(self) -> set[str]:
        """Arguments and buffers that pick a place, as in a ring or a butterfly, so that any value is as likely."""
        offsets = [each.offset for each in self._shared]
        outside: set[Term] = set()
        pending = offsets.copy()
        while pending:
            if isinstance(term := pending.pop(), Term) and term not in outside:
                outside.add(term)
                is_ring = term.operation in ("mod", "rem") and bounds(term.operands[1])[1] <= _LARGEST_RING
                pending += term.operands[is_ring:]
        exponents = [each.operands[0] for each in subterms(*offsets) if each.operation == "power"]
        return _names(subterms(*offsets)) - _names(outside) | _names(subterms(*exponents)) | self._positions()

    def _positions(self) -> set[str]:
        """Arguments that name a row and a column, as `r` does in `a[r * n + r]`, and so are no offsets."""
        found: list[Term] = []
        for touch in self._shared:
            terms = polynomial(self._plain(touch.offset))[0]
            fixed = [each for each in terms if _is_fixed(each)]
            rows = {factor for each in fixed if each.operation == "product" for factor in factors(each)}
            # What scales an id or a trip is a stride, as `s` is in `a[(n - 1 - t) * s]`.
            rows -= {factor for each in terms if not _is_fixed(each) for factor in factors(each)}
            found += [each for each in fixed if each in rows]
        return _names(found)

    def pitches_in_bounds(self) -> set[str]:
        """Arguments that scale an id on its way to a bound, as `w` does in `y * w + x < n`."""
        terms = (term for bound in self.bounds for term in polynomial(bound.comparison.operands[0])[0])
        return _names(each for term in terms if not _is_fixed(term) for each in factors(term) if _is_fixed(each))

    def _signs(self) -> Iterator[Bool]:
        offsets = [each.offset for each in self._shared]
        divisors = [
            term.operands[1]
            for term in subterms(*offsets, *(each.comparison for each in self.bounds))
            if term.operation in ("div", "mod", "quot", "rem")
        ]
        for symbol in self._arguments_in(*offsets, *(each.comparison for each in self.bounds)):
            yield logic.le(int(symbol in divisors), symbol)

    def _multiples(self) -> Iterator[Bool]:
        """A size that is only ever compared in whole tiles is a multiple of the tile."""
        steps: dict[Term, int] = defaultdict(int)
        for bound in self.bounds:
            monomials = polynomial(bound.comparison.operands[0])[0]
            moving = {term: scale for term, scale in monomials.items() if not can_be_spelt(term)}
            if bound.is_loop_exit and not bound.is_ragged:
                moving = {term: scale for term, scale in moving.items() if has_role(term, Role.TRIP)}
            elif not has_role(bound.comparison, Role.GROUP_ID, Role.TRIP):
                continue
            for symbol in bound.arguments:
                if abs(monomials.get(symbol, 0)) == 1:
                    steps[symbol] = gcd(steps[symbol], *moving.values())
        return (logic.is_zero(integers.mod(symbol, step)) for symbol, step in steps.items() if step > 1)

    def _powers_of_two(self) -> Iterator[Assumption]:
        """An argument that is halved again and again, or used as a mask."""
        relevant = [value for each in self._shared for value in (each.offset, *each.path)]
        used: list[Int] = []
        masks: list[Int] = []  # as in `id & (n - 1)`, which leaves no doubt
        for term in subterms(*relevant):
            if term.operation in ("and", "or", "xor"):
                used += term.operands
                masks += [each for each in map(self._plain, term.operands) if polynomial(each)[1] == -1]
            elif term.operation in ("div", "quot") and (is_a(term.operands[1], "power") or term.operands[1] == 4):
                used += term.operands[:1]
        ragged = {symbol for bound in self.bounds if bound.is_ragged for symbol in bound.arguments}
        yield from self._state(logic.le(1, each) for each in masks)
        ragged.difference_update(self._arguments_in(*(each for each in masks if can_be_spelt(each))))
        for symbol in self._arguments_in(*(each for each in used if can_be_spelt(each))):
            if symbol not in ragged and not any(
                symbol in polynomial(term.operands[0])[0] for term in subterms(*relevant) if term.operation == "power"
            ):
                powers = logic.any_of(logic.eq(symbol, 1 << exponent) for exponent in range(31))
                yield Assumption(f"{symbol.detail.name} is a power of two", powers)

    def _pitches(self) -> Iterator[Bool]:
        """Each stride that an argument sets spans all that the smaller ones reach."""
        for touch in self._shared:
            limits = self._limits(touch)
            inner, *outer = self._levels(self._plain(touch.offset)).items()
            span = highest(inner[1], limits, self._summary)
            for stride, steps in outer:
                if span is None:
                    break
                unit = gcd(*polynomial(steps)[0].values())
                if not is_a(stride, "power"):
                    yield logic.le(add(span, touch.access.size), mul(stride, unit))
                reach = highest(steps, limits, self._summary)
                span = None if reach is None else add(span, mul(stride, reach))

    def _levels(self, offset: Int) -> dict[Int, Int]:
        """The varying part of an offset by the stride that multiplies it, innermost first."""
        monomials, constant = polynomial(offset)
        levels: dict[Int, Int] = {1: max(constant, 0)}
        for term, scale in monomials.items():
            if not can_be_spelt(term):
                stride = product(each for each in factors(term) if _is_fixed(each))
                steps = product((each for each in factors(term) if not _is_fixed(each)), scale)
                levels[stride] = add(levels.get(stride, 0), steps)

        def rank(stride: Int) -> tuple[int, ...]:
            if not isinstance(stride, Term):
                return (0,)
            steps, summary = levels[stride], self._summary
            ids = zip(summary.local_id, summary.group_id, strict=True)
            axes = [axis for axis, pair in enumerate(ids) if unknowns(*pair) & unknowns(steps)]
            is_local = has_role(steps, Role.LOCAL_ID) or not axes
            names = {each.name for each in stride.unknowns}
            declared = max(at for at, each in enumerate(summary.kernel.arguments) if each.name in names)
            return len(factors(stride)), is_local, min(axes, default=-1), declared

        return {stride: levels[stride] for stride in sorted(levels, key=rank)}

    def _covers(self) -> Iterator[Bool]:
        """A bound on the local id alone covers the whole group."""
        for bound in self.bounds:
            if not has_role(bound.comparison, Role.GROUP_ID, Role.TRIP):
                for side in bound.comparison, logic.negate(bound.comparison):
                    assert isinstance(side, Term)
                    monomials = polynomial(side.operands[0])[0]
                    if all(scale < 0 for term, scale in monomials.items() if can_be_spelt(term)):
                        most = highest(side.operands[0], [], self._summary)
                        yield most is None or logic.at_most_zero(most)

    def _regions(self) -> Iterator[Bool]:
        """Accesses that arguments displace from each other fall in separate regions."""
        regions: dict[ir.MemoryObject, dict[Int, list[Touch]]] = defaultdict(lambda: defaultdict(list))
        for touch in self._shared:
            # A region of local memory that nobody writes is no region.
            if touch.access.mode.writes or touch.memory.space is ir.Space.GLOBAL:
                monomials = polynomial(self._plain(touch.offset))[0]
                regions[touch.memory][
                    from_polynomial({term: scale for term, scale in monomials.items() if _is_fixed(term)})
                ].append(touch)
        # An argument that the ids are compared with lies among the ids, not beyond them.
        inside = self.rotations() | {
            each.detail.name for bound in self.bounds if bound.is_ragged for each in bound.arguments
        }
        for by_start in regions.values():
            for a, b in combinations(list(by_start)[:_MOST_OF_A_KIND], 2):
                if _names(subterms(sub(a, b))) <= inside:
                    continue
                below, above = (
                    by_start[each] for each in ((a, b) if list(polynomial(sub(b, a))[0].values())[-1] > 0 else (b, a))
                )
                if not any(each.access.mode.writes for each in below + above):
                    continue
                ends = [
                    highest(add(self._plain(each.offset), each.access.size), self._limits(each), self._summary)
                    for each in below
                ]
                starts = [lowest(self._plain(each.offset), self._limits(each), self._summary) for each in above]
                known_ends, known_starts = ([each for each in side if each is not None] for side in (ends, starts))
                if known_ends and known_starts:
                    yield logic.le(reduce(logic.maximum, known_ends), reduce(logic.minimum, known_starts))


def _names(terms: Iterable[Term]) -> set[str]:
    found = [each.detail for each in terms if each.operation in ("symbol", "call")]
    return {
        each.about[0].name if each.role is Role.INPUT else each.name
        for each in found
        if each.role in (Role.INPUT, Role.ARGUMENT)
    }


def _comparisons(condition: Int) -> Iterator[Term]:
    if is_a(condition, "le"):
        yield condition
    elif is_a(condition, "all", "any"):
        for each in condition.operands:
            yield from _comparisons(each)


def index_assumptions(
    conditions: Sequence[Bool], buffers: Collection[ir.MemoryObject], span: int
) -> Iterator[Assumption]:
    """What the index buffers that steer stores hold, said of the loads that `conditions` mention."""
    loads: dict[ir.MemoryObject, list[Term]] = defaultdict(list)
    for term in subterms(*(each for each in conditions if has_role(each, Role.INPUT))):
        if term.operation == "call" and term.detail.role is Role.INPUT and len(term.operands) == 1:
            memory, type_ = term.detail.about
            if memory in buffers and type_.is_integer and type_.size >= 4:  # a narrower type has no room
                loads[memory].append(term)
    for memory, terms in loads.items():
        pairs = [(a, b, logic.lt(a.operands[0], b.operands[0])) for a in terms[:8] for b in terms[:8] if a is not b]
        signs = [logic.le(0, each) for each in terms]
        for text, relation in (
            ("distinct values", logic.ne),
            ("rising values", logic.lt),
            (f"values that rise by {span} or more", lambda a, b: logic.le(add(a, span), b)),
        ):
            holds = logic.all_of([*signs, *(logic.implies(before, relation(a, b)) for a, b, before in pairs)])
            yield Assumption(f"`{memory.name}` holds {text}", holds)
