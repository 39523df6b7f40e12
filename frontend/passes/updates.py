"""Marks the loads and stores that together are a plain read-modify-write.

Two addresses are the same if they have one value number, however each was spelt or computed.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import TypeAlias, assert_never

from lanelint.model import ir, walk

# A value that mixes more loads than this is no simple update, and tracking it would take quadratic time.
_MOST_LOADS = 64
_Holder: TypeAlias = ir.Var | ir.MemoryObject | None  # None is all memory


def mark_updates(kernel: ir.Kernel) -> None:
    numbering = _Numbering()
    sources: dict[ir.Var, list[ir.Access]] = {}  # the loads that each variable was computed from
    addresses: dict[ir.Access, int] = {}
    for statement in numbering.follow(kernel.body):
        if isinstance(statement, ir.Load):
            addresses[statement.access] = numbering.of(statement.access.pointer)
            sources |= {target: [statement.access] for target in statement.targets}
        elif isinstance(statement, ir.Assign):
            sources[statement.target] = _loads(sources, statement.value)
        elif isinstance(statement, ir.Store) and (loads := _loads(sources, *statement.values)):
            store, address = statement.access, numbering.of(statement.access.pointer)
            store.old_values = tuple(load for load in loads if addresses[load] == address)
            for load in store.old_values:
                load.is_update = store.is_update = True


def _loads(sources: dict[ir.Var, list[ir.Access]], *values: ir.Expr) -> list[ir.Access]:
    loads = dict.fromkeys(load for variable in walk.variables(*values) for load in sources.get(variable, ()))
    return list(loads) if len(loads) <= _MOST_LOADS else []


@dataclass(eq=False, repr=False)
class _Region:
    """A body of statements. Once it has ended, it is no longer sure that they ran."""

    parent: _Region | None
    has_ended: bool = False


class _Numbering:
    """Gives two values one number only if they are equal."""

    def __init__(self) -> None:
        self._fresh = count()
        self._numbers: dict[Hashable, int] = {}  # by operation and operands
        self._held: dict[_Holder, tuple[int, _Region]] = {}  # with where it was last set
        self._region = self._whole = _Region(None)

    def follow(self, body: list[ir.Statement]) -> Iterator[ir.Statement]:
        """Each statement in source order, while `of` gives the values from just before it."""
        pending: list[ir.Statement | _Region | None] = [*reversed(body)]  # a region starts, and None ends it
        while pending:
            item = pending.pop()
            if isinstance(item, _Region):
                self._region = item
            elif item is None:
                self._region.has_ended = True
                self._region = self._region.parent or self._whole
            else:
                yield item
                self._run(item)
                for nested in reversed(walk.bodies(item)):
                    pending += [None, *reversed(nested), _Region(self._region)]

    def _run(self, statement: ir.Statement) -> None:
        if isinstance(statement, ir.Assign):
            self._held[statement.target] = self.of(statement.value), self._region
        elif isinstance(statement, ir.Load):
            access = statement.access
            place = self.of(access.pointer), access.type, *map(self._content, (None, *access.objects))
            for lane, target in enumerate(statement.targets):
                self._held[target] = self._number((place, lane)), self._region
        else:
            # A loop may come round with any of its changes.
            for each in walk.statements([statement]) if isinstance(statement, ir.Loop) else [statement]:
                for holder in _changed_by(each):
                    self._held[holder] = next(self._fresh), self._region

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, next(self._fresh))

    def _content(self, holder: _Holder) -> int:
        number, region = self._held.get(holder) or (next(self._fresh), self._whole)
        while region.has_ended and region.parent:
            number, region = next(self._fresh), region.parent
        self._held[holder] = number, region
        return number

    def of(self, value: ir.Expr) -> int:
        match value:
            case ir.Var():
                return self._content(value)
            case ir.Apply(operation, operands, type_):
                return self._number((operation, type_, *[self.of(each) for each in operands]))
            case ir.Offset(pointer, index, scale):
                return self._number((self.of(pointer), self.of(index), scale))
            case ir.Const() | ir.Address() | ir.Argument() | ir.Query():
                return self._number(value)
        assert_never(value)


def _changed_by(statement: ir.Statement) -> Iterator[_Holder]:
    yield from walk.outputs(statement)
    for access in walk.accesses(statement):
        if access.mode.writes:
            yield from [None] if access.is_wild else access.objects
    if isinstance(
        statement, ir.Barrier | ir.GlobalSync | ir.Wait | ir.NamedBarrier | ir.Signal
    ):  # others may have written
        yield None
