"""The texts that clang is given: a file, the headers that it reaches, and our stand-ins for the rest."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from lanelint.frontend import limits
from lanelint.frontend.cuda.context import PRELUDE_FOLDER
from lanelint.frontend.cuda.guards import check_expansion, check_nesting
from lanelint.frontend.cuda.prelude_parts import parts_for, parts_in_place_of, prelude_with
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.repository import repository_of
from lanelint.frontend.source.text import is_source_file, read_source, start_of
from lanelint.model.spans import SourceError

STAND_INS = f"{PRELUDE_FOLDER}/missing"
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]{1,200})[>"]', re.MULTILINE)
# Headers whose contents the prelude gives, or that only host code needs.
_PROVIDED = re.compile(
    r"(hip|hipcub|cub|thrust|sys|torch|ATen|c10|cooperative_groups)/.*|[\w/]+|cuda/std/.*|(cuda(_\w+)?|curand\w*|cublas\w*|"
    r"cufft\w*|mma|cuComplex|cooperative_groups|device_\w+|vector_(types|functions)|math(_constants|_functions)?|"
    r"std\w+|assert|float|limits|string|time|inttypes|ctype|errno|unistd|memory|malloc)\.h"
)
# Under nvcc, HIP's own header defines these.
_HIP_ON_NVIDIA = "#ifndef __HIPCC__\n#define __HIPCC__\n#define __HIP_PLATFORM_NVIDIA__\n#endif\n"


class Sources:
    """Headers are read here and not by clang, so that they obey the limits and are found through the repository."""

    def __init__(self, name: str, text: str, options: SourceOptions, unsaved: Mapping[str, str] = {}) -> None:
        """`unsaved` has the texts of headers that may differ from those on disk."""
        self.name = name
        self._unsaved = unsaved
        self.texts: dict[str, str] = {}
        self.stand_ins: dict[str, str] = {}  # by header name: the file that was found for it, if any
        self.missing: list[str] = []  # the project's own, that is, those in quotes
        self.is_included = False  # whether some file includes the checked one
        self.parts = set(parts_for(" ".join(options.defines)))  # of the prelude
        self._folders = options.include_folders
        for each in options.forced_includes:
            self.add(each, read_source(each))
        self.add(name, text)
        check_expansion(name, self.texts, self.is_included)

    def add(self, name: str, text: str) -> None:
        self.texts[name], pending = text, [name]
        for includer in pending:
            check_nesting(includer, self.texts[includer])
            self.parts |= parts_for(self.texts[includer])
            for quote, header in _INCLUDE.findall(self.texts[includer]):
                path = self._find(header, includer, is_quoted=quote == '"')
                self.is_included |= path == self.name
                if path and path not in self.texts:
                    self.texts[path] = self._unsaved.get(path) or read_source(path)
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
            ours = set() if found else parts_in_place_of(header)
            self.parts |= ours
            self.missing += [header] * (is_quoted and not (found or is_provided or ours))
        return self.stand_ins[header] or None

    def files(self) -> dict[str, str]:
        """All that clang may read. A header that is not found stops template instantiation, so it becomes empty."""
        stand_ins = {
            os.path.normpath(f"{STAND_INS}/{'up/' * 8}{header}"): _stand_in(header, path)
            for header, path in self.stand_ins.items()
            if header.count("..") <= 8 and not Path(header).is_absolute()
        }
        return prelude_with(self.parts) | stand_ins | self.texts

    @property
    def stand_in_folder(self) -> str:
        """Deep enough for names that start with `../`."""
        return f"{STAND_INS}/{'up/' * 8}"


def _stand_in(header: str, path: str) -> str:
    if path:
        return f'#include "{Path(path).absolute()}"\n'
    return _HIP_ON_NVIDIA if header == "hip/hip_runtime.h" else "\n"
