"""Gives a flag to each pointer argument that a kernel compares with null, so that both ways are checked.

Only the comparisons see the flag. An access through a null pointer goes to the argument's buffer, like any other.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from lanelint.frontend.lowering.builder import apply, negate
from lanelint.model import ir, walk
from lanelint.model.dataflow import reachable
from lanelint.model.scalars import BOOL, POINTER

_Targets = Callable[[ir.Expr], list[ir.MemoryObject]]


def allow_for_null(kernel: ir.Kernel, targets: _Targets) -> None:
    """`targets` gives the objects that a pointer may point into."""
    flags: dict[ir.MemoryObject, ir.Argument] = {}
    done: dict[int, tuple[ir.Expr, ir.Expr]] = {}  # by identity, since expressions share their parts
    statements = list(walk.statements(kernel.body))
    copies = _copies_of_pointers(statements)

    def with_flags(test: ir.Apply, pointer: ir.Expr) -> ir.Expr:
        is_null = apply("eq", *test.operands)
        same = pointer if pointer.type is POINTER else ir.Apply("convert", (pointer,), POINTER)
        for memory in (each for each in targets(pointer) if _may_be_null(each)):
            flag = flags.setdefault(memory, ir.Argument(memory.name + ir.IS_NULL, BOOL))
            if pointer == ir.Address(memory):
                is_null = flag
            else:
                is_null = apply("or", is_null, apply("and", flag, apply("eq", same, ir.Address(memory))))
        return is_null if test.operation in ("eq", "le") else negate(is_null)

    def tested(value: ir.Expr) -> ir.Expr | None:
        operand = _compared_with_zero(value)
        is_copy = isinstance(operand, ir.Var) and operand in copies
        return operand if operand and (operand.type is POINTER or is_copy) else None

    def rewritten(value: ir.Expr) -> ir.Expr:
        if id(value) not in done:
            new = value
            if isinstance(value, ir.Offset):
                new = replace(value, pointer=rewritten(value.pointer), index=rewritten(value.index))
            elif (
                isinstance(value, ir.Apply) and (pointer := tested(value)) and any(map(_may_be_null, targets(pointer)))
            ):
                new = with_flags(value, pointer)
            elif isinstance(value, ir.Apply):
                new = replace(value, operands=tuple(map(rewritten, value.operands)))
            done[id(value)] = value, new
        return done[id(value)][1]

    for statement in statements:
        if not any(map(tested, walk.subexpressions(*walk.inputs(statement)))):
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


def _copies_of_pointers(statements: list[ir.Statement]) -> set[ir.Var]:
    """The integer variables that may hold a whole pointer."""
    takers: dict[ir.Var | None, list[ir.Var]] = defaultdict(list)  # None stands for any pointer
    for each in statements:
        if isinstance(each, ir.Assign) and each.target.type.is_integer and each.target.type.size == POINTER.size:
            for source in _sources(each.value):
                takers[source].append(each.target)
    return set(reachable(takers[None], lambda each: takers.get(each, ())))


def _sources(value: ir.Expr) -> Iterator[ir.Var | None]:
    """The integer variables that it hands on unchanged, and None for a pointer."""
    value = _uncast(value)
    if value.type is POINTER:
        yield None
    elif isinstance(value, ir.Var):
        yield value
    elif isinstance(value, ir.Apply) and value.operation == "select":
        for each in value.operands[1:]:
            yield from _sources(each)


def _uncast(value: ir.Expr) -> ir.Expr:
    """Null is 0 in every type that it is cast to."""
    while value.type is not POINTER and isinstance(value, ir.Apply) and value.operation == "convert":
        value = value.operands[0]
    return value


def _compared_with_zero(value: ir.Expr) -> ir.Expr | None:
    """The `x` of `x == 0`, `x != 0`, `x > 0` or `x <= 0`."""
    match value:
        case ir.Apply("eq" | "ne" | "lt", (ir.Const(0), other)) | ir.Apply("eq" | "ne" | "le", (other, ir.Const(0))):
            return _uncast(other)
        case _:
            return None


def _may_be_null(memory: ir.MemoryObject) -> bool:
    return memory.is_argument and memory.space is not ir.Space.LOCAL and not (memory.table or memory.is_image)
