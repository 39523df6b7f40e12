"""An access lies outside an array of known size.

## What it does
Reports an access before the start or past the end of a local, private or constant array, or of a buffer
whose size was given. A buffer of unknown size has no bounds.

## Why it matters
GPUs rarely trap such an access. It lands in a neighbouring array, and corrupts or leaks its contents.

## Example
```opencl
kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void differences(global const int *in, global int *out) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = in[i];
    if (i == 0) tile[64] = in[64];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i + 1] - tile[i];
}
```

## Use instead
```opencl
kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void differences(global const int *in, global int *out) {
    local int tile[65];
    int i = get_local_id(0);
    tile[i] = in[i];
    if (i == 0) tile[64] = in[64];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i + 1] - tile[i];
}
```
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from lanelint.model import ir
from lanelint.model.findings import CommonCause, Finding, Label, Level
from lanelint.model.hazards import OutOfBounds
from lanelint.rules.describe import Setting, access_witness, action, trail

NAME = "out-of-bounds"


def cause_of(hazards: Sequence[OutOfBounds]) -> Hashable:
    """Buffers that end at the same work-item lack one guard. `hazards` are those of one object."""
    first = hazards[0]
    if first.object.space is ir.Space.GLOBAL and 0 <= first.offset - first.size < first.object.stride:
        return first.touch.item, first.touch.trips
    return first.object


def shared_cause(setting: Setting) -> CommonCause:
    return CommonCause(
        f"the other buffers here end at the same {setting.words.item}", "guard the accesses with the true size"
    )


def finding(hazards: Sequence[OutOfBounds], setting: Setting) -> Finding:
    """`hazards` are those of one object."""
    first, *rest = hazards
    memory = first.object

    def label(hazard: OutOfBounds) -> Label:
        return Label(hazard.touch.access.site.span, action(hazard.touch, memory.element_name(hazard.offset), setting))

    further = {
        each.touch.access.site.span: label(each) for each in rest if each.touch.access.site.span != label(first).span
    }
    return Finding(
        NAME,
        Level.ERROR,
        f"an access lies outside `{memory.name}`",
        label(first),
        (*further.values(), *trail(first.touch.access.site)),
        f"`{memory.name}` holds {first.size // memory.stride} elements in {first.size} bytes, and this access is to "
        f"bytes {first.offset} to {first.offset + first.touch.access.size - 1}",
        witness=access_witness(memory, first.offset, [first.touch], setting.launch),
    )
