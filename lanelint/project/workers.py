"""Runs tasks in processes of their own, so that a crash or a hang in native code costs only one task."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeVar

from lanelint.frontend import limits

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
_Work = Callable[[Any, Callable[[object], None]], object]  # takes a task, and a way to send news before its result
_TASKS_FOR_A_WORKER = 50  # then it is replaced, since native libraries keep what they have allocated


class Lost(NamedTuple):
    """Stands for the result of a task whose process ended or was ended."""

    is_late: bool


def _serve(work: _Work, pipe: Connection, others: Sequence[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    for each in others:  # or a worker would outlive a parent that is killed
        each.close()
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > limits.WORKER_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.WORKER_BYTES, hard))
    if not os.environ.get("LANELINT_DEBUG"):  # what clang prints as it crashes is of no use to a user
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    gc.freeze()  # what was inherited need not be searched for garbage
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(work(pipe.recv(), pipe.send))
            gc.collect()  # or one task's arrays would count against the limit of the next


@contextmanager
def _safe_import_path() -> Iterator[None]:
    """Where a worker is not forked, `python -c` starts it, which would import a checkout's `signal.py`."""
    is_set = bool(os.environ.get("PYTHONSAFEPATH"))
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        if not is_set:
            del os.environ["PYTHONSAFEPATH"]


class Worker:
    def __init__(self, work: _Work, siblings: Sequence[Worker]) -> None:
        self.pipe, far_end = multiprocessing.Pipe()
        inherited = [self.pipe, *(each.pipe for each in siblings)]
        self._process = multiprocessing.Process(target=_serve, args=(work, far_end, inherited), daemon=True)
        with _safe_import_path():
            self._process.start()
        far_end.close()
        self.task = self.served = 0
        self.deadline = 0.0

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _in_silence(work: Callable[[_Task], _Result], task: _Task, send: object) -> _Result:
    return work(task)


def run_apart(
    work: Callable[[_Task], _Result], tasks: Sequence[_Task], processes: int, seconds: float
) -> Iterator[tuple[int, _Result | Lost]]:
    """Each task's position and result, as they finish. `seconds` is the most that one may take."""
    waiting, busy, idle = deque(range(len(tasks))), list[Worker](), list[Worker]()
    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                busy.append(worker := idle.pop() if idle else Worker(partial(_in_silence, work), busy))
                worker.task, worker.deadline = waiting.popleft(), time.monotonic() + seconds
                with suppress(ConnectionError):  # its end shows below
                    worker.pipe.send(tasks[worker.task])
            patience = min(each.deadline for each in busy) - time.monotonic()
            ready = wait([each.pipe for each in busy], min(max(patience, 0), 3600))
            for worker in [each for each in busy if each.pipe in ready or time.monotonic() > each.deadline]:
                result: _Result | Lost = Lost(is_late=worker.pipe not in ready)
                with suppress(EOFError, OSError):
                    result = worker.pipe.recv() if worker.pipe in ready else result
                busy.remove(worker)
                worker.served += 1
                if isinstance(result, Lost) or worker.served == _TASKS_FOR_A_WORKER:
                    worker.end()
                else:
                    idle.append(worker)
                yield worker.task, result
    finally:
        for worker in busy + idle:
            worker.end()
