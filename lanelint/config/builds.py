"""Macros and include folders from a `compile_commands.json`."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.repository import CUDA_SUFFIXES, repository_of
from lanelint.frontend.source.text import consult

DATABASE_NAME = "compile_commands.json"
_FLAGS = ("-D", "-I", "-isystem", "-iquote")


class Builds:
    """For one run."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._commands = cache(self._read)
        self._nearest = cache(self._find)

    def _find(self, folder: Path, root: Path) -> Path | None:
        """In the folder, in a build folder inside it, or likewise further up."""
        places = folder / DATABASE_NAME, *(each / DATABASE_NAME for each in sorted(folder.glob("*build*")))
        found = next(filter(os.path.isfile, places), None)
        return found or (None if folder in (root, folder.parent) else self._nearest(folder.parent, root))

    def _read(self, path: Path) -> dict[Path, tuple[Path, list[str]]]:
        """By source file: the working folder and the words of its command."""
        commands = {}
        consult("file", str(path))
        try:
            for entry in json.loads(path.read_bytes()):
                folder = path.parent / entry.get("directory", ".")
                words = [str(each) for each in entry.get("arguments") or shlex.split(entry["command"])]
                commands[(folder / entry["file"]).resolve()] = folder, words
        except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            self.warnings.append(f"{relative(path)} is left aside, since it is no list of commands: {error}")
        return commands

    def source_options(self, file: str, stated: SourceOptions) -> SourceOptions:
        """A header borrows the command of a CUDA or HIP file beside it. What is stated comes last, and so wins."""
        path = Path(file).resolve()
        database = self._nearest(path.parent, repository_of(file).root)
        commands = self._commands(database) if database else {}
        beside = (
            each for source, each in commands.items() if source.parent == path.parent and source.suffix in CUDA_SUFFIXES
        )
        if not (command := commands.get(path) or next(beside, None)):
            return stated
        flags = list(_flags(command[1]))
        defines = [
            value for flag, value in flags if flag == "-D" and value.partition("=")[0].partition("(")[0].isidentifier()
        ]
        # The toolkit's own headers would clash with ours.
        folders = (command[0] / value for flag, value in flags if flag != "-D" and "\0" not in value)
        own = [relative(each) for each in folders if each.resolve().is_relative_to(repository_of(file).root)]
        return stated._replace(defines=(*defines, *stated.defines), include_folders=(*stated.include_folders, *own))


def _flags(words: list[str]) -> Iterator[tuple[str, str]]:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if flag := next((each for each in _FLAGS if word.startswith(each)), None):
            yield flag, word.removeprefix(flag).removeprefix("=") or following
