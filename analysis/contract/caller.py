"""What is left to a kernel's caller: the inputs that nothing declares, and what the kernel does with each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lanelint.analysis.domains.dependence import Dependence, Origin
from lanelint.model import ir, walk
from lanelint.model.hazards import Race

_HUGE = 1 << 20  # a multiplier this large scrambles a number


@dataclass
class Roles:
    """What the symbolic run shows of the arguments' uses. With no such run, nothing is known."""

    ragged: set[ir.If] = field(default_factory=set)  # guards for a last group or tile that is not full
    per_item: set[ir.If] = field(default_factory=set)  # all guards that hold a local id against an argument
    strides: set[str] = field(default_factory=set)  # arguments that steer nothing and only place data
    pitches: set[str] = field(default_factory=set)  # those that scale an id in a guard, as in `y * w + x < n`
    positions: set[str] = field(default_factory=set)  # arguments and buffers of which no value is likelier
    picks: dict[ir.MemoryObject, set[str]] = field(default_factory=dict)  # those that pick one element of an object
    crossed: set[str] = field(default_factory=set)  # strides that are the bound of another id than those they span
    paired: set[str] = field(default_factory=set)  # sizes that bound or divide an id that another size does too
    rounded: set[str] = field(default_factory=set)  # sizes whose tiles are counted upwards, as in `(n + 63) / 64`
    offsets: set[str] = field(default_factory=set)  # buffers that say where ranges start
    # For each access, the loops whose trips move its address. One that is not listed may be moved by any.
    walks: dict[ir.Access, set[object]] = field(default_factory=dict)
    always_meet: Callable[[Race], bool] = lambda _: False  # its two work-items, whatever the caller passes
    dead_bounds: Callable[[Mapping[str, float]], int] = lambda _: 0  # ragged guards and quotients that they fix


class Caller:
    def __init__(
        self,
        kernel: ir.Kernel,
        dependence: Dependence,
        declared: Collection[str] = (),
        declared_order: Mapping[str, int] = {},
    ) -> None:
        """`declared_order` has the step by which a buffer's values are declared to rise, or 0 if they only differ."""
        self.kernel = kernel
        self.dependence = dependence
        self.declared = declared
        self.declared_order = declared_order
        inputs = (value for statement in dependence.statements for value in walk.inputs(statement))
        used = set(walk.subexpressions(*inputs))
        self.numbers = [
            each
            for each in kernel.arguments
            if each in used and each.name not in declared and each.type.kind != "pointer"
        ]
        touched = {memory for access in dependence.owners for memory in access.objects}
        self.buffers = [
            each for each in kernel.objects if _is_buffer(each) and each in touched and each.name not in declared
        ]
        self.inputs: set[Origin] = {*self.numbers, *self.buffers}
        self.written = {memory for access in dependence.owners if access.mode.writes for memory in access.objects}
        self.counters = {memory for access in dependence.owners if access.mode.is_atomic for memory in access.objects}

    def _steering(self, stores: list[ir.Access]) -> set[ir.MemoryObject]:
        origins = {origin for each in stores for origin in self.dependence.of_address(each)}
        return {each for each in self.buffers if each in origins}

    @cached_property
    def _stores(self) -> list[ir.Access]:
        plain = (each for each in self.dependence.owners if each.mode is ir.Mode.WRITE)
        return [each for each in plain if any(memory.is_shared for memory in each.objects)]

    @cached_property
    def indices(self) -> set[ir.MemoryObject]:
        """The buffers whose contents flow into the address of a plain store to shared memory."""
        return self._steering(self._stores)

    @cached_property
    def labels(self) -> set[ir.MemoryObject]:
        """Those of them that steer a read-modify-write, which would be pointless if no two were ever equal."""
        steering = self._steering([each for each in self._stores if each.is_update]) - self.trip_counts
        return {each for each in steering if each.name not in self.declared_order}

    @cached_property
    def binned(self) -> set[ir.MemoryObject]:
        """The lists that pick the cell of an atomic update, which would be needless if they had no repeats."""
        return self._picking(each for each in self.dependence.statements if _is_an_update(each))

    @cached_property
    def repeating(self) -> set[ir.MemoryObject]:
        """Those whose repeats the kernel looks for: by an atomic's result, or by comparing two entries."""
        statements = self.dependence.statements
        claims = (each for each in statements if _is_an_update(each) and walk.outputs(each))
        sides = ([self._entry_of(each) for each in pair] for pair in self._equalities) if self.indices else ()
        compared = {first for first, second in sides if first and first is second} - self.trip_counts
        return self._picking(claims) | (compared & self.indices)

    @cached_property
    def grouped(self) -> set[ir.MemoryObject]:
        """The labels that the kernel compares with each other, as it does to find the ends of runs."""
        if not self.labels:
            return set()
        origins_of = self.dependence.of_expressions
        shared = (origins_of([left]) & origins_of([right]) for left, right in self._equalities)
        return self.labels.intersection(set[Origin]().union(*shared))

    @cached_property
    def _equalities(self) -> list[tuple[ir.Expr, ...]]:
        """The two sides of each `==` and `!=`."""
        parts = walk.subexpressions(*(value for each in self.dependence.statements for value in walk.inputs(each)))
        return [each.operands for each in parts if isinstance(each, ir.Apply) and each.operation in ("eq", "ne")]

    def _picking(self, statements: Iterable[ir.Statement]) -> set[ir.MemoryObject]:
        """The lists of numbers that each work-item reads for their addresses, and not on the way to another list."""
        dependence, found = self.dependence, set[ir.MemoryObject]()
        for origins in (dependence.of_addresses([each]) for each in statements) if self.indices else ():
            reads = {each: dependence.of_address(each) for each in dependence.owners if origins & set(each.objects)}
            own = (each for each, placing in reads.items() if any(map(_is_own_id, placing)))
            found |= {memory for each in own for memory in each.objects} - set().union(*reads.values())
        lists = (found & self.indices) - self.trip_counts - self.counters
        return {each for each in lists if len(each.leaves) == 1 and each.name not in self.declared_order}

    def _entry_of(self, value: ir.Expr) -> ir.MemoryObject | None:
        """The list from which a variable is loaded."""
        load = self._loads.get(value) if isinstance(value, ir.Var) else None
        return load.access.objects[0] if load and len(load.access.objects) == 1 else None

    @cached_property
    def _loads(self) -> dict[ir.Var, ir.Load]:
        loads = (each for each in self.dependence.statements if isinstance(each, ir.Load))
        return {each.targets[0]: each for each in loads if len(each.targets) == 1}

    @cached_property
    def trip_counts(self) -> set[ir.MemoryObject]:
        """The buffers whose contents decide how long a loop runs, and do not just pick the lock that it waits for."""
        dependence, found = self.dependence, set[Origin]()
        for origins in map(dependence.of_inputs, dependence.loop_exits):
            found |= origins - dependence.of_addresses(each for each in origins if isinstance(each, ir.Atomic))
        return {each for each in self.buffers if each in found}

    @cached_property
    def cursors(self) -> set[ir.MemoryObject]:
        """Arrays of counters among which the data chooses. Each counter may start where its own part of a list does."""
        atomics = (each for each in self.dependence.owners if each.mode.is_atomic)
        return {
            memory
            for each in atomics
            if any(isinstance(origin, ir.MemoryObject) for origin in self.dependence.of_address(each))
            for memory in each.objects
        }

    @cached_property
    def single(self) -> set[ir.MemoryObject]:
        """The buffers that only pass one number, as `*count` does."""
        indexed = (
            each for each in self.dependence.owners if not isinstance(each.pointer, ir.Address) or each.count > 1
        )
        return set(self.buffers).difference(*(each.objects for each in indexed))

    @cached_property
    def structs(self) -> set[ir.MemoryObject]:
        """Those of them that pass one struct, whose members are numbers and no list."""
        return {each for each in self.single if len(each.leaves) > 1}

    @cached_property
    def vacant(self) -> dict[ir.MemoryObject, float]:
        """For a table whose slots are claimed by compare-and-swap, the constant that marks a free one."""
        claims = (each for each in self.dependence.statements if isinstance(each, ir.Atomic))
        return {
            memory: expected.value
            for each in claims
            if each.operation == "compare_exchange" and isinstance(expected := each.operands[0], ir.Const)
            for memory in self.cursors.intersection(each.access.objects)
        }

    @cached_property
    def branched_on(self) -> set[Origin]:
        branches = (each for each in self.dependence.statements if isinstance(each, ir.If))
        return {origin for each in branches for origin in self.dependence.of_inputs(each)}

    @cached_property
    def masks(self) -> set[Origin]:
        """The numbers that are, as they come, the operand of an `&`."""
        statements = self.dependence.statements
        copies = {each.target: each.value for each in statements if isinstance(each, ir.Assign)}
        parts = walk.subexpressions(*(value for each in statements for value in walk.inputs(each)))
        operands = (
            one for each in parts if isinstance(each, ir.Apply) and each.operation == "and" for one in each.operands
        )
        values = (copies.get(each, each) if isinstance(each, ir.Var) else each for each in operands)
        return {each for each in values if isinstance(each, ir.Argument)}

    @cached_property
    def seeds(self) -> set[Origin]:
        """What is scrambled by `^` or a huge multiplier, and so is no size or offset."""
        inputs = (value for statement in self.dependence.statements for value in walk.inputs(statement))
        return self.dependence.of_expressions(filter(_scrambles, walk.subexpressions(*inputs)))


def idle_axes(dependence: Dependence) -> set[int]:
    """Those along which a group shares its work out by the local id, and only branches ask for the global one.

    The groups then lie along the other axes, as in a reduction of rows.
    """
    used, asked = dependence.of_inputs(*dependence.owners.values()), dependence.of_inputs(*dependence.statements)
    spread = {axis for axis in range(3) if ir.Query(ir.Ask.GLOBAL_ID, axis) in used}
    spread |= {axis for axis in range(3) if ir.Query(ir.Ask.GROUP_ID, axis) in asked}
    return {axis for axis in range(3) if spread and ir.Query(ir.Ask.LOCAL_ID, axis) in used} - spread


def _is_an_update(statement: ir.Statement) -> bool:
    return isinstance(statement, ir.Atomic) and statement.operation not in ("load", "store")


def _is_own_id(origin: Origin) -> bool:
    return isinstance(origin, ir.Query) and origin.ask in ir.OWN_IDS


def _is_buffer(memory: ir.MemoryObject) -> bool:
    return memory.is_argument and memory.space is not ir.Space.LOCAL


def _scrambles(value: ir.Expr) -> bool:
    if not isinstance(value, ir.Apply) or not value.type.is_integer:
        return False
    is_huge = any(isinstance(each, ir.Const) and abs(each.value) >= _HUGE for each in value.operands)
    return value.operation == "xor" or (value.operation == "mul" and is_huge)
