"""The kernel IR: typed, structured and scalar, with every call inlined.

Expressions are pure. Whatever touches memory or another work-item is a statement.
Expressions never change once built. They are not frozen only because such classes are slow to create.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import ClassVar, NamedTuple, TypeAlias

from lanelint.model.scalars import BOOL, POINTER, ULONG, Scalar
from lanelint.model.spans import Site, Span, line_of

# A pointer is a 64-bit number: its object's number above these bits, plus a signed byte offset.
OFFSET_BITS = 48
# The region for the pointer at byte `n` of a table starts at `n` times this. It is no power of two, so that regions
# stay apart where a replay's pages wrap around.
REGION_SCALE = (1 << 32) + (1 << 17)
# In a cluster, a pointer into a group's local memory has one more than that group's rank from this bit on.
RANK_SHIFT = 24
# An image is an array of four-channel pixels with this many in each row and rows in each slice.
IMAGE_PITCH = 1 << 15


class Space(Enum):
    PRIVATE = "private"
    LOCAL = "local"
    GLOBAL = "global"
    CONSTANT = "constant"


class Scope(IntEnum):
    ITEM = 0
    WAVE = 1
    GROUP = 2
    DEVICE = 3


class Queue(Enum):
    """What tells that an asynchronous access has ended. Until then it is an agent of its own."""

    EVENT = "event"  # of a copy on behalf of the whole group
    COPIES = "cp.async"
    LDS = "vmcnt"  # of AMD's loads to local memory
    BULK = "cp.async.bulk"
    MATRIX = "wgmma"  # a wait by one thread speaks for its warpgroup
    TENSOR = "tcgen05"  # ends in order, and only a barrier object hears of it
    TENSOR_LOADS = "tcgen05.ld"
    TENSOR_STORES = "tcgen05.st"
    BARRIER = "mbarrier"  # on which the bytes are counted

    @property
    def is_other_proxy(self) -> bool:
        return self not in (Queue.EVENT, Queue.COPIES, Queue.LDS)

    @property
    def is_tcgen05(self) -> bool:
        return self in (Queue.TENSOR, Queue.TENSOR_LOADS, Queue.TENSOR_STORES)


class Proxy(Enum):
    """What a fence orders with the asynchronous operations that follow it."""

    ASYNC = "async"  # the caller's accesses to local memory
    REGISTERS = "registers"  # those of a wgmma
    TENSOR = "tensor"  # the tcgen05 operations that the caller has waited for


WARPGROUP = 128
# The bits of a barrier's or fence's flags.
LOCAL_FENCE, GLOBAL_FENCE, IMAGE_FENCE = 1, 2, 4
IS_NULL = ".is_null"  # ends the name of the flag that says whether a pointer argument is
AMD_BARRIER = "s_barrier"  # the name of a barrier that waits for no access


class Leaf(NamedTuple):
    """One scalar inside an aggregate."""

    offset: int
    type: Scalar
    path: str  # as written after the aggregate's name, such as `.pos.x`


@dataclass(eq=False, repr=False)
class MemoryObject:
    """A variable in memory, or the buffer behind a pointer argument."""

    number: int
    name: str
    space: Space
    span: Span
    leaves: tuple[Leaf, ...]  # of one element
    stride: int  # bytes in one element
    shape: tuple[int, ...] | None  # None if the size is unknown; () for a single element
    is_argument: bool = False
    is_image: bool = False
    is_dynamic: bool = False  # local memory that the launch sizes
    is_per_unit: bool = False  # a register that the waves of one SIMD share, by SIMD and lane
    is_tensor_memory: bool = False  # local, but no part of shared memory
    is_stand_in: bool = False  # for a name that nothing defines
    table: MemoryObject | None = None  # if it is made of one region for each pointer in that object
    initial: bytes | None = None
    grain: int = 8  # every access starts and ends on a multiple of this many bytes

    @property
    def base(self) -> int:
        return self.number << OFFSET_BITS

    @property
    def size(self) -> int | None:
        if self.shape is None:
            return None
        size = self.stride
        for extent in self.shape:
            size *= extent
        return size

    @property
    def is_shared(self) -> bool:
        return self.space in (Space.LOCAL, Space.GLOBAL)

    @property
    def fence_flags(self) -> int:
        """A barrier orders this object if it has any of these flags."""
        if self.space is Space.LOCAL:
            return LOCAL_FENCE
        return GLOBAL_FENCE | IMAGE_FENCE if self.is_image else GLOBAL_FENCE

    def element_name(self, offset: int) -> str:
        """The element at a byte offset, as source code would spell it."""
        if self.table:
            entry = (offset + 4 * REGION_SCALE) // (8 * REGION_SCALE) * 8
            return f"{self.table.element_name(entry)}[{(offset - entry * REGION_SCALE) // self.stride}]"
        index, inside = divmod(offset, self.stride)
        if self.is_image:
            rest, x = divmod(index, IMAGE_PITCH)
            z, y = divmod(rest, IMAGE_PITCH)
            return f"{self.name}({x}, {y}, {z})" if z else f"{self.name}({x}, {y})"
        subscripts = ""
        for extent in reversed((self.shape or ())[1:]):
            index, inner = divmod(index, extent)
            subscripts = f"[{inner}]{subscripts}"
        if self.shape != () or index:
            subscripts = f"[{index}]{subscripts}"
        path = next((leaf.path for leaf in reversed(self.leaves) if leaf.offset <= inside), "")
        return self.name + subscripts + path


@dataclass(unsafe_hash=True, repr=False)
class Const:
    value: float
    type: Scalar


@dataclass(eq=False, repr=False)
class Var:
    name: str  # empty for a temporary
    type: Scalar


@dataclass(unsafe_hash=True, repr=False)
class Argument:
    """A scalar that the host passes: an argument, or one member of it."""

    name: str
    type: Scalar

    @property
    def is_null_flag(self) -> bool:
        return self.name.endswith(IS_NULL) and self.type is BOOL


class Ask(Enum):
    LOCAL_ID = "local_id"
    LINEAR_ID = "linear_id"  # within the group
    GROUP_ID = "group_id"
    GLOBAL_ID = "global_id"
    LOCAL_SIZE = "local_size"  # smaller in the last group of an uneven launch
    FULL_LOCAL_SIZE = "full_local_size"
    NUM_GROUPS = "num_groups"
    GLOBAL_SIZE = "global_size"
    DIMENSIONS = "dimensions"
    WAVE_SIZE = "wave_size"


OWN_IDS = Ask.LOCAL_ID, Ask.LINEAR_ID, Ask.GLOBAL_ID  # those that differ within a group


@dataclass(unsafe_hash=True, repr=False)
class Query:
    """A work-item's place in the launch, or the launch's size."""

    ask: Ask
    dimension: int = 0
    type: ClassVar[Scalar] = ULONG


@dataclass(unsafe_hash=True, repr=False)
class Apply:
    """An operation from the table in `operations.py`."""

    operation: str
    operands: tuple[Expr, ...]
    type: Scalar


@dataclass(unsafe_hash=True, repr=False)
class Address:
    object: MemoryObject
    displacement: int = 0
    type: ClassVar[Scalar] = POINTER


@dataclass(unsafe_hash=True, repr=False)
class Offset:
    """`pointer + index * scale`, in bytes."""

    pointer: Expr
    index: Expr
    scale: int
    type: ClassVar[Scalar] = POINTER


Expr: TypeAlias = Const | Var | Argument | Query | Apply | Address | Offset


class Mode(Enum):
    READ = "read"
    WRITE = "write"
    ATOMIC_READ = "atomic read"
    ATOMIC_WRITE = "atomic write"

    @property
    def writes(self) -> bool:
        return self in (Mode.WRITE, Mode.ATOMIC_WRITE)

    @property
    def is_atomic(self) -> bool:
        return self in (Mode.ATOMIC_READ, Mode.ATOMIC_WRITE)


@dataclass(eq=False, repr=False)
class Access:
    """`count` neighbouring scalars at `pointer`."""

    mode: Mode
    pointer: Expr
    type: Scalar
    count: int
    site: Site
    volatile: bool = False
    scope: Scope = Scope.DEVICE  # of an atomic
    queue: Queue | None = None  # if it is asynchronous
    is_merged: bool = False  # a load of the bits around a bit-field, which are only stored again
    # The passes fill in the rest.
    is_update: bool = False  # half of a plain read-modify-write
    old_values: tuple[Access, ...] = ()  # of an update's store: the loads that are the other half
    objects: tuple[MemoryObject, ...] = ()
    is_wild: bool = False  # may also point at memory that the kernel was not handed

    @property
    def size(self) -> int:
        return self.type.size * self.count

    @property
    def is_group_copy(self) -> bool:
        return self.queue is Queue.EVENT


@dataclass(eq=False, repr=False)
class Assign:
    target: Var
    value: Expr


@dataclass(eq=False, repr=False)
class Load:
    targets: tuple[Var, ...]
    access: Access


@dataclass(eq=False, repr=False)
class Store:
    values: tuple[Expr, ...]
    access: Access


@dataclass(eq=False, repr=False)
class Atomic:
    """`operation` is load, store, exchange, compare_exchange, increment, decrement or a binary one.

    `target` gets the old value."""

    target: Var | None
    operation: str
    operands: tuple[Expr, ...]
    access: Access
    releases: bool = False
    acquires: bool = False
    is_sequential: bool = False  # OpenCL's seq_cst, which orders local and global memory alike


@dataclass(eq=False, repr=False)
class Fence:
    flags: Expr
    scope: Scope
    site: Site
    releases: bool = True
    acquires: bool = True
    is_sequential: bool = False  # as for an atomic
    # If it is AMD's wait for counters: those that it waits to be zero, or the instruction's encoded operand.
    counters: frozenset[str] | int | None = None
    proxy: Proxy | None = None  # if it orders nothing else
    loads_left: int | None = None  # the `vmcnt` that such a wait names


@dataclass(eq=False, repr=False)
class Barrier:
    """All work-items of a group or wave meet here, and must agree on the flags and on `agreed`."""

    name: str
    among: Scope
    flags: Expr
    site: Site
    agreed: tuple[Expr, ...] = ()
    scope: Scope = Scope.GROUP  # of the fence that it includes
    # The lanes of the wave that are to meet, in any trip. Lanes that have ended are not waited for.
    mask: Expr | None = None
    takes_present_lanes: bool = False  # whether the mask is that of the lanes that have come here together
    number: int | None = None  # which of the hardware's named barriers it is, if that is known
    is_aligned: bool = True  # whether all must meet at this very statement

    @property
    def is_named_barrier(self) -> bool:
        """Collectives meet too, but nobody takes them for a fence."""
        return "barrier" in self.name or self.name.startswith("__sync")


@dataclass(eq=False, repr=False)
class NamedBarrier:
    """A barrier that counts warps, and at which one may arrive without waiting. With no `number`, the cluster's."""

    number: Expr | None
    count: Expr | None  # of work-items; None for all that have not ended
    site: Site
    arrives: bool = True
    waits: bool = True
    releases: bool = True  # if not, only what a fence has released is passed on


@dataclass(eq=False, repr=False)
class Signal:
    """An operation on a barrier object in memory: init, arrive, drop, test or wait.

    A phase ends once all its arrivals and bytes have come. An arrival gives the number of its phase, and a test says
    whether the latest phase with that parity has ended. A drop is an arrival that later phases no longer expect.
    """

    operation: str
    access: Access
    value: Expr  # a count of arrivals, or a parity
    bytes: Expr  # that an arrival adds to those expected
    target: Var | None = None
    releases: bool = True  # whether an arrival passes on the work-item's own accesses
    covers: Queue | None = None  # it arrives only once the work-item's accesses in this queue have ended

    @property
    def site(self) -> Site:
        return self.access.site


@dataclass(eq=False, repr=False)
class GlobalSync:
    """AMD's global wave sync, which each wave runs once. `operation` is init, barrier or semaphore.

    It is grid for a library's barrier of all groups, whatever hardware that uses.
    """

    operation: str
    count: Expr
    resource: Expr
    site: Site

    @property
    def waits(self) -> bool:
        return self.operation in ("barrier", "grid")


@dataclass(eq=False, repr=False)
class Collective:
    """Combines a value over a group or wave. It follows the barrier at which they met.

    `pattern` is reduce, inclusive or exclusive, with a binary `operation`; or shuffle, with a `source` lane.
    A shuffle's `operation` is first if the source is the first lane that is present.
    """

    target: Var
    among: Scope
    pattern: str
    operation: str
    value: Expr
    source: Expr | None = None
    site: Site | None = None  # given if a value from a lane that is absent is undefined
    cluster: int | None = None  # if each run of this many lanes is combined by itself


@dataclass(eq=False, repr=False)
class AsyncCopy:
    """Starts a copy of `count` elements for the group. They lie `stride` bytes apart in global memory."""

    target: Var  # the event
    source: Access
    destination: Access
    count: Expr
    stride: Expr
    event: Expr  # an earlier event to share, or zero


@dataclass(eq=False, repr=False)
class Wait:
    event: Expr


@dataclass(eq=False, repr=False)
class Batch:
    """Commits a work-item's accesses in a queue as one batch, or waits for all but its `newest` committed batches."""

    queue: Queue
    newest: Expr | None = None  # None to commit
    only_reads: bool = False


@dataclass(eq=False, repr=False)
class Transfer:
    """One work-item starts to read and write whole regions of `size` bytes. It may do only one of the two."""

    source: Access | None
    destination: Access | None
    size: Expr | None  # None if it is the box of a tensor map that host code does not show
    barrier: Access | None = None
    map: Expr | None = None  # the address of the tensor map


@dataclass(eq=False, repr=False)
class Retire:
    """The work-item is about to return, and counts as arrived at the barriers that it has yet to reach."""

    site: Site


@dataclass(eq=False, repr=False)
class Unread:
    """What code that could not be read may do. The engines do none of it, so triage must allow for it."""

    cause: str
    origin: Span  # of the cause, which may lie in a declaration that the code uses
    handed: tuple[Expr, ...]  # the values through which it may reach memory
    is_call: bool  # and not just a member or an operator
    may_synchronize: bool
    sounds_like_meeting: bool  # by the words of its source
    may_lock: bool  # so that what follows may run in one work-item at a time
    may_jump: bool
    objects: tuple[MemoryObject, ...] = ()  # that it may reach; the passes fill this in


@dataclass(eq=False, repr=False)
class Opaque:
    """The results of a function that has no body and takes no pointer, or else of code that is `unread`."""

    targets: tuple[Var, ...]
    name: str
    site: Site
    operands: tuple[Expr, ...] | None = None  # given if the result depends on nothing else; printed if it has none
    unread: Unread | None = None


@dataclass(eq=False, repr=False)
class Assume:
    condition: Expr
    text: str
    site: Site


@dataclass(eq=False, repr=False)
class If:
    condition: Expr
    then: list[Statement]
    otherwise: list[Statement]
    site: Site


class Label:
    """What a `Break` leaves."""


@dataclass(eq=False, repr=False)
class Block:
    label: Label
    body: list[Statement]


@dataclass(eq=False, repr=False)
class Loop:
    """Repeats its body until a `Break` leaves it."""

    label: Label
    body: list[Statement]
    site: Site
    counter: Var | None = None  # names a trip in messages
    polls: bool = False  # may be waiting for another work-item to change memory
    sets_flags: bool = False  # in local memory, which another work-item polls


@dataclass(eq=False, repr=False)
class Break:
    label: Label


# Code that gives statements a meaning names every kind and ends in `assert_never`, so that mypy finds each place that
# a new kind must be added to. Code that only follows control flow may treat all simple statements alike.
Simple: TypeAlias = (
    Assign | Load | Store | Atomic | Fence | Barrier | Collective | AsyncCopy | Wait | Retire | Opaque | Assume
    | GlobalSync | Batch | NamedBarrier | Signal | Transfer
)  # fmt: skip
Control: TypeAlias = If | Block | Loop | Break
Statement: TypeAlias = Simple | Control


class Gap(NamedTuple):
    """Something that the IR only approximates, and that so prevents a proof."""

    subject: str
    span: Span | None = None
    rest: str = ""  # of the sentence, after its place

    def __str__(self) -> str:
        place = f"on line {self.span.line}" if self.span else ""
        return " ".join(filter(None, (self.subject, place, self.rest)))


class Parameter(NamedTuple):
    """As the host passes it: a buffer, or else bytes that hold these scalars."""

    name: str
    memory: MemoryObject | None
    leaves: tuple[Leaf, ...]


@dataclass(eq=False, repr=False)
class Kernel:
    name: str
    span: Span
    body: list[Statement]
    arguments: list[Argument]
    objects: list[MemoryObject]
    required_local_size: tuple[int, ...] | None = None
    hinted_local_size: tuple[int, ...] | None = None
    collective_size: tuple[int, ...] | None = None  # of the group that a library's collective was instantiated for
    aliases: dict[str, str] = field(default_factory=dict)  # pointer arguments that share another's object
    language: str = "opencl"
    is_helper: bool = False  # a device function, which is checked through a made-up caller
    premises: list[str] = field(default_factory=list)  # what the reading of the source assumed
    idle: frozenset[Statement] = frozenset()  # those that bear on no race, if leaving them out saves much
    blind: frozenset[Store] = frozenset()  # the stores whose values are then not known
    is_guessed: bool = False  # whether another reading of undefined names may give other code
    macros: set[Argument] = field(default_factory=set)  # the arguments that stand for constants which nothing defines
    gaps: list[Gap] = field(default_factory=list)
    unread: dict[Opaque, Unread] = field(default_factory=dict)
    has_unknown_sizes: bool = False  # whether it has arrays of a type that nothing defines
    largest_group: tuple[str, int] | None = None  # an attribute, and the most work-items that it allows
    cluster: tuple[int, int, int] = (1, 1, 1)  # the groups that share their local memory
    is_cluster_guessed: bool = False
    boxes: dict[str, int] = field(default_factory=dict)  # the bytes that each tensor map among the arguments moves
    sub_group_size: int | None = None  # if an attribute requires one
    implied_wave_size: int | None = None  # if its code is written for one width, or was compiled for one
    parameters: list[Parameter] = field(default_factory=list)  # of an OpenCL kernel, in order

    def place_and_cause(self, statement: Opaque) -> tuple[str, str]:
        """Of unread code, in words."""
        unread, span = self.unread[statement], statement.site.span
        origin = f"on {line_of(unread.origin, span.file)}, " * (unread.origin[:2] != span[:2])
        return line_of(span, self.span.file), origin + unread.cause
