"""A value from unwritten local memory is used.

## What it does
Reports a read of local memory that no work-item has written, once the value reaches a store to global
memory, a branch, an address or `printf`. A value that is read and then dropped is not reported.

## Why it matters
Local memory starts with whatever an earlier group left there. It is often zero in a test and not in
production.

## Example
```opencl
kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void mirror(global const float *in, global float *out) {
    local float tile[64];
    int i = get_local_id(0);
    if (i < 50) tile[i] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[63 - i];
}
```

## Use instead
```opencl
kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void mirror(global const float *in, global float *out) {
    local float tile[64];
    int i = get_local_id(0);
    tile[i] = i < 50 ? in[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[63 - i];
}
```
"""

from __future__ import annotations

from collections.abc import Sequence

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hazards import UninitializedRead
from lanelint.rules.describe import Setting, access_witness, action, trail

NAME = "uninitialized-read"
_USES = {
    "branch": "decides this branch",
    "address": "is part of this address",
    "store": "is stored to global memory here",
    "barrier": "is taken for a barrier that has been set up",
    "print": "is printed here",
}


def finding(hazards: Sequence[UninitializedRead], setting: Setting) -> Finding:
    """`hazards` are those of one object."""
    first, memory = hazards[0], hazards[0].object
    site = first.touch.access.site
    further = dict.fromkeys(each.touch.access.site.span for each in hazards if each.touch.access.site.span != site.span)
    return Finding(
        NAME,
        Level.ERROR,
        f"`{memory.name}` is read before it is written",
        Label(site.span, action(first.touch, memory.element_name(first.offset), setting) + ", which is unwritten"),
        (
            Label(first.use.span, f"the value {_USES[first.used_as]}"),
            *(Label(span, "also reads unwritten memory") for span in further),
            *trail(site, first.use),
        ),
        advice="write every element that is read, with a neutral value where there is no data",
        witness=access_witness(memory, first.offset, [first.touch], setting.launch),
    )
