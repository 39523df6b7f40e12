"""Decides whether a fault that a replay showed is the kernel's, or only that of inputs which break its contract.

There is no excuse without a certificate: inputs that meet a clause, and whose replay is clean and covers as much code.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import TypeAlias

from lanelint.analysis.contract.caller import Roles
from lanelint.analysis.contract.suspect import Inputs, Suspect
from lanelint.check.certificates import covers_as_much, may_be_misfit
from lanelint.check.context import Context
from lanelint.check.inevitable import is_inevitable
from lanelint.check.unknowns import parted_by_unknowns, unknown_behind
from lanelint.check.unread import is_by_design
from lanelint.model import ir
from lanelint.model.faults import Fault, Identity, Kind, faults_among, identity_of
from lanelint.model.launch import ZEROS, Fill, Scenario
from lanelint.runtime.replay import Outcome

_COMBINED = 3  # changes of the buffers that are tried along with as many changes of the numbers
_ALL_DIFFERENT = Fill("rising", 4099)


@dataclass
class Standing:
    suspect: Suspect
    recurs: bool  # with other inputs that meet the contract


@dataclass
class Excused:
    suspect: Suspect
    clause: str  # its text
    showing: Outcome | None = None  # the replay that met the clause, if it showed races of its own


@dataclass
class Undecided:
    suspect: Suspect
    why: str


Ruling: TypeAlias = Standing | Excused | Undecided


class Triage:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._has_stood: set[Identity] = set()
        self._winners: list[Inputs] = []
        self._excuses: dict[Identity, tuple[Fault, Inputs]] = {}  # the first for each fault

    def rule_on(self, faults: list[Fault], outcome: Outcome, roles: Roles) -> Iterator[Ruling]:
        """What excuses one fault is kept while the next is tried, so that a kernel's clauses hold together."""
        held: Inputs | None = None
        for fault in parted_by_unknowns(faults, self._context):
            suspect = Suspect(fault, self._context.caller, roles)
            if ruling := self._without_replay(suspect):
                yield ruling
                continue
            ruling, certificate = self._by_replay(suspect, outcome, held)
            held = certificate or held
            if certificate:
                self._winners.append(certificate)
                self._excuses.setdefault(fault.identity, (fault, certificate))
            if isinstance(ruling, Standing):
                self._has_stood.add(fault.identity)
            yield ruling

    def _without_replay(self, suspect: Suspect) -> Ruling | None:
        context = self._context
        if text := next(filter(None, (each.broken_by(suspect) for each in context.clauses)), None):
            return Excused(suspect, text)
        why = unknown_behind(suspect, context)
        return Undecided(suspect, why) if why else None

    def _by_replay(self, suspect: Suspect, outcome: Outcome, held: Inputs | None) -> tuple[Ruling, Inputs | None]:
        replays, budget, fault = self._context.replays, self._context.job.budget, suspect.fault
        if _lacks_wait_or_fence(suspect) or is_inevitable(suspect):
            return Standing(suspect, recurs=True), None
        known = self._faults_of(outcome, suspect.roles)
        is_meant = any(is_by_design(each, self._context.dependence) for each in fault.hazards)
        if not is_meant and any(isinstance(each, ir.Opaque) for each in suspect.influences):
            other = replays.in_place_of(replace(fault.scenario, opaque_results=_ALL_DIFFERENT), outcome)
            if fault.identity not in self._faults_of(other, suspect.roles):
                return Undecided(suspect, "it shows only for some results of a function that is not known"), None
        has_stood = fault.identity in self._has_stood
        recurs, is_cut_short, misfit = False, False, ""
        most = budget.inputs_per_deadlock if fault.kind is Kind.DEADLOCK else budget.inputs_per_fault
        tried = {(repr(fault.scenario), True)}
        if excuse := self._earlier_excuse(fault):
            held, most = held or excuse, budget.inputs_per_known_fault
        for inputs in self._candidates(suspect, held):
            scenario = self._scenario(suspect, inputs)
            if repr(scenario) == repr(fault.scenario) or (attempt := (repr(scenario), inputs.needs_crowd)) in tried:
                continue
            if len(tried) > (budget.inputs_per_known_fault if has_stood else most):
                break
            if not replays.can_triage:
                # Few clauses bear on local memory, so a race there stands once it has recurred under one.
                is_cut_short, recurs = not (has_stood or (recurs and _is_local_race(fault.identity))), False
                break
            tried.add(attempt)
            other = replays.in_place_of(scenario, outcome)
            if not covers_as_much(other, outcome, suspect, inputs):
                if may_be_misfit(other, outcome, suspect, inputs) and not self._faults_of(other, suspect.roles):
                    misfit = misfit or inputs.text
                continue
            found = self._faults_of(other, suspect.roles)
            # Inputs that bring another fault may be worse than the first, but none is to blame for a local race.
            unrelated = set(filter(_is_local_race, found - known)) if fault.is_global_race else set()
            found -= unrelated
            if fault.identity in found:
                recurs = True
            elif fault.kind is Kind.UNWRITTEN and fault.identity in map(identity_of, other.hazards):
                continue  # these inputs spoil the same memory in another way, which hides the first
            elif found <= known and (
                other.is_sampled or (other.stopped and (fault.kind is Kind.DEADLOCK or not outcome.stopped))
            ):
                is_cut_short = True
            elif found <= known:
                return Excused(suspect, inputs.text, other if unrelated else None), inputs
        if is_cut_short and not recurs and not (is_meant and not suspect.placing):  # no input moves an exchange
            return Undecided(suspect, "the budget ran out while other inputs were tried"), None
        if misfit:
            return Undecided(suspect, f"the guessed sizes may not fit each other: it does not show if {misfit}"), None
        if excuse:
            return Undecided(suspect, f"it may show only for inputs that break the assumption that {excuse.text}"), None
        if why := next(filter(None, (each.doubt(suspect) for each in self._context.clauses)), None):
            return Undecided(suspect, why), None
        return Standing(suspect, recurs), None

    def _earlier_excuse(self, fault: Fault) -> Inputs | None:
        """If bad numbers made these very accesses meet before, the present ones likely break the same clause."""
        earlier, excuse = self._excuses.get(fault.identity, (None, None))
        is_repeat = earlier and fault.is_global_race and set(fault.accesses) <= set(earlier.accesses)
        return excuse if is_repeat and excuse and not excuse.fills else None

    def _candidates(self, suspect: Suspect, held: Inputs | None) -> Iterator[Inputs]:
        """Each clause takes its turn, so that none uses up the budget alone."""
        by_clause = [list(filter(self._keeps_repeats, each.inputs(suspect))) for each in self._context.clauses]
        alone = [each[turn] for turn in range(max(map(len, by_clause))) for each in by_clause if turn < len(each)]
        of_buffers = islice((each for each in alone if each.fills), _COMBINED)
        of_numbers = islice((each for each in alone if not each.fills), _COMBINED)
        combined = [first.along_with(second) for first, second in product(of_buffers, of_numbers)]
        half = self._context.job.budget.inputs_per_fault // 2
        if held and alone and suspect.movable >= {*held.numbers, *held.fills}:
            yield held
        # What has excused one fault of a kernel is the likeliest to excuse the next.
        for inputs in sorted([*alone[:half], *combined, *alone[half:]], key=lambda each: each not in self._winners):
            yield _restricted(held, suspect).along_with(inputs) if held else inputs

    def _keeps_repeats(self, inputs: Inputs) -> bool:
        fills = (fill for memory, fill in inputs.fills.items() if memory in self._context.caller.repeating)
        return not any(each.pattern == "rising" and each.repeats == 1 for each in fills)

    def _scenario(self, suspect: Suspect, inputs: Inputs) -> Scenario:
        """Labels may always repeat, so other inputs must not happen to part the ones that met."""
        repeats = Inputs(inputs.text, fills=dict.fromkeys(suspect.labels, ZEROS))
        return repeats.along_with(inputs).applied_to(suspect.fault.scenario, self._context.job.given.elements)

    def _faults_of(self, outcome: Outcome, roles: Roles) -> set[Identity]:
        faults = parted_by_unknowns(faults_among(outcome.hazards, outcome.scenario), self._context)
        suspects = (Suspect(each, self._context.caller, roles) for each in faults)
        return {each.fault.identity for each in suspects if not self._without_replay(each)}


def _is_local_race(identity: Identity) -> bool:
    subject = identity.subject
    return identity.kind.is_race and isinstance(subject, ir.MemoryObject) and subject.space is ir.Space.LOCAL


def _lacks_wait_or_fence(suspect: Suspect) -> bool:
    """No clause speaks of those, unless the caller's inputs say where the accesses go."""
    fault = suspect.fault
    is_in_pipeline = not fault.is_global_race and any(each.link or each.is_in_flight for each in fault.races)
    is_placed_by_ids = suspect.placing.isdisjoint(suspect.caller.numbers) and not (suspect.lists or suspect.labels)
    return fault.kind in (Kind.UNFENCED, Kind.OUTLIVED) or (is_in_pipeline and is_placed_by_ids)


def _restricted(held: Inputs, suspect: Suspect) -> Inputs:
    """Without what no clause may say of this fault."""
    barred = suspect.influences - suspect.movable
    numbers = {each: value for each, value in held.numbers.items() if each not in barred}
    return replace(held, numbers=numbers, fills={each: fill for each, fill in held.fills.items() if each not in barred})
