"""Gives AMD's `s_barrier` the flags of the fence before it, where that names one kind of memory."""

from __future__ import annotations

from lanelint.frontend.lowering.builder import const
from lanelint.model import ir
from lanelint.model.fencing import Pending, pending_at_barriers
from lanelint.model.scalars import UINT


def narrow_barriers(kernel: ir.Kernel) -> None:
    """What a wait for counters finishes depends on the GPU, so here it finishes everything."""
    for barrier, pending in pending_at_barriers(kernel, lambda counters: Pending.ACCESSES).items():
        if Pending.NARROW_FENCE in pending:
            local = 0 if pending & Pending.LOCAL else ir.LOCAL_FENCE
            barrier.flags = const(local if pending & Pending.GLOBAL else local | ir.GLOBAL_FENCE, UINT)
