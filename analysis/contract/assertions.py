"""What an assertion about one work-item says of the arguments and the launch, since it holds for all of them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, product

from lanelint.analysis.symbolic.printer import can_be_spelt
from lanelint.analysis.symbolic.summary import Premise, Summary
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Int, Term, sub, unknowns
from lanelint.analysis.terms.rewriting import Rewriter

_MOST_CONDITIONS = 64
_MOST_TRIED = 256  # unrolled loops repeat their assertions thousands of times


def at_the_corners(summary: Summary) -> list[Bool]:
    """Each assertion for the first and last id on every axis, in the first trip. Inputs must meet at least these."""
    conditions = islice(_corner_by_corner(summary), _MOST_TRIED)
    spelt: list[Bool] = [each for each in conditions if each is not True and can_be_spelt(each)]
    return list(dict.fromkeys(spelt))[:_MOST_CONDITIONS]


def _corner_by_corner(summary: Summary) -> Iterator[Bool]:
    ids = zip(summary.local_id + summary.group_id, summary.local_size + summary.num_groups, strict=True)
    ends: dict[Term, tuple[Int, Int]] = {each: (0, sub(extent, 1)) for each, extent in ids if isinstance(each, Term)}
    for premise in summary.all(Premise):
        if can_be_spelt(premise.holds) and not premise.loops:
            continue  # it is the same for all
        first_trips: dict[Term, Int] = {each.trip: 0 for each in premise.loops}
        runs = logic.all_of([summary.exists, *premise.path, *(f.condition for f in premise.facts if f.subject is None)])
        for claim in logic.conjuncts(logic.as_condition(premise.terms[0])):
            holds = logic.implies(runs, claim)
            varying = [each for each in ends if each.detail in unknowns(holds)]
            for corner in product(*(ends[each] for each in varying)):
                yield Rewriter(first_trips | dict(zip(varying, corner, strict=True))).condition(holds)
