"""Lowers a kernel: its parameters, and the calls that are inlined into it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from lanelint.frontend import limits
from lanelint.frontend.amdgcn.inline import is_amd_assembly, lower_inline
from lanelint.frontend.arithmetic import cast
from lanelint.frontend.builder import displace, is_invariant
from lanelint.frontend.c_types import Array, Pointer, Struct
from lanelint.frontend.cuda.clang import Node
from lanelint.frontend.cuda.context import SUPPLIED_FILE, Activation, NeedsAddress, is_builtin
from lanelint.frontend.cuda.instances import Condition, Instance
from lanelint.frontend.cuda.intrinsics import find_intrinsic
from lanelint.frontend.cuda.ptx import Ptx
from lanelint.frontend.cuda.statements import Statements
from lanelint.frontend.cuda.unit import Unit
from lanelint.frontend.opencl.builtins.common import Call
from lanelint.frontend.passes import finish
from lanelint.frontend.supplied.effects import scramble, unknown_statement, unknown_value
from lanelint.frontend.supplied.names import EFFECT
from lanelint.frontend.supplied.usage import Role
from lanelint.frontend.values import NOTHING, InMemory, Operand, Value, read, registers, scalar, write, zero
from lanelint.model import ir, walk
from lanelint.model.scalars import POINTER
from lanelint.model.spans import Frame, Site, SourceError


def lower_instance(
    unit: Unit,
    instance: Instance,
    aliases: Mapping[str, str] = {},
    dynamic_shared: int | None = None,
    conditions: Sequence[Condition] = (),
    *,
    excuses_returns: bool = True,
) -> ir.Kernel:
    """With `excuses_returns`, a thread that has returned counts as arrived at later barriers."""
    if isinstance(instance.definition, SourceError):
        raise instance.definition
    addressed: set[Node] = set()
    while True:
        kernel = ir.Kernel(instance.name or "", instance.span, [], [], [], language="cuda")
        if any(each.role is Role.TYPE for each in unit.supplied_to(instance)):  # a class may do anything
            kernel.gaps.append("a type that it uses is not defined; pass the definition with -D, -I or --include")
        if instance.largest_group and instance.largest_group > 0:
            kernel.largest_group = "__launch_bounds__", instance.largest_group
        if instance.others:
            kernel.gaps.append(f"{instance.others} more of the host's launches were not checked")
        lowering = _Lowering(kernel, instance.definition, unit.damage, addressed)
        lowering.aliases, lowering.dynamic_shared, lowering.excuses_returns = (
            dict(aliases),
            dynamic_shared,
            excuses_returns,
        )
        lowering.library, lowering.supplies, lowering.functions = unit.library, unit.supplies, []
        try:
            lowering.run(conditions)
        except NeedsAddress:
            continue
        return finish(kernel)


class _Lowering(Statements):
    library: Mapping[str, Node]  # the prelude's functions that inline assembly is translated to

    def run(self, conditions: Sequence[Condition]) -> None:
        function = self.activation.function
        self.damage.check(function)
        for position, parameter in enumerate(function.arguments):
            self.locate(parameter)
            type_ = self.type_of(parameter.type)
            type_ = Pointer(type_.element) if isinstance(type_, Array) else type_
            given: Operand = self.argument(parameter.name or f"argument{position}", type_)
            self.define(
                parameter, self.pointee(read(self.builder, given), parameter) if parameter.type.is_reference else given
            )
        if function.body is None:
            self.fail("the kernel cannot be read")
        self.function_body(function.body)
        body, self.builder.body = self.builder.body, []
        inputs = (value for each in walk.statements(body) for value in walk.inputs(each))
        used = {each for each in walk.subexpressions(*inputs) if isinstance(each, ir.Argument | ir.Query)}
        for condition in conditions:
            self._assume(condition, used)
        self.kernel.body, self.kernel.objects = self.builder.body + body, self.builder.objects

    def _assume(self, condition: Condition, used: set[ir.Argument | ir.Query]) -> None:
        """What host code ensures, if it can matter: the kernel uses those arguments, or asks about that axis."""
        by_name = {each.name: each for each in used if isinstance(each, ir.Argument)}
        names = [each.name for each in condition.function.arguments]
        axis = re.match(r"(block|grid)Dim\.([xyz])", condition.text)
        asks = (ir.Ask.LOCAL_ID, ir.Ask.LOCAL_SIZE) if axis and axis[1] == "block" else (ir.Ask.GROUP_ID,)
        is_asked = axis and any(ir.Query(ask, "xyz".index(axis[2])) in used for ask in asks)
        # That there are several blocks is news only to a kernel that never asks which it is in.
        if not set(names) <= set(by_name) or (axis and bool(is_asked) == (">" in condition.text and axis[1] == "grid")):
            return
        with suppress(SourceError):
            with self.builder.nested() as effects:
                holds = read(
                    self.builder, self.inline(condition.function, None, [scalar(by_name[each]) for each in names])
                )
            if all(isinstance(each, ir.Assign) for each in effects):
                text = f"{condition.text}, as the host code ensures"
                self.builder.body += [*effects, ir.Assume(holds.only, text, Site(self.kernel.span))]

    def _pointed_at(self, call: Node) -> Node:
        address = self.value(call.operands[0]).parts if call.operands else ()
        self.locate(call)
        if len(address) != 1 or not isinstance(address[0], ir.Const) or not 0 < address[0].value <= len(self.functions):
            self.fail("a call through a pointer that is not constant is not supported")
        return self.functions[int(address[0].value) - 1]

    def call(self, node: Node, into: InMemory | None = None) -> Operand:
        function = node.referenced
        self.locate(node)
        if function is None or function.kind not in _FUNCTIONS:
            function = self._pointed_at(node)
        if function.name == "__lane_assume":
            return self._assertion(node.arguments[0])
        if function.name in ("printf", "__builtin_printf") and is_builtin(function):
            return zero(self.builder, self.type_of(node.type))
        if function.says("virtual_method"):
            self.fail("virtual functions are not supported")
        given, this = list(node.arguments), None
        if function.kind == "CONSTRUCTOR":
            this = into or self.temporary("temporary", self.type_of(node.type))
        elif function.kind != "FUNCTION_DECL" and not function.says("static_method"):
            is_operator = len(given) > len(function.arguments)
            this = self.in_memory(self.operand(given.pop(0)) if is_operator else self.object_of(_callee(node)))
        arguments = [self._pass(each, function, position) for position, each in enumerate(given)]
        self.locate(node)
        if this and function.says("default_method"):
            return self._trivial(function, this, arguments, zeroed=node.tree.excerpt(node.span).endswith((")", "}")))
        result = self.inline(function, this, arguments)
        return this if this and function.kind == "CONSTRUCTOR" else result

    def _pass(self, argument: Node, function: Node, position: int) -> Operand:
        parameter = function.arguments[position] if position < len(function.arguments) else None
        if parameter and argument.kind == "UNEXPOSED_EXPR" and not argument.children and not argument.file:
            defaults = parameter.operands or function.first_declaration.arguments[position].operands
            argument = defaults[-1] if defaults else argument
        operand = self.operand(argument)
        return operand if parameter and parameter.type.is_reference else self.frozen(read(self.builder, operand))

    def _trivial(self, function: Node, this: InMemory, arguments: list[Operand], *, zeroed: bool) -> Operand:
        """What the compiler writes: default construction, or a copy."""
        if arguments:
            write(self.builder, this, read(self.builder, arguments[0]))
        elif function.kind == "CONSTRUCTOR":
            self.construct(this, zeroed=zeroed)
        return this

    def _assertion(self, test: Node) -> Value:
        """An assertion may be compiled out, so one that has effects or cannot be read is left aside."""
        try:
            with self.builder.nested() as effects:
                holds = self.condition(test)
        except SourceError:
            return NOTHING
        if not effects and holds != ir.Const(1, holds.type):
            text = test.tree.excerpt(test.span).partition("(")[2].removesuffix(")")
            self.builder.emit(ir.Assume(holds, text or "the assertion", self.builder.site))
        return NOTHING

    def inline(self, function: Node, this: InMemory | None, arguments: list[Operand]) -> Operand:
        definition = function.definition
        if definition is None or definition.body is None:
            return self._bodiless(function, arguments)
        is_constant = all(isinstance(each, Value) and all(map(is_invariant, each.parts)) for each in arguments)
        if not is_constant and any(each.function is definition for each in self.activations):
            self.fail(f"`{function.name}` is recursive, which is not supported")
        if len(self.activations) > limits.NESTING:
            self.fail(f"calls nest past the limit of {limits.NESTING} levels")
        if not is_builtin(definition):
            self.damage.check(definition)
        self.builder.spend()
        site = self.builder.site
        calls = site.calls if is_builtin(definition) else (*site.calls, Frame(function.name, site.span))
        activation = Activation(definition, calls, this, registers(self.builder, self.type_of(definition.result_type)))
        if definition.parent and (closure := self.closures.get(definition.parent)):
            activation.this, activation.bindings = closure.this, dict(closure.bindings)
        start = len(self.builder.body)
        with self.inside(activation):
            for parameter, argument in zip(definition.arguments, arguments, strict=False):
                self.define(parameter, argument)
            if this and definition.kind == "CONSTRUCTOR":
                self._initialize_members(definition, this)
            self.function_body(definition.body)
        return self._result(activation, start)

    def _result(self, activation: Activation, start: int) -> Operand:
        result, site = read(self.builder, activation.result), self.builder.site
        if activation.function.result_type.is_reference:
            assert isinstance(result.type, Pointer)
            if len(activation.returned) != 1:
                return InMemory(result.type.target, result.only, site, result.type.volatile)
            place = activation.returned[0]
            return (
                replace(place, pointer=self.builder.snapshot(place.pointer), site=site)
                if isinstance(place, InMemory)
                else place
            )
        last = self.builder.body[-1] if len(self.builder.body) > start else None
        if isinstance(last, ir.Assign) and result.parts == (last.target,) and is_invariant(last.value):
            self.builder.body.pop()
            return Value(result.type, (last.value,))
        return result

    def _initialize_members(self, constructor: Node, this: InMemory) -> None:
        given: dict[object, Node] = {}
        parts = [each for each in constructor.children if each.kind != "PARM_DECL"]
        for before, part in pairwise(parts):
            if part.is_expression:
                given[before.name if before.kind == "MEMBER_REF" else self.type_of(part.type)] = part
        if this.type in given:  # it delegates to another constructor
            self.initialize(this, given[this.type])
            return
        assert isinstance(this.type, Struct)
        for name, member in self.members(this):
            if (node := given.pop(name or member.type, None)) is None:
                self.default(this, name, member, zeroed=False)
            elif isinstance(member.type, Pointer) and self._is_reference_member(this.type, name):
                write(self.builder, member, Value(member.type, (self.in_memory(self.operand(node)).pointer,)))
            else:
                self.initialize(member, node)
        for key, node in given.items():  # members of an anonymous union
            found = this.type.find(str(key))
            if found is None:
                self.fail(f"the initialiser of `{key}` is not supported")
            self.initialize(replace(this, type=found.type, pointer=displace(this.pointer, found.offset)), node)

    def _is_reference_member(self, struct: Struct, name: str | None) -> bool:
        return any(node.name == name and node.type.is_reference for node, _ in self.records[struct].fields())

    def _bodiless(self, function: Node, arguments: list[Operand]) -> Operand:
        name, type_ = function.name, self.type_of(function.result_type)
        if name.startswith(EFFECT):
            unknown_statement(self.builder, self.kernel, name.removeprefix(EFFECT), arguments, self.supplies.reading)
            return NOTHING
        if function.file == SUPPLIED_FILE:
            scramble(self.builder, name, arguments, by_reference=False)
            return unknown_value(self.builder, name, type_)
        values = [read(self.builder, each) for each in arguments]
        if (is_builtin(function) or name.startswith(("__builtin_", "__ockl_"))) and (intrinsic := find_intrinsic(name)):
            result = intrinsic(Call(self.builder, name, values), type_, self.kernel)
            return cast(self.builder, result, type_)
        by_reference = any(each.type.is_reference and not each.type.target.is_const for each in function.arguments)
        if (
            by_reference
            or any(part.type is POINTER for value in values for part in value.parts)
            or function.kind != "FUNCTION_DECL"
        ):
            self.fail(f"`{name}` can reach memory but has no body; pass its definition with -I or --include")
        return unknown_value(self.builder, name, type_)

    def assembly(self, node: Node) -> None:
        site = self.locate(node)
        text, outputs = node.assembly()
        places = [self.place(each) for each in node.operands[:outputs]]
        inputs = [self.frozen(self.value(each)) for each in node.operands[outputs:]]
        self.builder.site = site
        if is_amd_assembly(text):
            lower_inline(self.builder, text, places, inputs)
            return
        Ptx(self.builder, places, inputs, self._call_library).run(text)

    def _call_library(self, name: str, arguments: list[Operand]) -> Value:
        return read(self.builder, self.inline(self.library[name], None, arguments))


_FUNCTIONS = ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "CONVERSION_FUNCTION", "DESTRUCTOR")


def _callee(call: Node) -> Node:
    node = call.operands[0]
    while node.kind != "MEMBER_REF_EXPR" and node.operands:
        node = node.operands[0]
    return node
