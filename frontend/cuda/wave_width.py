"""Whether a HIP kernel runs on waves of either width, or is only right for one."""

from __future__ import annotations

import re
from collections.abc import Iterable

from lanelint.frontend.source.text import without_comments
from lanelint.model import ir, walk
from lanelint.model.scalars import ULONG

_NAMES = ("warpSize", "C10_WARP_SIZE", "HIPCUB_WARP_THREADS", "HIPCUB_DEVICE_WARP_THREADS")
# The prelude lays these out for the width at which the file is read.
FIXED_WORDS = frozenset(
    ("__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__", "hipcub", "cub", "rocwmma", "mma_sync", "tiled_partition")
)
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:.*\\\n)*.*)", re.MULTILINE)
_CONSTANT_WORDS = re.compile(r"\b(constexpr|consteval|__shared__|using|typedef|enum|static_assert|case)\b")


def constant_uses(texts: Iterable[str]) -> set[str]:
    """`warpSize` and the macros for it, if the compiler may have to evaluate one. Otherwise nothing."""
    code = "\n".join(without_comments(each) for each in texts)
    names = set(_NAMES)
    if not any(each in code for each in names):
        return set()
    macros = [(name, set(re.findall(r"\w+", body))) for name, body in _DEFINE.findall(code)]
    while more := {name for name, words in macros if words & names} - names:
        names |= more
    name = rf"(?<![\w.])(?:{'|'.join(names)})\b"
    in_template_arguments = rf"\w<[\w\s,:*/+-]*{name}[\w\s,:*/+-]*>"
    in_array_bound = rf"\b(?!return|else)\w+\s+\w+\s*(\[[^\]]*\]\s*)*\[[^\]]*{name}"
    for statement in re.split("[;}]", _DEFINE.sub("", code)):
        if not re.search(name, statement):
            continue
        last = statement.rpartition("{")[2]
        is_constant = re.search(r"\bconst\b", last) and not re.search(r"Idx|Dim|Id\b", last)
        if is_constant or _CONSTANT_WORDS.search(statement):
            return names
        if re.search(f"{in_template_arguments}|{in_array_bound}", statement):
            return names
    return set()


def stores_whole_ballot(kernel: ir.Kernel) -> bool:
    """Whether all 64 bits of a vote go to memory."""
    ballots: set[ir.Expr] = set()
    for statement in walk.statements(kernel.body):
        if isinstance(statement, ir.Collective):
            if statement.among is ir.Scope.WAVE and statement.operation == "or" and statement.target.type is ULONG:
                ballots.add(statement.target)
        elif isinstance(statement, ir.Assign) and _holds_one(statement.value, ballots):
            ballots.add(statement.target)
        elif isinstance(statement, ir.Store) and any(_holds_one(each, ballots) for each in statement.values):
            return True
    return False


def _holds_one(value: ir.Expr, ballots: set[ir.Expr]) -> bool:
    if isinstance(value, ir.Apply):
        keeps_bits = value.operation in ("and", "convert") and value.type.size == ULONG.size
        return keeps_bits and _holds_one(value.operands[0], ballots)
    return isinstance(value, ir.Var) and value in ballots
