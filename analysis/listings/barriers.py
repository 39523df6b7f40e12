"""Finds each `s_barrier` in a C kernel that an access may outlast."""

from __future__ import annotations

from lanelint.analysis.listings.counters import unpacked
from lanelint.model import ir
from lanelint.model.fencing import Pending, covered_by, pending_at_barriers
from lanelint.model.targets import Target

_USUAL_GENERATION = 9
_FINISHED = {
    "lgkmcnt": Pending.LOCAL,
    "dscnt": Pending.LOCAL,
    "vmcnt": Pending.GLOBAL_READS,
    "loadcnt": Pending.GLOBAL_READS,
    "vscnt": Pending.GLOBAL_WRITES,
    "storecnt": Pending.GLOBAL_WRITES,
}


def outlasted_barriers(kernel: ir.Kernel, target: Target) -> dict[ir.Barrier, int]:
    """Each with the flags of the memory that it may fail to order."""
    generation = target.generation if target.runs_amdgcn else _USUAL_GENERATION

    def finished_by(counters: frozenset[str] | int) -> Pending:
        if isinstance(counters, int):
            counters = frozenset(name for name, count in unpacked(counters, generation).items() if count == 0)
        finished = Pending.NOTHING
        for name in counters:
            finished |= _FINISHED.get(name, Pending.NOTHING)
        # Stores have had a counter of their own since gfx10.
        return finished | Pending.GLOBAL_WRITES if "vmcnt" in counters and generation < 10 else finished

    outlasted = {}
    for barrier, pending in pending_at_barriers(kernel, finished_by).items():
        if unfinished := pending & covered_by(barrier.flags):
            local = ir.LOCAL_FENCE if unfinished & Pending.LOCAL else 0
            outlasted[barrier] = local | ir.GLOBAL_FENCE if unfinished & Pending.GLOBAL else local
    return outlasted
