"""The types that a change must respect, as the front end found them in every instance and configuration."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lanelint.frontend.syntax.declarations import Syntax, TypeName
from lanelint.model import ir, walk
from lanelint.model.spans import Span
from lanelint.model.updates import Update, update_ending_at

_BUILT_IN = re.compile(r"(?:(?:(?:un)?signed|u?(?:char|short|int|long)|float|double|bool)\b\s*)+")


def is_built_in(type_name: str) -> bool:
    """Whether this names the same number whatever is defined."""
    return bool(_BUILT_IN.fullmatch(type_name))


@dataclass(frozen=True)
class Types:
    kernels: Sequence[ir.Kernel]  # all that may run the code in question
    readings: Sequence[Syntax]  # of the file
    sources: Mapping[str, str]
    are_guessed: bool  # whether the real program may have other types than these

    def name_at(self, place: Span) -> str | None:
        """Of the type of the memory that this expression denotes, if one name serves wherever the code is compiled."""
        found = [each.type_names[place] for each in self.readings if place in each.type_names]
        texts = {each.text for each in found}
        return texts.pop() if len(texts) == 1 and all(map(self._is_as_written, found)) else None

    def _is_as_written(self, name: TypeName) -> bool:
        """Otherwise a macro, a deduction or Python's formatting gave it, and may give another elsewhere."""
        file, line, column, end_line, end_column = name.declaration
        lines = self.sources.get(file, "").split("\n")[line - 1 : end_line] or [""]
        lines[-1] = lines[-1][: end_column - 1]
        written = set(re.findall(r"\w+", "\n".join(lines)[column - 1 :]))
        if "unsigned" in written:  # which clang calls `unsigned int`
            written.add("int")
        return written.issuperset(re.findall(r"\w+", name.text))

    def updates_at(self, place: Span) -> list[Update | None]:
        """One for each store to the memory that this expression denotes. None if it is no read-modify-write."""
        return [
            update_ending_at(body, at)
            for body in self._bodies()
            for at, each in enumerate(body)
            if isinstance(each, ir.Store) and _lies_in(each.access.site.span, place)
        ]

    def _bodies(self) -> Iterator[list[ir.Statement]]:
        for kernel in self.kernels:
            yield kernel.body
            yield from (body for each in walk.statements(kernel.body) for body in walk.bodies(each))

    def mention_undefined(self, code: str) -> bool:
        names = set(re.findall(r"\w+", code))
        return any(names & each.undefined for each in self.readings)

    def unused_name(self, name: str) -> str:
        while any(re.search(rf"\b{name}\b", text) for text in self.sources.values()):
            name += "_"
        return name


def _lies_in(inner: Span, outer: Span) -> bool:
    return inner.file == outer.file and outer[1:3] <= inner[1:3] < outer[3:]
