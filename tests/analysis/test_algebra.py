"""What algebra settles without the solver, and that it never refutes conditions which some values meet."""

import os
import random

import pytest

from lanelint.analysis.proof.algebra import Algebra
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.inequalities import intervals_refute
from lanelint.analysis.terms.nodes import Pool, Role, add, mul, sub
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model.budget import BUDGET

EXAMPLES = int(os.environ.get("LANELINT_EXAMPLES", "150"))


class Symbols:
    def __init__(self):
        pool = Pool(BUDGET.terms)
        self.w, self.h = (pool.symbol(name, Role.ARGUMENT, -(1 << 31), (1 << 31) - 1) for name in "wh")
        self.x, self.y = pool.symbol("x", Role.LOCAL_ID, 0, 63), pool.symbol("y", Role.GROUP_ID, 0, 1 << 20)
        self.u, self.v = pool.twin(self.x), pool.twin(self.y)
        self.other = Rewriter({self.x: self.u, self.y: self.v})
        self.differ = logic.any_of([logic.ne(self.x, self.u), logic.ne(self.y, self.v)])

    def meet(self, index, *guards):
        own = logic.all_of(guards)
        return logic.all_of([logic.eq(index, self.other(index)), own, self.other.condition(own), self.differ])


def is_refuted(formula):
    return Algebra(BUDGET).consequence(formula) is False


def test_rows_of_a_pitch_do_not_meet():
    s = Symbols()
    index = add(mul(s.y, s.w), s.x)
    assert is_refuted(s.meet(index, logic.lt(s.x, s.w)))
    assert not is_refuted(s.meet(index, logic.le(s.x, s.w)))


def test_an_index_that_is_split_and_transposed_stays_one_to_one():
    s = Symbols()
    flat = add(mul(s.y, 64), s.x)
    index = add(mul(integers.mod(flat, s.w), s.h), integers.div(flat, s.w))
    positive = logic.le(1, s.w), logic.le(1, s.h)
    assert is_refuted(s.meet(index, *positive, logic.lt(flat, mul(s.w, s.h))))
    assert not is_refuted(s.meet(index, *positive))


def test_a_swizzle_is_tried_on_every_lane():
    s = Symbols()
    same_group = logic.eq(s.y, s.v)
    assert is_refuted(s.meet(integers.bit_xor(s.x, integers.div(s.x, 8)), same_group))
    assert not is_refuted(s.meet(integers.bit_and(s.x, integers.div(s.x, 8)), same_group))


def expression(chance, s, depth):
    if depth == 0:
        return chance.choice([s.x, s.x, s.y, s.y, s.w, s.h, chance.randint(-2, 9)])
    left, right = (expression(chance, s, chance.randrange(depth)) for _ in range(2))
    divisor = chance.choice([s.w, s.h, mul(s.w, s.h), 2, 3, 4, 8])
    return chance.choice([
        add(left, right),
        sub(left, right),
        add(mul(left, divisor), right),
        add(mul(integers.mod(left, divisor), s.h), integers.div(left, divisor)),
        chance.choice([integers.div, integers.mod, integers.quot, integers.rem])(left, divisor),
        chance.choice([integers.bit_and, integers.bit_or, integers.bit_xor, logic.minimum])(left, right),
        logic.ite(logic.lt(left, right), left, add(right, divisor)),
        mul(left, integers.power(integers.mod(right, 4))),
    ])  # fmt: skip


def true_condition(chance, value, known):
    """About a term that has the `known` value."""
    near = known + chance.randint(0, 1)
    return chance.choice([logic.le(value, near), logic.le(2 * known - near, value), logic.ne(value, known - 1)])


@pytest.mark.parametrize("seed", range(4))
def test_values_that_meet_some_conditions_meet_their_consequence(seed):
    chance, simplified = random.Random(seed), 0
    for _ in range(EXAMPLES):
        s = Symbols()
        values = {each: chance.randint(0, 5) for each in (s.x, s.y, s.u, s.v)}
        at = Rewriter(values | {each: chance.randint(1, 6) for each in (s.w, s.h)})
        index = expression(chance, s, 3)
        distance = sub(index, s.other(index))
        conditions = [logic.eq(distance, at(distance)), logic.le(1, s.w), logic.le(1, s.h)]
        conditions += [each for each in (s.differ,) if at.condition(each)]
        for one, limit in (s.x, s.w), (s.u, s.w), (s.y, s.h), (s.v, s.h):
            conditions.append(logic.lt(one, limit) if at(one) < at(limit) else True)
        for _ in range(chance.randint(0, 3)):
            value = expression(chance, s, 2)
            conditions += [true_condition(chance, each, at(each)) for each in (value, s.other(value))]
        formula = logic.all_of(conditions)
        consequence = Algebra(BUDGET).consequence(formula)
        assert at.condition(formula) is True
        assert at.condition(consequence) is True
        assert not intervals_refute(formula)
        simplified += consequence is not formula
    assert simplified > EXAMPLES // 4
