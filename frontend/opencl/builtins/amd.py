"""clang's built-ins for AMD GPUs and ROCm's library calls, as far as they synchronise."""

from __future__ import annotations

from lanelint.frontend.builder import Builder, apply, const, convert
from lanelint.frontend.opencl.builtins.common import Builtin, Call
from lanelint.frontend.opencl.predefined import ATOMIC_ORDERS
from lanelint.frontend.values import NOTHING, Value, scalar
from lanelint.model import ir, walk
from lanelint.model.scalars import UINT, ULONG

ALL_MEMORY = const(ir.LOCAL_FENCE | ir.GLOBAL_FENCE, UINT)
_SCOPES = {b"singlethread": ir.Scope.ITEM, b"wavefront": ir.Scope.WAVE, b"workgroup": ir.Scope.GROUP}
_NOTHING_COUNTED = const(0, UINT)


def group_barrier(builder: Builder) -> None:
    """`s_barrier` itself waits for no access. Whether the compiler adds a wait depends on the GPU."""
    recent = walk.statements(builder.body[-1:])
    name = "s_barrier" if any(isinstance(each, ir.Fence) for each in recent) else ir.UNFENCED_BARRIER
    builder.emit(ir.Barrier(name, ir.Scope.GROUP, ALL_MEMORY, builder.site))


def _counted(call: Call) -> Value:
    call.expect(2)
    operation = call.name.rpartition("_")[2]
    call.builder.emit(ir.GlobalSync(operation, call.scalar(0, UINT), call.scalar(1, UINT), call.builder.site))
    return NOTHING


def _semaphore(call: Call) -> Value:
    resource = len(call.expect(2 if call.name.endswith("_br") else 1)) - 1
    call.builder.emit(ir.GlobalSync("semaphore", _NOTHING_COUNTED, call.scalar(resource, UINT), call.builder.site))
    return NOTHING


def _grid_sync(call: Call) -> Value:
    """One work-item waits on behalf of its group."""
    call.expect(0)
    builder = call.builder
    groups = [ir.Query(ir.Ask.NUM_GROUPS, axis) for axis in range(3)]
    others = apply("sub", apply("mul", apply("mul", *groups[:2]), groups[2]), const(1, ULONG))
    name = "grid barrier"
    builder.emit(ir.Barrier(name, ir.Scope.GROUP, ALL_MEMORY, builder.site))
    with builder.when(apply("eq", ir.Query(ir.Ask.LINEAR_ID), const(0, ULONG))):
        builder.emit(ir.GlobalSync("grid", convert(others, UINT), const(0, UINT), builder.site))
    builder.emit(ir.Barrier(name, ir.Scope.GROUP, ALL_MEMORY, builder.site))
    return NOTHING


def _fence(call: Call) -> Value:
    text = call.expect(2, 3, 4)[1].parts[0]
    if not isinstance(text, ir.Address) or text.object.initial is None:
        call.fail("needs a string as argument 2")
    scope = _SCOPES.get(text.object.initial.rstrip(b"\0").removesuffix(b"-one-as"), ir.Scope.DEVICE)
    order = call.constant(0, 0)
    releases = order >= ATOMIC_ORDERS.index("RELEASE")
    acquires = order not in map(ATOMIC_ORDERS.index, ("RELAXED", "RELEASE"))
    call.builder.emit(ir.Fence(ALL_MEMORY, scope, call.builder.site, releases, acquires))
    return NOTHING


def _barrier(call: Call) -> Value:
    call.expect(0)
    group_barrier(call.builder)
    return NOTHING


def _place(call: Call) -> Value:
    asks = {"workitem_id": ir.Ask.LOCAL_ID, "workgroup_id": ir.Ask.GROUP_ID, "workgroup_size": ir.Ask.LOCAL_SIZE}
    ask = asks[call.name.removeprefix("__builtin_amdgcn_")[:-2]]
    return scalar(convert(ir.Query(ask, "xyz".index(call.name[-1])), UINT))


BUILTINS: dict[str, Builtin] = {
    "(__builtin_amdgcn_ds|__ockl)_gws_(init|barrier)": _counted,
    "__builtin_amdgcn_ds_gws_sema_(br|v|p|release_all)": _semaphore,
    "__ockl_grid_sync": _grid_sync,
    "__builtin_amdgcn_fence": _fence,
    "__builtin_amdgcn_s_barrier": _barrier,
    "__builtin_amdgcn_(workitem_id|workgroup_id|workgroup_size)_[xyz]": _place,
    "__builtin_amdgcn_wavefrontsize": lambda call: scalar(convert(ir.Query(ir.Ask.WAVE_SIZE), UINT)),
    "__builtin_amdgcn_s_sleep": lambda call: NOTHING,
}
