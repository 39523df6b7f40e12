"""Replays recorded launches, and gathers what they show into a report."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from lanelint.capture.binding import Unreplayable, bind
from lanelint.capture.comparison import differences, why_incomparable
from lanelint.capture.devices import target_of
from lanelint.capture.locating import Locator, is_generated
from lanelint.capture.programs import BuiltProgram
from lanelint.capture.records import Build, Device, Launch, Passed, Window
from lanelint.capture.sampling import ENDLESS_STEPS, MOST_STEPS, VARIANTS_EFFORT, effort, likely_local_size, sampled
from lanelint.check.concrete import replay_in_full
from lanelint.check.merging import merge_results
from lanelint.config.options import Options
from lanelint.config.settings import Settings
from lanelint.frontend import limits
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.text import read_source
from lanelint.load.jobs import Job, skipped
from lanelint.load.recursion import deep_recursion
from lanelint.load.relocation import Relocation
from lanelint.model import ir, walk
from lanelint.model.findings import Finding, KernelResult, Label, Level, Report, Verdict
from lanelint.model.launch import Scenario
from lanelint.model.spans import SourceError, Span, UsageError
from lanelint.project.baseline import Baseline, holds
from lanelint.rules import barrier_scope, uninitialized_read
from lanelint.rules.describe import counted, sizes
from lanelint.runtime.replay import Outcome

_KEPT_PROGRAMS = 64
_LIBRARYS_FAULT = "pyopencl's own code has a fault that its caller cannot mend, which --notes shows"
_GROUP_QUERIES = set(ir.Ask) - {ir.Ask.GLOBAL_ID, ir.Ask.GLOBAL_SIZE, ir.Ask.DIMENSIONS}


@dataclass
class _History:
    """Of one kernel's launches."""

    results: list[KernelResult] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    remarks: dict[str, str] = field(default_factory=dict)  # the first of each kind
    known: set[tuple[str, Span]] = field(default_factory=set)  # the rule and place of what the baseline holds
    effort: int = 0

    def summary(self) -> str:
        replayed, repeats, surplus = (self.counts[each] for each in ("replayed", "repeats", "surplus"))
        parts = [f"{_launches(replayed)} {'was' if replayed == 1 else 'were'} replayed"]
        parts += [f"not {counted(repeats, 'repeat')} with the same sizes and numbers"] * bool(repeats)
        parts += [f"not {surplus:,} more that differ only in their numbers"] * bool(surplus)
        known = [holds(len(self.known))] if self.known else []
        return "; ".join([", ".join(parts), *self.remarks.values(), *known])


def _launches(count: int) -> str:
    return "one launch" if count == 1 else f"{count:,} launches"


class Checker:
    """A sink for a recorder."""

    def __init__(
        self,
        options: Options,
        settings: Settings | None = None,
        baseline: Baseline | None = None,
        *,
        samples: bool = True,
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
        if record.is_variant and history.effort > VARIANTS_EFFORT:
            history.counts["surplus"] += 1
            return
        place = self._span_of(record)
        try:
            with deep_recursion():
                history.results += self._results(replace(record, build=build), place, history)
        except SourceError as error:
            history.results.append(skipped(record.kernel, place, error))
        except (Unreplayable, UsageError) as error:
            history.results.append(skipped(record.kernel, place, str(error)))
        except (RecursionError, MemoryError):
            history.results.append(skipped(record.kernel, place, "it is past the limit on nesting or memory"))
        except Exception as error:  # the program must go on, and so must the other launches
            if os.environ.get("LANELINT_DEBUG"):
                raise
            history.results.append(skipped(record.kernel, place, f"lanelint failed: {error!r}"))
            self._report.errors.append(f"{place}: internal failure, please report it: {error!r}")

    def finish(self) -> Report:
        """Of the launches since the last call."""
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

    def _results(self, launch: Launch, place: Span, history: _History) -> Iterator[KernelResult]:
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
            result = self._without_known(self._replayed(job, launch, place, history), history)
            findings = tuple(_at_launch(each, launch, job, place) for each in result.findings)
            yield replace(result, span=place if is_generated(result.span.file) else result.span, findings=findings)
        history.counts["replayed"] += 1

    def _without_known(self, result: KernelResult, history: _History) -> KernelResult:
        """Before the launch is added to the findings, since `check` wrote the baseline without it."""
        if not (self._baseline and result.findings):
            return result
        self._baseline.apply(report := Report([result], self._report.sources | self._locator.atlas.texts))
        history.known |= {(each.rule, each.span) for each in result.findings if each not in report.findings}
        return report.kernels[0]

    def _replayed(self, job: Job, launch: Launch, place: Span, history: _History) -> KernelResult:
        given = job.given = bind(job.kernel, launch)
        guess = None if job.local_size else likely_local_size(launch.global_size, job.target.max_group)
        shape = job.launch(job.local_size or guess or (), ())
        scenario = Scenario(shape, given.scalars, given.buffers, local_bytes=given.local_bytes)
        scenario = sampled(job, scenario) if self._samples else scenario
        steps = MOST_STEPS if self._samples else ENDLESS_STEPS
        result, outcome = replay_in_full(job, scenario, steps, was_accepted=not self._options.facts.targets)
        history.effort += effort(outcome)
        if launch.build.is_pyopencls and any(map(_is_librarys_own, result.findings)):
            history.remarks.setdefault("library", _LIBRARYS_FAULT)
            kept = [replace(each, level=Level.NOTE) if _is_librarys_own(each) else each for each in result.findings]
            result = job.result(kept, _LIBRARYS_FAULT)
        if scenario.groups is not None:
            remark = f"a huge launch was sampled: {len(scenario.groups):,} of its {shape.group_count:,} groups"
            history.remarks.setdefault("sampled", remark)
        if outcome.stopped:
            history.remarks.setdefault("stopped", f"a replay did not finish: {outcome.stopped}")
        if outcome.has_strays:
            history.remarks.setdefault("strays", "accesses through pointers to unknown memory were left out")
        if guess and _depends_on_groups(job.kernel):
            chosen = f"the driver chose the local size, and the replay used {sizes(guess)}"
            history.remarks.setdefault("guess", chosen)
            return replace(result, findings=tuple(_guessed(each, chosen) for each in result.findings))
        if launch.after and result.verdict is not Verdict.FAULTY:
            self._compare(job, outcome, launch, place, history)
        return result

    def _compare(self, job: Job, outcome: Outcome, launch: Launch, place: Span, history: _History) -> None:
        if why := why_incomparable(job, outcome):
            history.remarks.setdefault("incomparable", f"results were not compared, as {why}")
        elif found := "; ".join(differences(job, outcome, launch)):
            history.remarks["compared"] = f"the results differ: {found}"
            self._report.warnings.append(f"{place}: the results of `{launch.kernel}` differ: {found}")
        else:
            history.remarks.setdefault("compared", "the results agree with the device's")


def _is_librarys_own(finding: Finding) -> bool:
    """Unlike other faults in generated code, these do not come from the buffers that the caller passes."""
    accesses = finding.label, *finding.related[:1]
    return finding.rule in (barrier_scope.NAME, uninitialized_read.NAME) and all(
        is_generated(each.span.file) for each in accesses
    )


def _depends_on_groups(kernel: ir.Kernel) -> bool:
    values = (
        each for statement in walk.statements(kernel.body) for each in walk.subexpressions(*walk.inputs(statement))
    )
    asks = any(isinstance(each, ir.Query) and each.ask in _GROUP_QUERIES for each in values)
    return (
        asks or walk.contains(kernel.body, ir.Barrier) or any(each.space is ir.Space.LOCAL for each in kernel.objects)
    )


def _guessed(finding: Finding, guess: str) -> Finding:
    is_note = finding.level is Level.NOTE
    return finding if is_note else replace(finding, level=Level.WARNING, guess=f"{guess}; pass one to settle it")


def _at_launch(finding: Finding, launch: Launch, job: Job, place: Span) -> Finding:
    """Generated code is in no file that the user could open, so its finding stands at the launch."""
    local = f" in groups of {sizes(launch.local_size)}" if launch.local_size else ""
    shared = "".join(f", with `{a}` and `{b}` in one buffer" for b, a in job.kernel.aliases.items())
    here = Label(place, f"launched here on {sizes(launch.global_size)} work-items{local}{shared}")
    # The buffers are gone with the program, so no command can repeat the replay.
    witness = {name: value for name, value in finding.witness.items() if name != "command"}
    if "arguments" in witness:
        numbers = {name: repr(value) for name, value in (job.given.scalars | job.given.local_bytes).items()}
        buffers = zip(job.kernel.parameters, launch.arguments, strict=True)
        witness["arguments"] = numbers | {a.name: f"{b.size} bytes" for a, b in buffers if isinstance(b, Window)}
    labels = [finding.label, *finding.related, here]
    first = next((each for each in labels if not is_generated(each.span.file)), finding.label)
    return replace(finding, label=first, related=tuple(each for each in labels if each is not first), witness=witness)
