"""What a kernel asks of a GPU that the GPU cannot give. Rules turn these into findings."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from lanelint.model.assembly import Instruction
from lanelint.model.spans import Site, Span
from lanelint.model.targets.occupancy import Cliff, Residency


class OversizedGroup(NamedTuple):
    limit: int
    attribute: str = ""  # that sets the limit; empty if the target does


class OversizedAxis(NamedTuple):
    fact: str  # max_group_axes or max_grid_axes
    axis: int
    size: int
    limit: int


class PartialWave(NamedTuple):
    idle: int  # lanes


class TooMuchLocal(NamedTuple):
    size: int
    limit: int
    fact: str  # of the model, that gives the limit
    parts: tuple[tuple[Span, str, int], ...]  # each array's place, name and bytes
    can_opt_in: bool = False


class TooManyRegisters(NamedTuple):
    group_size: int | None  # None if they are too many for a single work-item


class Unsupported(NamedTuple):
    site: Site
    fact: str  # local_atomics or gws


class GridWait(NamedTuple):
    """Groups wait for each other, and the device may not hold them all."""

    site: Site
    kind: str  # gws, cooperative or spin
    groups: int | None  # that wait together; None if the launch does not say
    group_size: int
    local_bytes: int
    room: Residency | None  # None if the target does not say
    guessed: tuple[str, ...] = ()  # the arguments that were taken to hold the number of groups


class Miscount(NamedTuple):
    """The operand of a global wave sync does not fit the round that it sizes."""

    site: Site
    operation: str  # init or barrier
    operand: int
    waves: int
    groups: int  # that those waves belong to
    round: int  # from 1, on this resource
    resource: int
    sized: Site  # where that round's waves arrive
    is_last: bool  # so that the operand is judged by its own round
    is_bound: bool = False  # `waves` is the whole launch, since it is not known which of them arrive


class SeveralInits(NamedTuple):
    site: Site
    waves: int
    resource: int


class EarlyArrival(NamedTuple):
    init: Site
    barrier: Site
    resource: int
    group: int
    wave: int  # within the group


class UnwaitedLoad(NamedTuple):
    use: Site
    load: Site
    register: str
    wait: str  # the instruction that would cover the load
    is_unordered: bool
    passed: Site | None  # the last wait on the way, which did not cover it


class EarlyWait(NamedTuple):
    site: Site
    steps: tuple[tuple[Site, str], ...]  # the waits to put in its place, each before an instruction
    held: int  # instructions that need less
    has_scalar_loads: bool


class UnwaitedResult(NamedTuple):
    use: Instruction
    producer: Instruction
    register: str
    is_result: bool  # or else a source of the producer
    scoreboard: int | None


class Misconverged(NamedTuple):
    cause: str  # unopened, reused, left or omitted
    instruction: Instruction
    subject: str  # the register, or the lane
    opener: Instruction | None = None


class CountedWaves(NamedTuple):
    """The operand of a global wave sync in a fragment, which shows no launch to judge it by."""

    site: Site
    operand: int


HardwareHazard: TypeAlias = (
    EarlyWait
    | UnwaitedResult
    | Misconverged
    | CountedWaves
    | Cliff
    | OversizedGroup
    | OversizedAxis
    | PartialWave
    | TooMuchLocal
    | TooManyRegisters
    | Unsupported
    | GridWait
    | Miscount
    | SeveralInits
    | EarlyArrival
    | UnwaitedLoad
)
