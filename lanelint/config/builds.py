"""Macros, include folders and forced headers from a `compile_commands.json`."""

from __future__ import annotations

import json
import os
from functools import cache
from pathlib import Path

from lanelint.config.compiler_commands import Command
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.repository import CUDA_SUFFIXES, repository_of
from lanelint.frontend.source.text import consult
from lanelint.model.spans import SourceError

DATABASE_NAME = "compile_commands.json"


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

    def _read(self, path: Path, root: Path) -> dict[Path, Command]:
        """By source file."""
        commands = {}
        consult("file", str(path))
        try:
            for entry in json.loads(path.read_bytes()):
                command = Command(entry, path.parent, root)
                commands[command.file] = command
        except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            self.warnings.append(f"{relative(path)} is left aside, since it is no list of commands: {error}")
        return commands

    def source_options(self, file: str, stated: SourceOptions) -> SourceOptions:
        """A header borrows the command of a CUDA or HIP file beside it. What is stated comes last, and so wins."""
        path, root = Path(file).resolve(), repository_of(file).root
        database = self._nearest(path.parent, root)
        commands = self._commands(database, root) if database else {}
        beside = (
            each for source, each in commands.items() if source.parent == path.parent and source.suffix in CUDA_SUFFIXES
        )
        if not (command := commands.get(path) or next(beside, None)):
            return stated
        try:
            built = command.source_options()
        except SourceError as error:
            warning = f"{relative(error.span.file)}: {error.message}, so the build's options for {file} are left aside"
            self.warnings += [warning] * (warning not in self.warnings)
            return stated
        return stated._replace(
            defines=(*built.defines, *stated.defines),
            include_folders=(*stated.include_folders, *built.include_folders),
            forced_includes=(
                *(each for each in built.forced_includes if Path(each).resolve() != path),
                *stated.forced_includes,
            ),
        )
