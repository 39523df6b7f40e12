"""How a file is to be read, as a compiler's options would say."""

from __future__ import annotations

from typing import NamedTuple

VERSIONS = {"CL1.0": 100, "CL1.1": 110, "CL1.2": 120, "CL2.0": 200, "CL3.0": 300, "CL3.1": 310}  # of OpenCL C


class SourceOptions(NamedTuple):
    defines: tuple[str, ...] = ()
    include_folders: tuple[str, ...] = ()
    forced_includes: tuple[str, ...] = ()
    version: int = 120
    reading: int = 0  # of the names that nothing defines
    checked_apart: frozenset[str] = frozenset()  # headers whose kernels are left out, unless the file names them
    instances: tuple[str, ...] = ()  # of kernel templates, such as `sum<float, 8>`; they replace those that are found
    target_macros: tuple[str, ...] = ()  # as after -D; `!NAME` removes one
