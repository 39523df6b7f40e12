"""Lowers variables and their initialisers."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from functools import cached_property

from lanelint.frontend import limits
from lanelint.frontend.arithmetic import cast
from lanelint.frontend.builder import const, displace, is_invariant
from lanelint.frontend.c_types import Array, Pointer, Struct, Type, leaves, size_of
from lanelint.frontend.constants import constant_result
from lanelint.frontend.cuda.clang import Node
from lanelint.frontend.cuda.context import SUPPLIED_FILE, Activation, Context, is_builtin
from lanelint.frontend.supplied.names import Supplies
from lanelint.frontend.supplied.usage import Role
from lanelint.frontend.values import InMemory, InRegisters, Operand, Value, layout, read, registers, scalar, write, zero
from lanelint.model import ir
from lanelint.model.scalars import Scalar

_LARGEST_SETTING = 256  # bytes; a `__constant__` object up to this size is taken for arguments


def unwrapped(node: Node) -> Node:
    """Without the brackets and implicit steps that keep its type."""
    while node.kind in ("UNEXPOSED_EXPR", "PAREN_EXPR") and len(node.children) == 1:
        if node.children[0].type.spelling.removeprefix("const ") != node.type.spelling.removeprefix("const "):
            break
        node = node.children[0]
    return node


class Declarations(Context):
    dynamic_shared: int | None = None
    supplies: Supplies

    @cached_property
    def _statics(self) -> dict[Node | None, Operand]:
        return {}

    @cached_property
    def _changed(self) -> dict[Node, set[Node | None]]:
        return {}

    def may_change(self, variable: Node) -> bool:
        """Clang wraps each plain read of a variable in a conversion, so any other mention may change it."""
        function = self.activation.function
        if function not in self._changed:
            uses = (each for node in function.walk() if node.kind != "UNEXPOSED_EXPR" for each in node.children)
            self._changed[function] = {each.referenced for each in uses if each.kind == "DECL_REF_EXPR"}
        return not variable.type.is_const and variable in self._changed[function]

    def declare(self, variable: Node) -> None:
        self.locate(variable)
        if variable.kind == "UNEXPOSED_DECL":
            self._decompose(variable)
        if variable.kind != "VAR_DECL" or variable.is_static or variable.has("shared") or variable.is_extern:
            return  # lowered when it is first used
        initializer, type_ = variable.initializer, self.type_of(variable.type)
        if (
            isinstance(type_, Scalar)
            and variable.type.is_const
            and variable.is_constexpr
            and (number := variable.value) is not None
        ):
            self.activation.bindings[variable] = scalar(const(number, type_))
        elif isinstance(type_, Array | Struct):
            self._refuse_destructor(type_)
            place = self.activation.bindings[variable] = self.temporary(variable.name, type_)
            if initializer:
                self.initialize(place, initializer)
        elif initializer and isinstance(type_, Pointer) and variable.is_constexpr and not variable.type.is_reference:
            with self.builder.nested() as effects:
                value = self.value(initializer)
            known = constant_result(effects, value.only)
            self.builder.body += [] if known else effects
            self.define(variable, Value(value.type, (known,)) if known else value)
        else:
            self.define(variable, self.operand(initializer) if initializer else None)

    def _decompose(self, variable: Node) -> None:
        """A structured binding, of an array or of a struct's own members."""
        names = [each for each in variable.children if each.kind == "UNEXPOSED_DECL"]
        if not (variable.initializer and names):
            self.fail("this declaration is not supported")
        if variable.type.is_reference:
            whole = self.in_memory(self.operand(variable.initializer))
            whole = replace(whole, pointer=self.builder.snapshot(whole.pointer))
        else:
            self.initialize(whole := self.temporary("temporary", self.type_of(variable.type)), variable.initializer)
        members = self.members(whole)
        members = self.members(members[0][1]) if len(members) == 1 < len(names) else members  # as of `std::array`
        if [self.type_of(each.type) for each in names] != [member.type for _, member in members]:
            self.fail("this structured binding is not supported")
        self.activation.bindings |= {name: member for name, (_, member) in zip(names, members, strict=True)}

    def _refuse_destructor(self, type_: Type) -> None:
        methods = self.records[type_].methods() if isinstance(type_, Struct) and type_ in self.records else []
        for method in methods:
            body = method.definition.body if method.kind == "DESTRUCTOR" and method.definition else None
            if body and body.children:
                self.fail(f"`{type_}` has a destructor that does work, which is not supported")

    def define(self, variable: Node, given: Operand | None) -> None:
        """Make a parameter or a scalar variable, as cheaply as its uses allow."""
        bindings = self.activation.bindings
        if variable.type.is_reference:
            assert given
            if isinstance(given, InMemory):
                volatile = variable.type.target.is_volatile
                given = replace(given, pointer=self.builder.snapshot(given.pointer), volatile=volatile)
            elif isinstance(given, Value):
                given = self.in_memory(given)
            bindings[variable] = given
            return
        type_ = self.type_of(variable.type)
        type_ = Pointer(type_.element) if isinstance(type_, Array) else type_
        value = given and cast(self.builder, read(self.builder, given), type_)
        if isinstance(type_, Struct) or variable in self.addressed:
            place: InMemory | InRegisters = self.temporary(variable.name, type_)
        elif value and all(map(is_invariant, value.parts)) and not self.may_change(variable):
            bindings[variable] = value
            return
        else:
            place = registers(self.builder, type_, variable.name)
            self.owners[place.variables[0]] = variable
        bindings[variable] = place
        if value:
            write(self.builder, place, value)

    def initialize(self, place: InMemory, node: Node) -> None:
        inner = unwrapped(node)
        if inner.kind == "INIT_LIST_EXPR":
            self._fill(place, deque(inner.operands), braced=True)
        elif inner.kind == "CALL_EXPR" and inner.referenced and inner.referenced.kind == "CONSTRUCTOR":
            self.call(inner, place)
        else:
            write(self.builder, place, cast(self.builder, self._converted(self.operand(node), place.type), place.type))

    def _converted(self, operand: Operand, type_: Type) -> Value:
        """Inside braces, libclang does not show the call of a conversion operator."""
        if isinstance(type_, Scalar) and isinstance(operand.type, Struct) and operand.type in self.records:
            for method in self.records[operand.type].methods():
                if method.kind == "CONVERSION_FUNCTION":
                    return read(self.builder, self.inline(method, self.in_memory(operand), []))
        return read(self.builder, operand)

    def members(self, place: InMemory) -> list[tuple[str | None, InMemory]]:
        type_ = place.type
        parts: list[tuple[str | None, Type, int]]
        if isinstance(type_, Array):
            if (type_.count or 0) > limits.KERNEL_STATEMENTS:
                self.fail(f"initialising `{type_}` is past the limit of {limits.KERNEL_STATEMENTS:,} elements")
            parts = [(None, type_.element, at * size_of(type_.element)) for at in range(type_.count or 0)]
        elif isinstance(type_, Struct):
            parts = [(each.name, each.type, each.offset) for each in type_.fields or ()]
        else:
            return [(None, place)]
        return [(name, replace(place, type=inner, pointer=displace(place.pointer, at))) for name, inner, at in parts]

    def _fill(self, place: InMemory, items: deque[Node], *, braced: bool) -> None:
        """Initialise an aggregate from the front of `items`, which may leave out inner braces."""
        if braced and len(items) == 1 and items[0].type.kind == "RECORD" and self.type_of(items[0].type) is place.type:
            self.initialize(place, items.popleft())
            return
        members = self.members(place)
        is_union = isinstance(place.type, Struct) and place.type.is_union
        for position, (name, member) in enumerate(members):
            item = items[0] if items else None
            designator = item.children[0] if item and item.kind == "UNEXPOSED_EXPR" and len(item.children) > 1 else None
            if item and designator and designator.name == name:
                self.initialize(member, items.popleft().children[-1])
            elif not item or designator:
                if not (is_union and (position or designator)):
                    self.default(place, name, member, zeroed=True)
            elif is_union and position:
                break
            elif isinstance(member.type, Array | Struct) and not self._is_whole(item, member.type):
                self._fill(member, items, braced=False)
            else:
                self.initialize(member, items.popleft())
        if braced and items:
            self.fail("this initialiser is not supported")

    def _is_whole(self, item: Node, type_: Type) -> bool:
        return unwrapped(item).kind == "INIT_LIST_EXPR" or (
            item.type.kind == "RECORD" and self.type_of(item.type) is type_
        )

    def default(self, owner: InMemory, name: str | None, member: InMemory, *, zeroed: bool) -> None:
        """Initialise a member that its initialiser or constructor does not mention."""
        info = self.records.get(owner.type) if isinstance(owner.type, Struct) else None
        declared = next((node for node, _ in info.fields() if node.name == name), None) if info and name else None
        if declared and declared.operands and declared.span[3:] == declared.operands[-1].span[3:]:
            with self.inside(Activation(declared, self.activation.calls, owner)):
                self.initialize(member, declared.operands[-1])
        else:
            self.construct(member, zeroed=zeroed)

    def construct(self, place: InMemory, *, zeroed: bool) -> None:
        """Default construction."""
        type_ = place.type
        while isinstance(type_, Array):
            type_ = type_.element
        if not isinstance(type_, Struct) or type_.is_union or type_ not in self.records:
            if zeroed:
                self._clear(place)
            return
        constructors = [each for each in self.records[type_].methods() if each.says("default_constructor")]
        if type_ is place.type and constructors and not constructors[0].says("default_method"):
            self.inline(constructors[0], place, [self.operand(each.operands[-1]) for each in constructors[0].arguments])
        else:
            for name, member in self.members(place):
                self.default(place, name, member, zeroed=zeroed)

    def _clear(self, place: InMemory) -> None:
        if size_of(place.type) <= limits.VALUE_SCALARS:
            write(self.builder, place, zero(self.builder, place.type))
        else:
            for _, member in self.members(place):
                self._clear(member)

    def static(self, variable: Node) -> Operand:
        """A variable at file scope, in a class, or in shared memory."""
        variable = variable.definition or variable
        is_dynamic = variable.has("shared") and variable.is_extern
        key = None if is_dynamic else variable  # every `extern __shared__` array starts at one address
        if key not in self._statics:
            if not is_builtin(variable):
                self.damage.check(variable)
            self._statics[key] = self._new_static(variable, is_dynamic)
        found = self._statics[key]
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
        is_read_only = variable.has("constant") or is_fixed or not variable.has("device")
        if (
            is_read_only
            and not (is_fixed and initializer)
            and size_of(type_) <= _LARGEST_SETTING
            and not isinstance(type_, Array)
        ):
            return self.argument(name, type_)  # the host sets it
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
        with self.builder.nested() as effects:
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


def _pointers(type_: Type, offset: int) -> list[tuple[int, Type]]:
    if isinstance(type_, Pointer):
        return [(offset, type_.target)]
    if isinstance(type_, Array):
        step = size_of(type_.element)
        return [each for at in range(type_.count or 0) for each in _pointers(type_.element, offset + at * step)]
    fields = type_.fields or [] if isinstance(type_, Struct) else []
    return [each for member in fields for each in _pointers(member.type, offset + member.offset)]
