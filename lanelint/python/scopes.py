"""Which statements may have given a Python name its value."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from lanelint.python.modules import Module, argument, position

Function = ast.FunctionDef | ast.AsyncFunctionDef
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.Module)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Scopes:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.rebound: set[str] = set()  # by `global` or `nonlocal`, so at any time
        self.altered: set[str] = set()  # containers whose entries are set or removed
        self._classes = [each for each in module.parents if isinstance(each, ast.ClassDef)]
        self._stores: dict[tuple[ast.AST, str], list[ast.expr]] = defaultdict(list)
        self._functions: dict[str, list[Function]] = defaultdict(list)
        for node in module.parents:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._stores[next(self.around(node)), node.id].append(node)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self._stores[module.tree, f".{node.attr}"].append(node)
            elif isinstance(node, ast.Subscript | ast.Attribute) and _alters(node):
                self.altered.add(getattr(node.value, "id", ""))
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self.rebound.update(node.names)
            elif isinstance(node, Function):
                owner = module.parents[node]
                is_constructor = node.name == "__init__" and isinstance(owner, ast.ClassDef)
                self._functions[getattr(owner, "name", "") if is_constructor else node.name].append(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.module.parents:
            node = self.module.parents[node]
            yield node

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        return (each for each in self.ancestors(node) if isinstance(each, _SCOPES + _COMPREHENSIONS))

    def stores(self, scope: ast.AST, name: str) -> list[ast.expr]:
        return sorted(self._stores.get((scope, name), ()), key=position)

    def attribute_stores(self, name: str, use: ast.AST, owner: str) -> list[ast.expr]:
        """In the body or the methods of the class that `self` or a class's name means."""
        own = [
            each
            for each in self._classes
            if each.name == owner or (owner in ("self", "cls") and self._holds(each, use))
        ]
        in_methods = self.stores(self.module.tree, f".{name}")
        return [
            store for each in own for store in self.stores(each, name) + [s for s in in_methods if self._holds(each, s)]
        ]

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


def _alters(node: ast.Subscript | ast.Attribute) -> bool:
    if isinstance(node, ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    return node.attr in ("update", "insert", "pop", "remove", "clear", "setdefault", "sort", "reverse")


def has_parameter(scope: ast.AST, name: str) -> bool:
    parameters = ast.iter_child_nodes(scope.args) if isinstance(scope, Function | ast.Lambda) else ()
    return any(isinstance(each, ast.arg) and each.arg == name for each in parameters)
