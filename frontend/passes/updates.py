"""Marks the loads and stores that together are a plain read-modify-write."""

from __future__ import annotations

from lanelint.model import ir, walk


def mark_updates(kernel: ir.Kernel) -> None:
    sources: dict[ir.Var, set[ir.Access]] = {}  # the loads that each variable was computed from
    times: dict[ir.Var | ir.Access, int] = {}  # of each load, and of each variable's last change
    for time, statement in enumerate(walk.statements(kernel.body)):
        times |= dict.fromkeys(walk.outputs(statement), time)
        if isinstance(statement, ir.Load):
            times[statement.access] = time
            sources |= {target: {statement.access} for target in statement.targets}
        elif isinstance(statement, ir.Assign):
            sources[statement.target] = _loads(sources, statement.value)
        elif isinstance(statement, ir.Store):
            pointer = statement.access.pointer
            moved = max((times.get(variable, -1) for variable in walk.variables(pointer)), default=-1)
            for load in _loads(sources, *statement.values):
                if load.pointer == pointer and times[load] > moved:
                    load.is_update = statement.access.is_update = True


def _loads(sources: dict[ir.Var, set[ir.Access]], *values: ir.Expr) -> set[ir.Access]:
    loads = {load for variable in walk.variables(*values) for load in sources.get(variable, ())}
    return loads if len(loads) <= _MOST_LOADS else set()


# A value that mixes more loads than this is no simple update, and tracking it would take quadratic time.
_MOST_LOADS = 64
