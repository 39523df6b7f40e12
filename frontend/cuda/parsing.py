"""Parses a file again and again, each time mending what kept clang from reading its device code."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from pathlib import Path

from lanelint.frontend import limits
from lanelint.frontend.builtins.amd_inline import with_nvidia_constraints
from lanelint.frontend.cuda.chains import without_long_chains
from lanelint.frontend.cuda.context import PRELUDE_FOLDER, SUPPLIED_FILE, is_builtin
from lanelint.frontend.cuda.damage import Damage
from lanelint.frontend.cuda.host_bodies import host_bodies
from lanelint.frontend.cuda.linking import files_to_link
from lanelint.frontend.cuda.prelude_parts import parts_for, prelude_words
from lanelint.frontend.cuda.sources import Sources
from lanelint.frontend.preprocessor.tokens import Source, Token, lines
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.repository import in_order_of_need, library_text, repository_of
from lanelint.frontend.source.summaries import Summary
from lanelint.frontend.source.text import read_source, remembered, start_of, without_comments
from lanelint.frontend.stubs.architectures import macro_definitions
from lanelint.frontend.stubs.conditionals import Conditionals
from lanelint.frontend.stubs.configurations import error_guards
from lanelint.frontend.stubs.library_types import library_types
from lanelint.frontend.stubs.names import EFFECT, MOST_LIBRARIES, MOST_NAMES, MOST_PASSES, Supplies
from lanelint.frontend.stubs.qualifiers import marks_kernels
from lanelint.frontend.stubs.switches import language_switches
from lanelint.frontend.stubs.usage import Role, Usage
from lanelint.frontend.syntax.clang import Node, Problem, Tree
from lanelint.model.spans import SourceError, Span

_MISSING = re.compile(r"'(.+)' file not found")
_ONCE = re.compile(r"#\s*pragma\s+once")
_UNDEFINED = re.compile(r"(unknown type name|use of undeclared identifier) '(\w+)'")
_NOT_IN_SCOPE = re.compile(r"no (?:template|type) named '(?P<name>\w+)'(?: in namespace '(?P<namespace>[\w:]+)')?$")
_NO_MEMBER = re.compile(r"no \w+ named '(\w+)' in namespace '([\w:]+)'")
_UNDECLARED_SCOPE = re.compile(r"use of undeclared identifier '(?P<name>\w+)'")
_AFTER_A_MARK = re.compile(r"\w+\s+\w[^(;]*\boperator(?!\s*<<)")
_LONGEST_SIGNATURE = 80  # lines
_LAST_LINE = limits.FILE_BYTES
_LINKED_FILE = f"{PRELUDE_FOLDER}/linked.h"
_NOT_CONSTANT = re.compile(r"(?:read of non-const\w* variable|initializer of) '(\w+)'")
_CONTAINERS = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE")
# The toolkit's own names mean something definite. If the prelude lacks one, no guess will do.
_TOOLKIT = re.compile(r"__\w+(?<!__)|(cuda|hip|curand|cublas|atomic|tex|surf)[A-Z0-9_]\w*")
_VECTORS = [
    f"{base}{width}" for base in ("char", "uchar", "short", "int", "uint", "float", "double") for width in "234"
]


def declarations(container: Node) -> Iterator[Node]:
    for node in container.children:
        if (node.is_declaration or node.kind == "LINKAGE_SPEC") and not is_builtin(node):
            yield node
            if node.kind in _CONTAINERS:
                yield from declarations(node)


class Parsed:
    def __init__(self, tree: Tree, borrowed: Collection[str] = (), helpers: Collection[str] = ()) -> None:
        """`helpers` are the device functions that count as kernels."""
        self.tree = tree
        self.declarations = list(declarations(tree.root))
        self._functions = [each for each in self.declarations if each.kind in ("FUNCTION_DECL", "FUNCTION_TEMPLATE")]
        kernels = (each for each in self._functions if each.has("global") and (each.body or each.is_invalid))
        self.kernels = [each for each in kernels if each.file not in borrowed]
        self.damage = Damage(tree, self.declarations)
        self.helpers: Collection[str] = ()
        self.add_helpers(helpers)

    def add_helpers(self, names: Collection[str]) -> None:
        self.helpers = names
        self.kernels += (each for each in self._functions if each.name in names and each.has("device") and each.body)


class Parser:
    def __init__(
        self, name: str, text: str, options: SourceOptions, *, is_hip: bool, unsaved: Mapping[str, str] = {}
    ) -> None:
        self.sources = Sources(name, text, options, unsaved)
        self.supplies = Supplies(options.reading, is_cuda=True)
        self.libraries: list[str] = []  # files of the repository that are read first, for their definitions
        self.helpers: set[str] = set()  # the device functions that count as kernels
        self._lines = without_comments(text).split("\n")
        self._options = options
        self._conditionals = Conditionals(self.supplies, (*options.defines, *options.target_macros))
        self.supplies.by_name |= language_switches(self.sources.texts.values(), options.defines, is_hip=is_hip)
        self._borrowed: set[str] = set()  # files that are read only for their definitions, with their own headers
        self._namespaces: set[str] = set()
        self._redefined: set[str] = set()
        self._member_templates: Sequence[str] = ()
        self._tokens = cache(self._read_tokens)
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
        texts += (f"#define {each} {each}" for each in sorted(self.supplies.required - self._supplied_macros()))
        texts += (f"namespace {each} {{}}" for each in sorted(self._namespaces))
        for name, supply in sorted(self.supplies.by_name.items(), key=lambda each: each[1].role is not Role.TYPE):
            texts.append(f"#define {supply.definition.replace('=', ' ', 1)}" if supply.is_macro else supply.definition)
            texts += [f"template <class... A> __host__ __device__ void {EFFECT}{name}(A &&...);"] * (
                EFFECT in texts[-1]
            )
        return "\n".join(texts) + "\n"

    def _supplied_macros(self) -> set[str]:
        return {name for name, each in self.supplies.by_name.items() if each.is_macro}

    def parse(self, probes: str = "") -> Parsed:
        name = self.sources.name
        self.sources.parts |= parts_for(probes)
        files = {
            each: with_nvidia_constraints(without_long_chains(text)) for each, text in self.sources.files().items()
        }
        spared = self._host_bodies(files)
        paths = dict.fromkeys(self.supplies.linked.values())
        files[_LINKED_FILE] = "".join(f'#include "{Path(each).absolute()}"\n' for each in paths) + "\n"
        linking = f'#include "{_LINKED_FILE}"' if paths else ""
        files |= {SUPPLIED_FILE: self._supplied_text(), name: f"{files[name]}\n{linking}\n{probes}"}
        first = [*self._options.forced_includes, *self.libraries]
        if self.sources.is_included and _ONCE.search(files[name]):  # clang ignores that in the file it starts from
            first.append(name)
            files[name := f"{PRELUDE_FOLDER}/start.cu"] = "\n"
        includes = (word for each in first for word in ("-include", each))
        try:
            tree = Tree(name, files, [*self._flags, *includes], member_templates=self._member_templates, spared=spared)
        except OSError as error:
            raise SourceError(f"clang cannot read the file: {error}", start_of(self.sources.name)) from None
        self._member_templates = tree.member_templates
        return Parsed(tree, self._borrowed, self.helpers)

    def _host_bodies(self, files: Mapping[str, str]) -> dict[str, list[range]]:
        """A macro in a function's head may say that it is for the device."""
        found = {name: bodies for name in self.sources.texts if (bodies := host_bodies(files[name]))}
        macros = self._own_macros() | self._supplied_macros() if found else set()
        return {
            name: [stretch for stretch, words in bodies if macros.isdisjoint(words)] for name, bodies in found.items()
        }

    def parse_and_mend(self) -> Parsed:
        sound: list[str] | None = None  # the last libraries after which clang still saw the file
        for passes in count(1):
            parsed = self.parse()
            if self._has_own_code(parsed):
                sound = list(self.libraries)
            elif sound is not None and sound != self.libraries:  # a template for a generator may leave a bracket open
                self.libraries = sound
                parsed = self.parse()
            if passes == MOST_PASSES or not self._mend(parsed):
                break
        return parsed

    def _has_own_code(self, parsed: Parsed) -> bool:
        return any(each.file == self.sources.name for each in reversed(parsed.declarations))

    def _mend(self, parsed: Parsed) -> bool:
        """True if the file should be read again."""
        if self._mend_headers(parsed.tree):
            return True
        problems = [*parsed.damage.in_device_code(), *filter(self._hides_a_kernel, parsed.tree.problems)]
        problems += (each for each in parsed.tree.problems if _hides_an_operator(each, parsed.tree))
        if any(map(_calls_host_code, problems)) and self._read_conditionals().reach_device_marks():
            return True
        return self._pass_guards(parsed.tree, problems) or self._mend_names(parsed.tree, problems) or self._link(parsed)

    def _hides_a_kernel(self, problem: Problem) -> bool:
        """It is in the signature of one, or nothing defines the macro that marks it, so that clang may have none."""
        if problem.span.file != self.sources.name:
            return False
        match = _UNDEFINED.match(problem.message)
        is_macro = match and match[1] == "unknown type name" and match[2].isupper()
        if match and is_macro and marks_kernels(match[2], self._usage(problem.span.file)):
            return True
        *above, own = self._lines[max(problem.span.line - _LONGEST_SIGNATURE, 0) : problem.span.line] or [""]
        before = "\n".join([*above, own[: problem.span.column]])
        return "__global__" in before[max(map(before.rfind, ";{}")) + 1 :]

    def _pass_guards(self, tree: Tree, problems: Sequence[Problem]) -> bool:
        """An `#error` of a header that the kernels do not suffer from is the host's own business."""
        places = [each.span for each in tree.problems if each.span.file == self.sources.name or problems]
        texts = self.sources.texts
        places = [each for each in places if each.line in error_guards(texts.get(each.file, ""))]
        return bool(places and self._read_conditionals().avoid(places)) and self._conditionals.solve()

    def _read_conditionals(self) -> Conditionals:
        stated = (each.partition("=") for each in (*self._options.target_macros, *self._options.defines))
        supplied = (self.supplies.by_name[each].definition.partition("=") for each in sorted(self._supplied_macros()))
        bodies = {name: body for text in self.sources.texts.values() for name, _, body in macro_definitions(text)}
        bodies |= {name: body or "1" for name, _, body in (*stated, *supplied)}
        self._conditionals.read(self.sources.texts, bodies.get)
        return self._conditionals

    def _link(self, parsed: Parsed) -> bool:
        sources, linked = self.sources, self.supplies.linked
        own = set(sources.texts)
        for function, path in list(files_to_link(sources.name, parsed.declarations, sources.texts)):
            if len(linked) < MOST_LIBRARIES and not sources.reaches_main_file(path, text := read_source(path)):
                linked[function] = path
                sources.add(path, text)
        self._borrowed |= sources.texts.keys() - own
        return len(sources.texts) > len(own)

    def _mend_headers(self, tree: Tree) -> bool:
        missing = {match[1] for each in tree.problems if (match := _MISSING.match(each.message))}
        missing -= set(self.sources.stand_ins)
        clashes = {tree.word_at(each.span) for each in tree.problems if _redefines(each, tree)}
        clashes = (clashes & prelude_words()) - self._redefined
        self.sources.stand_ins |= dict.fromkeys(sorted(missing), "")
        self._redefined |= clashes
        pasted = (match[2] for each in tree.problems if (match := _UNDEFINED.match(each.message)))
        aliased = (f"{match[2]}::{match[1]}" for each in tree.problems if (match := _NO_MEMBER.match(each.message)))
        parts = parts_for(" ".join([*pasted, *aliased])) - self.sources.parts
        self.sources.parts |= parts
        return bool(missing or clashes or parts)

    def _mend_names(self, tree: Tree, problems: Sequence[Problem]) -> bool:
        undefined: dict[str, Problem] = {}
        for problem in problems:
            for name in self._undefined(problem, tree):
                undefined.setdefault(name, problem)
        wanted = [*undefined, *(match["name"] for each in problems if (match := _NOT_IN_SCOPE.match(each.message)))]
        if wanted and (self._read_conditionals().reach(wanted, is_cuda=True) or self._add_libraries(wanted)):
            return True
        before, namespaces = dict(self.supplies.by_name), set(self._namespaces)
        for problem in problems[:MOST_NAMES]:
            self._mend_library_name(problem, tree)
        if self.supplies.by_name != before:  # what was declared with those types will be back
            undefined = {name: each for name, each in undefined.items() if each.message.startswith("unknown type")}
        for name, problem in list(undefined.items())[: MOST_NAMES - len(before)]:
            usage = self._usage(problem.span.file)
            is_type = problem.message == f"unknown type name '{name}'" and not usage.declaration_role(name)
            followers = {usage[at + 1] + usage[at + 2] for at in usage.places.get(name, ())}
            is_scope_or_template = any(re.match("::" if name.isupper() else "::|<\\w", each) for each in followers)
            if name not in self.supplies.by_name and not _TOOLKIT.fullmatch(name) and not is_scope_or_template:
                self.supplies.add(name, usage, Role.TYPE if is_type else None)
        for problem in problems:
            for name in _NOT_CONSTANT.findall(" ".join(problem.notes)):
                if name in before and before[name].role is Role.VALUE and not before[name].is_size:
                    self.supplies.add(name, self._usage(problem.span.file), is_size=True)
        return self.supplies.by_name != before or self._namespaces != namespaces

    def _mend_library_name(self, problem: Problem, tree: Tree) -> None:
        if problem.message == "expected namespace name":
            self._namespaces.update(re.findall(r"using\s+namespace\s+(\w+)\s*;", tree.excerpt(_line_of(problem.span))))
        elif match := _NOT_IN_SCOPE.match(problem.message) or _UNDECLARED_SCOPE.match(problem.message):
            usage, name = self._usage(problem.span.file), match["name"]
            namespace = match.groupdict().get("namespace") or ""
            if match.re is _NOT_IN_SCOPE or any(usage[at + 1] == usage[at + 2] == ":" for at in usage.uses(name)):
                found = library_types(name, problem.span.line, namespace, usage)
                self.supplies.by_name |= {key: each for key, each in found.items() if key not in self.supplies.by_name}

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
        return self._own_macros() | prelude_words()

    def _own_macros(self) -> set[str]:
        stated = (re.split(r"\W", each)[0] for each in self._options.defines)
        return {*(name for text in self.sources.texts.values() for name in _macros_in(text)), *stated}

    def _add_libraries(self, names: Collection[str]) -> bool:
        """As many as it takes, since each pass is dear."""
        sources, before = self.sources, len(self.libraries)
        wanted = dict[str, int | None].fromkeys(names)
        while wanted and len(self.libraries) < MOST_LIBRARIES:
            path = repository_of(sources.name).definitions(wanted, sources.name, sources.texts, is_cuda=True)
            if not path or sources.reaches_main_file(path, text := library_text(path, sources.name)):
                break
            known = set(sources.texts)
            sources.add(path, text)
            self._borrowed |= sources.texts.keys() - known
            self.libraries = in_order_of_need([*self.libraries, path])
            added = (Summary(text) for each, text in sources.texts.items() if each not in known)
            given = {name for each in added for name in each.defined | each.variables}
            wanted = {name: None for name in wanted if name not in given}
        return len(self.libraries) > before

    def _read_usage(self, file: str) -> Usage:
        """A header comes with the checked file, which may be the one to use what the header declares."""
        tokens = self._tokens(file)
        places = [each.span.line for each in tokens]
        if file != self.sources.name:
            tokens = [*tokens, *(own := self._tokens(self.sources.name))]
            places += [_LAST_LINE + each.span.line for each in own]
        types = (*_VECTORS, "uint", "size_t", "half", "half2")
        return Usage([each.text for each in tokens], places, types)

    def _read_tokens(self, file: str) -> list[Token]:
        return [token for line in lines(Source(file, self.sources.texts.get(file, ""))) for token in _code(line)]


@remembered
def _macros_in(text: str) -> list[str]:
    return re.findall(r"#[ \t]*define[ \t]+(\w+)", text)


def _redefines(problem: Problem, tree: Tree) -> bool:
    """After an undefined macro, a function's result type passes for the name that is declared."""
    if problem.earlier_file and not problem.earlier_file.startswith(PRELUDE_FOLDER):
        return False  # another name for both would not part them
    rest = problem.span._replace(end_column=1 << 12)
    return "redefinition" in problem.message and not re.match(r"\w+[\s*&]+\w+\s*\(", tree.excerpt(rest))


def _calls_host_code(problem: Problem) -> bool:
    return any(re.search(r"(call|reference) to __host__ function", each) for each in (problem.message, *problem.notes))


def _hides_an_operator(problem: Problem, tree: Tree) -> bool:
    """An undefined macro before one may mark it for the device, and no kernel that calls it has its name."""
    is_macro = re.fullmatch(r"unknown type name '[A-Z][A-Z\d_]+'", problem.message)
    return bool(is_macro and _AFTER_A_MARK.match(tree.excerpt(problem.span._replace(end_column=1 << 12))))


def _line_of(span: Span) -> Span:
    return span._replace(column=1, end_line=span.line, end_column=1 << 12)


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
