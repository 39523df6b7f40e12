"""What a rule about races provides."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from lanelint.model.findings import Label
from lanelint.model.hazards import Race
from lanelint.model.spans import Site
from lanelint.rules.describe import Setting


class Diagnosis(NamedTuple):
    message: str
    explanation: str
    advice: str
    labels: tuple[Label, ...] = ()
    sites: tuple[Site, ...] = ()  # of the labels, so that the calls that lead to them are shown


class NamedRule(Protocol):
    NAME: str


class RaceRule(NamedRule, Protocol):
    def fits(self, race: Race, *, wave_only: bool) -> bool:
        """`wave_only` says that lockstep would order every racing pair at these two accesses."""

    def diagnose(self, race: Race, setting: Setting) -> Diagnosis: ...
