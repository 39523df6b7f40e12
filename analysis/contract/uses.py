"""How a kernel's addresses and guards use its arguments, as terms. The clauses read their conditions from this."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from lanelint.analysis.contract.caller import Caller, Roles, idle_axes
from lanelint.analysis.contract.extents import WithoutWraps, highest, limits_in, lowest
from lanelint.analysis.proof.prover import Assumption
from lanelint.analysis.symbolic.printer import can_be_spelt, spell
from lanelint.analysis.symbolic.summary import Guard, Record, Summary, Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.arrays import DIVISIONS
from lanelint.analysis.terms.nodes import (
    Bool,
    Int,
    Role,
    Term,
    Unknown,
    bounds,
    factors,
    has_role,
    is_a,
    polynomial,
    product,
    sub,
    subterms,
    unknowns,
)
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model import ir
from lanelint.model.hazards import Race, WorkItem

MOST_OF_A_KIND = 12
_LARGEST_RING = 1 << 14
_MOST_LOADS = 8  # of one buffer, that an assumption relates to each other


class Bound(NamedTuple):
    """A comparison of an argument with something that varies."""

    guard: Guard
    comparison: Term
    arguments: list[Term]
    is_loop_exit: bool

    @property
    def is_per_item(self) -> bool:
        return has_role(self.comparison, Role.LOCAL_ID)

    @property
    def is_ragged(self) -> bool:
        """Whether it shows that the argument need not fill the last group or tile."""
        spans_tiles = has_role(self.comparison, Role.TRIP) and not self.is_loop_exit
        return self.is_per_item and (has_role(self.comparison, Role.GROUP_ID) or spans_tiles)


def is_fixed(term: Term) -> bool:
    """A value made of arguments alone."""
    return all(each.role is Role.ARGUMENT for each in term.unknowns)


def names_in(terms: Iterable[Term]) -> set[str]:
    """Of the arguments and buffers that are among the terms themselves."""
    found = [each.detail for each in terms if each.operation in ("symbol", "call")]
    return {
        each.about[0].name if each.role is Role.INPUT else each.name
        for each in found
        if each.role in (Role.INPUT, Role.ARGUMENT)
    }


class Uses:
    def __init__(self, summary: Summary, caller: Caller, shared: Sequence[Touch]) -> None:
        """`shared` holds the accesses to the objects that may race."""
        self.summary = summary
        self.caller = caller
        self.shared = shared
        self.plain = WithoutWraps()
        self._highest: dict[tuple[Int, tuple[Bool, ...]], Int | None] = {}
        self._numbers = {each.detail: each for each in summary.arguments.values() if each.detail.about.type.is_integer}
        self._idle_axes = idle_axes(caller.dependence)
        found = [
            Bound(guard, term, arguments, guard.branch in caller.dependence.loop_exits)
            for guard, term in self._own_comparisons()
            if has_role(term, Role.LOCAL_ID, Role.GROUP_ID, Role.TRIP) and not has_role(term, Role.INPUT, Role.OTHER)
            if (arguments := self._compared_in(term))
        ]
        self.idle_bounds = list(filter(self._is_idle, found))
        self.bounds = [each for each in found if each not in self.idle_bounds]

    def _is_idle(self, bound: Bound) -> bool:
        """Whether it is on a global id that no access uses, so that it has no rest to handle."""
        axes = [axis for axis, each in enumerate(self.summary.local_id) if unknowns(each) & bound.comparison.unknowns]
        if not axes or has_role(bound.comparison, Role.TRIP) or not self._idle_axes.issuperset(axes):
            return False
        origins = self.caller.dependence.of_inputs(bound.guard.branch)
        return all(ir.Query(ir.Ask.GLOBAL_ID, axis) in origins for axis in axes)

    def _own_comparisons(self) -> Iterator[tuple[Guard, Term]]:
        """In `a && b`, `a` has a branch of its own, and is not also counted for the branch on the whole."""
        seen: set[Term] = set()
        for guard in self.summary.all(Guard):
            terms = list(_comparisons(condition := self.plain(guard.condition)))
            yield from ((guard, each) for each in terms if each not in seen or not is_a(condition, "all", "any"))
            seen.update(terms)

    def _compared_in(self, comparison: Term) -> list[Term]:
        """The arguments that are the comparison's limit, and not part of a counter."""
        terms = polynomial(comparison.operands[0])[0]
        return self.arguments_in(*(each for each in terms if can_be_spelt(each) or each.operation == "min"))

    def arguments_in(self, *values: Int) -> list[Term]:
        named = unknowns(*values)
        return [symbol for unknown, symbol in self._numbers.items() if unknown in named]

    def monomials(self, touch: Touch) -> Mapping[Term, int]:
        return polynomial(self.plain(touch.offset))[0]

    def highest(self, value: Int, record: Record) -> Int | None:
        """An estimate of the most that `value` can be where `record` runs."""
        if (key := (value, record.path)) not in self._highest:
            self._highest[key] = highest(self.plain(value), self._limits(record), self.summary)
        return self._highest[key]

    def lowest(self, value: Int, record: Record) -> Int | None:
        return lowest(self.plain(value), self._limits(record), self.summary)

    def _limits(self, record: Record) -> list[Int]:
        return limits_in([self.plain.condition(each) for each in record.path])

    def letting_all_through(self, bound: Bound) -> Iterator[Bool]:
        """That the bound's arguments are past all that they are compared with."""
        for side in bound.comparison, logic.negate(bound.comparison):
            assert isinstance(side, Term)
            monomials = polynomial(side.operands[0])[0]
            if all(scale < 0 for term, scale in monomials.items() if can_be_spelt(term)):
                most = highest(side.operands[0], [], self.summary)
                yield most is None or logic.at_most_zero(most)

    def stated(self, conditions: Iterable[Bool]) -> list[Assumption]:
        """Those that speak of the arguments, each with the text that `--assume` takes."""
        open_ones = [
            each
            for each in dict.fromkeys(conditions)
            if isinstance(each, Term) and self.arguments_in(each) and can_be_spelt(each)
        ]
        return [Assumption(spell(each, self.summary), each) for each in open_ones[:MOST_OF_A_KIND]]

    def loads_in(self, conditions: Sequence[Bool]) -> dict[ir.MemoryObject, list[Term]]:
        """The integers that `conditions` load from the caller's buffers, where the type has room for an index."""
        loads: dict[ir.MemoryObject, list[Term]] = {}
        for term in subterms(*(each for each in conditions if has_role(each, Role.INPUT))):
            if term.operation == "call" and term.detail.role is Role.INPUT and len(term.operands) == 1:
                memory, type_ = term.detail.about
                is_wide = type_.size >= 4 or memory.name in self.caller.declared_order
                if type_.is_integer and is_wide and memory not in self.caller.written:
                    loads.setdefault(memory, []).append(term)
        return {memory: terms[:_MOST_LOADS] for memory, terms in loads.items()}

    @cached_property
    def roles(self) -> Roles:
        per_item = [each for each in self.bounds if each.is_per_item]
        return Roles(
            ragged={each.guard.branch for each in self.bounds if each.is_ragged},
            per_item={each.guard.branch for each in per_item},
            strides=self._strides(),
            pitches=self._pitches_in_bounds(),
            positions=self._positions(),
            picks=self._picks(),
            crossed=self._crossed(),
            paired=self._paired(),
            rounded=self._rounded(),
            offsets=self._offsets(),
            walks=self._walks(),
            always_meet=self._always_meet,
            dead_bounds=self._dead_bounds,
        )

    def _dead_bounds(self, numbers: Mapping[str, float]) -> int:
        given = Rewriter(
            {each: int(numbers[about.name]) for about, each in self._numbers.items() if about.name in numbers}
        )
        comparisons = [each.comparison for each in self.bounds if each.is_ragged]
        return sum(not isinstance(given(each), Term) for each in comparisons + self._quotients)

    @cached_property
    def _quotients(self) -> list[Term]:
        """Of an id by a size, in the addresses of stores. A size past all the ids makes one zero."""
        stores = (self.plain(each.offset) for each in self.shared if each.access.mode.writes)
        divisions = (each for each in subterms(*stores) if is_a(each, "div", "quot"))
        return [each for each in divisions if _ids_in(each) and self.arguments_in(each.operands[1])]

    def _rounded(self) -> set[str]:
        divisions = (
            each for each in subterms(*(bound.comparison for bound in self.bounds)) if is_a(each, "div", "quot")
        )
        sums = (polynomial(each.operands[0]) for each in divisions)
        return {name for monomials, constant in sums if constant > 0 for name in names_in(monomials)}

    def _paired(self) -> set[str]:
        """The factors of one limit, as in `i < w * h`, count as one size."""
        by_ids: dict[object, set[frozenset[str]]] = {}
        for bound in self.bounds:
            ids = frozenset(each for each in bound.comparison.unknowns if each.role in (Role.LOCAL_ID, Role.GROUP_ID))
            limit, named = names_in(bound.arguments), names_in(self.arguments_in(bound.comparison))
            by_ids.setdefault(ids, set()).update(filter(None, map(frozenset, (limit, named - limit))))
        return {name for ids, sizes in by_ids.items() if ids and len(sizes) > 1 for size in sizes for name in size}

    def _always_meet(self, race: Race) -> bool:
        """Whether the two work-items of a race have one address, whatever the caller passes."""
        firsts, seconds = (
            [self._as_seen_by(touch.item)(each.offset) for each in self.shared if each.access is touch.access]
            for touch in (race.first, race.second)
        )
        return any(sub(a, b) == 0 for a, b in zip(firsts, seconds, strict=False))

    def _as_seen_by(self, item: WorkItem) -> Rewriter:
        ids = zip(self.summary.local_id + self.summary.group_id, item.local + item.group, strict=True)
        return Rewriter({symbol: int(value) for symbol, value in ids if isinstance(symbol, Term)})

    def _strides(self) -> set[str]:
        """The arguments that only place data."""
        steering = [
            each
            for record in self.summary.records
            for each in (*record.path, *(() if isinstance(record, Touch) else record.terms))
        ]
        offsets = [each.offset for each in self.summary.all(Touch)]
        placing = set(self.arguments_in(*offsets)) - set(self.arguments_in(*steering, *divisors_in(offsets)))
        return names_in(placing)

    def _pitches_in_bounds(self) -> set[str]:
        terms = (term for bound in self.bounds for term in polynomial(bound.comparison.operands[0])[0])
        return names_in(each for term in terms if not is_fixed(term) for each in factors(term) if is_fixed(each))

    def _positions(self) -> set[str]:
        """What is used only inside a ring, or as an exponent, or for both a row and a column as in `a[r * n + r]`."""
        offsets = [each.offset for each in self.shared]
        outside: set[Term] = set()
        pending = offsets.copy()
        while pending:
            if isinstance(term := pending.pop(), Term) and term not in outside:
                outside.add(term)
                is_ring = term.operation in ("mod", "rem") and bounds(term.operands[1])[1] <= _LARGEST_RING
                pending += term.operands[1:] if is_ring else term.operands
        exponents = [each.operands[0] for each in subterms(*offsets) if each.operation == "power"]
        found = (names_in(subterms(*offsets)) - names_in(outside)) | names_in(subterms(*exponents))
        for terms in map(self.monomials, self.shared):
            fixed = [each for each in terms if is_fixed(each)]
            rows = {factor for each in fixed if each.operation == "product" for factor in factors(each)}
            # What scales an id or a trip is a stride, as `s` is in `a[(n - 1 - t) * s]`.
            rows -= {factor for each in terms if not is_fixed(each) for factor in factors(each)}
            found |= names_in(each for each in fixed if each in rows)
        return found

    def _picks(self) -> dict[ir.MemoryObject, set[str]]:
        """What alone sets one element apart from a range of the same object, as `p` does in `a[i] /= a[p]`."""
        single: dict[ir.MemoryObject, set[frozenset[Term]]] = {}
        ranges: dict[ir.MemoryObject, set[frozenset[Term]]] = {}
        for touch in self.shared:
            kind = ranges if has_role(touch.offset, Role.LOCAL_ID, Role.TRIP) else single
            kind.setdefault(touch.memory, set()).add(frozenset(self.monomials(touch)))
        picks: dict[ir.MemoryObject, set[str]] = {}
        for memory, elements in single.items():
            for range_ in ranges.get(memory, ()):
                own = subterms(*(term for element in elements for term in element - range_))
                picks.setdefault(memory, set()).update(names_in(own) - names_in(subterms(*range_)))
        return picks

    def _crossed(self) -> set[str]:
        """As `h` is in `out[y * h + x]`, where `y < h` and `x < w`."""
        bounded: dict[Term, set[Unknown]] = {}
        for bound in (each for each in self.bounds if each.is_per_item):
            for argument in bound.arguments:
                bounded.setdefault(argument, set()).update(_ids_in(bound.comparison))
        crossed = []
        for terms in map(self.monomials, self.shared):
            for stride in {factor for term in terms if _ids_in(term) for factor in factors(term)} & bounded.keys():
                inner = _ids_in(*(term for term in terms if stride.detail not in term.unknowns))
                if bounded[stride].isdisjoint(inner) and any(ids & inner for ids in bounded.values()):
                    crossed.append(stride)
            # Or it scales the remainder by itself, and another digit is the inner index.
            with_digits = [parts for parts in map(factors, terms) if any(is_a(each, *DIVISIONS) for each in parts)]
            for parts in with_digits:
                sizes = (each.operands[1] for each in parts if is_a(each, "mod", "rem"))
                scales = (each for each in sizes if isinstance(each, Term) and each in parts)
                crossed += (each for each in scales if any(each not in inner for inner in with_digits))
        return names_in(crossed)

    def _offsets(self) -> set[str]:
        """The buffers that say where a range starts, as in `out[start[row] + i]`."""
        found: set[str] = set()
        for terms in map(self.monomials, self.shared):
            scaled = [
                (varying[0], (product(each for each in factors(term) if is_fixed(each)), abs(scale)))
                for term, scale in terms.items()
                if len(varying := [each for each in factors(term) if not is_fixed(each)]) == 1
            ]
            steps = {
                step
                for term, step in scaled
                if term.operation == "symbol" and term.detail.role in (Role.LOCAL_ID, Role.TRIP)
            }
            found |= names_in(term for term, step in scaled if term.operation == "call" and step in steps)
        return found

    def _walks(self) -> dict[ir.Access, set[object]]:
        walks: dict[ir.Access, set[object]] = {}
        for touch in self.summary.all(Touch):
            loops = walks.setdefault(touch.access, set())
            loops.update(each.about for each in unknowns(touch.offset) if each.role is Role.TRIP)
            unrolled = self.caller.dependence.loops_around(touch.access) - {each.loop for each in touch.loops}
            loops.update(unrolled)
        return walks


def _ids_in(*terms: Term) -> set[Unknown]:
    return {each for each in unknowns(*terms) if each.role in (Role.LOCAL_ID, Role.GROUP_ID)}


def divisors_in(values: Iterable[Int]) -> list[Int]:
    """Those that an argument may make zero."""
    divisions = (each for each in subterms(*values) if each.operation in ("div", "mod", "quot", "rem"))
    divisors = dict.fromkeys(each.operands[1] for each in divisions)
    return [
        each
        for each in divisors
        if bounds(each)[0] <= 0 and {unknown.role for unknown in unknowns(each)} == {Role.ARGUMENT}
    ]


def _comparisons(condition: Int) -> Iterator[Term]:
    if is_a(condition, "le"):
        yield condition
    elif is_a(condition, "all", "any"):
        for each in condition.operands:
            yield from _comparisons(each)
