"""Counts the batches of `cp.async` that a work-item has committed and waited for, as variables of the symbolic run."""

from __future__ import annotations

from collections.abc import Sequence

from lanelint.analysis.symbolic.evaluation import Environment
from lanelint.analysis.terms.nodes import Int, add, sub
from lanelint.model import ir, walk
from lanelint.model.scalars import POINTER

_ALL_MEMORY = ir.LOCAL_FENCE | ir.GLOBAL_FENCE


class Counts:
    def __init__(self, kernel: ir.Kernel) -> None:
        statements = list(walk.statements(kernel.body))
        copies = [each for each in statements if any(access.queue is ir.Queue.COPIES for access in walk.accesses(each))]
        # As pointers, they never wrap around.
        self.variables = tuple(ir.Var("", POINTER) for _ in range(3)) if copies else ()
        later = statements[statements.index(copies[0]) :] if copies else []
        looping = walk.statements([each for each in statements if isinstance(each, ir.Loop)] if copies else [])
        returns = (each for each in (*later, *looping) if isinstance(each, ir.Retire))
        self.gaps = [f"a thread may return on line {each.site.span.line} with a copy under way" for each in returns]

    def now(self, environment: Environment) -> list[Int]:
        return [environment[each] for each in self.variables]

    def follow(self, statement: ir.Simple, values: Sequence[Int], environment: Environment) -> None:
        """The latest wait may say less than an earlier one, which only costs a proof."""
        if not self.variables:
            return
        committed, finished, published = self.variables
        if isinstance(statement, ir.Batch) and statement.queue is ir.Queue.COPIES:
            if values:
                environment[finished] = sub(environment[committed], values[0])
            else:
                environment[committed] = add(environment[committed], 1)
        elif isinstance(statement, ir.Barrier) and statement.among is ir.Scope.GROUP and values[0] == _ALL_MEMORY:
            environment[published] = environment[finished]
