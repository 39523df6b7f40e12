"""Checks many files: from the cache where it can, and otherwise in parallel."""

from __future__ import annotations

import importlib
import os
import re
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from lanelint.check.memory import Kept, Memory
from lanelint.config.builds import Builds
from lanelint.config.options import Options
from lanelint.frontend import limits
from lanelint.frontend.source.repository import forget_repositories
from lanelint.frontend.source.text import Consulted, read_source, recording, start_of
from lanelint.load.recursion import with_room_for_frames
from lanelint.model.findings import KernelResult, Report, Verdict
from lanelint.model.spans import SourceError
from lanelint.project.cache import Cache
from lanelint.project.inputs import consult_files_named_in

if TYPE_CHECKING:
    from lanelint.check.file import Watcher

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
    jobs: Mapping[bytes, Kept] | None  # from earlier checks; None if none are kept


class _Done(NamedTuple):
    report: Report
    consulted: set[Consulted]
    jobs: dict[bytes, Kept]


def unchecked(file: str, reason: str) -> Report:
    return Report([KernelResult(None, start_of(file), Verdict.SKIPPED, reason)], is_cut_short=True)


def _check(task: _Task) -> _Done:
    file, options, data, jobs = task
    if time.monotonic() > options.deadline:
        return _Done(replace(unchecked(file, _LEFT_OUT), left_out=[file]), set(), {})
    memory = None if jobs is None else Memory(jobs)
    with recording() as consulted:
        consult_files_named_in(options)
        report = with_room_for_frames(partial(_report, file, options, data, memory))
    return _Done(report, consulted, memory.used if memory else {})


def _report(
    file: str, options: Options, data: bytes | None, memory: Memory | None, watch: Watcher | None = None
) -> Report:
    """A run that the cache answers imports none of the engines."""
    if options.to_fix:
        from lanelint.fix.search import check_and_fix

        report = check_and_fix(file, options, data, memory)
    else:
        from lanelint.check.file import check_file

        report = check_file(file, options, data, memory, watch)
    findings = (part for finding in report.findings for part in (finding, *finding.parts))
    shown = {label.span.file for finding in findings for label in (finding.label, *finding.related)}
    report.sources = {file: text for file, text in report.sources.items() if file in shown}
    return report


def check_in_this_process(
    file: str, options: Options, data: bytes | None, memory: Memory, watch: Watcher | None = None
) -> Report:
    """For a caller that keeps a worker of its own."""
    forget_repositories()
    options = replace(options, source=Builds().source_options(file, options.source))
    return with_room_for_frames(partial(_report, file, options, data, memory, watch))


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
    for file, (report, consulted, jobs) in _checked(pending, processes, unsaved, cache) if pending else ():
        if cache and file not in unsaved:
            cache.store(file, pending[file], report, consulted, jobs)
        reports[file] = report
        on_consulted(file, consulted)
        progress()
    if cache:
        cache.trim()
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
    files: Mapping[str, Options], processes: int, unsaved: Mapping[str, bytes], cache: Cache | None
) -> Iterator[tuple[str, _Done]]:
    """The kernels of a large file are shared out."""
    from lanelint.project.workers import Lost, run_apart

    importlib.import_module("lanelint.check.file")  # once, for all the workers that are forked
    jobs = {file: cache.jobs(file, options) for file, options in files.items()} if cache else {}
    # Only a check of the whole file knows which ignores are unused, and what a fix does to the other kernels.
    whole = {file for file, options in files.items() if file in unsaved or options.notes or options.to_fix}
    lots = {file: _lots(file) for file in files}
    shares = {file: 1 if file in whole else min(processes, lots[file]) for file in files}
    tasks = [
        _Task(file, replace(options, share=(at, shares[file]), lots=lots[file]), unsaved.get(file), jobs.get(file))
        for file, options in files.items()
        for at in range(shares[file])
    ]
    seconds = max((each.seconds for each in files.values()), default=0) + _GRACE_SECONDS
    is_debugging = processes == 1 and os.environ.get("LANELINT_DEBUG")
    parts: dict[str, dict[int, _Done]] = {file: {} for file in files}
    for at, result in enumerate(map(_check, tasks)) if is_debugging else run_apart(_check, tasks, processes, seconds):
        file = tasks[at].file
        parts[file][at] = _Done(_lost(file, is_late=result.is_late), set(), {}) if isinstance(result, Lost) else result
        if len(parts[file]) == shares[file]:
            done = _Done(report := Report(), set(), {})
            for _, part in sorted(parts.pop(file).items()):
                report.extend(part.report)
                done.consulted.update(part.consulted)
                done.jobs.update(part.jobs)
            report.kernels.sort(key=lambda kernel: (kernel.span.file != file, kernel.span))
            report.unchecked = sorted(set(report.unchecked))
            yield file, done


def _lost(file: str, *, is_late: bool) -> Report:
    memory = f"the limit of {limits.WORKER_BYTES >> 30} GiB of memory"
    cause = "it is past the time limit; --timeout raises it" if is_late else f"it passed {memory}, or crashed a library"
    return unchecked(file, f"the check of this file was ended: {cause}")


def _distinct(kernels: list[KernelResult]) -> list[KernelResult]:
    """A kernel in a header is met in each file that includes it. Alone, a header may lack what those supply."""
    analysed = {(each.span, each.name) for each in kernels if each.verdict is not Verdict.SKIPPED}
    kept = (each for each in kernels if each.verdict is not Verdict.SKIPPED or (each.span, each.name) not in analysed)
    return list({_gist(each): each for each in kept}.values())


def _gist(kernel: KernelResult) -> Hashable:
    findings = tuple((each.rule, each.level, each.span) for each in kernel.findings)
    return kernel.span, kernel.name, kernel.verdict, findings
