"""Checks many files: from the cache where it can, and otherwise in parallel."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from lanelint.check.file import check_file
from lanelint.config.builds import Builds
from lanelint.config.options import Options
from lanelint.fix.search import check_and_fix
from lanelint.frontend import limits
from lanelint.frontend.source.repository import forget_repositories
from lanelint.frontend.source.text import Consulted, read_source, recording, start_of
from lanelint.load.jobs import skipped
from lanelint.model.findings import KernelResult, Report, Verdict
from lanelint.model.spans import SourceError
from lanelint.project.cache import Cache
from lanelint.project.inputs import consult_files_named_in
from lanelint.project.workers import Lost, run_apart

_KERNEL = re.compile(r"__global__|\b(?:__)?kernel\s+(?:void|__attr)|\bKERNEL void")
_LEFT_OUT = (
    "it depends on a changed file, but was left out when the time for those ran out; --recheck-seconds raises it"
)
_MOST_LOTS = 8
_KERNELS_FOR_A_LOT = 6  # with fewer, parsing the file again costs more than it saves
_GRACE_SECONDS = 15  # past the time limit, for native code that cannot be interrupted


class _Task(NamedTuple):
    file: str
    options: Options
    data: bytes | None


def _check(task: _Task) -> tuple[Report, set[Consulted]]:
    if time.monotonic() > task.options.deadline:
        return Report([skipped(None, start_of(task.file), _LEFT_OUT)], left_out=[task.file], is_cut_short=True), set()
    with recording() as consulted:
        consult_files_named_in(task.options)
        report = (check_and_fix if task.options.to_fix else check_file)(*task)
    findings = (part for finding in report.findings for part in (finding, *finding.parts))
    shown = {label.span.file for finding in findings for label in (finding.label, *finding.related)}
    report.sources = {file: text for file, text in report.sources.items() if file in shown}
    return report, consulted


def check_in_this_process(file: str, options: Options, data: bytes) -> Report:
    """For a caller that keeps a worker of its own."""
    forget_repositories()
    return _check(_Task(file, replace(options, source=Builds().source_options(file, options.source)), data))[0]


def check_files(
    files: Mapping[str, Options],
    processes: int = 1,
    cache: Cache | None = None,
    progress: Callable[[], object] = lambda: None,
    unsaved: Mapping[str, bytes] = {},
    on_consulted: Callable[[str, set[Consulted]], object] = lambda *_: None,
) -> Report:
    """`progress` is called once for each file, and `on_consulted` with what its report rests on.

    `unsaved` holds contents that stand in for those on disk.
    """
    forget_repositories()
    builds, names = Builds(), frozenset(files)
    reports: dict[str, Report] = {}
    pending: dict[str, Options] = {}
    for file, stated in files.items():
        options = replace(stated, source=builds.source_options(file, stated.source)._replace(checked_apart=names))
        if cache and file not in unsaved and (kept := cache.load(file, options)):
            reports[file], consulted = kept
            on_consulted(file, consulted)
            progress()
        else:
            pending[file] = options
    for file, report, consulted in _checked(pending, processes, unsaved):
        if cache and file not in unsaved and not (report.errors or report.is_cut_short):
            cache.store(file, pending[file], report, consulted)
        reports[file] = report
        on_consulted(file, consulted)
        progress()
    whole = Report(warnings=builds.warnings)
    for file, options in files.items():
        whole.extend(reports[file])
        if not (reports[file].kernels or options.kernels):
            whole.without_kernels.append(file)
    whole.kernels = _distinct(whole.kernels)
    return whole


def _lots(file: str) -> int:
    with suppress(SourceError):
        return max(1, min(_MOST_LOTS, len(_KERNEL.findall(read_source(file))) // _KERNELS_FOR_A_LOT))
    return 1


def _checked(
    files: Mapping[str, Options], processes: int, unsaved: Mapping[str, bytes]
) -> Iterator[tuple[str, Report, set[Consulted]]]:
    """The kernels of a large file are shared out."""
    # Only a check of the whole file knows which ignores are unused, and what a fix does to the other kernels.
    whole = {file for file, options in files.items() if file in unsaved or options.notes or options.to_fix}
    lots = {file: _lots(file) for file in files}
    shares = {file: 1 if file in whole else min(processes, lots[file]) for file in files}
    tasks = [
        _Task(file, replace(options, share=(at, shares[file]), lots=lots[file]), unsaved.get(file))
        for file, options in files.items()
        for at in range(shares[file])
    ]
    seconds = max((each.seconds for each in files.values()), default=0) + _GRACE_SECONDS
    is_debugging = processes == 1 and os.environ.get("LANELINT_DEBUG")
    parts: dict[str, dict[int, tuple[Report, set[Consulted]]]] = {file: {} for file in files}
    for at, result in enumerate(map(_check, tasks)) if is_debugging else run_apart(_check, tasks, processes, seconds):
        file = tasks[at].file
        parts[file][at] = (_lost(file, result), set()) if isinstance(result, Lost) else result
        if len(parts[file]) == shares[file]:
            report, consulted = Report(), set()
            for _, (part, seen) in sorted(parts.pop(file).items()):
                report.extend(part)
                consulted |= seen
            report.kernels.sort(key=lambda kernel: (kernel.span.file != file, kernel.span))
            report.unchecked = sorted(set(report.unchecked))
            yield file, report, consulted


def _lost(file: str, lost: Lost) -> Report:
    memory = f"the limit of {limits.WORKER_BYTES >> 30} GiB of memory"
    cause = (
        "it is past the time limit; --timeout raises it"
        if lost.is_late
        else f"it passed {memory}, or crashed a library"
    )
    return Report([skipped(None, start_of(file), f"the check of this file was ended: {cause}")], is_cut_short=True)


def _distinct(kernels: list[KernelResult]) -> list[KernelResult]:
    """A kernel in a header is met in each file that includes it. Alone, a header may lack what those supply."""
    analysed = {(each.span, each.name) for each in kernels if each.verdict is not Verdict.SKIPPED}
    kept = (each for each in kernels if each.verdict is not Verdict.SKIPPED or (each.span, each.name) not in analysed)
    return list({_gist(each): each for each in kept}.values())


def _gist(kernel: KernelResult) -> Hashable:
    findings = tuple((each.rule, each.level, each.span) for each in kernel.findings)
    return kernel.span, kernel.name, kernel.verdict, findings
