"""Preprocesses host code so that every line stays where it is, and no error stops it.

Only directives and the uses of macros are turned into tokens. The rest of a file passes as it is.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lanelint.frontend.hosts.syntax import KEPT_FILES
from lanelint.frontend.preprocessor.conditions import holds
from lanelint.frontend.preprocessor.macros import Macros
from lanelint.frontend.preprocessor.tokens import Token, spell, tokenize
from lanelint.frontend.source.repository import repository_of, resolved
from lanelint.frontend.source.text import blanked, is_source_file, read_source, remembered
from lanelint.model.spans import SourceError

_MOST_HEADERS = 80
_MOST_TOKENS = 40_000  # that the macros of one file give
_COMMENT = r"//(?:[^\n]*\\\n)*[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_LITERAL = r"""R"(?P<mark>\w*)\((?s:.*?)\)(?P=mark)"|"(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\.)'"""
_COMMENT_OR_LITERAL = re.compile(f"{_COMMENT}|{_LITERAL}")
_DIRECTIVE = re.compile(
    rf"{_COMMENT}|{_LITERAL}|\#[ \t]*(?P<keyword>\w*)(?P<rest>(?:[^\n\\/]+|/\*(?s:.*?)\*/|\\\n?|/)*)"
)
_WORD = re.compile(rf"{_LITERAL}|\w+")
_BRACKET = re.compile(rf"{_LITERAL}|[()]")
_OPENING = re.compile(r"\s*\(")
_DEFINITION = re.compile(r"(\w+)(\([^)]*\))?(.*)", re.DOTALL)
_HEADER = re.compile(r'(["<])([^">\0]+)')


class _Directive(NamedTuple):
    keyword: str
    rest: str
    start: int
    end: int


class _Stretch(NamedTuple):
    """Active code between two directives."""

    start: int
    end: int
    changes: int  # how many definitions come before it


class _BoundedMacros(Macros):
    """Dispatch macros that nest give text that grows exponentially."""

    tokens = 0

    def expand(self, tokens: Iterable[Token], *, in_condition: bool = False) -> Iterator[Token]:
        for token in super().expand(tokens, in_condition=in_condition):
            self.tokens += 1
            if self.tokens > _MOST_TOKENS:
                raise SourceError("the host's macros expand too far", token.span)
            yield token


def _without_comments(text: str) -> str:
    return _COMMENT_OR_LITERAL.sub(lambda match: blanked(match[0]) if match[0][0] == "/" else match[0], text)


@remembered
def _directives(text: str) -> list[_Directive]:
    found = (each for each in _DIRECTIVE.finditer(text) if each["keyword"] is not None)
    return [_Directive(each["keyword"], each["rest"], *each.span()) for each in found]


class Translation:
    """A host file with the project's headers that it includes."""

    def __init__(
        self,
        file: str,
        text: str,
        defines: Sequence[str],
        folders: Sequence[str],
        sought: Collection[str],
        skipped_lines: Callable[[str], Sequence[range] | None],
    ) -> None:
        """`skipped_lines` gives what conditionals leave out of a file, if a compiler has read it already."""
        self.texts: dict[str, str] = {}
        self._folders, self._sought, self._skipped_lines = folders, sought, skipped_lines
        self._stretches: dict[str, list[_Stretch]] = {}
        self._changes: list[tuple[str, str | None]] = []  # a macro's name, and its definition as after -D
        self._macros = Macros()
        for each in defines:
            self._change(re.split(r"\W", each)[0], each)
        self._run(file, text)

    def _change(self, name: str, definition: str | None) -> None:
        self._changes.append((name, definition))
        _apply(self._macros, name, definition)

    def _run(self, file: str, text: str) -> None:
        self.texts[file], stretches = text, self._stretches.setdefault(file, [])
        directives, skipped = _directives(text), self._skipped_lines(file)
        at = start = 0
        taken: list[int] = []  # for each open conditional, its `#endif`
        while at < len(directives):
            directive = directives[at]
            stretches.append(_Stretch(start, directive.start, len(self._changes)))
            if directive.keyword in ("if", "ifdef", "ifndef"):
                branches = _branches(directives, at)
                at = self._branch_taken(text, directives, branches, skipped)
                taken += [branches[-1]] * (at != branches[-1])
            elif directive.keyword.startswith(("el", "endif")):
                at = taken.pop() if taken else at
            else:
                self._obey(directive, file)
            start, at = directives[at].end if at < len(directives) else len(text), at + 1
        stretches.append(_Stretch(start, len(text), len(self._changes)))

    def _branch_taken(
        self, text: str, directives: list[_Directive], branches: list[int], skipped: Sequence[range] | None
    ) -> int:
        """Code that names what is sought is built in some configuration, so it wins over a branch that does not."""
        ends = [directives[at].start if at < len(directives) else len(text) for at in branches[1:]]
        bodies = {at: text[directives[at].end : end] for at, end in zip(branches, ends, strict=False)}
        if skipped is not None:
            lines = {at: text.count("\n", 0, directives[at].end) + 2 for at in bodies}
            active = (at for at, line in lines.items() if not any(line in each for each in skipped))
            return next((at for at in active if bodies[at].count("\n") > 1), branches[-1])
        usual = next((at for at in bodies if self._holds(directives[at])), branches[-1])
        possible = (at for at in bodies if at == usual or not directives[at].rest.strip().startswith(("0", "false")))
        naming = [at for at in possible if any(word in bodies[at] for word in self._sought)]
        is_settled = usual in naming or (usual in bodies and directives[usual].rest.strip() == "1")
        return naming[0] if naming and not is_settled else usual

    def _holds(self, directive: _Directive) -> bool:
        if directive.keyword == "else":
            return True
        with suppress(SourceError):
            if tokens := tokenize("", directive.rest):
                if directive.keyword.endswith("def"):
                    return (tokens[0].text in self._macros) != directive.keyword.endswith("ndef")
                expanded = list(self._macros.expand(tokens, in_condition=True))
                return holds(tokens[0], expanded, self._macros.__contains__)
        return False

    def _obey(self, directive: _Directive, file: str) -> None:
        rest = directive.rest.strip()
        if directive.keyword in ("define", "undef") and (match := _DEFINITION.match(rest)):
            definition = f"{match[1]}{match[2] or ''}={match[3]}"
            self._change(match[1], definition if directive.keyword == "define" else None)
        elif directive.keyword == "include" and (match := _HEADER.match(rest)) and len(self.texts) < _MOST_HEADERS:
            path = self._find(match[2], file, is_quoted=match[1] == '"')
            if path and path not in self.texts:
                with suppress(SourceError):
                    self._run(path, read_source(path))

    def _find(self, header: str, includer: str, *, is_quoted: bool) -> str | None:
        if "." not in header:
            return None
        repository = repository_of(includer)
        own, *above = _folders_around(resolved(includer).parent, repository.root)
        for each in (own, *self._folders, *above):
            if os.path.isfile(path := f"{each}/{header}") and is_source_file(path := os.path.relpath(path)):  # noqa: PTH113
                return path
        is_own = is_quoted or (repository.root / "include" / header).is_file()
        return repository.header(header, includer) if is_own else None

    @property
    def macros(self) -> dict[str, str | None]:
        """The last definition of each."""
        return dict(self._changes)

    def expansion(self, text: str) -> str:
        with suppress(SourceError):
            return spell(list(self._macros.expand(tokenize("", text))))
        return text

    def active_code(self, file: str) -> str:
        """In ASCII, so that a byte is a column. Directives, comments and inactive code are blank."""
        text, pieces, at = self.texts[file], [], 0
        for start, end, _ in self._stretches[file]:
            pieces += [blanked(text[at:start]), _without_comments(text[start:end])]
            at = end
        return "".join(pieces).encode("ascii", "replace").decode()

    def expanded(self, file: str, code: str) -> str:
        """`code` has the positions of the file. A use of a macro that cannot be expanded stays as it is."""
        return _expanded(code, tuple(self._stretches[file]), tuple(self._changes))


@lru_cache(maxsize=KEPT_FILES)
def _expanded(code: str, stretches: Sequence[_Stretch], all_changes: Sequence[tuple[str, str | None]]) -> str:
    macros, applied, pieces, at = _BoundedMacros(), 0, [], 0
    for start, end, changes in stretches:
        for name, definition in all_changes[applied:changes]:
            _apply(macros, name, definition)
        applied = changes
        for word in _WORD.finditer(code, max(start, at), max(end, at)):
            if word[0] in macros and word.start() >= at:
                use = code[word.start() : _end_of_use(code, word.end())]
                with suppress(SourceError):
                    text = spell(list(macros.expand(tokenize("", use)))).encode("ascii", "replace").decode()
                    pieces += [code[at : word.start()], text, " ", "\n" * use.count("\n")]
                    at = word.start() + len(use)
    return "".join([*pieces, code[at:]])


@remembered
def _folders_around(folder: Path, root: Path) -> list[str]:
    return [str(folder), *(str(each) for each in folder.parents if each.is_relative_to(root))]


def _apply(macros: Macros, name: str, definition: str | None) -> None:
    if definition is None:
        macros.undefine(name)
    else:
        macros.predefine(definition)


def _branches(directives: list[_Directive], opening: int) -> list[int]:
    """The directives of one conditional. The last is its `#endif`, or the end of the file."""
    found, depth = [opening], 0
    for at in range(opening + 1, len(directives)):
        keyword = directives[at].keyword
        if not depth and keyword.startswith(("el", "endif")):
            found.append(at)
            if keyword == "endif":
                return found
        depth += keyword.startswith("if") - (keyword == "endif")
    return [*found, len(directives)]


def _end_of_use(code: str, name_end: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(code, name_end) if _OPENING.match(code, name_end) else ():
        depth += (bracket[0] == "(") - (bracket[0] == ")")
        if not depth:
            return bracket.end()
    return name_end
