"""Finds the settings for a file, and puts them beneath what the command line says."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from lanelint.config.options import Facts, Launches, Options
from lanelint.config.settings_file import SettingsFile, read_settings
from lanelint.rules import RULES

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

    def _of_file(self, file: str) -> tuple[SettingsFile, Path]:
        path = Path(file).parent.resolve() / Path(file).name
        return self.of_folder(path.parent), path

    def excludes(self, file: str) -> bool:
        settings, path = self._of_file(file)
        return settings.matches(settings.values.get("exclude", ()), path)

    def excludes_folder(self, folder: str) -> bool:
        """Judged from above, since it may be closed to us."""
        settings, path = self._of_file(folder)
        return settings.matches(settings.values.get("exclude", ()), path / "*")

    def options_for(self, file: str, stated: Options) -> Options:
        settings, path = self._of_file(file)
        values, facts, of_kernels = dict(settings.values), settings.facts, list[tuple[str, Facts]]()
        for override in settings.overrides:
            if "paths" in override.values and not settings.matches(override.values["paths"], path):
                continue
            if "kernels" in override.values:
                of_kernels += [(pattern, override.facts) for pattern in override.values["kernels"]]
                continue
            facts = override.facts.over(facts)
            for key, value in override.values.items():
                is_added = key in ("defines", "includes", "forced-includes", "ignore")
                values[key] = (*values.get(key, ()), *value) if is_added else value
        source = stated.source._replace(
            defines=(*values.get("defines", ()), *stated.source.defines),
            include_folders=(*stated.source.include_folders, *values.get("includes", ())),
            forced_includes=(*values.get("forced-includes", ()), *stated.source.forced_includes),
        )
        if "cl-std" in values and "cl-std" not in stated.stated:
            source = source._replace(version=values["cl-std"])
        ignored = set(RULES).difference(values.get("select", RULES)).union(values.get("ignore", ()))
        return replace(
            stated,
            source=source,
            language=stated.language or values.get("language"),
            ignored=stated.ignored if "select" in stated.stated else stated.ignored | ignored,
            strict=stated.strict or values.get("strict", False),
            notes=stated.notes or values.get("notes", False),
            seconds=stated.seconds if "timeout" in stated.stated else values.get("timeout", stated.seconds),
            launches=Launches(facts, tuple(of_kernels)),
        )
