"""Looks a name up among the hints."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TypeVar

from lanelint.frontend.stubs import hints

_Meaning = TypeVar("_Meaning")


def words_in(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", name).lower().strip()


def hints_at(name: str, pattern: str) -> bool:
    return bool(re.search(pattern, words_in(name)))


def hinted(name: str, table: Iterable[tuple[str, _Meaning]]) -> _Meaning | None:
    return next((meaning for pattern, meaning in table if hints_at(name, pattern)), None)


def suggested_sizes(name: str) -> tuple[int, ...] | None:
    return hinted(name, hints.SIZES)


def counts_threads(name: str) -> bool:
    return suggested_sizes(name) is hints.GROUP_SIZES
