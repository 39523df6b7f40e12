"""Takes an equation between two indices apart, as the digits of a number, and puts decompositions together again.

From `y * w + x == v * w + u`, with `x` and `u` below `w`, follow `y == v` and `x == u`. And two numbers are equal if
their quotients and remainders are.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from math import gcd
from typing import NamedTuple

from lanelint.analysis.terms import integers
from lanelint.analysis.terms.inequalities import GLANCE, Contradiction, Inequalities, is_stride
from lanelint.analysis.terms.nodes import Term
from lanelint.analysis.terms.polynomials import ONE, Monomial, Polynomial, atoms, divided, expanded, plus, scaled, times

_MOST_STRIDES = 8


class Window(NamedTuple):
    """`low <= value <= high`, where `value` has no constant."""

    value: Polynomial
    low: int
    high: int


def window(value: Polynomial, low: int = 0, high: int = 0) -> Window:
    """In its lowest terms. Raises `Contradiction` if no integer fits."""
    constant = value.get((), 0)
    unit = gcd(*(scale for monomial, scale in value.items() if monomial)) or 1
    low, high = -((constant - low) // unit), (high - constant) // unit
    reduced = {monomial: scale // unit for monomial, scale in value.items() if monomial}
    if low > high or not (reduced or low <= 0 <= high):
        raise Contradiction
    return Window(reduced, low, high)


def digits(whole: Window, known: Inequalities) -> Iterator[Window]:
    """Windows that together say what `whole` does. May raise `Contradiction`."""
    for stride in _strides(whole.value):
        quotient, rest = divided(whole.value, stride)
        if quotient and (count := _count(whole, stride, rest, known)) is not None:
            yield from digits(window(quotient, count, count), known)
            yield from digits(window(plus(rest, stride, count), whole.low, whole.high), known)
            return
    low, high = scaled(ONE, whole.low), scaled(ONE, whole.high)
    if known.proves_less(whole.value, low, GLANCE) or known.proves_less(high, whole.value, GLANCE):
        raise Contradiction
    if whole.value:
        yield whole


def with_quotients(whole: Window, known: Inequalities) -> Window | None:
    """Where a number stands beside its remainder, as in a butterfly's `2 * n - n % d`, it is `n / d * d + n % d`."""
    value = whole.value
    for rest in atoms(value):
        if rest.operation == "mod" and isinstance(divisor := rest.operands[1], Term):
            number = expanded(rest.operands[0])
            # What the two work-items share has cancelled, so any part of the number that is left will do.
            times_there = next((whole.value[key] // scale for key, scale in number.items() if key in whole.value), 0)
            if times_there and known.proves_less({}, expanded(divisor), GLANCE):
                quotient = expanded(integers.div(*rest.operands))
                spread = plus(times(quotient, expanded(divisor)), {(rest,): 1})
                value = plus(value, plus(spread, number, -1), times_there)
    return None if value is whole.value else window(value, whole.low, whole.high)


def _count(whole: Window, stride: Polynomial, rest: Polynomial, known: Inequalities) -> int | None:
    """The one number of strides that, with the rest, fits the window."""
    count = 0
    if list(stride) == [()]:
        step, (low, high) = stride[()], known.interval(rest)
        least, most = -((high - whole.low) // step), (whole.high - low) // step
        if least > most:
            raise Contradiction
        if least == most:
            return least
        count = (2 * whole.low + step) // (2 * step)
    rest = plus(rest, stride, count)
    fits = known.proves_less(plus(rest, ONE, -whole.low), stride) and known.proves_less(
        plus(scaled(rest, -1), ONE, whole.high), stride
    )
    return count if fits else None


def _strides(value: Polynomial) -> list[Polynomial]:
    """What multiplies each part that varies, the likeliest to be outermost first."""
    weights: dict[Monomial, Polynomial] = defaultdict(dict)
    for monomial, scale in value.items():
        if varying := tuple(each for each in monomial if not is_stride(each)):
            weights[varying][tuple(filter(is_stride, monomial))] = scale
    found: dict[frozenset[tuple[Monomial, int]], Polynomial] = {}
    for weight in weights.values():
        stride = weight if weight[max(weight, key=len)] > 0 else scaled(weight, -1)
        if stride != ONE:
            found[frozenset(stride.items())] = stride
    ranked = sorted(found.values(), key=lambda each: (max(map(len, each)), max(each.values())), reverse=True)
    return ranked if len(ranked) <= _MOST_STRIDES else ranked[: _MOST_STRIDES // 2] + ranked[-_MOST_STRIDES // 2 :]


def equal_remainders(equation: Window) -> tuple[Term, Term] | None:
    """The two remainders by one divisor that it says are equal."""
    if (equation.low, equation.high) != (0, 0) or sorted(equation.value.values()) != [-1, 1]:
        return None
    (a, *more), (b, *others) = equation.value
    if more or others or a.operation != "mod" or b.operation != "mod" or a.operands[1] != b.operands[1]:
        return None
    return a, b
