"""Lowers the uses of names that the host supplies."""

from __future__ import annotations

from collections.abc import Sequence

from lanelint.frontend.lowering.builder import Builder, const
from lanelint.frontend.lowering.c_types import Array, Pointer, Type
from lanelint.frontend.lowering.values import InMemory, Operand, Value, read, registers, write
from lanelint.frontend.stubs import hints
from lanelint.frontend.stubs.sizes import hints_at
from lanelint.model import ir
from lanelint.model.scalars import POINTER, UINT

_ALL_MEMORY = const(ir.LOCAL_FENCE | ir.GLOBAL_FENCE, UINT)


def unknown_value(builder: Builder, name: str, type_: Type) -> Value:
    result = registers(builder, type_)
    builder.emit(ir.Opaque(result.variables, name, builder.site))
    return read(builder, result)


def _private(pointer: ir.Expr) -> bool:
    return isinstance(pointer, ir.Address) and pointer.object.space is ir.Space.PRIVATE


def scramble(builder: Builder, name: str, arguments: Sequence[Operand], *, by_reference: bool) -> None:
    """Give unknown values to the private variables that an unknown function may change."""
    for argument in arguments:
        if by_reference and not isinstance(argument, Value) and not isinstance(argument.type, Pointer | Array):
            if not isinstance(argument, InMemory) or _private(argument.pointer):
                write(builder, argument, unknown_value(builder, "", argument.type))
            continue
        value = read(builder, argument)
        if isinstance(value.type, Pointer) and isinstance(value.only, ir.Address) and _private(value.only):
            whole = argument.type if isinstance(argument.type, Array) else value.type.target
            write(builder, InMemory(whole, value.only, builder.site), unknown_value(builder, "", whole))
        elif any(part.type is POINTER and not _is_read_only(part) for part in value.parts):
            builder.fail(f"`{name}` can reach memory but has no body; pass its definition with -D, -I or --include")


def _is_read_only(pointer: ir.Expr) -> bool:
    return isinstance(pointer, ir.Address) and pointer.object.space is ir.Space.CONSTANT


def _assigns(name: str, first: Operand) -> bool:
    """As `Multiply(c, a, b);` must, to do anything at all."""
    is_place = not isinstance(first, Value) and not isinstance(first.type, Pointer | Array)
    return is_place and hints_at(name, hints.ASSIGNS)


def unknown_statement(
    builder: Builder, kernel: ir.Kernel, name: str, arguments: Sequence[Operand], reading: int
) -> None:
    """It is a barrier in one reading and none in the other. One that speaks of waves may also span just a wave."""
    site = builder.site
    kernel.gaps.append(ir.Gap(f"`{name}`", site.span, "is not defined; pass its definition with -D or --include"))
    kernel.is_guessed = True
    if arguments and _assigns(name, arguments[0]):
        for each in arguments[1:]:
            read(builder, each)
        assert not isinstance(arguments[0], Value)
        write(builder, arguments[0], unknown_value(builder, "", arguments[0].type))
        kernel.premises.append(f"`{name}` assigns to its first argument")
        return
    scramble(builder, name, arguments, by_reference=name.isupper())
    is_likely, spans_a_wave = hints_at(name, hints.SYNCHRONISES), hints_at(name, hints.SPANS_A_WAVE)
    if is_likely and spans_a_wave and reading == 0:
        builder.emit(ir.Barrier("sub_group_barrier", ir.Scope.WAVE, _ALL_MEMORY, site, scope=ir.Scope.WAVE))
    elif (reading == 0) == is_likely or (is_likely and spans_a_wave):
        builder.emit(ir.Barrier("barrier", ir.Scope.GROUP, _ALL_MEMORY, site))
    kernel.premises.append(f"`{name}` may or may not be a barrier, and touches no shared memory")
