"""Wave width

A wave is as wide as the source implies, or else has any width that the language's vendors use: 32 in CUDA, 64 or 32
in HIP, 32 or 64 in OpenCL, and there also 16 or 8 with Intel's block functions. A fault counts if it shows at each. A
group of known size is one wave of 64 only if an array says so.

It never applies when `--target` or `--wave-size` is given.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.launches import Questions
from lanelint.model import ir, walk

_WIDTHS = {"opencl": (32, 64), "hip": (64, 32)}
_INTEL_WIDTHS = (16, 8)


class WaveWidth(Clause):
    rank = 3


def other_widths(
    kernel: ir.Kernel, language: str, width: int, local_size: Sequence[int] | None, *, has_overrun: bool
) -> Iterator[int]:
    if kernel.implied_wave_size or not Questions(kernel).uses_waves:
        return
    for other in _WIDTHS.get(language, ()):
        is_one_wave = other > width and local_size is not None and math.prod(local_size) <= other
        if other != width and (has_overrun or not is_one_wave):
            yield other
    barriers = (each for each in walk.statements(kernel.body) if isinstance(each, ir.Barrier))
    if any(each.name.startswith("intel_") for each in barriers):
        yield from _INTEL_WIDTHS


CLAUSE = WaveWidth()
