"""The meaning of every IR operation, stated once, in NumPy.

The replay runs these functions on arrays; the front ends and the analysis fold constants with them.
Callers silence NumPy's floating-point warnings, since overflow and NaN are ordinary results here.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from lanelint.model.scalars import UNSIGNED, Scalar, Values

Function: TypeAlias = Callable[..., Values]


def _unsigned(x: Values) -> Values:
    return x.astype(UNSIGNED[x.dtype.itemsize].dtype)


def _bits_reversed(x: Values) -> Values:
    bits, width = _unsigned(x), 8 * x.dtype.itemsize
    return sum((bits >> at & 1) << width - 1 - at for at in range(width))


def _divide_signed(a: Values, b: Values) -> Values:
    floor = a // b
    return floor + ((floor * b != a) & ((a ^ b) < 0) & (b != 0))


def _leading_zeros(x: Values) -> Values:
    bits = _unsigned(x)
    for step in (1, 2, 4, 8, 16, 32)[: 2 + x.dtype.itemsize.bit_length()]:
        bits = bits | bits >> step
    return np.bitwise_count(~bits)


def _multiply_high(a: Values, b: Values) -> Values:
    if a.dtype.itemsize < 8:
        wide = np.int64 if a.dtype.kind == "i" else np.uint64
        return a.astype(wide) * b.astype(wide) >> 8 * a.dtype.itemsize
    return _exactly(lambda x, y: x * y >> 64, a, b)


def _exactly(function: Callable[..., int], *operands: Values) -> Values:
    """Apply `function` to unbounded integers, and saturate the result."""
    limits = np.iinfo(operands[0].dtype)

    def saturated(*numbers: int) -> int:
        return min(max(function(*map(int, numbers)), limits.min), limits.max)

    return np.vectorize(saturated, otypes=[operands[0].dtype])(*operands)


def _saturating(function: Function) -> Function:
    def saturate(*operands: Values) -> Values:
        if operands[0].dtype.itemsize == 8 or (len(operands) == 3 and operands[0].dtype == np.uint32):
            return _exactly(function, *operands)
        limits = np.iinfo(operands[0].dtype)
        return np.clip(function(*(x.astype(np.int64) for x in operands)), limits.min, limits.max)

    return saturate


def _from_math(function: Callable[..., float]) -> Function:
    def total(*numbers: float) -> float:
        try:
            return function(*numbers)
        except OverflowError:
            return math.inf
        except ValueError:
            return math.nan

    return np.vectorize(total, otypes=[np.float64])


def _wide(x: Values) -> Values:
    return x.astype(np.float64)


def _root(x: Values, n: Values) -> Values:
    magnitude = np.abs(_wide(x)) ** (1.0 / n)
    return np.where(n == 0, np.nan, np.where(n & 1, np.copysign(magnitude, x), np.where(x < 0, np.nan, magnitude)))


def _sinpi(x: Values) -> Values:
    """Exactly zero at whole numbers, which the rounded value of pi would miss."""
    return np.where(np.fmod(x, 1) == 0, np.copysign(0, x), np.sin(np.fmod(_wide(x), 2) * np.pi))


def _cospi(x: Values) -> Values:
    return np.where(np.abs(np.fmod(x, 1)) == 0.5, 0, np.cos(np.fmod(_wide(x), 2) * np.pi))


def _round_to_bfloat(x: Values) -> Values:
    """The upper half of a float's bits, rounded to the nearest even number."""
    bits = x.view(np.uint32)
    return np.where(np.isnan(x), bits >> 16 | 0x40, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)


def _by_magnitude(prefer: Function, tie: Function) -> Function:
    return lambda x, y: np.where(prefer(abs(x), abs(y)), x, np.where(prefer(abs(y), abs(x)), y, tie(x, y)))


_remainder = _from_math(math.remainder)

# These already give the result's type.
EXACT: dict[str, Function] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "rem": np.fmod,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "min": np.fmin,
    "max": np.fmax,
    "select": np.where,
}

INTEGER: dict[str, Function] = {
    "add_sat": _saturating(operator.add),
    "sub_sat": _saturating(operator.sub),
    "mad_sat": _saturating(lambda a, b, c: a * b + c),
    "mul_hi": _multiply_high,
    "clz": _leading_zeros,
    "ctz": lambda x: np.bitwise_count(~_unsigned(x) & _unsigned(x) - 1),
    "popcount": lambda x: np.bitwise_count(_unsigned(x)),
    "bit_reverse": _bits_reversed,
}

UNARY_MATH: dict[str, Function] = {
    "acos": np.arccos,
    "acosh": np.arccosh,
    "acospi": lambda x: np.arccos(x) / np.pi,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "asinpi": lambda x: np.arcsin(x) / np.pi,
    "atan": np.arctan,
    "atanh": np.arctanh,
    "atanpi": lambda x: np.arctan(x) / np.pi,
    "cbrt": np.cbrt,
    "ceil": np.ceil,
    "cos": np.cos,
    "cosh": np.cosh,
    "cospi": _cospi,
    "degrees": np.degrees,
    "erf": _from_math(math.erf),
    "erfc": _from_math(math.erfc),
    "exp": np.exp,
    "exp10": lambda x: 10.0 ** _wide(x),
    "exp2": np.exp2,
    "expm1": np.expm1,
    "fabs": np.abs,
    "floor": np.floor,
    "lgamma": _from_math(lambda x: math.inf if x <= 0 and x % 1 == 0 else math.lgamma(x)),
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "logb": lambda x: np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log(np.abs(x))),
    "radians": np.radians,
    "recip": lambda x: 1 / x,
    "rint": np.rint,
    "round": lambda x: np.trunc(x) + np.copysign(np.abs(x - np.trunc(x)) >= 0.5, x),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sign": lambda x: np.where(np.isnan(x), 0, np.where(x == 0, x, np.sign(x))),
    "sin": np.sin,
    "sinh": np.sinh,
    "sinpi": _sinpi,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
    "tanpi": lambda x: _sinpi(x) / _cospi(x),
    "tgamma": _from_math(lambda x: math.copysign(math.inf, x) if x == 0 else math.gamma(x)),
    "trunc": np.trunc,
}

BINARY_MATH: dict[str, Function] = {
    "atan2": np.arctan2,
    "atan2pi": lambda y, x: np.arctan2(y, x) / np.pi,
    "copysign": np.copysign,
    "fdim": lambda x, y: np.where(x <= y, 0, x - y),
    "fmod": np.fmod,
    "hypot": np.hypot,
    "maxmag": _by_magnitude(operator.gt, np.fmax),
    "minmag": _by_magnitude(operator.lt, np.fmin),
    "nextafter": np.nextafter,
    "pow": np.power,
    "powr": lambda x, y: np.exp(y * np.log(_wide(x))),
    "remainder": _remainder,
}

FLOAT_TESTS: dict[str, Function] = {
    "isfinite": np.isfinite,
    "isinf": np.isinf,
    "isnan": np.isnan,
    "isnormal": lambda x: np.isfinite(x) & (np.abs(x) >= np.finfo(x.dtype).smallest_normal),
    "signbit": np.signbit,
}

_OTHER_MATH: dict[str, Function] = {
    "fma": lambda a, b, c: a.astype(np.longdouble if a.dtype == np.float64 else np.float64) * b + c,
    "to_bfloat": _round_to_bfloat,
    "ldexp": np.ldexp,
    "pown": lambda x, n: _wide(x) ** n,
    "rootn": _root,
    "mantissa": lambda x: np.frexp(x)[0],
    "exponent": lambda x: np.frexp(x)[1],
    "ilogb": lambda x: np.where(x == 0, -(2**31), np.where(np.isfinite(x), np.frexp(x)[1] - 1, 2**31 - 1)),
    "quotient": lambda x, y: np.fmod(np.nan_to_num(np.rint((_wide(x) - _remainder(x, y)) / y)), 128),
    "gamma_sign": lambda x: np.where((x < 0) & (np.floor(x) % 2 == 1), -1, 1),
}

_CONVERTED = INTEGER | UNARY_MATH | BINARY_MATH | FLOAT_TESTS | _OTHER_MATH


def _saturate(x: Values, result: Scalar) -> Values:
    lowest, highest = result.of(result.lowest), result.of(result.highest)
    if x.dtype.kind == "f":
        x = np.where(np.isnan(x), 0, _wide(x))
    return np.where(x <= result.lowest, lowest, np.where(x >= result.highest, highest, x.astype(result.dtype)))


def _round_toward(x: Values, result: Scalar, direction: str) -> Values:
    """Convert to a float, rounding up (p), down (n) or toward zero (z)."""
    nearest = x.astype(result.dtype)
    exact, got = x.astype(np.longdouble), nearest.astype(np.longdouble)
    wrong = {"p": got < exact, "n": got > exact, "z": np.abs(got) > np.abs(exact)}[direction]
    toward = result.of({"p": math.inf, "n": -math.inf, "z": 0}[direction])
    return np.where(wrong, np.nextafter(nearest, toward), nearest)


@cache
def meaning(operation: str, result: Scalar) -> Function:
    """The function that computes `operation` with a result of the given type."""
    dtype = result.dtype
    if operation in EXACT:
        return EXACT[operation]
    match operation:
        case "div" if result.is_float:
            return operator.truediv
        case "div":
            return operator.floordiv if result.kind == "unsigned" else _divide_signed
        case "convert":
            return lambda x: x.astype(dtype, copy=False)
        case "bitcast":
            return lambda x: x.view(dtype)
        case "convert_sat":
            return lambda x: _saturate(x, result)
        case "convert_rtp" | "convert_rtn" | "convert_rtz":
            return lambda x: _round_toward(x, result, operation[-1])
        case _:
            function = _CONVERTED[operation]
            return lambda *operands: np.asarray(function(*operands)).astype(dtype, copy=False)


# Python's own integers give these as NumPy does, and ten times sooner.
_ON_INTEGERS = {name: EXACT[name] for name in ("add", "sub", "mul", "neg", "and", "or", "xor")} | {"convert": int}


def fold(operation: str, result: Scalar, operands: Sequence[tuple[float, Scalar]]) -> float:
    """`operation` on constants, as a Python number."""
    if result.is_integer and operation in _ON_INTEGERS and operands[0][1].is_integer:
        return result.wrap(_ON_INTEGERS[operation](*[int(value) for value, _ in operands]))
    with np.errstate(all="ignore"):
        number = meaning(operation, result)(*(type_.of(value) for value, type_ in operands)).item()
    return float(number) if result.is_float else int(number)
