"""What was not understood of the source may itself have made a fault, which is then undecided."""

from __future__ import annotations

from lanelint.analysis.contract.suspect import Suspect
from lanelint.check.context import Context
from lanelint.model import ir
from lanelint.model.faults import Kind
from lanelint.model.hazards import Divergence


def unknown_behind(suspect: Suspect, context: Context) -> str | None:
    job, fault = context.job, suspect.fault
    if fault.scenario.waived and context.replays.assertions.bear_on(fault.scenario, suspect.statements):
        return "the data that showed it broke an assertion"
    if fault.kind is Kind.DIVERGENCE:
        is_counted = all(isinstance(each, Divergence) and each.cause == "count" for each in fault.hazards)
        return (
            f"the barrier's count may be the {context.words.local_size}" if is_counted and not job.local_size else None
        )
    if fault.kind.is_race:
        if fault.object and fault.object.is_stand_in:
            return f"nothing defines `{fault.object.name}`"
        is_punned = all(each.first.access.size != each.second.access.size for each in fault.races)
        if fault.is_global_race and job.has_guessed_types and is_punned and not job.options.strict:
            return "the size of a type that the host defines was guessed"
        return None
    if job.guesses or job.kernel.is_guessed:
        return "it depends on sizes or statements that the host defines"
    origins = context.dependence.influences(suspect.statements)
    if any(isinstance(each, ir.Opaque) for each in origins):
        return "its index comes from a function that is not known"
    addresses = context.dependence.of_addresses(suspect.statements)
    if any(isinstance(each, ir.Atomic) for each in addresses) and not (job.local_size or job.options.strict):
        return f"its index is a count of the {context.words.item}s, whose number was guessed"
    return None
