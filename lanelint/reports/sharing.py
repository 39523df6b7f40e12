"""A fault in a helper is one finding in each kernel that calls it, but a person needs to read it only once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from lanelint.model.findings import Collision, Finding
from lanelint.model.spans import Span
from lanelint.reports.wording import listed
from lanelint.rules.joining import with_places_of


class Shared(NamedTuple):
    finding: Finding  # the first kernel's, pointing also at the places of the others
    kernels: tuple[str, ...]

    @property
    def owners(self) -> str:
        return f"{'kernels' if len(self.kernels) > 1 else 'kernel'} {listed(self.kernels)}"


def _parting(race: Collision) -> frozenset[Span]:
    """The two places in the innermost function that leads to both accesses, which is where a barrier is missing."""
    pairs = list(zip(race.first.path, race.second.path, strict=False))
    return frozenset(next((pair for pair in pairs if pair[0] != pair[1]), pairs[-1]))


def _cause(finding: Finding) -> Hashable:
    """A helper's race is the same on any array. An overrun is not, since the size is the caller's."""
    if race := finding.collision:
        details: Hashable = _parting(race), race.between
    else:
        details = finding.origin, finding.message, finding.explanation
    edits = finding.fix and finding.fix.edits
    return finding.rule, finding.level, finding.span, details, finding.guess, finding.targets, finding.elsewhere, edits


def shared(findings: Iterable[Finding]) -> list[Shared]:
    by_cause: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        by_cause.setdefault(_cause(finding), []).append(finding)
    return [
        Shared(with_places_of(same), tuple(dict.fromkeys(each.kernel for each in same))) for same in by_cause.values()
    ]
