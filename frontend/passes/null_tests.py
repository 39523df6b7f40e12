"""Gives a flag to each pointer argument that a kernel compares with null, so that both ways are checked.

Only the comparisons see the flag. An access through a null pointer goes to the argument's buffer, like any other.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from lanelint.frontend.lowering.builder import apply, negate
from lanelint.model import ir, walk
from lanelint.model.scalars import BOOL, POINTER

_Targets = Callable[[ir.Expr], list[ir.MemoryObject]]


def allow_for_null(kernel: ir.Kernel, targets: _Targets) -> None:
    """`targets` gives the objects that a pointer may point into."""
    flags: dict[ir.MemoryObject, ir.Argument] = {}
    done: dict[int, tuple[ir.Expr, ir.Expr]] = {}  # by identity, since expressions share their parts

    def with_flags(test: ir.Apply, pointer: ir.Expr) -> ir.Expr:
        is_null = apply("eq", *test.operands)
        for memory in (each for each in targets(pointer) if _may_be_null(each)):
            flag = flags.setdefault(memory, ir.Argument(memory.name + ir.IS_NULL, BOOL))
            if pointer == ir.Address(memory):
                is_null = flag
            else:
                is_null = apply("or", is_null, apply("and", flag, apply("eq", pointer, ir.Address(memory))))
        return is_null if test.operation == "eq" else negate(is_null)

    def rewritten(value: ir.Expr) -> ir.Expr:
        if id(value) not in done:
            new = value
            if isinstance(value, ir.Offset):
                new = replace(value, pointer=rewritten(value.pointer), index=rewritten(value.index))
            elif (
                isinstance(value, ir.Apply) and (pointer := _tested(value)) and any(map(_may_be_null, targets(pointer)))
            ):
                new = with_flags(value, pointer)
            elif isinstance(value, ir.Apply):
                new = replace(value, operands=tuple(map(rewritten, value.operands)))
            done[id(value)] = value, new
        return done[id(value)][1]

    for statement in walk.statements(kernel.body):
        if not any(map(_tested, walk.subexpressions(*walk.inputs(statement)))):
            continue
        if isinstance(statement, ir.If):
            statement.condition = rewritten(statement.condition)
        elif isinstance(statement, ir.Assign):
            statement.value = rewritten(statement.value)
        elif isinstance(statement, ir.Store):
            statement.values = tuple(map(rewritten, statement.values))
        for access in walk.accesses(statement):
            access.pointer = rewritten(access.pointer)
    kernel.arguments += flags.values()


def _tested(value: ir.Expr) -> ir.Expr | None:
    """The pointer that it compares with null."""
    if not (isinstance(value, ir.Apply) and value.operation in ("eq", "ne")):
        return None
    others = [each for each in value.operands if not (isinstance(each, ir.Const) and each.value == 0)]
    if len(others) != 1:
        return None
    tested = others[0]
    while tested.type is not POINTER and isinstance(tested, ir.Apply) and tested.operation == "convert":
        tested = tested.operands[0]  # null is 0 in every type that it is cast to
    return tested if tested.type is POINTER else None


def _may_be_null(memory: ir.MemoryObject) -> bool:
    return memory.is_argument and memory.space is not ir.Space.LOCAL and not (memory.table or memory.is_image)
