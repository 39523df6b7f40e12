"""A global wave sync operand is not the number of arriving waves minus one.

## What it does
Counts the waves that arrive at `ds_gws_barrier`, round by round and resource by resource, and compares each
`ds_gws_init` and barrier operand with the round that it sizes. It reads clang's built-ins, the `__ockl_gws_*`
calls, inline assembly and assembly files.

An init sizes the first round, and a barrier sizes the *next* one. The last barrier is judged by its own round. A
wave counts once, however few of its lanes are active.

With no launch declared, a constant is reported if no launch of whole waves makes it right, and a formula if no
group size makes it right for grids in general.

## Why it matters
A wave that finds the counter above zero lowers it and waits, and the wave that finds zero releases them all. So N
waves need N - 1. With more, the kernel hangs until the driver resets the card. With fewer, waves go on early.

## Example
```opencl
// lanelint: --local-size 256 --num-groups 88 --target r9-290x
kernel void step(global uint *out) {
    __builtin_amdgcn_ds_gws_barrier(352, 0);
    out[get_global_id(0)] = 1;
}
```

## Use instead
```opencl
// lanelint: --local-size 256 --num-groups 88 --target r9-290x
kernel void step(global uint *out) {
    __builtin_amdgcn_ds_gws_barrier(351, 0);
    out[get_global_id(0)] = 1;
}
```
"""

from __future__ import annotations

from lanelint.model.findings import Count, Finding, Label, Level
from lanelint.model.global_sync import COUNTER_VALUES
from lanelint.model.hardware import CountedWaves, Miscount
from lanelint.rules.describe import Setting, counted, trail

NAME = "gws-count"


def finding(hazard: Miscount, setting: Setting) -> Finding:
    wave, group = setting.words.wave, setting.words.group
    waves, right = hazard.waves, hazard.waves - 1
    fate = "the kernel hangs" if hazard.operand % COUNTER_VALUES > right else f"{wave}s are released early"
    arrive = "at most " * hazard.is_bound + counted(waves, wave) + " arrive" + "s" * (waves == 1)
    if right >= COUNTER_VALUES:
        message = f"{arrive}, but the global wave sync counter can count only {COUNTER_VALUES}"
        advice = f"let one {wave} of each {group} arrive, between two barriers of the {group}"
    else:
        need = "at most " * hazard.is_bound + str(right)
        message = f"the global wave sync count is {hazard.operand}, but {arrive}, so it must be {need}"
        message += f": {fate}" * (hazard.operand % COUNTER_VALUES != right)
        advice = f"pass the number of arriving {wave}s minus one"
    if setting.is_guess:
        launch = setting.launch
        example = f"with {counted(launch.group_count, group)} of {launch.group_size}"
        message = f"this count does not track the launch; {example}, {message}"
    is_uncertain = setting.is_guess or hazard.is_bound or right >= COUNTER_VALUES
    is_own = hazard.is_last or hazard.sized.span == hazard.site.span
    label = "the last round is judged by its own operand" if hazard.is_last else f"this sizes round {hazard.round}"
    related = [] if is_own else [Label(hazard.sized.span, f"{arrive} here")]
    return Finding(
        NAME,
        Level.ERROR,
        message,
        Label(hazard.site.span, f"{label}, on resource {hazard.resource}"),
        (*related, *trail(hazard.site)),
        "; ".join(filter(None, (_arithmetic(hazard, setting), _slip(hazard, setting)))),
        advice,
        count=Count(int(hazard.operand), None if is_uncertain else int(right), setting.target.wave_size),
    )


def fragment_finding(hazard: CountedWaves, setting: Setting) -> Finding:
    message = (
        f"the count {hazard.operand} stands for {counted(hazard.operand % COUNTER_VALUES + 1, setting.words.wave)}"
    )
    advice = "to have it checked, give the launch with --local-size and --num-groups"
    return Finding(NAME, Level.NOTE, message, Label(hazard.site.span, "exactly so many must arrive"), advice=advice)


def _arithmetic(hazard: Miscount, setting: Setting) -> str:
    size, width = setting.launch.group_size, setting.target.wave_size
    item, group, wave = setting.words.item, setting.words.group, setting.words.wave
    each, rest = divmod(hazard.waves, hazard.groups)
    groups, total = counted(hazard.groups, group), f"{counted(hazard.waves, wave)}, less one is {hazard.waves - 1}"
    if rest:
        return f"{groups} send {total}"
    if each != setting.target.waves_in(size):
        return f"{groups} x {counted(each, f'arriving {wave}')} = {total}"
    return f"{groups} x {counted(each, wave)} ({size} {item}s in {wave}s of {width}) = {total}"


def _slip(hazard: Miscount, setting: Setting) -> str:
    """What the operand seems to count."""
    launch, width = setting.launch, setting.target.wave_size
    other_width = 32 if width == 64 else 64
    item, group, wave = setting.words.item, setting.words.group, setting.words.wave
    totals = {
        f"the {wave}s": hazard.waves,
        f"{item}s": launch.group_count * launch.group_size,
        f"{group}s": launch.group_count,
        f"every {wave} of the launch": launch.group_count * setting.target.waves_in(launch.group_size),
    }
    if setting.target.can_run(other_width):
        totals[f"{wave}s of {other_width}"] = launch.group_count * -(-launch.group_size // other_width)
    for less in 1, 0:
        for what, total in totals.items():
            if hazard.operand == total - less and (less, total) != (1, hazard.waves):
                slip = f"{hazard.operand} counts {what}" + ", and leaves out the minus one" * (not less)
                kept = f", of which the counter keeps {hazard.operand % COUNTER_VALUES}"
                return slip + kept * (hazard.operand >= COUNTER_VALUES)
    return ""
