"""clang's built-ins for AMD GPUs that touch only registers. Most give unknown values."""

from __future__ import annotations

from lanelint.frontend.builtins import waves
from lanelint.frontend.builtins.amd_catalogue import PREFIX, signatures
from lanelint.frontend.builtins.common import Builtin, Call
from lanelint.frontend.lowering.builder import apply, const, convert, select, truth
from lanelint.frontend.lowering.values import NOTHING, Value, read, registers, scalar, write
from lanelint.frontend.stubs.effects import unknown_value
from lanelint.model import ir
from lanelint.model.scalars import BOOL, INT, SIGNED, UINT, ULONG, UNSIGNED, Scalar

_MATH = {"rcp": "recip", "rsq": "rsqrt", "sqrt": "sqrt", "exp2": "exp2", "log": "log2"}
_ASKS = {
    "workitem_id": ir.Ask.LOCAL_ID,
    "workgroup_id": ir.Ask.GROUP_ID,
    "workgroup_size": ir.Ask.LOCAL_SIZE,
    "grid_size": ir.Ask.GLOBAL_SIZE,
}
_HALF_WAVE = 32
_COMPARED = {"uicmp": 4, "sicmp": 4, "uicmpl": 8, "sicmpl": 8}  # bytes
# The operation, whether its operands change places, and their types.
_PREDICATES = {
    32: ("eq", False, UNSIGNED), 33: ("ne", False, UNSIGNED),
    34: ("lt", True, UNSIGNED), 35: ("le", True, UNSIGNED), 36: ("lt", False, UNSIGNED), 37: ("le", False, UNSIGNED),
    38: ("lt", True, SIGNED), 39: ("le", True, SIGNED), 40: ("lt", False, SIGNED), 41: ("le", False, SIGNED),
}  # fmt: skip


def _of_own_lane(call: Call) -> Value:
    result = registers(call.builder, signatures()[call.name].result)
    operands = tuple(part for each in call.arguments for part in each.parts)
    call.builder.emit(ir.Opaque(result.variables, "", call.builder.site, operands))
    return read(call.builder, result)


def _of_any_lane(call: Call) -> Value:
    """Asking for the lane keeps a kernel that asks for no id from being read as one for single work-items."""
    call.builder.snapshot(waves.lane())
    return unknown_value(call.builder, "", signatures()[call.name].result)


def _result(call: Call) -> Scalar:
    type_ = signatures()[call.name].result
    assert isinstance(type_, Scalar)
    return type_


def _place(call: Call) -> Value:
    call.expect(0)
    ask = _ASKS[call.name.removeprefix(PREFIX)[:-2]]
    return scalar(convert(ir.Query(ask, "xyz".index(call.name[-1])), _result(call)))


def _math(call: Call) -> Value:
    name, type_ = call.name.removeprefix(PREFIX).rstrip("fh"), _result(call)
    call.expect(2 if name == "ldexp" else 1)
    x = call.builder.shared(call.scalar(0, type_))
    if name == "ldexp":
        return scalar(apply("ldexp", x, call.scalar(1, INT)))
    return scalar(apply("sub", x, apply("floor", x)) if name == "fract" else apply(_MATH[name], x))


def _bit_field(call: Call) -> Value:
    """A field that would pass the top of the word ends there."""
    call.expect(3)
    type_ = INT if call.name.endswith("sbfe") else UINT
    start, width = (call.builder.shared(apply("and", call.scalar(at, type_), const(31, type_))) for at in (1, 2))
    spare = call.builder.shared(apply("and", apply("neg", width), const(31, type_)))
    shifted = apply("shr", call.scalar(0, type_), start)
    field = select(truth(width), apply("shr", apply("shl", shifted, spare), spare), const(0, type_))
    return scalar(convert(field, UINT))


def _divide_scale(call: Call) -> Value:
    call.expect(4)
    flag = call.pointee(3)
    write(call.builder, flag, unknown_value(call.builder, "", flag.type))
    return _of_own_lane(Call(call.builder, call.name, call.arguments[:3]))


def _read_lane(call: Call) -> Value:
    """clang converts the value to an int."""
    if call.name.endswith("readfirstlane"):
        call.expect(1)
        return waves.of_first_lane(call.builder, scalar(call.scalar(0, INT)))
    call.expect(2)
    if call.name.endswith("readlane"):
        return waves.shuffle(call.builder, scalar(call.scalar(0, INT)), call.scalar(1, UINT))
    source = apply("div", call.scalar(0, UINT), const(UINT.size, UINT))
    return waves.shuffle(call.builder, scalar(call.scalar(1, INT)), source)


def _ballot(call: Call) -> Value:
    is_mask = "read_exec" in call.name
    call.expect(0 if is_mask else 1)
    holds = const(1, BOOL) if is_mask else call.scalar(0, BOOL)
    return scalar(waves.ballot(call.builder, holds, _result(call), _HALF_WAVE if call.name.endswith("_hi") else 0))


def _inverse_ballot(call: Call) -> Value:
    call.expect(1)
    return scalar(waves.has_bit(call.scalar(0, ULONG), waves.lane()))


def _count_below(call: Call) -> Value:
    """Adds to the second argument the bits of the first that stand for earlier lanes."""
    call.expect(2)
    earlier = waves.lanes_below(waves.lane(), UINT, _HALF_WAVE if call.name.endswith("_hi") else 0)
    mask = call.scalar(0, UINT)
    if mask != const(-1, UINT):
        count = apply("popcount", apply("and", mask, earlier))
    else:  # the usual way to find the lane, which a proof can follow only as a sum
        low = apply("min", waves.lane(), const(_HALF_WAVE, UINT))
        count = apply("sub", waves.lane(), low) if call.name.endswith("_hi") else low
    return scalar(apply("add", count, call.scalar(1, UINT)))


def _compare(call: Call) -> Value:
    """A ballot of a comparison, which the third argument names by LLVM's number."""
    call.expect(3)
    name = call.name.removeprefix(PREFIX)
    if name not in _COMPARED or (predicate := _PREDICATES.get(call.constant(2, 0))) is None:
        return scalar(waves.ballot(call.builder, truth(_of_own_lane(call).only), ULONG))
    operation, is_swapped, types = predicate
    left, right = (call.scalar(at, types[_COMPARED[name]]) for at in (0, 1))
    holds = apply(operation, right, left) if is_swapped else apply(operation, left, right)
    return scalar(waves.ballot(call.builder, holds, ULONG))


def _reduce(call: Call) -> Value:
    call.expect(2)
    operation = call.name.split("_")[-2].removeprefix("f")
    if operation == "sub":
        return waves.of_first_lane(call.builder, _of_any_lane(call))
    return scalar(waves.combine(call.builder, "reduce", operation, call.scalar(0, _result(call))))


# By the kind that clang's list gives a built-in.
UNMODELLED: dict[str, Builtin] = {"own_lane": _of_own_lane, "any_lane": _of_any_lane, "hint": lambda call: NOTHING}
BUILTINS: dict[str, Builtin] = {
    f"{PREFIX}({'|'.join(_ASKS)})_[xyz]": _place,
    f"{PREFIX}wavefrontsize": lambda call: scalar(waves.wave_size()),
    f"{PREFIX}((rcp|rsq|sqrt|ldexp|fract)[fh]?|exp2f|logf)": _math,
    f"{PREFIX}(ubfe|sbfe)": _bit_field,
    f"{PREFIX}div_scale(f)?": _divide_scale,
    f"{PREFIX}(readfirstlane|readlane|ds_bpermute)": _read_lane,
    f"{PREFIX}(ballot_w32|ballot_w64|read_exec|read_exec_lo|read_exec_hi)": _ballot,
    f"{PREFIX}inverse_ballot_w(32|64)": _inverse_ballot,
    f"{PREFIX}mbcnt_(lo|hi)": _count_below,
    f"{PREFIX}([us]icmpl?|fcmpf?)": _compare,
    f"{PREFIX}wave_reduce_((add|sub)_u|(min|max)_[iu]|(and|or|xor)_b)(32|64)": _reduce,
    f"{PREFIX}wave_reduce_f(add|sub|min|max)_f32": _reduce,
}
