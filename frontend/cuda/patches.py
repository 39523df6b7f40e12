"""Rewrites what clang cannot read as uses of unknown types and functions, until it reads the rest without an error.

Clang drops a broken statement silently, so only a function with no error left is ever lowered. A patch first replaces
the name that is at fault. If the error stays, it grows to the whole value, the statement, and the statements around it.
It keeps the length of what it replaces, so that everything else keeps its place.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from string import ascii_letters, digits

from tree_sitter import Node as Part

from lanelint.frontend.cuda import patch_sites as sites
from lanelint.frontend.cuda.context import PRELUDE_FOLDER, SUPPLIED_FILE, UNKNOWN_FILE
from lanelint.frontend.cuda.damage import Damage, explained
from lanelint.frontend.cuda.hidden import Hidden
from lanelint.frontend.cuda.instances import parameters_of
from lanelint.frontend.cuda.parsing import Parsed
from lanelint.frontend.cuda.patch_sites import Layout, Role
from lanelint.frontend.cuda.unreadable import Note, Notes
from lanelint.frontend.lowering.unread import Use
from lanelint.frontend.source.text import only_directives, without_comments
from lanelint.frontend.syntax.clang import Node, Problem, Tree
from lanelint.model.dataflow import reachable
from lanelint.model.spans import Span

_MOST_ROUNDS = 12
_UNKNOWN_NAME = re.compile(
    r"use of undeclared identifier|unknown type name|no (template|type) named|no member named '\w+' in (the global )?"
    r"namespace|expected class name|unknown template name|variable has incomplete type|'\w+' is not a class, namespace"
)
_NO_OVERLOAD = re.compile(r"no matching function for call to|call to '\w+' is ambiguous")
_MEMBER = re.compile(r"no member named '(\w+)' in '(const )?__lane_unknown'")
_MEMBER_TYPE = re.compile(r"no type named '(\w+)' in '__lane_unknown'")
_DEPENDENT_TYPE = re.compile(r"type-parameter-\d+-\d+::(\w+)")
# These say that the source or its template arguments are wrong, not that something is missing.
_BEYOND_HELP = re.compile(r"static assertion failed|.*past the limit")
_SYNTAX = re.compile(r"expected (?!namespace name|class name)|extraneous")
_TYPE = "__lane_unknown"


@dataclass(frozen=True)
class _Patch:
    start: int
    end: int
    line: int
    definition: str  # of the macro that takes its place, with `@` for the unknown function
    note: Note

    def holds(self, other: _Patch) -> bool:
        return self.start <= other.start and other.end <= self.end


class Patched:
    """The sources after some rounds of patches."""

    def __init__(self, parsed: Parsed, earlier: Patched | None = None, round_: _Round | None = None) -> None:
        self.parsed = parsed
        self.original: Tree = earlier.original if earlier else parsed.tree
        self.layouts: dict[str, Layout] = earlier.layouts if earlier else {}
        self.rounds: int = earlier.rounds + 1 if earlier else 0
        self.patches: dict[str, list[_Patch]] = round_.patches if round_ else {}
        self.members: dict[str, Role] = round_.members if round_ else {}  # of the unknown type

    def layout(self, file: str) -> Layout:
        if file not in self.layouts:
            skipped = self.original.skipped_lines(file)
            self.layouts[file] = Layout(self.original.texts[file], skipped, self.parsed.damage.macros)
        return self.layouts[file]

    @cached_property
    def beyond_help(self) -> set[tuple[str, int, int]]:
        return {each.span[:3] for each in self.original.problems if _BEYOND_HELP.match(each.message)}

    @cached_property
    def hidden(self) -> Hidden:
        return Hidden(self.parsed.tree)

    @cached_property
    def notes(self) -> Notes:
        patches = [(file, each) for file, own in self.patches.items() for each in own]
        return Notes([each.note for _, each in patches], {(file, each.line): each.note for file, each in patches[::-1]})

    @cached_property
    def further(self) -> Patched | None:
        """None if no patch can do any more."""
        round_ = _Round(self)
        if self.rounds == _MOST_ROUNDS or not round_.run():
            return None
        try:
            return Patched(Parsed(self.original.with_texts(round_.texts()), helpers=self.parsed.helpers), self, round_)
        except OSError:
            return None


class _Round:
    def __init__(self, before: Patched) -> None:
        self._before = before
        self._damage: Damage = before.parsed.damage
        self._functions = [each for each in before.parsed.declarations if each.is_function and each.body]
        self._by_file: dict[str, list[Node]] = defaultdict(list)
        for each in self._functions:
            self._by_file[each.span.file].append(each)
        self.patches = {file: list(each) for file, each in before.patches.items()}
        self.members = dict(before.members)

    def run(self) -> bool:
        """One error often follows from another, so those wait that a patch of a name may settle."""
        if self._add_member_types():
            return True
        by_function: dict[Node | None, list[Problem]] = defaultdict(list)
        for problem in {each[:2]: each for each in self._damage.problems}.values():  # once for all instances
            if problem.span.file in self._before.original.texts and not problem.span.file.startswith(PRELUDE_FOLDER):
                by_function[self._function_at(problem.span)].append(problem)
        types = [each for each in by_function.pop(None, []) if self._patch_name(each, None)]
        for function in filter(_may_run_on_device, self._functions):
            problems = by_function.get(function, [])
            if any(each.span[:3] in self._before.beyond_help for each in problems):
                continue
            names = [each for each in problems if self._add_member(each) or self._patch_name(each, function)]
            if not (types or names):
                for problem in problems or self._damage.broken_mentions(function):
                    self._patch_around(problem, function)
        lacks_type = not self._before.rounds and any(_TYPE in each.message for each in self._damage.problems)
        return lacks_type or (self.patches, self.members) != (self._before.patches, self._before.members)

    def _function_at(self, span: Span) -> Node | None:
        return next((each for each in self._by_file[span.file] if each.body and _holds(each.body.span, span)), None)

    def _part(self, problem: Problem) -> tuple[Layout, Part]:
        layout = self._before.layout(problem.span.file)
        return layout, layout.part_at(layout.offset(problem.span))

    def _earlier(self, file: str, start: int, end: int) -> list[_Patch]:
        return [each for each in self._before.patches.get(file, ()) if each.start < end and start < each.end]

    def _add_member_types(self) -> bool:
        """Of one that a kernel's signature asks for, clang says only that no overload fits."""
        texts = (text for each in self._damage.problems for text in (each.message, *each.notes))
        names = [name for each in texts for name in _MEMBER_TYPE.findall(each)]
        if any(each.message.startswith("address of overloaded function") for each in self._damage.problems):
            parameters = (each for kernel in self._before.parsed.kernels for each in parameters_of(kernel))
            names += (name for each in parameters for name in _DEPENDENT_TYPE.findall(each.type.spelling))
        news = [each for each in names if each not in self.members]
        self.members |= dict.fromkeys(news, Role.TYPE)
        return bool(news)

    def _add_member(self, problem: Problem) -> bool:
        match, (layout, word) = _MEMBER.match(problem.message), self._part(problem)
        if not match or word.type != "field_identifier" or match[1] in self._before.members:
            return False
        self.members.setdefault(match[1], Role.FUNCTION if layout.next_sign(word) == "(" else Role.VALUE)
        return True

    def _patch_name(self, problem: Problem, function: Node | None) -> bool:
        has_no_overload = _NO_OVERLOAD.match(problem.message)
        if not (has_no_overload or _UNKNOWN_NAME.match(problem.message) or _MEMBER.match(problem.message)):
            return False
        layout, word = self._part(problem)
        name = sites.whole_name(word)
        if name is None or layout.is_declared_before(word) or (function is None and sites.function_body(name)):
            return False
        text, role = re.sub(r"^typename\s|\s+|<.*>", "", layout.text(name), flags=re.DOTALL), layout.role(name)
        if problem.span.file in self._before.patches and any(
            each.start <= word.start_byte < each.end for each in self._before.patches[problem.span.file]
        ):
            return False
        # An error inside a macro is placed at the macro's name.
        if text in self._damage.macros or (function is None and role is not Role.TYPE):
            return False
        if any(sites.is_inert(each) and each.type.startswith(("using", "namespace")) for each in sites.around(name)):
            return False
        definition = {Role.TYPE: _TYPE, Role.FUNCTION: "@", Role.VALUE: "@()"}[role]
        note = Note(_missing(text), text, Use.OPERATOR if role is Role.VALUE else Use.VALUE)
        if has_no_overload:  # its arguments are still evaluated, and what it would have called may synchronise
            calls = reachable([text.rpartition("::")[2]], self._damage.called_by)
            note = note._replace(cause=explained(problem), words=" ".join(sorted(calls)))
        return self._add(problem.span.file, name, name.end_byte, definition, note)

    def _patch_around(self, problem: Problem, function: Node) -> None:
        layout, word = self._part(problem)
        file = problem.span.file
        at_fault = self._earlier(file, word.start_byte, word.end_byte)
        for part in sites.replaceable(word):
            start, end = part.start_byte, sites.end_of(part)
            inner = self._earlier(file, start, end)
            if _SYNTAX.match(problem.message) and not inner:
                return
            if any(each.start <= start and end <= each.end and each.definition not in _NAMES for each in at_fault):
                continue
            cause = inner[0].note.cause if inner else explained(problem)
            if self._add(file, part, end, *self._stand_in(layout, part, end, cause, function)):
                return

    def _stand_in(self, layout: Layout, part: Part, end: int, cause: str, function: Node) -> tuple[str, Note]:
        declared = layout.declared_by(part)
        if sites.is_inert(part):
            return "".join(f"using {each} = {_TYPE}; " for each in declared) + ";", Note(cause, "", Use.OPERATOR)
        code = without_comments(layout.code[part.start_byte : end])
        words = reachable(re.findall(r"(?<![.\w])\w+", code), self._damage.words_of_macro)
        visible = _variables_at(function, layout, part.start_byte)
        target, effects = sites.assigned_variable(part), list(sites.effects_in(part))
        is_plain = words.isdisjoint(self._damage.macros) and end == part.end_byte
        if target and is_plain and layout.text(target) in visible:
            return f"@({layout.text(target)});", Note(cause, "", Use.ASSIGNMENT)
        is_value = not sites.is_statement(part) and all(each.type == "call_expression" for each in effects)
        if is_value and is_plain and not effects:
            return "@()", Note(cause, "", Use.OPERATOR)
        # What only picks an element is not changed.
        outside = words if re.search(r"\+\+|--", code) or not is_plain else re.findall(r"\w+", _without_indices(code))
        mentioned = [each for each in visible if each in outside] + ["*this"] * _has_object(function)
        calls = reachable(re.findall(r"(\w+)\s*[(<]", code), self._damage.called_by)
        jumps = words & {"return", "break", "continue", "goto"}
        note = Note(cause, " ".join(sorted(calls | jumps)), Use.VALUE if is_value else Use.EFFECT)
        call = f"@({', '.join(mentioned)})"
        if not sites.is_statement(part):
            return call, note
        if declared:
            return (
                f"{_TYPE} {declared[0]} = {call}{''.join(f', {each} = {declared[0]}' for each in declared[1:])};",
                note,
            )
        return f"{call};", note

    def _add(self, file: str, part: Part, end: int, definition: str, note: Note) -> bool:
        """False if there is no room for the name of a macro."""
        patch = _Patch(part.start_byte, end, part.start_point.row + 1, definition, note)
        first_line = self._before.original.texts[file][patch.start : end].partition("\n")[0]
        if len(first_line) < len(_macro_name(sum(map(len, self.patches.values())))):
            return False
        own = self.patches.setdefault(file, [])
        if not any(each.holds(patch) and not (patch.holds(each) and each.definition in _NAMES) for each in own):
            own[:] = sorted([*(each for each in own if not patch.holds(each)), patch], key=lambda each: each.start)
        return True

    def texts(self) -> dict[str, str]:
        texts = dict(self._before.original.texts)
        patches = [(file, each) for file, own in self.patches.items() for each in own]
        lines = [f"#define __LANE_MEMBERS {' '.join(map(_member, self.members.items()))}", texts[UNKNOWN_FILE]]
        # The shortest names go to those with the least room.
        by_room = sorted(enumerate(patches), key=lambda each: each[1][1].end - each[1][1].start)
        for rank, (number, (file, patch)) in enumerate(by_room):
            name, function, text = _macro_name(rank), Notes.function_name(number), texts[file]
            lines.append(f"#define {name} {patch.definition.replace('@', function)}")
            lines.append(f"template <class... A> __host__ __device__ {_TYPE} {function}(A &&...);")
            texts[file] = (
                text[: patch.start]
                + name
                + only_directives(text[patch.start : patch.end])[len(name) :]
                + text[patch.end :]
            )
        texts[UNKNOWN_FILE] = "\n".join(lines)
        texts[SUPPLIED_FILE] = f'#include "{UNKNOWN_FILE}"\n{texts[SUPPLIED_FILE]}'
        return texts


_NAMES = (_TYPE, "@")  # the definitions of patches that leave the rest of their value in place


def _macro_name(number: int) -> str:
    signs = ascii_letters + digits
    return (_macro_name(number // len(signs) - 1) if number >= len(signs) else "$") + signs[number % len(signs)]


def _member(member: tuple[str, Role]) -> str:
    name, role = member
    if role is Role.TYPE:
        return f"using {name} = {_TYPE};"
    is_method = role is Role.FUNCTION
    return (
        f"template <class... A> {_TYPE} {name}(A &&...) const;" if is_method else f"static __device__ {_TYPE} {name};"
    )


def _without_indices(code: str) -> str:
    return re.sub(r"\[[^][=(]*\]", "", code)


def _missing(name: str) -> str:
    if re.match(r"__|(::)?(cooperative_groups|cg|cub|hipcub|cuda|thrust|nvcuda|std)::", name):
        return f"lanelint does not model `{name}`"
    return f"`{name}` is not defined; pass its header with -I or --include"


def _holds(outer: Span, inner: Span) -> bool:
    return outer.file == inner.file and outer[1:3] <= inner[1:3] < outer[3:]


def _may_run_on_device(function: Node) -> bool:
    return function.has("global") or function.has("device") or function.is_constexpr


def _has_object(function: Node) -> bool:
    is_member = function.parent is not None and function.parent.kind not in (
        "NAMESPACE",
        "TRANSLATION_UNIT",
        "LINKAGE_SPEC",
    )
    return is_member and not function.says("static_method")


def _variables_at(function: Node, layout: Layout, offset: int) -> list[str]:
    """The names of those in scope."""

    def declared(scope: Node) -> Iterator[Node]:
        for each in scope.children:
            if each.span.file != function.span.file or layout.offset(each.span) >= offset:
                continue
            end = layout.offset(each.span._replace(line=each.span.end_line, column=each.span.end_column))
            if end > offset or each.kind in ("DECL_STMT", "UNEXPOSED_DECL"):
                yield from declared(each)
            if end <= offset and each.kind in ("VAR_DECL", "PARM_DECL", "UNEXPOSED_DECL") and not each.is_invalid:
                yield each

    names = (each.name for each in declared(function) if "..." not in each.type.spelling)
    return list(dict.fromkeys(filter(str.isidentifier, names)))
