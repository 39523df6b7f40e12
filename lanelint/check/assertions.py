"""An assertion narrows the inputs: guessed ones that break it give way to others that meet it."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from lanelint.analysis.contract.caller import Caller
from lanelint.analysis.domains.dependence import Origin
from lanelint.model import ir, walk
from lanelint.model.budget import Budget
from lanelint.model.launch import ZEROS, Fill, Scenario
from lanelint.runtime.replay import Outcome

_ROOMY = 1 << 30


class Assertions:
    def __init__(self, caller: Caller, budget: Budget) -> None:
        self._caller = caller
        self._kernel = caller.kernel
        self._dependence = caller.dependence
        self._budget = budget
        self._tries_left = budget.assertion_tries
        self._remedies: dict[ir.Assume, tuple[Origin, float | Fill]] = {}  # the last change that met each

    def meet(self, scenario: Scenario, run: Callable[[Scenario], Outcome], *, is_alternative: bool = False) -> Outcome:
        """An alternative stays what it is: only what no address or branch depends on may change."""
        outcome = run(scenario)
        met: set[ir.Assume] = set()
        while (broken := outcome.broken) and broken not in met:
            met.add(broken)
            movable = self._influences(broken) - (self._steering if is_alternative else set())
            if mended := self._mend(outcome.scenario, broken, movable, run, met):
                outcome = mended
            elif self._data_of(broken) and not is_alternative and broken.site.span != self._kernel.span:
                outcome = run(replace(outcome.scenario, waived=outcome.scenario.waived | {broken.site.span.line}))
        return outcome

    def bear_on(self, scenario: Scenario, statements: Collection[ir.Statement]) -> bool:
        """Whether an assertion that was waived speaks of data that steers these statements."""
        dependence = self._dependence
        guards = {guard for each in statements for guard in dependence.guards[each]}
        steering = dependence.of_addresses(statements) | dependence.influences(guards)
        assertions = (each for each in dependence.statements if isinstance(each, ir.Assume))
        return any(self._data_of(each) & steering for each in assertions if each.site.span.line in scenario.waived)

    def _data_of(self, assertion: ir.Assume) -> set[Origin]:
        return {each for each in self._influences(assertion) if not isinstance(each, ir.Query | ir.Argument)}

    def _influences(self, assertion: ir.Assume) -> set[Origin]:
        """The condition of `if (bad) trap()` is in its guards."""
        is_trap = isinstance(assertion.condition, ir.Const)
        return self._dependence.influences([assertion, *(self._dependence.guards[assertion] if is_trap else ())])

    @cached_property
    def _steering(self) -> set[Origin]:
        dependence = self._dependence
        effects = [each for each in dependence.statements if walk.accesses(each) or isinstance(each, ir.Barrier)]
        guards = {guard for each in effects for guard in dependence.guards[each]}
        return dependence.of_addresses(effects) | dependence.influences(guards)

    def _mend(
        self,
        scenario: Scenario,
        broken: ir.Assume,
        movable: set[Origin],
        run: Callable[[Scenario], Outcome],
        met: set[ir.Assume],
    ) -> Outcome | None:
        """The replay after one change of the inputs that breaks none of `met`."""
        known = [self._remedies[broken]] if broken in self._remedies else []
        changes = list(dict.fromkeys([*known, *self._changes(scenario, broken)]))
        for origin, value in [each for each in changes if each[0] in movable][: self._budget.tries_per_assertion]:
            if (origin, value) not in known:
                if self._tries_left == 0:
                    break
                self._tries_left -= 1
            outcome = run(_with(scenario, origin, value))
            if outcome.broken not in met:
                self._remedies[broken] = origin, value
                return outcome
        return None

    def _changes(self, scenario: Scenario, broken: ir.Assume) -> Iterator[tuple[Origin, float | Fill]]:
        """Numbers that are only limits come first, then data, then the numbers that the kernel works with."""
        caller, near = self._caller, self.values_near(broken)
        items = math.prod(scenario.launch.global_size)
        limits = [each for each in caller.numbers if each not in self._steering]
        for number in limits:
            yield from ((number, each) for each in [_ROOMY, *near] if _fits(each, number))
        for buffer in caller.buffers:
            if (
                buffer in caller.indices - caller.labels or buffer.name in caller.declared_order
            ):  # equal indices would be a race of our own making
                yield buffer, Fill("rising", 1)
                continue
            yield from ((buffer, each) for each in (Fill("small", 0), Fill("rising", 1), ZEROS))
            yield from ((buffer, Fill("constant", int(each))) for each in near if each == int(each))
        for number in (each for each in caller.numbers if each not in limits):
            yield from ((number, each) for each in [items, 16 * items, *near] if _fits(each, number))

    def values_near(self, assertion: ir.Assume | ir.If) -> list[float]:
        """The constants that it is computed from, their neighbours, and what lies between them."""
        definitions: dict[ir.Var, list[ir.Statement]] = {}
        for each in self._dependence.statements:
            if isinstance(each, ir.Assign):
                definitions.setdefault(each.target, []).extend([each, *self._dependence.guards[each][-1:]])
        queue: list[ir.Statement] = [assertion, *self._dependence.guards[assertion][-1:]]
        constants: dict[float, None] = {}
        for statement in queue:
            for value in walk.subexpressions(*walk.inputs(statement)):
                if isinstance(value, ir.Const) and math.isfinite(value.value) and value.type.kind != "bool":
                    constants[value.value] = None
                elif isinstance(value, ir.Var):
                    queue += definitions.pop(value, [])
        ordered = sorted(constants)
        between = [(low + high) / 2 for low, high in pairwise(ordered)]
        return list(dict.fromkeys([*between, *(each + step for step in (0, 1, -1) for each in constants), 1]))


def _fits(value: float, number: ir.Argument) -> bool:
    return number.type.is_float or (value == int(value) and number.type.lowest <= value <= number.type.highest)


def _with(scenario: Scenario, origin: Origin, value: float | Fill) -> Scenario:
    if isinstance(origin, ir.MemoryObject) and isinstance(value, Fill):
        return replace(scenario, buffers={**scenario.buffers, origin.name: value})
    assert isinstance(origin, ir.Argument)
    assert not isinstance(value, Fill)
    return replace(scenario, scalars={**scenario.scalars, origin.name: value if origin.type.is_float else int(value)})
