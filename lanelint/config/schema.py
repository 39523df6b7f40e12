"""How a setting is declared: as a field of a dataclass, which is then a *section*. `options.py` has the sections."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import field, fields
from typing import Any, NamedTuple, TypeAlias, TypeVar

from lanelint.config.kinds import Kind

_T = TypeVar("_T")
Section = TypeVar("Section")
Merge: TypeAlias = Callable[[Any, Any], Any]  # takes the stronger value, then the weaker


def _is_set(value: object) -> bool:
    return value is not None and value != ()


def replaces(stronger: _T, weaker: _T) -> _T:
    return stronger if _is_set(stronger) else weaker


def appends(stronger: tuple[_T, ...], weaker: tuple[_T, ...]) -> tuple[_T, ...]:
    return weaker + stronger


def unites(stronger: tuple[_T, ...], weaker: tuple[_T, ...]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(weaker + stronger))


def updates(stronger: Mapping[str, _T], weaker: Mapping[str, _T]) -> dict[str, _T]:
    return {**weaker, **stronger}


class Setting(NamedTuple):
    key: str  # in a settings file
    flag: str | None  # None if it stands only in a settings file
    kind: Kind[Any]
    help: str
    group: str  # its heading in --help; a command takes whole groups
    merge: Merge
    rival: str | None  # a field that says the same in another way, so that only one of the two may be set


def setting(
    key: str,
    flag: str | None,
    kind: Kind[_T],
    help: str = "",
    *,
    group: str = "",
    merge: Merge = replaces,
    rival: str | None = None,
) -> _T:
    declared = Setting(key, flag, kind, help, group, merge, rival)
    value: _T = field(default_factory=kind.unset, metadata={"setting": declared})
    return value


def settings_of(section: type) -> dict[str, Setting]:
    """By the name of the field."""
    return {each.name: each.metadata["setting"] for each in fields(section)}


def merged(stronger: Section, weaker: Section) -> Section:
    values = {}
    for name, each in settings_of(type(stronger)).items():
        if each.rival and _is_set(getattr(stronger, each.rival)):
            values[name] = getattr(stronger, name)
        else:
            values[name] = each.merge(getattr(stronger, name), getattr(weaker, name))
    return type(stronger)(**values)
