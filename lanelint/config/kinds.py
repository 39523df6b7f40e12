"""The types of settings. Each reads a flag's text and a value of TOML, and raises UsageError for a wrong one."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from lanelint.frontend.source.options import VERSIONS
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.text import consult, is_source_file
from lanelint.model.spans import UsageError
from lanelint.model.targets import Target, find_targets
from lanelint.model.targets.facts import WIDEST_WAVE
from lanelint.model.targets.loading import is_wave_size
from lanelint.rules import check_rule_names

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)


class Kind(NamedTuple, Generic[_T_co]):
    """Both readers also take the folder from which paths start."""

    metavar: str | None  # None for a flag that takes no value
    from_flags: Callable[[Sequence[str], Path], _T_co]  # one text for each time that the flag is given
    from_toml: Callable[[object, Path], _T_co]
    unset: Callable[[], Any] = lambda: None


def _text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise UsageError(f"expected a string, not {value!r}")
    return value


def _texts(value: object) -> list[str]:
    return [_text(each) for each in _listed(value)]


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _literal(value: object) -> str:
    """As C would have it, with the members of a list joined by commas."""
    if isinstance(value, list):
        return ",".join(map(_literal, value))
    if isinstance(value, bool):
        return str(int(value))
    return str(value) if isinstance(value, int | float) else _text(value)


def _numeral(value: object) -> str:
    if any(isinstance(each, bool) for each in _listed(value)):
        raise UsageError("expected a number, not true or false")
    return _literal(value)


def _assignments(value: object) -> list[str]:
    """A table, or a list of `NAME=VALUE`."""
    if isinstance(value, dict):
        return [f"{name}={_literal(each)}" for name, each in value.items()]
    return _texts(value)


def _one(metavar: str, parse: Callable[[str, Path], _T], spell: Callable[[object], str] = _text) -> Kind[_T]:
    """If the flag is repeated, the last one wins."""
    return Kind(
        metavar,
        lambda texts, folder: [parse(each, folder) for each in texts][-1],
        lambda value, folder: parse(spell(value), folder),
    )


def _many(
    metavar: str,
    parse: Callable[[str, Path], Iterable[_T]],
    spell: Callable[[object], list[str]] = _texts,
    gather: Callable[[Iterable[_T]], Any] = tuple,
) -> Kind[Any]:
    """A flag that may be repeated, and a list in TOML. One text may give several members."""

    def from_flags(texts: Sequence[str], folder: Path) -> Any:
        return gather(member for text in texts for member in parse(text, folder))

    return Kind(metavar, from_flags, lambda value, folder: from_flags(spell(value), folder), lambda: gather(()))


def not_empty(kind: Kind[_T]) -> Kind[_T]:
    """An empty `select` would pass every kernel, and empty `paths` would drop an override, without a word."""

    def from_toml(value: object, folder: Path) -> _T:
        if value in ("", []):
            raise UsageError("it is empty; give a value or leave the key out")
        return kind.from_toml(value, folder)

    return kind._replace(from_toml=from_toml)


def choice(*choices: _T) -> Kind[_T]:
    def chosen(value: object, _: Path) -> _T:
        for each in choices:
            if each == value:
                return each
        raise UsageError(f"expected {' or '.join(map(repr, choices))}, not {value!r}")

    return _one("|".join(map(str, choices)), chosen)._replace(from_toml=chosen)


def _instance(text: str, _: Path) -> list[str]:
    if not re.fullmatch(r"[0-9]{1,9}|\w+ ?<[\w :,<>()*&.+/-]*>", text, re.ASCII):
        raise UsageError(
            f"expected a number, or a kernel with its template arguments as in `sum<float, 8>`, not `{text}`"
        )
    return [text]


def sizes(most: int, unit: str) -> Kind[tuple[int, ...]]:
    def parse(text: str, _: Path) -> tuple[int, ...]:
        try:
            numbers = tuple(int(part) for part in text.split(","))
        except ValueError:
            numbers = ()
        if not 1 <= len(numbers) <= 3 or min(numbers) < 1:
            raise UsageError(f"expected one to three positive numbers, such as 16,16, not `{text}`")
        if math.prod(numbers) > most:
            raise UsageError(f"{text} is past the limit of {most:,} {unit}")
        return numbers

    return _one("X[,Y[,Z]]", parse, _numeral)


def _number(metavar: str, wanted: str, accepts: Callable[[int], bool]) -> Kind[int]:
    def parse(text: str, _: Path) -> int:
        if not (re.fullmatch("[0-9]{1,100}", text) and accepts(int(text))):
            raise UsageError(f"expected {wanted}, not `{text}`")
        return int(text)

    return _one(metavar, parse, _numeral)


def _switch(value: object, _: Path) -> bool:
    if not isinstance(value, bool):
        raise UsageError(f"expected true or false, not {value!r}")
    return value


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise UsageError(f"expected NAME=VALUE, not `{text}`")
    return name, value


def _argument(text: str, folder: Path) -> list[tuple[str, str]]:
    name, value = _assignment(text)
    if value.endswith(".npy"):
        value = str(folder / value)
        consult("file", value)
    return [(name, value)]


def _targets(text: str, folder: Path) -> list[Target]:
    if text.lower().endswith(".toml"):
        consult("file", str(folder / text))
    return find_targets(text, folder)


def _definition(text: str, _: Path) -> list[str]:
    if not text.partition("=")[0].partition("(")[0].isidentifier():
        raise UsageError(f"expected NAME or NAME=VALUE, not `{text}`")
    return [text]


def _existing_file(text: str, folder: Path) -> list[str]:
    if not is_source_file(path := relative(folder / text)):
        raise UsageError(f"{path}: no such file")
    return [path]


def _opencl_version(text: str, _: Path) -> int:
    name = "CL" + text.upper().removeprefix("CL")
    if name not in VERSIONS:
        raise UsageError(f"expected one of {', '.join(VERSIONS)}, not `{text}`")
    return VERSIONS[name]


def _pattern(text: str, _: Path) -> list[str]:
    compiled_patterns((text,))
    return [text]


@cache
def compiled_patterns(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec  # slow to import, and most projects have no pattern

    try:
        return GitIgnoreSpec.from_lines(each.removeprefix("./") for each in patterns)
    except (ValueError, re.error) as error:
        raise UsageError(str(error)) from None


SWITCH: Kind[bool] = Kind(None, lambda *_: True, _switch)
BYTES = _number("BYTES", "a number of bytes", lambda number: number < 10**9)
COUNT = _number("N", "a number from 1 to 999,999", lambda number: 0 < number < 10**6)
WAVE_SIZE = _number("N", f"a power of two up to {WIDEST_WAVE}", is_wave_size)
SECONDS = _number("SECONDS", "a positive number of seconds", lambda number: number > 0)
OPENCL_VERSION = _one("VERSION", _opencl_version, _literal)
FILE = _one("FILE", lambda text, folder: folder / text)

INSTANCES: Kind[tuple[str, ...]] = _many("N|NAME<ARGS>", _instance, lambda value: list(map(_numeral, _listed(value))))
CONDITIONS: Kind[tuple[str, ...]] = _many("EXPR", lambda text, _: [text])
NAMES: Kind[tuple[str, ...]] = _many("NAME", lambda text, _: [text])
RULES: Kind[tuple[str, ...]] = _many("RULES", lambda text, _: check_rule_names(text))
PATTERNS: Kind[tuple[str, ...]] = _many("PATTERN", _pattern)
FOLDERS: Kind[tuple[str, ...]] = _many("FOLDER", lambda text, folder: [relative(folder / text)])
EXISTING_FILES: Kind[tuple[str, ...]] = _many("FILE", _existing_file)
DEFINITIONS: Kind[tuple[str, ...]] = _many("NAME[=VALUE]", _definition, _assignments)
ALIASES: Kind[tuple[tuple[str, str], ...]] = _many("A=B", lambda text, _: [_assignment(text)], _assignments)
ARGUMENTS: Kind[Mapping[str, str]] = _many("NAME=VALUE", _argument, _assignments, dict)
TARGETS: Kind[tuple[Target, ...]] = _many("NAME", _targets, gather=lambda found: tuple(dict.fromkeys(found)))
