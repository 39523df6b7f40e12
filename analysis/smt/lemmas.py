"""Linear facts about products and quotients, which are enough for most pitched indices.

With these, each product can be an unknown of its own. Linear arithmetic then shows in milliseconds that
`y * w + x` is one-to-one, where a nonlinear search may never end.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, combinations, permutations
from math import gcd

from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.arrays import DIVISIONS
from lanelint.analysis.terms.inequalities import is_stride, listed_power
from lanelint.analysis.terms.nodes import (
    Bool,
    Int,
    Term,
    add,
    factors,
    from_polynomial,
    has_role,
    is_a,
    linear,
    mul,
    polynomial,
    product,
    sub,
    subterms,
    unknowns,
)
from lanelint.analysis.terms.rewriting import Rewriter

_MOST_LEMMAS = 400
_WIDEST = 64
_MOST_POWERS = 6


def is_nonlinear(term: Term) -> bool:
    return term.operation in ("product", "times") or (
        term.operation in DIVISIONS and isinstance(term.operands[1], Term)
    )


def lemmas_for(formula: Bool) -> list[Bool]:
    """All are true for any values."""
    divisions = list(_divisions(formula))
    terms = list(subterms(formula, *divisions))
    sums = [each.operands[0] for each in terms if each.operation in ("le", "eq")]
    products = [each for each in terms if each.operation == "product"]
    signs = (lemma for each in sums for lemma in _remembered(_signs, each))
    ranges = (lemma for each in products for lemma in _remembered(_ranges, each))
    found: dict[Bool, None] = {}
    for lemma in chain(divisions, _gaps_between_powers(formula, terms), signs, ranges, _scaled_limits(terms, products)):
        if len(found) == _MOST_LEMMAS:
            break
        found[lemma] = None
    return list(found)


def about_reversal(term: Term) -> Bool:
    """The high bits of a reversed number and its low ones are each the reverse of the other."""
    reversal, divisor = term.operands if term.operation == "div" else (term, 1)
    if not (is_a(reversal, "call") and reversal.detail.inverse and isinstance(divisor, int)):
        return True
    if divisor.bit_count() != 1 or not 0 < divisor <= reversal.high or reversal.low < 0:
        return True
    low_bits = integers.mod(reversal.operands[0], (reversal.high + 1) // divisor)
    pairs = (term, low_bits), (low_bits, term)
    return logic.all_of(logic.eq(term.pool.call(reversal.detail.inverse, a, divisor), b) for a, b in pairs)


def by_reversed_width(formula: Bool) -> Iterator[Bool] | None:
    """Where an argument says how many reversed bits are kept, the formula for each value that a shift can take."""
    shifts = (each.operands for each in subterms(formula) if each.operation == "div")
    for reversal, divisor in shifts if any(each.inverse for each in unknowns(formula)) else ():
        if is_a(reversal, "call") and reversal.detail.inverse and is_a(divisor, "power"):
            widths = [each for each in subterms(divisor) if each.operation == "symbol"]
            if len(widths) == 1 and is_a(amount := divisor.operands[0], "mod") and amount.high < _WIDEST:
                (width,), period = widths, amount.high + 1
                turns = mul(integers.div(width, period), period)
                if not has_role(Rewriter({width: turns})(amount), width.detail.role):
                    return (Rewriter({width: add(turns, each)}).condition(formula) for each in range(period))
                cases = (
                    (Rewriter({amount: each}).condition(formula), logic.eq(amount, each)) for each in range(period)
                )
                return map(logic.all_of, cases)
    return None


def _gaps_between_powers(formula: Bool, terms: list[Term]) -> Iterator[Bool]:
    """Of two powers of two, the larger is at least twice the other, and has the larger exponent."""
    powers: dict[Term, Bool] = {each: True for each in terms if each.operation == "power"}
    for fact in logic.conjuncts(formula) if powers else ():
        if isinstance(fact, Term) and (listed := listed_power(fact)) is not None:
            powers[listed] = fact
    for a, b in permutations(powers, 2) if len(powers) <= _MOST_POWERS else ():
        yield logic.implies(logic.all_of([powers[a], powers[b], logic.lt(a, b)]), logic.le(mul(2, a), b))
        if is_a(a, "power") and is_a(b, "power"):
            x, y = a.operands[0], b.operands[0]
            is_exact = logic.all_of([logic.le(0, x), logic.lt(x, integers.HIGHEST_POWER)])
            yield logic.implies(logic.le(x, y), logic.le(a, b))
            yield logic.implies(logic.all_of([is_exact, logic.lt(x, y)]), logic.lt(a, b))
            yield logic.implies(logic.all_of([is_exact, logic.eq(add(x, 1), y)]), logic.eq(mul(2, a), b))


def _remembered(source: Callable[[Term], Iterator[Bool]], term: Int) -> tuple[Bool, ...]:
    if not isinstance(term, Term):
        return ()
    known = term.pool.lemmas
    if (source, term) not in known:
        known[source, term] = tuple(source(term))
    return known[source, term]


def _without(monomial: Term, factor: Term) -> Int:
    rest = list(factors(monomial))
    rest.remove(factor)
    return product(rest)


def _multiple_of(stride: Int, count: Int) -> Iterator[Bool]:
    """A multiple of a stride is zero, or at least the stride away from it."""
    multiple, is_positive = mul(stride, count), logic.le(0, stride)
    yield logic.implies(logic.all_of([is_positive, logic.le(1, count)]), logic.le(stride, multiple))
    yield logic.implies(logic.all_of([is_positive, logic.le(count, -1)]), logic.at_most_zero(add(multiple, stride)))
    yield logic.implies(logic.is_zero(count), logic.is_zero(multiple))


def _signs(value: Int) -> Iterator[Bool]:
    monomials = polynomial(value)[0]
    strides = (
        factor for each in monomials if each.operation == "product" for factor in factors(each) if is_stride(factor)
    )
    for stride in dict.fromkeys(strides):
        whole = linear((_without(each, stride), scale) for each, scale in monomials.items() if stride in factors(each))
        parts, constant = polynomial(whole)
        for offset in dict.fromkeys((constant, 0)):
            unit = gcd(offset, *parts.values())
            count = from_polynomial({each: scale // unit for each, scale in parts.items()}, offset // unit)
            yield from _multiple_of(stride, count)
        yield from _signs(whole)


def _ranges(whole: Term) -> Iterator[Bool]:
    for stride in filter(is_stride, factors(whole)):
        count = _without(whole, stride)
        if isinstance(count, Term):
            inside = logic.all_of([logic.le(mul(stride, count.low), whole), logic.le(whole, mul(stride, count.high))])
            yield logic.implies(logic.le(0, stride), inside)
            yield from _multiple_of(stride, count)


def _scaled_limits(terms: list[Term], products: list[Term]) -> Iterator[Bool]:
    """From `y < h` follows `y * w <= (h - 1) * w`."""
    scaled = {
        (stride, _without(each, stride)): None for each in products for stride in factors(each) if is_stride(stride)
    }
    for limit in (each for each in terms if each.operation == "le"):
        monomials = polynomial(limit.operands[0])[0]
        for stride in dict.fromkeys(stride for stride, count in scaled if count in monomials):
            yield logic.implies(
                logic.all_of([limit, logic.le(0, stride)]), logic.at_most_zero(mul(stride, limit.operands[0]))
            )


def _divisions(formula: Bool) -> Iterator[Bool]:
    quotients: dict[tuple[Int, Int], Int] = {}
    for term in subterms(formula):
        if term.operation in DIVISIONS and is_nonlinear(term):
            value, divisor = term.operands
            quotient, remainder = integers.div(value, divisor), integers.mod(value, divisor)
            quotients[value, divisor] = quotient
            parts = [
                logic.eq(value, add(mul(divisor, quotient), remainder)),
                logic.le(0, remainder),
                logic.lt(remainder, divisor),
            ]
            if term.operation in ("quot", "rem"):
                parts.append(
                    logic.implies(
                        logic.le(0, value), logic.eq(term, quotient if term.operation == "quot" else remainder)
                    )
                )
            yield logic.implies(logic.lt(0, divisor), logic.all_of(parts))
    for ((_, a), first), ((_, b), second) in combinations(quotients.items(), 2):
        if a == b:
            yield from _multiple_of(a, sub(first, second))
