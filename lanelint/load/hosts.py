"""Finds the host code of an OpenCL file, in C, C++ or Python."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lanelint.frontend.hosts.launches import Launch
from lanelint.frontend.hosts.opencl import Hosted, opencl_launches
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.repository import repository_of, scripts_in
from lanelint.frontend.source.text import consult, read_bytes
from lanelint.frontend.source.traced import Atlas
from lanelint.model.spans import SourceError

_NEAREST_FOLDERS = 3  # the file's own and those above it, in which a script may load it


def read_host(file: str, host_text: str | None, kernels: frozenset[str]) -> Hosted:
    """`host_text` is that of the whole file, if the kernels are in its strings."""
    hosted = opencl_launches(file, kernels, host_text)
    if hosted.launches or host_text is not None or not kernels:
        return hosted
    scripts = dict(_scripts_naming(file))
    launches = [each for script, data in scripts.items() for each in _launches_in(script, data, Path(file).name)]
    return Hosted(launches, b"\n".join(scripts.values()).decode(errors="replace"))


def _scripts_naming(file: str) -> Iterator[tuple[str, bytes]]:
    path, root = Path(file).resolve(), repository_of(file).root
    for folder in (each for each in path.parents[:_NEAREST_FOLDERS] if each.is_relative_to(root)):
        consult("scripts", str(folder))
        for script in map(relative, scripts_in(folder)):
            with suppress(SourceError):
                data = read_bytes(script, is_consulted=False)
                if b"pyopencl" in data and path.name.encode(errors="replace") in data:
                    yield script, data


def _launches_in(script: str, data: bytes, loaded: str) -> list[Launch]:
    from lanelint.load.python.modules import Module  # most files have no such script
    from lanelint.load.python.sources import Finder

    atlas = Atlas()
    with suppress(SourceError):
        return Finder(atlas).launches_of_file(Module(script, data, atlas), loaded)
    return []
