"""Lowers the making, copying and ending of objects."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from lanelint.frontend import limits
from lanelint.frontend.cuda.context import Activation, Context
from lanelint.frontend.cuda.hidden import without_wrappers
from lanelint.frontend.cuda.records import COPY, MOVE, Member, base_offset, innermost, name_of
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import apply, const, displace, offset
from lanelint.frontend.lowering.c_types import Array, Pointer, Struct, Type, Vector, size_of
from lanelint.frontend.lowering.values import BitField, InMemory, Operand, Place, Value, read, scalar, write, zero
from lanelint.frontend.syntax.clang import Node
from lanelint.model import ir
from lanelint.model.scalars import INT, Scalar

_MOST_UNROLLED = 16  # elements of an array that are constructed one by one, which lets them live in registers
_KEEPING_CASTS = (
    "UNEXPOSED_EXPR",
    "PAREN_EXPR",
    "CXX_FUNCTIONAL_CAST_EXPR",
    "CXX_STATIC_CAST_EXPR",
    "CSTYLE_CAST_EXPR",
)


def unwrapped(node: Node) -> Node:
    """Without the brackets, and the steps that keep a class or an array as it is."""
    while node.kind in _KEEPING_CASTS and node.operands and (node.kind != "UNEXPOSED_EXPR" or len(node.children) == 1):
        outer, inner = (each.type.spelling.removeprefix("const ") for each in (node, node.operands[-1]))
        if outer != inner or (node.type.kind != "RECORD" and "ARRAY" not in node.type.kind):
            break
        node = node.operands[-1]
    return node


def is_construction(node: Node) -> bool:
    return node.kind == "CALL_EXPR" and bool(node.referenced and node.referenced.kind == "CONSTRUCTOR")


def _result_kind(node: Node) -> str:
    """Of the function that a node calls, which tells a reference from a value."""
    return node.referenced.result_type.kind if node.kind == "CALL_EXPR" and node.referenced else ""


class Objects(Context):
    def members(self, type_: Type) -> Sequence[Member]:
        if isinstance(type_, Array | Vector):
            if (type_.count or 0) > limits.KERNEL_STATEMENTS:
                self.fail(f"initialising `{type_}` is past the limit of {limits.KERNEL_STATEMENTS:,} elements")
            return [Member(type_.element, at * size_of(type_.element)) for at in range(type_.count or 0)]
        return self.records[type_].members if type_ in self.records else []

    def initialize(self, place: Place, node: Node) -> None:
        """`node` may be an item in braces, which libclang shows as it is written, with no conversion."""
        inner = unwrapped(node)
        if not isinstance(place, InMemory) or not isinstance(place.type, Array | Struct | Vector):
            write(self.builder, place, self.converted(node, place.type))
        elif inner.kind == "INIT_LIST_EXPR":
            self._from_braces(place, inner)
        elif isinstance(place.type, Vector):
            write(self.builder, place, self.converted(node, place.type))
        elif is_construction(inner) and self.type_of(inner.type) == place.type:
            self.call(inner, place)
        elif isinstance(place.type, Array):
            self._from_array(place, inner)
        elif self.type_of(inner.type) is place.type:
            self._from_same_class(place, inner)
        elif not self._by_conversion(place, node):
            self._from_derived_class(place, node)

    def initialize_member(self, owner: InMemory, member: Member, node: Node) -> None:
        place = member.of(owner)
        if not member.is_reference:
            self.initialize(place, node)
            return
        assert isinstance(member.type, Pointer)
        wanted, given = member.type.target, None if node.kind == "INIT_LIST_EXPR" else self.type_of(node.type)
        if given and (distance := 0 if given == wanted else base_offset(given, wanted)) is not None:
            address = displace(self.in_memory(self.operand(node)).pointer, distance)
        else:
            self.initialize(temporary := self.temporary("temporary", wanted), node)
            address = temporary.pointer
        write(self.builder, place, Value(member.type, (address,)))

    def converted(self, node: Node, type_: Type) -> Value:
        """To a number, a pointer or a vector."""
        if node.kind == "INIT_LIST_EXPR" and not isinstance(type_, Vector):
            return self.converted(node.operands[0], type_) if node.operands else zero(self.builder, type_)
        operand = self.operand(node)
        if isinstance(operand.type, Struct) and (conversion := self.hidden.conversion(node)):
            operand = self.invoke(conversion, self._as_owner_of(conversion, operand), [])
        value = read(self.builder, operand)
        if isinstance(value.type, Pointer) and isinstance(type_, Pointer):
            return Value(type_, (displace(value.only, base_offset(value.type.target, type_.target) or 0),))
        return cast(self.builder, value, type_)

    def _as_owner_of(self, method: Node, operand: Operand) -> InMemory:
        home = self.in_memory(operand)
        owner = self.type_of(method.parent.type) if method.parent else home.type
        return replace(home, type=owner, pointer=displace(home.pointer, base_offset(home.type, owner) or 0))

    def _from_same_class(self, place: InMemory, node: Node) -> None:
        if node.kind == "LAMBDA_EXPR":
            self.closure(node, place)
        elif self.is_plain(place.type):
            write(self.builder, place, self.value(node))
        elif node.kind == "CALL_EXPR" and "REFERENCE" not in _result_kind(node):
            self.call(node, place)
        elif node.kind == "CONDITIONAL_OPERATOR":
            test, site = self.value(node.operands[0]).only, self.locate(node)
            with self.builder.nested() as then:
                self.initialize(place, node.operands[1])
            with self.builder.nested() as otherwise:
                self.initialize(place, node.operands[2])
            self.builder.branch(test, then, otherwise, site)
        elif node.kind == "BINARY_OPERATOR" and node.name == ",":
            self.operand(node.operands[0])
            self.initialize(place, node.operands[1])
        else:
            kind = MOVE if _result_kind(node) == "RVALUEREFERENCE" else COPY
            self.copy(place, self.in_memory(self.operand(node)), kind)

    def _by_conversion(self, place: InMemory, node: Node) -> bool:
        """False if no constructor or conversion operator turns the item into this class."""
        if place.type not in self.records:
            return False
        if call := self.hidden.construction(self.records[place.type].info.declaration, node):
            self.call(call, place)
            return True
        conversion = self.hidden.conversion(node) if node.type.kind == "RECORD" else None
        if conversion and self.type_of(conversion.result_type) is place.type:
            self.invoke(conversion, self._as_owner_of(conversion, self.operand(node)), [], place)
            return True
        return False

    def _from_derived_class(self, place: InMemory, node: Node) -> None:
        source = self.in_memory(self.operand(node))
        if (distance := base_offset(source.type, place.type)) is None:
            self.fail(f"cannot convert `{source.type}` to `{place.type}`")
        self.copy(place, replace(source, type=place.type, pointer=displace(source.pointer, distance)), COPY)

    def _from_array(self, place: InMemory, node: Node) -> None:
        """From a string, or as a structured binding copies an array."""
        origin = without_wrappers(node.operands[0]) if node.kind == "UNEXPOSED_EXPR" and node.operands else node
        source = self.in_memory(self.operand(origin))
        if not isinstance(source.type, Array) or size_of(source.type) > size_of(place.type):
            self.fail("this initialiser is not supported")
        if size_of(source.type) < size_of(place.type):
            self._clear(place)
        self.copy(replace(place, type=source.type), source, COPY)

    def _from_braces(self, place: InMemory, node: Node) -> None:
        items = node.operands
        if len(items) == 1 and self._is_whole(items[0], place) and node.type.kind != "VOID":
            self.initialize(place, items[0])
        elif isinstance(place.type, Struct) and node.type.kind == "VOID":  # so clang found it to be no aggregate
            if not items:
                self.construct(place, zeroed=True)
            elif len(items) == 1 and self._is_whole(items[0], place):
                self.initialize(place, items[0])
            elif not self._by_conversion(place, node):
                self.fail("this initialiser is not supported")
        else:
            self._fill(place, pending := deque(items))
            if pending:
                self.fail("this initialiser is not supported")

    def _is_whole(self, item: Node, place: InMemory) -> bool:
        """Whether one item that has no braces of its own is the whole aggregate."""
        if isinstance(place.type, Array):
            return without_wrappers(item).kind == "STRING_LITERAL" and isinstance(place.type.element, Scalar)
        if item.type.is_vector:
            return isinstance(place.type, Vector)
        return item.type.kind == "RECORD" and base_offset(self.type_of(item.type), place.type) is not None

    def _fill(self, place: InMemory, items: deque[Node]) -> None:
        """Initialise an aggregate from the front of `items`."""
        is_union = isinstance(place.type, Struct) and place.type.is_union
        for position, member in enumerate(self.members(place.type)):
            if not items and isinstance(place.type, Array):
                rest = Array(member.type, (place.type.count or 0) - position)
                self.construct(replace(place, type=rest, pointer=displace(place.pointer, member.offset)), zeroed=True)
                return
            if is_union and not _is_for(items, member, is_first=position == 0):
                continue
            self._fill_member(place, member, items)
            if is_union:
                return

    def _fill_member(self, owner: InMemory, member: Member, items: deque[Node]) -> None:
        place = member.of(owner)
        if not items or not _is_for(items, member, is_first=True) or _is_left_to_default(items[0]):
            if items and _is_left_to_default(items[0]):
                items.popleft()
            self.default(owner, member, zeroed=True)
        elif _designator(items[0]) and not member.is_anonymous:
            if len(_designators(items[0])) > 1 or len(items[0].operands) > 1:
                self.fail("this initialiser is not supported")
            self.initialize_member(owner, member, items.popleft().children[-1])
        elif isinstance(place, BitField) or not isinstance(member.type, Array | Struct | Vector):
            self.initialize_member(owner, member, items.popleft())
        elif not _designator(items[0]) and (items[0].kind == "INIT_LIST_EXPR" or self._is_whole(items[0], place)):
            self.initialize(place, items.popleft())
        elif not _designator(items[0]) and self._by_conversion(place, items[0]):
            items.popleft()
        else:  # its braces were left out
            methods = self.records[member.type].methods if member.type in self.records else []
            if any(each.kind == "CONSTRUCTOR" and not each.says("default_method") for each in methods):
                self.fail("this initialiser is not supported")
            self._fill(place, items)

    def default(self, owner: InMemory, member: Member, *, zeroed: bool) -> None:
        """Initialise a member that its initialiser or constructor does not mention."""
        declared, place = member.declaration, member.of(owner)
        if declared and isinstance(place, BitField) and declared.has_initializer:
            if declared.value is None:  # libclang shows only the width
                self.fail(f"the initialiser of `{declared.name}` is not supported")
            write(self.builder, place, scalar(const(declared.value, place.type)))
        elif declared and declared.operands and declared.has_initializer:
            with self.inside(Activation(declared, self.activation.calls, owner)):
                self.initialize_member(owner, member, declared.operands[-1])
        elif isinstance(place, InMemory):
            self.construct(place, zeroed=zeroed)
        elif zeroed:
            write(self.builder, place, zero(self.builder, place.type))

    def construct(self, place: InMemory, *, zeroed: bool) -> None:
        """Default construction."""
        record = self.records.get(innermost(place.type))
        if record is None:
            if zeroed:
                self._clear(place)
        elif isinstance(place.type, Array):
            self.for_each([place], lambda element: self.construct(element, zeroed=zeroed))
        elif own := [each for each in record.methods if each.says("default_constructor")]:
            if own[0].says("default_method"):
                self.construct_members(place, zeroed=zeroed)
            else:
                self.invoke(own[0], place, [self.operand(each.operands[-1]) for each in own[0].arguments])
        else:
            self.construct_members(place, zeroed=zeroed)

    def construct_members(self, place: InMemory, *, zeroed: bool) -> None:
        members = self.members(place.type)
        if isinstance(place.type, Struct) and place.type.is_union:
            if zeroed:
                self._clear(place)
            members = [each for each in members if each.declaration and each.declaration.has_initializer]
        for member in members:
            self.default(place, member, zeroed=zeroed)

    def _clear(self, place: InMemory) -> None:
        if size_of(place.type) <= limits.VALUE_SCALARS:
            write(self.builder, place, zero(self.builder, place.type))
        elif isinstance(place.type, Array):
            self.for_each([place], self._clear)
        else:
            self.fail(f"initialising `{place.type}` is past the limit of {limits.VALUE_SCALARS} scalars in one value")

    def for_each(self, arrays: Sequence[InMemory], action: Callable[..., object], *, backwards: bool = False) -> None:
        """Call `action` with the elements of the arrays at each position."""
        builder, type_ = self.builder, arrays[0].type
        assert isinstance(type_, Array)
        count, starts = type_.count or 0, [builder.snapshot(each.pointer) for each in arrays]

        def visit(index: ir.Expr) -> None:
            at = apply("sub", const(count - 1, INT), index) if backwards else index
            pointers = (offset(start, at, size_of(type_.element)) for start in starts)
            action(*(replace(each, type=type_.element, pointer=next(pointers)) for each in arrays))

        if count <= _MOST_UNROLLED:
            for position in range(count):
                visit(const(position, INT))
            return
        index, end = ir.Var("", INT), ir.Label()
        with builder.nested() as trip:
            visit(index)
        if all(isinstance(each, ir.Assign) and not each.target.name for each in trip):
            return  # it only worked out addresses
        leave = ir.If(apply("le", const(count, INT), index), [ir.Break(end)], [], builder.site)
        advance = ir.Assign(index, apply("add", index, const(1, INT)))
        builder.emit(ir.Assign(index, const(0, INT)))
        builder.emit(ir.Loop(end, [leave, *trip, advance], builder.site))

    def copy(self, target: InMemory, source: InMemory, kind: str) -> None:
        """With the special member of this kind."""
        if self.is_plain(target.type):
            self._copy_bytes(target, source)
        elif isinstance(target.type, Array):
            self.for_each([target, source], lambda to, from_: self.copy(to, from_, kind))
        elif (own := self.records[target.type].copiers(kind)) and not own[0].says("default_method"):
            defaults = [self.operand(each.operands[-1]) for each in own[0].arguments[1:]]
            if not own[0].arguments[0].type.is_reference:  # as in copy and swap
                self.copy(passed := self.temporary("temporary", source.type), source, COPY)
                self.begin_life(source := passed)
            self.invoke(own[0], target, [source, *defaults])
        else:
            self.copy_members(target, source, kind)

    def copy_members(self, target: InMemory, source: InMemory, kind: str) -> None:
        if self.is_plain(target.type) or (isinstance(target.type, Struct) and target.type.is_union):
            self._copy_bytes(target, source)
            return
        target, source = (replace(each, pointer=self.builder.snapshot(each.pointer)) for each in (target, source))
        for member in self.members(target.type):
            to, from_ = member.of(target), member.of(source)
            if isinstance(to, InMemory) and isinstance(from_, InMemory):
                self.copy(to, from_, kind)
            else:
                write(self.builder, to, read(self.builder, from_))

    def _copy_bytes(self, target: InMemory, source: InMemory) -> None:
        if isinstance(target.type, Array):
            self.for_each([target, source], self._copy_bytes)
        else:
            write(self.builder, target, read(self.builder, source))

    def destroy(self, place: InMemory) -> None:
        if not self.needs_destruction(place.type):
            return
        if isinstance(place.type, Array):
            self.for_each([place], self.destroy, backwards=True)
            return
        record = self.records[place.type]
        if record.destructor:
            self.invoke(record.destructor, place, [])
        if isinstance(place.type, Struct) and not place.type.is_union:
            for member in reversed(record.members):
                if isinstance(part := member.of(place), InMemory):
                    self.destroy(part)


def _designators(item: Node) -> list[Node]:
    """The names in `.a.b = 1`, without those that clang adds for anonymous members."""
    written = item.children[:-1] if item.kind == "UNEXPOSED_EXPR" else []
    return [each for each in written if each.kind == "MEMBER_REF" and name_of(each)]


def _designator(item: Node) -> Node | None:
    return next(iter(_designators(item)), None)


def _is_for(items: deque[Node], member: Member, *, is_first: bool) -> bool:
    """Whether the next item may initialise this member. With no designator, it is for the first that is left."""
    designator = _designator(items[0]) if items else None
    if designator is None:
        return is_first
    if member.is_anonymous and isinstance(member.type, Struct):
        return member.type.find(designator.name) is not None
    return bool(member.declaration and member.declaration.name == designator.name)


def _is_left_to_default(item: Node) -> bool:
    """In brackets, unlike in braces, clang lists the members that are left out too."""
    return item.kind == "UNEXPOSED_EXPR" and not item.children and item.value is None
