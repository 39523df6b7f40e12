"""A fault that a replay showed, with the caller's inputs that bear on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from lanelint.analysis.contract.caller import Caller, Roles
from lanelint.analysis.domains.dependence import Origin
from lanelint.model import ir
from lanelint.model.faults import Fault, Kind
from lanelint.model.hazards import AbsentLane
from lanelint.model.launch import Fill, Scenario

_ARRIVALS = ir.Signal, ir.NamedBarrier, ir.Transfer


@dataclass(frozen=True)
class Inputs:
    """A change to a scenario that makes it meet a clause."""

    text: str  # what the clause then says
    numbers: Mapping[ir.Argument, float] = field(default_factory=dict)
    fills: Mapping[ir.MemoryObject, Fill] = field(default_factory=dict)
    elements: Mapping[ir.MemoryObject, Mapping[int, float]] = field(default_factory=dict)  # laid over the fills
    needs_crowd: bool = True  # whether many work-items must still run the faulty statements
    needs_trips: bool = True  # whether the loops around them must make more than two trips

    def along_with(self, other: Inputs) -> Inputs:
        return Inputs(
            " and ".join(dict.fromkeys((self.text, other.text))),
            {**self.numbers, **other.numbers},
            {**self.fills, **other.fills},
            {**self.elements, **other.elements},
            self.needs_crowd and other.needs_crowd,
            self.needs_trips and other.needs_trips,
        )

    def applied_to(self, scenario: Scenario, declared: Mapping[str, Mapping[int, float]]) -> Scenario:
        """`declared` holds the elements that the user gave, which stay."""
        numbers = {
            each.name: value if each.type.is_float else int(min(value, each.type.highest))
            for each, value in self.numbers.items()
        }
        elements = dict(scenario.elements)
        for memory in self.fills:
            elements[memory.name] = {**self.elements.get(memory, {}), **declared.get(memory.name, {})}
        return replace(
            scenario,
            scalars={**scenario.scalars, **numbers},
            buffers={**scenario.buffers, **{memory.name: fill for memory, fill in self.fills.items()}},
            elements={name: values for name, values in elements.items() if values},
        )


class Suspect:
    def __init__(self, fault: Fault, caller: Caller, roles: Roles) -> None:
        self.fault = fault
        self.caller = caller
        self.roles = roles
        self.launch = fault.scenario.launch
        self.statements: list[ir.Statement] = [
            *map(caller.dependence.owners.__getitem__, fault.accesses),
            *fault.waits,
        ]
        if shuffles := {each.site for each in fault.hazards if isinstance(each, AbsentLane)}:
            collectives = (each for each in caller.dependence.statements if isinstance(each, ir.Collective))
            self.statements += (each for each in collectives if each.site in shuffles)

    @cached_property
    def guards(self) -> set[ir.If]:
        return {guard for each in self.statements for guard in self.caller.dependence.guards[each]}

    @cached_property
    def influences(self) -> set[Origin]:
        """All that bears on its statements; for unwritten memory, also on the stores to it."""
        dependence, statements = self.caller.dependence, set(self.statements)
        if self.fault.kind is Kind.UNWRITTEN:
            statements.update(each for access, each in dependence.owners.items() if self.fault.object in access.objects)
        if self.fault.kind is Kind.DEADLOCK:  # and on the arrivals that do not come
            statements.update(each for each in dependence.statements if isinstance(each, _ARRIVALS))
        guards = {guard for each in statements for guard in dependence.guards[each]}
        return dependence.influences([*statements, *guards])

    @cached_property
    def placing(self) -> set[Origin]:
        """The caller's inputs that flow into its addresses."""
        return self.caller.dependence.of_addresses(self.statements) & self.caller.inputs

    @cached_property
    def movable(self) -> set[Origin]:
        """The caller's inputs that a clause may speak of."""
        origins = self._bearing_on_a_race() if self.fault.kind.is_race else self.influences
        kept = self.roles.positions | self.roles.crossed
        if self.fault.kind is Kind.RACE and self.fault.object:
            kept |= self.roles.picks.get(self.fault.object, set())
        inputs: list[ir.Argument | ir.MemoryObject] = [*self.caller.numbers, *self.caller.buffers]
        if self.fault.kind is Kind.DIVERGENCE:  # no clause keeps measured data from parting work-items
            inputs = [each for each in inputs if not _holds_floats(each)]
        return {each for each in inputs if each in origins and each.name not in kept}

    def _bearing_on_a_race(self) -> set[Origin]:
        """A loop may make as many trips as the race needs, and a guard on data may go either way."""
        dependence, buffers = self.caller.dependence, self.caller.buffers
        stores = [each for each in self.statements if isinstance(each, ir.Store)]
        guarding = dependence.influences({guard for each in stores for guard in dependence.guards[each]})
        # A search, or any other branch on the data, may have chosen where a store goes.
        lists = ((dependence.influences(stores) - guarding) | dependence.of_addresses(stores)).intersection(buffers)
        if lists:  # then other lists may say where the loads come from, or where other stores go
            lists |= (self.placing | (self.caller.indices - self.caller.labels)).intersection(buffers)
        if self.fault.is_global_race:  # the length of a row
            exits = (dependence.of_inputs(each) for each in self.guards if each in dependence.loop_exits)
            lists |= {origin for origins in exits for origin in origins.intersection(buffers)}
        choices = dependence.choices(self.statements)
        numbers = self.placing.union(*map(dependence.of_inputs, choices)).intersection(self.caller.numbers)
        return lists | numbers

    @cached_property
    def edges(self) -> set[Origin]:
        """The sizes that the ids are held below. Another value would leave work-items or elements idle."""
        compared = {origin for each in self.roles.ragged for origin in self.caller.dependence.of_inputs(each)}
        free = self.roles.strides | self.roles.pitches
        return {each for each in self.caller.numbers if each in compared and each.name not in free}

    @cached_property
    def sizes(self) -> list[ir.Argument]:
        """The integers that a clause may change."""
        free = self.movable - self.caller.seeds - self.edges
        return [each for each in self.caller.numbers if each in free and each.type.is_integer]

    @cached_property
    def rows(self) -> list[ir.Argument]:
        """The edges of a race in global memory that also place its accesses."""
        found = self.edges & self.placing & self.movable if self.fault.is_global_race else set()
        return [each for each in self.caller.numbers if each in found and each.type.is_integer]

    @cached_property
    def strides(self) -> list[ir.Argument]:
        """The sizes that steer nothing."""
        return [each for each in self.sizes if each not in self.caller.branched_on or each.name in self.roles.strides]

    @cached_property
    def labels(self) -> list[ir.MemoryObject]:
        """The buffers in its addresses that may hold repeats."""
        labels = (each for each in self.caller.buffers if each in self.placing and each in self.caller.labels)
        return [each for each in labels if each.name not in self.roles.offsets]

    @cached_property
    def lists(self) -> list[ir.MemoryObject]:
        """The other buffers that a clause may fill."""
        counters = self.caller.counters - self.caller.cursors
        return [each for each in self.caller.buffers if each in self.movable - counters and each not in self.labels]


def _holds_floats(given: ir.Argument | ir.MemoryObject) -> bool:
    return isinstance(given, ir.MemoryObject) and all(each.type.is_float for each in given.leaves)
