"""The state of lowering one OpenCL kernel. Declarations, expressions and statements each add their part."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn, TypeAlias

from pycparser import c_ast

from lanelint.frontend.lowering.c_types import VOID, Struct, Type
from lanelint.frontend.lowering.control import Control
from lanelint.frontend.lowering.inlining import Inliner
from lanelint.frontend.lowering.values import InMemory, InRegisters, Operand, Value, read
from lanelint.frontend.opencl.parser import Node, UndefinedName
from lanelint.frontend.opencl.unit import Unit
from lanelint.model import ir, walk
from lanelint.model.spans import Frame, Site


class Declared(NamedTuple):
    """A type with the qualifiers of its outermost level."""

    type: Type
    qualifiers: frozenset[str] = frozenset()
    alignment: int = 1  # the least that a typedef asks for

    @property
    def space(self) -> ir.Space | None:
        return next((space for space in ir.Space if space.value in self.qualifiers), None)


Binding: TypeAlias = Operand | Declared


@dataclass(eq=False, repr=False)
class Activation:
    """One inlined call, or the kernel itself, or (with no definition) the file's scope."""

    definition: Node = None
    calls: tuple[Frame, ...] = ()
    result: InRegisters = field(default_factory=lambda: InRegisters(VOID, ()))
    scopes: list[dict[str, Binding]] = field(default_factory=lambda: [{}])
    assigned: set[str] = field(default_factory=set)
    addressed: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        for node in descendants(self.definition.body) if self.definition else ():
            self.assigned.update(map(variable_in, changed_by(node)))
            if isinstance(node, c_ast.UnaryOp) and node.op == "&":
                self.addressed.add(variable_in(node.expr))


def descendants(root: Node) -> Iterator[Node]:
    """With `root` itself."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += node


def changed_by(node: Node) -> list[Node]:
    if isinstance(node, c_ast.Assignment):
        return [node.lvalue]
    if isinstance(node, c_ast.UnaryOp) and node.op in ("++", "--", "p++", "p--"):
        return [node.expr]
    if isinstance(node, c_ast.FuncCall) and isinstance(node.name, c_ast.ID) and node.name.name == "asm":
        return [each.expr for each in node.args.exprs[1:] if each.name[0].name.startswith(('"=', '"+'))]
    return []


def assigns(*roots: Node) -> bool:
    return any(changed_by(node) for root in roots for node in descendants(root))


def variable_in(node: Node) -> str:
    """The variable that an lvalue is part of. A subscripted one may be a mere pointer, so it gets a `[`."""
    mark = ""
    while isinstance(node, c_ast.ArrayRef) or (isinstance(node, c_ast.StructRef) and node.type == "."):
        mark = "[" if isinstance(node, c_ast.ArrayRef) else ""
        node = node.name
    return node.name + mark if isinstance(node, c_ast.ID) else ""


class Context(Inliner[Activation], ABC):
    def __init__(self, unit: Unit, site: Site) -> None:
        self.unit = unit
        self.file_scope = Activation()
        self.structs: dict[Node, Struct] = {}  # by definition
        self.statics: dict[tuple[Node, Type], InMemory] = {}  # which every call of their function shares
        super().__init__(site, self.file_scope)
        self.control = Control(self.builder, self.scope)

    def undefined(self, name: str) -> NoReturn:
        if name in self.unit.unreadable:
            raise self.unit.unreadable[name]
        raise UndefinedName(name, self.builder.site.span, self.unit.preprocessor.missing_headers)

    def locate(self, node: Node) -> Site:
        """Make `node` the place of what is emitted next, and of any error."""
        if site := self.unit.parser.site(node):
            self.builder.site = site._replace(calls=self.activation.calls)
        return self.builder.site

    @contextmanager
    def scope(self) -> Iterator[None]:
        scopes = self.activation.scopes
        scopes.append({})
        try:
            yield
        finally:
            scopes.pop()

    def bind(self, name: str, binding: Binding) -> None:
        self.activation.scopes[-1][name] = binding

    def lookup(self, name: str) -> Binding | None:
        """File-scope names are lowered on first use, so that an unsupported one stops only its users."""
        for scope in (*reversed(self.activation.scopes), *self.file_scope.scopes):
            if name in scope:
                return scope[name]
        node = self.unit.declarations.get(name)
        if node is None or self.activations.count(self.file_scope) > _DEEPEST_DEFINITION:
            return None
        with self.inside(self.file_scope):
            self.declare(node)
        return self.file_scope.scopes[0].get(name)

    def value(self, node: Node) -> Value:
        return read(self.builder, self.operand(node))

    def frozen(self, value: Value) -> Value:
        """A value that later assignments to its variables leave alone."""
        return Value(value.type, tuple(map(self.builder.snapshot, value.parts)))

    def values(self, nodes: Sequence[Node]) -> list[Value]:
        """From left to right, as clang evaluates them."""
        if assigns(*nodes[1:]):
            return [self.frozen(self.value(each)) for each in nodes]
        return [self.value(each) for each in nodes]

    def type_of(self, node: Node) -> Type:
        with self.builder.nested():
            return self.operand(node).type

    def integer(self, node: Node, purpose: str) -> int:
        with self.builder.nested() as effects:
            parts = self.value(node).parts
        has_effects = assigns(node) or walk.contains(effects, ir.Atomic, ir.Barrier, ir.Fence)
        if has_effects or len(parts) != 1 or not isinstance(parts[0], ir.Const) or parts[0].type.is_float:
            self.locate(node)
            self.fail(f"{purpose} must be an integer constant")
        return int(parts[0].value)

    @abstractmethod
    def declare(self, node: Node) -> None: ...

    @abstractmethod
    def operand(self, node: Node) -> Operand: ...

    @abstractmethod
    def statement(self, node: Node) -> None: ...


# Definitions that lead to each other further than this are taken to be circular.
_DEEPEST_DEFINITION = 100
