"""Print a file's kernels as lanelint understands them: the IR, and on request the facts, contract and obligations."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from lanelint.analysis.terms.nodes import TooLarge
from lanelint.check.assembly import read_routines
from lanelint.check.explaining import Explanation
from lanelint.check.listings import decoded
from lanelint.commands.common import add_source_flags, jobs_in, options_from, tell
from lanelint.config.flags import add_launch_flags
from lanelint.frontend.source.paths import LISTINGS, language_of
from lanelint.load.jobs import Job
from lanelint.load.recursion import deep_recursion
from lanelint.model.findings import Report
from lanelint.model.printer import format_kernel
from lanelint.model.reasons import TOO_LARGE
from lanelint.reports.terminal import plain

_STAGES = ("facts", "contract", "obligations")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--facts", action="store_true", help="also print what is declared, or read from the source")
    parser.add_argument("--contract", action="store_true", help="also print what a proof may assume of the caller")
    parser.add_argument(
        "--obligations", action="store_true", help="also print what the solver is asked, with its answer"
    )
    add_launch_flags(parser)
    add_source_flags(parser)


def _page(job: Job, stages: Sequence[str]) -> str:
    page = format_kernel(job.kernel)
    explanation = Explanation(job) if stages else None
    for stage in stages:
        try:
            lines = list(getattr(explanation, stage)())
        except TooLarge:
            lines = [TOO_LARGE.text]
        page += f"{stage}:\n" + "".join(f"    {line}\n" for line in lines)
    return page


def run(flags: argparse.Namespace) -> int:
    report, stages = Report(), [each for each in _STAGES if getattr(flags, each)]
    options = options_from(flags)
    if (language := language_of(flags.file, options.language)) in LISTINGS and Path(flags.file).is_file():
        for routine, _, _ in read_routines(flags.file, None, options, report):
            print(*map(plain, decoded(routine, language)), sep="\n")
    else:
        with deep_recursion():
            jobs = jobs_in(flags.file, options, report)
            shown = jobs if stages else {job.kernel: job for job in jobs}.values()  # targets may share a kernel
            print("\n".join(_page(job, stages) for job in shown), end="")
    for kernel in report.kernels:
        tell("warning", f"{kernel.span}: skipped {kernel.name or 'code'}: {kernel.reason}")
    return 0
