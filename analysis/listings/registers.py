"""Follows constants and ids through moves, integer arithmetic and comparisons, for all waves of a launch at once.

A value is an array over waves and lanes that broadcasts. Negative numbers stand for what is not known.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import numpy as np

from lanelint.analysis.listings.counters import traffic
from lanelint.model.assembly import Instruction, Operand, Routine
from lanelint.model.launch import Launch, unravel
from lanelint.model.scalars import Values

# The same for every wave; as it was at the entry, which may be an id or not; anything.
UNIFORM, AT_ENTRY, VARYING = np.int64(-1), np.int64(-2), np.int64(-3)
EXEC, VCC = ("exec_lo", "exec_hi"), ("vcc_lo", "vcc_hi")
_BITS, _ONES = 32, (1 << 32) - 1
_PACKED_ID_BITS = 10

_BITWISE: dict[str, Callable[..., Values]] = {
    "mov": lambda a: a,
    "not": np.invert,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "andn2": lambda a, b: a & ~b,
    "and_not1": lambda a, b: a & ~b,
}
_ARITHMETIC: dict[str, Callable[..., Values]] = {
    "add": np.add,
    "sub": np.subtract,
    "subrev": lambda a, b: b - a,
    "mul": np.multiply,
    "mul_lo": np.multiply,
    "lshl": lambda a, b: a << b % _BITS,
    "lshr": lambda a, b: a >> b % _BITS,
    "lshlrev": lambda a, b: b << a % _BITS,
    "lshrrev": lambda a, b: b >> a % _BITS,
    "or3": lambda a, b, c: a | b | c,
    "lshl_or": lambda a, b, c: a << b % _BITS | c,
    "lshl_add": lambda a, b, c: (a << b % _BITS) + c,
}
_COMPARISONS = {
    "eq": np.equal, "ne": np.not_equal, "lg": np.not_equal,
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
}  # fmt: skip
_OPERATION = re.compile(r"([sv])_(\w+?)(k?)(?:_co|_nc)?(_saveexec)?_([biu])(32|64)")
_COMPARISON = re.compile(r"([sv])_cmp([kx]?)_(\w\w)_([iu])32")
_NO_RESULT = re.compile(r"s_(?:nop|wait|cmp|bitcmp|setreg|barrier|sendmsg$|sleep|delay|clause|branch|cbranch)|exp")
_KEEPS_SCC = re.compile(
    r"s_(?:mov|cselect|mul|nop|wait|[gs]etreg|barrier$|sleep|delay|clause|c?branch|(?:buffer_)?load)"
)


def _known(operation: Callable[..., Values], *operands: Values) -> Values:
    worst = reduce(np.minimum, operands)
    return np.where(worst < 0, worst, np.asarray(operation(*operands)).astype(np.int64) & _ONES)


def _signed(value: Values) -> Values:
    return value - (value >> _BITS - 1 << _BITS)


def written_by(instruction: Instruction) -> list[str]:
    """All the registers that it may change."""
    mnemonic, operands = instruction.mnemonic, instruction.operands
    if (moved := traffic(instruction, 9)).events:
        return list(moved.results)
    names = [name for each in operands[: not _NO_RESULT.match(mnemonic)] for name in each.registers]
    if _has_second_result(instruction):
        names += operands[1].registers
    if mnemonic.startswith("v_cmp") and len(operands) == 2:
        names = [] if "cmpx" in mnemonic else [*VCC]
    names += EXEC * ("saveexec" in mnemonic or "wrexec" in mnemonic or "cmpx" in mnemonic)
    return names + ["scc"] * (mnemonic.startswith("s_") and not _KEEPS_SCC.match(mnemonic))


def _has_second_result(instruction: Instruction) -> bool:
    """Such as a carry."""
    pattern = r"v_(?:(?:add|sub)(?:rev|c|b|brev)?(?:_co)?(?:_ci)?_[iu]32|mad_(?:co_)?[iu]64\w+|div_scale\w+)"
    has_carry = re.fullmatch(pattern, instruction.mnemonic) and len(instruction.operands) > 3
    return bool(has_carry) or (instruction.mnemonic.startswith("v_swap") and len(instruction.operands) > 1)


class Registers:
    def __init__(self, routine: Routine, launch: Launch, wave_size: int, *, packs_ids: bool) -> None:
        per_group = -(-launch.group_size // wave_size)
        self.waves = np.arange(launch.group_count * per_group)
        self._lanes = np.arange(wave_size)
        self._here: Values = np.True_  # the waves that run the current instruction
        self._saved: dict[str, Values] = {}  # execution masks, as a saveexec instruction stored them
        self._provisional: set[str] = set()  # written under a mask that is not known, and true only of its lanes
        items = (self.waves % per_group)[:, None] * wave_size + self._lanes
        groups = unravel((self.waves // per_group)[:, None], launch.num_groups)
        self._values = {name: UNIFORM if ask is None else groups[ask.dimension] for name, ask in routine.inputs.items()}
        self._values |= {"m0": np.int64(0), "exec_hi": np.int64(0)}
        self._values.update(zip(EXEC, self._packed(items < launch.group_size), strict=False))
        if routine.has_ids:
            x, y, z = unravel(items, launch.local_size)
            self._values["v0"] = x | (y | z << _PACKED_ID_BITS) << _PACKED_ID_BITS if packs_ids else x

    def get(self, name: str) -> Values:
        return self._values.get(name, AT_ENTRY)

    def by_wave(self, value: Values) -> Values:
        return np.broadcast_to(value, (len(self.waves), 1))[:, 0]

    def is_set(self, names: Sequence[str]) -> Values:
        """Whether a mask has any lane."""
        return self._any([self.get(name) for name in names[: 1 + len(self._lanes) // 64]])

    def first_lane(self, operand: Operand) -> Values:
        shape = len(self.waves), len(self._lanes)
        first = np.broadcast_to(self._active() != 0, shape).argmax(axis=1, keepdims=True)
        values = np.broadcast_to(self._read(operand), shape)
        is_clear = (self.is_set(EXEC) >= 0) | (values == values[:, :1]).all(axis=1, keepdims=True)
        return np.where(is_clear, np.take_along_axis(values, first, 1), VARYING)

    def forget(self, names: Iterable[str], waves: Values) -> None:
        self._here = waves[:, None]
        for name in names:
            self._set(name, VARYING)

    def everything(self) -> list[str]:
        return [name for name in self._values if name not in EXEC]

    @staticmethod
    def _any(words: Sequence[Values]) -> Values:
        return np.where(reduce(np.maximum, words) > 0, 1, reduce(np.minimum, words))

    def _packed(self, bits: Values) -> list[Values]:
        words = np.split(np.broadcast_to(bits, (len(self.waves), len(self._lanes))), 1 + len(self._lanes) // 64, 1)
        worst = (each.min(axis=1, keepdims=True).astype(np.int64) for each in words)
        sums = ((each.astype(np.int64) << self._lanes[:_BITS]).sum(axis=1, keepdims=True) for each in words)
        return [np.where(low < 0, low, total) for low, total in zip(worst, sums, strict=True)]

    def _active(self) -> Values:
        words = np.where(self._lanes < _BITS, *map(self.get, EXEC))
        return np.where(words < 0, words, words >> self._lanes % _BITS & 1)

    def _read(self, operand: Operand, word: int = 0) -> Values:
        if operand.value is not None:
            return np.int64(operand.value >> word * _BITS & _ONES)
        if word >= len(operand.registers):
            return UNIFORM
        value = self.get(operand.registers[word])
        return value if operand.is_plain else np.where(value < 0, value, VARYING)

    def _set(self, name: str, value: Values) -> None:
        if name in ("m0", "scc", *EXEC, *VCC) and np.shape(value)[1:] > (1,):  # no assembler would accept that
            value = VARYING
        if name in EXEC:
            self._values |= {each: np.where(self._here, VARYING, self.get(each)) for each in self._provisional}
            self._provisional = set()
        self._values[name] = value if self._here.all() else np.where(self._here, value, self.get(name))

    def _set_lanes(self, name: str, value: Values) -> None:
        active = self._active()
        if np.any((active < 0) & self._here):
            self._provisional.add(name)
        self._set(name, value if active.all() else np.where(active != 0, value, self.get(name)))

    def run(self, instruction: Instruction, waves: Values) -> None:
        self._here = waves[:, None]
        mnemonic, operands = instruction.mnemonic, instruction.operands
        written = written_by(instruction)
        sources = [self.get(name) for each in operands for name in each.registers if each is not operands[0]]
        # What is not understood is uniform if it is scalar work on uniform values, or a scalar load from a pointer.
        is_uniform = mnemonic.startswith("s_") and not mnemonic.startswith(("s_get", "s_mem", "s_cselect", "s_addc"))
        sources = [*sources, *map(self.get, operands[0].registers)] if "cmp" in mnemonic and operands else sources
        lowest = AT_ENTRY if "load" in mnemonic else UNIFORM
        is_uniform &= all(np.min(each) >= lowest and np.ptp(each) == 0 for each in sources)
        results = {} if instruction.modifiers else self._results(instruction)
        for name in (*(each for each in written if each not in results), *results):
            if name not in results:
                self._set(name, UNIFORM if is_uniform else VARYING)
            elif mnemonic.startswith("v_") and not mnemonic.startswith(("v_cmp", "v_read")):
                self._set_lanes(name, results[name])
            else:
                self._set(name, results[name])
        if "saveexec" in mnemonic and operands:
            self._saved |= {name: self.get(name) for name in operands[0].registers}

    def _results(self, instruction: Instruction) -> dict[str, Values]:
        """Those that are understood."""
        mnemonic, operands = instruction.mnemonic, instruction.operands
        if len(operands) < 2:
            return {}
        targets = operands[0].registers
        if mnemonic == "v_readfirstlane_b32":
            return dict.fromkeys(targets, self.first_lane(operands[1]))
        if mnemonic == "s_getreg_b32" and "trapsts" in operands[1].text.lower():  # gfx7 and gfx8 retry after a fault
            return dict.fromkeys(targets, np.int64(0))
        if (comparison := _COMPARISON.fullmatch(mnemonic)) and comparison[3] in _COMPARISONS:
            return self._compared(comparison, operands)
        if operation := _OPERATION.fullmatch(mnemonic):
            return self._computed(operation, targets, operands[1 + _has_second_result(instruction) :])
        return {}

    def _compared(self, form: re.Match[str], operands: Sequence[Operand]) -> dict[str, Values]:
        unit, variant, test, sign = form.groups()
        left, right = (self._read(each) for each in operands[-2:])
        if variant == "k" and sign == "i":
            right = _known(_widened, right)
        read = _signed if sign == "i" else np.asarray
        holds = _known(lambda a, b: _COMPARISONS[test](read(a), read(b)), left, right)
        if unit == "s":
            return {"scc": holds}
        active = self._active()
        words = self._packed(np.where(active == 0, 0, _known(np.bitwise_and, holds, active)))
        named = operands[0].registers if len(operands) > 2 else VCC * (not variant)
        return {name: word for names in (named, EXEC * bool(variant)) for name, word in zip(names, words, strict=False)}

    def _computed(self, form: re.Match[str], targets: Sequence[str], sources: Sequence[Operand]) -> dict[str, Values]:
        unit, name, is_short, saves, _, bits = form.groups()
        operation = _BITWISE.get(name) or (_ARITHMETIC.get(name) if bits == "32" else None)
        words = [[self._read(each, word) for each in sources] for word in range(int(bits) // _BITS)]
        if name == "cselect" and len(sources) == 2:
            scc = self.get("scc")
            chosen = (np.where(scc < 0, reduce(np.minimum, each, scc), np.where(scc, *each)) for each in words)
            return dict(zip(targets, chosen, strict=False))
        if is_short:
            words = [[*map(self.get, targets[: name != "mov"]), _known(_widened, words[0][0])]]
        masks = [self.get(each) for each in EXEC[: len(words)]]
        if saves:
            words = [[*each, mask] for each, mask in zip(words, masks, strict=True)]
        if operation is None or len(words[0]) != (getattr(operation, "nin", 0) or operation.__code__.co_argcount):
            return {}
        values = [_known(operation, *each) for each in words]
        if name == "and":
            values = [np.where((a == 0) | (b == 0), 0, value) for (a, b), value in zip(words, values, strict=True)]
        if name == "or" and targets[:1] == EXEC[:1] and self._restores(sources):
            values = [np.where(value < 0, each[1], value) for each, value in zip(words, values, strict=True)]
        results = {"scc": self._any(values)} if unit == "s" and name in _BITWISE and name != "mov" else {}
        if saves:
            return results | dict(zip(targets, masks, strict=False)) | dict(zip(EXEC, values, strict=False))
        return results | dict(zip(targets, values, strict=False))

    def _restores(self, sources: Sequence[Operand]) -> bool:
        """Whether these are the mask and one saved earlier, which has every lane that the mask can have."""
        is_saved = all(self._saved.get(name) is self.get(name) for name in sources[1].registers)
        return sources[0].registers[:1] == EXEC[:1] and is_saved


def _widened(short: Values) -> Values:
    return (short + 0x8000) % 0x10000 - 0x8000
