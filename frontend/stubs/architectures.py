"""Finds the architectures, among those that a file names, on which it has code that the default one leaves out."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from lanelint.frontend.source.text import remembered, without_comments
from lanelint.frontend.stubs.configurations import Branch, Settings, Tests, branches, is_compilers
from lanelint.frontend.stubs.formulas import evaluate, parse
from lanelint.model.targets import known_targets
from lanelint.model.targets.architectures import AMD_MACRO, DEFAULT_AMD, DEFAULT_NVIDIA, amd_model

_NAMES_ONE = re.compile(r"__(CUDA_ARCH|gfx\d|GFX\d|AMDGCN_WAVEFRONT_SIZE)")
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?![\w(])((?:.*\\\n)*.*)", re.MULTILINE)
_IN_CODE = re.compile(r"__CUDA_ARCH__\s*[<>=!]=?\s*\w+|\w+\s*[<>=!]=?\s*__CUDA_ARCH__")
_COOPERATES = re.compile(r"__shared__|__syncthreads|__global__")
# Code for older GPUs leans on hardware that no toolkit of the last decade supports.
_NVIDIA = (300, 350, 500, 520, 530, 600, 610, 700, 720, 750, 860, 870, 890, 900, 1000, 1010, 1030, 1100, 1200, 1210)
_FIRST_WITH_VARIANTS = 900
_NVCC = {"__CUDACC__": "1", "__NVCC__": "1", "__CUDA_ARCH_LIST__": "__CUDA_ARCH__", "__cplusplus": "202002"}
_NVCC |= {"CUDA_VERSION": "13000", "CUDART_VERSION": "CUDA_VERSION", "__CUDACC_VER_MAJOR__": "13"}
_HIPCC = {"__HIPCC__": "1", "__HIP__": "1", "__HIP_DEVICE_COMPILE__": "1", "__cplusplus": "202002"}


class Architecture(NamedTuple):
    settings: Settings  # that choose it
    macros: Mapping[str, str]  # that its compiler defines


def other_architectures(
    text: str, dormant: Sequence[Branch], texts: Sequence[str], defines: Sequence[str], language: str
) -> list[tuple[Settings, list[Branch]]]:
    """Each with the branches that it opens. `texts` has `text` and its headers."""
    if any(map(_NAMES_ONE.match, defines)) or not any(map(_NAMES_ONE.search, texts)):
        return []
    default, *others = _candidates(texts, language)
    definitions: dict[str, list[tuple[Tests, str]]] = defaultdict(list)
    for each in texts:
        for name, tests, body in macro_definitions(each):
            definitions[name].append((tests, body))
    stated = _as_macros(defines)
    usual, *compilers = (_Compiler({**each.macros, **stated}, definitions) for each in (default, *others))
    wanted = [*dormant, *_comparisons_in_code(text)]
    wanted += [branch for each in texts if each != text for branch in _cooperating(each)]
    found: dict[int, list[Branch]] = {}
    for branch in sorted(wanted, key=lambda each: -len(each.lines)):
        if not usual.may_reach(branch.tests):
            able = (at for at in (*found, *range(len(others))) if compilers[at].may_reach(branch.tests))
            if (at := next(able, None)) is not None:
                found.setdefault(at, []).append(branch)
    return [(others[at].settings, opened) for at, opened in found.items()]


def rests_on_a_guess(branch: Branch, fixed: Collection[str]) -> bool:
    """Whether it asks about the architecture, or about a macro that neither the user nor the compiler has settled."""
    names = {name for test, _ in branch.tests for name in re.findall(r"\b[A-Za-z_]\w*", test)} - {"defined", *fixed}
    return any(_NAMES_ONE.match(each) or not is_compilers(each) for each in names)


def _as_macros(defines: Sequence[str]) -> dict[str, str]:
    return {name: value or "1" for name, _, value in (each.partition("=") for each in defines)}


def _candidates(texts: Sequence[str], language: str) -> list[Architecture]:
    """The default, and then the others with the likeliest first."""
    if language == "cuda":
        numbers = sorted(_NVIDIA, key=lambda each: abs(each - DEFAULT_NVIDIA))
        choices = [{"__CUDA_ARCH__": each} for each in (DEFAULT_NVIDIA, *numbers)]
        for number in (each for each in numbers if each >= _FIRST_WITH_VARIANTS):
            family = {"__CUDA_ARCH__": number, "__CUDA_ARCH_FAMILY_SPECIFIC__": number}
            choices += [
                family,
                family | {"__CUDA_ARCH_SPECIFIC__": number, f"__CUDA_ARCH_FEAT_SM{number // 10}_ALL": 1},
            ]
        return [Architecture({**each}, _NVCC | {name: str(each[name]) for name in each}) for each in choices]
    named = [match[1] for each in texts for match in AMD_MACRO.finditer(each)]
    known = [name for name in reversed(known_targets()) if AMD_MACRO.fullmatch(f"__{name}__")]
    base = _HIPCC if language == "hip" else {}
    found = [
        Architecture({f"__{each}__": 1}, base | _as_macros(amd_model(each).macros_for(language)))
        for each in dict.fromkeys([DEFAULT_AMD, *named, *known])
    ]
    if language == "hip":
        return found
    # OpenCL is read for no vendor, and `#ifdef __AMDGCN__` alone names no architecture.
    return [Architecture({}, {}), *found] if named or any("__GFX" in each for each in texts) else [Architecture({}, {})]


@remembered
def macro_definitions(text: str) -> list[tuple[str, Tests, str]]:
    """Each macro with no parameters, the conditions under which it is defined, and its body."""
    code = without_comments(text)
    stretches = list(branches(code))
    starts = [each.lines.start for each in stretches]
    found, line, counted = [], 1, 0
    for match in _DEFINE.finditer(code):
        line, counted = line + code.count("\n", counted, match.start()), match.start()
        at = bisect_right(starts, line)
        tests = stretches[at - 1].tests if at and line in stretches[at - 1].lines else ()
        found.append((match[1], tests, match[2].replace("\\\n", " ").strip()))
    return found


def _comparisons_in_code(text: str) -> Iterator[Branch]:
    """Both outcomes of each, as in `if constexpr (__CUDA_ARCH__ >= 900)`."""
    lines = without_comments(text).split("\n") if "__CUDA_ARCH__" in text else []
    for line in (each for each in lines if not each.lstrip().startswith("#") and re.search(r"\b(if|bool)\b", each)):
        for test in _IN_CODE.findall(line):
            yield from (Branch(range(0), ((test, truth),)) for truth in (True, False))


@remembered
def _cooperating(header: str) -> list[Branch]:
    """A header's other branches are not worth another parse of each file that includes it."""
    code = without_comments(header) if _COOPERATES.search(header) else ""
    lines = code.split("\n")
    return [
        each
        for each in branches(code)
        if _COOPERATES.search("\n".join(lines[each.lines.start - 1 : each.lines.stop - 1]))
    ]


class _Compiler:
    """Evaluates conditionals for one architecture, through the macros that the sources derive from it."""

    def __init__(self, macros: Mapping[str, str], definitions: Mapping[str, Sequence[tuple[Tests, str]]]) -> None:
        self._definitions = definitions
        self._bodies: dict[str, str | None] = dict(macros)  # None for one that is not defined
        self._values: dict[str, int | None] = {}

    def may_reach(self, tests: Tests, *, hopes: bool = True) -> bool:
        """With `hopes`, a macro that the build is free to define may have any value."""
        values = ((evaluate(parse(test), partial(self._leaf, hopes=hopes)), truth) for test, truth in tests)
        return all(value is None or bool(value) == truth for value, truth in values)

    def _leaf(self, node: ast.expr, *, hopes: bool = False) -> int | None:
        match node:
            case ast.Call(ast.Name("__CUDA_ARCH_HAS_FEATURE__"), [ast.Name(feature)]):
                return int(self._body(f"__CUDA_ARCH_FEAT_{feature}") is not None)
            case ast.Name(name) | ast.Call(ast.Name("defined"), [ast.Name(name)]):
                body = self._body(name)
                if body is None:
                    return None if hopes and name not in self._definitions and not is_compilers(name) else 0
                if isinstance(node, ast.Call):
                    return None if hopes and self._is_guard(name) else 1
                if name not in self._values:
                    self._values[name] = None  # a macro may name itself
                    self._values[name] = evaluate(parse(body), self._leaf)
                return self._values[name]
            case _:
                return None

    def _is_guard(self, name: str) -> bool:
        """Such a macro is undefined at its `#ifndef` and defined after it."""
        return any(re.search(rf"\b{name}\b", test) for tests, _ in self._definitions.get(name, ()) for test, _ in tests)

    def _body(self, name: str) -> str | None:
        if name not in self._bodies:
            self._bodies[name] = None  # while its own conditions are evaluated
            for tests, body in self._definitions.get(name, ()):
                if self.may_reach(tuple(each for each in tests if not self._guards(each[0])), hopes=False):
                    self._bodies[name] = body
                    break
        return self._bodies[name]

    def _guards(self, test: str) -> bool:
        match = re.fullmatch(r"!\s*defined[\s(]*(\w+)[\s)]*", test)
        return bool(match and self._is_guard(match[1]))
