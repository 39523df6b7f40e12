"""AMD assembly or SASS as a control-flow graph of instructions. It is not lowered to the IR."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelint.model.ir import Query
from lanelint.model.spans import Site, SourceError, Span

# Stands for raw data among the instructions, which may encode anything.
DATA = ".data"


class Operand(NamedTuple):
    text: str
    registers: tuple[str, ...] = ()  # each of 32 bits, such as v2 or vcc_lo
    value: int | None = None
    is_plain: bool = True  # False if a modifier changes the registers' value


class Control(NamedTuple):
    """SASS's control bits."""

    stall: int
    yields: bool
    write: int | None  # the scoreboard that is released once the results are written
    read: int | None  # and once the sources are read
    waits: frozenset[int]

    @classmethod
    def of(cls, high_word: int) -> Control:
        bits = high_word >> 41
        write, read = (None if (board := bits >> first & 7) == 7 else board for first in (5, 8))
        return cls(
            bits & 15, not bits >> 4 & 1, write, read, frozenset(each for each in range(6) if bits >> 11 + each & 1)
        )


@dataclass(eq=False, repr=False)
class Instruction:
    mnemonic: str  # without its suffixes; AMD's are in lower case, and NVIDIA's in upper
    operands: tuple[Operand, ...]
    modifiers: Mapping[str, int | str]  # flags, `name:value` pairs and a wait's counts
    site: Site
    successors: tuple[int, ...] = ()  # by position, a branch's target last; one past the end means that the wave ends
    # Only SASS has these.
    results: int = 0  # of the first operands
    guard: str = ""  # such as !P0
    control: Control | None = None
    source: str = ""  # the file and line that it was compiled from

    @property
    def written(self) -> list[str]:
        return [name for each in self.operands[: self.results] for name in each.registers]

    @property
    def read(self) -> list[str]:
        return [name for each in self.operands[self.results :] for name in each.registers]

    def holds_towards(self, at: int, successor: int) -> str:
        """The predicate that is known on one way on from a branch at this position; empty if none is."""
        if not self.guard or len(set(self.successors)) < 2 or self.mnemonic == "CALL":
            return ""
        if successor != at + 1:
            return self.guard
        is_plain = len(self.operands) <= 1 and not self.modifiers
        return (self.guard[1:] if self.guard.startswith("!") else f"!{self.guard}") * is_plain

    @property
    def is_branch(self) -> bool:
        return self.mnemonic.startswith(("s_branch", "s_cbranch_"))

    @property
    def ends(self) -> bool:
        return self.mnemonic.startswith(("s_endpgm", "s_setpc", "s_rfe", "s_code_end"))

    @property
    def is_opaque(self) -> bool:
        """Whether it runs code that is not known."""
        return self.mnemonic.startswith(("s_swappc", "s_call", DATA))


@dataclass(eq=False, repr=False)
class Routine:
    """A kernel, a function that kernels call, or a fragment of either."""

    name: str
    span: Span
    instructions: list[Instruction] = field(default_factory=list)
    error: SourceError | None = None  # why it cannot be read
    gaps: list[str] = field(default_factory=list)  # what was not followed

    processor: str = ""  # if the file names one
    generation: int = 0  # 9 for gfx906; 0 if the file does not say
    wave_size: int | None = None
    required_local_size: tuple[int, ...] | None = None
    largest_group: int | None = None
    local_bytes: int = 0
    registers: int | None = None
    inputs: dict[str, Query | None] = field(default_factory=dict)  # registers at entry; None if all waves get the same
    has_ids: bool = False  # whether it starts where the kernel does, with the local id in v0

    @property
    def is_callee(self) -> bool:
        """Whether it returns to a caller, where a kernel would end."""
        endings = {each.mnemonic for each in self.instructions if each.ends}
        return "s_setpc_b64" in endings and "s_endpgm" not in endings
