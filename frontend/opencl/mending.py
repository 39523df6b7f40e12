"""Finds the names that an OpenCL file leaves to its host, and definitions for them."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from lanelint.frontend.builtins import find_builtin
from lanelint.frontend.builtins.predefined import CONSTANTS, TYPE_NAMES
from lanelint.frontend.opencl.parser import is_keyword
from lanelint.frontend.source.repository import in_order_of_need, repository_of
from lanelint.frontend.stubs.names import EFFECT, MOST_LIBRARIES, MOST_NAMES, Supplies
from lanelint.frontend.stubs.usage import Role, Usage

if TYPE_CHECKING:
    from lanelint.frontend.opencl.unit import Unit

# OpenCL's own names mean something definite. If one is not modelled, no guess will do.
_RESERVED = re.compile(
    r"(CLK|memory|async|(intel_|qcom_)?(sub|work)_group|atom(ic)?|(read|write)_image\w*|get)_\w+|__\w+"
)


class Mender:
    def __init__(self, unit: Unit, file: str, supplies: Supplies, libraries: list[str]) -> None:
        self._unit = unit
        self._file = file
        self._supplies = supplies
        self._libraries = libraries

    @cached_property
    def _usage(self) -> Usage:
        tokens, types = self._unit.parser.tokens, {*TYPE_NAMES, *self._unit.parser.type_names}
        return Usage([each.text for each in tokens], [each.span.line for each in tokens], types)

    def _is_open(self, name: str) -> bool:
        is_known = is_keyword(name) or name in TYPE_NAMES or name in CONSTANTS or find_builtin(name)
        return not (is_known or _RESERVED.fullmatch(name) or name in self._supplies.by_name)

    def mend(self) -> bool:
        """True if the file should be read again."""
        parser = self._unit.parser
        unparsed = (parser.tokens[at] for extent in self._unit.failures for at in extent)
        suspects = {each.text: None for each in unparsed if each.kind == "name" and each.text not in parser.type_names}
        for_syntax = [each for each in suspects if self._is_open(each) and self._usage.declaration_role(each)]
        # The file's own types may be readable once those that they are made of are known.
        types = (each for each in for_syntax if self._usage.declaration_role(each) is Role.TYPE)
        own_types = [each for each in types if each in self._unit.unreadable]
        for_syntax = [each for each in for_syntax if each not in own_types] or own_types
        in_attributes = parser.names_in_attributes()
        values = (
            each
            for each in (*parser.used, *sorted(in_attributes))
            if each not in parser.declared and each not in self._unit.unreadable
        )
        names = for_syntax or [each for each in values if self._is_open(each)]
        if not names or len(self._supplies.by_name) + len(names) > MOST_NAMES:
            return False
        seen = self._unit.preprocessor.texts
        repository = repository_of(self._file)
        if len(self._libraries) < MOST_LIBRARIES and (
            path := repository.definitions(names, self._file, seen, is_cuda=False)
        ):
            self._libraries[:] = in_order_of_need([*self._libraries, path])
            return True
        for name in names:
            supply = self._supplies.add(name, self._usage, is_size=name in in_attributes, text=seen[self._file])
            if not supply.is_macro and supply.role is not Role.TYPE:
                del self._supplies.by_name[name]  # declared when it is first used
        return any(name in self._supplies.by_name for name in names)

    def declaration(self, name: str, *, is_called: bool) -> str | None:
        """For a name that a kernel uses where it is not declared."""
        if (
            name not in self._supplies.by_name
            and (self._is_open(name) or name.startswith(EFFECT))
            and name not in self._unit.unreadable
        ):
            role = self._usage.role(name)
            is_data = role in (Role.ARRAY, Role.VARIABLE)
            self._supplies.add(
                name, self._usage, Role.FUNCTION if is_called else role if is_data else Role.VALUE, may_be_macro=False
            )
        supply = self._supplies.by_name.get(name)
        return supply.definition if supply and not supply.is_macro else None
