"""Takes the text of an `asm` statement apart into labels and instructions."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from lanelint.model.scalars import BOOL, DOUBLE, FLOAT, SIGNED, UINT, UNSIGNED, Scalar

_LABEL = re.compile(r"[{}\s]*([\w$%]+)\s*:(?!:)")
_INSTRUCTION = re.compile(r"(?:@\s*(!?)\s*(\S+)\s+)?((?:[\w.]|::(?:\$\d+)?)*)\s*(.*)", re.DOTALL)
_OPERAND = re.compile(r"\{[^}]*\}|\[[^\]]*\]|[^,\s][^,]*")


class Mark(NamedTuple):
    name: str


class Instruction(NamedTuple):
    opcode: str
    operands: list[str]
    predicate: str = ""
    is_negated: bool = False

    @property
    def parts(self) -> list[str]:
        return self.opcode.split(".")

    @property
    def types(self) -> list[Scalar]:
        return [type_ for part in self.parts[1:] if (type_ := type_named(part))]

    @property
    def spaces(self) -> list[str]:
        """A copy names its destination's first."""
        return [part for part in self.parts if part.startswith(("shared", "global"))]

    def has(self, *parts: str) -> bool:
        return not set(parts).isdisjoint(self.parts)


def type_named(word: str) -> Scalar | None:
    if match := re.fullmatch(r"([bus])(8|16|32|64)", word):
        return (SIGNED if match[1] == "s" else UNSIGNED)[int(match[2]) // 8]
    if re.fullmatch(r"b?f16(x2)?", word):
        return UINT if word.endswith("x2") else UNSIGNED[2]
    return {"pred": BOOL, "f32": FLOAT, "f64": DOUBLE}.get(word)


def items_of(vector: str) -> list[str]:
    return [each.strip() for each in vector.strip("{}").split(",")]


def parse(text: str, constant: Callable[[str], int | None]) -> list[Instruction | Mark]:
    """`constant` gives the value of an operand that stands inside an opcode."""
    text = re.sub(r"\$\{(\d+)(?::\w)?\}", r"$\1", text.replace("${:uid}", "")).replace("$(", "{").replace("$)", "}")
    text = re.sub(r"//[^\n]*|/\*.*?\*/", " ", text, flags=re.DOTALL)
    items: list[Instruction | Mark] = []
    for piece in text.split(";"):
        start = 0
        while label := _LABEL.match(piece, start):
            items.append(Mark(label[1]))
            start = label.end()
        if (rest := piece[start:].lstrip("{} \t\r\n").rstrip()) and (match := _INSTRUCTION.fullmatch(rest)):
            opcode = re.sub(r"\$\d+", lambda each: str(constant(each[0])), match[3]) or rest.split()[0]
            operands = [each.strip() for each in _OPERAND.findall(match[4])]
            items.append(Instruction(opcode, operands, match[2] or "", bool(match[1])))
    return items
