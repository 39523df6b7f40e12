"""The instructions that change nothing but registers."""

from __future__ import annotations

import re

from lanelint.frontend.cuda import clusters
from lanelint.frontend.cuda.ptx.bits import BIT_INSTRUCTIONS, bit_result
from lanelint.frontend.cuda.ptx.operands import Handler, Ptx
from lanelint.frontend.cuda.ptx.syntax import Instruction, type_named
from lanelint.frontend.lowering.builder import apply, convert, select
from lanelint.model import ir
from lanelint.model.scalars import BOOL, POINTER, UINT, ULONG

PLAIN = {"add": "add", "sub": "sub", "mul.lo": "mul", "min": "min", "max": "max", "and": "and", "or": "or",
         "xor": "xor", "not": "not", "neg": "neg"}  # fmt: skip
_COMPUTING = """
    add addc sub subc mad madc mul mul24 mad24 sad div rem abs neg min max popc clz bfind fns brev bfe bfi bmsk szext
    dp2a dp4a testp copysign fma rcp sqrt rsqrt sin cos lg2 ex2 tanh set setp selp slct and or xor not cnot lop3 shf shl
    shr mov prmt cvt cvta isspacep createpolicy shfl vote
"""
_VIDEO = " ".join(
    f"v{name}{lanes}"
    for name in ("add", "sub", "avrg", "absdiff", "min", "max", "shl", "shr", "mad", "set")
    for lanes in ("", "2", "4")
)


def _declare(ptx: Ptx, instruction: Instruction) -> None:
    match = re.fullmatch(
        r"\.reg\s*\.(\w+)\s+(.*)", f"{instruction.opcode} {', '.join(instruction.operands)}", re.DOTALL
    )
    if not match or not (type_ := type_named(match[1])):
        ptx.refuse()
    for name, count in re.findall(r"(%?\w+)(?:<(\d{1,2})>)?", match[2]):
        for each in [f"{name}{at}" for at in range(int(count))] if count else [name]:
            ptx.declare(each, type_)


def _compute(ptx: Ptx, instruction: Instruction) -> None:
    words = instruction.operands
    if instruction.has("sync") or any("[" in each for each in words):
        ptx.refuse()
    if words and (result := _result(ptx, instruction)) is not None:
        ptx.put(words[0], result)
    elif words:
        ptx.put_unknown(words[0])


def _result(ptx: Ptx, instruction: Instruction) -> ir.Expr | None:
    """Of plain integer arithmetic; None for any other."""
    words, types, parts = instruction.operands, instruction.types, instruction.parts
    is_integer = types and not any(re.fullmatch(r"b?f\d+(x2)?", part) for part in parts)
    if not (is_integer or instruction.opcode == "mov.f32") or not ptx.is_register(words[0]) or "{" in "".join(words):
        return None
    type_, name = types[-1], ".".join(part for part in parts if not type_named(part))
    if name in BIT_INSTRUCTIONS:
        return bit_result(ptx, name, type_, words[1:])
    given = [ptx.get(each, BOOL if name == "selp" and at == 2 else type_) for at, each in enumerate(words[1:])]
    match name, given:
        case "mov", [only]:
            return only
        case _, [only] if name.startswith("cvta.to.shared"):
            return convert(clusters.to_shared(ptx.kernel, only), type_)
        case _, [only] if name.startswith("cvta") or name == "cvt":
            return convert(only, types[0])
        case "not" | "neg", [only]:
            return apply(name, only)
        case _, [left, right] if name in PLAIN:
            return apply(PLAIN[name], left, right)
        case "mad.lo", [left, right, addend]:
            return apply("add", apply("mul", left, right), addend)
        case "mul.hi", [left, right]:
            return apply("mul_hi", left, right)
        case "selp", [chosen, other, test]:
            return select(test, chosen, other)
        case "setp.eq" | "setp.ne" | "setp.lt" | "setp.le", [left, right]:
            return apply(name[-2:], left, right)
        case "setp.gt" | "setp.ge", [left, right]:
            return apply(f"l{name[-1]}", right, left)
    return None


def _map_address(ptx: Ptx, instruction: Instruction) -> None:
    result, address, rank = ptx.expect(3)
    clusters.ask(ptx.kernel)
    if instruction.spaces:
        ptx.put(result, clusters.shared_in(ptx.kernel, ptx.get(address, UINT), ptx.get(rank, UINT)))
    else:
        pointer = ptx.raw(address)
        pointer = pointer if pointer and pointer.type is POINTER else convert(ptx.get(address, ULONG), POINTER)
        ptx.put(result, clusters.pointer_in(ptx.kernel, pointer, ptx.get(rank, UINT)))


def _rank_of(ptx: Ptx, instruction: Instruction) -> None:
    result, address = ptx.expect(2)
    shared = ptx.get(address, UINT) if instruction.spaces else clusters.to_shared(ptx.kernel, ptx.get(address, ULONG))
    ptx.put(result, clusters.rank_in(convert(shared, UINT)))


OPCODES: dict[str, Handler] = {
    ".reg": _declare,
    f"{_COMPUTING} {_VIDEO}": _compute,
    "mapa": _map_address,
    "getctarank": _rank_of,
    "prefetch prefetchu nanosleep griddepcontrol setmaxnreg brkpt pmevent .pragma": lambda ptx, instruction: None,
}
