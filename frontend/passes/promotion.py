"""Moves private objects into variables where every use is at a known offset."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise

from lanelint.frontend.lowering.builder import bitcast
from lanelint.model import ir, walk
from lanelint.model.scalars import BOOL, Scalar


def promote_private_objects(kernel: ir.Kernel) -> None:
    slots: dict[ir.MemoryObject, dict[tuple[int, int], Scalar]] = defaultdict(dict)
    pinned: set[ir.MemoryObject] = set()
    for statement in walk.statements(kernel.body):
        others = walk.inputs(statement)
        if isinstance(statement, ir.Load | ir.Store) and isinstance(address := statement.access.pointer, ir.Address):
            others = others[1:]
            type_ = statement.access.type
            for at in _offsets(address, statement.access):
                known = slots[address.object].setdefault((at, at + type_.size), type_)
                if known is not type_ and BOOL in (known, type_):
                    pinned.add(address.object)
        pinned.update(each.object for each in walk.subexpressions(*others) if isinstance(each, ir.Address))

    variables: dict[tuple[ir.MemoryObject, int], ir.Var] = {}
    for memory, used in slots.items():
        if memory.space is ir.Space.PRIVATE and memory not in pinned and _are_apart(memory, sorted(used)):
            variables |= {(memory, at): ir.Var(memory.element_name(at), type_) for (at, _), type_ in used.items()}
    _rewrite(kernel.body, variables)
    promoted = {memory for memory, _ in variables}
    kernel.objects = [
        memory
        for memory in kernel.objects
        if memory.space is not ir.Space.PRIVATE or memory in pinned or (memory in slots and memory not in promoted)
    ]


def _offsets(address: ir.Address, access: ir.Access) -> range:
    return range(address.displacement, address.displacement + access.size, access.type.size)


def _are_apart(memory: ir.MemoryObject, ranges: list[tuple[int, int]]) -> bool:
    """Whether the byte ranges lie inside the object, and no two overlap."""
    fenced = [(0, 0), *ranges, (memory.size or 0, 0)]
    return all(before[1] <= after[0] for before, after in pairwise(fenced))


def _rewrite(body: list[ir.Statement], variables: dict[tuple[ir.MemoryObject, int], ir.Var]) -> None:
    result: list[ir.Statement] = []
    for statement in body:
        for nested in walk.bodies(statement):
            _rewrite(nested, variables)
        if not (
            isinstance(statement, ir.Load | ir.Store)
            and isinstance(address := statement.access.pointer, ir.Address)
            and (address.object, address.displacement) in variables
        ):
            result.append(statement)
            continue
        homes = [variables[address.object, at] for at in _offsets(address, statement.access)]
        pairs = (
            zip(statement.targets, homes, strict=True)
            if isinstance(statement, ir.Load)
            else zip(homes, statement.values, strict=True)
        )
        result += [ir.Assign(target, bitcast(value, target.type)) for target, value in pairs]
    body[:] = result
