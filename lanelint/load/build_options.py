"""What a compiler's options say about the source."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from lanelint.frontend.source.options import VERSIONS, SourceOptions

_SPELLINGS = {"-D": "-D", "--define-macro": "-D", "-I": "-I", "--include-path": "-I"}


def split_options(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def with_build_options(source: SourceOptions, words: Iterable[str]) -> SourceOptions:
    """What `source` already defines wins."""
    found: dict[str, list[str]] = {"-D": [], "-I": []}
    version, rest = source.version, iter(words)
    for word in rest:
        if flag := next(filter(word.startswith, _SPELLINGS), None):
            found[_SPELLINGS[flag]].append(word.removeprefix(flag).removeprefix("=") or next(rest, ""))
        elif word.startswith("-cl-std="):
            version = VERSIONS.get(word.removeprefix("-cl-std=").upper(), version)
        elif word == "-cl-fast-relaxed-math":
            found["-D"].append("__FAST_RELAXED_MATH__")
    stated = set(map(_macro_name, source.defines))
    defines = (each for each in found["-D"] if _macro_name(each).isidentifier() and _macro_name(each) not in stated)
    return source._replace(
        defines=(*defines, *source.defines), include_folders=(*source.include_folders, *found["-I"]), version=version
    )


def _macro_name(definition: str) -> str:
    return definition.partition("=")[0].partition("(")[0]
