"""Print the IR of a file's kernels."""

from __future__ import annotations

import argparse

from lanelint.commands.common import add_source_flags, jobs_in, options_from, tell
from lanelint.load.recursion import deep_recursion
from lanelint.model.findings import Report
from lanelint.model.printer import format_kernel


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    add_source_flags(parser)


def run(flags: argparse.Namespace) -> int:
    report = Report()
    with deep_recursion():
        jobs = jobs_in(flags.file, options_from(flags), report)
        print("\n".join(map(format_kernel, dict.fromkeys(job.kernel for job in jobs))), end="")
    for kernel in report.kernels:
        tell("warning", f"{kernel.span}: skipped {kernel.name or 'code'}: {kernel.reason}")
    return 0
