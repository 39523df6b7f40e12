"""Runs destructors when a scope is left, whichever way that is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lanelint.frontend.lowering.builder import Builder, apply, const
from lanelint.frontend.lowering.values import InMemory
from lanelint.model import ir, walk
from lanelint.model.scalars import BOOL, INT


@dataclass(eq=False, repr=False)
class _Living:
    place: InMemory
    start: int  # of the statements that run during its life
    exists: ir.Expr  # a temporary in an arm of `?:` may never be made


@dataclass(eq=False, repr=False)
class Scope:
    """A block, or a full expression with its temporaries."""

    body: list[ir.Statement]
    living: list[_Living] = field(default_factory=list)


class Lifetimes:
    def __init__(self, builder: Builder, destroy: Callable[[InMemory], None]) -> None:
        self._builder = builder
        self._destroy = destroy
        self._scopes: list[Scope] = []

    @contextmanager
    def scope(self) -> Iterator[Scope]:
        self._scopes.append(scope := Scope(self._builder.body))
        try:
            yield scope
        finally:
            self._scopes.pop()
        for living in reversed(scope.living):
            self._end(living)

    def begin(self, place: InMemory) -> None:
        """The object has just been constructed, and lives to the end of the innermost scope."""
        scope = self._scopes[-1]
        exists: ir.Expr = const(True, BOOL)
        if scope.body is not self._builder.body:
            exists = ir.Var("", BOOL)
            scope.body.append(ir.Assign(exists, const(False, BOOL)))
            self._builder.emit(ir.Assign(exists, const(True, BOOL)))
        scope.living.append(_Living(place, len(scope.body), exists))

    def extend(self, memory: ir.MemoryObject) -> None:
        """A reference is bound to this temporary, so it outlives its full expression."""
        outer, inner = self._scopes[-2:]
        for living in list(inner.living):
            if living.place.pointer == ir.Address(memory):
                inner.living.remove(living)
                outer.living.append(living)

    def shift(self, start: int, count: int) -> None:
        """Some statements were inserted at `start`."""
        for scope in self._scopes:
            for living in scope.living:
                if scope.body is self._builder.body and living.start > start:
                    living.start += count

    @property
    def has_objects(self) -> bool:
        """Whether the innermost block has made any that it must destroy."""
        return bool(self._scopes[-1].living)

    def since_last_object(self, start: int) -> int:
        """No jump enters the life of an object, so a label's block starts after the last one was made."""
        return max([start, *(each.start for each in self._scopes[-1].living)])

    def _end(self, living: _Living) -> None:
        """As in compiled code, all ways out share one call of the destructor, and part again after it."""
        builder = self._builder
        life = builder.body[living.start :]
        exits = _Exits(life)
        if exits.ways:
            builder.body[living.start :] = [ir.Assign(exits.taken, const(0, INT)), ir.Block(exits.label, life)]
        site, builder.site = builder.site, living.place.site
        with builder.when(living.exists):
            self._destroy(living.place)
        for number, way in enumerate(exits.ways, 1):
            builder.branch(apply("eq", exits.taken, const(number, INT)), way, [], living.place.site)
        builder.site = site


class _Exits:
    """Sends each jump out of some statements to their end, with a number that says where it was going."""

    def __init__(self, body: list[ir.Statement]) -> None:
        self.label, self.taken = ir.Label(), ir.Var("", INT)
        self.ways: list[list[ir.Statement]] = []
        self._outside = walk.escapes(body)
        for each in [body, *(nested for statement in walk.statements(body) for nested in walk.bodies(statement))]:
            each[:] = self._redirected(each)

    def _redirected(self, body: list[ir.Statement]) -> list[ir.Statement]:
        result: list[ir.Statement] = []
        for statement in body:
            if isinstance(statement, ir.Break) and statement.label in self._outside:
                retires = result and isinstance(result[-1], ir.Retire)
                self.ways.append([result.pop(), statement] if retires else [statement])
                result += [ir.Assign(self.taken, const(len(self.ways), INT)), ir.Break(self.label)]
            else:
                result.append(statement)
        return result
