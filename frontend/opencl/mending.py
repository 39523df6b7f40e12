"""Finds the names that an OpenCL file leaves to its host, and definitions for them."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from pycparser import c_ast

from lanelint.frontend.builtins import find_builtin
from lanelint.frontend.builtins.predefined import CONSTANTS, TYPE_NAMES
from lanelint.frontend.opencl.parser import is_keyword
from lanelint.frontend.source.repository import in_order_of_need, repository_of
from lanelint.frontend.source.strings import unwrapped
from lanelint.frontend.stubs.conditionals import Conditionals
from lanelint.frontend.stubs.configurations import placeholders
from lanelint.frontend.stubs.names import EFFECT, MOST_LIBRARIES, MOST_NAMES
from lanelint.frontend.stubs.pastes import pasted_macros
from lanelint.frontend.stubs.types import inferred_type
from lanelint.frontend.stubs.usage import Role, Usage

if TYPE_CHECKING:
    from lanelint.frontend.opencl.unit import Unit

# OpenCL's own names mean something definite. If one is not modelled, no guess will do.
_RESERVED = re.compile(
    r"(CLK|memory|async|(intel_|qcom_)?(sub|work)_group|atom(ic)?|(read|write)_image\w*|get)_\w+|__\w+"
)


class Mender:
    def __init__(self, unit: Unit, file: str, conditionals: Conditionals) -> None:
        self._stated = conditionals.fixed
        self._unit = unit
        self._file = file
        self._supplies = unit.supplies
        self._libraries = unit.libraries
        self._conditionals = conditionals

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
        if self._open_placeholders():
            return True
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
        if len(self._supplies.by_name) + len(names) > MOST_NAMES:
            return False
        wanted = [*names, *self._incomplete_structs()]
        if wanted and (
            self._read_conditionals().reach(wanted, is_cuda=False) or self._add_library(wanted, self._usage)
        ):
            return True
        if self._solve_pastes([*suspects, *parser.used]) or (not for_syntax and self._link()):
            return True
        seen = self._unit.preprocessor.texts
        for name in names:
            is_size, rest = name in in_attributes, self._rest_of_group(name)
            supply = self._supplies.add(name, self._usage, is_size=is_size, text=seen[self._file], rest_of_group=rest)
            if not supply.is_macro and supply.role is not Role.TYPE:
                del self._supplies.by_name[name]  # declared when it is first used
        return any(name in self._supplies.by_name for name in names)

    def _open_placeholders(self) -> bool:
        """Where defaults of 1 leave a group a single work-item, all such defaults only let the file compile."""
        sizes = ([each for each in tokens if each.kind == "number"] for tokens in self._unit.parser.required_sizes())
        names = {name for each in sizes if all(one.text == "1" for one in each) for one in each for name in one.hidden}
        defaults = placeholders(self._unit.preprocessor.texts.values()) - self._stated if names else set()
        if names.isdisjoint(defaults - self._supplies.required):
            return False
        self._supplies.required |= defaults
        return True

    def _rest_of_group(self, name: str) -> int:
        """The most that a required size multiplies the name by, if only numbers are beside it; otherwise 0."""
        texts = ([each.text for each in size if each.text not in "(),*"] for size in self._unit.parser.required_sizes())
        others = ([each for each in words if each != name] for words in texts if words.count(name) == 1)
        return max((math.prod(map(int, each)) for each in others if all(map(str.isdecimal, each))), default=0)

    def _incomplete_structs(self) -> list[str]:
        tokens = self._unit.parser.tokens
        tags = [(tokens[at + 1], tokens[at + 2]) for at in range(len(tokens) - 2) if tokens[at].text == "struct"]
        complete = {tag.text for tag, following in tags if following.text == "{"}
        return list(dict.fromkeys(tag.text for tag, _ in tags if tag.kind == "name" and tag.text not in complete))

    def pass_guards(self) -> bool:
        """True if the `#error` directives that were reached may not be the next time."""
        names = self._read_conditionals().avoid(each.span for each in self._unit.preprocessor.stops)
        return bool(names) and (self._add_library(names, Usage((), ())) or self._conditionals.solve())

    def _read_conditionals(self) -> Conditionals:
        preprocessor = self._unit.preprocessor
        texts = {name: unwrapped(text) for name, text in preprocessor.texts.items()}
        self._conditionals.read(texts, preprocessor.macros.body_of)
        return self._conditionals

    def _add_library(self, names: Collection[str], usage: Usage) -> bool:
        if len(self._libraries) >= MOST_LIBRARIES:
            return False
        seen = {*self._unit.preprocessor.texts, *self._libraries}
        wanted = {name: usage.argument_count(name) for name in names}
        if path := repository_of(self._file).definitions(wanted, self._file, seen, is_cuda=False):
            self._libraries[:] = in_order_of_need([*self._libraries, path])
        return bool(path)

    def _link(self) -> bool:
        """Seeks the body of each function that is declared and called."""
        unit, linked = self._unit, self._supplies.linked
        before = len(linked)
        for name in unit.parser.used:
            is_declared = isinstance(getattr(unit.declarations.get(name), "type", None), c_ast.FuncDecl)
            if is_declared and name not in unit.functions and name not in linked and len(linked) < MOST_LIBRARIES:
                path = repository_of(self._file).body_of(name, self._file, unit.preprocessor.texts, is_cuda=False)
                linked |= {name: path} if path else {}
        return len(linked) > before

    def _solve_pastes(self, words: Sequence[str]) -> bool:
        parser, pastes = self._unit.parser, self._unit.preprocessor.macros.pastes

        def exists(name: str) -> bool:
            is_own = name in parser.declared or name in parser.type_names or name in self._unit.unreadable
            return is_own or name in TYPE_NAMES or name in self._supplies.by_name or bool(find_builtin(name))

        undefined = [each for each in words if each in pastes and not exists(each)]
        type_of = partial(inferred_type, usage=self._usage, role=Role.TYPE, is_cuda=False) if undefined else str
        found = pasted_macros(undefined, pastes, exists, type_of)
        self._supplies.by_name |= found
        return bool(found)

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
