"""Orders two racing accesses: by a wider barrier, a new one, a fence or an earlier wait."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from lanelint.model.findings import Collision, Finding
from lanelint.model.spans import Span
from lanelint.rules import lockstep_assumption
from lanelint.rules.fixes import temporaries
from lanelint.rules.fixes.outline import Change, Outline, Proposal, Statement
from lanelint.rules.fixes.types import Types

_FLAGGED = re.compile(
    r"(barrier|work_group_barrier|sub_group_barrier|(?:read_|write_)?mem_fence)\s*\(\s*([^,;]*?)\s*[,)]"
)
_WEAKER = re.compile(
    r"(__threadfence(?:_block)?|__syncwarp|atomic_work_item_fence|(?:\w+(?:\.|::))*sync)\s*\([^;]*\)(?=\s*;\Z)"
)
_SUBSCRIPTED = re.compile(r"(\w+)\s*\[.*\]", re.DOTALL)


def proposals(finding: Finding, race: Collision, outline: Outline, types: Callable[[], Types]) -> Iterator[Proposal]:
    if race.first.group != race.second.group:
        yield from _handshake(race, outline)
        return
    if race.first.kind == "copy":
        yield from _earlier_wait(race, outline)
        return
    if _are_two_arrays_in_one_place(race, outline):
        return
    calls = [f"barrier(CLK_{race.space.upper()}_MEM_FENCE)" if outline.language == "opencl" else "__syncthreads()"]
    if finding.rule == lockstep_assumption.NAME and outline.language == "cuda":
        calls.insert(0, "__syncwarp()")
    if race.between and (statement := outline.statement_at(race.between)):
        yield from _strengthened(statement, calls[0], race.space, outline)
    for call in calls:
        yield from _inserted(race, call, outline)
        yield from temporaries.proposals(race, call, outline, types)


def _are_two_arrays_in_one_place(race: Collision, outline: Outline) -> bool:
    """Then one overwrites the other, and a barrier would only make that certain."""
    parties = race.first, race.second
    texts = (outline.code[slice(*outline.extent(each.path[-1]))] for each in parties)
    names = {match[1] for text in texts if (match := _SUBSCRIPTED.match(text))}
    return race.is_dynamic and len(names) > 1 and all(each.kind == "write" for each in parties)


def _strengthened(statement: Statement, call: str, space: str, outline: Outline) -> Iterator[Proposal]:
    line, flag = outline.line_at(statement.start), f"CLK_{space.upper()}_MEM_FENCE"
    if match := _FLAGGED.match(outline.code, statement.start, statement.end):
        name, flags = match.groups()
        wider = flags if flag in flags else flag if flags == "0" else f"{flags} | {flag}"
        if name in ("barrier", "work_group_barrier"):
            yield Proposal(f"add {flag} to the flags on line {line}", (Change(*match.span(2), wider),))
        elif match[0].endswith(")"):
            changes = Change(*match.span(1), "barrier"), Change(*match.span(2), wider)
            yield Proposal(f"use barrier({wider}) on line {line}", changes)
    elif match := _WEAKER.match(outline.code, statement.start, statement.end):
        yield Proposal(f"use {call} on line {line}", (Change(*match.span(), call),))


def _levels(race: Collision) -> list[tuple[Span, Span]]:
    """The two places in each function that both accesses are reached through, innermost first."""
    levels = []
    for pair in zip(race.first.path, race.second.path, strict=False):
        levels.append(pair)
        if pair[0] != pair[1]:
            break
    return levels[::-1]


def _siblings(race: Collision, outline: Outline) -> tuple[Statement, Statement] | None:
    """The two statements of one block that hold the accesses."""
    first, second = map(outline.statement_at, _levels(race)[0])
    for one in first.lineage() if first and second else ():
        for other in second.lineage() if second else ():
            if one is not other and one.parent and one.parent is other.parent and one.parent.kind == "block":
                return one, other
    return None


def _inserted(race: Collision, call: str, outline: Outline) -> Iterator[Proposal]:
    between, at_loop_ends = [], []
    if pair := _siblings(race, outline):
        early, late = sorted(pair, key=lambda each: each.start)
        between = [outline.before(late, f"{call};"), outline.after(early, f"{call};")]
    for first, second in _levels(race):
        one, other = outline.statement_at(first), outline.statement_at(second)
        for loop in one.lineage() if one and other else ():
            if loop.kind == "loop" and other and loop in other.lineage():
                body = loop.children[0]
                statements = body.children if body.kind == "block" else [body]
                if body.kind == "block" and re.search(r"\bcontinue\b", outline.code_of(body)):
                    at_loop_ends.append(outline.before(statements[0], f"{call};"))
                elif statements:
                    at_loop_ends.append(outline.after(statements[-1], f"{call};"))
    is_across_trips = race.first.trips[:1] != race.second.trips[:1] or not pair or pair[0].start > pair[1].start
    places = at_loop_ends + between if is_across_trips else between + at_loop_ends
    for changes in () if race.is_same_instant else dict.fromkeys(places):
        yield Proposal(f"insert {call} {_where(changes[-1], outline)}", changes)


def _where(change: Change, outline: Outline) -> str:
    return f"{'after' if change.text.startswith(chr(10)) else 'on'} line {outline.line_at(change.start)}"


def _earlier_wait(race: Collision, outline: Outline) -> Iterator[Proposal]:
    pair = _siblings(race, outline)
    for wait in pair[1].parent.children if pair and pair[1].parent else ():
        if pair and wait.start > pair[1].start and outline.code_of(wait).startswith("wait_group_events"):
            changes = *outline.before(pair[1], outline.code_of(wait)), outline.removal(wait)
            yield Proposal(f"move wait_group_events before line {outline.line_at(pair[1].start)}", changes)


def _handshake(race: Collision, outline: Outline) -> Iterator[Proposal]:
    """No barrier spans groups, but where an atomic already passes the data on, only fences are missing."""
    if outline.language == "opencl":
        return
    narrow = race.between and outline.statement_at(race.between)
    if narrow and outline.code_of(narrow).startswith("__threadfence_block"):
        change = Change(narrow.start, narrow.start + len("__threadfence_block"), "__threadfence")
        yield Proposal(f"use __threadfence() on line {outline.line_at(narrow.start)}", (change,))
    elif (pair := _siblings(race, outline)) and (reader := outline.statement_at(_levels(race)[0][1])):
        reader = next(each for each in reader.lineage() if each.parent and each.parent.kind == "block")
        if "atomic" in outline.code[pair[0].end : reader.start]:
            changes = *outline.after(pair[0], "__threadfence();"), *outline.before(reader, "__threadfence();")
            lines = f"after line {outline.line_at(pair[0].end)} and before line {outline.line_at(reader.start)}"
            yield Proposal(f"insert __threadfence() {lines}", changes)
