"""The options with which host code builds an OpenCL program, as far as they are known."""

from __future__ import annotations

import re
import shlex
from typing import NamedTuple

from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.terms import Term, operands_of

_GAP = "\0"  # stands for text that is known only when the program runs
_DEFINITION = re.compile(r"-D(\w+)(\([\w, ]*\))?(?:=(.*))?", re.DOTALL)


class Build(NamedTuple):
    defines: tuple[str, ...] = ()  # as after -D
    open: frozenset[str] = frozenset()  # the macros that it defines with a value that is not known
    standard: str = ""  # as after -cl-std=
    is_whole: bool = True  # or there may be other options


def build_of(options: Term) -> Build:
    text = re.sub(r"(?<!\S)-D\s+", "-D", _text(options).replace(f"{_GAP}-D", f"{_GAP} -D"))
    try:
        words = shlex.split(text)
    except ValueError:
        return Build(is_whole=False)
    defines: dict[str, str] = {}
    standard, is_whole = "", True
    for word in words:
        if match := _DEFINITION.fullmatch(word):
            defines[match[1]] = word.removeprefix("-D")
        elif _GAP in word:
            is_whole &= word.startswith("-I")
        elif word.startswith("-cl-std="):
            standard = word.removeprefix("-cl-std=").upper()
        elif word == "-cl-fast-relaxed-math":
            defines["__FAST_RELAXED_MATH__"] = "__FAST_RELAXED_MATH__"
    known = tuple(each for each in defines.values() if _GAP not in each)
    return Build(known, frozenset(name for name, each in defines.items() if _GAP in each), standard, is_whole)


def _text(term: Term) -> str:
    if isinstance(term, int | str):
        return term.replace(_GAP, "") if isinstance(term, str) else str(int(term))
    if parts := operands_of(term, terms.JOIN):
        return "".join(map(_text, parts))
    ways = [_text(each) for each in operands_of(term, terms.CHOICE)[1:]]
    return f" {_GAP}" if ways and all(each[:1] in " " for each in ways) else _GAP
