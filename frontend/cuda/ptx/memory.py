"""Loads, stores, atomics and fences."""

from __future__ import annotations

import re
from dataclasses import replace

from lanelint.frontend.cuda import clusters
from lanelint.frontend.cuda.ptx.arithmetic import PLAIN
from lanelint.frontend.cuda.ptx.barriers import count_bytes
from lanelint.frontend.cuda.ptx.operands import Handler, Ptx
from lanelint.frontend.cuda.ptx.syntax import Instruction, items_of
from lanelint.frontend.lowering.builder import const, displace
from lanelint.model import ir
from lanelint.model.scalars import INT, UINT, Scalar

_ATOMICS = {"exch": "exchange", "cas": "compare_exchange", "inc": "increment", "dec": "decrement"} | PLAIN


def without_policy(instruction: Instruction, least: int) -> list[str]:
    """A cache hint's operand comes last, after at least so many others."""
    words = instruction.operands
    return words[:-1] if instruction.has("L2::cache_hint") and len(words) > least else words


def _scope(ptx: Ptx, instruction: Instruction) -> ir.Scope:
    if instruction.has("cluster"):
        return clusters.scope(ptx.kernel)
    return ir.Scope.GROUP if instruction.has("cta") else ir.Scope.DEVICE


def _type(ptx: Ptx, instruction: Instruction) -> Scalar:
    if not instruction.types:
        ptx.refuse()
    return instruction.types[-1]


def _access(ptx: Ptx, instruction: Instruction, mode: ir.Mode, address: str, count: int = 1) -> ir.Access:
    type_ = _type(ptx, instruction)
    pointer, scope = ptx.pointer(address, type_.size * count), _scope(ptx, instruction)
    return ir.Access(mode, pointer, type_, count, ptx.builder.site, instruction.has("volatile"), scope)


def _load(ptx: Ptx, instruction: Instruction) -> None:
    data, address, *_ = ptx.expect(2, 3)
    if instruction.has("relaxed", "acquire"):
        _atomic(ptx, instruction, "load", [data, address])
        return
    words = items_of(data)
    targets = tuple(ir.Var("", _type(ptx, instruction)) for _ in words)
    ptx.builder.emit(ir.Load(targets, _access(ptx, instruction, ir.Mode.READ, address, len(words))))
    for word, target in zip(words, targets, strict=True):
        ptx.put(word, target)


def _store(ptx: Ptx, instruction: Instruction) -> None:
    address, data, *_ = ptx.expect(2, 3)
    if instruction.has("relaxed", "release"):
        _atomic(ptx, instruction, "store", ["_", address, data])
        return
    values = tuple(ptx.get(each, _type(ptx, instruction)) for each in items_of(data))
    ptx.builder.emit(ir.Store(values, _access(ptx, instruction, ir.Mode.WRITE, address, len(values))))


def _update(ptx: Ptx, instruction: Instruction) -> None:
    operation = next((_ATOMICS[part] for part in instruction.parts if part in _ATOMICS), None)
    if operation is None or len(instruction.types) != 1:
        ptx.refuse()
    has_result = instruction.parts[0] == "atom"
    words = without_policy(instruction, 2 + has_result + instruction.has("cas"))
    _atomic(ptx, instruction, operation, words if has_result else ["_", *words])


def _atomic(ptx: Ptx, instruction: Instruction, operation: str, words: list[str]) -> None:
    """A vector is one atomic for each element."""
    if len(words) - 2 != {"load": 0, "compare_exchange": 2}.get(operation, 1):
        ptx.refuse()
    mode, type_ = ir.Mode.ATOMIC_READ if operation == "load" else ir.Mode.ATOMIC_WRITE, _type(ptx, instruction)
    releases, acquires = (instruction.has(order, "acq_rel") for order in ("release", "acquire"))
    count = next((int(part[1]) for part in instruction.parts if re.fullmatch(r"v[248]", part)), 1)
    destinations = ["_"] * count if words[0] == "_" else items_of(words[0])
    columns = [items_of(each) for each in words[2:]]
    if any(len(each) != count for each in (destinations, *columns)):
        ptx.refuse()
    first, olds = _access(ptx, instruction, mode, words[1]), [ir.Var("", type_) for _ in range(count)]
    for at, old in enumerate(olds):
        access = replace(first, pointer=displace(first.pointer, at * type_.size))
        operands = tuple(ptx.get(each[at], type_) for each in columns)
        ptx.builder.emit(ir.Atomic(old, operation, operands, access, releases, acquires))
    for destination, old in zip(destinations, olds, strict=True):
        ptx.put(destination, old)


def _signalled(ptx: Ptx, instruction: Instruction) -> None:
    """`st.async` and `red.async` are taken to land at once, and then to count their bytes on the barrier."""
    address, data, barrier = ptx.expect(3)
    plain = instruction._replace(operands=[address, data])
    (_store if instruction.parts[0] == "st" else _update)(ptx, plain)
    count_bytes(ptx, barrier, const(-_type(ptx, instruction).size * len(items_of(data)), INT), releases=True)
    ptx.prevent_proof("a proof cannot follow the asynchronous store")


def _fence(ptx: Ptx, instruction: Instruction) -> None:
    ptx.expect(0)
    scope = _scope(ptx, instruction)
    if instruction.has("mbarrier_init") or any("sync_restrict" in each for each in instruction.parts):
        ptx.prevent_proof("the fence", "orders only some accesses")
    releases, acquires = not instruction.has("acquire"), not instruction.has("release")
    ptx.builder.emit(
        ir.Fence(const(ir.LOCAL_FENCE | ir.GLOBAL_FENCE, UINT), scope, ptx.builder.site, releases, acquires)
    )


def fence_proxy(ptx: Ptx, proxy: ir.Proxy) -> None:
    ptx.builder.emit(ir.Fence(const(0, UINT), ir.Scope.ITEM, ptx.builder.site, False, False, proxy=proxy))


def _proxy_fence(ptx: Ptx, instruction: Instruction) -> None:
    if instruction.has("async", "async::generic") and not instruction.has("global"):
        fence_proxy(ptx, ir.Proxy.ASYNC)


OPCODES: dict[str, Handler] = {
    "ld ldu": _load,
    "st": _store,
    "atom red": _update,
    "st.async red.async": _signalled,
    "st.bulk": lambda ptx, instruction: ptx.refuse(),
    "fence membar": _fence,
    "fence.proxy membar.proxy": _proxy_fence,
}
