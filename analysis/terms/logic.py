"""Conditions. A comparison is a polynomial that is at most zero, or is zero."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import gcd
from typing import cast

from lanelint.analysis.terms.nodes import (
    Bool,
    Int,
    Term,
    bounds,
    by_age,
    from_polynomial,
    is_a,
    linear,
    make,
    polynomial,
    sub,
)


def _condition(operation: str, *operands: Term) -> Term:
    return operands[0].pool.make(operation, operands, None, 0, 1)


def as_condition(value: Int) -> Bool:
    """An operand of a term, where it is known to be a condition."""
    return value if isinstance(value, Term) else bool(value)


def at_most_zero(value: Int) -> Bool:
    if not isinstance(value, Term):
        return value <= 0
    if value.high <= 0 or value.low > 0:
        return value.high <= 0
    if value.at_most_zero is None:
        value.at_most_zero = _at_most_zero(value)
    return value.at_most_zero


def _at_most_zero(value: Int) -> Bool:
    monomials, constant = polynomial(value)
    if choice := _between_constants(monomials, constant):
        return choice[0] if choice[1] <= 0 else negate(choice[0])
    if (divisor := gcd(*monomials.values())) > 1:
        value = from_polynomial({term: each // divisor for term, each in monomials.items()}, -(-constant // divisor))
    assert isinstance(value, Term)
    return _condition("le", value)


def is_zero(value: Int) -> Bool:
    low, high = bounds(value)
    if low > 0 or high < 0 or low == high:
        return low == high == 0
    monomials, constant = polynomial(value)
    if choice := _between_constants(monomials, constant):
        return choice[0] if choice[1] == 0 else negate(choice[0]) if choice[2] == 0 else False
    divisor = gcd(*monomials.values()) * (1 if next(iter(monomials.values())) > 0 else -1)
    if constant % divisor:
        return False
    reduced = from_polynomial({term: each // divisor for term, each in monomials.items()}, constant // divisor)
    assert isinstance(reduced, Term)
    return _condition("eq", reduced)


def _between_constants(monomials: Mapping[Term, int], constant: int) -> tuple[Bool, int, int] | None:
    """If the sum is one of two constants: the condition, and the constants."""
    if len(monomials) == 1:
        ((term, scale),) = monomials.items()
        if (
            term.operation == "ite"
            and isinstance(a := term.operands[1], int)
            and isinstance(b := term.operands[2], int)
        ):
            return as_condition(term.operands[0]), scale * a + constant, scale * b + constant
    return None


def le(left: Int, right: Int) -> Bool:
    return at_most_zero(sub(left, right))


def lt(left: Int, right: Int) -> Bool:
    return at_most_zero(linear(((left, 1), (right, -1)), 1))


def eq(left: Int, right: Int) -> Bool:
    return is_zero(sub(left, right))


def ne(left: Int, right: Int) -> Bool:
    return negate(eq(left, right))


def negate(condition: Bool) -> Bool:
    if not isinstance(condition, Term):
        return not condition
    if condition.opposite is None:
        condition.opposite = _opposite(condition)
    return condition.opposite


def _opposite(condition: Term) -> Bool:
    if condition.operation == "le":
        return at_most_zero(sub(1, condition.operands[0]))
    if condition.operation == "not":
        return as_condition(condition.operands[0])
    if condition.operation == "eq":
        return _condition("not", condition)
    opposites = [negate(as_condition(each)) for each in condition.operands]
    return any_of(opposites) if condition.operation == "all" else all_of(opposites)


def _junction(operation: str, conditions: Iterable[Bool], decisive: bool) -> Bool:
    members: set[Term] = set()
    for condition in conditions:
        if not isinstance(condition, Term):
            if condition == decisive:
                return decisive
        elif condition.operation == operation:
            members.update(cast("tuple[Term, ...]", condition.operands))
        else:
            members.add(condition)
    if len(members) <= 1:
        return members.pop() if members else not decisive
    ordered = sorted(members, key=by_age)
    if (known := ordered[0].pool.terms.get((operation, tuple(ordered), None))) is not None:
        return known
    if any(each.operation in ("le", "not") and negate(each) in members for each in ordered):
        return decisive
    return _condition(operation, *ordered)


def all_of(conditions: Iterable[Bool]) -> Bool:
    return _junction("all", conditions, False)


def any_of(conditions: Iterable[Bool]) -> Bool:
    return _junction("any", conditions, True)


def implies(premise: Bool, conclusion: Bool) -> Bool:
    return any_of([negate(premise), conclusion])


def conjuncts(condition: Bool) -> tuple[Bool, ...]:
    if is_a(condition, "all"):
        return tuple(map(as_condition, condition.operands))
    return () if condition is True else (condition,)


def ite(condition: Bool, chosen: Int, other: Int) -> Int:
    if not isinstance(condition, Term):
        return chosen if condition else other
    if chosen == other:
        return chosen
    if (then := _as_truth(chosen)) is not None and (otherwise := _as_truth(other)) is not None:
        if isinstance(then, Term) and not isinstance(otherwise, Term):  # what `&&` and `||` are lowered to
            return as_number(implies(condition, then) if otherwise else all_of([condition, then]))
        if isinstance(otherwise, Term) and not isinstance(then, Term):
            return ite(negate(condition), other, chosen)
    if condition.operation == "le":  # `a < b ? a : b` keeps its bounds as a minimum
        difference, tested = sub(chosen, other), condition.operands[0]
        if sub(tested, difference) in (0, 1):
            return minimum(chosen, other)
        if linear(((tested, 1), (difference, 1))) in (0, 1):
            return maximum(chosen, other)
    (a, b), (c, d) = bounds(chosen), bounds(other)
    return make("ite", (condition, chosen, other), min(a, c), max(b, d))


def _as_truth(value: Int) -> Bool | None:
    """The condition under which it is 1, if it is 0 otherwise."""
    if not isinstance(value, Term):
        return bool(value) if value in (0, 1) else None
    if value.operation == "ite" and value.operands[1:] in ((1, 0), (0, 1)):
        condition = as_condition(value.operands[0])
        return condition if value.operands[1] else negate(condition)
    return None


def minimum(left: Int, right: Int) -> Int:
    low, high = bounds(sub(left, right))
    if high <= 0 or low >= 0:
        return left if high <= 0 else right
    (a, b), (c, d) = bounds(left), bounds(right)
    return make("min", (left, right), min(a, c), min(b, d))


def maximum(left: Int, right: Int) -> Int:
    return sub(0, minimum(sub(0, left), sub(0, right)))


def as_number(condition: Bool) -> Int:
    return ite(condition, 1, 0)
