"""Runs a kernel once, symbolically, for an arbitrary work-item."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeAlias, assert_never

from lanelint.analysis.domains.dependence import steering_variables
from lanelint.analysis.listings.barriers import outlasted_barriers
from lanelint.analysis.symbolic.batches import Counts
from lanelint.analysis.symbolic.evaluation import Environment, Evaluator, Holder
from lanelint.analysis.symbolic.lifetimes import Lifetimes
from lanelint.analysis.symbolic.masks import tile_width
from lanelint.analysis.symbolic.memory import Memory
from lanelint.analysis.symbolic.ranks import Ranks
from lanelint.analysis.symbolic.recurrences import Carried, Recurrences, trip_count
from lanelint.analysis.symbolic.summary import (
    Fact,
    Guard,
    Premise,
    Record,
    Repetition,
    Shape,
    Step,
    Summary,
    Sync,
    Touch,
    rewrite_facts,
    rewrite_path,
)
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, TooLarge, add, has_role, is_a, mul, sub, unknowns
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model import ir, walk
from lanelint.model.budget import BUDGET
from lanelint.model.scalars import LONG, UINT, Scalar
from lanelint.model.targets import Target

_MOST_TRIPS = 1 << 48
_VARIABLES_FOR_A_STATEMENT = 40  # that are merged


@dataclass
class State:
    environment: Environment
    path: tuple[Bool, ...]
    facts: tuple[Fact, ...]

    def given(self, condition: Bool) -> State:
        news = tuple(each for each in logic.conjuncts(condition) if each not in self.path)
        return State(self.environment.copy(), self.path + news, self.facts)


Exits: TypeAlias = list[tuple[ir.Label, State]]


def summarize(
    kernel: ir.Kernel, shape: Shape, target: Target, known: Mapping[str, float], *, is_rough: bool = False
) -> Summary:
    """Raises `TooLarge` if the kernel is past the budget. A rough summary unrolls little."""
    if sum(each not in kernel.idle for each in walk.statements(kernel.body)) > BUDGET.slice_statements:
        raise TooLarge
    summary = Summary(kernel, shape, target, known, gaps=list(map(str, kernel.gaps)))
    _Execution(summary, BUDGET.terms_with_unrolling // (8 if is_rough else 1)).run_kernel()
    return summary


def _type_of(holder: Holder) -> Scalar:
    return holder.type if isinstance(holder, ir.Var) else LONG


class _Execution:
    def __init__(self, summary: Summary, terms_with_unrolling: int) -> None:
        self._terms_with_unrolling = terms_with_unrolling
        self._summary = summary
        self._records = summary.records
        self._evaluator = Evaluator(summary)
        self._memory = Memory(summary, self._evaluator)
        self._ranks = Ranks(summary, self._evaluator)
        self._steering = steering_variables(summary.kernel)
        self._lifetimes = Lifetimes(summary.kernel)
        self._loops: tuple[Repetition, ...] = ()
        self._endless: set[tuple[ir.Loop, int]] = set()  # those that unrolling did not finish
        self._outlasted = outlasted_barriers(summary.kernel, summary.target)
        self._tiles: dict[tuple[Int, tuple[Bool, ...]], int | None] = {}
        self._counts = Counts(summary.kernel)
        self._work = 0

    def _here(self, state: State) -> tuple[int, tuple[Repetition, ...], tuple[Bool, ...], tuple[Fact, ...]]:
        return len(self._records), self._loops, state.path, state.facts

    def run_kernel(self) -> None:
        self._summary.gaps += self._counts.gaps
        self.run(self._summary.kernel.body, State(dict.fromkeys(self._counts.variables, 0), (), ()), [])

    def run(self, body: list[ir.Statement], state: State | None, exits: Exits) -> State | None:
        """The state after `body`, or None if it never ends normally. Breaks out of it are added to `exits`."""
        for statement in body:
            if state is None:
                break
            if statement in self._summary.kernel.idle:
                continue
            self._work += 1
            if self._work > BUDGET.statements:
                raise TooLarge
            match statement:
                case ir.If():
                    state = self._if(statement, state, exits)
                case ir.Block():
                    inner: Exits = []
                    end = self.run(statement.body, state.given(True), inner)
                    state = self._join(statement, state, [end] if end else [], inner, exits)
                case ir.Loop():
                    self._memory.pass_end_of(statement)
                    state = self._join(statement, state, [], self._loop(statement, state), exits)
                    self._memory.pass_end_of(statement)
                case ir.Retire():
                    # It counts as arriving everywhere, so it goes on with the rest; but it makes no more accesses.
                    state.facts += (Fact(None, logic.negate(logic.all_of(state.path))),)
                    return state
                case ir.Break():
                    exits.append((statement.label, state))
                    return None
                case _:
                    values = [self._evaluator.value(each, state.environment) for each in walk.inputs(statement)]
                    results = self._effect(statement, values, state)
                    state.environment.update(zip(walk.outputs(statement), results, strict=False))
        return state

    def _if(self, statement: ir.If, state: State, exits: Exits) -> State | None:
        condition = self._evaluator.condition(statement.condition, state.environment)
        if not isinstance(condition, Term):
            return self.run(statement.then if condition else statement.otherwise, state, exits)
        self._records.append(Guard(*self._here(state), (condition,), statement))
        escaped = len(exits)
        arms = (statement.then, condition), (statement.otherwise, logic.negate(condition))
        ends = [end for arm, taken in arms if (end := self.run(arm, state.given(taken), exits))]
        return self._merge(statement, state, ends, is_everyone=len(exits) == escaped)

    def _join(
        self, block: ir.Block | ir.Loop, entry: State, ends: list[State], inner: Exits, exits: Exits
    ) -> State | None:
        outward = [each for each in inner if each[0] is not block.label]
        exits += outward
        ends = ends + [state for to, state in inner if to is block.label]
        return self._merge(block, entry, ends, is_everyone=not outward)

    def _forget_dead(self, state: State, after: ir.Statement) -> None:
        state.environment = {
            holder: value
            for holder, value in state.environment.items()
            if not isinstance(holder, ir.Var)
            or self._lifetimes.outlives(holder, after)
            or holder in self._counts.variables
        }

    def _merge(
        self, statement: ir.Statement, entry: State, ends: Sequence[State], *, is_everyone: bool
    ) -> State | None:
        """`is_everyone` says that whoever came into the statement at `entry` leaves through one of `ends`."""
        if not ends:
            return None
        for end in ends:
            self._work += len(end.environment) // _VARIABLES_FOR_A_STATEMENT
            self._forget_dead(end, statement)
        common = tuple(each for each in ends[0].path if all(each in end.path for end in ends[1:]))
        conditions = [logic.all_of(each for each in end.path if each not in common) for end in ends]
        environment = ends[-1].environment
        for end, condition in zip(ends[-2::-1], conditions[-2::-1], strict=True):
            environment = dict(self._choose(condition, end.environment, environment))
        facts = dict.fromkeys(fact for end in ends for fact in end.facts)
        path = entry.path if is_everyone else common + logic.conjuncts(logic.any_of(conditions))
        return State(environment, path, tuple(facts))

    def _choose(self, condition: Bool, chosen: Environment, other: Environment) -> Iterator[tuple[Holder, Int]]:
        for holder in chosen | other:
            first, second = chosen.get(holder), other.get(holder)
            if first is second and first is not None:
                yield holder, first
            elif holder.name or (first is not None and second is not None):
                type_ = _type_of(holder)
                first, second = (self._evaluator.anything(type_) if each is None else each for each in (first, second))
                yield holder, self._evaluator.shallow(logic.ite(condition, first, second), type_)

    def _loop(self, loop: ir.Loop, entry: State) -> Exits:
        start = len(self._records)
        exits, is_regular = self._summarized(loop, entry)
        place = loop, len(self._loops)  # once an outer loop is unrolled, this one's bounds may be known
        summarized = self._records[start:]
        if is_regular or place in self._endless or self._is_beside_the_point(loop, summarized):
            return exits
        del self._records[start:]
        self._memory.pass_end_of(loop)
        if (unrolled := self._unrolled(loop, entry)) is not None:
            return unrolled
        self._records[start:] = summarized
        self._endless.add(place)
        return exits

    def _is_beside_the_point(self, loop: ir.Loop, records: list[Record]) -> bool:
        """As is a reduction by shuffles: it touches nothing, orders nothing, and leaves nothing that steers."""
        if not all(isinstance(each, Repetition | Guard) or _only_meets(each) for each in records):
            return False
        changed = (each for each in _changed_in(loop, self._summary.kernel.idle) if isinstance(each, ir.Var))
        return not any(each in self._steering and self._lifetimes.outlives(each, loop) for each in changed)

    def _unrolled(self, loop: ir.Loop, entry: State) -> Exits | None:
        exits: Exits = []
        state: State | None = entry.given(True)
        limit = self._work + BUDGET.statements_per_unrolling
        under_guards = 1 if walk.contains(loop.body, ir.Loop) else BUDGET.unrolled_trips_under_guards
        for trips in range(BUDGET.unrolled_trips):
            state = self.run(loop.body, state, exits)
            if state is None:
                return exits
            is_costly = (
                self._work > min(limit, BUDGET.statements_with_unrolling)
                or len(self._summary.pool.terms) > self._terms_with_unrolling
            )
            if is_costly or (exits and trips >= under_guards):
                break
        return None

    def _summarized(self, loop: ir.Loop, entry: State) -> tuple[Exits, bool]:
        """Run one arbitrary trip. Also says whether all that steers the loop moves in fixed steps."""
        pool, evaluator = self._summary.pool, self._evaluator
        trip = pool.symbol(f"trip{loop.site.span.line}", Role.TRIP, 0, _MOST_TRIPS, loop)
        repetition = Repetition(*self._here(entry), (False, True), loop, trip)
        self._records.append(repetition)
        symbols = {
            holder: pool.symbol("carried", Role.CARRIED, _type_of(holder).lowest, _type_of(holder).highest)
            for holder in (*_changed_in(loop, self._summary.kernel.idle), *self._counts.variables)
            if holder in entry.environment or (holder.name and not self._is_local_to(loop, holder))
        }
        outer = self._loops, evaluator.trips
        self._loops, evaluator.trips = (*self._loops, repetition), (*evaluator.trips, trip)
        exits: Exits = []
        end = self.run(loop.body, State(entry.environment | symbols, entry.path, entry.facts), exits)
        self._loops, evaluator.trips = outer

        carried = {}
        for holder, symbol in symbols.items():
            first = entry.environment[holder] if holder in entry.environment else evaluator.anything(_type_of(holder))
            carried[symbol] = Carried(_type_of(holder), first, end.environment[holder] if end else symbol)
        goes_on = end is not None and logic.all_of(each for each in end.path if each not in entry.path)
        repetition.terms = goes_on, True
        records = self._records[repetition.order :]
        recurrences = Recurrences(carried, trip, goes_on, evaluator)
        recurrences.solve_for(*(value for record in records for value in _values_of(record)))
        for _, state in exits:
            self._forget_dead(state, loop)
            recurrences.solve_for(*state.environment.values(), *state.path, *(fact.condition for fact in state.facts))
        is_regular = not any(
            symbol in recurrences.irregular for holder, symbol in symbols.items() if holder in self._steering
        )
        solved = Rewriter(recurrences.solved)
        for record in records:
            record.rewrite(solved)
            if isinstance(record, Touch):
                record.values, record.result = tuple(map(solved, record.values)), solved(record.result)
        repetition.terms = repetition.goes_on, _reached(trip, repetition.goes_on)
        exits = [(label, _rewritten(state, solved)) for label, state in exits]
        return self._after(repetition, entry, exits), is_regular

    def _is_local_to(self, loop: ir.Loop, holder: Holder) -> bool:
        return isinstance(holder, ir.Var) and self._lifetimes.is_inside(holder, loop)

    def _after(self, repetition: Repetition, entry: State, exits: Exits) -> Exits:
        """The exits as they are in the last trip. A loop that is entered is taken to end."""
        trip, pool = repetition.trip, self._summary.pool
        leaves = logic.any_of(logic.all_of(each for each in state.path if each not in entry.path) for _, state in exits)
        is_used = any(trip.detail in unknowns(*state.environment.values()) for _, state in exits)
        is_plain = is_used and leaves is logic.negate(repetition.goes_on)
        if is_plain and (count := trip_count(repetition.goes_on, trip)) is not None:
            return [(label, _rewritten(state, Rewriter({trip: count}))) for label, state in exits]
        others = unknowns(leaves, repetition.goes_on) - {trip.detail}
        last = self._evaluator.determined_by(UINT, [pool.symbols[each] for each in others if each in pool.symbols])
        assert isinstance(last, Term)
        last.high = last.detail.high = _MOST_TRIPS
        at_last = Rewriter({trip: last})
        ends = at_last.condition(logic.all_of([leaves, repetition.reached]))
        fact = Fact(last.detail, logic.implies(logic.all_of(entry.path), ends))
        result = [(label, _rewritten(state, at_last)) for label, state in exits]
        for _, state in result:
            state.facts += (fact,)
        return result

    def _effect(self, statement: ir.Simple, values: list[Int], state: State) -> Sequence[Int]:
        """Record what the statement does, and give its results."""
        evaluator, summary = self._evaluator, self._summary
        self._counts.follow(statement, values, state.environment)
        if not isinstance(statement, ir.Assign | ir.Load | ir.Store):
            self._memory.note_meeting()
        match statement:
            case ir.Assign():
                if facts := self._ranks.about_counts(values[0]):
                    state.facts = tuple(dict.fromkeys((*state.facts, *facts)))
                return values
            case ir.Load() | ir.Store() | ir.Atomic():
                return self._access(statement, values, state)
            case ir.Barrier() if statement in self._outlasted:
                flags = integers.bit_xor(values[0], self._outlasted[statement])
                self._records.append(Sync(*self._here(state), (flags,), statement))
            case ir.Barrier(takes_present_lanes=True):
                self._records.append(Sync(*self._here(state), (values[0],), self._among_present_lanes(statement)))
            case ir.Barrier(mask=mask) if mask and integers.mod(add(values[-1], 1), 1 << summary.target.wave_size) != 0:
                self._meet_in_tiles(statement, values[0], values[-1], state)
            case ir.Barrier() | ir.Fence() | ir.Wait():
                self._records.append(Sync(*self._here(state), tuple(values), statement))
            case ir.AsyncCopy():
                return [self._copy(statement, values, state)]
            case ir.Assume():
                premise = Premise(*self._here(state), (logic.ne(values[0], 0),), statement)
                self._records.append(premise)
                state.facts += (Fact(None, premise.holds),)
            case ir.Collective() if statement.pattern == "reduce" or statement.source:
                return [self._collective(statement, values, state)]
            case ir.Collective():
                place = evaluator.anything(statement.target.type)
                state.facts += tuple(self._ranks.about_scan(statement, values[0], place))
                return [place]
            case ir.Opaque() if statement.operands is not None:
                return [summary.pool.call(evaluator.function(None, each.type), *values) for each in statement.targets]
            case ir.Opaque() if statement.name:
                summary.opaque.append(statement.name)
            case ir.Opaque():
                pass  # its results may be anything
            case ir.Signal() | ir.NamedBarrier() | ir.Transfer():
                return self._step(statement, values, state)
            case ir.Batch():
                self._records.append(Step(*self._here(state), tuple(values), statement))
            case ir.GlobalSync() | ir.Retire():
                pass  # it can only order accesses, and a proof does without that order
            case _:
                assert_never(statement)
        return [evaluator.anything(target.type) for target in walk.outputs(statement)]

    def _step(self, statement: ir.Signal | ir.NamedBarrier | ir.Transfer, values: list[Int], state: State) -> list[Int]:
        accesses = walk.accesses(statement)
        site = statement.site if isinstance(statement, ir.NamedBarrier) else accesses[0].site
        self._records.append(Sync(*self._here(state), (0,), ir.Fence(ir.Const(0, UINT), ir.Scope.ITEM, site)))
        if isinstance(statement, ir.Transfer):
            is_global = [all(memory.space is ir.Space.GLOBAL for memory in each.objects) for each in accesses]
            values = [value for value, is_left_out in zip_longest(values, is_global) if not is_left_out]
        results = [self._evaluator.anything(target.type) for target in walk.outputs(statement)]
        self._records.append(Step(*self._here(state), tuple(values), statement, *results))
        return results

    def _meet_in_tiles(self, barrier: ir.Barrier, flags: Int, mask: Int, state: State) -> None:
        """A proof shows that each tile comes whole."""
        if self._ranks.active_masks.get(mask) == (self._loops, state.path):
            return  # all whom it names come, and a proof does without their order
        if (mask, state.path) not in self._tiles:
            self._tiles[mask, state.path] = tile_width(mask, state.path, self._summary)
        if width := self._tiles[mask, state.path]:
            self._records.append(Sync(*self._here(state), (flags,), barrier, width))
        else:
            self._summary.gaps.append(f"the mask on line {barrier.site.span.line} does not name the whole warp")

    def _among_present_lanes(self, barrier: ir.Barrier) -> ir.Barrier | ir.Fence:
        """In lockstep it only keeps statements in order. Otherwise a proof needs the whole wave to be there."""
        if self._summary.target.lockstep:
            return ir.Fence(barrier.flags, ir.Scope.WAVE, barrier.site)
        return barrier

    def _collective(self, statement: ir.Collective, values: list[Int], state: State) -> Int:
        """A reduction or a shuffle, whose result is the same for all who share its unit and its source."""
        summary, evaluator = self._summary, self._evaluator
        if statement.operation == "first" and evaluator.is_uniform_in_wave(values[0]):
            return values[0]
        is_from_first = statement.among is ir.Scope.WAVE and statement.source and values[1] == 0
        if is_from_first and all(map(evaluator.is_uniform_in_wave, (values[0], *state.path))) and not self._loops:
            return values[0]
        if statement.source and has_role(values[0], Role.TICKET) and (leader := self._source(statement, values, state)):
            return leader(values[0])
        width = min(summary.target.wave_size, statement.cluster or summary.target.wave_size)
        unit = [] if statement.among is ir.Scope.GROUP else [integers.div(summary.lane, width)]
        function = evaluator.function(None, statement.target.type)
        result = summary.pool.call(function, *unit, *values[1:], *summary.group_symbols, *evaluator.trips)
        self._ranks.note_ballot(statement, values[0], result, (self._loops, state.path))
        return result

    def _source(self, shuffle: ir.Collective, values: list[Int], state: State) -> Rewriter | None:
        """Into the terms of the lane that a shuffle reads, if that is one for the whole wave and surely there."""
        summary, width = self._summary, self._summary.target.wave_size
        x, row, lane = summary.local_id[0], summary.local_size[0], values[1]
        is_whole = isinstance(row, int) and row % width == 0 and not summary.shape.global_size
        is_fixed = shuffle.among is ir.Scope.WAVE and shuffle.operation != "first" and lane in range(width)
        if not (is_whole and is_fixed and isinstance(x, Term)) or has_role(values[0], Role.CARRIED):
            return None
        has_met = (
            self._memory.is_in_order
            and any(  # a proof shows that the whole wave comes to a meeting
                _only_meets(each) and not each.tile and (each.loops, each.path) == (self._loops, state.path)
                for each in self._records[-1:]
                if isinstance(each, Sync)
            )
        )
        guards = [each.condition for each in state.facts if each.subject is None] + ([] if has_met else [*state.path])
        if all(map(self._evaluator.is_uniform_in_wave, guards)) and (has_met or not self._loops):
            return Rewriter({x: add(mul(integers.div(x, width), width), lane)})
        return None

    def _touch(self, access: ir.Access, memory: ir.MemoryObject, state: State, inside: Bool, *terms: Int) -> Touch:
        order, loops, path, facts = self._here(state)
        path += tuple(part for each in facts if each.subject is None for part in logic.conjuncts(each.condition))
        touch = Touch(order, loops, path + logic.conjuncts(inside), facts, terms, access, memory)
        self._records.append(touch)
        return touch

    def _access(self, statement: ir.Load | ir.Store | ir.Atomic, values: list[Int], state: State) -> Sequence[Int]:
        access, (pointer, *operands) = statement.access, values
        if statement in self._summary.kernel.blind:
            operands = [self._evaluator.anything(access.type) for _ in operands]
        if access.queue and access.queue is not ir.Queue.COPIES:
            self._summary.gaps.append(f"a proof cannot follow the asynchronous copy on line {access.site.span.line}")
        results: Sequence[Int] = []
        targets = self._memory.targets(access, pointer)
        for memory, offset, inside in targets:
            touch = self._touch(access, memory, state, inside, offset, *self._counts.now(state.environment))
            touch.values = tuple(operands)
            if isinstance(statement, ir.Load):
                loaded, facts = self._memory.load(touch, state.environment)
                results = [logic.ite(inside, new, old) for new, old in zip(loaded, results or loaded, strict=True)]
                state.facts += tuple(facts)
            elif memory.space is ir.Space.PRIVATE:
                stored = operands if isinstance(statement, ir.Store) else [self._evaluator.anything(access.type)]
                self._memory.store_private(access, memory, offset, stored, inside, state.environment)
            elif isinstance(statement, ir.Atomic) and len(targets) == 1:
                touch.atomic, touch.result = statement, self._memory.update(statement, touch)
                results = [touch.result]
            else:
                self._memory.note_write(touch, is_plain=isinstance(statement, ir.Store))
        return results or [self._evaluator.anything(target.type) for target in walk.outputs(statement)]

    def _copy(self, statement: ir.AsyncCopy, values: list[Int], state: State) -> Int:
        source, destination, count, stride, shared = values
        pool = self._summary.pool
        function = self._evaluator.function(None, LONG)
        function.low = 1
        event = logic.ite(logic.eq(shared, 0), pool.call(function, *self._evaluator.trips), shared)
        element = pool.symbol("element", Role.TRIP, 0, _MOST_TRIPS)
        for access, pointer in (statement.source, source), (statement.destination, destination):
            for memory, offset, inside in self._memory.targets(access, pointer):
                step = access.size if memory.space is ir.Space.LOCAL else stride
                copied = logic.all_of([inside, logic.lt(element, count)])
                self._touch(access, memory, state, copied, add(offset, mul(element, step)), event).element = element
        return event


def _changed_in(loop: ir.Loop, idle: frozenset[ir.Statement]) -> list[Holder]:
    changed: dict[Holder, None] = {}
    for statement in (each for each in walk.statements(loop.body) if each not in idle):
        changed |= dict.fromkeys(walk.outputs(statement))
        written = (memory for access in walk.accesses(statement) if access.mode.writes for memory in access.objects)
        changed |= dict.fromkeys(memory for memory in written if memory.space is ir.Space.PRIVATE)
    return list(changed)


def _only_meets(record: Record) -> bool:
    return isinstance(record, Sync) and isinstance(record.statement, ir.Barrier) and record.terms[0] == 0


def _values_of(record: Record) -> tuple[Int, ...]:
    stored = record.values if isinstance(record, Touch) else ()
    return *record.path, *record.terms, *stored, *(fact.condition for fact in record.facts)


def _rewritten(state: State, rewriter: Rewriter) -> State:
    environment = {holder: rewriter(value) for holder, value in state.environment.items()}
    return State(environment, rewrite_path(state.path, rewriter), rewrite_facts(state.facts, rewriter))


def _reached(trip: Term, goes_on: Bool) -> Bool:
    """What follows from reaching a trip. Of the trips before it, only the first and the last are spoken of."""
    earlier = [Rewriter({trip: each}).condition(goes_on) for each in (0, sub(trip, 1))]
    for condition in logic.conjuncts(goes_on):
        if is_a(condition, "not"):  # as in `i != n`: a counter that moves by one cannot jump over its end
            (tested,) = condition.operands[0].operands  # type: ignore[union-attr]
            first = Rewriter({trip: 0})(tested)
            for step in 1, -1:
                if tested == add(first, mul(trip, step)):
                    root = mul(first, -step)
                    earlier.append(logic.any_of([logic.lt(root, 0), logic.le(trip, root)]))
    return logic.implies(logic.lt(0, trip), logic.all_of(earlier))
