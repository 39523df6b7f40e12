"""OpenCL C's built-in functions, each expanded into the IR's own operations."""

from __future__ import annotations

import importlib
import re
from functools import cache

from lanelint.frontend.builtins.amd_catalogue import PREFIX, signatures
from lanelint.frontend.builtins.common import Builtin

# The usual ones come first, and the others are loaded only for a name that those lack.
_FAMILIES = (
    ("work_items", "synchronization", "numbers", "atomics"),
    ("conversions", "images", "sub_groups", "intel", "amd", "amd_memory", "amd_registers"),
)


@cache
def _tables(families: tuple[str, ...]) -> tuple[dict[str, Builtin], list[tuple[str, Builtin]]]:
    """A family's keys are names joined by `|`, or regular expressions, which have a group."""
    entries = [entry for name in families for entry in importlib.import_module(f"{__name__}.{name}").BUILTINS.items()]
    by_name = {name: builtin for names, builtin in entries if "(" not in names for name in names.split("|")}
    return by_name, [(pattern, builtin) for pattern, builtin in entries if "(" in pattern]


def find_builtin(name: str) -> Builtin | None:
    if name.startswith(PREFIX):
        from lanelint.frontend.builtins.amd_registers import UNMODELLED

        if name not in signatures():
            return None
        if unmodelled := UNMODELLED.get(signatures()[name].kind):
            return unmodelled
    for by_name, by_pattern in map(_tables, _FAMILIES):
        if found := by_name.get(name) or next((each for text, each in by_pattern if re.fullmatch(text, name)), None):
            return found
    return None
