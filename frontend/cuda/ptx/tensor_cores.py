"""wgmma and tcgen05, by what they read and when they finish.

Each reads only some words of its operands here. Those are sure to be among the real ones, whatever the swizzle.
"""

from __future__ import annotations

import re

from lanelint.frontend.cuda import clusters
from lanelint.frontend.cuda.ptx.barriers import barrier_at
from lanelint.frontend.cuda.ptx.copies import committing, named_ranks, wait_for_all, waiting
from lanelint.frontend.cuda.ptx.memory import fence_proxy
from lanelint.frontend.cuda.ptx.operands import Handler, Ptx
from lanelint.frontend.cuda.ptx.syntax import Instruction
from lanelint.frontend.lowering.builder import apply, const, convert, offset, select
from lanelint.frontend.lowering.c_types import Array
from lanelint.model import ir
from lanelint.model.scalars import INT, UINT, ULONG

_WARP, _QUARTERS, _COLUMNS = 32, 4, 512
_ROWS_APART = 8  # a descriptor's stride leads from one such set of rows to the next


def _field(value: ir.Expr, first: int, bits: int) -> ir.Expr:
    return convert(
        apply("and", apply("shr", value, const(first, value.type)), const((1 << bits) - 1, value.type)), UINT
    )


def _operand(ptx: Ptx, descriptor: ir.Expr, step: ir.Expr) -> ir.Expr:
    """The first word of the set of rows number `step`."""
    units = apply("add", _field(descriptor, 0, 14), apply("mul", step, _field(descriptor, 32, 14)))
    return clusters.from_shared(ptx.builder, ptx.kernel, apply("mul", units, const(16, UINT)), 16, is_own=True)


def _read(ptx: Ptx, pointer: ir.Expr, queue: ir.Queue) -> None:
    ptx.builder.emit(
        ir.Load((ir.Var("", UINT),), ir.Access(ir.Mode.READ, pointer, UINT, 1, ptx.builder.site, queue=queue))
    )


def _place_in_warpgroup() -> tuple[ir.Expr, ir.Expr]:
    """The warp, and the lane."""
    rank = convert(ir.Query(ir.Ask.LINEAR_ID), UINT)
    return _field(rank, 5, 2), _field(rank, 0, 5)


def _wgmma(ptx: Ptx, instruction: Instruction) -> None:
    """Every warp reads all of B, and its own 16 rows of A."""
    result, a, b, *rest = ptx.expect(4, 10)
    shape = next(filter(None, (re.fullmatch(r"m64n(\d+)k\d+", each) for each in instruction.parts)), None)
    if not shape:
        ptx.refuse()
    warp, lane = _place_in_warpgroup()
    may_transpose = instruction.parts[-1] in ("f16", "bf16")
    if not a.startswith("{"):
        is_plain = not may_transpose or (len(rest) > 1 and ptx.constant(rest[-2]) == 0)
        with ptx.builder.when(apply("lt", lane, const(2 if is_plain else 1, UINT))):
            step = apply("add", apply("mul", warp, const(2, UINT)), lane) if is_plain else const(0, UINT)
            with ptx.builder.when(apply("le", warp, const(3 if is_plain else 0, UINT))):
                _read(ptx, _operand(ptx, ptx.get(a, ULONG), step), ir.Queue.MATRIX)
    is_plain = not may_transpose or ptx.constant(rest[-1]) == 0
    with ptx.builder.when(apply("lt", lane, const(int(shape[1]) // _ROWS_APART if is_plain else 1, UINT))):
        _read(ptx, _operand(ptx, ptx.get(b, ULONG), lane), ir.Queue.MATRIX)
    ptx.put_unknown(result)
    ptx.prevent_proof("a proof cannot follow the reads of the wgmma")


def _wgmma_fence(ptx: Ptx, instruction: Instruction) -> None:
    ptx.call("__lane_matrix_step")
    fence_proxy(ptx, ir.Proxy.REGISTERS)


def _tensor_memory(ptx: Ptx) -> ir.MemoryObject:
    """One word stands for the 32 lanes of a column that one warp can reach."""
    memory = next((each for each in ptx.builder.objects if each.is_tensor_memory), None)
    if memory is None:
        memory = ptx.builder.allocate("tensor_memory", Array(Array(UINT, _QUARTERS), 2 * _COLUMNS), ir.Space.LOCAL)
        memory.initial, memory.is_tensor_memory = b"", True
    ptx.prevent_proof("a proof cannot follow the tensor memory")
    return memory


def _column(ptx: Ptx, word: str) -> ir.Expr:
    base, _, distance = (each.strip() for each in word.strip("[]").partition("+"))
    address = apply("add", ptx.get(base, UINT), ptx.get(distance or "0", UINT))
    return offset(ir.Address(_tensor_memory(ptx)), apply("rem", address, const(_COLUMNS, UINT)), _QUARTERS * UINT.size)


def _allocate(ptx: Ptx, instruction: Instruction) -> None:
    address, columns = ptx.expect(2)
    first, ptx.builder.tensor_columns = (
        ptx.builder.tensor_columns,
        ptx.builder.tensor_columns + (ptx.constant(columns) or 0),
    )
    with ptx.builder.when(apply("eq", _place_in_warpgroup()[1], const(0, UINT))):
        access = ir.Access(ir.Mode.WRITE, ptx.pointer(address, UINT.size), UINT, 1, ptx.builder.site)
        ptx.builder.emit(ir.Store((const(first % _COLUMNS, UINT),), access))
    ptx.call("__lane_matrix_step")


def _mma(ptx: Ptx, instruction: Instruction) -> None:
    """With `cta_group::2`, it does the same in both blocks of a pair."""
    result, a, b, *rest = ptx.expect(5, 9)
    builder, kernel, blocks = ptx.builder, ptx.kernel, 1 + instruction.has("cta_group::2")
    shape = builder.snapshot(ptx.get(rest[instruction.has("sp")], UINT))
    # Only 128 rows in each block are sure to take a column for each of the product's.
    is_tall = apply("eq", _field(shape, 24, 5), const(8 * blocks, UINT))
    size = apply("mul", _field(shape, 17, 6), select(is_tall, const(128, UINT), const(32, UINT)))
    operands = [_operand(ptx, ptx.get(each, ULONG), const(0, UINT)) for each in (a, b) if not each.startswith("[")]
    if a.startswith("["):  # 128 rows lie in all quarters, and fewer at least in the first
        quarters = (select(is_tall, const(each, UINT), const(0, UINT)) for each in range(_QUARTERS))
        operands += (offset(_column(ptx, a), each, UINT.size) for each in quarters)
    pointers = [_column(ptx, result), *operands]
    peers = [clusters.pointer_in(kernel, each, clusters.peer(kernel)) for each in pointers] if blocks > 1 else []
    for product, *read in filter(None, (pointers, peers)):
        for pointer in read:
            _read(ptx, pointer, ir.Queue.TENSOR)
        builder.emit(
            ir.Transfer(None, ir.Access(ir.Mode.WRITE, product, UINT, 1, builder.site, queue=ir.Queue.TENSOR), size)
        )


def _copy(ptx: Ptx, instruction: Instruction) -> None:
    _read(ptx, _operand(ptx, ptx.get(ptx.expect(2)[1], ULONG), const(0, UINT)), ir.Queue.TENSOR)
    ptx.prevent_proof("a proof cannot follow the tensor memory")


def _commit(ptx: Ptx, instruction: Instruction) -> None:
    address, *mask = ptx.expect(1, 2)
    pointer = ptx.builder.shared(ptx.pointer(address, ULONG.size))
    ranks = named_ranks(ptx, ptx.get(mask[0], UINT)) if mask else ()
    for barrier in (clusters.pointer_in(ptx.kernel, pointer, each) for each in ranks) if mask else [pointer]:
        ptx.builder.emit(
            ir.Signal("arrive", barrier_at(ptx, barrier), const(1, INT), const(0, INT), covers=ir.Queue.TENSOR)
        )


def _move(ptx: Ptx, instruction: Instruction) -> None:
    """A warp's load or store is put down to its first lane."""
    loads, words, builder = instruction.has("ld"), ptx.expect(2, 4), ptx.builder
    warp, lane = _place_in_warpgroup()
    pointer = offset(_column(ptx, next((each for each in words if each.startswith("[")), "")), warp, UINT.size)
    with builder.when(apply("eq", lane, const(0, UINT))):
        if loads:
            _read(ptx, pointer, ir.Queue.TENSOR_LOADS)
        else:
            access = ir.Access(ir.Mode.WRITE, pointer, UINT, 1, builder.site, queue=ir.Queue.TENSOR_STORES)
            builder.emit(ir.Store((ptx.get("", UINT),), access))
    ptx.call("__lane_matrix_step")
    if loads:
        ptx.put_unknown(" ".join(each for each in words if not each.startswith(("[", "$")) or ptx.is_register(each)))


def _waiting_for_all(queue: ir.Queue) -> Handler:
    def handler(ptx: Ptx, instruction: Instruction) -> None:
        wait_for_all(ptx, queue)
        ptx.call("__lane_matrix_step")

    return handler


def _free(ptx: Ptx, instruction: Instruction) -> None:
    """Another block may then be given the columns, so it counts as a write to the first."""
    pointer = _column(ptx, ptx.expect(2)[0])
    with ptx.builder.when(apply("eq", _place_in_warpgroup()[1], const(0, UINT))):
        access = ir.Access(ir.Mode.WRITE, pointer, UINT, _QUARTERS, ptx.builder.site)
        ptx.builder.emit(ir.Store((const(0, UINT),) * _QUARTERS, access))


def _without_effect(ptx: Ptx, instruction: Instruction) -> None:
    ptx.prevent_proof("a proof cannot follow the tensor memory")


OPCODES: dict[str, Handler] = {
    "wgmma.mma_async": _wgmma,
    "wgmma.fence": _wgmma_fence,
    "wgmma.commit_group": committing(ir.Queue.MATRIX),
    "wgmma.wait_group": waiting(ir.Queue.MATRIX),
    "tcgen05.alloc": _allocate,
    "tcgen05.mma": _mma,
    "tcgen05.cp": _copy,
    "tcgen05.commit": _commit,
    "tcgen05.ld tcgen05.st": _move,
    "tcgen05.wait::ld": _waiting_for_all(ir.Queue.TENSOR_LOADS),
    "tcgen05.wait::st": _waiting_for_all(ir.Queue.TENSOR_STORES),
    "tcgen05.dealloc": _free,
    "tcgen05.fence::after_thread_sync": lambda ptx, instruction: fence_proxy(ptx, ir.Proxy.TENSOR),
    # A commit implies the fence before a barrier, and after a wait nothing is left for it to order.
    "tcgen05.relinquish_alloc_permit tcgen05.shift tcgen05.fence::before_thread_sync": _without_effect,
}
