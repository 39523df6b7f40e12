"""OpenCL C's built-in functions, each expanded into the IR's own operations."""

from __future__ import annotations

import re

from lanelint.frontend.builtins import (
    amd,
    amd_memory,
    amd_registers,
    atomics,
    conversions,
    images,
    intel,
    numbers,
    sub_groups,
    synchronization,
    work_items,
)
from lanelint.frontend.builtins.amd_catalogue import PREFIX, signatures
from lanelint.frontend.builtins.common import Builtin

_FAMILIES = (
    work_items,
    synchronization,
    numbers,
    conversions,
    atomics,
    images,
    sub_groups,
    intel,
    amd,
    amd_memory,
    amd_registers,
)
# A family's keys are names joined by `|`, or regular expressions, which have a group.
_ENTRIES = [entry for family in _FAMILIES for entry in family.BUILTINS.items()]
_BY_NAME = {name: builtin for names, builtin in _ENTRIES if "(" not in names for name in names.split("|")}
_BY_PATTERN = [(pattern, builtin) for pattern, builtin in _ENTRIES if "(" in pattern]


def find_builtin(name: str) -> Builtin | None:
    if name.startswith(PREFIX):
        if name not in signatures():
            return None
        if unmodelled := amd_registers.UNMODELLED.get(signatures()[name].kind):
            return unmodelled
    return _BY_NAME.get(name) or next((each for pattern, each in _BY_PATTERN if re.fullmatch(pattern, name)), None)
