"""Parses a file again and again, each time mending what kept clang from reading its device code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import count

from lanelint.frontend.builtins.amd_inline import with_nvidia_constraints
from lanelint.frontend.cuda.chains import without_long_chains
from lanelint.frontend.cuda.context import PRELUDE_FOLDER, SUPPLIED_FILE, is_builtin
from lanelint.frontend.cuda.damage import Damage
from lanelint.frontend.cuda.sources import Sources, prelude_words
from lanelint.frontend.preprocessor.tokens import Source, Token, lines
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.repository import in_order_of_need, repository_of
from lanelint.frontend.source.text import read_source, start_of
from lanelint.frontend.stubs.names import EFFECT, MOST_LIBRARIES, MOST_NAMES, MOST_PASSES, Supplies
from lanelint.frontend.stubs.usage import Role, Usage
from lanelint.frontend.syntax.clang import Node, Problem, Tree
from lanelint.model.spans import SourceError

_MISSING = re.compile(r"'(.+)' file not found")
_ONCE = re.compile(r"#\s*pragma\s+once")
_UNDEFINED = re.compile(r"(unknown type name|use of undeclared identifier) '(\w+)'")
_NOT_CONSTANT = re.compile(r"(?:read of non-const\w* variable|initializer of) '(\w+)'")
_CONTAINERS = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE")
# The toolkit's own names mean something definite. If the prelude lacks one, no guess will do.
_TOOLKIT = re.compile(r"__\w+(?<!__)|(cuda|hip|curand|cublas|atomic|tex|surf)[A-Z0-9_]\w*")
_VECTORS = [
    f"{base}{width}" for base in ("char", "uchar", "short", "int", "uint", "float", "double") for width in "234"
]


def declarations(container: Node) -> Iterator[Node]:
    for node in container.children:
        if not is_builtin(node):
            yield node
            if node.kind in _CONTAINERS:
                yield from declarations(node)


class Parsed:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.declarations = list(declarations(tree.root))
        functions = (each for each in self.declarations if each.kind in ("FUNCTION_DECL", "FUNCTION_TEMPLATE"))
        self.kernels = [each for each in functions if each.has("global") and (each.body or each.is_invalid)]
        self.damage = Damage(tree, self.declarations)


class Parser:
    def __init__(self, name: str, text: str, options: SourceOptions, *, is_hip: bool) -> None:
        self.sources = Sources(name, text, options)
        self.supplies = Supplies(options.reading, is_cuda=True)
        self.libraries: list[str] = []  # files of the repository that are read first, for their definitions
        self._options = options
        self._redefined: set[str] = set()
        self._usage = cache(self._read_usage)
        self._flags = [
            "--cuda-gpu-arch=sm_80",
            *(["-D__HIPCC__", "-D__HIP__", "-D__HIP_DEVICE_COMPILE__"] if is_hip else ["-D__CUDACC__"]),
            *("-include", f"{PRELUDE_FOLDER}/prelude.h", "-include", SUPPLIED_FILE),
            *("-isystem", self.sources.stand_in_folder),  # given none, the bindings add their own C++ library
            *(f"-U{each.lstrip('!').partition('=')[0]}" for each in options.target_macros),
            *(f"-D{each}" for each in (*options.target_macros, *options.defines) if not each.startswith("!")),
            *(word for each in options.include_folders for word in ("-I", each)),
        ]

    def _supplied_text(self) -> str:
        """A name that the program defines again is renamed, since the prelude declares more than any one header."""
        texts = [f"#define {each} __lane_own_{each}" for each in sorted(self._redefined)]
        for name, supply in sorted(self.supplies.by_name.items(), key=lambda each: each[1].role is not Role.TYPE):
            texts.append(f"#define {supply.definition.replace('=', ' ', 1)}" if supply.is_macro else supply.definition)
            texts += [f"template <class... A> __host__ __device__ void {EFFECT}{name}(A &&...);"] * (
                EFFECT in texts[-1]
            )
        return "\n".join(texts) + "\n"

    def parse(self, probes: str = "") -> Parsed:
        name = self.sources.name
        files = {
            each: with_nvidia_constraints(without_long_chains(text)) for each, text in self.sources.files().items()
        }
        files |= {SUPPLIED_FILE: self._supplied_text(), name: f"{files[name]}\n\n{probes}"}
        first = [*self._options.forced_includes, *self.libraries]
        if self.sources.is_included and _ONCE.search(files[name]):  # clang ignores that in the file it starts from
            first.append(name)
            files[name := f"{PRELUDE_FOLDER}/start.cu"] = "\n"
        includes = (word for each in first for word in ("-include", each))
        try:
            return Parsed(Tree(name, files, [*self._flags, *includes]))
        except OSError as error:
            raise SourceError(f"clang cannot read the file: {error}", start_of(self.sources.name)) from None

    def parse_and_mend(self) -> Parsed:
        for passes in count(1):
            parsed = self.parse()
            if passes == MOST_PASSES or not (self._mend_headers(parsed.tree) or self._mend_names(parsed)):
                break
        return parsed

    def _mend_headers(self, tree: Tree) -> bool:
        missing = {match[1] for each in tree.problems if (match := _MISSING.match(each.message))}
        missing -= set(self.sources.stand_ins)
        clashes = {tree.word_at(each.span) for each in tree.problems if "redefinition" in each.message}
        clashes = (clashes & prelude_words()) - self._redefined
        self.sources.stand_ins |= dict.fromkeys(sorted(missing), "")
        self._redefined |= clashes
        return bool(missing or clashes)

    def _mend_names(self, parsed: Parsed) -> bool:
        problems = parsed.damage.in_device_code()
        undefined: dict[str, Problem] = {}
        for problem in problems:
            for name in self._undefined(problem, parsed.tree):
                undefined.setdefault(name, problem)
        if undefined and len(self.libraries) < MOST_LIBRARIES and self._add_library(set(undefined)):
            return True
        before = dict(self.supplies.by_name)
        for name, problem in list(undefined.items())[: MOST_NAMES - len(before)]:
            usage = self._usage(problem.span.file)
            is_type = problem.message == f"unknown type name '{name}'" and not usage.declaration_role(name)
            followers = {usage[at + 1] + usage[at + 2] for at in usage.places.get(name, ())}
            is_scope_or_template = any(re.match("::" if name.isupper() else "::|<\\w", each) for each in followers)
            if not _TOOLKIT.fullmatch(name) and not is_scope_or_template:
                self.supplies.add(name, usage, Role.TYPE if is_type else None)
        for problem in problems:
            for name in _NOT_CONSTANT.findall(" ".join(problem.notes)):
                if name in before and before[name].role is Role.VALUE and not before[name].is_size:
                    self.supplies.add(name, self._usage(problem.span.file), is_size=True)
        return self.supplies.by_name != before

    def _undefined(self, problem: Problem, tree: Tree) -> Iterator[str]:
        """Clang names most of them. For the rest, a syntax error stands at or after a macro that nobody defines."""
        if match := _UNDEFINED.match(problem.message):
            names = [match[2]]
        elif problem.message.startswith("expected"):
            near = tree.excerpt(problem.span._replace(line=max(problem.span.line - 1, 1), column=1, end_column=1 << 12))
            usage = self._usage(problem.span.file)
            macros = (each for each in re.findall(r"\b[A-Z][A-Z\d_]+\b", near) if usage.declaration_role(each))
            names = [each for each in macros if each not in self.defined_macros() and not usage.is_declared(each)]
        else:
            names = []
        # A variable whose declaration was lost will be back once its type is known.
        return (
            each
            for each in names
            if each not in self.supplies.by_name and not self._usage(problem.span.file).is_declared(each)
        )

    def defined_macros(self) -> set[str]:
        texts = "\n".join(self.sources.texts.values())
        stated = (re.split(r"\W", each)[0] for each in self._options.defines)
        return {*re.findall(r"#[ \t]*define[ \t]+(\w+)", texts), *stated, *prelude_words()}

    def _add_library(self, names: set[str]) -> bool:
        sources = self.sources
        path = repository_of(sources.name).definitions(names, sources.name, sources.texts, is_cuda=True)
        if path := None if path and sources.reaches_main_file(path) else path:
            sources.add(path, read_source(path))
            self.libraries = in_order_of_need([*self.libraries, path])
        return bool(path)

    def _read_usage(self, file: str) -> Usage:
        tokens = [token for line in lines(Source(file, self.sources.texts.get(file, ""))) for token in _code(line)]
        types = (*_VECTORS, "uint", "size_t", "half", "half2")
        return Usage([each.text for each in tokens], [each.span.line for each in tokens], types)


def _code(line: list[Token]) -> list[Token]:
    """Of the directives, only the bodies of macros."""
    if line[0].text != "#":
        return line
    ends = [line[0]._replace(text=";")]
    return (
        [*line[3:], *ends]
        if len(line) > 3 and line[1].text == "define" and line[3].spaced and not any(each.text in "{}" for each in line)
        else []
    )
