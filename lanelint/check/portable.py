"""A job apart from its file, so that its result still holds when the lines around it change.

Every job is checked in this form, and so a result that is recalled cannot differ from a new one. The check sees
stand-ins for line numbers, which keep only their order, and the real ones are put into its result afterwards. What
else it wants to know of the source, it has to ask.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache, cached_property
from typing import Any, TypeVar

from lanelint.check.digests import digest
from lanelint.check.memory import Kept, Question
from lanelint.check.places import spans_in, with_leaves, with_spans
from lanelint.config.directives import Directives
from lanelint.config.options import Choices, Launches, Options
from lanelint.frontend.syntax.declarations import Syntax
from lanelint.load.jobs import Job
from lanelint.model import ir, walk
from lanelint.model.findings import Finding, KernelResult, Label, Level
from lanelint.model.spans import Span, UsageError

_T = TypeVar("_T")
# A stand-in is longer than any number that a kernel computes with, so it can be found again in a sentence.
_FIRST = 73_519_046_283 * 10**16
_STAND_IN = re.compile(rf"{_FIRST // 10**16}\d{{16}}")
_STEP = 10**8  # more than a file has lines
_PREMISES = "\0premises"  # stands for them all, since a check only passes them on
_SET_APART = ("options", "directives", "rival", "syntax", "sources", "efforts", "others", "read_line")
_OF_THE_INSTANCE = ("instance", "guesses", "launches", "configuration")  # these show only in the words of a finding


class _Lines:
    """A line that is not listed, as in another reading of the source, counts from the listed one above it."""

    def __init__(self, spans: set[Span]) -> None:
        listed = {(each.file, line) for each in spans for line in (0, each.line, each.end_line)}
        self._listed, self._files = sorted(listed), {each.file for each in spans}
        self.hidden = cache(self._hidden)

    def _stand_in(self, file: str, line: int) -> int:
        rank = bisect_right(self._listed, (file, line)) - 1
        return _FIRST + rank * _STEP + line - self._listed[rank][1]

    def _hidden(self, span: Span) -> Span:
        file, line, column, end_line, end_column = span
        if file not in self._files or line >= _FIRST:
            return span
        return Span(file, self._stand_in(file, line), column, self._stand_in(file, end_line), end_column)

    def _line(self, number: int) -> int:
        rank, further = divmod(number - _FIRST, _STEP)
        return self._listed[rank][1] + further if 0 <= rank < len(self._listed) else number

    def _revealed(self, leaf: Any) -> object:
        if type(leaf) is str:
            return _STAND_IN.sub(lambda match: str(self._line(int(match[0]))), leaf)
        if type(leaf) is Span:
            return leaf._replace(line=self._line(leaf.line), end_line=self._line(leaf.end_line))
        return self._line(leaf) if type(leaf) is int else leaf

    def revealed(self, value: _T) -> _T:
        return with_leaves(value, self._revealed)


class _Ignores(Directives):
    def __init__(self, ask: Callable[[str, object], object]) -> None:
        super().__init__([], [])
        self._ask = ask

    def silences(self, finding: Finding) -> bool:
        return bool(self._ask("ignore", (finding.rule, tuple(each.span for each in (finding.label, *finding.related)))))


@dataclass
class _Job(Job):
    read_line: Callable[[Span], object] = str

    def line_at(self, span: Span) -> str:
        return str(self.read_line(span))


@contextmanager
def portable(job: Job) -> Iterator[Portable]:
    """Meanwhile the job's kernel has stand-ins for its lines."""
    with ExitStack() as stack:
        yield Portable(job, stack)


class Portable:
    def __init__(self, job: Job, stack: ExitStack) -> None:
        self._original, self._stack = job, stack
        self._questions: dict[tuple[str, object], object] = {}
        placed = _placed(job.kernel)
        self._lines = _Lines(spans_in([_data(job), [each[2] for each in placed]]))
        self.job = self._detached(job, placed)

    def _detached(self, job: Job, placed: list[tuple[object, str, object]]) -> Job:
        self._stack.callback(_assign, placed)
        _assign([(holder, name, with_spans(value, self._lines.hidden)) for holder, name, value in placed])
        return _Job(
            **with_spans(_data(job), self._lines.hidden),
            options=_bearing_on_one_job(job.options),
            directives=_Ignores(self._ask),
            rival=self._ask_for_rival,
            syntax=Syntax,
            read_line=lambda span: self._ask("line", span),
        )

    @cached_property
    def gist(self) -> bytes | None:
        """The same for instances that differ in nothing that could change a verdict. None if that is not known."""
        with suppress(TypeError, RecursionError):
            return _gist(self.job)
        return None

    @cached_property
    def key(self) -> bytes | None:
        return self.gist and digest((self.gist, [getattr(self.job, name) for name in _OF_THE_INSTANCE]))

    @cached_property
    def _rival(self) -> Job | None:
        rival = self._original.rival()
        return rival and self._detached(rival, _placed(rival.kernel))

    def _ask_for_rival(self) -> Job | None:
        self._ask("rival", None)
        return self._rival

    def _ask(self, kind: str, subject: object) -> object:
        answer = self._questions[kind, subject] = self._answer(kind, subject)
        return answer

    def _answer(self, kind: str, subject: Any) -> object:
        if kind == "line":
            return self._original.line_at(self._lines.revealed(subject))
        if kind == "ignore":  # which also marks the directive as used
            rule, spans = self._lines.revealed(subject)
            first, *rest = (Label(each, "") for each in spans)
            return self._original.directives.silences(Finding(rule, Level.NOTE, "", first, tuple(rest)))
        return self._rival and self.gist and _gist(self._rival)

    def fits(self, kept: Kept) -> bool:
        """It stops at the first other answer, so it asks nothing that a new check would not."""
        return all(self._answer(kind, subject) == answer for kind, subject, answer in kept.questions)

    def checked(self, check: Callable[[Job], KernelResult]) -> Kept:
        try:
            result = check(self.job)
        except UsageError as error:
            raise UsageError(self._lines.revealed(str(error))) from None
        questions: list[Question] = [(*asked, answer) for asked, answer in self._questions.items()]
        return Kept(result, sum(self.job.efforts), tuple(questions))

    def result(self, kept: Kept) -> KernelResult:
        """In the lines and with the premises of this job."""
        result, premises = self._lines.revealed(kept.result), self._original.premises
        assumptions = (text for each in result.assumptions for text in (premises if each == _PREMISES else [each]))
        return replace(result, assumptions=tuple(dict.fromkeys(assumptions)))


def _data(job: Job) -> dict[str, Any]:
    data = {each.name: getattr(job, each.name) for each in fields(job) if each.name not in _SET_APART}
    return data | {"premises": (_PREMISES,)}


def _bearing_on_one_job(options: Options) -> Options:
    """Without what only says which jobs to make and check, and for how long."""
    source = options.source._replace(checked_apart=frozenset())
    options = replace(options, source=source, launches=Launches(), stated=Choices(), kernels=(), to_fix=())
    return replace(options, lots=1, share=(0, 1), seconds=0, deadline=0)


def _gist(job: Job) -> bytes:
    data = {name: value for name, value in _data(job).items() if name not in _OF_THE_INSTANCE}
    return digest((data, bool(job.guesses), job.options, job.budget))


def _placed(kernel: ir.Kernel) -> list[tuple[object, str, object]]:
    """Each attribute in the IR that may hold a place, with its owner and its value."""
    statements = list(walk.statements(kernel.body))
    parts = (part for each in statements for part in vars(each).values())  # such as accesses
    candidates: list[Any] = [*statements, *parts, *kernel.objects]
    holders = {id(each): each for each in candidates if _fields_with_places(each.__class__)}
    found = [
        (each, name, getattr(each, name)) for each in holders.values() for name in _fields_with_places(each.__class__)
    ]
    return [*found, *((kernel, *pair) for pair in vars(kernel).items() if pair[0] != "body")]


@cache
def _fields_with_places(kind: type) -> list[str]:
    return [each.name for each in fields(kind) if re.search("Span|Site", str(each.type))] if is_dataclass(kind) else []


def _assign(values: list[tuple[object, str, object]]) -> None:
    for holder, name, value in values:
        setattr(holder, name, value)
