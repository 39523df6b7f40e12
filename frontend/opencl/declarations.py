"""Lowers declarations and their initialisers."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import TypeAlias

from pycparser import c_ast

from lanelint.frontend import limits
from lanelint.frontend.arithmetic import cast
from lanelint.frontend.builder import apply, const, displace, is_invariant, offset
from lanelint.frontend.c_types import VOID, Array, Pointer, Struct, Type, Vector, size_of
from lanelint.frontend.opencl.context import Declared
from lanelint.frontend.opencl.parser import Node
from lanelint.frontend.opencl.type_names import TypeNames
from lanelint.frontend.values import InMemory, Operand, Value, layout, read, registers, write, zero
from lanelint.model import ir
from lanelint.model.scalars import INT, UCHAR, UNSIGNED, Scalar

Pieces: TypeAlias = list[tuple[int, Value]]  # what an initialiser gives, by byte offset
_UNROLLED_BYTES = 256  # a private object up to this size is zeroed without a loop


class Declarations(TypeNames):
    def declare(self, node: Node) -> None:
        self.locate(node)
        if isinstance(node, c_ast.Typedef):
            self.bind(node.name, self.declared(node))
        elif not isinstance(node, c_ast.Decl) or node.name is None:
            self.declared(node)
        elif isinstance(node.type, c_ast.FuncDecl):
            self.unit.declarations.setdefault(node.name, node)
        else:
            self._variable(node)

    def _variable(self, node: Node) -> None:
        declared = self.declared(node)
        at_file_scope = self.activation is self.file_scope
        space = declared.space or (
            ir.Space.GLOBAL if at_file_scope or "static" in node.storage else ir.Space.PRIVATE
        )
        if declared.type is VOID:
            self.fail(f"`{node.name}` cannot have the type void")
        if space is ir.Space.PRIVATE and not isinstance(declared.type, Array | Struct):
            self.define(
                node.name,
                declared,
                None if node.init is None else self.initial_value(declared.type, node.init),
            )
            return
        type_, pieces = (
            (declared.type, None) if node.init is None else self.initializer(declared.type, node.init)
        )
        self.locate(node)
        known = pieces is not None and all(
            isinstance(part, ir.Const) for _, value in pieces for part in value.parts
        )
        if (
            known
            and ("const" in declared.qualifiers or space is ir.Space.CONSTANT)
            and "volatile" not in declared.qualifiers
        ):
            space = ir.Space.CONSTANT
            if (
                isinstance(type_, Scalar)
                and pieces
                and not self._is_addressed(node.name, type_, at_file_scope)
            ):
                self.bind(node.name, pieces[0][1])
                return
        memory = self.builder.allocate(node.name, type_, space)
        place = InMemory(type_, ir.Address(memory), self.builder.site, "volatile" in declared.qualifiers)
        self.bind(node.name, place)
        if space in (ir.Space.GLOBAL, ir.Space.CONSTANT):
            if "extern" not in node.storage or pieces is not None:
                memory.initial = self._bytes(type_, pieces or [])
        elif pieces is not None:
            self.store_pieces(place, pieces)

    def _is_addressed(self, name: str, type_: Type, anywhere: bool = False) -> bool:
        if anywhere:
            tokens = self.unit.parser.tokens
            return any(
                tokens[at].text == name and tokens[at - 1].text == "&" and tokens[at - 2].kind == "punctuator"
                and tokens[at - 2].text not in ")]"
                for at in range(2, len(tokens))
            )  # fmt: skip
        addressed = self.activation.addressed
        return name in addressed or (f"{name}[" in addressed and not isinstance(type_, Pointer))

    def define(self, name: str, declared: Declared, value: Value | None) -> None:
        """Make a private variable or parameter, as cheaply as its uses allow."""
        type_, assigned = declared.type, self.activation.assigned
        changes = name in assigned or (f"{name}[" in assigned and not isinstance(type_, Pointer))
        place: Operand
        if isinstance(type_, Struct) or self._is_addressed(name, type_):
            place = InMemory(
                type_, ir.Address(self.builder.allocate(name, type_, ir.Space.PRIVATE)), self.builder.site
            )
        elif value is not None and not changes and all(map(is_invariant, value.parts)):
            self.bind(name, value)
            return
        else:
            place = registers(self.builder, type_, name)
        self.bind(name, place)
        if value is not None:
            write(self.builder, place, value)

    def initial_value(self, type_: Type, node: Node) -> Value:
        if not isinstance(node, c_ast.InitList):
            return cast(self.builder, self.value(node), type_)
        positions = {leaf.offset: at for at, leaf in enumerate(layout(self.builder, type_))}
        parts = list(zero(self.builder, type_).parts)
        for start, value in self.initializer(type_, node)[1]:
            for leaf, part in zip(layout(self.builder, value.type), value.parts, strict=True):
                parts[positions[start + leaf.offset]] = part
        return Value(type_, tuple(parts))

    def initializer(self, type_: Type, node: Node) -> tuple[Type, Pieces]:
        """The pieces, and the type with its length if the initialiser supplies that."""
        pieces: Pieces = []
        self._fill(type_, 0, deque([node]), pieces)
        if isinstance(type_, Array) and type_.count is None:
            last = max((start for start, _ in pieces), default=-1)
            type_ = Array(type_.element, last // (size_of(type_.element) or 1) + 1)
        return type_, pieces

    def _fill(self, type_: Type, start: int, items: deque[Node | Value], pieces: Pieces) -> None:
        """Initialise one object from the front of `items`, which may leave out inner braces."""
        item = items[0]
        if isinstance(item, c_ast.InitList):
            self._fill_members(type_, start, deque(items.popleft().exprs), pieces, braced=True)  # type: ignore[union-attr]
            return
        if (
            isinstance(type_, Array)
            and isinstance(item, c_ast.Constant)
            and item.type == "string"
            and size_of(type_.element) == 1
        ):
            items.popleft()
            text = self.string_bytes(item)[: type_.count]
            pieces += [(start + at, Value(UCHAR, (const(byte, UCHAR),))) for at, byte in enumerate(text)]
            return
        value = items[0] = item if isinstance(item, Value) else self.value(item)
        if isinstance(type_, Array | Struct) and value.type != type_:
            before = len(items)
            self._fill_members(type_, start, items, pieces, braced=False)
            if len(items) == before:
                self.fail(f"cannot initialise `{type_}` from `{value.type}`")
        else:
            items.popleft()
            pieces.append((start, cast(self.builder, value, type_)))

    def _fill_members(
        self, type_: Type, start: int, items: deque[Node | Value], pieces: Pieces, *, braced: bool
    ) -> None:
        members = self._members(type_, 0)
        while items:
            item = items[0]
            if isinstance(item, c_ast.NamedInitializer):
                if not braced:
                    return
                designator, *deeper = item.name
                members = self._members(type_, self._position(type_, designator))
                items[0] = (
                    c_ast.InitList([c_ast.NamedInitializer(deeper, item.expr)]) if deeper else item.expr
                )
            member = next(members, None)
            if member is None:
                return
            if isinstance(type_, Vector) and not isinstance(items[0], c_ast.InitList | Value):
                parts = self.value(items.popleft()).parts
                items.extendleft(Value(part.type, (part,)) for part in reversed(parts))
            self._fill(member[0], start + member[1], items, pieces)

    def _members(self, type_: Type, first: int) -> Iterator[tuple[Type, int]]:
        if isinstance(type_, Struct):
            fields = (type_.fields or [])[first : first + 1 if type_.is_union else None]
            return ((member.type, member.offset) for member in fields)
        if isinstance(type_, Array | Vector):
            indices = count(first) if type_.count is None else range(first, type_.count)
            return ((type_.element, index * size_of(type_.element)) for index in indices)
        return iter([(type_, 0)])

    def _position(self, type_: Type, designator: Node) -> int:
        if not isinstance(type_, Struct):
            return max(0, self.integer(getattr(designator, "expr", designator), "a designator"))
        names = [member.name for member in type_.fields or ()]
        if getattr(designator, "name", "") not in names:
            self.fail(f"`{type_}` has no such member")
        return names.index(designator.name)

    def string_bytes(self, node: Node) -> bytes:
        text: str = node.value[1:-1]
        return (
            text.encode().decode("unicode_escape", errors="replace").encode("latin-1", errors="replace")
            + b"\0"
        )

    def _bytes(self, type_: Type, pieces: Pieces) -> bytes:
        """The start of an object's first contents. The rest is zero."""
        size = max((start + size_of(value.type) for start, value in pieces), default=0)
        if size > limits.INITIALIZED_BYTES:
            self.fail(f"this initialiser is past the limit of {limits.INITIALIZED_BYTES >> 20} MiB")
        data = bytearray(size)
        for start, value in pieces:
            for leaf, part in zip(layout(self.builder, value.type), value.parts, strict=True):
                if not isinstance(part, ir.Const):
                    self.fail(f"an initialiser of `{type_}` outside private memory must be a number")
                data[start + leaf.offset : start + leaf.offset + leaf.type.size] = leaf.type.of(
                    part.value
                ).tobytes()
        return bytes(data)

    def store_pieces(self, place: InMemory, pieces: Pieces) -> None:
        if sum(size_of(value.type) for _, value in pieces) < size_of(place.type):
            self._clear(place)
        for start, value in pieces:
            write(self.builder, InMemory(value.type, displace(place.pointer, start), place.site), value)

    def _clear(self, place: InMemory) -> None:
        size = size_of(place.type)
        if size <= _UNROLLED_BYTES:
            write(self.builder, place, zero(self.builder, place.type))
            return
        word = UNSIGNED[min(size & -size, 4)]
        index, label = ir.Var("", INT), ir.Label()
        self.builder.emit(ir.Assign(index, const(0, INT)))
        with self.builder.nested() as body:
            with self.builder.when(apply("le", const(size // word.size, INT), index)):
                self.builder.emit(ir.Break(label))
            write(
                self.builder,
                InMemory(word, offset(place.pointer, index, word.size), place.site),
                zero(self.builder, word),
            )
            self.builder.emit(ir.Assign(index, apply("add", index, const(1, INT))))
        self.builder.emit(ir.Loop(label, body, place.site))

    def compound_literal(self, node: Node) -> Operand:
        type_ = self.declared(node.type).type
        if not isinstance(type_, Array | Struct):
            return self.initial_value(type_, node.init)
        type_, pieces = self.initializer(type_, node.init)
        place = InMemory(
            type_, ir.Address(self.builder.allocate("literal", type_, ir.Space.PRIVATE)), self.builder.site
        )
        self.store_pieces(place, pieces)
        return place if isinstance(type_, Array) else read(self.builder, place)
