"""clang's built-ins for AMD GPUs and ROCm's library calls, as far as they synchronise."""

from __future__ import annotations

from lanelint.frontend.builtins import waves
from lanelint.frontend.builtins.common import Builtin, Call
from lanelint.frontend.builtins.predefined import ATOMIC_ORDERS
from lanelint.frontend.lowering.builder import Builder, apply, const, convert
from lanelint.frontend.lowering.values import NOTHING, Value
from lanelint.model import ir
from lanelint.model.scalars import BOOL, SHORT, UINT, ULONG

ALL_MEMORY = const(ir.LOCAL_FENCE | ir.GLOBAL_FENCE, UINT)
_SCOPES = {b"singlethread": ir.Scope.ITEM, b"wavefront": ir.Scope.WAVE, b"workgroup": ir.Scope.GROUP}
_SPACES = {b"local": ir.LOCAL_FENCE, b"global": ir.GLOBAL_FENCE}
_NOTHING_COUNTED = const(0, UINT)


def group_barrier(builder: Builder) -> None:
    """`s_barrier` itself waits for no access. What it orders depends on the fences before it, and is judged later."""
    builder.emit(ir.Barrier(ir.AMD_BARRIER, ir.Scope.GROUP, ALL_MEMORY, builder.site))


def wait_for_counters(builder: Builder, counters: frozenset[str] | int, loads_left: int | None = None) -> None:
    if isinstance(counters, int):  # as gfx9 and gfx10 encode it, which are those that load to LDS
        loads_left = counters & 0xF | counters >> 10 & 0x30
    builder.emit(ir.Fence(ALL_MEMORY, ir.Scope.DEVICE, builder.site, counters=counters, loads_left=loads_left))


def _word_at(call: Call, position: int) -> bytes | int:
    """A string; or a number, which the prelude for HIP passes in its place."""
    text = call.arguments[position].only
    if isinstance(text, ir.Address) and text.object.initial is not None:
        return text.object.initial.rstrip(b"\0")
    if not isinstance(text, ir.Const):
        call.fail(f"needs a string as argument {position + 1}")
    return int(text.value)


def scope_at(call: Call, position: int) -> ir.Scope:
    word = _word_at(call, position)
    if isinstance(word, bytes):
        return _SCOPES.get(word.removesuffix(b"-one-as"), ir.Scope.DEVICE)
    return ir.Scope(word) if word in list(ir.Scope) else call.fail(f"has no memory scope {word}")


def order_at(call: Call, position: int) -> tuple[bool, bool]:
    """Whether the memory order releases, and whether it acquires."""
    order = call.constant(position, 0)
    return order >= ATOMIC_ORDERS.index("RELEASE"), order not in map(ATOMIC_ORDERS.index, ("RELAXED", "RELEASE"))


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
    """It orders the address spaces that it names, or all if it names none."""
    flags = 0
    for position in range(2, len(call.expect(2, 3, 4))):
        word = _word_at(call, position)
        if isinstance(word, bytes) and word not in _SPACES:
            call.fail('orders only "local" and "global" memory')
        flags |= _SPACES[word] if isinstance(word, bytes) else word
    spaces = const(flags, UINT) if flags else ALL_MEMORY
    call.builder.emit(ir.Fence(spaces, scope_at(call, 1), call.builder.site, *order_at(call, 0)))
    return NOTHING


def _wait(call: Call) -> Value:
    call.expect(1)
    wait_for_counters(call.builder, call.constant(0, 0))
    return NOTHING


def _wave_barrier(call: Call) -> Value:
    """It waits for nobody. It keeps the compiler from moving accesses, and the lanes that are there run together."""
    call.expect(0)
    builder, wave = call.builder, ir.Scope.WAVE
    present = waves.ballot(builder, const(1, BOOL), ULONG)
    builder.emit(
        ir.Barrier("__syncwarp", wave, ALL_MEMORY, builder.site, scope=wave, mask=present, takes_present_lanes=True)
    )
    return NOTHING


def _split_barrier(call: Call) -> Value:
    """Taking the wait for a whole barrier orders more than the two halves do, so it shows no false race."""
    call.expect(1)
    if call.scalar(0, SHORT) != const(-1, SHORT):
        call.fail("is supported only for the group's own barrier, -1")
    call.prevent_proof("a proof cannot follow the half of a barrier,")
    if call.name.endswith("wait"):
        group_barrier(call.builder)
    return NOTHING


def _barrier(call: Call) -> Value:
    call.expect(0)
    group_barrier(call.builder)
    return NOTHING


BUILTINS: dict[str, Builtin] = {
    "(__builtin_amdgcn_ds|__ockl)_gws_(init|barrier)": _counted,
    "__builtin_amdgcn_ds_gws_sema_(br|v|p|release_all)": _semaphore,
    "__ockl_grid_sync": _grid_sync,
    "__builtin_amdgcn_fence": _fence,
    "__builtin_amdgcn_s_barrier": _barrier,
    "__builtin_amdgcn_s_barrier_(signal|wait)": _split_barrier,
    "__builtin_amdgcn_s_waitcnt": _wait,
    "__builtin_amdgcn_wave_barrier": _wave_barrier,
}
