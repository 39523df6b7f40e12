"""What cl_intel_subgroups and its kin add to Khronos's sub-group functions."""

from __future__ import annotations

import re

from lanelint.frontend.builtins import waves
from lanelint.frontend.builtins.common import Builtin, Call
from lanelint.frontend.builtins.synchronization import meet
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import apply, const, convert, offset, select
from lanelint.frontend.lowering.c_types import VOID, Image, Type, Vector
from lanelint.frontend.lowering.values import NOTHING, InMemory, Value, read, scalar, vector_of, write
from lanelint.frontend.stubs.effects import unknown_value
from lanelint.model.scalars import LONG, UCHAR, UINT, ULONG, USHORT

_BLOCK = r"intel_sub_group_block_(?P<action>read|write|prefetch)(?:_u(?P<element>[csil]))?(?P<count>2|4|8|16)?"
_ELEMENTS = {"c": UCHAR, "s": USHORT, "i": UINT, "l": ULONG}


def _shuffle_pair(call: Call) -> Value:
    """The lanes' first values, then their second, form one row. Each lane takes one at a distance from its own."""
    call.expect(3)
    type_, _ = call.unified(call.arguments[:2])
    builder, distance = call.builder, call.scalar(2, UINT)
    if call.name.endswith("_up"):
        distance = apply("sub", waves.wave_size(), distance)
    position = builder.shared(apply("add", waves.lane(), distance))
    source = apply("rem", position, waves.wave_size())
    first, second = (waves.shuffle(builder, cast(builder, each, type_), source) for each in call.arguments[:2])
    is_first = builder.shared(apply("lt", position, waves.wave_size()))
    return Value(type_, tuple(select(is_first, a, b) for a, b in zip(first.parts, second.parts, strict=True)))


def _block(call: Call) -> Value:
    """Lane i has the elements i, i + the sub-group's size, and so on."""
    match = re.fullmatch(_BLOCK, call.name)
    assert match
    if match["action"] == "prefetch":
        return NOTHING
    builder, writes = call.builder, match["action"] == "write"
    element, count = _ELEMENTS[match["element"] or "i"], int(match["count"] or 1)
    type_ = Vector(element, count) if count > 1 else element
    if call.arguments and isinstance(call.arguments[0].type, Image):
        call.expect(2 + writes)
        return _image_block(call, VOID if writes else type_)
    call.expect(1 + writes)
    start = builder.shared(call.pointee(0).pointer)
    meet(call, start)
    places = []
    for row in range(count):
        index = apply("add", waves.lane(), apply("mul", waves.wave_size(), const(row, UINT)))
        places.append(InMemory(element, offset(start, convert(index, LONG), element.size), builder.site))
    if not writes:
        return vector_of([read(builder, place).only for place in places])
    for place, part in zip(places, cast(builder, call.arguments[1], type_).parts, strict=True):
        write(builder, place, scalar(part))
    return NOTHING


def _image_block(call: Call, result: Type) -> Value:
    """Its coordinates count bytes, so the pixels depend on a format that only the host knows."""
    meet(call, *call.arguments[1].parts)
    call.prevent_proof("a proof cannot tell which pixels are meant by")
    return unknown_value(call.builder, "", result)


def _matrix_product(call: Call) -> Value:
    _, _, accumulator = call.expect(3)
    meet(call)
    return unknown_value(call.builder, "", accumulator.type)


BUILTINS: dict[str, Builtin] = {
    "intel_sub_group_shuffle_(up|down)": _shuffle_pair,
    _BLOCK: _block,
    r"intel_sub_group_([a-z]+\d+_){2}(split_)?matrix_mad_k\d+": _matrix_product,
}
