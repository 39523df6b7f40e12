"""Moves a barrier out of a branch that only some work-items take, and keeps the work around it guarded."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from lanelint.model.spans import Span
from lanelint.rules.fixes.outline import Change, Outline, Proposal, Statement

_BARRIER = re.compile(
    r"(?:(?:work_group_)?barrier\s*\([A-Za-z_|,\s]*\)|__syncthreads\s*\(\s*\)|(__syncwarp)\s*\(.*\))\s*;"
)
_JUMP = re.compile(r"\b(return|break|continue|goto)\b")
_DECLARATION = re.compile(r"(?!return\b|else\b|goto\b)[\w:]+(?:<[^;]*>)?[\s*&]+[\w\[][^;]*;")
# Memory, a call other than for an id or size, or an assignment.
_EFFECT = re.compile(r"\[|->|(?:^|[^\w)\s])\s*\*|\b(?!get_\w+\s*\()\w+\s*\(|\+\+|--|(?<![=!<>])=(?!=)|[<>]{2}=")


def is_stable(condition: str, code: str) -> bool:
    """Whether testing the condition again after `code` surely gives the same answer."""
    if _EFFECT.search(condition):
        return False
    names = "|".join(re.findall(r"(?<![\w.])(?!get_)[A-Za-z_]\w*", condition)) or "(?!)"
    changed = rf"\b(?:{names})\b(?:\.\w+)*\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:&|\+\+|--)\s*(?:{names})\b"
    return not re.search(rf"{changed}|(?:\w\s*\(|,)\s*(?:{names})\s*[,)]", code)  # the last may pass a reference


def _is_aliased(condition: str, barrier: Statement, outline: Outline) -> bool:
    """Whether a pointer or a reference could change what the condition reads, without naming it."""
    *_, body = barrier.lineage()
    names = "|".join(re.findall(r"(?<![\w.])[A-Za-z_]\w*", condition)) or "(?!)"
    alias = rf"[=(,]\s*&\s*(?:{names})\b|(?<!&)&\s*\w+\s*=\s*(?:{names})\s*[;,]"
    return bool(re.search(alias, outline.code[body.start : barrier.start]))


def proposals(barrier: Span, outline: Outline) -> Iterator[Proposal]:
    statement = outline.statement_at(barrier)
    if not statement or not (match := _BARRIER.fullmatch(outline.code_of(statement))):
        return
    call = "__syncwarp();" if match[1] else match[0]
    if changes := _out_of_branch(statement, call, outline):
        yield Proposal(f"move {call[:-1]} out of the branch on line {barrier.line}", changes)
    if changes := _before_return(statement, outline):
        yield Proposal(f"return only after the barrier on line {barrier.line}, and guard the work before it", changes)


def _text(statements: Sequence[Statement], outline: Outline) -> str:
    return " ".join(map(outline.code_of, statements))


def _around(barrier: Statement) -> tuple[list[Statement], list[Statement]]:
    siblings = barrier.parent.children if barrier.parent else [barrier]
    return siblings[: siblings.index(barrier)], siblings[siblings.index(barrier) + 1 :]


def _can_part(barrier: Statement, condition: str, outline: Outline) -> bool:
    """Whether the branch can end at the barrier and start again after it."""
    before, after = _around(barrier)
    declarations = [code for code in map(outline.code_of, before) if _DECLARATION.fullmatch(code)]
    declared = {name for code in declarations for name in re.findall(r"(\w+)\s*(?:\[[^]]*\]\s*)*[=,;({]", code)}
    if _JUMP.search(_text(before, outline)):
        return False
    used = set(re.findall(r"\w+", _text(after, outline)))
    is_same = is_stable(condition, _text(before, outline)) and not _is_aliased(condition, barrier, outline)
    return not after or (is_same and not declared & used)


def _out_of_branch(barrier: Statement, call: str, outline: Outline) -> tuple[Change, ...]:
    block = barrier.parent
    if block and block.kind == "if" and len(block.children) == 1:
        is_pure = is_stable(outline.code[slice(*block.condition)], "")
        return (Change(block.start, block.end, call),) * is_pure
    branch = block and block.parent
    if not block or not branch or branch.kind != "if" or not branch.parent or branch.parent.kind != "block":
        return ()
    condition = outline.code[slice(*branch.condition)].strip()
    twins = [
        each
        for arm in branch.children
        if arm.kind == "block"
        for each in [each for each in arm.children if outline.code_of(each) == outline.code_of(barrier)][:1]
    ]
    if barrier not in twins or not all(_can_part(each, condition, outline) for each in twins):
        return ()
    removals = tuple(map(outline.removal, twins))
    if not any(_around(each)[1] for each in twins):
        return (*removals, *outline.after(branch, call))
    if not any(_around(each)[0] for each in twins) and is_stable(condition, ""):
        return (*outline.before(branch, call), *removals)
    if len(twins) != len(branch.children):
        return ()
    outer, last = outline.separator(branch), twins[-1]
    start = len(outline.text[: last.start].rstrip(" \t").removesuffix("\n"))
    closing = outer if outline.separator(last) != " " else " "
    restart = f"{closing}}}{outer}{call}{outer}if ({condition}) {{"
    if len(twins) == 1:
        return (Change(start, last.end, restart),)
    first_end = branch.children[0].end - 1
    moved = outline.text[twins[0].end : first_end]
    cut = Change(len(outline.text[: twins[0].start].rstrip()), first_end, outer)
    if not _around(last)[0]:  # so that no empty `else` is left
        start, restart = first_end + 1, restart.removeprefix(f"{closing}}}")
    return cut, Change(start, last.end, f"{restart}{moved}}} else {{")


def _before_return(barrier: Statement, outline: Outline) -> tuple[Change, ...]:
    before, _ = _around(barrier)
    exits = [each for each in before if _JUMP.search(outline.code_of(each))]
    if len(exits) != 1 or exits[0].kind != "if" or len(exits[0].children) > 1:
        return ()
    (leaving,), changes = exits, [outline.removal(exits[0])]
    condition, work = outline.code[slice(*leaving.condition)].strip(), before[before.index(leaving) + 1 :]
    if re.sub(r"[\s{}]", "", outline.code_of(leaving.children[0])) != "return;":
        return ()
    for each in work:
        code = outline.code_of(each)
        if _DECLARATION.fullmatch(code):  # it cannot be guarded, so it must be harmless
            if _EFFECT.search(value := code.partition("=")[2]) or re.search("[/%]", value):
                return ()
        elif not _BARRIER.fullmatch(code):
            changes.append(Change(each.start, each.start, f"if (!({condition})) "))
    has_pragma = "#" in outline.text[leaving.end : barrier.start]  # a guard would part it from its loop
    is_sound = not has_pragma and is_stable(condition, _text(work, outline))
    is_sound &= not _is_aliased(condition, barrier, outline)
    return (*changes, *outline.after(barrier, f"if ({condition}) return;")) * is_sound
