"""The declared launch cannot start.

## What it does
Reports a global size that is no multiple of the local size, which OpenCL 1.2 forbids (`--cl-std CL2.0`
allows it); a local size that contradicts the kernel's `reqd_work_group_size`, `amdgpu_flat_work_group_size` or
`__launch_bounds__`; and a group that is larger than the target allows, in all or along one axis. In CUDA and HIP each
axis of the grid has a limit too. On AMD's targets from gfx701, an OpenCL kernel that has neither attribute is compiled
for at most 256 work-items.

A group that is no multiple of the target's wave gets a note, since the last wave has idle lanes.

## Why it matters
The launch fails with `CL_INVALID_WORK_GROUP_SIZE`.

## Example
```opencl
// lanelint: --global-size 1000 --local-size 64
kernel void clear(global float *data) {
    data[get_global_id(0)] = 0.0f;
}
```

## Use instead
```opencl
// lanelint: --global-size 1024 --local-size 64 --arg n=1000
kernel void clear(global float *data, int n) {
    if (get_global_id(0) < n) data[get_global_id(0)] = 0.0f;
}
```
"""

from __future__ import annotations

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hardware import OversizedAxis, OversizedGroup, PartialWave
from lanelint.model.hazards import BadLaunch
from lanelint.rules.describe import Setting, counted, resting_on, sizes

NAME = "launch-size"


def _places(setting: Setting) -> tuple[Label, tuple[Label, ...]]:
    """The launch, if there is just one; otherwise the kernel's name."""
    kernel = Label(setting.kernel, "this kernel")
    if len(setting.launches) == 1:
        return Label(setting.launches[0], "this launch"), (kernel,)
    return kernel, tuple(Label(each, "one of its launches") for each in setting.launches)


def finding(hazard: BadLaunch, setting: Setting) -> Finding:
    launch = hazard.launch
    local, total = sizes(launch.local_size, launch.dimensions), sizes(launch.global_size, launch.dimensions)
    words = setting.words
    if hazard.required:
        message = f"the {words.local_size} {local} contradicts reqd_work_group_size({sizes(hazard.required)})"
        advice = "launch with the required size, or change the attribute"
    elif words.is_cuda:
        message = f"{total} threads are no whole number of blocks of {local}"
        advice = "round the number of threads up, and guard the accesses with the true size"
    else:
        message = f"the global size {total} is no multiple of the local size {local}"
        advice = "round the global size up, and guard the accesses with the true size"
    return Finding(NAME, Level.ERROR, message, *_places(setting), advice=advice)


def oversized_finding(hazard: OversizedGroup, setting: Setting) -> Finding:
    source, words = hazard.attribute or "the target", setting.words
    message = f"a {words.group} has {setting.launch.group_size} {words.item}s, but {source} allows {hazard.limit}"
    advice = f"launch more {words.group}s, each of them smaller"
    found = Finding(NAME, Level.ERROR, message, *_places(setting), advice=advice)
    return found if hazard.attribute else resting_on(found, setting.target, "max_group")


def axis_finding(hazard: OversizedAxis, setting: Setting) -> Finding:
    group, item = setting.words.group, setting.words.item
    whole, parts = (f"a {group}", f"{item}s") if hazard.fact == "max_group_axes" else ("the grid", f"{group}s")
    message = f"{whole} has {hazard.size:,} {parts} along {'xyz'[hazard.axis]}, but the target allows {hazard.limit:,}"
    advice = (
        "put the longest side along x" if hazard.axis else f"launch fewer {parts}, and let each loop over its share"
    )
    found = Finding(NAME, Level.ERROR, message, *_places(setting), advice=advice)
    return resting_on(found, setting.target, hazard.fact)


def partial_wave_finding(hazard: PartialWave, setting: Setting) -> Finding:
    group, wave = setting.words.group, setting.words.wave
    message = f"a {group} of {setting.launch.group_size} is no multiple of the {wave} of {setting.target.wave_size}"
    explanation = f"its last {wave} has {counted(hazard.idle, 'idle lane')}, and still counts as a whole {wave}"
    return Finding(NAME, Level.NOTE, message, *_places(setting), explanation=explanation)
