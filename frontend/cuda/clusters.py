"""A block's place in its cluster, and addresses in the shared memory of the others.

A shared address is a number with the block's rank from `ir.RANK_SHIFT` on, as on the hardware. A pointer has one more
than the rank there, so that plain pointers are the block's own.
"""

from __future__ import annotations

import math

from lanelint.frontend.lowering.builder import Builder, apply, const, convert, offset, select
from lanelint.frontend.passes.pointers import SHARED_ADDRESS
from lanelint.model import ir
from lanelint.model.scalars import INT, POINTER, UINT, ULONG

ALONE, _GUESS = (1, 1, 1), (2, 1, 1)
_RANK_UNIT, _RANK_BITS = 1 << ir.RANK_SHIFT, 31


def ask(kernel: ir.Kernel) -> int:
    """The number of blocks in a cluster. A kernel that asks, and of which nothing says, is taken to run in pairs."""
    if kernel.is_cluster_guessed:
        kernel.cluster = _GUESS
    return math.prod(kernel.cluster)


def scope(kernel: ir.Kernel) -> ir.Scope:
    """A cluster's scope is taken for the whole device's, which errs towards silence."""
    return ir.Scope.GROUP if ask(kernel) == 1 else ir.Scope.DEVICE


def _position(kernel: ir.Kernel, axis: int) -> ir.Expr:
    extent = kernel.cluster[axis]
    return (
        apply("rem", convert(ir.Query(ir.Ask.GROUP_ID, axis), UINT), const(extent, UINT))
        if extent > 1
        else const(0, UINT)
    )


def _rank(kernel: ir.Kernel) -> ir.Expr:
    rank = _position(kernel, 0)
    for axis in 1, 2:
        rank = apply("add", rank, apply("mul", _position(kernel, axis), const(math.prod(kernel.cluster[:axis]), UINT)))
    return rank


def peer(kernel: ir.Kernel) -> ir.Expr:
    ask(kernel)
    return apply("xor", _rank(kernel), const(1, UINT))


def special_register(kernel: ir.Kernel, name: str, axis: int) -> ir.Expr | None:
    if "cluster" not in name:
        return None
    size, extent = ask(kernel), const(kernel.cluster[axis], ULONG)
    return {
        "clusterid": apply("div", ir.Query(ir.Ask.GROUP_ID, axis), extent),
        "nclusterid": apply("div", ir.Query(ir.Ask.NUM_GROUPS, axis), extent),
        "cluster_ctaid": _position(kernel, axis),
        "cluster_nctaid": extent,
        "cluster_ctarank": _rank(kernel),
        "cluster_nctarank": const(size, UINT),
    }.get(name)


def rank_in(address: ir.Expr) -> ir.Expr:
    return apply("and", apply("shr", address, const(ir.RANK_SHIFT, UINT)), const(_RANK_BITS, UINT))


def to_shared(kernel: ir.Kernel, pointer: ir.Expr) -> ir.Expr:
    address = convert(pointer, ULONG)
    if kernel.cluster == ALONE:
        return address
    own = convert(apply("mul", _rank(kernel), const(_RANK_UNIT, UINT)), ULONG)
    if isinstance(pointer, ir.Address):
        return apply("add", address, own)
    is_own = apply("eq", rank_in(convert(address, UINT)), const(0, UINT))
    return apply("add", address, select(is_own, own, const(-_RANK_UNIT, ULONG)))


def from_shared(builder: Builder, kernel: ir.Kernel, address: ir.Expr, alignment: int, *, is_own: bool) -> ir.Expr:
    address = convert(address, UINT)
    if kernel.cluster != ALONE:
        address = (
            apply("rem", address, const(_RANK_UNIT, UINT)) if is_own else apply("add", address, const(_RANK_UNIT, UINT))
        )
    return builder.snapshot(ir.Apply(SHARED_ADDRESS, (address, const(min(alignment, 4), UINT)), POINTER))


def shared_in(kernel: ir.Kernel, address: ir.Expr, rank: ir.Expr) -> ir.Expr:
    if kernel.cluster == ALONE:
        return address
    return apply("add", apply("rem", address, const(_RANK_UNIT, UINT)), apply("mul", rank, const(_RANK_UNIT, UINT)))


def pointer_in(kernel: ir.Kernel, pointer: ir.Expr, rank: ir.Expr) -> ir.Expr:
    if kernel.cluster == ALONE:
        return pointer
    old = const(0, UINT) if isinstance(pointer, ir.Address) else rank_in(convert(convert(pointer, ULONG), UINT))
    return offset(pointer, convert(apply("sub", apply("add", rank, const(1, UINT)), old), INT), _RANK_UNIT)


def whole_clusters(kernel: ir.Kernel) -> list[tuple[ir.Expr, str]]:
    """The conditions on the grid, each with its text."""
    return [
        (
            apply("eq", apply("rem", ir.Query(ir.Ask.NUM_GROUPS, axis), const(extent, ULONG)), const(0, ULONG)),
            f"gridDim.{'xyz'[axis]} % {extent} == 0",
        )
        for axis, extent in enumerate(kernel.cluster)
        if extent > 1
    ]
