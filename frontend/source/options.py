"""How a file is to be read, as a compiler's options would say."""

from __future__ import annotations

from typing import NamedTuple


class SourceOptions(NamedTuple):
    defines: tuple[str, ...] = ()
    include_folders: tuple[str, ...] = ()
    forced_includes: tuple[str, ...] = ()
    version: int = 120
    reading: int = 0  # of the names that nothing defines
    checked_apart: frozenset[str] = frozenset()  # headers whose kernels are left out, unless the file names them
    target_macros: tuple[str, ...] = ()  # as after -D; `!NAME` removes one
