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
from lanelint.frontend.source.includers import includers_of, is_header
from lanelint.frontend.source.paths import LANGUAGES, relative
from lanelint.model.spans import UsageError
from lanelint.project.changes import SettingsChange, is_data
from lanelint.project.files import find_files, holds_kernels

RECHECK_SECONDS = 20


class Selection:
    def __init__(self, settings: Settings, stated: Options) -> None:
        self._settings, self._stated = settings, stated
        self.files: dict[str, Options] = {}
        self.expected: set[str] = set()  # the files for which it is worth a word if they have no kernel
        self.errors: list[str] = []  # bad settings stop only the files that they are for
        self.unreadable: list[str] = []  # a message for each folder that could not be searched

    def _add(self, file: str, *, may_be_excluded: bool = True, deadline: float = math.inf) -> None:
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

    def add_named(self, file: str) -> None:
        self._add(file, may_be_excluded=False)
        self.expected.add(file)

    def add_found(self, paths: Sequence[str]) -> None:
        named = set(map(relative, paths))
        for file in self._find(paths):
            if file in named:
                self.add_named(file)
            else:
                self._add(file)

    def add_changed(self, paths: Sequence[str], seconds: float, baseline: Path | None) -> None:
        """The changed files come first, and have no time cap. A deleted one counts for what depended on it."""
        folders = list(filter(os.path.isdir, paths))
        named = [relative(each) for each in paths if each not in folders]
        changed = named + self._find(folders)
        for file in filter(_has_kernels, changed):
            self._add(file)
        # A hook is handed every header and script, and most are not meant to hold a kernel.
        self.expected |= {each for each in named if Path(each).suffix.lower() in LANGUAGES and not is_header(each)}
        deadline = time.monotonic() + seconds
        for file in self._affected_by(changed, baseline):
            self._add(file, deadline=deadline)

    def _affected_by(self, changed: Sequence[str], baseline: Path | None) -> list[str]:
        includers = includers_of([each for each in changed if not is_data(each)])
        change = SettingsChange(self._settings, self._stated, changed, baseline)
        self.errors += change.errors
        if not (includers or change):
            return []
        searched = dict.fromkeys(find_files(["."]))  # so that what git ignores stays out
        return [*(each for each in includers if each in searched), *filter(change.governs, searched)]


def _has_kernels(file: str) -> bool:
    try:
        return Path(file).is_file() and holds_kernels(file)
    except OSError as error:
        return isinstance(error, PermissionError) or os.path.lexists(file)  # so that the failure is reported
