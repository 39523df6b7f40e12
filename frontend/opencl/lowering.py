"""Lowers a kernel: its parameters, and the calls that are inlined into it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from pycparser import c_ast

from lanelint.frontend import limits
from lanelint.frontend.builtins import find_builtin
from lanelint.frontend.builtins.common import Call
from lanelint.frontend.builtins.predefined import TYPE_NAMES
from lanelint.frontend.lowering.arithmetic import cast, promoted
from lanelint.frontend.lowering.assertions import lower_assertion
from lanelint.frontend.lowering.builder import convert, is_invariant
from lanelint.frontend.lowering.c_types import VOID, Array, Image, Pointer, Type, Vector, element_of
from lanelint.frontend.lowering.unread import may_synchronize
from lanelint.frontend.lowering.values import NOTHING, InMemory, Operand, Place, Value, layout, read, registers
from lanelint.frontend.opencl.context import Activation, Declared
from lanelint.frontend.opencl.parser import REQUIRED_SIZE, Node, UndefinedName
from lanelint.frontend.opencl.statements import Statements
from lanelint.frontend.opencl.unit import KernelSource, Unit
from lanelint.frontend.passes import finish
from lanelint.frontend.preprocessor.tokens import Token, spell, tokenize
from lanelint.frontend.stubs.effects import scramble, unknown_statement, unknown_value
from lanelint.frontend.stubs.names import EFFECT
from lanelint.frontend.stubs.usage import Role
from lanelint.model import ir, walk
from lanelint.model.scalars import FLOAT, INT, POINTER, UINT, Scalar
from lanelint.model.spans import Frame, Site, SourceError, UsageError

_ADRENO_WAVES = {'"half"': 64, '"full"': 128}


def lower_kernel(
    unit: Unit,
    source: KernelSource,
    assumptions: Sequence[str] = (),
    aliases: Mapping[str, str] = {},
    optional: Collection[str] = (),
    starts: Mapping[str, int | None] = {},
) -> ir.Kernel:
    """Pointer arguments with one name in `aliases` are one buffer.

    An `optional` assumption is left out if it speaks of names that this kernel lacks.
    `starts` says at which byte of its buffer a pointer argument points, with None for a null pointer.
    """
    if isinstance(source.definition, SourceError):
        raise source.definition
    lowering = _Lowering(unit, Site(source.span))
    lowering.builder.has_guessed_types = bool(unit.supplies.by_name)
    try:
        return finish(lowering.kernel(source, {text: text in optional for text in assumptions}, aliases, starts))
    except RecursionError:  # each function is within the limits, but inlining adds up their depths
        lowering.fail("with its calls inlined, the kernel nests past the limit of the stack")


def parameter_types(unit: Unit, source: KernelSource) -> dict[str, Type]:
    """Empty if one cannot be read."""
    definition: Node = source.definition
    with suppress(SourceError):
        found = _Lowering(unit, Site(source.span)).parameters(definition.decl)
        return {node.name: declared.type for node, declared in found}
    return {}


def _reopen(kernel: ir.Kernel, axes: set[int]) -> None:
    """Along those axes, the kernel's own use of its ids tells the size better than the guess."""
    size = tuple(1 if axis in axes else each for axis, each in enumerate(kernel.required_local_size or ()))
    parts = walk.subexpressions(*(value for each in walk.statements(kernel.body) for value in walk.inputs(each)))
    is_asked = any(isinstance(each, ir.Query) and each.dimension in axes for each in parts)
    kernel.required_local_size = None if is_asked or max(size) == 1 else size


class _Lowering(Statements):
    def kernel(
        self,
        source: KernelSource,
        assumptions: Mapping[str, bool],
        aliases: Mapping[str, str],
        starts: Mapping[str, int | None],
    ) -> ir.Kernel:
        kernel = ir.Kernel(source.name or "", source.span, self.builder.body, [], self.builder.objects)
        self._kernel, tokens = kernel, self.unit.parser.tokens
        header = range(source.extent.start, next(at for at in source.extent if tokens[at].text == "{") + 1)
        attributes = self.unit.parser.attributes(header)
        kernel.required_local_size, kernel.hinted_local_size = (
            tuple(self.attribute_values(attributes[name])) if attributes.get(name) else None
            for name in (REQUIRED_SIZE, "work_group_size_hint")
        )
        if any(size < 1 for size in (*(kernel.required_local_size or ()), *(kernel.hinted_local_size or ()))):
            self.fail("a work-group size in an attribute must be positive")
        if bounds := attributes.get("amdgpu_flat_work_group_size"):
            most = self.attribute_values(bounds)[-1]
            kernel.largest_group = ("amdgpu_flat_work_group_size", most) if most > 0 else None
        kernel.sub_group_size = self._sub_group_size(attributes)
        definition: Node = source.definition
        parameters = self.parameters(definition.decl)
        with self.inside(Activation(definition)):
            buffers: dict[str, ir.MemoryObject] = {}
            for node, declared in parameters:
                self.locate(node)
                name = node.name or f"argument{len(kernel.arguments) + len(buffers)}"
                shared = aliases.get(name, name)
                value = self._argument(kernel, name, declared.type, shared, buffers, starts.get(name, 0))
                self.define(name, declared, value)
                leaves = tuple(layout(self.builder, declared.type))
                kernel.parameters.append(ir.Parameter(name, buffers.get(shared), leaves))
            for text, is_optional in assumptions.items():
                self._assume_text(text, Site(source.span), is_optional=is_optional)
            self.may_supply = True
            self.function_body()
        if axes := self._open_axes(attributes.get(REQUIRED_SIZE, ()), source):
            _reopen(kernel, axes)
        return kernel

    def _open_axes(self, size: Sequence[Token], source: KernelSource) -> set[int]:
        """Those whose required size comes from a guess that nothing else in the kernel uses."""
        axes, axis, depth = set[int](), 0, 0
        for token in size:
            depth += (token.text == "(") - (token.text == ")")
            axis += token.text == "," and depth == 1
            guesses = (each for each in map(self.unit.supplies.by_name.get, token.hidden) if each and each.is_size)
            if any(each not in self.unit.supplied_to(source) for each in guesses):
                axes.add(axis)
        return axes

    def _sub_group_size(self, attributes: Mapping[str, Sequence[Token]]) -> int | None:
        if tokens := attributes.get("qcom_reqd_sub_group_size"):
            if (size := _ADRENO_WAVES.get(spell(tokens[1:-1]))) is None:
                self.fail('qcom_reqd_sub_group_size takes "half" or "full"')
            return size
        if not (tokens := attributes.get("intel_reqd_sub_group_size")):
            return None
        size = self.attribute_values(tokens)[0]
        if not 0 < size <= max(_ADRENO_WAVES.values()) or size.bit_count() != 1:
            self.fail(f"a sub-group cannot have {size} work-items")
        return size

    def parameters(self, declaration: Node) -> list[tuple[Node, Declared]]:
        parameters = []
        with self.inside(self.file_scope):
            if not isinstance(declaration.type, c_ast.FuncDecl):
                self.fail(f"`{declaration.name}` is not a function")
            for node in declaration.type.args.params if declaration.type.args else ():
                self.locate(node)
                if isinstance(node, c_ast.ID):
                    self.undefined(node.name)
                if isinstance(node, c_ast.EllipsisParam):
                    self.fail("functions with a variable number of arguments are not supported")
                declared = self.declared(node)
                if isinstance(declared.type, Array):
                    pointer = Pointer(declared.type.element, declared.space, "volatile" in declared.qualifiers)
                    declared = Declared(pointer)
                if declared.type is not VOID:
                    parameters.append((node, declared))
        return parameters

    def _argument(
        self,
        kernel: ir.Kernel,
        name: str,
        type_: Type,
        shared: str,
        buffers: dict[str, ir.MemoryObject],
        start: int | None = 0,
    ) -> Value:
        scalars = [ir.Argument(name + leaf.path, leaf.type) for leaf in layout(self.builder, type_)]
        if not isinstance(type_, Pointer | Image):
            kernel.arguments += scalars
            return Value(type_, tuple(scalars))
        if shared not in buffers:
            element, space = (type_.target, type_.space) if isinstance(type_, Pointer) else (Vector(UINT, 4), None)
            memory = buffers[shared] = self.builder.allocate(name, Array(element, None), space or ir.Space.GLOBAL)
            memory.is_argument, memory.is_image = True, isinstance(type_, Image)
        else:
            kernel.aliases[name] = buffers[shared].name
        kernel.arguments += scalars[1:]
        pointer = ir.Const(0, POINTER) if start is None else ir.Address(buffers[shared], start)
        return Value(type_, (pointer, *scalars[1:]))

    def _assume_text(self, text: str, site: Site, *, is_optional: bool) -> None:
        self.may_supply = False
        try:
            tokens = list(self.unit.preprocessor.macros.expand(tokenize("--assume", f"({text})")))
            with self.builder.nested() as effects:
                test = self.condition(self.unit.parser.expression(tokens))
        except SourceError as error:
            if is_optional and isinstance(error, UndefinedName):
                return
            raise UsageError(f"cannot read the assumption `{text}`: {error.message.split(';')[0]}") from None
        if any(isinstance(each, ir.Store | ir.Atomic | ir.Barrier) for each in walk.statements(effects)):
            raise UsageError(f"the assumption `{text}` has side effects")
        self.builder.body += effects
        self.builder.emit(ir.Assume(test, text, site))

    def _assertion(self, node: Node, *, is_evaluated: bool) -> Value:
        test, site = node.args.exprs[0], self.locate(node)
        text = self.unit.parser.text(test)
        lower_assertion(self.builder, self._kernel, lambda: self.condition(test), text, site, is_evaluated=is_evaluated)
        return NOTHING

    def call(self, node: Node) -> Value:
        self.locate(node)
        if not isinstance(node.name, c_ast.ID):
            self.fail("calls through an expression are not supported")
        name = node.name.name
        if name == "asm":
            return self._assembly(node)
        if name in ("__builtin_assume", "__lane_assume") and node.args:
            return self._assertion(node, is_evaluated=name == "__lane_assume")
        is_defined, is_unreadable = name in self.unit.functions, name in self.unit.unreadable
        builtin = None if is_defined or is_unreadable else find_builtin(name)
        if not (builtin or is_defined) and (is_unreadable or name not in self.unit.declarations):
            return self._supplied_call(name, node)
        arguments = self.values(node.args.exprs if node.args else ())
        site = self.locate(node)
        if builtin:
            return builtin(Call(self.builder, name, arguments, self._kernel.gaps))
        if name not in self.unit.functions:
            return self._opaque(self.unit.declarations[name], arguments)
        definition = max(self.unit.functions[name], key=lambda each: self._fit(each, arguments))
        if self._fit(definition, arguments) < 0 and (builtin := find_builtin(name)):
            return builtin(Call(self.builder, name, arguments, self._kernel.gaps))
        return self._inline(definition, arguments, site)

    def _assembly(self, node: Node) -> Value:
        from lanelint.frontend.builtins.amd_inline import is_amd_assembly, lower_inline  # rare, and slow to load

        template, *operands = node.args.exprs
        text = self.string_bytes(template)[:-1].decode("latin-1")
        if text.strip() and not is_amd_assembly(text):
            self.fail("inline assembly is not supported, unless it is AMD's")
        outputs: list[Place] = []
        inputs: list[Value] = []
        for position, each in enumerate(operands):
            constraint, name = each.name[0].name.strip('"'), each.name[1].name
            text = text.replace(f"%[{name}]", f"%{position}")
            if register := re.fullmatch(r"\{(\w+)\}", constraint):  # such as {m0}
                text = f"s_mov_b32 {register[1]}, %{position}\n{text}"
            if constraint.startswith(("=", "+")):
                outputs.append(self.place(each.expr))
            else:
                inputs.append(self.frozen(self.value(each.expr)))
        self.locate(node)
        updated = [at for at, each in enumerate(operands) if each.name[0].name.startswith('"+')]
        lower_inline(self.builder, text, outputs, inputs, updated)
        return NOTHING

    def supplied(self, name: str) -> Operand | None:
        if (node := self.unit.supply(name)) is None:
            return None
        supply, site = self.unit.supplies.by_name[name], self.builder.site
        with self.inside(self.file_scope):
            type_ = self.declared(node).type
            self.builder.site = site
            if supply.role is Role.VARIABLE:
                self.bind(name, InMemory(type_, ir.Address(self.builder.allocate(name, type_, ir.Space.PRIVATE)), site))
            else:
                type_ = Pointer(type_.element, ir.Space.GLOBAL) if isinstance(type_, Array) else type_
                self.bind(name, value := self._argument(self._kernel, name, type_, name, {}))
                self._kernel.macros.update(each for each in value.parts if isinstance(each, ir.Argument))
                if isinstance(type_, Pointer):
                    self.builder.objects[-1].is_stand_in = True
        self._kernel.premises.append(supply.premise)
        found = self.lookup(name)
        return None if isinstance(found, Declared) else found

    def _supplied_call(self, name: str, node: Node) -> Value:
        if not self.may_supply or self.unit.mender.declaration(name, is_called=True) is None:
            self.undefined(name)
        arguments = [self.operand(each) for each in (node.args.exprs if node.args else ())]
        self.locate(node)
        bare = name.removeprefix(EFFECT)
        if arguments and bare.isupper() and (builtin := find_builtin(bare.lower())):
            self._kernel.premises.append(f"`{bare}` stands for `{bare.lower()}`")
            values = [read(self.builder, each) for each in arguments]
            return builtin(Call(self.builder, bare.lower(), values, self._kernel.gaps))
        if name != bare:
            unknown_statement(self.builder, self._kernel, bare, arguments, self.unit.supplies.reading)
            return NOTHING
        self._refuse_collective(name, arguments)
        scramble(self.builder, name, arguments, by_reference=False)
        # A conversion or constructor ends in the name of its type.
        ending = name.rpartition("_")[2]
        named = self.lookup(ending) if ending in self.unit.parser.type_names else None
        is_integer = all(isinstance(each.type, Scalar) and each.type.is_integer for each in arguments)
        type_ = named.type if isinstance(named, Declared) else TYPE_NAMES.get(ending, INT if is_integer else FLOAT)
        if name.startswith(("make_", "convert_")) and isinstance(type_, Vector):
            parts = [part for each in arguments for part in read(self.builder, each).parts]
            if len(parts) in (1, type_.count):
                self._kernel.premises.append(f"`{name}` makes a `{type_}` of its arguments")
                return Value(type_, tuple(convert(each, type_.element) for each in parts) * (type_.count // len(parts)))
        return unknown_value(self.builder, name, type_)

    def _fit(self, definition: Node, arguments: list[Value]) -> int:
        """How well an overload suits the arguments; negative if it does not."""
        parameters = [declared.type for _, declared in self.parameters(definition.decl)]
        if len(parameters) != len(arguments):
            return -1
        fits = [_closeness(wanted, given.type) for wanted, given in zip(parameters, arguments, strict=True)]
        return -1 if -1 in fits else sum(fits)

    def _result_type(self, declaration: Node) -> Type:
        with self.inside(self.file_scope):
            return self.declared(declaration.type.type).type

    def _inline(self, definition: Node, arguments: list[Value], site: Site) -> Value:
        name = definition.decl.name
        if any(activation.definition is definition for activation in self.activations):
            self.fail(f"`{name}` is recursive, which OpenCL does not allow")
        if len(self.activations) > limits.NESTING:
            self.fail(f"calls nest past the limit of {limits.NESTING} levels")
        parameters = self.parameters(definition.decl)
        if len(parameters) != len(arguments):
            self.fail(f"`{name}` takes {len(parameters)} arguments, not {len(arguments)}")
        self.builder.spend()
        values = [
            cast(self.builder, value, declared.type) for value, (_, declared) in zip(arguments, parameters, strict=True)
        ]
        result = registers(self.builder, self._result_type(definition.decl))
        start = len(self.builder.body)
        with self.inside(Activation(definition, (*site.calls, Frame(name, site.span)), result)):
            for (node, declared), value in zip(parameters, values, strict=True):
                self.define(node.name or "", declared, value)
            self.function_body()
        return self._returned(result.type, read(self.builder, result), start)

    def _returned(self, type_: Type, result: Value, start: int) -> Value:
        """The result itself, if the call ends by returning a constant or an address."""
        last = self.builder.body[-1] if len(self.builder.body) > start else None
        if isinstance(last, ir.Assign) and result.parts == (last.target,) and is_invariant(last.value):
            self.builder.body.pop()
            return Value(type_, (last.value,))
        return result

    def _opaque(self, declaration: Node, arguments: list[Value]) -> Value:
        name = declaration.name
        if not isinstance(getattr(declaration, "type", None), c_ast.FuncDecl):
            self.fail(f"`{name}` is not a function")
        if any(part.type is POINTER for argument in arguments for part in argument.parts):
            self.fail(f"`{name}` takes a pointer but has no body; pass its definition with --include")
        self._refuse_collective(name, arguments)
        return unknown_value(self.builder, name, self._result_type(declaration))

    def _refuse_collective(self, name: str, arguments: Sequence[Operand]) -> None:
        if arguments and may_synchronize(name):
            self.fail(f"`{name}` may synchronise but has no body; pass its definition with -D, -I or --include")


def _closeness(wanted: Type, given: Type) -> int:
    """How well an argument suits a parameter; -1 if it cannot be converted."""
    if isinstance(wanted, Pointer) and isinstance(given, Pointer):
        same_space = (wanted.space or ir.Space.PRIVATE) is (given.space or ir.Space.PRIVATE)
        return 4 * (wanted == given) + same_space
    if wanted == given:
        return 4
    if isinstance(given, Scalar) and (element := element_of(wanted)):
        if wanted is promoted(given):
            return 3
        return isinstance(wanted, Scalar) + (element.is_float == given.is_float)
    return 0 if isinstance(wanted, Pointer | Scalar) and isinstance(given, Pointer | Scalar) else -1
