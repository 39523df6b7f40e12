"""A global wave sync counter is initialised by several waves, or too late.

## What it does
Reports a `ds_gws_init` that more than one wave runs, and one that does not come before every wave's arrival at
the same resource. A group's barrier holds back only that group, and electing the initialiser with an atomic holds
back nobody. A loop that waits for a flag does, and so does a round on another resource.

A barrier with no init in its kernel is no fault, since an earlier kernel may have done it.

## Why it matters
An init overwrites the counter. Waves that have already arrived are forgotten, and the barrier never opens.

## Example
```opencl
// lanelint: --local-size 64 --num-groups 4 --target gfx906
kernel void step(global uint *out) {
    if (get_group_id(0) == 0) __builtin_amdgcn_ds_gws_init(3, 0);
    __builtin_amdgcn_ds_gws_barrier(3, 0);
    out[get_global_id(0)] = 1;
}
```

## Use instead
```opencl
// lanelint: --local-size 1 --num-groups 1
kernel void prepare() {
    __builtin_amdgcn_ds_gws_init(3, 0);
}

// lanelint: --local-size 64 --num-groups 4 --target gfx906
kernel void step(global uint *out) {
    __builtin_amdgcn_ds_gws_barrier(3, 0);
    out[get_global_id(0)] = 1;
}
```
"""

from __future__ import annotations

from dataclasses import replace

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hardware import EarlyArrival, SeveralInits
from lanelint.rules.describe import Setting, counted, trail

NAME = "gws-init"


def several_finding(hazard: SeveralInits, setting: Setting) -> Finding:
    label = Label(hazard.site.span, f"each of them sets resource {hazard.resource}")
    message = f"{hazard.waves} {setting.words.wave}s initialise the global wave sync counter"
    return _explained(Finding(NAME, Level.ERROR, message, label, tuple(trail(hazard.site))), setting)


def early_finding(hazard: EarlyArrival, setting: Setting) -> Finding:
    wave, group = setting.words.wave, setting.words.group
    label = Label(hazard.init.span, f"this sets resource {hazard.resource}")
    early = Label(
        hazard.barrier.span, f"nothing keeps {wave} {hazard.wave} of {group} {hazard.group} from getting here first"
    )
    message = f"a {wave} can reach the global wave sync before its counter is initialised"
    related = (early, *trail(hazard.init, hazard.barrier))
    return _explained(Finding(NAME, Level.ERROR, message, label, related), setting)


def _explained(finding: Finding, setting: Setting) -> Finding:
    wave = setting.words.wave
    explanation = f"an init overwrites the counter, so the {wave}s that have already arrived are forgotten"
    advice = f"initialise the counter from one {wave}, in an earlier kernel"
    finding = replace(finding, explanation=explanation, advice=advice)
    if not setting.is_guess:
        return finding
    launch = f"{counted(setting.launch.group_count, setting.words.group)} of {setting.launch.group_size}"
    guess = f"this rests on guessing {launch}; settle it with `// lanelint: --local-size ... --num-groups ...`"
    return replace(finding, level=Level.WARNING, guess=guess)
