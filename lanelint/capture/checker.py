"""Replays recorded launches, and gathers what they show into a report."""

from __future__ import annotations

import os
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from lanelint.capture.binding import Unreplayable
from lanelint.capture.devices import target_of
from lanelint.capture.locating import Locator, is_generated
from lanelint.capture.pool import Pool, Replay
from lanelint.capture.programs import BuiltProgram
from lanelint.capture.records import Build, Device, Launch, Passed
from lanelint.capture.replaying import Replayed, Task
from lanelint.capture.sampling import VARIANTS_EFFORT
from lanelint.check.merging import merge_results
from lanelint.config.options import Options
from lanelint.config.settings import Settings
from lanelint.frontend import limits
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.text import read_source
from lanelint.load.jobs import Job, skipped
from lanelint.load.recursion import deep_recursion
from lanelint.load.relocation import Relocation
from lanelint.model.findings import Finding, KernelResult, Label, Report, Verdict
from lanelint.model.spans import SourceError, Span, UsageError
from lanelint.project.baseline import Baseline, holds
from lanelint.rules.describe import counted, sizes

_KEPT_PROGRAMS = 64
_SHORT_EFFORT = 10_000  # steps; so few take less time than it does to hand a kernel to a worker


@dataclass
class _History:
    """Of one kernel's launches."""

    results: list[KernelResult] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    remarks: dict[str, str] = field(default_factory=dict)  # the first of each kind
    known: set[tuple[str, Span]] = field(default_factory=set)  # the rule and place of what the baseline holds
    effort: int = 0
    is_short: bool = False  # whether the last replay was

    def has_no_room_for(self, launch: Launch) -> bool:
        return launch.is_variant and self.effort > VARIANTS_EFFORT

    def summary(self) -> str:
        replayed, repeats, surplus = (self.counts[each] for each in ("replayed", "repeats", "surplus"))
        parts = [f"{_launches(replayed)} {'was' if replayed == 1 else 'were'} replayed"]
        parts += [f"not {counted(repeats, 'repeat')} with the same sizes and numbers"] * bool(repeats)
        parts += [f"not {surplus:,} more that differ only in their numbers"] * bool(surplus)
        known = [holds(len(self.known))] if self.known else []
        return "; ".join([", ".join(parts), *self.remarks.values(), *known])


def _launches(count: int) -> str:
    return "one launch" if count == 1 else f"{count:,} launches"


@dataclass
class _Begun:
    """A launch whose result is still to be gathered."""

    launch: Launch
    place: Span
    history: _History
    replays: list[Replay] = field(default_factory=list)
    failure: Exception | None = None


class Checker:
    """A sink for a recorder."""

    def __init__(
        self,
        options: Options,
        settings: Settings | None = None,
        baseline: Baseline | None = None,
        *,
        samples: bool = True,
        pool: Pool | None = None,
    ) -> None:
        self._options, self._settings, self._baseline, self._samples = options, settings, baseline, samples
        self.remarked: set[tuple[str | None, Span]] = (
            set()
        )  # those of the last report whose reason is more than a count
        self._locator = Locator()
        self._relocation = lru_cache(_KEPT_PROGRAMS)(self._locate)
        self._program = lru_cache(_KEPT_PROGRAMS)(self._build)
        self._builds: dict[Hashable, Build] = {}
        self._histories: dict[Hashable, _History] = {}
        self._report = Report()
        self._pool = pool or Pool(1)
        self._begun: deque[_Begun] = deque()

    def expect(self, launch: Launch) -> None:
        pass

    def withdraw(self, launch: Launch) -> None:
        pass

    def take(self, record: Launch | Passed) -> None:
        if self._options.kernels and record.kernel not in self._options.kernels:
            return
        # Building the same source again changes nothing.
        build = self._builds.setdefault(record.build[:3], record.build)
        history = self._histories.setdefault((record.kernel, build), _History())
        if isinstance(record, Passed):
            history.counts.update(repeats=record.repeats, surplus=record.surplus)
            return
        if history.has_no_room_for(record):
            history.counts["surplus"] += 1
            return
        begun = _Begun(replace(record, build=build), self._span_of(record), history)
        try:
            with deep_recursion():
                for task in self._tasks(begun.launch, begun.place):
                    begun.replays.append(self._pool.begin(task, is_short=history.is_short))
        except Exception as error:  # the program must go on, and so must the other launches
            begun.failure = error
        self._begun.append(begun)
        self._gather(self._pool.room_behind(record))

    def finish(self) -> Report:
        """Of the launches since the last call."""
        self._gather(0)
        report, self._report, self.remarked = self._report, Report(), set()
        by_kernel: dict[Hashable, _History] = {}
        for history in (each for each in self._histories.values() if each.results):
            # A generated kernel stands at its first launch, and so does one that could never be read.
            first = min(history.results, key=lambda each: each.verdict is Verdict.SKIPPED)
            whole = by_kernel.setdefault((first.name, first.span), _History())
            whole.results += [replace(each, span=first.span) for each in history.results]
            whole.counts += history.counts
            whole.known |= history.known
            whole.remarks = history.remarks | whole.remarks
        self._histories = {}
        for whole in by_kernel.values():
            (merged,) = merge_results(whole.results)
            if has_remarks := bool(whole.remarks or whole.known):
                self.remarked.add((merged.name, merged.span))
            has_summary = merged.verdict is Verdict.TESTED or (merged.verdict is Verdict.FAULTY and has_remarks)
            report.kernels.append(replace(merged, reason=whole.summary()) if has_summary else merged)
        report.kernels.sort(key=lambda each: (each.span, each.name or ""))
        shown = {label.span.file for each in report.findings for label in (each.label, *each.related)}
        report.sources = {
            name: text for name, text in (report.sources | self._locator.atlas.texts).items() if name in shown
        }
        return report

    def _span_of(self, launch: Launch) -> Span:
        file, line = launch.place
        file = file if is_generated(file) else relative(file)
        with suppress(SourceError):
            self._report.sources[file] = self._report.sources.get(file) or read_source(file)
        text = "".join(self._report.sources.get(file, "").split("\n")[line - 1 : line])
        return Span(file, line, len(text) - len(text.lstrip()) + 1, line, len(text) + 1)

    def _locate(self, build: Build) -> Relocation:
        # A header in quotes is sought from the folder in which the program was built.
        file = str(Path(build.folder, "<source>"))
        return Relocation(file, self._locator.traced(build), self._locator.atlas)

    def _build(self, build: Build, device: Device, offset: tuple[int, ...]) -> BuiltProgram:
        return BuiltProgram(build, self._relocation(build), target_of(device), offset, self._options)

    def _tasks(self, launch: Launch, place: Span) -> Iterator[Task]:
        """One for each target."""
        if launch.problem or not launch.build.source:
            raise Unreplayable(launch.problem or "its source is not known, as when a program is made from binaries")
        if len(launch.build.source) > limits.FILE_BYTES:
            raise Unreplayable(f"the source is past the limit of {limits.FILE_BYTES >> 20} MiB")
        program = self._program(launch.build, launch.device, launch.offset)
        self._report.sources |= program.texts
        self._report.errors += program.directives.errors
        self._report.warnings += program.directives.warnings
        for target in self._options.facts.targets or (target_of(launch.device),):
            job = program.job(launch, target)
            if self._settings:  # the real launch leaves only the choice of rules to them
                file = job.kernel.span.file
                chosen = self._settings.options_for(place.file if is_generated(file) else file, self._options)
                job.options = replace(job.options, ignored=chosen.ignored, notes=chosen.notes)
            yield Task(job, launch, self._samples)

    def _gather(self, most_left: int) -> None:
        """In the order of the launches, so that the report does not depend on which replay ends first."""
        while len(self._begun) > most_left or (self._begun and all(map(self._pool.is_done, self._begun[0].replays))):
            begun = self._begun.popleft()
            if begun.history.has_no_room_for(begun.launch):
                begun.history.counts["surplus"] += 1
                continue
            try:
                with deep_recursion():
                    for each in begun.replays:
                        self._note(each.task, self._pool.result(each), begun.place, begun.history)
            except Exception as error:
                begun.failure = error
            if begun.failure:
                begun.history.results.append(self._skipped(begun.launch.kernel, begun.place, begun.failure))
            else:
                begun.history.counts["replayed"] += 1

    def _skipped(self, kernel: str, place: Span, error: Exception) -> KernelResult:
        if isinstance(error, SourceError):
            return skipped(kernel, place, error)
        if isinstance(error, Unreplayable | UsageError):
            return skipped(kernel, place, str(error))
        if isinstance(error, RecursionError | MemoryError):
            return skipped(kernel, place, "it is past the limit on nesting or memory")
        if os.environ.get("LANELINT_DEBUG"):
            raise error
        self._report.errors.append(f"{place}: internal failure, please report it: {error!r}")
        return skipped(kernel, place, f"lanelint failed: {error!r}")

    def _note(self, task: Task, replayed: Replayed, place: Span, history: _History) -> None:
        history.effort += replayed.effort
        history.is_short = replayed.effort < _SHORT_EFFORT
        history.remarks |= {kind: each for kind, each in replayed.remarks.items() if kind not in history.remarks}
        if replayed.differences:
            history.remarks["compared"] = f"the results differ: {replayed.differences}"
            self._report.warnings.append(
                f"{place}: the results of `{task.launch.kernel}` differ: {replayed.differences}"
            )
        result = self._without_known(replayed.result, history)
        findings = tuple(_at_launch(each, task.launch, task.job, place) for each in result.findings)
        span = place if is_generated(result.span.file) else result.span
        history.results.append(replace(result, span=span, findings=findings))

    def _without_known(self, result: KernelResult, history: _History) -> KernelResult:
        """Before the launch is added to the findings, since `check` wrote the baseline without it."""
        if not (self._baseline and result.findings):
            return result
        self._baseline.apply(report := Report([result], self._report.sources | self._locator.atlas.texts))
        history.known |= {(each.rule, each.span) for each in result.findings if each not in report.findings}
        return report.kernels[0]


def _at_launch(finding: Finding, launch: Launch, job: Job, place: Span) -> Finding:
    """Generated code is in no file that the user could open, so its finding stands at the launch."""
    local = f" in groups of {sizes(launch.local_size)}" if launch.local_size else ""
    shared = "".join(f", with `{a}` and `{b}` in one buffer" for b, a in job.kernel.aliases.items())
    here = Label(place, f"launched here on {sizes(launch.global_size)} work-items{local}{shared}")
    labels = [finding.label, *finding.related, here]
    first = next((each for each in labels if not is_generated(each.span.file)), finding.label)
    return replace(finding, label=first, related=tuple(each for each in labels if each is not first))
