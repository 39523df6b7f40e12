"""Chooses the launches to record, and copies their memory without disturbing the program."""

from __future__ import annotations

import operator
import threading
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Protocol

from lanelint.capture.driver import describe, opencl, read
from lanelint.capture.hooks import Hooks, Request, caller
from lanelint.capture.records import Argument, Build, Launch, Passed, Picture, Window

MOST_VARIANTS = 32  # of a launch, that differ only in their numbers; after them, the 64th, the 128th and so on
LAUNCH_BYTES = 1 << 30
_PATIENCE_SECONDS, _LAST_PATIENCE_SECONDS = 1, 30


class Sink(Protocol):
    def expect(self, launch: Launch) -> None:
        """It is about to run, and may take the process down."""

    def withdraw(self, launch: Launch) -> None:
        """The driver refused it."""

    def take(self, record: Launch | Passed) -> None: ...


class Recorder:
    def __init__(self, sink: Sink, *, every_launch: bool = False, compare: bool = False) -> None:
        self._sink, self._every_launch, self._compare = sink, every_launch, compare
        self._variants: dict[Hashable, set[Hashable]] = {}
        self._repeats: Counter[tuple[str, Build]] = Counter()
        self._surplus: Counter[tuple[str, Build]] = Counter()
        # A copy may wait for an event that the program sets only later.
        self._pending: list[tuple[Launch, list[Any]]] = []
        self._describe = cache(describe)
        self._lock = threading.RLock()

    @contextmanager
    def launching(self, request: Request, hooks: Hooks) -> Iterator[list[Any]]:
        results: list[Any] = []
        with self._lock:
            launch, handles, copies = self._prepared(request, hooks)
            if launch and _are_complete(copies, 0 if self._pending else _PATIENCE_SECONDS):
                self._sink.expect(launch)
            elif launch and request.queue.properties & opencl().command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
                launch.problem = "it waited on a queue that runs out of order, so its buffers could not be read first"
            try:
                yield results
            except BaseException:
                if launch:
                    self._sink.withdraw(launch)
                raise
            if launch:
                if self._compare and not launch.problem:
                    copies += _copied(request.queue, handles, results, launch.after)
                self._pending.append((launch, copies))
            self._deliver(_PATIENCE_SECONDS if launch and len(self._pending) == 1 else 0)

    def _prepared(self, request: Request, hooks: Hooks) -> tuple[Launch | None, dict[Window | Picture, Any], list[Any]]:
        try:
            sizes, held = _sizes(request), hooks.arguments_of(request.kernel)
            name, build, device = request.kernel.function_name, hooks.build_of(request.kernel), request.queue.device
        except (TypeError, ValueError, AttributeError, opencl().Error):  # pyopencl is about to refuse the call
            return None, {}, []
        arguments = tuple(each for each, _ in held)
        if not all(sizes[0]) or not (rank := self._rank(name, build, (device, *sizes[:2]), sizes[2], arguments)):
            return None, {}, []
        launch = Launch(name, build, self._describe(device), caller(), *sizes, arguments, rank > 1)
        handles = {each: handle for each, handle in held if isinstance(each, Window | Picture)}
        if sum(each.size for each in handles if isinstance(each, Window)) > LAUNCH_BYTES:
            launch.problem = f"its buffers are past the limit of {LAUNCH_BYTES >> 30} GiB"
            return launch, {}, []
        try:
            return launch, handles, _copied(request.queue, handles, list(request.wait_for or ()), launch.before)
        except (opencl().Error, MemoryError, TypeError) as error:
            launch.problem, launch.before = f"its buffers could not be read: {error}", {}
            return launch, {}, []

    def _rank(self, name: str, build: Build, sizes: Hashable, offset: Hashable, arguments: tuple[Argument, ...]) -> int:
        """Its place among the launches that differ only in their numbers, from 1; 0 if it is passed over."""
        if self._every_launch:
            return 1
        numbers = offset, tuple(each for each in arguments if isinstance(each, bytes))
        variants = self._variants.setdefault((name, build[:3], sizes, tuple(_shapes(arguments))), set())
        if numbers in variants:
            self._repeats[name, build] += 1
            return 0
        variants.add(numbers)
        is_wanted = len(variants) <= MOST_VARIANTS or len(variants).bit_count() == 1
        self._surplus[name, build] += not is_wanted
        return len(variants) * is_wanted

    def _deliver(self, patience: float) -> None:
        while self._pending and _are_complete(self._pending[0][1], patience):
            self._sink.take(self._pending.pop(0)[0])

    def finish(self) -> None:
        """Hands over all that is left, and starts afresh."""
        with self._lock:
            self._deliver(_LAST_PATIENCE_SECONDS)
            for launch, _ in self._pending:
                launch.problem = "it was still waiting to run when the recording ended"
                self._sink.take(launch)
            for key in self._repeats + self._surplus:
                self._sink.take(Passed(*key, self._repeats[key], self._surplus[key]))
            for each in self._pending, self._variants, self._repeats, self._surplus:
                each.clear()


def _sizes(request: Request) -> tuple[tuple[int, ...], tuple[int, ...] | None, tuple[int, ...]]:
    given = request.global_work_size, request.local_work_size, request.global_work_offset
    total, local, offset = (() if each is None else tuple(map(operator.index, each)) for each in given)
    if request.g_times_l and local:
        total, local = (each + (1,) * (max(len(total), len(local)) - len(each)) for each in (total, local))
        total, offset = (tuple(map(operator.mul, each, local)) for each in (total, offset))
    return total, local or None, offset if any(offset) else ()


def _shapes(arguments: tuple[Argument, ...]) -> Iterator[Hashable]:
    """Buffers count by their sizes and by how they overlap, not by which they are."""
    windows = [each for each in arguments if isinstance(each, Window)]
    for each in arguments:
        if isinstance(each, Window):
            kin = (at for at, other in enumerate(windows) if each.overlaps(other))
            first = next(kin, windows.index(each))
            yield first, each.start - windows[first].start, each.size
        elif isinstance(each, Picture):
            yield arguments.index(each), each[1:]
        else:
            yield type(each) if isinstance(each, bytes) else each


def _copied(
    queue: Any, handles: dict[Window | Picture, Any], wait_for: list[Any], into: dict[Window | Picture, bytearray]
) -> list[Any]:
    events = []
    for argument, handle in handles.items():
        into[argument], event = read(queue, argument, handle, wait_for)
        events.append(event)
    queue.flush()
    return events


def _are_complete(events: list[Any], patience: float) -> bool:
    deadline = time.monotonic() + patience
    while any(each.command_execution_status > 0 for each in events):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.0005)
    return True


_recorders: list[Recorder] = []
_hooks: list[Hooks] = []


@contextmanager
def _launching(request: Request) -> Iterator[list[Any]]:
    with ExitStack() as stack:
        waiting = [stack.enter_context(each.launching(request, _hooks[0])) for each in _recorders]
        yield (results := list[Any]())
        for each in waiting:
            each += results


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    """Recordings may nest. pyopencl is as it was once the last has ended."""
    if not _hooks:
        (hooks := Hooks(_launching)).install()
        _hooks.append(hooks)
    _recorders.append(recorder)
    try:
        yield
    finally:
        _recorders.remove(recorder)
        if not _recorders:
            _hooks.pop().remove()
        recorder.finish()
