"""Reads one `lanelint.toml`, or the `[tool.lanelint]` table of a `pyproject.toml`."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lanelint.config.directives import facts_in
from lanelint.config.options import LANGUAGE_NAMES, Facts, checked_definition, opencl_version
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.text import is_source_file
from lanelint.model.spans import UsageError, unknown_name
from lanelint.rules import check_rule_names

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

FORMAT_VERSION = 1


@dataclass(frozen=True)
class SettingsFile:
    """Or one of its overrides."""

    folder: Path
    values: Mapping[str, Any] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)
    overrides: Sequence[SettingsFile] = ()

    def matches(self, patterns: tuple[str, ...], path: Path) -> bool:
        return bool(patterns) and _compiled(patterns).match_file(path.relative_to(self.folder).as_posix())


@cache
def _compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(each.removeprefix("./") for each in patterns)
    except (ValueError, re.error) as error:
        raise UsageError(str(error)) from None


def _of_type(kind: type, wanted: str, value: Any) -> Any:
    if type(value) is not kind or "\0" in str(value):
        raise UsageError(f"expected {wanted}, not {value!r}")
    return value


_text = partial(_of_type, str, "a string")
_switch = partial(_of_type, bool, "true or false")


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else [value]))


def _patterns(value: object) -> tuple[str, ...]:
    _compiled(patterns := _texts(value))
    return patterns


def _choice(choices: Sequence[object], value: object) -> object:
    if value not in choices:
        raise UsageError(f"expected {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def _seconds(value: object) -> int:
    if (seconds := int(_of_type(int, "a number of seconds", value))) < 1:
        raise UsageError(f"expected a positive number, not {value}")
    return seconds


def _word(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_word, value))
    return str(int(value) if isinstance(value, bool) else value) if isinstance(value, int | float) else _text(value)


def _size(value: object) -> list[str]:
    if any(isinstance(each, bool) for each in (value if isinstance(value, list) else [value])):
        raise UsageError("expected a number, not true or false")
    return [_word(value)]


def _filled(read: Callable[[Any], object], value: object) -> object:
    """An empty `select` would pass every kernel, and empty `paths` would drop an override, without a word."""
    if value in ("", []):
        raise UsageError("it is empty; give a value or leave the key out")
    return read(value)


def _assignments(value: object) -> tuple[str, ...]:
    """A table, or a list of `NAME=VALUE`."""
    return tuple(f"{name}={_word(each)}" for name, each in value.items()) if isinstance(value, dict) else _texts(value)


def _rules(value: object) -> tuple[str, ...]:
    return tuple(name for names in _texts(value) for name in check_rule_names(names))


_LAUNCH_KEYS: dict[str, tuple[str, Callable[[Any], Sequence[str]]]] = {
    **{
        key: (key, _size)
        for key in (
            *("local-size", "num-groups", "global-size", "dynamic-shared"),
            *("wave-size", "compute-units", "registers"),
        )
    },
    "targets": ("target", _texts),
    "assume": ("assume", _texts),
    "args": ("arg", _assignments),
    "aliases": ("alias", _assignments),
}


class _Reader:
    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text = path, text
        self._start = max(0, text.find("tool.lanelint"))
        of_files: dict[str, Callable[[Any], object]] = {
            "defines": lambda value: tuple(map(checked_definition, _assignments(value))),
            "includes": lambda value: tuple(map(self._beside, _texts(value))),
            "forced-includes": lambda value: tuple(map(self._existing, _texts(value))),
            "language": partial(_choice, LANGUAGE_NAMES),
            "cl-std": lambda value: opencl_version(_word(value)),
            "select": partial(_filled, _rules),
            "ignore": _rules,
            "strict": _switch,
            "notes": _switch,
            "timeout": _seconds,
        }
        self._of_kernels: dict[str, Callable[[Any], object]] = {
            "paths": partial(_filled, _patterns),
            "kernels": partial(_filled, _texts),
        }
        self._of_paths = of_files | self._of_kernels
        self.of_project: dict[str, Callable[[Any], object]] = of_files | {
            "version": partial(_choice, [FORMAT_VERSION]),
            "exclude": _patterns,
            "baseline": partial(_filled, lambda value: self._beside(_text(value))),
            "fail-on": partial(_choice, ["error", "warning"]),
            "error-on-skipped": _switch,
            "error-on-lost-proof": _switch,
            "overrides": partial(_of_type, list, "tables, each headed [[overrides]]"),
        }

    def _beside(self, path: str) -> str:
        return relative(self._path.parent / path)

    def _existing(self, path: str) -> str:
        if not is_source_file(found := self._beside(path)):
            raise UsageError(f"{found}: no such file")
        return found

    def _error(self, key: str, message: object) -> UsageError:
        """tomllib keeps no places, so the key is sought in the text."""
        match = re.compile(rf"(?<![\w-]){re.escape(key)}[\"']?\s*[=\].]").search(self._text, self._start)
        line = f":{self._text.count(chr(10), 0, match.start()) + 1}" if match else ""
        return UsageError(f"{relative(self._path)}{line}: {message}")

    def table(self, table: object, readers: Mapping[str, Callable[[Any], object]]) -> SettingsFile:
        if not isinstance(table, dict):
            raise self._error("lanelint", f"expected a table of settings, not {table!r}")
        values: dict[str, Any] = {}
        facts = Facts()
        for key, value in table.items():
            if key not in readers and key not in _LAUNCH_KEYS:
                if key in self.of_project or key in self._of_paths:
                    raise self._error(key, f"`{key}` cannot be set {self._where(readers)}")
                raise self._error(key, unknown_name("key", key, [*readers, *_LAUNCH_KEYS], "see docs/settings.md"))
            try:
                if key in readers:
                    values[key] = readers[key](value)
                else:
                    flag, words = _LAUNCH_KEYS[key]
                    flags = [f"--{flag}={each}" for each in words(value)]
                    facts = facts_in(flags, Path(relative(self._path.parent))).over(facts)
            except UsageError as error:
                raise self._error(key, f"`{key}`: {re.sub(r'^argument --[a-z-]+: ', '', str(error))}") from None
        if {"num-groups", "global-size"} <= table.keys():
            raise self._error("global-size", "give `num-groups` or `global-size`, not both")
        return SettingsFile(self._path.parent, values, facts, list(map(self._override, values.pop("overrides", ()))))

    def _where(self, readers: object) -> str:
        if readers is self._of_kernels:
            return "for single kernels, only a launch and targets can"
        return "outside [[overrides]]" if readers is self.of_project else "in [[overrides]]"

    def _override(self, table: object) -> SettingsFile:
        self._start = max(self._start, self._text.find("overrides]]", self._start) + 1)
        keys = table if isinstance(table, dict) else {}
        override = self.table(table, self._of_kernels if "kernels" in keys else self._of_paths)
        if not {"paths", "kernels"} & keys.keys():
            raise self._error(next(iter(keys), "overrides"), "an override needs `paths` or `kernels`")
        return override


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
        table = tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{relative(path)}: {error}") from None
    tools = table.get("tool")
    if isinstance(tools, dict) and "lanelint" in tools and (is_shared or len(table) == 1):
        stray = table.get("overrides", tools.get("overrides"))
        if isinstance(stray, list) and any(
            isinstance(each, dict) and {"paths", "kernels"} & set(each) for each in stray
        ):
            raise UsageError(f"{relative(path)}: in this file, overrides are headed [[tool.lanelint.overrides]]")
        table = tools["lanelint"]
    elif is_shared:
        return None
    reader = _Reader(path, text)
    return reader.table(table, reader.of_project)
