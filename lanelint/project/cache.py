"""Keeps each file's report, with digests of all that was consulted to make it."""

from __future__ import annotations

import io
import os
import pickle
import stat
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import lanelint
from lanelint.config.options import Choices, Options
from lanelint.frontend import limits
from lanelint.frontend.source.repository import Repository
from lanelint.frontend.source.text import Consulted, digest_of, present_digest
from lanelint.model.findings import Report
from lanelint.project.writing import write_own_file

_DEFAULT_FOLDER = Path(".lanelint_cache")
_ENTRY_BYTES = 1 << 28
_DIGEST_BYTES = 32
# A cache can arrive with a checkout, so an entry may build nothing but these.
_CLASSES = {
    "lanelint.model.findings": (
        "Report",
        "KernelResult",
        "Finding",
        "Label",
        "Level",
        "Verdict",
        "Party",
        "Collision",
        "Count",
        "CommonCause",
        "Edit",
        "Fix",
    ),
    "lanelint.model.reasons": ("Cause",),
    "lanelint.model.spans": ("Span",),
}


def cache_folder() -> Path:
    return Path(os.environ.get("LANELINT_CACHE_DIR") or _DEFAULT_FOLDER)


def link_in_checkout(folder: Path) -> Path | None:
    """A link on the way to the folder that a checkout may have supplied. It could lead anywhere."""
    checkout = next((each for each in (Path.cwd(), *Path.cwd().parents) if os.path.lexists(each / ".git")), Path.cwd())
    links = filter(os.path.islink, (folder, *folder.parents))
    return next((each for each in links if each.parent.resolve().is_relative_to(checkout)), None)


def _stamps(paths: Iterable[Path]) -> list[tuple[Path, int, int, int]]:
    """The time of the last change comes last. Unlike that of the last write, no program can set it back."""
    found = []
    for path in paths:
        with suppress(OSError, ValueError):
            status = path.stat()
            found.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return found


def _digest_of_value(value: object) -> bytes:
    return digest_of(ascii(value).encode())


@cache
def _own_version() -> bytes:
    """The version number stays the same between commits, so the files count too."""
    from lanelint import analysis, frontend, model, rules, runtime

    folders = (Path(each.__path__[0]) for each in (lanelint, analysis, frontend, model, rules, runtime))
    files = (each for folder in folders for each in folder.rglob("*") if each.suffix in (".py", ".h", ".toml"))
    return lanelint.__version__.encode() + _digest_of_value([each[:-1] for each in _stamps(sorted(files))])


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        if name not in _CLASSES.get(module, ()):
            raise pickle.UnpicklingError(name)
        return super().find_class(module, name)


class Cache:
    """For one run. An entry that is damaged, or cannot be written, is as good as none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._started = time.time_ns()
        self._state = cache(self._read_state)
        self._repository = cache(Repository)

    def _read_state(self, kind: str, path: str) -> tuple[bytes, int]:
        """A digest, and when the files behind it last changed."""
        if kind == "names":
            return _digest_of_value(self._repository(Path(path)).files), 0
        stamps = _stamps([Path(path)] if kind == "file" else self._repository(Path(path)).files)
        is_by_contents = kind == "file" and all(each[1] <= limits.FILE_BYTES for each in stamps)
        digest = present_digest(path) if is_by_contents else _digest_of_value(stamps)
        return digest, max((each[-1] for each in stamps), default=0)

    def _entry(self, file: str, options: Options) -> Path:
        """Named by all that may change the report. Headers that are checked apart are judged in `_states`."""
        source = options.source._replace(checked_apart=frozenset())
        settings = replace(options, source=source, seconds=0, deadline=0, stated=Choices(), ignored=frozenset())
        key = file, Path.cwd(), settings, sorted(options.ignored)  # a set's order differs between runs
        return self._folder / _digest_of_value(key).hex()

    def _states(self, places: Iterable[tuple[str, str]], options: Options) -> list[tuple[str, str, bytes, bool]]:
        apart = options.source.checked_apart
        return [(kind, path, self._state(kind, path)[0], path in apart) for kind, path in sorted(set(places))]

    def load(self, file: str, options: Options) -> tuple[Report, set[Consulted]] | None:
        """The report, and what its check consulted."""
        with suppress(Exception):
            status = (entry := self._entry(file, options)).lstat()
            if not stat.S_ISREG(status.st_mode) or status.st_size > _ENTRY_BYTES:
                return None
            data = entry.read_bytes()
            if data[:_DIGEST_BYTES] == digest_of(_own_version() + data[_DIGEST_BYTES:]):
                states, consulted, report = _Reader(io.BytesIO(data[_DIGEST_BYTES:])).load()
                if isinstance(report, Report) and states == self._states((each[:2] for each in states), options):
                    return report, {Consulted(*each) for each in consulted}
        return None

    @cached_property
    def _is_writable(self) -> bool:
        """Git is told to ignore the folder only if it is ours, and never in place of what someone else told it."""
        is_ours = self._folder == _DEFAULT_FOLDER
        with suppress(OSError):
            self._folder.mkdir(parents=True)
            is_ours = True
        with suppress(OSError):
            if is_ours and not os.path.lexists(ignores := self._folder / ".gitignore"):
                write_own_file(ignores, b"*\n")
            return self._folder.is_dir()
        return False

    def _is_as_checked(self, consulted: Collection[Consulted]) -> bool:
        """A file that was saved during the check must not be filed with the report on its old text."""
        read = {each.path for each in consulted if each.digest}
        for kind, path, digest in consulted:
            present, changed = self._state(kind, path)
            if digest and digest != present:
                return False
            if path not in read and self._started < changed <= time.time_ns():
                return False
        return True

    def store(self, file: str, options: Options, report: Report, consulted: Collection[Consulted]) -> None:
        entry = self._entry(file, options)
        if self._is_as_checked(consulted) and self._is_writable and _is_free(entry):
            states = self._states((each[:2] for each in consulted), options)
            data = pickle.dumps((states, sorted(map(tuple, consulted)), report))
            with suppress(OSError):
                write_own_file(entry, digest_of(_own_version() + data) + data)


def _is_free(entry: Path) -> bool:
    """Anything but a plain file there is someone else's."""
    try:
        return stat.S_ISREG(entry.lstat().st_mode)
    except OSError:
        return True
