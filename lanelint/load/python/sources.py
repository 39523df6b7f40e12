"""Finds the kernel source that a Python file hands to pyopencl, CuPy, PyCUDA or PyTorch."""

from __future__ import annotations

import ast
import importlib.util
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lanelint.frontend import limits
from lanelint.frontend.hosts.launches import UNKNOWN, Launch
from lanelint.frontend.hosts.terms import JOIN, build
from lanelint.frontend.source.paths import relative
from lanelint.frontend.source.text import is_source_file
from lanelint.frontend.source.traced import Atlas, Traced
from lanelint.load.build_options import split_options
from lanelint.load.python.formatting import TooLong, Value, concatenate, has_hole
from lanelint.load.python.launches import launches_of
from lanelint.load.python.modules import Module, argument
from lanelint.load.python.scopes import Scopes
from lanelint.load.python.values import Evaluation, TooInvolved
from lanelint.model.spans import SourceError

MOST_WAYS = 32  # of building the source of one call
_Parameter = tuple[int | None, str]  # its position, and its keyword


class _Compiler(NamedTuple):
    package: str
    language: str
    source: _Parameter
    options: _Parameter = None, "options"
    folders: _Parameter = None, "include_dirs"


_COMPILERS = {
    "Program": _Compiler("pyopencl", "opencl", (1, "arg2")),
    "RawKernel": _Compiler("cupy", "cuda", (0, "code"), (2, "options")),
    "RawModule": _Compiler("cupy", "cuda", (0, "code")),
    "SourceModule": _Compiler("pycuda", "cuda", (0, "source"), (2, "options")),
    "DynamicSourceModule": _Compiler("pycuda", "cuda", (0, "source"), (2, "options")),
    "load_inline": _Compiler(
        "torch", "cuda", (2, "cuda_sources"), (None, "extra_cuda_cflags"), (None, "extra_include_paths")
    ),
}
_KERNEL = re.compile(r"__global__|\b(?:__)?kernel\s")
_TORCH_HEADERS = "#include <torch/types.h>\n#include <cuda.h>\n#include <cuda_runtime.h>\n"


class Embedded(NamedTuple):
    source: Traced
    language: str
    options: tuple[str, ...]


class Finder:
    def __init__(self, atlas: Atlas) -> None:
        self.launches: dict[Embedded, list[Launch]] = defaultdict(list)  # of the sources so far
        self._atlas = atlas
        self._modules: dict[str, Scopes | None] = {}

    def _load(self, importer: Scopes, name: str) -> Scopes | None:
        for file in filter(is_source_file, map(relative, importer.module.places_of(name))):
            if file not in self._modules:
                self._modules[file] = None
                with suppress(SourceError):
                    self._modules[file] = Scopes(Module(file, None, self._atlas))
            return self._modules[file]
        return None

    def sources(self, module: Module) -> Iterator[tuple[ast.Call, Embedded | SourceError]]:
        """An error stands for source that only running the program would give."""
        scopes = self._modules[module.file] = Scopes(module)
        for call in module.calls:
            name = module.dotted_name(call.func)
            if not (compiler := _COMPILERS.get(name.rpartition(".")[2])) or not _takes_source(call, compiler):
                continue
            origins = [name] if "." in name else [each for each in module.imports if each.endswith("*")]
            is_certain = any(each.startswith(f"{compiler.package}.") for each in origins)
            for found in dict.fromkeys(self._ways(scopes, call, compiler)):
                if isinstance(found, Embedded) and (is_certain or _KERNEL.search(found.source.text)):
                    yield call, found
                elif isinstance(found, str) and is_certain:
                    advice = "`lanelint run` checks it as it is launched" * (compiler.language == "opencl")
                    yield call, SourceError("; ".join(filter(None, (found, advice))), module.span(call))

    def launches_of_file(self, module: Module, name: str) -> list[Launch]:
        """Of the program that the module makes from the file with this name. It must make no other."""
        scopes = self._modules[module.file] = Scopes(module)
        programs = [each for each in module.calls if module.dotted_name(each.func).endswith("Program")]
        strings = (each.value for each in module.parents if isinstance(each, ast.Constant))
        files = {Path(each).name for each in strings if isinstance(each, str) and each.endswith(Path(name).suffix)}
        if len(programs) != 1 or files != {name}:
            return []
        evaluation = Evaluation(scopes, self._load, [])
        with suppress(TooLong, TooInvolved, RecursionError):
            node = _build_argument(scopes, programs[0])
            # The text may be changed after it is read, which is like another option.
            given = evaluation.settled_values(programs[0], [node] if node else []) or [[]]
            words = (word for each in _strings(given[0]) for word in split_options(each))
            parts = (part for each in words for part in (UNKNOWN if has_hole(each) else shlex.quote(each), " "))
            options = build(JOIN, *parts, UNKNOWN)
            return [each._replace(options=options) for each in launches_of(programs[0], scopes, evaluation)]
        return []

    def _ways(self, scopes: Scopes, call: ast.Call, compiler: _Compiler) -> Iterator[Embedded | str]:
        preferred: list[int] = []
        for _ in range(MOST_WAYS):
            evaluation = Evaluation(scopes, self._load, preferred)
            try:
                found = _embedded(evaluation, scopes, call, compiler)
                if isinstance(found, Embedded) and compiler.language == "opencl":
                    self.launches[found] += launches_of(call, scopes, evaluation)
                yield found
            except TooLong:
                yield f"the source is past the limit of {limits.FILE_BYTES >> 20} MiB"
                return
            except (TooInvolved, RecursionError):
                yield "working out the source is past the limit on steps"
                return
            made = list(evaluation.choices.values())
            while made and made[-1][0] + 1 >= made[-1][1]:
                made.pop()
            if not made:
                return
            preferred = [*(taken for taken, _ in made[:-1]), made[-1][0] + 1]
        yield f"only the first {MOST_WAYS} ways of building the source were checked"


def _takes_source(call: ast.Call, compiler: _Compiler) -> bool:
    """A program can also be made from binaries, and an extension may have no CUDA in it."""
    node = argument(call, *compiler.source)
    is_absent = node is None or (isinstance(node, ast.Constant) and node.value is None)
    return not is_absent and not (compiler.package == "pyopencl" and len(call.args) > 2)


def _embedded(evaluation: Evaluation, scopes: Scopes, call: ast.Call, compiler: _Compiler) -> Embedded | str:
    evaluation.reach(call)
    place, formatter = scopes.module.extent(call), evaluation.formatter
    value = evaluation.value(argument(call, *compiler.source))
    parts = [formatter.shown(each, place) for each in (value if isinstance(value, list) else [value])]
    source = concatenate([each for part in parts for each in (part, Traced.standing_for("\n", place))])
    if has_hole(source.text) and not re.search(r"\)\s*\{", source.text):
        return "the source is known only when the program runs"
    if compiler.package == "torch":
        source = concatenate([Traced.standing_for(_TORCH_HEADERS, place), source])
    instances = _strings(evaluation.value(argument(call, None, "name_expressions")))
    if mentions := "".join(f"(void)&{each};" for each in instances if "<" in each and not has_hole(each)):
        source = concatenate([source, Traced.standing_for(f"void name_expressions() {{ {mentions} }}\n", place)])
    is_opencl = compiler.language == "opencl"
    given = evaluation.value(_build_argument(scopes, call) if is_opencl else argument(call, *compiler.options))
    words = [word for each in _strings(given) for word in split_options(each)]
    words += [f"-I{each}" for each in _strings(evaluation.value(argument(call, *compiler.folders)))]
    words += _pyopencl_headers() if is_opencl and "pyopencl-" in source.text else []
    # A macro whose value is not known is left undefined, and so gets a stand-in.
    known = tuple("-" if has_hole(each) else each for each in words)
    return Embedded(formatter.with_names(source.without(r"\r(?=\n)")), compiler.language, known)


def _strings(value: Value) -> list[str]:
    return [each.text for each in (value if isinstance(value, list) else [value]) if isinstance(each, Traced)]


def _build_argument(scopes: Scopes, program: ast.Call) -> ast.expr | None:
    """The options of `Program(...).build()`, or of the next `build` on the name that the program is given."""
    holder = scopes.module.parents[program]
    names = list(map(ast.unparse, holder.targets)) if isinstance(holder, ast.Assign) else []
    for call in scopes.module.calls:
        match call.func:
            case ast.Attribute(owner, "build" | "compile") if owner is program or (
                call.lineno >= program.lineno and ast.unparse(owner) in names
            ):
                return argument(call, 0, "options")
    return None


def _pyopencl_headers() -> list[str]:
    package = importlib.util.find_spec("pyopencl")
    return [f"-I{Path(package.origin).with_name('cl')}"] if package and package.origin else []
