"""A little less local memory, or a few registers fewer, would fit another group on a unit.

## What it does
With a target and a known group size, notes a kernel that is within a tenth of its local memory, or within eight
registers, of fitting one more group on an SM or a CU. Also notes one whose group has barriers and fills a whole unit.

## Why it matters
A unit hides waits by running other waves. While its only group waits at a barrier, it has none. More waves are not
always faster, so this is only a note.

## Example
```opencl
// lanelint: --local-size 256 --target gfx906
kernel void keep(global float *data) {
    local float tile[256][33];
    tile[get_local_id(0)][0] = data[get_global_id(0)];
    data[get_global_id(0)] += tile[get_local_id(0)][0];
}
```

## Use instead
```opencl
// lanelint: --local-size 256 --target gfx906
kernel void keep(global float *data) {
    local float tile[256][32];
    tile[get_local_id(0)][0] = data[get_global_id(0)];
    data[get_global_id(0)] += tile[get_local_id(0)][0];
}
```
"""

from __future__ import annotations

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.targets.occupancy import Cliff
from lanelint.rules.describe import Setting, counted

NAME = "occupancy-cliff"


def finding(hazard: Cliff, setting: Setting) -> Finding:
    words, occupancy = setting.words, hazard.occupancy
    unit, explanation = f"{words.compute_unit} of {setting.target.name}", ""
    if hazard.fewer_bytes:
        saved = counted(hazard.fewer_bytes, "byte")
        message = f"with {saved} less of {words.local} memory, another {words.group} fits on a {unit}"
    elif hazard.fewer_registers:
        message = f"with {counted(hazard.fewer_registers, 'register')} fewer, another {words.group} fits on a {unit}"
    else:
        message = f"one {words.group} with barriers fills a whole {unit}"
        explanation = f"while its {words.wave}s wait for each other, no other {words.group} can run there"
    resident = f"{counted(occupancy.groups, words.group)} and {counted(occupancy.waves, words.wave)}"
    label = f"{resident} are resident, limited by {occupancy.limit.replace('local', words.local)}"
    return Finding(NAME, Level.NOTE, message, Label(setting.kernel, label), explanation=explanation)
