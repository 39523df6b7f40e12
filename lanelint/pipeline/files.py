"""Finding the files to check, and writing files safely."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from lanelint.frontend import limits
from lanelint.frontend.repository import HEADER_SUFFIXES, OTHER_SUFFIXES
from lanelint.model.spans import UsageError
from lanelint.pipeline.embedded import PYTHON_SUFFIXES, has_kernels, is_python, may_compile_kernels

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

LANGUAGES = {
    ".cl": "opencl",
    ".ocl": "opencl",
    ".opencl": "opencl",
    ".clh": "opencl",
    ".cu": "cuda",
    ".cuh": "cuda",
    ".hip": "hip",
    **dict.fromkeys((".s", ".asm", ".clrx", ".gcn", ".isa"), "amdgcn"),
}
_AMD_INSTRUCTION = re.compile(
    rb"^[^#;\n]{0,80}?\b(?:s_endpgm|s_waitcnt|s_wait_\w+cnt|ds_gws_)", re.MULTILINE | re.IGNORECASE
)


def language_of(file: str, stated: str | None) -> str:
    if is_python(file) and stated == "amdgcn":  # the call that takes a string tells its language
        return "opencl"
    return stated or LANGUAGES.get(Path(file).suffix.lower(), "opencl")


def relative(path: str | Path) -> str:
    return Path(os.path.relpath(path)).as_posix()


def find_files(paths: Sequence[str]) -> list[str]:
    """A file that is named is always taken. Folders are searched for kernel files that git would not ignore."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            raise UsageError(f"{path}: no such file or folder")
        found += _search(path.resolve(), _ignores_above(path.resolve())) if path.is_dir() else [path]
    return list(dict.fromkeys(map(relative, found)))


def _ignores_in(folder: Path) -> list[tuple[Path, GitIgnoreSpec]]:
    if not (folder / ".gitignore").is_file():
        return []
    from pathspec import GitIgnoreSpec

    lines = (folder / ".gitignore").read_text(encoding="utf-8-sig", errors="replace").splitlines()
    try:
        return [(folder, GitIgnoreSpec.from_lines(lines))]
    except ValueError as error:
        raise UsageError(f"{relative(folder / '.gitignore')}: {error}") from None


def _ignores_above(folder: Path) -> list[tuple[Path, GitIgnoreSpec]]:
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    return [ignore for each in reversed(folder.parents) if each.is_relative_to(root) for ignore in _ignores_in(each)]


def holds_kernels(file: str | Path, data: bytes | None = None) -> bool:
    """A quick look. Most assembly is for some CPU, and most headers, C++ and Python hold no kernel.

    Without `data` the file is read, if its ending leaves a doubt. That may raise OSError.
    """
    suffix = Path(file).suffix.lower()
    if suffix not in (*LANGUAGES, *HEADER_SUFFIXES, *OTHER_SUFFIXES, *PYTHON_SUFFIXES):
        return False
    if LANGUAGES.get(suffix, "amdgcn") != "amdgcn":
        return True
    if data is None:
        with Path(file).open("rb") as source:
            data = source.read(limits.FILE_BYTES)
    if suffix in PYTHON_SUFFIXES:
        return may_compile_kernels(data)
    if suffix in LANGUAGES:
        return bool(_AMD_INSTRUCTION.search(data))
    return has_kernels(data.decode(errors="replace").replace("\r", "\n"))


def is_kernel_file(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and holds_kernels(path)
    return path.suffix.lower() in LANGUAGES  # so that the failure to read it is reported


def _search(folder: Path, ignores: list[tuple[Path, GitIgnoreSpec]]) -> Iterator[Path]:
    ignores = ignores + _ignores_in(folder)
    for path in sorted(folder.iterdir()):
        is_folder = path.is_dir() and not path.is_symlink()
        is_environment = is_folder and any((path / each).exists() for each in ("pyvenv.cfg", "conda-meta"))
        if path.name == ".git" or is_environment or not (is_folder or is_kernel_file(path)):
            continue
        verdicts = (
            spec.check_file(path.relative_to(base).as_posix() + "/" * is_folder).include
            for base, spec in reversed(ignores)
        )
        if not next((verdict for verdict in verdicts if verdict is not None), False):
            yield from _search(path, ignores) if is_folder else [path]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is wholly written, with its mode and, if allowed, owner."""
    try:
        if path.exists() and not path.is_file():  # a device or pipe cannot be replaced
            with path.open("wb") as file:
                yield file
            return
        real = path.resolve()
        real.parent.mkdir(parents=True, exist_ok=True)
        draft = real.with_name(f".lanelint-{os.urandom(8).hex()}")
        try:
            with draft.open("xb") as file:
                _copy_rights(real, draft)
                yield file
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _copy_rights(old: Path, new: Path) -> None:
    with suppress(FileNotFoundError):
        status = old.stat()
        for owner in (status.st_uid, -1) if hasattr(os, "chown") else ():  # only root may give a file away
            with suppress(OSError):
                os.chown(new, owner, status.st_gid)
        with suppress(PermissionError):  # some file systems keep no modes
            new.chmod(stat.S_IMODE(status.st_mode))
