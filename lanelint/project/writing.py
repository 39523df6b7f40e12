"""Replaces files whole, so that a reader, a second run or a kill never meets half of one."""

from __future__ import annotations

import hashlib
import os
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lanelint.model.spans import UsageError

_LOCK_SECONDS = 10  # a run holds the lock for one write, so a longer wait is for some other program
_POLL_SECONDS = 0.005
_ATTEMPTS = 5


def write_file(path: Path, data: bytes) -> None:
    """For a path that the user named. Links are followed, and a device or pipe is written to, not replaced."""
    with _as_usage_error(path):
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        with _Draft(_writable(path)) as draft:
            draft.fill(data, is_users=True)
            draft.publish()


def update_file(
    path: Path, change: Callable[[bytes | None], bytes], confirm: Callable[[], None] = lambda: None
) -> bool:
    """Tells whether the file was written. `change` makes the new contents from the present ones.

    It may refuse by raising, and so may `confirm`, which is called at the last moment.
    """
    with _as_usage_error(path):
        if _is_stream(path):
            raise UsageError(f"cannot write {path}: it is not a regular file")
        if not path.exists():
            change(None)  # so that a refusal makes no folders
        real = _writable(path)
        for _ in range(_ATTEMPTS):
            with _Draft(real) as draft:
                before = _contents(real)
                after = change(before)
                if after == before:
                    return False
                draft.fill(after, is_users=True)
                confirm()
                if _contents(real) == before:  # filling takes time, and an editor takes no lock
                    draft.publish()
                    return True
        raise UsageError(f"cannot write {path}: another program keeps changing it")


def write_own_file(path: Path, data: bytes) -> None:
    """For a file that only lanelint uses. A link in its place is not followed. May raise OSError."""
    with _Draft(path) as draft:
        draft.fill(data, is_users=False)
        draft.publish()


@contextmanager
def _as_usage_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _is_stream(path: Path) -> bool:
    """`/dev/stdout` is one even if the shell has sent it to a file."""
    is_descriptor = path.parent.as_posix() in ("/dev", "/dev/fd", "/proc/self/fd")
    return path.exists() and (is_descriptor or not path.is_file())


def _writable(path: Path) -> Path:
    """A rename would replace even a read-only file."""
    real = Path(os.path.realpath(path))
    if real.exists() and not os.access(real, os.W_OK):
        raise UsageError(f"cannot write {path}: it is read-only")
    real.parent.mkdir(parents=True, exist_ok=True)
    return real


def _contents(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


class _Draft:
    """The next contents of a file. While it is open, other runs wait to write in the same folder.

    On Linux it has no name until it is complete. What a kill leaves after that, the next write of the file removes.
    """

    def __init__(self, target: Path) -> None:
        self._target = target
        self._stack = ExitStack()

    def __enter__(self) -> _Draft:
        is_alone = self._stack.enter_context(_locked(self._target.parent))
        tag = hashlib.sha256(os.fsencode(self._target.name)).digest() if is_alone else os.urandom(8)
        self._path = self._target.with_name(f".lanelint-{tag[:8].hex()}")
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            self._path.unlink(missing_ok=True)

    def fill(self, data: bytes, *, is_users: bool) -> None:
        """A user's file keeps its rights, and must outlast a power cut."""
        self._path.unlink(missing_ok=True)
        nameless = _nameless_file(self._target.parent)
        if not nameless:
            self._stack.enter_context(_signals_held())
        with nameless or self._path.open("xb") as file:
            if is_users:
                _copy_rights(self._target, file.fileno())
            file.write(data)
            file.flush()
            if is_users:
                os.fsync(file.fileno())
            if nameless:
                self._stack.enter_context(_signals_held())
                # With a descriptor, which an absolute path ignores, Python calls linkat and so follows the link.
                os.link(f"/proc/self/fd/{file.fileno()}", self._path, src_dir_fd=file.fileno())

    def publish(self) -> None:
        self._path.replace(self._target)


def _nameless_file(folder: Path) -> BinaryIO | None:
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):  # not every file system has them
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


@contextmanager
def _signals_held() -> Iterator[None]:
    """A request to end waits until the draft is published or removed."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Tells whether the lock was had. It is on the folder itself, since a lock file would be one more stray."""
    if sys.platform == "win32":
        yield False
        return
    with ExitStack() as stack:
        is_held = False
        with suppress(OSError):  # some network file systems lock no folders
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            is_held = _lock(descriptor)
        yield is_held


def _lock(descriptor: int) -> bool:
    import fcntl  # not on Windows

    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)


def _copy_rights(old: Path, new: int) -> None:
    if sys.platform == "win32" or not old.exists():
        return
    status = old.stat()
    for owner in status.st_uid, -1:  # only root may give a file away
        with suppress(OSError):
            os.fchown(new, owner, status.st_gid)
    if sys.platform == "linux":
        with suppress(OSError):  # these hold access control lists too
            for name in os.listxattr(old):
                with suppress(OSError):
                    os.setxattr(new, name, os.getxattr(old, name))
    with suppress(PermissionError):  # some file systems keep no modes
        os.fchmod(new, stat.S_IMODE(status.st_mode))
