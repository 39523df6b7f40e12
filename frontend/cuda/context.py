"""The state of lowering one CUDA kernel, and its types."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from lanelint.frontend.c_types import VOID, Array, Field, Pointer, Struct, Type
from lanelint.frontend.cuda.clang import Node, TypeInfo
from lanelint.frontend.cuda.damage import Damage
from lanelint.frontend.inlining import Inliner
from lanelint.frontend.values import InMemory, InRegisters, Operand, Value, read, spill
from lanelint.model import ir, scalars
from lanelint.model.spans import Frame, Site

PRELUDE_FOLDER = "/lanelint-prelude"
SUPPLIED_FILE = f"{PRELUDE_FOLDER}/supplied.h"
_SCALARS = {
    "BOOL": scalars.BOOL, "CHAR_S": scalars.CHAR, "SCHAR": scalars.CHAR, "CHAR_U": scalars.UCHAR,
    "UCHAR": scalars.UCHAR, "SHORT": scalars.SHORT, "USHORT": scalars.USHORT, "INT": scalars.INT, "UINT": scalars.UINT,
    "LONG": scalars.LONG, "ULONG": scalars.ULONG, "LONGLONG": scalars.LONG, "ULONGLONG": scalars.ULONG,
    "FLOAT16": scalars.HALF, "FLOAT": scalars.FLOAT, "DOUBLE": scalars.DOUBLE, "LONGDOUBLE": scalars.DOUBLE,
}  # fmt: skip


def is_builtin(node: Node) -> bool:
    return node.file.startswith(PRELUDE_FOLDER) or not node.file


class NeedsAddress(Exception):
    """A variable that was kept in registers turns out to need memory, so the lowering starts again."""


@dataclass(eq=False, repr=False)
class Activation:
    """One inlined call, or the kernel itself."""

    function: Node
    calls: tuple[Frame, ...] = ()
    this: InMemory | None = None
    result: InRegisters = field(default_factory=lambda: InRegisters(VOID, ()))
    bindings: dict[Node, Operand] = field(default_factory=dict)
    returned: list[Operand] = field(default_factory=list)  # the places that a reference is returned to
    end: ir.Label = field(default_factory=ir.Label)
    breaks: list[ir.Label] = field(default_factory=list)
    continues: list[ir.Label] = field(default_factory=list)
    gotos: dict[str, list[ir.Break]] = field(default_factory=dict)  # whose label is still to come


class Context(Inliner[Activation], ABC):
    def __init__(self, kernel: ir.Kernel, function: Node, damage: Damage, addressed: set[Node]) -> None:
        super().__init__(Site(kernel.span), Activation(function))
        self.kernel = kernel
        self.damage = damage
        self.addressed = addressed
        self.owners: dict[ir.Var, Node] = {}
        self._structs: dict[Node, Struct] = {}
        self.records: dict[Struct, TypeInfo] = {}

    def locate(self, node: Node) -> Site:
        """What the prelude does is said to happen at the user's call."""
        if not is_builtin(self.activation.function) and not is_builtin(node):
            self.builder.site = Site(node.span, self.activation.calls)
        return self.builder.site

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
                return Pointer(VOID if "FUNCTION" in target.kind else self.type_of(target), volatile=target.is_volatile)
            case "CONSTANTARRAY" | "INCOMPLETEARRAY":
                return Array(self.type_of(info.target), info.count)
            case "ENUM":
                return self.type_of(info.target)
            case "RECORD":
                return self._struct(info)
        return self.fail(f"the type `{info.spelling}` is not supported")

    def _struct(self, info: TypeInfo) -> Struct:
        """A base class is a member with no name."""
        declaration = info.declaration
        if declaration not in self._structs:
            struct = self._structs[declaration] = Struct(declaration.name, declaration.kind == "UNION_DECL")
            size, alignment = info.layout
            if size >= 0:
                struct.size, struct.alignment, self.records[struct] = size, alignment, info
                fields = [Field(None, self.type_of(base), offset) for base, offset in info.bases()]
                for node, offset in [] if "(lambda" in info.spelling.partition("<")[0] else info.fields():
                    if node.says("bitfield"):
                        self.fail("bit-fields are not supported")
                    if not is_builtin(node):
                        self.damage.check(node)
                    name = None if node.says("anonymous_record_decl") or "(" in node.name else node.name or None
                    fields.append(Field(name, self.type_of(node.type), offset, node.type.is_volatile))
                struct.fields = fields
        return self._structs[declaration]

    def value(self, node: Node) -> Value:
        return read(self.builder, self.operand(node))

    def in_memory(self, operand: Operand) -> InMemory:
        if isinstance(operand, InRegisters) and operand.variables and operand.variables[0] in self.owners:
            self.addressed.add(self.owners[operand.variables[0]])
            raise NeedsAddress
        return operand if isinstance(operand, InMemory) else spill(self.builder, read(self.builder, operand))

    def temporary(self, name: str, type_: Type) -> InMemory:
        return InMemory(type_, ir.Address(self.builder.allocate(name, type_, ir.Space.PRIVATE)), self.builder.site)

    @abstractmethod
    def operand(self, node: Node) -> Operand: ...

    @abstractmethod
    def statement(self, node: Node) -> None: ...

    @abstractmethod
    def call(self, node: Node, into: InMemory | None = None) -> Operand: ...

    @abstractmethod
    def inline(self, function: Node, this: InMemory | None, arguments: list[Operand]) -> Operand: ...


def base_offset(derived: Type, base: Type) -> int | None:
    """Where a base class, or an anonymous member, lies in an object."""
    if derived is base:
        return 0
    for member in derived.fields or () if isinstance(derived, Struct) else ():
        if member.name is None and (inner := base_offset(member.type, base)) is not None:
            return member.offset + inner
    return None
