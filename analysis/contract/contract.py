"""A kernel's contract at one shape of launch: the clauses that hold together, inputs for them, and the proof."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, reduce

from lanelint.analysis.contract.assertions import at_the_corners
from lanelint.analysis.contract.caller import Caller
from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.inputs import Example, Exercise, counterexample
from lanelint.analysis.contract.orders import ordered
from lanelint.analysis.contract.uses import Uses
from lanelint.analysis.proof.prover import Assumption, Failure, Prover
from lanelint.analysis.smt.solver import Solver
from lanelint.analysis.symbolic.execution import summarize
from lanelint.analysis.symbolic.printer import spell
from lanelint.analysis.symbolic.summary import Premise, Shape, Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, add, has_role, subterms, unknowns
from lanelint.model import ir
from lanelint.model.assumptions import NO_OVERFLOW
from lanelint.model.budget import Budget
from lanelint.model.launch import Triple
from lanelint.model.reasons import Cause, Reason
from lanelint.model.targets import Target

_LONGER_TRIPS = 24


class Contract:
    """Any method may raise `TooLarge` or `OutOfTime`."""

    def __init__(
        self,
        caller: Caller,
        clauses: Sequence[Clause],
        shape: Shape,
        num_groups: Triple,
        target: Target,
        known: Mapping[str, float],
        solver: Solver,
        budget: Budget,
    ) -> None:
        """`num_groups` is the grid that the inputs are for, where `shape` leaves it open."""
        self._caller = caller
        self._clauses = clauses
        self._solver = solver
        self._budget = budget
        self._summary = summary = summarize(caller.kernel, shape, target, known)
        self.prover = Prover(summary, solver, budget)
        self._corners = at_the_corners(summary)
        self._num_groups = num_groups

    @cached_property
    def uses(self) -> Uses:
        return Uses(self._summary, self._caller, self.prover.shared)

    @cached_property
    def _exercise(self) -> Exercise:
        with self._solver.choosing_inputs():
            return Exercise(self.uses, self._solver, [*self.prover.premises, *self._corners])

    @cached_property
    def _is_possible(self) -> bool | None:
        """Whether any arguments meet the assertions and assumptions."""
        return self._exercise.is_possible if self.prover.premises or self._corners else True

    @cached_property
    def offered(self) -> list[Assumption]:
        """What the clauses may assume of the numbers. Many proofs never ask.

        What the code needs to run comes before what a clause would like, so no clause can make a guard dead.
        """
        uses, exercise = self.uses, self._exercise
        with self._solver.choosing_inputs():
            exercise.launch(self._num_groups)
            limits = [each for clause in self._clauses for each in clause.limits(uses)]
            granted = exercise.wishes.grant_each([each.condition for each in limits])
            exercise.split([each for each in uses.bounds if each.is_ragged])
            exercise.cover()
            assumptions = [each for clause in self._clauses for each in clause.assumptions(uses)]
            granted += exercise.offer([each.condition for each in assumptions])
        return [each for each, is_granted in zip(limits + assumptions, granted, strict=True) if is_granted]

    @cached_property
    def usual(self) -> Example:
        _ = self.offered  # the usual inputs meet those
        with self._solver.choosing_inputs():
            return self._exercise.example(self._num_groups)

    @property
    def terms(self) -> int:
        """How many have been built, as a measure of the work done."""
        return len(self._summary.pool.terms)

    @property
    def is_contradictory(self) -> bool:
        """Whether no arguments meet the assertions and assumptions."""
        return self._is_possible is False

    def longer_inputs(self, trips: int = _LONGER_TRIPS, outer_trips: int = 0) -> Example:
        """The usual inputs with more trips, for faults that only some trips show."""
        num_groups = self.usual.num_groups
        with self._solver.choosing_inputs():
            return self._exercise.example(num_groups, trips, outer_trips)

    def brief_inputs(self) -> Example:
        """Inputs with few trips, for the code that comes after a long loop."""
        num_groups = self.usual.num_groups
        with self._solver.choosing_inputs():
            return self._exercise.brief(num_groups, [each.condition for each in self.offered])

    def failures(self, settled: Collection[object] = ()) -> Iterator[Failure]:
        if not self._is_possible:
            yield Failure(Reason(Cause.NO_INPUTS, "no arguments were found that meet the assertions and assumptions"))
        yield from self.prover.failures(self.offer, settled)

    def offer(self, conditions: Sequence[Bool]) -> list[Assumption]:
        named = {each for each in unknowns(*conditions) if each.role is Role.ARGUMENT}
        declared = [
            ordered(memory, loads, self._caller.declared_order[memory.name])
            for memory, loads in self.uses.loads_in(conditions).items()
            if memory.name in self._caller.declared_order
        ]
        about_buffers = [each for clause in self._clauses for each in clause.about_buffers(self.uses, conditions)]
        about_numbers = [each for each in self.offered if named & unknowns(each.condition)] if named else []
        return [*declared, *about_numbers, *about_buffers]

    def counterexample(self, failure: Failure) -> Example | None:
        """Inputs that may show the fault."""
        if not (failure.obligation and failure.conditions):
            return None
        conditions = [*failure.conditions, *self._corners]
        return counterexample(self._summary, self._solver, failure.obligation, conditions, self.usual)

    def overruns(self, *, by_any_input: bool) -> Iterator[Example]:
        """Inputs that may put an access outside its array."""
        seen: set[object] = set()
        for _, obligation in zip(range(self._budget.overruns), self.prover.overruns(), strict=False):
            is_by_input = has_role(obligation.conditions[0], Role.ARGUMENT, Role.INPUT, Role.OTHER, Role.TICKET)
            if obligation.subject in seen or (is_by_input and not by_any_input):
                continue
            conditions = [*obligation.conditions, *self.prover.premises, *(each.condition for each in self.offered)]
            if self._solver.ask(conditions).possible and (
                example := counterexample(self._summary, self._solver, obligation, conditions, self.usual)
            ):
                seen.add(obligation.subject)
                yield example

    def assumptions(self) -> list[str]:
        """What the proof rests on."""
        summary = self._summary
        texts = [self._stated(each) for each in summary.all(Premise)]
        texts += self.prover.needed
        texts += [f"`{name}` touches no shared memory and does not synchronise" for name in summary.opaque]
        for memory in dict.fromkeys(each.memory for each in self.prover.shared):
            if memory.is_argument and memory.space is ir.Space.LOCAL and memory.name not in self._caller.declared:
                size = self._bytes_used(memory)
                texts.append(f"`{memory.name}` holds " + (f"at least {size} bytes" if size else "all that is accessed"))
        if self.prover.assumes_no_overflow:
            texts.append(NO_OVERFLOW)
        return texts

    def _stated(self, premise: Premise) -> str:
        assertion, line = premise.statement, premise.statement.site.span.line
        if assertion.site.span == self._summary.kernel.span:
            return assertion.text
        if isinstance(assertion.condition, ir.Const):
            return f"line {line}, which aborts the launch, is not reached"
        return f"{assertion.text} (asserted on line {line})"

    def _bytes_used(self, memory: ir.MemoryObject) -> str | None:
        """How large an argument's buffer must be, if its accesses show that."""
        ends: list[Int] = []
        for touch in (each for each in self._summary.all(Touch) if each.memory is memory):
            end = self.uses.highest(add(touch.offset, touch.access.size), touch)
            if end is None or has_role(touch.offset, Role.INPUT, Role.OTHER, Role.TICKET):
                return None
            ends.append(end)
        largest = reduce(logic.maximum, ends)
        return None if any(each.operation == "min" for each in subterms(largest)) else spell(largest, self._summary)
