"""Checks one file. Whatever goes wrong with one kernel, the others are still checked."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lanelint.frontend.source import start_of
from lanelint.model import ir
from lanelint.model.findings import Report
from lanelint.model.spans import Span, UsageError
from lanelint.pipeline.files import language_of
from lanelint.pipeline.guesses import judge_with_guesses
from lanelint.pipeline.jobs import skipped
from lanelint.pipeline.loading import read_jobs
from lanelint.pipeline.merging import merge_results
from lanelint.pipeline.options import Options
from lanelint.pipeline.recursion import deep_recursion


def check_file(file: str, options: Options, data: bytes | None = None) -> Report:
    report = Report()
    deadline = time.monotonic() + options.seconds
    with deep_recursion(), _contained(report, None, start_of(file)):
        check = _check_assembly if language_of(file, options.language) == "amdgcn" else _check_source
        check(file, data, options, report, deadline)
    report.is_cut_short = time.monotonic() > deadline
    report.kernels = merge_results(report.kernels)
    report.kernels.sort(key=lambda kernel: (kernel.span.file != file, kernel.span))
    return report


def _check_source(file: str, data: bytes | None, options: Options, report: Report, deadline: float) -> None:
    # If time runs out, it is best spent on the kernels that cooperate.
    for job in sorted(
        read_jobs(file, data, options, report), key=lambda each: not ir.contains(each.kernel.body, ir.Barrier)
    ):
        with _contained(report, job.kernel.name, job.kernel.span):
            report.kernels.append(judge_with_guesses(job, deadline))


def _check_assembly(file: str, data: bytes | None, options: Options, report: Report, deadline: float) -> None:
    from lanelint.pipeline.assembly import read_routines  # most runs have no use for it

    for job in read_routines(file, data, options, report):
        with _contained(report, job.routine.name, job.routine.span):
            report.kernels += job.results(deadline)


@contextmanager
def _contained(report: Report, name: str | None, span: Span) -> Iterator[None]:
    try:
        yield
    except (RecursionError, MemoryError) as error:
        limit = "nesting" if isinstance(error, RecursionError) else "memory"
        report.kernels.append(skipped(name, span, f"the code is past the limit on {limit}"))
    except UsageError as error:
        report.kernels.append(skipped(name, span, str(error)))
        report.errors.append(f"{span}: {error}")
    except Exception as error:
        if os.environ.get("LANELINT_DEBUG"):
            raise
        report.kernels.append(skipped(name, span, f"lanelint failed: {error!r}"))
        report.errors.append(f"{span}: internal failure, please report it: {error!r}")
