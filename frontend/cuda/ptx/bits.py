"""The instructions that move bits and bytes about. Kernels unpack indices with them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from lanelint.frontend.cuda.ptx.operands import Ptx
from lanelint.frontend.lowering.builder import apply, convert, select
from lanelint.model import ir
from lanelint.model.scalars import UINT, ULONG, Scalar


def _number(value: int, type_: Scalar = UINT) -> ir.Expr:
    return ir.Const(value, type_)


def _shift(name: str, value: ir.Expr, by: ir.Expr) -> ir.Expr:
    """Unlike C's, it may move every bit out."""
    type_ = value.type
    is_within = apply("lt", by, _number(type_.bits))
    if name == "shr" and type_.kind == "signed":
        return apply(name, value, convert(select(is_within, by, _number(type_.bits - 1)), type_))
    return select(is_within, apply(name, value, convert(by, type_)), _number(0, type_))


def _low_byte(value: ir.Expr) -> ir.Expr:
    return apply("and", value, _number(0xFF))


def _ones(length: ir.Expr, type_: Scalar) -> ir.Expr:
    return apply("sub", _shift("shl", _number(1, type_), _low_byte(length)), _number(1, type_))


def _extract(value: ir.Expr, start: ir.Expr, length: ir.Expr) -> ir.Expr | None:
    if value.type.kind == "signed":
        return None
    return apply("and", _shift("shr", value, _low_byte(start)), _ones(length, value.type))


def _insert(field: ir.Expr, into: ir.Expr, start: ir.Expr, length: ir.Expr) -> ir.Expr:
    mask = _shift("shl", _ones(length, into.type), _low_byte(start))
    moved = apply("and", _shift("shl", field, _low_byte(start)), mask)
    return apply("or", apply("and", into, apply("not", mask)), moved)


def _joined(low: ir.Expr, high: ir.Expr) -> ir.Expr:
    return apply("or", apply("shl", convert(high, ULONG), _number(32, ULONG)), convert(low, ULONG))


def _permute(low: ir.Expr, high: ir.Expr, choices: ir.Expr) -> ir.Expr:
    """Each nibble picks a byte, and its top bit asks for that byte's sign instead."""

    def byte(at: int) -> ir.Expr:
        nibble = apply("shr", choices, _number(4 * at))
        start = convert(apply("mul", apply("and", nibble, _number(7)), _number(8)), ULONG)
        picked = _low_byte(convert(apply("shr", _joined(low, high), start), UINT))
        sign = apply("mul", apply("shr", picked, _number(7)), _number(0xFF))
        chosen = select(apply("eq", apply("and", nibble, _number(8)), _number(0)), picked, sign)
        return apply("shl", chosen, _number(8 * at))

    return reduce(partial(apply, "or"), map(byte, range(4)))


def _by_table(a: ir.Expr, b: ir.Expr, c: ir.Expr, table: ir.Expr) -> ir.Expr | None:
    if not isinstance(table, ir.Const):
        return None

    def row(number: int) -> ir.Expr:
        literals = (each if number & bit else apply("not", each) for each, bit in ((a, 4), (b, 2), (c, 1)))
        return reduce(partial(apply, "and"), literals)

    rows = (row(number) for number in range(8) if int(table.value) >> number & 1)
    return reduce(partial(apply, "or"), rows, _number(0))


def _funnel(name: str, is_clamped: bool, low: ir.Expr, high: ir.Expr, by: ir.Expr) -> ir.Expr:
    by = apply("min", by, _number(32)) if is_clamped else apply("and", by, _number(31))
    moved = apply(name, _joined(low, high), convert(by, ULONG))
    return convert(apply("shr", moved, _number(32, ULONG)) if name == "shl" else moved, UINT)


# Each with its operands: `v` has the instruction's type, and `n` is a count of 32 bits.
BIT_INSTRUCTIONS: dict[str, tuple[str, Callable[..., ir.Expr | None]]] = {
    "shl": ("vn", partial(_shift, "shl")),
    "shr": ("vn", partial(_shift, "shr")),
    "bfe": ("vnn", _extract),
    "bfi": ("vvnn", _insert),
    "prmt": ("nnn", _permute),
    "lop3": ("nnnn", _by_table),
    "shf.l.wrap": ("nnn", partial(_funnel, "shl", False)),
    "shf.l.clamp": ("nnn", partial(_funnel, "shl", True)),
    "shf.r.wrap": ("nnn", partial(_funnel, "shr", False)),
    "shf.r.clamp": ("nnn", partial(_funnel, "shr", True)),
    "popc": ("v", lambda value: convert(apply("popcount", value), UINT)),
    "brev": ("v", partial(apply, "bit_reverse")),
    "clz": ("v", lambda value: convert(apply("clz", value), UINT)),
}


def bit_result(ptx: Ptx, name: str, type_: Scalar, operands: Sequence[str]) -> ir.Expr | None:
    kinds, result = BIT_INSTRUCTIONS[name]
    if len(operands) != len(kinds):
        return None
    return result(*(ptx.get(word, type_ if kind == "v" else UINT) for word, kind in zip(operands, kinds, strict=True)))
