"""Gives each pointer that is loaded from the caller's memory a buffer of its own.

All the buffers of one table are regions of one object, so far apart that no index leads from one to the next.
"""

from __future__ import annotations

from lanelint.frontend.lowering.builder import apply, convert, displace, offset
from lanelint.model import ir, walk
from lanelint.model.scalars import LONG, POINTER, UCHAR


def follow_tables(kernel: ir.Kernel) -> bool:
    """Pointers must be resolved, and must be so again if it gives True."""
    statements = list(walk.statements(kernel.body))
    rewritten = {memory for each in statements for memory in _given_pointers(each)}
    loads = {
        each: each.access.objects[0]
        for each in statements
        if isinstance(each, ir.Load) and each.access.type is POINTER and _reads_a_table(each.access, rewritten)
    }
    if not loads or not any(access.is_wild for each in statements for access in walk.accesses(each)):
        return False
    regions = {table: _regions_of(table, kernel) for table in dict.fromkeys(loads.values())}
    for body in [kernel.body, *(nested for each in statements for nested in walk.bodies(each))]:
        for load in [each for each in body if isinstance(each, ir.Load) and each in loads]:
            at = body.index(load)
            body[at : at + 1] = _with_regions(load, regions[loads[load]])
    return True


def _given_pointers(statement: ir.Statement) -> tuple[ir.MemoryObject, ...]:
    """The objects in which it may put a pointer."""
    if isinstance(statement, ir.Opaque) and statement.unread:
        return statement.unread.objects
    stores = (each for each in walk.accesses(statement) if each.mode.writes and each.type.size == POINTER.size)
    return tuple(memory for each in stores if not each.type.is_float for memory in each.objects)


def _reads_a_table(access: ir.Access, rewritten: set[ir.MemoryObject]) -> bool:
    if access.is_wild or len(access.objects) != 1:
        return False
    table = access.objects[0]
    return table.is_argument and table.space is not ir.Space.LOCAL and table not in rewritten and not table.table


def _regions_of(table: ir.MemoryObject, kernel: ir.Kernel) -> ir.MemoryObject:
    number = 1 + max(each.number for each in kernel.objects)
    regions = ir.MemoryObject(number, f"*{table.name}", ir.Space.GLOBAL, table.span, (ir.Leaf(0, UCHAR, ""),), 1, None)
    regions.is_argument, regions.table = True, table
    kernel.objects.append(regions)
    kernel.premises.append(f"each pointer in `{table.name}` leads to a buffer of its own")
    return regions


def _with_regions(load: ir.Load, regions: ir.MemoryObject) -> list[ir.Statement]:
    """The load stays, since it may race."""
    assert regions.table
    entry, targets = ir.Var("", LONG), load.targets
    load.targets = tuple(ir.Var("", POINTER) for _ in targets)
    start = ir.Const(regions.table.base, POINTER)
    distance = ir.Assign(entry, convert(apply("sub", load.access.pointer, start), LONG))
    first = offset(ir.Address(regions), entry, ir.REGION_SCALE)
    pointers = (
        ir.Assign(each, displace(first, at * POINTER.size * ir.REGION_SCALE)) for at, each in enumerate(targets)
    )
    return [distance, load, *pointers]


def type_regions(kernel: ir.Kernel) -> None:
    """Their elements are what the first access takes them for."""
    typed: set[ir.MemoryObject] = set()
    for access in (each for statement in walk.statements(kernel.body) for each in walk.accesses(statement)):
        for memory in (each for each in access.objects if each.table and each not in typed):
            typed.add(memory)
            memory.leaves, memory.stride = (ir.Leaf(0, access.type, ""),), access.type.size
