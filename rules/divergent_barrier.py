"""Not every work-item of a group reaches a barrier.

## What it does
Reports a barrier, collective or asynchronous copy that only some work-items of a group (or sub-group)
reach, or that they reach in different trips of a loop, or with different flags or arguments.

## Why it matters
The behaviour is undefined. The kernel may hang, or pair this barrier with a later one and go on with
stale data. OpenCL does not excuse a work-item that has returned. In CUDA and HIP such a thread counts as
arrived, which is a note except under `--strict`.

## Example
```opencl
kernel void spread(global float *data, int n) {
    local float first;
    int i = get_global_id(0);
    if (i >= n) return;
    if (get_local_id(0) == 0) first = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = first;
}
```

## Use instead
```opencl
kernel void spread(global float *data, int n) {
    local float first;
    int i = get_global_id(0);
    if (i < n && get_local_id(0) == 0) first = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n) data[i] = first;
}
```
"""

from __future__ import annotations

from lanelint.model import ir
from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hazards import Divergence, EarlyReturn
from lanelint.model.spans import Span
from lanelint.rules.describe import Setting, item_entry, trail, who

NAME = "divergent-barrier"
_FATES = {
    "ended": "ends without reaching it",
    "elsewhere": "waits at another",
    "trip": "reaches it in another trip of the loop",
    "arguments": "passes it other arguments",
}


def origin(hazard: Divergence) -> Span:
    """One branch or return may part the work-items before many barriers."""
    if hazard.branch and hazard.cause in ("ended", "elsewhere", "trip"):
        return hazard.branch.span
    return hazard.barrier.site.span


def finding(hazard: Divergence, setting: Setting) -> Finding:
    barrier, launch, words = hazard.barrier, setting.launch, setting.words
    waiting, other = who(hazard.waiting, setting), who(hazard.other, setting)
    unit = words.group if barrier.among is ir.Scope.GROUP else words.sub_group
    related, sites = [], [barrier.site]
    if hazard.elsewhere:
        related.append(Label(hazard.elsewhere.site.span, f"{other} waits here"))
        sites.append(hazard.elsewhere.site)
    message = f"not all {words.item}s of a {unit} reach this `{barrier.name}`"
    advice = f"move it to where the whole {unit} passes, and guard the work around it instead"
    if hazard.cause == "arguments":
        message, advice = (
            f"{words.item}s call `{barrier.name}` with different arguments",
            f"pass values that the whole {unit} shares",
        )
    elif hazard.branch:
        related.append(Label(hazard.branch.span, f"{words.item}s take different ways here"))
    return Finding(
        NAME,
        Level.ERROR,
        message,
        Label(barrier.site.span, f"{waiting} waits here, but {other} {_FATES[hazard.cause]}"),
        (*related, *trail(*sites)),
        advice=advice,
        origin=origin(hazard),
        witness={
            "work_items": [
                item_entry(hazard.waiting, launch) | {"line": barrier.site.span.line},
                item_entry(hazard.other, launch) | {"cause": hazard.cause},
            ]
        },
    )


def early_return_finding(hazard: EarlyReturn, setting: Setting) -> Finding:
    site = hazard.barrier.site
    return Finding(
        NAME,
        Level.NOTE,
        "some threads have returned before this barrier",
        Label(site.span, "a thread that has returned counts as arrived, but does none of the work before it"),
        (Label(hazard.site.span, f"{who(hazard.other, setting)} returns here"), *trail(site)),
        origin=hazard.site.span,
    )
