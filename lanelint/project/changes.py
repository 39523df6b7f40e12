"""The files that a change reaches through the settings, and through what those name."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lanelint.config.options import Options, Project
from lanelint.config.settings import NAMES, Settings
from lanelint.frontend.source.text import read_source
from lanelint.model.spans import SourceError, UsageError
from lanelint.project.inputs import files_named_in

_NAMED_SUFFIXES = ".toml", ".npy"  # hardware models and arrays


def is_data(file: str) -> bool:
    """Whether it may be settings, a hardware model, an array or a baseline."""
    return file.lower().endswith((*_NAMED_SUFFIXES, ".json"))


class SettingsChange:
    """False if it can govern no file, which spares the search for them."""

    def __init__(self, settings: Settings, stated: Options, changed: Sequence[str], baseline: Path | None) -> None:
        self._settings, self._stated = settings, stated
        self._folders: list[Path] = []  # whose settings were changed or deleted
        self._named: list[str] = []  # changed files that settings, flags or directives may name
        self._governs_all = baseline is not None and _real(baseline) in map(_real, changed)
        self.errors: list[str] = []
        for file in changed:
            if Path(file).name in NAMES:
                self._add_settings(Path(file))
            elif file.lower().endswith(_NAMED_SUFFIXES) or self._is_forced(file):
                self._named.append(file)

    def __bool__(self) -> bool:
        return bool(self._governs_all or self._folders or self._named)

    def _add_settings(self, path: Path) -> None:
        folder = path.parent.resolve()
        try:
            found = self._settings.of_folder(folder)
        except UsageError as error:
            self.errors.append(str(error))
            return
        if found.path != folder / path.name and os.path.lexists(path):  # a pyproject.toml that is not read
            return
        self._folders.append(folder)
        concerns_the_run = replace(found.project, exclude=(), version=None) != Project()
        if concerns_the_run and found.path == self._settings.of_folder(Path.cwd()).path == folder / path.name:
            self._governs_all = True

    def _is_forced(self, file: str) -> bool:
        """Only the header's own settings and the working folder's are asked."""
        forced = list(self._stated.source.forced_includes)
        with suppress(UsageError, OSError):  # which the check of their own files reports
            for found in self._settings.of_folder(Path.cwd()), self._settings.of_file(file)[0]:
                forced += found.choices.forced_includes
                forced += (name for each in found.overrides for name in each.choices.forced_includes)
        return bool(forced) and _real(file) in map(_real, forced)

    def governs(self, file: str) -> bool:
        try:
            found, path = self._settings.of_file(file)
        except UsageError:  # a changed model may be what is wrong with them
            return self._governs_all or bool(self._named)
        # Its own settings, or deleted ones between those and the file.
        has_new_settings = any(
            path.is_relative_to(each) and each.is_relative_to(found.folder) for each in self._folders
        )
        if self._governs_all or has_new_settings:
            return True
        return bool(self._named) and self._uses_a_named_file(file)

    def _uses_a_named_file(self, file: str) -> bool:
        used = set(map(_real, files_named_in(self._settings.options_for(file, self._stated))))
        if not used.isdisjoint(map(_real, self._named)):
            return True
        with suppress(SourceError):  # a directive may name it
            text = read_source(file, is_consulted=False)
            return "lanelint" in text and any(Path(each).name in text for each in self._named)
        return False


def _real(file: str | Path) -> str:
    return os.path.realpath(file)
