"""The launches of a pyopencl program's kernels."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from lanelint.frontend.hosts.launches import LOCAL, UNKNOWN, Launch
from lanelint.frontend.hosts.terms import Term, build
from lanelint.load.python.formatting import Value
from lanelint.load.python.modules import argument
from lanelint.load.python.scopes import Scopes, has_parameter
from lanelint.load.python.values import Evaluation

_INTEGER = re.compile(r"(numpy|pyopencl\.cltypes)\.u?(int\d*|long|short|char)")
_NO_SIZE = (UNKNOWN,) * 3


def launches_of(program: ast.Call, scopes: Scopes, evaluation: Evaluation) -> Iterator[Launch]:
    """Those that may happen on the way through the module that `evaluation` has taken."""
    module, handles = scopes.module, _Handles(program, scopes)
    for call in module.calls:
        is_enqueue = module.dotted_name(call.func).endswith("enqueue_nd_range_kernel")
        name = handles.kernel(argument(call, 1, "kernel") if is_enqueue else call.func)
        has_pack = any(isinstance(each, ast.Starred) for each in call.args[: 4 if is_enqueue else 3])
        if not name or has_pack or len(call.args) < 3 + is_enqueue:
            continue
        given = [] if is_enqueue else call.args[3:]
        wrappers = [module.dotted_name(each.func) if isinstance(each, ast.Call) and each.args else "" for each in given]
        inner = [each.args[0] if isinstance(each, ast.Call) and each.args else each for each in given]
        values = evaluation.settled_values(call, [*call.args[1 + is_enqueue : 3 + is_enqueue], *inner])
        if values is None:
            continue
        # Other arguments may give an offset, or count groups in place of work-items.
        is_plain = all(each.arg == "wait_for" for each in call.keywords) and not (is_enqueue and call.args[4:])
        total, local = _sizes(values[0]) if is_plain else _NO_SIZE, _sizes(values[1])
        arguments = tuple(map(_argument, wrappers, values[2:]))
        yield Launch(name, module.span(call), total, local, arguments=arguments)


def _sizes(value: Value) -> tuple[Term, ...]:
    if not isinstance(value, list) or not 0 < len(value) <= 3:
        return _NO_SIZE
    return (*(each if isinstance(each, int) else UNKNOWN for each in value), 1, 1)[:3]


def _argument(wrapper: str, value: Value) -> Term:
    if isinstance(value, int) and wrapper.endswith("LocalMemory"):
        return build(LOCAL, value)
    return value if isinstance(value, int) and _INTEGER.fullmatch(wrapper) else UNKNOWN


class _Handles:
    """Tells which expressions are one program, or a kernel of it. A name counts only if it is assigned once."""

    def __init__(self, program: ast.Call, scopes: Scopes) -> None:
        self._program, self._scopes = program, scopes
        self._attributes: dict[str, list[ast.expr]] = {}
        for node in scopes.module.parents:
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self._attributes.setdefault(node.attr, []).append(node)

    def _assigned(self, node: ast.expr | None) -> ast.expr | None:
        scopes, stores = self._scopes, list[ast.expr]()
        if isinstance(node, ast.Attribute):
            stores = self._attributes.get(node.attr, [])
        elif isinstance(node, ast.Name) and (scope := scopes.owner_of(node.id, node)):
            is_open = has_parameter(scope, node.id) or node.id in scopes.rebound
            stores = [] if is_open else scopes.stores(scope, node.id)
        statement = scopes.module.parents[stores[0]] if len(stores) == 1 else None
        return statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None

    def _is_program(self, node: ast.expr) -> bool:
        match self._assigned(node) or node:
            case ast.Call(ast.Attribute(owner, "build")):
                return (self._assigned(owner) or owner) is self._program
            case other:
                return other is self._program

    def kernel(self, node: ast.expr | None) -> str | None:
        match self._assigned(node) or node:
            case ast.Attribute(owner, name) if self._is_program(owner):
                return name
            case ast.Call(maker, [owner, ast.Constant(str() as name)]) if self._is_program(owner):
                return name if ast.unparse(maker).endswith(("Kernel", "getattr")) else None
        return None
