"""The prelude's functions that have no body. The rest of the CUDA library is written with these, in C++."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from lanelint.frontend.builtins import find_builtin
from lanelint.frontend.builtins.amd_catalogue import RESOURCE
from lanelint.frontend.builtins.common import Call
from lanelint.frontend.cuda import clusters
from lanelint.frontend.cuda.ptx.barriers import whole_block
from lanelint.frontend.lowering.builder import apply, bitcast, const, convert, offset
from lanelint.frontend.lowering.c_types import Array, Field, Struct, Type, size_of
from lanelint.frontend.lowering.values import NOTHING, InMemory, Value, read, registers, scalar, write
from lanelint.frontend.stubs.effects import unknown_value
from lanelint.model import ir
from lanelint.model.scalars import BOOL, LONG, UCHAR, UINT, ULONG, UNSIGNED, Scalar
from lanelint.model.targets.facts import WIDEST_WAVE

Intrinsic: TypeAlias = Callable[[Call, Type, ir.Kernel], Value]  # with the type of the result
_ALL_MEMORY = const(ir.LOCAL_FENCE | ir.GLOBAL_FENCE, UINT)
_NO_MEMORY = const(0, UINT)
_ATOMICS = (
    "load",
    "store",
    "exchange",
    "add",
    "sub",
    "min",
    "max",
    "and",
    "or",
    "xor",
    "compare_exchange",
    "increment",
    "decrement",
)


def _block_barrier(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    call.builder.emit(ir.Barrier("__syncthreads", ir.Scope.GROUP, _ALL_MEMORY, call.builder.site, number=0))
    return NOTHING


def _numbered_barrier(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    number = call.scalar(0, UINT)
    call.builder.emit(whole_block(number, call.builder.site))
    return NOTHING


def _warp_meeting(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    """Of the warp's intrinsics, only __syncwarp orders memory."""
    orders = call.name == "__syncwarp"
    name, flags = ("__syncwarp", _ALL_MEMORY) if orders else ("warp intrinsic", _NO_MEMORY)
    call.builder.emit(
        ir.Barrier(name, ir.Scope.WAVE, flags, call.builder.site, scope=ir.Scope.WAVE, mask=call.scalar(0, ULONG))
    )
    return NOTHING


def _fence(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    scope, releases, acquires = (call.constant(position, 0) for position in range(3))
    call.builder.emit(ir.Fence(_ALL_MEMORY, ir.Scope(scope), call.builder.site, bool(releases), bool(acquires)))
    return NOTHING


def _collective(among: ir.Scope, pattern: str, operation: str) -> Intrinsic:
    def intrinsic(call: Call, result: Type, kernel: ir.Kernel) -> Value:
        source = call.builder.shared(call.scalar(1, ULONG)) if pattern == "shuffle" else None
        targets = registers(call.builder, result)
        for target, part in zip(targets.variables, call.arguments[0].parts, strict=True):
            call.builder.emit(ir.Collective(target, among, pattern, operation, part, source, call.builder.site))
        return read(call.builder, targets)

    return intrinsic


def _atomic(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    """Takes the operation, pointer, two operands, scope, and whether it releases and acquires."""
    operation, place = _ATOMICS[call.constant(0, 0)], call.pointee(1)
    if not isinstance(result, Scalar):
        call.fail(f"cannot be applied to `{result}`")
    count = {"load": 0, "compare_exchange": 2}.get(operation, 1)
    mode = ir.Mode.ATOMIC_READ if operation == "load" else ir.Mode.ATOMIC_WRITE
    access = ir.Access(mode, place.pointer, result, 1, place.site, scope=ir.Scope(call.constant(4, 0)))
    operands = tuple(call.scalar(2 + position, result) for position in range(count))
    target = ir.Var("", result)
    call.builder.emit(
        ir.Atomic(target, operation, operands, access, bool(call.constant(5, 0)), bool(call.constant(6, 0)))
    )
    return scalar(target)


def _bits(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    assert isinstance(result, Scalar)
    return scalar(bitcast(call.arguments[0].only, result))


def _unknown(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    """A value that may be anything, such as a texel or a random number: a read from a buffer of its own."""
    name = f"{call.name.removeprefix('__lane_')}_{result}".replace(" ", "_")
    memory = call.builder.made_up_buffer(name, result)
    return read(
        call.builder,
        InMemory(result, offset(ir.Address(memory), call.scalar(0, LONG), size_of(result)), call.builder.site),
    )


def _surface(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    """The memory behind a surface, which is known by the argument or variable that holds its handle."""
    handle = call.arguments[0].only
    name = f"{handle.name.partition('.')[0]}_pixels" if isinstance(handle, ir.Argument) else "surface"
    memory = call.builder.made_up_buffer(name, UCHAR, ir.Space.GLOBAL)
    return Value(result, (ir.Address(memory),))


def _anything(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    """A value of which nothing is known, such as a part of a matrix product."""
    return unknown_value(call.builder, "", result)


def _batch(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    call.builder.emit(ir.Batch(ir.Queue.COPIES, call.scalar(0, LONG) if call.arguments else None))
    return NOTHING


def _deferred_store(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    pointer, value = call.arguments
    access = ir.Access(ir.Mode.WRITE, pointer.only, value.only.type, 1, call.builder.site, queue=ir.Queue.COPIES)
    call.builder.emit(ir.Store(value.parts, access))
    return NOTHING


def _deferred_load(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    assert isinstance(result, Scalar)
    access = ir.Access(ir.Mode.READ, call.arguments[0].only, result, 1, call.builder.site, queue=ir.Queue.COPIES)
    call.builder.emit(ir.Load((target := ir.Var("", result),), access))
    return scalar(target)


def _assume(kernel: ir.Kernel, premise: str) -> Value:
    kernel.premises += [premise] * (premise not in kernel.premises)
    return NOTHING


def _gap(subject: str, rest: str) -> Intrinsic:
    def intrinsic(call: Call, result: Type, kernel: ir.Kernel) -> Value:
        kernel.gaps.append(ir.Gap(subject, call.builder.site.span, rest))
        return NOTHING

    return intrinsic


def _collective_size(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    """Of several, the largest counts: a part of the block may run the others."""
    size = tuple(call.constant(axis, 1) for axis in range(3))
    kernel.collective_size = max(size, kernel.collective_size or size, key=math.prod)
    return NOTHING


def _spans(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    lanes = call.arguments[0].only
    if isinstance(lanes, ir.Const) and lanes.value == WIDEST_WAVE:
        kernel.implied_wave_size = WIDEST_WAVE
    return NOTHING


def _counted_barrier(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    call.builder.emit(ir.NamedBarrier(call.scalar(0, UINT), call.scalar(1, UINT), call.builder.site))
    return NOTHING


def _to_shared(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    return scalar(clusters.to_shared(kernel, call.arguments[0].only))


def _from_shared(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    return Value(result, (clusters.from_shared(call.builder, kernel, call.scalar(0, UINT), 1, is_own=False),))


def _matrix_step(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    wave, everyone = ir.Scope.WAVE, const(-1, ULONG)
    call.builder.emit(ir.Barrier("matrix operation", wave, _ALL_MEMORY, call.builder.site, scope=wave, mask=everyone))
    return _assume(kernel, "a warp's matrix loads and stores are ordered with its own other accesses")


def _copy(call: Call, result: Type, kernel: ir.Kernel) -> Value:
    """memcpy and memset, in the widest words that the size allows."""
    builder, count = call.builder, call.builder.shared(call.scalar(2, LONG))
    size = int(count.value) if isinstance(count, ir.Const) else 1
    word = UNSIGNED[min(size & -size, 4) or 1]
    at_once = isinstance(count, ir.Const) and size <= _LARGEST_COPY
    type_ = Array(word, size // word.size if at_once else 1)
    index, label = ir.Var("", LONG), ir.Label()
    position = const(0, LONG) if at_once else index

    def chunk(argument: int) -> InMemory:
        whole = Struct("", fields=[Field("words", type_, 0)], size=size_of(type_))
        return InMemory(whole, offset(builder.shared(call.arguments[argument].only), position, 1), builder.site)

    with builder.nested() as body:
        with builder.when(const(0, BOOL) if at_once else apply("le", count, index)):
            builder.emit(ir.Break(label))
        place = chunk(0)
        if call.name.endswith("memset"):
            filler = builder.shared(
                apply("mul", convert(call.scalar(1, UCHAR), word), const(word.highest // 255, word))
            )
            value = Value(place.type, (filler,) * (type_.count or 0))
        else:
            value = read(builder, chunk(1))
        write(builder, place, value)
    if at_once:
        builder.body += body
    else:
        body.append(ir.Assign(index, apply("add", index, const(word.size, LONG))))
        builder.body += [ir.Assign(index, const(0, LONG)), ir.Loop(label, body, builder.site)]
    return call.arguments[0]


_LARGEST_COPY = 256
_INTRINSICS: dict[str, Intrinsic] = {
    "__lane_block_barrier": _block_barrier,
    "__lane_bar_all": _numbered_barrier,
    "__syncwarp": _warp_meeting,
    "__lane_meet": _warp_meeting,
    "__lane_fence": _fence,
    "__lane_block_sum": _collective(ir.Scope.GROUP, "reduce", "add"),
    "__lane_warp_or": _collective(ir.Scope.WAVE, "reduce", "or"),
    "__lane_shuffle": _collective(ir.Scope.WAVE, "shuffle", ""),
    "__lane_block_shuffle": _collective(ir.Scope.GROUP, "shuffle", ""),
    "__lane_collective_size": _collective_size,
    "__lane_spans": _spans,
    "__lane_unknown_wave": _gap("the matrix", "is spread over a warp of unknown width; --target gives it"),
    "__lane_reads_slot": _gap("%warpid", "is no function of the thread's id, and has no known bound"),
    "__lane_atomic": _atomic,
    "__lane_bits": _bits,
    "__lane_texels": _unknown,
    "__lane_random": _unknown,
    "__lane_surface": _surface,
    "__lane_anything": _anything,
    "__lane_defer": _deferred_store,
    "__pipeline_commit": _batch,
    "__pipeline_wait_prior": _batch,
    "__lane_bar_sync": _counted_barrier,
    "__lane_fetch": _deferred_load,
    "__lane_to_shared": _to_shared,
    "__lane_from_shared": _from_shared,
    "__lane_matrix_step": _matrix_step,
    "__lane_contiguous": lambda call, result, kernel: _assume(kernel, "each tensor is contiguous"),
    "__lane_rank": lambda call, result, kernel: scalar(ir.Query(ir.Ask.LINEAR_ID)),
    "__lane_wave_size": lambda call, result, kernel: scalar(ir.Query(ir.Ask.WAVE_SIZE)),
    **dict.fromkeys(("__builtin_expect", "__builtin_assume_aligned"), lambda call, result, kernel: call.arguments[0]),
    "__builtin_unreachable": lambda call, result, kernel: NOTHING,
    **dict.fromkeys(("memcpy", "memset", "__builtin_memcpy", "__builtin_memset"), _copy),
}


def _retyped(value: Value, result: Type) -> Value:
    """Each front end has a struct of its own for AMD's buffer resource."""
    return Value(result, value.parts) if value.type is RESOURCE else value


def find_intrinsic(name: str) -> Intrinsic | None:
    """`__lane_cl_NAME` is OpenCL's built-in of that name, so that its meaning is stated once."""
    short = name.removeprefix("__lane_cl_")
    if (short != name or name.startswith(("__builtin_amdgcn_", "__ockl_"))) and (builtin := find_builtin(short)):
        return lambda call, result, kernel: _retyped(builtin(replace(call, name=short, gaps=kernel.gaps)), result)
    return _INTRINSICS.get(name)
