"""Finds the files near a kernel's file that mention a word. Their bytes are searched, and nothing is parsed."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from lanelint.frontend import limits
from lanelint.frontend.source.repository import SOURCE_SUFFIXES, Repository, repository_of, resolved
from lanelint.frontend.source.text import consult

_MOST_ENTRIES = 6_000  # of folders
_MOST_BYTES = 16 << 20
_MOST_KEPT = 64 << 20  # bytes, for all the files of a run
_MOST_SEARCHED = 256 << 20  # bytes, for all words
_FEW_WORDS = 4  # for more, one pass of a pattern is quicker than a pass for each


class _Listing(NamedTuple):
    entries: int
    folders: list[str]
    sizes: dict[str, int]  # of the source files


class _Index:
    """A folder is listed, and a file is read, when some search first comes to it. Later searches share that."""

    def __init__(self) -> None:
        self._listings: dict[str, _Listing] = {}
        self._contents: dict[str, bytes] = {}
        self._kept = 0

    def listing(self, folder: str) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = _Listing(0, [], {})
            with suppress(OSError), os.scandir(folder) as found:
                self._listings[folder] = _listed(list(found))
        return self._listings[folder]

    def contents(self, path: str) -> bytes:
        if path not in self._contents:
            if self._kept > _MOST_KEPT:
                self._contents, self._kept = {}, 0
            self._contents[path] = b""
            with suppress(OSError), open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much again)
                self._contents[path] = file.read()
            self._kept += len(self._contents[path])
        return self._contents[path]


def _listed(entries: list[os.DirEntry[str]]) -> _Listing:
    listing = _Listing(len(entries), [], {})
    for entry in () if any(each.name == "pyvenv.cfg" for each in entries) else entries:
        if entry.is_dir(follow_symlinks=False):
            if not entry.name.startswith((".", "node_modules")):
                listing.folders.append(entry.path)
        elif _is_source(entry) and (size := entry.stat().st_size) <= limits.FILE_BYTES:
            listing.sizes[entry.path] = size
    return listing


def _is_source(entry: os.DirEntry[str]) -> bool:
    return entry.name[entry.name.rfind(".") :].lower() in SOURCE_SUFFIXES and entry.is_file()


@lru_cache(maxsize=1)
def _index_of(_: Repository) -> _Index:
    """It lasts as long as the repository is remembered."""
    return _Index()


class Neighbourhood:
    """The source files in rings: the file's own folder, then the rest of each folder above it.

    A ring that would pass the limits is left out whole, with those beyond it.
    """

    def __init__(self, file: str) -> None:
        repository, folder = repository_of(file), resolved(file).parent
        self._index = _index_of(repository)
        self._folders = [each for each in (folder, *folder.parents) if each.is_relative_to(repository.root)]
        self._rings: list[dict[str, bytes]] = []
        self._entries = self._bytes = self._searched = 0

    def rings(self) -> Iterator[dict[str, bytes]]:
        for at, folder in enumerate(self._folders):
            if at == len(self._rings):
                if (ring := self._read(str(folder), str(self._folders[at - 1]) if at else "")) is None:
                    del self._folders[at:]
                    return
                consult("contents", str(folder))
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

    def file_ending_in(self, endings: Sequence[tuple[str, ...]], near: str) -> str | None:
        """Among the rings so far, by the first ending that some path has. None if two are as near."""
        place = resolved(near)
        for ending in endings:
            tail = os.sep.join(("", *ending))  # noqa: PTH118 (only text is compared)
            paths = [each for ring in self._rings for each in ring if each.endswith(tail)]
            shared = {each: len(os.path.commonpath([each, place])) for each in paths}
            if nearest := [each for each in paths if shared[each] == max(shared.values())]:
                return os.path.relpath(nearest[0]) if len(nearest) == 1 else None
        return None

    def _read(self, top: str, inner: str) -> dict[str, bytes] | None:
        paths, pending = list[str](), [top]
        while pending:
            listing = self._index.listing(pending.pop())
            pending += (each for each in listing.folders if each != inner)
            paths += listing.sizes
            self._entries += listing.entries
            self._bytes += sum(listing.sizes.values())
            if self._entries > _MOST_ENTRIES or self._bytes > _MOST_BYTES:
                return None
        return {path: self._index.contents(path) for path in sorted(paths)}
