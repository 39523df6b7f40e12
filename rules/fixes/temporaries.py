"""Splits a statement that reads what other work-items write in it, as in a scan: read, wait, then write."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from lanelint.model.findings import Collision
from lanelint.rules.fixes.branches import is_stable
from lanelint.rules.fixes.outline import Change, Outline, Proposal, Statement
from lanelint.rules.fixes.types import Types, is_built_in

_SUBSCRIPTED = re.compile(r"(\w+)\s*\[.*\]", re.DOTALL)
_CONDITIONAL = re.compile(r"\?|&&|\|\||\+\+|--")


def proposals(race: Collision, call: str, outline: Outline, types: Callable[[], Types]) -> Iterator[Proposal]:
    reads = [each.path[-1] for each in (race.first, race.second) if each.kind == "read"]
    statement, other = (outline.statement_at(each.path[-1]) for each in (race.first, race.second))
    if not reads or not statement or statement is not other or statement.kind != "simple":
        return
    start, end = outline.extent(reads[0])
    whole, guard = _with_its_guard(statement, outline)
    read = _SUBSCRIPTED.fullmatch(outline.code, start, end)
    if not read or _CONDITIONAL.search(outline.code_of(statement)) or not is_stable(guard, ""):
        return
    name = types().unused_name(f"{read[1]}_read")
    if not whole.parent or not (steps := _reading(name, read[0], guard, types().name_at(reads[0]), outline.language)):
        return
    steps.append(f"{call};")
    # A declaration cannot be a body or follow a label, and no jump may pass it.
    if whole.parent.kind == "block" and not outline.has_labels(whole.parent):
        opening = outline.before(whole, outline.separator(whole).join(steps))
    else:
        opening = outline.enclosed(whole, steps)
    title = f"read `{read[0]}` first, then wait at {call} before line {reads[0].line}"
    yield Proposal(title, (*opening, Change(start, end, name)))


def _with_its_guard(statement: Statement, outline: Outline) -> tuple[Statement, str]:
    """The `if` that holds nothing but the statement, and its condition; or else the statement."""
    body = statement
    if statement.parent and statement.parent.kind == "block" and len(statement.parent.children) == 1:
        body = statement.parent
    if body.parent and body.parent.kind == "if" and len(body.parent.children) == 1:
        return body.parent, outline.code[slice(*body.parent.condition)]
    return statement, ""


def _reading(name: str, read: str, guard: str, type_name: str | None, language: str) -> list[str]:
    """The statements that declare the variable and read into it. None can where the type has no name."""
    if not type_name and language != "opencl":
        # A unary plus drops the reference. It only widens, and is an error for what is no number.
        type_name = f"decltype(+{read})" if guard else "auto"
    if not type_name:
        return []
    if not guard:
        return [f"{type_name} {name} = {read};"]
    initializer = " = 0" if is_built_in(type_name) else ""
    return [f"{type_name} {name}{initializer};", f"if ({guard}) {name} = {read};"]
