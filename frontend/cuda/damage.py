"""Finds the code that clang may have misread.

Clang recovers from an error by dropping statements or guessing types, often with no word at the place of use. So a
declaration is distrusted if it holds an error, or mentions a name whose own declaration is broken.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from lanelint.frontend.cuda.context import PRELUDE_FOLDER
from lanelint.frontend.source.text import without_comments
from lanelint.frontend.syntax.clang import Node, Problem, Tree
from lanelint.model.dataflow import reachable
from lanelint.model.spans import SourceError, Span

_NAME = re.compile(r"(\.|->|::)?\s*\b(?<!\d\.)([A-Za-z_]\w*)")
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:.*\\\n)*.*)", re.MULTILINE)
_MISSING = re.compile(r"undeclared|unknown|no \w+ named|incomplete|^expected|not found")
_LINE_END = 1 << 12
_DATA = ("FIELD_DECL", "VAR_DECL", "PARM_DECL", "ENUM_CONSTANT_DECL")
_ALIASES = ("TYPEDEF_DECL", "TYPE_ALIAS_DECL")
_MENTIONS = ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "TYPE_REF")
_FUNCTIONS = ("FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD", "CONSTRUCTOR")
_TYPES = ("STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE")
_CLASSES = (*_TYPES, "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION")
_QUALIFIER = re.compile(r"\b[A-Za-z_]\w*(<[^<>;]*>)?$")
_LONGEST_QUALIFIER = 200
_CONSTANT_BASE = re.compile(r"(public\s+)?(::)?(cuda::)?std::(true_type|false_type|bool_constant|integral_constant)\b")


class Damaged(SourceError):
    """A declaration that clang may have misread. A patch of the source may help."""


def explained(problem: Problem) -> str:
    """With a remedy only where something is missing."""
    if not _MISSING.search(problem.message):
        return problem.message
    is_toolkits = re.search(r"'(__\w+|cooperative_groups|cub|cuda|thrust|nvcuda::wmma)'", problem.message)
    return (
        f"{problem.message}; {'lanelint does not model it' if is_toolkits else 'a header or a -D flag may be missing'}"
    )


class Damage:
    def __init__(self, tree: Tree, declarations: Sequence[Node]) -> None:
        self._tree = tree
        self._declarations = declarations
        self._sound: set[Node] = set()
        self._spoilt: dict[Node, Problem] = {}  # the declarations in `_broken`
        self._resolved: dict[Node, set[tuple[str, int, int]]] = {}
        self._words: dict[str, list[str]] = {}
        self._called: dict[str, list[str]] = {}
        self._behind_macros: dict[str, list[tuple[str, str]]] = {}
        self._problems: dict[str, list[Problem]] = defaultdict(list)  # by file, in order
        self.problems = sorted(map(_in_the_program, tree.problems), key=lambda each: each.span)
        for problem in self.problems:
            self._problems[problem.span.file].append(problem)

    @cached_property
    def _broken(self) -> dict[str, list[tuple[Node | None, bool, Problem]]]:
        """By name. Each comes with its class, if it is a member, and whether it is a function."""
        broken: dict[str, list[tuple[Node | None, bool, Problem]]] = defaultdict(list)
        for node in (each for each in self._declarations if each.file in self._problems or each.is_invalid):
            # An error in a function's body is found when the function is called.
            if node.is_invalid or node.kind not in (*_FUNCTIONS, *_TYPES, "NAMESPACE"):
                # An invalid declaration ends where clang gave up, which may be before the error.
                problem = next(
                    self._problems_in(node.span._replace(end_column=_LINE_END) if node.is_invalid else node.span), None
                )
                if node.name and (problem or node.is_invalid):
                    self._spoilt[node] = problem or Problem(f"`{node.name}` cannot be read", node.name_span)
                    owner = node.parent if node.parent and node.parent.kind in _TYPES else None
                    broken[node.name].append((owner, node.kind in _FUNCTIONS, self._spoilt[node]))
        return broken

    @cached_property
    def macros(self) -> dict[str, str]:
        bodies: dict[str, str] = defaultdict(str)
        for text in self._tree.texts.values():
            for match in _DEFINE.finditer(text):
                bodies[match[1]] += f" {match[2]}"
        return bodies

    def _problems_in(self, span: Span) -> Iterator[Problem]:
        problems = self._problems.get(span.file, [])
        for at in range(bisect_left(problems, span[1:3], key=lambda each: each.span[1:3]), len(problems)):
            if problems[at].span[1:3] > span[3:]:
                return
            yield problems[at]

    def _problems_of(self, declaration: Node) -> Iterator[Problem]:
        yield from self._problems_in(declaration.span)
        yield from (problem for _, problem in self._mentions(declaration))

    def _mentions(self, declaration: Node) -> Iterator[tuple[re.Match[str], Problem]]:
        """Each word that is a broken name, or a macro that leads to one."""
        text = without_comments(self._tree.excerpt(declaration.span)) if self._broken else ""
        found: dict[tuple[str, ...], Problem | None] = {}
        for match in _NAME.finditer(text):
            if match[2] not in self._broken and match[2] not in self.macros:
                continue
            selector = _qualifier(text, match.start()) if match[1] == "::" else match[1]
            if (key := (selector, match[2])) not in found:
                uses = [key, *self._broken_behind(match[2])] if match[2] in self.macros else [key]
                problems = (self._problem_behind(name, selector, declaration, text) for selector, name in uses)
                found[key] = next(filter(None, problems), None)
            problem = found[key]
            if problem and (match[2], *_place(match, declaration)) not in self._sound_words_in(declaration):
                yield match, problem

    def _sound_words_in(self, declaration: Node) -> set[tuple[str, int, int]]:
        """The words that clang has resolved to a sound declaration, which only shares a broken one's name."""
        if declaration not in self._resolved:
            found = self._resolved[declaration] = set()
            for node in declaration.walk():
                target = node.referenced if node.kind in _MENTIONS else node
                if target and not (target.is_invalid or target in self._spoilt) and self._stands_alone(target):
                    place = node.span if node.kind == "TYPE_REF" else node.name_span
                    found.add((target.name, place.line, place.column))
        return self._resolved[declaration]

    def _stands_alone(self, target: Node) -> bool:
        """A broken function might have been the better overload, unless it only repeats one with other parameters."""
        if target.kind not in _FUNCTIONS:
            return target.kind in (*_DATA, *_ALIASES)
        rivals = (each for each in self._spoilt if each.name == target.name and _may_overload(each, target))
        return all(
            self._spoilt[each].message.startswith("redefinition") and each.type.spelling != target.type.spelling
            for each in rivals
        )

    def _broken_behind(self, macro: str) -> list[tuple[str, str]]:
        """The broken names that it leads to, each with what selects it."""
        if macro not in self._behind_macros:
            bodies = (self.macros.get(each, "") for each in sorted(reachable([macro], self.words_of_macro)))
            names = _NAME.findall(without_comments(" ".join(bodies)))
            self._behind_macros[macro] = [each for each in dict.fromkeys(names) if each[1] in self._broken]
        return self._behind_macros[macro]

    def _problem_behind(self, name: str, selector: str | None, user: Node, text: str) -> Problem | None:
        for owner, is_function, problem in self._broken.get(name, ()) if name != user.name else ():
            # Outside any class, a member is always selected.
            is_meant = selector or owner is None or _is_in_class(user)
            if owner and selector and not self._may_name(selector, owner):
                continue
            if is_meant and (selector or not is_function or not _declares(text, name)):
                return problem
        return None

    def _may_name(self, selector: str, owner: Node) -> bool:
        """Many classes have a `value` or a `type`. One that is named has only its own, and those of its bases."""
        words = re.findall(r"\w+", selector)
        declared = self._by_name.get(words[0], ()) if words else ()
        if not declared or any(each.kind not in _CLASSES or self._has_open_base(each) for each in declared):
            return True
        return owner.name in reachable(words, self.words_of)

    def _has_open_base(self, class_: Node) -> bool:
        """Whether it may derive from what a template's argument names."""
        bases = (each for each in class_.children if each.kind == "CXX_BASE_SPECIFIER")
        return any(not _CONSTANT_BASE.match(self._tree.excerpt(each.span)) for each in bases)

    def broken_mentions(self, function: Node) -> Iterator[Problem]:
        """The problems of other declarations, placed where this function names them."""
        for match, problem in self._mentions(function):
            place, unreadable = _place(match, function), f"`{match[2]}` cannot be read"
            message = unreadable if problem.message == unreadable else f"{unreadable}: {problem.message}"
            yield Problem(message, Span(function.span.file, *place, *place))

    def words_of_macro(self, name: str) -> list[str]:
        return re.findall(r"\w+", self.macros.get(name, ""))

    def called_by(self, name: str) -> list[str]:
        """The functions that the declarations and macros of this name seem to call."""
        if name not in self._called:
            self._called[name] = list(dict.fromkeys(re.findall(r"\b(\w+)\s*[(<]", self._text_of(name))))
        return self._called[name]

    def declarations_of(self, name: str) -> Sequence[Node]:
        return self._by_name.get(name, ())

    def excerpt(self, declaration: Node) -> str:
        return self._tree.excerpt(declaration.span)

    def _text_of(self, name: str) -> str:
        texts = [self._tree.excerpt(each.span) for each in self._by_name.get(name, ())]
        return without_comments("\n".join([*texts, self.macros.get(name, "")]))

    def words_of(self, name: str) -> list[str]:
        """Those in every declaration and macro of this name."""
        if name not in self._words:
            self._words[name] = list(dict.fromkeys(re.findall(r"\w+", self._text_of(name))))
        return self._words[name]

    def specializes(self, template: str, class_name: str) -> bool:
        return any(
            re.search(rf"\b{re.escape(class_name)}\b", each.printed()) for each in self._by_name.get(template, ())
        )

    @cached_property
    def _by_name(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = defaultdict(list)
        for node in self._declarations:
            found[node.name] += [node] * (node.kind != "NAMESPACE")
        return found

    def error_in(self, declaration: Node) -> SourceError | None:
        if not self._problems or declaration in self._sound:
            return None
        if problem := next(self._problems_of(declaration), None):
            return Damaged(explained(problem), problem.span)
        self._sound.add(declaration)
        return None

    def check(self, declaration: Node) -> None:
        if error := self.error_in(declaration):
            raise error

    def in_device_code(self) -> list[Problem]:
        """The errors that bear on some function that may run on the device."""
        found: dict[Problem, None] = {}
        for node in self._declarations if self._problems else ():
            is_suspect = node.kind in _FUNCTIONS or (node.kind == "VAR_DECL" and node.is_invalid)
            if is_suspect and (node.has("global") or node.has("device")):
                found |= dict.fromkeys(self._problems_of(node))
        # A kernel whose header cannot be parsed has no declaration, but shows in the text before the error.
        for problem in self._tree.problems:
            lines = problem.span._replace(line=max(problem.span.line - 8, 1), column=1, end_column=_LINE_END)
            if re.search(
                r"\b(__global__|KERNEL)\b[^{};]*(\{|$)\Z", without_comments(self._tree.excerpt(lines)).rstrip()
            ):
                found[problem] = None
        return list(found)


def _may_overload(broken: Node, function: Node) -> bool:
    """Methods compete only with methods. Their classes are not compared, since one may derive from the other."""
    if broken.kind == "FIELD_DECL":
        return False
    return _is_in_class(broken) == _is_in_class(function)


def _place(word: re.Match[str], declaration: Node) -> tuple[int, int]:
    """The line and column of a name in the declaration's text."""
    start, before = declaration.span, word.string[: word.start(2)].split("\n")
    return start.line + len(before) - 1, len(before[-1]) + (1 if before[1:] else start.column)


def _qualifier(text: str, end: int) -> str:
    """What stands before the `::` at `end`, with its template arguments."""
    match = _QUALIFIER.search(text, max(end - _LONGEST_QUALIFIER, 0), end)
    return match[0] if match else "::"


def _in_the_program(problem: Problem) -> Problem:
    """An error in one of the prelude's templates belongs to the code that asked for it."""
    places = (each for each in (problem.span, *problem.causes) if not each.file.startswith(PRELUDE_FOLDER))
    return problem._replace(span=next(places, problem.span))


def _declares(text: str, name: str) -> bool:
    """A variable of a function's own hides whatever else has the name."""
    return bool(re.search(rf"\b(?!return|else)\w+[\s*&]+{name}\s*[=;,)\[]", text)) and not re.search(
        rf"\b{name}\s*[(<]", text
    )


def _is_in_class(node: Node) -> bool:
    scope = node.parent
    while scope and scope.kind not in (*_CLASSES, "TRANSLATION_UNIT"):
        scope = scope.parent
    return bool(scope and scope.kind != "TRANSLATION_UNIT")
