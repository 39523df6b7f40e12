"""clang's built-ins for AMD GPUs that read or write memory."""

from __future__ import annotations

import re

from lanelint.frontend.builtins import waves
from lanelint.frontend.builtins.amd import order_at, scope_at
from lanelint.frontend.builtins.amd_catalogue import PREFIX, RESOURCE, signatures
from lanelint.frontend.builtins.common import Builtin, Call
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import apply, const, convert, displace, offset
from lanelint.frontend.lowering.c_types import Type, Vector
from lanelint.frontend.lowering.values import NOTHING, InMemory, Value, read, registers, write, zero
from lanelint.frontend.stubs.effects import unknown_value
from lanelint.model import ir
from lanelint.model.scalars import LONG, UINT, ULONG, UNSIGNED

_ADD_THREAD_ID = 1 << 23  # in a resource's last word


def _update(call: Call, pointer: ir.Expr, operand: Value, scope: ir.Scope, order: tuple[bool, bool]) -> Value:
    """Each half of a packed pair is atomic by itself."""
    match = re.search("add|min|max|inc|dec", call.name.removeprefix(PREFIX))
    assert match
    operation = {"inc": "increment", "dec": "decrement"}.get(match[0], match[0])
    builder, type_ = call.builder, signatures()[call.name].result
    old, pointer = registers(builder, type_), builder.shared(pointer)
    if call.name.endswith("bf16"):  # no type of the IR adds these
        operation, operand = "exchange", unknown_value(builder, "", type_)
    for at, (target, part) in enumerate(zip(old.variables, cast(builder, operand, type_).parts, strict=True)):
        address = displace(pointer, at * part.type.size)
        access = ir.Access(ir.Mode.ATOMIC_WRITE, address, part.type, 1, builder.site, scope=scope)
        builder.emit(ir.Atomic(target, operation, (part,), access, *order))
    return read(builder, old)


def _float_atomic(call: Call) -> Value:
    call.expect(2, 5)
    order = order_at(call, 2) if len(call.arguments) > 2 else (False, False)
    return _update(call, call.pointee(0).pointer, call.arguments[1], ir.Scope.DEVICE, order)


def _wrapping_atomic(call: Call) -> Value:
    call.expect(4)
    return _update(call, call.pointee(0).pointer, call.arguments[1], scope_at(call, 3), order_at(call, 2))


def _transposing_load(call: Call) -> Value:
    """Each lane reads at its own address, and then the lanes exchange what they have read."""
    call.expect(1)
    type_ = signatures()[call.name].result
    read(call.builder, InMemory(type_, call.pointee(0).pointer, call.builder.site))
    return unknown_value(call.builder, "", type_)


def _words(call: Call, size: int) -> Type:
    if size not in (1, 2, 4, 8, 12, 16):
        call.fail(f"cannot move {size} bytes")
    return UNSIGNED[size] if size <= UINT.size else Vector(UINT, size // UINT.size)


def _store_in_lane_order(call: Call, value: Value, size: int, distance: ir.Expr) -> Value:
    """The second argument is where the wave's values start in local memory. Each takes up 4 or 16 bytes."""
    start = offset(call.pointee(1).pointer, distance, 1)
    pointer = offset(start, convert(waves.lane(), LONG), 4 if size <= UINT.size else 16)
    value = cast(call.builder, value, UINT) if size < UINT.size else value
    access = ir.Access(ir.Mode.WRITE, pointer, UINT, len(value.parts), call.builder.site, queue=ir.Queue.LDS)
    call.builder.emit(ir.Store(value.parts, access))
    call.prevent_proof("a proof cannot follow the asynchronous copy by")
    return NOTHING


def _load_to_local(call: Call) -> Value:
    call.expect(5)
    size, distance = call.constant(2, 0), call.scalar(3, LONG)
    source = InMemory(_words(call, size), offset(call.pointee(0).pointer, distance, 1), call.builder.site)
    return _store_in_lane_order(call, read(call.builder, source), size, distance)


def _make_resource(call: Call) -> Value:
    call.expect(4)
    if call.scalar(1, UINT) != const(0, UINT):
        call.fail("is supported only with a stride of 0")
    flags = call.scalar(3, UINT)
    if not isinstance(flags, ir.Const) or int(flags.value) & _ADD_THREAD_ID:
        call.prevent_proof("a proof cannot follow the flags of")
    return Value(RESOURCE, (call.pointee(0).pointer, convert(call.scalar(2, UINT), ULONG)))


def _in_buffer(call: Call, resource: int, distances: list[ir.Expr], size: int) -> tuple[ir.Expr, ir.Expr]:
    """The address, and whether all `size` bytes there are in the buffer. If not, the access is dropped."""
    if len(call.arguments[resource].parts) != len(RESOURCE.fields or ()):
        call.fail(f"needs a buffer resource as argument {resource + 1}")
    base, end = call.arguments[resource].parts
    distance: ir.Expr = const(0, ULONG)
    for each in distances:
        distance = apply("add", distance, convert(each, ULONG))
    distance = call.builder.shared(distance)
    # Generations differ in whether the scalar offset counts, and in what becomes of a vector that is partly inside.
    call.prevent_proof("a proof cannot follow the range check of")
    word = min(size, UINT.size)
    pointer = offset(base, apply("div", distance, const(word, ULONG)), word)
    return pointer, apply("le", apply("add", distance, const(size, ULONG)), end)


def _moved_bytes(call: Call) -> int:
    return int(call.name.rpartition("_b")[2]) // 8


def _read_buffer(call: Call, distances: list[ir.Expr], size: int) -> Value:
    builder, type_ = call.builder, _words(call, size)
    pointer, is_inside = _in_buffer(call, 0, distances, size)
    result = registers(builder, type_)
    write(builder, result, zero(builder, type_))
    with builder.when(is_inside):
        write(builder, result, read(builder, InMemory(type_, pointer, builder.site)))
    return read(builder, result)


def _buffer_load(call: Call) -> Value:
    call.expect(4)
    return _read_buffer(call, [call.scalar(at, UINT) for at in (1, 2)], _moved_bytes(call))


def _buffer_load_to_local(call: Call) -> Value:
    call.expect(7)
    size = call.constant(2, 0)
    value = _read_buffer(call, [call.scalar(at, UINT) for at in (3, 4, 5)], size)
    return _store_in_lane_order(call, value, size, call.scalar(5, LONG))


def _buffer_store(call: Call) -> Value:
    value, *_ = call.expect(5)
    size = _moved_bytes(call)
    type_ = _words(call, size)
    pointer, is_inside = _in_buffer(call, 1, [call.scalar(at, UINT) for at in (2, 3)], size)
    is_same_size = isinstance(value.type, Vector) and value.type.element.size * value.type.count == size
    if not is_same_size:  # clang passes the bits of any vector that fits
        value = cast(call.builder, value, type_)
    with call.builder.when(is_inside):
        write(call.builder, InMemory(value.type, pointer, call.builder.site), value)
    return NOTHING


def _buffer_atomic(call: Call) -> Value:
    value, *_ = call.expect(5)
    builder, type_ = call.builder, signatures()[call.name].result
    size = ULONG.size if call.name.endswith("64") else UINT.size
    pointer, is_inside = _in_buffer(call, 1, [call.scalar(at, UINT) for at in (2, 3)], size)
    old = registers(builder, type_)
    write(builder, old, zero(builder, type_))
    with builder.when(is_inside):
        write(builder, old, _update(call, pointer, value, ir.Scope.DEVICE, (False, False)))
    return read(builder, old)


def _nontemporal(call: Call) -> Value:
    """An ordinary access, with a hint for the caches."""
    if call.name.endswith("load"):
        call.expect(1)
        return read(call.builder, call.pointee(0))
    value, _ = call.expect(2)
    place = call.pointee(1)
    write(call.builder, place, cast(call.builder, value, place.type))
    return NOTHING


BUILTINS: dict[str, Builtin] = {
    rf"{PREFIX}((flat|global|ds)_atomic_f(add|min|max)_\w+|ds_f(add|min|max)f)": _float_atomic,
    rf"{PREFIX}atomic_(inc|dec)(32|64)": _wrapping_atomic,
    rf"{PREFIX}(ds|global)_(read|load)_tr\w+": _transposing_load,
    rf"{PREFIX}(global_load_lds|load_to_lds)": _load_to_local,
    rf"{PREFIX}make_buffer_rsrc": _make_resource,
    rf"{PREFIX}raw_buffer_load_b(\d+)": _buffer_load,
    rf"{PREFIX}raw_buffer_store_b(\d+)": _buffer_store,
    rf"{PREFIX}raw_ptr_buffer_load_lds": _buffer_load_to_local,
    rf"{PREFIX}raw_ptr_buffer_atomic_(\w+)": _buffer_atomic,
    "__builtin_nontemporal_(load|store)": _nontemporal,
}
