"""Code is right only if the lanes of a wave run in lockstep.

## What it does
Reports a race in which every racing pair of work-items shares a wave. On the `portable` target a wave is
taken to be 32 lanes.

## Why it matters
Older GPUs ran each statement for a whole wave at once, and code such as the tail of a reduction left out
its barriers. OpenCL never promised that. It fails on CPUs, on GPUs with narrower waves, and on NVIDIA
GPUs from sm_70 on.

On a lockstep target (`--target gfx906`, say) such accesses are accepted if they are volatile or have a
fence between them. Otherwise the compiler may keep the value in a register.

## Example
```opencl
kernel void swap_pairs(global int *data) {
    volatile local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    data[i] = tile[i ^ 1];
}
```

## Use instead
```opencl
kernel void swap_pairs(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = tile[i ^ 1];
}
```
"""

from __future__ import annotations

from lanelint.model.hazards import Race
from lanelint.rules.describe import Setting
from lanelint.rules.race_rule import Diagnosis

NAME = "lockstep-assumption"


def fits(race: Race, *, wave_only: bool) -> bool:
    return wave_only


def diagnose(race: Race, setting: Setting) -> Diagnosis:
    target, words = setting.target, setting.words
    call = words.barrier(race.object.space)
    shared = f"the {words.item}s that race here share a {words.wave} of {target.wave_size}"
    if target.lockstep:
        explanation = f"{shared}, but lockstep orders only volatile or fenced accesses"
        advice = f"make `{race.object.name}` volatile, or put {call} between the accesses"
    else:
        explanation = f"{shared}, but on the target `{target.name}` a {words.wave}'s lanes need not run together"
        narrower = "__syncwarp()" if words.is_cuda else "a sub_group_barrier"
        advice = f"put {call} or {narrower} between the accesses"
        if race.first.access.volatile and race.second.access.volatile:
            explanation += "; volatile keeps the values in memory, but does not keep the lanes in step"
    return Diagnosis(f"accesses to `{race.object.name}` rely on lockstep", explanation, advice)
