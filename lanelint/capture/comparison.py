"""Compares the buffers that a replay leaves with those that the device left."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lanelint.capture.binding import placements
from lanelint.capture.records import Launch, Window
from lanelint.check.concrete import written_buffers
from lanelint.load.jobs import Job
from lanelint.model import ir, walk
from lanelint.model.scalars import Values
from lanelint.runtime.replay import Outcome

# Devices fuse and approximate, so floats may differ by this share of their size, or of the median in their buffer.
_TOLERANCE = {2: 1e-2, 4: 1e-4, 8: 1e-9}


def why_incomparable(job: Job, outcome: Outcome) -> str | None:
    if outcome.scenario.groups is not None or outcome.stopped:
        return "only a part was replayed"
    atomics = (each for each in walk.statements(job.kernel.body) if isinstance(each, ir.Atomic))
    if any(each.target or "exchange" in each.operation for each in atomics):
        return "they may depend on the order of atomics"
    if any(each.is_image for each in job.program.survey.written):
        return "it writes an image"
    return None


def differences(job: Job, outcome: Outcome, launch: Launch) -> Iterator[str]:
    buffers = written_buffers(job, outcome)
    for at, place in placements(launch.arguments).items():
        window, (name, memory, _) = launch.arguments[at], job.kernel.parameters[at]
        if not (isinstance(window, Window) and memory in job.program.survey.written and memory):
            continue
        replayed = buffers[memory.name][place.start : place.start + window.size]
        device = np.frombuffer(launch.after[window], np.uint8)
        for leaf in memory.leaves:  # padding may hold anything
            ours, theirs = (_field(each, leaf, memory.stride) for each in (replayed, device))
            if len(wrong := np.flatnonzero(~_agree(ours, theirs))):
                yield (
                    f"{name}[{wrong[0]}]{leaf.path} is {theirs[wrong[0]]} on the device and {ours[wrong[0]]} in the "
                    f"replay ({len(wrong):,} of {len(ours):,} differ)"
                )
                break


def _field(data: Values, leaf: ir.Leaf, stride: int) -> Values:
    count = len(data) // stride
    return np.ndarray(count, leaf.type.dtype, data, leaf.offset * bool(count), (stride,))


def _agree(ours: Values, theirs: Values) -> Values:
    if ours.dtype.kind != "f":
        return ours == theirs
    with np.errstate(all="ignore"):
        sizes = np.abs(theirs[np.isfinite(theirs)])
        tolerance = _TOLERANCE[ours.itemsize]
        return np.isclose(ours, theirs, tolerance, tolerance * (np.median(sizes) if len(sizes) else 0), equal_nan=True)
