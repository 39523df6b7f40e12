"""Substitution in terms, and the decision about wrap-around."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce

from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import (
    Bool,
    Int,
    Role,
    Term,
    add,
    bounds,
    factors,
    has_role,
    linear,
    mul,
    polynomial,
    sub,
    unknowns,
)
from lanelint.model.scalars import Scalar

_BUILDERS: dict[str, Callable[..., Int]] = {
    "product": lambda *operands: reduce(mul, operands),
    "times": mul,
    "div": integers.div,
    "mod": integers.mod,
    "quot": integers.quot,
    "rem": integers.rem,
    "power": integers.power,
    "and": integers.bit_and,
    "or": integers.bit_or,
    "xor": integers.bit_xor,
    "min": logic.minimum,
    "ite": logic.ite,
    "le": logic.at_most_zero,
    "eq": logic.is_zero,
    "not": logic.negate,
    "all": lambda *operands: logic.all_of(operands),
    "any": lambda *operands: logic.any_of(operands),
}


def rebuild(term: Term, operands: tuple[Int, ...]) -> Int:
    if operands == term.operands:
        return term
    if term.operation == "sum":
        return linear(zip(operands, term.detail[0], strict=True), term.detail[1])
    if term.operation == "call":
        return term.pool.call(term.detail, *operands)
    if term.operation == "wrap":
        return integers.wrap(operands[0], term.detail)
    return _BUILDERS[term.operation](*operands)


class Rewriter:
    """Replaces symbols, or other atoms, by values, simplifying on the way."""

    def __init__(self, replacements: Mapping[Term, Int]) -> None:
        self._done: dict[Term, Int] = dict(replacements)
        self._replaced = unknowns(*replacements)

    def __call__(self, value: Int) -> Int:
        if not isinstance(value, Term):
            return value
        if (done := self._done.get(value)) is None:
            if self._leaves_alone(value):
                return value
            done = self._done[value] = self._rewrite(value, tuple([self(each) for each in value.operands]))
        return done

    def condition(self, condition: Bool) -> Bool:
        return logic.as_condition(self(condition))

    def _leaves_alone(self, term: Term) -> bool:
        return self._replaced.isdisjoint(term.unknowns)

    def _rewrite(self, term: Term, operands: tuple[Int, ...]) -> Int:
        return rebuild(term, operands)


class WrapResolver(Rewriter):
    """Models each wrap-around exactly, or assumes that the arithmetic does not overflow.

    Exact are narrow types, changes of an input's sign, unsigned results just below zero, and whatever looks meant
    to wrap: a huge multiplier, arithmetic on ids alone that passes the type's range, or a test of whether
    shifting has left any bit.
    """

    def __init__(self) -> None:
        super().__init__({})
        self.assumed = False

    def _leaves_alone(self, term: Term) -> bool:
        return not term.operands

    def _rewrite(self, term: Term, operands: tuple[Int, ...]) -> Int:
        if (shifted := _shifted_out(term)) is not None:
            monomials, constant = polynomial(term.operands[0])
            exact = _wrapped(self(shifted.operands[0]), shifted.detail)
            return rebuild(term, (linear([(exact, monomials[shifted])], constant),))
        result = rebuild(term, operands)
        if term.operation == "wrap" and isinstance(result, Term) and result.operation == "wrap":
            return self._resolve(result.operands[0], result.detail)
        return result

    def _resolve(self, value: Int, type_: Scalar) -> Int:
        size = 1 << type_.bits
        low, high = bounds(value)
        if not _is_exact(value, type_):
            self.assumed |= high > type_.highest or low < (type_.lowest or -size)
            if type_.kind == "signed" or low >= 0:
                return value
            return logic.ite(logic.lt(value, 0), add(value, size), value)
        if low >= type_.lowest and high <= type_.highest + size:
            return logic.ite(logic.le(value, type_.highest), value, sub(value, size))
        if low >= type_.lowest - size and high <= type_.highest:
            return logic.ite(logic.lt(value, type_.lowest), add(value, size), value)
        return _wrapped(value, type_)


def _wrapped(value: Int, type_: Scalar) -> Int:
    return add(integers.mod(sub(value, type_.lowest), 1 << type_.bits), type_.lowest)


def _shifted_out(condition: Term) -> Term | None:
    """The wrap of a shifted value that `condition` compares with zero, as the test in `while (bits <<= 1)` does."""
    if condition.operation not in ("eq", "le"):
        return None
    monomials, constant = polynomial(condition.operands[0])
    tested, *others = monomials
    if others or abs(constant) > 1 or tested.operation != "wrap":
        return None
    shifted = polynomial(tested.operands[0])[0]
    return tested if all(any(each.operation == "power" for each in factors(term)) for term in shifted) else None


def _is_a_wide_size(value: Term) -> bool:
    """A signed 64-bit input, or a remainder by one. Code that narrows it takes for granted that it fits."""
    if value.operation == "mod":
        return isinstance(value.operands[1], Term) and value.operands[1].roles == Role.ARGUMENT
    is_input = value.operation in ("symbol", "call") and value.detail.role in (Role.ARGUMENT, Role.INPUT)
    return is_input and value.low < -(1 << 32)


def _is_a_digit(value: Term) -> bool:
    """A remainder by a size, which may be large only because nothing bounds the size."""
    return (
        value.operation == "mod" and isinstance(value.operands[1], Term) and not has_role(value, Role.INPUT, Role.OTHER)
    )


def _is_exact(value: Int, type_: Scalar) -> bool:
    assert isinstance(value, Term)
    monomials, constant = polynomial(value)
    if type_.size == 4 and _is_a_wide_size(value):
        return False
    if type_.size < 4 or value.operation in ("and", "or", "xor", "mod", "ite"):
        return True
    if value.operation == "call":
        return value.detail.role is not Role.TICKET
    if value.operation == "symbol" and value.detail.role is Role.ARGUMENT:
        return True
    if max(abs(constant), *map(abs, monomials.values())) >= 1 << type_.bits - 8:
        return True
    if any(
        factor.operation in ("xor", "mod") and factor.high >= type_.highest // 2 and not _is_a_digit(factor)
        for term in monomials
        for factor in factors(term)
    ):
        return True  # an operand is a hash already
    ids = Role.LOCAL_ID, Role.GROUP_ID
    return all(each.role in ids and each.high < _OPEN_RANGE for each in value.unknowns)


_OPEN_RANGE = 1 << 31  # an id that can be this large belongs to a launch of unknown size
