"""The registers, numbers and addresses that the instructions of one `asm` statement name."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NoReturn, TypeAlias

from lanelint.frontend.cuda import clusters
from lanelint.frontend.cuda.ptx.syntax import Instruction
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import Builder, bitcast, const, convert, displace, negate, offset
from lanelint.frontend.lowering.c_types import Pointer
from lanelint.frontend.lowering.values import InRegisters, Operand, Place, Value, read, registers, scalar, write
from lanelint.model import ir
from lanelint.model.scalars import BOOL, LONG, POINTER, UNSIGNED, Scalar

_IDS = {"tid": ir.Ask.LOCAL_ID, "ntid": ir.Ask.LOCAL_SIZE, "ctaid": ir.Ask.GROUP_ID, "nctaid": ir.Ask.NUM_GROUPS}
_NUMBER = re.compile(r"-?(?:0[xX][0-9a-fA-F]+|\d+)(?=U?$)")
_ADDRESS = re.compile(r"\[\s*([^\s+,\]]+)\s*(?:\+\s*([^\s,\]]+)\s*)?(?:,.*)?\]", re.DOTALL)


class Ptx:
    """`call` inlines a function of the prelude."""

    def __init__(
        self,
        builder: Builder,
        kernel: ir.Kernel,
        outputs: Sequence[Place],
        inputs: Sequence[Value],
        call: Callable[[str, list[Operand]], Value],
    ) -> None:
        self.builder = builder
        self.kernel = kernel
        self.instruction = Instruction("", [])
        self.is_conditional = False  # whether a branch may have gone around what follows
        self._call = call
        self._places = {f"${at}": place for at, place in enumerate(outputs)}
        self._inputs = {f"${at}": value for at, value in enumerate(inputs, len(outputs))}
        self._unwritten = {word: place for word, place in self._places.items() if not isinstance(place, InRegisters)}

    def refuse(self, opcode: str = "") -> NoReturn:
        self.builder.fail(f"the instruction `{opcode or self.instruction.opcode}` in inline assembly is not supported")

    def expect(self, least: int, most: int | None = None) -> list[str]:
        """The operands, if there are as many as the instruction takes."""
        if not least <= len(self.instruction.operands) <= (most or least):
            self.refuse()
        return self.instruction.operands

    def prevent_proof(self, subject: str, rest: str = "") -> None:
        self.kernel.gaps.append(ir.Gap(subject, self.builder.site.span, rest))

    def call(self, name: str, *arguments: ir.Expr | Value) -> Value:
        return self._call(name, [each if isinstance(each, Value) else scalar(each) for each in arguments])

    def store_outputs(self) -> None:
        """The compiler stores every output, whether or not an instruction gave it a value."""
        for place in self._unwritten.values():
            write(self.builder, place, read(self.builder, place))

    def declare(self, name: str, type_: Scalar) -> None:
        self._places[name] = InRegisters(type_, (ir.Var("", type_),))

    def is_register(self, word: str) -> bool:
        return word in self._places

    def constant(self, word: str) -> int | None:
        value = self.raw(word)
        return int(value.value) if isinstance(value, ir.Const) else None

    def raw(self, word: str) -> ir.Expr | None:
        """None if the operand is of a kind that is not modelled."""
        if operand := self._places.get(word) or self._inputs.get(word):
            parts = read(self.builder, operand).parts
            return parts[0] if len(parts) == 1 else None
        if number := _NUMBER.match(word):
            base = 16 if "x" in word.lower() else 8 if re.fullmatch(r"-?0[0-7]+", number[0]) else 10
            return const(LONG.wrap(int(number[0], base)), LONG)
        if word == "WARP_SZ":
            return ir.Query(ir.Ask.WAVE_SIZE)
        if word.startswith("!"):
            return negate(self.get(word[1:].strip(), BOOL))
        if lane := re.fullmatch(r"%+(laneid|warpid|lanemask_(?:lt|le|gt|ge|eq))", word):
            return self.call(f"__lane_{lane[1]}").only
        if not (special := re.fullmatch(r"%+(\w+)(?:\.([xyz]))?", word)):
            return None
        axis = "xyz".index(special[2] or "x")
        if special[1] in _IDS and special[2]:
            return ir.Query(_IDS[special[1]], axis)
        return clusters.special_register(self.kernel, special[1], axis)

    def get(self, word: str, type_: Scalar) -> ir.Expr:
        if (value := self.raw(word)) is None:
            self.builder.emit(ir.Opaque((value := ir.Var("", type_),), "asm", self.builder.site))
        return _as(value, type_)

    def put(self, word: str, value: ir.Expr) -> None:
        if word == "_":
            return
        place = self._places.get(word)
        if place is None or not isinstance(place.type, Scalar | Pointer):
            self.refuse()
        value = _as(value, place.type) if isinstance(place.type, Scalar) else value
        self._write(word, cast(self.builder, scalar(value), place.type))

    def _write(self, word: str, value: Value) -> None:
        write(self.builder, self._places[word], value)
        if not (self.instruction.predicate or self.is_conditional):
            self._unwritten.pop(word, None)

    def put_unknown(self, destination: str) -> None:
        words = re.findall(r"[$%]?\w+", destination)
        results = {word: registers(self.builder, self._places[word].type) for word in words if word in self._places}
        if results:
            variables = tuple(variable for each in results.values() for variable in each.variables)
            self.builder.emit(ir.Opaque(variables, "asm", self.builder.site))
        for word, result in results.items():
            self._write(word, read(self.builder, result))
        for word in words:
            self._inputs.pop(word, None)  # an input that is overwritten is unknown from here on

    def pointer(self, word: str, alignment: int, space: str | None = None) -> ir.Expr:
        """Of an operand in brackets. By default it is in the space that the instruction names."""
        match = _ADDRESS.fullmatch(word)
        base = match and self.raw(match[1])
        distance = match and (self.raw(match[2]) if match[2] else const(0, LONG))
        if not base or not distance or not distance.type.is_integer:
            self.refuse()
        space = "".join(self.instruction.spaces[-1:]) if space is None else space
        if base.type is not POINTER and space.startswith("shared"):
            base = clusters.from_shared(self.builder, self.kernel, base, alignment, is_own=space != "shared::cluster")
        if isinstance(distance, ir.Const):
            return displace(convert(base, POINTER), int(distance.value))
        return offset(convert(base, POINTER), distance, 1)


Handler: TypeAlias = Callable[[Ptx, Instruction], None]


def _as(value: ir.Expr, type_: Scalar) -> ir.Expr:
    """A register holds bits, whatever type an instruction takes them for."""
    if value.type.is_float == type_.is_float or type_ is BOOL:
        return convert(value, type_)
    if value.type.is_float:
        return convert(bitcast(value, UNSIGNED[value.type.size]), type_)
    return bitcast(convert(value, UNSIGNED[type_.size]), type_)
