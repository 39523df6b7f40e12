"""Code inside the strings of C and C++: raw ones, ordinary literals, and the arguments of stringifying macros.

Everything around the code is blanked, so that it keeps its places.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lanelint.frontend.source.kernels import kernel_starts
from lanelint.frontend.source.text import LINE_END, blanked, without_comments

_LEXEME = re.compile(
    r"""//(?:.*\\\n)*.*|(?s:/\*.*?(?:\*/|\Z))|'(?:[^'\\\n]|\\.)'"""
    r"""|\b(?:u8)?R"([^\s()\\"]{0,16})\((?P<raw>(?s:.*?))(?:\)\1"|\Z)|"(?P<plain>(?:[^"\\\n]|(?s:\\.))*)\""""
)
_ESCAPE = re.compile(r"\\(.)")
_CALL = re.compile(r"\b(\w+)\s*\(|[()]")
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_STRING_OR_LINE_END = re.compile(r'("(?:[^"\\\n]|\\.)*")|\\n')
_WRAPPER = re.compile(r"\s*\w+\s*\(")


class Piece(NamedTuple):
    """As long as the stretch of the file that it stands for."""

    start: int
    text: str
    is_raw: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)


Run = list[Piece]  # strings that stand side by side


def text_of(run: Run) -> str:
    return "".join(each.text for each in run).replace(LINE_END, "\n")


def in_place(text: str, pieces: Iterable[Piece]) -> str:
    parts, at = [], 0
    for piece in sorted(pieces):
        parts += [blanked(text[at : piece.start]), piece.text]
        at = piece.end
    return "".join(parts)


def outside_strings(text: str) -> str:
    return _LEXEME.sub(lambda match: blanked(match[0]), text) if 'R"' in text else without_comments(text)


def string_runs(text: str) -> Iterator[Run]:
    """Ordinary literals may also be the elements of an array, which holds one line in each."""
    code, run, end = outside_strings(text), list[re.Match[str]](), 0
    for match in (each for each in _LEXEME.finditer(text) if each.lastgroup):
        gap = code[end : match.start()].strip(" \t\n\\")
        is_element = gap == "," and run and (run[-1]["plain"] or "").endswith("\\n")
        if run and gap and not is_element:
            yield _pieces(run, text)
            run = []
        run.append(match)
        end = match.end()
    if run:
        yield _pieces(run, text)


def _pieces(matches: list[re.Match[str]], text: str) -> Run:
    run: Run = []
    for match, following in zip(matches, [*matches[1:], None], strict=True):
        if match["raw"] is not None:
            run.append(Piece(match.start("raw"), match["raw"], is_raw=True))
            continue
        run.append(Piece(match.start("plain"), _unescaped(match["plain"])))
        gap = text[match.end("plain") : following.start() if following else text.find("\n", match.end()) + 1]
        if following and not run[-1].text.rstrip(" ").endswith(LINE_END):  # the line goes on in the next literal
            run.append(Piece(match.end("plain"), re.sub(r".\n", "\\\\\n", blanked(gap))))
        elif comment := re.match(r"[^\n/]*(//.*lanelint.*)", gap):
            run.append(Piece(match.end("plain") + comment.start(1), comment[1]))
    return run


def _unescaped(literal: str) -> str:
    """Padded to its old length. Only a line's end and a quotation mark can matter to a kernel."""
    meanings = {"n": f"{LINE_END} ", '"': ' "', "'": " '", "\\": "\\ "}
    code = _ESCAPE.sub(lambda match: meanings.get(match[1], "  "), literal).replace(f"\\ {LINE_END}", "   ")
    return re.sub(f"//(?!.*lanelint)[^{LINE_END}\\n]*", lambda match: blanked(match[0]), code)


def stringified_runs(text: str) -> Iterator[Run]:
    """A macro stringifies if it is defined to, or if it is not defined here and holds a whole kernel."""
    code = outside_strings(text)
    starts = list(kernel_starts(code))
    calls = _calls_with_statements(_DIRECTIVE.sub(lambda each: blanked(each[0]), code)) if starts else []
    holders = {name for name, inside in calls if any(each in inside for each in starts)}
    names = {each for each in holders if _stringifies(each, code)}
    for name, inside in calls:
        if name in names:
            argument = text[inside.start : inside.stop]
            yield [Piece(inside.start, _STRING_OR_LINE_END.sub(lambda each: each[1] or f"{LINE_END} ", argument))]


def _calls_with_statements(code: str) -> list[tuple[str, range]]:
    """The outermost calls that hold statements of their own, and not just through a call inside them."""
    opened: list[tuple[str, int]] = []
    found: list[tuple[str, range]] = []
    for match in _CALL.finditer(code):
        if match[0] != ")":
            opened.append((match[1] or "", match.end()))
        elif opened:
            name, start = opened.pop()
            rest = found[-1][1].stop if found and found[-1][1].start > start else start
            if name and (
                code.find("{", rest, match.start()) >= 0 or (rest == start and ";" in code[start : match.start()])
            ):
                while found and found[-1][1].start > start:
                    found.pop()
                found.append((name, range(start, match.start())))
    return found


def _stringifies(name: str, code: str, depth: int = 2) -> bool:
    definition = re.search(rf"#[ \t]*define[ \t]+{name}\([^()]*\)((?:.*\\\n)*.*)", code)
    if not definition:
        return depth == 2
    inner = re.fullmatch(r"\s*(\w+)\(.*\)\s*", definition[1])
    return bool(
        re.search(r"(?<!#)#(?!#)", definition[1]) or (depth and inner and _stringifies(inner[1], code, depth - 1))
    )


def unwrapped(text: str) -> str:
    """The contents of a file that is nothing but strings, for its host to `#include`; any other as it is."""
    if 'R"' in text and not outside_strings(text).strip():
        return in_place(text, (each for run in string_runs(text) for each in run))
    if text.rstrip("; \t\n").endswith(")") and _WRAPPER.match(without_comments(text)):
        pieces = [each for run in stringified_runs(text) for each in run]
        return in_place(text, pieces) if pieces else text
    return text
