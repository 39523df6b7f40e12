"""Lowers an assertion, for every C front end."""

from __future__ import annotations

from collections.abc import Callable

from lanelint.frontend.lowering.builder import Builder
from lanelint.model import ir
from lanelint.model.spans import Site, SourceError


def lower_assertion(
    builder: Builder, kernel: ir.Kernel, condition: Callable[[], ir.Expr], text: str, site: Site, *, is_evaluated: bool
) -> None:
    """One that is compiled out touches no memory, so it counts only if its condition touches none either."""
    try:
        with builder.nested() as effects:
            holds = condition()
    except SourceError as error:
        if is_evaluated:
            kernel.gaps.append(ir.Gap("the assertion", site.span, f"cannot be read: {error.message}"))
        return
    if is_evaluated or not effects:
        builder.body += effects
        if holds != ir.Const(1, holds.type):
            builder.emit(ir.Assume(holds, text, site))
