"""The assembler's own macro language: symbols, conditions, repetition, macros and included files."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from lanelint.frontend import limits
from lanelint.frontend.listings.expressions import evaluate
from lanelint.frontend.listings.lines import Statement, statements
from lanelint.frontend.preprocessor.tokens import Comment
from lanelint.frontend.source.text import read_source
from lanelint.model.spans import Frame, Site

_ASSIGNMENT = re.compile(r"([\w.$]+)\s*=(?!=)\s*(.*)|\.(?:set|equ|equiv|eqv)\s+([\w.$]+)\s*,\s*(.*)", re.IGNORECASE)
_PARAMETER = re.compile(r"\\\(\)|\\@|\\(\w+)")
_AGAINST_ZERO = {
    ".if": operator.ne,
    ".elseif": operator.ne,
    **{f".if{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
}
_REPEATS = (".rept", ".irp")
_CHARACTERS_IN_A_STATEMENT = 100  # a longer one counts several times


class _Macro(NamedTuple):
    defaults: dict[str, str]
    body: list[Statement]
    least_size: int  # in statements, once expanded


def _is_condition(head: str) -> bool:
    return head.startswith(".if")


class Expansion:
    """Symbols change as the statements are taken, so each must be read before the next is asked for."""

    def __init__(self, symbols: dict[str, int], include_folders: Sequence[str]) -> None:
        self.symbols = symbols
        self.comments: list[Comment] = []
        self.texts: dict[str, str] = {}
        self._folders = include_folders
        self._macros: dict[str, _Macro] = {}
        self._uses = count()
        self._spent = 0

    def run(self, file: str, text: str) -> Iterator[Statement]:
        """An assignment comes out as `.set NAME, TEXT`."""
        self.texts[file] = text
        return self._expand(statements(file, text, self.comments), 0)

    def _expand(self, source: Iterable[Statement], depth: int) -> Iterator[Statement]:
        pending = iter(source)
        for statement in pending:
            if depth:
                self._spend(1 + len(statement.text) // _CHARACTERS_IN_A_STATEMENT, statement)
            if depth > limits.INCLUDE_DEPTH:
                raise statement.error(f"macros, blocks and includes nest past the limit of {limits.INCLUDE_DEPTH}")
            if assignment := _ASSIGNMENT.fullmatch(statement.text):
                name, text = (each for each in assignment.groups() if each is not None)
                self._assign(name, text)
                yield statement._replace(text=f".set {name}, {text}")
            elif (inner := self._replacement(statement, pending)) is None:
                yield statement
            else:
                yield from self._expand(inner, depth + 1)

    def _spend(self, statements: int, place: Statement) -> None:
        self._spent += statements
        if self._spent > limits.EXPANDED_STATEMENTS:
            raise place.error(f"the expansion is past the limit of {limits.EXPANDED_STATEMENTS:,} statements")

    def _assign(self, name: str, text: str) -> None:
        if (value := evaluate(text, self.symbols)) is None:
            self.symbols.pop(name, None)
        else:
            self.symbols[name] = value

    def _number(self, statement: Statement) -> int:
        if (value := evaluate(statement.rest, self.symbols)) is None:
            raise statement.error(f"`{statement.rest[:40]}` has no known value; pass its symbols with -D")
        return value

    def _replacement(self, statement: Statement, pending: Iterator[Statement]) -> Iterable[Statement] | None:
        head = statement.head
        if head == ".macro":
            self._define(statement, _body(statement, pending, (".macro",), (".endm", ".endmacro")))
            return ()
        if head in _REPEATS:
            return self._repeated(statement, _body(statement, pending, _REPEATS, (".endr",)))
        if _is_condition(head):
            return self._chosen(statement, pending)
        if head == ".include":
            return self._included(statement)
        if head in (".endm", ".endr", ".endif", ".else", ".elseif"):
            raise statement.error(f"`{head}` closes nothing")
        if head in (".irpc", ".for", ".while", ".exitm", ".altmacro", ".error"):
            raise statement.error(f"`{head}` is not supported")
        return self._called(statement, self._macros[head]) if head in self._macros else None

    def _define(self, header: Statement, body: list[Statement]) -> None:
        name, *parameters = _words(header.rest) or [""]
        defaults = {each.partition("=")[0].partition(":")[0]: each.partition("=")[2] for each in parameters}
        certain = takewhile(
            lambda head: not head.startswith((".if", ".macro", *_REPEATS)), (each.head for each in body)
        )
        size = sum(self._macros[head].least_size if head in self._macros else 1 for head in certain)
        self._macros[name.lower()] = _Macro(defaults, body, min(size, limits.EXPANDED_STATEMENTS + 1))

    def _repeated(self, statement: Statement, body: list[Statement]) -> Iterable[Statement]:
        if statement.head == ".irp":
            name, *values = _words(statement.rest) or [""]
            return (_with_arguments(each, {name: value}) for value in values for each in body)
        times = max(0, self._number(statement))
        return self._times(statement, body, times) if body else ()

    def _times(self, statement: Statement, body: list[Statement], times: int) -> Iterator[Statement]:
        """The cost of the first round foretells that of all, so a runaway is refused before it is made."""
        before = self._spent
        for done in range(times):
            if done == 1 and (cost := (self._spent - before) * times) > limits.EXPANDED_STATEMENTS:
                self._spend(cost, statement)
            yield from body

    def _holds(self, test: Statement) -> bool:
        if test.head in _AGAINST_ZERO:
            return bool(_AGAINST_ZERO[test.head](self._number(test), 0))
        known = {
            ".else": True,
            ".ifdef": test.rest in self.symbols,
            ".ifndef": test.rest not in self.symbols,
            ".ifb": not test.rest,
            ".ifnb": bool(test.rest),
        }
        if test.head not in known:
            raise test.error(f"`{test.head}` is not supported")
        return known[test.head]

    def _chosen(self, opening: Statement, pending: Iterator[Statement]) -> list[Statement]:
        arms: list[tuple[Statement, list[Statement]]] = [(opening, [])]
        depth = 0
        for statement in pending:
            head = statement.head
            if not depth and head == ".endif":
                return next((body for test, body in arms if self._holds(test)), [])
            depth += _is_condition(head) - (head == ".endif")
            if not depth and head.startswith(".else"):
                arms.append((statement, []))
            else:
                arms[-1][1].append(statement)
        raise opening.error(f"this `{opening.head}` has no `.endif`")

    def _included(self, statement: Statement) -> Iterable[Statement]:
        name = statement.rest.strip('"')
        folders = str(Path(statement.site.span.file).parent), *self._folders
        path = next((each for folder in folders if os.path.isfile(each := Path(folder, name))), None)  # noqa: PTH113 (Path raises on a long name)
        if path is None:
            raise statement.error(f"the file `{name[:80]}` was not found; pass its folder with -I")
        text = self.texts[path.as_posix()] = read_source(path.as_posix())
        self._spend(len(text) // _CHARACTERS_IN_A_STATEMENT, statement)
        return statements(path.as_posix(), text, self.comments)

    def _called(self, call: Statement, macro: _Macro) -> Iterator[Statement]:
        if macro.least_size > limits.EXPANDED_STATEMENTS:
            self._spend(macro.least_size, call)
        given = _words(call.rest)
        named = dict(each.split("=", 1) for each in given if each.partition("=")[0] in macro.defaults and "=" in each)
        in_order = (each for each in given if each.partition("=")[0] not in named)
        arguments = macro.defaults | dict(zip(macro.defaults, in_order, strict=False)) | named
        arguments["@"] = str(next(self._uses))
        for each in macro.body:
            site = Site(call.site.span, macros=(*call.site.macros, Frame(call.head, each.site.span)))
            yield _with_arguments(each, arguments)._replace(site=site)


def _words(text: str) -> list[str]:
    """Commas separate them, and so do spaces that are not beside an operator or in brackets."""
    tight = re.sub(r"\s*([-+*/|&=<>:])\s+", r"\1", " ".join(text.split()))
    return re.findall(r"(?:\[[^][]*\]|\([^()]*\)|[^\s,])+", tight)


def _with_arguments(statement: Statement, arguments: dict[str, str]) -> Statement:
    def value(use: re.Match[str]) -> str:
        return "" if use[0] == "\\()" else arguments.get(use[0][1:], use[0])

    if statement.text.count("\\") * max(map(len, arguments.values())) > limits.TOKEN_LENGTH:
        raise statement.error(f"this expands past the limit of {limits.TOKEN_LENGTH:,} characters")
    return statement._replace(text=_PARAMETER.sub(value, statement.text).strip() or ".empty")


def _body(
    opening: Statement, pending: Iterator[Statement], opens: Sequence[str], ends: Sequence[str]
) -> list[Statement]:
    body: list[Statement] = []
    depth = 0
    for statement in pending:
        depth += (statement.head in opens) - (statement.head in ends)
        if depth < 0:
            return body
        body.append(statement)
    raise opening.error(f"this `{opening.head}` has no `{ends[0]}`")
