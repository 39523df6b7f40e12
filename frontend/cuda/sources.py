"""The texts that clang is given: a file, the headers that it reaches, and our stand-ins for the rest."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path

from lanelint.frontend import limits
from lanelint.frontend.builtins.amd_catalogue import declarations
from lanelint.frontend.cuda.context import PRELUDE_FOLDER
from lanelint.frontend.cuda.guards import check_expansion, check_nesting
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.repository import repository_of
from lanelint.frontend.source.text import is_source_file, read_source, remembered, start_of, without_comments
from lanelint.model.spans import SourceError

STAND_INS = f"{PRELUDE_FOLDER}/missing"
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]{1,200})[>"]', re.MULTILINE)
# Headers whose contents the prelude gives, or that only host code needs.
_PROVIDED = re.compile(
    r"(hip|hipcub|cub|thrust|sys|torch|ATen|c10|cooperative_groups)/.*|[\w/]+|cuda/std/.*|(cuda(_\w+)?|curand\w*|cublas\w*|"
    r"cufft\w*|mma|cuComplex|cooperative_groups|device_\w+|vector_(types|functions)|math(_constants|_functions)?|"
    r"std\w+|assert|float|limits|string|time|inttypes|ctype|errno|unistd|memory|malloc)\.h"
)
# The parts of the prelude that are read only if the program has a word that may need them.
_ON_DEMAND = {
    "amd_builtins.h": r"__builtin_amdgcn_|__amdgpu_buffer_rsrc_t",
    "clang_atomics.h": r"__(hip_|scoped_)?atomic_|__sync_synchronize",
    "more_math.h": r"__(?:v[a-z]|mul64|brevll|u?rhadd|uhadd|funnel|fmaf_ieee|(?:u?ll|uint)2|(?:double|float)2u)|remquo|"
    r"l(?:rint|round)|nearbyint|scalbn|sincospi|fdivide|llm(?:in|ax)|normf|norm[34]d|rcbrt|rhypot|erfc[ix]|bessel|ilogb|"
    r"[jy][01n]f\b",
    "more_half.h": r"__(?:half|bfloat16)2(?:u?(?:char|short|int|ll))|(?:int|short|ll)2(?:half|bfloat16)|fp[468]|"
    r"__NV_|cudaRound|e8m0|__h\w+(?:_rn|_sat|_relu|_nan|_mask)\b|__hb?(?:eq|ne|[lg][te])[u2]|__h(?:2div|isnan2|cmadd)|"
    r"\bh2?(?:ceil|floor|rint|trunc|exp10|log2|log10|rcp|tanh_)",
    "nv_atomics.h": r"__nv_atomic_",
    "matrices.h": r"wmma",
    "copies.h": r"memcpy_async|pipeline|cuda::barrier",
    "collectives.h": r"cub\b",
    "tensors.h": r"at(?<!\wat) ?::|c10 ?::|torch ?::|namespace (at|torch)\b|ATen|torch/|CUDA_KERNEL_|gpuAtomic",
    "complex.h": r"::complex\b|cupy/complex|pycuda-complex",
    "cupy.h": r"cupy/complex|pycuda-complex",
    "containers.h": r"std::(vector|string|(unordered_)?(map|set)|\w+_ptr|function|optional|mutex|tuple|make_tuple)",
}


@cache
def prelude() -> dict[str, str]:
    folder = Path(__file__).with_name("prelude")
    texts = {f"{PRELUDE_FOLDER}/{path.name}": path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.h"))}
    return texts | {f"{PRELUDE_FOLDER}/amd_builtins.h": declarations()}


@cache
def prelude_words() -> frozenset[str]:
    return frozenset(re.findall(r"\w+", without_comments("".join(prelude().values()))))


@remembered
def _parts_for(text: str) -> set[str]:
    return {name for name, words in _ON_DEMAND.items() if re.search(words, text)}


class Sources:
    """Headers are read here and not by clang, so that they obey the limits and are found through the repository."""

    def __init__(self, name: str, text: str, options: SourceOptions) -> None:
        self.name = name
        self.texts: dict[str, str] = {}
        self.stand_ins: dict[str, str] = {}  # by header name: the file that was found for it, if any
        self.missing: list[str] = []  # the project's own, that is, those in quotes
        self.is_included = False  # whether some file includes the checked one
        self._folders = options.include_folders
        for each in options.forced_includes:
            self.add(each, read_source(each))
        self.add(name, text)
        check_expansion(name, self.texts, self.is_included)

    def add(self, name: str, text: str) -> None:
        self.texts[name], pending = text, [name]
        for includer in pending:
            check_nesting(includer, self.texts[includer])
            for quote, header in _INCLUDE.findall(self.texts[includer]):
                path = self._find(header, includer, is_quoted=quote == '"')
                self.is_included |= path == self.name
                if path and path not in self.texts:
                    self.texts[path] = read_source(path)
                    pending.append(path)
            if len(self.texts) > limits.INCLUDES:
                raise SourceError(f"the file is past the limit of {limits.INCLUDES:,} includes", start_of(self.name))

    def reaches_main_file(self, name: str, text: str) -> bool:
        """Whether including this file would include the checked one too."""
        trial = Sources(name, text, SourceOptions(include_folders=self._folders))
        return self.name in trial.texts

    def _find(self, header: str, includer: str, *, is_quoted: bool) -> str | None:
        for folder in (*[str(Path(includer).parent)] * is_quoted, *self._folders):
            if is_source_file(path := os.path.normpath(Path(folder, header))):
                return path
        is_provided = _PROVIDED.fullmatch(header) and not (is_quoted and "." not in header)
        if header not in self.stand_ins:
            found = None if is_provided else repository_of(self.name).header(header, includer)
            self.stand_ins[header] = found or ""
            self.missing += [header] * (is_quoted and not found and not is_provided)
        return self.stand_ins[header] or None

    def files(self) -> dict[str, str]:
        """All that clang may read. A header that is not found stops template instantiation, so it becomes empty."""
        stand_ins = {
            os.path.normpath(f"{STAND_INS}/{'up/' * 8}{header}"): f'#include "{Path(path).absolute()}"\n'
            if path
            else "\n"
            for header, path in self.stand_ins.items()
            if header.count("..") <= 8 and not Path(header).is_absolute()
        }
        needed = set[str]().union(*map(_parts_for, self.texts.values()))
        unneeded = {f"{PRELUDE_FOLDER}/{name}": "\n" for name in _ON_DEMAND if name not in needed}
        return prelude() | unneeded | stand_ins | self.texts

    @property
    def stand_in_folder(self) -> str:
        """Deep enough for names that start with `../`."""
        return f"{STAND_INS}/{'up/' * 8}"
