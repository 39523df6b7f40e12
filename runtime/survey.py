"""What a kernel contains, so that the replay pays only for that."""

from __future__ import annotations

from lanelint.model import ir, walk


def _protects(access: ir.Access, memory: ir.MemoryObject) -> bool:
    """Whether the access is atomic for every work-item that can see the object."""
    needed = ir.Scope.GROUP if memory.space is ir.Space.LOCAL else ir.Scope.DEVICE
    return access.mode.is_atomic and access.scope >= needed


class Survey:
    def __init__(self, kernel: ir.Kernel, *, watches_memory: bool = True) -> None:
        statements = list(walk.statements(kernel.body))
        self.accesses = [access for statement in statements for access in walk.accesses(statement)]
        self.written = {memory for access in self.accesses if access.mode.writes for memory in access.objects}
        unprotected = {memory for access in self.accesses for memory in access.objects if not _protects(access, memory)}
        self.may_race = {memory for memory in self.written & unprotected if memory.is_shared and watches_memory}

        atomics = [each for each in statements if isinstance(each, ir.Atomic)]
        barriers = [each for each in statements if isinstance(each, ir.Barrier)]
        releases = any(isinstance(each, ir.Fence | ir.Atomic) and each.releases for each in statements)
        releases |= any(barrier.scope > barrier.among for barrier in barriers)
        has_rendezvous = any(isinstance(each, ir.GlobalSync) and each.waits for each in statements)
        observes = releases and any(atomic.target for atomic in atomics)
        self.has_handshakes = bool(self.may_race) and (observes or has_rendezvous)
        self.has_separate_orders = kernel.language == "opencl"  # for local and for global memory
        self.has_global_sync = walk.contains(kernel.body, ir.GlobalSync)
        self.has_finer_ordering = (
            self.has_handshakes
            or walk.contains(kernel.body, ir.Fence, ir.AsyncCopy)
            or any(access.is_deferred for access in self.accesses)
            or any(barrier.among is ir.Scope.WAVE for barrier in barriers)
        )
        self.polls_global_memory = any(
            memory.space is ir.Space.GLOBAL and (access.volatile or access.mode.is_atomic)
            for loop in statements
            if isinstance(loop, ir.Loop) and loop.polls
            for statement in walk.statements(loop.body)
            for access in walk.accesses(statement)
            for memory in access.objects
        )
        # A group may wait for any other, so all must run together.
        self.waits_for_groups = self.polls_global_memory or self.has_global_sync
