"""Keeps each file's report, with digests of all that was consulted to make it."""

from __future__ import annotations

import hashlib
import io
import os
import pickle
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import lanelint
from lanelint.frontend import limits
from lanelint.frontend.repository import Repository
from lanelint.model.findings import Report
from lanelint.model.spans import UsageError
from lanelint.pipeline.files import replacing
from lanelint.pipeline.options import Options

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
        "Edit",
        "Fix",
    ),
    "lanelint.model.spans": ("Span",),
}


def cache_folder() -> Path:
    return Path(os.environ.get("LANELINT_CACHE_DIR") or ".lanelint_cache")


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _stamps(paths: Iterable[Path]) -> bytes:
    found = []
    for path in paths:
        with suppress(OSError):
            found.append((path, (status := path.stat()).st_size, status.st_mtime_ns))
    return _digest(ascii(found).encode())


@cache
def _own_version() -> bytes:
    """The version number stays the same between commits, so the files count too."""
    from lanelint import analysis, frontend, model, rules, runtime

    folders = (Path(each.__path__[0]) for each in (lanelint, analysis, frontend, model, rules, runtime))
    files = (each for folder in folders for each in folder.rglob("*") if each.suffix in (".py", ".h", ".toml"))
    return lanelint.__version__.encode() + _stamps(sorted(files))


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        if name not in _CLASSES.get(module, ()):
            raise pickle.UnpicklingError(name)
        return super().find_class(module, name)


class Cache:
    """For one run. An entry that is damaged, or cannot be written, is as good as none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._state = cache(self._read_state)
        self._repository = cache(Repository)

    def _read_state(self, kind: str, path: str) -> bytes:
        if kind != "file":
            files = self._repository(Path(path)).files
            return _stamps(files) if kind == "contents" else _digest(ascii(files).encode())
        with suppress(OSError, ValueError):
            if Path(path).is_file() and Path(path).stat().st_size <= limits.FILE_BYTES:
                return _digest(Path(path).read_bytes())
        return _stamps([Path(path)])

    def _entry(self, file: str, options: Options) -> Path:
        settings = replace(options, source=options.source._replace(checked_apart=frozenset()), seconds=0, deadline=0)
        settings_text = ascii((file, Path.cwd(), replace(settings, ignored=frozenset()), sorted(options.ignored)))
        return self._folder / _digest(settings_text.encode()).hex()

    def _states(self, consulted: Iterable[tuple[str, str]], options: Options) -> list[tuple[str, str, bytes, bool]]:
        apart = options.source.checked_apart
        return [(kind, path, self._state(kind, path), path in apart) for kind, path in sorted(consulted)]

    def load(self, file: str, options: Options) -> Report | None:
        self._state("file", file)  # so that a change during the check is seen by the next run
        with suppress(Exception):
            data = self._entry(file, options).read_bytes()
            if data[:_DIGEST_BYTES] == _digest(_own_version() + data[_DIGEST_BYTES:]):
                states, report = _Reader(io.BytesIO(data[_DIGEST_BYTES:])).load()
                if isinstance(report, Report) and states == self._states((each[:2] for each in states), options):
                    return report
        return None

    @cached_property
    def _is_writable(self) -> bool:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / ".gitignore").write_text("*\n", encoding="ascii")
            return True
        return False

    def store(self, file: str, options: Options, report: Report, consulted: Iterable[tuple[str, str]]) -> None:
        if self._is_writable:
            data = pickle.dumps((self._states(consulted, options), report))
            with suppress(UsageError), replacing(self._entry(file, options)) as entry:
                entry.write(_digest(_own_version() + data) + data)
