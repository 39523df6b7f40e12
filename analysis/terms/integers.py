"""Division, bit operations and wrap-around on terms."""

from __future__ import annotations

from math import gcd

from lanelint.analysis.terms.nodes import (
    Int,
    Term,
    add,
    bounds,
    factors,
    from_polynomial,
    is_a,
    linear,
    make,
    mul,
    polynomial,
    product,
    sub,
)
from lanelint.model.scalars import Scalar

HIGHEST_POWER = 64  # `power` saturates here, past every type's range


def _split(value: Int, divisor: int) -> tuple[Int, Int]:
    """`whole` and `rest`, with `value == whole * divisor + rest`."""
    monomials, constant = polynomial(value)
    whole = {term: each // divisor for term, each in monomials.items() if each % divisor == 0}
    rest = {term: each for term, each in monomials.items() if term not in whole}
    return from_polynomial(whole, constant // divisor), from_polynomial(rest, constant % divisor)


def _reduce_by_common_factor(value: Int, divisor: int) -> tuple[Int, int, Int] | None:
    """`whole`, a `factor` of the divisor and a `rest` below it, with `value == whole * factor + rest`."""
    for factor in sorted({gcd(each, divisor) for each in polynomial(value)[0].values()} - {1, divisor}, reverse=True):
        whole, rest = _split(value, factor)
        if bounds(rest)[0] >= 0 and bounds(rest)[1] < factor:
            return whole, factor, rest
    return None


def div(value: Int, divisor: Int) -> Int:
    """Rounded down. The result means nothing unless the divisor is positive."""
    low, high = bounds(value)
    if isinstance(divisor, Term) or divisor <= 0:
        if low >= 0 and high < bounds(divisor)[0]:
            return 0
        if not isinstance(value, Term) and not isinstance(divisor, Term):
            return 0
        least = max(1, bounds(divisor)[0])
        return make("div", (value, divisor), min(0, low // least), max(0, high // least))
    whole, rest = _split(value, divisor)
    if reduced := _reduce_by_common_factor(rest, divisor):
        return add(whole, div(reduced[0], divisor // reduced[1]))
    if is_a(rest, "div") and isinstance(inner := rest.operands[1], int) and inner > 0:
        return add(whole, div(rest.operands[0], inner * divisor))
    low, high = bounds(rest)
    return add(whole, make("div", (rest, divisor), low // divisor, high // divisor))


def mod(value: Int, divisor: Int) -> Int:
    """Never negative. The result means nothing unless the divisor is positive."""
    if isinstance(divisor, Term) or divisor <= 0:
        low, high = bounds(value)
        if low >= 0 and high < bounds(divisor)[0]:
            return value
        most = max(0, bounds(divisor)[1] - 1)
        return make("mod", (value, divisor), 0, min(high, most) if low >= 0 else most)
    rest = _split(_without_wraps(value, divisor), divisor)[1]
    if is_a(rest, "mod") and isinstance(outer := rest.operands[1], int) and outer > 0 and outer % divisor == 0:
        return mod(rest.operands[0], divisor)
    low, high = bounds(rest)
    if low // divisor == high // divisor:
        return sub(rest, low // divisor * divisor)
    if reduced := _reduce_by_common_factor(rest, divisor):
        whole, factor, remainder = reduced
        return add(mul(mod(whole, divisor // factor), factor), remainder)
    return make("mod", (rest, divisor), 0, divisor - 1)


def quot(value: Int, divisor: Int) -> Int:
    """C's division, which rounds toward zero."""
    (low, high), (least, _) = bounds(value), bounds(divisor)
    if least >= 0 and (low >= 0 or high <= 0):
        return div(value, divisor) if low >= 0 else sub(0, div(sub(0, value), divisor))
    if isinstance(divisor, int) and divisor < 0:
        return sub(0, quot(value, -divisor))
    if isinstance(divisor, int) and divisor and (parts := _split(value, divisor))[1] == 0:
        return parts[0]
    if least > 0:
        return make("quot", (value, divisor), -(-low // least), high // least)
    return make("quot", (value, divisor), -max(-low, high), max(-low, high))


def rem(value: Int, divisor: Int) -> Int:
    """C's remainder, which has the sign of `value`."""
    (low, high), (least, most) = bounds(value), bounds(divisor)
    if least >= 0 and (low >= 0 or high <= 0):
        return mod(value, divisor) if low >= 0 else sub(0, mod(sub(0, value), divisor))
    if isinstance(divisor, int) and divisor < 0:
        return rem(value, -divisor)
    largest = max(0, -least - 1, most - 1)
    return make("rem", (value, divisor), max(min(low, 0), -largest), min(max(high, 0), largest))


def power(exponent: Int) -> Int:
    """Two to a power, which is held between 0 and `HIGHEST_POWER`."""
    low, high = (1 << min(max(each, 0), HIGHEST_POWER) for each in bounds(exponent))
    return make("power", (exponent,), low, high)


def _bit_runs(mask: int) -> list[tuple[int, int]]:
    """The start and end of each run of set bits in a mask that is not negative."""
    edges = [bit for bit in range(mask.bit_length() + 1) if (mask >> bit ^ mask << 1 >> bit) & 1]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _trailing_zeros(value: Int) -> int:
    if is_a(value, "wrap"):  # which takes away a multiple of the type's range
        return min(_trailing_zeros(value.operands[0]), int(value.detail.bits))
    monomials, constant = polynomial(value)
    common = gcd(constant, *monomials.values())
    return (common & -common).bit_length() - 1 if common else HIGHEST_POWER


def _are_disjoint(left: Int, right: Int) -> bool:
    return any(
        bounds(a)[0] >= 0 and bounds(a)[1].bit_length() <= _trailing_zeros(b) for a, b in ((left, right), (right, left))
    )


def _bit_range(left: Int, right: Int) -> tuple[int, int]:
    ends = (*bounds(left), *bounds(right))
    size = 1 << max(end.bit_length() for end in ends)
    return -size if min(ends) < 0 else 0, size - 1


def _masked(value: Int, mask: int) -> Int:
    return linear((mod(div(value, 1 << start), 1 << end - start), 1 << start) for start, end in _bit_runs(mask))


def bit_and(left: Int, right: Int) -> Int:
    if not isinstance(left, Term):
        left, right = right, left
    if not isinstance(right, Term):
        if not isinstance(left, Term):
            return left & right
        if left.low >= 0 and right >= 0 and right.bit_length() >= left.high.bit_length():
            size = 1 << left.high.bit_length()
            right = (right + size // 2) % size - size // 2  # so that `x & ~3u` is `x / 4 * 4`
        if right < 0:
            is_rounding = (-right).bit_count() == 1
            return mul(div(left, -right), -right) if is_rounding else sub(left, _masked(left, ~right))
        return _masked(left, right)
    assert isinstance(left, Term)
    if left is right or _are_disjoint(left, right):
        return left if left is right else 0
    for value, mask in (left, right), (right, left):
        if is_a(modulus := add(mask, 1), "power"):
            return mod(value, modulus)
    caps = [each.high for each in (left, right) if each.low >= 0]
    return make("and", _sorted(left, right), *((0, min(caps)) if caps else _bit_range(left, right)))


def _sorted(left: Int, right: Int) -> tuple[Int, ...]:
    return tuple(sorted((left, right), key=lambda each: each.number if isinstance(each, Term) else -1))


def bit_or(left: Int, right: Int) -> Int:
    if not isinstance(left, Term) and not isinstance(right, Term):
        return left | right
    return (
        add(left, right) if _are_disjoint(left, right) else make("or", _sorted(left, right), *_bit_range(left, right))
    )


def bit_xor(left: Int, right: Int) -> Int:
    if not isinstance(left, Term) and not isinstance(right, Term):
        return left ^ right
    return (
        add(left, right) if _are_disjoint(left, right) else make("xor", _sorted(left, right), *_bit_range(left, right))
    )


def _without_wraps(value: Int, modulus: int) -> Int:
    """A value congruent to `value`, without the wraps that make no difference to that."""

    def is_idle(term: Term) -> bool:
        return term.operation == "wrap" and (1 << term.detail.bits) % modulus == 0

    monomials, constant = polynomial(value)
    if not any(is_idle(factor) for term in monomials for factor in factors(term)):
        return value
    parts = [
        (product(each.operands[0] if is_idle(each) else each for each in factors(term)), coefficient)
        for term, coefficient in monomials.items()
    ]
    return linear(parts, constant)


def congruent(value: Int, type_: Scalar) -> Int:
    """The simplest form of `value` modulo the type's range."""
    size = 1 << type_.bits
    monomials, constant = polynomial(_without_wraps(value, size))

    def nearest(number: int) -> int:
        return (number + size // 2) % size - size // 2

    return from_polynomial({term: nearest(each) for term, each in monomials.items()}, nearest(constant))


def wrap(value: Int, type_: Scalar) -> Int:
    """`value` as the integer type holds it."""
    low, high = bounds(value)
    if type_.lowest <= low and high <= type_.highest:
        return value
    value = congruent(value, type_)
    low, high = bounds(value)
    if high - low == type_.wrap(high) - type_.wrap(low):
        return add(value, type_.wrap(low) - low)
    return make("wrap", (value,), type_.lowest, type_.highest, type_)
