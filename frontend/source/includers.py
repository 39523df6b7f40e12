"""The files that reach a changed one through `#include`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from lanelint.frontend.source.embedded import is_python
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.repository import HEADER_SUFFIXES, repository_of
from lanelint.frontend.source.text import read_source
from lanelint.model.spans import SourceError

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)', re.MULTILINE)


def is_header(file: str) -> bool:
    return Path(file).suffix.lower() in (*HEADER_SUFFIXES, ".cuh", ".clh")


def includers_of(changed: Sequence[str]) -> list[str]:
    """Direct ones first. A name counts for any file whose path ends with it, unless one beside the includer has it."""
    reached = [Path(each).resolve() for each in changed if not is_python(each)]
    by_name: dict[str, list[tuple[Path, PurePosixPath]]] = defaultdict(list)
    for repository in dict.fromkeys(repository_of(str(each)) for each in reached):
        for path in repository.files:
            with suppress(SourceError):
                for name in map(PurePosixPath, _INCLUDE.findall(read_source(str(path), is_consulted=False))):
                    by_name[name.name].append((path, name))
    seen, known = set(reached), len(reached)
    for header in reached:  # which grows
        for path, name in by_name[header.name]:
            if path not in seen and _means(name, path, header):
                seen.add(path)
                reached.append(path)
    return list(map(relative, reached[known:]))


def _means(name: PurePosixPath, includer: Path, header: Path) -> bool:
    with suppress(OSError):
        if (beside := includer.parent / name).is_file():
            return beside.resolve() == header
    parts = tuple(each for each in name.parts if each != "..")
    return header.parts[-len(parts) :] == parts
