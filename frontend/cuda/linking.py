"""Finds the device functions that a file declares and calls, and whose bodies are in other files of the repository."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from lanelint.frontend.source.repository import repository_of
from lanelint.frontend.source.text import without_comments
from lanelint.frontend.syntax.clang import Node


def files_to_link(file: str, declarations: Sequence[Node], texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each function with the file that defines it."""
    functions = (each for each in declarations if each.kind == "FUNCTION_DECL" and each.file in texts)
    bodiless = dict.fromkeys(each.name for each in functions if not each.definition and each.has("device"))
    code = without_comments(texts[file]) if bodiless else ""
    for name in bodiless:
        is_called = re.search(rf"(?:[^\w\s]|\breturn)\s*\b{re.escape(name)}\s*\(", code)
        if is_called and (path := repository_of(file).body_of(name, file, texts, is_cuda=True)):
            yield name, path
