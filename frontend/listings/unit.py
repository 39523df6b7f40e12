"""An assembly file as routines, each with its control flow and what its header says."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lanelint.frontend.listings import headers
from lanelint.frontend.listings.expansion import Expansion
from lanelint.frontend.listings.expressions import evaluate
from lanelint.frontend.listings.instructions import Reader
from lanelint.frontend.listings.lines import METADATA, Statement
from lanelint.frontend.listings.linking import Item, Mark, routines_in
from lanelint.frontend.preprocessor.tokens import Comment
from lanelint.frontend.source.text import start_of
from lanelint.model.assembly import DATA, Instruction, Routine
from lanelint.model.spans import SourceError

_DATA = re.compile(r"\.(?:long|int|byte|word|short|hword|quad|fill|4byte|incbin)")
_FUNCTION = re.compile(r'"?([^\s,"]+)"?\s*(?:,?\s*(?:[@%]function|STT_FUNC)|$)')
_PROPERTY = re.compile(r"(\w+)\((.*)\)")  # as in the listings of AMD's drivers
_DECLARES = (".kernel", ".amdgpu_hsa_kernel", "shader")


class Unit(NamedTuple):
    routines: list[Routine]
    comments: list[Comment]
    texts: dict[str, str]


def parse_unit(file: str, text: str, defines: Sequence[str] = (), include_folders: Sequence[str] = ()) -> Unit:
    pairs = (each.partition("=") for each in defines)
    symbols = {name: value for name, _, body in pairs if (value := evaluate(body or "1")) is not None}
    expansion, collector = Expansion(symbols, include_folders), _Collector(symbols)
    for statement in expansion.run(file, text):
        try:
            collector.add(statement)
        except SourceError as error:
            collector.items.append(Item(error))
    routines = routines_in(collector.items, Path(file).stem)
    if not any(each.instructions for each in routines):
        errors = (each.error for each in routines if each.error)
        raise next(errors, SourceError("the file has no AMD instructions", start_of(file)))
    for routine in routines:
        routine.processor, routine.generation = collector.processor
        headers.configure(routine, collector.settings[""] | collector.settings.get(routine.name, {}))
    return Unit(routines, expansion.comments, expansion.texts)


class _Collector:
    def __init__(self, symbols: dict[str, int]) -> None:
        self.items: list[Item] = []
        self.processor = "", 0
        self.settings: dict[str, headers.Settings] = {"": {}}  # by routine; those before any are for all
        self._symbols = symbols
        self._reader = Reader(symbols)
        self._configured = ""
        self._in_code = True

    def add(self, statement: Statement) -> None:
        head, rest, span = statement.head, statement.rest, statement.site.span
        function = _FUNCTION.fullmatch(rest) if head == ".type" else None
        if statement.text.endswith(":") and not rest:
            self._configured = statement.text[:-1] if statement.text[:-1] in self.settings else self._configured
            self.items.append(Item(Mark(statement.text[:-1], span)))
        elif function or (head in _DECLARES and rest):
            self._declare(function[1] if function else rest.strip('"'), statement)
        elif head == ".amdhsa_kernel":
            self._configured = rest.strip('"')
        elif head == METADATA:
            for name, settings in headers.metadata_settings(rest).items():
                self.settings.setdefault(name, {}).update(settings)
        elif head == ".set":
            name, _, value = rest.partition(", ")
            self._reader.alias(name, value, statement)
            self._set(name, value)
        elif head == ".regvar":
            self._reader.declare_variables(statement)
        elif _DATA.fullmatch(head):
            self.items.append(Item(Instruction(DATA, (), {}, statement.site), statement.address))
        elif head.startswith("."):
            self._set(head[1:].removeprefix("amdhsa_"), rest)
        elif described := _PROPERTY.fullmatch(statement.text):
            self._set(*described.groups())
        elif statement.text == "end":  # statistics follow
            self._in_code = False
        elif self._in_code:
            self.items += (Item(each, statement.address) for each in self._reader.instructions(statement))

    def _declare(self, name: str, statement: Statement) -> None:
        self._configured, self._in_code = name, True
        self.settings.setdefault(name, {})
        self.items.append(Item(Mark(name, statement.site.span, statement.head)))

    def _set(self, name: str, text: str) -> None:
        found = headers.processor_in(name, text)
        if found and not (name == "arch" and self.processor[1] == found[1]):
            self.processor = found
        self.settings.setdefault(self._configured, {})[name] = headers.setting(text, self._symbols)
