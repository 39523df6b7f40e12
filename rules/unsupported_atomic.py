"""The target lacks an atomic or global wave sync operation that the kernel uses.

## What it does
Reports atomics on local memory for targets that have none (sm_11 and the R700 family), and global wave sync
for those without it (every NVIDIA GPU, and AMD's before gfx7 and from gfx12 on).

## Why it matters
The kernel does not compile for that GPU. A plain update is no substitute, even within one wave: see
`lost-update`.

## Example
```opencl
// lanelint: --local-size 64 --target gts-250
kernel void count(global uint *total) {
    local uint here;
    if (get_local_id(0) == 0) here = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&here);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) atomic_add(total, here);
}
```

## Use instead
```opencl
// lanelint: --local-size 64 --target gts-250
kernel void count(global uint *total) {
    atomic_inc(total);
}
```
"""

from __future__ import annotations

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hardware import Unsupported
from lanelint.rules.describe import Setting, resting_on, trail

NAME = "unsupported-atomic"
_WORDS = {
    "local_atomics": ("atomics on {words.local} memory", "use an atomic on global memory, or reduce between barriers"),
    "gws": ("global wave sync", "use a cooperative launch's grid barrier, or end the kernel and launch another"),
}


def finding(hazard: Unsupported, setting: Setting) -> Finding:
    missing, advice = _WORDS[hazard.fact]
    label, related = Label(hazard.site.span, "used here"), tuple(trail(hazard.site))
    found = Finding(
        NAME, Level.ERROR, f"the target has no {missing.format(words=setting.words)}", label, related, advice=advice
    )
    return resting_on(found, setting.target, hazard.fact)
