"""Compiles expressions to closures over a cohort's registers."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import itemgetter
from typing import TypeAlias, assert_never

from lanelint.model import ir
from lanelint.model.operations import meaning
from lanelint.model.scalars import LONG, Values
from lanelint.runtime.flow import Flow
from lanelint.runtime.lanes import Registers

Evaluator: TypeAlias = Callable[[Registers], Values]


def compile_expression(expression: ir.Expr, flow: Flow) -> Evaluator:
    match expression:
        case ir.Var() | ir.Argument() | ir.Query():
            return itemgetter(flow.slot(expression))
        case ir.Const() | ir.Address():
            constant = _constant(expression)
            return lambda registers: constant
        case ir.Offset(pointer, index, scale):
            return compile_expression(ir.Apply("add", (pointer, _scaled(index, scale)), LONG), flow)
        case ir.Apply() if id(expression) in flow.fixed:
            outcome = expression.type.of(flow.fixed[id(expression)])
            return lambda registers: outcome
        case ir.Apply():
            return _application(expression, flow)
    assert_never(expression)


def _constant(expression: ir.Const | ir.Address) -> Values:
    number = expression.value if isinstance(expression, ir.Const) else expression.object.base + expression.displacement
    return expression.type.of(number)


def _scaled(index: ir.Expr, scale: int) -> ir.Expr:
    if isinstance(index, ir.Const):
        return ir.Const(int(index.value) * scale, LONG)
    wide = index if index.type is LONG else ir.Apply("convert", (index,), LONG)
    return wide if scale == 1 else ir.Apply("mul", (wide, ir.Const(scale, LONG)), LONG)


def _application(expression: ir.Apply, flow: Flow) -> Evaluator:
    function = meaning(expression.operation, expression.type)
    operands = [compile_expression(operand, flow) for operand in expression.operands]
    first, last = operands[0], operands[-1]
    if expression.operation == "convert":
        dtype = expression.type.dtype
        return first if expression.operands[0].type.dtype == dtype else lambda registers: first(registers).astype(dtype)
    if len(operands) == 1:
        return lambda registers: function(first(registers))
    if len(operands) == 3:
        middle = operands[1]
        return lambda registers: function(first(registers), middle(registers), last(registers))
    if isinstance(expression.operands[1], ir.Const):
        constant = _constant(expression.operands[1])
        if expression.operation == "div" and expression.type.kind == "signed" and constant > 0:
            return _division_by(constant, first)
        return lambda registers: function(first(registers), constant)
    return lambda registers: function(first(registers), last(registers))


def _division_by(divisor: Values, dividend: Evaluator) -> Evaluator:
    """C rounds toward zero, so a negative number is first raised by all but one of the divisor."""
    sign_bit, nearly = divisor.dtype.type(8 * divisor.itemsize - 1), divisor - 1

    def divide(registers: Registers) -> Values:
        value = dividend(registers)
        return (value + (value >> sign_bit & nearly)) // divisor

    return divide


def compile_cell(pointer: ir.Expr, memory: ir.MemoryObject, flow: Flow) -> Evaluator:
    """The position that `pointer` has in `memory`, counted in grains."""
    terms, root = [], pointer
    while isinstance(root, ir.Offset):
        terms.append(_scaled(root.index, root.scale // memory.grain))
        root = root.pointer
    if isinstance(root, ir.Address):
        if root.displacement or not terms:
            terms.append(ir.Const(root.displacement // memory.grain, LONG))
    else:
        distance = ir.Apply("sub", (root, ir.Const(memory.base, LONG)), LONG)
        terms.append(ir.Apply("shr", (distance, ir.Const(memory.grain.bit_length() - 1, LONG)), LONG))
    return compile_expression(reduce(lambda total, term: ir.Apply("add", (total, term), LONG), terms[::-1]), flow)
