"""Hazards to findings. Each rule is a module, and its docstring is its manual."""

from __future__ import annotations

from typing import NamedTuple

from lanelint.model.spans import unknown_name
from lanelint.rules import (
    convergence_barrier,
    deadlock,
    divergent_barrier,
    early_wait,
    grid_residency,
    gws_count,
    gws_init,
    launch_size,
    missing_proxy_fence,
    missing_scoreboard_wait,
    missing_waitcnt,
    needless_atomic,
    occupancy_cliff,
    out_of_bounds,
    resource_limit,
    sync_mask,
    uninitialized_read,
    unsupported_atomic,
    unused_ignore,
)
from lanelint.rules.cuda_manuals import CUDA_MANUALS
from lanelint.rules.gathering import findings_for
from lanelint.rules.joining import distinct
from lanelint.rules.race_rule import NamedRule
from lanelint.rules.races import RACE_RULES

__all__ = ["RULES", "Rule", "check_rule_names", "distinct", "findings_for"]


class Rule(NamedTuple):
    name: str
    manual: str  # Markdown

    @property
    def summary(self) -> str:
        return self.manual.partition("\n")[0]

    @property
    def purpose(self) -> str:
        """The first paragraph of "What it does"."""
        return " ".join(self.manual.partition("## What it does\n")[2].partition("\n\n")[0].split())

    def for_cuda(self) -> Rule:
        """With a manual in the words of CUDA and HIP."""
        return self._replace(manual=CUDA_MANUALS.get(self.name, self.manual))


_MODULES: tuple[NamedRule, ...] = (
    *RACE_RULES,
    divergent_barrier,
    sync_mask,
    deadlock,
    missing_proxy_fence,
    out_of_bounds,
    uninitialized_read,
    gws_count,
    gws_init,
    grid_residency,
    missing_waitcnt,
    early_wait,
    missing_scoreboard_wait,
    convergence_barrier,
    launch_size,
    resource_limit,
    occupancy_cliff,
    unsupported_atomic,
    needless_atomic,
    unused_ignore,
)
RULES = {module.NAME: Rule(module.NAME, module.__doc__ or "") for module in _MODULES}


def check_rule_names(names: str) -> list[str]:
    """The names in a comma-separated list, if all are known."""
    listed = [name.strip() for name in names.split(",")]
    for name in listed:
        if name not in RULES:
            raise unknown_name("rule", name, RULES, "`lanelint rule` lists them")
    return listed
