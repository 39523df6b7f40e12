"""What every stage of one job's check works with."""

from __future__ import annotations

from functools import cached_property

from lanelint.analysis.contract.caller import Caller
from lanelint.analysis.contract.clauses import catalogue
from lanelint.analysis.contract.contract import Contract
from lanelint.analysis.domains.dependence import Dependence
from lanelint.analysis.smt.solver import Solver
from lanelint.analysis.symbolic.summary import Shape
from lanelint.analysis.terms.nodes import TooLarge
from lanelint.check.replays import Replays
from lanelint.check.scenarios import Scenarios
from lanelint.check.unread import UnreadCode
from lanelint.load.jobs import Job
from lanelint.model import ir
from lanelint.model.launch import Triple
from lanelint.model.steering import Steering
from lanelint.model.vocabulary import vocabulary_of


class Context:
    def __init__(self, job: Job, deadline: float) -> None:
        given = job.given
        self.job = job
        self.words = vocabulary_of(job.kernel.language)
        self.clauses = catalogue(strict=job.options.strict)
        self.dependence = Dependence(job.kernel)
        self.caller = Caller(
            job.kernel, self.dependence, {*given.scalars, *given.buffers, *given.local_bytes}, job.orders
        )
        self.scenarios = Scenarios(job, self.caller)
        self.replays = Replays(job, self.caller, deadline)
        self.solver = Solver(job.budget, deadline)
        self._searches: set[str] = set()
        self._is_too_large = False

    def contract(self, shape: Shape, num_groups: Triple) -> Contract:
        """May raise `TooLarge`."""
        job = self.job
        if self._is_too_large:
            raise TooLarge
        try:
            contract = Contract(
                self.caller, self.clauses, shape, num_groups, job.target, job.given.scalars, self.solver, job.budget
            )
        except TooLarge:
            self._is_too_large = True  # another shape will not make it much smaller
            self.replays.steps += job.budget.statements
            raise
        self.solver.renew()
        self.replays.steps += contract.terms // job.budget.terms_per_step
        return contract

    @cached_property
    def unread(self) -> UnreadCode:
        return UnreadCode(self.job.kernel, self.dependence)

    @cached_property
    def steering(self) -> Steering:
        return Steering(self.job.kernel)

    @cached_property
    def steering_inputs(self) -> set[str]:
        """The names of those that bear on where and whether the kernel meets others or touches what may be at fault."""
        dependence, may_race = self.dependence, self.job.program.survey.may_race

        def matters(statement: ir.Statement) -> bool:
            if isinstance(statement, ir.Load | ir.Store):
                return statement.access.is_wild or any(
                    each in may_race or each.size for each in statement.access.objects
                )
            return not isinstance(statement, ir.Assign | ir.Opaque | ir.Collective | ir.Control)

        effects = list(filter(matters, dependence.statements))
        origins = dependence.influences([*effects, *{guard for each in effects for guard in dependence.guards[each]}])
        shuffles = (each for each in dependence.statements if isinstance(each, ir.Collective))
        origins |= dependence.of_expressions(each.source for each in shuffles if each.source)
        return {each.name for each in origins if isinstance(each, ir.Argument | ir.MemoryObject)}

    def is_first(self, search: str) -> bool:
        """A costly search is made at only one launch."""
        is_new = search not in self._searches
        self._searches.add(search)
        return is_new

    @property
    def effort(self) -> int:
        """All work so far, in steps."""
        return self.replays.steps + self.solver.spent // self.job.budget.units_per_step
