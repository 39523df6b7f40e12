"""Group shape

A group has the shape that the kernel's local arrays, pitches, collectives, launch bounds and constants are made for,
or else a usual one with several waves. An axis that the kernel ignores, or that no local access tells apart, is 1. A
fault counts if no such shape runs the same code without it.

```c
local float window[7 * 7];
window[get_local_id(1) * 7 + get_local_id(0)] = v;    // --local-size 7,7
```

It never applies to a shape that leaves half of an array, or of the group's row in a buffer, unwritten, or that makes a
guard dead: `if (lid < 128) barrier(...)` is not excused by a group of 128, nor is a loop that steps by the group's size
around a barrier by a group that leaves it one trip.
"""

from __future__ import annotations

from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.launches import Questions
from lanelint.analysis.domains.dependence import Dependence, Origin
from lanelint.model import ir

_OWN_IDS = (ir.Ask.LOCAL_ID, ir.Ask.GLOBAL_ID)


class GroupShape(Clause):
    rank = 1


def axes_with_several_items(questions: Questions, dependence: Dependence) -> list[int]:
    accesses = [each for each in dependence.owners if any(memory.space is ir.Space.LOCAL for memory in each.objects)]
    if _is_for_groups_of_one(accesses, dependence):
        return []
    statements = [dependence.owners[each] for each in accesses]
    origins = dependence.influences(each for each in statements if not dependence.guards[each])
    origins |= dependence.of_addresses(statements)
    for guard in {guard for each in statements for guard in dependence.guards[each]}:
        if all(isinstance(each, ir.Query) for each in dependence.influences([guard])) or guard in dependence.loop_exits:
            origins |= dependence.influences([guard])
    asked = [each for each in origins if isinstance(each, ir.Query)]
    if questions.uses_waves or any(each.ask is ir.Ask.LINEAR_ID for each in asked):
        return questions.local_axes
    told_apart = {each.dimension for each in asked if each.ask in _OWN_IDS}
    return [axis for axis in questions.local_axes if axis in told_apart] or questions.local_axes


def _is_for_groups_of_one(accesses: list[ir.Access], dependence: Dependence) -> bool:
    """Whether it loops over its group's work in local arrays, with nothing to share that out or to synchronise."""
    if any(isinstance(each, ir.Barrier | ir.Collective) for each in dependence.statements):
        return False
    statements = [dependence.owners[each] for each in accesses]
    origins = dependence.influences(statements).union(*map(dependence.of_inputs, statements))
    asks = {each.ask for each in origins if isinstance(each, ir.Query)}
    is_looped = all(dependence.loops_around(each) and not each.mode.is_atomic for each in accesses)
    return is_looped and ir.Ask.GROUP_ID in asks and asks <= {ir.Ask.GROUP_ID, ir.Ask.NUM_GROUPS}


def is_on_the_local_id(guard: ir.If, dependence: Dependence) -> bool:
    """Whether a guard holds the local id against a constant, so that only the group's shape decides if it is dead."""
    origins: set[Origin] = dependence.of_inputs(guard)
    is_local = all(isinstance(each, ir.Query) and each.ask in (ir.Ask.LOCAL_ID, ir.Ask.LINEAR_ID) for each in origins)
    return bool(origins) and is_local and guard not in dependence.loop_exits


CLAUSE = GroupShape()
