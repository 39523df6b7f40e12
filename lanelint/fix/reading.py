"""One text of a file, before or after a fix, as the front ends read it in every configuration."""

from __future__ import annotations

from functools import cached_property

from lanelint.config.options import Options
from lanelint.frontend.syntax.declarations import Syntax
from lanelint.load.jobs import Job
from lanelint.load.loading import read_jobs
from lanelint.model.findings import Report
from lanelint.rules.fixes.types import Types


class Reading:
    """Where a method takes a `kernel`, None stands for all that were read."""

    def __init__(self, file: str, text: str, options: Options) -> None:
        report = Report()
        self._all_jobs = read_jobs(file, text.encode(), options, report)
        self._sources = report.sources

    def _jobs(self, kernel: str | None) -> list[Job]:
        return [job for job in self._all_jobs if kernel in (None, job.kernel.name)]

    @cached_property
    def _syntaxes(self) -> list[Syntax]:
        return [read() for read in dict.fromkeys(job.syntax for job in self._all_jobs)]

    @cached_property
    def _problems(self) -> set[str]:
        """A name that has gone out of scope gets a stand-in, and so no error."""
        return {problem for each in self._syntaxes for problem in each.errors | each.undefined}

    def types(self, kernel: str | None) -> Types:
        jobs = self._jobs(kernel)
        guessed = {name for each in self._syntaxes for name in each.guessed_templates}
        are_guessed = any(job.has_guessed_types or job.kernel.name in guessed for job in jobs)
        return Types(list(dict.fromkeys(job.kernel for job in jobs)), self._syntaxes, self._sources, are_guessed)

    def compiles_like(self, original: Reading) -> bool:
        """A kernel that cannot be read has no job, and then nothing is known of the file's errors."""
        return bool(self._all_jobs) and self._problems <= original._problems

    def paired_with(self, patched: Reading, kernel: str | None) -> list[tuple[Job, Job]]:
        """Each job with its counterpart, but for targets that run the same. Empty if one has none."""
        before, after = self._jobs(kernel), patched._jobs(kernel)
        if list(map(_identity, before)) != list(map(_identity, after)):
            return []
        pairs = zip(before, after, strict=True)
        return list({(old.kernel, old.target.wave_size): (old, new) for old, new in pairs}.values())


def _identity(job: Job) -> tuple[object, ...]:
    return job.kernel.name, job.instance, job.configuration, job.target.name
