"""A grid barrier needs more groups resident than the device holds.

## What it does
Works out how many groups the target holds at once, from their waves, their local memory and, with `--registers`,
their registers. It reports a launch in which more groups than that wait together at a global wave sync, at a
cooperative `grid.sync()`, or in a loop that spins on global memory. Such a loop is recognised by replay: the kernel
ends when all groups run, and stalls when only the resident ones do.

With no grid declared, a note gives the most groups that fit. On `portable`, a spinning barrier gets a note that
nothing guarantees its progress.

## Why it matters
A waiting group keeps its place, so the groups that have yet to start never do. The kernel hangs, or a
cooperative launch is refused.

## Example
```opencl
// lanelint: --local-size 256 --num-groups 441 --target r9-290x
kernel void step(global uint *out) {
    __builtin_amdgcn_ds_gws_barrier(get_global_size(0) / 64 - 1, 0);
    out[get_global_id(0)] = 1;
}
```

## Use instead
```opencl
// lanelint: --local-size 256 --num-groups 440 --target r9-290x
kernel void step(global uint *out) {
    __builtin_amdgcn_ds_gws_barrier(get_global_size(0) / 64 - 1, 0);
    out[get_global_id(0)] = 1;
}
```
"""

from __future__ import annotations

from dataclasses import replace

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hardware import GridWait
from lanelint.rules.describe import Setting, counted, resting_on, trail

NAME = "grid-residency"
_WORDS = {
    "gws": ("global wave sync", "the kernel hangs"),
    "cooperative": ("grid barrier", "the cooperative launch is refused"),
    "spin": ("spinning barrier", "the kernel hangs"),
}
_LIMITS = {  # by the fact of the model that runs out first
    "waves_per_unit": "{words.wave} slots",
    "cooperative_waves": "{words.wave} slots",
    "groups_per_unit": "{words.group} slots",
    "local_per_unit": "{words.local} memory",
    "registers_per_unit": "registers",
}


def finding(hazard: GridWait, setting: Setting) -> Finding:
    (barrier, fate), room = _WORDS[hazard.kind], hazard.room
    words, group = setting.words, setting.words.group
    label, related = Label(hazard.site.span, f"{group}s wait for each other here"), tuple(trail(hazard.site))
    if room is None:
        explanation = f"{group}s may run one at a time, and then the first waits for ever"
        advice = "name the device with --target, to have the launch checked against it"
        return Finding(
            NAME, Level.NOTE, f"nothing guarantees this {barrier}'s progress", label, related, explanation, advice
        )
    limit = _LIMITS[room.facts[0]].format(words=words)
    memory = f", at {hazard.local_bytes:,} bytes each" if room.facts[0] == "local_per_unit" else ""
    explanation = (
        f"each of {counted(room.units, 'unit')} has the {limit} for "
        f"{counted(room.per_unit, group)} of {hazard.group_size}{memory}"
    )
    advice = f"launch at most {counted(room.groups, group)}, and let each loop over the work"
    if hazard.groups is None:
        message = f"this {barrier} works with at most {counted(room.groups, group)} of {hazard.group_size}"
        return Finding(NAME, Level.NOTE, message, label, related, explanation, advice)
    message = f"this {barrier} needs {hazard.groups} {group}s resident, but the device holds {room.groups}: {fate}"
    found = Finding(NAME, Level.ERROR, message, label, related, explanation, advice)
    if hazard.guessed:
        directive = " ".join(f"--arg {name}=..." for name in hazard.guessed)
        values = " and ".join(f"{name}={hazard.groups}" for name in hazard.guessed)
        guess = f"this rests on guessing {values}; settle it with `// lanelint: {directive}`"
        return replace(found, level=Level.WARNING, guess=guess)
    return resting_on(found, setting.target, *room.facts)
