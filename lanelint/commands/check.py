"""Find races and divergent barriers, and prove the kernels that have none."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import replace

from lanelint.commands.common import add_report_flags, add_source_flags, deliver, options_from, positive, progress_bar
from lanelint.frontend import limits
from lanelint.pipeline.files import find_files, relative
from lanelint.pipeline.options import Options, add_launch_flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, or folders to search (default: .); - for standard input"
    )
    parser.add_argument(
        "--strict", action="store_true", help="give no benefit of the doubt: report any input that breaks a kernel"
    )
    parser.add_argument("--stdin-filename", metavar="FILE", help="read standard input as if it were this file")
    parser.add_argument(
        "--jobs", type=positive, default=os.cpu_count() or 1, metavar="N", help="processes to run at once"
    )
    parser.add_argument(
        "--timeout",
        type=positive,
        default=Options.seconds,
        metavar="SECONDS",
        help="the backstop for one file (default: 30)",
    )
    parser.add_argument("--no-cache", action="store_true", help="neither read nor store results")
    add_launch_flags(parser)
    add_source_flags(parser)
    add_report_flags(parser)


def run(flags: argparse.Namespace) -> int:
    from lanelint.pipeline.cache import Cache, cache_folder
    from lanelint.pipeline.runs import check_files  # the other subcommands need no analysis

    options = replace(
        options_from(flags), strict=flags.strict, seconds=flags.timeout, configurations=limits.CONFIGURATIONS
    )
    unsaved = {}
    if flags.stdin_filename or flags.paths == ["-"]:
        unsaved[relative(flags.stdin_filename or "stdin.cl")] = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    files = list(unsaved) or find_files(flags.paths or ["."])
    cache = None if flags.no_cache else Cache(cache_folder())
    with progress_bar(len(files), "file") as progress:
        report = check_files(dict.fromkeys(files, options), flags.jobs, cache, progress, unsaved)
    return deliver(report, options, flags)
