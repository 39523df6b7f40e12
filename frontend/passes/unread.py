"""Accounts for the code that could not be read."""

from __future__ import annotations

from lanelint.model import ir, walk
from lanelint.model.dataflow import reachable
from lanelint.model.spans import SourceError


def account_for_unread(kernel: ir.Kernel) -> None:
    """Each prevents a proof. Raises the cause if they leave nothing to check. Pointers must be resolved."""
    statements = list(walk.statements(kernel.body))
    kernel.unread = {each: each.unread for each in statements if isinstance(each, ir.Opaque) and each.unread}
    if not kernel.unread:
        return
    if not any(map(_can_be_checked, statements)):
        first = next(iter(kernel.unread.values()))
        raise SourceError(first.cause, first.origin)
    texts = dict.fromkeys(map(kernel.place_and_cause, kernel.unread))
    kernel.gaps[:0] = (ir.Gap(f"{place} was not checked: {cause}") for place, cause in texts)
    _drop_assertions_on_unknowns(kernel, statements)


def _can_be_checked(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Barrier):
        return True
    return any(
        memory.space is ir.Space.LOCAL or (memory.is_shared and access.mode.writes)
        for access in walk.accesses(statement)
        for memory in access.objects
    )


def _drop_assertions_on_unknowns(kernel: ir.Kernel, statements: list[ir.Statement]) -> None:
    """No inputs could be made to meet them."""
    flows: dict[object, list[object]] = {}
    for statement in statements:
        accesses = walk.accesses(statement)
        read_from = (memory for each in accesses if not each.mode.writes for memory in each.objects)
        written = [memory for each in accesses if each.mode.writes for memory in each.objects]
        for source in (*walk.variables(*walk.inputs(statement)), *read_from):
            flows.setdefault(source, []).extend([*walk.outputs(statement), *written])
    sources: list[object] = [target for each in kernel.unread for target in each.targets]
    sources += (memory for each in kernel.unread.values() for memory in each.objects)
    unknown = reachable(sources, lambda each: flows.get(each, ()))
    for body in [kernel.body, *(nested for each in statements for nested in walk.bodies(each))]:
        body[:] = [
            each
            for each in body
            if not isinstance(each, ir.Assume) or unknown.isdisjoint(walk.variables(each.condition))
        ]
