"""Checks one file. Whatever goes wrong with one kernel, the others are still checked."""

from __future__ import annotations

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from lanelint.check.kernel import check_job
from lanelint.check.merging import merge_results
from lanelint.config.directives import Directives
from lanelint.config.options import LARGEST_GROUP, Options
from lanelint.frontend.source.includers import is_header
from lanelint.frontend.source.paths import language_of
from lanelint.frontend.source.text import start_of
from lanelint.load.containment import contained
from lanelint.load.jobs import Job
from lanelint.load.loading import read_jobs
from lanelint.load.recursion import deep_recursion
from lanelint.model import ir, walk
from lanelint.model.findings import KernelResult, Report, Verdict
from lanelint.model.reasons import OUT_OF_TIME, Cause
from lanelint.model.spans import Span
from lanelint.rules import unused_ignore

_SHARES = 5  # of the time left, that a kernel may take for each one of a kernel that waits


def check_file(file: str, options: Options, data: bytes | None = None) -> Report:
    report = Report()
    deadline = min(time.monotonic() + options.seconds, options.deadline)
    directives: list[Directives] = []
    with deep_recursion(), contained(report, None, start_of(file)):
        check = _check_assembly if language_of(file, options.language) == "amdgcn" else _check_source
        directives = check(file, data, options, report, deadline)
    report.is_cut_short |= time.monotonic() > deadline
    report.kernels = merge_results(report.kernels)
    report.kernels.sort(key=lambda kernel: (kernel.span.file != file, kernel.span))
    if options.notes:
        _note_unused_ignores(file, directives, options, report)
    return report


def _note_unused_ignores(file: str, directives: list[Directives], options: Options, report: Report) -> None:
    """Only where everything that a comment could silence was checked."""
    is_partial = options.kernels or report.is_cut_short or is_header(file) or not options.heeds_ignores
    if is_partial or unused_ignore.NAME in options.ignored or any(k.verdict is Verdict.SKIPPED for k in report.kernels):
        return
    used = {each for known in directives for each in known.used_ignores}
    for rule, place in sorted({each for known in directives for each in known.ignores} - used):
        if place.file == file and rule not in (*options.ignored, unused_ignore.NAME):
            at = max((at for at, k in enumerate(report.kernels) if k.span.file == file and k.span < place), default=0)
            kernel = report.kernels[at]
            note = unused_ignore.finding(rule, place, kernel)
            if not any(each.silences(note) for each in directives):
                report.kernels[at] = replace(kernel, findings=(*kernel.findings, note))


def _check_source(file: str, data: bytes | None, options: Options, report: Report, deadline: float) -> list[Directives]:
    jobs = read_jobs(file, data, options, report)
    queue, results = _by_urgency(jobs), dict[int, KernelResult]()
    late: dict[int, float] = {}  # the jobs that had too little time, and how much
    waiting = {job.kernel.span for job in jobs}

    def run(at: int, seconds: float) -> None:
        job, own_deadline = queue[at], time.monotonic() + seconds
        with contained(report, job.kernel.name, job.kernel.span):
            result = check_job(job, own_deadline)
            is_late = time.monotonic() > own_deadline
            if is_late:
                late[at] = seconds
            if not is_late or at not in results or results[at].verdict is Verdict.SKIPPED or result.findings:
                results[at] = result

    spent, started = Counter[int](), set[object]()
    for at, job in enumerate(queue):
        waiting.discard(job.kernel.span)
        lot, kernel = options.lot_of(job.kernel.name), (job.kernel.span, job.target.name)
        if kernel in started and spent[lot] > job.budget.file_steps // options.lots:
            results[at] = job.result([], "an instance was left out: the budget for the file was used up")
            continue
        run(at, (deadline - time.monotonic()) * _SHARES / (_SHARES + len(waiting)))
        started.add(kernel)
        spent[lot] += sum(job.efforts)
    for at, seconds in list(late.items()):  # the quick ones may have left time over
        if (left := deadline - time.monotonic()) > 2 * seconds > 0:
            del late[at]
            run(at, left)
    report.is_cut_short |= bool(late)
    report.kernels += _with_instances_left_out(list(results.values()))
    return [job.directives for job in jobs]


def _with_instances_left_out(results: list[KernelResult]) -> list[KernelResult]:
    """A kernel is not skipped if the time sufficed for some instance of it."""
    analysed = {(each.span, each.target) for each in results if each.verdict is not Verdict.SKIPPED}
    return [
        replace(each, verdict=Verdict.TESTED, reason=f"an instance was left out: {OUT_OF_TIME.text}")
        if each.verdict is Verdict.SKIPPED and each.cause is Cause.CLOCK and (each.span, each.target) in analysed
        else each
        for each in results
    ]


def _by_urgency(jobs: list[Job]) -> list[Job]:
    """If time runs out, it is best spent on one instance of each kernel, and on the kernels that cooperate."""
    turns: dict[Span, Iterator[int]] = defaultdict(count)

    def urgency(job: Job) -> tuple[bool, bool, int]:
        turn = next(turns[job.kernel.span])
        return turn > 0, not walk.contains(job.kernel.body, ir.Barrier), turn

    # Instances with few work-items hide the most, and hosts tend to list the most general one last.
    by_size = sorted(jobs, key=lambda job: (-math.prod(job.local_size or (LARGEST_GROUP,)), -job.instance))
    return sorted(by_size, key=urgency)


def _check_assembly(
    file: str, data: bytes | None, options: Options, report: Report, deadline: float
) -> list[Directives]:
    from lanelint.check.assembly import read_routines  # most runs have no use for it

    jobs = list(read_routines(file, data, options, report))
    for job in jobs:
        with contained(report, job.routine.name, job.routine.span):
            report.kernels += job.results(deadline)
    return [job.directives for job in jobs]
