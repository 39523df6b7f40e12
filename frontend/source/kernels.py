"""The one place that says whether a text has a kernel, before anything has parsed it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lanelint.frontend.source.text import without_comments

KERNEL_KEYWORDS = frozenset(("kernel", "__kernel", "__global__"))
_CUDA_WORDS = ("threadIdx", "blockIdx", "__shared__", "__syncthreads")
THREAD_WORDS = frozenset((*_CUDA_WORDS, "get_local_id", "get_global_id", "get_group_id", "barrier", "__local"))

_MENTION = re.compile("__global__|kernel|KERNEL|GLOBAL")
# A keyword and the start of what may follow it, with anything between them that joins string literals.
_OPENING = re.compile(
    r"""__global__|il_cs_|(?:kernel|KERNEL\w*|GLOBAL\w*)(?=[\s\\"/])(?:\s|\\[nrt]?|",?)*"""
    r"(?:void|static|inline|[A-Z_\d/#])"
)
_REST = r"[^;{}]{0,400}\([^;{}]*\{"
_ATTRIBUTES = r"(?:(?:__attribute__|[A-Z_\d]+)\s*(?:\([^;{}]{0,200}?\)\s*)?|static\s+|inline\s+){0,4}"
_KEYWORD = re.compile(rf"\b(?:(__global__)\b|(?:__)?kernel\s+{_ATTRIBUTES}void\b){_REST}")
_MACRO = re.compile(rf"\b[A-Z_\d]*(?:KERNEL|GLOBAL)[A-Z_\d]*\s+{_ATTRIBUTES}void\b(?!\s*\*){_REST}")
_CONDITION_OR_HIP = re.compile(
    r"^[ \t]*#[ \t]*(?:ifndef[ \t]+(\w+)\s*#[ \t]*define[ \t]+\1\s*$|(?P<opening>if)|(?P<end>endif)"
    r"|(?P<hip>include[ \t]*.hip/hip_runtime\.h))",
    re.MULTILINE,
)
_DIRECTIVE = re.compile(r"^[ \t]*#(?![ \t]*define).*|^[ \t]*#.*(?<!\\)$", re.MULTILINE)


def mentions_kernels(text: str) -> bool:
    """A quick look, which spares most files the rest."""
    return bool(_MENTION.search(text))


def may_define_kernels(text: str) -> bool:
    """A closer look, which spares host code that only launches them."""
    return bool(_OPENING.search(text))


def kernel_starts(code: str) -> Iterator[int]:
    """Where each definition of a kernel starts. `code` has its comments and strings blanked."""
    return (match.start() for pattern in (_KEYWORD, _MACRO) for match in pattern.finditer(code))


def is_only_for_hip(text: str) -> bool:
    """Whether it includes HIP's runtime under no condition but its own guard."""
    depth = 0
    for match in _CONDITION_OR_HIP.finditer(text if "hip/hip_runtime" in text else ""):
        if match["hip"] and not depth:
            return True
        depth = max(depth + bool(match["opening"]) - bool(match["end"]), 0)
    return False


def kernel_language(text: str) -> str | None:
    """None if the text defines no kernel outside its comments and strings."""
    code = _DIRECTIVE.sub("", without_comments(text)) if mentions_kernels(text) else ""
    marks = [match[1] for match in _KEYWORD.finditer(code)]
    by_macro = None if marks else _MACRO.search(code)
    if any(marks) or (by_macro and any(each in code for each in _CUDA_WORDS)):
        return "hip" if re.search(r"#\s*include\s*.hip/", text) and "cuda_runtime" not in text else "cuda"
    return "opencl" if marks or (by_macro and "KERNEL" in by_macro[0].partition("void")[0]) else None
