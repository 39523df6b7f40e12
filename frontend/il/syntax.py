"""Splits IL into instructions, and its operands into registers, swizzles and modifiers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lanelint.frontend.preprocessor.tokens import Comment
from lanelint.frontend.source.text import LINE_END
from lanelint.model.spans import Site, SourceError, Span

_PIECE = re.compile(f"[^{LINE_END}]+")
_HEAD = re.compile(r"(\w+?)((?:_[A-Za-z]+\([^)]*\))*)(?:\s+(.*))?", re.DOTALL)
_OPTION = re.compile(r"_([a-z]+)\(([^)]*)\)")
_OPERAND = re.compile(
    r"([a-z]+)(\d*)(?:\[(.+)\])?((?:_[a-z0-9]+(?:\([xyzw]*\))?)*)(?:\.([xyzw01_]{1,4}?))?((?:_[a-z]{2,}\d?(?:\([xyzw]*\))?)*)"
)


class Instruction(NamedTuple):
    opcode: str  # in lower case, like the rest
    options: dict[str, str]
    operands: list[str]
    site: Site

    def error(self, message: str) -> SourceError:
        return SourceError(message, self.site.span)


class Operand(NamedTuple):
    file: str  # such as r, sr, l or g
    number: int
    subscript: str  # in brackets
    components: str  # a swizzle or a mask; empty for all
    modifiers: str


def instructions(file: str, text: str, comments: list[Comment]) -> Iterator[Instruction]:
    """In a C string, a line of IL may end inside a line of the file, or go on in the next."""
    start, pending = None, ""
    for number, line in enumerate(text.split("\n"), 1):
        for piece in _PIECE.finditer(line):
            code, remark = [*re.split(";|//", piece[0], maxsplit=1), ""][:2]
            column = piece.start() + len(code) - len(code.lstrip()) + 1
            span = Span(file, number, column, number, piece.start() + len(code.rstrip(" \t\\")) + 1)
            if "lanelint" in remark:
                comments.append(
                    Comment(
                        f"//{remark}",
                        span._replace(end_column=piece.end() + 1),
                        not line[: piece.start() + len(code)].strip(),
                    )
                )
            start, pending = start or (span if code.strip(" \t\\") else None), pending + code.strip(" \t\\") + " "
            if start and not code.endswith("\\"):
                yield _instruction(pending.strip().lower(), Site(start))
                start, pending = None, ""


def _instruction(text: str, site: Site) -> Instruction:
    if not (match := _HEAD.fullmatch(text)):
        raise SourceError("this is no instruction of AMD IL", site.span)
    operands = [re.sub(r"\s", "", each) for each in (match[3] or "").split(",") if each.strip()]
    return Instruction(match[1], dict(_OPTION.findall(match[2])), operands, site)


def operand(text: str, instruction: Instruction) -> Operand:
    if not (match := _OPERAND.fullmatch(text)):
        raise instruction.error(f"`{text}` is no operand of AMD IL")
    return Operand(match[1], int(match[2][:9] or 0), match[3] or "", match[5] or "", match[4] + match[6])
