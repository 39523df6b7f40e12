"""Applies many atomic operations at once, as if one work-item went after another."""

from __future__ import annotations

import numpy as np

from lanelint.model.operations import meaning
from lanelint.model.scalars import UNSIGNED, Scalar, Values

# The quick way, for operations whose old values nobody wants.
BLIND: dict[str, np.ufunc] = {
    "add": np.add, "sub": np.subtract, "min": np.fmin, "max": np.fmax,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
}  # fmt: skip


def apply_in_turn(
    operation: str, type_: Scalar, places: Values, held: Values, operands: list[Values]
) -> tuple[Values, Values]:
    """For each work-item, the value that it finds, and the value that its place is left with at the end."""
    order = np.argsort(places, kind="stable")
    ordered = places[order]
    is_first = np.concatenate(([True], ordered[1:] != ordered[:-1]))
    run, starts = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
    current, operands = held[order][starts], [operand[order] for operand in operands]
    if operation == "compare_exchange":
        found = _swap_in_turn(type_, run, current, *operands)
    elif operation in ("increment", "decrement"):
        found = _count_in_turn(operation, run, starts, current, operands[0])
    else:
        after = _running(operation, type_, run, starts, current, operands[0])
        found = np.where(is_first, current[run], np.roll(after, 1))
        current = after[np.append(starts[1:], len(run)) - 1]
    old, final = np.empty_like(held), np.empty_like(held)
    old[order], final[order] = found, current[run]
    return old, final


def _count_in_turn(operation: str, run: Values, starts: Values, current: Values, limit: Values) -> Values:
    """Counters that wrap around at a limit. Each round moves the next work-item at each place."""
    found, rank = np.empty_like(limit), np.arange(len(run)) - starts[run]
    order = np.argsort(rank, kind="stable")
    for turn in np.split(order, np.flatnonzero(np.diff(rank[order])) + 1):
        old = found[turn] = current[run[turn]]
        if operation == "increment":
            current[run[turn]] = np.where(old >= limit[turn], 0, old + 1)
        else:
            current[run[turn]] = np.where((old == 0) | (old > limit[turn]), limit[turn], old - 1)
    return found


def _running(operation: str, type_: Scalar, run: Values, starts: Values, initial: Values, operand: Values) -> Values:
    """The value after each operation, by a scan within each run of equal places."""
    if operation in ("exchange", "store"):
        return operand
    combine = meaning("add" if operation == "sub" else operation, type_)
    total = -operand if operation == "sub" else operand.copy()
    total[starts] = combine(initial, total[starts])
    distance = 1
    while distance < len(run) and (same := run[distance:] == run[:-distance]).any():
        total[distance:] = np.where(same, combine(total[:-distance], total[distance:]), total[distance:])
        distance *= 2
    return total


def _swap_in_turn(type_: Scalar, run: Values, current: Values, expected: Values, desired: Values) -> Values:
    """Each round finds the next swap that succeeds at each place. Those before it fail."""
    bits = UNSIGNED[type_.size].dtype
    found, pending = np.empty_like(expected), np.arange(len(run))
    while len(pending):
        found[pending] = current[run[pending]]
        changes = (found[pending].view(bits) == expected[pending].view(bits)) & (
            found[pending].view(bits) != desired[pending].view(bits)
        )
        winner = np.full(len(current), len(run))
        np.minimum.at(winner, run[pending[changes]], pending[changes])
        current[winner < len(run)] = desired[winner[winner < len(run)]]
        pending = pending[pending > winner[run[pending]]]
    return found
