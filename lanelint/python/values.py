"""Works out the strings that a Python file builds, without running any of it."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lanelint.frontend.traced import Traced
from lanelint.python.formatting import Formatter, Unknown, Value, concatenate, dedented, substituted
from lanelint.python.modules import position
from lanelint.python.scopes import Function, Scopes, has_parameter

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
_STEPS = 20_000
_UNCHANGED = ("str", "list", "tuple", "string.Template", "os.fspath")


class TooInvolved(Exception):
    pass


class Evaluation:
    """One way through the program. Where there are several, `preferred` picks among them, in the order met."""

    def __init__(self, scopes: Scopes, load: Callable[[Scopes, str], Scopes | None], preferred: list[int]) -> None:
        self.formatter = Formatter()
        self.choices: dict[Hashable, tuple[int, int]] = {}  # each with the way taken, and the number of ways
        self._scopes, self._load, self._preferred = scopes, load, preferred
        self._calls: dict[Function, ast.Call] = {}
        self._active: set[ast.AST] = set()
        self._facts: dict[Hashable, bool] = {}
        self._steps = 0

    def _choose(self, key: Hashable, ways: int) -> int:
        at = len(self.choices)
        return self.choices.setdefault(key, (self._preferred[at] if at < len(self._preferred) else 0, ways))[0]

    def reach(self, node: ast.AST) -> None:
        """Take the branches that lead to it."""
        self._facts |= {ast.dump(each.test): way for each, way in self._scopes.conditions(node)}

    def _holds(self, test: ast.expr) -> bool:
        if (key := ast.dump(test)) in self._facts:
            return self._facts[key]
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                return not self._holds(operand)
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as relation], [right]):
                a, b = (each.text if isinstance(each, Traced) else each for each in map(self.value, (left, right)))
                if isinstance(a, str | int) and isinstance(b, str | int):
                    return (a == b) == isinstance(relation, ast.Eq)
        value = self.value(test)
        return bool(value) if isinstance(value, int) else not self._choose(key, 2)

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
            case ast.Dict(keys, values):
                pairs = ((self.value(key), value) for key, value in zip(keys, values, strict=True))
                return {key.text: self.value(value) for key, value in pairs if isinstance(key, Traced)}
            case ast.BinOp(left, operation, right):
                return self._combined(self.value(left), operation, self.value(right), node)
            case ast.IfExp(test, then, otherwise):
                return self.value(then if self._holds(test) else otherwise)
            case ast.Subscript(container, index):
                return self._element(self.value(container), self.value(index), node)
            case ast.Name(name):
                return self._named(name, node)
            case ast.Attribute(ast.Name(owner), name) if stores := self._scopes.attribute_stores(name, node, owner):
                return self._stored(stores[0]) if len(stores) == 1 else None
            case ast.Attribute():
                return self._imported(self._scopes.module.dotted_name(node))
            case ast.Call():
                return self._call(node)
        return None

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
        for depth, scope in enumerate(scopes.around(use)):
            stores = scopes.stores(scope, name)
            if (depth and isinstance(scope, ast.ClassDef)) or not (stores or has_parameter(scope, name)):
                continue
            # Within its own scope a name has what was last stored; an inner one runs later.
            earlier = [each for each in stores if depth or self._is_before(each, use)]
            for store in reversed(earlier):
                # The program would fail if no store were made.
                is_last_chance = store is earlier[0] and not has_parameter(scope, name)
                conditions = [] if is_last_chance else self._unshared_conditions(store, use)
                if all(self._holds(each.test) == way for each, way in conditions):
                    is_unsure = scopes.repeats_apart(store, use) or name in scopes.rebound or name in scopes.altered
                    return self._grown(self._stored(store), name, store, use) if not is_unsure else None
            return self._parameter(scope, name) if isinstance(scope, Function) and has_parameter(scope, name) else None
        return self._imported(scopes.module.imports.get(name, ""))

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

    def _grown(self, value: Value | None, name: str, store: ast.expr, use: ast.expr) -> Value | None:
        """A list, with what is appended to it before its use."""
        for call in self._scopes.module.calls if isinstance(value, list) else ():
            match call:
                case ast.Call(ast.Attribute(ast.Name(owner), "append" | "extend" as method), [added]) if (
                    owner == name
                    and position(store) < position(call) < position(use)
                    and next(self._scopes.around(call)) is next(self._scopes.around(store))
                    and all(self._holds(each.test) == way for each, way in self._unshared_conditions(call, use))
                ):
                    more = Unknown(name) if self._scopes.repeats_apart(call, use) else self.value(added)
                    assert isinstance(value, list)
                    value = value + (more if method == "extend" and isinstance(more, list) else [more])
        return value

    def _parameter(self, function: Function, name: str) -> Value | None:
        if (call := self._calls.get(function)) is None:
            if not (callers := self._scopes.callers(function)):
                return None
            call = callers[self._choose(function, len(callers))]
        return self.value(self._scopes.passed(function, name, call))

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
        if not stores or name in other.rebound or any(other.conditions(stores[-1])):
            return None
        with self._inside(other):
            return None if other.repeats_apart(stores[-1], other.module.tree) else self._stored(stores[-1])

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
        taken = (
            each for each in own if all(self._holds(if_.test) == way for if_, way in self._scopes.conditions(each))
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
