"""Run a pyopencl program, and replay each kernel launch with its real sizes, arguments and data."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from lanelint import HAD_BLAS_THREADS
from lanelint.commands.common import add_jobs_flag, add_report_flags, deliver, guard_inputs, options_from
from lanelint.config.flags import add_flag, read_flags
from lanelint.config.options import Options, Project
from lanelint.config.settings import Settings
from lanelint.frontend.source.text import Consulted, consult, recording
from lanelint.model.findings import Report
from lanelint.model.spans import UsageError
from lanelint.project.baseline import Baseline
from lanelint.project.inputs import consult_files_named_in

_POLL_SECONDS = 0.01
_SIGNALLED = 128  # plus the signal's number, as in a shell


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="SCRIPT.py ...", help="with its own arguments")
    parser.add_argument("--every-launch", action="store_true", help="also replay launches that repeat an earlier one")
    parser.add_argument("--every-group", action="store_true", help="replay huge launches whole, not a sample")
    parser.add_argument("--compare", action="store_true", help="compare a race-free kernel's results with the device's")
    parser.add_argument("--kernel", action="append", default=[], metavar="NAME", help="only this kernel")
    add_jobs_flag(parser)
    add_flag(parser, "targets", help="judge for this hardware, not the real device")
    add_flag(parser, "baseline")
    add_report_flags(parser)


def run(flags: argparse.Namespace) -> int:
    with recording() as consulted:
        return _run(flags, consulted)


def _run(flags: argparse.Namespace, consulted: set[Consulted]) -> int:
    command = flags.command[flags.command[:1] == ["--"] :]
    if not command:
        raise UsageError("name the script to run, as in `lanelint run app.py`")
    if not os.path.exists(command[0]):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise UsageError(f"{command[0]}: no such file")
    options, settings = options_from(flags), Settings()
    project = settings.project(read_flags(Project, flags))
    baseline = Baseline(project.baseline) if project.baseline else None
    if baseline:
        consult("file", str(baseline.path))
    consult_files_named_in(options)
    for word in filter(os.path.isfile, command):
        consult("file", word)
    guard_inputs(flags, consulted)
    status, report = _checked(command, options, settings, baseline, flags)
    guard_inputs(flags, consulted)
    if not report.kernels:
        from lanelint.capture.devices import installed_devices

        installed_devices()  # names the cause, if that is a lack of pyopencl or of a driver
        if not options.kernels:
            report.warnings.append("the program launched no kernel through pyopencl")
    # Standard output is the program's, unless a format for machines is asked for.
    stream = sys.stderr if flags.output_format in ("full", "concise") else sys.stdout
    ours = deliver(report, options, project, flags, stream)
    return (status if status >= 0 else _SIGNALLED - status) or ours


def _checked(
    command: list[str],
    options: Options,
    settings: Settings,
    baseline: Baseline | None,
    flags: argparse.Namespace,
) -> tuple[int, Report]:
    import subprocess
    import tempfile

    from lanelint.capture import spool, watching

    environment = dict(os.environ)
    if not HAD_BLAS_THREADS:
        environment.pop("OPENBLAS_NUM_THREADS", None)
    with tempfile.TemporaryDirectory(prefix="lanelint-", ignore_cleanup_errors=True) as name:
        watched = str(flags.output_file.absolute()) if flags.output_file and flags.output_file.is_file() else ""
        spool.prepare(folder := Path(name), every_launch=flags.every_launch, compare=flags.compare, watched=watched)
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, (name, environment.get("PYTHONPATH"))))
        program = subprocess.Popen([sys.executable, "--", *command], env=environment, close_fds=False)
        try:
            with _passing_signals(program.poll, program.send_signal):
                from lanelint.capture.checker import Checker  # while the program starts
                from lanelint.capture.pool import Pool

                with closing(Pool(flags.jobs)) as pool:
                    checker = Checker(options, settings, baseline, samples=not flags.every_group, pool=pool)
                    status = None
                    while status is None:
                        with suppress(subprocess.TimeoutExpired):
                            status = program.wait(_POLL_SECONDS)
                        for record in spool.collect(folder, is_last=status is not None):
                            checker.take(record)
                    report = checker.finish()
        finally:
            program.kill()
        if watching.was_read(folder):
            consult("file", watched)
    return status, report


@contextmanager
def _passing_signals(status: Callable[[], int | None], send: Callable[[int], None]) -> Iterator[None]:
    """While the program runs, it decides what they mean. A terminal sends it Ctrl-C by itself."""
    import signal

    def handle(number: int, _: object) -> None:
        if status() is not None:
            raise KeyboardInterrupt
        if number != signal.SIGINT or not _is_in_foreground():
            send(number)

    before = {each: signal.signal(each, handle) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def _is_in_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return os.name != "posix"
