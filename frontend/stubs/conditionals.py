"""Solves for the macros with which a file compiles: no `#error` is reached, and what it uses is not left out."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice, product

from lanelint.frontend.source.summaries import declarations_in, file_scope, is_cpp_code
from lanelint.frontend.source.text import without_comments
from lanelint.frontend.stubs.architectures import macro_definitions
from lanelint.frontend.stubs.configurations import Tests, branches, conditions_in, error_guards, is_compilers
from lanelint.frontend.stubs.formulas import evaluate, parse, sizes_near
from lanelint.frontend.stubs.names import Supplies, Supply
from lanelint.frontend.stubs.sizes import suggested_sizes
from lanelint.frontend.stubs.usage import Role
from lanelint.model.spans import Span

_Values = dict[str, int | None]  # of the macros that are defined; None for one whose value nothing asks for
_MOST_TRIALS = 3000  # for one guard
_MOST_CHANGES = 4
_MOST_CANDIDATES = 12
_SMALL_SIZES = (32, 16)


class Conditionals:
    """A guard that was once reached stays a constraint, since a later guess may reach it again."""

    def __init__(self, supplies: Supplies, fixed: Collection[str]) -> None:
        """`fixed` has the macros that the user or the target sets or removes, as after -D."""
        self._supplies = supplies
        self.fixed = {re.split(r"\W", each.lstrip("!"))[0] for each in fixed}
        self._reached: dict[Tests, None] = {}
        self._openings: set[str] = set()  # macros that choose among definitions
        self._texts: Mapping[str, str] = {}
        self._body_of: Callable[[str], str | None] = lambda _: None

    def read(self, texts: Mapping[str, str], body_of: Callable[[str], str | None]) -> None:
        """The files of the latest pass, and its macros."""
        self._texts, self._body_of = texts, body_of

    def avoid(self, places: Iterable[Span]) -> list[str]:
        """Takes in the `#error` directives that were reached, and gives the open macros that they depend on."""
        guards = [tests for each in places if (tests := error_guards(self._texts.get(each.file, "")).get(each.line))]
        self._reached |= dict.fromkeys(guards)
        return list(dict.fromkeys(name for each in guards for name in self._open_in(each)))

    def reach(self, names: Collection[str], *, is_cuda: bool) -> bool:
        """Asks for the first branch that defines one of these types or functions, if some open macro decides it."""
        found = (tests for text in self._texts.values() for tests in _definitions(names, text, is_cuda=is_cuda))
        return any(map(self._ask_for, found)) and self.solve()

    def reach_device_marks(self) -> bool:
        """Asks for a branch in which a macro marks functions for the device, where another defines it as nothing."""
        for text in self._texts.values():
            definitions = list(macro_definitions(text)) if "__device__" in text else []
            empty = {name for name, _, body in definitions if not body.strip()}
            marking = (tests for name, tests, body in definitions if name in empty and "__device__" in body)
            if any(map(self._ask_for, marking)) and self.solve():
                return True
        return False

    def _ask_for(self, tests: Tests) -> bool:
        """False if no open macro can lead there, or if that was asked before."""
        deciding = [each for each in tests if self._open_in((each,))]
        others = (each for each in tests if each not in deciding and not each[0].startswith("!defined("))
        is_ruled_out = any(bool(self._value(test, {}, ())) != truth for test, truth in others)
        guard = ((" && ".join(f"({'!' * (not truth)}({test}))" for test, truth in deciding), False),)
        if not deciding or is_ruled_out or guard in self._reached:
            return False
        self._reached[guard] = None
        self._openings.update(self._open_in(guard))
        return True

    def solve(self) -> bool:
        """True if some macro has changed."""
        before: _Values = dict.fromkeys(self._supplies.required)
        before |= {name: int(size) for name in self._supplies.by_name if (size := self._guess(name))}
        values, chosen = dict(before), set[str]()
        others = [each for text in self._texts.values() for each in error_guards(text).values()]
        for guard in self._reached:
            if self._is_reached(guard, values) and (changes := self._repair(guard, values, others)):
                values |= changes
                chosen.update(changes if len(self._open_in(guard)) > 1 else ())
        for name, value in values.items():
            if name not in before or value != before[name]:
                self._supply(name, value, is_chosen=name in chosen | self._openings)
        return values != before

    def _guess(self, name: str) -> str:
        supply = self._supplies.by_name.get(name)
        value = supply.definition.partition("=")[2] if supply and supply.role is Role.VALUE else ""
        return value if value.isdecimal() else ""

    def _supply(self, name: str, value: int | None, *, is_chosen: bool) -> None:
        if value is None and self._is_in_code(name):
            self._supplies.required.add(name)
            return
        premise = f"`{name}` is {'defined' if value is None else value}, so that the conditionals let the file compile"
        is_guess = is_chosen or value is not None
        definition = f"{name}={1 if value is None else value}"
        self._supplies.by_name[name] = Supply(
            Role.VALUE, definition, premise, is_size=is_guess, is_everywhere=True, is_for_conditionals=True
        )

    def _is_in_code(self, name: str) -> bool:
        mention = re.compile(rf"^(?![ \t]*#[ \t]*(?!define)\w).*\b{name}\b", re.MULTILINE)
        return any(name in each and mention.search(without_comments(each)) for each in self._texts.values())

    def _is_open(self, name: str) -> bool:
        if name in self.fixed or name in ("defined", "true", "false"):
            return False
        is_ours = name in self._supplies.required or self._guess(name)
        return bool(is_ours) or (self._body_of(name) is None and (name.startswith("cl_") or not is_compilers(name)))

    def _names_in(self, text: str) -> list[str]:
        """Through the macros that it uses."""
        names = _identifiers(text)
        for name in names:  # which grows
            names += [each for each in _identifiers(self._body_of(name) or "") if each not in names]
        return names

    def _open_in(self, guard: Tests) -> list[str]:
        return list(filter(self._is_open, self._names_in(" ".join(test for test, _ in guard))))

    def _is_reached(self, guard: Tests, values: _Values) -> bool:
        """A test that no open macro bears on is taken to lead there, as an include guard does."""
        deciding = [(test, truth) for test, truth in guard if self._open_in(((test, truth),))]
        outcomes = ((self._value(test, values, ()), truth) for test, truth in deciding)
        return bool(deciding) and all(value is not None and bool(value) == truth for value, truth in outcomes)

    def _value(self, text: str, values: _Values, expanding: tuple[str, ...]) -> int | None:
        def leaf(node: ast.expr) -> int | None:
            match node:
                case ast.Call(ast.Name("defined"), [ast.Name(name)]):
                    return int(name in values or self._body_of(name) is not None)
                case ast.Name(name) if name in values or name in expanding:
                    return values.get(name) or 0
                case ast.Name(name):
                    body = self._body_of(name)
                    return 0 if body is None else self._value(body, values, (*expanding, name))
            return None

        return evaluate(parse(text), leaf)

    def _repair(self, guard: Tests, values: _Values, others: Sequence[Tests]) -> _Values | None:
        """The fewest changes that pass the guard, and lead to no other one if that can be had."""
        names = self._open_in(guard)
        related = [each for each in others if not self._is_reached(each, values) and {*names} & {*self._open_in(each)}]
        fallback = None
        for changes in islice(self._trials(names), _MOST_TRIALS):
            if not self._is_reached(guard, values | changes):
                broken = [each for each in related if self._is_reached(each, values | changes)]
                if not broken:
                    return changes
                if fallback is None and self._reached.keys().isdisjoint(broken):
                    fallback = changes
        return fallback

    def _trials(self, names: Sequence[str]) -> Iterator[_Values]:
        candidates = {name: self._candidates(name) for name in names}
        for count in range(1, _MOST_CHANGES + 1):
            for some in combinations(names, count):
                for choice in product(*(candidates[name] for name in some)):
                    yield dict(zip(some, choice, strict=True))

    def _candidates(self, name: str) -> Sequence[int | None]:
        """The values that the conditionals name for it come first, and the small before the large."""
        tests = (re.sub(r"defined\W*\w+", "", test) for text in self._texts.values() for test in conditions_in(text))
        asking = [test for test in tests if name in self._names_in(test)]
        if not asking:
            return [None]
        text = " ".join([*asking, *(self._body_of(each) or "" for test in asking for each in self._names_in(test))])
        constants = sorted({int(each) for each in re.findall(r"\b(\d{1,9})[uUlL]*\b", text)})
        compared = (self._value(each, {}, ()) for each in re.findall(rf"\b{name}\s*[=!]=\s*(\w+)", text))
        named = sorted({each for each in compared if each is not None}, key=lambda each: (not each, each))
        likely = suggested_sizes(name) or (_SMALL_SIZES if re.search("[<>%]", text) else (1, 1))
        usual = int(self._guess(name) or likely[self._supplies.reading])
        found = [
            *[usual] * (usual in named),
            *named,
            usual,
            *sizes_near(usual, [*constants, 8 * max(constants, default=1)]),
        ]
        return [*list(dict.fromkeys(found))[:_MOST_CANDIDATES], *constants[:_MOST_CANDIDATES]]


def _definitions(names: Collection[str], text: str, *, is_cuda: bool) -> Iterator[Tests]:
    code = without_comments(text) if any(each in text for each in names) else ""
    lines = [code.count("\n", 0, at) + 1 for name, at in declarations_in(file_scope(code)) if name in names]
    for branch in branches(code) if lines else ():
        if any(each in branch.lines for each in lines):
            inside = "\n".join(code.split("\n")[branch.lines.start - 1 : branch.lines.stop - 1])
            yield from [branch.tests] * (is_cuda or not is_cpp_code(inside))


def _identifiers(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\b[A-Za-z_]\w*", text)))
