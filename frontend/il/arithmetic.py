"""What IL's arithmetic does to one component. A register holds bits, and a true comparison sets them all."""

from __future__ import annotations

from collections.abc import Callable

from lanelint.frontend.lowering.builder import apply, bitcast, const, convert, select, truth
from lanelint.model import ir
from lanelint.model.scalars import FLOAT, INT, UINT, Scalar

_TYPES = {"i": INT, "u": UINT, "": FLOAT}
# These give values that are not modelled.
UNMODELLED = frozenset(
    [
        "abs",
        "acos",
        "asin",
        "atan",
        "clamp",
        "cmp",
        "colorclamp",
        "cos",
        "cos_vec",
        "crs",
        "d2f",
        "dadd",
        "ddiv",
        "deq",
        "dfrac",
        "dfrexp",
        "dge",
        "dldexp",
        "dlt",
        "dmad",
        "dmul",
        "dne",
        "dist",
        "dp2",
        "dp3",
        "dp4",
        "dst",
        "dsx",
        "dsy",
        "exn",
        "exp",
        "exp_vec",
        "f2d",
        "flr",
        "frc",
        "fwidth",
        "imul_high",
        "len",
        "ln",
        "log",
        "log_vec",
        "lrp",
        "mod",
        "nrm",
        "pireduce",
        "pow",
        "rcp",
        "reflect",
        "rnd",
        "round_nearest",
        "round_neginf",
        "round_plusinf",
        "round_z",
        "rsq",
        "rsq_vec",
        "sgn",
        "sin",
        "sin_vec",
        "sincos",
        "sqrt",
        "sqrt_vec",
        "tan",
        "trc",
        "umul_high",
    ]
)


def _typed(operation: str, type_: Scalar) -> Callable[[ir.Expr, ir.Expr], ir.Expr]:
    return lambda left, right: bitcast(apply(operation, bitcast(left, type_), bitcast(right, type_)), UINT)


def compared(relation: str, left: ir.Expr, right: ir.Expr, type_: Scalar) -> ir.Expr:
    left, right = bitcast(left, type_), bitcast(right, type_)
    return apply(f"l{relation[1]}", right, left) if relation in ("gt", "ge") else apply(relation, left, right)


def _comparison(relation: str, type_: Scalar) -> Callable[[ir.Expr, ir.Expr], ir.Expr]:
    return lambda left, right: select(compared(relation, left, right, type_), const(-1, UINT), const(0, UINT))


def _shift(operation: str, type_: Scalar) -> Callable[[ir.Expr, ir.Expr], ir.Expr]:
    return lambda value, by: _typed(operation, type_)(value, apply("and", by, const(31, UINT)))


def _multiply_add(type_: Scalar) -> Callable[[ir.Expr, ir.Expr, ir.Expr], ir.Expr]:
    return lambda left, right, addend: _typed("add", type_)(_typed("mul", type_)(left, right), addend)


# By opcode and number of sources.
OPERATIONS: dict[tuple[str, int], Callable[..., ir.Expr]] = {
    ("mov", 1): lambda value: value,
    ("inot", 1): lambda value: apply("not", value),
    ("inegate", 1): lambda value: apply("neg", value),
    ("cmov_logical", 3): lambda test, chosen, other: select(truth(test), chosen, other),
    ("ishl", 2): _shift("shl", UINT),
    ("ishr", 2): _shift("shr", INT),
    ("ushr", 2): _shift("shr", UINT),
    ("and", 2): _typed("and", UINT),
    ("udiv", 2): _typed("div", UINT),
    ("umod", 2): _typed("rem", UINT),
    ("sub", 2): _typed("sub", FLOAT),
    ("div", 2): _typed("div", FLOAT),
    ("itof", 1): lambda value: bitcast(convert(bitcast(value, INT), FLOAT), UINT),
    ("utof", 1): lambda value: bitcast(convert(value, FLOAT), UINT),
    ("ftoi", 1): lambda value: bitcast(convert(bitcast(value, FLOAT), INT), UINT),
    ("ftou", 1): lambda value: convert(bitcast(value, FLOAT), UINT),
    **{(f"i{name}", 2): _typed(name, UINT) for name in ("and", "or", "xor")},
    **{(f"{prefix}mad", 3): _multiply_add(type_) for prefix, type_ in _TYPES.items()},
    **{
        (prefix + name, 2): _typed(name, type_)
        for prefix, type_ in _TYPES.items()
        for name in ("add", "mul", "min", "max")
    },
    **{
        (prefix + name, 2): _comparison(name, type_)
        for prefix, type_ in _TYPES.items()
        for name in ("eq", "ne", "lt", "ge")
    },
}
