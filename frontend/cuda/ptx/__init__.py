"""Inline PTX. Memory, synchronisation and integer arithmetic are lowered; other arithmetic gives unknown values."""

from __future__ import annotations

from collections.abc import Sequence

from lanelint.frontend.cuda.ptx import arithmetic, barriers, copies, memory, tensor_cores, warps
from lanelint.frontend.cuda.ptx.operands import Handler, Ptx
from lanelint.frontend.cuda.ptx.syntax import Instruction, Mark, parse
from lanelint.frontend.lowering.builder import const, negate
from lanelint.frontend.lowering.control import repeated_stretch
from lanelint.model import ir, walk
from lanelint.model.scalars import BOOL

__all__ = ["Ptx", "lower_ptx"]

# By the first parts of an opcode. The longest match counts.
OPCODES: dict[str, Handler] = {
    name: handler
    for family in (arithmetic, memory, warps, barriers, copies, tensor_cores)
    for names, handler in family.OPCODES.items()
    for name in names.split()
}


def lower_ptx(ptx: Ptx, text: str) -> None:
    _Flow(ptx).run(parse(text, ptx.constant))
    ptx.store_outputs()


class _Flow:
    """A branch back makes a loop from its label on, and a branch forward leaves a block that ends at its label."""

    def __init__(self, ptx: Ptx) -> None:
        self._ptx = ptx
        self._builder = ptx.builder
        self._labels: dict[str, ir.Label] = {}  # that have been branched to or that start an open loop
        self._outer: set[ir.Label] = set()  # those that are branched to from outside the innermost loop

    def run(self, items: Sequence[Instruction | Mark]) -> None:
        self._sequence(items)
        if self._labels:
            self._ptx.refuse("bra")

    def _sequence(self, items: Sequence[Instruction | Mark]) -> None:
        start, at = len(self._builder.body), 0
        while at < len(items):
            item, at = items[at], at + 1
            if isinstance(item, Instruction):
                self._instruction(item)
                continue
            if label := self._labels.pop(item.name, None):
                body = self._builder.body[start:]
                if label not in walk.escapes(body) or label in self._outer:
                    self._ptx.refuse("bra")
                self._builder.body[start:] = [ir.Block(label, body)]
            if length := repeated_stretch(item.name, map(_jumps_of, items[at:])):
                self._loop(item, items[at : at + length])
                at += length

    def _loop(self, head: Mark, items: Sequence[Instruction | Mark]) -> None:
        builder, end, outer = self._builder, ir.Label(), self._outer
        self._outer = set(self._labels.values())
        again = self._labels[head.name] = ir.Label()
        self._ptx.is_conditional = True
        with builder.nested() as body:
            self._sequence(items)
        self._labels.pop(head.name, None)
        self._outer = outer
        builder.emit(ir.Loop(end, [ir.Block(again, [*body, ir.Break(end)])], builder.site))

    def _instruction(self, instruction: Instruction) -> None:
        ptx = self._ptx
        ptx.instruction = instruction
        holds = ptx.get(instruction.predicate, BOOL) if instruction.predicate else const(1, BOOL)
        with self._builder.when(negate(holds) if instruction.is_negated else holds):
            if target := _target(instruction):
                ptx.is_conditional = True
                self._builder.emit(ir.Break(self._labels.setdefault(target, ir.Label())))
                return
            parts = instruction.parts
            names = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
            handler = next((OPCODES[each] for each in names if each in OPCODES), None)
            if handler is None:
                ptx.refuse()
            handler(ptx, instruction)


def _target(item: Instruction | Mark) -> str:
    return item.operands[0] if isinstance(item, Instruction) and item.parts[0] == "bra" and item.operands else ""


def _jumps_of(item: Instruction | Mark) -> tuple[str, set[str]]:
    return item.name if isinstance(item, Mark) else "", {_target(item)} - {""}
