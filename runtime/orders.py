"""Rewrites a kernel so that its replay runs in the order that its author meant, whatever its barriers say.

The replay always runs the work-items that are furthest behind. With no barrier to hold any back, that is lockstep.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import assert_never

from lanelint.model import ir, walk
from lanelint.model.scalars import BOOL, INT, LONG
from lanelint.model.spans import Site
from lanelint.model.updates import update_ending_at

_QUEUES = 4096  # cells that share a queue only take longer
_ONE = ir.Const(1, INT)


def in_lockstep(
    kernel: ir.Kernel,
    takes_turns: Callable[[ir.Store], bool],
    left_out: Collection[ir.Barrier] = (),
    most_trips: int | None = None,
) -> ir.Kernel:
    """Statement by statement. An update whose store `takes_turns` is made by one work-item at a time.

    A work-item that polls lets others pass it, so such a kernel keeps its barriers, but for those `left_out`.
    With `most_trips`, every other loop is left after so many.
    """
    rewriter = _Rewriter(kernel, takes_turns, left_out, most_trips)
    body = rewriter.rewritten(_with_twins_joined(kernel.body))
    objects = [*kernel.objects, rewriter.queues] if rewriter.has_turns else kernel.objects
    return replace(kernel, body=body, objects=objects, idle=frozenset(), blind=frozenset())


def _with_bodies(statement: ir.Statement, change: Callable[[list[ir.Statement]], list[ir.Statement]]) -> ir.Statement:
    if isinstance(statement, ir.If):
        return replace(statement, then=change(statement.then), otherwise=change(statement.otherwise))
    if isinstance(statement, ir.Block | ir.Loop):
        return replace(statement, body=change(statement.body))
    if isinstance(statement, ir.Simple | ir.Break):
        return statement
    assert_never(statement)


def _with_twins_joined(body: list[ir.Statement]) -> list[ir.Statement]:
    """A barrier in each arm of a branch is meant as one: both arms run up to it before either goes on."""
    result: list[ir.Statement] = []
    for statement in (_with_bodies(each, _with_twins_joined) for each in body):
        while isinstance(statement, ir.If):
            one, other = _first_barrier(statement.then), _first_barrier(statement.otherwise)
            if one is None or other is None:
                break
            taken = ir.Var("", BOOL)
            before = ir.If(taken, statement.then[:one], statement.otherwise[:other], statement.site)
            result += [ir.Assign(taken, statement.condition), before, statement.then[one]]
            statement = ir.If(taken, statement.then[one + 1 :], statement.otherwise[other + 1 :], statement.site)
        result.append(statement)
    return result


def _first_barrier(body: list[ir.Statement]) -> int | None:
    """One that a collective follows is that collective's own."""
    for at, each in enumerate(body):
        if isinstance(each, ir.Barrier) and not walk.contains(body[at + 1 : at + 2], ir.Collective):
            return at
    return None


class _Rewriter:
    def __init__(
        self,
        kernel: ir.Kernel,
        takes_turns: Callable[[ir.Store], bool],
        left_out: Collection[ir.Barrier],
        most_trips: int | None,
    ) -> None:
        self._takes_turns, self._left_out, self._most_trips = takes_turns, left_out, most_trips
        self._keeps_barriers = any(
            isinstance(each, ir.GlobalSync | ir.Signal | ir.NamedBarrier) or (isinstance(each, ir.Loop) and each.polls)
            for each in walk.statements(kernel.body)
        )
        number, leaves = max((each.number for each in kernel.objects), default=0) + 1, (ir.Leaf(0, INT, ""),)
        self.queues = ir.MemoryObject(number, "", ir.Space.GLOBAL, kernel.span, leaves, INT.size, (_QUEUES,))
        self.queues.grain = INT.size
        self.has_turns = False

    def rewritten(self, body: list[ir.Statement]) -> list[ir.Statement]:
        result: list[ir.Statement] = []
        for statement in filter(self._has_effect, body):
            result.append(statement := _with_bodies(statement, self.rewritten))
            if isinstance(statement, ir.Loop) and self._most_trips and not statement.polls:
                result[-1:] = _shortened(statement, self._most_trips)
            elif (
                isinstance(statement, ir.Store)
                and self._takes_turns(statement)
                and (update := update_ending_at(result, len(result) - 1))
            ):
                own = set(update.statements)
                result = [
                    *(each for each in result if each not in own),
                    *self._in_turns(update.statements, statement.access),
                ]
            elif isinstance(statement, ir.Atomic) and statement.target and statement.access.type.is_float:
                result[-1:] = self._in_turns([statement], statement.access)  # or the sum would be taken as a tree
        return result

    def _has_effect(self, statement: ir.Statement) -> bool:
        """The replay stores and copies at once, so fences and waits change no value."""
        if isinstance(statement, ir.Barrier | ir.Retire):
            return self._keeps_barriers and statement not in self._left_out
        return not isinstance(statement, ir.Fence | ir.Wait | ir.Batch | ir.Assume)

    def _in_turns(self, statements: list[ir.Statement], access: ir.Access) -> list[ir.Statement]:
        """Each work-item draws a ticket at the queue for its cell, so that they go in the order of their ids."""
        self.has_turns = True
        site, turn, ticket, done = access.site, ir.Var("", INT), ir.Var("", INT), ir.Label()
        address = ir.Apply("convert", (access.pointer,), LONG)
        cell = ir.Apply("shr", (address, ir.Const(2, LONG)), LONG)
        queue = ir.Offset(ir.Address(self.queues), ir.Apply("and", (cell, ir.Const(_QUEUES - 1, LONG)), LONG), INT.size)
        look, draw = (
            ir.Access(mode, queue, INT, 1, site, objects=(self.queues,))
            for mode in (ir.Mode.READ, ir.Mode.ATOMIC_WRITE)
        )
        own_turn = ir.If(ir.Apply("eq", (turn, ticket), BOOL), [*statements, ir.Break(done)], [], site)
        return [
            ir.Load((turn,), look),
            ir.Atomic(ticket, "add", (_ONE,), draw),
            ir.Loop(done, [own_turn, _incremented(turn)], site),
        ]


def _shortened(loop: ir.Loop, most_trips: int) -> list[ir.Statement]:
    trips = ir.Var("", INT)
    is_enough = ir.Apply("eq", (trips, ir.Const(most_trips, INT)), BOOL)
    leave = ir.If(is_enough, [ir.Break(loop.label)], [], Site(loop.site.span))
    return [ir.Assign(trips, ir.Const(0, INT)), replace(loop, body=[leave, _incremented(trips), *loop.body])]


def _incremented(counter: ir.Var) -> ir.Assign:
    return ir.Assign(counter, ir.Apply("add", (counter, _ONE), INT))
