"""Lowers C's control flow to branches, loops and breaks out of labelled blocks, for every front end.

A front end takes its own syntax apart, and passes a function that lowers each part.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

from lanelint.frontend import limits
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import Builder, apply, const, negate
from lanelint.frontend.lowering.c_types import Type
from lanelint.frontend.lowering.values import Operand, Value, choose, read
from lanelint.model import ir, walk
from lanelint.model.scalars import BOOL
from lanelint.model.spans import Site

Part: TypeAlias = Callable[[], object]
Test: TypeAlias = Callable[[], ir.Expr]
Arm: TypeAlias = tuple[list[ir.Statement], Operand]  # an operand, after the statements that must run first
_Mark = TypeVar("_Mark")


@dataclass(eq=False, repr=False)
class _Jumps:
    """Where the jumps of one inlined call lead."""

    end: ir.Label = field(default_factory=ir.Label)
    breaks: list[ir.Label] = field(default_factory=list)
    continues: list[ir.Label] = field(default_factory=list)
    gotos: dict[str, list[tuple[ir.Break, Site]]] = field(default_factory=dict)  # whose label is still to come
    restarts: dict[str, ir.Label] = field(default_factory=dict)  # of the labels that have begun a loop


class Control:
    def __init__(self, builder: Builder, scope: Callable[[], AbstractContextManager[object]]) -> None:
        """`scope` opens a block of the language, whose names and objects end with it."""
        self._builder = builder
        self._scope = scope
        self._jumps = _Jumps()

    @contextmanager
    def function(self) -> Iterator[None]:
        """What is emitted inside is the body of a function."""
        start, outer = len(self._builder.body), self._jumps
        self._jumps = jumps = _Jumps()
        try:
            yield
        finally:
            self._jumps = outer
        for name, ((_, site), *_) in jumps.gotos.items():
            self._builder.site = site
            self._builder.fail(f"`goto {name}` jumps into a block, which is not supported")
        self.close_block(jumps.end, start)

    def return_(self) -> None:
        self._builder.emit(ir.Break(self._jumps.end))

    def break_(self, locate: Part) -> None:
        self._leave(self._jumps.breaks, locate)

    def continue_(self, locate: Part) -> None:
        self._leave(self._jumps.continues, locate)

    def _leave(self, labels: list[ir.Label], locate: Part) -> None:
        if not labels:
            locate()
            self._builder.fail("there is no loop here to leave")
        self._builder.emit(ir.Break(labels[-1]))

    def goto(self, name: str, site: Site) -> None:
        if name in self._jumps.restarts:
            self._builder.emit(ir.Break(self._jumps.restarts[name]))
            return
        jump = ir.Break(ir.Label())
        self._jumps.gotos.setdefault(name, []).append((jump, site))
        self._builder.emit(jump)

    def label(self, name: str, start: int) -> None:
        """A jump forward to here leaves a block of the statements from `start` on, so they must hold all such jumps."""
        jumps = [jump for jump, _ in self._jumps.gotos.get(name, ())]
        if not jumps or not set(walk.statements(self._builder.body[start:])).issuperset(jumps):
            return
        label = ir.Label()
        for jump in jumps:
            jump.label = label
        self.close_block(label, start)
        del self._jumps.gotos[name]

    def repeat_from(self, name: str, site: Site, stretch: Part) -> None:
        """The statements from a label up to the last jump back to it are a loop."""
        builder, again, end = self._builder, ir.Label(), ir.Label()
        self._jumps.restarts[name] = again
        try:
            with builder.nested() as body:
                stretch()
        finally:
            del self._jumps.restarts[name]
        builder.emit(ir.Loop(end, [ir.Block(again, [*body, ir.Break(end)])], site))

    def close_block(self, label: ir.Label, start: int) -> None:
        """Make a `Break` to `label` among the statements from `start` on continue here."""
        body = self._builder.body[start:]
        if body and isinstance(body[-1], ir.Break) and body[-1].label is label:
            body.pop()
        self._builder.body[start:] = [ir.Block(label, body)] if label in walk.escapes(body) else body

    def if_(self, test: ir.Expr, then: Part, otherwise: Part) -> None:
        """An arm that a constant rules out is not lowered."""
        site, arms = self._builder.site, []
        for is_taken, arm in (True, then), (False, otherwise):
            with self._builder.nested() as body, self._scope():
                if not isinstance(test, ir.Const) or bool(test.value) == is_taken:
                    arm()
            arms.append(body)
        self._builder.branch(test, arms[0], arms[1], site)

    def loop(self, site: Site, test: Test, trip: Part, step: Part, *, tests_last: bool) -> None:
        builder, jumps = self._builder, self._jumps
        end, next_trip = ir.Label(), ir.Label()
        with builder.nested() as body, self._scope():
            if not tests_last:
                holds = self._leave_unless(test(), end)
            start = len(body)
            with _innermost(jumps.breaks, end), _innermost(jumps.continues, next_trip):
                trip()
            self.close_block(next_trip, start)
            steps = len(body)
            step()
            stepped = {target for each in walk.statements(body[steps:]) for target in walk.outputs(each)}
            if tests_last:
                holds = self._leave_unless(test(), end)
        if isinstance(holds, ir.Const) and not holds.value:  # as in `do { ... } while (0)`
            start = len(builder.body)
            builder.body += body
            self.close_block(end, start)
            return
        changed = {target for each in walk.statements(body) for target in walk.outputs(each)}
        operands = (value for each in walk.statements(body[:start]) for value in walk.inputs(each))  # as of an `&&`
        tested = [each for each in walk.variables(holds, *operands) if each in changed and each.name]
        counter = max(tested, key=lambda each: each in stepped, default=None)
        builder.emit(ir.Loop(end, body, site, counter))

    def _leave_unless(self, holds: ir.Expr, end: ir.Label) -> ir.Expr:
        with self._builder.when(negate(holds)):
            self._builder.emit(ir.Break(end))
        return holds

    def switch(
        self, site: Site, marks: Mapping[_Mark, Test | None], body: Callable[[dict[_Mark, ir.Label], int], None]
    ) -> None:
        """`marks` are the cases, and the default with no test.

        `body` is given a label for each and the start of the switch, to close a block with where each mark stands.
        """
        builder = self._builder
        if len(marks) > limits.CHAIN:
            builder.fail(f"this `switch` is past the limit of {limits.CHAIN:,} cases")
        labels = {mark: ir.Label() for mark in marks}
        end, start = ir.Label(), len(builder.body)
        for mark, test in marks.items():
            if test:
                builder.branch(test(), [ir.Break(labels[mark])], [], site)
        builder.emit(ir.Break(next((labels[mark] for mark, test in marks.items() if test is None), end)))
        with _innermost(self._jumps.breaks, end), self._scope():
            body(labels, start)
        self.close_block(end, start)

    def logical(self, symbol: str, first: ir.Expr, effects: list[ir.Statement], second: ir.Expr, site: Site) -> ir.Expr:
        """`first && second` or `first || second`, where `second` needs `effects` to run first."""
        if not effects:
            return apply("and" if symbol == "&&" else "or", first, second)
        result = ir.Var("", BOOL)
        long_way: list[ir.Statement] = [*effects, ir.Assign(result, second)]
        short_way: list[ir.Statement] = [ir.Assign(result, const(symbol == "||", BOOL))]
        self._builder.branch(first if symbol == "&&" else negate(first), long_way, short_way, site)
        return result

    def conditional(self, test: ir.Expr, type_: Type, if_true: Arm, if_false: Arm, site: Site) -> Value:
        """The value of `test ? if_true : if_false`."""
        builder = self._builder
        if isinstance(test, ir.Const):
            effects, operand = if_true if test.value else if_false
            builder.body += effects
            return cast(builder, read(builder, operand), type_)
        arms = []
        for effects, operand in if_true, if_false:
            with builder.nested() as ending:
                value = cast(builder, read(builder, operand), type_)
            arms.append((effects + ending, value))
        return choose(builder, test, arms[0], arms[1], site)


def repeated_stretch(name: str, later: Iterable[tuple[str, Set[str]]]) -> int:
    """How many items after a label are in its loop. Each comes with the label that it is, and those it jumps to."""
    inside, passed, length = {name}, set[str](), 0
    for at, (label, targets) in enumerate(later):
        passed.add(label)
        if not inside.isdisjoint(targets):
            inside, length = inside | passed, at + 1
    return length


@contextmanager
def _innermost(labels: list[ir.Label], label: ir.Label) -> Iterator[None]:
    labels.append(label)
    try:
        yield
    finally:
        labels.pop()
