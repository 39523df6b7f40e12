"""Asynchronous copies: of a few bytes by each thread, and of whole regions or tensor boxes by one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lanelint.frontend.cuda import clusters
from lanelint.frontend.cuda.ptx.barriers import barrier_at
from lanelint.frontend.cuda.ptx.memory import without_policy
from lanelint.frontend.cuda.ptx.operands import Handler, Ptx
from lanelint.frontend.cuda.ptx.syntax import Instruction, items_of
from lanelint.frontend.lowering.builder import apply, const, convert, offset, select, truth
from lanelint.frontend.lowering.c_types import VOID, Pointer
from lanelint.frontend.lowering.values import Value
from lanelint.model import ir
from lanelint.model.scalars import BOOL, LONG, UINT, ULONG

_BULK_ALIGNMENT = 16
_APART = 1 << 18  # bytes between the boxes of neighbouring coordinates, in the buffer that stands for all tensors


def _small(ptx: Ptx, instruction: Instruction) -> None:
    """A fourth operand says how much of the source is read, or as a predicate that none is. The rest is zeros."""
    ptx.expect(3, 5)
    destination, source, size, *available = without_policy(instruction, 3)
    length = has_source = ptx.get(size, ULONG)
    given = ptx.raw(available[0]) if available else None
    if given is not None and given.type is BOOL:
        has_source = select(given, const(0, ULONG), length)
    elif available:
        has_source = ptx.get(available[0], ULONG)
    pointers = ptx.pointer(destination, 4, "shared"), ptx.pointer(source, 4, "global")
    values = (Value(Pointer(VOID), (each,)) for each in pointers)
    ptx.call("__pipeline_memcpy_async", *values, length, apply("sub", length, has_source))


def committing(queue: ir.Queue) -> Handler:
    return lambda ptx, instruction: ptx.builder.emit(ir.Batch(queue))


def waiting(queue: ir.Queue) -> Handler:
    def handler(ptx: Ptx, instruction: Instruction) -> None:
        ptx.builder.emit(ir.Batch(queue, ptx.get(ptx.expect(1)[0], LONG), instruction.has("read")))

    return handler


def wait_for_all(ptx: Ptx, queue: ir.Queue) -> None:
    ptx.builder.emit(ir.Batch(queue))
    ptx.builder.emit(ir.Batch(queue, const(0, LONG)))


def _bulk(ptx: Ptx, instruction: Instruction) -> None:
    is_tensor, is_counted = instruction.has("tensor"), not instruction.has("bulk_group")
    if len(spaces := instruction.spaces) != 2:
        ptx.refuse()
    to, origin, *rest = ptx.expect(3 - is_tensor + is_counted, 7)
    queue, builder = ir.Queue.BARRIER if is_counted else ir.Queue.BULK, ptx.builder
    writing = ir.Mode.ATOMIC_WRITE if instruction.has("reduce") else ir.Mode.WRITE
    destination, source = (
        builder.shared(ptx.pointer(word, _BULK_ALIGNMENT, space))
        for word, space in zip((to, origin), spaces, strict=True)
    )
    size, map_ = (None, source if is_counted else destination) if is_tensor else (ptx.get(rest.pop(0), LONG), None)
    if is_tensor:
        ptx.prevent_proof("a proof cannot follow the tensor map")
        source = _tensor_data(ptx, origin) if is_counted else source
    elif spaces[1] != "global":
        ptx.prevent_proof("a proof cannot follow the proxy fences before the copy")

    def region(mode: ir.Mode, pointer: ir.Expr) -> ir.Access:
        return ir.Access(mode, pointer, UINT, 1, builder.site, queue=queue)

    if not is_counted:
        written = None if is_tensor else region(writing, destination)
        builder.emit(ir.Transfer(region(ir.Mode.READ, source), written, size, map=map_))
        return
    barrier = builder.shared(ptx.pointer(rest[0], ULONG.size, spaces[0]))
    for there, counter in _receivers(ptx, instruction, destination, barrier):
        builder.emit(
            ir.Transfer(region(ir.Mode.READ, source), region(writing, there), size, barrier_at(ptx, counter), map_)
        )


def _receivers(
    ptx: Ptx, instruction: Instruction, destination: ir.Expr, barrier: ir.Expr
) -> Iterator[tuple[ir.Expr, ir.Expr]]:
    if not instruction.has("multicast::cluster"):
        yield destination, barrier
        return
    mask, kernel = ptx.get(without_policy(instruction, 4)[-1], UINT), ptx.kernel
    for rank in named_ranks(ptx, mask):
        counting = rank
        if instruction.has("cta_group::2"):  # the barrier's own address picks one block of each pair
            odd = apply("and", clusters.rank_in(convert(clusters.to_shared(kernel, barrier), UINT)), const(1, UINT))
            counting = apply("or", apply("and", rank, const(-2, UINT)), odd)
        yield clusters.pointer_in(kernel, destination, rank), clusters.pointer_in(kernel, barrier, counting)


def named_ranks(ptx: Ptx, mask: ir.Expr) -> Iterator[ir.Expr]:
    """What is emitted for each rank runs only if the mask names it."""
    mask = ptx.builder.snapshot(mask)
    for rank in range(clusters.ask(ptx.kernel)):
        with ptx.builder.when(truth(apply("and", mask, const(1 << rank, UINT)))):
            yield const(rank, UINT)


def _tensor_data(ptx: Ptx, word: str) -> ir.Expr:
    """Where a map leads is not known, so its boxes come from a buffer of their own that nothing writes."""
    position: ir.Expr = const(0, LONG)
    for each in items_of("".join(re.findall(r"\{[^}]*\}", word))):
        position = apply("add", position, convert(ptx.get(each, UINT), LONG))
    return offset(ir.Address(ptx.builder.made_up_buffer("tensor_data", UINT)), position, _APART)


OPCODES: dict[str, Handler] = {
    "cp.async.ca cp.async.cg": _small,
    "cp.async.commit_group": committing(ir.Queue.COPIES),
    "cp.async.wait_group": waiting(ir.Queue.COPIES),
    "cp.async.wait_all": lambda ptx, instruction: wait_for_all(ptx, ir.Queue.COPIES),
    "cp.async.bulk cp.reduce.async.bulk": _bulk,
    "cp.async.bulk.commit_group": committing(ir.Queue.BULK),
    "cp.async.bulk.wait_group": waiting(ir.Queue.BULK),
    "cp.async.bulk.prefetch": lambda ptx, instruction: None,
}
