"""Tells the formats that are no OpenCL or CUDA source by their first lines."""

from __future__ import annotations

import re

SASS = re.compile(
    r"^\s*(?:\[[-\w:]*B[-\d]{6}:R.:W.:.:S\d\d\]\s*\S|/\*[0-9a-f]{4,}\*/\s+(?:@!?U?P\w )?[A-Z][A-Z0-9_.]*.*;)",
    re.MULTILINE,
)
IL = re.compile(r"^\s*il_cs_\d_\d", re.MULTILINE | re.IGNORECASE)
_OTHERS = {
    r"^\s*\.version \d+\.\d+\s+\.target sm_": "whole PTX is not read; check its source, or its SASS",
    r'^target (?:triple|datalayout) = "': "LLVM IR is not read; check its source",
    r"^\s*OpCapability \w+$": "SPIR-V is not read; check its source",
    r"\A\s*#version \d{3}\b": "GLSL is not read",
    r"^#include <metal_stdlib>": "Metal is not read",
    SASS.pattern: "this is SASS; name the file .sass, or pass --language sass",
    IL.pattern: "this is AMD IL; name the file .il, or pass --language il",
}
_HEAD = 4096  # characters


def why_foreign(text: str) -> str | None:
    head = re.sub(r"(?m)^\s*//.*", "", text[:_HEAD])
    if "kernel void" in head or "__global__" in head:
        return None
    return next((why for pattern, why in _OTHERS.items() if re.search(pattern, head, re.MULTILINE)), None)
