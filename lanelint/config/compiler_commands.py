"""What one compiler's command says about reading its source, whichever machine it was written for."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.text import is_source_file, read_source, start_of
from lanelint.model.spans import SourceError

# Each spelling before those that it starts with.
_FLAGS = {
    "--define-macro": "-D", "-D": "-D", "--undefine-macro": "-U", "-U": "-U",
    "--include-path": "-I", "--include-directory": "-I", "--system-include": "-I", "-isystem": "-I", "-iquote": "-I",
    "-idirafter": "-I", "-I": "-I",
    "-include-pch": "", "--pre-include": "-include", "--include": "-include", "-include": "-include",
    "--options-file": "@", "-optf": "@", "@": "@",
    "--compiler-options": "", "-Xcompiler": "", "-Xptxas": "", "-Xlinker": "",
}  # fmt: skip
_WINDOWS_FLAGS = {"/D": "-D", "/U": "-U", "/I": "-I", "/FI": "-include", "-FI": "-include"}
_DRIVE = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_WINDOWS_WORD = re.compile(r'(?:\\"|"(?:\\"|[^"])*"|[^\s"])+')
_LIST_COMMA = re.compile(r'(?<!\\),(?![^()]*\))(?=[^"]*(?:"[^"]*"[^"]*)*$)')
_DEEPEST_FILES = 8


class Command:
    def __init__(self, entry: Mapping[str, Any], home: Path, root: Path) -> None:
        """`home` is the folder of the list that has the entry."""
        self._entry, self._root = entry, root
        directory, file = entry.get("directory", "."), entry["file"]
        self._is_windows = bool(_DRIVE.match(directory) or _DRIVE.match(file))
        self._folder = PurePosixPath(home.as_posix(), self._slashed(directory))
        self._foreign_root: PurePosixPath | None = None
        written = self._joined(file)
        if not os.path.lexists(written):  # the list was made in another checkout
            inside = (each for each in reversed(written.parents) if os.path.lexists(root / written.relative_to(each)))
            self._foreign_root = next(inside, None)
        self.file = self._path(file)
        if not isinstance(entry.get("arguments") or entry["command"], list | str):
            raise TypeError("a command is neither a string nor a list")

    def _slashed(self, name: str) -> str:
        """A drive becomes a folder, so that its paths are absolute here too."""
        if not self._is_windows or os.name == "nt":
            return name
        return re.sub(r"^([A-Za-z]):", lambda drive: f"/{drive[1].upper()}:", name.replace("\\", "/"))

    def _joined(self, name: str) -> PurePosixPath:
        return PurePosixPath(os.path.normpath(self._folder / self._slashed(name)))

    def _path(self, name: str) -> Path:
        path = self._joined(name)
        if self._foreign_root and path.is_relative_to(self._foreign_root):
            return (self._root / path.relative_to(self._foreign_root)).resolve()
        return Path(path).resolve()

    def source_options(self) -> SourceOptions:
        """Paths outside the repository are dropped, since the toolkit's own headers would clash with ours."""
        words = [str(each) for each in self._entry.get("arguments") or self._split(self._entry["command"], self.file)]
        has_lists = any(re.search(r"\bnvcc(\.exe)?$", each) for each in words[:2])
        defines: dict[str, str] = {}
        paths: dict[str, list[str]] = {"-I": [], "-include": []}
        for flag, value in self._flags(words, has_lists=has_lists):
            name = re.split("[=(]", value)[0]
            if flag == "-U":
                defines.pop(name, None)
            elif flag == "-D":
                defines |= {name: value} if name.isidentifier() else {}
            elif (path := self._path(value)).is_relative_to(self._root):
                paths[flag].append(relative(path) if flag == "-I" or is_source_file(str(path)) else value)
        forced = (_header(each, paths["-I"]) for each in paths["-include"])
        return SourceOptions(tuple(defines.values()), tuple(paths["-I"]), tuple(filter(None, forced)))

    def _split(self, text: str, file: Path) -> list[str]:
        if self._is_windows:  # where a backslash escapes only a quotation mark
            return [re.sub(r'(?<!\\)"', "", each).replace('\\"', '"') for each in _WINDOWS_WORD.findall(text)]
        try:
            return shlex.split(text)
        except ValueError:
            raise SourceError("a quotation in the command is never closed", start_of(str(file))) from None

    def _flags(self, words: Sequence[str], *, has_lists: bool, depth: int = 0) -> Iterator[tuple[str, str]]:
        """With the files that hold more of them read. nvcc takes a list with commas wherever it takes a value."""
        spellings = _FLAGS | _WINDOWS_FLAGS if self._is_windows else _FLAGS
        rest = (each for each in words if each != "-Xclang")
        for word in rest:
            if spelling := next((each for each in spellings if word.startswith(each)), None):
                flag, value = spellings[spelling], word.removeprefix(spelling).removeprefix("=") or next(rest, "")
                values = [each.replace("\\,", ",") for each in _LIST_COMMA.split(value)] if has_lists else [value]
                for each in (each for each in values if flag and each and "\0" not in each):
                    if flag != "@":
                        yield flag, each
                    elif depth < _DEEPEST_FILES and is_source_file(str(path := self._path(each))):
                        more = self._split(read_source(str(path)), path)
                        yield from self._flags(more, has_lists=has_lists, depth=depth + 1)


def _header(name: str, folders: Sequence[str]) -> str | None:
    """None for one that the build has yet to generate."""
    paths = (os.path.normpath(Path(folder, name)) for folder in (".", *folders))
    return next(filter(is_source_file, paths), None)
