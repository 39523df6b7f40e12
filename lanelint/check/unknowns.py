"""What was not understood of the source may itself have made a fault, which is then undecided."""

from __future__ import annotations

from dataclasses import replace

from lanelint.analysis.contract.suspect import Suspect
from lanelint.check.context import Context
from lanelint.check.unread import is_by_design
from lanelint.model import ir
from lanelint.model.faults import Fault, Kind


def parted_by_unknowns(faults: list[Fault], context: Context) -> list[Fault]:
    """Of the hazards of one fault, some may stand although unread code may have made others."""
    if not context.job.kernel.unread:
        return faults
    parts = []
    for fault in faults:
        sure = tuple(each for each in fault.hazards if not context.unread.doubt(each))
        doubtful = tuple(each for each in fault.hazards if each not in sure)
        parts += [replace(fault, hazards=hazards) for hazards in (sure, doubtful) if hazards]
    return parts


def unknown_behind(suspect: Suspect, context: Context) -> str | None:
    job, fault = context.job, suspect.fault
    if job.kernel.unread and (why := context.unread.doubt(fault.hazards[0])):
        return why
    is_sized = fault.kind.is_race and fault.object and fault.object.size and not fault.object.is_dynamic
    is_sized = is_sized or any(is_by_design(each, context.dependence) for each in fault.hazards)
    if job.kernel.has_unknown_sizes and fault.kind is not Kind.DIVERGENCE and not is_sized:
        return "it may depend on the size of a type that is not defined"
    if fault.scenario.waived and context.replays.assertions.bear_on(fault.scenario, suspect.statements):
        return "the data that showed it broke an assertion"
    if job.kernel.is_cluster_guessed and (fault.kind in (Kind.DEADLOCK, Kind.OVERRUN) or job.program.survey.signals):
        return "the size of its clusters is not known; --cluster-size gives it"
    if fault.kind is Kind.DEADLOCK:
        if job.guesses or job.kernel.is_guessed:
            return "it depends on sizes or statements that the host defines"
        return None if job.local_size else f"the barrier's count may be the {context.words.local_size}"
    if fault.kind in (Kind.DIVERGENCE, Kind.UNFENCED, Kind.OUTLIVED):
        return None
    if fault.kind.is_race:
        if fault.object and fault.object.is_stand_in:
            return f"nothing defines `{fault.object.name}`"
        is_punned = all(each.first.access.size != each.second.access.size for each in fault.races)
        if fault.is_global_race and job.has_guessed_types and is_punned and not job.options.strict:
            return "the size of a type that the host defines was guessed"
        return None
    origins = context.dependence.influences(suspect.statements)
    # Of several such constants, one is often computed from the others.
    if job.guesses or job.kernel.is_guessed or len(job.kernel.macros.intersection(origins)) > 1:
        return "it depends on sizes or statements that the host defines"
    if any(isinstance(each, ir.Opaque) for each in origins):
        return "its index comes from a function that is not known"
    addresses = context.dependence.of_addresses(suspect.statements)
    if any(isinstance(each, ir.Atomic) for each in addresses) and not (job.local_size or job.options.strict):
        return f"its index is a count of the {context.words.item}s, whose number was guessed"
    return None
