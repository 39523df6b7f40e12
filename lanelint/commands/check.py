"""Find races and divergent barriers, and prove the kernels that have none."""

from __future__ import annotations

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from lanelint.commands.common import (
    add_jobs_flag,
    add_report_flags,
    add_source_flags,
    deliver,
    guard_inputs,
    options_from,
    positive,
    progress_bar,
    tell,
)
from lanelint.config.flags import add_flags, add_launch_flags, read_flags
from lanelint.config.options import Options, Project
from lanelint.config.settings import Settings
from lanelint.frontend import limits
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.text import Consulted, consult, recording
from lanelint.model.findings import Report
from lanelint.model.spans import UsageError
from lanelint.project.baseline import DEFAULT_NAME, Baseline
from lanelint.project.inputs import consult_files_named_in, is_of_one_moment, refuse_to_overwrite
from lanelint.project.selection import RECHECK_SECONDS, Selection
from lanelint.reports import terminal
from lanelint.rules.describe import counted

_SHOW_FIXES = ("full", "sarif", "html")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, or folders to search (default: .); - for standard input"
    )
    parser.add_argument("--stdin-filename", metavar="FILE", help="read standard input as if it were this file")
    add_jobs_flag(parser)
    parser.add_argument("--no-cache", action="store_true", help="neither read nor store results")
    add_flags(parser, "analysis")
    workflow = add_flags(parser, "workflow")
    action = workflow.add_mutually_exclusive_group()
    action.add_argument("--fix", action="store_true", help="apply the fixes that pass a recheck")
    action.add_argument("--diff", action="store_true", help="print those fixes as a patch, and write nothing")
    action.add_argument("--update-baseline", action="store_true", help="accept the present findings in the baseline")
    workflow.add_argument(
        "--changed", action="store_true",
        help="the paths are changed files: check those with kernels, and the files that they may affect",
    )  # fmt: skip
    workflow.add_argument(
        "--recheck-seconds", type=positive, default=RECHECK_SECONDS, metavar="SECONDS",
        help=f"with --changed, when to leave out the files that have not changed (default: {RECHECK_SECONDS})",
    )  # fmt: skip
    add_launch_flags(parser)
    add_source_flags(parser)
    add_report_flags(parser)


def run(flags: argparse.Namespace) -> int:
    with recording() as consulted:
        return _run(flags, consulted)


def _run(flags: argparse.Namespace, consulted: set[Consulted]) -> int:
    options = replace(options_from(flags), configurations=limits.CONFIGURATIONS)
    selection = Selection(settings := Settings(), options)
    project = settings.project(read_flags(Project, flags))
    baseline = _baseline(project, is_updated=flags.update_baseline)
    unsaved = {}
    if flags.stdin_filename or flags.paths == ["-"]:
        unsaved[relative(flags.stdin_filename or "stdin.cl")] = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
        selection.add_named(*unsaved)
        consult("file", "/dev/stdin")
    elif flags.changed:
        selection.add_changed(flags.paths, flags.recheck_seconds, project.baseline)
    else:
        selection.add_found(flags.paths or ["."])
    checker = _Checker(flags, baseline, consulted)
    for file in selection.files:
        consult("file", file)
    consult_files_named_in(options)
    checker.guard_inputs()
    if flags.fix or flags.diff:
        unsaved = _fix(selection, unsaved, checker, flags)
    offers_fixes = flags.output_format in _SHOW_FIXES and not (flags.fix or flags.diff or flags.update_baseline)
    # Someone who is watching gets the findings at once. Elsewhere each is shown with its fix.
    fixes_follow = offers_fixes and flags.output_format == "full" and not flags.output_file and sys.stdout.isatty()
    report = checker.check(selection.files, unsaved, offers_fixes=offers_fixes and not fixes_follow)
    report.errors += selection.errors
    report.warnings += selection.unreadable
    lost_proofs = baseline.lost_proofs(report) if baseline else []
    for kernel in lost_proofs:
        subject = f"kernel `{kernel.name}`" if kernel.name else "a kernel here"
        report.warnings.append(f"{kernel.span}: {subject} was proved, but is now {kernel.verdict}: {kernel.reason}")
    for file in report.without_kernels:
        if file in selection.expected:
            tell("note", f"{file}: no kernel was found")
    if flags.fix and unsaved:
        _write_bytes(*unsaved.values())
    status = deliver(report, options, project, flags, sys.stderr if flags.diff or (flags.fix and unsaved) else None)
    if fixes_follow:
        sys.stdout.flush()
        checker.add_fixes(report, selection.files, unsaved)
        sys.stdout.write(terminal.fixes(report))
    has_lost_proofs = project.error_on_lost_proof and lost_proofs
    has_unread_folders = project.error_on_skipped and selection.unreadable
    return status or int(bool(has_lost_proofs or has_unread_folders) and not flags.exit_zero)


def _baseline(project: Project, *, is_updated: bool) -> Baseline | None:
    if project.baseline:
        return Baseline(project.baseline, may_be_new=is_updated)
    if is_updated or project.error_on_lost_proof:
        raise UsageError(f"name the baseline in the settings, or with `--baseline {DEFAULT_NAME}`")
    return None


class _Checker:
    def __init__(self, flags: argparse.Namespace, baseline: Baseline | None, consulted: set[Consulted]) -> None:
        """`consulted` is what this process reads, such as settings."""
        self._flags, self._baseline, self._consulted = flags, baseline, consulted
        self.consulted_for: dict[str, set[Consulted]] = defaultdict(set)  # each file, in all its checks so far

    def guard_inputs(self) -> None:
        flags, consulted = self._flags, self._consulted.union(*self.consulted_for.values())
        if baseline := self._baseline:
            # A file that is there has been read as a baseline, and so is one.
            if flags.update_baseline and not baseline.path.exists():
                refuse_to_overwrite(baseline.path, "the baseline", consulted)
            consulted.add(Consulted("file", str(baseline.path)))
        guard_inputs(flags, consulted)

    @cached_property
    def _cache_folder(self) -> Path | None:
        from lanelint.project.cache import cache_folder, link_in_checkout

        if self._flags.no_cache:
            return None
        if link := link_in_checkout(cache_folder()):
            tell("warning", f"the cache is not used, since {link} is a link; set LANELINT_CACHE_DIR to its target")
            return None
        return cache_folder()

    def _run(self, files: Mapping[str, Options], unsaved: Mapping[str, bytes]) -> Report:
        if not files:
            return Report()
        from lanelint.project.cache import Cache
        from lanelint.project.runs import check_files  # the other subcommands need no analysis

        def note(file: str, consulted: set[Consulted]) -> None:
            self.consulted_for[file] |= consulted

        cache = Cache(self._cache_folder) if self._cache_folder else None
        with progress_bar(len(files), "file") as progress:
            report = check_files(files, self._flags.jobs, cache, progress, unsaved, note)
        self.guard_inputs()
        return report

    def check(self, files: Mapping[str, Options], unsaved: Mapping[str, bytes], *, offers_fixes: bool) -> Report:
        report = self._run(files, unsaved)
        if self._baseline and self._flags.update_baseline and not report.errors:
            held = self._baseline.update(report, files)
            tell("note", f"{self._baseline.path} now holds {counted(held, 'finding')}")
        if self._baseline:
            self._baseline.apply(report)
        if offers_fixes:
            self.add_fixes(report, files, unsaved)
        return report

    def add_fixes(self, report: Report, files: Mapping[str, Options], unsaved: Mapping[str, bytes]) -> None:
        if not report.findings:
            return
        from lanelint.project.fixing import take_fixes, to_fix

        searched = self._run(wanted := to_fix(report, files), unsaved)
        for file in wanted:
            if not is_of_one_moment(self.consulted_for[file]):
                tell("warning", f"{file} or what it includes changed during the check, so it gets no fix")
                searched.kernels = [each for each in searched.kernels if each.span.file != file]
        take_fixes(report, searched)
        if searched.is_cut_short:
            tell("warning", "the search for fixes was cut short, so there may be more; --timeout gives it longer")


def _fix(
    selection: Selection, unsaved: dict[str, bytes], checker: _Checker, flags: argparse.Namespace
) -> dict[str, bytes]:
    """Gives the unsaved contents as they then are."""
    from lanelint.project.fixing import Repairs
    from lanelint.reports.patch import unified_diff

    repairs, done = Repairs(checker.consulted_for), set()
    for file, repair in repairs.find(selection.files, unsaved, partial(checker.check, offers_fixes=True)).items():
        # Links give one file several names, and a patch applies only to the real one.
        if (real := relative(os.path.realpath(file))) in done:
            continue
        done.add(real)
        try:
            if flags.diff:
                repairs.confirm(file)
                _write_bytes(unified_diff(real, repair.before, repair.after))
                continue
            if file in unsaved:
                repairs.confirm(file)
                unsaved = {file: repair.after}
            elif not repairs.write(file, repair):
                continue
        except UsageError as error:
            selection.errors.append(str(error))
            continue
        for each in repair.fixed:
            tell("fixed", f"{file}: {each.rule} in kernel {each.kernel}: {each.fix and each.fix.summary}")
    selection.errors += repairs.errors
    return unsaved


def _write_bytes(data: bytes) -> None:
    """Source keeps its encoding and line ends, unless the stream takes only text."""
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(data)
    else:
        sys.stdout.write(data.decode(errors="replace"))
