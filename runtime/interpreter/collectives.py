"""Reductions, scans and shuffles over a group or a wave."""

from __future__ import annotations

import numpy as np

from lanelint.model.scalars import Scalar, Values
from lanelint.runtime.lanes import by_lane, by_unit

_UFUNCS = {
    "add": np.add, "mul": np.multiply, "min": np.fmin, "max": np.fmax,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
}  # fmt: skip


def _identity(operation: str, type_: Scalar) -> Values:
    lowest, highest = (-np.inf, np.inf) if type_.is_float else (type_.lowest, type_.highest)
    return type_.of({"mul": 1, "min": highest, "max": lowest, "and": -1}.get(operation, 0))


def collect(
    pattern: str, operation: str, type_: Scalar, values: Values, source: Values | None, mask: Values, width: int
) -> Values:
    lanes, identity = values.shape[1], _identity(operation, type_)
    units = by_unit(np.where(mask, values, identity), width, identity)
    if source is not None:
        positions = by_unit((source % np.uint64(width)).astype(np.intp), width, 0)
        return by_lane(np.take_along_axis(units, positions, axis=2), width, lanes)
    running = _UFUNCS[operation].accumulate(units, axis=2, dtype=type_.dtype)
    if pattern == "exclusive":
        running = np.concatenate([np.full_like(running[..., :1], identity), running[..., :-1]], axis=2)
    return by_lane(running[..., -1:] if pattern == "reduce" else running, width, lanes)
