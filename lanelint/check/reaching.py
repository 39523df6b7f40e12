"""Turns the guards on data that kept every replay from some access, or at a barrier: by other data, or by steering."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from itertools import chain, product
from typing import TypeAlias

from lanelint.analysis.domains.dependence import Dependence, Origin
from lanelint.check.context import Context
from lanelint.model import ir, walk
from lanelint.model.hazards import Hazard, Race
from lanelint.model.launch import FLOAT_PATTERNS, Fill, Scenario
from lanelint.runtime.checkers.coverage import Went
from lanelint.runtime.replay import Outcome

_Turn: TypeAlias = tuple[ir.If, bool]  # a guard, and the way that it should go
_BOTH_WAYS = Went.TRUE | Went.FALSE
_EXTREMES = (1e6, -1e6, math.nan, math.inf)
_SPECIAL = {"isinf": math.inf, "isnan": math.nan, "isfinite": math.inf}
_UNKNOWN_RESULTS = Fill("constant", 1024), Fill("constant", 1)
_ROOMY = 256
_LARGEST_HALF = 65504
_ALL_BITS = -1
_CONSTANTS = 6  # of a guard, that are tried as data


def reach(
    context: Context, start: Outcome, reached: Set[ir.Statement], open_guards: Set[ir.If]
) -> Iterator[tuple[Outcome, list[Hazard]]]:
    """The replays that got past a guard, with the hazards that count. Each goes on from the one before.

    Only the `open_guards` may be steered. The ranges of their operands decide the others.
    """
    dependence, budget = context.dependence, context.job.budget
    wanted = [each for each in dependence.statements if each not in reached and _matters(each, context)]
    barriers = [each for each in dependence.statements if isinstance(each, ir.Barrier)]  # other data may skip one
    tried, base, steps = set[ir.If](), start, 0
    while True:
        turns = chain(_closed_guards(wanted + barriers, base, context), _thin_guards(base, context))
        if not (turn := next((each for each in turns if each[0] not in tried), None)):
            return
        guard, way = turn
        tried.add(guard)
        went = base.coverage.branches[guard] & _BOTH_WAYS
        for scenario in _openers(guard, way, base.scenario, context):
            if scenario.steered != base.scenario.steered and guard not in open_guards:
                break
            if steps > budget.reach_steps:
                return
            outcome = context.replays.run(scenario, budget.reach_replay_steps, skims=True, leaps=True)
            steps += outcome.work + budget.steps_for_a_start
            goes = outcome.coverage.branches.get(guard, 0) & _BOTH_WAYS
            if not outcome.broken and goes != went and goes & (Went.TRUE if way else Went.FALSE):
                base, wanted = outcome, [each for each in wanted if each not in outcome.coverage.reached]
                yield outcome, [each for each in outcome.hazards if _counts(each, outcome.scenario, context)]
                break


def part(
    context: Context, start: Outcome, statements: Iterable[ir.Statement], wanted: type[Hazard]
) -> Iterator[tuple[Outcome, list[Hazard]]]:
    """Replays in which one datum, such as a NaN, sends its work-item another way than the rest before a statement."""
    dependence, caller, budget, steps = context.dependence, context.caller, context.job.budget, 0
    guards = dict.fromkeys(guard for each in statements for guard in reversed(dependence.guards[each]))
    for guard in (each for each in guards if _went_one_way(each, start)):
        origins = dependence.of_inputs(guard)
        buffers = [
            each for each in caller.buffers if each in origins and all(leaf.type.is_float for leaf in each.leaves)
        ]
        near = context.replays.assertions.values_near(guard)[:_CONSTANTS] if buffers else []
        for value, buffer in product((*near, *_EXTREMES), buffers):
            if steps > budget.reach_steps:
                return
            first = dict.fromkeys(range(len(buffer.leaves)), value)
            scenario = replace(start.scenario, elements={buffer.name: first} | dict(start.scenario.elements))
            outcome = context.replays.run(scenario, budget.reach_replay_steps, skims=True, leaps=True)
            steps += outcome.work + budget.steps_for_a_start
            if hazards := [each for each in outcome.hazards if isinstance(each, wanted) and not outcome.broken]:
                yield outcome, hazards
                break


def _went_one_way(guard: ir.If, outcome: Outcome) -> bool:
    return outcome.coverage.branches.get(guard, 0) & _BOTH_WAYS in (Went.TRUE, Went.FALSE)


def _matters(statement: ir.Statement, context: Context) -> bool:
    objects = (memory for access in walk.accesses(statement) for memory in access.objects)
    return isinstance(statement, ir.Barrier) or not context.job.program.survey.may_race.isdisjoint(objects)


def _closed_guards(wanted: list[ir.Statement], outcome: Outcome, context: Context) -> Iterator[_Turn]:
    """For each statement, the guards that went one way only, from the last that the replay came to."""
    dependence = context.dependence
    for statement in wanted:
        guards = (each for each in reversed(dependence.guards[statement]) if each not in dependence.loop_exits)
        for guard in (each for each in guards if _went_one_way(each, outcome)):
            yield guard, not outcome.coverage.branches[guard] & Went.TRUE


def _thin_guards(outcome: Outcome, context: Context) -> Iterator[_Turn]:
    """Those that let a single work-item through to an update, where it takes two to lose one."""
    for statement, count in outcome.coverage.reached.items():
        if (
            count == 1
            and isinstance(statement, ir.Store)
            and statement.access.is_update
            and _matters(statement, context)
        ):
            guards = context.dependence.guards[statement]
            yield from ((each, statement in each.then) for each in guards if statement in (*each.then, *each.otherwise))


def _openers(guard: ir.If, way: bool, scenario: Scenario, context: Context) -> Iterator[Scenario]:
    """Real data comes first. Lists of indices stay as they are, since equal ones would be a race of our own making."""
    caller, dependence = context.caller, context.dependence
    # The first operands of `&&` and `||` bear on it only through branches of their own.
    origins = dependence.of_inputs(guard) | (dependence.influences([guard]) - _around(guard, dependence))
    buffers = [each for each in caller.buffers if each in origins and each not in caller.indices | caller.trip_counts]
    numbers = [each for each in caller.numbers if each in origins and each.type.is_float]
    near = context.replays.assertions.values_near(guard)[:_CONSTANTS] if buffers or numbers else []
    sizes = [each.name for each in caller.numbers if each in origins and each.type.is_integer and each.type.size > 1]
    if buffers and (sizes := [each for each in sizes if scenario.scalars.get(each, _ROOMY) < _ROOMY]):
        # As for a point that must lie well inside an image.
        roomy = replace(scenario, scalars={**scenario.scalars, **dict.fromkeys(sizes, _ROOMY)})
        yield _filled(roomy, buffers, _ROOMY // 2, context)
    untyped = _read_as_floats(buffers, dependence)
    for value in dict.fromkeys((*_asked_for(origins, dependence), *near, *_EXTREMES)):
        fitting = [each for each in buffers if value in near or any(leaf.type.is_float for leaf in each.leaves)]
        yield from (_filled(scenario, [each], value, context) for each in fitting)
        if len(fitting) > 1:
            yield _filled(scenario, fitting, value, context)
        if untyped and math.isnan(value):  # these bytes make one at any offset
            yield _filled(scenario, untyped, _ALL_BITS, context)
        elif not _LARGEST_HALF < abs(value) < math.inf:
            yield from (_filled(scenario, [each], value, context, pattern) for each, pattern in untyped.items())
        if math.isfinite(value):
            yield from (replace(scenario, scalars={**scenario.scalars, each.name: value}) for each in numbers)
    placing = dependence.of_addresses(dependence.owners.values()) | dependence.of_inputs(*dependence.loop_exits)
    for limit in (each for each in caller.numbers if each in origins - placing and each.type.is_integer):
        yield replace(scenario, scalars={**scenario.scalars, limit.name: limit.type.highest})
    if any(isinstance(each, ir.Opaque) for each in origins):
        yield from (replace(scenario, opaque_results=each) for each in _UNKNOWN_RESULTS)
    ways = {(steering := context.steering).names[guard]: way}
    if not origins.isdisjoint(caller.buffers) and steering.outcomes(ways):
        yield replace(scenario, steered={**scenario.steered, **ways})


def _asked_for(origins: set[Origin], dependence: Dependence) -> Iterator[float]:
    """The values that the kernel tests these inputs for by name."""
    inputs = (value for statement in dependence.statements for value in walk.inputs(statement))
    for each in walk.subexpressions(*inputs):
        if isinstance(each, ir.Apply) and each.operation in _SPECIAL and origins & dependence.of_expressions([each]):
            yield _SPECIAL[each.operation]


def _around(guard: ir.If, dependence: Dependence) -> set[Origin]:
    return dependence.of_inputs(*(each for each in dependence.guards[guard] if each is not guard))


def _read_as_floats(buffers: list[ir.MemoryObject], dependence: Dependence) -> dict[ir.MemoryObject, str]:
    """Those that are declared as bytes, as `void *` is, with the pattern of a fill in the type that they hold."""
    plain = {each for each in buffers if each.stride == 1}
    return {
        memory: FLOAT_PATTERNS[each.type.size]
        for each in dependence.owners
        if each.type.is_float and each.type.size in FLOAT_PATTERNS
        for memory in each.objects
        if memory in plain
    }


def _filled(
    scenario: Scenario, buffers: Iterable[ir.MemoryObject], value: float, context: Context, pattern: str = "constant"
) -> Scenario:
    fills = {each.name: Fill(pattern, int(value) if float(value).is_integer() else value) for each in buffers}
    elements = {name: each for name, each in scenario.elements.items() if name not in fills}
    return replace(scenario, buffers={**scenario.buffers, **fills}, elements=elements | context.job.given.elements)


def _counts(hazard: Hazard, scenario: Scenario, context: Context) -> bool:
    """Real data might send just one work-item that way, or rule out a way that another guard on it took."""
    if not scenario.steered:
        return True
    if not isinstance(hazard, Race):
        return False
    accesses, dependence, names = (
        (hazard.first.access, hazard.second.access),
        context.dependence,
        context.steering.names,
    )
    if all(each.mode is ir.Mode.WRITE and not each.is_update for each in accesses):
        return False
    steered = {each for each, name in names.items() if name in scenario.steered}
    data = dependence.influences(steered).intersection(context.caller.buffers)
    first, second = (set(dependence.guards[dependence.owners[each]]) for each in accesses)
    return data.isdisjoint(dependence.influences((first ^ second) - steered))
