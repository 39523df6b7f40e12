"""Finds where shifts and masks reverse the bits of a word, which OpenCL has no function for."""

from __future__ import annotations

from typing import NamedTuple

from lanelint.model import ir, walk
from lanelint.model.scalars import UINT

_WIDTH = 32
_REVERSED = tuple(reversed(range(_WIDTH)))


class _Bits(NamedTuple):
    """A word that is made of the bits of another."""

    source: ir.Var
    read_at: int  # the position of the statement that first read the source
    bits: tuple[int | None, ...]  # which of the source's is at each place, from the lowest; None for a zero


def mark_reversals(kernel: ir.Kernel) -> None:
    bodies = [kernel.body, *(body for each in walk.statements(kernel.body) for body in walk.bodies(each))]
    for body in bodies:
        if any(isinstance(each, ir.Assign) and _is_a_union(each.value) for each in body):
            _Body(body).rewrite()


def _is_a_union(value: ir.Expr) -> bool:
    return isinstance(value, ir.Apply) and value.operation == "or" and value.type is UINT


class _Body:
    def __init__(self, body: list[ir.Statement]) -> None:
        self._body = body
        self._held: dict[ir.Var, _Bits] = {}

    def rewrite(self) -> None:
        copies: list[tuple[int, ir.Assign]] = []
        for at, statement in enumerate(self._body):
            made = self._bits_of(statement.value, at) if isinstance(statement, ir.Assign) else None
            for each in walk.statements([statement]):
                for variable in walk.outputs(each):
                    self._held.pop(variable, None)
            if made and isinstance(statement, ir.Assign):
                self._held[statement.target] = made
                if made.bits == _REVERSED:
                    copies.append((made.read_at, copy := ir.Assign(ir.Var("", UINT), made.source)))
                    statement.value = ir.Apply("bit_reverse", (copy.target,), UINT)
        for at, copy in sorted(copies, key=lambda each: -each[0]):
            self._body.insert(at, copy)

    def _bits_of(self, value: ir.Expr, at: int) -> _Bits | None:
        if value.type is not UINT:
            return None
        match value:
            case ir.Var():
                return self._held.setdefault(value, _Bits(value, at, tuple(range(_WIDTH))))
            case ir.Apply("and" | "shl" | "shr" as operation, (inner, ir.Const(number))):
                word = self._bits_of(inner, at)
                return word and word._replace(bits=_moved(word.bits, operation, int(number)))
            case ir.Apply("or", (left, right)):
                first, second = self._bits_of(left, at), self._bits_of(right, at)
                return _union(first, second) if first and second else None
            case _:
                return None


def _moved(bits: tuple[int | None, ...], operation: str, number: int) -> tuple[int | None, ...]:
    if operation == "and":
        return tuple(each if number >> place & 1 else None for place, each in enumerate(bits))
    sources = (place - number if operation == "shl" else place + number for place in range(_WIDTH))
    return tuple(bits[each] if 0 <= each < _WIDTH else None for each in sources)


def _union(first: _Bits, second: _Bits) -> _Bits | None:
    pairs = list(zip(first.bits, second.bits, strict=True))
    if (first.source, first.read_at) != (second.source, second.read_at) or any(None not in each for each in pairs):
        return None
    return first._replace(bits=tuple(b if a is None else a for a, b in pairs))
