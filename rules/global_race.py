"""Two work-items access one location in global memory with nothing to order them.

## What it does
Reports two accesses to the same bytes of a buffer or image, at least one a write and not both atomic,
that no barrier or handshake orders. Two plain stores of the same value are only a note.

## Why it matters
The result depends on which work-item runs first. Groups run in any order and no barrier spans them, so
a kernel must not read what another group writes in the same launch, unless a handshake passes it over.

## Example
```opencl
kernel void smooth(global float *data) {
    int i = get_global_id(0);
    data[i] = data[i + 1] * 0.5f;
}
```

## Use instead
```opencl
kernel void smooth(global const float *in, global float *out) {
    int i = get_global_id(0);
    out[i] = in[i + 1] * 0.5f;
}
```
"""

from __future__ import annotations

from lanelint.model import ir
from lanelint.model.hazards import Race
from lanelint.rules import local_race
from lanelint.rules.describe import Setting
from lanelint.rules.race_rule import Diagnosis

NAME = "global-race"


def fits(race: Race, *, wave_only: bool) -> bool:
    return race.object.space is ir.Space.GLOBAL


def diagnose(race: Race, setting: Setting) -> Diagnosis:
    diagnosis = local_race.diagnose(race, setting)
    if race.same_group or (race.first.access.mode.is_atomic and race.second.access.mode.is_atomic):
        return diagnosis
    group = setting.words.group
    return diagnosis._replace(
        explanation=f"{group}s run in any order, and no barrier spans them",
        advice=f"give each {group} its own part of the buffer, write to a second buffer, or use atomics",
    )
