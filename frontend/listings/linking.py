"""Divides a file's instructions into routines, and joins each branch to its target."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelint.model.assembly import DATA, Instruction, Routine
from lanelint.model.spans import SourceError, Span

_LOCAL = re.compile(r"\.|\d|(?:L|BB|label_)[\da-fA-F_]+$")
_NEAREST = re.compile(r"(\d+)([bf])")  # such as 1b, the last label `1` before here
_PADDING = ("s_nop", "s_code_end", "s_sendmsg", DATA)
_WORD_BYTES = 4


class Mark(NamedTuple):
    """A label, or a directive that declares a routine."""

    name: str
    span: Span
    directive: str = ""


class Item(NamedTuple):
    content: Instruction | Mark | SourceError
    address: int | None = None


@dataclass
class _Draft:
    routine: Routine
    labels: dict[str, list[int]] = field(default_factory=dict)
    addresses: list[int | None] = field(default_factory=list)


def _target_address(branch: Instruction, address: int | None) -> int | None:
    """A listing gives a signed number of words from the next instruction."""
    words = branch.operands[-1].value
    if words is None or address is None:
        return None
    return address + _WORD_BYTES * (1 + (words + 0x8000) % 0x10000 - 0x8000)


def routines_in(items: Sequence[Item], fragment_name: str) -> list[Routine]:
    drafts = list(_drafts(items, fragment_name))
    for draft in drafts:
        try:
            _link(draft)
        except SourceError as error:
            draft.routine.error = draft.routine.error or error
    return [each.routine for each in drafts if each.routine.instructions or each.routine.error]


def _drafts(items: Sequence[Item], fragment_name: str) -> Iterator[_Draft]:
    marks = [each.content for each in items if isinstance(each.content, Mark)]
    declared, labelled = (
        {each.name: each for each in marks if each.directive},
        {each.name for each in marks if not each.directive},
    )
    branches = [
        (each.content, each.address)
        for each in items
        if isinstance(each.content, Instruction) and each.content.is_branch
    ]
    targets = {target for branch, at in branches for target in (branch.operands[-1].text, _target_address(branch, at))}
    draft: _Draft | None = None
    has_ended = True
    for position, (content, address) in enumerate(items):
        if isinstance(content, Mark):
            name, next_address = content.name, items[min(position + 1, len(items) - 1)].address
            is_target = name in targets or (next_address is not None and next_address in targets)
            is_entry = name in declared or (has_ended and not is_target and not _LOCAL.match(name))
            if name not in labelled if content.directive else is_entry:
                # CLRX may keep a kernel's header far from its label, and comments go with the header.
                header = declared.get(name)
                span = header.span if header and header.directive == ".kernel" else content.span
                yield (draft := _Draft(Routine(name, span, has_ids=True)))
            if draft is None:
                yield (draft := _Draft(Routine(fragment_name, content.span)))
            draft.labels.setdefault(name, []).append(len(draft.addresses))
            continue
        if draft is None:
            span = content.span if isinstance(content, SourceError) else content.site.span
            yield (draft := _Draft(Routine(fragment_name, span)))
        if isinstance(content, SourceError):
            draft.routine.error = draft.routine.error or content
        elif content.mnemonic != DATA or draft.addresses:
            draft.routine.instructions.append(content)
            draft.addresses.append(address)
            if content.mnemonic not in _PADDING:
                has_ended = content.ends or content.mnemonic == "s_branch"


def _link(draft: _Draft) -> None:
    routine, end = draft.routine, len(draft.routine.instructions)
    by_address = {address: at for at, address in reversed(list(enumerate(draft.addresses))) if address is not None}
    is_whole = routine.has_ids and any(each.ends for each in routine.instructions)
    for at, instruction in enumerate(routine.instructions):
        instruction.successors = (end if instruction.ends else at + 1,)
        if not instruction.is_branch:
            continue
        name, span = instruction.operands[-1].text, instruction.site.span
        address = _target_address(instruction, draft.addresses[at])
        target = _labelled(draft, name, at) if address is None else by_address.get(address)
        if target is None and is_whole:
            raise SourceError(f"the target `{name[:40]}` of this branch is not in `{routine.name}`", span)
        if target is None:
            routine.gaps.append(f"the branch on line {span.line} leaves the fragment")
        fallthrough = () if instruction.mnemonic == "s_branch" else instruction.successors
        instruction.successors = (*fallthrough, end if target is None else target)


def _labelled(draft: _Draft, name: str, branch: int) -> int | None:
    if not (nearest := _NEAREST.fullmatch(name)):
        return next(iter(draft.labels.get(name.strip("<>"), ())), None)
    places = draft.labels.get(nearest[1], [])
    at = bisect_right(places, branch) - (nearest[2] == "b")
    return places[at] if 0 <= at < len(places) else None
