"""Finding the files to check."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lanelint.frontend import limits
from lanelint.frontend.source.embedded import PYTHON_SUFFIXES, has_kernels, may_compile_kernels
from lanelint.frontend.source.formats import IL, SASS
from lanelint.frontend.source.paths import LANGUAGES, relative
from lanelint.frontend.source.repository import HEADER_SUFFIXES, OTHER_SUFFIXES
from lanelint.frontend.source.text import is_source_file
from lanelint.model.spans import UsageError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    _Ignores = list[tuple[Path, GitIgnoreSpec]]  # each with the folder that it starts from

_AMD_INSTRUCTION = re.compile(
    rb"^[^#;\n]{0,80}?\b(?:s_endpgm|s_waitcnt|s_wait_\w+cnt|ds_gws_)", re.MULTILINE | re.IGNORECASE
)


def find_files(paths: Sequence[str], on_unreadable: Callable[[str, OSError], None] = lambda *_: None) -> list[str]:
    """A file that is named is always taken. Folders are searched for kernel files that git would not ignore."""
    found: list[Path] = []
    search = _Search(on_unreadable)
    for path in map(Path, paths):
        try:
            is_folder = stat.S_ISDIR(path.stat().st_mode)
        except PermissionError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        except (OSError, ValueError):
            raise UsageError(f"{path}: no such file or folder") from None
        found += search.files_in(path.resolve(), search.ignores_above(path.resolve())) if is_folder else [path]
    return list(dict.fromkeys(map(relative, found)))


def holds_kernels(file: str | Path, data: bytes | None = None) -> bool:
    """A quick look. Most assembly is for some CPU, and most headers, C++ and Python hold no kernel.

    Without `data` the file is read, if its ending leaves a doubt. That may raise OSError.
    """
    suffix = Path(file).suffix.lower()
    if suffix not in (*LANGUAGES, *HEADER_SUFFIXES, *OTHER_SUFFIXES, *PYTHON_SUFFIXES):
        return False
    if LANGUAGES.get(suffix) in ("opencl", "cuda", "hip"):
        return True
    if data is None:
        with Path(file).open("rb") as source:
            data = source.read(limits.FILE_BYTES)
    if suffix in PYTHON_SUFFIXES:
        return may_compile_kernels(data)
    if sign := {"sass": SASS, "il": IL}.get(LANGUAGES.get(suffix, "")):  # style sheets and .NET use these endings too
        return bool(sign.search(data.decode("utf-8-sig", errors="replace").replace("\r", "\n")))
    if suffix in LANGUAGES:
        return bool(_AMD_INSTRUCTION.search(data))
    return has_kernels(data.decode(errors="replace").replace("\r", "\n"))


def is_kernel_file(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and holds_kernels(path)
    return path.suffix.lower() in LANGUAGES  # so that the failure to read it is reported


class _Search:
    """What cannot be read costs only itself."""

    def __init__(self, on_unreadable: Callable[[str, OSError], None]) -> None:
        self._on_unreadable = on_unreadable

    def _ignores_in(self, folder: Path) -> _Ignores:
        if not is_source_file(str(path := folder / ".gitignore")):
            return []
        from pathspec import GitIgnoreSpec

        try:
            lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            return [(folder, GitIgnoreSpec.from_lines(lines))]
        except OSError as error:
            self._on_unreadable(relative(path), error)
            return []
        except ValueError as error:
            raise UsageError(f"{relative(path)}: {error}") from None

    def ignores_above(self, folder: Path) -> _Ignores:
        root = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), folder)
        above = (each for each in reversed(folder.parents) if each.is_relative_to(root))
        return [ignore for each in above for ignore in self._ignores_in(each)]

    def files_in(self, folder: Path, ignores: _Ignores) -> Iterator[Path]:
        try:
            # A folder may give its names and still be closed, which shows only in looking at what they name.
            entries = [(each, stat.S_ISDIR(_mode(each))) for each in sorted(folder.iterdir())]
        except OSError as error:
            self._on_unreadable(relative(folder), error)
            return
        ignores = ignores + self._ignores_in(folder)
        for path, is_folder in entries:
            if not is_folder:
                if is_kernel_file(path) and not _is_ignored(path, "", ignores):
                    yield path
            elif not (_is_foreign(path) or _is_ignored(path, "/", ignores)):
                yield from self.files_in(path, ignores)


def _mode(path: Path) -> int:
    try:
        return path.lstat().st_mode
    except FileNotFoundError:  # deleted since it was listed
        return 0


def _is_foreign(folder: Path) -> bool:
    """Git's own, or a Python environment."""
    return folder.name == ".git" or any(os.path.lexists(folder / each) for each in ("pyvenv.cfg", "conda-meta"))


def _is_ignored(path: Path, ending: str, ignores: _Ignores) -> bool:
    """The nearest pattern that matches decides."""
    for base, spec in reversed(ignores):
        verdict = spec.check_file(path.relative_to(base).as_posix() + ending).include
        if verdict is not None:
            return verdict
    return False
