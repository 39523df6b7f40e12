"""Turns plain read-modify-writes into atomics."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lanelint.model.findings import Collision
from lanelint.rules.fixes.outline import Change, Outline, Proposal, Statement

_OPERATIONS = {"+": "add", "-": "sub", "&": "and", "|": "or", "^": "xor", "min": "min", "max": "max"}
_PLACE = r"(?P<place>\(\*\s*\w+\)|\*?\s*\w+(?:\s*\[[^;=]*\]|\.\w+|->\w+)*?)"
_STEPS = [
    re.compile(rf"(?P<sign>[+-])(?P=sign)\s*{_PLACE}\s*;"),
    re.compile(rf"(?!\*){_PLACE}\s*(?P<sign>[+-])(?P=sign)\s*;"),
]
_UPDATES = [
    re.compile(rf"{_PLACE}\s*(?P<sign>[-+&|^])=\s*(?P<value>[^;]+?)\s*;"),
    # Only a product binds tightly enough to be the whole of the other operand.
    re.compile(
        rf"{_PLACE}\s*=\s*(?P=place)\s*(?P<sign>[-+&|^])\s*(?P<value>(?:[\w.\s*/%]|\[[^]]*\]|\([^()]*\))+?)\s*;"
    ),
    re.compile(rf"{_PLACE}\s*=\s*(?P<sign>min|max)\s*\(\s*(?P=place)\s*,\s*(?P<value>[^;(),]+?)\s*\)\s*;"),
]
_FRACTION = re.compile(r"\d\.|\.\d|\b(float|double)\b")
_FLOATS = r"(?:float|double|_*half)\d*"
_WIDE = r"u?long(?:\s+int)?|size_t|u?int64_t"
_UNSIGNED = r"unsigned(?:\s+int)?|uint|uint32_t"
# Subscripts, and operands that are cast to a 32-bit integer: their types do not reach the value's.
_SEALED = re.compile(r"\((?:u?int|unsigned(?: int)?)\)\s*(?:\w*\((?:[^()]|\([^()]*\))*\)|[\w.]+)|\[[^][]*\]")


def proposals(race: Collision, outline: Outline) -> Iterator[Proposal]:
    parties = race.first, race.second
    if not {each.kind for each in parties} <= {"update", "atomic"}:
        return
    places = [*(each.path[-1] for each in parties), *race.others]
    statements = sorted({each for each in map(outline.statement_at, places) if each}, key=lambda each: each.start)
    rewritten = {each: changes for each in statements if (changes := _rewritten(each, race.scalar, outline))}
    if lines := list(dict.fromkeys(str(outline.line_at(each.start)) for each in rewritten)):
        subject = f"updates on lines {', '.join(lines)}" if lines[1:] else f"update on line {lines[0]}"
        yield Proposal(f"make the {subject} atomic", tuple(each for changes in rewritten.values() for each in changes))


def _rewritten(statement: Statement, scalar: str, outline: Outline) -> tuple[Change, ...]:
    matches = (each.fullmatch(outline.code, statement.start, statement.end) for each in (*_STEPS, *_UPDATES))
    if not (match := next(filter(None, matches), None)):
        return ()
    operation, value, is_opencl = (
        _OPERATIONS[match["sign"]],
        match.groupdict().get("value"),
        outline.language == "opencl",
    )
    opening, closing = "", ")"
    if scalar in ("float32", "float64") and not is_opencl and operation in ("add", "sub"):
        opening, closing, operation = *(("-(", "))") if operation == "sub" else (opening, closing)), "add"
    elif scalar not in ("signed32", "unsigned32") or _is_converted(value or "", operation, scalar, statement, outline):
        return ()
    place = match["place"]
    if re.search(rf"(?<![\w.]){re.escape(place)}(?!\w)", value or ""):  # that read would stay outside the atomic
        return ()
    address = place.strip("()*\t ") if re.fullmatch(r"\(?\*\s*\w+\)?", place) else f"&{place}"
    name = f"atomic_{operation}" if is_opencl else f"atomic{operation.title()}"
    if value:  # it stays where it is, with any comment inside it
        start, end = match.span("value")
        return Change(statement.start, start, f"{name}({address}, {opening}"), Change(end, statement.end - 1, closing)
    step = f"atomic_{'inc' if operation == 'add' else 'dec'}({address})"
    return (
        Change(statement.start, statement.end - 1, step if is_opencl else f"{name}({address}, {opening}1{closing}"),
    )


def _is_converted(value: str, operation: str, scalar: str, statement: Statement, outline: Outline) -> bool:
    """An atomic converts its operand before it computes, and the statement after, so their results may differ."""
    types = [_FLOATS]
    if operation in ("min", "max"):
        types += [_WIDE, _UNSIGNED] if scalar == "signed32" else [_WIDE]
    value = _SEALED.sub(" ", value)
    *_, body = statement.lineage()
    head = max(outline.code.rfind(each, 0, body.start) for each in ";}") + 1
    scope = outline.code[head : statement.start]
    filler = r"[\s*&]|\b(?:const|volatile|_*restrict_*)\b|\b\w+(?:\s*=[^,;()]*)?,"
    declarations = (
        rf"\b(?:{'|'.join(types)})\b(?:{filler})+{name}\b" for name in re.findall(r"(?<![\w.])[A-Za-z_]\w*", value)
    )
    return bool(_FRACTION.search(value)) or any(re.search(each, scope) for each in declarations)
