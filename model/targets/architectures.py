"""The architecture for which source is read when no target is given. A macro such as `-D __gfx1100__` chooses it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lanelint.model.targets import Target, known_targets

DEFAULT_NVIDIA = 800  # as `__CUDA_ARCH__` counts
DEFAULT_AMD = "gfx90a"
AMD_MACRO = re.compile(r"\b__(gfx(\d{1,2})[\da-f]{2})__\b")  # with the processor and its generation
_FIRST_WITHOUT_LOCKSTEP = 700
_FIRST_RDNA = 10
_DEFAULT_FOR_IL = "rv770"


def amd_model(processor: str) -> Target:
    """Only its macros and its waves hold for a processor that has no model of its own."""
    generation = int(processor[len("gfx") : -2])
    like = known_targets()["gfx1030" if generation >= _FIRST_RDNA else DEFAULT_AMD]
    return like._replace(architecture=processor, generation=generation)


def with_architecture(target: Target, language: str, defines: Sequence[str]) -> Target:
    """`portable` with the macros and waves of the architecture that `defines` name. HIP's default is AMD's."""
    if target.name != "portable" or target.file:
        return target
    if language == "il":
        return known_targets()[_DEFAULT_FOR_IL]
    values = {name: value for name, _, value in (each.partition("=") for each in defines)}
    if language == "cuda" or "__CUDA_ARCH__" in values or "__HIP_PLATFORM_NVIDIA__" in values:
        number = values.get("__CUDA_ARCH__", "")
        return target._replace(lockstep=number.isdecimal() and 0 < int(number) < _FIRST_WITHOUT_LOCKSTEP)
    named = [match[1] for name in values if (match := AMD_MACRO.fullmatch(name))]
    if not named and language != "hip":
        return target
    model = amd_model(named[-1] if named else DEFAULT_AMD)
    if target.wave_sizes:  # the user has stated one
        model = model._replace(wave_size=target.wave_size)
    macros = model.macros_for(language)
    return target._replace(wave_size=model.wave_size, opencl_macros=macros, hip_macros=macros)
