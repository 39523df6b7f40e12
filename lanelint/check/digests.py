"""A digest of a graph of plain values, such as a job. It is the same in every process, and goes by every field."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import PurePath
from typing import Any

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Scalar

_Parts = Callable[[Any], Iterable[object]]
_ATOMS = (str, int, float, bytes, range, type(None), Enum, PurePath, np.generic, np.dtype)


def digest(value: object) -> bytes:
    """Raises TypeError for what is not plain data, such as a function."""
    numbering = _Numbering()
    top = numbering.name(value)
    return hashlib.sha256(ascii((top, list(numbering.numbers))).encode()).digest()


@cache
def _layout(kind: type) -> tuple[_Parts | None, bool]:
    """How to take an object apart, unless its `repr` says all, and whether two with equal parts are still two."""
    if issubclass(kind, _ATOMS):
        return None, False
    if issubclass(kind, tuple | list):
        return iter, False
    if issubclass(kind, Mapping):
        return lambda mapping: mapping.items(), False
    if issubclass(kind, set | frozenset):
        return lambda members: sorted(members, key=repr), False
    if issubclass(kind, np.ndarray):
        return lambda array: (array.dtype, array.shape, hashlib.sha256(array.tobytes()).digest()), False
    if is_dataclass(kind):
        names = [each.name for each in fields(kind)]
        return lambda instance: [getattr(instance, name) for name in names], kind.__eq__ is object.__eq__
    if kind is Scalar:
        return lambda scalar: [scalar.name], True
    if kind is ir.Label:
        return lambda _: (), True
    raise TypeError(f"a {kind.__name__} has no digest")


class _Numbering:
    """Gives equal values one number, so that neither sharing nor addresses show."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[object, ...], int] = {}
        self._seen: dict[int, tuple[int | str, object]] = {}  # with the object, so that its id stays its own

    def name(self, value: Any) -> int | str:
        if seen := self._seen.get(id(value)):
            return seen[0]
        kind: type = type(value)
        parts, has_identity = _layout(kind)
        name: int | str
        if parts is None:
            name = repr(value)
        elif has_identity:  # numbered first, since it may be among its own parts
            name = self._number(("new", len(self.numbers)))
            self._seen[id(value)] = name, value
            self._number((name, kind.__name__, *map(self.name, parts(value))))
        elif isinstance(value, set | frozenset):  # statements have no order but that of the numbers that they got
            name = self._number((kind.__name__, *sorted(map(self.name, parts(value)), key=str)))
        else:
            name = self._number((kind.__name__, *map(self.name, parts(value))))
        self._seen[id(value)] = name, value
        return name

    def _number(self, description: tuple[object, ...]) -> int:
        return self.numbers.setdefault(description, len(self.numbers))
