"""Checks buffers in a process that stays warm, and is ended if its answer is no longer wanted."""

from __future__ import annotations

import asyncio
import gc
import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from lanelint.check.memory import Kept, Memory, latest
from lanelint.config.options import Options
from lanelint.model.findings import Report
from lanelint.project.runs import check_in_this_process, unchecked
from lanelint.project.workers import Worker
from lanelint.server.headers import includers_with_kernels

_GRACE_SECONDS = 15
_POLL_SECONDS = 0.005
_SEARCH_SECONDS = 60  # for the files that include a header
_REMEMBERED_FILES = 64
_Send = Callable[[object], None]
_Checked = tuple[Report, list[bytes]]  # with the keys of the jobs that it used
_PRELOADED = (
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


class _Answer(NamedTuple):
    """The last message about a task."""

    value: Any


def _work(task: Callable[[_Send], object], send: _Send) -> _Answer:
    gc.set_threshold(200_000)  # as for the command line
    return _Answer(task(send))


def _check(file: str, options: Options, data: bytes | None, jobs: dict[bytes, Kept], send: _Send) -> _Checked:
    """Each new job is sent at once, so that it outlasts a worker that is ended."""
    memory = Memory(jobs, lambda key, kept: send({key: kept}))
    return check_in_this_process(file, options, data, memory, send), list(memory.used)


def _includers(header: str, send: _Send) -> list[str]:
    return includers_with_kernels(header)


class Checker:
    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._turn = asyncio.Lock()
        self._jobs: dict[str, dict[bytes, Kept]] = {}  # by file, with the latest last

    async def check(
        self, file: str, options: Options, data: bytes | None, watch: Callable[[Report], object] = lambda _: None
    ) -> Report:
        jobs = self._jobs[file] = self._jobs.pop(file, {})
        if len(self._jobs) > _REMEMBERED_FILES:
            del self._jobs[next(iter(self._jobs))]

        def receive(news: Any) -> object:
            return watch(news) if isinstance(news, Report) else jobs.update(news)

        try:
            checked: _Checked = await self._run(partial(_check, file, options, data, jobs), options.seconds, receive)
        except (EOFError, OSError):
            return unchecked(file, "the check ran out of time or memory, or crashed a library")
        report, used = checked
        if options.to_fix or not options.kernels:  # a check of some kernels cannot tell which jobs are outdated
            self._jobs[file] = latest(jobs, {key: jobs[key] for key in used})
        return report

    async def includers(self, header: str) -> list[str]:
        found: list[str] = []
        with suppress(EOFError, OSError):
            found = await self._run(partial(_includers, header), _SEARCH_SECONDS, lambda _: None)
        return found

    async def _run(self, task: Callable[[_Send], object], seconds: float, receive: Callable[[Any], object]) -> Any:
        """Raises EOFError or OSError, which includes a timeout, if the worker is lost."""
        async with self._turn:
            worker = self._worker = self._worker or Worker(_work, [])
            try:
                async with asyncio.timeout(seconds + _GRACE_SECONDS):
                    worker.pipe.send(task)
                    while True:
                        if not worker.pipe.poll():
                            await asyncio.sleep(_POLL_SECONDS)
                        elif isinstance(message := worker.pipe.recv(), _Answer):
                            return message.value
                        else:
                            receive(message)
                            await asyncio.sleep(0)
            except BaseException:
                self.end()
                raise

    def end(self) -> None:
        if worker := self._worker:
            self._worker = None
            with suppress(OSError):
                worker.end()
