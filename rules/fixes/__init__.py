"""Proposes changes to source text. A proposal is only a guess until the pipeline has rechecked it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lanelint.model.findings import Finding
from lanelint.rules import divergent_barrier, gws_count, sync_mask
from lanelint.rules.fixes import atomics, barriers, branches, counts
from lanelint.rules.fixes.outline import Outline, Proposal
from lanelint.rules.fixes.types import Types

ABOUT_ARRIVAL = (divergent_barrier.NAME, sync_mask.NAME)


def may_have_fix(finding: Finding) -> bool:
    if finding.language == "il":
        return False
    if finding.collision:
        return not finding.collision.signal  # which wait belongs where is the author's design
    return bool(finding.lacking) or finding.rule in (*ABOUT_ARRIVAL, gws_count.NAME)


def proposals(finding: Finding, outline: Outline, types: Callable[[], Types]) -> Iterator[Proposal]:
    """The likeliest first. Most need no `types`, which take another parse."""
    if finding.collision:
        yield from barriers.proposals(finding, finding.collision, outline, types)
        yield from atomics.proposals(finding.collision, outline, types)
    elif finding.lacking:
        yield from counts.waits(finding.span, finding.lacking, outline)
    elif finding.count:
        yield from counts.proposals(finding.span, finding.count, outline)
    elif finding.rule in ABOUT_ARRIVAL:
        yield from branches.proposals(finding.span, outline)
