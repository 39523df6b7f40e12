"""Carries taints beside values, through expressions and registers."""

from __future__ import annotations

from functools import reduce

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Values
from lanelint.runtime.flow import Flow
from lanelint.runtime.interpreter.evaluation import compile_expression
from lanelint.runtime.lanes import Registers

_CLEAN = ir.Const, ir.Address, ir.Argument, ir.Query


def set_taint(registers: Registers, slot: int, taint: Values | None) -> None:
    if taint is None:
        registers.pop(-slot, None)
    else:
        registers[-slot] = taint


def taint_of(expression: ir.Expr, flow: Flow, registers: Registers) -> Values | None:
    """Nonzero where the value is undefined; None if it is nowhere."""
    if isinstance(expression, ir.Var):
        return registers.get(-flow.slots[expression])
    if isinstance(expression, ir.Offset):
        return either(taint_of(expression.pointer, flow, registers), taint_of(expression.index, flow, registers))
    if isinstance(expression, _CLEAN):
        return None
    taints = [taint_of(operand, flow, registers) for operand in expression.operands]
    result = reduce(either, taints)
    if result is None:
        return None
    if expression.operation == "select":
        condition = compile_expression(expression.operands[0], flow)(registers)
        chosen, other = (0 if each is None else each for each in taints[1:])
        return either(taints[0], np.where(condition, chosen, other))
    if expression.operation in ("and", "mul") or (expression.operation == "or" and expression.type.kind == "bool"):
        # A clean operand can decide the result alone, as in `inside && tile[i]` or `0 * tile[i]`.
        for operand, taint in zip(expression.operands, taints, strict=True):
            decides = compile_expression(operand, flow)(registers) == (expression.operation == "or")
            result = np.where(decides if taint is None else decides & (taint == 0), 0, result)
    return result


def either(left: Values | None, right: Values | None) -> Values | None:
    return right if left is None else left if right is None else np.maximum(left, right)
