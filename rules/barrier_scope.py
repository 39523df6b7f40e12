"""A barrier lies between two racing accesses, but does not order them.

## What it does
Reports a race across a barrier whose flags leave out the memory in question, or that spans only a
sub-group when the two work-items are in different ones.

## Why it matters
`CLK_LOCAL_MEM_FENCE` orders only local memory, and `CLK_GLOBAL_MEM_FENCE` only global memory. The
work-items do wait for each other, but a write to the other kind of memory may still be on its way.

## Example
```opencl
kernel void mirror(global int *scratch, global int *out) {
    int i = get_local_id(0);
    scratch[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = scratch[get_local_size(0) - 1 - i];
}
```

## Use instead
```opencl
kernel void mirror(global int *scratch, global int *out) {
    int i = get_local_id(0);
    scratch[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = scratch[get_local_size(0) - 1 - i];
}
```
"""

from __future__ import annotations

from lanelint.model import ir
from lanelint.model.findings import Label
from lanelint.model.hazards import Race
from lanelint.rules.describe import Setting
from lanelint.rules.race_rule import Diagnosis

NAME = "barrier-scope"


def fits(race: Race, *, wave_only: bool) -> bool:
    return race.barrier is not None


def diagnose(race: Race, setting: Setting) -> Diagnosis:
    assert race.barrier
    site, words = race.barrier.site, setting.words
    space, wave, call = words.space(race.object.space), words.sub_group, words.barrier(race.object.space)
    if race.barrier.among is ir.Scope.WAVE and not race.same_wave:
        return Diagnosis(
            f"this barrier spans only a {wave}",
            f"the two {words.item}s are in different {wave}s of {setting.target.wave_size}",
            f"use {call} on line {site.span.line}, where the whole {words.group} must reach it",
            (Label(site.span, f"waits for the caller's {wave} only"),),
            (site,),
        )
    if race.barrier.mask:
        return Diagnosis(
            "this barrier spans only the lanes in its mask",
            f"the two {words.item}s are in one warp, but neither waits for the other",
            f"name both lanes in the mask on line {site.span.line}, or use a wider tile",
            (Label(site.span, "waits for the named lanes only"),),
            (site,),
        )
    if race.barrier.name == ir.AMD_BARRIER:
        return Diagnosis(
            f"this barrier does not order {space} memory",
            f"`{race.object.name}` is in {space} memory, and an s_barrier orders only what the fence before it names",
            f"let the fences around line {site.span.line} cover {space} memory too",
            (Label(site.span, f"its fence leaves out {space} memory"),),
            (site,),
        )
    if words.is_cuda:
        return Diagnosis(
            f"this barrier does not order {space} memory",
            f"`{race.object.name}` is in {space} memory, which `{race.barrier.name}` leaves out",
            f"use {call} on line {site.span.line}",
            (Label(site.span, f"it leaves out {space} memory"),),
            (site,),
        )
    return Diagnosis(
        f"this barrier does not order {space} memory",
        f"`{race.object.name}` is in {space} memory, and a barrier orders only the memory that its flags name",
        f"add CLK_{space.upper()}_MEM_FENCE to the flags on line {site.span.line}",
        (Label(site.span, f"its flags leave out {space} memory"),),
        (site,),
    )
