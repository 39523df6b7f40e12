"""Rewrites terms into simpler ones that are equal wherever some facts hold."""

from __future__ import annotations

from collections.abc import Collection

from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.inequalities import GLANCE, Inequalities, listed_power
from lanelint.analysis.terms.nodes import Bool, Int, Term, add, is_a, mul, polynomial, sub
from lanelint.analysis.terms.polynomials import (
    ONE,
    Polynomial,
    as_term,
    atoms,
    cofactor,
    divided,
    expanded,
    plus,
    times,
)
from lanelint.analysis.terms.rewriting import Rewriter, rebuild


class Simplifier(Rewriter):
    def __init__(self, known: Inequalities, conditions: Collection[Term]) -> None:
        """All the `conditions` hold, and `known` has the inequalities among them."""
        super().__init__({})
        self._known = known
        self._conditions = conditions

    def _leaves_alone(self, term: Term) -> bool:
        return term.operation in ("symbol", "call")

    def fact(self, condition: Term) -> Bool:
        """One of the conditions. It must not be used to decide itself."""
        if condition.operation == "not":
            return logic.negate(self.fact(_term(condition.operands[0])))
        return logic.as_condition(rebuild(condition, tuple(map(self, condition.operands))))

    def _rewrite(self, term: Term, operands: tuple[Int, ...]) -> Int:
        match term.operation:
            case "le" | "eq":
                return self._decided(logic.as_condition(rebuild(term, operands)))
            case "ite" if is_a(test := operands[0], "le"):
                if self._at_most(test.operands[0], 0):
                    return operands[1]
                if self._at_most(1, test.operands[0]):
                    return operands[2]
            case "min" if self._at_most(operands[0], operands[1]):
                return operands[0]
            case "min" if self._at_most(operands[1], operands[0]):
                return operands[1]
            case "div" | "mod" | "quot" | "rem" if self._at_most(1, operands[1]):
                if term.operation in ("div", "mod") or self._at_most(0, operands[0]):
                    return (self.div if term.operation in ("div", "quot") else self.mod)(*operands)
            case "and":
                for value, mask in operands, operands[::-1]:
                    if self._is_power_of_two(modulus := add(mask, 1)):
                        return self.mod(value, modulus)
            case "sum":
                return self._with_remainders(rebuild(term, operands))
            case _:
                pass
        return rebuild(term, operands)

    def _is_power_of_two(self, value: Int) -> bool:
        monomials, constant = polynomial(value)
        if not monomials:
            return constant > 0 and constant.bit_count() == 1
        (term, scale), *others = monomials.items()
        if others or constant or not self._is_power_of_two(scale):
            return False
        if term.operation == "product":
            return all(map(self._is_power_of_two, term.operands))
        if term.operation == "div":
            return all(map(self._is_power_of_two, term.operands)) and self._at_most(1, term)
        return term.operation == "power" or any(listed_power(each) is term for each in self._conditions)

    def _at_most(self, left: Int, right: Int) -> bool:
        return self._known.proves(plus(expanded(left), expanded(right), -1), GLANCE)

    def _decided(self, condition: Bool) -> Bool:
        """Only by intervals, since there are many conditions and few matter."""
        if not is_a(condition, "le", "eq"):
            return condition
        if condition in self._conditions or logic.negate(condition) in self._conditions:
            return condition in self._conditions
        low, high = self._known.interval_of(condition.operands[0])
        if condition.operation == "le":
            return high <= 0 if high <= 0 or low > 0 else condition
        return low == high == 0 if low > 0 or high < 0 or low == high else condition

    def _is_below(self, value: Int, divisor: Int) -> bool:
        return self._at_most(0, value) and self._at_most(value, sub(divisor, 1))

    def _ratio(self, whole: Int, part: Int) -> Int | None:
        """If `part` divides `whole`, and both are positive."""
        quotient, rest = divided(expanded(whole), expanded(part))
        return None if rest or not self._at_most(1, whole) else as_term(quotient)

    def div(self, value: Int, divisor: Int) -> Int:
        """For a positive divisor. Every digit of a number gets one form, `n / a % b`."""
        if self._is_below(value, divisor):
            return 0
        if is_a(value, "div") and self._at_most(1, value.operands[1]):
            return self.div(value.operands[0], mul(value.operands[1], divisor))
        if is_a(value, "mod") and (ratio := self._ratio(value.operands[1], divisor)) is not None:
            return self.mod(self.div(value.operands[0], divisor), ratio)
        return integers.div(value, divisor)

    def mod(self, value: Int, divisor: Int) -> Int:
        """For a positive divisor."""
        if self._is_below(value, divisor):
            return value
        if is_a(value, "mod") and self._ratio(value.operands[1], divisor) is not None:
            return self.mod(value.operands[0], divisor)
        return integers.mod(value, divisor)

    def _with_remainders(self, value: Int) -> Int:
        """`n - n / w * w` is `n % w`, and `n / w * w + n % w` is `n`."""
        first = best = expanded(value)
        for atom in atoms(first):
            if atom.operation == "div" and self._at_most(1, atom.operands[1]):
                best = min(best, _without_quotient(best, atom), key=_size)
        return value if best is first else as_term(best)


def _term(value: Int) -> Term:
    assert isinstance(value, Term)
    return value


def _without_quotient(value: Polynomial, quotient: Term) -> Polynomial:
    number, divisor = map(expanded, quotient.operands)
    if not (multiple := divided(cofactor(value, quotient), divisor or ONE)[0]):
        return value
    zero = plus(plus(times(divisor, {(quotient,): 1}), expanded(integers.mod(*quotient.operands))), number, -1)
    return plus(value, times(multiple, zero), -1)


def _size(value: Polynomial) -> int:
    """A quotient or a remainder counts as much as a short sum."""
    return sum(1 + 2 * sum(each.operation in ("div", "mod") for each in monomial) for monomial in value if monomial)
