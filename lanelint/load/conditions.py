"""Conditions on a kernel's arguments and launch, from their text. An empty OpenCL kernel reads them in any language."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from lanelint.config.options import Facts
from lanelint.frontend.source.options import SourceOptions
from lanelint.model import ir, walk
from lanelint.model.assumptions import BY_HOST
from lanelint.model.spans import Site

_CUDA_SIZES = {"blockDim": "get_local_size", "gridDim": "get_num_groups"}
_LOCAL_SIZE = frozenset(("blockDim", "get_local_size"))
_GRID = frozenset(("gridDim", "get_num_groups", "get_global_size"))


def lowered_conditions(kernel: ir.Kernel, texts: Sequence[str], optional: Collection[str]) -> list[ir.Statement]:
    if not texts:
        return []
    from lanelint.frontend.opencl.lowering import lower_kernel  # most CUDA files have no other use for it
    from lanelint.frontend.opencl.unit import parse_unit

    parameters = ", ".join(
        f"{each.type} {each.name}"
        for each in kernel.arguments
        if each.name.isidentifier() and each.type.kind != "pointer"
    )
    unit = parse_unit(kernel.span.file, f"kernel void assumptions({parameters}) {{}}", SourceOptions())
    spelt = {
        re.sub(
            r"\b(blockDim|gridDim)\.([xyz])\b", lambda match: f"{_CUDA_SIZES[match[1]]}({'xyz'.index(match[2])})", text
        ): text
        for text in texts
    }
    body = lower_kernel(
        unit, unit.kernels[0], list(spelt), {}, [each for each in spelt if spelt[each] in optional]
    ).body
    for each in body:
        if isinstance(each, ir.Assume):
            each.text, each.site = spelt[each.text], Site(kernel.span)
    return body


def is_overruled(condition: str, facts: Facts, host: Facts) -> bool:
    """What the user declares wins over what host code ensures. `facts` has both."""
    if host.local_size not in (None, facts.local_size):
        return True
    names = {name for name, value in facts.arguments.items() if host.arguments.get(name) != value}
    names |= _LOCAL_SIZE if facts.local_size != host.local_size else set()
    names |= _GRID if (facts.num_groups, facts.global_size) != (host.num_groups, host.global_size) else set()
    return any(re.search(rf"(?<![\w.]){re.escape(each)}(?!\w)", condition) for each in names)


def ensured_by_host(kernel: ir.Kernel, texts: Sequence[str]) -> list[ir.Statement]:
    """Only those that can matter: the kernel uses their arguments, and asks about their axes."""
    inputs = (value for each in walk.statements(kernel.body) for value in walk.inputs(each))
    used = list(walk.subexpressions(*inputs))
    unused = {each.name for each in kernel.arguments} - {each.name for each in used if isinstance(each, ir.Argument)}
    axes = {str(each.dimension) for each in used if isinstance(each, ir.Query)}
    texts = [
        each
        for each in texts
        if unused.isdisjoint(re.findall(r"\w+", each)) and axes.issuperset(re.findall(r"_size\((\d)\)", each))
    ]
    body = lowered_conditions(kernel, texts, texts)
    for each in body:
        if isinstance(each, ir.Assume):
            each.text += BY_HOST
    return body
