"""Lowers variables."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from lanelint.frontend import limits
from lanelint.frontend.cuda.context import SUPPLIED_FILE, is_builtin
from lanelint.frontend.cuda.hidden import without_wrappers
from lanelint.frontend.cuda.objects import Objects, is_construction
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import const, is_invariant
from lanelint.frontend.lowering.c_types import Array, Pointer, Struct, Type, leaves, size_of
from lanelint.frontend.lowering.constants import constant_result
from lanelint.frontend.lowering.values import (
    Assigned,
    BitField,
    InMemory,
    InRegisters,
    Operand,
    Value,
    layout,
    read,
    registers,
    scalar,
    write,
)
from lanelint.frontend.stubs.names import Supplies
from lanelint.frontend.stubs.usage import Role
from lanelint.frontend.syntax.clang import Node
from lanelint.model import ir
from lanelint.model.scalars import Scalar

_LARGEST_SETTING = 256  # bytes; a `__constant__` object up to this size is taken for arguments
_FUNCTIONS = ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "CONVERSION_FUNCTION", "DESTRUCTOR")


def is_function(node: Node | None) -> bool:
    return node is not None and node.kind in _FUNCTIONS


class Declarations(Objects):
    dynamic_shared: int | None = None
    supplies: Supplies

    @cached_property
    def statics(self) -> dict[Node | None, Operand]:
        return {}

    @cached_property
    def _changed(self) -> dict[Node, set[Node | None]]:
        return {}

    def may_change(self, variable: Node) -> bool:
        """Clang wraps each plain read of a variable in a conversion, so any other mention may change it."""
        function = self.activation.function
        if function not in self._changed:
            uses = (each for node in function.walk() if not _is_read(node) for each in node.children)
            self._changed[function] = {each.referenced for each in uses if each.kind == "DECL_REF_EXPR"}
        return not variable.type.is_const and variable in self._changed[function]

    def declare(self, variable: Node) -> None:
        self.locate(variable)
        if variable.kind not in ("VAR_DECL", "UNEXPOSED_DECL"):
            return
        if variable.is_static or variable.has("shared") or variable.is_extern:
            return  # lowered when it is first used
        has_attributes = any(each.kind == "UNEXPOSED_ATTR" for each in variable.children)
        if has_attributes and "cleanup(" in variable.printed("SuppressInitializers"):
            self.fail("the attribute `cleanup` is not supported")
        initializer, type_ = variable.initializer, self.type_of(variable.type)
        if (
            isinstance(type_, Scalar)
            and variable.type.is_const
            and variable.is_constexpr
            and variable.value is not None
        ):
            self.activation.bindings[variable] = scalar(const(variable.value, type_))
        elif isinstance(type_, Array | Struct):
            self._declare_object(variable, type_)
        elif initializer and isinstance(type_, Pointer) and variable.type.is_const and variable.is_constexpr:
            with self.builder.nested() as effects:
                value = self.value(initializer)
            known = constant_result(effects, value.only)
            self.builder.body += [] if known else effects
            self.define(variable, Value(value.type, (known,)) if known else value)
        else:
            with self.lifetimes.scope():
                self.define(variable, self.operand(initializer) if initializer else None)
                if initializer and variable.type.is_reference:
                    self.extend_life(self.activation.bindings[variable], initializer)
        self.decompose(variable)

    def _declare_object(self, variable: Node, type_: Type) -> None:
        place = self.activation.bindings.get(variable) if self.is_returned_in_place(variable) else None
        if not isinstance(place, InMemory):
            place = self.activation.bindings[variable] = self.temporary(variable.name, type_)
        if (initializer := variable.initializer) and variable.name:
            with self.lifetimes.scope():
                if is_construction(initializer) and _is_implied(initializer, variable):
                    self.construct_as_declared(initializer, place)
                else:
                    self.initialize(place, initializer)
        if place is not self.activation.slot:
            self.begin_life(place)

    def is_returned_in_place(self, variable: Node) -> bool:
        slot = self.activation.slot
        return slot is not None and self.activation.bindings.get(variable) is slot

    def construct_as_declared(self, call: Node, place: InMemory) -> None:
        """With no initialiser, a defaulted constructor zeroes nothing."""
        if call.referenced and call.referenced.says("default_method"):
            self.construct(place, zeroed=False)
        else:
            self.call(call, place)

    def extend_life(self, bound: Operand, initializer: Node) -> None:
        """Of the temporary that a reference is bound to, unless a function handed it on."""
        origin = without_wrappers(initializer)
        while origin.kind in ("MEMBER_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR") and origin.operands:
            origin = without_wrappers(origin.operands[0])
        is_handed_on = origin.kind == "CALL_EXPR" and origin.referenced and origin.referenced.result_type.is_reference
        if isinstance(bound, InMemory) and isinstance(bound.pointer, ir.Address) and not is_handed_on:
            self.lifetimes.extend(bound.pointer.object)

    def decompose(self, variable: Node) -> None:
        """Name the parts of a structured binding's object."""
        names = [each for each in variable.children if each.kind == "UNEXPOSED_DECL"]
        if variable.kind != "UNEXPOSED_DECL" or not names:
            return
        whole = self.in_memory(self.activation.bindings[variable])
        record = self.records.get(whole.type)
        if record and self.damage.specializes("tuple_size", record.info.declaration.name):
            self.fail("a structured binding through `get` is not supported")
        members = self.members(whole.type)
        while record and (holders := [each for each in members if _holds_parts(each.type, each.declaration)]):
            whole = self.in_memory(holders[0].of(whole))  # a base class, or the array in a `std::array`
            members, record = self.members(whole.type), self.records.get(whole.type)
        members = [each for each in members if each.declaration or record is None]
        parts = [self.member(whole, each) for each in members]
        if [self.type_of(each.type.target if each.type.is_reference else each.type) for each in names] != [
            each.type for each in parts
        ]:
            self.fail("this structured binding is not supported")
        self.activation.bindings |= dict(zip(names, map(self.pinned, parts), strict=True))

    def define(self, variable: Node, given: Operand | None) -> None:
        """Make a parameter or a variable that needs no constructor, as cheaply as its uses allow."""
        bindings = self.activation.bindings
        if variable.type.is_reference:
            assert given
            bindings[variable] = self.referent(given, volatile=variable.type.target.is_volatile)
            return
        type_ = self.type_of(variable.type)
        type_ = Pointer(type_.element) if isinstance(type_, Array) else type_
        if isinstance(given, InMemory) and not self.is_plain(type_):  # the caller has built it, and will end it
            bindings[variable] = given
            return
        value = given and cast(self.builder, read(self.builder, given), type_)
        is_simple = not isinstance(type_, Struct) and variable not in self.addressed
        if value and is_simple and all(map(is_invariant, value.parts)) and not self.may_change(variable):
            bindings[variable] = value
            return
        place = bindings[variable] = self.home_for(variable, type_)
        if value:
            write(self.builder, place, value)

    def home_for(self, variable: Node, type_: Type) -> InMemory | InRegisters:
        if isinstance(type_, Struct) or variable in self.addressed:
            return self.temporary(variable.name, type_)
        place = registers(self.builder, type_, variable.name)
        self.owners |= dict.fromkeys(place.variables, variable)
        return place

    def referent(self, given: Operand, *, volatile: bool) -> Operand:
        """What a reference is bound to."""
        given = given.place if isinstance(given, Assigned) else given
        if isinstance(given, Value | BitField):
            return self.in_memory(given)
        place = self.pinned(given)
        return replace(place, volatile=volatile) if isinstance(place, InMemory) else place

    def static(self, variable: Node) -> Operand:
        """A variable at file scope, in a class, or in shared memory."""
        variable = variable.definition or variable
        is_dynamic = variable.has("shared") and variable.is_extern
        key = None if is_dynamic else variable  # every `extern __shared__` array starts at one address
        if key not in self.statics:
            if not is_builtin(variable):
                self.damage.check(variable)
            self.statics[key] = self._new_static(variable, is_dynamic)
        found = self.statics[key]
        if isinstance(found, InMemory):
            info = variable.type
            volatile = info.is_volatile or "volatile" in info.spelling.partition("*")[0]
            return InMemory(self.type_of(info), found.pointer, self.builder.site, volatile and "*" not in info.spelling)
        return found

    def _new_static(self, variable: Node, is_dynamic: bool) -> Operand:
        type_, name = self.type_of(variable.type), variable.name
        is_fixed = variable.type.is_const and not variable.is_extern
        if variable.file == SUPPLIED_FILE and self.supplies.by_name[name].role is Role.VARIABLE:
            return self.temporary(name, type_)
        if is_fixed and isinstance(type_, Scalar) and (number := variable.value) is not None:
            return scalar(const(number, type_))
        if (
            is_fixed
            and variable.initializer
            and variable.type.kind == "POINTER"
            and "FUNCTION" in variable.type.target.kind
        ):
            return self.value(variable.initializer)
        if variable.has("shared"):
            memory = self.builder.allocate(name, type_, ir.Space.LOCAL)
            memory.is_dynamic = is_dynamic
            if is_dynamic and self.dynamic_shared is not None:
                memory.shape = (-(-self.dynamic_shared // memory.stride),)
            if is_builtin(variable) and name.startswith("__lane_zeroed"):
                memory.initial = b""
            return InMemory(type_, ir.Address(memory), self.builder.site)
        initializer = variable.initializer
        if initializer and initializer.kind == "CALL_EXPR" and not initializer.arguments:
            initializer = None
        is_on_device = variable.has("device") or is_function(variable.parent)
        is_read_only = variable.has("constant") or is_fixed or not is_on_device
        if (
            is_read_only
            and not (is_fixed and initializer)
            and size_of(type_) <= _LARGEST_SETTING
            and not isinstance(type_, Array)
        ):
            value = self.argument(name, type_)  # the host sets it
            if variable.file == SUPPLIED_FILE:
                self.kernel.macros.update(each for each in value.parts if isinstance(each, ir.Argument))
            return value
        memory = self.builder.allocate(name, type_, ir.Space.CONSTANT if is_read_only else ir.Space.GLOBAL)
        if initializer:
            memory.initial = self._bytes(memory, type_, initializer)
        else:
            memory.is_argument, memory.shape, memory.is_stand_in = True, None, variable.file == SUPPLIED_FILE
        return InMemory(type_, ir.Address(memory), self.builder.site)

    def _bytes(self, memory: ir.MemoryObject, type_: Type, initializer: Node) -> bytes:
        if size_of(type_) > limits.INITIALIZED_BYTES:
            self.fail(f"this initialiser is past the limit of {limits.INITIALIZED_BYTES >> 20} MiB")
        data = bytearray(size_of(type_))
        with self.builder.nested() as effects, self.lifetimes.scope():
            self.initialize(InMemory(type_, ir.Address(memory), self.builder.site), initializer)
        for effect in effects:
            if not (
                isinstance(effect, ir.Store)
                and isinstance(at := effect.access.pointer, ir.Address)
                and at.object is memory
            ):
                self.fail(f"the initialiser of `{memory.name}` must be made of numbers")
            for position, part in enumerate(effect.values):
                if not isinstance(part, ir.Const):
                    self.fail(f"the initialiser of `{memory.name}` must be made of numbers")
                start = at.displacement + position * part.type.size
                data[start : start + part.type.size] = part.type.of(part.value).tobytes()
        return bytes(data)

    def argument(self, name: str, type_: Type) -> Value:
        """A value that the host passes. Each pointer in it leads to a buffer of its own."""
        layout(self.builder, type_)
        targets = dict(_pointers(type_, 0))
        parts: list[ir.Expr] = []
        for leaf in leaves(type_):
            if leaf.offset in targets and leaf.type.kind == "pointer":
                parts.append(ir.Address(self.buffer(name + leaf.path, targets[leaf.offset])))
            else:
                self.kernel.arguments.append(argument := ir.Argument(name + leaf.path, leaf.type))
                parts.append(argument)
        return Value(type_, tuple(parts))

    aliases: dict[str, str]

    def buffer(self, name: str, element: Type) -> ir.MemoryObject:
        shared = self.aliases.get(name, name)
        for memory in self.builder.objects:
            if memory.is_argument and self.aliases.get(memory.name, memory.name) == shared:
                self.kernel.aliases |= {name: memory.name} if name != memory.name else {}
                return memory
        memory = self.builder.allocate(name, Array(element, None), ir.Space.GLOBAL)
        memory.is_argument = True
        return memory


def _is_read(node: Node) -> bool:
    """A swizzle, and whatever waits for a template's arguments, is no more exposed than a conversion."""
    is_conversion = node.kind == "UNEXPOSED_EXPR" and len(node.children) == 1
    return is_conversion and node.type.kind not in ("DEPENDENT", "INVALID") and not node.children[0].type.is_vector


def _is_implied(call: Node, variable: Node) -> bool:
    return not call.arguments and call.position == variable.position and "{" not in variable.printed()


def _holds_parts(type_: Type, declaration: Node | None) -> bool:
    if declaration is None:
        return isinstance(type_, Struct) and any(True for _ in leaves(type_))
    return is_builtin(declaration) and declaration.parent is not None and declaration.parent.name == "array"


def _pointers(type_: Type, offset: int) -> list[tuple[int, Type]]:
    if isinstance(type_, Pointer):
        return [(offset, type_.target)]
    if isinstance(type_, Array):
        step = size_of(type_.element)
        return [each for at in range(type_.count or 0) for each in _pointers(type_.element, offset + at * step)]
    fields = type_.fields or [] if isinstance(type_, Struct) else []
    return [each for member in fields for each in _pointers(member.type, offset + member.offset)]
