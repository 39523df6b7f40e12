"""Run one concrete launch, with every work-item, and report what goes wrong in it."""

from __future__ import annotations

import argparse
import io
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from lanelint.check.concrete import DEFAULT_STEPS, declared_scenario, replay_in_full, written_buffers
from lanelint.check.merging import merge_results
from lanelint.commands.common import (
    add_report_flags,
    add_source_flags,
    deliver,
    guard_inputs,
    jobs_in,
    options_from,
    positive,
    progress_bar,
)
from lanelint.config.arguments import parse_fill
from lanelint.config.flags import add_flag, add_launch_flags, read_flags
from lanelint.config.options import Project
from lanelint.frontend.source.text import Consulted, recording
from lanelint.load.recursion import deep_recursion
from lanelint.model.findings import Report
from lanelint.model.launch import ZEROS, BranchName, Fill
from lanelint.model.scalars import Values
from lanelint.model.spans import UsageError
from lanelint.project.inputs import consult_files_named_in, refuse_to_overwrite
from lanelint.project.writing import write_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "--save", type=Path, metavar="FOLDER", help="write each buffer's final contents to FOLDER/NAME.npy"
    )
    parser.add_argument(
        "--only-groups", type=_groups, metavar="N,...", help="run only these groups, numbered from 0 with x fastest"
    )
    parser.add_argument(
        "--opaque",
        type=_fill,
        default=ZEROS,
        metavar="FILL",
        help="what functions with no body return (default: constant:0)",
    )
    parser.add_argument(
        "--waive-assertion",
        type=positive,
        action="append",
        default=[],
        metavar="LINE",
        help="go on where the inputs break the assertion on this line",
    )
    parser.add_argument(
        "--leap",
        type=_leap,
        action="append",
        default=[],
        metavar="LINE[,TRIP...]",
        help="leave out the middle trips of the loop on this line, but for those named; stored values are then wrong",
    )
    parser.add_argument(
        "--steer",
        type=_way,
        action="append",
        default=[],
        metavar="LINE:N=true|false",
        help="make the Nth branch on this line go one way, as far as the caller's data decides it",
    )
    parser.add_argument(
        "--max-steps", type=positive, default=DEFAULT_STEPS, metavar="N", help="the budget that ends an endless loop"
    )
    add_flag(parser, "strict", help="do not excuse a CUDA thread that returns before a barrier")
    add_launch_flags(parser)
    add_source_flags(parser)
    add_report_flags(parser)


def _groups(text: str) -> tuple[int, ...]:
    if not all(part.isdecimal() for part in text.split(",")):
        raise argparse.ArgumentTypeError(f"expected group numbers, such as 0,1,7, not `{text}`")
    return tuple(sorted({int(part) for part in text.split(",")}))


def _leap(text: str) -> tuple[int, tuple[int, ...]]:
    if not all(part.isdecimal() for part in text.split(",")):
        raise argparse.ArgumentTypeError(f"expected a line and any trips, such as 12 or 12,500, not `{text}`")
    line, *trips = map(int, text.split(","))
    return line, tuple(trips)


def _way(text: str) -> tuple[BranchName, bool]:
    if not (match := re.fullmatch(r"(\d{1,9}):(\d{1,9})=(true|false)", text)):
        raise argparse.ArgumentTypeError(f"expected a branch and its way, such as 12:1=true, not `{text}`")
    return (int(match[1]), int(match[2])), match[3] == "true"


def _fill(text: str) -> Fill:
    if fill := parse_fill(text):
        return fill
    raise argparse.ArgumentTypeError(f"expected a fill, such as random:1, not `{text}`")


def run(flags: argparse.Namespace) -> int:
    options, project, report = options_from(flags), read_flags(Project, flags), Report()
    if flags.leap and flags.save:
        raise UsageError("--save needs every trip, so it cannot go with --leap")
    with deep_recursion(), recording() as consulted:
        consult_files_named_in(options)
        number = [0, *options.facts.numbered_instances][-1]
        options = replace(
            options, facts=replace(options.facts, instances=(*options.facts.named_instances, str(number)))
        )
        jobs = [each for each in jobs_in(flags.file, options, report) if each.instance == number]
        guard_inputs(flags, consulted)
        if not jobs:
            raise UsageError(f"there is no instance {number}")
        if len(names := dict.fromkeys(each.kernel.name for each in jobs)) > 1:
            raise UsageError(f"choose one kernel with --kernel: {', '.join(names)}")
        results = []
        for job in jobs:  # one for each target; the last one's buffers are saved
            scenario = declared_scenario(job, flags.only_groups, flags.opaque)
            scenario = replace(
                scenario, waived=frozenset(flags.waive_assertion), leaps=dict(flags.leap), steered=dict(flags.steer)
            )
            with progress_bar(len(scenario.groups or ()) or scenario.launch.group_count, "group") as progress:
                result, outcome = replay_in_full(job, scenario, flags.max_steps, progress)
            results.append(result)
    report.kernels += merge_results(results)
    if outcome.stopped:
        report.warnings.append(f"the replay did not finish: {outcome.stopped}")
    if flags.save:
        _save(written_buffers(job, outcome), flags.save, consulted)
    return deliver(report, options, project, flags)


def _save(buffers: Mapping[str, Values], folder: Path, consulted: set[Consulted]) -> None:
    files = {folder / f"{name}.npy": contents for name, contents in buffers.items()}
    for path in files:
        refuse_to_overwrite(path, "--save", consulted)
    for path, contents in files.items():
        np.save(data := io.BytesIO(), contents)
        write_file(path, data.getvalue())
