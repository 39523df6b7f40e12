"""Why a kernel is not proved. Code decides by the cause, and only people read the text."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Cause(Enum):
    UNREADABLE = auto()  # the source, or a part of it, was not understood
    NO_INPUTS = auto()  # none were found that meet the assertions
    UNPROVED = auto()  # an obligation was left open
    UNDECIDED = auto()  # a replay showed a fault that could be neither confirmed nor excused
    BUDGET = auto()
    CLOCK = auto()


class Reason(NamedTuple):
    cause: Cause
    text: str

    def adding(self, more: str) -> Reason:
        return self._replace(text=f"{self.text}; {more}")


OUT_OF_TIME = Reason(Cause.CLOCK, "the time limit for the file was reached; --timeout raises it")
TOO_LARGE = Reason(Cause.BUDGET, "the kernel is too large for the symbolic analysis")
