"""Finds headers and definitions in the repository around a file."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath

from lanelint.frontend import limits
from lanelint.frontend.source.raw_strings import unwrapped
from lanelint.frontend.source.text import consult, read_source, without_comments
from lanelint.model.spans import SourceError

OPENCL_SUFFIXES = (".cl", ".ocl", ".opencl", ".clh")
CUDA_SUFFIXES = (".cu", ".cuh", ".hip")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tpp", ".txx", ".cuinc")
OTHER_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
SOURCE_SUFFIXES = {*OPENCL_SUFFIXES, *CUDA_SUFFIXES, *HEADER_SUFFIXES, *OTHER_SUFFIXES, ".def"}
_MOST_SEARCHED = 300  # files, for one definition
_KERNEL = re.compile(r"\b(__global__|(__)?kernel|KERNEL)\s+(void|__|static)")
_DEVICE_WORDS = frozenset(
    ("__device__", "__shared__", "__syncthreads", "threadIdx", "barrier", "__local", "get_local_id")
)
_DEFINITION = re.compile(
    r"^[ \t]*#[ \t]*define[ \t]+(\w+)|\btypedef\b[^;{]*\b(\w+)\s*;|^\}\s*(\w+)\s*;|\busing\s+(\w+)\s*=|"
    r"^(?:struct|class)\s+(\w+)\s*[{:]|^\w[\w \t*&:<>,]*[ \t*&](\w+)\s*\([^;{}]*\)\s*\{",
    re.MULTILINE,
)


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def files(self) -> list[Path]:
        """Source files, but for those in hidden folders and Python environments."""
        found: list[Path] = []
        for folder, folders, names in islice(os.walk(self.root), limits.REPOSITORY_FOLDERS):
            is_foreign = "pyvenv.cfg" in names
            folders[:] = (
                [] if is_foreign else sorted(each for each in folders if not each.startswith((".", "node_modules")))
            )
            named = (Path(folder, each) for each in sorted(names) if Path(each).suffix.lower() in SOURCE_SUFFIXES)
            found += filter(os.path.isfile, named)  # reading a pipe would never end
        return found

    @cached_property
    def _by_name(self) -> Mapping[str, list[Path]]:
        found = defaultdict(list)
        for path in self.files:
            found[path.name].append(path)
        return found

    def header(self, name: str, includer: str) -> str | None:
        """The nearest file whose path ends with the name."""
        consult("names", str(self.root))
        parts = tuple(each for each in PurePosixPath(name).parts if each not in (".", ".."))
        matches = [each for each in self._by_name.get("".join(parts[-1:]), ()) if each.parts[-len(parts) :] == parts]
        if 1 < len(matches) <= _MOST_SEARCHED:  # of two that are as near, one may be for the host alone
            consult("contents", str(self.root))
            matches.sort(key=lambda each: _DEVICE_WORDS.isdisjoint(_names_in(each)[1]))
        nearest = _nearest_first(matches, includer)
        return next((os.path.relpath(each) for each in nearest if each != Path(includer).resolve()), None)

    def definitions(self, names: Collection[str], user: str, seen: Collection[str], *, is_cuda: bool) -> str | None:
        """The file that a host program is likeliest to put before `user`, since it defines some of the names."""
        consult("contents", str(self.root))
        own, taken = (CUDA_SUFFIXES if is_cuda else OPENCL_SUFFIXES), {Path(each).resolve() for each in (user, *seen)}
        folder = Path(user).resolve().parent
        usable = (
            each
            for each in self.files
            if each.suffix in own or (each.suffix in HEADER_SUFFIXES and each.parent == folder)
        )
        best: tuple[tuple[int, int], Path] | None = None
        for path in _nearest_first([each for each in usable if each not in taken], user)[:_MOST_SEARCHED]:
            shared, mentioned, has_kernels = _names_in(path)
            # Another kernel's file is no library, unless the two are parts of one program.
            is_library = (not has_kernels or _is_sibling(path, user)) and Path(user).name not in mentioned
            if is_library and (count := len(shared.intersection(names))):
                merit = _shared_length(path, folder) + _is_sibling(path, user), count
                best = (merit, path) if best is None or merit > best[0] else best
        return best and os.path.relpath(best[1])


def _is_sibling(path: Path, user: str) -> bool:
    """As `gemm_part1.cl` is of `gemm_part2.cl`, or `gemm.cl` of `gemm_fast.cl`."""
    first, second = path.stem, Path(user).stem
    is_earlier_part = first < second and first.rstrip("0123456789") == second.rstrip("0123456789")
    return path.parent == Path(user).resolve().parent and (is_earlier_part or second.startswith(f"{first}_"))


def _shared_length(path: Path, folder: Path) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, path.parent.parts, folder.parts)))


def _nearest_first(paths: Iterable[Path], other: str) -> list[Path]:
    folder = Path(other).resolve().parent
    return sorted(paths, key=lambda path: (-_shared_length(path, folder), len(path.parts)))


@cache
def _names_in(path: Path) -> tuple[frozenset[str], frozenset[str], bool]:
    """The names that a file defines, the other names and the headers that it mentions, and whether it has kernels."""
    source = ""
    with suppress(SourceError):
        source = unwrapped(read_source(str(path), is_consulted=False))
    text = without_comments(source)
    defined = frozenset(match[match.lastindex or 0] for match in _DEFINITION.finditer(text))
    mentioned = frozenset([*re.findall(r"\w+", text), *re.findall(r'#\s*include\s*"(?:.*/)?(.*)"', source)])
    return defined, mentioned - defined, bool(_KERNEL.search(text))


def in_order_of_need(files: Sequence[str]) -> list[str]:
    """Each after those whose definitions it uses."""
    names = {each: _names_in(Path(each).resolve()) for each in files}
    needs = {each: [other for other in files if names[each][1] & names[other][0]] for each in files}
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError:
        return sorted(files, key=lambda each: (len(needs[each]), each))


@cache
def _repository(root: Path) -> Repository:
    return Repository(root)


def repository_of(file: str) -> Repository:
    """Outside git, the working folder stands in for the repository, if it holds the file."""
    folder = Path(file).resolve().parent
    outside = Path.cwd() if folder.is_relative_to(Path.cwd()) else folder
    return _repository(next((each for each in (folder, *folder.parents) if (each / ".git").exists()), outside))


def forget_repositories() -> None:
    """For a process that outlives changes to the files."""
    _repository.cache_clear()
    _names_in.cache_clear()
