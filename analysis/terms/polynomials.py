"""Polynomials as plain dictionaries, for searches that make many and keep few. Terms would stay in their pool."""

from __future__ import annotations

from itertools import chain
from math import gcd
from typing import TypeAlias

from lanelint.analysis.terms.nodes import Int, Term, by_age, factors, linear, polynomial, product

Monomial: TypeAlias = tuple[Term, ...]  # its atoms, oldest first; empty for the constant
Polynomial: TypeAlias = dict[Monomial, int]  # with no coefficient of zero

ONE: Polynomial = {(): 1}


def expanded(value: Int) -> Polynomial:
    """It may be shared, and must not change."""
    if not isinstance(value, Term):
        return {(): value} if value else {}
    if (result := value.pool.expansions.get(value)) is None:
        monomials, constant = polynomial(value)
        result = value.pool.expansions[value] = {factors(term): scale for term, scale in monomials.items()}
        if constant:
            result[()] = constant
    return result


def as_term(value: Polynomial) -> Int:
    return linear((product(monomial), scale) for monomial, scale in value.items())


def atoms(value: Polynomial) -> list[Term]:
    return list(dict.fromkeys(chain.from_iterable(value)))


def plus(left: Polynomial, right: Polynomial, scale: int = 1) -> Polynomial:
    """`left + scale * right`."""
    result = left.copy()
    for monomial, coefficient in right.items():
        if total := result.get(monomial, 0) + scale * coefficient:
            result[monomial] = total
        else:
            result.pop(monomial, None)
    return result


def scaled(value: Polynomial, scale: int) -> Polynomial:
    return {monomial: scale * coefficient for monomial, coefficient in value.items()} if scale else {}


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    if len(left) == 1 and () in left:
        return scaled(right, left[()])
    result: Polynomial = {}
    for first, a in left.items():
        for second, b in right.items():
            monomial = tuple(sorted(first + second, key=by_age)) if first and second else first or second
            result[monomial] = result.get(monomial, 0) + a * b
    return {monomial: coefficient for monomial, coefficient in result.items() if coefficient}


def without(monomial: Monomial, part: Monomial) -> Monomial | None:
    """None unless `part` divides it."""
    rest = list(monomial)
    for atom in part:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def cofactor(value: Polynomial, atom: Term) -> Polynomial:
    """What multiplies `atom`."""
    result: Polynomial = {}
    for monomial, scale in value.items():
        if atom in monomial:
            at = monomial.index(atom)
            result[monomial[:at] + monomial[at + 1 :]] = scale
    return result


def divided(value: Polynomial, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
    """A quotient and a rest, with `value == quotient * divisor + rest`. Only whole multiples are taken out."""
    if len(divisor) == 1 and (number := divisor.get(())):
        whole = {monomial: scale // number for monomial, scale in value.items() if scale % number == 0}
        return whole, {monomial: scale for monomial, scale in value.items() if monomial not in whole}
    lead = max(divisor, key=lambda monomial: (len(monomial), [each.number for each in monomial]))
    quotient: Polynomial = {}
    for monomial, coefficient in value.items():
        if coefficient % divisor[lead] == 0 and (part := without(monomial, lead)) is not None:
            quotient[part] = coefficient // divisor[lead]
    return quotient, plus(value, times(quotient, divisor), -1)


def tightened(value: Polynomial) -> Polynomial:
    """The simplest polynomial that is at most zero for the same integers."""
    unit = gcd(*[coefficient for monomial, coefficient in value.items() if monomial])
    if unit <= 1:
        return value
    return {monomial: rounded for monomial, coefficient in value.items() if (rounded := -(-coefficient // unit))}
