"""Reads one `lanelint.toml`, or the `[tool.lanelint]` table of a `pyproject.toml`."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from lanelint.config.kinds import compiled_patterns
from lanelint.config.options import SECTIONS, Choices, Facts, Project, Scope
from lanelint.config.schema import Section, settings_of
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.text import is_source_file
from lanelint.model.spans import UsageError, unknown_name

_Route: TypeAlias = tuple[str | int, ...]  # the keys and positions that lead from the document to a table
_OVERRIDES = "overrides"


class Override(NamedTuple):
    scope: Scope
    facts: Facts
    choices: Choices


class SettingsFile(NamedTuple):
    folder: Path
    path: Path | None = None  # None where a project has no settings
    project: Project = Project()
    facts: Facts = Facts()
    choices: Choices = Choices()
    overrides: tuple[Override, ...] = ()

    def matches(self, patterns: tuple[str, ...], path: Path) -> bool:
        return bool(patterns) and compiled_patterns(patterns).match_file(path.relative_to(self.folder).as_posix())


def read_settings(path: Path) -> SettingsFile | None:
    """None if the file is not there, or is another tool's."""
    if not is_source_file(str(path)):
        return None
    is_shared = path.name == "pyproject.toml"
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if is_shared and "lanelint" not in text:
            return None
        if "\0" in text:
            raise ValueError("the file has NUL bytes, so it is binary or UTF-16; save it as UTF-8")
        document = tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{relative(path)}: {error}") from None
    tools = document.get("tool")
    if isinstance(tools, dict) and "lanelint" in tools and (is_shared or len(document) == 1):
        stray = document.get(_OVERRIDES, tools.get(_OVERRIDES))
        if isinstance(stray, list) and any(isinstance(each, dict) and _keys(Scope) & set(each) for each in stray):
            raise UsageError(f"{relative(path)}: in this file, overrides are headed [[tool.lanelint.overrides]]")
        if not isinstance(tools["lanelint"], dict):
            raise _Table(path, text, ("tool",), tools).not_a_table("lanelint", tools["lanelint"])
        return _settings(_Table(path, text, ("tool", "lanelint"), tools["lanelint"]))
    return None if is_shared else _settings(_Table(path, text, (), document))


def _settings(top: _Table) -> SettingsFile:
    top.refuse_keys_outside(_keys(Project, Facts, Choices) | {_OVERRIDES}, "outside [[overrides]]")
    sections = top.read(Project), top.read(Facts), top.read(Choices)
    listed = top.values.get(_OVERRIDES, [])
    if not isinstance(listed, list):
        raise top.error(_OVERRIDES, f"`{_OVERRIDES}`: expected tables, each headed [[overrides]], not {listed!r}")
    overrides = (_override(top, position, values) for position, values in enumerate(listed))
    return SettingsFile(top.path.parent, top.path, *sections, tuple(overrides))


def _override(top: _Table, position: int, values: object) -> Override:
    if not isinstance(values, dict):
        raise top.not_a_table(_OVERRIDES, values)
    table = top._replace(route=(*top.route, _OVERRIDES, position), values=values)
    if "kernels" in values:
        table.refuse_keys_outside(_keys(Scope, Facts), "for single kernels, only a launch and targets can")
    else:
        table.refuse_keys_outside(_keys(Scope, Facts, Choices), "in [[overrides]]")
    override = Override(table.read(Scope), table.read(Facts), table.read(Choices))
    if override.scope == Scope():
        message = "an override needs `paths` or `kernels`"
        raise table.error(next(iter(values)), message) if values else top.error(_OVERRIDES, message)
    return override


def _keys(*sections: type) -> set[str]:
    return {each.key for section in sections for each in settings_of(section).values()}


class _Table(NamedTuple):
    path: Path
    text: str  # of the whole file
    route: _Route
    values: Mapping[str, Any]

    def refuse_keys_outside(self, allowed: set[str], where: str) -> None:
        for key in self.values:
            if key in allowed:
                continue
            if key == _OVERRIDES or key in _keys(*SECTIONS):
                raise self.error(key, f"`{key}` cannot be set {where}")
            raise self.error(key, unknown_name("key", key, sorted(allowed), "see docs/settings.md"))

    def read(self, section: type[Section]) -> Section:
        folder, settings = Path(relative(self.path.parent)), settings_of(section)
        found: dict[str, object] = {}
        for name, setting in settings.items():
            if (key := setting.key) not in self.values:
                continue
            if setting.rival in found:
                raise self.error(key, f"give `{settings[setting.rival].key}` or `{key}`, not both")
            try:
                found[name] = setting.kind.from_toml(self.values[key], folder)
            except UsageError as error:
                raise self.error(key, f"`{key}`: {error}") from None
        return section(**found)

    def not_a_table(self, key: str, value: object) -> UsageError:
        return self.error(key, f"expected a table of settings, not {value!r}")

    def error(self, key: str, message: object) -> UsageError:
        line = self._line_of(key)
        return UsageError(f"{relative(self.path)}:{line}: {message}" if line else f"{relative(self.path)}: {message}")

    def _line_of(self, key: str) -> int | None:
        """tomllib keeps no places. So each mention of the key is tagged with its offset, and the text is read again."""
        tag = f"{key}-at-"
        mention = re.compile(rf"(?<![\w-]){re.escape(key)}(?=[\"']?\s*[=\].])")
        with suppress(ValueError, LookupError):  # the key may be spelt with escapes
            table: Any = tomllib.loads(mention.sub(lambda match: f"{tag}{match.start()}", self.text))
            for step in self.route:
                table = table[step]
            offset = min(int(name.removeprefix(tag)) for name in table if name.startswith(tag))
            return self.text.count("\n", 0, offset) + 1
        return None
