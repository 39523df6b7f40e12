"""In range

Sizes are not negative, and shift counts are below the width. Indices, labels and row lengths from the caller fit what
they index, and offsets rise. So do labels that the kernel compares with each other to find the ends of runs.

```c
for (int k = label[i - 1] + 1; k <= label[i]; k++) first[k] = i;    // rising(label)
```

An overrun whose address depends on an undeclared argument or buffer is thus the caller's to avoid. Declare the input
with `--arg` to have it checked. Where the starts and lengths of ranges come from several lists or fields, a race
between two ranges is undecided. So is one whose addresses come from several arrays inside the arguments, such as a
tensor's sizes and strides, and a read of unwritten memory whose stores a list places.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.suspect import Inputs, Suspect
from lanelint.analysis.contract.uses import Uses, divisors_in, is_fixed
from lanelint.analysis.proof.prover import Assumption
from lanelint.analysis.symbolic.summary import Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Int, add, is_a, subterms
from lanelint.model import ir
from lanelint.model.faults import Kind
from lanelint.model.hazards import Race
from lanelint.model.launch import ZEROS, Fill

_TEXT = "the caller's indices fit what they index"
_SORTED_LABELS = Fill("rising", 8, repeats=16)  # with gaps and repeats, and well below the length of their list
_RUNS = Fill("rising", 1, repeats=37)  # they cross the ends of waves and groups
_SHORT_ROWS = Fill("constant", 2)
_SHORT_RANGE = 17
_ROOMY_ROW = 1 << 16


class InRange(Clause):
    rank = 10

    def limits(self, uses: Uses) -> list[Assumption]:
        conditions: list[Bool] = []
        for touch in uses.summary.all(Touch):
            if touch.memory.size is not None and uses.arguments_in(touch.offset, *touch.path):
                last = uses.highest(touch.offset, touch)
                conditions.append(last is None or logic.le(add(last, touch.access.size), touch.memory.size))
        return uses.stated(conditions)

    def assumptions(self, uses: Uses) -> list[Assumption]:
        values = [*(each.offset for each in uses.shared), *(each.comparison for each in uses.bounds)]
        divisors = divisors_in(values)
        signs = (logic.le(int(symbol in divisors), symbol) for symbol in uses.arguments_in(*values))
        return uses.stated(signs) + uses.stated(_shifts_fit(values))

    def about_buffers(self, uses: Uses, conditions: Sequence[Bool]) -> Iterator[Assumption]:
        for memory, loads in uses.loads_in(conditions).items():
            if memory in uses.caller.indices:
                signs = logic.all_of(logic.le(0, each) for each in loads)
                yield Assumption(f"`{memory.name}` holds no negative value", signs)

    def inputs(self, suspect: Suspect) -> Iterator[Inputs]:
        if labels := [each for each in suspect.labels if each in suspect.movable]:
            yield Inputs(_TEXT, fills=dict.fromkeys(labels, ZEROS))
        if runs := [each for each in suspect.labels if each in suspect.caller.grouped]:
            text = " and ".join(f"`{each.name}` is sorted" for each in runs)
            yield Inputs(text, fills=dict.fromkeys(runs, _RUNS), needs_crowd=False)
        if not suspect.lists:
            return
        text = " and ".join(f"`{each.name}` is sorted" for each in suspect.lists)
        yield Inputs(text, fills=dict.fromkeys(suspect.lists, _SORTED_LABELS))
        if lengths := [each for each in suspect.lists if _is_a_length(each, suspect)]:
            yield Inputs(_TEXT, fills=dict.fromkeys(lengths, _SHORT_ROWS), needs_trips=False)
        launch, rows = suspect.launch, dict.fromkeys(suspect.strides, _ROOMY_ROW)
        ends = _ends(suspect)
        has_offsets = any(each in suspect.placing and each in suspect.caller.trip_counts for each in suspect.lists)
        for length in (2 * launch.group_size + 1, _SHORT_RANGE) if ends or has_offsets else ():
            fills = dict.fromkeys(suspect.lists, Fill("rising", length))
            for ranges in launch.group_count, launch.group_count * launch.group_size:
                yield Inputs(text, rows | dict.fromkeys(ends, length * ranges), fills)

    def doubt(self, suspect: Suspect) -> str | None:
        """One list of offsets can be made to rise. Starts and lengths from several places cannot be made to agree."""
        if suspect.fault.kind is Kind.UNWRITTEN:
            lists = _placing_stores(suspect)
            return f"what {_named(lists)} may hold decides which cells are written" if lists else None
        if not suspect.fault.is_global_race or suspect.labels:
            return None
        if len(arrays := _describing_arrays(suspect)) > 1 and not any(
            map(suspect.roles.always_meet, suspect.fault.races)
        ):
            return f"other values in {' and '.join(f'`{each}`' for each in arrays)} may keep the accesses apart"
        lists = _giving_ranges(suspect)
        fields = sum(leaf.type.is_integer for each in lists for leaf in each.leaves)
        if fields < 2 or not all(_may_be_parted(each, suspect) for each in suspect.fault.races):
            return None
        return f"the ranges in {_named(lists)} may keep the accesses apart"

    def broken_by(self, suspect: Suspect) -> str | None:
        fault = suspect.fault
        if fault.kind not in (Kind.OVERRUN, Kind.UNWRITTEN):
            return None
        test = _overruns_by_input if fault.kind is Kind.OVERRUN else _reads_by_input
        return _TEXT if all(test(each, suspect) for each in fault.accesses) else None


def _shifts_fit(values: Sequence[Int]) -> Iterator[Bool]:
    """A shift takes its count modulo the width. Only for a plain argument is a larger count surely no design."""
    for count in (each.operands[0] for each in subterms(*values) if each.operation == "power"):
        if is_a(count, "mod") and is_a(argument := count.operands[0], "symbol") and is_fixed(argument):
            yield logic.lt(argument, count.operands[1])


def _named(lists: Sequence[ir.MemoryObject]) -> str:
    return " and ".join(f"`{each.name}`" for each in lists)


def _placing_stores(suspect: Suspect) -> list[ir.MemoryObject]:
    """The lists that say where the stores to the faulty object go."""
    dependence = suspect.caller.dependence
    stores = (each for each in dependence.owners if each.mode is ir.Mode.WRITE and suspect.fault.object in each.objects)
    origins = {origin for each in stores if not each.is_update for origin in dependence.of_address(each)}
    return [each for each in suspect.caller.buffers if each in origins]


def _describing_arrays(suspect: Suspect) -> list[str]:
    """Those inside arguments that flow into its addresses, as the sizes and strides of a tensor do."""
    names = (each.name for each in suspect.caller.numbers if each in suspect.placing and each.name.endswith("]"))
    return list(dict.fromkeys(each.rpartition("[")[0] for each in names))


def _giving_ranges(suspect: Suspect) -> list[ir.MemoryObject]:
    """The lists that say where the faulty accesses start, and how far they go."""
    dependence = suspect.caller.dependence
    limits = {origin for each in suspect.guards for origin in dependence.of_inputs(each)}
    return [each for each in suspect.lists if each in suspect.placing or each in limits]


def _may_be_parted(race: Race, suspect: Suspect) -> bool:
    """Whether the two work-items get their addresses from different entries of the lists."""
    if suspect.roles.always_meet(race):
        return False
    dependence, lists = suspect.caller.dependence, set(suspect.lists)
    first, second = (lists & dependence.of_address(each.access) for each in (race.first, race.second))
    loads = (each for each in dependence.owners if not (first | second).isdisjoint(each.objects))
    asks = {origin.ask for each in loads for origin in dependence.of_address(each) if isinstance(origin, ir.Query)}
    return first != second or not asks.isdisjoint(ir.OWN_IDS if race.same_group else (*ir.OWN_IDS, ir.Ask.GROUP_ID))


def _is_a_length(memory: ir.MemoryObject, suspect: Suspect) -> bool:
    """Of rows in global memory. A list that also says where they start is none, unless it holds records."""
    is_a_limit = suspect.fault.is_global_race and memory in suspect.caller.trip_counts
    return is_a_limit and (memory not in suspect.placing or memory.table is not None)


def _ends(suspect: Suspect) -> list[ir.Argument]:
    """The numbers that stand in for an offset, as a total does for the end of the last range."""
    dependence = suspect.caller.dependence
    exits = (dependence.of_inputs(each) for each in suspect.guards if each in dependence.loop_exits)
    mixed = {origin for origins in exits if origins.intersection(suspect.lists) for origin in origins}
    mixed -= suspect.placing | suspect.edges
    return [each for each in suspect.caller.numbers if each in mixed and each.type.is_integer]


def _loop_exits(access: ir.Access, suspect: Suspect) -> list[ir.If]:
    dependence = suspect.caller.dependence
    return [each for each in dependence.guards[dependence.owners[access]] if each in dependence.loop_exits]


def _reads_by_input(access: ir.Access, suspect: Suspect) -> bool:
    dependence = suspect.caller.dependence
    origins = dependence.of_address(access) | dependence.influences(_loop_exits(access, suspect))
    return not origins.isdisjoint(suspect.caller.buffers)


def _picks_groups(guard: ir.If, access: ir.Access, suspect: Suspect) -> bool:
    """Some group passes such a guard for any caller, and it says nothing of an address that all groups share."""
    dependence = suspect.caller.dependence
    asked, placing = (
        {each.ask for each in origins if isinstance(each, ir.Query)}
        for origins in (dependence.of_inputs(guard), dependence.of_address(access))
    )
    is_on_data = not dependence.of_inputs(guard).isdisjoint(suspect.caller.buffers)
    return asked == {ir.Ask.GROUP_ID} and not is_on_data and placing.isdisjoint((ir.Ask.GROUP_ID, ir.Ask.GLOBAL_ID))


def _overruns_by_input(access: ir.Access, suspect: Suspect) -> bool:
    """Through its address, a guard, or the length of a loop that moves it."""
    dependence, walks = suspect.caller.dependence, suspect.roles.walks.get(access)
    limits = [each for each in _loop_exits(access, suspect) if walks is None or dependence.loop_exits[each] in walks]
    choices = dependence.choices([dependence.owners[access]]) - suspect.roles.ragged
    picking = {each for each in choices if _picks_groups(each, access, suspect)}
    limits += choices - picking
    steering = dependence.influences(limits) - dependence.influences(picking)
    origins = dependence.of_address(access).union(steering, *map(dependence.of_inputs, limits))
    return not suspect.caller.inputs.isdisjoint(origins)


CLAUSE = InRange()
