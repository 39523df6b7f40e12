"""The switches that a build turns on in order to compile CUDA or HIP at all, such as `HAVE_CUDA`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from lanelint.frontend.source.text import remembered
from lanelint.frontend.stubs import hints
from lanelint.frontend.stubs.names import Supply
from lanelint.frontend.stubs.sizes import hints_at
from lanelint.frontend.stubs.usage import Role

_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(?:el)?if(?:n?def)?\b(.*)", re.MULTILINE)


def language_switches(texts: Collection[str], stated: Iterable[str], *, is_hip: bool) -> dict[str, Supply]:
    """Such a macro comes from a header that the build generates. A project that defines it somewhere keeps it."""
    asked = dict.fromkeys(name for text in texts for name in _asked_about(text))
    own = [each for each in asked if hints_at(each, hints.BUILDS_HIP if is_hip else hints.BUILDS_CUDA)]
    # As `PROJECT_GPU` goes with `PROJECT_GPU_CUDA`.
    wider = [each for each in asked if hints_at(each, hints.BUILDS_GPU) and any(f"{each}_" in one for one in own)]
    fixed = {re.split(r"\W", each)[0] for each in stated}
    return {
        name: Supply(Role.VALUE, f"{name}=1", f"`{name}` is 1, as in a build for the GPU", is_everywhere=True)
        for name in (*own, *wider)
        if name not in fixed and not any(re.search(rf"#[ \t]*define[ \t]+{name}\b", each) for each in texts)
    }


@remembered
def _asked_about(text: str) -> list[str]:
    return re.findall(r"\b_?[A-Z]\w*", " ".join(_CONDITIONAL.findall(text)))
