"""Checks buffers in a process that stays warm, and is ended if its answer is no longer wanted."""

from __future__ import annotations

import asyncio
import gc
import multiprocessing
from contextlib import suppress

from lanelint.check.memory import Memory
from lanelint.config.options import Options
from lanelint.frontend.source.text import start_of
from lanelint.load.jobs import skipped
from lanelint.model.findings import Report
from lanelint.project.workers import Worker

_GRACE_SECONDS = 15
_POLL_SECONDS = 0.005
_PRELOADED = (
    "lanelint.project.runs",
    "lanelint.fix.search",
    "lanelint.frontend.cuda.unit",
    "lanelint.frontend.cuda.lowering",
    "z3",
)


def prepare_workers() -> None:
    """Forking a process that has threads is unsafe, and starting one from nothing is slow."""
    if "forkserver" in multiprocessing.get_all_start_methods():
        multiprocessing.set_start_method("forkserver", force=True)
        multiprocessing.set_forkserver_preload([__name__, *_PRELOADED])


def _check(task: tuple[str, Options, bytes]) -> Report:
    from lanelint.project.runs import check_in_this_process

    gc.set_threshold(200_000)  # as for the command line
    return check_in_this_process(*task, Memory({}))


class Checker:
    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._turn = asyncio.Lock()

    async def check(self, file: str, options: Options, data: bytes) -> Report:
        async with self._turn:
            worker = self._worker = self._worker or Worker(_check, [])
            try:
                async with asyncio.timeout(options.seconds + _GRACE_SECONDS):
                    worker.pipe.send((file, options, data))
                    while not worker.pipe.poll():
                        await asyncio.sleep(_POLL_SECONDS)
                    report: Report = worker.pipe.recv()
            except asyncio.CancelledError:
                self.end()
                raise
            except (EOFError, OSError):  # which includes the timeout
                self.end()
                return Report(
                    [skipped(None, start_of(file), "the check ran out of time or memory, or crashed a library")]
                )
            return report

    def end(self) -> None:
        if worker := self._worker:
            self._worker = None
            with suppress(OSError):
                worker.end()
