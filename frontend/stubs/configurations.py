"""Chooses sets of macro definitions that switch on the code which a file's conditionals leave out."""

from __future__ import annotations

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from lanelint.frontend.source.text import remembered, without_comments
from lanelint.frontend.stubs.formulas import evaluate, parse
from lanelint.frontend.stubs.sizes import suggested_sizes

Settings: TypeAlias = dict[str, int | None]  # None for a macro that stays undefined
Tests: TypeAlias = tuple[tuple[str, bool], ...]  # each condition on the way to a line, and what it must give
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)((?:.*\\\n)*.*)", re.MULTILINE)
_DEFINE = re.compile(r"(?:#[ \t]*(?:ifndef|if[ \t]*![ \t]*defined)[ \t(]*(\w+)\W*)?#[ \t]*define[ \t]+(\w+)")
_ONE_BY_DEFAULT = re.compile(r"#[ \t]*ifndef[ \t]+(\w+)\s*#[ \t]*define[ \t]+\1[ \t]+1[ \t]*$", re.MULTILINE)
# Such a macro says which compiler is at work, so --language and --target decide it.
_COMPILERS = re.compile(r"_\w+|(\w+_)?(HIP|ROCM|MUSA|CUDA|CUDART)(_VERSION|_ARCH)?|cl_\w+|CL_VERSION\w+")
# What stands in a kernel's place on an architecture that it does not support.
_REFUSAL = re.compile(r"\b(assert *\( *(false|0)\b.*\)|__trap *\( *\)) *;")
_BARRIERS = re.compile(r"(\s*(barrier|work_group_barrier|__syncthreads|__syncwarp)\s*\([^()]*\)\s*;)+\s*")
_CHOICE = re.compile(r"\(?\s*(\w+)\s*==\s*(\d{1,9})\s*\)?")
_LENGTH = re.compile(r"\[\s*([A-Za-z_]\w*)\s*\]\s*;")  # of an array, which is more than a switch
_SOME_LENGTH = 16
_COMPARISONS = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}  # fmt: skip


class Branch(NamedTuple):
    lines: range  # between its directives
    tests: Tests
    chooses: tuple[str, ...] = ()  # the macro, if this is among several branches for its values, with none for 0
    only_synchronizes: bool = False


def is_compilers(macro: str) -> bool:
    return bool(_COMPILERS.fullmatch(macro))


def branches(text: str) -> Iterator[Branch]:
    """The stretches of code under conditionals. `text` has its comments blanked."""
    stack: list[list[tuple[str, bool]]] = []
    line, counted, start = 1, 0, 1
    for match in _DIRECTIVE.finditer(text):
        keyword, test = match[1], match[2].replace("\\\n", " ").strip()
        if not re.fullmatch("(el)?if(n?def)?|else|endif", keyword):
            continue
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        if stack and line > start:
            yield Branch(range(start, line), tuple(each for level in stack for each in level))
        start = line + match[0].count("\n") + 1
        test = f"{'!' * keyword.endswith('ndef')}defined({test})" if keyword.endswith("def") else test
        if keyword.startswith("if"):
            stack.append([(test, True)])
        elif stack and keyword == "endif":
            stack.pop()
        elif stack:
            stack[-1] = [(each, False) for each, _ in stack[-1]] + [(test, True)] * (keyword != "else")


@remembered
def conditions_in(text: str) -> list[str]:
    """Those of `#if` and `#elif`."""
    directives = _DIRECTIVE.finditer(without_comments(text))
    return [match[2].replace("\\\n", " ") for match in directives if match[1] in ("if", "elif")]


@remembered
def error_guards(text: str) -> dict[int, Tests]:
    """By the line of each `#error` that is under some condition."""
    code = without_comments(text) if "error" in text else ""
    lines = [code.count("\n", 0, match.start()) + 1 for match in _DIRECTIVE.finditer(code) if match[1] == "error"]
    return {line: each.tests for each in (branches(code) if lines else ()) for line in lines if line in each.lines}


def _with_choices(found: list[Branch]) -> Iterator[Branch]:
    values: dict[str, set[int]] = defaultdict(set)
    for branch in found:
        test, truth = branch.tests[-1]
        if match := _CHOICE.fullmatch(test):
            values[match[1]].add(int(match[2]) * truth)  # an `#else` serves for 0
    for branch in found:
        match = _CHOICE.fullmatch(branch.tests[-1][0])
        is_choice = match and len(values[match[1]]) > 1 and 0 not in values[match[1]]
        yield branch._replace(chooses=(match[1],)) if match and is_choice else branch


def placeholders(texts: Collection[str]) -> set[str]:
    """The macros that are 1 unless the build defines them, and by which no conditional switches code on or off."""
    names = {name for text in texts for name in _ONE_BY_DEFAULT.findall(without_comments(text))}
    tests = (re.sub(r"defined\W*\w+|\w+\s*[<>]", "", test) for text in texts for test in conditions_in(text))
    return names.difference(*(re.findall(r"\w+", each) for each in tests))


def open_macros(text: str, texts: Iterable[str], fixed: Collection[str]) -> list[str]:
    """Those that the conditionals of `text` ask about, and that the build is free to define."""
    tests = (match[2] for match in _DIRECTIVE.finditer(without_comments(text)) if re.match("(el)?if", match[1]))
    names = dict.fromkeys(name for test in tests for name in re.findall(r"\b[A-Za-z]\w*", test) if name != "defined")
    taken = {*fixed, *(name for each in texts if names for _, name in _DEFINE.findall(without_comments(each)))}
    for guard in error_guards(text).values():
        deciding = [(test, truth) for test, truth in guard if taken.isdisjoint(re.findall(r"\w+", test))]
        if all(bool(evaluate(parse(test), lambda _: 0)) == truth for test, truth in deciding):  # they get stand-ins
            taken.update(name for test, _ in deciding for name in re.findall(r"\w+", test) if name != "defined")
    return [each for each in names if each not in taken and not is_compilers(each)]


def dormant_code(text: str, skipped: Collection[int], *, is_cuda: bool) -> list[Branch]:
    """The branches among the skipped lines that may hold a kernel's code. `#if 0` and a lone trap hold none."""
    text = without_comments(text) if skipped else ""
    code = _DIRECTIVE.sub(lambda match: "\n" * match[0].count("\n"), text)
    lines = _REFUSAL.sub("", code).split("\n")

    def is_on_device(branch: range) -> bool:
        start = next((at for at in range(branch.start - 2, -1, -1) if lines[at].startswith("}")), 0)
        return bool(re.search("__global__|__device__", "\n".join(lines[start : branch.stop - 1])))

    def only_synchronizes(branch: range) -> bool:
        return bool(_BARRIERS.fullmatch("\n".join(lines[branch.start - 1 : branch.stop - 1])))

    return [
        each._replace(only_synchronizes=only_synchronizes(each.lines))
        for each in _with_choices(list(branches(text)))
        if each.lines.start in skipped
        and not {("0", True), ("1", False)} & set(each.tests)
        and re.search(
            r"[\[(=]|return|break|continue|^\s*[A-Z_]+;",
            "\n".join(lines[each.lines.start - 1 : each.lines.stop - 1]),
            re.MULTILINE,
        )
        and (not is_cuda or is_on_device(each.lines))
    ]


def configurations(
    dormant: Sequence[Branch], texts: Iterable[str], fixed: Collection[str], most: int, base: Settings | None = None
) -> list[Settings]:
    """The longest branches are served first. A macro that the sources define is theirs, unless only as a default.

    Each configuration starts from `base`.
    """
    texts = list(map(without_comments, texts))
    defined = {name for text in texts for guard, name in _DEFINE.findall(text) if guard != name}
    wishes = _Wishes({*fixed, *defined}, {name for text in texts for name in _LENGTH.findall(text)})
    found: list[Settings] = []
    has_twin = False
    for branch in sorted(dormant, key=lambda each: (each.only_synchronizes, -len(each.lines))):
        wanted: Settings | None = dict(base or {})
        for test in sorted(branch.tests, key=lambda each: not each[1]):  # what must hold leaves the least choice
            wanted = None if wanted is None else _joined([wanted, wishes.settings(*test, wanted)])
        if wanted and any(each is not None for each in wanted.values()):
            homes = [each for each in found if _joined([each, wanted]) is not None]
            if homes and branch.only_synchronizes and not has_twin and len(found) < most:
                found, has_twin = [*found, homes[0] | wanted], True  # what that turns on must do without them too
            elif homes:
                homes[-1 if branch.only_synchronizes else 0] |= wanted
            elif len(found) < most:
                found.append(wanted)
    return found


def _joined(parts: Iterable[Mapping[str, int | None] | None]) -> Settings | None:
    """None if they disagree, or one cannot be met."""
    whole: Settings = {}
    for part in parts:
        if part is None or any(whole.setdefault(name, value) != value for name, value in part.items()):
            return None
    return whole


class _Wishes:
    def __init__(self, taken: Collection[str], lengths: Collection[str]) -> None:
        self._taken = taken
        self._lengths = lengths
        self._chosen: Settings = {}

    def settings(self, test: str, truth: bool, chosen: Settings) -> Settings | None:
        """What the free macros should be. A part that none of them decides is hoped to come out right."""
        self._chosen = chosen
        node = parse(test)
        return {} if node is None else self._for(node, truth)

    def _is_free(self, name: str) -> bool:
        return name not in self._taken and not is_compilers(name)

    def _for(self, node: ast.expr, truth: bool) -> Settings | None:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self._for(operand, not truth)
            case ast.BoolOp(kind, operands):
                parts = [self._for(each, truth) for each in operands]
                return _joined(parts) if isinstance(kind, ast.And) == truth else next(filter(None, parts), {})
            case ast.Name(name) | ast.Call(ast.Name("defined"), [ast.Name(name)]) if self._is_free(name):
                when_set = (suggested_sizes(name) or (_SOME_LENGTH,))[0] if name in self._lengths else 1
                return {name: when_set if truth else None}
            case ast.Compare(ast.Name(name), [sign], [ast.Constant(int(bound))]) if self._is_free(name):
                holds = _COMPARISONS.get(type(sign), operator.eq)
                if (known := self._chosen.get(name)) is not None:
                    return {} if holds(known, bound) == truth else None
                likely = () if isinstance(sign, ast.Eq | ast.NotEq) else suggested_sizes(name) or ()
                values = (
                    each for each in (*likely[:1], bound, 2 * bound, bound // 2, 1, 0) if holds(each, bound) == truth
                )
                return None if (value := next(values, None)) is None else {name: value}
        return {}
