"""The state of lowering one CUDA kernel, and its types."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from lanelint.frontend.cuda.hidden import Hidden
from lanelint.frontend.cuda.lifetimes import Lifetimes
from lanelint.frontend.cuda.records import Member, Record, innermost, lay_out
from lanelint.frontend.lowering.builder import select
from lanelint.frontend.lowering.c_types import VOID, Array, Field, Pointer, Struct, Type, Vector
from lanelint.frontend.lowering.control import Control
from lanelint.frontend.lowering.inlining import Inliner
from lanelint.frontend.lowering.values import (
    Assigned,
    BitField,
    Components,
    Either,
    InMemory,
    InRegisters,
    Operand,
    Place,
    Value,
    read,
    spill,
)
from lanelint.frontend.syntax.clang import Node, TypeInfo
from lanelint.model import ir, scalars
from lanelint.model.spans import Frame, Site, SourceError

if TYPE_CHECKING:
    from lanelint.frontend.cuda.damage import Damage

PRELUDE_FOLDER = "/lanelint-prelude"
SUPPLIED_FILE = f"{PRELUDE_FOLDER}/supplied.h"
UNKNOWN_FILE = f"{PRELUDE_FOLDER}/unknown.h"
_SPARE_FRAMES = 300
_SCALARS = {
    "BOOL": scalars.BOOL, "CHAR_S": scalars.CHAR, "SCHAR": scalars.CHAR, "CHAR_U": scalars.UCHAR,
    "UCHAR": scalars.UCHAR, "SHORT": scalars.SHORT, "USHORT": scalars.USHORT, "INT": scalars.INT, "UINT": scalars.UINT,
    "LONG": scalars.LONG, "ULONG": scalars.ULONG, "LONGLONG": scalars.LONG, "ULONGLONG": scalars.ULONG,
    "FLOAT16": scalars.HALF, "FLOAT": scalars.FLOAT, "DOUBLE": scalars.DOUBLE, "LONGDOUBLE": scalars.DOUBLE,
    "HALF": scalars.HALF, "CHAR16": scalars.USHORT, "CHAR32": scalars.UINT, "WCHAR": scalars.INT,
    "BFLOAT16": scalars.BFLOAT,
}  # fmt: skip


def is_builtin(node: Node) -> bool:
    return node.file.startswith(PRELUDE_FOLDER) or not node.file


class Closure(NamedTuple):
    """What a lambda's body sees of the function that made it."""

    this: InMemory | None
    bindings: dict[Node, Operand]
    stored: dict[Node | None, Member]  # the captures that the object itself holds; None is `this`


@dataclass(eq=False, repr=False)
class Activation:
    """One inlined call, or the kernel itself."""

    function: Node
    calls: tuple[Frame, ...] = ()
    this: InMemory | None = None
    result: InRegisters = field(default_factory=lambda: InRegisters(VOID, ()))
    slot: InMemory | None = None  # where a result is built whose class is not plain
    bindings: dict[Node, Operand] = field(default_factory=dict)
    closures: dict[Node, Closure] = field(default_factory=dict)  # by class
    returned: list[Operand] = field(default_factory=list)  # the places that a reference is returned to


class Context(Inliner[Activation], ABC):
    is_void = False  # a variable in registers has turned out to need memory, so this run only looks for more such
    is_patched = False  # whether the source was rewritten, so that unknown types may stand in it

    def __init__(self, kernel: ir.Kernel, function: Node, damage: Damage, hidden: Hidden, addressed: set[Node]) -> None:
        super().__init__(Site(kernel.span), Activation(function))
        self.kernel = kernel
        self.damage = damage
        self.hidden = hidden
        self.addressed = addressed
        self.inlined = {function: None}  # without the prelude's
        self.lifetimes = Lifetimes(self.builder, self.destroy)
        self.control = Control(self.builder, self.lifetimes.scope)
        self.owners: dict[ir.Var, Node] = {}
        self._structs: dict[Node, Struct] = {}
        self.records: dict[Type, Record] = {}

    def locate(self, node: Node) -> Site:
        """What the prelude does is said to happen at the user's call."""
        if not is_builtin(self.activation.function) and not is_builtin(node):
            self.builder.site = Site(node.span, self.activation.calls)
        return self.builder.site

    def check_depth(self, node: Node) -> None:
        """A RecursionError will not do: inside a call to libclang it is garbled, or lost with part of the tree."""
        try:
            sys._getframe(sys.getrecursionlimit() - _SPARE_FRAMES)
        except ValueError:
            return
        self.locate(node)
        self.fail("the code is past the limit on nesting")

    def type_of(self, info: TypeInfo) -> Type:
        """A reference is a pointer."""
        if info.kind in _SCALARS:
            return _SCALARS[info.kind]
        match info.kind:
            case "VOID":
                return VOID
            case "NULLPTR" | "FUNCTIONPROTO":
                return Pointer(VOID)
            case "POINTER" | "LVALUEREFERENCE" | "RVALUEREFERENCE":
                target = info.target
                self._note_size(target, is_needed=info.kind == "POINTER")
                return Pointer(VOID if "FUNCTION" in target.kind else self.type_of(target), volatile=target.is_volatile)
            case "CONSTANTARRAY" | "INCOMPLETEARRAY":
                self._note_size(info.target, is_needed=True)
                return Array(self.type_of(info.target), info.count)
            case "VECTOR" | "EXTVECTOR" if info.target.kind in _SCALARS and info.target.kind != "BOOL":
                return Vector(_SCALARS[info.target.kind], info.count or 0)
            case "ENUM":
                return self.type_of(info.target)
            case "RECORD":
                return self._struct(info)
        return self.fail(f"the type `{info.spelling}` is not supported")

    def _note_size(self, element: TypeInfo, *, is_needed: bool) -> None:
        if is_needed and self.is_patched and element.kind == "RECORD" and self._holds_unknown(element):
            self.kernel.has_unknown_sizes = self.kernel.is_guessed = True

    def _holds_unknown(self, info: TypeInfo) -> bool:
        if "ARRAY" in info.kind:
            return self._holds_unknown(info.target)
        if info.kind != "RECORD":
            return False
        parts = [*(each for each, _ in info.bases()), *(each.type for each, _ in info.fields())]
        return info.declaration.file == UNKNOWN_FILE or any(map(self._holds_unknown, parts))

    def _struct(self, info: TypeInfo) -> Struct:
        declaration = info.declaration
        if declaration not in self._structs:
            struct = self._structs[declaration] = Struct(declaration.name, declaration.kind == "UNION_DECL")
            size, alignment = info.layout
            if size >= 0:
                struct.size, struct.alignment = size, alignment
                try:
                    self._lay_out(struct, info)
                except SourceError:
                    del self._structs[declaration]  # so that each use meets the cause
                    raise
        return self._structs[declaration]

    def _lay_out(self, struct: Struct, info: TypeInfo) -> None:
        """A base class is a member with no name."""
        record = self.records[struct] = Record(info)
        record.members = [Member(self.type_of(base), offset) for base, offset in info.bases()]
        fields = [Field(None, each.type, each.offset) for each in record.members]
        declared = []
        for node, offset in info.fields() if not is_closure(info) or holds_its_captures(info) else []:
            if not is_builtin(node) and not is_closure(info):
                self.damage.check(node)
            declared.append((node, offset, self.type_of(node.type)))
        for storage, members in lay_out(declared):
            fields.append(storage)
            record.members += members
        struct.fields = fields
        record.parts = [self.records[type_] for each in fields if (type_ := innermost(each.type)) in self.records]

    def is_plain(self, type_: Type) -> bool:
        record = self.records.get(innermost(type_))
        return record is None or record.is_plain

    def needs_destruction(self, type_: Type) -> bool:
        record = self.records.get(innermost(type_))
        return record is not None and record.needs_destruction

    def begin_life(self, place: InMemory) -> None:
        if self.needs_destruction(place.type):
            self.lifetimes.begin(place)

    def value(self, node: Node) -> Value:
        return read(self.builder, self.operand(node))

    def frozen(self, value: Value) -> Value:
        return Value(value.type, tuple(map(self.builder.snapshot, value.parts)))

    def pinned(self, place: Place) -> Place:
        """The same place, whatever happens later to the variables in its address."""
        match place:
            case InMemory():
                return replace(place, pointer=self.builder.snapshot(place.pointer))
            case Components():
                return replace(place, vector=self.in_memory(self.pinned(place.vector)))
            case BitField():
                return replace(place, words=self.in_memory(self.pinned(place.words)))
            case Either():
                return replace(place, chosen=self.pinned(place.chosen), other=self.pinned(place.other))
            case InRegisters():
                return place

    def in_memory(self, operand: Operand) -> InMemory:
        """Where the operand lives, or else a temporary that holds its value."""
        match operand:
            case InMemory():
                return operand
            case Assigned():
                return self.in_memory(operand.place)
            case Either():
                chosen, other = self.in_memory(operand.chosen), self.in_memory(operand.other)
                return replace(chosen, pointer=select(operand.condition, chosen.pointer, other.pointer))
            case InRegisters() if operand.variables and operand.variables[0] in self.owners:
                self.addressed.add(self.owners[operand.variables[0]])
                self.is_void = True
        return spill(self.builder, read(self.builder, operand))

    def temporary(self, name: str, type_: Type) -> InMemory:
        return InMemory(type_, ir.Address(self.builder.allocate(name, type_, ir.Space.PRIVATE)), self.builder.site)

    def dereferenced(self, pointer: Value) -> InMemory:
        if not isinstance(pointer.type, Pointer):
            self.fail(f"`{pointer.type}` is not a pointer")
        return InMemory(pointer.type.target, pointer.only, self.builder.site, pointer.type.volatile)

    def member(self, owner: InMemory, member: Member) -> Place:
        """What the member's name means: for a reference, what it refers to."""
        place = member.of(owner)
        return self.dereferenced(read(self.builder, place)) if member.is_reference else place

    def header(self, statement: Node) -> list[bool]:
        """For each part between a statement's brackets, whether it is there."""
        parts = self.hidden.header(self.activation.function, statement)
        if parts is None:
            self.locate(statement)
            self.fail("the head of this statement cannot be read")
        return parts

    @abstractmethod
    def operand(self, node: Node) -> Operand: ...

    @abstractmethod
    def statement(self, node: Node) -> None: ...

    @abstractmethod
    def call(self, node: Node, into: InMemory | None = None) -> Operand:
        """A result of class type is built in `into`, if that is given."""

    @abstractmethod
    def invoke(
        self, function: Node, this: InMemory | None, arguments: list[Operand], into: InMemory | None = None
    ) -> Operand: ...

    @abstractmethod
    def closure(self, node: Node, place: InMemory) -> None: ...

    @abstractmethod
    def destroy(self, place: InMemory) -> None: ...


def is_closure(info: TypeInfo) -> bool:
    return info.kind == "RECORD" and info.spelling.removeprefix("const ").startswith("(lambda")


def call_operator(closure: TypeInfo) -> Node | None:
    return next((each for each in closure.declaration.children if each.name == "operator()"), None)


def holds_its_captures(closure: TypeInfo) -> bool:
    """Whether a closure can change, outlive the call that made it, or run code when copied. Others need no memory."""
    maker, operator = closure.declaration.parent, call_operator(closure)
    if maker is None or maker.body is None or operator is None or not operator.says("const_method"):
        return True
    copied = (field.type for field, _ in closure.fields())
    if any(each.kind in ("RECORD", "CONSTANTARRAY") and not each.is_pod and not is_closure(each) for each in copied):
        return True
    result = maker.result_type
    return result.kind == "RECORD" and ("(lambda" in result.spelling or result.declaration.parent is maker)
