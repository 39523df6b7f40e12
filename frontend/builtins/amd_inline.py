"""Inline AMD assembly in a C kernel. Synchronisation and simple sums are lowered; other arithmetic is unknown."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from lanelint.frontend.builtins.amd import group_barrier, wait_for_counters
from lanelint.frontend.listings.expressions import evaluate
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import Builder, apply, const, convert
from lanelint.frontend.lowering.values import Operand, Place, Value, read, scalar, write
from lanelint.frontend.source.text import remembered
from lanelint.frontend.stubs.effects import unknown_value
from lanelint.model import ir
from lanelint.model.global_sync import RESOURCE_SHIFT
from lanelint.model.scalars import UINT, Scalar

_OPERAND = re.compile(r"[%$]\{?[a-z]?(\d+)(?::\w)?\}?")
_COMMENT = re.compile(r"(?:;|//).*")
_BLOCK_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_MNEMONIC = re.compile(r"^\s*(?:[sv]|ds|t?buffer|global|flat|scratch|image)_\w+(?![\w:])", re.IGNORECASE | re.MULTILINE)
_MOVE = re.compile(r"(?:s_mov_b32|s_movk_i32|v_mov_b32(?:_e32|_e64)?)\s+([^\s,]+)\s*,([^,:]+)")
_ARITHMETIC = re.compile(r"s_(add|sub|mul|and|or|lshl|lshr)_[biu]32\s+([^\s,]+)\s*,([^,]+),([^,]+)")
_SPLIT_BARRIER = re.compile(r"s_barrier_signal\s+-1\s+s_barrier_wait\s+-1")
_OFFSET = re.compile(r"offset\s*:\s*(\S+)")
_FENCE = re.compile(
    r"s_waitcnt(?!_depctr)\w*|s_wait_(?:load|store|ds)cnt\w*|buffer_(?:wbinvl1|gl[01]_inv|wbl2|inv)\w*|global_(?:inv|wb)"
)
_HINT = re.compile(
    r"s_(?:nop|sleep(?:_var)?|wakeup|setprio|[id]cache_inv|clause|delay_alu|wait_alu|waitcnt_depctr|inst_prefetch|"
    r"wait_(?:km|exp|sample|bvh)cnt|(?:inc|dec)perflevel|ttracedata(?:_imm)?)|v_nop|"
)
# Left out are those that set the execution mask, and those that pick a register at run time.
_COMPUTES = re.compile(
    r"v_(?!cmpx|movrel|swaprel|interp|illegal|dual)\w+|ds_(?:swizzle|b?permute)_b32|s_mem(?:real)?time|"
    r"s_(?:c?movk?|addc?|addk|subb?|mulk?|mul_hi|abs(?:diff)?|min|max|n?and|x?n?or|(?:and|or)n2|(?:and|or)_not1|not|"
    r"lshl(?:\d_add)?|lshr|ashr|bf[em]|brev|bcnt[01]|ff[01]|flbit|c[lt]z|sext|bitset[01]|cselect|cmpk?_\w\w|"
    r"bitcmp[01]|pack_[lh][lh]|getreg|getpc|wqm|quadmask)(?:_[biuf]\d+)+"
)
_TWO_RESULTS = re.compile(r"v_(?:swap|permlane\d+_swap|div_scale|mad_(?:co_)?[iu]64|\w+_co_|addc|subb)\w*")
_OLD_CARRY = re.compile(r"v_(?:add|sub|subrev)_[iu]32\w*")  # before gfx9 it has a fourth operand for that
_REGISTERS = re.compile(r"([sva])\[(\d{1,3})(?::(\d{1,3}))?\]")
_CONSTRAINT = re.compile(r'(?<=")([=+&]*)[vsa](?="\s*\()')
_CLOBBER = re.compile(r'"(?:m0|scc|vcc|exec|[sva]\d+)"(?=\s*[,)])')
_STATEMENT = re.compile(r'\b(?:asm|__asm|__asm__)\b(?:"(?:[^"\\\n]|\\.)*+"|[^;"])*+')


def is_amd_assembly(text: str) -> bool:
    return bool(_MNEMONIC.search(text))


@remembered
def with_nvidia_constraints(source: str) -> str:
    """AMD's register constraints and clobbers, respelt in place for a clang that is set up for NVIDIA."""

    def respelt(statement: re.Match[str]) -> str:
        text = _CONSTRAINT.sub(r"\1r", statement[0])
        return _CLOBBER.sub(lambda clobber: '"cc"'.ljust(len(clobber[0])), text)

    return _STATEMENT.sub(respelt, source) if "asm" in source else source


def lower_inline(
    builder: Builder, text: str, outputs: Sequence[Place], inputs: Sequence[Value], updated: Collection[int] = ()
) -> None:
    """`updated` are the outputs that are known to be inputs too, as with the constraint `+v`."""
    statement = _Statement(builder, outputs, inputs)
    text = _COMMENT.sub("", _BLOCK_COMMENT.sub(" ", _OPERAND.sub(r"%\1", text))).lower()
    for line in _SPLIT_BARRIER.sub("s_barrier", text).splitlines():
        statement.add(line.strip())
    statement.finish(updated)


class _Statement:
    def __init__(self, builder: Builder, outputs: Sequence[Place], inputs: Sequence[Value]) -> None:
        self._builder = builder
        self._outputs = outputs
        self._operands: list[Operand] = [*outputs, *inputs]
        self._changed: dict[int, Value] = {}

    def add(self, instruction: str) -> None:
        builder = self._builder
        mnemonic, _, rest = " ".join(instruction.split()).partition(" ")
        if (move := _MOVE.fullmatch(instruction)) and (value := self._known(move[2])):
            self._set(move[1], value)
        elif (
            (sum_ := _ARITHMETIC.fullmatch(instruction))
            and (left := self._known(sum_[3]))
            and (right := self._known(sum_[4]))
        ):
            self._set(sum_[2], apply({"lshl": "shl", "lshr": "shr"}.get(sum_[1], sum_[1]), left, right))
        elif mnemonic.startswith("ds_gws_"):
            self._global_sync(instruction)
        elif instruction == "s_barrier":
            group_barrier(builder)
        elif _FENCE.fullmatch(mnemonic):
            # The wait that must follow a global wave sync is part of it.
            if not (builder.body and isinstance(builder.body[-1], ir.GlobalSync)):
                wait_for_counters(builder, _emptied(mnemonic, rest), _loads_left(rest))
        elif _HINT.fullmatch(mnemonic):
            pass
        elif _COMPUTES.fullmatch(mnemonic):
            for word in _destinations(mnemonic, [each.strip() for each in rest.split(",")]):
                self._forget(word)
        else:
            builder.fail(f"the instruction `{mnemonic}` in inline assembly is not supported")

    def finish(self, updated: Collection[int]) -> None:
        """An output that no instruction names may be tied to an input or a register, so it is not known."""
        for position, place in enumerate(self._outputs):
            if position in self._changed:
                write(self._builder, place, self._changed[position])
            elif position not in updated:
                write(self._builder, place, unknown_value(self._builder, "", place.type))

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

    def _known(self, text: str) -> ir.Expr | None:
        word = text.strip()
        if (position := self._position(word)) is not None:
            if not _is_integer(self._operands[position]):
                return None
            return convert((self._changed.get(position) or read(self._builder, self._operands[position])).only, UINT)
        if (number := evaluate(word)) is not None:
            return const(number % (1 << UINT.bits), UINT)
        return self._builder.named_registers.get(word)

    def _value(self, text: str) -> ir.Expr:
        return self._known(text) or self._builder.fail(f"the value of `{text.strip()}` in inline assembly is not known")

    def _set(self, word: str, value: ir.Expr) -> None:
        position = self._position(word)
        if position is not None and _is_integer(self._operands[position]):
            number = scalar(self._builder.snapshot(value))
            self._changed[position] = cast(self._builder, number, self._operands[position].type)
        elif re.fullmatch(r"m0|[sv]\d+", word):
            self._builder.emit(ir.Assign(self._builder.named_registers.setdefault(word, ir.Var(word, UINT)), value))
        else:
            self._forget(word)

    def _forget(self, word: str) -> None:
        if (position := self._position(word)) is not None:
            self._changed[position] = unknown_value(self._builder, "", self._operands[position].type)
        elif run := _REGISTERS.fullmatch(word):
            for number in range(int(run[2]), int(run[3] or run[2]) + 1):
                self._forget(f"{run[1]}{number}")
        elif word == "m0" or word in self._builder.named_registers:
            self._set(word, unknown_value(self._builder, "", UINT).only)
        elif not re.fullmatch(r"[sva]\d+|vcc(?:_lo|_hi)?|null", word):
            self._builder.fail(f"setting `{word}` in inline assembly is not supported")


def _is_integer(operand: Operand) -> bool:
    return isinstance(operand.type, Scalar) and operand.type.is_integer and operand.type.size == UINT.size


def _emptied(mnemonic: str, operands: str) -> frozenset[str] | int:
    """The counters that the instruction waits to be zero, or its encoded operand."""
    number = evaluate(operands.rpartition(",")[2].strip())
    if mnemonic != "s_waitcnt":
        return frozenset(re.findall(r"[a-z]+cnt", mnemonic.removeprefix("s_waitcnt")) if number == 0 else ())
    return frozenset(re.findall(r"(\w+) ?\( ?0 ?\)", operands)) if number is None else number


def _loads_left(operands: str) -> int | None:
    """A count that is no plain number is taken for zero, which errs towards silence."""
    named = re.search(r"vmcnt ?\(([^()]*)", operands)
    return (evaluate(named[1]) or 0) if named else None


def _destinations(mnemonic: str, words: list[str]) -> list[str]:
    if mnemonic.startswith(("s_cmp", "s_bitcmp")):
        return []
    has_two = _TWO_RESULTS.fullmatch(mnemonic) or (_OLD_CARRY.fullmatch(mnemonic) and len(words) == 4)
    return words[: 2 if has_two else 1]
