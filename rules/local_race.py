"""Two work-items access one location in local memory with nothing to order them.

## What it does
Reports two accesses to the same bytes of local memory, at least one a write and not both atomic, with no
barrier between them. Two plain stores of the same value are only a note.

## Why it matters
The result depends on which work-item runs first. The kernel may pass every test on one device and fail on
another, or under load. A common form is a loop that fills a tile, waits, and reads it, but refills it
without waiting for the readers.

## Example
```opencl
kernel void rotate_left(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    data[i] = tile[(i + 1) % 64];
}
```

## Use instead
```opencl
kernel void rotate_left(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = tile[(i + 1) % 64];
}
```
"""

from __future__ import annotations

from lanelint.model import ir
from lanelint.model.hazards import Race
from lanelint.rules.describe import Setting
from lanelint.rules.race_rule import Diagnosis

NAME = "local-race"


def fits(race: Race, *, wave_only: bool) -> bool:
    return race.object.space is ir.Space.LOCAL


def diagnose(race: Race, setting: Setting) -> Diagnosis:
    words, space = setting.words, race.object.space
    first, second = race.first.access, race.second.access
    explanation = "no barrier lies between these accesses, so either can come first"
    advice = f"put {words.barrier(space)} between the accesses, where the whole {words.group} reaches it"
    if first.is_group_copy:
        explanation, advice = "the copy may still be under way", "call wait_group_events first"
    elif first.mode.is_atomic and second.mode.is_atomic:
        explanation, advice = f"an atomic's scope does not cover the other {words.item}", "widen the memory scope"
    elif race.same_instant:
        explanation = "both store in the same statement, and either value can remain"
        advice = f"let one {words.item} store, give each its own element, or use an atomic"
    elif race.is_across_trips:
        explanation = "no barrier lies between the end of one trip and the start of a later one"
    return Diagnosis(f"{words.item}s race on `{race.object.name}` in {words.space(space)} memory", explanation, advice)
