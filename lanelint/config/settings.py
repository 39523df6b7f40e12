"""Finds the settings for a file, and puts them beneath what the command line says."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from lanelint.config.options import Facts, Launches, Options, Project
from lanelint.config.schema import merged
from lanelint.config.settings_file import SettingsFile, read_settings

NAMES = ("lanelint.toml", "pyproject.toml")


class Settings:
    """For one run. The nearest file wins, and none are merged."""

    def __init__(self) -> None:
        self._nearest: dict[Path, SettingsFile] = {}

    def of_folder(self, folder: Path) -> SettingsFile:
        if folder not in self._nearest:
            found = next(filter(None, (read_settings(folder / name) for name in NAMES)), None)
            is_top = folder == folder.parent or (folder / ".git").exists()
            self._nearest[folder] = found or (SettingsFile(folder) if is_top else self.of_folder(folder.parent))
        return self._nearest[folder]

    def of_file(self, file: str) -> tuple[SettingsFile, Path]:
        """With the file's path, as patterns are matched against it."""
        path = Path(file).parent.resolve() / Path(file).name
        return self.of_folder(path.parent), path

    def excludes(self, file: str) -> bool:
        settings, path = self.of_file(file)
        return settings.matches(settings.project.exclude, path)

    def excludes_folder(self, folder: str) -> bool:
        """Judged from above, since it may be closed to us."""
        settings, path = self.of_file(folder)
        return settings.matches(settings.project.exclude, path / "*")

    def project(self, stated: Project) -> Project:
        """What concerns the whole run comes from the working folder's settings."""
        return merged(stated, self.of_folder(Path.cwd()).project)

    def options_for(self, file: str, options: Options) -> Options:
        settings, path = self.of_file(file)
        facts, choices, of_kernels = settings.facts, settings.choices, list[tuple[str, Facts]]()
        for scope, own_facts, own_choices in settings.overrides:
            if scope.paths and not settings.matches(scope.paths, path):
                continue
            if scope.kernels:
                of_kernels += [(pattern, own_facts) for pattern in scope.kernels]
            else:
                facts, choices = merged(own_facts, facts), merged(own_choices, choices)
        return replace(options.over(choices), launches=Launches(facts, tuple(of_kernels)))
