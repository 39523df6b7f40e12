"""AMD assembly waits for loads sooner, or for more of them, than its next instructions need.

## What it does
Notes a wait that is followed by arithmetic which could run while some of the loads are still under way, and gives the
waits to put in its place. The last of those is the original, so nothing after the arithmetic changes. Scalar loads
return in any order, so the only count that covers one is zero.

## Why it matters
The wave stalls where it could work. Other waves may hide that, so measure before and after.

## Example
```amdgcn
global_load_dword v1, v[8:9], off
global_load_dword v2, v[10:11], off
s_waitcnt vmcnt(0)
v_mul_f32 v1, v1, v1
v_add_f32 v1, v1, v3
v_add_f32 v1, v1, v2
```

## Use instead
```amdgcn
global_load_dword v1, v[8:9], off
global_load_dword v2, v[10:11], off
s_waitcnt vmcnt(1)
v_mul_f32 v1, v1, v1
v_add_f32 v1, v1, v3
s_waitcnt vmcnt(0)
v_add_f32 v1, v1, v2
```
"""

from __future__ import annotations

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hardware import EarlyWait
from lanelint.rules.describe import Setting, counted

NAME = "early-wait"


def finding(hazard: EarlyWait, setting: Setting) -> Finding:
    return Finding(
        NAME,
        Level.NOTE,
        f"this wait holds up {counted(hazard.held, 'instruction')} that could run sooner",
        Label(hazard.site.span, "the next instruction needs less"),
        tuple(Label(site.span, f"put {wait} before this") for site, wait in hazard.steps),
        "scalar loads return in any order, so only a count of zero covers one" * hazard.has_scalar_loads,
        "replace it with the waits shown",
    )
