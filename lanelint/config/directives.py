"""`// lanelint:` comments: launch facts for a kernel or a file, and lines to ignore."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeAlias

from lanelint.config.flags import facts_in
from lanelint.config.options import Facts, Launches
from lanelint.frontend.preprocessor.tokens import Comment
from lanelint.model.findings import Finding
from lanelint.model.spans import Span, UsageError
from lanelint.rules import check_rule_names

_DIRECTIVE = re.compile(r"/[/*][/*!]?\s*lanelint(?P<file>-file)?:(?P<text>.*?)(?:\*/)?", re.DOTALL)
_IGNORE = re.compile(r"ignore\[([^]]*)\]")
Settled: TypeAlias = tuple[Launches, Mapping[Span, str | None]]  # what the settings say, and each kernel's name
_UNSETTLED: Settled = Launches(), {}


def has_directive(comments: Sequence[Comment]) -> bool:
    return any(_DIRECTIVE.fullmatch(comment.text) for comment in comments)


def stated_facts(comments: Sequence[Comment]) -> tuple[Facts, list[Facts]]:
    """What the directives say of the whole file, and of single kernels. Those that are wrong are left out."""
    file_facts, own_facts = Facts(), []
    for comment in comments:
        if match := _DIRECTIVE.fullmatch(comment.text):
            with suppress(UsageError):
                facts = _parse(match["text"], Path(comment.span.file).parent)
                if match["file"]:
                    file_facts = facts.over(file_facts)
                else:
                    own_facts.append(facts)
    return file_facts, own_facts


class Directives:
    def __init__(self, comments: Sequence[Comment], kernels: Collection[Span], settled: Settled = _UNSETTLED) -> None:
        self._launches, self._names = settled
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self._facts: dict[Span | None, Facts] = {}  # by kernel; None for the whole file
        self._broken: dict[Span | None, str] = {}
        self._ignored: dict[tuple[str, str, int | None], Span] = {}  # by rule, file and line; None for every line
        self.used_ignores: set[tuple[str, Span]] = set()
        for comment in comments:
            if match := _DIRECTIVE.fullmatch(comment.text):
                following = (each for each in sorted(kernels) if each.file == comment.span.file and each > comment.span)
                self._add(comment, match["text"].strip(), bool(match["file"]), next(following, None))
            elif re.match(r"//\s*lanelint(-file)?\s+(--|ignore\[)", comment.text):
                self.warnings.append(f"{comment.span}: a directive needs a colon, as in `// lanelint: ...`")

    def _add(self, comment: Comment, text: str, whole_file: bool, kernel: Span | None) -> None:
        owner, place = None if whole_file else kernel, comment.span
        try:
            if ignore := _IGNORE.match(text):
                line = None if whole_file else place.end_line + 1 if comment.stands_alone else place.line
                self._ignored |= {(rule, place.file, line): place for rule in check_rule_names(ignore[1])}
            elif text.startswith("ignore"):
                raise UsageError("name the rules to ignore, as in `ignore[local-race]`")
            elif whole_file or kernel:
                self._facts[owner] = _parse(text, Path(place.file).parent).over(self._facts.get(owner, Facts()))
            else:
                self.warnings.append(f"{place}: no kernel follows this directive")
        except UsageError as error:
            self.errors.append(f"{place}: bad directive: {error}")
            if not text.startswith("ignore"):
                self._broken[owner] = f"the directive on line {place.line} is wrong: {error}"

    def problem(self, kernel: Span) -> str | None:
        return self._broken.get(kernel) or self._broken.get(None)

    def own_facts(self, kernel: Span) -> Facts:
        settled = Facts()
        for pattern, facts in self._launches.of_kernels:
            settled = facts.over(settled) if fnmatchcase(self._names.get(kernel) or "", pattern) else settled
        # The file's directive wins over the settings, but its other arguments need not apply to this kernel.
        of_file = self._facts.get(None, Facts())
        shared = {name: value for name, value in of_file.arguments.items() if name in settled.arguments}
        settled = replace(of_file, arguments=shared, assumptions=(), aliases=()).over(settled)
        return self._facts.get(kernel, Facts()).over(settled)

    def file_facts(self) -> Facts:
        return self._facts.get(None, Facts()).over(self._launches.of_file)

    @property
    def ignores(self) -> set[tuple[str, Span]]:
        """Each rule that a comment names, with that comment."""
        return {(rule, place) for (rule, _, _), place in self._ignored.items()}

    def silences(self, finding: Finding) -> bool:
        """An ignore on any of a finding's lines counts, since a race has no one true place."""
        spans = (finding.span, *(label.span for label in finding.related))
        keys = ((finding.rule, span.file, line) for span in spans for line in (span.line, None))
        used = {(finding.rule, self._ignored[key]) for key in keys if key in self._ignored}
        self.used_ignores |= used
        return bool(used)


def _parse(text: str, folder: Path) -> Facts:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UsageError(str(error).lower()) from None
    return facts_in(words, folder)
