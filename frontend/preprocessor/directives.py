"""Runs the preprocessor's directives: includes, conditionals and definitions."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from lanelint.frontend import limits
from lanelint.frontend.preprocessor.conditions import holds
from lanelint.frontend.preprocessor.macros import Macros, closing
from lanelint.frontend.preprocessor.tokens import Comment, Source, Token, lines, spell
from lanelint.frontend.source.repository import repository_of
from lanelint.frontend.source.strings import unwrapped
from lanelint.frontend.source.text import is_source_file, read_source
from lanelint.model.spans import SourceError

_IGNORED = ("line", "warning", "ident", "sccs")


@dataclass(eq=False, repr=False)
class _Conditional:
    opening: Token
    active: bool
    decided: bool  # no later branch may be taken


class Preprocessor:
    def __init__(self, include_folders: Sequence[str] = ()) -> None:
        self.macros = Macros()
        self.comments: list[Comment] = []  # those that address lanelint, in active code
        self.texts: dict[str, str] = {}
        self.missing_headers: list[str] = []
        self.skipped: set[tuple[str, int]] = set()  # the file and line at which each branch not taken starts
        self.stops: list[SourceError] = []  # each `#error` that was reached
        self._folders = include_folders
        self._once: set[Path] = set()
        self._includes = 0

    def run(self, name: str, text: str, before: Sequence[tuple[str, str]] = ()) -> list[Token]:
        """`before` has the name and text of each file that is read first."""
        files = [*before, (name, text)]
        try:
            tokens = list(self.macros.expand(chain.from_iterable(self._file(*file, depth=0) for file in files)))
        except SourceError:
            if not self.stops:
                raise
        if self.stops:  # only now, so that one run shows them all
            raise self.stops[0]
        return list(_without_pragmas(tokens))

    def _file(self, name: str, text: str, depth: int) -> Iterator[Token]:
        self.texts[name] = text
        conditionals: list[_Conditional] = []
        comments: list[Comment] = []
        for line in lines(Source(name, unwrapped(text)), comments):
            active = not conditionals or conditionals[-1].active
            if active:
                self.comments += comments
            comments.clear()
            if line[0].text != "#":
                if active:
                    yield from line
            elif len(line) > 1 and not self._conditional(line[1], line[2:], conditionals) and active:
                yield from self._directive(line[1], line[2:], depth)
            if line[0].text == "#" and conditionals and not conditionals[-1].active:
                self.skipped.add((name, line[-1].span.end_line + 1))
        self.comments += comments
        if conditionals:
            raise SourceError("this conditional has no `#endif`", conditionals[-1].opening.span)

    def _conditional(self, keyword: Token, rest: list[Token], stack: list[_Conditional]) -> bool:
        """Follow a conditional directive; False if it is another kind."""
        if keyword.text in ("if", "ifdef", "ifndef"):
            stack.append(_Conditional(keyword, active=False, decided=bool(stack) and not stack[-1].active))
        elif keyword.text not in ("elif", "elifdef", "elifndef", "else", "endif"):
            return False
        elif not stack:
            raise SourceError(f"`#{keyword.text}` has no `#if`", keyword.span)
        if keyword.text == "endif":
            stack.pop()
        else:
            stack[-1].active = not stack[-1].decided and self._test(keyword, rest)
            stack[-1].decided |= stack[-1].active
        return True

    def _test(self, keyword: Token, rest: list[Token]) -> bool:
        if keyword.text == "else":
            return True
        if keyword.text.endswith("def"):
            return self._is_defined(_first(keyword, rest).text) != keyword.text.endswith("ndef")
        expanded = self.macros.expand(self._with_includes_tested(rest), in_condition=True)
        return holds(keyword, list(expanded), self._is_defined)

    def _is_defined(self, name: str) -> bool:
        return name in self.macros or name == "__has_include"

    def _with_includes_tested(self, tokens: list[Token]) -> Iterator[Token]:
        at = 0
        while at < len(tokens):
            token = tokens[at]
            if token.text == "__has_include" and spell(tokens[at + 1 : at + 2]) == "(":
                start, at = at + 2, closing(tokens, at + 1)
                found = self._find(self._header_name(token, tokens[start:at]), token)
                token = token._replace(kind="number", text=str(int(found is not None)))
            yield token
            at += 1

    def _directive(self, keyword: Token, rest: list[Token], depth: int) -> Iterator[Token]:
        match keyword.text:
            case "define":
                self.macros.define([_first(keyword, rest), *rest[1:]])
            case "undef":
                self.macros.undefine(_first(keyword, rest).text)
            case "include":
                yield from self._include(keyword, rest, depth + 1)
            case "error":
                message = f"`#error {spell(rest)}` is reached; a -D flag may be missing"
                self.stops.append(SourceError(message, keyword.span))
            case "pragma":
                if spell(rest) == "once":
                    self._once.add(Path(keyword.source.name).resolve())
                elif spell(rest[:1]) == "pack":  # the parser needs to know which structs follow it
                    yield keyword._replace(kind="pack", text="#pragma " + spell(rest))
            case other if other not in _IGNORED and keyword.kind != "number":
                raise SourceError(f"`#{other}` is not a preprocessor directive", keyword.span)

    def _include(self, keyword: Token, rest: list[Token], depth: int) -> Iterator[Token]:
        self._includes += 1
        if depth > limits.INCLUDE_DEPTH:
            raise SourceError(f"includes nest past the limit of {limits.INCLUDE_DEPTH} levels", keyword.span)
        if self._includes > limits.INCLUDES:
            raise SourceError(f"the file is past the limit of {limits.INCLUDES:,} includes", keyword.span)
        header = self._header_name(keyword, rest)
        path = self._find(header, keyword)
        if path is None:
            self.missing_headers.append(header)
        elif Path(path).resolve() not in self._once:
            yield from self._file(path, read_source(path), depth)

    def _header_name(self, keyword: Token, tokens: list[Token]) -> str:
        text = spell(list(self.macros.expand(tokens)) if _first(keyword, tokens).kind == "name" else tokens)
        if len(text) < 3 or text[0] + text[-1] not in ('""', "<>"):
            raise SourceError("expected a header name in quotes or angle brackets", keyword.span)
        return text[1:-1].replace("\\", "/")

    def _find(self, header: str, keyword: Token) -> str | None:
        # OpenCL compilers also search the working folder.
        for folder in (str(Path(keyword.source.name).parent), *self._folders, "."):
            path = os.path.normpath(Path(folder, header))
            if is_source_file(path):
                return path
        return repository_of(keyword.source.name).header(header, keyword.source.name)


def _first(keyword: Token, rest: list[Token]) -> Token:
    if not rest:
        raise SourceError(f"`{keyword.text}` lacks its operand", keyword.span)
    return rest[0]


def _without_pragmas(tokens: list[Token]) -> Iterator[Token]:
    skip_to = 0
    for at, token in enumerate(tokens):
        if token.text == "_Pragma" and spell(tokens[at + 1 : at + 2]) == "(":
            skip_to = closing(tokens, at + 1) + 1
        if at >= skip_to:
            yield token
