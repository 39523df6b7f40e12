"""The builds and launches of an OpenCL file's kernels: in the file itself, or in the nearest files that have any."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from lanelint.frontend.hosts.builds import build_of
from lanelint.frontend.hosts.launches import Launch
from lanelint.frontend.hosts.terms import Term
from lanelint.frontend.source.neighbourhood import Neighbourhood
from lanelint.frontend.source.repository import OPENCL_SUFFIXES, resolved

if TYPE_CHECKING:
    from lanelint.frontend.hosts.reader import Reader

_MACROS = ("__cplusplus=202002L",)
_KERNEL = re.compile(rb"kernel\s[^;{}]{0,200}?\bvoid\s+(\w+)\s*\(")
# Build systems turn `blur.cl` into a string that is named like `blur_cl_src` or `cl_source_blur`.
_AFFIXES = re.compile(r"^(?:(?:o?cl|source|src)_)+|(?:_(?:o?cl|o?clsrc|source|src|len|size))+$")


class Hosted(NamedTuple):
    launches: list[Launch]  # whose sources are the files that the host puts before this one
    code: str = ""  # of the host files that have them
    unfinished: Collection[str] = ()  # the kernels whose host code was too long to be read to its end


def opencl_launches(file: str, kernels: Collection[str], host_text: str | None) -> Hosted:
    """`host_text` is that of the whole file, if the kernels are in its strings."""
    search = _Search(file, host_text)
    if host_text is not None:  # a name that two of its programs have could mean either
        defined = [each.decode() for each in _KERNEL.findall(host_text.encode(errors="replace"))]
        kernels = [each for each in kernels if defined.count(each) < 2]
        search.read(file, {each for each in kernels if f'"{each}"' in host_text}, ())
    search.look_around(set(kernels) - {each.kernel for each in search.found})
    return Hosted(search.found, "\n".join(search.texts), search.reader.unfinished if search.reader else ())


def opencl_options(file: str, names: Collection[str], macros: Collection[str]) -> Term | None:
    """For kernels with no known launch: the options that define most of `macros`, in a host that has one of `names`."""
    search = _Search(file, None)
    for ring in search.neighbourhood.mentioning([f"-D{each}=" for each in macros]):
        hosts = (name for name, data in ring.items() if any(f'{each}"'.encode() in data for each in names))
        found = [each for host in hosts for each in search.options(host, macros)]
        if found:
            return max(found, key=lambda each: sum(word.partition("=")[0] in macros for word in build_of(each).defines))
    return None


class _Search:
    def __init__(self, file: str, host_text: str | None) -> None:
        self.found: list[Launch] = []
        self.texts: list[str] = []
        self.reader: Reader | None = None
        self._file, self._path, self._host_text = file, resolved(file), host_text
        self.neighbourhood = Neighbourhood(file)

    def look_around(self, kernels: set[str]) -> None:
        namesakes: set[str] = set()
        for ring in self.neighbourhood.mentioning(kernels):
            others = {name: data for name, data in ring.items() if resolved(name) != self._path}
            defined = {name: {each.decode() for each in _KERNEL.findall(data)} for name, data in others.items()}
            namesakes.update(*defined.values())
            # A file that also names this one is the likelier host, and the number of files is limited.
            for name in sorted(others, key=lambda each: self._path.stem.encode() not in others[each]):
                if not name.lower().endswith(OPENCL_SUFFIXES):
                    named = {each for each in kernels - defined[name] if f'"{each}"'.encode() in others[name]}
                    is_named = self._path.stem.encode() in others[name]
                    self.read(name, named if is_named else named - namesakes, namesakes)
            kernels = kernels - {each.kernel for each in self.found}
            if not kernels:
                return

    def _reader(self) -> Reader:
        from lanelint.frontend.hosts.opencl_runtime import OpenClHost  # most files need no parser
        from lanelint.frontend.hosts.reader import Reader

        return self.reader or Reader(self.neighbourhood, OpenClHost, set(), _MACROS)

    def options(self, host: str, macros: Collection[str]) -> list[Term]:
        self.reader = self._reader()
        if (program := self.reader.program(host)) is None:
            return []
        file = program.file(program.name)
        words = [f"-D{each}" for each in sorted(macros) if f"-D{each}=" in file.code]
        return self.reader.options(file, words[0]) if words else []

    def read(self, host: str, kernels: set[str], namesakes: Collection[str]) -> None:
        if not kernels:
            return
        self.reader = self._reader()
        self.reader.kernels |= kernels
        if (program := self.reader.program(host, self._host_text if host == self._file else None)) is None:
            return
        text = program.translation.texts[program.name]
        names_this = re.search(rf"\b{re.escape(self._path.name)}\b", text)
        for launch in self.reader.launches([program.file(program.name)], kernels):
            files = dict(self._files(launch, host))
            paths = [resolved(each) for each in files.values()]
            is_ours = self._path in paths or host == self._file
            if is_ours or (not files and (names_this or launch.kernel not in namesakes)):
                self.found.append(launch._replace(sources=tuple(self._before(launch, files))))
                self.texts += [text] * (text not in self.texts)

    def _files(self, launch: Launch, host: str) -> Iterator[tuple[str, str]]:
        """The files that the sources of its program stand for. Of several with one name, that nearest to the host."""
        for word in launch.sources:
            if "\n" in word:
                continue
            parts = tuple(each for each in re.split(r"[/\\]", word) if each not in ("", ".", ".."))
            stem = _AFFIXES.sub("", word.rpartition("::")[2])
            wanted = [parts, parts[-1:]] if word.lower().endswith(OPENCL_SUFFIXES) else [(f"{stem}.cl",)]
            is_file = word.lower().endswith(OPENCL_SUFFIXES) or stem != word.rpartition("::")[2]
            if path := self.neighbourhood.file_ending_in(wanted, near=host) if is_file else None:
                yield word, path

    def _before(self, launch: Launch, files: Mapping[str, str]) -> Iterator[str]:
        earlier: list[str] = []
        for word in launch.sources:
            if word in files and resolved(files[word]) == self._path:
                yield from dict.fromkeys(earlier)
                return
            earlier += [files[word]] if word in files else []
