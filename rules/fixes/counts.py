"""Corrects the operand of a global wave sync, or puts in a wait for a counter."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lanelint.model.findings import Count
from lanelint.model.spans import Span
from lanelint.rules.fixes.outline import Change, Outline, Proposal

_NUMBER = r"0[xX][0-9a-fA-F]+|\d+"
_OPERAND = re.compile(r"\w*gws_(?:barrier|init)\s*\(\s*|\"\s*[vs]\s*\"\s*\(\s*")


def proposals(place: Span, count: Count, outline: Outline) -> Iterator[Proposal]:
    if place.file == outline.file:
        for change in (_in_assembly if outline.language == "amdgcn" else _in_source)(place, count, outline):
            where = f"on line {outline.line_at(change.start)}"
            yield Proposal(f"make the count `{change.text}` {where}", (change,))


def waits(place: Span, wait: str, outline: Outline) -> Iterator[Proposal]:
    """After any label on the instruction's line, so that every way there passes it."""
    if place.file == outline.file:
        start = outline.extent(place)[0]
        indent = re.sub(r"\S", " ", outline.text[outline.offset(place.line, 1) : start])
        text = "".join(f"{each}\n{indent}" for each in wait.split(" and "))
        yield Proposal(f"insert {wait} before line {place.line}", (Change(start, start, text),))


def _like(literal: str, number: int) -> str:
    return hex(number) if literal.lower().startswith("0x") else str(number)


def _in_source(place: Span, count: Count, outline: Outline) -> Iterator[Change]:
    statement = outline.statement_at(place)
    if not statement or not (call := _OPERAND.search(outline.text, statement.start, statement.end)):
        return
    start = end = call.end()
    while end < statement.end and outline.code[end] not in ",)":
        end = outline.closing(end) + 1 if outline.code[end] in "([" else end + 1
    operand = outline.code[start:end].rstrip()
    end = start + len(operand)
    literal = re.fullmatch(rf"({_NUMBER})[uU]?", operand)
    if literal and count.right is not None:
        yield Change(start, start + len(literal[1]), _like(literal[1], count.right))
        return
    if not literal and count.right in (None, count.given - 1):
        yield Change(start, end, f"({operand}) - 1" if re.search(r"[<>?&|^]", operand) else f"{operand} - 1")
    if outline.language == "opencl":
        waves = f"get_num_groups(0) * ((get_local_size(0) + {count.wave_size - 1}) / {count.wave_size})"
    else:
        waves = "gridDim.x * ((blockDim.x + warpSize - 1) / warpSize)"
    yield Change(start, end, f"{waves} - 1")


def _in_assembly(place: Span, count: Count, outline: Outline) -> Iterator[Change]:
    """Follows the moves back from the instruction's register to a constant."""
    start, end = outline.extent(place)
    register = re.search(r"\bv\d+\b", outline.text[start:end] or outline.text[start:])
    source = register[0] if register else ""
    moves = re.compile(r"^[^#;\n]*?\b[sv]_movk?_[bi]32(?:_e\d\d)?\s+(\w+)\s*,\s*(\w+)", re.MULTILINE | re.IGNORECASE)
    for move in reversed(list(moves.finditer(outline.text, 0, start))):
        if move[1] != source or count.right is None:
            continue
        if re.fullmatch(_NUMBER, source := move[2]):
            yield Change(*move.span(2), _like(source, count.right))
            return
