"""Inline AMD assembly in a C kernel: global wave sync, barriers, waits, and the moves that set them up."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lanelint.frontend.amdgcn.expressions import evaluate
from lanelint.frontend.builder import Builder, apply, const, convert
from lanelint.frontend.opencl.builtins.amd import ALL_MEMORY, group_barrier
from lanelint.frontend.source import remembered
from lanelint.model import ir
from lanelint.model.global_sync import RESOURCE_SHIFT
from lanelint.model.scalars import UINT

_OPERAND = re.compile(r"[%$]\{?[a-z]?(\d+)(?::\w)?\}?")
_COMMENT = re.compile(r"(?:;|//).*|/\*.*?\*/")
_SYNCHRONIZES = re.compile(r"\b(?:ds_gws_\w+|s_barrier|s_waitcnt)\b|\bs_mov\w+\s+m0\b", re.IGNORECASE)
_MOVE = re.compile(r"(?:s_mov_b32|s_movk_i32|v_mov_b32(?:_e32|_e64)?)\s+([^\s,]+)\s*,([^,]+)")
_ARITHMETIC = re.compile(r"s_(add|sub|mul|and|or|lshl|lshr)_[biu]32\s+([^\s,]+)\s*,([^,]+),([^,]+)")
_OFFSET = re.compile(r"offset\s*:\s*(\S+)")
_FENCE = re.compile(r"s_waitcnt\w*\b.*|buffer_(?:wbinvl1|gl[01]_inv|wbl2|inv)\w*\b.*")
_IDLE = re.compile(r"(?:s_nop|s_sleep|s_setprio|s_dcache_inv)\b.*|")
_CONSTRAINT = re.compile(r'(?<=")([=+&]*)[vsa](?="\s*\()')
_CLOBBER = re.compile(r'"(?:m0|scc|vcc|exec|[sv]\d+)"(?=\s*[,)])')
_STATEMENT = re.compile(r'\b(?:asm|__asm|__asm__)\b(?:"(?:[^"\\\n]|\\.)*+"|[^;"])*+')


def synchronizes(text: str) -> bool:
    """Whether an `asm` statement is AMD's, and matters."""
    return bool(_SYNCHRONIZES.search(text))


@remembered
def with_nvidia_constraints(source: str) -> str:
    """AMD's register constraints and clobbers, respelt in place for a clang that is set up for NVIDIA."""

    def respelt(statement: re.Match[str]) -> str:
        text = _CONSTRAINT.sub(r"\1r", statement[0])
        return _CLOBBER.sub(lambda clobber: '"cc"'.ljust(len(clobber[0])), text)

    return _STATEMENT.sub(respelt, source) if "asm" in source else source


def lower_inline(builder: Builder, text: str, operands: Sequence[ir.Expr]) -> dict[int, ir.Expr]:
    """Gives the new values of the operands that the text changes."""
    statement = _Statement(builder, operands)
    for line in _OPERAND.sub(r"%\1", text).lower().splitlines():
        statement.add(_COMMENT.sub("", line).strip())
    return statement.changed


class _Statement:
    def __init__(self, builder: Builder, operands: Sequence[ir.Expr]) -> None:
        self.changed: dict[int, ir.Expr] = {}
        self._builder = builder
        self._operands = operands

    def add(self, instruction: str) -> None:
        builder = self._builder
        if move := _MOVE.fullmatch(instruction):
            self._set(move[1], self._value(move[2]))
        elif sum_ := _ARITHMETIC.fullmatch(instruction):
            operation = {"lshl": "shl", "lshr": "shr"}.get(sum_[1], sum_[1])
            self._set(sum_[2], apply(operation, self._value(sum_[3]), self._value(sum_[4])))
        elif instruction.startswith("ds_gws_"):
            self._global_sync(instruction)
        elif instruction == "s_barrier":
            group_barrier(builder)
        elif _FENCE.fullmatch(instruction):
            # The wait that must follow a global wave sync is part of it.
            if not (builder.body and isinstance(builder.body[-1], ir.GlobalSync)):
                builder.emit(ir.Fence(ALL_MEMORY, ir.Scope.DEVICE, builder.site))
        elif not _IDLE.fullmatch(instruction):
            builder.fail(f"the instruction `{instruction.split()[0]}` in inline assembly is not supported")

    def _global_sync(self, instruction: str) -> None:
        mnemonic, *rest = instruction.replace(",", " ").split()
        operation, count = mnemonic.removeprefix("ds_gws_"), const(0, UINT)
        is_counted = operation in ("init", "barrier")
        if not (rest if is_counted else operation.startswith("sema_")):
            self._builder.fail(f"`{instruction}` in inline assembly is not a valid instruction")
        base = apply("shr", self._builder.named_registers.get("m0", count), const(RESOURCE_SHIFT, UINT))
        offset = _OFFSET.search(instruction)
        resource = apply("add", base, self._value(offset[1] if offset else "0"))
        operands = (operation, self._value(rest[0])) if is_counted else ("semaphore", count)
        self._builder.emit(ir.GlobalSync(*operands, resource, self._builder.site))

    def _position(self, word: str) -> int | None:
        return int(word[1:]) if re.fullmatch(r"%\d{1,2}", word) and int(word[1:]) < len(self._operands) else None

    def _value(self, text: str) -> ir.Expr:
        word = text.strip()
        if (position := self._position(word)) is not None:
            return self.changed.get(position) or convert(self._operands[position], UINT)
        if (number := evaluate(word)) is not None:
            return const(number % (1 << UINT.bits), UINT)
        if word not in self._builder.named_registers:
            self._builder.fail(f"the value of `{word}` in inline assembly is not known")
        return self._builder.named_registers[word]

    def _set(self, word: str, value: ir.Expr) -> None:
        if (position := self._position(word)) is not None:
            self.changed[position] = self._builder.snapshot(value)
        elif re.fullmatch(r"m0|[sv]\d+", word):
            self._builder.emit(ir.Assign(self._builder.named_registers.setdefault(word, ir.Var(word, UINT)), value))
        else:
            self._builder.fail(f"setting `{word}` in inline assembly is not supported")
