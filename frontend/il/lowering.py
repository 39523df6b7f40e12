"""Lowers a compute shader to the IR.

A shared register is a buffer with one element for each lane of each SIMD. Each instruction on it is atomic, so only an
update that takes several is made of plain accesses.
"""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanelint.frontend import limits
from lanelint.frontend.il.arithmetic import OPERATIONS, UNMODELLED, compared
from lanelint.frontend.il.syntax import Instruction, Operand, operand
from lanelint.frontend.lowering.builder import Builder, apply, const, convert, displace, negate, offset, truth
from lanelint.frontend.lowering.c_types import Array, Vector
from lanelint.frontend.passes import finish
from lanelint.frontend.passes.polling import make_atomic
from lanelint.model import ir, walk
from lanelint.model.launch import triple
from lanelint.model.scalars import BOOL, FLOAT, UINT

_COMPONENTS, _VECTOR = "xyzw", Vector(UINT, 4)
_LINEAR = ir.Query(ir.Ask.LINEAR_ID)
_ATOMICS = {"iadd": "add", "iand": "and", "ior": "or", "ixor": "xor", "umin": "min", "umax": "max"}
_IDS = {"vtidingrp": ir.Ask.LOCAL_ID, "vabstid": ir.Ask.GLOBAL_ID, "vthreadgrpid": ir.Ask.GROUP_ID}
_CONDITIONAL = re.compile(r"(if|break|continue|ret)(?:_logical(n?z)|c|(nz))")
_ENDS = ("end", "endmain", "endif", "else", "endloop", "endfunc")
_INDEX = re.compile(r"(?:([a-z][^+]*)\+?)?(\d{0,9})")


class Device(NamedTuple):
    simds: int  # over which the groups are dealt
    wave_size: int


def lower_shader(name: str, code: Sequence[Instruction], device: Device) -> ir.Kernel:
    kernel = ir.Kernel(name, code[0].site.span, [], [], [], language="il")
    lowering = _Lowering(kernel, code, device)
    lowering.run()
    kernel.body, kernel.objects = lowering.builder.body, lowering.builder.objects
    statements = list(walk.statements(finish(kernel).body))
    moves = (each for each in statements if isinstance(each, ir.Load | ir.Store))
    make_atomic(
        kernel,
        {each for each in moves if any(o.is_per_unit for o in each.access.objects) and not each.access.is_update},
    )
    if any(each.is_per_unit for each in kernel.objects):
        kernel.premises.append(
            "groups go to the SIMDs in turn" if device.simds > 1 else "any two waves may share a SIMD"
        )
    return kernel


class _Lowering:
    def __init__(self, kernel: ir.Kernel, code: Sequence[Instruction], device: Device) -> None:
        self.builder = Builder(code[0].site)
        self._kernel, self._code, self._device = kernel, code, device
        self._instruction = code[0]
        self._registers: dict[tuple[int, int], ir.Var] = {}
        self._literals: dict[int, list[ir.Expr]] = {}
        self._objects: dict[str, ir.MemoryObject] = {}
        self._slot_words, self._is_absolute = 0, False
        self._loops: list[tuple[ir.Label, ir.Label]] = []  # the end of each, and of its trip
        self._returns: list[ir.Label] = []
        self._depth = 0

    def run(self) -> None:
        if not self._code[0].opcode.startswith("il_cs"):
            raise self._code[0].error("only compute shaders, which start with `il_cs_2_0`, are read")
        self._function(iter(self._code[1:]), ("end", "endmain", "func", ""))
        if not self._kernel.required_local_size:
            raise self._code[0].error("the shader has no `dcl_num_thread_per_group`")

    def _function(self, code: Iterator[Instruction], ends: Sequence[str]) -> None:
        self._returns.append(ir.Label())
        body, _ = self._body(code, ends)
        label = self._returns.pop()
        self.builder.body += [ir.Block(label, body)] if label in walk.escapes(body) else body

    def _body(self, code: Iterator[Instruction], ends: Sequence[str]) -> tuple[list[ir.Statement], str]:
        """Also gives the opcode that ended it."""
        opener, self._depth = self._instruction, self._depth + 1
        if self._depth > limits.NESTING:
            raise opener.error(f"the code is past the limit of {limits.NESTING} on nesting")
        with self.builder.nested() as body:
            end = next((each.opcode for each in code if each.opcode in ends or self._statement(each, code)), "")
        if end not in ends:
            raise opener.error(f"this has no `{ends[0]}`")
        self._depth -= 1
        return body, end

    def _statement(self, instruction: Instruction, code: Iterator[Instruction]) -> bool:
        """Never true, so that the search for a body's end goes on."""
        self._instruction, self.builder.site, opcode = instruction, instruction.site, instruction.opcode
        if opcode in _ENDS:
            raise instruction.error(f"`{opcode}` does not end the block that is open here")
        if conditional := _CONDITIONAL.fullmatch(opcode):
            self._branch(conditional[1], self._condition(conditional[2] or conditional[3]), code)
        elif opcode in ("break", "continue", "ret", "ret_dyn"):
            self._branch(opcode.removesuffix("_dyn"), const(1, BOOL), code)
        elif opcode == "whileloop":
            self._loops.append((ir.Label(), ir.Label()))
            body, _ = self._body(code, ("endloop",))
            end, trip = self._loops.pop()
            self.builder.emit(
                ir.Loop(end, [ir.Block(trip, body)] if trip in walk.escapes(body) else body, instruction.site)
            )
        elif opcode == "call":
            starts = [
                at
                for at, each in enumerate(self._code)
                if each.opcode == "func" and each.operands == instruction.operands
            ]
            if not starts:
                raise instruction.error("there is no such function")
            self._function(iter(self._code[starts[0] + 1 :]), ("endfunc",))
        elif opcode.startswith("dcl"):
            self._declare(instruction)
        elif opcode.startswith("fence"):
            self._fence(opcode)
        elif opcode.startswith(("lds_write_vec", "lds_read_vec")):
            self._share(instruction)
        else:
            self._compute(instruction)
        return False

    def _operands(self, count: int) -> list[Operand]:
        instruction = self._instruction
        if len(instruction.operands) != count:
            raise instruction.error(f"`{instruction.opcode}` takes {count} operands")
        return [operand(each, instruction) for each in instruction.operands]

    def _condition(self, kind: str | None) -> ir.Expr:
        if kind:
            holds = truth(self._read(self._operands(1)[0], 0))
            return negate(holds) if kind == "z" else holds
        if (relation := self._instruction.options.get("relop")) not in ("eq", "ne", "lt", "le", "gt", "ge"):
            raise self._instruction.error("this needs a `_relop`")
        left, right = (self._read(each, 0) for each in self._operands(2))
        return compared(relation, left, right, FLOAT)

    def _branch(self, kind: str, condition: ir.Expr, code: Iterator[Instruction]) -> None:
        site = self.builder.site
        if kind == "if":
            then, end = self._body(code, ("endif", "else"))
            self.builder.branch(condition, then, self._body(code, ("endif",))[0] if end == "else" else [], site)
        elif kind == "ret" or self._loops:
            label = self._returns[-1] if kind == "ret" else self._loops[-1][kind == "continue"]
            self.builder.branch(condition, [ir.Break(label)], [], site)
        else:
            raise self._instruction.error("there is no loop here to leave")

    def _declare(self, instruction: Instruction) -> None:
        opcode, words = instruction.opcode, instruction.operands
        try:
            if opcode == "dcl_num_thread_per_group":
                self._kernel.required_local_size = triple([max(int(each), 1) for each in words])
            elif opcode == "dcl_lds_size_per_thread":
                self._slot_words = int(words[0])
            elif opcode.startswith("dcl_lds_sharing_mode"):
                self._is_absolute = "abs" in "".join((opcode, *words))
            elif opcode == "dcl_literal":
                self._literals[operand(words[0], instruction).number] = [_literal(words[at]) for at in range(1, 5)]
        except (ValueError, IndexError, OverflowError):
            raise instruction.error(f"the operands of `{opcode}` cannot be read") from None

    def _fence(self, opcode: str) -> None:
        """That a fence without `_threads` makes threads wait is not confirmed, so no error rests on either reading."""
        flags, site = const(ir.LOCAL_FENCE | ir.GLOBAL_FENCE, UINT), self.builder.site
        if "_threads" in opcode or self._depth == 1 + len(self._loops):
            self.builder.emit(ir.Barrier(opcode, ir.Scope.GROUP, flags, site))
        else:
            self.builder.emit(ir.Fence(flags, ir.Scope.GROUP, site))
        if opcode != "fence_threads_lds":
            self._kernel.gaps.append(ir.Gap(f"what `{opcode}`", site.span, "orders is not confirmed"))

    def _object(self, name: str, type_: Array, space: ir.Space) -> ir.MemoryObject:
        if name not in self._objects:
            self._objects[name] = self.builder.allocate(name, type_, space)
        return self._objects[name]

    def _lane(self) -> ir.Expr:
        return apply("rem", convert(_LINEAR, UINT), const(self._device.wave_size, UINT))

    def _group(self) -> ir.Expr:
        return convert(ir.Query(ir.Ask.GROUP_ID), UINT)

    def _share(self, instruction: Instruction) -> None:
        """A thread writes its own slot, and reads any by its number and an offset in words."""
        target, source = self._operands(2)
        threads = math.prod(self._kernel.required_local_size or (0,))
        if not (threads and self._slot_words > 0):
            raise instruction.error("`dcl_num_thread_per_group` and `dcl_lds_size_per_thread` must come first")
        slots = ir.Address(self._object("lds", Array(Array(UINT, self._slot_words), threads), ir.Space.LOCAL))
        mode, pitch = instruction.options.get("sharingmode"), UINT.size * self._slot_words
        if instruction.opcode.startswith("lds_write"):
            if not (start := instruction.options.get("loffset", "0")).isdecimal():
                raise instruction.error("the offset is no number")
            slot = self._lane() if (mode == "abs" if mode else self._is_absolute) else _LINEAR
            for at in _written(target):
                self._store(
                    displace(offset(slots, slot, pitch), UINT.size * (int(start[:9]) + at)), self._read(source, at)
                )
            return
        start_of_read = offset(offset(slots, self._read(source, 0), pitch), self._read(source, 1), UINT.size)
        values = {at: self._load(displace(start_of_read, UINT.size * at)) for at in _written(target)}
        for at, value in values.items():
            self._write(target, at, self._unknown() if "neighborexch" in instruction.opcode else value)

    def _compute(self, instruction: Instruction) -> None:
        opcode = re.sub("_(ieee|sat|[xd][248])", "", instruction.opcode)
        operation = OPERATIONS.get((opcode, len(instruction.operands) - 1))
        if not (instruction.operands and (operation or opcode in UNMODELLED or opcode.startswith(("sample", "load")))):
            raise instruction.error(f"the instruction `{instruction.opcode}` is not supported with these operands")
        target, *sources = self._operands(len(instruction.operands))
        is_exact = operation and opcode == instruction.opcode.removesuffix("_ieee") and not target.modifiers
        results: dict[int, ir.Expr] = {}
        for at in _written(target):
            own = [
                each for each in sources if each.file == "sr" and each[:3] == target[:3] and _swizzled(each, at) == at
            ]
            if own:
                self._update(opcode, target, at, [self._read(each, at) for each in sources if each is not own[0]])
                continue
            values = [self._read(each, at) for each in sources]
            results[at] = self.builder.snapshot(operation(*values)) if operation and is_exact else self._unknown()
        for at, value in results.items():
            self._write(target, at, value)

    def _update(self, opcode: str, target: Operand, at: int, others: list[ir.Expr]) -> None:
        operation = _ATOMICS.get(opcode, "exchange")
        access = ir.Access(ir.Mode.ATOMIC_WRITE, self._address(target, at), UINT, 1, self.builder.site)
        self.builder.emit(ir.Atomic(None, operation, (others[0] if opcode in _ATOMICS else self._unknown(),), access))

    def _unknown(self) -> ir.Var:
        self.builder.emit(ir.Opaque((result := ir.Var("", UINT),), "", self.builder.site))
        return result

    def _load(self, pointer: ir.Expr) -> ir.Var:
        self.builder.emit(
            ir.Load((result := ir.Var("", UINT),), ir.Access(ir.Mode.READ, pointer, UINT, 1, self.builder.site, True))
        )
        return result

    def _store(self, pointer: ir.Expr, value: ir.Expr) -> None:
        self.builder.emit(ir.Store((value,), ir.Access(ir.Mode.WRITE, pointer, UINT, 1, self.builder.site, True)))

    def _address(self, place: Operand, at: int) -> ir.Expr:
        name, (simds, lanes) = f"{place.file}{place.number}", self._device
        if place.file == "sr":
            memory = self._object(name, Array(Array(_VECTOR, lanes), simds), ir.Space.GLOBAL)
            memory.is_per_unit = True
            index = apply(
                "add", apply("mul", apply("rem", self._group(), const(simds, UINT)), const(lanes, UINT)), self._lane()
            )
        elif place.file in ("g", "cb") and (match := _INDEX.fullmatch(place.subscript)) and place.subscript:
            memory = self._object(
                "g" if place.file == "g" else name,
                Array(_VECTOR, None),
                ir.Space.GLOBAL if place.file == "g" else ir.Space.CONSTANT,
            )
            memory.is_argument, index = True, const(int(match[2] or 0), UINT)
            if match[1]:
                index = apply("add", self._read(operand(match[1], self._instruction), 0), index)
        else:
            raise self._instruction.error(f"the register `{place.file}` is not supported here")
        return displace(offset(ir.Address(memory), index, 4 * UINT.size), UINT.size * at)

    def _register(self, number: int, at: int) -> ir.Var:
        return self._registers.setdefault((number, at), ir.Var(f"r{number}.{_COMPONENTS[at]}", UINT))

    def _write(self, target: Operand, at: int, value: ir.Expr) -> None:
        if target.components[at : at + 1].isdecimal():
            value = _literal(f"{target.components[at]}.0")
        if target.file == "r":
            self.builder.emit(ir.Assign(self._register(target.number, at), value))
        else:
            self._store(self._address(target, at), value)

    def _read(self, source: Operand, position: int) -> ir.Expr:
        at = _swizzled(source, position)
        value = _literal(f"{at}.0") if isinstance(at, str) else self._component(source, at)
        if not source.modifiers:
            return value
        negated = re.fullmatch(r"_neg\(([xyzw]*)\)", source.modifiers)
        if negated and _COMPONENTS[position] not in negated[1]:
            return value
        return apply("neg", value) if negated and self._instruction.opcode[0] in "iu" else self._unknown()

    def _component(self, source: Operand, at: int) -> ir.Expr:
        file, size = source.file, const(math.prod(self._kernel.required_local_size or (1,)), UINT)
        if file == "r":
            return self._register(source.number, at)
        if file == "l" and source.number in self._literals:
            return self._literals[source.number][at]
        if file in _IDS:
            return convert(ir.Query(_IDS[file], at), UINT) if at < 3 else const(0, UINT)
        if file in ("vtid", "vtidingrpflat"):
            return convert(_LINEAR, UINT)
        if file in ("vtgroupid", "vthreadgrpidflat"):
            return self._group()
        if file in ("vatid", "vabstidflat"):
            return apply("add", apply("mul", self._group(), size), convert(_LINEAR, UINT))
        if file == "cb" and source.subscript.isdecimal():
            argument = ir.Argument(f"cb{source.number}_{source.subscript}_{_COMPONENTS[at]}", UINT)
            self._kernel.arguments += [argument] * (argument not in self._kernel.arguments)
            return argument
        return self._load(self._address(source, at))


def _literal(text: str) -> ir.Expr:
    if re.fullmatch(r"-?(0x[0-9a-f]+|\d+)", text):
        return const(int(text, 16 if "x" in text else 10) % (1 << UINT.bits), UINT)
    return const(struct.unpack("<I", struct.pack("<f", float(text.removesuffix("f"))))[0], UINT)


def _written(target: Operand) -> list[int]:
    mask = target.components or _COMPONENTS
    return [at for at, name in enumerate(_COMPONENTS) if name in mask or mask[at : at + 1].isdecimal()]


def _swizzled(source: Operand, position: int) -> int | str:
    """A component, or the digit that stands in for one. A short swizzle repeats its last."""
    swizzle = source.components or _COMPONENTS
    name = swizzle[min(position, len(swizzle) - 1)]
    return name if name.isdecimal() else _COMPONENTS.index(name) if name != "_" else position
