"""Checks one file. Whatever goes wrong with one kernel, the others are still checked."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count, product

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
from lanelint.load.instances import Instances
from lanelint.load.jobs import Job, left_out, skipped, urgency
from lanelint.load.loading import read_jobs
from lanelint.load.recursion import deep_recursion
from lanelint.model import ir, walk
from lanelint.model.findings import KernelResult, Report, Verdict
from lanelint.model.reasons import OUT_OF_TIME, Cause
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
            jobs = read_jobs(file, data, replace(options, deadline=deadline - spared), report, is_lazy=True)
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


@dataclass
class _Account:
    """What the instances of one kernel have had on one target. Efforts are in steps."""

    proved: int = 0
    unproved: int = 0
    barriers: set[Span] = field(default_factory=set)

    @property
    def distance(self) -> int:
        return self.proved + _UNPROVED * self.unproved

    def has_room(self, job: Job) -> bool:
        """For an instance with barriers that those before it lack."""
        return self.unproved <= job.budget.room_for_barriers * job.budget.unproved_instance_steps


class _Queue:
    """The jobs of one file, which share its time and its budget."""

    def __init__(
        self, jobs: list[Job], options: Options, report: Report, memory: Memory | None, watch: Watcher | None
    ) -> None:
        self._jobs, self._options, self._report = _by_urgency(jobs), options, report
        self._memory, self._watch = memory, watch
        self._results: dict[int, KernelResult] = {}  # by position in the queue
        self._late: dict[int, float] = {}  # the jobs that had too little time, and how much
        self._by_gist: dict[bytes, Kept] = {}
        self._positions: dict[Span, list[int]] = defaultdict(list)
        for at, job in enumerate(self._jobs):
            self._positions[job.kernel.span].append(at)
        self._unfinished = Counter(job.kernel.span for job in jobs if job.others)
        self._waiting = set(self._positions)  # the kernels that have had no turn
        self._spent = Counter[int]()  # by lot
        self._accounts: dict[object, _Account] = defaultdict(_Account)

    def _account(self, job: Job) -> _Account:
        return self._accounts[job.kernel.span, job.target.name]

    def run(self, deadline: float) -> None:
        """The first instance of each kernel. Then the others, from the kernel that is nearest to a proof."""
        if self._watch:
            self._watch(self._report)
        firsts = {positions[0] for positions in self._positions.values()}
        for at in sorted(firsts):
            self._take_turn(at, deadline)
        later = (at for at, job in enumerate(self._jobs) if at not in firsts or job.others)
        for at in sorted(later, key=lambda at: self._account(self._jobs[at]).distance):
            if at not in firsts:
                self._take_turn(at, deadline)
            if others := self._jobs[at].others:
                self._check_others(self._jobs[at], others, deadline)
        for at, seconds in list(self._late.items()):  # the quick ones may have left time over
            if (left := deadline - time.monotonic()) > 2 * seconds > 0:
                del self._late[at]
                self._run(at, left, is_affordable=True)
        self._report.is_cut_short |= bool(self._late)
        self._report.kernels += self._results.values()

    def _check_others(self, first: Job, others: Instances, deadline: float) -> None:
        span, account = first.kernel.span, self._account(first)
        while time.monotonic() < deadline:
            before = others.statements
            with contained(self._report, first.kernel.name, span):
                has_room = account.has_room(first) or len(others.tried) == 1
                jobs = others.lower_next(is_affordable=self._is_affordable(first), has_room=has_room)
                if not jobs:
                    break
                for job in jobs:
                    self._positions[span].append(len(self._jobs))
                    self._jobs.append(job)
                    self._take_turn(len(self._jobs) - 1, deadline, is_chosen=True)
            if account.unproved:
                account.unproved += (others.statements - before) * first.budget.steps_per_lowered_statement
        self._unfinished[span] -= 1
        by_target = {job.target.name: job for job in others.jobs}
        is_late = others.has_more and time.monotonic() >= deadline
        for job, gap in product(by_target.values(), others.gaps()[:1]):
            self._positions[span].append(len(self._jobs))
            self._results[len(self._jobs)] = _out_of_time(job) if is_late else job.result([], gap)
            self._jobs.append(job)
        self._announce(self._positions[span][-1])

    def _is_affordable(self, job: Job) -> bool:
        budget, account = job.budget, self._account(job)
        if not account.unproved and account.proved <= budget.proved_instance_steps:
            return True
        of_lot = self._spent[self._options.lot_of(job.kernel.name)]
        return of_lot <= budget.file_steps // self._options.lots and account.unproved <= budget.unproved_instance_steps

    def _take_turn(self, at: int, deadline: float, *, is_chosen: bool = False) -> None:
        job, options = self._jobs[at], self._options
        self._waiting.discard(job.kernel.span)
        lot, account, budget = options.lot_of(job.kernel.name), self._account(job), job.budget
        job.is_lean = self._spent[lot] > max(budget.lavish_file_steps // options.lots, budget.lavish_lot_steps)
        job.is_lean |= not account.has_room(job)
        barriers = {each.site.span for each in walk.statements(job.kernel.body) if isinstance(each, ir.Barrier)}
        is_new = account.has_room(job) and not barriers <= account.barriers
        account.barriers |= barriers
        seconds = (deadline - time.monotonic()) * _SHARES / (_SHARES + len(self._waiting))
        effort = self._run(at, seconds, is_affordable=is_chosen or is_new or self._is_affordable(job))
        self._spent[lot] += effort
        if at in self._results and self._results[at].verdict is Verdict.PROVED:
            account.proved += effort
        else:
            account.unproved += effort
        self._announce(at)

    def _run(self, at: int, seconds: float, *, is_affordable: bool) -> int:
        """Gives the effort, which a recalled result counts too, or the budget would depend on the cache."""
        job, deadline = self._jobs[at], time.monotonic() + seconds
        has_siblings = job.others or len(self._positions[job.kernel.span]) > 1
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
        positions = self._positions[span := self._jobs[at].kernel.span]
        is_last = at == positions[-1] and not self._unfinished[span]
        if self._watch and at in self._results and (is_last or self._results[at].findings):
            self._watch(Report(merge_results(self._results[each] for each in positions if each in self._results)))


def _out_of_time(job: Job) -> KernelResult:
    return replace(
        skipped(job.kernel.name, job.kernel.span, OUT_OF_TIME.text), target=job.target.name, cause=Cause.CLOCK
    )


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
