"""All that is known of one job once it is checked, before any of it is put into words."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lanelint.analysis.proof.prover import Failure
from lanelint.check.levels import Guess
from lanelint.check.search import Found
from lanelint.check.triage import Excused
from lanelint.load.jobs import Job
from lanelint.model import ir, walk
from lanelint.model.faults import Fault, Kind
from lanelint.model.findings import Finding
from lanelint.model.hazards import Hazard
from lanelint.model.launch import Scenario
from lanelint.model.reasons import Cause, Reason
from lanelint.model.spans import Site, Span


class Confirmed(NamedTuple):
    fault: Fault
    guesses: list[Guess]


@dataclass
class Checked:
    job: Job
    skipped: Reason | None = None
    reasons: list[Reason] = field(default_factory=list)  # with none, it is proved
    assumptions: list[str] = field(default_factory=list)
    confirmed: list[Confirmed] = field(default_factory=list)
    dismissed: list[tuple[Fault, str]] = field(default_factory=list)  # with why it is only a note
    remarks: list[tuple[Scenario, list[Hazard]]] = field(default_factory=list)  # hazards that need no triage
    suspicions: list[Failure] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # of global wave sync, which may be for another target
    lines_run: set[tuple[str, int]] = field(default_factory=set)
    barriers_run: set[Span] = field(default_factory=set)

    def add(self, found: Found) -> None:
        self.assumptions = self.assumptions or found.assumptions
        self.remarks += found.remarks
        self.suspicions += found.suspicions if found.reason else []
        for each in found.dismissed:
            if isinstance(each, Excused):
                why = f"only for inputs that break the assumption that {each.clause}; --strict reports it"
            else:
                why = f"undecided, since {each.why}"
            self.dismissed.append((each.suspect.fault, why))
        for statement in found.reached:
            if isinstance(statement, ir.Collective) and statement.site:
                self.lines_run.add(_line(statement.site))
            sites = (
                [statement.site] if isinstance(statement, ir.Barrier) else [a.site for a in walk.accesses(statement)]
            )
            self.lines_run.update(map(_line, sites))
            self.barriers_run.update([statement.site.span] if isinstance(statement, ir.Barrier) else ())

    def compare_with(self, other: Checked, guessed: str) -> None:
        """The same source under another guess excuses a fault if it runs the fault's lines cleanly.

        A guess under which a barrier diverges is no sound program, so it excuses no race.
        """
        shown = [_lines(each.fault) for each in other.confirmed]
        standing = []
        for fault, guesses in self.confirmed:
            is_sound = not other.diverges or fault.kind is Kind.DIVERGENCE
            parts = [replace(fault, hazards=(each,)) for each in fault.hazards]
            excused = [
                each
                for each in parts
                if is_sound and _lines(each) <= other.lines_run and not any(_lines(each) <= lines for lines in shown)
            ]
            kept = tuple(each.hazards[0] for each in parts if each not in excused)
            if kept or any(_lines(fault) & lines for lines in shown):
                standing.append(Confirmed(replace(fault, hazards=kept or fault.hazards), guesses))
            else:
                self.dismissed.append((fault, f"only under some guesses at {guessed}"))
                self.reasons.insert(0, Reason(Cause.UNDECIDED, f"a fault shows only under some guesses at {guessed}"))
        self.confirmed = standing

    def is_other_code_than(self, other: Checked) -> bool:
        """Whether it runs a barrier that the other was compiled without. The author then expects both guesses."""
        statements = walk.statements(other.job.kernel.body)
        return not self.barriers_run <= {each.site.span for each in statements if isinstance(each, ir.Barrier)}

    @property
    def diverges(self) -> bool:
        return any(barrier.mask is None for each in self.confirmed for barrier in each.fault.barriers)

    def explains(self, other: Checked) -> bool:
        """Whether it has some of the faults that stand in `other`, but fewer."""
        lines = {line for each in other.confirmed for line in _lines(each.fault)}
        are_shared = all(lines & _lines(each.fault) for each in self.confirmed)
        return are_shared and not self.diverges and 0 < _pairs(self) < _pairs(other)


def _pairs(checked: Checked) -> int:
    return sum(len(each.fault.hazards) for each in checked.confirmed)


def _lines(fault: Fault) -> set[tuple[str, int]]:
    return set(map(_line, fault.sites))


def _line(site: Site) -> tuple[str, int]:
    return site.span.file, site.span.line
