"""Which wait counter each instruction raises, and what each wait asks for, by generation."""

from __future__ import annotations

import re
from typing import NamedTuple

from lanelint.model.assembly import Instruction

_VECTOR = ("buffer_", "tbuffer_", "global_", "scratch_", "flat_", "image_")
_SCALAR = re.compile(r"s_(?:(?:buffer_|scratch_)?load_|mem(?:real)?time|sendmsg_rtn)")
_LDS_RETURNS = re.compile(r"read|load|rtn|permute|swizzle|consume|append|ordered_count")
_SAMPLES = re.compile(r"image_(?:sample|gather|get_lod|msaa_load)")
_FROM_GFX12 = {"vmcnt": ("loadcnt", "samplecnt", "bvhcnt"), "lgkmcnt": ("dscnt", "kmcnt"), "expcnt": ("expcnt",)}
_UNORDERED = ("scalar", "flat")


class Event(NamedTuple):
    """Operations of one kind on one counter."""

    counter: str
    kind: str

    @property
    def is_ordered(self) -> bool:
        return self.kind not in _UNORDERED


class Traffic(NamedTuple):
    events: tuple[Event, ...] = ()
    results: tuple[str, ...] = ()  # the registers that are written when it completes
    reads_results: bool = False


def _returns(atomic: Instruction) -> bool:
    return "glc" in atomic.modifiers or "sc0" in atomic.modifiers or "RETURN" in str(atomic.modifiers.get("th"))


def traffic(instruction: Instruction, generation: int) -> Traffic:
    mnemonic, is_split = instruction.mnemonic, generation >= 12
    first = instruction.operands[0].registers if instruction.operands else ()
    lds = Event("dscnt" if is_split else "lgkmcnt", "gds" if "gds" in instruction.modifiers else "lds")
    if _SCALAR.match(mnemonic) or (mnemonic.startswith("s_") and "atomic" in mnemonic and _returns(instruction)):
        return Traffic((Event("kmcnt" if is_split else "lgkmcnt", "scalar"),), first, "atomic" in mnemonic)
    if mnemonic.startswith(("lds_", "ds_param_load", "ds_direct_load")):
        return Traffic((Event("expcnt", "parameter"),), first)
    if mnemonic.startswith("ds_"):
        return Traffic((lds,), first if _LDS_RETURNS.search(mnemonic) else ())
    if not mnemonic.startswith(_VECTOR) or not instruction.operands:
        return Traffic()

    is_atomic = "atomic" in mnemonic
    is_load = _returns(instruction) if is_atomic else "store" not in mnemonic
    counter = "samplecnt" if _SAMPLES.match(mnemonic) else "bvhcnt" if "bvh" in mnemonic else "loadcnt"
    events = [Event(counter if is_split else "vmcnt", "vector")] if is_load or generation < 10 else []
    # Before gfx9 global memory has no instructions of its own, so compilers use flat ones and wait on vmcnt alone.
    if mnemonic.startswith("flat_") and generation >= 9:
        events = [Event(each.counter, "flat") if generation == 9 else each for each in (*events, lds)]
    if not is_load or "lds" in instruction.modifiers or "_lds" in mnemonic:
        return Traffic(tuple(events))
    is_in_place = is_atomic and mnemonic.startswith(("buffer_", "image_"))
    results = first[: len(first) // 2] if is_in_place and "cmpswap" in mnemonic else first
    return Traffic(tuple(events), results, is_in_place)


def unpacked(word: int, generation: int) -> dict[str, int]:
    """A field of all ones waits for nothing."""

    def field(low: int, bits: int) -> tuple[int, int]:
        return word >> low & (1 << bits) - 1, (1 << bits) - 1

    fields = {"vmcnt": field(0, 4), "expcnt": field(4, 3), "lgkmcnt": field(8, 6 if generation == 10 else 4)}
    if generation >= 11:
        fields = {"vmcnt": field(10, 6), "expcnt": field(0, 3), "lgkmcnt": field(4, 6)}
    elif generation >= 9:
        fields["vmcnt"] = field(0, 4)[0] | field(14, 2)[0] << 4, 63
    return {name: count for name, (count, largest) in fields.items() if count != largest}


def awaited(instruction: Instruction, generation: int) -> dict[str, int]:
    """How many operations may still be outstanding afterwards, by counter."""
    mnemonic = instruction.mnemonic
    counts = {name: value for name, value in instruction.modifiers.items() if isinstance(value, int)}
    number = (instruction.operands[-1].value if instruction.operands else 0) or 0
    if mnemonic == "s_waitcnt":
        counts = unpacked(counts["packed"], generation) if "packed" in counts else counts
    elif mnemonic == "s_wait_idle" or instruction.is_opaque:  # a function starts and ends with a full wait
        counts = dict.fromkeys(_FROM_GFX12, 0)
    elif both := re.fullmatch(r"s_wait_(\w+cnt)_dscnt", mnemonic):
        counts = {both[1]: number >> 8 & 63, "dscnt": number & 63}
    elif single := re.fullmatch(r"s_wait(?:cnt)?_(\w+cnt)", mnemonic):
        counts = {single[1]: number}
    else:
        counts = {"expcnt": counts.get("wait_exp", 0)} if mnemonic.startswith("v_interp_") else {}
    if generation < 12:
        return counts
    return {each: count for name, count in counts.items() for each in _FROM_GFX12.get(name, (name,))}


def wait_for(counts: dict[str, int], generation: int) -> str:
    """The instructions that ask for these counts."""
    if generation >= 12:
        return " and ".join(f"s_wait_{name} {count}" for name, count in counts.items())
    return "s_waitcnt " + " ".join(f"{name}({count})" for name, count in counts.items())


def likely_generation(instructions: list[Instruction]) -> int:
    """The earliest that has all these instructions, which is also the most forgiving about waits."""
    signs = {
        12: r"s_wait_\w+cnt|s_barrier_(?:signal|wait)",
        11: r"s_delay_alu|ds_(?:load|store)_|(?:s|s_buffer|global|flat|buffer|scratch)_(?:load|store)_[bui]\d",
        10: r"s_waitcnt_|s_clause|v_(?:add|sub)_nc_|s_\w+_saveexec_b32|buffer_gl[01]_inv",
        9: r"global_|scratch_",
    }
    names = {each.mnemonic for each in instructions}
    return next((number for number, sign in signs.items() if any(re.match(sign, each) for each in names)), 8)
