"""Barriers, fences, collectives and asynchronous copies."""

from __future__ import annotations

import re

from lanelint.frontend.builtins.common import Builtin, Call
from lanelint.frontend.builtins.predefined import EVENT, ORDERS
from lanelint.frontend.lowering.builder import apply, const, convert, offset, truth
from lanelint.frontend.lowering.c_types import size_of
from lanelint.frontend.lowering.values import NOTHING, InMemory, Value, read, scalar
from lanelint.model import ir
from lanelint.model.scalars import INT, LONG, UINT, ULONG, UNSIGNED

_NO_FLAGS = const(0, UINT)
_COMBINING = r"(?:work|sub|intel_sub)_group_(reduce|scan_inclusive|scan_exclusive)_(add|min|max|mul|and|or|xor)"
_UNROLLED_EVENTS = 64


def scope_at(call: Call, position: int, default: ir.Scope) -> ir.Scope:
    number = call.constant(position, default)
    if number not in list(ir.Scope):
        call.fail(f"has no memory scope {number}")
    return ir.Scope(number)


def order_at(call: Call, position: int) -> tuple[bool, bool]:
    """Whether the memory order releases, and whether it acquires."""
    order = ORDERS[call.constant(position, ORDERS.index("seq_cst")) % len(ORDERS)]
    return order not in ("relaxed", "acquire"), order not in ("relaxed", "release")


def is_sequential_at(call: Call, position: int) -> bool:
    return call.constant(position, ORDERS.index("seq_cst")) == ORDERS.index("seq_cst")


def _among(call: Call) -> ir.Scope:
    return ir.Scope.WAVE if "sub_group" in call.name else ir.Scope.GROUP


def meet(call: Call, *agreed: ir.Expr) -> None:
    call.builder.emit(ir.Barrier(call.name, _among(call), _NO_FLAGS, call.builder.site, agreed))


def _barrier(call: Call) -> Value:
    counts = (1,) if call.name == "barrier" else (1, 2)
    call.expect(*counts)
    scope = scope_at(call, 1, _among(call))
    call.builder.emit(ir.Barrier(call.name, _among(call), call.scalar(0, UINT), call.builder.site, scope=scope))
    return NOTHING


def _fence(call: Call) -> Value:
    is_ordered = call.name == "atomic_work_item_fence"
    call.expect(3 if is_ordered else 1)
    fence = ir.Fence(call.scalar(0, UINT), scope_at(call, 2, ir.Scope.GROUP), call.builder.site)
    if is_ordered:
        (fence.releases, fence.acquires), fence.is_sequential = order_at(call, 1), is_sequential_at(call, 1)
    else:
        fence.releases, fence.acquires = call.name != "read_mem_fence", call.name != "write_mem_fence"
    call.builder.emit(fence)
    return NOTHING


def _collect(call: Call, pattern: str, operation: str, value: ir.Expr, source: ir.Expr | None = None) -> ir.Var:
    target = ir.Var("", value.type)
    call.builder.emit(ir.Collective(target, _among(call), pattern, operation, value, source))
    return target


def _vote(call: Call) -> Value:
    call.expect(1)
    meet(call)
    operation = "min" if call.name.endswith("all") else "max"
    return scalar(_collect(call, "reduce", operation, convert(truth(call.scalar(0, INT)), INT)))


def _combine(call: Call) -> Value:
    match = re.fullmatch(_COMBINING, call.name)
    assert match
    type_, lanes = call.unified(call.expect(1), floats=False if match[2] in ("and", "or", "xor") else None)
    meet(call)
    return Value(type_, tuple(_collect(call, match[1].removeprefix("scan_"), match[2], part) for (part,) in lanes))


def _broadcast(call: Call) -> Value:
    value, *position = call.expect(2, 3, 4)
    source: ir.Expr = const(0, ULONG)
    for dimension in reversed(range(len(position))):
        row = apply("mul", source, ir.Query(ir.Ask.LOCAL_SIZE, dimension))
        source = apply("add", row, call.scalar(1 + dimension, ULONG))
    source = call.builder.shared(source)
    meet(call, source)
    return Value(value.type, tuple(_collect(call, "shuffle", "", part, source) for part in value.parts))


def _async_copy(call: Call) -> Value:
    builder, strided = call.builder, "strided" in call.name
    call.expect(4 + strided)
    size = size_of(call.pointee(0).type)
    destination, source = (builder.shared(call.pointee(position).pointer) for position in (0, 1))
    count, event = builder.shared(call.scalar(2, LONG)), builder.shared(call.scalar(3 + strided, EVENT))
    packed = const(size, LONG)
    apart = builder.shared(apply("mul", call.scalar(3, LONG), packed)) if strided else packed
    word = UNSIGNED[min(size & -size, 8)]
    reads, writes = (
        ir.Access(mode, pointer, word, size // word.size, builder.site, queue=ir.Queue.EVENT)
        for mode, pointer in ((ir.Mode.READ, source), (ir.Mode.WRITE, destination))
    )
    meet(call, destination, source, count, apart, event)
    target = ir.Var("", EVENT)
    builder.emit(ir.AsyncCopy(target, reads, writes, count, apart, event))
    return scalar(target)


def _wait(call: Call) -> Value:
    call.expect(2)
    builder = call.builder
    count, first = builder.shared(call.scalar(0, INT)), builder.shared(call.pointee(1).pointer)

    def wait_for(position: ir.Expr) -> None:
        event = read(builder, InMemory(EVENT, offset(first, position, EVENT.size), builder.site)).only
        meet(call, event)
        builder.emit(ir.Wait(event))

    if not isinstance(count, ir.Const) or count.value <= 0:
        meet(call, count)
    most = _most_events(count, first)
    if most is not None and most <= _UNROLLED_EVENTS:
        for position in range(most):
            with builder.when(apply("lt", const(position, INT), count)):
                wait_for(const(position, INT))
        return NOTHING
    index, end = ir.Var("", INT), ir.Label()
    builder.emit(ir.Assign(index, const(0, INT)))
    with builder.nested() as body:
        with builder.when(apply("le", count, index)):
            builder.emit(ir.Break(end))
        wait_for(index)
        builder.emit(ir.Assign(index, apply("add", index, const(1, INT))))
    builder.emit(ir.Loop(end, body, builder.site))
    return NOTHING


def _most_events(count: ir.Expr, first: ir.Expr) -> int | None:
    if isinstance(count, ir.Const):
        return int(count.value)
    if isinstance(first, ir.Address) and first.object.size is not None:
        return (first.object.size - first.displacement) // EVENT.size
    return None


BUILTINS: dict[str, Builtin] = {
    "barrier|work_group_barrier|sub_group_barrier": _barrier,
    "mem_fence|read_mem_fence|write_mem_fence|atomic_work_item_fence": _fence,
    "work_group_all|work_group_any|sub_group_all|sub_group_any": _vote,
    "work_group_broadcast|sub_group_broadcast|intel_sub_group_broadcast": _broadcast,
    "async_work_group_copy|async_work_group_strided_copy": _async_copy,
    "wait_group_events": _wait,
    _COMBINING: _combine,
}
