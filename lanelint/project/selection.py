"""The files of one run, each with its options."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lanelint.config.options import Options
from lanelint.config.settings import Settings
from lanelint.frontend.source.includers import includers_of
from lanelint.frontend.source.paths import relative
from lanelint.model.spans import UsageError
from lanelint.project.files import find_files, holds_kernels

RECHECK_SECONDS = 20


class Selection:
    def __init__(self, settings: Settings, stated: Options) -> None:
        self._settings, self._stated = settings, stated
        self.files: dict[str, Options] = {}
        self.errors: list[str] = []  # bad settings stop only the files that they are for
        self.unreadable: list[str] = []  # a message for each folder that could not be searched

    def add(self, file: str, *, may_be_excluded: bool = False, deadline: float = math.inf) -> None:
        try:
            if file not in self.files and not (may_be_excluded and self._settings.excludes(file)):
                self.files[file] = replace(self._settings.options_for(file, self._stated), deadline=deadline)
        except UsageError as error:
            self.errors.append(str(error))

    def _find(self, paths: Sequence[str]) -> list[str]:
        named = {relative(os.path.realpath(each)) for each in paths}

        def note(path: str, error: OSError) -> None:
            message = f"{path} is passed over, since it cannot be read: {error.strerror}"
            if path in named:
                self.errors.append(message)
                return
            with suppress(UsageError):  # bad settings exclude nothing
                if self._settings.excludes_folder(path):
                    return
            self.unreadable.append(message)

        return find_files(paths, note)

    def add_found(self, paths: Sequence[str]) -> None:
        named = set(map(relative, paths))
        for file in self._find(paths):
            self.add(file, may_be_excluded=file not in named)

    def add_changed(self, paths: Sequence[str], seconds: float) -> None:
        """The changed files come first, and have no time cap. A deleted one counts for what included it."""
        folders = list(filter(os.path.isdir, paths))
        changed = [relative(each) for each in paths if each not in folders] + self._find(folders)
        for file in filter(_has_kernels, changed):
            self.add(file, may_be_excluded=True)
        deadline = time.monotonic() + seconds
        if includers := includers_of(changed):
            # Only those that a search finds, so that what git ignores stays out.
            searched = set(find_files(["."]))
            for file in (each for each in includers if each in searched):
                self.add(file, may_be_excluded=True, deadline=deadline)


def _has_kernels(file: str) -> bool:
    try:
        return Path(file).is_file() and holds_kernels(file)
    except OSError as error:
        return isinstance(error, PermissionError) or os.path.lexists(file)  # so that the failure is reported
