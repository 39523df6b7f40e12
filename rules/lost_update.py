"""Two work-items update one location with plain read-modify-writes.

## What it does
Reports `+=`, `++`, `x = x + y` and the like on a location that another work-item updates at the same time.

## Why it matters
Both can read the old value before either writes, and one update is then lost. Lockstep does not help:
all the lanes of a wave read before any of them writes.

## Example
```opencl
kernel void count_odd(global const int *in, global int *total) {
    if (in[get_global_id(0)] & 1) *total += 1;
}
```

## Use instead
```opencl
kernel void count_odd(global const int *in, global int *total) {
    if (in[get_global_id(0)] & 1) atomic_inc(total);
}
```
"""

from __future__ import annotations

from lanelint.model.hazards import Race
from lanelint.rules.describe import Setting
from lanelint.rules.race_rule import Diagnosis

NAME = "lost-update"


def fits(race: Race, *, wave_only: bool) -> bool:
    return race.first.access.is_update and race.second.access.is_update


def diagnose(race: Race, setting: Setting) -> Diagnosis:
    item = setting.words.item
    return Diagnosis(
        f"an update of `{race.object.name}` can be lost",
        f"both {item}s can read the old value before either writes the new one",
        f"use an atomic, or give each {item} its own element between barriers",
    )
