"""What a kernel demands of its target whatever its inputs: a group size, memory, registers and instructions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanelint.analysis.listings.barriers import outlasted_barriers
from lanelint.load.jobs import Job
from lanelint.model import ir, walk
from lanelint.model.hardware import (
    HardwareHazard,
    OversizedAxis,
    OversizedGroup,
    PartialWave,
    TooManyRegisters,
    TooMuchLocal,
    Unsupported,
)
from lanelint.model.spans import Span
from lanelint.model.targets import Target
from lanelint.model.targets.occupancy import cliff_of, groups_by_registers

_AMD_OPENCL_GROUP = 256


class LocalUse(NamedTuple):
    """A group's local memory, as far as it is known."""

    static: int
    dynamic: int = 0  # sized at the launch
    parts: tuple[tuple[Span, str, int], ...] = ()
    may_opt_in: bool = False

    @property
    def total(self) -> int:
        return self.static + self.dynamic


def _is_users_local(memory: ir.MemoryObject) -> bool:
    """The prelude keeps some of the hardware's own state in local memory."""
    return memory.space is ir.Space.LOCAL and not (memory.name.startswith("__lane_") or memory.is_tensor_memory)


def local_use(job: Job) -> LocalUse:
    """A compiler drops an array that is never used."""
    used = {memory for access in job.program.survey.accesses for memory in access.objects}
    arrays = [each for each in job.kernel.objects if _is_users_local(each)]
    fixed = (each for each in arrays if each in used and not (each.is_dynamic or job.guesses))
    static = [(each.span, f"`{each.name}`", each.size) for each in fixed if each.size]
    dynamic = [(each.span, f"`{each.name}`", size) for each in arrays if (size := job.given.local_bytes.get(each.name))]
    is_cuda = job.kernel.language == "cuda"
    places = [each.span for each in arrays if each.is_dynamic or each.is_argument] + [job.kernel.span] * is_cuda
    if job.facts.dynamic_shared and places and not dynamic:
        dynamic = [(places[0], "dynamic shared memory", job.facts.dynamic_shared)]
    return LocalUse(sum(each[2] for each in static), sum(each[2] for each in dynamic), (*static, *dynamic), is_cuda)


def _has_amd_default_limit(job: Job) -> bool:
    states_size = job.kernel.required_local_size or job.kernel.largest_group
    return job.kernel.language == "opencl" and job.target.runs_amdgcn and not states_size


def past_limits(job: Job) -> Iterator[HardwareHazard]:
    size = math.prod(job.local_size) if job.local_size else None
    if size and job.kernel.largest_group and size > job.kernel.largest_group[1]:
        yield OversizedGroup(job.kernel.largest_group[1], job.kernel.largest_group[0])
    elif size and _has_amd_default_limit(job) and _AMD_OPENCL_GROUP < size <= (job.target.max_group or size):
        yield OversizedGroup(_AMD_OPENCL_GROUP, "AMD's OpenCL compiler, for a kernel that states no size,")
    local = local_use(job)
    yield from past_sizes(job.target, size, local)
    if job.target.compute_units:
        statements = walk.statements(job.kernel.body)
        has_barriers = any(isinstance(each, ir.Barrier) and each.among is ir.Scope.GROUP for each in statements)
        yield from cliff_of(job.target, size, local.total, has_barriers=has_barriers)
    yield from _past_axes(job)
    yield from _missing_instructions(job)


def _past_axes(job: Job) -> Iterator[OversizedAxis]:
    """Only declared sizes count. OpenCL states no limit on the number of groups."""
    target, group, grid = job.target, job.local_size or (), job.facts.num_groups or ()
    if group and job.facts.global_size:
        grid = job.launch(group, ()).num_groups
    if not target.max_group or math.prod(group) <= target.max_group:  # else the whole group is reported
        yield from _longer_than("max_group_axes", group, target.max_group_axes)
    if job.kernel.language == "cuda":
        yield from _longer_than("max_grid_axes", grid, target.max_grid_axes)


def _longer_than(fact: str, sizes: Sequence[int], limits: Sequence[int]) -> Iterator[OversizedAxis]:
    for axis, (size, limit) in enumerate(zip(sizes, limits, strict=False)):
        if size > limit:
            yield OversizedAxis(fact, axis, size, limit)


def unfenced_barriers(job: Job) -> Iterator[str]:
    """The likeliest reasons, if a proof has failed."""
    for each in outlasted_barriers(job.kernel, job.target):
        yield f"the s_barrier on line {each.site.span.line} has no fence before it that finishes all earlier accesses"


def _missing_instructions(job: Job) -> list[Unsupported]:
    statements, target = list(walk.statements(job.kernel.body)), job.target
    atomics = (
        each.access for each in statements if isinstance(each, ir.Atomic) and each.operation not in ("load", "store")
    )
    local = (each for each in atomics if each.objects and all(map(_is_users_local, each.objects)))
    syncs = (each for each in statements if isinstance(each, ir.GlobalSync) and each.operation != "grid")
    return [
        *(Unsupported(each.site, "local_atomics") for each in local if not target.local_atomics),
        *(Unsupported(each.site, "gws") for each in syncs if target.gws is False),
    ]


def past_sizes(target: Target, group_size: int | None, local: LocalUse) -> Iterator[HardwareHazard]:
    """`group_size` is None if it is not declared."""
    is_oversized = group_size and target.max_group and group_size > target.max_group
    if is_oversized:
        yield OversizedGroup(target.max_group or 0)
    elif group_size and target.wave_sizes and group_size % target.wave_size:
        yield PartialWave(-group_size % target.wave_size)

    if limit := target.local_per_group:
        opt_in = target.local_opt_in if local.may_opt_in else None
        if local.static > limit:
            yield TooMuchLocal(local.static, limit, "local_per_group", local.parts)
        elif opt_in and local.total > opt_in:
            yield TooMuchLocal(local.total, opt_in, "local_opt_in", local.parts)
        elif local.total > limit:
            yield TooMuchLocal(local.total, limit, "local_per_group", local.parts, can_opt_in=bool(opt_in))

    if target.registers and target.max_registers and target.registers > target.max_registers:
        yield TooManyRegisters(None)
    elif group_size and not is_oversized and groups_by_registers(target, group_size) == 0:
        yield TooManyRegisters(group_size)
