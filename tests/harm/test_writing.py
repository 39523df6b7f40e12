"""A file is replaced whole, by one writer at a time, and nothing is left beside it."""

import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.samples import write

from lanelint.model.spans import UsageError
from lanelint.project import writing
from lanelint.project.writing import update_file, write_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="nameless files and fork are Linux's")
FILE = Path("file")


def folder():
    return {each.name: each.read_bytes() for each in Path().iterdir()}


def write_until_killed(function, number):
    def work():
        original = getattr(os, function)
        setattr(os, function, lambda *words, **options: (os.kill(os.getpid(), number), original(*words, **options)))
        write_file(FILE, b"new")

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join()
    assert process.exitcode == -number


@pytest.mark.parametrize(
    ("function", "number", "left"),
    [("fsync", signal.SIGKILL, b"old"), ("link", signal.SIGKILL, b"old"), ("replace", signal.SIGTERM, b"new")],
)
def test_a_killed_writer_leaves_one_whole_file(function, number, left):
    write(FILE, "old")
    write_until_killed(function, number)
    assert folder() == {"file": left}


def test_a_draft_that_a_kill_left_goes_with_the_next_write():
    write_until_killed("replace", signal.SIGKILL)
    assert len(folder()) == 1
    write_file(FILE, b"next")
    assert folder() == {"file": b"next"}


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_no_update_is_lost(has_nameless_files, monkeypatch):
    if not has_nameless_files:
        monkeypatch.delattr(os, "O_TMPFILE")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: update_file(FILE, lambda present: (present or b"") + b"x"), range(20)))
    assert folder() == {"file": b"x" * 20}


def test_a_lock_that_another_program_keeps_does_not_stop_the_write(monkeypatch):
    monkeypatch.setattr(writing, "_LOCK_SECONDS", 0)
    with writing._locked(Path()):
        write_file(FILE, b"new")
    assert folder() == {"file": b"new"}


def test_a_pipe_is_not_updated():
    os.mkfifo(FILE)
    with pytest.raises(UsageError, match="not a regular file"):
        update_file(FILE, lambda _: b"")
