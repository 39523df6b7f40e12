"""Inline PTX. Memory, synchronisation and integer arithmetic are lowered; other arithmetic gives unknown values."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NoReturn

from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import Builder, apply, bitcast, const, convert, displace, negate, select
from lanelint.frontend.lowering.c_types import VOID, Pointer
from lanelint.frontend.lowering.values import (
    InMemory,
    InRegisters,
    Operand,
    Place,
    Value,
    read,
    registers,
    scalar,
    write,
)
from lanelint.frontend.passes.pointers import SHARED_ADDRESS
from lanelint.model import ir
from lanelint.model.scalars import BOOL, DOUBLE, FLOAT, INT, LONG, POINTER, SIGNED, UINT, ULONG, UNSIGNED, Scalar

_SCOPES = {"cta": ir.Scope.GROUP}
_PLAIN = {"add": "add", "sub": "sub", "mul.lo": "mul", "min": "min", "max": "max", "and": "and", "or": "or",
          "xor": "xor", "not": "not", "neg": "neg"}  # fmt: skip
_ATOMICS = {"exch": "exchange", "cas": "compare_exchange", "inc": "increment", "dec": "decrement"} | _PLAIN
_CALLS = {
    r"(bar|barrier)(\.cta)?\.sync(\.aligned)?/1": "__lane_bar_all",
    r"(bar|barrier)(\.cta)?\.sync(\.aligned)?/2": "__lane_bar_sync",
    r"(bar|barrier)(\.cta)?\.arrive(\.aligned)?/2": "__lane_bar_arrive",
    r"bar\.warp\.sync/1": "__syncwarp",
    r"(membar|fence(\.sc|\.acq_rel)?)\.cta/0": "__threadfence_block",
    r"(membar|fence(\.sc|\.acq_rel)?)\.(gl|gpu|sys)/0": "__threadfence",
    r"cp\.async\.commit_group/0": "__pipeline_commit",
    r"cp\.async\.wait_group/1": "__pipeline_wait_prior",
    r"cp\.async\.wait_all/0": "__lane_finish_copies",
    r"trap/0": "__trap",
}
# These give their first operand a value.
_FUNCTIONS = {
    r"vote\.sync\.(any|all|ballot)\.\w+/3": r"__lane_ptx_\1",
    r"(?:bar|barrier)(?:\.cta)?\.red\.(popc|and|or)(?:\.aligned)?\.\w+/3": r"__lane_ptx_bar_\1",
    r"activemask\.b32/1": "__activemask",
}
_SHUFFLE = re.compile(r"shfl\.sync\.(up|down|bfly|idx)\.b32/5")
_HINTS = ("prefetch", "prefetchu", "nanosleep", "griddepcontrol", "setmaxnreg", "brkpt", "pmevent", ".pragma")
_WARP_WIDE = ("mma", "movmatrix")
_SPECIAL = {"tid": ir.Ask.LOCAL_ID, "ntid": ir.Ask.LOCAL_SIZE, "ctaid": ir.Ask.GROUP_ID, "nctaid": ir.Ask.NUM_GROUPS}
# The opcodes that are known to change nothing but registers.
_ARITHMETIC = re.compile(
    r"(?:add|sub|mad)c?|mul|(?:mul|mad)24|sad|div|rem|abs|neg|min|max|popc|clz|bfind|fns|brev|bf[ei]|bmsk|szext|"
    r"dp[24]a|testp|copysign|fma|rcp|r?sqrt|sin|cos|lg2|ex2|tanh|setp?|selp|slct|and|x?or|c?not|lop3|sh[flr]|mov|prmt|"
    r"cvta?|isspacep|createpolicy|shfl|vote|v(?:add|sub|avrg|absdiff|min|max|sh[lr]|mad|set)[24]?"
)
_INSTRUCTION = re.compile(r"(?:@(!?)(\S+)\s+)?([\w.:]+)\s*(.*)", re.DOTALL)
_OPERAND = re.compile(r"\{[^}]*\}|\[[^\]]*\]|[^,\s][^,]*")
_NUMBER = re.compile(r"-?(?:0[xX][0-9a-fA-F]+|\d+)(?=U?$)")


def _type_named(word: str) -> Scalar | None:
    if match := re.fullmatch(r"([bus])(8|16|32|64)", word):
        return (SIGNED if match[1] == "s" else UNSIGNED)[int(match[2]) // 8]
    if re.fullmatch(r"b?f16(x2)?", word):
        return UINT if word.endswith("x2") else UNSIGNED[2]
    return {"pred": BOOL, "f32": FLOAT, "f64": DOUBLE}.get(word)


class Ptx:
    """One `asm` statement. `call` inlines a function of the prelude."""

    def __init__(
        self,
        builder: Builder,
        outputs: Sequence[Place],
        inputs: Sequence[Value],
        call: Callable[[str, list[Operand]], Value],
    ) -> None:
        self._builder = builder
        self._call = call
        self._places = {f"${at}": place for at, place in enumerate(outputs)}
        self._inputs = {f"${at}": value for at, value in enumerate(inputs, len(outputs))}
        self._unwritten = {word: place for word, place in self._places.items() if not isinstance(place, InRegisters)}
        self._is_predicated = False
        self._name = ""
        self._parts: list[str] = []

    def run(self, text: str) -> None:
        text = re.sub(r"\$\{(\d+)(?::\w)?\}", r"$\1", text).replace("$(", "{").replace("$)", "}")
        text = re.sub(r"//[^\n]*|/\*.*?\*/", " ", text, flags=re.DOTALL)
        for piece in text.split(";"):
            if not (instruction := piece.lstrip("{} \t\r\n").rstrip()):
                continue
            match = _INSTRUCTION.fullmatch(instruction)
            self._name = match[3] if match else instruction.split()[0]
            if not match or self._name.endswith(":"):
                self._refuse()
            self._parts = self._name.split(".")
            self._is_predicated = bool(match[2])
            holds = self._get(match[2], BOOL) if match[2] else const(1, BOOL)
            with self._builder.when(negate(holds) if match[1] else holds):
                self._instruction([each.strip() for each in _OPERAND.findall(match[4])])
        # The compiler stores every output, whether or not an instruction gave it a value.
        for place in self._unwritten.values():
            write(self._builder, place, read(self._builder, place))

    def _refuse(self) -> NoReturn:
        self._builder.fail(f"the instruction `{self._name}` in inline assembly is not supported")

    def _instruction(self, words: list[str]) -> None:
        opcode, signature = self._parts[0], f"{self._name}/{len(words)}"
        types = [type_ for part in self._parts[1:] if (type_ := _type_named(part))]
        if self._name.startswith(".reg"):
            self._declare(f"{self._name} {', '.join(words)}")
        elif name := _look_up(_CALLS, signature):
            self._call(name, [scalar(self._get(each, UINT)) for each in words])
        elif shuffle := _SHUFFLE.fullmatch(signature):
            self._shuffle(shuffle[1], words)
        elif name := _look_up(_FUNCTIONS, signature):
            self._put(words[0], self._call(name, [scalar(self._get(each, UINT)) for each in words[1:]]).only)
        elif opcode in ("ld", "ldu", "st") and types and len(words) >= 2 and "async" not in self._parts:
            self._move(types[-1], *(words[:2] if opcode == "st" else words[1::-1]))
        elif opcode in ("atom", "red") and len(types) == 1 and len(words) >= 2 + (opcode == "atom"):
            self._atomic(types[0], self._without_policy(words if opcode == "atom" else ["_", *words]))
        elif re.fullmatch(r"cp\.async\.c[ag]\.shared.*/[3-5]", signature):
            self._copy(*self._without_policy(words)[:4])
        elif opcode in ("ldmatrix", "stmatrix") and "m8n8" in self._parts and len(words) == 2:
            self._matrix(*(words if opcode == "stmatrix" else words[::-1]))
        elif opcode in _WARP_WIDE and words:
            self._call("__lane_meet", [scalar(const(-1, ULONG))])
            self._unknown(words[0])
        elif opcode in _HINTS or self._name in _HINTS:
            pass
        elif not self._only_computes(words):
            self._refuse()
        elif words and (result := self._computed(types, words)) is not None:
            self._put(words[0], result)
        elif words:
            self._unknown(words[0])

    def _without_policy(self, words: list[str]) -> list[str]:
        """A cache hint's operand comes last. After a copy's three, a single one is that operand."""
        has_policy = "L2::cache_hint" in self._parts and len(words) > 3 + ("cas" in self._parts)
        return words[:-1] if has_policy else words

    def _shuffle(self, mode: str, words: list[str]) -> None:
        """A second destination is told whether the source lane was in range."""
        destination, _, predicate = (each.strip() for each in words[0].partition("|"))
        operands: list[Operand] = [scalar(self._builder.snapshot(self._get(each, UINT))) for each in words[1:]]
        self._put(destination, self._call(f"__lane_ptx_shuffle_{mode}", operands).only)
        if predicate:
            self._put(predicate, self._call(f"__lane_ptx_in_range_{mode}", operands[1:3]).only)

    def _only_computes(self, words: list[str]) -> bool:
        is_arithmetic = _ARITHMETIC.fullmatch(self._parts[0]) and "sync" not in self._parts
        return bool(is_arithmetic) and not any("[" in each for each in words)

    def _declare(self, text: str) -> None:
        match = re.fullmatch(r"\.reg\s*\.(\w+)\s+(.*)", text)
        if not match or not (type_ := _type_named(match[1])):
            self._refuse()
        for name, count in re.findall(r"(%?\w+)(?:<(\d{1,2})>)?", match[2]):
            for each in [f"{name}{at}" for at in range(int(count))] if count else [name]:
                self._places[each] = InRegisters(type_, (ir.Var("", type_),))

    def _raw(self, word: str) -> ir.Expr | None:
        """None if the operand is of a kind that is not modelled."""
        if operand := self._places.get(word) or self._inputs.get(word):
            parts = read(self._builder, operand).parts
            return parts[0] if len(parts) == 1 else None
        if number := _NUMBER.match(word):
            base = 16 if "x" in word.lower() else 8 if re.fullmatch(r"-?0[0-7]+", number[0]) else 10
            return const(LONG.wrap(int(number[0], base)), LONG)
        if word == "WARP_SZ":
            return ir.Query(ir.Ask.WAVE_SIZE)
        if word.startswith("!"):
            return negate(self._get(word[1:].strip(), BOOL))
        if (special := re.fullmatch(r"%+(\w+)\.([xyz])", word)) and special[1] in _SPECIAL:
            return ir.Query(_SPECIAL[special[1]], "xyz".index(special[2]))
        if lane := re.fullmatch(r"%+(laneid|warpid|lanemask_(?:lt|le|gt|ge|eq))", word):
            return self._call(f"__lane_{lane[1]}", []).only
        return None

    def _get(self, word: str, type_: Scalar) -> ir.Expr:
        if (value := self._raw(word)) is None:
            self._builder.emit(ir.Opaque((value := ir.Var("", type_),), "asm", self._builder.site))
        return _as(value, type_)

    def _put(self, word: str, value: ir.Expr) -> None:
        if word == "_":
            return
        place = self._places.get(word)
        if place is None or not isinstance(place.type, Scalar | Pointer):
            self._refuse()
        value = _as(value, place.type) if isinstance(place.type, Scalar) else value
        self._write(word, cast(self._builder, scalar(value), place.type))

    def _write(self, word: str, value: Value) -> None:
        write(self._builder, self._places[word], value)
        if not self._is_predicated:
            self._unwritten.pop(word, None)

    def _unknown(self, destination: str) -> None:
        for word in re.findall(r"[$%]?\w+", destination):
            if place := self._places.get(word):
                result = registers(self._builder, place.type)
                self._builder.emit(ir.Opaque(result.variables, "asm", self._builder.site))
                self._write(word, read(self._builder, result))
            self._inputs.pop(word, None)  # an input that is overwritten is unknown from here on

    def _computed(self, types: list[Scalar], words: list[str]) -> ir.Expr | None:
        """The result of plain integer arithmetic; None for any other."""
        is_integer = types and not any(re.fullmatch(r"b?f\d+(x2)?", part) for part in self._parts)
        if not (is_integer or self._name == "mov.f32") or words[0] not in self._places or "{" in "".join(words):
            return None
        type_, name = types[-1], ".".join(part for part in self._parts if not _type_named(part))
        given = [self._get(each, BOOL if name == "selp" and at == 2 else type_) for at, each in enumerate(words[1:])]
        match name, given:
            case "mov", [only]:
                return only
            case _, [only] if name.startswith("cvta") or name == "cvt":
                return convert(only, types[0])
            case "not" | "neg", [only]:
                return apply(name, only)
            case _, [left, right] if name in _PLAIN:
                return apply(_PLAIN[name], left, right)
            case "mad.lo", [left, right, addend]:
                return apply("add", apply("mul", left, right), addend)
            case "shl" | "shr", [left, ir.Const() as by] if by.value < type_.bits:
                return apply(name, left, by)
            case "selp", [chosen, other, test]:
                return select(test, chosen, other)
            case "setp.eq" | "setp.ne" | "setp.lt" | "setp.le", [left, right]:
                return apply(name[-2:], left, right)
            case "setp.gt" | "setp.ge", [left, right]:
                return apply(f"l{name[-1]}", right, left)
        return None

    def _pointer(self, word: str, alignment: int, *, is_shared: bool | None = None) -> ir.Expr:
        match = re.fullmatch(r"\[\s*([^\s+\]]+)\s*(?:\+\s*(\S+?)\s*)?\]", word)
        base = match and self._raw(match[1])
        distance = match and (self._raw(match[2]) if match[2] else const(0, LONG))
        if not base or not isinstance(distance, ir.Const):
            self._refuse()
        is_shared = any(part.startswith("shared") for part in self._parts) if is_shared is None else is_shared
        if base.type is not POINTER and is_shared:
            unit = const(min(alignment, 4), UINT)
            address = ir.Apply(SHARED_ADDRESS, (convert(base, UINT), unit), POINTER)
            base = self._builder.snapshot(address)
        return displace(convert(base, POINTER), int(distance.value))

    def _access(self, mode: ir.Mode, address: str, type_: Scalar, count: int = 1) -> ir.Access:
        if "cluster" in self._parts:  # which blocks share a cluster is not modelled
            self._refuse()
        scope = next((_SCOPES[part] for part in self._parts if part in _SCOPES), ir.Scope.DEVICE)
        pointer = self._pointer(address, type_.size * count)
        return ir.Access(mode, pointer, type_, count, self._builder.site, "volatile" in self._parts, scope)

    def _move(self, type_: Scalar, address: str, data: str) -> None:
        words, stores = _items(data), self._parts[0] == "st"
        if not {"relaxed", "acquire", "release"}.isdisjoint(self._parts):
            if len(words) > 1:
                self._refuse()
            self._atomic(
                type_, ["_", address, words[0]] if stores else [words[0], address], "store" if stores else "load"
            )
        elif stores:
            values = tuple(self._get(each, type_) for each in words)
            self._builder.emit(ir.Store(values, self._access(ir.Mode.WRITE, address, type_, len(words))))
        else:
            targets = tuple(ir.Var("", type_) for _ in words)
            self._builder.emit(ir.Load(targets, self._access(ir.Mode.READ, address, type_, len(words))))
            for word, target in zip(words, targets, strict=True):
                self._put(word, target)

    def _atomic(self, type_: Scalar, words: list[str], operation: str | None = None) -> None:
        operation = operation or next((_ATOMICS[part] for part in self._parts if part in _ATOMICS), None)
        if operation is None or len(words) - 2 != {"load": 0, "compare_exchange": 2}.get(operation, 1):
            self._refuse()
        mode = ir.Mode.ATOMIC_READ if operation == "load" else ir.Mode.ATOMIC_WRITE
        releases, acquires = (not {order, "acq_rel"}.isdisjoint(self._parts) for order in ("release", "acquire"))
        # A vector is one atomic for each element.
        count = next((int(part[1]) for part in self._parts if re.fullmatch(r"v[248]", part)), 1)
        destinations = ["_"] * count if words[0] == "_" else _items(words[0])
        columns = [_items(each) for each in words[2:]]
        if any(len(each) != count for each in (destinations, *columns)):
            self._refuse()
        first, olds = self._access(mode, words[1], type_), [ir.Var("", type_) for _ in range(count)]
        for at, old in enumerate(olds):
            access = replace(first, pointer=displace(first.pointer, at * type_.size))
            operands = tuple(self._get(each[at], type_) for each in columns)
            self._builder.emit(ir.Atomic(old, operation, operands, access, releases, acquires))
        for destination, old in zip(destinations, olds, strict=True):
            self._put(destination, old)

    def _copy(self, destination: str, source: str, size: str, available: str = "") -> None:
        """A fourth operand says how much of the source is read, or as a predicate that none is. The rest is zeros."""
        length = has_source = self._get(size, ULONG)
        given = self._raw(available) if available else None
        if given is not None and given.type is BOOL:
            has_source = select(given, const(0, ULONG), length)
        elif available:
            has_source = self._get(available, ULONG)
        pointers = self._pointer(destination, 4), self._pointer(source, 4, is_shared=False)
        arguments: list[Operand] = [Value(Pointer(VOID), (each,)) for each in pointers]
        self._call("__pipeline_memcpy_async", [*arguments, scalar(length), scalar(apply("sub", length, has_source))])

    def _matrix(self, address: str, data: str) -> None:
        """Each of the first lanes names one row of 16 bytes, which is put down to that lane."""
        words, builder = _items(data), self._builder
        self._call("__lane_meet", [scalar(const(-1, ULONG))])
        lane = convert(self._call("__lane_laneid", []).only, INT)
        row = builder.shared(self._pointer(address, 16))
        with builder.when(apply("lt", lane, const(8 * len(words), INT))):
            for at in range(4):
                place = InMemory(UINT, displace(row, 4 * at), builder.site)
                if self._parts[0] == "stmatrix":
                    write(builder, place, scalar(self._get("", UINT)))
                else:
                    read(builder, place)
        if self._parts[0] == "ldmatrix":
            self._unknown(data)


def _look_up(table: dict[str, str], signature: str) -> str | None:
    matches = ((re.fullmatch(pattern, signature), name) for pattern, name in table.items())
    return next((match.expand(name) for match, name in matches if match), None)


def _items(vector: str) -> list[str]:
    return [each.strip() for each in vector.strip("{}").split(",")]


def _as(value: ir.Expr, type_: Scalar) -> ir.Expr:
    """A register holds bits, whatever type an instruction takes them for."""
    if value.type.is_float == type_.is_float or type_ is BOOL:
        return convert(value, type_)
    if value.type.is_float:
        return convert(bitcast(value, UNSIGNED[value.type.size]), type_)
    return bitcast(convert(value, UNSIGNED[type_.size]), type_)
