"""The catalogue. Each module here is one clause, and is found by being here."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from functools import cache

from lanelint.analysis.contract.clause import Clause

_INTRODUCTION = """\
# Assumptions

What is not declared, and cannot be read from the source or its host code, is left to the kernel's *contract*: what its
caller is assumed to do. A contract is made of the clauses on this page.

- A proof prints the assumptions that it needed. Most of those texts work as a flag or after `--assume`.
- No clause contradicts a fact, and a kernel's clauses hold together.
- A guard is a belief. Whoever wrote `if (lid < 128)` or `if (gid >= n) return` expects both outcomes, so no clause may
  make one impossible.
- A fault that a replay showed is dropped only for a clean replay that meets the clauses and covers as much code, or if
  it is itself what a clause rules out. `--notes` shows it, with the clause. If the budget runs out first, the fault is
  *undecided*: the kernel is `tested`, and its reason says so.

`--strict` keeps only the last clause, and reports any input that the replay can break the kernel with.
"""


@cache
def catalogue(*, strict: bool = False) -> tuple[Clause, ...]:
    modules = (importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    clauses = sorted((each.CLAUSE for each in modules), key=lambda each: each.rank)
    return tuple(each for each in clauses if each.holds_under_strict or not strict)


def manual() -> str:
    """The page on assumptions, in Markdown."""
    texts = (sys.modules[type(each).__module__].__doc__ or "" for each in catalogue())
    return "\n".join([_INTRODUCTION, *(f"## {each}" for each in texts)])
