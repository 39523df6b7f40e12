"""A memory fence stands where a barrier is needed.

## What it does
Reports two work-items that access one location, at least one of them writing, with only a fence between
the two accesses.

## Why it matters
A fence orders the caller's own accesses and waits for nobody. A fast work-item passes it and goes on,
into the next trip of a loop for instance, while a slow one is still before it. Code that has no conflict
within a trip then corrupts its data across trips.

A fence does order two work-items as part of a handshake: the writer fences, then makes an atomic update,
and the reader observes that update. Such accesses are not reported if the fence's scope covers both.
`mem_fence` covers one work-group only.

## Example
```opencl
kernel void reverse(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    mem_fence(CLK_LOCAL_MEM_FENCE);
    data[i] = tile[63 - i];
}
```

## Use instead
```opencl
kernel void reverse(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = tile[63 - i];
}
```
"""

from __future__ import annotations

from lanelint.model import ir
from lanelint.model.findings import Label
from lanelint.model.hazards import Race
from lanelint.rules.describe import Setting, who
from lanelint.rules.race_rule import Diagnosis

NAME = "fence-not-barrier"


def fits(race: Race, *, wave_only: bool) -> bool:
    return race.fence is not None and race.barrier is None


def diagnose(race: Race, setting: Setting) -> Diagnosis:
    assert race.fence
    line, words = race.fence.site.span.line, setting.words
    apart = not race.same_group
    fast, slow = (who(touch.item, setting, with_group=apart) for touch in (race.second, race.first))
    if race.first.trips and race.second.trips and race.first.trips != race.second.trips:
        explanation = (
            f"these accesses belong to different trips, but the fence does not keep trips apart: "
            f"{fast} can pass it and start a later trip while {slow} is still in an earlier one"
        )
    else:
        explanation = f"{fast} can pass the fence before {slow} has made its access"
    advice = f"use {words.barrier(race.object.space)} on line {line}, where the whole {words.group} must reach it"
    if apart:
        advice = (
            f"no barrier spans {words.group}s: split the kernel in two, or publish the data with a fence and an atomic"
        )
        if race.fence.scope < ir.Scope.DEVICE:
            wider = "be __threadfence()" if words.is_cuda else "have memory_scope_device"
            advice += f"; that fence must {wider}, and this one covers less"
    label = Label(race.fence.site.span, "orders only the caller's own accesses")
    return Diagnosis(
        f"a fence does not make {words.item}s wait for each other", explanation, advice, (label,), (race.fence.site,)
    )
