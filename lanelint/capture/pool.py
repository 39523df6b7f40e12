"""Replays launches side by side, in worker processes.

A worker only saves time. What it cannot finish is replayed again here, where the failure is understood.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait

from lanelint.capture.records import Launch
from lanelint.capture.replaying import Replayed, Task, replay_launch
from lanelint.load.recursion import deep_recursion
from lanelint.project.workers import Worker

_MOST_BYTES = 64 << 20  # of buffers; more are not held for several launches at once
_LAUNCHES_FOR_A_WORKER = 4  # that may wait behind a long replay


@dataclass(eq=False)
class Replay:
    task: Task
    worker: Worker | None = None  # while one has it
    replayed: Replayed | None = None


class Pool:
    def __init__(self, processes: int) -> None:
        """With one process, everything is replayed in this one."""
        self._processes = processes if processes > 1 else 0
        self._idle: list[Worker] = []
        self._busy: dict[Connection, Replay] = {}

    def room_behind(self, launch: Launch) -> int:
        """How many launches may be unfinished when the one after this is read."""
        is_small = sum(map(len, launch.before.values())) <= _MOST_BYTES
        return _LAUNCHES_FOR_A_WORKER * self._processes if is_small else 0

    def begin(self, task: Task, *, is_short: bool) -> Replay:
        """Waits for a free worker, if the task is worth one."""
        replay = Replay(task)
        if is_short or not self.room_behind(task.launch):
            return replay
        message = pickle.dumps(task._replace(job=replace(task.job)))  # without its compiled program
        self._receive(0 if len(self._busy) < self._processes else None)
        replay.worker = self._idle.pop() if self._idle else Worker(_work, self._workers())
        self._busy[replay.worker.pipe] = replay
        with suppress(ConnectionError):  # its end shows when it is waited for
            replay.worker.pipe.send(message)
        return replay

    def is_done(self, replay: Replay) -> bool:
        self._receive(0)
        return replay.worker is None

    def result(self, replay: Replay) -> Replayed:
        while replay.worker:
            self._receive(None)
        return replay.replayed or replay_launch(replay.task)

    def close(self) -> None:
        for worker in self._workers():
            worker.end()

    def _workers(self) -> list[Worker]:
        return [*self._idle, *(each.worker for each in self._busy.values() if each.worker)]

    def _receive(self, seconds: float | None) -> None:
        ready = wait(list(self._busy), seconds) if self._busy else []
        for pipe in [each for each in self._busy if each in ready]:
            replay = self._busy.pop(pipe)
            worker, replay.worker = replay.worker, None
            assert worker
            try:
                replay.replayed = pipe.recv()
                self._idle.append(worker)
            except (EOFError, OSError):
                worker.end()


def _work(message: bytes, send: Callable[[object], None]) -> Replayed | None:
    with suppress(Exception), deep_recursion():
        return replay_launch(pickle.loads(message))
    return None
