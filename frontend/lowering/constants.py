"""Runs lowered code whose inputs are all constant, such as the initialiser of a `constexpr` pointer to a function."""

from __future__ import annotations

from typing import assert_never

from lanelint.frontend.lowering.builder import apply, offset, select
from lanelint.model import ir

_MOST_STEPS = 20_000


class _NotConstant(Exception):
    pass


def constant_result(effects: list[ir.Statement], result: ir.Expr) -> ir.Const | None:
    """What `result` is after `effects`; None if they read anything unknown or touch more than private memory."""
    run = _Run()
    try:
        value = None if run.execute(effects) else run.value(result)
    except _NotConstant:
        return None
    return value if isinstance(value, ir.Const) else None


class _Run:
    def __init__(self) -> None:
        self._held: dict[ir.Var | ir.Address, ir.Expr] = {}
        self._steps = 0

    def value(self, expression: ir.Expr) -> ir.Expr:
        match expression:
            case ir.Var():
                expression = self._held.get(expression, expression)
            case ir.Offset(pointer, index, scale):
                expression = offset(self.value(pointer), self.value(index), scale)
            case ir.Apply("select", operands):
                expression = select(*map(self.value, operands))
            case ir.Apply(operation, operands, type_):
                expression = apply(operation, *map(self.value, operands), type=type_)
            case ir.Const() | ir.Address() | ir.Argument() | ir.Query():
                pass
            case _:
                assert_never(expression)
        if not isinstance(expression, ir.Const | ir.Address):
            raise _NotConstant
        return expression

    def _cells(self, access: ir.Access) -> list[ir.Address]:
        start = self.value(access.pointer)
        if not isinstance(start, ir.Address) or start.object.space is not ir.Space.PRIVATE:
            raise _NotConstant
        return [ir.Address(start.object, start.displacement + at * access.type.size) for at in range(access.count)]

    def execute(self, body: list[ir.Statement]) -> ir.Label | None:
        """The label that it breaks to, if any."""
        for statement in body:
            if (label := self._step(statement)) is not None:
                return label
        return None

    def _step(self, statement: ir.Statement) -> ir.Label | None:
        self._steps += 1
        match statement:
            case _ if self._steps > _MOST_STEPS:
                raise _NotConstant
            case ir.Assign(target, value):
                self._held[target] = self.value(value)
            case ir.Store(values, access):
                self._held.update(zip(self._cells(access), map(self.value, values), strict=True))
            case ir.Load(targets, access):
                for target, cell in zip(targets, self._cells(access), strict=True):
                    if cell not in self._held or self._held[cell].type is not target.type:
                        raise _NotConstant
                    self._held[target] = self._held[cell]
            case ir.If(condition, then, otherwise):
                return self.execute(otherwise if self.value(condition) == ir.Const(0, condition.type) else then)
            case ir.Block(label, body) | ir.Loop(label, body):
                while (left := self.execute(body)) is None and isinstance(statement, ir.Loop):
                    self._step(ir.Block(label, []))  # so that an empty loop counts too
                return None if left is label else left
            case ir.Break(label):
                return label
            case _:  # any other statement may have an effect
                raise _NotConstant
        return None
