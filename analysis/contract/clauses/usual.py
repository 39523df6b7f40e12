"""Usual

Pointer arguments do not overlap, indices and counters do not overflow, and no argument makes a divisor zero. A report
states these once for a run. They hold under `--strict` too.

It does not apply to two arguments that `--alias` joins, nor to arithmetic that is meant to wrap: narrow types, hashes,
and unsigned values that pass just below zero are modelled exactly.
"""

from __future__ import annotations

from collections.abc import Iterator

from lanelint.analysis.contract.caller import Caller
from lanelint.analysis.contract.clause import Clause
from lanelint.model import ir
from lanelint.model.assumptions import NO_OVERLAP


class Usual(Clause):
    rank = 90
    holds_under_strict = True


def about_pointers(caller: Caller) -> Iterator[str]:
    pointers = [each for each in caller.kernel.objects if each.is_argument and each.space is not ir.Space.LOCAL]
    if len(pointers) > 1 and caller.written.intersection(pointers):
        yield f"{NO_OVERLAP}, but for those declared to" if caller.kernel.aliases else NO_OVERLAP


CLAUSE = Usual()
