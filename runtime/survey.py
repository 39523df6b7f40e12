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
        self.has_phases = any(isinstance(each, ir.Signal | ir.NamedBarrier) for each in statements)
        self.signals = {each.access for each in statements if isinstance(each, ir.Signal)}
        self.signals |= {each.barrier for each in statements if isinstance(each, ir.Transfer) and each.barrier}
        self.queues = {access.queue for access in self.accesses if access.queue}
        # Whether accesses to a group's local memory may still race after a barrier of that group.
        self.outlasts_barriers = (
            kernel.cluster != (1, 1, 1)
            or (self.has_phases and bool(self.queues))
            or any(each.is_other_proxy for each in self.queues)
        )
        self.needs_views = self.has_handshakes or self.has_phases or self.outlasts_barriers
        self.has_separate_orders = kernel.language == "opencl"  # for local and for global memory
        self.has_global_sync = walk.contains(kernel.body, ir.GlobalSync)
        self.has_finer_ordering = (
            self.needs_views
            or walk.contains(kernel.body, ir.Fence)
            or bool(self.queues)
            or any(barrier.among is ir.Scope.WAVE for barrier in barriers)
        )
        polled = {
            memory.space
            for loop in statements
            if isinstance(loop, ir.Loop) and loop.polls
            for statement in walk.statements(loop.body)
            for access in walk.accesses(statement)
            for memory in access.objects
            if access.volatile or access.mode.is_atomic
        }
        self.polls_global_memory, self.polls_local_memory = ir.Space.GLOBAL in polled, ir.Space.LOCAL in polled
        # A group may wait for any other, so all must run together.
        signalled = (memory for access in self.signals for memory in access.objects)
        has_global_barriers = any(each.space is ir.Space.GLOBAL for each in signalled)
        self.waits_for_groups = self.polls_global_memory or self.has_global_sync or has_global_barriers
