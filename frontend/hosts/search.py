"""Finds the files near a kernel's file that mention a word. Their bytes are searched, and nothing is parsed."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from lanelint.frontend import limits
from lanelint.frontend.source.repository import SOURCE_SUFFIXES, repository_of
from lanelint.frontend.source.text import consult

_MOST_ENTRIES = 6_000  # of folders
_MOST_BYTES = 16 << 20
_MOST_SEARCHED = 256 << 20  # bytes, for all words
_FEW_WORDS = 4  # for more, one pass of a pattern is quicker than a pass for each


def _is_source(entry: os.DirEntry[str]) -> bool:
    return entry.name[entry.name.rfind(".") :].lower() in SOURCE_SUFFIXES and entry.is_file()


class Neighbourhood:
    """The source files in rings: the file's own folder, then the rest of each folder above it.

    A ring that would pass the limits is left out whole, with those beyond it.
    """

    def __init__(self, file: str) -> None:
        root, folder = repository_of(file).root, Path(file).resolve().parent
        self._folders = [each for each in (folder, *folder.parents) if each.is_relative_to(root)]
        self._rings: list[dict[str, bytes]] = []
        self._entries = self._bytes = self._searched = 0

    def rings(self) -> Iterator[dict[str, bytes]]:
        for at, folder in enumerate(self._folders):
            if at == len(self._rings):
                consult("contents", str(folder))
                if (ring := self._read(str(folder), str(self._folders[at - 1]) if at else "")) is None:
                    del self._folders[at:]
                    return
                self._rings.append(ring)
            yield self._rings[at]

    def mentioning(self, words: Collection[str]) -> Iterator[dict[str, bytes]]:
        """Ring by ring."""
        needles = [each.encode() for each in sorted(words)]
        pattern = re.compile(b"|".join(map(re.escape, needles)))
        for ring in self.rings() if words else ():
            self._searched += sum(map(len, ring.values()))
            if self._searched > _MOST_SEARCHED:
                return
            yield {
                os.path.relpath(path): data
                for path, data in ring.items()
                if (any(each in data for each in needles) if len(needles) <= _FEW_WORDS else pattern.search(data))
            }

    def _read(self, top: str, inner: str) -> dict[str, bytes] | None:
        paths, pending = list[str](), [top]
        while pending:
            with suppress(OSError), os.scandir(pending.pop()) as listing:
                entries = list(listing)
                self._entries += len(entries)
                for entry in () if any(each.name == "pyvenv.cfg" for each in entries) else entries:
                    if entry.is_dir(follow_symlinks=False):
                        if entry.path != inner and not entry.name.startswith((".", "node_modules")):
                            pending.append(entry.path)
                    elif _is_source(entry) and (size := entry.stat().st_size) <= limits.FILE_BYTES:
                        self._bytes += size
                        paths.append(entry.path)
            if self._entries > _MOST_ENTRIES or self._bytes > _MOST_BYTES:
                return None
        ring = {}
        for path in sorted(paths):
            with suppress(OSError), open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much again)
                ring[path] = file.read()
        return ring
