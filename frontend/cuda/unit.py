"""A parsed CUDA or HIP file, with an instance for each kernel and each way in which it is launched."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from lanelint.frontend.amdgcn.inline import with_nvidia_constraints
from lanelint.frontend.cuda.clang import Node, Tree
from lanelint.frontend.cuda.context import PRELUDE_FOLDER, is_builtin
from lanelint.frontend.cuda.damage import Damage, holds, without_comments
from lanelint.frontend.cuda.launches import Mention, mentions
from lanelint.frontend.opencl.unit import SourceOptions
from lanelint.frontend.source import start_of
from lanelint.model.spans import SourceError, Span

_STAND_INS = f"{PRELUDE_FOLDER}/missing"
_RENAMES = f"{PRELUDE_FOLDER}/renames.h"
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.MULTILINE)
_MISSING = re.compile(r"'(.+)' file not found")
_KERNEL = re.compile(r"\b__global__\b(?:\s|\w+\s*\([^()]*\)(?=\s*[\w])|[\w:])*?(\w+)\s*\((?![^()]*\)\s*\w+\s*\()")
_CONTAINERS = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE")
_TOOLKIT = ("cuda", "hip/", "cub/", "curand", "device_", "cooperative_groups", "math", "vector_")
_MOST_INSTANCES = 3
_MOST_PASSES = 4
_Item = TypeVar("_Item")


class Instance(NamedTuple):
    name: str | None
    span: Span  # of the name
    definition: Node | SourceError
    local_size: tuple[int, ...] | None = None  # from host code
    num_groups: tuple[int, ...] | None = None
    dynamic_shared: int | None = None
    choice: str = ""  # the template arguments, if they were guessed


@dataclass(eq=False, repr=False)
class Unit:
    tree: Tree
    damage: Damage
    library: dict[str, Node]
    instances: list[Instance]
    missing_headers: list[str]  # of the project, that is, those in quotes


@cache
def _prelude() -> dict[str, str]:
    folder = Path(__file__).with_name("prelude")
    return {f"{PRELUDE_FOLDER}/{path.name}": path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.h"))}


@cache
def _prelude_words() -> set[str]:
    return set(re.findall(r"\w+", without_comments("".join(_prelude().values()))))


class _Parser:
    def __init__(self, name: str, text: str, options: SourceOptions, *, is_hip: bool) -> None:
        self._name = name
        self._text = with_nvidia_constraints(text)
        self._missing = set(_INCLUDE.findall(text))
        self._redefined: set[str] = set()
        self._flags = [
            "--cuda-gpu-arch=sm_80",
            *(["-D__HIPCC__", "-D__HIP__", "-D__HIP_DEVICE_COMPILE__"] if is_hip else ["-D__CUDACC__"]),
            *("-include", f"{PRELUDE_FOLDER}/prelude.h", "-include", _RENAMES),
            *("-isystem", _STAND_INS),  # given none, the bindings add their own C++ library, which the prelude replaces
            *(f"-U{each.lstrip('!').partition('=')[0]}" for each in options.target_macros),
            *(f"-D{each}" for each in (*options.target_macros, *options.defines) if not each.startswith("!")),
            *(word for each in options.include_folders for word in ("-I", each)),
            *(word for each in options.forced_includes for word in ("-include", each)),
        ]

    def parse(self, probes: str = "") -> Tree:
        """A header that is not found stops template instantiation, so an empty one stands in for it.

        A name that the program defines again is renamed, since the prelude declares more than any one header does.
        """
        for passes in count(1):
            files = _prelude() | {f"{_STAND_INS}/{each}": "\n" for each in sorted(self._missing) if ".." not in each}
            files[_RENAMES] = "".join(f"#define {each} __lane_own_{each}\n" for each in sorted(self._redefined))
            try:
                tree = Tree(self._name, files | {self._name: f"{self._text}\n\n{probes}"}, self._flags)
            except OSError as error:
                raise SourceError(f"clang cannot read the file: {error}", start_of(self._name)) from None
            missing = {match[1] for each in tree.problems if (match := _MISSING.match(each.message))} - self._missing
            clashes = {tree.word_at(each.span) for each in tree.problems if "redefinition" in each.message}
            clashes = {each for each in clashes if each in _prelude_words()} - self._redefined
            self._missing |= missing
            self._redefined |= clashes
            if not (missing or clashes) or passes == _MOST_PASSES:
                break
        return tree


def _declarations(container: Node) -> Iterator[Node]:
    for node in container.children:
        if not is_builtin(node):
            yield node
            if node.kind in _CONTAINERS:
                yield from _declarations(node)


def _kernels(tree: Tree) -> list[Node]:
    functions = (each for each in _declarations(tree.root) if each.kind in ("FUNCTION_DECL", "FUNCTION_TEMPLATE"))
    return [each for each in functions if each.has("global") and (each.body or each.is_invalid)]


def parse_unit(name: str, text: str, options: SourceOptions, *, is_hip: bool = False) -> Unit:
    parser = _Parser(name, text, options, is_hip=is_hip)
    tree = parser.parse()
    code = without_comments(text)
    # Each way in which a kernel is named has alternatives. One that clang rejects makes room for the next.
    choices = [_plans(kernel, code) for kernel in _kernels(tree)]
    known, probed = set(tree.problems), ""
    while True:
        plans = {f"{number}_{at}": each[0] for number, ways in enumerate(choices) for at, each in enumerate(ways)}
        probes = "\n".join(filter(None, (_probe(tag, plan) for tag, plan in plans.items())))
        tree, probed = parser.parse(probes) if probes != probed else tree, probes
        declarations, kernels = list(_declarations(tree.root)), _kernels(tree)
        by_name = {each.name: each for each in declarations if each.name.startswith("__lane_")}
        news = [each.span for each in tree.problems if each not in known]
        instances, is_settled = [], True
        for number, (kernel, ways) in enumerate(zip(kernels, choices, strict=False)):
            found = [_instance(kernel, each[0], f"{number}_{at}", by_name) for at, each in enumerate(ways)]
            is_broken = any(holds(kernel.span, span) for span in news)
            for alternatives, instance in zip(ways, found, strict=True):
                if len(alternatives) > 1 and (instance is None or (is_broken and instance.choice)):
                    del alternatives[0]
                    is_settled = False
            error = SourceError("no template arguments were found with which the kernel compiles", kernel.name_span)
            fallback = Instance(kernel.name, kernel.name_span, error if ways else kernel)
            instances += _ends(list(dict.fromkeys(filter(None, found))), _MOST_INSTANCES) or [fallback]
        if is_settled:
            break
    instances += _lost_kernels(tree, name, code, {kernel.name for kernel in kernels})
    library = {each.name: each for each in tree.root.children if each.kind == "FUNCTION_DECL" and is_builtin(each)}
    return Unit(tree, Damage(tree, declarations), library, instances, _missing_headers(name, text, options))


def _ends(items: list[_Item], most: int) -> list[_Item]:
    """The first few and the last, since launches tend to be listed in order of size."""
    return items if len(items) <= most else [*items[: most - 1], items[-1]]


def _missing_headers(file: str, text: str, options: SourceOptions) -> list[str]:
    folders = str(Path(file).parent), *options.include_folders
    quoted = re.findall(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]{1,200})"', text, re.MULTILINE)
    return [
        each
        for each in quoted
        if not each.startswith(_TOOLKIT) and not any(Path(folder, each).is_file() for folder in folders)
    ]


class _Plan(NamedTuple):
    address: str  # of a template's instance; empty for a plain kernel
    configuration: list[str]
    is_guess: bool = False


def _plans(kernel: Node, code: str) -> list[list[_Plan]]:
    found = _ends(list({repr(each): each for each in mentions(code, kernel.name)}.values()), 2 * _MOST_INSTANCES)
    if kernel.kind != "FUNCTION_TEMPLATE":
        return [[_Plan("", each.configuration)] for each in found if each.configuration]
    name, scope = kernel.name, kernel.parent
    while scope and scope.kind != "TRANSLATION_UNIT":
        name, scope = f"{scope.name}::{name}" if scope.name.isidentifier() else name, scope.parent
    parameters = [
        each for each in kernel.children if each.kind.startswith("TEMPLATE_") and each.kind.endswith("PARAMETER")
    ]
    return [
        [
            _Plan(f"{name}<{', '.join(arguments)}>", mention.configuration, arguments != mention.template_arguments)
            for arguments in _argument_lists(parameters, mention.template_arguments)
        ]
        for mention in found or [Mention([], [])]
    ]


def _argument_lists(parameters: Sequence[Node], stated: list[str]) -> list[list[str]]:
    """The stated template arguments, then lists with more and more of them guessed."""

    def guess(parameter: Node, type_: str, size: int) -> str:
        if parameter.kind == "TEMPLATE_TYPE_PARAMETER":
            return type_
        if parameter.type.kind in ("BOOL", "ENUM"):
            return f"({parameter.type.spelling}){int(parameter.type.kind == 'BOOL')}"
        name = parameter.name.lower()
        return (
            "32"
            if re.search("warp_?size", name)
            else str(256 if re.search("thread|block_?(size|dim)$|^nt$", name) and size > 16 else size)
        )

    lists = [stated] if stated else []
    for type_, size, keeps in (
        ("float", 32, r"."),
        ("float", 32, r"^[^a-z]*$|^(true|false)$"),
        ("int", 32, r"^[\d()]+$"),
        ("float", 16, "^$"),
    ):
        arguments = []
        for position, parameter in enumerate(parameters):
            given = stated[position] if position < len(stated) else ""
            is_type = parameter.kind == "TEMPLATE_TYPE_PARAMETER"
            if not given and "=" in parameter.tree.excerpt(parameter.span):
                break
            is_kept = (
                given
                and re.search(keeps, given)
                and "__lane_unknown" not in given
                and not (
                    is_type
                    and len(given) > 0
                    and not re.search(r"\b(float|double|int|char|short|long|half|unsigned)", given)
                )
            )
            arguments.append(given if is_kept else guess(parameter, type_, size))
        lists += [arguments] if arguments not in lists else []
    return lists


def _probe(tag: str, plan: _Plan) -> str:
    lines = [f"void __lane_instance_{tag}() {{ (void)&{plan.address}; }}"] if plan.address else []
    for role, expression in zip(("grid", "block"), plan.configuration, strict=False):
        lines += [f"constexpr unsigned __lane_{role}_{axis}_{tag} = dim3({expression}).{axis};" for axis in "xyz"]
    lines += [f"constexpr long __lane_shared_{tag} = {expression};" for expression in plan.configuration[2:]]
    return "\n".join(lines)


def _instance(kernel: Node, plan: _Plan, tag: str, probes: dict[str, Node]) -> Instance | None:
    def value(name: str) -> int | None:
        result = probes[name].evaluate() if name in probes and not probes[name].is_invalid else None
        return None if result is None else int(result)

    def extents(role: str) -> tuple[int, ...] | None:
        sizes = [value(f"__lane_{role}_{axis}_{tag}") or 0 for axis in "xyz"]
        while len(sizes) > 1 and sizes[-1] == 1:
            sizes.pop()
        return tuple(sizes) if all(sizes) else None

    definition: Node | None = kernel
    if plan.address:
        probe = probes.get(f"__lane_instance_{tag}")
        named = (each.referenced for each in (probe.walk() if probe else ()) if each.kind == "DECL_REF_EXPR")
        definition = next((each.definition for each in named if each and each.name == kernel.name), None)
    if definition is None or definition.body is None:
        return None
    launch = extents("block"), extents("grid"), value(f"__lane_shared_{tag}") or None
    return Instance(kernel.name, kernel.name_span, definition, *launch, plan.address * plan.is_guess)


def _lost_kernels(tree: Tree, file: str, code: str, seen: set[str]) -> Iterator[Instance]:
    """Clang drops some kernels whole, such as one with an unknown type in its signature."""
    for match in _KERNEL.finditer(code) if tree.problems else ():
        first, line = (code.count("\n", 0, at) + 1 for at in (match.start(), match.start(1)))
        last = code.count("\n", 0, max(code.find("{", match.end()), match.end())) + 1
        problem = next(
            (each for each in tree.problems if each.span.file == file and first - 1 <= each.span.line <= last), None
        )
        if problem and match[1] not in seen:
            seen.add(match[1])
            yield Instance(match[1], Span(file, line, 1, line, 1), SourceError(*problem))
