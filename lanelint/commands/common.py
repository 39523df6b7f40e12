"""Flags and output that several subcommands share."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from lanelint.config.flags import add_flags, read_flags
from lanelint.config.options import Choices, Facts, Options, Project
from lanelint.config.settings import Settings
from lanelint.frontend.source.paths import LISTINGS, language_of, relative
from lanelint.frontend.source.text import Consulted
from lanelint.model.findings import Level, Report, Verdict
from lanelint.model.spans import UsageError
from lanelint.project.inputs import refuse_to_overwrite
from lanelint.project.writing import write_file
from lanelint.reports import terminal

if TYPE_CHECKING:
    from lanelint.load.jobs import Job

# Each is imported only when it is asked for.
_FORMATS = {
    "full": "terminal.full",
    "concise": "terminal.concise",
    "json": "json_report.render",
    "sarif": "sarif.render",
    "github": "annotations.github",
    "gitlab": "annotations.gitlab",
    "html": "html_report.render",
}


def add_source_flags(parser: argparse.ArgumentParser) -> None:
    flags = add_flags(parser, "source")
    flags.add_argument("--kernel", action="append", default=[], metavar="NAME", help="only this kernel")


def add_report_flags(parser: argparse.ArgumentParser) -> None:
    flags = add_flags(parser, "report")
    flags.add_argument("--output-format", choices=list(_FORMATS), default="full")
    flags.add_argument("--output-file", type=Path, metavar="FILE", help="write the report here")
    flags.add_argument("--exit-zero", action="store_true", help="exit with 0 even if there are findings")


def add_jobs_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=positive, default=os.cpu_count() or 1, metavar="N", help="processes to run at once"
    )


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive number, not `{text}`")
    return int(text)


def options_from(flags: argparse.Namespace) -> Options:
    """From whichever flags the command has."""
    options = Options(read_flags(Facts, flags), kernels=tuple(flags.kernel), stated=read_flags(Choices, flags))
    return options.over(Choices())


def jobs_in(file: str, options: Options, report: Report) -> list[Job]:
    """For the subcommands that take one file, and cannot do without its kernels."""
    from lanelint.load.loading import read_jobs  # a check that the cache answers needs no front end

    if not Path(file).is_file():
        raise UsageError(f"{file}: no such file")
    options = Settings().options_for(file, options)
    if language_of(file, options.language) in LISTINGS:
        raise UsageError(f"{file}: assembly is not replayed; use `lanelint check`")
    jobs = list(read_jobs(relative(file), None, options, report))
    if not jobs:
        wanted = f" named {' or '.join(options.kernels)}" if options.kernels else ""
        wanted += "".join(f" with an instance {each}" for each in options.facts.numbered_instances if each)
        reasons = [f"{each.span.file}: {each.reason}" for each in report.kernels]
        raise UsageError(next(iter(reasons), f"{file} has no kernel{wanted}"))
    return jobs


@contextmanager
def progress_bar(total: int, unit: str) -> Iterator[Callable[..., object]]:
    """Gives a function that takes how many more are done, by default one."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would be forked with each worker
    with tqdm(total=total, unit=unit, delay=1, leave=False) as bar:
        yield bar.update


def tell(kind: str, message: str) -> None:
    print(f"lanelint: {kind}: {terminal.plain(message)}", file=sys.stderr)


def guard_inputs(flags: argparse.Namespace, consulted: Iterable[Consulted]) -> None:
    """Call it once the flags are read, so as to fail early, and again before anything is written."""
    if flags.output_file:
        refuse_to_overwrite(flags.output_file, "the report", consulted)


def deliver(
    report: Report, options: Options, project: Project, flags: argparse.Namespace, stream: TextIO | None = None
) -> int:
    """Write the report, by default to standard output, and give the exit status."""
    stream = stream or sys.stdout
    # An error may have kept a kernel from taking its flags.
    wanted = [] if report.errors else options.facts.flags()
    unused = [f"`{flag}` applies to no kernel" for flag in wanted if flag not in report.used_flags]
    found = {kernel.name for kernel in report.kernels}
    report.errors += [f"no kernel is named `{name}`" for name in options.kernels if name not in found]
    unmatched = [each for each in options.facts.instances if f"--instance {each}" not in report.used_flags]
    report.errors += [f"no kernel has the instance `{each}`" for each in unmatched if not report.errors]
    for warning in dict.fromkeys(report.warnings + unused):
        tell("warning", warning)
    for error in dict.fromkeys(report.errors):
        tell("error", error)
    color = not flags.output_file and stream.isatty() and not os.environ.get("NO_COLOR")
    text = _render(report, flags.output_format, color=color, is_brief=vars(flags).get("changed", False))
    if flags.output_file:
        write_file(flags.output_file, text.encode(errors="replace"))
    else:
        stream.write(text)
    if report.errors:
        return 2
    failing = {Level.ERROR, Level(project.fail_on or Level.WARNING)}
    failed = any(finding.level in failing for finding in report.findings)
    if project.error_on_skipped:
        failed |= any(kernel.verdict is Verdict.SKIPPED for kernel in report.kernels)
    return int(failed and not flags.exit_zero)


def _render(report: Report, output_format: str, *, color: bool, is_brief: bool) -> str:
    if output_format == "full":
        return terminal.full(report, color=color, is_brief=is_brief)
    module, _, function = _FORMATS[output_format].partition(".")
    return str(getattr(importlib.import_module(f"lanelint.reports.{module}"), function)(report))
