"""Finds headers and definitions in the repository around a file."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath

from lanelint.frontend import limits
from lanelint.frontend.source.strings import unwrapped
from lanelint.frontend.source.summaries import Summary
from lanelint.frontend.source.text import consult, read_source
from lanelint.model.spans import SourceError

OPENCL_SUFFIXES = (".cl", ".ocl", ".opencl", ".clh")
CUDA_SUFFIXES = (".cu", ".cuh", ".hip")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tpp", ".txx", ".cuinc")
OTHER_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
SOURCE_SUFFIXES = {*OPENCL_SUFFIXES, *CUDA_SUFFIXES, *HEADER_SUFFIXES, *OTHER_SUFFIXES, ".def"}
_MOST_SEARCHED = 400  # files, for one definition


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
            named = (Path(folder, each) for each in sorted(names) if each[each.rfind(".") :].lower() in SOURCE_SUFFIXES)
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
            matches.sort(key=lambda each: not _summary(each).is_for_device)
        nearest = _nearest_first(matches, includer)
        return next((os.path.relpath(each) for each in nearest if each != resolved(includer)), None)

    def definitions(
        self, names: Mapping[str, int | None], user: str, seen: Collection[str], *, is_cuda: bool
    ) -> str | None:
        """The file that a host program is likeliest to put before `user`, since it defines some of the names.

        A name may come with the number of arguments that it is called with.
        """
        if includer := self._includer(names, user, seen, is_cuda=is_cuda):
            return includer
        own, folder = (CUDA_SUFFIXES if is_cuda else OPENCL_SUFFIXES), resolved(user).parent
        headers = (each for each in self.files if each.suffix in HEADER_SUFFIXES and (is_cuda or each.parent == folder))
        best: tuple[tuple[int, int], Path] | None = None
        for path in self._mentioning(names, user, seen, [*self._ending_in(own), *headers]):
            summary, nearness = _summary(path), _shared_length(path, folder) + _is_sibling(path, user)
            is_host_code = "__device__" not in summary.text and path.parent != folder if is_cuda else summary.is_cpp
            if (best and nearness < best[0][0]) or (path.suffix not in own and is_host_code):
                continue
            # Another kernel's file is no library, unless the two are parts of one program.
            if summary.has_kernels and not _is_sibling(path, user):
                continue
            count = sum(map(summary.suits, names, names.values()))
            if count and Path(user).name not in summary.mentioned and (best is None or (nearness, count) > best[0]):
                best = (nearness, count), path
        return best and os.path.relpath(best[1])

    def _includer(self, names: Collection[str], user: str, seen: Collection[str], *, is_cuda: bool) -> str | None:
        """The nearest device file that defines some of the names and then includes `user`."""
        files = self._ending_in(CUDA_SUFFIXES if is_cuda else OPENCL_SUFFIXES)
        for path in self._mentioning([Path(user).name], user, seen, files):
            before = Summary(_summary(path).before_including(Path(user).name))
            if not (before.defined | before.variables).isdisjoint(names):
                return os.path.relpath(path)
        return None

    def body_of(self, function: str, user: str, seen: Collection[str], *, is_cuda: bool) -> str | None:
        """The device file that defines a function. Of several that are as near, the build may link any."""
        folder = resolved(user).parent
        files = self._mentioning([function], user, seen, self._ending_in(CUDA_SUFFIXES if is_cuda else OPENCL_SUFFIXES))
        first, second, *_ = [*islice((each for each in files if _summary(each).links(function)), 2), None, None]
        is_tied = first and second and _shared_length(first, folder) == _shared_length(second, folder)
        return os.path.relpath(first) if first and not is_tied else None

    def _ending_in(self, suffixes: Collection[str]) -> list[Path]:
        return [each for each in self.files if each.suffix in suffixes]

    def _mentioning(self, names: Iterable[str], user: str, seen: Collection[str], files: list[Path]) -> Iterator[Path]:
        """Nearest first."""
        consult("contents", str(self.root))
        taken = {resolved(each) for each in (user, *seen)}
        searched = _nearest_first([each for each in files if each not in taken], user)[:_MOST_SEARCHED]
        return (path for path in searched if any(name in _summary(path).text for name in names))


def _is_sibling(path: Path, user: str) -> bool:
    """As `gemm_part1.cl` is of `gemm_part2.cl`, or `gemm.cl` of `gemm_fast.cl`."""
    first, second = path.stem, Path(user).stem
    is_earlier_part = first < second and first.rstrip("0123456789") == second.rstrip("0123456789")
    return path.parent == resolved(user).parent and (is_earlier_part or second.startswith(f"{first}_"))


def _shared_length(path: Path, folder: Path) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, path.parts[:-1], folder.parts)))


def _nearest_first(paths: Iterable[Path], other: str) -> list[Path]:
    folder = resolved(other).parent
    return sorted(paths, key=lambda path: (-_shared_length(path, folder), len(path.parts)))


@cache
def _summary(path: Path) -> Summary:
    with suppress(SourceError):
        return Summary(unwrapped(read_source(str(path), is_consulted=False)))
    return Summary("")


def scripts_in(folder: Path) -> list[Path]:
    """The Python files of the folder itself."""
    with suppress(OSError):
        return sorted(filter(os.path.isfile, folder.glob("*.py")))
    return []


def library_text(path: str, user: str) -> str:
    """Of a file that includes `user`, only what comes before."""
    text = read_source(path)
    return Summary(text).before_including(Path(user).name) or text


def in_order_of_need(files: Sequence[str]) -> list[str]:
    """Each after those whose definitions it uses."""
    names = {each: _summary(resolved(each)) for each in files}
    needs = {each: [other for other in files if names[each].mentioned & names[other].defined] for each in files}
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError:
        return sorted(files, key=lambda each: (len(needs[each]), each))


@cache
def _repository(root: Path) -> Repository:
    return Repository(root)


@cache
def _resolved(working_folder: str, name: str) -> Path:
    return Path(working_folder, name).resolve()


def resolved(name: str) -> Path:
    """Without links. Thousands of includes ask about the same few folders."""
    return _resolved(os.getcwd(), name)  # noqa: PTH109 (a Path costs more than the answer)


def repository_of(file: str) -> Repository:
    """Outside git, the working folder stands in for the repository, if it holds the file."""
    return _repository_around(resolved(file).parent, resolved("."))


@cache
def _repository_around(folder: Path, working_folder: Path) -> Repository:
    outside = working_folder if folder.is_relative_to(working_folder) else folder
    return _repository(next((each for each in (folder, *folder.parents) if (each / ".git").exists()), outside))


def forget_repositories() -> None:
    """For a process that outlives changes to the files."""
    for each in _repository, _repository_around, _resolved, _summary:
        each.cache_clear()
