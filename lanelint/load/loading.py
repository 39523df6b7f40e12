"""From a file's text to one job for each of its kernels, configurations and targets."""

from __future__ import annotations

import math
import re
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import groupby

from lanelint.config.arguments import bind_arguments
from lanelint.config.options import LARGEST_GROUP, Facts, Options
from lanelint.frontend import limits
from lanelint.frontend.hosts.opencl import Hosted
from lanelint.frontend.source.embedded import is_python, kernel_sources, may_compile_kernels
from lanelint.frontend.source.paths import language_of
from lanelint.frontend.source.text import decode, read_bytes, read_source
from lanelint.frontend.source.traced import Atlas
from lanelint.frontend.stubs.architectures import other_architectures, rests_on_a_guess
from lanelint.frontend.stubs.configurations import Branch, Settings, configurations, dormant_code, open_macros
from lanelint.frontend.stubs.names import Supply
from lanelint.frontend.stubs.usage import Role
from lanelint.load.candidates import Candidate, Host, Parsed
from lanelint.load.containment import contained
from lanelint.load.hosts import read_host
from lanelint.load.instances import Instance, Instances, Lowered
from lanelint.load.jobs import Job, skipped, unreadable
from lanelint.load.relocation import Relocation
from lanelint.load.variants import Variants
from lanelint.model import ir, walk
from lanelint.model.assumptions import declared_order
from lanelint.model.budget import BUDGET
from lanelint.model.findings import KernelResult, Report
from lanelint.model.printer import format_kernel
from lanelint.model.reasons import OUT_OF_TIME, Cause
from lanelint.model.spans import SourceError, Span, UsageError
from lanelint.model.targets import Target
from lanelint.model.vocabulary import Vocabulary, vocabulary_of
from lanelint.rules.describe import sizes

_LARGE_ARGUMENT = 1000


def read_jobs(file: str, data: bytes | None, options: Options, report: Report, *, is_lazy: bool = False) -> list[Job]:
    """What cannot become a job goes into `report`. `data` is None if the file is still to be read.

    If it `is_lazy`, a kernel may get one job, whose `others` the caller must lower or report as left out.
    """
    try:
        if is_python(file):
            return _jobs_in_python(file, read_bytes(file) if data is None else data, options, report)
        text = read_source(file) if data is None else decode(data, file)
    except SourceError as error:
        report.kernels.append(unreadable(file, error))
        return []
    jobs: list[Job] = []
    for code, language in kernel_sources(file, text, options.language):
        own = options if language is None else replace(options, language=language)
        host = cache(partial(read_host, file, None if language is None else text))
        jobs += _with_other_configurations(_Build(file, code, own, host, (), report), own, report, is_lazy=is_lazy)
    report.sources[file] = text
    return jobs


def _jobs_in_python(file: str, data: bytes, options: Options, report: Report) -> list[Job]:
    if len(data) <= limits.FILE_BYTES and not may_compile_kernels(data):
        return []
    from lanelint.load.build_options import with_build_options
    from lanelint.load.python.modules import Module
    from lanelint.load.python.sources import Finder

    atlas, jobs = Atlas(), list[Job]()
    finder = Finder(atlas)
    for found in dict.fromkeys([each for _, each in finder.sources(Module(file, data, atlas))]):
        if isinstance(found, SourceError):
            report.kernels += [skipped(None, found.span, found.message)] * (options.share[0] == 0)
            continue
        own = replace(options, language=found.language, source=with_build_options(options.source, found.options))
        host = partial(_given, Hosted(finder.launches[found]))
        default = _Build(file, found.source.text, own, host, (), report, Relocation(file, found.source, atlas))
        jobs += _with_other_configurations(default, own, report)
    report.sources |= atlas.texts
    return jobs


def _given(hosted: Hosted, _: frozenset[str]) -> Hosted:
    return hosted


def _with_other_configurations(
    default: _Build, options: Options, report: Report, *, is_lazy: bool = False
) -> list[Job]:
    dormant = default.dormant_code()
    fixed = [re.split(r"\W", each)[0] for each in options.source.defines]
    fixed += [name for unit in default.variants.units for name in unit.host_macros]
    texts = [text for unit in default.variants.units for text in unit.texts.values()]
    # A header that is forced on every file is the build's own configuration.
    most = 0 if options.source.forced_includes else options.configurations
    chosen = configurations(dormant, texts, fixed, most) if dormant and most else []
    chosen += _architectures(default, options, texts, fixed)
    if not options.strict:  # each is read anew, and that must leave time for the kernels
        is_dear = any(each.is_through_includer for each in default.variants.units)
        size = sum(map(len, texts)) if is_dear else len(default.text)
        del chosen[max(1, BUDGET.configuration_characters // max(1, size)) :]
    guessed = [each for each in dormant if rests_on_a_guess(each, fixed)]
    if not is_lazy or _idle_kernels(default.jobs, guessed, default.file):  # another instance may have work
        default.lower_all()
    jobs, failures = default.jobs, default.failures + default.crashes.kernels
    report.errors += default.crashes.errors
    if undefined := open_macros(default.text, texts, fixed):
        for job in jobs:
            _add_premise(job, f"the conditionals were read with no definition of {', '.join(undefined)}")
    # A choice among values that has no `#else` is not written for the case that the macro is undefined.
    choices = [each for each in dormant if any(set(each.chooses) & set(settings) for settings in chosen)]
    unbuilt = _kernels_around(jobs, [each.lines for each in choices], default.file)
    idle = _idle_kernels(jobs, guessed, default.file)
    unbuilt |= idle
    fallbacks = [each for each in jobs if each.kernel.span in unbuilt]
    jobs = [each for each in jobs if each.kernel.span not in unbuilt]
    distinct = {_gist(each): each for each in jobs} if chosen else {}
    unread = {each.span for each in failures}
    for settings in chosen:
        if time.monotonic() > options.deadline:  # its code is then listed as unchecked
            report.is_cut_short = True
            break
        defines = tuple(f"{name}={value}" for name, value in settings.items() if value is not None)
        source = options.source._replace(defines=options.source.defines + defines)
        own = Report()
        changed = replace(options, source=source)
        build = _Build(default.file, default.text, changed, default.host, defines, own, default.relocation)
        if not is_lazy:
            build.lower_all()
        build.failures += build.crashes.kernels
        report.sources |= own.sources
        report.used_flags |= own.used_flags
        report.is_cut_short |= own.is_cut_short
        report.errors += [each for each in build.crashes.errors if each not in report.errors]
        jobs += [each for each in build.jobs if distinct.setdefault(_gist(each), each) is each or each.others]
        lost = {each.span for each in build.failures}
        readable = {job.kernel.span for job in build.jobs} - lost
        listed = {each.span for each in failures} | {job.kernel.span for job in jobs}
        failures = [each for each in failures if each.span not in readable]
        failures += [each for each in build.failures if each.name and each.span not in listed]
        if build.jobs and lost <= unread:
            dormant = [each for each in dormant if each in build.dormant_code()]
    built = {each.kernel.span for each in jobs}
    jobs += [each for each in fallbacks if each.kernel.span not in built]
    for job in (each for each in fallbacks if each.kernel.span in idle):
        job.kernel.gaps.append(ir.Gap("conditionals leave out all its work; choose them with -D or --target"))
    report.kernels += failures
    unchecked = [default.place_of(each.lines) for each in dormant]
    report.unchecked += unchecked
    lines = [range(each.line, each.end_line + 1) for each in unchecked if each.file == default.file]
    return _with_unchecked_lines(jobs, lines, default.file)


def _architectures(default: _Build, options: Options, texts: Sequence[str], fixed: Sequence[str]) -> list[Settings]:
    """Configurations for the other architectures that the source names, unless a target is given."""
    if not options.configurations or options.facts.targets or any(job.facts.targets for job in default.jobs):
        return []
    language, dormant = language_of(default.file, options.language), default.dormant_code()
    found: list[Settings] = []
    for settings, opened in other_architectures(default.text, dormant, texts, options.source.defines, language):
        found += configurations(opened, texts, fixed, options.configurations, settings)
    return found[: options.configurations]


def _idle_kernels(jobs: Sequence[Job], dormant: Sequence[Branch], file: str) -> dict[Span, list[range]]:
    """Those that do nothing but in their dormant code, although no target says that it is dead."""
    around = _kernels_around(jobs, [each.lines for each in dormant], file)
    for job in (each for each in jobs if each.kernel.span in around):
        if job.facts.targets or walk.contains(
            job.kernel.body, ir.Store, ir.Atomic, ir.Barrier, ir.AsyncCopy, ir.Transfer
        ):
            around.pop(job.kernel.span)
    return around


def _gist(job: Job) -> object:
    return job.kernel.span, job.target.name, job.facts.local_size, job.facts.num_groups, format_kernel(job.kernel)


def _kernels_around(jobs: Sequence[Job], stretches: Sequence[range], file: str) -> dict[Span, list[range]]:
    """The stretches between each kernel's start and the next one's."""
    starts = sorted({each.kernel.span for each in jobs if each.kernel.span.file == file})
    found: dict[Span, list[range]] = {}
    for stretch in stretches:
        if before := bisect_left(starts, stretch.start, key=lambda each: each.line):
            found.setdefault(starts[before - 1], []).append(stretch)
    return found


def _with_unchecked_lines(jobs: list[Job], dormant: Sequence[range], file: str) -> list[Job]:
    inside = _kernels_around(jobs, dormant, file)
    for job in jobs:
        own = inside.get(job.kernel.span, [])
        listed = ", ".join(f"{each.start} to {each[-1]}" if len(each) > 1 else str(each.start) for each in own)
        if own:
            _add_premise(job, f"conditionals leave out line{'s' * (sum(map(len, own)) > 1)} {listed}")
    return jobs


def _add_premise(job: Job, text: str) -> None:
    job.premises += (text,)
    if job.others:
        job.others.premises += (text,)


class _Build:
    """A file under one configuration."""

    def __init__(
        self,
        file: str,
        text: str,
        options: Options,
        host: Host,
        configuration: tuple[str, ...],
        report: Report,
        relocation: Relocation | None = None,
    ) -> None:
        self.file, self.text, self.host, self.relocation = file, text, host, relocation
        self.variants = variants = Variants(file, text, options, host, relocation)
        self.failures: list[KernelResult] = [unreadable(file, error) for error in variants.errors]
        self.dormant_code = cache(self._dormant_code)
        self._options = options
        self._configuration = configuration
        self._report = report
        self._second_reading = cache(self._read_again)
        report.errors += variants.directives.errors
        report.warnings += variants.directives.warnings
        for unit in variants.units:
            report.sources |= unit.texts
            report.warnings += [f"{file}: the header `{each}` was not found" for each in unit.missing_headers]
        self.jobs: list[Job] = []
        self.crashes = Report()
        wanted = (Instance(*each) for each in variants.candidates() if self._is_wanted(each[1]))
        by_kernel = groupby(wanted, key=lambda each: (id(each.unit), each.source.span))
        lots = Counter[int]()
        self._kernels = [Instances(list(instances), self._lowered, lots) for _, instances in by_kernel]
        for instances in self._kernels:
            self._lower_first(instances)
        blamed = {kernel.reason for kernel in (*self.failures, *self.crashes.kernels)}
        unexplained = (skipped(None, error.span, error) for unit in variants.units for error in unit.suspects)
        self.failures += [each for each in unexplained if each.reason not in blamed][:1]

    def place_of(self, lines: range) -> Span:
        return self.relocation.lines(lines) if self.relocation else Span(self.file, lines.start, 1, lines.stop - 1, 1)

    def _dormant_code(self) -> list[Branch]:
        units = self.variants.units
        lines = set.intersection(*(set(each.skipped_lines) for each in units)) if units else set()
        return dormant_code(self.text, lines, is_cuda=any(each.is_cuda for each in units))

    def _is_wanted(self, source: Candidate) -> bool:
        options, (share, shares) = self._options, self._options.share
        is_named = source.name is None or not options.kernels or source.name in options.kernels
        numbers = options.facts.numbered_instances or self.variants.stated(source.span).numbered_instances
        is_chosen = not numbers or source.instance in numbers
        chosen = (each for each in options.facts.instances if _is_chosen_by(each, source))
        self._report.used_flags |= {f"--instance {each}" for each in chosen}
        return is_named and is_chosen and options.lot_of(source.name) % shares == share

    def _lower_first(self, instances: Instances) -> None:
        """A kernel is skipped only if no instance can be read."""
        source = instances.source
        if time.monotonic() > self._options.deadline:
            self._report.is_cut_short = True
            self.failures.append(replace(skipped(source.name, source.span, OUT_OF_TIME.text), cause=Cause.CLOCK))
            return
        while instances.has_more and not instances.jobs:
            with contained(self.crashes, source.name, source.span):
                instances.lower_next()
        if not (instances.jobs or source.is_helper):
            self.failures += instances.failures
        self.jobs += instances.jobs
        if instances.jobs and instances.has_more:
            instances.jobs[0].others = instances
        else:
            instances.close()

    def lower_all(self) -> None:
        """As far as the budget goes."""
        for instances in [job.others for job in self.jobs if job.others]:
            while time.monotonic() <= self._options.deadline:
                with contained(self.crashes, instances.source.name, instances.source.span):
                    if not instances.lower_next():
                        break
            else:
                self._report.is_cut_short = True
            instances.close()
        self.jobs = [job for each in self._kernels for job in sorted(each.jobs, key=lambda job: job.instance)]

    def _lowered(self, instance: Instance) -> Lowered:
        unit, source, targets = instance
        try:
            job = self._job(unit, source)
        except SourceError as error:
            return Lowered(
                [], [replace(skipped(source.name, source.span, error), target=each.name) for each in targets]
            )
        except UsageError as error:
            is_reported = self.variants.directives.problem(source.span)
            self._report.errors += [] if is_reported else [f"{source.span}: kernel `{source.name}`: {error}"]
            return Lowered([], [skipped(source.name, source.span, str(error))])
        fitted = (each.with_sub_group_size(job.kernel.sub_group_size) for each in targets)
        jobs = [replace(job, target=each, efforts=[], rival=partial(self._rival, source, each)) for each in fitted]
        return Lowered(jobs, [])

    def _read_again(self) -> Variants:
        source = self._options.source._replace(reading=1)
        return Variants(self.file, self.text, replace(self._options, source=source), self.host, self.relocation)

    def _rival(self, source: Candidate, target: Target) -> Job | None:
        for unit, other, targets in self._second_reading().candidates():
            if (other.span, other.instance) == (source.span, source.instance) and target.name in [
                each.name for each in targets
            ]:
                with suppress(SourceError, UsageError):
                    return replace(self._job(unit, other), target=target)
        return None

    def _job(self, unit: Parsed, source: Candidate) -> Job:
        directives, options, report = self.variants.directives, self._options, self._report
        if source.version and source.version != options.source.version:
            options = replace(options, source=options.source._replace(version=source.version))
        if problem := directives.problem(source.span):
            raise UsageError(problem)
        own = directives.own_facts(source.span)
        stated = options.facts.over(own.over(directives.file_facts()))
        # With another size of group, it is another launch than the host's.
        is_same_launch = (
            not (stated.local_size and source.host.local_size) or stated.local_size == source.host.local_size
        )
        host = source.host if is_same_launch else Facts()
        facts = stated.over(host)
        orders = {text: order[0] for text in facts.assumptions if (order := declared_order(text))}
        conditions = tuple(each for each in facts.assumptions if each not in orders)
        kernel = source.lower(replace(facts, assumptions=conditions), set(conditions) - set(own.assumptions))
        if math.prod(kernel.required_local_size or ()) > LARGEST_GROUP:
            limit = f"{LARGEST_GROUP:,} work-items in a group"
            raise SourceError(f"the required size is past the limit of {limit}", kernel.span)
        given = bind_arguments(kernel, facts.arguments)
        pointers = {memory.name for memory in kernel.objects if memory.is_argument} | set(kernel.aliases)
        used = {f"--arg {name}" for name in given.used}
        used |= {f"--alias {a}={b}" for a, b in facts.aliases if {a, b} <= pointers}
        used |= {f"--assume {each.text}" for each in walk.statements(kernel.body) if isinstance(each, ir.Assume)}
        used |= {f"--assume {text}" for text, name in orders.items() if name in pointers}
        report.used_flags |= used
        report.warnings += [
            f"{source.span}: `{flag}` does not apply to kernel `{source.name}`"
            for flag in own.flags()
            if flag not in used
        ]
        supplied = source.supplied()
        premises = (
            *_about_source(unit, source, supplied, self._configuration),
            *kernel.premises,
            *source.premises,
            *_about_host(host, stated, vocabulary_of(kernel.language), source.launch),
        )
        guesses = (*(each.definition for each in supplied if each.is_size), *filter(None, [source.choice]))
        target = facts.chosen_targets[0]
        job = Job(self.file, kernel, facts, given, options, directives, target, source.instance, premises, guesses)
        is_hosts_size = host.local_size and not stated.local_size
        launches = (source.launch,) if source.launch and is_hosts_size else ()
        passed = (name for name in host.arguments if name not in stated.arguments)
        large = tuple(name for name in passed if given.scalars.get(name, 0) > _LARGE_ARGUMENT)
        job.has_guessed_types = any(each.role is Role.TYPE for each in supplied)
        job.syntax, job.sources = unit.syntax, unit.texts
        return replace(job, configuration=self._configuration, large_arguments=large, launches=launches)


def _is_chosen_by(instance: str, source: Candidate) -> bool:
    if instance.isdecimal():
        return int(instance) == source.instance
    return source.name in (None, instance.partition("<")[0].rpartition("::")[2].strip())


def _about_source(
    unit: Parsed, source: Candidate, supplied: Sequence[Supply], configuration: Sequence[str]
) -> Iterator[str]:
    yield from (f"the missing header `{each}` would change nothing" for each in unit.missing_headers)
    yield from (each.premise for each in supplied if each.premise)
    if configuration:
        yield f"one configuration that was checked is {' '.join(f'-D {each}' for each in configuration)}"
    if source.choice:
        yield f"the instance is {source.choice}"


def _about_host(host: Facts, stated: Facts, words: Vocabulary, launch: Span | None) -> Iterator[str]:
    at = f" at {launch.file}:{launch.line}" if launch else ""
    if host.local_size and not stated.local_size:
        yield f"the {words.local_size} is {sizes(host.local_size)}, as the host code launches it{at}"
    if host.num_groups and not (stated.num_groups or stated.global_size):
        yield f"the number of {words.group}s is {sizes(host.num_groups)}, as the host code launches it{at}"
    if host.global_size and not (stated.num_groups or stated.global_size):
        yield f"the global size is {sizes(host.global_size)}, as the host code launches it{at}"
    if passed := [f"{name}={value}" for name, value in host.arguments.items() if name not in stated.arguments]:
        yield f"the host code passes {', '.join(passed)}{at}"
