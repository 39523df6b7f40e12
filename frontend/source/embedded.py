"""Kernels in files whose names do not say so: in headers, in C++ sources, and inside raw strings and in Python."""

from __future__ import annotations

import re
from pathlib import Path

from lanelint.frontend.source.raw_strings import HAS_CODE, inside_raw_strings, outside_raw_strings, unwrapped
from lanelint.frontend.source.repository import CUDA_SUFFIXES, OPENCL_SUFFIXES
from lanelint.frontend.source.text import without_comments

_CUDA = re.compile(r"\b__global__\b[^;{}]{0,400}\([^;{}]*\{")
_OPENCL = re.compile(
    r"\b(?:(?:__)?kernel|\w*KERNEL\w*)\s+(?:__attribute__\s*\(\(.*?\)\)\s*|[A-Z_\d]+(?:\(.*?\))?\s+)*void\b[^;{}]{0,400}\([^;{}]*\{"
)

PYTHON_SUFFIXES = (".py", ".pyw")
_COMPILER = re.compile(rb"Program|Raw(?:Kernel|Module)|SourceModule|load_inline")
_LIBRARY = re.compile(rb"pyopencl|cupy|pycuda|cpp_extension|__global__|__kernel|kernel\s+void")


def is_python(file: str) -> bool:
    return Path(file).suffix.lower() in PYTHON_SUFFIXES


def may_compile_kernels(python: bytes) -> bool:
    """A quick look, which spares nearly every Python file from being parsed."""
    python = python.replace(b"\0", b"")  # UTF-16 is refused with a message, not passed over
    return bool(_LIBRARY.search(python) and _COMPILER.search(python))


def _language_in(text: str) -> str | None:
    code = re.sub(r"(?m)^[ \t]*#.*", "", without_comments(text)) if re.search("__global__|kernel|KERNEL", text) else ""
    if _CUDA.search(code):
        return "hip" if re.search(r"#\s*include\s*.hip/", text) and "cuda_runtime" not in text else "cuda"
    return "opencl" if _OPENCL.search(code) else None


def kernel_sources(file: str, text: str, language: str | None) -> list[tuple[str, str | None]]:
    """The programs to check, each with its language if only the contents tell. Raw strings make one in each."""
    is_named = language is not None or Path(file).suffix.lower() in (*OPENCL_SUFFIXES, *CUDA_SUFFIXES)
    text = unwrapped(text)
    is_host_code = 'R"' in text and not _language_in(outside_raw_strings(text))
    if is_host_code and (found := _language_in(inside := inside_raw_strings(text))):
        opencl = inside_raw_strings(text, lambda each: HAS_CODE.search(each) and not _is_cuda(each))
        if language or found == "opencl" or not _language_in(opencl):
            return [(inside, language or found)]
        cuda = inside_raw_strings(text, lambda each: HAS_CODE.search(each) and _language_in(each) != "opencl")
        return [(opencl, "opencl"), (cuda, found)]
    return [(text, None if is_named else _language_in(text))]


def _is_cuda(text: str) -> bool:
    return "__global__" in text or "__device__" in text


def has_kernels(text: str) -> bool:
    return kernel_sources("", text, None)[0][1] is not None
