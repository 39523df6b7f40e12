"""Lowers declarations and their initialisers."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from typing import TypeAlias

from pycparser import c_ast

from lanelint.frontend import limits
from lanelint.frontend.lowering.arithmetic import cast, common_type
from lanelint.frontend.lowering.builder import apply, const, displace, is_invariant, offset
from lanelint.frontend.lowering.c_types import VOID, Array, Struct, Type, Vector, size_of
from lanelint.frontend.lowering.values import InMemory, InRegisters, Operand, Value, layout, registers, write, zero
from lanelint.frontend.opencl.context import Declared, assigns
from lanelint.frontend.opencl.parser import Node
from lanelint.frontend.opencl.type_names import TypeNames
from lanelint.model import ir
from lanelint.model.scalars import INT, UCHAR, UNSIGNED, Scalar

Pieces: TypeAlias = list[tuple[int, Value]]  # what an initialiser gives, by byte offset
Evaluate: TypeAlias = Callable[[Node], Value]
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
        space = declared.space or (ir.Space.GLOBAL if at_file_scope or "static" in node.storage else ir.Space.PRIVATE)
        if declared.type is VOID:
            self.fail(f"`{node.name}` cannot have the type void")
        if "cleanup" in self.unit.parser.attributes_of_declarator(node):
            self.fail("the attribute `cleanup` is not supported")
        if shared := self.statics.get((node, declared.type)):
            self.bind(node.name, shared)
            return
        is_sized = not isinstance(declared.type, Array) or declared.type.count is not None
        if space is ir.Space.PRIVATE and is_sized and _mentions(node.init, node.name):
            self._define_before_initializing(node, declared)
            return
        if space is ir.Space.PRIVATE and not isinstance(declared.type, Array | Struct):
            value = None if node.init is None else self.initial_value(declared.type, node.init)
            self.define(node.name, declared, value)
            return
        type_, pieces = (declared.type, None) if node.init is None else self.initializer(declared.type, node.init)
        self.locate(node)
        is_fixed = "const" in declared.qualifiers or space is ir.Space.CONSTANT
        is_volatile = "volatile" in declared.qualifiers
        if is_fixed and not is_volatile and pieces is not None and _are_numbers(pieces):
            space = ir.Space.CONSTANT
            if isinstance(type_, Scalar) and pieces:
                self.bind(node.name, pieces[0][1])
                return
        memory = self.builder.allocate(node.name, type_, space)
        place = InMemory(type_, ir.Address(memory), self.builder.site, is_volatile, declared.space)
        self.bind(node.name, place)
        if memory.is_shared and (space is ir.Space.GLOBAL or pieces is None):
            self.statics[node, declared.type] = place
        if space in (ir.Space.GLOBAL, ir.Space.CONSTANT):
            if "extern" not in node.storage or pieces is not None:
                memory.initial = self._bytes(type_, pieces or [])
        elif pieces is not None:
            self.store_pieces(place, pieces)

    def _define_before_initializing(self, node: Node, declared: Declared) -> None:
        """A variable is in scope in its own initialiser, as in `Link head = {&head}`."""
        place = self.define(node.name, declared, None)
        if isinstance(place, InMemory):
            self.store_pieces(place, self.initializer(declared.type, node.init)[1])
        elif isinstance(place, InRegisters):
            write(self.builder, place, self.initial_value(declared.type, node.init))

    def constant_in_memory(self, name: str, value: Value) -> InMemory:
        """A named constant is folded wherever it is used, and gets an object only if its address is taken."""
        memory = self.builder.allocate(name, value.type, ir.Space.CONSTANT)
        memory.initial = self._bytes(value.type, [(0, value)])
        return InMemory(value.type, ir.Address(memory), self.builder.site, space=ir.Space.CONSTANT)

    def define(self, name: str, declared: Declared, value: Value | None) -> Operand:
        """Make a private variable or parameter, as cheaply as its uses allow."""
        type_, assigned, addressed = declared.type, self.activation.assigned, self.activation.addressed
        changes = name in assigned
        # A subscript may pick a vector's lane at run time, which only memory allows.
        by_lane = isinstance(type_, Vector) and (f"{name}[" in assigned or f"{name}[" in addressed)
        place: Operand
        if isinstance(type_, Array | Struct) or name in addressed or by_lane:
            place = InMemory(type_, ir.Address(self.builder.allocate(name, type_, ir.Space.PRIVATE)), self.builder.site)
        elif value is not None and not changes and all(map(is_invariant, value.parts)):
            self.bind(name, value)
            return value
        else:
            place = registers(self.builder, type_, name)
        self.bind(name, place)
        if value is not None:
            write(self.builder, place, value)
        return place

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
        self._fill(type_, 0, deque([node]), pieces, self._frozen_value if assigns(node) else self.value)
        if isinstance(type_, Array) and type_.count is None:
            last = max((start for start, _ in pieces), default=-1)
            type_ = Array(type_.element, last // (size_of(type_.element) or 1) + 1)
        return type_, pieces

    def _frozen_value(self, node: Node) -> Value:
        return self.frozen(self.value(node))

    def _fill(self, type_: Type, start: int, items: deque[Node | Value], pieces: Pieces, evaluate: Evaluate) -> None:
        """Initialise one object from the front of `items`, which may leave out inner braces."""
        item = items[0]
        if isinstance(item, c_ast.InitList):
            items.popleft()
            self._fill_members(type_, start, deque(item.exprs), pieces, evaluate, braced=True)
            if not item.exprs and 0 < size_of(type_) <= _UNROLLED_BYTES:  # it counts towards an array's length
                pieces.append((start, zero(self.builder, type_)))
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
        value = items[0] = item if isinstance(item, Value) else evaluate(item)
        if isinstance(type_, Array | Struct) and value.type != type_:
            before = len(items)
            self._fill_members(type_, start, items, pieces, evaluate, braced=False)
            if len(items) == before:
                self.fail(f"cannot initialise `{type_}` from `{value.type}`")
        else:
            items.popleft()
            pieces.append((start, cast(self.builder, value, type_)))

    def _fill_members(
        self, type_: Type, start: int, items: deque[Node | Value], pieces: Pieces, evaluate: Evaluate, *, braced: bool
    ) -> None:
        """Without braces, a designator after the first item belongs to an enclosing object."""
        members, is_first = self._members(type_, 0), True
        while items:
            item = items[0]
            deeper: list[Node] = []
            if isinstance(item, c_ast.NamedInitializer):
                if not (braced or is_first):
                    return
                position, deeper = self._designated(type_, item.name)
                members = self._members(type_, position)
                items[0] = c_ast.NamedInitializer(deeper, item.expr) if deeper else item.expr
            member, is_first = next(members, None), False
            if member is None:
                return
            if deeper:
                self._fill_members(member[0], start + member[1], items, pieces, evaluate, braced=False)
                continue
            if isinstance(type_, Vector) and not isinstance(items[0], c_ast.InitList | Value):
                value = evaluate(items.popleft())
                common_type(self.builder, value.type)
                parts = value.parts
                items.extendleft(Value(part.type, (part,)) for part in reversed(parts))
            self._fill(member[0], start + member[1], items, pieces, evaluate)

    def _members(self, type_: Type, first: int) -> Iterator[tuple[Type, int]]:
        if isinstance(type_, Struct):
            fields = (type_.fields or [])[first : first + 1 if type_.is_union else None]
            return ((member.type, member.offset) for member in fields)
        if isinstance(type_, Array | Vector):
            indices = count(first) if type_.count is None else range(first, type_.count)
            return ((type_.element, index * size_of(type_.element)) for index in indices)
        return iter([(type_, 0)])

    def _designated(self, type_: Type, designators: list[Node]) -> tuple[int, list[Node]]:
        """The position of the member that the designators start at, and those that go on inside it."""
        first, *rest = designators
        if not isinstance(type_, Struct):
            index = self.integer(getattr(first, "expr", first), "a designator")
            count = type_.count if isinstance(type_, Array | Vector) else 0
            if index < 0 or (count is not None and index >= count):
                self.fail(f"`{type_}` has no element {index}")
            return index, rest
        name = getattr(first, "name", "")
        for position, member in enumerate(type_.fields or ()):
            if member.name == name:
                return position, rest
            if member.name is None and isinstance(member.type, Struct) and member.type.find(name):
                return position, designators
        return self.fail(f"`{type_}` has no such member")

    def string_bytes(self, node: Node) -> bytes:
        text: str = node.value[1:-1]
        return text.encode().decode("unicode_escape", errors="replace").encode("latin-1", errors="replace") + b"\0"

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
                at = start + leaf.offset
                data[at : at + leaf.type.size] = leaf.type.of(part.value).tobytes()
        return bytes(data)

    def store_pieces(self, place: InMemory, pieces: Pieces) -> None:
        if not _cover(pieces, size_of(place.type)):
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
        return place


def _mentions(root: Node, name: str) -> bool:
    pending = [] if root is None else [root]
    while pending:
        match node := pending.pop():
            case c_ast.ID() if node.name == name:
                return True
            case c_ast.StructRef():
                pending.append(node.name)
            case c_ast.NamedInitializer():
                pending.append(node.expr)
            case _:
                pending += node
    return False


def _are_numbers(pieces: Pieces) -> bool:
    return all(isinstance(part, ir.Const) for _, value in pieces for part in value.parts)


def _cover(pieces: Pieces, size: int) -> bool:
    """Whether the pieces leave no gap in an object of this size. Designators can make them overlap."""
    reached = 0
    for start, value in sorted(pieces, key=lambda piece: piece[0]):
        if start <= reached:
            reached = max(reached, start + size_of(value.type))
    return reached >= size
