"""Finds a fix for a finding, by checking each proposed text as if it were the file."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from lanelint.check.file import check_file
from lanelint.check.memory import Memory
from lanelint.config.options import Facts, Options
from lanelint.fix.comparison import keeps_results
from lanelint.fix.patches import Patched
from lanelint.fix.reading import Reading
from lanelint.frontend.source.embedded import is_python, kernel_sources
from lanelint.frontend.source.includers import is_header
from lanelint.frontend.source.paths import language_of
from lanelint.frontend.source.text import blanked, decode, read_source
from lanelint.load.jobs import Job
from lanelint.load.recursion import deep_recursion
from lanelint.model.findings import Edit, Finding, Fix, KernelResult, Level, Report, Verdict
from lanelint.model.spans import Span
from lanelint.rules import divergent_barrier
from lanelint.rules.fixes import ABOUT_ARRIVAL, proposals
from lanelint.rules.fixes.outline import Outline
from lanelint.rules.fixes.types import Types
from lanelint.rules.joining import narrowed, separated

RECHECKS = 16  # for one finding
_STEPS = 4  # the most changes that one fix joins, and one more for each part of a finding
_KEPT_READINGS = 4  # each may hold a syntax tree of clang's
_Place = Span | int | None  # in another file; an offset in the first text; or in new text


def check_and_fix(file: str, options: Options, data: bytes | None = None, memory: Memory | None = None) -> Report:
    """Whatever the user silences is checked too, so that no fix can bring in a fault unseen."""
    deadline = min(time.monotonic() + options.seconds, options.deadline)
    whole = replace(options, ignored=frozenset(), heeds_ignores=False, notes=True, deadline=deadline)
    memory = memory or Memory({})  # a recheck of the whole file meets most kernels unchanged
    report = check_file(file, whole, data, memory)
    # Edits are placed by reading the bytes as UTF-8, which a Python file may overrule.
    if file not in report.sources or report.sources[file] != (
        read_source(file) if data is None else decode(data, file)
    ):
        return report
    search = _Search(file, report.sources[file], whole, list(report.kernels), memory)
    for at, kernel in enumerate(report.kernels):
        wanted = (_from_wanted_part(each, options.to_fix) for each in kernel.findings)
        findings = (
            replace(each, fix=search.fix(kernel, each)) if each.span in options.to_fix else each for each in wanted
        )
        report.kernels[at] = replace(kernel, findings=tuple(findings))
    report.is_cut_short |= time.monotonic() > deadline
    return report


def _from_wanted_part(finding: Finding, wanted: Sequence[Span]) -> Finding:
    """Where the user ignores the first parts of a finding, a later one leads what they see."""
    at = next((at for at, part in enumerate(finding.parts) if part.span in wanted), 0)
    return narrowed(finding, finding.parts[at:])


class _Draft(NamedTuple):
    patched: Patched
    outline: Outline
    titles: tuple[str, ...] = ()

    def place(self, span: Span) -> _Place:
        return self.patched.origins[self.outline.extent(span)[0]] if span.file == self.outline.file else span

    def places(self, finding: Finding) -> list[_Place]:
        """Of a race's two accesses, or else of the finding."""
        return [self.place(each.span) for each in (finding.label, *finding.related[: bool(finding.collision)])]

    def hides_lost_update(self, finding: Finding) -> bool:
        """Work-items that all read `n` before any writes store the same `n + 1`, which then passes for benign."""
        if finding.level is not Level.NOTE or not (race := finding.collision):
            return False
        statements = map(self.outline.statement_at, (race.first.path[-1], race.second.path[-1], *race.others))
        return any(None in self.patched.origins[each.start : each.end] for each in statements if each)


def _faults(kernel: KernelResult) -> list[Finding]:
    """A barrier after an early return is only a note, but it is not where every work-item passes."""
    faults = (each for each in kernel.findings if each.level is not Level.NOTE or each.rule == divergent_barrier.NAME)
    return [part for each in faults for part in separated(each)]


def _memory(finding: Finding) -> object:
    address: Any = finding.witness.get("address", {})
    return address.get("object")


def _inside_long_strings(python: str) -> str:
    """Only there can a line of a kernel be added."""
    code = ""
    for match in re.finditer(r"(?s)(\"{3}|'{3})(.*?)\1", python):
        code += blanked(python[len(code) : match.start(2)]) + match[2] if "{" in match[2] else ""
    return code


class _Search:
    def __init__(self, file: str, text: str, options: Options, kernels: Sequence[KernelResult], memory: Memory) -> None:
        self._file, self._options, self._kernels, self._memory = file, options, kernels, memory
        self._first = self._draft(Patched.of(text), ())
        self._check = cache(self._run_check)
        self._read = lru_cache(_KEPT_READINGS)(self._read_text)
        self._rechecks = 0

    def _draft(self, patched: Patched, titles: tuple[str, ...]) -> _Draft:
        code, language = patched.text, language_of(self._file, self._options.language)
        if is_python(self._file):
            code = _inside_long_strings(code)
            language = "cuda" if "__global__" in code else "opencl"
        elif language != "amdgcn":
            code, found = kernel_sources(self._file, patched.text, self._options.language)[0]
            language = found or language
        return _Draft(patched, Outline(self._file, patched.text, code, language), titles)

    def _run_check(self, text: str, kernel: str | None, local_size: tuple[int, ...] | None = None) -> Report:
        facts = Facts(local_size).over(self._options.facts)
        options = replace(self._options, kernels=(kernel,) if kernel else (), facts=facts)
        return check_file(self._file, options, text.encode(), self._memory)

    def _read_text(self, text: str, kernels: tuple[str, ...]) -> Reading:
        return Reading(self._file, text, replace(self._options, kernels=kernels))

    def _reading(self, text: str, kernel: str | None) -> Reading:
        """One reading of the first text serves all the kernels that are to be fixed."""
        if kernel is None:
            return self._read(text, ())
        return self._read(text, self._options.kernels if text == self._first.patched.text else (kernel,))

    def _types(self, draft: _Draft, kernel: KernelResult, finding: Finding) -> Types:
        race = finding.collision
        is_in_helper = race and (race.first.path[1:] or race.second.path[1:])
        only = None if is_in_helper else kernel.name
        return self._reading(draft.patched.text, only).types(only)

    def _is_faithful(self, patched: Patched, kernel: KernelResult, finding: Finding) -> bool:
        """Whether the new text compiles as well as the old, and computes the same in each kernel that it bears on."""
        outline, changes = self._first.outline, list(patched.changes())
        if outline.language == "amdgcn":  # only a count or a wait is changed there, and assembly is not replayed
            return True

        def is_rewritten(place: Span) -> bool:
            at = outline.extent(place)[0]
            return place.file == self._file and any(each.start <= at < each.end for each in changes)

        def agree(pair: tuple[Job, Job]) -> bool:
            return time.monotonic() <= self._options.deadline and keeps_results(*pair, finding.witness, is_rewritten)

        only = None if self._is_shared(patched, kernel) else kernel.name
        old, new = self._reading(outline.text, only), self._reading(patched.text, only)
        pairs = old.paired_with(new, only)
        return bool(pairs) and new.compiles_like(old) and all(map(agree, pairs))

    def _all_kernels(self) -> Sequence[KernelResult]:
        return self._check(self._first.patched.text, None).kernels

    def fix(self, kernel: KernelResult, finding: Finding) -> Fix | None:
        self._rechecks = 0
        with deep_recursion(), suppress(RecursionError):  # the outline of code that is nested very deeply
            return self._from(self._first, finding, kernel, finding)
        return None

    def _from(self, draft: _Draft, left: Finding, kernel: KernelResult, finding: Finding) -> Fix | None:
        """`left` is what remains of the finding in this draft. One change is preferred to several."""
        unfinished = []
        types = partial(self._types, draft, kernel, left)
        for title, changes in dict.fromkeys(proposals(left, draft.outline, types)):
            if self._rechecks >= RECHECKS or time.monotonic() > self._options.deadline:
                break
            patched = draft.patched.changed(changes)
            new = self._draft(patched, (*draft.titles, title))
            is_shared = self._is_shared(patched, kernel)
            # Bytes that are not UTF-8 cannot be moved, and a header's helpers have callers that are not seen here.
            if any("\ufffd" in each.text for each in changes) or (is_shared and is_header(self._file)):
                continue
            self._rechecks += 1
            report = self._check(patched.text, None if is_shared else kernel.name)
            has_lost_kernels = is_shared and len(report.kernels) < len(self._all_kernels())
            if has_lost_kernels or (outcome := self._outcome(new, report, kernel, finding)) is None:
                continue
            verdict, remains = outcome
            if (
                not remains
                and self._holds_at_witness(new, kernel, finding)
                and self._is_faithful(patched, kernel, finding)
            ):
                edits = (Edit(self._first.outline.span(start, end), text) for start, end, text in patched.changes())
                return Fix(", then ".join(new.titles), tuple(edits), verdict, is_shared)
            if remains and [new.places(each) for each in remains[:1]] != [draft.places(left)]:
                unfinished.append((new, remains[0]))
        steps = _STEPS + len(finding.parts)
        fixes = (self._from(*each, kernel, finding) for each in unfinished if len(draft.titles) + 1 < steps)
        return next(filter(None, fixes), None)

    def _is_shared(self, patched: Patched, kernel: KernelResult) -> bool:
        outline = self._first.outline
        if kernel.span.file != self._file or outline.language == "amdgcn":
            return True
        is_called = len(re.findall(rf"\b{re.escape(kernel.name or '')}\s*\(", outline.code)) > 1
        body = outline.body_after(kernel.span)
        return is_called or any(each.start not in body for each in patched.changes())

    def _outcome(
        self, draft: _Draft, report: Report, kernel: KernelResult, finding: Finding
    ) -> tuple[Verdict, list[Finding]] | None:
        """The kernel's verdict, and what remains of the finding. None if anything is new or no longer checked."""
        known = self._all_kernels() if self._is_shared(draft.patched, kernel) else self._kernels
        before = {(each.name, self._first.place(each.span)): each for each in known}
        after = {(each.name, draft.place(each.span)): each for each in report.kernels}
        own = after.get((kernel.name, self._first.place(kernel.span)))
        if report.errors or report.is_cut_short or not own or not after.keys() <= before.keys():
            return None
        remains, parts = [], separated(finding)
        own_keys = {(each.kernel, each.rule, each.span) for each in parts}
        for key, result in after.items():
            was = before[key]
            is_lost = Verdict.SKIPPED in dict(result.verdicts).values() or result.verdict is Verdict.SKIPPED
            if was.verdict is Verdict.PROVED and result.verdict is not Verdict.PROVED:
                return None
            if is_lost and was.verdict is not Verdict.SKIPPED:
                return None
            if any(map(draft.hides_lost_update, result.findings)):
                return None
            others = [each for each in _faults(was) if (each.kernel, each.rule, each.span) not in own_keys]
            for each in _faults(result):
                if any(each.rule == old.rule and self._is_part(draft, each, old) for old in others):
                    continue
                is_own_barrier = each.rule in ABOUT_ARRIVAL and draft.place(each.span) is None
                if result is own and (is_own_barrier or any(self._is_part(draft, each, part) for part in parts)):
                    remains.append(each)
                elif not any(self._is_part(draft, each, old) for old in others):
                    return None
        return own.verdict, remains

    def _is_part(self, draft: _Draft, new: Finding, old: Finding) -> bool:
        """A race is the same fault under any rule, since a change can alter which rule fits."""
        is_same_kind = new.rule == old.rule or bool(new.collision and old.collision)
        known = {None, *(self._first.place(each.span) for each in (old.label, *old.related))}
        places = draft.places(new)
        if not new.collision and places == [None]:
            return False
        return is_same_kind and _memory(new) == _memory(old) and known.issuperset(places)

    def _holds_at_witness(self, draft: _Draft, kernel: KernelResult, finding: Finding) -> bool:
        """A kinder guess at the group's size could excuse a misplaced barrier, so the one that failed is tried too."""
        launch: Any = finding.witness.get("launch")
        if not launch or finding.is_size_known:
            return True
        size = tuple(launch["local_size"])
        while len(size) > 1 and size[-1] == 1:
            size = size[:-1]
        outcome = self._outcome(draft, self._check(draft.patched.text, kernel.name, size), kernel, finding)
        return outcome is not None and not outcome[1]
