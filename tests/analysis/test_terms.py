"""Terms, their bounds, the lemmas and the SMT encodings all agree with plain arithmetic."""

import operator

import pytest
import z3
from hypothesis import assume, given
from hypothesis import strategies as st
from support.properties import seeded

from lanelint.analysis.smt.encoding import BitEncoding, IntegerEncoding, LinearEncoding
from lanelint.analysis.smt.lemmas import lemmas_for
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms import nodes as terms
from lanelint.analysis.terms.nodes import Pool, Role, Term, bounds
from lanelint.analysis.terms.rewriting import Rewriter, WrapResolver
from lanelint.model.scalars import INT, SIGNED, UINT, UNSIGNED

SYMBOLS = {
    "lane": (Role.LOCAL_ID, 0, 63),
    "trip": (Role.TRIP, 0, 5),
    "size": (Role.ARGUMENT, 1, 300),
    "shift": (Role.ARGUMENT, -40, 40),
}


class Undefined(Exception):
    pass


def quotient(a, b):
    if b == 0:
        raise Undefined
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def positive(number):
    if number <= 0:
        raise Undefined
    return number


def wrapping(type_):
    return lambda a: integers.wrap(a, type_), lambda a: (a - type_.lowest) % (1 << type_.bits) + type_.lowest


# Each operation on terms, and on numbers.
UNARY = {f"({type_})": wrapping(type_) for type_ in (SIGNED[1], UNSIGNED[1], INT, UINT)}
BINARY = {
    "+": (terms.add, operator.add),
    "-": (terms.sub, operator.sub),
    "*": (terms.mul, operator.mul),
    "div": (integers.div, lambda a, b: a // positive(b)),
    "mod": (integers.mod, lambda a, b: a % positive(b)),
    "/": (integers.quot, quotient),
    "%": (integers.rem, lambda a, b: a - b * quotient(a, b)),
    "&": (integers.bit_and, operator.and_),
    "|": (integers.bit_or, operator.or_),
    "^": (integers.bit_xor, operator.xor),
    "min": (logic.minimum, min),
    "max": (logic.maximum, max),
    "<<": (lambda a, b: terms.mul(a, integers.power(integers.mod(b, 4))), lambda a, b: a << b % 4),
    ">>": (lambda a, b: integers.div(a, integers.power(integers.mod(b, 4))), lambda a, b: a >> b % 4),
    "low bits": (
        lambda a, b: integers.bit_and(a, terms.sub(integers.power(integers.mod(b, 4)), 1)),
        lambda a, b: a % (1 << b % 4),
    ),
    "<": (lambda a, b: logic.as_number(logic.lt(a, b)), lambda a, b: int(a < b)),
    "!=": (lambda a, b: logic.as_number(logic.ne(a, b)), lambda a, b: int(a != b)),
    "lesser": (lambda a, b: logic.ite(logic.lt(a, b), a, b), min),
}
TERNARY = {
    "?:": (lambda a, b, c: logic.ite(logic.le(a, 3), b, c), lambda a, b, c: b if a <= 3 else c),
    "between": (
        lambda a, b, c: logic.as_number(logic.all_of([logic.le(a, b), logic.lt(b, c)])),
        lambda a, b, c: int(a <= b < c),
    ),
    "neither": (
        lambda a, b, c: logic.as_number(logic.negate(logic.any_of([logic.eq(a, b), logic.lt(b, c)]))),
        lambda a, b, c: int(not (a == b or b < c)),
    ),
    "mad": (lambda a, b, c: terms.add(terms.mul(a, b), c), lambda a, b, c: a * b + c),
}
OPERATIONS = UNARY | BINARY | TERNARY
CONSTANTS = [-256, -8, -3, -1, 0, 1, 2, 3, 4, 6, 7, 8, 12, 16, 31, 64, 255, 256, 0xFFFFFFFC]


def random_tree(random, depth):
    if depth == 0 or random.random() < 0.15:
        return random.choice(list(SYMBOLS) if random.random() < 0.55 else CONSTANTS)
    name = random.choice(list(OPERATIONS))
    arity = 1 if name in UNARY else 2 if name in BINARY else 3
    return name, *(random_tree(random, depth - 1) for _ in range(arity))


def fold(tree, leaves, side):
    if isinstance(tree, tuple):
        return OPERATIONS[tree[0]][side](*(fold(each, leaves, side) for each in tree[1:]))
    return leaves.get(tree, tree)


@st.composite
def samples(draw):
    """An expression, values for its symbols, and its value."""
    random = draw(st.randoms(use_true_random=True))
    tree = random_tree(random, 3)
    values = {
        name: random.choice([low, high, *[random.randint(low, high)] * 3]) for name, (_, low, high) in SYMBOLS.items()
    }
    try:
        return tree, values, fold(tree, values, 1)
    except Undefined:
        assume(False)


def build(tree, values):
    pool = Pool(100_000)
    symbols = {name: pool.symbol(name, *details) for name, details in SYMBOLS.items()}
    return fold(tree, symbols, 0), {symbols[name]: value for name, value in values.items()}


@seeded(1500)
@given(samples())
def test_a_term_has_its_value_and_keeps_within_its_bounds(sample):
    tree, values, expected = sample
    term, point = build(tree, values)
    assert Rewriter(point)(term) == expected
    for symbol, value in point.items():
        assert bounds(term)[0] <= expected <= bounds(term)[1]
        term = Rewriter({symbol: value})(term)
    assert term == expected


@seeded(600)
@given(samples())
def test_resolving_wraps_changes_no_value_unless_it_says_so(sample):
    tree, values, expected = sample
    term, point = build(tree, values)
    resolver = WrapResolver()
    resolved = resolver(term)
    assume(not resolver.assumed)
    assert Rewriter(point)(resolved) == expected


@seeded(400)
@given(samples())
def test_lemmas_hold(sample):
    tree, values, expected = sample
    term, point = build(tree, values)
    assume(isinstance(term, Term))
    at_point = Rewriter(point)
    assert all(at_point.condition(lemma) is True for lemma in lemmas_for(logic.le(term, expected)))


def is_satisfiable(encoding, conditions):
    for condition in conditions:
        encoding.require(condition)
    solver = z3.SimpleSolver()
    solver.from_string(encoding.script())
    return {"sat": True, "unsat": False}[str(solver.check())]


@pytest.mark.parametrize("kind", [IntegerEncoding, LinearEncoding, BitEncoding])
@seeded(150)
@given(samples())
def test_an_encoding_allows_the_true_value_and_an_exact_one_no_other(kind, sample):
    tree, values, expected = sample
    term, point = build(tree, values)
    pinned = [logic.eq(*each) for each in point.items()]
    right, wrong = [*pinned, logic.eq(term, expected)], [*pinned, logic.ne(term, expected)]
    first, second = (BitEncoding.fitting(right) if kind is BitEncoding else kind() for _ in range(2))
    assume(first is not None)
    assert is_satisfiable(first, right)
    if kind is not LinearEncoding and first.is_exact:
        assert not is_satisfiable(second, wrong)
