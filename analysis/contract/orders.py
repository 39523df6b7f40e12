"""`distinct(NAME)` and `rising(NAME, STEP)`: what the values of a buffer may be assumed or declared to be."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

from lanelint.analysis.proof.prover import Assumption
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Term, add
from lanelint.model import ir
from lanelint.model.assumptions import order_text


def ordered(memory: ir.MemoryObject, loads: Sequence[Term], step: int) -> Assumption:
    """Each value is at least `step` above those before it. With a step of 0, they only differ."""
    conditions = [
        logic.implies(logic.lt(a.operands[0], b.operands[0]), logic.le(add(a, step), b) if step else logic.ne(a, b))
        for a, b in permutations(loads, 2)
    ]
    return Assumption(order_text(memory.name, step), logic.all_of(conditions))
