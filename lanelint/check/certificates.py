"""Whether one replay covers as much as another that showed a fault, so that being clean means something."""

from __future__ import annotations

from lanelint.analysis.contract.suspect import Inputs, Suspect
from lanelint.model import ir, walk
from lanelint.model.faults import Kind
from lanelint.model.hazards import OutOfBounds
from lanelint.runtime.checkers.coverage import Went
from lanelint.runtime.replay import Outcome

_CROWD = 16  # work-items; with fewer, a kernel may be clean only because they are few
_SOME_TRIPS, _MANY_TRIPS = 2, 8


def covers_as_much(other: Outcome, original: Outcome, suspect: Suspect, inputs: Inputs) -> bool:
    if other.broken or not _overrun(other) <= _overrun(original):  # the replay leaves out what overruns
        return False
    return (
        _is_as_crowded(other, original, suspect, inputs)
        and _is_as_long(other, original, suspect, inputs)
        and _branches_alike(other, original, suspect, inputs)
    )


def may_be_misfit(other: Outcome, original: Outcome, suspect: Suspect, inputs: Inputs) -> bool:
    """Whether other sizes keep as many work-items at a race's statements, and lack only some ways of a guard.

    Sizes that do not fit each other take ways that no one set of fitting sizes takes, such as those for all the rests
    of a vector. So these are no certificate, but the first ones are no evidence either.
    """
    changed = {each.name for each in inputs.numbers if each in suspect.placing}
    is_about_sizes = not (inputs.fills or changed.isdisjoint(suspect.roles.paired))
    is_layout = suspect.fault.is_global_race and not any(map(suspect.roles.always_meet, suspect.fault.races))
    if not (is_about_sizes and is_layout) or other.broken or other.stopped:
        return False
    new, old = (max(each.coverage.reached.get(one, 0) for one in suspect.statements) for each in (other, original))
    return new >= min(old, suspect.launch.group_size + 1) and _is_as_long(other, original, suspect, inputs)


def _overrun(outcome: Outcome) -> set[ir.MemoryObject]:
    return {each.object for each in outcome.hazards if isinstance(each, OutOfBounds)}


def _is_as_crowded(other: Outcome, original: Outcome, suspect: Suspect, inputs: Inputs) -> bool:
    """Whether enough work-items run the faulty statements for the fault to be possible."""
    may_shrink_to_one_group = suspect.fault.kind is Kind.RACE_ACROSS_GROUPS and (inputs.numbers or not inputs.fills)
    crowd = suspect.launch.group_size + 1 if may_shrink_to_one_group else _CROWD
    if not inputs.fills and suspect.roles.strides.issuperset(each.name for each in inputs.numbers):
        crowd = 1  # what steers nothing changes the counts only by bringing other data
    new, old = other.coverage.reached, original.coverage.reached
    return all(
        new.get(each, 0) >= min(old.get(each, 1), crowd if inputs.needs_crowd else 1) for each in suspect.statements
    )


def _is_as_long(other: Outcome, original: Outcome, suspect: Suspect, inputs: Inputs) -> bool:
    """A race may need all the trips that showed it. For other faults, and for ranges that overlap, two are enough."""
    fault, dependence = suspect.fault, suspect.caller.dependence
    if fault.kind is Kind.DEADLOCK:  # it may lie in any lap of a ring
        return all(other.coverage.trips.get(loop, 0) >= trips for loop, trips in original.coverage.trips.items())
    is_by_ranges = fault.kind is Kind.RACE_ACROSS_GROUPS and bool(inputs.fills)
    needed = _MANY_TRIPS if fault.kind.is_race and inputs.needs_trips and not is_by_ranges else _SOME_TRIPS
    around = {loop for each in fault.accesses for loop in dependence.loops_around(each)}
    return all(
        other.coverage.trips.get(loop, 0) >= min(trips, needed if loop in around or not fault.is_global_race else 1)
        for loop, trips in original.coverage.trips.items()
    )


def _branches_alike(other: Outcome, original: Outcome, suspect: Suspect, inputs: Inputs) -> bool:
    """A guard is a belief, so the other inputs take it every way that the first did."""
    dependence, roles, kind = suspect.caller.dependence, suspect.roles, suspect.fault.kind
    # A replay sees neither which comparison decides a condition, nor that a quotient is always zero.
    if inputs.numbers and roles.dead_bounds(other.scenario.scalars) > roles.dead_bounds(original.scenario.scalars):
        return False
    refilled = {*inputs.fills, *suspect.labels} if kind.is_race else set()
    for branch, went in original.coverage.branches.items():
        origins = dependence.of_inputs(branch)
        if origins.isdisjoint(suspect.caller.inputs) or origins & refilled:
            continue
        if branch in roles.per_item and branch not in roles.ragged and kind is Kind.UNWRITTEN:
            continue  # it evidently does not handle the rest
        must_part = branch in roles.ragged or (branch in roles.per_item and kind is Kind.DIVERGENCE)
        lost = (went if must_part else went & ~Went.APART.value) & ~other.coverage.branches.get(branch, 0)
        if lost and (
            must_part or not suspect.fault.is_global_race or _hides_accesses(branch, other, original, suspect)
        ):
            return False
    return True


def _hides_accesses(branch: ir.If, other: Outcome, original: Outcome, suspect: Suspect) -> bool:
    """Whether something that touches the faulty object, and that the branch decides on, no longer runs."""
    dependence = suspect.caller.dependence
    lost = (each for each in original.coverage.reached if each not in other.coverage.reached)
    touching = (each for each in lost if any(suspect.fault.object in access.objects for access in walk.accesses(each)))
    return any(branch in dependence.guards.get(each, ()) for each in touching)
