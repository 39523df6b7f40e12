"""The statements that make up a plain read-modify-write."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lanelint.model import ir, walk


class Update(NamedTuple):
    load: ir.Load
    steps: list[ir.Statement]  # those between the two that use the old value
    store: ir.Store

    @property
    def statements(self) -> list[ir.Statement]:
        return [self.load, *self.steps, self.store]

    def expressions(self) -> Iterator[ir.Expr]:
        """Those that are computed from the old value."""
        statements = list(walk.statements(self.statements))
        derived = {target for each in statements for target in walk.outputs(each)}
        for expression in walk.subexpressions(*(value for each in statements for value in walk.inputs(each))):
            if not derived.isdisjoint(walk.variables(expression)):
                yield expression


def update_ending_at(body: list[ir.Statement], end: int) -> Update | None:
    """None unless `body[end]` stores what was computed from a load of the same place in `body`."""
    store = body[end]
    if not isinstance(store, ir.Store) or not store.access.is_update:
        return None
    for start in reversed(range(end)):
        load = body[start]
        if isinstance(load, ir.Load) and load.access in store.access.old_values:
            changed = {target for each in walk.statements(body[start:end]) for target in walk.outputs(each)}
            if not changed.isdisjoint(walk.variables(load.access.pointer)):
                return None  # the load cannot be moved to the store
            return Update(load, _users(set(load.targets), body[start + 1 : end]), store)
    return None


def _users(derived: set[ir.Var], body: list[ir.Statement]) -> list[ir.Statement]:
    users = []
    for statement in body:
        inner = list(walk.statements([statement]))
        if any(not derived.isdisjoint(walk.variables(*walk.inputs(each))) for each in inner):
            users.append(statement)
            derived.update(target for each in inner for target in walk.outputs(each))
    return users
