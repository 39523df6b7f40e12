"""What a front end knows of a file that the IR has lost, and that a change to the source must respect."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from lanelint.model.spans import Span


class TypeName(NamedTuple):
    """A type as its declaration names it, so that a copy of the name follows every typedef, macro and instance."""

    text: str
    declaration: Span


class Syntax(NamedTuple):
    errors: frozenset[str] = frozenset()  # what a compiler would refuse, without the places
    type_names: Mapping[Span, TypeName] = {}  # of the expressions that denote memory
    undefined: frozenset[str] = frozenset()  # the names that were given stand-ins
    guessed_templates: frozenset[str] = frozenset()  # the kernels whose type arguments are not all known

    def moved(self, move: Callable[[Span], Span]) -> Syntax:
        names = {move(at): TypeName(text, move(declaration)) for at, (text, declaration) in self.type_names.items()}
        return self._replace(type_names=names)
