"""Keeps each file's report, with digests of all that was consulted to make it, and the result of each of its jobs."""

from __future__ import annotations

import io
import os
import pickle
import re
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import lanelint
from lanelint.check.memory import Kept, latest
from lanelint.config.options import Choices, Options
from lanelint.frontend import limits
from lanelint.frontend.source.repository import Repository, scripts_in
from lanelint.frontend.source.text import Consulted, digest_of, present_digest
from lanelint.model.findings import Report
from lanelint.project.writing import write_own_file

_DEFAULT_FOLDER = Path(".lanelint_cache")
_FOLDER_BYTES = 1 << 28  # past these, the entries that were written longest ago go
_ENTRY_NAME = re.compile("[0-9a-f]{64}")
_MARK = b"lanelint cache\n"  # starts each entry, since the folder may hold files of the user's
_DIGEST_BYTES = 32
# A cache can arrive with a checkout, so an entry may build nothing but these.
_CLASSES = {
    "lanelint.check.memory": ("Kept",),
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
        "Occupancy",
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


def _stamps(paths: Iterable[str | Path]) -> list[tuple[str, int, int, int]]:
    """The time of the last change comes last. Unlike that of the last write, no program can set it back."""
    found = []
    for path in map(str, paths):
        with suppress(OSError, ValueError):
            status = os.stat(path)  # noqa: PTH116 (making a Path takes longer than the call)
            found.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return found


def _digest_of_value(value: object) -> bytes:
    return digest_of(ascii(value).encode())


@cache
def _own_version() -> bytes:
    """The version number stays the same between commits, so the files count too."""
    from lanelint import analysis, frontend, model, rules, runtime

    walks = (os.walk(each.__path__[0]) for each in (lanelint, analysis, frontend, model, rules, runtime))
    paths = (f"{folder}/{name}" for walk in walks for folder, _, names in walk for name in names)
    files = (each for each in paths if each.endswith((".py", ".h", ".toml")))
    return lanelint.__version__.encode() + _digest_of_value([each[:-1] for each in _stamps(sorted(files))])


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        if name not in _CLASSES.get(module, ()):
            raise pickle.UnpicklingError(name)
        return super().find_class(module, name)


class _Writer(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """Python 3.11.2, as in Debian 12, would name an enum's member with `getattr`, which no entry may call."""
        return (type(value), (value.value,)) if isinstance(value, Enum) else NotImplemented


def _pickled(value: object) -> bytes:
    _Writer(data := io.BytesIO()).dump(value)
    return data.getvalue()


def _unpickled(data: bytes) -> Any:
    return _Reader(io.BytesIO(data)).load()


def _sealed(data: bytes) -> bytes:
    return _MARK + digest_of(_own_version() + data) + data


class Cache:
    """For one run. An entry that is damaged, or cannot be written, is as good as none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._started = time.time_ns()
        self._state = cache(self._read_state)
        self._repository = cache(Repository)
        self._has_grown = False

    def _read_state(self, kind: str, path: str) -> tuple[bytes, int]:
        """A digest, and when the files behind it last changed."""
        if kind == "names":
            return _digest_of_value(list(map(str, self._repository(Path(path)).files))), 0
        if kind == "scripts":
            stamps = _stamps(scripts_in(Path(path)))
        else:
            stamps = _stamps([path] if kind == "file" else self._repository(Path(path)).files)
        is_by_contents = kind == "file" and all(each[1] <= limits.FILE_BYTES for each in stamps)
        digest = present_digest(path) if is_by_contents else _digest_of_value(stamps)
        return digest, max((each[-1] for each in stamps), default=0)

    def _entry(self, file: str, options: Options) -> Path:
        """A search for fixes takes the place of the one before, or every edit would leave an entry behind."""
        scope = replace(options, kernels=(), to_fix=()) if options.to_fix else options
        return self._folder / digest_of(_key(file, scope) + bytes(bool(options.to_fix))).hex()

    def _states(self, places: Iterable[tuple[str, str]], options: Options) -> list[tuple[str, str, bytes, bool]]:
        apart = options.source.checked_apart
        return [(kind, path, self._state(kind, path)[0], path in apart) for kind, path in sorted(set(places))]

    def _read(self, file: str, options: Options) -> Any:
        """The pickles of the report and of the jobs, each of which is often not needed. May raise anything."""
        status = (entry := self._entry(file, options)).lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > _FOLDER_BYTES:
            raise ValueError("it is no entry")
        whole = entry.read_bytes()
        if whole != _sealed(data := whole[len(_MARK) + _DIGEST_BYTES :]):
            raise ValueError("it is damaged, or from another version")
        return _unpickled(data)

    def load(self, file: str, options: Options) -> tuple[Report, set[Consulted]] | None:
        """The report, and what its check consulted."""
        with suppress(Exception):
            key, states, consulted, report = _unpickled(self._read(file, options)[0])
            is_current = key == _key(file, options) and states == self._states((each[:2] for each in states), options)
            if is_current and isinstance(report, Report):
                return report, set(map(Consulted._make, consulted))
        return None

    def jobs(self, file: str, options: Options) -> dict[bytes, Kept]:
        """From the file's last checks, whatever has changed since."""
        with suppress(Exception):
            return {key: Kept(*each) for key, each in _unpickled(self._read(file, options)[1]).items()}
        return {}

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

    def store(
        self, file: str, options: Options, report: Report, consulted: Collection[Consulted], jobs: Mapping[bytes, Kept]
    ) -> None:
        """A job that ran to its end is kept even if the report is not."""
        whole, entry = b"", self._entry(file, options)
        if not (report.errors or report.is_cut_short) and self._is_as_checked(consulted):
            states = self._states((each[:2] for each in consulted), options)
            whole = _pickled((_key(file, options), states, sorted(map(tuple, consulted)), report))
        if (whole or jobs) and self._is_writable and _is_free(entry):
            parts = whole, _pickled(latest(self.jobs(file, options), jobs))
            with suppress(OSError):
                write_own_file(entry, _sealed(_pickled(parts)))
                self._has_grown = True

    def trim(self) -> None:
        """Files that were renamed or deleted, and other settings, leave entries that nothing replaces."""
        with suppress(OSError):
            named = filter(_ENTRY_NAME.fullmatch, os.listdir(self._folder) if self._has_grown else ())  # noqa: PTH208
            total = 0
            for path, size, _, _ in sorted(_stamps(self._folder / each for each in named), key=lambda each: -each[2]):
                if (total := total + size) > _FOLDER_BYTES and _is_entry(Path(path)):
                    Path(path).unlink(missing_ok=True)


def _key(file: str, options: Options) -> bytes:
    """All that may change the report. Headers that are checked apart are judged with the states of the files."""
    source = options.source._replace(checked_apart=frozenset())
    settings = replace(options, source=source, seconds=0, deadline=0, stated=Choices(), ignored=frozenset())
    return _digest_of_value((file, Path.cwd(), settings, sorted(options.ignored)))  # a set's order differs between runs


def _is_entry(path: Path) -> bool:
    if not _is_free(path):
        return False
    with path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK


def _is_free(entry: Path) -> bool:
    """Anything but a plain file there is someone else's."""
    try:
        return stat.S_ISREG(entry.lstat().st_mode)
    except OSError:
        return True
