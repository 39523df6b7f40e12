"""A finding that the replay reproduced, with what is needed to doubt it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from lanelint.model import ir, walk
from lanelint.model.findings import Finding
from lanelint.model.launch import Scenario

_ABOUT_SIZES = ("divergent-barrier", "sync-mask", "uninitialized-read", "out-of-bounds")


@dataclass(frozen=True)
class Evidence:
    finding: Finding
    scenario: Scenario
    statements: frozenset[ir.Statement]  # that it is about
    is_ignored: bool
    guessed: tuple[str, ...] = ()  # the arguments whose guessed values it rests on

    @property
    def objects(self) -> frozenset[ir.MemoryObject]:
        accesses = (access for each in self.statements for access in walk.accesses(each))
        return frozenset(memory for access in accesses for memory in access.objects)

    @property
    def is_about_sizes(self) -> bool:
        return self.finding.rule in _ABOUT_SIZES

    @property
    def is_global_race(self) -> bool:
        return not self.is_about_sizes and {each.space for each in self.objects} == {ir.Space.GLOBAL}

    def differing_axes(self, ask: ir.Ask) -> list[int]:
        """Those on which the two work-items have different local or group ids."""
        items = self.finding.witness.get("work_items")
        pairs = zip(items[0][ask.value], items[-1][ask.value], strict=True) if isinstance(items, list) else ()
        return [axis for axis, (first, second) in enumerate(pairs) if first != second]

    @property
    def spans_groups(self) -> bool:
        return bool(self.differing_axes(ir.Ask.GROUP_ID))

    @property
    def key(self) -> Hashable:
        """The same for one fault, whichever of its accesses a replay happens to show first."""
        return self.finding.rule, self.objects or self.finding.span, self.is_ignored
