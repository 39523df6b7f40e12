"""How far an index can reach, in terms of the arguments and the launch. These are estimates, never facts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanelint.analysis.symbolic.printer import can_be_spelt
from lanelint.analysis.symbolic.summary import Summary
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import (
    Bool,
    Int,
    Role,
    Term,
    add,
    factors,
    has_role,
    is_a,
    linear,
    mul,
    polynomial,
    sub,
    subterms,
)
from lanelint.analysis.terms.rewriting import Rewriter, rebuild

_LARGEST = 1 << 24  # a bound past this says only that the value has a type


class WithoutWraps(Rewriter):
    """The terms as their author thinks of them, with nothing wrapping around."""

    def __init__(self) -> None:
        super().__init__({})

    def _leaves_alone(self, term: Term) -> bool:
        return not term.operands

    def _rewrite(self, term: Term, operands: tuple[Int, ...]) -> Int:
        if term.operation == "ite" and sub(operands[1], operands[2]) in (1 << 32, 1 << 64):
            return min(operands[1:], key=lambda each: abs(polynomial(each)[1]))
        return rebuild(term, operands)


def limits_in(conditions: Sequence[Bool]) -> list[Int]:
    """The polynomials that the conditions keep at or below zero."""
    found = [part.operands[0] for each in conditions for part in logic.conjuncts(each) if is_a(part, "le")]
    for limit in found:  # `i < min(a, b)` gives two
        for term, scale in polynomial(limit)[0].items():
            if term.operation == "min" and scale < 0 and len(found) < 64:
                found += [linear([(limit, 1), (term, -scale), (each, scale)]) for each in term.operands]
    return found


def _weight(value: Int) -> int:
    return sum(0 if can_be_spelt(term) else 8 if has_role(term, Role.TRIP) else 1 for term in polynomial(value)[0])


def highest(value: Int, limits: Sequence[Int], summary: Summary) -> Int | None:
    """The most that `value` can be for any work-item and trip, if the arguments are not negative."""
    monomials = polynomial(value)[0]
    options: list[tuple[Int, int]] = []
    for limit in limits:
        for term, scale in polynomial(limit)[0].items():
            own = monomials.get(term, 0)
            if not can_be_spelt(term) and own * scale > 0:
                stretch = scale // own if scale % own == 0 else 1
                if own * stretch % scale == 0:
                    options.append((linear([(value, stretch), (limit, -own * stretch // scale)]), stretch))
    rest, stretch = min(options, key=lambda each: _weight(each[0]), default=(value, 1))
    if _weight(rest) < _weight(value):
        bound = highest(rest, limits, summary)
        return None if bound is None else integers.div(bound, stretch)
    total: Int = polynomial(value)[1]
    for term, scale in monomials.items():
        product: Int = scale
        for factor in factors(term):
            bound = _factor_bound(factor, limits, summary, upper=scale > 0)
            if bound is None:
                return None
            product = mul(product, bound)
        total = add(total, product)
    return total


def lowest(value: Int, limits: Sequence[Int], summary: Summary) -> Int | None:
    bound = highest(sub(0, value), limits, summary)
    return None if bound is None else sub(0, bound)


def _factor_bound(factor: Term, limits: Sequence[Int], summary: Summary, *, upper: bool) -> Int | None:
    if can_be_spelt(factor):
        return factor
    if not upper:
        return factor.low if factor.low > -_LARGEST else 0
    if factor in summary.group_id:
        return sub(summary.num_groups[factor.detail.about], 1)
    operands = factor.operands
    if factor.operation in ("mod", "rem") and can_be_spelt(operands[1]):
        return sub(operands[1], 1)
    if factor.operation in ("div", "quot") and can_be_spelt(operands[1]):
        others = [each for each in limits if factor not in subterms(each)]  # those would lead back here
        bound = highest(operands[0], others, summary)
        return None if bound is None else rebuild(factor, (bound, operands[1]))
    if factor.operation == "min":
        return next(filter(can_be_spelt, operands), None)
    most = min([factor.high, *_constant_limits(factor, limits)])
    return most if most < _LARGEST else None


def _constant_limits(factor: Term, limits: Sequence[Int]) -> Iterator[int]:
    """Such as `tid < 32`, which also bounds `tid * width`."""
    for monomials, constant in map(polynomial, limits):
        if len(monomials) == 1 and monomials.get(factor, 0) > 0:
            yield -constant // monomials[factor]
