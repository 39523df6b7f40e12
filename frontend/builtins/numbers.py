"""The integer, math, common, geometric and relational built-ins."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from lanelint.frontend.builtins.common import Builtin, Call, top_bit
from lanelint.frontend.lowering.arithmetic import cast, common_type, truth_value
from lanelint.frontend.lowering.builder import apply, bitcast, const, convert, negate, select, truth
from lanelint.frontend.lowering.c_types import Vector, with_element
from lanelint.frontend.lowering.values import Value, scalar, vector_of, write
from lanelint.model.ir import Expr
from lanelint.model.operations import BINARY_MATH, FLOAT_TESTS, UNARY_MATH
from lanelint.model.scalars import BOOL, DOUBLE, FLOAT, HALF, INT, SIGNED, UINT, UNSIGNED

Formula: TypeAlias = Callable[..., Expr]


def _operation(name: str) -> Formula:
    return lambda *operands: apply(name, *operands)


add, sub, mul, div, low, high = map(_operation, ("add", "sub", "mul", "div", "min", "max"))


def _like(x: Expr, number: float) -> Expr:
    return const(number, x.type)


def _unsigned(x: Expr) -> Expr:
    return convert(x, UNSIGNED[x.type.size])


def _distance(x: Expr, y: Expr) -> Expr:
    return _unsigned(select(apply("lt", x, y), sub(y, x), sub(x, y)))


def _halving_add(carry: str) -> Formula:
    def formula(x: Expr, y: Expr) -> Expr:
        one = _like(x, 1)
        return add(add(apply("shr", x, one), apply("shr", y, one)), apply("and", apply(carry, x, y), one))

    return formula


def _rotate(x: Expr, by: Expr) -> Expr:
    bits = _unsigned(x)
    mask = _like(bits, x.type.bits - 1)
    left, right = apply("and", _unsigned(by), mask), apply("and", apply("neg", _unsigned(by)), mask)
    return convert(apply("or", apply("shl", bits, left), apply("shr", bits, right)), x.type)


def _bitselect(a: Expr, b: Expr, mask: Expr) -> Expr:
    x, y, m = (bitcast(each, UNSIGNED[a.type.size]) for each in (a, b, mask))
    return bitcast(apply("or", apply("and", x, apply("not", m)), apply("and", y, m)), a.type)


def _smoothstep(start: Expr, end: Expr, x: Expr) -> Expr:
    t = low(high(div(sub(x, start), sub(end, start)), _like(x, 0)), _like(x, 1))
    return mul(mul(t, t), sub(_like(x, 3), mul(_like(x, 2), t)))


def _lanewise(arity: int, formula: Formula, *, floats: bool | None) -> Builtin:
    def builtin(call: Call) -> Value:
        _, lanes = call.unified(call.expect(arity), floats=floats)
        return vector_of([formula(*operands) for operands in lanes])

    return builtin


def _test(arity: int, formula: Formula) -> Builtin:
    def builtin(call: Call) -> Value:
        type_, lanes = call.unified(call.expect(arity), floats=True)
        return truth_value(type_, [formula(*operands) for operands in lanes])

    return builtin


def _with_integer(call: Call) -> Value:
    x, n = call.expect(2)
    type_, lanes = call.unified([x], floats=True)
    counts = cast(call.builder, n, with_element(type_, INT)).parts
    return vector_of([apply(call.name, part, count) for (part,), count in zip(lanes, counts, strict=True)])


def _with_output(arity: int, result: Formula, output: Formula) -> Builtin:
    """A function that stores a second result through its last argument."""

    def builtin(call: Call) -> Value:
        _, lanes = call.unified(call.expect(arity + 1)[:arity], floats=True)
        results = [call.builder.snapshot(result(*operands)) for operands in lanes]
        place = call.pointee(arity)
        write(
            call.builder,
            place,
            cast(call.builder, vector_of([output(*operands) for operands in lanes]), place.type),
        )
        return vector_of(results)

    return builtin


def _fraction(x: Expr) -> Expr:
    below_one = float(np.nextafter(x.type.of(1), x.type.of(0)))
    fraction = _unless_infinite(x, sub(x, apply("floor", x)))
    return select(apply("lt", _like(x, below_one), fraction), _like(x, below_one), fraction)


def _fractional_part(x: Expr) -> Expr:
    return apply("copysign", _unless_infinite(x, sub(x, apply("trunc", x))), x)


def _unless_infinite(x: Expr, fraction: Expr) -> Expr:
    return select(apply("isinf", x, type=BOOL), apply("copysign", _like(x, 0), x), fraction)


def _nan(code: Expr) -> Expr:
    return const(math.nan, {2: HALF, 8: DOUBLE}.get(code.type.size, FLOAT))


def _as_int(name: str) -> Formula:
    return lambda *operands: apply(name, *operands, type=INT)


def _bool(name: str) -> Formula:
    return lambda x: apply(name, x, type=BOOL)


def _upsample(call: Call) -> Value:
    upper, _ = call.expect(2)
    half = call.unified([upper], floats=False)[1][0][0].type
    if half.size == 8:
        call.fail("has no wider type to give")
    wide = (SIGNED if half.kind == "signed" else UNSIGNED)[2 * half.size]

    def joined(top: Expr, bottom: Expr) -> Expr:
        shifted = apply("shl", convert(top, wide), const(half.bits, wide))
        return apply("or", shifted, convert(convert(bottom, UNSIGNED[half.size]), wide))

    return vector_of([joined(*pair) for pair in call.lanes(call.arguments)])


def _multiply_24(call: Call) -> Value:
    values = call.expect(2 if call.name == "mul24" else 3)
    type_ = common_type(call.builder, *(value.type for value in values))
    if not isinstance(type_, Vector) and type_.size > INT.size:
        type_ = UINT if type_.kind == "unsigned" else INT
    _, lanes = call.unified([cast(call.builder, value, type_) for value in values], floats=False)
    return vector_of([reduce(add, rest, mul(x, y)) for x, y, *rest in lanes])


def _sum(terms: Iterable[Expr]) -> Expr:
    return reduce(add, terms)


def _length(parts: Sequence[Expr]) -> Expr:
    return reduce(_operation("hypot"), parts[1:], apply("fabs", parts[0]))


def _geometric(call: Call) -> Value:
    name = call.name.removeprefix("fast_")
    _, lanes = call.unified(call.expect(1 if name in ("length", "normalize") else 2), floats=True)
    first = [operands[0] for operands in lanes]
    if name == "dot":
        return scalar(_sum(mul(*pair) for pair in lanes))
    if name == "distance":
        return scalar(_length([sub(*pair) for pair in lanes]))
    if name == "length":
        return scalar(_length(first))
    if name == "normalize":
        length = call.builder.shared(_length(first))
        return vector_of([select(truth(length), div(part, length), part) for part in first])
    if len(lanes) not in (3, 4):
        call.fail("needs vectors of three or four lanes")
    products = [sub(mul(lanes[i][0], lanes[j][1]), mul(lanes[j][0], lanes[i][1])) for i, j in ((1, 2), (2, 0), (0, 1))]
    return vector_of([*products, _like(first[0], 0)][: len(lanes)])


def _vote(call: Call) -> Value:
    _, lanes = call.unified(call.expect(1), floats=False)
    return truth_value(INT, [reduce(_operation("and" if call.name == "all" else "or"), (top_bit(x) for (x,) in lanes))])


def _select(call: Call) -> Value:
    a, b, choice = call.expect(3)
    type_, _ = call.unified([a, b])
    call.unified([choice], floats=False)
    test = top_bit if isinstance(choice.type, Vector) else truth
    if not isinstance(choice.type, Vector):
        choice = Value(choice.type, choice.parts * (type_.count if isinstance(type_, Vector) else 1))
    lanes = call.lanes([cast(call.builder, a, type_), cast(call.builder, b, type_), choice])
    return vector_of([select(test(c), y, x) for x, y, c in lanes])


def _shuffle(call: Call) -> Value:
    *sources, mask = call.expect(2 if call.name == "shuffle" else 3)
    pool = [part for column in zip(*call.unified(sources)[1], strict=True) for part in column]
    results = []
    for (position,) in call.unified([mask], floats=False)[1]:
        wanted = call.builder.shared(apply("and", position, _like(position, len(pool) - 1)))
        result = pool[0]
        for at, part in enumerate(pool[1:], 1):
            result = select(apply("eq", wanted, _like(wanted, at)), part, result)
        results.append(result)
    return vector_of(results)


def _spellings(name: str) -> str:
    return f"{name}|native_{name}|half_{name}"


_lt, _le, _eq, _ne, _or = map(_operation, ("lt", "le", "eq", "ne", "or"))

BUILTINS: dict[str, Builtin] = {
    "min": _lanewise(2, low, floats=None),
    "max": _lanewise(2, high, floats=None),
    "clamp": _lanewise(3, lambda x, least, most: low(high(x, least), most), floats=None),
    "abs": _lanewise(1, lambda x: apply("fabs", x) if x.type.is_float else _distance(x, _like(x, 0)), floats=None),
    "abs_diff": _lanewise(2, _distance, floats=False),
    "mul24|mad24": _multiply_24,
    "hadd": _lanewise(2, _halving_add("and"), floats=False),
    "rhadd": _lanewise(2, _halving_add("or"), floats=False),
    "rotate": _lanewise(2, _rotate, floats=False),
    "mad_hi": _lanewise(3, lambda a, b, c: add(apply("mul_hi", a, b), c), floats=False),
    "mad_sat": _lanewise(3, _operation("mad_sat"), floats=False),
    "upsample": _upsample,
    **{name: _lanewise(1, _operation(name), floats=False) for name in ("clz", "ctz", "popcount", "bit_reverse")},
    **{name: _lanewise(2, _operation(name), floats=False) for name in ("add_sat", "sub_sat", "mul_hi")},
    **{_spellings(name): _lanewise(1, _operation(name), floats=True) for name in UNARY_MATH},
    **{_spellings(name): _lanewise(2, _operation(name), floats=True) for name in BINARY_MATH},
    "native_divide|half_divide": _lanewise(2, div, floats=True),
    "fmin": _lanewise(2, low, floats=True),
    "fmax": _lanewise(2, high, floats=True),
    "fma": _lanewise(3, _operation("fma"), floats=True),
    "mad": _lanewise(3, lambda a, b, c: add(mul(a, b), c), floats=True),
    "mix": _lanewise(3, lambda x, y, t: add(x, mul(sub(y, x), t)), floats=True),
    "step": _lanewise(2, lambda edge, x: select(_lt(x, edge), _like(x, 0), _like(x, 1)), floats=True),
    "smoothstep": _lanewise(3, _smoothstep, floats=True),
    "ilogb": _lanewise(1, _as_int("ilogb"), floats=True),
    "nan": _lanewise(1, _nan, floats=False),
    "ldexp|pown|rootn": _with_integer,
    "fract": _with_output(1, _fraction, _operation("floor")),
    "frexp": _with_output(1, _operation("mantissa"), _as_int("exponent")),
    "lgamma_r": _with_output(1, _operation("lgamma"), _as_int("gamma_sign")),
    "modf": _with_output(1, _fractional_part, _operation("trunc")),
    "remquo": _with_output(2, _operation("remainder"), _as_int("quotient")),
    "sincos": _with_output(1, _operation("sin"), _operation("cos")),
    "dot|cross|length|distance|normalize|fast_length|fast_distance|fast_normalize": _geometric,
    **{name: _test(1, _bool(name)) for name in FLOAT_TESTS},
    "isequal": _test(2, _eq),
    "isnotequal": _test(2, _ne),
    "isless": _test(2, _lt),
    "islessequal": _test(2, _le),
    "isgreater": _test(2, lambda x, y: _lt(y, x)),
    "isgreaterequal": _test(2, lambda x, y: _le(y, x)),
    "islessgreater": _test(2, lambda x, y: _or(_lt(x, y), _lt(y, x))),
    "isordered": _test(2, lambda x, y: negate(_or(_ne(x, x), _ne(y, y)))),
    "isunordered": _test(2, lambda x, y: _or(_ne(x, x), _ne(y, y))),
    "any|all": _vote,
    "bitselect": _lanewise(3, _bitselect, floats=None),
    "select": _select,
    "shuffle|shuffle2": _shuffle,
}
