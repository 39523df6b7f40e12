"""Moves the places in plain data, wherever in it they are."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import cache
from operator import is_
from typing import Any, TypeVar

from lanelint.model.spans import Span

_T = TypeVar("_T")
_COMMON_LEAVES = {Span, str, int, bool, type(None)}
_COLLECTIONS = (tuple, list, set, frozenset)


def spans_in(value: object) -> set[Span]:
    found = set()

    def note(span: Span) -> Span:
        found.add(span)
        return span

    with_spans(value, note)
    return found


def with_spans(value: _T, move: Callable[[Span], Span]) -> _T:
    return with_leaves(value, lambda leaf: move(leaf) if type(leaf) is Span else leaf)


def with_leaves(value: _T, change: Callable[[Any], object]) -> _T:
    """A copy, where `change` changes anything. Spans are leaves, and so are objects that can be changed in place."""

    def visit(node: Any) -> Any:
        kind: Any = type(node)
        if kind in _COMMON_LEAVES:
            return change(node)
        if kind is dict:
            pairs = visit(items := list(node.items()))
            return node if pairs is items else dict(pairs)
        if (names := _parts(kind)) is None and kind not in _COLLECTIONS:
            return change(node)
        old = list(node) if names is None else [getattr(node, name) for name in names]
        new = list(map(visit, old))
        if all(map(is_, old, new)):
            return node
        if names is None:
            return kind(new)
        return kind(*new) if isinstance(node, tuple) else replace(node, **dict(zip(names, new, strict=True)))

    changed: _T = visit(value)
    return changed


@cache
def _parts(kind: Any) -> tuple[str, ...] | None:
    """The fields of a named tuple or a frozen class."""
    if is_dataclass(kind):
        return tuple(each.name for each in fields(kind)) if vars(kind)["__dataclass_params__"].frozen else None
    return getattr(kind, "_fields", None)
