"""Reads one instruction: its mnemonic, operands and modifiers."""

from __future__ import annotations

import re
from collections.abc import Mapping

from lanelint.frontend.listings.expressions import evaluate
from lanelint.frontend.listings.lines import MNEMONIC, Statement
from lanelint.model.assembly import Instruction, Operand

_LONGEST = 1000  # characters
_WIDEST = 64  # registers in one operand
_ENCODING = re.compile(r"_e(?:32|64)$")
_BRACKETS = re.compile(r"\[[^][]*\]|\([^()]*\)")
_FLAGS = "gds glc slc dlc sc0 sc1 scc nt nv lds tfe lwe offen idxen addr64 clamp unorm da r128 a16 d16 done vm compr"
_MODIFIER = re.compile(rf"(?<!\S)(?:(\w+)\s*:\s*(\S+)|({'|'.join(_FLAGS.split())})(?![^\s,]))", re.IGNORECASE)
_COUNT = re.compile(r"\b([a-z]+cnt)(?:_sat)?\s*(\((?:[^()]|\([^()]*\))*\))", re.IGNORECASE)
_NAME = re.compile(r"(?<![\w.$@])([A-Za-z_][\w$]*)(?:\s*\[([^]]*)\])?")
_NUMBERED = re.compile(r"(v|s|a|acc|ttmp)(\d{0,4})")
_SPECIAL = {
    "m0": ("m0",),
    **{name: (f"{name}_lo", f"{name}_hi") for name in ("vcc", "exec")},
    **{name: (name,) for name in ("vcc_lo", "vcc_hi", "exec_lo", "exec_hi")},
}
_COUNTERS = ("vmcnt", "lgkmcnt", "expcnt")


class Reader:
    def __init__(self, symbols: Mapping[str, int]) -> None:
        self._symbols = symbols
        self._aliases: dict[str, tuple[str, ...]] = {}  # CLRX's names for registers

    def alias(self, name: str, text: str, place: Statement) -> None:
        if text.startswith("%") or _NUMBERED.fullmatch(text.partition("[")[0]):
            self._aliases[name] = self._registers(text, place)
        else:
            self._aliases.pop(name, None)

    def declare_variables(self, statement: Statement) -> None:
        """As in `.regvar sum:v, address:s:2`."""
        for declaration in statement.rest.split(","):
            name, *rest = (each.strip() for each in declaration.split(":"))
            size = evaluate(rest[1], self._symbols) if len(rest) > 1 else 1
            if size is None or not 0 < size <= 4 * _WIDEST:
                raise statement.error(f"cannot read the size of `{name}`")
            self._aliases[name] = tuple(f"{name}[{at}]" for at in range(size)) if size > 1 else (name,)

    def instructions(self, statement: Statement) -> list[Instruction]:
        """Two for a dual-issue pair, in an order in which both read the values from before."""
        if len(statement.text) > _LONGEST:
            raise statement.error(f"this instruction is past the limit of {_LONGEST:,} characters")
        halves = (statement._replace(text=each.strip() or "::") for each in statement.text.split("::", 1))
        first, *second = map(self._instruction, halves)
        read = {name for each in second for operand in each.operands[1:] for name in operand.registers}
        return (
            [*second, first] if read and first.operands and read & {*first.operands[0].registers} else [first, *second]
        )

    def _instruction(self, statement: Statement) -> Instruction:
        if not MNEMONIC.fullmatch(statement.head):
            raise statement.error(f"`{statement.head[:40]}` is not an AMD instruction")
        mnemonic, rest = _ENCODING.sub("", statement.head).replace("v_dual_", "v_"), statement.rest
        if mnemonic == "s_waitcnt":
            return Instruction(mnemonic, (), self._counts(statement), statement.site)
        flat, hidden = rest, 1
        while hidden:
            flat, hidden = _BRACKETS.subn(lambda match: "_" * len(match[0]), flat)
        if re.search(r"[][()]", flat):
            raise statement.error("the brackets in this instruction do not match")
        modifiers: dict[str, int | str] = {}
        for match in _MODIFIER.finditer(flat):
            text = rest[slice(*match.span(2))].rstrip(",") if match[1] else "1"
            value = evaluate(text, self._symbols)
            modifiers[(match[1] or match[3]).lower()] = text.upper() if value is None else value
        flat = _MODIFIER.sub(lambda match: " " * len(match[0]), flat)
        texts = [rest[slice(*each.span())] for each in re.finditer(r"[^,\s](?:[^,]*[^,\s])?", flat)]
        instruction = Instruction(mnemonic, (), modifiers, statement.site)
        if not texts and (instruction.is_branch or mnemonic in ("ds_gws_init", "ds_gws_barrier")):
            raise statement.error(f"`{mnemonic}` needs an operand")
        instruction.operands = tuple(self._operand(each, statement, is_label=instruction.is_branch) for each in texts)
        return instruction

    def _counts(self, statement: Statement) -> dict[str, int | str]:
        """By counter, or under `packed` if the wait is given as one number."""
        texts = {name.lower(): text for name, text in _COUNT.findall(statement.rest)}
        is_tidy = texts.keys() <= {*_COUNTERS} and not _COUNT.sub("", statement.rest).strip("&, \t")
        counts: dict[str, int | str] = {}
        for name, text in texts.items() if texts and is_tidy else [("packed", statement.rest)]:
            if (value := evaluate(text, self._symbols)) is None:
                raise statement.error(f"`s_waitcnt` takes a number, or counts for {', '.join(_COUNTERS)}")
            counts[name] = value
        return counts

    def _operand(self, text: str, place: Statement, *, is_label: bool) -> Operand:
        registers = () if is_label else self._registers(text, place)
        if registers:
            return Operand(text, registers, is_plain=bool(_NAME.fullmatch(text)))
        return Operand(text, value=evaluate(text.removeprefix("lit") if text[3:4] == "(" else text, self._symbols))

    def _registers(self, text: str, place: Statement) -> tuple[str, ...]:
        found: list[str] = []
        for name, subscript in _NAME.findall(text):
            numbered = _NUMBERED.fullmatch(name.lower())
            if named := self._aliases.get(name) or _SPECIAL.get(name.lower()):
                positions = self._range(subscript, place) if subscript else range(len(named))
                found += named[positions.start : positions.stop]
            elif numbered and (numbered[2] or subscript):
                numbers = [int(numbered[2])] if numbered[2] else self._range(subscript, place)
                found += (f"{numbered[1].removesuffix('cc')}{number}" for number in numbers)
        return tuple(found)

    def _range(self, subscript: str, place: Statement) -> range:
        first, _, last = subscript.partition(":")
        low, high = (evaluate(each, self._symbols) for each in (first, last or first))
        if low is None or high is None or not 0 <= low <= high < low + _WIDEST:
            raise place.error(f"`[{subscript[:40]}]` is not a range of registers")
        return range(low, high + 1)
