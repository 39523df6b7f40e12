"""Separate regions

Offsets keep two ranges of one buffer apart, whether an argument or a list gives them.

```c
data[to + i] = data[from + i];      // to >= from + get_global_size(0)
out[start[group] + lid] = v;        // rising(start, 256)
```

It never applies when the argument alone picks one element, as `p` does in `a[i] /= a[p]`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate, combinations, cycle, islice

from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.orders import ordered
from lanelint.analysis.contract.suspect import Inputs, Suspect
from lanelint.analysis.contract.uses import MOST_OF_A_KIND, Uses, is_fixed, names_in
from lanelint.analysis.proof.prover import Assumption
from lanelint.analysis.symbolic.summary import Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Int, add, bounds, from_polynomial, polynomial, sub, subterms
from lanelint.model import ir
from lanelint.model.launch import Fill

_LONG_RANGE = 4099
_BATCH = 1_000_003  # a prime, so that the rows of two batches do not line up
_UNEVEN_RANGES = 8
_LIST_LENGTH = 1 << 20


class SeparateRegions(Clause):
    rank = 50

    def assumptions(self, uses: Uses) -> list[Assumption]:
        return uses.stated(_regions(uses))

    def about_buffers(self, uses: Uses, conditions: Sequence[Bool]) -> Iterator[Assumption]:
        caller, group_size = uses.caller, bounds(uses.summary.lane)[1] + 1
        for memory, loads in uses.loads_in(conditions).items():
            if memory in caller.indices - caller.binned - caller.repeating - caller.structs and (
                memory not in caller.labels or memory.name in uses.roles.offsets
            ):
                yield from (ordered(memory, loads, step) for step in (1, group_size))

    def inputs(self, suspect: Suspect) -> Iterator[Inputs]:
        lists, group_size = suspect.lists, suspect.launch.group_size
        if not lists:
            return
        room = dict.fromkeys(_capacities(suspect), _LIST_LENGTH << 4)
        # A list with an entry for each group places whole batches, which may be large.
        batches = [_BATCH] if _is_by_group(suspect) else []
        for step in *batches, 17, group_size, _LONG_RANGE:
            text = " and ".join(f"rising({each.name}, {step})" for each in lists)
            yield Inputs(text, room, dict.fromkeys(lists, Fill("rising", step)))
        text = " and ".join(f"rising({each.name})" for each in lists)
        if suspect.caller.trip_counts.intersection(lists):  # short and long ranges may each have code of their own
            lengths = islice(cycle((group_size // 2 + 1, group_size + 2)), _UNEVEN_RANGES)
            first = dict[int, float](enumerate(accumulate(lengths)))
            yield Inputs(text, room, dict.fromkeys(lists, Fill("rising", group_size)), dict.fromkeys(lists, first))
        if len(lists) > 1:
            apart = {each: Fill("rising", 1, start=at * _LIST_LENGTH) for at, each in enumerate(lists)}
            text = f"{' and '.join(f'`{each.name}`' for each in lists)} name different elements"
            yield Inputs(text, dict.fromkeys(suspect.strides, _LIST_LENGTH << 6), apart)


def _is_by_group(suspect: Suspect) -> bool:
    dependence = suspect.caller.dependence
    loads = (each for each in dependence.owners if not set(suspect.lists).isdisjoint(each.objects))
    origins = {origin for each in loads for origin in dependence.of_address(each) if isinstance(origin, ir.Query)}
    is_length = suspect.caller.trip_counts.intersection(suspect.lists)
    return not is_length and {each.ask for each in origins} == {ir.Ask.GROUP_ID}


def _capacities(suspect: Suspect) -> list[ir.Argument]:
    """The numbers that are only ever compared with what the lists hold."""
    dependence, compared, others = suspect.caller.dependence, set[object](), set[object]()
    for branch in (each for each in dependence.statements if isinstance(each, ir.If)):
        origins = dependence.of_inputs(branch)
        is_capacity = origins.intersection(suspect.lists) and branch not in dependence.loop_exits
        (compared if is_capacity else others).update(origins)
    others |= dependence.of_addresses(dependence.statements)
    return [each for each in suspect.caller.numbers if each in compared - others and each.type.is_integer]


def _regions(uses: Uses) -> Iterator[Bool]:
    regions: dict[ir.MemoryObject, dict[Int, list[Touch]]] = defaultdict(lambda: defaultdict(list))
    for touch in uses.shared:
        # A region of local memory that nobody writes is no region.
        if touch.access.mode.writes or touch.memory.space is ir.Space.GLOBAL:
            start = from_polynomial({term: scale for term, scale in uses.monomials(touch).items() if is_fixed(term)})
            regions[touch.memory][start].append(touch)
    # An argument that the ids are compared with lies among the ids, not beyond them.
    inside = uses.roles.positions | names_in(
        each for bound in uses.bounds if bound.is_ragged for each in bound.arguments
    )
    for memory, by_start in regions.items():
        for a, b in combinations(list(by_start)[:MOST_OF_A_KIND], 2):
            distance = sub(b, a)
            if names_in(subterms(distance)) <= inside | uses.roles.picks.get(memory, set()):
                continue
            is_ascending = list(polynomial(distance)[0].values())[-1] > 0
            below, above = (by_start[a], by_start[b]) if is_ascending else (by_start[b], by_start[a])
            if any(each.access.mode.writes for each in below + above):
                yield _lies_below(uses, below, above)


def _lies_below(uses: Uses, below: Sequence[Touch], above: Sequence[Touch]) -> Bool:
    ends = [end for each in below if (end := uses.highest(add(each.offset, each.access.size), each)) is not None]
    starts = [start for each in above if (start := uses.lowest(each.offset, each)) is not None]
    return not (ends and starts) or logic.le(reduce(logic.maximum, ends), reduce(logic.minimum, starts))


CLAUSE = SeparateRegions()
