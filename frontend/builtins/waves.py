"""Exchanges among those lanes of a wave that are present. Nobody waits, and no memory is ordered."""

from __future__ import annotations

from lanelint.frontend.lowering.builder import Builder, apply, const, convert, select
from lanelint.frontend.lowering.values import Value
from lanelint.model import ir
from lanelint.model.scalars import UINT, ULONG, Scalar


def wave_size() -> ir.Expr:
    return convert(ir.Query(ir.Ask.WAVE_SIZE), UINT)


def lane() -> ir.Expr:
    return convert(apply("rem", ir.Query(ir.Ask.LINEAR_ID), ir.Query(ir.Ask.WAVE_SIZE)), UINT)


def combine(builder: Builder, pattern: str, operation: str, value: ir.Expr, cluster: int | None = None) -> ir.Var:
    target = ir.Var("", value.type)
    builder.emit(ir.Collective(target, ir.Scope.WAVE, pattern, operation, value, cluster=cluster))
    return target


def shuffle(builder: Builder, value: Value, source: ir.Expr, operation: str = "") -> Value:
    source = builder.shared(convert(source, ULONG))
    targets = tuple(ir.Var("", part.type) for part in value.parts)
    for target, part in zip(targets, value.parts, strict=True):
        builder.emit(ir.Collective(target, ir.Scope.WAVE, "shuffle", operation, part, source))
    return Value(value.type, targets)


def first_lane(builder: Builder) -> ir.Var:
    return combine(builder, "reduce", "min", lane())


def of_first_lane(builder: Builder, value: Value) -> Value:
    return shuffle(builder, value, first_lane(builder), "first")


def lanes_below(end: ir.Expr, word: Scalar, start: int = 0) -> ir.Expr:
    """One word of the mask of all lanes before `end`. Its lowest bit is lane `start`."""
    count = apply("sub", apply("max", end, const(start, UINT)), const(start, UINT))
    some = apply("sub", apply("shl", const(1, word), _shift(count, word)), const(1, word))
    return select(apply("lt", count, const(word.bits, UINT)), some, const(-1, word))


def ballot(builder: Builder, holds: ir.Expr, word: Scalar, start: int = 0) -> ir.Var:
    """One word of the mask of the lanes for which `holds`. Its lowest bit is lane `start`."""
    is_inside = apply("eq", apply("div", lane(), const(word.bits, UINT)), const(start // word.bits, UINT))
    bit = apply("shl", convert(apply("and", holds, is_inside), word), _shift(lane(), word))
    return combine(builder, "reduce", "or", bit)


def has_bit(mask: ir.Expr, position: ir.Expr) -> ir.Expr:
    """`position` counts modulo the mask's width."""
    bit = apply("and", apply("shr", mask, _shift(position, mask.type)), const(1, mask.type))
    return apply("ne", bit, const(0, mask.type))


def _shift(count: ir.Expr, word: Scalar) -> ir.Expr:
    return convert(apply("rem", count, const(word.bits, UINT)), word)
