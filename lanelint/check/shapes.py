"""Chooses among the launches that were searched. One that fits the kernel and runs the same code cleanly excuses it."""

from __future__ import annotations

from lanelint.analysis.contract.clauses.group_shape import is_on_the_local_id
from lanelint.check.context import Context
from lanelint.check.search import Search
from lanelint.check.triage import Triage
from lanelint.model import ir, walk
from lanelint.model.faults import Fault, Kind
from lanelint.model.hazards import OutOfBounds
from lanelint.runtime.checkers.coverage import Went

_BOTH_WAYS = Went.TRUE | Went.FALSE


class Shapes:
    def __init__(self, context: Context) -> None:
        self.searches: list[Search] = []  # so far, for when time runs out
        self._context = context
        self._triage = Triage(context)

    def search_all(self) -> list[Search]:
        """Under `--strict`, every launch counts."""
        for candidate in self._context.scenarios.launches(self._context.solver):
            self.searches.append(search := Search(self._context, self._triage, candidate))
            search.begin(None)
            search.finish()
        return [each for each in self.searches if each.is_possible] or self.searches[:1]

    def search_best(self) -> Search:
        best: Search | None = None
        for candidate in self._context.scenarios.launches(self._context.solver):
            if best and candidate.guess.is_last_resort and not self._overruns(best):
                break
            if best and candidate.guess.wastes_array and not self._may_waste(best):
                continue
            self.searches.append(search := Search(self._context, self._triage, candidate))
            search.begin(best)
            if best is None or self._is_better(search, best):
                search.finish()
            if search.is_possible and (best is None or self._is_better(search, best)):
                best = search
            if best and not (best.found.faults or self.is_too_large(best) or self._kills_a_guard(best)):
                break
        return best or self.searches[0]

    def _may_waste(self, best: Search) -> bool:
        """Whether there is reason to try a shape that leaves half of an array unused."""
        return best.candidate.guess.wastes_array or self._overruns(best) or self._ends_a_stride_at_once(best)

    def _ends_a_stride_at_once(self, search: Search) -> bool:
        """Whether a loop around a barrier steps by the group's size, and that leaves it a single trip."""
        dependence = self._context.dependence
        trips = search.usual_outcome.coverage.trips if search.usual_outcome and not self._context.job.local_size else {}
        for test, loop in dependence.loop_exits.items():
            if trips.get(loop) == 1 and walk.contains(loop.body, ir.Barrier):
                asks = {each.ask if isinstance(each, ir.Query) else None for each in dependence.of_inputs(test)}
                if ir.Ask.LOCAL_SIZE in asks and asks <= {ir.Ask.LOCAL_SIZE, ir.Ask.LOCAL_ID}:
                    return True
        return False

    def _is_better(self, search: Search, best: Search) -> bool:
        if not all(map(search.has_run, best.found.faults)):
            return False
        is_misfit = self.is_too_large(search) or (self._is_too_small(search) and not self._is_too_small(best))
        if self._overruns(best):
            is_at_fault = any(each.kind in (Kind.OVERRUN, Kind.UNWRITTEN) for each in search.found.faults)
            return _subjects(search) < _subjects(best) or not (self.is_too_large(search) or is_at_fault)
        if is_misfit or self._kills_a_guard(search) > self._kills_a_guard(best):
            return False
        if self._kills_a_guard(best) and not self._kills_a_guard(search):
            return not any(each.kind in (Kind.OVERRUN, Kind.UNWRITTEN) for each in search.found.faults)
        return _subjects(search) < _subjects(best) and all(
            self._keeps_guards(search, best, f) for f in best.found.faults
        )

    def is_too_large(self, search: Search) -> bool:
        """Whether the ids alone overrun a local array, even if some guard would excuse that."""
        hazards = search.usual_outcome.hazards if search.usual_outcome else []
        overruns = (each for each in hazards if isinstance(each, OutOfBounds) and each.object.space is ir.Space.LOCAL)
        addresses = (self._context.dependence.of_address(each.touch.access) for each in overruns)
        return any(each and all(isinstance(origin, ir.Query) for origin in each) for each in addresses)

    def _overruns(self, search: Search) -> bool:
        return self.is_too_large(search) or any(each.kind is Kind.OVERRUN for each in search.found.faults)

    def _is_too_small(self, search: Search) -> bool:
        """Whether it reads unwritten memory, where that is no finding."""
        outcome = search.usual_outcome
        return bool(outcome and outcome.undefined and not self._context.replays.minds_undefined)

    def _went(self, search: Search, guard: ir.If) -> int:
        return search.usual_outcome.coverage.branches.get(guard, 0) & _BOTH_WAYS if search.usual_outcome else 0

    def _kills_a_guard(self, search: Search) -> bool:
        """Whether a guard on the local id, around a barrier of the group, goes only one way."""
        if self._ends_a_stride_at_once(search):
            return True
        context = self._context
        barriers = (
            each for each in search.found.reached if isinstance(each, ir.Barrier) and each.among is ir.Scope.GROUP
        )
        guards = context.dependence.choices(barriers) if not context.job.local_size else ()
        local = (each for each in guards if is_on_the_local_id(each, context.dependence))
        return any(self._went(search, each) not in (0, _BOTH_WAYS) for each in local)

    def _keeps_guards(self, search: Search, best: Search, fault: Fault) -> bool:
        """Whether the guards on the ids that parted the faulty statements' work-items still do."""
        dependence = self._context.dependence
        statements = [*(dependence.owners[each] for each in fault.accesses), *fault.waits]
        choices = dependence.choices(statements)
        guards = [each for each in choices if is_on_the_local_id(each, dependence)]
        if fault.waits:  # sizes that fill every group would hide a divergence at any shape
            steering = dependence.influences(choices)
            guards += (each for each in best.roles.ragged if dependence.of_inputs(each) <= steering)
        return all(self._went(search, each) == _BOTH_WAYS for each in guards if self._went(best, each) == _BOTH_WAYS)


def _subjects(search: Search) -> set[object]:
    return {(each.kind.is_race or each.kind, each.identity.subject) for each in search.found.faults}
