"""The launches of a CUDA or HIP file's kernels: in the file itself, or else in the nearest files that have any."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from weakref import WeakKeyDictionary

from lanelint.frontend.hosts.cuda_runtime import CudaHost
from lanelint.frontend.hosts.definitions import Program
from lanelint.frontend.hosts.launches import Launch
from lanelint.frontend.hosts.reader import Reader
from lanelint.frontend.source.embedded import is_python
from lanelint.frontend.source.includers import is_header
from lanelint.frontend.source.neighbourhood import Neighbourhood
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.repository import Repository, repository_of, resolved
from lanelint.frontend.source.text import without_comments

_COMPILER_MACROS = ("__cplusplus=202002L", "__CUDACC__", "__NVCC__")
_HIP_MACROS = ("__cplusplus=202002L", "__HIPCC__", "__HIP__")
_SIZE = re.compile(r"\w+=[\s(]*([2-9]|[1-9]\d+)[uU]?[\s)]*(/[/*].*)?")  # 0 and 1 are switches or include guards


class CudaLaunches:
    def __init__(
        self,
        file: str,
        texts: Mapping[str, str],
        kernels: Mapping[str, str],
        options: SourceOptions,
        compiled: Collection[str],
        skipped_lines: Callable[[str], Sequence[range] | None],
        *,
        is_hip: bool,
    ) -> None:
        """`kernels` gives the file of each, and `texts` holds all that the compiler has read."""
        macros = (*(_HIP_MACROS if is_hip else _COMPILER_MACROS), *options.target_macros, *options.defines)
        defines = [each for each in macros if not each.startswith("!")]
        self._reader = reader = Reader(
            Neighbourhood(file), CudaHost, set(kernels), defines, options.include_folders, compiled
        )
        self._file, self._texts = file, texts
        self._own = reader.program(file, texts[file], skipped_lines)
        self.unfinished = reader.unfinished
        self._includers: list[tuple[Program, list[Launch]]] = []
        assert self._own
        names = [each for each in dict.fromkeys([file, *kernels.values()]) if each in self._own.translation.texts]
        self._found = reader.launches([self._own.file(each) for each in names], kernels)
        launched = {each.kernel for each in self._found if each.block}
        if not is_python(file):
            self._search({name for name, home in kernels.items() if home == file and name not in launched})

    def _search(self, kernels: set[str]) -> None:
        own, namesakes = resolved(self._file), set[str]()
        for ring in self._reader.neighbourhood.mentioning(kernels) if kernels else ():
            others = {name: data for name, data in ring.items() if resolved(name) != own}
            defined = {name: _kernels_defined(data, kernels) for name, data in others.items()}
            namesakes.update(*defined.values())
            found: list[Launch] = []
            for name, data in others.items():
                named = {each for each in kernels - defined[name] if _is_used(each, data)}
                if program := self._reader.program(name, defines=self._sizes_for(name, data)) if named else None:
                    includes = any(resolved(each) == own for each in program.translation.texts)
                    launches = self._reader.launches(
                        [program.file(program.name)], named if includes else named - namesakes
                    )
                    if includes and launches:
                        self._includers.append((program, launches))
                    found += launches
            self._found += found
            if any(each.block for each in found):
                return

    def _sizes_for(self, host: str, data: bytes) -> list[str]:
        """A header that launches a kernel is compiled after that kernel's own headers, whether or not it names them."""
        assert self._own
        macros = self._own.translation.macros.items() if is_header(host) else ()
        return [each for name, each in macros if each and _SIZE.fullmatch(each) and _only_uses(name, data)]

    @property
    def includer(self) -> str | None:
        """A file on the way to a launch that includes this one. A header is the last choice."""
        own = resolved(self._file)
        others = (each for each in self._reader.programs if each is not self._own)
        names = [each.name for each in others if own in map(resolved, each.translation.texts)]
        return min(names, key=is_header, default=None)

    def definitions(self, undefined: Collection[str]) -> dict[str, int]:
        """What the first file that includes this one gives the `undefined` names, and the macros that it overrides."""
        return self._definitions(self._includers[0][0], undefined)[0] if self._includers else {}

    def _definitions(self, program: Program, undefined: Collection[str]) -> tuple[dict[str, int], bool]:
        """Also whether those are all."""
        assert self._own
        words = set(re.findall(r"\w+", without_comments(self._texts[self._file])))
        ours, theirs = self._own.translation.macros, program.translation.macros
        overridden = (name for name in words if ours.get(name) and theirs.get(name) not in (None, ours[name]))
        values = {name: self._reader.constant(program, name) for name in sorted({*undefined, *overridden})}
        numbers = {name: int(value) for name, value in values.items() if isinstance(value, int)}
        return numbers, len(numbers) == len(values)

    def launches(self, undefined_sizes: Collection[str]) -> list[Launch]:
        """Without those whose files give this one other sizes than it was read with."""
        foreign = [
            launch
            for program, launches in self._includers
            if self._definitions(program, undefined_sizes) != ({}, True)
            for launch in launches
        ]
        return [each for each in self._found if not any(each is other for other in foreign)]


_latest: WeakKeyDictionary[Repository, tuple[object, dict[object, CudaLaunches]]] = WeakKeyDictionary()


def cuda_launches(
    file: str,
    texts: Mapping[str, str],
    kernels: Mapping[str, str],
    options: SourceOptions,
    compiled: Collection[str],
    skipped_lines: Callable[[str], Sequence[range] | None],
    *,
    is_hip: bool,
) -> CudaLaunches:
    """Other guesses for what is undefined, and other architectures, leave the host code of a file as it is."""
    defines = tuple(each for each in options.defines if not each.startswith("__CUDA_ARCH__"))
    options, repository = options._replace(reading=0, defines=defines), repository_of(file)
    if repository not in _latest or _latest[repository][0] != (file, texts[file]):
        _latest[repository] = (file, texts[file]), {}
    readings, key = _latest[repository][1], (tuple(kernels.items()), options, is_hip)
    if key not in readings:
        readings[key] = CudaLaunches(file, texts, kernels, options, compiled, skipped_lines, is_hip=is_hip)
    return readings[key]


def _kernels_defined(data: bytes, kernels: Collection[str]) -> set[str]:
    headers = re.finditer(rb"__global__([^;{}]{0,2000})\{", data)
    return {word.decode() for each in headers for word in re.findall(rb"(\w+)\s*\(", each[1])}.intersection(kernels)


def _only_uses(macro: str, data: bytes) -> bool:
    name = macro.encode()
    return name in data and not re.search(rb"#[ \t]*(?:define|ifndef)[ \t]+%b\b" % name, data)


def _is_used(kernel: str, data: bytes) -> bool:
    """Whether it is named as a launch, an instance or a pointer would name it, and not as a plain call does."""
    return any(
        not re.match(rb"\w", data[each.start() - 1 : each.start()])
        for each in re.finditer(re.escape(kernel).encode() + rb"\s*[<,;)}]", data)
    )
