"""A local atomic is never contended, so a plain update would do.

## What it does
Notes atomics on local memory that are proved never to meet an access by another work-item between the
same two barriers.

## Why it matters
Atomics are a common way to hide a missing barrier. Once the barrier is there they only cost time, and
some GPUs have no local atomics at all.

## Example
```opencl
kernel void bump(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&tile[63 - i], i);
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = tile[i];
}
```

## Use instead
```opencl
kernel void bump(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[63 - i] += i;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = tile[i];
}
```
"""

from __future__ import annotations

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hazards import UncontendedAtomic
from lanelint.rules.describe import Setting, trail

NAME = "needless-atomic"


def finding(hazard: UncontendedAtomic, setting: Setting) -> Finding:
    first, *rest = dict.fromkeys(access.site.span for access in hazard.accesses)
    return Finding(
        NAME,
        Level.NOTE,
        f"atomics on `{hazard.object.name}` are never contended",
        Label(first, f"no other {setting.words.item} touches this element before the next barrier"),
        (*(Label(span, "nor this one") for span in rest), *trail(hazard.accesses[0].site)),
        advice="use a plain update",
    )
