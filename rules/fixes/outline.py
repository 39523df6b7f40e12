"""The statements of C source as it is written, before macros, and changes that keep its layout."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelint.frontend.source.text import blanked, without_comments
from lanelint.model.spans import Span

_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_BRACKET = re.compile(r"[][(){}]")
_BRACKET_OR_END = re.compile(r"[][(){};]")
_SPACE = re.compile(r"\s*")
_BEFORE_A_BODY = re.compile(r"[)\]]\s*(?:(?:const|noexcept|mutable|override)\s*|->[\w\s:<>*&]+)*\Z")
_HEAD = re.compile(r"(\w+)(?:\s+constexpr)?\s*(?=\()")
_LABEL = re.compile(r"(?:case\b[^;{}]*?|\w+\s*)(?<!:):(?!:)")
_ELSE = re.compile(r"\s*else\b")
_DO = re.compile(r"do\b")


class Change(NamedTuple):
    start: int
    end: int
    text: str


class Proposal(NamedTuple):
    title: str
    changes: tuple[Change, ...]


@dataclass(eq=False)
class Statement:
    kind: str  # block, if, loop, switch or simple
    start: int
    end: int
    children: list[Statement] = field(default_factory=list)
    condition: tuple[int, int] = (0, 0)
    parent: Statement | None = None

    def __post_init__(self) -> None:
        for child in self.children:
            child.parent = self

    def lineage(self) -> Iterator[Statement]:
        """Itself, then what encloses it."""
        node: Statement | None = self
        while node:
            yield node
            node = node.parent


class Outline:
    """`code` is the part of `text` that is kernel source, with the rest blanked."""

    def __init__(self, file: str, text: str, code: str, language: str) -> None:
        self.file, self.text, self.language = file, text, language
        self.code = _DIRECTIVE.sub(lambda match: blanked(match[0]), without_comments(code)).ljust(len(text))
        self._starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._bodies: dict[int, Statement] = {}
        self._closing: dict[int, int] = {}
        opened: list[int] = []
        for match in _BRACKET.finditer(self.code):
            if match[0] in "([{":
                opened.append(match.start())
            elif opened:
                self._closing[opened.pop()] = match.start()

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def offset(self, line: int, column: int) -> int:
        return min(self._starts[min(line, len(self._starts)) - 1] + column - 1, len(self.text))

    def extent(self, span: Span) -> tuple[int, int]:
        return self.offset(span.line, span.column), self.offset(span.end_line, span.end_column)

    def span(self, start: int, end: int) -> Span:
        line, last = self.line_at(start), self.line_at(end)
        return Span(self.file, line, start - self._starts[line - 1] + 1, last, end - self._starts[last - 1] + 1)

    def code_of(self, statement: Statement) -> str:
        return self.code[statement.start : statement.end]

    def has_labels(self, block: Statement) -> bool:
        """Whether a jump may land among the statements of this block."""
        return any(self.code[: each.start].rstrip().endswith(":") for each in block.children)

    def closing(self, bracket: int) -> int:
        return self._closing.get(bracket, len(self.code))

    def body_after(self, name: Span) -> range:
        """Of the function with this name."""
        start = self.code.find("{", self.extent(name)[1])
        return range(start, self.closing(start) + 1) if start >= 0 else range(0)

    def statement_at(self, span: Span) -> Statement | None:
        """The innermost."""
        at = self.extent(span)[0]
        around = sorted(start for start, end in self._closing.items() if start < at < end and self._opens_body(start))
        if span.file != self.file or not around:
            return None
        if around[0] not in self._bodies:
            self._bodies[around[0]] = self._block(around[0])
        node = self._bodies[around[0]]
        while inner := next((each for each in node.children if each.start <= at < each.end), None):
            node = inner
        return node

    def _opens_body(self, at: int) -> bool:
        return self.code[at] == "{" and bool(_BEFORE_A_BODY.search(self.code[max(0, at - 200) : at]))

    def _next(self, at: int) -> int:
        match = _SPACE.match(self.code, at)
        return match.end() if match else at

    def _block(self, start: int) -> Statement:
        children, end, at = [], self.closing(start), start + 1
        while (at := self._next(at)) < end:
            children.append(self._statement(at, end))
            at = max(children[-1].end, at + 1)
        return Statement("block", start, end + 1, children)

    def _statement(self, at: int, limit: int) -> Statement:
        while label := _LABEL.match(self.code, at := self._next(at), limit):
            at = label.end()
        if self.code.startswith("{", at):
            return self._block(at)
        if _DO.match(self.code, at):
            body = self._statement(at + 2, limit)
            return Statement("loop", at, self._simple(body.end, limit).end, [body])
        if head := _HEAD.match(self.code, at):
            close = self.closing(head.end())
            # A macro with a block after it is taken for a loop.
            if head[1] in ("if", "for", "while", "switch") or self.code.startswith("{", self._next(close + 1)):
                children = [self._statement(close + 1, limit)]
                if head[1] == "if" and (other := _ELSE.match(self.code, children[0].end)):
                    children.append(self._statement(other.end(), limit))
                kind = head[1] if head[1] in ("if", "switch") else "loop"
                return Statement(kind, at, children[-1].end, children, (head.end() + 1, close))
        return self._simple(at, limit)

    def _simple(self, start: int, limit: int) -> Statement:
        at, lambdas = start, []
        while (match := _BRACKET_OR_END.search(self.code, at, limit)) and match[0] != ";":
            if self._opens_body(match.start()):
                lambdas.append(self._block(match.start()))
            at = self.closing(match.start()) + 1 if match[0] == "{" else match.end()
        return Statement("simple", start, match.end() if match else limit, lambdas)

    def _line_around(self, at: int) -> tuple[int, int]:
        end = self.text.find("\n", at)
        return self._starts[self.line_at(at) - 1], len(self.text) if end < 0 else end

    def indent(self, at: int) -> str:
        line = self.text[slice(*self._line_around(at))]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _starts_line(self, at: int) -> bool:
        return not self.text[self._line_around(at)[0] : at].strip()

    def _end_of_line(self, at: int) -> int | None:
        """None if more than a comment follows `at` on its line."""
        end = self._line_around(at)[1]
        rest = self.text[at:end].strip()
        is_comment = rest.startswith("//") or re.fullmatch(r"/\*(?:(?!\*/).)*\*/", rest)
        return end if (not rest or is_comment) and not rest.endswith("\\") else None

    def separator(self, beside: Statement) -> str:
        """What parts a new statement from this one."""
        return "\n" + self.indent(beside.start) if self._starts_line(beside.start) else " "

    def after(self, statement: Statement, new: str) -> tuple[Change, ...]:
        """In the same block, which is made if the statement is a body with no braces."""
        end, parent = self._end_of_line(statement.end), statement.parent
        is_own_line = end is not None and self._starts_line(statement.start)
        at = end if end is not None and is_own_line else statement.end
        gap = self.separator(statement) if is_own_line else " "
        if parent is None or parent.kind == "block":
            return (Change(at, at, gap + new),)
        head = len(self.code[: statement.start].rstrip())
        last = "\n" + self.indent(parent.start) if is_own_line else " "
        return Change(head, head, " {"), Change(at, at, f"{gap}{new}{last}}}")

    def before(self, statement: Statement, new: str) -> tuple[Change, ...]:
        """Above the comments and pragmas that belong to the statement, which must be in a block."""
        previous = len(self.code[: statement.start].rstrip())
        end = self._end_of_line(previous)
        is_parted = re.search(r"#\s*(if|el|endif)", self.text[previous : statement.start])
        if end is None or is_parted or self.code[previous - 1] == ":":
            return (Change(statement.start, statement.start, new + self.separator(statement)),)
        return (Change(end, end, self.separator(statement) + new),)

    def enclosed(self, statement: Statement, leading: Sequence[str]) -> tuple[Change, ...]:
        """In a new block, after the `leading` statements."""
        gap, head = self.separator(statement), len(self.code[: statement.start].rstrip())
        if "#" in self.text[head : statement.start]:  # the brace must be compiled whenever the statement is
            head = statement.start
        first = Change(head, head, f" {{{gap}{gap.join(leading)}")
        last = "\n" + self.indent(head - 1) if gap != " " else gap
        end = self._end_of_line(statement.end) if gap != " " else None
        return first, Change(end or statement.end, end or statement.end, f"{last}}}")

    def removal(self, statement: Statement) -> Change:
        """With its line, if nothing else is on it."""
        start, end = self._line_around(statement.start)[0], self._line_around(statement.end)[1]
        if self._starts_line(statement.start) and not self.text[statement.end : end].strip():
            return Change(start, end + 1, "")
        return Change(statement.start, len(self.text) - len(self.text[statement.end :].lstrip(" \t")), "")
