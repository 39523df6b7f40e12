"""Terms over unbounded integers, in a normal form that settles most questions without a solver.

Constants are plain Python numbers and booleans. Other terms exist once in their pool, so they compare by
identity, and each knows its bounds and the unknowns in it. Sums are polynomials with sorted monomials.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from operator import attrgetter
from typing import Any, TypeAlias, TypeGuard, cast


class Role(IntEnum):
    """Each is a bit, so that a term can hold all of its roles in one number."""

    LOCAL_ID = 1
    GROUP_ID = 2
    SIZE = 4  # of the launch
    ARGUMENT = 8
    TRIP = 16
    CARRIED = 32  # a variable at the start of a trip, until its loop is summarised
    INPUT = 64  # a function: what a buffer holds at an offset
    TICKET = 128  # a function: what an atomic increment returns
    OTHER = 256  # a function about which nothing more is known


@dataclass(eq=False)
class Unknown:
    """A symbol, or an uninterpreted function."""

    name: str
    role: Role
    low: int
    high: int
    about: object = None
    table: Mapping[int, int] | None = None  # values that a function of one argument is known to have
    inverse: Unknown | None = None  # of one that reverses bits
    number: int = 0
    is_twin: bool = False  # it belongs to the second of two work-items


_NO_UNKNOWNS = frozenset[Unknown]()


class Term:
    """A set of terms has another order in every run, so it is sorted `by_age` wherever order matters."""

    __slots__ = (
        "at_most_zero",
        "depth",
        "detail",
        "high",
        "low",
        "monomials",
        "number",
        "operands",
        "operation",
        "opposite",
        "pool",
        "roles",
        "unknowns",
    )

    def __init__(self, pool: Pool, operation: str, operands: tuple[Int, ...], detail: Any, low: int, high: int) -> None:
        self.pool = pool
        self.operation = operation
        self.operands = operands
        self.detail = detail
        self.low = low
        self.high = high
        self.number = len(pool.terms)
        self.opposite: Bool | None = None  # of a condition, once it has been asked for
        self.at_most_zero: Bool | None = None  # of a number, likewise
        self.monomials: Monomials = {}  # of a sum
        depth, roles, found = 0, 0, _NO_UNKNOWNS
        if isinstance(detail, Unknown):
            roles, found = int(detail.role), frozenset((detail,))
        for each in operands:
            if isinstance(each, Term):
                if each.depth > depth:
                    depth = each.depth
                roles |= each.roles
                if not each.unknowns <= found:
                    found = each.unknowns if found <= each.unknowns else found | each.unknowns
        self.depth: int = depth + 1
        self.roles: int = roles
        self.unknowns: frozenset[Unknown] = found

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value")


Int: TypeAlias = Term | int
Bool: TypeAlias = Term | bool
Monomials: TypeAlias = dict[Term, int]
by_age = attrgetter("number")


class TooLarge(Exception):
    """The analysis has used up its budget."""


class Pool:
    def __init__(self, capacity: int) -> None:
        self.terms: dict[Hashable, Term] = {}
        self.symbols: dict[Unknown, Term] = {}
        self.lemmas: dict[Hashable, tuple[Bool, ...]] = {}  # each is needed by many questions
        self.expansions: dict[Term, dict[tuple[Term, ...], int]] = {}  # as are these
        self.capacity = capacity
        self._unknowns = 0

    def make(self, operation: str, operands: tuple[Int, ...], detail: Hashable, low: int, high: int) -> Term:
        key = operation, operands, detail
        term = self.terms.get(key)
        if term is None:
            if len(self.terms) > self.capacity:
                raise TooLarge
            term = self.terms[key] = Term(self, operation, operands, detail, low, high)
        return term

    def unknown(self, name: str, role: Role, low: int, high: int, about: object = None) -> Unknown:
        self._unknowns += 1
        return Unknown(name, role, low, high, about, number=self._unknowns)

    def symbol(self, name: str, role: Role, low: int, high: int, about: object = None) -> Term:
        unknown = self.unknown(name, role, low, high, about)
        self.symbols[unknown] = self.make("symbol", (), unknown, low, high)
        return self.symbols[unknown]

    def twin(self, symbol: Term) -> Term:
        original = symbol.detail
        twin = self.symbol(original.name, original.role, original.low, original.high, original.about)
        twin.detail.is_twin = True
        return twin

    def call(self, function: Unknown, *arguments: Int) -> Int:
        if function.table and isinstance(arguments[0], int) and arguments[0] in function.table:
            return function.table[arguments[0]]
        return self.make("call", arguments, function, function.low, function.high)


def bounds(value: Int) -> tuple[int, int]:
    return (value.low, value.high) if isinstance(value, Term) else (value, value)


def unknowns(*values: Int) -> frozenset[Unknown]:
    return frozenset().union(*(each.unknowns for each in values if isinstance(each, Term)))


def has_role(value: Int, *roles: Role) -> bool:
    return isinstance(value, Term) and value.roles & sum(roles) != 0


def is_a(value: Int, *operations: str) -> TypeGuard[Term]:
    return isinstance(value, Term) and value.operation in operations


def subterms(*roots: Int) -> Iterator[Term]:
    """Each once, in an order that depends only on the roots."""
    seen: set[Term] = set()
    pending = list(reversed(roots))
    while pending:
        term = pending.pop()
        if isinstance(term, Term) and term not in seen:
            seen.add(term)
            yield term
            pending += reversed(term.operands)


def polynomial(value: Int) -> tuple[Mapping[Term, int], int]:
    """The coefficient of each monomial, and the constant."""
    if not isinstance(value, Term):
        return {}, value
    if value.operation != "sum":
        return {value: 1}, 0
    return value.monomials, value.detail[1]


def factors(monomial: Term) -> tuple[Term, ...]:
    return cast("tuple[Term, ...]", monomial.operands) if monomial.operation == "product" else (monomial,)


def from_polynomial(monomials: Mapping[Term, int], constant: int = 0) -> Int:
    terms = tuple(sorted(filter(monomials.get, monomials), key=by_age))
    if not terms:
        return constant
    coefficients = tuple(map(monomials.__getitem__, terms))
    if coefficients == (1,) and not constant:
        return terms[0]
    pool, detail = terms[0].pool, (coefficients, constant)
    if (known := pool.terms.get(("sum", terms, detail))) is not None:
        return known
    low = high = constant
    ordered = {}
    for term in terms:
        coefficient = ordered[term] = monomials[term]
        low += coefficient * (term.low if coefficient > 0 else term.high)
        high += coefficient * (term.high if coefficient > 0 else term.low)
    total = pool.make("sum", terms, detail, low, high)
    total.monomials = ordered
    return total


def linear(parts: Iterable[tuple[Int, int]], constant: int = 0) -> Int:
    """The sum of values times their coefficients."""
    total: Monomials = {}
    for value, scale in parts:
        if not isinstance(value, Term):
            constant += scale * value
        elif value.operation != "sum":
            total[value] = total.get(value, 0) + scale
        else:
            constant += scale * value.detail[1]
            if scale == 1 and not total:
                total = value.monomials.copy()
                continue
            for term, coefficient in value.monomials.items():
                total[term] = total.get(term, 0) + scale * coefficient
    return from_polynomial(total, constant) if total else constant


def add(*values: Int) -> Int:
    return linear([(value, 1) for value in values])


def sub(left: Int, right: Int) -> Int:
    if isinstance(right, int) and not right and isinstance(left, Term):
        return left
    return linear(((left, 1), (right, -1)))


_MOST_MONOMIALS = 64
_HIGHEST_DEGREE = 6


def mul(left: Int, right: Int) -> Int:
    if not isinstance(left, Term):
        return linear([(right, left)])
    if not isinstance(right, Term):
        return linear([(left, right)])
    (first, a), (second, b) = polynomial(left), polynomial(right)
    degree = sum(max(len(factors(term)) for term in side) for side in (first, second))
    if len(first) * len(second) > _MOST_MONOMIALS or degree > _HIGHEST_DEGREE:
        return _product("times", (left, right))  # left unexpanded, or repeated squaring would never end
    parts: list[tuple[Int, int]] = [(left, b), (right, a)]
    parts += [
        (_product("product", factors(x) + factors(y)), c * d) for x, c in first.items() for y, d in second.items()
    ]
    return linear(parts, -a * b)


def product(values: Iterable[Int], scale: int = 1) -> Int:
    result: Int = scale
    for value in values:
        result = mul(result, value)
    return result


def _product(operation: str, operands: tuple[Term, ...]) -> Term:
    low = high = 1
    for operand in operands:
        corners = [a * b for a in (low, high) for b in (operand.low, operand.high)]
        low, high = min(corners), max(corners)
    if high - low > 1 << 4096:
        raise TooLarge
    return operands[0].pool.make(operation, tuple(sorted(operands, key=by_age)), None, low, high)


def make(operation: str, operands: tuple[Int, ...], low: int, high: int, detail: Hashable = None) -> Int:
    """A term with these bounds. At least one operand is no constant."""
    if low == high:
        return low
    return next(each for each in operands if isinstance(each, Term)).pool.make(operation, operands, detail, low, high)
