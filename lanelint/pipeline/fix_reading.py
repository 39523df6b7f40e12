"""One text of a file, before or after a fix, as the front ends read it in every configuration."""

from __future__ import annotations

from functools import cached_property

from lanelint.frontend.syntax import Syntax
from lanelint.model.findings import Report
from lanelint.pipeline.jobs import Job
from lanelint.pipeline.loading import read_jobs
from lanelint.pipeline.options import Options
from lanelint.rules.fixes.types import Types


class Reading:
    def __init__(self, file: str, text: str, options: Options) -> None:
        report = Report()
        self._jobs = read_jobs(file, text.encode(), options, report)
        self._sources = report.sources

    @cached_property
    def _syntaxes(self) -> list[Syntax]:
        return [read() for read in dict.fromkeys(job.syntax for job in self._jobs)]

    @cached_property
    def types(self) -> Types:
        kernels = list(dict.fromkeys(job.kernel for job in self._jobs))
        guessed = {name for each in self._syntaxes for name in each.guessed_templates}
        are_guessed = any(job.has_guessed_types or job.kernel.name in guessed for job in self._jobs)
        return Types(kernels, self._syntaxes, self._sources, are_guessed)

    def _problems(self) -> set[str]:
        """A name that has gone out of scope gets a stand-in, and so no error."""
        return {problem for each in self._syntaxes for problem in each.errors | each.undefined}

    def compiles_like(self, original: Reading) -> bool:
        return self._problems() <= original._problems()

    def paired_with(self, patched: Reading) -> list[tuple[Job, Job]] | None:
        """Each job with its counterpart, but for targets that run the same. None if one has none."""
        if list(map(_identity, self._jobs)) != list(map(_identity, patched._jobs)):
            return None
        pairs = zip(self._jobs, patched._jobs, strict=True)
        return list({(old.kernel, old.target.wave_size): (old, new) for old, new in pairs}.values())


def _identity(job: Job) -> tuple[object, ...]:
    return job.kernel.name, job.instance, job.configuration, job.target.name
