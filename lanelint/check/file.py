"""Checks one file. Whatever goes wrong with one kernel, the others are still checked."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

from lanelint.check.kernel import check_job
from lanelint.check.memory import Kept, Memory
from lanelint.check.merging import merge_results
from lanelint.check.portable import Portable, portable
from lanelint.config.directives import Directives
from lanelint.config.options import Options
from lanelint.frontend.source.includers import is_header
from lanelint.frontend.source.paths import LISTINGS, language_of
from lanelint.frontend.source.text import start_of
from lanelint.load.containment import contained
from lanelint.load.jobs import Job, left_out, urgency
from lanelint.load.loading import read_jobs
from lanelint.load.recursion import deep_recursion
from lanelint.model import ir, walk
from lanelint.model.findings import KernelResult, Report, Verdict
from lanelint.model.reasons import Cause
from lanelint.model.spans import Span
from lanelint.rules import unused_ignore

Watcher = Callable[[Report], object]
_SPARED = 0.25  # of a file's time, that reading it leaves for the checks
_UNPROVED = 1_000  # times as much counts the effort that ended without a proof
_SHARES = 5  # of the time left, that a kernel may take for each one of a kernel that waits


def check_file(
    file: str, options: Options, data: bytes | None = None, memory: Memory | None = None, watch: Watcher | None = None
) -> Report:
    """`watch` is given the report once the file is read, and then a report of one kernel whenever that has news."""
    report = Report()
    deadline = min(time.monotonic() + options.seconds, options.deadline)
    directives: list[Directives] = []
    with deep_recursion(), contained(report, None, start_of(file)):
        if language_of(file, options.language) in LISTINGS:
            directives = _check_assembly(file, data, options, report, deadline)
        else:
            spared = max(0, deadline - time.monotonic()) * _SPARED
            jobs = read_jobs(file, data, replace(options, deadline=deadline - spared), report)
            _Queue(jobs, options, report, memory, watch).run(deadline)
            directives = [job.directives for job in jobs]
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


class _Queue:
    """The jobs of one file, which share its time and its budget."""

    def __init__(
        self, jobs: list[Job], options: Options, report: Report, memory: Memory | None, watch: Watcher | None
    ) -> None:
        self._jobs, self._options, self._report = _by_urgency(jobs), options, report
        self._memory, self._watch = memory, watch
        self._results: dict[int, KernelResult] = {}  # by position in the queue
        self._late: dict[int, float] = {}  # the jobs that had too little time, and how much
        self._instances = Counter((job.kernel.span, job.target.name) for job in jobs)
        self._by_gist: dict[bytes, Kept] = {}
        self._positions: dict[Span, list[int]] = defaultdict(list)
        for at, job in enumerate(self._jobs):
            self._positions[job.kernel.span].append(at)

    def run(self, deadline: float) -> None:
        if self._watch:
            self._watch(self._report)
        options, waiting = self._options, set(self._positions)
        spent, proved, unproved = Counter[int](), Counter[object](), Counter[object]()  # by lot, and by kernel
        seen: dict[object, set[Span]] = defaultdict(set)  # the barriers of each kernel's instances so far
        for at in self._in_turn(lambda kernel: proved[kernel] + _UNPROVED * unproved[kernel]):
            job = self._jobs[at]
            waiting.discard(job.kernel.span)
            lot, kernel = options.lot_of(job.kernel.name), (job.kernel.span, job.target.name)
            budget = job.budget
            job.is_lean = spent[lot] > max(budget.lavish_file_steps // options.lots, budget.lavish_lot_steps)
            is_on_its_way = not unproved[kernel] and proved[kernel] <= budget.proved_instance_steps
            is_affordable = is_on_its_way or (
                spent[lot] <= budget.file_steps // options.lots and unproved[kernel] <= budget.unproved_instance_steps
            )
            barriers = {each.site.span for each in walk.statements(job.kernel.body) if isinstance(each, ir.Barrier)}
            has_room = unproved[kernel] <= budget.room_for_barriers * budget.unproved_instance_steps
            is_affordable |= has_room and not barriers <= seen[kernel]
            seen[kernel] |= barriers
            seconds = (deadline - time.monotonic()) * _SHARES / (_SHARES + len(waiting))
            effort = self._run(at, seconds, is_affordable=is_affordable)
            is_proved = at in self._results and self._results[at].verdict is Verdict.PROVED
            spent[lot] += effort
            (proved if is_proved else unproved)[kernel] += effort
            self._announce(at)
        for at, seconds in list(self._late.items()):  # the quick ones may have left time over
            if (left := deadline - time.monotonic()) > 2 * seconds > 0:
                del self._late[at]
                self._run(at, left, is_affordable=True)
        self._report.is_cut_short |= bool(self._late)
        self._report.kernels += self._results.values()

    def _in_turn(self, cost: Callable[[object], int]) -> Iterator[int]:
        """The first instance of each kernel. Then the others, from the kernel that is nearest to a proof."""
        firsts = {positions[0] for positions in self._positions.values()}
        yield from sorted(firsts)
        others = (at for at in range(len(self._jobs)) if at not in firsts)
        yield from sorted(others, key=lambda at: cost((self._jobs[at].kernel.span, self._jobs[at].target.name)))

    def _run(self, at: int, seconds: float, *, is_affordable: bool) -> int:
        """Gives the effort, which a recalled result counts too, or the budget would depend on the cache."""
        job, deadline = self._jobs[at], time.monotonic() + seconds
        has_siblings = self._instances[job.kernel.span, job.target.name] > 1
        with contained(self._report, job.kernel.name, job.kernel.span), portable(job) as own:
            gist = own.gist if has_siblings else None
            # The findings name the other instance, and are merged with those that it has itself.
            if gist and (twin := self._by_gist.get(gist)) and own.fits(twin):
                self._results[at] = own.result(twin)
                return 0
            if not is_affordable:
                self._results[at] = own.result(own.checked(lambda each: each.result([], left_out([job.instance]))))
                return 0
            recalled = self._recalled(own)
            kept = recalled or own.checked(lambda each: check_job(each, deadline))
            is_late = not recalled and (time.monotonic() > deadline or kept.result.cause is Cause.CLOCK)
            if is_late:
                self._late[at] = seconds
            else:
                self._by_gist |= {gist: kept} if gist else {}
                if self._memory and own.key:
                    self._memory.keep(own.key, kept)
            before = self._results.get(at)
            if not is_late or not before or before.verdict is Verdict.SKIPPED or kept.result.findings:
                self._results[at] = own.result(kept)
            return kept.effort
        return 0

    def _recalled(self, job: Portable) -> Kept | None:
        kept = self._memory.recall(job.key) if self._memory and job.key else None
        return kept if kept and job.fits(kept) else None

    def _announce(self, at: int) -> None:
        """That one instance is clean is no news while others wait."""
        positions = self._positions[self._jobs[at].kernel.span]
        if self._watch and at in self._results and (at == positions[-1] or self._results[at].findings):
            self._watch(Report(merge_results(self._results[each] for each in positions if each in self._results)))


def _by_urgency(jobs: list[Job]) -> list[Job]:
    """If time runs out, it is best spent on one instance of each kernel, and on the kernels that cooperate."""
    turns: dict[Span, Iterator[int]] = defaultdict(count)

    def rank(job: Job) -> tuple[bool, bool, int]:
        turn = next(turns[job.kernel.span])
        return turn > 0, not walk.contains(job.kernel.body, ir.Barrier), turn

    return sorted(sorted(jobs, key=lambda job: urgency(job.local_size, job.instance)), key=rank)


def _check_assembly(
    file: str, data: bytes | None, options: Options, report: Report, deadline: float
) -> list[Directives]:
    from lanelint.check.assembly import AssemblyJob, read_routines  # most runs have no use for these
    from lanelint.check.sass import SassJob

    kind = SassJob if language_of(file, options.language) == "sass" else AssemblyJob
    jobs = [
        kind(routine, facts, options, directives)
        for routine, facts, directives in read_routines(file, data, options, report)
    ]
    for job in jobs:
        with contained(report, job.routine.name, job.routine.span):
            report.kernels += job.results(deadline)
    return [job.directives for job in jobs]
