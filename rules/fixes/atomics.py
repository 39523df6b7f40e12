"""Turns plain read-modify-writes into atomics."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from lanelint.model import ir
from lanelint.model.findings import Collision
from lanelint.model.scalars import BOOL, DOUBLE, FLOAT, INT, POINTER, UINT
from lanelint.model.updates import Update
from lanelint.rules.fixes.outline import Change, Outline, Proposal, Statement
from lanelint.rules.fixes.types import Types, is_built_in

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
_LITERAL = re.compile(r"[\d.]+[fF]?")
_SUBSCRIPT = re.compile(r"\[[^][]*\]")
_ORDERINGS = ("min", "max")


def proposals(race: Collision, outline: Outline, types: Callable[[], Types]) -> Iterator[Proposal]:
    parties = race.first, race.second
    if not {each.kind for each in parties} <= {"update", "atomic"}:
        return
    places = [*(each.path[-1] for each in parties), *race.others]
    statements = sorted({each for each in map(outline.statement_at, places) if each}, key=lambda each: each.start)
    rewritten = {each: changes for each in statements if (changes := _rewritten(each, outline, types()))}
    if lines := list(dict.fromkeys(str(outline.line_at(each.start)) for each in rewritten)):
        subject = f"updates on lines {', '.join(lines)}" if lines[1:] else f"update on line {lines[0]}"
        yield Proposal(f"make the {subject} atomic", tuple(each for changes in rewritten.values() for each in changes))


def _rewritten(statement: Statement, outline: Outline, types: Types) -> tuple[Change, ...]:
    matches = (each.fullmatch(outline.code, statement.start, statement.end) for each in (*_STEPS, *_UPDATES))
    if not (match := next(filter(None, matches), None)):
        return ()
    place, operation, value = match["place"], _OPERATIONS[match["sign"]], match.groupdict().get("value", "")
    is_opencl, found = outline.language == "opencl", types.updates_at(outline.span(*match.span("place")))
    updates = [each for each in found if each and _has_atomic(each, operation, is_opencl=is_opencl)]
    if not updates or len(updates) < len(found) or _rests_on_guesses(updates[0], value, types):
        return ()
    if re.search(rf"(?<![\w.]){re.escape(place)}(?!\w)", value):  # that read would stay outside the atomic
        return ()
    opening, closing = "", ")"
    if operation == "sub" and any(each.store.access.type.is_float for each in updates):  # floats have no atomicSub
        # Negated in its own type, an unsigned operand would wrap around.
        needs_cast = value and not _LITERAL.fullmatch(value) and any(map(_may_convert, updates))
        type_name = types.name_at(updates[0].store.access.site.span) or f"decltype(+{place})"
        operation, opening, closing = "add", f"-({type_name})(" if needs_cast else "-(", "))"
    address = place.strip("()*\t ") if re.fullmatch(r"\(?\*\s*\w+\)?", place) else f"&{place}"
    name = f"atomic_{operation}" if is_opencl else f"atomic{operation.title()}"
    if value:  # it stays where it is, with any comment inside it
        start, end = match.span("value")
        return Change(statement.start, start, f"{name}({address}, {opening}"), Change(end, statement.end - 1, closing)
    step = f"atomic_{'inc' if operation == 'add' else 'dec'}({address})"
    return (
        Change(statement.start, statement.end - 1, step if is_opencl else f"{name}({address}, {opening}1{closing}"),
    )


def _has_atomic(update: Update, operation: str, *, is_opencl: bool) -> bool:
    """An atomic converts its operand and then computes, while the statement computes and then converts."""
    access = update.store.access
    if access.count != 1 or (access.volatile and not is_opencl) or any(map(_is_packed, access.objects)):
        return False
    computed_in = {each.type for each in update.expressions()} - {BOOL, POINTER}
    if access.type in (FLOAT, DOUBLE):
        return not is_opencl and operation in ("add", "sub") and computed_in == {access.type}
    if access.type not in (INT, UINT):
        return False
    if operation in _ORDERINGS:
        return computed_in == {access.type}
    return all(each.is_integer for each in computed_in)  # the low bits of the result depend on no others


def _is_packed(memory: ir.MemoryObject) -> bool:
    """An atomic needs an aligned address."""
    return any(leaf.offset % leaf.type.size or memory.stride % leaf.type.size for leaf in memory.leaves)


def _operands(update: Update) -> list[ir.Expr]:
    """What is added to the old value, or taken from it."""
    steps = (each for each in update.expressions() if isinstance(each, ir.Apply) and each.operation in ("add", "sub"))
    return [each.operands[1] for each in steps]


def _may_convert(update: Update) -> bool:
    """A constant was converted when it was folded."""
    return any(
        isinstance(each, ir.Const) or (isinstance(each, ir.Apply) and each.operation == "convert")
        for each in _operands(update)
    )


def _rests_on_guesses(update: Update, value: str, types: Types) -> bool:
    """Where types were guessed, only a count in a built-in type is sure to be what it seems."""
    if types.mention_undefined(_SUBSCRIPT.sub("", value)):
        return True
    is_count = not value or value.isdecimal()
    return types.are_guessed and not (is_count and is_built_in(types.name_at(update.store.access.site.span) or ""))
