"""Marks the loads and stores that together are a plain read-modify-write."""

from __future__ import annotations

from lanelint.model import ir


def mark_updates(kernel: ir.Kernel) -> None:
    _mark(kernel.body, {})


def _mark(body: list[ir.Statement], sources: dict[ir.Var, set[ir.Access]]) -> None:
    """`sources` holds the loads that each variable was computed from."""
    for statement in body:
        if isinstance(statement, ir.Load):
            sources |= {target: {statement.access} for target in statement.targets}
        elif isinstance(statement, ir.Assign):
            sources[statement.target] = _loads(sources, statement.value)
        elif isinstance(statement, ir.Store):
            for load in _loads(sources, *statement.values):
                if load.pointer == statement.access.pointer:
                    load.is_update = statement.access.is_update = True
        for nested in ir.bodies(statement):
            _mark(nested, sources)


def _loads(sources: dict[ir.Var, set[ir.Access]], *values: ir.Expr) -> set[ir.Access]:
    loads = {load for variable in ir.variables(*values) for load in sources.get(variable, ())}
    return loads if len(loads) <= _MOST_LOADS else set()


# A value that mixes more loads than this is no simple update, and tracking it would take quadratic time.
_MOST_LOADS = 64
