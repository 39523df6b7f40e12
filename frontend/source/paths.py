"""What a file's path says: its language, and its name in reports."""

from __future__ import annotations

import os
from pathlib import Path

from lanelint.frontend.source.embedded import is_python

LANGUAGES = {
    ".cl": "opencl",
    ".ocl": "opencl",
    ".opencl": "opencl",
    ".clh": "opencl",
    ".cu": "cuda",
    ".cuh": "cuda",
    ".hip": "hip",
    **dict.fromkeys((".s", ".asm", ".clrx", ".gcn", ".isa"), "amdgcn"),
    ".sass": "sass",
    ".cuasm": "sass",
    ".il": "il",
}
LISTINGS = ("amdgcn", "sass")  # that are not lowered to the IR


def language_of(file: str, stated: str | None) -> str:
    if is_python(file) and stated in (*LISTINGS, "il"):  # the call that takes a string tells its language
        return "opencl"
    return stated or LANGUAGES.get(Path(file).suffix.lower(), "opencl")


def relative(path: str | Path) -> str:
    return Path(os.path.relpath(path)).as_posix()
