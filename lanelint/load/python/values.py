"""Works out the strings that a Python file builds, without running any of it."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from typing import Any, TypeVar

from lanelint.frontend.source.traced import Traced
from lanelint.load.python.formatting import (
    Formatter,
    TooLong,
    Unknown,
    Value,
    concatenate,
    dedented,
    has_hole,
    substituted,
)
from lanelint.load.python.modules import position
from lanelint.load.python.scopes import Function, Scopes, has_parameter

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: operator.lshift,
    ast.Pow: operator.pow,
}
_RELATIONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda a, b: a in b,
    ast.NotIn: lambda a, b: a not in b,
}
_STEPS = 20_000
_STEPS_OF_SETTLED = 500
_DEEPEST_CALL = 16
_LONGEST_RANGE = 256
_UNCHANGED = ("str", "list", "tuple", "string.Template", "os.fspath")


_Result = TypeVar("_Result")


class TooInvolved(Exception):
    pass


def _plain(value: Value) -> object:
    """As Python has it, or None if any part is not known."""
    if isinstance(value, Traced):
        return None if has_hole(value.text) else value.text
    if isinstance(value, list):
        return None if None in (items := list(map(_plain, value))) else items
    return value if isinstance(value, int | float) else None


class Evaluation:
    """One way through the program. Where there are several, `preferred` picks among them, in the order met."""

    def __init__(self, scopes: Scopes, load: Callable[[Scopes, str], Scopes | None], preferred: list[int]) -> None:
        self.formatter = Formatter()
        self.choices: dict[Hashable, tuple[int, int]] = {}  # each with the way taken, and the number of ways
        self._scopes, self._load, self._preferred = scopes, load, preferred
        self._calls: dict[Function, ast.Call] = {}
        self._items: dict[ast.comprehension, Value] = {}  # of those that are being worked through
        self._active: set[ast.AST] = set()
        self._facts: dict[Hashable, bool] = {}
        self._steps = 0

    def _choose(self, key: Hashable, ways: int) -> int:
        at = len(self.choices)
        return self.choices.setdefault(key, (self._preferred[at] if at < len(self._preferred) else 0, ways))[0]

    def reach(self, node: ast.AST) -> None:
        """Take the branches that lead to it."""
        self._facts |= {ast.dump(each.test): way for each, way in self._scopes.conditions(node)}

    def settled_values(self, place: ast.AST, nodes: Sequence[ast.expr]) -> list[Value] | None:
        """With no further choice: a value that needs one is unknown. None if the way so far does not lead there."""
        facts = dict(self._facts)
        try:
            for branch, way in self._scopes.conditions(place):
                if self._settled(partial(self._holds, branch.test)) is (not way):
                    return None
            self.reach(place)
            values = (self._settled(partial(self.value, each)) for each in nodes)
            return [Unknown("value") if each is None else each for each in values]
        finally:
            self._facts = facts

    def _settled(self, work: Callable[[], _Result]) -> _Result | None:
        choices, steps, active, calls, scopes = self.choices, self._steps, set(self._active), self._calls, self._scopes
        self.choices, self._steps = dict(choices), _STEPS - _STEPS_OF_SETTLED
        try:
            result = work()
            return result if all(ways < 2 for key, (_, ways) in self.choices.items() if key not in choices) else None
        except (TooInvolved, TooLong):
            return None
        finally:
            self.choices, self._steps, self._active, self._calls, self._scopes = choices, steps, active, calls, scopes

    def _holds(self, test: ast.expr) -> bool:
        if (key := ast.dump(test)) in self._facts:
            return self._facts[key]
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                return not self._holds(operand)
            case ast.BoolOp(operation, operands):
                return (all if isinstance(operation, ast.And) else any)(map(self._holds, operands))
            case ast.Compare(left, [relation], [right]):
                a, b = _plain(self.value(left)), _plain(self.value(right))
                with suppress(KeyError, TypeError):
                    if a is not None and b is not None:
                        return _RELATIONS[type(relation)](a, b)
        value = _plain(self.value(test))
        return not self._choose(key, 2) if value is None else bool(value)

    def value(self, node: ast.expr | None) -> Value:
        self._steps += 1
        if self._steps > _STEPS:
            raise TooInvolved
        if node is None or node in self._active:
            return Unknown("value")
        self._active.add(node)
        found = self._value(node)
        self._active.remove(node)
        if found is None or (isinstance(found, Unknown) and isinstance(node, ast.Name | ast.Attribute)):
            return Unknown(ast.unparse(node))
        return found

    def _value(self, node: ast.expr) -> Value | None:
        match node:
            case ast.Constant(str() | bytes()) | ast.JoinedStr():
                return self._string(node)
            case ast.Constant(int() | float() as number):
                return number
            case ast.UnaryOp(ast.USub(), operand):
                return -negated if isinstance(negated := self.value(operand), int | float) else None
            case ast.List(elements) | ast.Tuple(elements):
                return list(map(self.value, elements))
            case ast.ListComp(element, [loop]) | ast.GeneratorExp(element, [loop]) if not loop.ifs:
                return self._comprehended(element, loop)
            case ast.Dict(keys, values):
                return self._entries(keys, values)
            case ast.BinOp(left, operation, right):
                return self._combined(self.value(left), operation, self.value(right), node)
            case ast.IfExp(test, then, otherwise):
                return self.value(then if self._holds(test) else otherwise)
            case ast.Subscript(container, index):
                return self._element(self.value(container), self.value(index), node)
            case ast.Name(name):
                return self._named(name, node)
            case ast.Attribute(ast.Name(owner), name) if classes := self._scopes.classes_meant(owner, node):
                return self._attribute(classes, name)
            case ast.Attribute():
                return self._imported(self._scopes.module.dotted_name(node))
            case ast.Call():
                return self._call(node)
        return None

    def _comprehended(self, element: ast.expr, loop: ast.comprehension) -> Value | None:
        if not isinstance(items := self.value(loop.iter), list) or any(isinstance(each, Unknown) for each in items):
            return None
        found = []
        for self._items[loop] in items:
            found.append(self.value(element))
        self._items.pop(loop, None)
        return found

    def _entries(self, keys: list[ast.expr | None], values: list[ast.expr]) -> Value:
        found: dict[str, Value] = {}
        for key, value in zip(keys, map(self.value, values), strict=True):
            if key is None and isinstance(value, dict):
                found |= value
            elif key is None or (name := _plain(self.value(key))) is None:
                found = {}  # any entry so far may be replaced
            elif isinstance(name, str):
                found[name] = value
        return found

    def _attribute(self, classes: list[ast.ClassDef], name: str) -> Value | None:
        scopes = self._scopes
        ways = [scopes.attribute_stores(each, name) for each in classes]
        # One class is chosen for all of its attributes.
        stores = ways[self._choose(classes[0], len(ways)) if any(each != ways[0] for each in ways) else 0]
        if len(stores) != 1 or f".{name}" in scopes.altered:
            return None
        value = self._stored(stores[0])
        return [*value, Unknown(name)] if isinstance(value, list) and scopes.additions(f".{name}") else value

    def _string(self, node: ast.Constant | ast.JoinedStr) -> Traced:
        fields = (each for each in getattr(node, "values", ()) if isinstance(each, ast.FormattedValue))
        parts = []
        for piece in self._scopes.module.pieces(node):
            if isinstance(piece, Traced):
                parts.append(piece)
            elif field := next(fields, None):
                specification = "".join(
                    str(each.value) if isinstance(each, ast.Constant) else "?"
                    for each in getattr(field.format_spec, "values", ())
                )
                parts.append(self.formatter.field(self.value(field.value), piece, specification))
        return concatenate(parts)

    def _text(self, value: Value, node: ast.expr) -> Traced:
        return self.formatter.shown(value, self._scopes.module.extent(node))

    def _combined(self, left: Value, operation: ast.operator, right: Value, node: ast.expr) -> Value | None:
        if isinstance(left, Traced) and isinstance(operation, ast.Mod):
            return self.formatter.percent(left, right)
        if isinstance(operation, ast.Add) and (isinstance(left, Traced) or isinstance(right, Traced)):
            return concatenate([self._text(left, node), self._text(right, node)])
        if isinstance(operation, ast.Add) and (isinstance(left, list) or isinstance(right, list)):
            return [each for side in (left, right) for each in (side if isinstance(side, list) else [side])]
        if isinstance(left, int | float) and isinstance(right, int | float) and abs(left) < 1 << 64:
            is_huge = isinstance(operation, ast.Pow | ast.LShift) and right > 64
            with suppress(ArithmeticError, KeyError, TypeError, ValueError):
                result = None if is_huge else _ARITHMETIC[type(operation)](left, right)
                return result if isinstance(result, int | float) else None
        return None

    def _element(self, container: Value, index: Value, node: ast.expr) -> Value | None:
        if isinstance(container, dict) and isinstance(index, Traced):
            return container.get(index.text)
        if isinstance(container, list) and isinstance(index, int):
            return container[index] if -len(container) <= index < len(container) else None
        entries = list(container.values()) if isinstance(container, dict) else container
        return self._any_string(entries, node)

    def _any_string(self, entries: Value, key: ast.AST) -> Value | None:
        if isinstance(entries, list) and entries and all(isinstance(each, Traced) for each in entries):
            return entries[self._choose(key, len(entries))]
        return None

    def _named(self, name: str, use: ast.expr) -> Value | None:
        scopes = self._scopes
        if (scope := scopes.owner_of(name, use)) is None:
            value = self._imported(scopes.module.imports.get(name, ""))
            return [*value, Unknown(name)] if isinstance(value, list) and scopes.additions(name) else value
        stores, is_parameter = scopes.stores(scope, name), has_parameter(scope, name)
        if len(stores) == 1 and isinstance(loop := scopes.module.parents[stores[0]], ast.comprehension):
            return self._items[loop] if loop in self._items else self._any_string(self.value(loop.iter), loop)
        is_also_imported = scope is scopes.module.tree and name in scopes.module.imports
        if stores and (name in scopes.rebound or name in scopes.altered or is_also_imported):
            return None
        moment, is_known = self._moment(use, scope, stores)
        if not is_known:
            return None
        earlier = [each for each in stores if moment is None or self._is_before(each, moment)]
        use = moment or use
        for store in reversed(earlier):
            # The program would fail if no store were made.
            if (store is earlier[0] and not is_parameter) or self._is_made(store, use):
                if scopes.repeats_apart(store, use):
                    return None
                if later := self._carried(stores[len(earlier) :], store, use):
                    return self._stored(later)
                return self._grown(self._stored(store), name, scope, store, use)
        if later := self._carried(stores[len(earlier) :], scope, use):
            return self._stored(later)
        if not (is_parameter and isinstance(scope, Function)) or name in scopes.altered:
            return None
        call = self._caller(scope)
        value = self.value(scopes.passed(scope, name, call)) if call else None
        return self._grown(value, name, scope, scope, use)

    def _moment(self, use: ast.expr, scope: ast.AST, stores: list[ast.expr]) -> tuple[ast.expr | None, bool]:
        """The place in `scope` that is running when the use is made, or None for its end; and whether that is known."""
        scopes = self._scopes
        for _ in range(_DEEPEST_CALL):
            inner = takewhile(lambda each: each is not scope, scopes.around(use))
            if (function := next((each for each in inner if isinstance(each, Function | ast.Lambda)), None)) is None:
                return use, True
            if len(stores) < 2 or isinstance(function, ast.Lambda):
                break
            if (call := self._caller(function)) is None or scope not in scopes.ancestors(call):
                direct = (each for each in scopes.other_uses(function) if next(scopes.around(each)) is scope)
                return None, all(position(each) > position(stores[-1]) for each in direct)
            use = call
        return None, True

    def _is_made(self, store: ast.AST, use: ast.AST) -> bool:
        if not all(self._holds(each.test) == way for each, way in self._unshared_conditions(store, use)):
            return False
        return not ((attempt := self._scopes.attempt_around(store, use)) and self._choose(attempt, 2))

    def _carried(self, later: list[ast.expr], store: ast.AST, use: ast.expr) -> ast.expr | None:
        """A store that follows the use in a loop, and so replaces `store` from the second trip on."""
        renewing = self._scopes.shared_loops(store, use)
        for each in reversed(later):
            loops = [loop for loop in self._scopes.shared_loops(each, use) if loop not in renewing]
            if loops and self._choose((loops[0], "again"), 2) and self._is_made(each, use):
                return each
        return None

    def _is_before(self, store: ast.expr, use: ast.expr) -> bool:
        statement = self._scopes.module.parents[store]
        is_same = store is use or (not isinstance(statement, ast.For) and statement in self._scopes.ancestors(use))
        return position(store) < position(use) and not is_same

    def _unshared_conditions(self, store: ast.AST, use: ast.AST) -> list[tuple[ast.If, bool]]:
        shared = list(self._scopes.conditions(use))
        return [each for each in self._scopes.conditions(store) if each not in shared]

    def _stored(self, store: ast.expr) -> Value | None:
        match statement := self._scopes.module.parents[store]:
            case ast.Assign() | ast.AnnAssign() | ast.NamedExpr():
                return self.value(statement.value)
            case ast.AugAssign(ast.Name(), operation, added):
                return self._combined(self.value(store), operation, self.value(added), added)
            case ast.For():
                return self._any_string(self.value(statement.iter), statement)
            case ast.Tuple(targets) if isinstance(outer := self._scopes.module.parents[statement], ast.Assign):
                return self._element(self.value(outer.value), targets.index(store), store)
        return None

    def _grown(
        self, value: Value | None, name: str, scope: ast.AST, store: ast.expr | ast.stmt, use: ast.expr
    ) -> Value | None:
        """A list, with what is appended to it before its use."""
        if not isinstance(value, list):
            return value
        scopes = self._scopes
        is_used_later = next(scopes.around(use)) is not scope
        for call in scopes.additions(name):
            if scopes.owner_of(name, call) is not scope or len(call.args) != 1:
                continue
            if next(scopes.around(call)) is not scope:
                value = [*value, Unknown(name)]
            elif (
                position(store) < position(call)
                and (is_used_later or position(call) < position(use))
                and self._is_made(call, use)
            ):
                more = Unknown(name) if scopes.repeats_apart(call, use) else self.value(call.args[0])
                is_spread = getattr(call.func, "attr", "") == "extend"
                value = value + (more if is_spread and isinstance(more, list) else [more])
        return value

    def _caller(self, function: Function) -> ast.Call | None:
        """None stands for the calls that cannot be seen."""
        if call := self._calls.get(function):
            return call
        callers: list[ast.Call | None] = [*self._scopes.callers(function)]
        if not callers or self._scopes.other_uses(function):
            callers.append(None)
        return callers[self._choose(function, len(callers))]

    @contextmanager
    def _inside(self, scopes: Scopes) -> Iterator[None]:
        outer, self._scopes = self._scopes, scopes
        yield
        self._scopes = outer

    def _imported(self, dotted: str) -> Value | None:
        module, _, name = dotted.rpartition(".")
        if not (module.strip(".") and (other := self._load(self._scopes, module))):
            return None
        stores = other.stores(other.module.tree, name)
        if not stores or name in other.rebound or name in other.altered or self._scopes.is_patched(name):
            return None
        last, tree = stores[-1], other.module.tree
        if any(other.conditions(last)) or other.repeats_apart(last, tree) or other.attempt_around(last, tree):
            return None
        with self._inside(other):
            value = self._stored(last)
        return [*value, Unknown(name)] if isinstance(value, list) and other.additions(name) else value

    def _named_arguments(self, call: ast.Call) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for each in call.keywords:
            value = self.value(each.value)
            found |= {each.arg: value} if each.arg else value if isinstance(value, dict) else {}
        return found

    def _call(self, call: ast.Call) -> Value | None:
        name = self._scopes.module.dotted_name(call.func)
        if name in (*_UNCHANGED, "textwrap.dedent", "inspect.cleandoc") and len(call.args) == 1:
            value = self.value(call.args[0])
            if name == "str":
                return self._text(value, call) if isinstance(value, int | float) else value
            return dedented(value) if isinstance(value, Traced) and name not in _UNCHANGED else value
        if name == "range":
            bounds = list(map(self.value, call.args))
            with suppress(TypeError, ValueError, OverflowError):
                numbers = range(*(each for each in bounds if isinstance(each, int)))
                if all(isinstance(each, int) for each in bounds) and len(numbers) <= _LONGEST_RANGE:
                    return list[Value](numbers)
            return None
        if name == "dict" and not call.args:
            return self._named_arguments(call)
        if function := self._scopes.called(call):
            return self._returned(function, call)
        if isinstance(call.func, ast.Attribute) and isinstance(text := self.value(call.func.value), Traced):
            return self._method(text, call.func.attr, call)
        return None

    def _returned(self, function: Function, call: ast.Call) -> Value | None:
        outer, self._calls = self._calls, {**self._calls, function: call}
        returns = (each for each in ast.walk(function) if isinstance(each, ast.Return))
        own = sorted((each for each in returns if next(self._scopes.around(each)) is function), key=position)
        # A return in a loop, a `try` or a `case` may be passed over.
        taken = (
            each
            for each in own
            if self._is_made(each, function)
            and not (each is not own[-1] and self._scopes.repeats_apart(each, function) and self._choose(each, 2))
        )
        found = self.value(first.value) if (first := next(taken, None)) else None
        self._calls = outer
        return None if isinstance(found, Unknown) else found

    def _method(self, text: Traced, method: str, call: ast.Call) -> Value | None:
        values, named = list(map(self.value, call.args)), self._named_arguments(call)
        match method, values:
            case "format", _:
                return self.formatter.format(text, {str(at): each for at, each in enumerate(values)} | named)
            case "format_map" | "substitute" | "safe_substitute", _:
                given = values[0] if values and isinstance(values[0], dict) else {}
                return (self.formatter.format if method == "format_map" else self.formatter.template)(
                    text, given | named
                )
            case "join", [list(items)]:
                return concatenate([part for each in items for part in (text, self._text(each, call))][1:])
            case "replace", [Traced(old), new] if old:
                return substituted(text, re.compile(re.escape(old)), lambda _, place: self.formatter.shown(new, place))
            case "strip" | "lstrip" | "rstrip", []:
                return text.without({"l": r"\A\s+", "r": r"(?<!\s)\s+\Z"}.get(method[0], r"\A\s+|(?<!\s)\s+\Z"))
            case "split", []:
                return [text[slice(*each.span())] for each in re.finditer(r"\S+", text.text)]
            case "encode" | "decode", _:
                return text
        return None
