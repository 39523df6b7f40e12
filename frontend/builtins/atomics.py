"""The atomic functions of OpenCL 1.x and 2.x."""

from __future__ import annotations

from lanelint.frontend.builtins.common import Builtin, Call
from lanelint.frontend.builtins.synchronization import is_sequential_at, order_at, scope_at
from lanelint.frontend.lowering.builder import apply, bitcast, const, negate, truth
from lanelint.frontend.lowering.values import NOTHING, Value, read, scalar, write
from lanelint.model import ir
from lanelint.model.scalars import UNSIGNED, Scalar

_OPERATIONS = "add|sub|min|max|and|or|xor"
_LEGACY_NAMES = {"inc": "add", "dec": "sub", "xchg": "exchange", "cmpxchg": "compare_exchange"}


def _type(call: Call) -> Scalar:
    type_ = call.pointee(0).type if call.arguments else None
    if not isinstance(type_, Scalar):
        call.fail("needs a pointer to a number")
    return type_


def _emit(
    call: Call,
    operation: str,
    operands: list[ir.Expr],
    order: tuple[bool, bool] = (False, False),
    scope: ir.Scope = ir.Scope.DEVICE,
    *,
    is_sequential: bool = False,
) -> ir.Var:
    type_, loads = _type(call), operation == "load"
    if type_.is_float and operation in ("and", "or", "xor"):
        call.fail(f"needs an integer, not `{type_}`")
    mode = ir.Mode.ATOMIC_READ if loads else ir.Mode.ATOMIC_WRITE
    access = ir.Access(mode, call.pointee(0).pointer, type_, 1, call.builder.site, scope=scope)
    target = ir.Var("", type_)
    call.builder.emit(
        ir.Atomic(target, operation, tuple(operands), access, order[0] and not loads, order[1], is_sequential)
    )
    return target


def _legacy(call: Call) -> Value:
    name, type_ = call.name.partition("_")[2], _type(call)
    call.expect({"inc": 1, "dec": 1, "cmpxchg": 3}.get(name, 2))
    operands = [call.scalar(at, type_) for at in range(1, len(call.arguments))] or [const(1, type_)]
    return scalar(_emit(call, _LEGACY_NAMES.get(name, name), operands))


def _ordered(call: Call, operation: str, operands: list[ir.Expr], plain: int, orders: int = 1) -> ir.Var:
    """`plain` is the number of arguments before the memory orders."""
    counts = (plain + orders, plain + orders + 1) if call.name.endswith("_explicit") else (plain,)
    call.expect(*counts)
    order, scope = order_at(call, plain), scope_at(call, plain + orders, ir.Scope.DEVICE)
    return _emit(call, operation, operands, order, scope, is_sequential=is_sequential_at(call, plain))


def _with_operand(call: Call) -> Value:
    name = call.name.removesuffix("_explicit").rpartition("_")[2]
    call.expect(2, 3, 4)
    old = _ordered(call, name, [call.scalar(1, _type(call))], 2)
    return NOTHING if name == "store" else scalar(old)


def _compare_exchange(call: Call) -> Value:
    call.expect(3, 5, 6)
    type_, place = _type(call), call.pointee(1)
    if place.type is not type_:
        call.fail(f"needs a pointer to `{type_}` as argument 2")
    expected = read(call.builder, place).only
    old = _ordered(call, "compare_exchange", [expected, call.scalar(2, type_)], 3, orders=2)
    bits = UNSIGNED[type_.size]
    succeeded = call.builder.snapshot(apply("eq", bitcast(old, bits), bitcast(expected, bits)))
    with call.builder.when(negate(succeeded)):
        write(call.builder, place, scalar(old))
    return scalar(succeeded)


def _flag(call: Call) -> Value:
    sets = "test_and_set" in call.name
    old = _ordered(call, "exchange" if sets else "store", [const(sets, _type(call))], 1)
    return scalar(truth(old)) if sets else NOTHING


def _init(call: Call) -> Value:
    call.expect(2)
    write(call.builder, call.pointee(0), scalar(call.scalar(1, _type(call))))
    return NOTHING


BUILTINS: dict[str, Builtin] = {
    rf"atom(ic)?_({_OPERATIONS}|inc|dec|xchg|cmpxchg)": _legacy,
    rf"atomic_(fetch_({_OPERATIONS})|exchange|store)(_explicit)?": _with_operand,
    r"atomic_load(_explicit)?": lambda call: scalar(_ordered(call, "load", [], 1)),
    r"atomic_compare_exchange_(strong|weak)(_explicit)?": _compare_exchange,
    r"atomic_flag_(test_and_set|clear)(_explicit)?": _flag,
    "atomic_init": _init,
}
