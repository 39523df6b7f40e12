"""What lanelint tells its user. A finding stays data until a report prints it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from lanelint.model.assumptions import USUAL
from lanelint.model.reasons import Cause
from lanelint.model.spans import Span
from lanelint.model.vocabulary import Vocabulary, vocabulary_of


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Verdict(StrEnum):
    FAULTY = "faulty"
    PROVED = "proved"
    TESTED = "tested"
    SKIPPED = "skipped"


class Label(NamedTuple):
    span: Span
    message: str


class Party(NamedTuple):
    """One of the two accesses of a race."""

    path: tuple[Span, ...]  # the calls that lead to it, outermost first, then the access
    lane: int  # the work-item's linear id in its group
    group: int
    kind: str  # read, write, update, atomic or copy
    trips: tuple[tuple[str, float], ...]


class Collision(NamedTuple):
    """What fixes and diagrams need to know of a race."""

    first: Party
    second: Party
    space: str
    group_size: int
    wave_size: int
    is_same_instant: bool
    is_dynamic: bool  # in memory that several arrays may name
    between: Span | None  # a fence or barrier that does not order the two
    opened_by: Span | None  # the last barrier before both
    others: tuple[Span, ...]  # further accesses that race
    signal: Label | None = None  # the arrival or copy whose phase the second has not waited for, with that phase


class Count(NamedTuple):
    """A wrong operand of a global wave sync."""

    given: int
    right: int | None  # None if it depends on a launch that is not known
    wave_size: int


class Occupancy(NamedTuple):
    """What one SM or CU of a target holds of a kernel."""

    target: str
    waves: int
    most_waves: int | None
    groups: int
    limit: str  # waves, groups, local memory or registers
    group_size: int
    is_size_guessed: bool
    local_bytes: int
    registers: int | None  # of a work-item, if they are known


class CommonCause(NamedTuple):
    """What the parts of a finding have in common."""

    explanation: str = ""
    advice: str = ""  # in place of the first part's


class Edit(NamedTuple):
    span: Span
    text: str


class Fix(NamedTuple):
    """A change to one file, after which a recheck showed the finding gone and nothing new."""

    title: str
    edits: tuple[Edit, ...]
    verdict: Verdict  # of the kernel in that recheck
    is_shared: bool  # it changes code that other kernels may run

    @property
    def summary(self) -> str:
        outcome = "still has its other findings" if self.verdict is Verdict.FAULTY else f"is then {self.verdict}"
        return f"{self.title} (rechecked: the kernel {outcome})"


@dataclass(frozen=True)
class Finding:
    rule: str
    level: Level
    message: str
    label: Label
    related: tuple[Label, ...] = ()
    explanation: str = ""
    advice: str = ""
    guess: str = ""  # what a warning rests on, and the directive that would settle it
    kernel: str = ""
    targets: tuple[str, ...] = ()
    witness: Mapping[str, object] = field(default_factory=dict)
    elsewhere: tuple[tuple[str, Verdict], ...] = ()  # the kernel's verdict on each target that lacks this finding
    is_size_known: bool = False  # whether the group's size was declared, or read from the source
    collision: Collision | None = None
    count: Count | None = None
    lacking: str = ""  # the lines of assembly to put before it
    fix: Fix | None = None
    language: str = "opencl"  # of the kernel
    origin: Span | None = None  # the branch or return that it follows from
    parts: tuple[Finding, ...] = ()  # if it joins several faults of one cause; a baseline lists them one by one
    cause: CommonCause | None = None  # of those parts

    @property
    def span(self) -> Span:
        return self.label.span

    @property
    def words(self) -> Vocabulary:
        return vocabulary_of(self.language)


@dataclass(frozen=True)
class KernelResult:
    name: str | None
    span: Span
    verdict: Verdict
    reason: str | None = None
    assumptions: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    target: str = ""  # empty once the results of all targets are merged
    verdicts: tuple[tuple[str, Verdict], ...] = ()  # on each target, once they are merged
    cause: Cause | None = None  # of the reason
    occupancy: tuple[Occupancy, ...] = ()  # on each target whose model says

    @property
    def particular_assumptions(self) -> list[str]:
        return [each for each in self.assumptions if each not in USUAL]


@dataclass
class Report:
    kernels: list[KernelResult] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # the text of each file that a finding may point at
    warnings: list[str] = field(default_factory=list)  # about the call, for standard error
    errors: list[str] = field(default_factory=list)  # bad directives and internal failures
    unchecked: list[Span] = field(default_factory=list)  # lines that no configuration that was tried compiles
    without_kernels: list[str] = field(default_factory=list)  # files in which the check found none
    left_out: list[str] = field(default_factory=list)  # files whose check did not start before their deadline
    used_flags: set[str] = field(default_factory=set)  # those that applied to some kernel
    is_cut_short: bool = False  # by the clock or a crash, so that another run may differ

    def extend(self, other: Report) -> None:
        self.kernels += other.kernels
        self.sources |= other.sources
        self.warnings += other.warnings
        self.errors += other.errors
        self.unchecked += other.unchecked
        self.without_kernels += other.without_kernels
        self.left_out += other.left_out
        self.is_cut_short |= other.is_cut_short
        self.used_flags |= other.used_flags

    @property
    def findings(self) -> list[Finding]:
        return [finding for kernel in self.kernels for finding in kernel.findings]

    @property
    def usual_assumptions(self) -> list[str]:
        """Those that some kernel needs."""
        return [each for each in USUAL if any(each in kernel.assumptions for kernel in self.kernels)]
