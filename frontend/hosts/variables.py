"""What is known of host variables at a place in host code, as C++ that is valid outside the function.

A value that is not known becomes a symbol, which is the same wherever that value is meant.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from lanelint.frontend.hosts.words import Function, Parameter, Words, join

SYMBOL = re.compile(r"\b__lane_value_\d+\b")
_DEEPEST_CALLS = 4
_DEEPEST_VARIABLES = 12
_MOST_CALLERS = 12
_MOST_WORK = 150_000  # words; past it, variables are unknown
_LONGEST_VALUE = 1500
_CHANGES = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", "++", "--")
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_NOT_TYPES = ("return", "else", "case", "do", "goto", "throw", "delete", "new", "sizeof")
_LEAVES = re.compile(r"return|throw|continue|break|(\w*_)?(exit|abort)", re.IGNORECASE)
_ASSERTS = re.compile(r"\w*(?:assert|check|assume)(?:_msg|_(eq|ne|lt|le|gt|ge))?", re.IGNORECASE)


class Caller(NamedTuple):
    """One way in which a function is reached."""

    values: Mapping[str, str] = {}  # of its parameters, and those of its template
    conditions: tuple[str, ...] = ()
    holes: Mapping[str, Parameter] = {}  # template parameters that nobody fills, by the names that stand for them


def hole(name: str) -> str:
    return f"__lane_hole_{name}"


def _symbol(at: int) -> str:
    return f"__lane_value_{at}"


def axes(value: str) -> list[str]:
    """The three extents of a `dim3`, apart where that can be, so that an unknown one spoils no other."""
    words = Words(value)
    if words[1] == "dim3" and words.partner.get(2) == len(words.words) - 3 and len(parts := words.inside(2)) > 1:
        return [*map(words.text, parts), "1"][:3]
    if SYMBOL.search(value) and "dim3" not in value:
        return [value, "1", "1"] if not SYMBOL.fullmatch(value) else [value, value, value]
    return [f"dim3({value}).{axis}" for axis in "xyz"]


class Host:
    def __init__(self, words: Words) -> None:
        self._words = words
        self._work = 0
        self._events = cache(self._find_events)
        self._callers: dict[tuple[int, int], list[Caller]] = {}

    def callers(self, at: int, depth: int = 0) -> list[Caller]:
        function = self._words.function_at(at)
        if function is None:
            return [Caller()]
        if (key := (function.at, depth)) not in self._callers:
            calls = self._calls(function, depth) if depth < _DEEPEST_CALLS else iter(())
            distinct = {repr(each): each for each in islice(calls, 2 * _MOST_CALLERS)}
            self._callers[key] = list(distinct.values())[:_MOST_CALLERS] or [self._bound(function, [], [], Caller())]
        return self._callers[key]

    def _calls(self, function: Function, depth: int) -> Iterator[Caller]:
        words = self._words
        namesakes = [each for each in words.functions if each.name == function.name]
        for at in words.places[function.name]:
            if at in function.body or any(at == each.at for each in namesakes):
                continue
            bracket = words.after_angles(at + 1) or at + 1
            templates = words.inside(at + 1) if bracket > at + 1 else []
            arguments = words.inside(bracket) if words[bracket] == "(" and words.function_at(at) else []
            if not (templates or arguments) or (len(namesakes) > 1 and len(arguments) != len(function.parameters)):
                continue
            for caller in self.callers(at, depth + 1):
                values = ([self.value(each, caller) for each in parts] for parts in (templates, arguments))
                known = caller._replace(conditions=(*caller.conditions, *self.conditions(at, caller)))
                yield self._bound(function, next(values), next(values), known)

    def _bound(self, function: Function, templates: list[str], arguments: list[str], caller: Caller) -> Caller:
        values, holes = {}, dict(caller.holes)
        for position, parameter in enumerate(function.template_parameters):
            if position < len(templates) and not SYMBOL.search(templates[position]):
                values[parameter.name] = templates[position]
            elif parameter.default and position >= len(templates):
                values[parameter.name] = self.value(parameter.default, Caller(values))
            else:
                values[parameter.name], holes[hole(parameter.name)] = hole(parameter.name), parameter
        for position, parameter in enumerate(function.parameters[: len(arguments)]):
            is_pack = parameter.type.endswith("...")
            values[parameter.name] = (
                ", ".join(arguments[position:]) if is_pack else _typed(arguments[position], parameter.type)
            )
        return Caller(values, caller.conditions, holes)

    def value(self, part: range, caller: Caller, depth: int = 0) -> str:
        self._work += len(part)
        if self._work > _MOST_WORK and depth:
            return _symbol(part.start)
        words, pieces, at = self._words, [], part.start
        while at < part.stop:
            word, at = words[at], at + 1
            if word.isidentifier() and words[at - 2] not in (".", "->", "::"):
                word = self._variable(at - 1, caller, depth)
                if word.startswith("dim3(") and words[at] == "." and words[at + 1] in ("x", "y", "z"):
                    word, at = _typed(axes(word)["xyz".index(words[at + 1])], "unsigned"), at + 2
            pieces.append(word)
        text = join(pieces)
        return text if len(text) < _LONGEST_VALUE else _symbol(part.start)

    def _variable(self, use: int, caller: Caller, depth: int) -> str:
        words, name = self._words, self._words[use]
        function = words.function_at(use)
        if function is None:
            return caller.values.get(name, name)
        declarations, changes = self._events(name, function.body)
        declared = next((at for at in reversed(declarations) if at < use and self._is_visible(at, use)), None)
        parameter = next((each for each in function.parameters if each.name == name), None)
        if declared is None and parameter is None:
            return caller.values.get(name, name)
        if depth > _DEEPEST_VARIABLES:
            return _symbol(use)
        if declared is None:
            assert parameter
            type_, origin = parameter.type, function.at + 1 + function.parameters.index(parameter)
            value = caller.values.get(name) or _typed(_symbol(origin), type_)
        else:
            type_, origin = words.text(range(words.statement_start(declared), declared)), declared
            value = self._initial(declared, type_, caller, depth)
        for at in changes:
            if at > origin and (at < use or self._repeats(at, use, origin)):
                value = self._changed(value, at, use, type_, caller, depth)
        return value

    def _find_events(self, name: str, body: range) -> tuple[list[int], list[int]]:
        """Where a function declares the name, and where it may change what is so named."""
        words = self._words
        mentions = [at for at in words.places[name] if at in body and words[at - 1] not in (".", "->", "::")]
        return list(filter(self._declares, mentions)), list(filter(self._changes, mentions))

    def _initial(self, declared: int, type_: str, caller: Caller, depth: int) -> str:
        words, at = self._words, declared + 1
        at = words.partner[at] + 1 if words[at] == "[" else at
        if type_.startswith("typedef"):
            return self.value(range(words.statement_start(declared) + 1, declared), caller, depth + 1)
        if words[at] == "=":
            part = range(at + 1, words.end_of(at + 1, ",", ";"))
        elif words[at] in ("(", "{"):
            part = range(at, words.partner[at] + 1)
        else:
            return "dim3(1, 1, 1)" if "dim3" in type_ else _symbol(declared)
        return self._stored(part, declared, type_, caller, depth)

    def _stored(self, part: range, at: int, type_: str, caller: Caller, depth: int) -> str:
        if ";" in self._words.words[part.start : part.stop]:  # a lambda, or a bracket left open
            return _typed(_symbol(at), type_)
        value = self.value(part, caller, depth + 1)
        is_opaque = re.search(rf"{SYMBOL.pattern}\)*(\.|->|\[|\()", value) and not re.search(r"dim3|^\{", type_ + value)
        return _typed(_symbol(at) if is_opaque else value, type_)

    def _changed(self, value: str, at: int, use: int, type_: str, caller: Caller, depth: int) -> str:
        """Only an assignment that always runs before the use gives a known value."""
        words = self._words
        is_axis = value.startswith("dim3(") and words[at + 1] == "." and words[at + 2] in ("x", "y", "z")
        sign = at + (3 if is_axis else 1)
        is_sure = words[sign] == "=" and words[at - 1] in (";", "{", "}") and at < use and self._is_visible(at, use)
        type_ = "" if is_axis else type_
        part = range(sign + 1, words.end_of(sign + 1, ";", ","))
        new = self._stored(part, at, type_, caller, depth) if is_sure else _typed(_symbol(at), type_)
        if not is_axis:
            return new
        extents = axes(value)
        extents["xyz".index(words[at + 2])] = new
        return f"dim3({', '.join(extents)})"

    def _declares(self, at: int) -> bool:
        words, start = self._words, self._words.statement_start(at)
        if words[at + 1] not in ("=", "(", "{", "[", ";", ",", ":", ")") or start == at or words[start] in _NOT_TYPES:
            return False
        if words[at - 1] == ",":  # a later name of one declaration
            return words[words.around[at]] == "{" and words[start].isidentifier() and words[start + 1].isidentifier()
        is_in_brackets = words[start - 1] in ("(", "[") and words[start - 2] not in ("for", "]")
        is_type = re.fullmatch(r"[A-Za-z_][\w :]*(<.*>)?[\w :*&]*", words.text(range(start, at)))
        return bool(is_type) and not is_in_brackets

    def _is_visible(self, at: int, use: int) -> bool:
        words, bracket = self._words, self._words.around[at]
        if words[bracket] == "(":  # the header of a loop or lambda
            body = words.partner[bracket] + 1
            return use < (words.partner[body] if words[body] == "{" else words.end_of(body, ";"))
        return words.encloses(bracket, use)

    def _changes(self, at: int) -> bool:
        words = self._words
        after = at + 3 if words[at + 1] == "." else at + 1
        if words[after] in _CHANGES or words[at - 1] in ("++", "--") or words[after] + words[after + 1] == ">>=":
            return not self._declares(at)
        bracket = words.around[at]
        is_argument = words[bracket] == "(" and words[after] in (",", ")")
        if is_argument and words[at - 1] == "&":
            return not (words[at - 2].isidentifier() or words[at - 2][:1].isdigit())
        if is_argument and words[at - 1] in ("(", ","):
            position = sum(each.stop <= at for each in words.inside(bracket))
            return (words[bracket - 1], position) in self._references
        return words[at - 1] == words[at - 2] == ">" and "cin" in words.words[words.statement_start(at) : at]

    @cached_property
    def _references(self) -> set[tuple[str, int]]:
        """The parameters through which a function, or one that is only declared, may change a variable."""
        words, found = self._words, set()
        for at in words.places["&"]:
            bracket = words.around[at]
            if words[bracket] == "(" and not words.function_at(at):
                for position, part in enumerate(words.inside(bracket)):
                    if at in part and "const" not in words.words[part.start : at]:
                        found.add((words[bracket - 1], position))
        return found

    def _repeats(self, later: int, use: int, origin: int) -> bool:
        """Whether a loop holds both places but not the variable's declaration."""
        words, bracket = self._words, self._words.around[use]
        while bracket > origin:
            is_loop = words[bracket - 1] == "do" or words[words.partner.get(bracket - 1, 0) - 1] in ("for", "while")
            if is_loop and words.encloses(bracket, later):
                return True
            bracket = words.around[bracket]
        return False

    def conditions(self, at: int, caller: Caller) -> list[str]:
        """What holds at a place because of the branches around it, and the assertions and exits before it."""
        words, function, found = self._words, self._words.function_at(at), list[str]()
        while function and at in function.body and at > function.body.start:
            bracket = words.around[at]
            found += self._in_block(bracket, at, caller) if words[bracket] == "{" else []
            at = bracket
        return found

    def _in_block(self, brace: int, at: int, caller: Caller) -> Iterator[str]:
        words, start, cases = self._words, brace + 1, list[range]()
        while start <= at:
            end = self._statement_end(start)
            if words[start] in ("case", "default"):
                end = words.end_of(start, ":") + 1
                is_entered_only_here = start == brace + 1 or self._leaves(start)
                cases = [range(start + 1, end - 1)] if is_entered_only_here and words[start] == "case" else []
            elif words[start] == "if":
                yield from self._in_branches(start, at, caller)
            elif words[start] == "for" and at < end:
                yield from self._in_loop(start, at, caller)
            elif end <= at and (assertion := _ASSERTS.fullmatch(words[start])) and words[start + 1] == "(":
                parts = words.inside(start + 1)
                if assertion[1] and len(parts) > 1:
                    sign = _COMPARISONS[assertion[1].lower()]
                    yield f"({self.value(parts[0], caller)}) {sign} ({self.value(parts[1], caller)})"
                elif parts and re.search("[<>]|[=!]=", words.text(parts[0])):
                    yield self.value(parts[0], caller)
            start = end
        for case in cases if words[words.partner.get(brace - 1, 0) - 1] == "switch" else ():
            yield f"{self.value(range(words.partner[brace - 1] + 1, brace - 1), caller)} == {self.value(case, caller)}"

    def _in_loop(self, start: int, at: int, caller: Caller) -> Iterator[str]:
        """The range of a counter that only the head of its `for` changes."""
        words, function = self._words, self._words.function_at(at)
        close = words.partner.get(start + 1, start)
        first = words.end_of(start + 2, ";")
        second = words.end_of(first + 1, ";")
        if function is None or not first < second < close < at or words[first + 2] not in ("<", "<=", ">", ">="):
            return
        declarations, changes = self._events(words[first + 1], function.body)
        declared = [each for each in declarations if start < each < first and words[each + 1] == "="]
        steps = [each for each in changes if start < each < self._statement_end(start)]
        if len(declared) != 1 or len(steps) != 1 or not second < steps[0] < close:
            return
        counter, relation = _symbol(steps[0]), words[first + 2]
        yield f"{counter} {relation} {self.value(range(first + 3, second), caller)}"
        initial = self.value(range(declared[0] + 2, words.end_of(declared[0] + 2, ",", ";")), caller)
        yield f"{counter} {'>=' if relation.startswith('<') else '<='} ({initial})"

    def _in_branches(self, start: int, at: int, caller: Caller) -> Iterator[str]:
        words, is_after = self._words, self._statement_end(start) <= at
        while words[start] == "if":
            bracket = start + 1 + (words[start + 1] == "constexpr")
            if words[bracket] != "(":
                return
            body = words.partner[bracket] + 1
            end = self._statement_end(body)
            if at < body or (
                is_after and not (self._leaves(end) if words[body] == "{" else _LEAVES.fullmatch(words[body]))
            ):
                return
            test = self.value(range(bracket + 1, body - 1), caller)
            yield test if at < end else f"!({test})"
            if at < end or words[end] != "else":
                return
            start = end + 1

    def _leaves(self, end: int) -> bool:
        """Whether the statement that ends here never lets the next one run."""
        words = self._words
        last = end - 2 if words[end - 1] == "}" else end - 1
        return words[last] == ";" and bool(_LEAVES.fullmatch(words[words.statement_start(last)]))

    def _statement_end(self, start: int) -> int:
        words, at = self._words, start
        while True:
            if words[at] in ("if", "for", "while", "switch"):
                bracket = at + 1 + (words[at + 1] == "constexpr")
                at = words.partner.get(bracket, bracket) + 1
                continue
            at = (words.partner[at] if words[at] == "{" else words.end_of(at, ";")) + 1
            if words[at] != "else" or words[start] != "if":
                return at
            at += 1


def _typed(value: str, type_: str) -> str:
    """Bracketed, unless it names a type or function."""
    if "dim3" in type_:
        inner = value[1:-1] if value[:1] + value[-1:] in ("()", "{}") and _is_whole(value) else value
        return value if value.startswith("dim3(") and _is_whole(value[4:]) else f"dim3({inner})"
    is_name = re.fullmatch(r"&? ?[\w:]+( ?<.*>)?", value) or type_.startswith("using")
    return value if is_name or _is_whole(value) else f"({value})"


def _is_whole(text: str) -> bool:
    """Whether one pair of brackets holds all of it."""
    depth = 0
    for at, character in enumerate(text):
        depth += (character in "({") - (character in ")}")
        if depth == 0:
            return 0 < at == len(text) - 1
    return False


def substituted(texts: Sequence[str], values: Mapping[str, str]) -> list[str]:
    return [re.sub(r"\w+", lambda match: values.get(match[0], match[0]), each) for each in texts]
