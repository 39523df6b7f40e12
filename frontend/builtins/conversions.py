"""convert_T, as_T, and the vector loads and stores."""

from __future__ import annotations

import re

from lanelint.frontend.builtins.common import Builtin, Call
from lanelint.frontend.builtins.predefined import NUMBER_TYPES, TYPE_NAMES
from lanelint.frontend.lowering.arithmetic import cast, common_type
from lanelint.frontend.lowering.builder import apply, bitcast, const, convert, offset
from lanelint.frontend.lowering.c_types import Pointer, Type, Vector, element_of, size_of
from lanelint.frontend.lowering.values import NOTHING, InMemory, Value, read, vector_of, write
from lanelint.model import ir
from lanelint.model.scalars import FLOAT, HALF, LONG, UNSIGNED, Scalar

_WIDTH = "(2|3|4|8|16)"
_TYPE = f"(?:u?(?:char|short|int|long)|half|float|double){_WIDTH}?"
_ROUNDING = "(?:_rt(?P<rounding>[ezpn]))?"
_CONVERT = f"convert_(?P<type>{_TYPE})(?P<saturates>_sat)?{_ROUNDING}"
_TRANSFER = f"v(?:load|store)(?:(?P<aligned>a?)(?P<half>_half)|(?=\\d))(?P<width>{_WIDTH})?{_ROUNDING}"
_TO_WHOLE = {"e": "rint", "p": "ceil", "n": "floor", "z": "trunc"}


def _converted(value: ir.Expr, type_: Scalar, rounding: str | None, *, saturates: bool = False) -> ir.Expr:
    if type_.is_float:
        return convert(value, type_) if rounding in (None, "e") else apply(f"convert_rt{rounding}", value, type=type_)
    if value.type.is_float and rounding:
        value = apply(_TO_WHOLE[rounding], value)
    return apply("convert_sat", value, type=type_) if saturates else convert(value, type_)


def _convert(call: Call) -> Value:
    match = re.fullmatch(_CONVERT, call.name)
    assert match
    (value,), type_ = call.expect(1), NUMBER_TYPES[match["type"]]
    element = element_of(type_)
    assert element
    common_type(call.builder, value.type)
    parts = [_converted(part, element, match["rounding"], saturates=bool(match["saturates"])) for part in value.parts]
    return cast(call.builder, vector_of(parts), type_)


def _reinterpret(call: Call) -> Value:
    (value,), name = call.expect(1), call.name.removeprefix("as_")
    type_ = NUMBER_TYPES.get(name) or TYPE_NAMES[name]
    element = element_of(type_)
    assert element
    if not isinstance(value.type, Scalar | Vector | Pointer) or size_of(value.type) != size_of(type_):
        call.fail(f"needs a value of {size_of(type_)} bytes, not `{value.type}`")
    given, word = value.only.type, UNSIGNED[element.size]
    parts = [*value.parts, *[const(0, given)] * (len(value.parts) == 3)]
    if given.size != element.size:
        bits = [call.builder.shared(bitcast(part, UNSIGNED[given.size])) for part in parts]
        if given.size > element.size:
            shifts = range(0, given.bits, element.bits)
            parts = [convert(apply("shr", part, const(shift, part.type)), word) for part in bits for shift in shifts]
        else:
            ratio = element.size // given.size
            parts = [_packed(bits[at : at + ratio], word) for at in range(0, len(bits), ratio)]
    count = type_.count if isinstance(type_, Vector) else 1
    return Value(type_, tuple(bitcast(part, element) for part in parts[:count]))


def _packed(pieces: list[ir.Expr], word: Scalar) -> ir.Expr:
    result = convert(pieces[0], word)
    for at, piece in enumerate(pieces[1:], 1):
        result = apply("or", result, apply("shl", convert(piece, word), const(at * piece.type.bits, word)))
    return result


def _transfer(call: Call) -> Value:
    match = re.fullmatch(_TRANSFER, call.name)
    assert match
    stores = call.name.startswith("vstore")
    call.expect(2 + stores)
    start, count = call.pointee(1 + stores), int(match["width"] or 1)
    element = HALF if match["half"] else start.type
    if not isinstance(element, Scalar):
        call.fail(f"needs a pointer to a scalar, not to `{element}`")
    type_: Type = Vector(element, count) if count > 1 else element
    stride = size_of(type_) if match["aligned"] else count * element.size
    place = InMemory(type_, offset(start.pointer, call.scalar(stores, LONG), stride), start.site, start.volatile)
    if not stores:
        loaded = read(call.builder, place)
        return vector_of([convert(part, FLOAT) for part in loaded.parts]) if match["half"] else loaded
    value = call.arguments[0]
    common_type(call.builder, value.type)
    rounded = vector_of([_converted(part, element, match["rounding"]) for part in value.parts])
    write(call.builder, place, cast(call.builder, rounded, type_))
    return NOTHING


BUILTINS: dict[str, Builtin] = {
    _CONVERT: _convert,
    f"as_({_TYPE}|size_t|ptrdiff_t|u?intptr_t)": _reinterpret,
    _TRANSFER: _transfer,
}
