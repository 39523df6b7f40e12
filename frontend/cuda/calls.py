"""Lowers calls, by inlining them."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from lanelint.frontend import limits
from lanelint.frontend.builtins.common import Call
from lanelint.frontend.cuda.context import (
    SUPPLIED_FILE,
    UNKNOWN_FILE,
    Activation,
    call_operator,
    is_builtin,
    is_closure,
)
from lanelint.frontend.cuda.declarations import is_function
from lanelint.frontend.cuda.hidden import without_wrappers
from lanelint.frontend.cuda.intrinsics import find_intrinsic
from lanelint.frontend.cuda.records import COPIES, base_offset
from lanelint.frontend.cuda.statements import Statements, returned_variable
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.assertions import lower_assertion
from lanelint.frontend.lowering.builder import const, is_invariant
from lanelint.frontend.lowering.c_types import Array, Pointer, Struct, Type, leaves
from lanelint.frontend.lowering.unread import may_synchronize
from lanelint.frontend.lowering.values import NOTHING, InMemory, Operand, Value, read, registers, scalar, write
from lanelint.frontend.stubs.effects import scramble, unknown_statement, unknown_value
from lanelint.frontend.stubs.names import EFFECT
from lanelint.frontend.syntax.clang import Node
from lanelint.model import ir
from lanelint.model.scalars import CHAR, INT, POINTER
from lanelint.model.spans import Frame

_ASSIGNMENTS = tuple(f"operator{each}=" for each in ("", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"))


def _destroys_a_scalar(call: Node) -> bool:
    """As `pointer->~T()` does if `T` is a number, which has no destructor to call."""
    callee = call.children[0] if call.referenced is None and len(call.children) == 1 else None
    if not (callee and callee.kind == "MEMBER_REF_EXPR" and callee.referenced is None and callee.operands):
        return False
    return "~" in callee.tree.excerpt(callee.span)


class Calls(Statements):
    def call(self, node: Node, into: InMemory | None = None) -> Operand:
        self.locate(node)
        if _destroys_a_scalar(node):
            self.operand(node.children[0].operands[0])
            return NOTHING
        function = self._callee(node)
        if function.name in ("__lane_assume", "__lane_assume_unevaluated"):
            return self._assertion(node.arguments[0], is_evaluated=function.name == "__lane_assume")
        if self.is_patched and _is_unknown(function):
            is_method = function.kind in ("CXX_METHOD", "CONVERSION_FUNCTION")
            is_selected = is_method and len(node.arguments) <= len(function.arguments)
            selected = _member_named(node).operands[:1] if is_selected else []
            return self._into(into, self.unknown_call(node, function, [*selected, *node.arguments]))
        if function.says("virtual_method") and function.kind != "DESTRUCTOR":
            self.fail("virtual functions are not supported")
        if function.kind == "CONSTRUCTOR":
            return self._construction(node, function, into)
        given = list(node.arguments)
        has_object = function.kind != "FUNCTION_DECL" and not function.says("static_method")
        is_operator = has_object and len(given) > len(function.arguments) and function.name.startswith("operator")
        written_object = given.pop(0) if is_operator else None
        # An assignment evaluates its right side first.
        early = self._arguments(given, function) if written_object and function.name in _ASSIGNMENTS else None
        this = None
        if has_object:
            owner = self.operand(written_object) if written_object else self.object_of(_member_named(node))
            this = self.in_memory(self.pinned(self.in_memory(owner)))
        arguments = self._arguments(given, function) if early is None else early
        self.locate(node)
        if this and function.kind == "DESTRUCTOR":
            if function.says("virtual_method"):
                self.fail("virtual functions are not supported")
            self.destroy(this)
            return NOTHING
        return self.invoke(function, this, arguments, into)

    def _callee(self, call: Node) -> Node:
        """Whatever names the function is evaluated, be it a pointer or the object of a static member."""
        function = call.referenced
        named = without_wrappers(call.operands[0]) if call.operands else call
        if function and is_function(function) and not (named.kind == "CALL_EXPR" and _gives_function(named, function)):
            if function.says("static_method") and named.kind == "MEMBER_REF_EXPR":
                self.operand(named)
            return function
        address = self.value(call.operands[0]).parts if call.operands else ()
        self.locate(call)
        if len(address) != 1 or not isinstance(address[0], ir.Const) or not 0 < address[0].value <= len(self.functions):
            self.fail("a call through a pointer that is not constant is not supported")
        return self.functions[int(address[0].value) - 1]

    def _arguments(self, given: list[Node], function: Node) -> list[Operand]:
        return [self._pass(each, function, position) for position, each in enumerate(given)]

    def _pass(self, argument: Node, function: Node, position: int) -> Operand:
        parameter = function.arguments[position] if position < len(function.arguments) else None
        if parameter and argument.kind == "UNEXPOSED_EXPR" and not argument.children and not argument.file:
            defaults = parameter.operands or function.first_declaration.arguments[position].operands
            argument = defaults[-1] if defaults else argument
        operand = self.operand(argument)
        if parameter and (parameter.type.is_reference or not self.is_plain(operand.type)):
            return operand if isinstance(operand, Value) else self.pinned(operand)
        return self.frozen(read(self.builder, operand))

    def _construction(self, node: Node, constructor: Node, into: InMemory | None) -> InMemory:
        place = into or self.temporary("temporary", self.type_of(node.type))

        def build(this: InMemory) -> None:
            if isinstance(this.type, Array):
                self.for_each([this], build)
                return
            arguments = self._arguments(node.arguments, constructor)
            self.locate(node)
            self.invoke(constructor, this, arguments)

        build(place)
        if into is None:
            self.begin_life(place)
        return place

    def _assertion(self, test: Node, *, is_evaluated: bool) -> Value:
        def condition() -> ir.Expr:
            return self.full(lambda: scalar(self.condition(test))).only

        text = test.tree.excerpt(test.span).partition("(")[2].removesuffix(")") or "the assertion"
        lower_assertion(self.builder, self.kernel, condition, text, self.builder.site, is_evaluated=is_evaluated)
        return NOTHING

    def invoke(
        self, function: Node, this: InMemory | None, arguments: list[Operand], into: InMemory | None = None
    ) -> Operand:
        if this and function.says("default_method") and not function.name.startswith(("operator==", "operator<")):
            return self._defaulted(function, this, arguments)
        if this and function.kind == "CONSTRUCTOR" and (inherited := self._inherited(function, this)):
            return self._construct_base(inherited, this, arguments)
        if function.name == "__invoke" and function.parent and is_closure(function.parent.type):
            function = call_operator(function.parent.type) or function  # clang gives a lambda's pointer no body
            this = self.temporary("temporary", self.type_of(function.parent.type)) if function.parent else None
            if function.kind != "CXX_METHOD":
                self.fail("a pointer to a generic lambda is not supported")
        definition = function.definition
        if definition is None or definition.body is None:
            return self._into(into, self._bodiless(function, this, arguments))
        type_ = self.type_of(definition.result_type)
        if self.is_plain(type_):
            return self._into(into, self._inline(definition, this, arguments, None))
        slot = into or self.temporary("temporary", type_)
        self._inline(definition, this, arguments, slot)
        if into is None:
            self.begin_life(slot)
        return slot

    def _into(self, place: InMemory | None, result: Operand) -> Operand:
        if place:
            write(self.builder, place, read(self.builder, result))
        return place or result

    def _defaulted(self, function: Node, this: InMemory, arguments: list[Operand]) -> InMemory:
        """What the compiler writes: default construction, or a copy."""
        if not arguments:
            self.construct_members(this, zeroed=True)
        elif self.is_plain(this.type):
            write(self.builder, this, read(self.builder, arguments[0]))
        else:
            self.copy_members(this, self.in_memory(arguments[0]), next(filter(function.says, COPIES)))
        return this

    def _inherited(self, constructor: Node, this: InMemory) -> Node | None:
        """The constructor of a base class that this one stands for, by `using`. It keeps the name of that class."""
        if not constructor.parent or _bare(constructor) == _bare(constructor.parent):
            return None
        pending = [self.records[this.type]]
        for record in pending:
            pending += (self.records[each.type] for each in record.members if each.declaration is None)
            for method in record.methods:
                is_own = method.kind == "CONSTRUCTOR" and _bare(method) == _bare(record.info.declaration)
                if is_own and (_bare(method), _parameters(method)) == (_bare(constructor), _parameters(constructor)):
                    return method
        return self.fail("an inherited constructor that is a template is not supported")

    def _construct_base(self, constructor: Node, this: InMemory, arguments: list[Operand]) -> InMemory:
        assert constructor.parent
        owner = self.type_of(constructor.parent.type)
        for member in self.members(this.type):
            base = member.of(this)
            if member.declaration or not isinstance(base, InMemory) or base_offset(member.type, owner) is None:
                self.default(this, member, zeroed=False)
            elif member.type is owner:
                self.invoke(constructor, base, arguments)
            else:
                self._construct_base(constructor, base, arguments)
        return this

    def _inline(
        self, definition: Node, this: InMemory | None, arguments: list[Operand], slot: InMemory | None
    ) -> Operand:
        assert definition.body
        is_constant = all(isinstance(each, Value) and all(map(is_invariant, each.parts)) for each in arguments)
        if not is_constant and any(each.function is definition for each in self.activations):
            self.fail(f"`{definition.name}` is recursive, which is not supported")
        if len(self.activations) > limits.NESTING:
            self.fail(f"calls nest past the limit of {limits.NESTING} levels")
        if not is_builtin(definition):
            self.damage.check(definition)
        self.builder.spend()
        site = self.builder.site
        calls = site.calls if is_builtin(definition) else (*site.calls, Frame(definition.name, site.span))
        if not is_builtin(definition):
            self.inlined[definition] = None
        activation = Activation(definition, calls, this, slot=slot)
        if slot is None:
            activation.result = registers(self.builder, self.type_of(definition.result_type))
        self.enter_closure(activation)
        if slot and (variable := _only_variable_returned(definition.body)):
            activation.bindings[variable] = slot  # as compilers do, it is built where the caller wants it
        start = len(self.builder.body)
        with self.inside(activation):
            for parameter, argument in zip(definition.arguments, arguments, strict=False):
                self.define(parameter, argument)
            if this and definition.kind == "CONSTRUCTOR":
                self._initialize_members(definition, this)
            self.function_body(definition.body)
        return slot or self._result(activation, start)

    def _result(self, activation: Activation, start: int) -> Operand:
        result = read(self.builder, activation.result)
        if activation.function.result_type.is_reference:
            if len(activation.returned) != 1:
                return self.dereferenced(result)
            place = activation.returned[0]
            return replace(place, site=self.builder.site) if isinstance(place, InMemory) else place
        last = self.builder.body[-1] if len(self.builder.body) > start else None
        if isinstance(last, ir.Assign) and result.parts == (last.target,) and is_invariant(last.value):
            self.builder.body.pop()
            return Value(result.type, (last.value,))
        return result

    def _initialize_members(self, constructor: Node, this: InMemory) -> None:
        given: dict[Node | Type | None, Node] = {}  # by member, or by class for a base
        parts = [each for each in constructor.children if each.kind != "PARM_DECL"]
        for before, part in pairwise([constructor, *parts]):
            if part.is_expression and before.kind == "MEMBER_REF":
                given[before.referenced] = part
            elif part.is_expression and part.type.kind == "RECORD":
                given[self.type_of(part.type)] = part
        if this.type in given:  # it delegates to another constructor
            with self.lifetimes.scope():
                self.initialize(this, given[this.type])
            return
        self._initialize_from(given, this)
        if given:
            self.fail(f"an initialiser of `{this.type}` is not supported")

    def _initialize_from(self, given: dict[Node | Type | None, Node], this: InMemory) -> None:
        members = self.members(this.type)
        if isinstance(this.type, Struct) and this.type.is_union:
            members = [each for each in members if each.declaration in given or each.is_anonymous]
            if not members:
                self.construct_members(this, zeroed=False)
        for member in members:
            node = given.pop(member.declaration or member.type, None)
            with self.lifetimes.scope():
                if node:
                    self.initialize_member(this, member, node)
                elif member.is_anonymous:
                    self._initialize_from(given, self.in_memory(member.of(this)))
                else:
                    self.default(this, member, zeroed=False)

    def _print(self, arguments: list[Value]) -> Value:
        """Its arguments are evaluated already. Of a string, the first character stands for all that are read."""
        pattern = arguments[0].only
        if not isinstance(pattern, ir.Address) or b"%s" in (pattern.object.initial or b"%s"):
            for each in arguments[1:]:
                if each.type == Pointer(CHAR):
                    read(self.builder, self.dereferenced(each))
        if printed := tuple(part for each in arguments[1:] for part in each.parts):
            self.builder.emit(ir.Opaque((), "", self.builder.site, printed))
        return scalar(const(len(arguments) - 1, INT))

    def _bodiless(self, function: Node, this: InMemory | None, arguments: list[Operand]) -> Operand:
        name, type_ = function.name, self.type_of(function.result_type)
        if not is_builtin(function):
            self.damage.check(function)  # an error may have cost it its body
        elif function.file == UNKNOWN_FILE:  # a conversion that braces imply
            self.fail(self.notes.anywhere.cause)
        if arguments and may_synchronize(name) and not name.startswith(EFFECT) and _is_foreign(function):
            self.fail(f"`{name}` may synchronise but has no body; pass its definition with -I or --include")
        if name.startswith(EFFECT):
            unknown_statement(self.builder, self.kernel, name.removeprefix(EFFECT), arguments, self.supplies.reading)
            return NOTHING
        if function.file == SUPPLIED_FILE:
            scramble(self.builder, name, arguments, by_reference=False)
            return unknown_value(self.builder, name, type_)
        values = [read(self.builder, each) for each in arguments]
        if name in ("printf", "__builtin_printf") and is_builtin(function.first_declaration):
            return self._print(values)
        if (is_builtin(function) or name.startswith(("__builtin_", "__ockl_"))) and (intrinsic := find_intrinsic(name)):
            result = intrinsic(Call(self.builder, name, values), type_, self.kernel)
            return cast(self.builder, result, type_)
        by_reference = any(each.type.is_reference and not each.type.target.is_const for each in function.arguments)
        has_state = this is not None and any(True for _ in leaves(this.type))  # unlike most functors
        if by_reference or has_state or any(part.type is POINTER for value in values for part in value.parts):
            self.fail(f"`{name}` can reach memory but has no body; pass its definition with -I or --include")
        return unknown_value(self.builder, name, type_)


def _is_unknown(function: Node) -> bool:
    has_body = function.definition is not None and function.definition.body is not None
    return function.file == UNKNOWN_FILE and not has_body and not function.says("default_method")


def _is_foreign(function: Node) -> bool:
    is_intrinsic = is_builtin(function) or function.name.startswith(("__builtin_", "__ockl_"))
    return function.file == SUPPLIED_FILE or not is_intrinsic


def _member_named(call: Node) -> Node:
    node = call.operands[0]
    while node.kind != "MEMBER_REF_EXPR" and node.operands:
        node = node.operands[0]
    return node


def _gives_function(inner: Node, function: Node) -> bool:
    """In `f()(x)`, libclang says of both calls that they are to `f`."""
    result = inner.type.target if inner.type.kind == "POINTER" else inner.type
    return inner.referenced is function and "FUNCTION" in result.kind


def _bare(declaration: Node) -> str:
    return declaration.name.partition("<")[0]


def _parameters(function: Node) -> list[str]:
    return [each.type.spelling for each in function.arguments]


def _only_variable_returned(body: Node) -> Node | None:
    results: list[Node | None] = []
    pending = [body]
    while pending:
        node = pending.pop()
        if node.kind == "RETURN_STMT":
            results += map(returned_variable, node.operands)
        pending += (each for each in node.children if not each.is_expression and each.kind != "DECL_STMT")
    return results[0] if len(set(results)) == 1 else None
