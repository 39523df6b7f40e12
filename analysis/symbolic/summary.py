"""What one arbitrary work-item does, in terms of its ids, the arguments and the trips of its loops."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeVar

from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Bool, Int, Pool, Role, Term, Unknown, add, mul, unknowns
from lanelint.model import ir
from lanelint.model.budget import BUDGET
from lanelint.model.launch import Launch
from lanelint.model.targets import Target

_LARGEST_GROUP = 1024
_MOST_GROUPS = 1 << 32

Extents: TypeAlias = tuple[int | None, int | None, int | None]


class Shape(NamedTuple):
    """A launch in which some sizes may be unknown."""

    local_size: Extents
    num_groups: Extents
    dimensions: int
    global_size: tuple[int, int, int] | None = None  # if the last groups are not full

    @classmethod
    def of(cls, launch: Launch) -> Shape:
        return cls(
            launch.local_size, launch.num_groups, launch.dimensions, None if launch.is_even else launch.global_size
        )


class Fact(NamedTuple):
    """Something true that matters only where `subject` is mentioned; with no subject, everywhere."""

    subject: Unknown | None
    condition: Bool


@dataclass(eq=False)
class Record:
    """A statement as it runs in arbitrary trips of `loops`.

    It runs exactly if those trips are reached and `path` holds. `facts` follow from its running.
    """

    order: int  # in the program, with unrolled loops laid out in full
    loops: tuple[Repetition, ...]
    path: tuple[Bool, ...]
    facts: tuple[Fact, ...]
    terms: tuple[Int, ...]

    def rewrite(self, rewriter: Callable[[Int], Int]) -> None:
        self.path = rewrite_path(self.path, rewriter)
        self.facts = rewrite_facts(self.facts, rewriter)
        self.terms = tuple(map(rewriter, self.terms))

    def is_around(self, inner: Record) -> bool:
        """Whether one trip of the loops around this holds all of `inner`'s."""
        return inner.loops[: len(self.loops)] == self.loops


def rewrite_path(path: tuple[Bool, ...], rewriter: Callable[[Int], Int]) -> tuple[Bool, ...]:
    return tuple(part for each in path for part in logic.conjuncts(logic.as_condition(rewriter(each))))


def rewrite_facts(facts: tuple[Fact, ...], rewriter: Callable[[Int], Int]) -> tuple[Fact, ...]:
    return tuple(Fact(subject, logic.as_condition(rewriter(condition))) for subject, condition in facts)


@dataclass(eq=False)
class Repetition(Record):
    """A loop that is not unrolled. Its terms are the condition for another trip, and what reaching a trip implies."""

    loop: ir.Loop
    trip: Term

    @property
    def goes_on(self) -> Bool:
        return logic.as_condition(self.terms[0])

    @property
    def reached(self) -> Bool:
        return logic.as_condition(self.terms[1])


class Batches(NamedTuple):
    """Counts of a work-item's batches of `cp.async`."""

    committed: Int
    finished: Int
    published: Int  # that had finished at the last barrier of the group


@dataclass(eq=False)
class Touch(Record):
    """Its terms are the byte offset, and then a group copy's event or, if the kernel has any, its `batches`."""

    access: ir.Access
    memory: ir.MemoryObject
    values: tuple[Int, ...] = ()  # that it stores; kept apart, since few proofs need them
    element: Term | None = None  # which element a copy is at
    atomic: ir.Atomic | None = None
    result: Int = 0  # that an atomic returns; kept apart too

    @property
    def offset(self) -> Int:
        return self.terms[0]

    @property
    def batches(self) -> Batches:
        return Batches(*self.terms[1:])


@dataclass(eq=False)
class Sync(Record):
    """Its terms are the statement's operands: first the flags, or for a wait the event."""

    statement: ir.Barrier | ir.Fence | ir.Wait
    tile: int | None = None  # the lanes that meet, if they are fewer than a wave

    def covers(self, memory: ir.MemoryObject) -> Bool:
        """Whether its flags name that kind of memory."""
        return logic.ne(integers.bit_and(self.terms[0], memory.fence_flags), 0)

    def is_group_barrier(self, memory: ir.MemoryObject) -> bool:
        """Whether the whole group meets there, and its accesses to `memory` are ordered."""
        is_whole = isinstance(self.statement, ir.Barrier) and self.statement.among is ir.Scope.GROUP
        return is_whole and self.covers(memory) is True


@dataclass(eq=False)
class Step(Record):
    """What only a replay can order by. Its terms are the operands, but for pointers to global memory."""

    statement: ir.Signal | ir.NamedBarrier | ir.Transfer | ir.Batch
    token: Int | None = None  # that an arrival gives


@dataclass(eq=False)
class Guard(Record):
    branch: ir.If

    @property
    def condition(self) -> Bool:
        return logic.as_condition(self.terms[0])


@dataclass(eq=False)
class Premise(Record):
    """An assertion, or a condition that the user declared."""

    statement: ir.Assume

    @property
    def holds(self) -> Bool:
        return logic.implies(logic.all_of(self.path), logic.as_condition(self.terms[0]))


_Kind = TypeVar("_Kind", bound=Record)


@dataclass
class Summary:
    kernel: ir.Kernel
    shape: Shape
    target: Target
    known: Mapping[str, float]  # the arguments that are declared
    records: list[Record] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # what was not understood, and so prevents a proof
    opaque: list[str] = field(default_factory=list)
    assumes_no_overflow: bool = False  # of a counter

    def __post_init__(self) -> None:
        self.pool = pool = Pool(BUDGET.terms)
        self.arguments: dict[str, Term] = {}

        def size(name: str, axis: int, known: int | None, most: int) -> Int:
            return known or pool.symbol(f"{name}({axis})", Role.SIZE, 1, most, axis)

        def position(name: str, role: Role, axis: int, extent: Int) -> Int:
            last = extent.high - 1 if isinstance(extent, Term) else extent - 1
            return last and pool.symbol(f"{name}({axis})", role, 0, last, axis)

        self.local_size = [
            size("get_local_size", axis, self.shape.local_size[axis], _LARGEST_GROUP) for axis in range(3)
        ]
        self.num_groups = [size("get_num_groups", axis, self.shape.num_groups[axis], _MOST_GROUPS) for axis in range(3)]
        self.local_id = [position("get_local_id", Role.LOCAL_ID, axis, self.local_size[axis]) for axis in range(3)]
        self.group_id = [position("get_group_id", Role.GROUP_ID, axis, self.num_groups[axis]) for axis in range(3)]
        self.global_id = [
            add(mul(self.group_id[axis], self.local_size[axis]), self.local_id[axis]) for axis in range(3)
        ]
        self.global_size = self.shape.global_size or [
            mul(self.num_groups[axis], self.local_size[axis]) for axis in range(3)
        ]
        limits = list(zip(self.local_id + self.group_id, self.local_size + self.num_groups, strict=True))
        limits += zip(self.global_id, self.shape.global_size or (), strict=False)
        self.exists = logic.all_of(logic.lt(*each) for each in limits)
        self.local_symbols = [each for each in self.local_id if isinstance(each, Term)]
        self.group_symbols = [each for each in self.group_id if isinstance(each, Term)]
        x, y, z = self.local_id
        self.lane = add(x, mul(self.local_size[0], add(y, mul(self.local_size[1], z))))

    def all(self, kind: type[_Kind]) -> list[_Kind]:
        return [each for each in self.records if isinstance(each, kind)]

    def context(self, record: Record, *mentioned: Int) -> list[Bool]:
        """What holds when `record` runs, as far as it bears on its path and on `mentioned`."""
        found = [self.exists, *record.path, *(loop.reached for loop in record.loops)]
        facts, named = list(record.facts), set(unknowns(*found, *mentioned))
        while wanted := [fact for fact in facts if fact.subject is None or fact.subject in named]:
            facts = [fact for fact in facts if fact not in wanted]
            found += [fact.condition for fact in wanted]
            named |= unknowns(*(fact.condition for fact in wanted))
        return found
