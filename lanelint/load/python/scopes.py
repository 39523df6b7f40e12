"""Which statements may have given a Python name its value."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from lanelint.load.python.modules import Module, argument, position

Function = ast.FunctionDef | ast.AsyncFunctionDef
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.Module)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Scopes:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.rebound: set[str] = set()  # by `global` or `nonlocal`, so at any time
        self.altered: set[str] = set()  # containers whose entries are set or removed; `.name` for an attribute
        self._mentions: dict[str, list[ast.Name | ast.Attribute]] = defaultdict(list)
        self._classes = [each for each in module.parents if isinstance(each, ast.ClassDef)]
        self._stores: dict[tuple[ast.AST, str], list[ast.expr]] = defaultdict(list)
        self._functions: dict[str, list[Function]] = defaultdict(list)
        for node in module.parents:
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                self._mentions[_label(node)].append(node)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._stores[next(self.around(node)), node.id].append(node)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self._stores[module.tree, f".{node.attr}"].append(node)
            elif isinstance(node, ast.Subscript | ast.Attribute) and _alters(node):
                self.altered.add(_label(node.value))
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self.rebound.update(node.names)
            elif isinstance(node, Function):
                self._functions[self._called_as(node)].append(node)

    def _called_as(self, function: Function) -> str:
        owner = self.module.parents[function]
        return owner.name if function.name == "__init__" and isinstance(owner, ast.ClassDef) else function.name

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.module.parents:
            node = self.module.parents[node]
            yield node

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        return (each for each in self.ancestors(node) if isinstance(each, _SCOPES + _COMPREHENSIONS))

    def stores(self, scope: ast.AST, name: str) -> list[ast.expr]:
        return sorted(self._stores.get((scope, name), ()), key=position)

    def classes_meant(self, owner: str, use: ast.AST) -> list[ast.ClassDef]:
        """The class of that name; for `self`, the class around the use and the file's classes that derive from it."""
        if owner not in ("self", "cls"):
            return [each for each in self._classes if each.name == owner][:1]
        own = next((each for each in self.ancestors(use) if isinstance(each, ast.ClassDef)), None)
        return [each for each in self._classes if own in self._lineage(each)]

    def _lineage(self, derived: ast.ClassDef) -> list[ast.ClassDef]:
        """A class and its bases, in the order that attributes are looked up."""
        found = [derived]
        for each in found:
            bases = (base for name in each.bases for base in self._classes if base.name == _label(name))
            found.extend(base for base in bases if base not in found)
        return found

    def attribute_stores(self, owner: ast.ClassDef, name: str) -> list[ast.expr]:
        """In the nearest class body that has one, and all others but those on the `self` of an unrelated class."""
        lineage = self._lineage(owner)
        found = next(filter(None, (self.stores(each, name) for each in lineage)), [])
        for store in self.stores(self.module.tree, f".{name}"):
            is_on_self = isinstance(store, ast.Attribute) and _label(store.value) in ("self", "cls")
            if not is_on_self or any(self._holds(each, store) for each in lineage):
                found.append(store)
        return found

    def is_patched(self, name: str) -> bool:
        """Whether the file sets or alters a name that another module gives it."""
        stores = self.stores(self.module.tree, f".{name}")
        is_set = any(isinstance(each, ast.Attribute) and _label(each.value) not in ("self", "cls") for each in stores)
        return is_set or bool({name, f".{name}"} & self.altered)

    def additions(self, label: str) -> list[ast.Call]:
        """The calls that add to a list of that name."""
        return [
            each
            for each in self.module.calls
            if isinstance(each.func, ast.Attribute)
            and each.func.attr in ("append", "extend")
            and _label(each.func.value) == label
        ]

    def owner_of(self, name: str, use: ast.AST) -> ast.AST | None:
        """The scope whose variable it is."""
        for depth, scope in enumerate(self.around(use)):
            is_hidden = depth and isinstance(scope, ast.ClassDef)
            if not is_hidden and ((scope, name) in self._stores or has_parameter(scope, name)):
                return scope
        return None

    def shared_loops(self, one: ast.AST, other: ast.AST) -> list[ast.AST]:
        loops = (each for each in self.ancestors(one) if isinstance(each, ast.For | ast.While))
        return [each for each in loops if self._holds(each, other)]

    def attempt_around(self, node: ast.AST, use: ast.AST) -> ast.Try | None:
        """The `try` that may be left before `node` runs, on the way to the use."""
        for inner, outer in pairwise([node, *self.ancestors(node)]):
            if isinstance(outer, ast.Try) and outer.handlers and inner in (tried := outer.body + outer.orelse):
                return None if any(self._holds(each, use) for each in tried) else outer
        return None

    def _holds(self, outer: ast.AST, inner: ast.AST) -> bool:
        return outer in self.ancestors(inner)

    def conditions(self, node: ast.AST) -> Iterator[tuple[ast.If, bool]]:
        """The `if` statements around it, outermost first, and the way that each must go."""
        chain = [node, *self.ancestors(node)][::-1]
        for outer, inner in pairwise(chain):
            if isinstance(outer, ast.If) and inner is not outer.test:
                yield outer, inner in outer.body

    def repeats_apart(self, store: ast.AST, use: ast.AST) -> bool:
        """Whether the store is in a loop or a handler that the use is not in."""
        kinds = ast.For | ast.While | ast.ExceptHandler | ast.match_case
        return any(isinstance(each, kinds) and not self._holds(each, use) for each in self.ancestors(store))

    def called(self, call: ast.Call) -> Function | None:
        """If it is the file's only function of that name."""
        match call.func:
            case ast.Name(name) | ast.Attribute(ast.Name("self" | "cls"), name):
                found = self._functions.get(name, [])
                return found[0] if len(found) == 1 else None
        return None

    def callers(self, function: Function) -> list[ast.Call]:
        return [each for each in self.module.calls if self.called(each) is function]

    def other_uses(self, function: Function) -> list[ast.expr]:
        """Where it is handed on, inherited or called on some object, so that its arguments cannot be told."""
        name, is_method = self._called_as(function), isinstance(self.module.parents[function], ast.ClassDef)
        found: list[ast.expr] = []
        for each in self._mentions[f".{name}" if is_method and name == function.name else name]:
            match self.module.parents[each], each:
                case (ast.Call() as call, _) if call.func is each and self.called(call) is function:
                    pass
                case (ast.Attribute() | ast.arg() | ast.AnnAssign(value=None), _):
                    pass
                case (_, ast.Attribute(ast.Call(maker))) if self._is_imported(maker):
                    pass  # a library's method of the same name, as in `Program(...).build()`
                case _:
                    found.append(each)
        return found

    def _is_imported(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Attribute):
            return self._is_imported(node.value)
        return _label(node) in self.module.imports

    def passed(self, function: Function, name: str, call: ast.Call) -> ast.expr | None:
        """What a call gives a parameter."""
        parameters = function.args
        names = [each.arg for each in parameters.posonlyargs + parameters.args]
        defaults: dict[str, ast.expr | None] = dict(zip(names[::-1], parameters.defaults[::-1], strict=False))
        defaults |= zip((each.arg for each in parameters.kwonlyargs), parameters.kw_defaults, strict=True)
        names = names[names[:1] in (["self"], ["cls"]) :]
        if any(isinstance(each, ast.Starred) for each in call.args) or any(not each.arg for each in call.keywords):
            return None
        return argument(call, names.index(name) if name in names else None, name) or defaults.get(name)


def _label(node: ast.expr) -> str:
    return f".{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _alters(node: ast.Subscript | ast.Attribute) -> bool:
    if isinstance(node, ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    return node.attr in ("update", "insert", "pop", "remove", "clear", "setdefault", "sort", "reverse")


def has_parameter(scope: ast.AST, name: str) -> bool:
    parameters = ast.iter_child_nodes(scope.args) if isinstance(scope, Function | ast.Lambda) else ()
    return any(isinstance(each, ast.arg) and each.arg == name for each in parameters)
