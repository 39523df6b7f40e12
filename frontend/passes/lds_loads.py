"""Puts AMD's loads to LDS in batches, and waits for them wherever the program or its compiler does.

One counter covers them and all other global accesses of a wave, and the compiler adds waits of its own. So any such
access, and any access to the array that they fill, is taken to finish them all.
"""

from __future__ import annotations

from lanelint.frontend.lowering.builder import const
from lanelint.model import ir, walk
from lanelint.model.scalars import LONG


def batch_lds_loads(kernel: ir.Kernel) -> None:
    statements = list(walk.statements(kernel.body))
    loads = [access for each in statements for access in walk.accesses(each) if access.queue is ir.Queue.LDS]
    filled, sites = {memory for each in loads for memory in each.objects}, {each.site for each in loads}

    def finishes_all(access: ir.Access) -> bool:
        return access.site not in sites and any(
            each in filled or each.space is ir.Space.GLOBAL for each in access.objects
        )

    def with_batches(statement: ir.Statement) -> list[ir.Statement]:
        accesses, left = walk.accesses(statement), _left_by(statement)
        if any(each.queue is ir.Queue.LDS for each in accesses):
            return [statement, ir.Batch(ir.Queue.LDS)]
        if any(map(finishes_all, accesses)):
            left = 0
        return [statement] if left is None else [ir.Batch(ir.Queue.LDS, const(left, LONG)), statement]

    for body in (kernel.body, *(nested for each in statements for nested in walk.bodies(each))) if loads else ():
        body[:] = [new for each in body for new in with_batches(each)]


def _left_by(statement: ir.Statement) -> int | None:
    """How many loads may still be under way after it. None if it waits for none."""
    if isinstance(statement, ir.Fence) and statement.counters is not None:
        return statement.loads_left
    if isinstance(statement, ir.Barrier) and statement.name == ir.AMD_BARRIER:
        return None
    if isinstance(statement, ir.Fence | ir.Barrier) and statement.scope >= ir.Scope.GROUP:
        return 0
    return 0 if isinstance(statement, ir.Opaque) and statement.unread else None
