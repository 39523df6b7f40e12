"""Finds the races in local memory that no inputs could excuse, so that none need be tried."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from lanelint.analysis.contract.suspect import Suspect
from lanelint.analysis.domains.dependence import Dependence, Origin
from lanelint.model import ir
from lanelint.model.faults import Kind
from lanelint.model.launch import Launch

_MOST_PAIRS = 8
_ORDERING = ir.Barrier, ir.NamedBarrier, ir.Signal, ir.Wait, ir.Batch, ir.Atomic, ir.Fence, ir.Retire


def is_inevitable(suspect: Suspect) -> bool:
    """Whether a read and a write of it race for all inputs that run them as often. Two stores may come to agree."""
    fault, dependence = suspect.fault, suspect.caller.dependence
    if fault.kind is not Kind.RACE or fault.is_global_race:
        return False
    races = (each for each in fault.races if not (each.link or each.is_in_flight))
    accesses = ((each.first.access, each.second.access) for each in races)
    pairs = (
        [*map(dependence.owners.__getitem__, each)] for each in accesses if each[0].mode.writes != each[1].mode.writes
    )
    by_guards = {tuple(dependence.guards[each] for each in pair): pair for pair in pairs}
    return any(_always_race(pair, dependence, suspect.launch) for pair in islice(by_guards.values(), _MOST_PAIRS))


def _always_race(statements: list[ir.Statement], dependence: Dependence, launch: Launch) -> bool:
    """The ids alone place them, and the inputs decide only what a whole group does around both."""
    if not _are_ids(dependence.of_addresses(statements)):
        return False
    common = set(dependence.guards[statements[0]]).intersection(dependence.guards[statements[1]])
    uniform = {each for each in common if not any(_varies(origin, launch) for origin in dependence.influences([each]))}
    deciding = [*statements, *_orderings_between(statements, common, dependence)]
    others = {guard for each in deciding for guard in dependence.guards[each]} - uniform
    is_placed_by_ids = _are_ids(dependence.influences([*statements, *others]) - dependence.influences(uniform))
    return is_placed_by_ids and all(_are_ids(dependence.of_inputs(each)) for each in others)


def _orderings_between(pair: list[ir.Statement], common: set[ir.If], dependence: Dependence) -> list[ir.Statement]:
    """In a loop around both, that is all of them."""
    low, high = sorted(map(dependence.statements.index, pair))
    exits = common.intersection(dependence.loop_exits)
    orderings = ((at, each) for at, each in enumerate(dependence.statements) if isinstance(each, _ORDERING))
    return [each for at, each in orderings if low < at < high or not exits.isdisjoint(dependence.guards[each])]


def _are_ids(origins: Iterable[Origin]) -> bool:
    return all(isinstance(each, ir.Query) for each in origins)


def _varies(origin: Origin, launch: Launch) -> bool:
    """Between the work-items of a group."""
    if isinstance(origin, ir.Query):
        return origin.ask is ir.Ask.LINEAR_ID or (origin.ask in ir.OWN_IDS and launch.local_size[origin.dimension] > 1)
    return isinstance(origin, ir.Atomic | ir.Opaque)
