"""The settings as flags, on the command line and in directives."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NoReturn, TypeAlias

from lanelint.config.options import SECTIONS, Facts
from lanelint.config.schema import Section, settings_of
from lanelint.model.spans import UsageError

_Group: TypeAlias = argparse._ArgumentGroup
_FLAGGED = {name: each for section in SECTIONS for name, each in settings_of(section).items() if each.flag}


class FlagParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def add_flag(parser: argparse.ArgumentParser | _Group, name: str, help: str | None = None) -> None:
    """The parser only gathers the flag's texts, for `read_flags`. `help` is for a command that reads it otherwise."""
    setting = _FLAGGED[name]
    flag, help = str(setting.flag), help or setting.help
    if setting.kind.metavar:
        parser.add_argument(flag, dest=name, action="append", metavar=setting.kind.metavar, help=help)
    else:
        parser.add_argument(flag, dest=name, action="append_const", const="", help=help)


def add_flags(parser: argparse.ArgumentParser, group: str) -> _Group:
    """A command may add flags of its own to the group."""
    flags = parser.add_argument_group(group)
    for name, setting in _FLAGGED.items():
        if setting.group == group:
            add_flag(flags, name)
    return flags


def add_launch_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that directives share with the command line."""
    for group in dict.fromkeys(each.group for each in settings_of(Facts).values()):
        add_flags(parser, group)


def read_flags(section: type[Section], flags: argparse.Namespace, folder: Path = Path()) -> Section:
    """Paths start from `folder`. A flag that the command does not have is unset."""
    values: dict[str, object] = {}
    for name, setting in settings_of(section).items():
        if not (setting.flag and (texts := getattr(flags, name, None))):
            continue
        if setting.rival in values:
            raise UsageError(f"argument {setting.flag}: not allowed with argument {_FLAGGED[setting.rival].flag}")
        try:
            values[name] = setting.kind.from_flags(texts, folder)
        except UsageError as error:
            raise UsageError(f"argument {setting.flag}: {error}") from None
    return section(**values)


def facts_in(words: Sequence[str], folder: Path) -> Facts:
    """From the words of a directive."""
    return read_flags(Facts, _directive_parser().parse_args(words), folder)


@cache
def _directive_parser() -> FlagParser:
    parser = FlagParser(add_help=False, allow_abbrev=False)
    add_launch_flags(parser)
    return parser
