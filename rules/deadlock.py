"""Threads wait at a barrier whose phase can never end.

## What it does
Reports a wait at an `mbarrier`, a `cuda::barrier`, a named barrier or a cluster's barrier when no thread can go on,
with the arrivals and bytes that the phase expects and those that came. Also reports more arrivals than a phase expects.

## Why it matters
A phase ends only when its count of arrivals and its count of bytes both add up. A count that is too large, bytes
that no copy brings, a wait on the wrong parity or a thread that ends without arriving all hang the GPU.

## Example
```cuda
#include <cuda/barrier>
__global__ void reverse(int *data) {
    __shared__ int tile[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> filled;
    if (threadIdx.x == 0) init(&filled, 128);
    __syncthreads();
    tile[threadIdx.x] = data[threadIdx.x];
    filled.arrive_and_wait();
    data[threadIdx.x] = tile[63 - threadIdx.x];
}
void run(int *data) { reverse<<<1, 64>>>(data); }
```

## Use instead
```cuda
#include <cuda/barrier>
__global__ void reverse(int *data) {
    __shared__ int tile[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> filled;
    if (threadIdx.x == 0) init(&filled, blockDim.x);
    __syncthreads();
    tile[threadIdx.x] = data[threadIdx.x];
    filled.arrive_and_wait();
    data[threadIdx.x] = tile[63 - threadIdx.x];
}
void run(int *data) { reverse<<<1, 64>>>(data); }
```
"""

from __future__ import annotations

from collections.abc import Iterator

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hazards import Blocked, Deadlock
from lanelint.rules.describe import Setting, counted, item_entry, phase_words, trail, who

NAME = "deadlock"


def finding(hazard: Deadlock, setting: Setting) -> Finding:
    wait, *others = hazard.waits
    site, phase = wait.statement.site, phase_words(wait.phase)
    explanation, advice = _surplus(wait) if hazard.is_surplus else _cause(wait)
    waiting = (Label(each.statement.site.span, f"{_waiting(each, setting)}: {_tally(each)}") for each in others)
    return Finding(
        NAME,
        Level.ERROR,
        f"{wait.phase.barrier} gets more arrivals than it expects" if hazard.is_surplus else f"{phase} never ends",
        Label(
            site.span, f"{who(wait.item, setting)} arrives in {phase}" if hazard.is_surplus else _waiting(wait, setting)
        ),
        (
            *_history(wait),
            *waiting,
            *trail(site, *filter(None, [wait.setup]), *(each.statement.site for each in others)),
        ),
        explanation,
        advice,
        witness={"work_items": [_entry(each, setting) for each in hazard.waits]},
    )


def _waiting(wait: Blocked, setting: Setting) -> str:
    return f"{who(wait.item, setting)} waits for {phase_words(wait.phase)}"


def _tally(wait: Blocked) -> str:
    text = f"it has {wait.arrived} of {counted(wait.expected, 'arrival')}"
    has_bytes = wait.expected_bytes or wait.landed_bytes
    return f"{text} and {wait.landed_bytes} of {wait.expected_bytes} bytes" if has_bytes else text


def _history(wait: Blocked) -> Iterator[Label]:
    if wait.setup:
        yield Label(wait.setup.span, f"each phase expects {counted(wait.expected, 'arrival')}")
    yield from (
        Label(each.span, "threads arrive here") for each in wait.arrivals if each.span != wait.statement.site.span
    )


def _surplus(wait: Blocked) -> tuple[str, str]:
    return (
        f"{_tally(wait)} already",
        "make the count that of all who arrive, and let none arrive again before the phase has ended",
    )


def _cause(wait: Blocked) -> tuple[str, str]:
    if wait.arrived == wait.expected:
        return _tally(wait), "expect exactly the bytes that the copies of this phase bring"
    if wait.missed > 1 and not wait.arrived:
        return (
            f"{wait.missed} phases have ended unseen by this thread, so its parity now names one still to come",
            "make those who arrive wait until the stage has been used",
        )
    if wait.arrived:
        return (
            f"{_tally(wait)}, and no other thread can come",
            "make the count that of the threads that arrive in each phase",
        )
    return (
        f"{_tally(wait)}, and all other threads have ended or are waiting too",
        "add the arrival that is missing, or check the parity: a wait on parity 1 passes on a barrier that is new",
    )


def _entry(wait: Blocked, setting: Setting) -> dict[str, object]:
    return item_entry(wait.item, setting.launch) | {
        "line": wait.statement.site.span.line,
        "barrier": wait.phase.barrier.strip("`"),
        "phase": wait.phase.number,
        "arrivals": [wait.arrived, wait.expected],
        "bytes": [wait.landed_bytes, wait.expected_bytes],
    }
