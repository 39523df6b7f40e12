"""A warp intrinsic's mask does not match the lanes that call it.

## What it does
Reports a `__syncwarp`, shuffle or vote whose mask omits the caller, or names a lane that is still running
and will not come. Also reports the use of a value that was shuffled from a lane that took no part.

## Why it matters
From sm_70 on, the named lanes wait for each other. One that never comes hangs the warp, or leaves the others
with an undefined value. Lanes that have ended are not waited for, but they supply no value either.

## Example
```cuda
__global__ void add_next(int *data) {
    int v = data[threadIdx.x];
    if (threadIdx.x < 20) v += __shfl_sync(0xffffffff, v, 0);
    __syncthreads();
    data[threadIdx.x] = v;
}
```

## Use instead
```cuda
__global__ void add_next(int *data) {
    int v = data[threadIdx.x];
    int first = __shfl_sync(0xffffffff, v, 0);
    if (threadIdx.x < 20) v += first;
    __syncthreads();
    data[threadIdx.x] = v;
}
```
"""

from __future__ import annotations

from collections.abc import Hashable

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hazards import AbsentLane, Divergence
from lanelint.rules.describe import Setting, item_entry, trail, who
from lanelint.rules.divergent_barrier import origin

NAME = "sync-mask"
_ADVICE = "call it where all the named lanes pass, or take the mask from __ballot_sync before the branch"


def cause_of(hazard: Divergence) -> Hashable:
    """Masks that first omit the same lane are taken for one mask."""
    return hazard.waiting.local if hazard.cause == "omitted" else origin(hazard)


def finding(hazard: Divergence, setting: Setting) -> Finding:
    site, launch = hazard.barrier.site, setting.launch
    caller, other = who(hazard.waiting, setting), who(hazard.other, setting)
    related = [Label(hazard.elsewhere.site.span, f"{other} waits here instead")] if hazard.elsewhere else []
    related += [Label(hazard.branch.span, "the lanes take different ways here")] if hazard.branch else []
    if hazard.cause == "omitted":
        message, label = "this mask omits a lane that makes the call", f"{caller} is not in its own mask"
    else:
        message, label = "this mask names a lane that will not come", f"{caller} waits here for {other}"
    items = [item_entry(each, launch) for each in (hazard.waiting, hazard.other)]
    labels = (*related, *trail(site))
    return Finding(
        NAME,
        Level.ERROR,
        message,
        Label(site.span, label),
        labels,
        advice=_ADVICE,
        witness={"work_items": items},
        origin=origin(hazard),
    )


def absent_lane_finding(hazard: AbsentLane, setting: Setting) -> Finding:
    launch = setting.launch
    return Finding(
        NAME,
        Level.ERROR,
        "a value is shuffled from a lane that takes no part",
        Label(hazard.site.span, f"{who(hazard.item, setting)} reads from a lane that is not here"),
        (Label(hazard.use.span, "the undefined value is used here"), *trail(hazard.site)),
        advice="keep every lane of the warp until the shuffle, with a neutral value where there is no data",
        witness={"work_items": [item_entry(each, launch) for each in (hazard.item, hazard.source)]},
    )
