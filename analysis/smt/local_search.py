"""Looks for values that meet a formula by changing one unknown at a time.

Most questions with products in them have small answers, which z3 is slow to find and often gives up on. Each step takes
a condition that fails, and works back from it to the changes that would mend it. Finding nothing proves nothing.
"""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Int, Term, Unknown, by_age, subterms

_MOST_PROPOSED = 12
_MOST_TRIED = 4
_LARGEST = 1 << 20  # value of an unknown; inputs that are larger cannot be replayed
_STEP_COST = 20  # in evaluations of a term


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0


_OPERATIONS: dict[str, Callable[..., int]] = {
    "product": lambda *factors: math.prod(factors),
    "times": operator.mul,
    "div": lambda a, b: a // b if b else 0,
    "mod": lambda a, b: a % b if b else a,
    "quot": _quotient,
    "rem": lambda a, b: a - b * _quotient(a, b),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "min": min,
    "ite": lambda test, chosen, other: chosen if test else other,
    "le": lambda value: value <= 0,
    "eq": lambda value: value == 0,
    "not": operator.not_,
    "all": lambda *parts: all(parts),
    "any": lambda *parts: any(parts),
}


class _Move(NamedTuple):
    term: Term  # a symbol, or a call of an unknown function
    value: int


def find_values(formula: Bool, wanted: Sequence[Term], near: Mapping[Term, int], work: int) -> dict[Term, int] | None:
    """The values of `wanted` and of every symbol. It starts from `near`, and evaluates about `work` terms at most."""
    search = _Search(formula, wanted, near)
    while failing := search.failing():
        if search.work >= work:
            return None
        search.mend(failing)
    return search.result(wanted)


class _Search:
    def __init__(self, formula: Bool, wanted: Sequence[Term], near: Mapping[Term, int]) -> None:
        self.work = 0
        self._conditions = [each for each in logic.conjuncts(formula) if isinstance(each, Term)]
        self._weights = dict.fromkeys(self._conditions, 1)  # one that keeps failing comes to count for more
        self._terms = sorted(subterms(formula, *wanted), key=by_age)
        self._users: dict[Unknown, list[Term]] = {}
        self._chosen: dict[tuple[Unknown, tuple[int, ...]], int] = {
            (each.detail, ()): near[each]
            for each in self._terms
            if each.operation == "symbol" and abs(near.get(each, math.inf)) <= _LARGEST
        }
        self._values: dict[Int, int] = {
            part: part for each in self._terms for part in each.operands if isinstance(part, int)
        }
        self._chance = random.Random(0)
        self._evaluate(self._terms)

    def result(self, wanted: Sequence[Term]) -> dict[Term, int]:
        symbols = (each for each in self._terms if each.operation == "symbol")
        return {each: int(self._values[each]) for each in (*wanted, *symbols)}

    def failing(self) -> list[Term]:
        return [each for each in self._conditions if not self._values[each]]

    def mend(self, failing: list[Term]) -> None:
        self.work += _STEP_COST
        condition = self._chance.choice(failing)
        self._weights[condition] += 1
        moves = list(dict.fromkeys(islice(self._to_make(condition, truth=True), _MOST_PROPOSED)))
        if len(moves) > 1:
            moves = [min(self._chance.sample(moves, min(len(moves), _MOST_TRIED)), key=self._cost)]
        for move in moves:
            self._make(move)

    def _cost(self, move: _Move) -> tuple[int, int]:
        """What would still fail, and then how large the number is."""
        values, chosen = self._values.copy(), self._chosen.copy()
        self._make(move)
        cost = sum(self._weights[each] for each in self.failing())
        self._values, self._chosen = values, chosen
        return cost, abs(move.value)

    def _make(self, move: _Move) -> None:
        unknown = move.term.detail
        self._chosen[unknown, tuple(self._values[each] for each in move.term.operands)] = move.value
        if unknown not in self._users:
            self._users[unknown] = [each for each in self._terms if unknown in each.unknowns]
        self._evaluate(self._users[unknown])

    def _evaluate(self, terms: Sequence[Term]) -> None:
        self.work += len(terms)
        values = self._values
        for term in terms:
            operands = map(values.__getitem__, term.operands)
            if term.operation == "sum":
                values[term] = sum(map(operator.mul, term.detail[0], operands), term.detail[1])
            elif operation := _OPERATIONS.get(term.operation):
                values[term] = operation(*operands)
            else:
                values[term] = self._bounded(term, tuple(operands))

    def _bounded(self, term: Term, operands: tuple[int, ...]) -> int:
        if term.operation == "wrap":
            return (operands[0] - term.low) % (1 << int(term.detail.bits)) + term.low
        if term.operation == "power":
            return max(1 << min(max(operands[0], 0), term.high.bit_length() - 1), term.low)
        if term.detail.table and operands[0] in term.detail.table:
            return int(term.detail.table[operands[0]])
        return min(max(self._chosen.get((term.detail, operands), 0), term.low), term.high)

    def _shuffled(self, operands: Sequence[Int]) -> list[int]:
        """Their positions."""
        return self._chance.sample(range(len(operands)), len(operands))

    def _to_make(self, condition: Int, *, truth: bool) -> Iterator[_Move]:
        if not isinstance(condition, Term) or bool(self._values[condition]) == truth:
            return
        operand = condition.operands[0]
        match condition.operation:
            case "not":
                yield from self._to_make(operand, truth=not truth)
            case "all" | "any":
                for at in self._shuffled(condition.operands):
                    yield from self._to_make(condition.operands[at], truth=truth)
            case "le":
                yield from self._to_reach(operand, int(not truth))
            case "eq":
                for target in (0,) if truth else (1, -1):
                    yield from self._to_reach(operand, target)

    def _to_reach(self, term: Int, target: int) -> Iterator[_Move]:
        """Changes that take the term to the target, or just past it."""
        if not isinstance(term, Term) or (target := min(max(target, term.low), term.high)) == self._values[term]:
            return
        self.work += 1
        if term.operation in ("symbol", "call"):
            yield from [_Move(term, target)] * (abs(target) <= _LARGEST)
            for each in term.operands:  # two calls may have to differ in their arguments
                yield from islice(self._to_reach(each, self._values[each] + 1), 1)
            return
        if term.operation == "ite":
            test = term.operands[0]
            yield from self._to_reach(term.operands[1 if self._values[test] else 2], target)
            yield from self._to_make(test, truth=not self._values[test])
            return
        operands = [self._values[each] for each in term.operands]
        for at in self._shuffled(operands):
            needed = _operand_for(term, at, operands, target, target - self._values[term])
            yield from islice(self._to_reach(term.operands[at], needed), _MOST_TRIED)


def _steps(change: int, size: int) -> int:
    """How many steps of a size make at least this change."""
    return -(-abs(change) // abs(size)) * (1 if (change < 0) == (size < 0) else -1)


def _operand_for(term: Term, at: int, operands: Sequence[int], target: int, change: int) -> int:
    """The value of one operand with which the term comes near the target, while the others keep theirs."""
    own, other = operands[at], operands[at - 1]
    match term.operation:
        case "sum":
            return own + _steps(change, term.detail[0][at])
        case "product" | "times":
            rest = math.prod(operands[:at]) * math.prod(operands[at + 1 :])
            return own + _steps(change, rest) if rest else own or 1
        case "div" | "quot":
            return other // (target or 1) + (not target) if at else target * other
        case "mod" | "rem":
            return (other if not target else max(own, target + 1)) if at else own + change % (other or 1)
        case "min":
            return target if change < 0 else max(own, target)
        case "power":
            return (target - (change > 0)).bit_length() - (change < 0)
        case "and":
            return own & ~other | target
        case "or":
            return target & ~other
        case "xor":
            return target ^ other
        case _:
            return own + change
