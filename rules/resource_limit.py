"""A group needs more local memory or registers than the target has.

## What it does
Adds up a kernel's local arrays, the declared sizes of its local arguments and its dynamic shared memory, and
compares the sum with what the target gives one group. With `--registers`, it also reports a work-item or a group
whose registers do not fit.

On NVIDIA GPUs from sm_70 on, dynamic shared memory may go past 48 KiB if the host opts in. That gets a note.

## Why it matters
The kernel does not compile for that GPU, or its launch fails.

## Example
```opencl
// lanelint: --local-size 256 --target gfx906
kernel void pad(global float *data) {
    local float tile[256][96];
    tile[get_local_id(0)][0] = data[get_global_id(0)];
    data[get_global_id(0)] += tile[get_local_id(0)][0];
}
```

## Use instead
```opencl
// lanelint: --local-size 128 --target gfx906
kernel void pad(global float *data) {
    local float tile[128][96];
    tile[get_local_id(0)][0] = data[get_global_id(0)];
    data[get_global_id(0)] += tile[get_local_id(0)][0];
}
```
"""

from __future__ import annotations

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hardware import TooManyRegisters, TooMuchLocal
from lanelint.rules.describe import Setting, resting_on

NAME = "resource-limit"


def memory_finding(hazard: TooMuchLocal, setting: Setting) -> Finding:
    group, local = setting.words.group, setting.words.local
    message = f"a {group} needs {hazard.size:,} bytes of {local} memory, but the target allows {hazard.limit:,}"
    level, advice = Level.ERROR, f"use smaller tiles or smaller {group}s"
    if hazard.can_opt_in:
        message += " unless the host opts in"
        level, advice = Level.NOTE, "set cudaFuncAttributeMaxDynamicSharedMemorySize before the launch"
    parts = tuple(Label(span, f"{name} takes {size:,} bytes") for span, name, size in hazard.parts)
    found = Finding(NAME, level, message, Label(setting.kernel, "this kernel"), parts, advice=advice)
    return resting_on(found, setting.target, hazard.fact)


def register_finding(hazard: TooManyRegisters, setting: Setting) -> Finding:
    target, words = setting.target, setting.words
    advice = "limit the registers when compiling"
    if hazard.group_size is None:
        fact, message = "max_registers", f"a {words.item} uses {target.registers} registers of {target.max_registers}"
    else:
        fact = "registers_per_unit"
        message = (
            f"{hazard.group_size} {words.item}s with {target.registers} registers each "
            f"do not fit one {words.compute_unit}"
        )
        advice += f", or use smaller {words.group}s"
    found = Finding(NAME, Level.ERROR, message, Label(setting.kernel, "this kernel"), advice=advice)
    return resting_on(found, target, fact)
