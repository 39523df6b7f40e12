"""Forwards copies, and drops those that are then unread. Inlining and structs make about every other statement one."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from lanelint.model import ir, walk
from lanelint.model.dataflow import reachable

# An id is never dropped: that a kernel asks for one says how it is launched, even if the answer goes unused.
_COPIED = ir.Var, ir.Const, ir.Address, ir.Argument


def forward_copies(kernel: ir.Kernel) -> None:
    statements = list(walk.statements(kernel.body))
    counters = {each.counter for each in statements if isinstance(each, ir.Loop) and each.counter}
    _Forwarding(counters).follow(kernel.body)
    sources: dict[ir.Var, list[ir.Var]] = defaultdict(list)
    copies, read = set[ir.Statement](), set(counters)
    for statement in statements:
        if isinstance(statement, ir.Assign) and isinstance(statement.value, _COPIED):
            copies.add(statement)
            if isinstance(statement.value, ir.Var):
                sources[statement.target].append(statement.value)
        else:
            read.update(walk.variables(*walk.inputs(statement)))
    needed = reachable(read, lambda variable: sources.get(variable, ()))
    unread = {each for each in copies if isinstance(each, ir.Assign) and each.target not in needed}
    for body in (kernel.body, *(nested for each in statements if each not in copies for nested in walk.bodies(each))):
        body[:] = [each for each in body if each not in unread]


@dataclass(eq=False, repr=False)
class _Region:
    """A body of statements. Once it has ended, it is no longer sure that they ran."""

    has_ended: bool = False


class _Copy(NamedTuple):
    source: ir.Expr
    version: int  # of the source, if that is a variable
    region: _Region


class _Forwarding:
    def __init__(self, counters: set[ir.Var]) -> None:
        """Messages give the values of the `counters`, so those stay as they are."""
        self._counters = counters
        self._versions: dict[ir.Var, int] = defaultdict(int)
        self._copies: dict[ir.Var, _Copy] = {}

    def follow(self, body: list[ir.Statement]) -> None:
        region = _Region()
        for statement in body:
            if isinstance(statement, ir.Assign):
                statement.value = value = self._forwarded(statement.value)
                version = self._versions[value] if isinstance(value, ir.Var) else 0
                self._change(statement.target)
                if isinstance(value, _COPIED) and statement.target not in self._counters:
                    self._copies[statement.target] = _Copy(value, version, region)
                continue
            self._forward_into(statement)
            # A loop may come round with any of its changes.
            for each in walk.statements([statement]) if isinstance(statement, ir.Loop) else [statement]:
                for target in walk.outputs(each):
                    self._change(target)
            for nested in walk.bodies(statement):
                self.follow(nested)
        region.has_ended = True

    def _change(self, variable: ir.Var) -> None:
        self._versions[variable] += 1
        self._copies.pop(variable, None)

    def _forward_into(self, statement: ir.Statement) -> None:
        """The rarer statements go on reading the copies."""
        if isinstance(statement, ir.If):
            statement.condition = self._forwarded(statement.condition)
        elif isinstance(statement, ir.Load | ir.Store):
            statement.access.pointer = self._forwarded(statement.access.pointer)
            if isinstance(statement, ir.Store):
                statement.values = tuple(map(self._forwarded, statement.values))
        elif isinstance(statement, ir.Collective):
            statement.value = self._forwarded(statement.value)
        elif isinstance(statement, ir.Opaque) and statement.operands:
            statement.operands = tuple(map(self._forwarded, statement.operands))

    def _forwarded(self, value: ir.Expr) -> ir.Expr:
        if isinstance(value, ir.Var):
            if (copy := self._copies.get(value)) is None or copy.region.has_ended:
                return value
            is_stale = isinstance(copy.source, ir.Var) and self._versions[copy.source] != copy.version
            return value if is_stale else copy.source
        if isinstance(value, ir.Apply):
            return ir.Apply(value.operation, tuple([self._forwarded(each) for each in value.operands]), value.type)
        if isinstance(value, ir.Offset):
            return ir.Offset(self._forwarded(value.pointer), self._forwarded(value.index), value.scale)
        return value
