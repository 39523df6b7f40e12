"""The errors and the declared types of a CUDA or HIP file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from lanelint.frontend.cuda.parsing import declarations
from lanelint.frontend.cuda.unit import Unit
from lanelint.frontend.syntax.clang import Node
from lanelint.frontend.syntax.declarations import Syntax, TypeName
from lanelint.model.spans import Span

_PLACES = ("ARRAY_SUBSCRIPT_EXPR", "MEMBER_REF_EXPR", "UNARY_OPERATOR")
_NAMES = ("DECL_REF_EXPR", "MEMBER_REF_EXPR")
_DEVICE_ONLY = re.compile(r"\b(?:atomic[A-Z]|__sync|__threadfence)\w*")
# Clang names an unnamed type by its place, which any change above it moves.
_PLACE_IN_MESSAGE = re.compile(r":\d+:\d+")


def cuda_syntax(unit: Unit, file: str) -> Syntax:
    own = [each for each in declarations(unit.tree.root) if each.file == file and each.body]
    on_device = [each for each in own if each.has("global") or each.has("device")]
    errors = {_PLACE_IN_MESSAGE.sub("", each.message) for each in unit.tree.problems}
    for function in on_device:
        if function.has("host"):
            errors.update(_errors_on_the_host(function))
    guessed = {each.name for each in unit.instances if each.choice or each.left_out}
    return Syntax(
        frozenset(errors),
        {at: name for function in on_device for at, name in _type_names(function)},
        frozenset(unit.supplies.by_name),
        frozenset(each.name for each in on_device if each.name in guessed and _takes_types(each)),
    )


def _takes_types(function: Node) -> bool:
    return any(each.kind == "TEMPLATE_TYPE_PARAMETER" for each in function.children)


def _errors_on_the_host(function: Node) -> Iterator[str]:
    """Only the device's side is parsed, but a `__host__ __device__` function is compiled for both."""
    for name, count in Counter(_DEVICE_ONLY.findall(function.printed())).items():
        yield f"`{function.name}` has {count} calls of `{name}`, which the host lacks"


def _type_names(function: Node) -> Iterator[tuple[Span, TypeName]]:
    """A template is read as it is written, not as an instance."""
    statements: dict[Node, Span] = {}  # `b` in `float a, b` begins at `float`
    for node in function.walk():
        if node.kind == "DECL_STMT":
            statements |= dict.fromkeys(node.children, node.span)
        elif node.kind in _PLACES and (variable := _variable_of(node)):
            start, name = statements.get(variable, variable.span), variable.name_span
            yield node.span, TypeName(node.type_name, start._replace(end_line=name.line, end_column=name.column))


def _variable_of(place: Node) -> Node | None:
    """The variable or member whose declaration gives the place its type."""
    while place.kind not in _NAMES and place.operands:
        place = place.operands[0]
    return place.referenced if place.kind in _NAMES else None
