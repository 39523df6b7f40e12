"""Kernels in files whose names do not say so: in headers, in C++ sources, and inside strings and in Python."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lanelint.frontend.source.formats import IL
from lanelint.frontend.source.kernels import is_only_for_hip, kernel_language, may_define_kernels, mentions_kernels
from lanelint.frontend.source.repository import CUDA_SUFFIXES, OPENCL_SUFFIXES
from lanelint.frontend.source.strings import (
    Run,
    in_place,
    outside_strings,
    string_runs,
    stringified_runs,
    text_of,
    unwrapped,
)
from lanelint.frontend.source.text import LINE_END, blanked, without_comments

PYTHON_SUFFIXES = (".py", ".pyw")
_COMPILER = re.compile(rb"Program|Raw(?:Kernel|Module)|SourceModule|load_inline")
_LIBRARY = re.compile(rb"pyopencl|cupy|pycuda|cpp_extension|__global__|__kernel|kernel\s+void")
_HAS_CODE = re.compile(r"\)\s*\{|#\s*define|\btypedef\b.*;", re.DOTALL)
_DEFINES_FUNCTION = re.compile(r"\w[\s*]+(?!(?:if|for|while|switch)\b)(\w+)\s*\([^;{}]*\)\s*\{")


def is_python(file: str) -> bool:
    return Path(file).suffix.lower() in PYTHON_SUFFIXES


def may_compile_kernels(python: bytes) -> bool:
    """A quick look, which spares nearly every Python file from being parsed."""
    python = python.replace(b"\0", b"")  # UTF-16 is refused with a message, not passed over
    return bool(_LIBRARY.search(python) and _COMPILER.search(python))


def kernel_sources(file: str, text: str, language: str | None) -> list[tuple[str, str | None]]:
    """The programs to check, each with its language if only the contents tell."""
    suffix = Path(file).suffix.lower()
    is_named = language is not None or suffix in (*OPENCL_SUFFIXES, *CUDA_SUFFIXES)
    if (language or suffix) in ("il", ".il"):
        return [(text, None)]
    if (
        "il_cs_" in text
        and not is_named
        and (shaders := [each for each in string_runs(text) if IL.match(text_of(each))])
    ):
        return [(in_place(text, each), "il") for each in shaders]
    if language is None and suffix in CUDA_SUFFIXES and is_only_for_hip(text):
        return [(text, "hip")]
    text = unwrapped(text)
    if not mentions_kernels(text) or (suffix in OPENCL_SUFFIXES and 'R"' not in text):
        return [(text, None)]
    runs = [] if suffix in CUDA_SUFFIXES else list(stringified_runs(text))
    outside = _without(outside_strings(text), runs)
    if kernel_language(outside):
        return [(text, None if is_named else kernel_language(text) or kernel_language(outside))]
    runs += (each for each in string_runs(_without(text, runs)) if _is_code(each))
    programs = [
        (in_place(text, (each for run in program for each in run)), own)
        for own in ([language] if language else ("opencl", "cuda"))
        for program in _programs([each for each in sorted(runs) if language or _may_be(own, text_of(each))])
    ]
    return [_in_language(*each, is_stated=bool(language)) for each in programs] or [(text, None)]


def _without(text: str, runs: Sequence[Run]) -> str:
    for piece in (each for run in runs for each in run):
        text = text[: piece.start] + blanked(piece.text) + text[piece.end :]
    return text


def _is_code(run: Run) -> bool:
    """Code that the host puts together from ordinary literals, as it runs, cannot be read from its pieces."""
    text = text_of(run)
    if not _HAS_CODE.search(text):
        return False
    code = without_comments(text)
    return run[0].is_raw or (code.count("{") == code.count("}") and code.rstrip(" ").endswith((";", "}", "\n")))


def _may_be(language: str, text: str) -> bool:
    if language == "opencl":
        return "__global__" not in text and "__device__" not in text
    return kernel_language(text) != "opencl"


def _programs(runs: Sequence[Run]) -> Iterator[list[Run]]:
    """The strings of a file make one program, until one of them defines a function again."""
    programs: list[list[Run]] = [[]]
    for run in runs:
        if any(_functions(each) & _functions(run) for each in programs[-1]):
            shared = (each for each in programs[-1] if not kernel_language(text_of(each)))
            programs.append([each for each in shared if not _functions(each) & _functions(run)])
        programs[-1].append(run)
    return (each for each in programs if kernel_language("\n".join(map(text_of, each))))


def _functions(run: Run) -> set[str]:
    return set(_DEFINES_FUNCTION.findall(without_comments(text_of(run))))


def _in_language(code: str, language: str, *, is_stated: bool) -> tuple[str, str]:
    language = language if is_stated else kernel_language(code.replace(LINE_END, "\n")) or language
    return code if language == "opencl" else code.replace(LINE_END, " "), language


def has_kernels(text: str) -> bool:
    return may_define_kernels(text) and kernel_sources("", text, None)[0][1] is not None
