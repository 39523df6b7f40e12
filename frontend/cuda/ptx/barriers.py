"""Named barriers, the cluster's barrier, and mbarrier objects."""

from __future__ import annotations

from lanelint.frontend.cuda import clusters
from lanelint.frontend.cuda.ptx.operands import Handler, Ptx
from lanelint.frontend.cuda.ptx.syntax import Instruction
from lanelint.frontend.lowering.builder import apply, const
from lanelint.model import ir
from lanelint.model.scalars import BOOL, INT, UINT, ULONG
from lanelint.model.spans import Site

_NONE, _ONE = const(0, INT), const(1, INT)


def _named(ptx: Ptx, instruction: Instruction) -> None:
    waits, site = instruction.has("sync"), ptx.builder.site
    number, *count = (ptx.get(each, UINT) for each in ptx.expect(1 if waits else 2, 2))
    if count:
        ptx.builder.emit(ir.NamedBarrier(number, count[0], site, waits=waits))
    else:
        ptx.builder.emit(whole_block(number, site, is_aligned=instruction.has("bar", "aligned")))


def whole_block(number: ir.Expr, site: Site, *, is_aligned: bool = True) -> ir.Barrier:
    """The whole block must name the same one of its barriers."""
    known, flags = (
        int(number.value) if isinstance(number, ir.Const) else None,
        const(ir.LOCAL_FENCE | ir.GLOBAL_FENCE, UINT),
    )
    agreed = (number,) if known is None else ()
    return ir.Barrier("__syncthreads", ir.Scope.GROUP, flags, site, agreed, number=known, is_aligned=is_aligned)


def _cluster(ptx: Ptx, instruction: Instruction) -> None:
    clusters.ask(ptx.kernel)
    arrives, releases = instruction.has("arrive"), not instruction.has("relaxed")
    ptx.builder.emit(ir.NamedBarrier(None, None, ptx.builder.site, arrives, not arrives, releases))


def barrier_at(ptx: Ptx, pointer: ir.Expr, mode: ir.Mode = ir.Mode.ATOMIC_WRITE) -> ir.Access:
    return ir.Access(mode, pointer, ULONG, 1, ptx.builder.site)


def _object(ptx: Ptx, address: str, mode: ir.Mode = ir.Mode.ATOMIC_WRITE) -> ir.Access:
    return barrier_at(ptx, ptx.pointer(address, ULONG.size), mode)


def _init(ptx: Ptx, instruction: Instruction) -> None:
    address, count = ptx.expect(2)
    ptx.builder.emit(ir.Signal("init", _object(ptx, address, ir.Mode.WRITE), ptx.get(count, INT), _NONE))


def _invalidate(ptx: Ptx, instruction: Instruction) -> None:
    (address,) = ptx.expect(1)
    ptx.builder.emit(ir.Store((const(0, ULONG),), _object(ptx, address, ir.Mode.WRITE)))
    ptx.prevent_proof("a proof cannot tell whether the barrier that ends", "is used again")


def _arrive(ptx: Ptx, instruction: Instruction) -> None:
    result, address, *rest = ptx.expect(2, 3)
    operand = ptx.get(rest[0], INT) if rest else _ONE
    count, more = (_ONE, operand) if instruction.has("expect_tx") else (operand, _NONE)
    operation, token = "drop" if instruction.has("arrive_drop") else "arrive", ir.Var("", ULONG)
    target = None if result == "_" else token
    ptx.builder.emit(ir.Signal(operation, _object(ptx, address), count, more, target, not instruction.has("relaxed")))
    ptx.put(result, token)


def count_bytes(ptx: Ptx, address: str, more: ir.Expr, *, releases: bool = False) -> None:
    """Bytes that have landed count as negative."""
    ptx.builder.emit(ir.Signal("arrive", _object(ptx, address), _NONE, more, releases=releases))


def _bytes(ptx: Ptx, instruction: Instruction) -> None:
    address, word = ptx.expect(2)
    count = ptx.get(word, INT)
    count_bytes(ptx, address, count if instruction.has("expect_tx") else apply("neg", count))


def _test(ptx: Ptx, instruction: Instruction) -> None:
    """A token is the number of a phase, so it has that phase's parity."""
    result, address, phase, *_ = ptx.expect(3, 4)
    has_ended = ir.Var("", BOOL)
    ptx.builder.emit(
        ir.Signal("test", _object(ptx, address, ir.Mode.ATOMIC_READ), ptx.get(phase, UINT), _NONE, has_ended)
    )
    ptx.put(result, has_ended)
    if instruction.has("relaxed"):
        ptx.prevent_proof("the wait", "is relaxed")


def _after_copies(ptx: Ptx, instruction: Instruction) -> None:
    (address,) = ptx.expect(1)
    count = _ONE if instruction.has("noinc") else _NONE
    ptx.builder.emit(ir.Signal("arrive", _object(ptx, address), count, _NONE, releases=False, covers=ir.Queue.COPIES))


OPCODES: dict[str, Handler] = {
    " ".join(
        f"{name}.{action}" for name in ("bar", "bar.cta", "barrier", "barrier.cta") for action in ("sync", "arrive")
    ): _named,
    "barrier.cluster.arrive barrier.cluster.wait": _cluster,
    "mbarrier.init": _init,
    "mbarrier.inval": _invalidate,
    "mbarrier.arrive mbarrier.arrive_drop": _arrive,
    "mbarrier.expect_tx mbarrier.complete_tx": _bytes,
    "mbarrier.test_wait mbarrier.try_wait": _test,
    "cp.async.mbarrier.arrive": _after_copies,
}
