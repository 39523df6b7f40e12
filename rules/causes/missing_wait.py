"""Says which wait a race lacks, where a copy, a barrier's phase or a hand-made barrier was meant to order it."""

from __future__ import annotations

from lanelint.model import ir, walk
from lanelint.model.findings import Label
from lanelint.model.hazards import Link, Race
from lanelint.rules.describe import Setting, phase_words, who
from lanelint.rules.race_rule import Diagnosis

_WAITS = {
    ir.Queue.COPIES: "commit the copy and wait for it",
    ir.Queue.LDS: "run s_waitcnt with a vmcnt that covers the load",
    ir.Queue.BULK: "run cp.async.bulk.commit_group and cp.async.bulk.wait_group",
    ir.Queue.MATRIX: "run wgmma.commit_group and wgmma.wait_group",
    ir.Queue.TENSOR: "run tcgen05.commit and wait at its barrier",
    ir.Queue.TENSOR_LOADS: "run tcgen05.wait::ld",
    ir.Queue.TENSOR_STORES: "run tcgen05.wait::st",
}


def explained(diagnosis: Diagnosis, race: Race, setting: Setting) -> Diagnosis:
    queue, second = race.first.access.queue, who(race.second.item, setting, with_group=not race.same_group)
    if _sets_up_a_barrier(race.first.access, setting):
        explanation = f"{second} may use the barrier before it is set up"
        return diagnosis._replace(explanation=explanation, advice="make all who use it synchronise after its set-up")
    is_heard = race.link and queue in (ir.Queue.COPIES, ir.Queue.TENSOR)
    if queue in _WAITS and (race.is_in_flight or queue is ir.Queue.LDS) and not is_heard:
        advice = f"{_WAITS[queue]} so that it is no longer pending, and only then let other threads go on"
        return diagnosis._replace(explanation="the first operation may still be under way", advice=advice)
    if race.link and _has_lapped(race):
        explanation = f"the stage is filled again, for {phase_words(race.link.phase)}, while it may still be in use"
        advice = "before filling it again, wait for the phase in which its readers arrive"
        return diagnosis._replace(explanation=explanation, advice=advice)
    if race.link:
        return _at_phase(diagnosis, race.link, second, is_copy=queue is ir.Queue.BARRIER)
    if queue in _WAITS and not (race.barrier or race.fence):
        explanation = "only the thread that waited for the first operation knows that it has ended"
        return diagnosis._replace(explanation=explanation, advice="put a barrier after that thread's wait")
    return _at_spin(diagnosis, race, setting)


def _has_lapped(race: Race) -> bool:
    """Whether a store has run ahead to a later trip than the access that it meets, or meets itself."""
    first, second = race.first, race.second
    if first.access is second.access:
        return first.item == second.item
    trips = [dict(each.trips) for each in (first, second)]
    is_ahead = any(trips[0][name] > count for name, count in trips[1].items() if name in trips[0])
    return first.access.mode.writes and is_ahead


def _sets_up_a_barrier(access: ir.Access, setting: Setting) -> bool:
    signals = (each for each in walk.statements(list(setting.body)) if isinstance(each, ir.Signal))
    return any(each.operation == "init" and each.access is access for each in signals)


def _at_phase(diagnosis: Diagnosis, link: Link, second: str, *, is_copy: bool) -> Diagnosis:
    phase, parity = phase_words(link.phase), f" (parity {link.phase.number % 2})" * link.phase.is_object
    label = Label(
        link.site.span, f"{'the copy counts towards' if is_copy else 'the first thread then arrives in'} {phase}"
    )
    explanation = f"{second} has not waited for {phase}, which tells that the other access has ended"
    advice = f"wait for that phase{parity} first, and check the barrier's count"
    if link.is_relaxed:
        explanation = f"the arrival in {phase} is relaxed, so it publishes only what a fence before it has covered"
        advice = f"make the arrival a release, and see that {second} waits for that phase{parity}"
    elif is_copy:
        advice += " and expected bytes; or, if the copy is meant to come second, synchronise before it starts"
    return diagnosis._replace(explanation=explanation, advice=advice, labels=(label,), sites=(link.site,))


def _at_spin(diagnosis: Diagnosis, race: Race, setting: Setting) -> Diagnosis:
    """The second work-item has come through a loop that polls a flag."""
    statements = list(walk.statements(list(setting.body)))
    places = {access: at for at, each in enumerate(statements) for access in walk.accesses(each)}
    first, second = places.get(race.first.access, 0), places.get(race.second.access, 0)
    spin = next((each for each in statements[:second][::-1] if isinstance(each, ir.Loop) and each.polls), None)
    if not spin or (race.barrier and race.barrier.among is ir.Scope.GROUP):
        return diagnosis
    accesses = (access for each in walk.statements(spin.body) for access in walk.accesses(each))
    # An atomic on the raced object itself is a retried update.
    polls = [
        each for each in accesses if not each.mode.writes or (each.mode.is_atomic and race.object not in each.objects)
    ]
    flags = {memory for each in polls for memory in each.objects if memory.is_shared}
    setter = next(
        (each for each in statements[first + (race.second.access not in polls) :] if _may_release(each, flags)), None
    )
    if not isinstance(setter, ir.Store | ir.Atomic) or (isinstance(setter, ir.Atomic) and setter.releases):
        return diagnosis
    site = setter.access.site
    return Diagnosis(
        f"the flag that should order `{race.object.name}` is set with no fence before it",
        "the flag can be seen before the accesses that it is meant to publish",
        f"put a fence before line {site.span.line}, and another after the loop",
        (Label(spin.site.span, "this loop waits for the flag"), Label(site.span, "this sets it")),
        (spin.site, site),
    )


def _may_release(statement: ir.Statement, flags: set[ir.MemoryObject]) -> bool:
    if isinstance(statement, ir.Store | ir.Atomic):
        return statement.access.mode.writes and not flags.isdisjoint(statement.access.objects)
    return isinstance(statement, ir.Fence) and statement.releases
