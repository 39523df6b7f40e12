"""AMD assembly uses a register before the wait that covers its load.

## What it does
Follows every path through an assembly kernel, and reports the first instruction that reads or overwrites a register
while a load may still write it.

Vector loads return in order, and so do reads of local memory: a wait for N covers one that N more of its kind have
followed. Scalar loads return in any order, so only a wait for zero covers them. `s_barrier` covers nothing.

## Why it matters
The hardware does not stall on such a register. The instruction gets the old value, or the load later destroys the
new one, depending on timing.

## Example
```amdgcn
s_load_dword s8, s[4:5], 0x0
s_load_dword s9, s[4:5], 0x40
s_waitcnt lgkmcnt(1)
v_mov_b32 v1, s8
```

## Use instead
```amdgcn
s_load_dword s8, s[4:5], 0x0
s_load_dword s9, s[4:5], 0x40
s_waitcnt lgkmcnt(0)
v_mov_b32 v1, s8
```
"""

from __future__ import annotations

from collections.abc import Iterable

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hardware import UnwaitedLoad
from lanelint.rules.describe import Setting, trail

NAME = "missing-waitcnt"


def by_missing_wait(hazards: Iterable[UnwaitedLoad]) -> list[list[UnwaitedLoad]]:
    """The wait that the first use lacks also covers the later uses of what was loaded before it."""
    gathered: list[list[UnwaitedLoad]] = []
    for hazard in sorted(hazards, key=lambda each: each.use.span):
        for members in gathered:
            first = members[0]
            if (first.wait, first.passed) == (hazard.wait, hazard.passed) and hazard.load.span < first.use.span:
                members.append(hazard)
                break
        else:
            gathered.append([hazard])
    return gathered


def finding(hazard: UnwaitedLoad, setting: Setting) -> Finding:
    related = [Label(hazard.load.span, f"{hazard.register} is loaded here")]
    related += [Label(hazard.passed.span, "this wait does not cover the load on every path")] if hazard.passed else []
    return Finding(
        NAME,
        Level.ERROR,
        f"{hazard.register} is used before its load has completed",
        Label(hazard.use.span, f"this uses {hazard.register}"),
        (*related, *trail(hazard.use)),
        "loads of this kind return in any order, so only a count of zero covers one" * hazard.is_unordered,
        f"put {hazard.wait} before this instruction",
        lacking=hazard.wait,
    )
