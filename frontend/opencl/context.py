"""The state of lowering one OpenCL kernel. Declarations, expressions and statements each add their part."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn, TypeAlias

from pycparser import c_ast

from lanelint.frontend.c_types import VOID, Struct, Type
from lanelint.frontend.inlining import Inliner
from lanelint.frontend.opencl.parser import Node, UndefinedName
from lanelint.frontend.opencl.unit import Unit
from lanelint.frontend.values import InRegisters, Operand, Value, read
from lanelint.model import ir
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
    end: ir.Label = field(default_factory=ir.Label)
    breaks: list[ir.Label] = field(default_factory=list)
    continues: list[ir.Label] = field(default_factory=list)
    # Those whose label is still to come.
    gotos: dict[str, list[tuple[ir.Break, Site]]] = field(default_factory=dict)
    assigned: set[str] = field(default_factory=set)
    addressed: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        pending = [self.definition.body] if self.definition else []
        while pending:
            node = pending.pop()
            pending += node
            if isinstance(node, c_ast.Assignment):
                self.assigned.add(_variable_in(node.lvalue))
            elif isinstance(node, c_ast.UnaryOp) and node.op in ("++", "--", "p++", "p--"):
                self.assigned.add(_variable_in(node.expr))
            elif isinstance(node, c_ast.UnaryOp) and node.op == "&":
                self.addressed.add(_variable_in(node.expr))


def _variable_in(node: Node) -> str:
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
        super().__init__(site, self.file_scope)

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

    def type_of(self, node: Node) -> Type:
        with self.builder.nested():
            return self.operand(node).type

    def integer(self, node: Node, purpose: str) -> int:
        with self.builder.nested():
            parts = self.value(node).parts
        if len(parts) != 1 or not isinstance(parts[0], ir.Const) or parts[0].type.is_float:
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
