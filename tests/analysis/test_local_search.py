"""What the local search finds without the solver, and that what it finds meets the formula."""

import os
import random

import pytest

from lanelint.analysis.smt.local_search import find_values
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Pool, Role, Term, add, mul, sub
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model.budget import BUDGET
from lanelint.model.scalars import UCHAR

EXAMPLES = int(os.environ.get("LANELINT_EXAMPLES", "150"))


def symbols(names, low=0):
    pool = Pool(BUDGET.terms)
    return [pool.symbol(name, Role.ARGUMENT, low, (1 << 31) - 1) for name in names]


def found(conditions, wanted, near=None):
    return find_values(logic.all_of(conditions), wanted, near or {}, BUDGET.search_terms)


def test_sizes_for_a_grid_that_is_a_quotient_are_small():
    n, per_block, pitch = wanted = symbols("npw")
    grid = integers.div(add(n, per_block, -1), per_block)
    values = found([logic.le(2, per_block), logic.eq(grid, 4), logic.le(mul(n, per_block), pitch)], wanted)
    assert -(-values[n] // values[per_block]) == 4
    assert values[n] * values[per_block] <= values[pitch] < 1000


def test_values_that_fit_already_are_kept():
    w, h = wanted = symbols("wh")
    assert found([logic.le(100, mul(w, h))], wanted, {w: 7, h: 40}) == {w: 7, h: 40}


def test_a_function_has_one_value_for_each_argument():
    i, j = symbols("ij")
    table = i.pool.unknown("table", Role.INPUT, 0, 99)
    first, second = i.pool.call(table, i), i.pool.call(table, j)
    values = found([logic.lt(first, second)], [first, second])
    assert values[first] < values[second]
    assert values[i] != values[j]
    assert found([logic.lt(first, second), logic.eq(i, j)], []) is None


def generated_value(chance, leaves, depth):
    if not depth:
        return chance.choice([*leaves, *leaves, chance.randint(-9, 9)])
    a, b = (generated_value(chance, leaves, depth - 1) for _ in range(2))
    positive = add(mul(b, b), 1)
    return chance.choice([
        lambda: add(a, b), lambda: sub(a, b), lambda: mul(a, b), lambda: logic.minimum(a, b),
        lambda: integers.div(a, positive), lambda: integers.mod(a, positive),
        lambda: integers.quot(a, positive), lambda: integers.rem(a, positive),
        lambda: integers.bit_xor(a, b), lambda: integers.bit_and(a, b), lambda: integers.bit_or(a, b),
        lambda: integers.wrap(a, UCHAR), lambda: integers.power(integers.mod(a, 9)),
        lambda: logic.ite(logic.le(a, 0), a, b),
    ])()  # fmt: skip


@pytest.mark.parametrize("seed", range(3))
def test_what_it_finds_meets_the_formula(seed):
    chance, answers = random.Random(seed), 0
    for _ in range(EXAMPLES):
        leaves = symbols("abc", low=-50)
        pairs = ([generated_value(chance, leaves, 2) for _ in range(2)] for _ in range(3))
        formula = logic.all_of(chance.choice([logic.lt, logic.eq, logic.ne])(*each) for each in pairs)
        if isinstance(formula, Term) and (values := found([formula], leaves)):
            answers += 1
            assert Rewriter(values).condition(formula) is True
    assert answers > EXAMPLES // 3
