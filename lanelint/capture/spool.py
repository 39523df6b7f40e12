"""Carries records from a program and its subprocesses to `lanelint run`, through a private folder.

The folder is put on the program's PYTHONPATH with a `sitecustomize` module, so Python itself runs the script.
"""

from __future__ import annotations

import atexit
import importlib.util
import itertools
import os
import pickle
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from lanelint.capture.records import Launch, Passed

_MOST_WAITING = 8  # records; then the program pauses for the replay to catch up
_STARTUP = """\
import importlib, sys
try:
    from lanelint.capture.spool import record_once_imported
except ImportError:  # a subprocess in another environment
    pass
else:
    record_once_imported({folder!r}, {owner}, every_launch={every_launch}, compare={compare})
    if {watched!r}:
        from lanelint.capture.watching import watch
        watch({watched!r}, {folder!r})
sys.path[:] = [each for each in sys.path if each != {folder!r}]
ours = sys.modules.pop("sitecustomize")
try:
    importlib.import_module("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = ours
"""


def prepare(folder: Path, *, every_launch: bool, compare: bool, watched: str = "") -> None:
    startup = _STARTUP.format(
        folder=str(folder), owner=os.getpid(), every_launch=every_launch, compare=compare, watched=watched
    )
    (folder / "sitecustomize.py").write_text(startup, encoding="utf-8")


def collect(folder: Path, *, is_last: bool) -> Iterator[Launch | Passed]:
    """In the end that includes a launch that the program did not outlive."""
    for path in sorted([*folder.glob("*.record"), *(folder.glob("*.expected") if is_last else ())]):
        with path.open("rb") as file:
            record = pickle.load(file)
        path.unlink()
        yield record


class _Writer:
    def __init__(self, folder: Path, owner: int) -> None:
        self._folder, self._owner = folder, owner
        self._numbers = itertools.count()
        self._expected: dict[int, Path] = {}

    def _written(self, record: Launch | Passed, suffix: str) -> Path:
        path = self._folder / f"{os.getpid():010}-{next(self._numbers):010}.draft"
        with suppress(FileNotFoundError):  # this process has outlived the run
            while len(list(self._folder.glob("*.record"))) > _MOST_WAITING and _is_alive(self._owner):
                time.sleep(0.01)
            try:
                with path.open("wb") as file:
                    pickle.dump(record, file, pickle.HIGHEST_PROTOCOL)
            except OSError as error:
                if not isinstance(record, Launch):
                    raise
                record.problem, record.before, record.after = f"it could not be stored: {error.strerror}", {}, {}
                path.write_bytes(pickle.dumps(record))
            path.rename(path.with_suffix(suffix))
        return path.with_suffix(suffix)

    def expect(self, launch: Launch) -> None:
        self._expected[id(launch)] = self._written(launch, ".expected")

    def withdraw(self, launch: Launch) -> None:
        if path := self._expected.pop(id(launch), None):
            path.unlink(missing_ok=True)

    def take(self, record: Launch | Passed) -> None:
        if isinstance(record, Launch) and record.after:
            self.withdraw(record)
        if path := self._expected.pop(id(record), None):
            with suppress(FileNotFoundError):
                path.rename(path.with_suffix(".record"))
        else:
            self._written(record, ".record")


def _is_alive(process: int) -> bool:
    try:
        if os.name == "posix":
            os.kill(process, 0)
    except OSError:
        return False
    return True


def record_once_imported(folder: str, owner: int, *, every_launch: bool, compare: bool) -> None:
    """A program may set variables that pyopencl or NumPy reads as it is imported, so neither is imported early."""

    def start() -> None:
        from lanelint.capture.recorder import Recorder, recording

        recorder = Recorder(_Writer(Path(folder), owner), every_launch=every_launch, compare=compare)
        at_exit.enter_context(recording(recorder))

    class Finder:
        def find_spec(
            self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
        ) -> ModuleSpec | None:
            if name != "pyopencl":
                return None
            sys.meta_path.remove(self)
            try:
                spec = importlib.util.find_spec(name)
            finally:
                sys.meta_path.insert(0, self)
            if spec and spec.loader:
                execute = spec.loader.exec_module

                def execute_and_record(module: ModuleType) -> None:
                    execute(module)
                    start()

                spec.loader.exec_module = execute_and_record  # type: ignore[method-assign]
            return spec

    # Registered first, it runs after the program's own handlers, which may launch kernels.
    at_exit = ExitStack()
    atexit.register(at_exit.close)
    sys.meta_path.insert(0, Finder())
