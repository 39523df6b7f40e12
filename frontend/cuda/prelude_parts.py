"""The prelude's texts, and which of its rarer headers a program needs.

Those are marked `// on demand` where they are included. `prelude/index.json` lists what each declares, and the tests
derive it from clang's tree.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lanelint.frontend.builtins.amd_catalogue import declarations
from lanelint.frontend.cuda.context import PRELUDE_FOLDER
from lanelint.frontend.source.text import remembered, without_comments, words_in
from lanelint.model.dataflow import reachable

INDEX = Path(__file__).with_name("prelude") / "index.json"
_MARK = re.compile(r'^#include "(.+)" +// on demand(?:, for (.+))?', re.MULTILINE)
_SCOPE = r"{0}(?<!\w{0})\s*::|namespace\s+(?:\w+\s*=\s*(?:::)?)?{0}\b"


class Declared(NamedTuple):
    """By one header, and by none of those that are always read."""

    names: frozenset[str]  # macros, and what is at file scope
    namespaces: frozenset[str]  # the outermost
    members: frozenset[str]  # of those


@cache
def prelude() -> dict[str, str]:
    headers = sorted(INDEX.parent.glob("*.h"))
    texts = {f"{PRELUDE_FOLDER}/{path.name}": path.read_text(encoding="utf-8") for path in headers}
    return texts | {f"{PRELUDE_FOLDER}/amd_builtins.h": declarations()}


@cache
def prelude_words() -> frozenset[str]:
    return frozenset(words_in(without_comments("".join(prelude().values()))))


@cache
def on_demand() -> dict[str, list[str]]:
    """One that comes with the names of a library's headers is read only in place of those."""
    return {name: headers.split() for text in prelude().values() for name, headers in _MARK.findall(text)}


@cache
def _index() -> dict[str, Declared]:
    listed = json.loads(INDEX.read_text(encoding="utf-8"))
    return {
        name: Declared(*(frozenset(each[field].split()) for field in Declared._fields)) for name, each in listed.items()
    }


@cache
def _namespaces() -> set[str]:
    return {name for each in _index().values() for name in each.namespaces}


def names_on_demand() -> set[str]:
    return {name for each in _index().values() for name in each.names}


@remembered
def parts_for(text: str) -> frozenset[str]:
    code = without_comments(text)
    words = words_in(code)
    scopes = {each for each in _namespaces() & words if re.search(_SCOPE.format(each), code)}
    return frozenset(
        name
        for name, each in _index().items()
        if not each.names.isdisjoint(words) or (each.namespaces & scopes and not each.members.isdisjoint(words))
    )


def parts_in_place_of(header: str) -> set[str]:
    """For a header that was not found."""
    return {name for name, headers in on_demand().items() if any(each in header for each in headers)}


def prelude_with(parts: Iterable[str]) -> dict[str, str]:
    """And with those that they need in their turn. The others are empty."""
    needed = reachable(parts, _needs)
    return prelude() | {f"{PRELUDE_FOLDER}/{name}": "\n" for name in on_demand() if name not in needed}


def _needs(part: str) -> Iterable[str]:
    return parts_for(prelude()[f"{PRELUDE_FOLDER}/{part}"])
