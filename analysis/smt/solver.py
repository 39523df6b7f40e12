"""Asks z3, within a budget that is counted in its own units so that results repeat."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from lanelint.analysis.smt.encoding import BitEncoding, IntegerEncoding, LinearEncoding
from lanelint.analysis.smt.lemmas import by_reversed_width, is_nonlinear, lemmas_for
from lanelint.analysis.smt.local_search import find_values
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Bool, Int, Term, subterms, unknowns
from lanelint.model.budget import UNLIMITED, Budget

_BIT_COST = 4  # bits take this much longer for each unit, which counts where the total is bounded


class OutOfTime(Exception):
    """The wall clock's backstop was reached."""


class Answer(NamedTuple):
    possible: bool | None  # None if the solver gave up
    values: Mapping[Term, int] = {}

    def value(self, term: Int) -> int:
        return self.values.get(term, 0) if isinstance(term, Term) else term


class Solver:
    def __init__(self, budget: Budget, deadline: float) -> None:
        self._budget = budget
        self._is_bounded = budget.kernel_units != UNLIMITED
        self.units_left = budget.proof_units
        self._deadline = deadline
        self.spent = 0
        self._latest: dict[Term, int] = {}  # of each symbol; the next question is likely to be much like the last
        self._answers: dict[tuple[Bool, tuple[Term, ...], bool], Answer] = {}

    @cached_property
    def _z3(self) -> Any:
        import z3  # slow to import, and most simple kernels never need it

        return z3

    @cached_property
    def _context(self) -> Any:
        return self._z3.Context()

    @cached_property
    def _parser(self) -> Any:
        """A solver's own parser takes longer to set up than most questions take to answer."""
        return self._z3.ParserContext(self._context)

    def renew(self) -> None:
        """Give the next proof its budget."""
        budget = self._budget
        self.units_left = budget.proof_units if self.spent < budget.kernel_units else budget.proof_units // 8
        self._answers.clear()

    @contextmanager
    def choosing_inputs(self) -> Iterator[None]:
        """Inputs have a budget of their own, since they must be chosen even once a proof has spent all."""
        left, self.units_left = self.units_left, self._budget.input_units
        try:
            yield
        finally:
            self.units_left = left

    def check_time(self) -> float:
        """The seconds that are left."""
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return seconds

    def ask(
        self, conditions: Iterable[Bool], wanted: Sequence[Term] = (), *, effort: float = 1, roughly: bool = False
    ) -> Answer:
        """Whether the conditions can hold together, and if so with which values of `wanted`.

        `roughly` allows values that meet the conditions only if bitwise operations are left uninterpreted.
        """
        formula = logic.all_of(conditions)
        if formula is False or (formula is True and not wanted):
            return Answer(formula)
        key = formula, tuple(wanted), roughly
        if key not in self._answers:
            before = self.units_left
            self._answers[key] = self._decide(formula, wanted, effort, roughly)
            self._latest |= self._answers[key].values
            if self._answers[key].possible is False:  # a proof that is getting on is worth more time
                self.units_left += (before - self.units_left) // 2
        return self._answers[key]

    def _decide(self, formula: Bool, wanted: Sequence[Term], effort: float, roughly: bool) -> Answer:
        units = int(self._budget.query_units * effort)
        has_products = any(map(is_nonlinear, subterms(formula)))
        work = self._budget.search_terms if has_products else self._budget.linear_search_terms
        if found := self._by_search(formula, wanted, work):
            return found
        if not wanted and (cases := by_reversed_width(formula)):
            return Answer(False if all(self.ask([each], effort=effort).possible is False for each in cases) else None)
        if has_products and not wanted:
            relaxed = self._check(LinearEncoding(), logic.all_of([formula, *lemmas_for(formula)]), (), units)
            if relaxed.possible is False:
                return relaxed
        encoding = IntegerEncoding()
        answer = self._check(encoding, formula, wanted, units)
        is_open = answer.possible is None and not has_products
        if is_open and (found := self._by_search(formula, wanted, self._budget.search_terms)):
            return found
        is_settled = answer.possible is False or encoding.is_exact or roughly
        is_hopeless = has_products and wanted and self._is_bounded  # wide multipliers take seconds, and seldom answer
        if not (is_settled or is_hopeless) and (bits := BitEncoding.fitting([formula, *wanted])):
            share = _BIT_COST if self._is_bounded else 1
            before = self.units_left
            exact = self._check(bits, formula, wanted, int(self._budget.bit_query_units * effort) // share)
            self.units_left -= (before - self.units_left) * (share - 1)
            return answer if exact.possible is None else exact
        return answer

    def _by_search(self, formula: Bool, wanted: Sequence[Term], work: int) -> Answer | None:
        if self.units_left <= 0 or any(each.inverse for each in unknowns(formula)):  # the search knows no lemmas
            return None
        if (values := find_values(formula, wanted, self._latest, work)) is None:
            return None
        self._latest |= values
        return Answer(True, {each: values[each] for each in wanted})

    def _check(self, encoding: IntegerEncoding, formula: Bool, wanted: Sequence[Term], units: int) -> Answer:
        seconds = self.check_time()
        if self.units_left <= 0:
            return Answer(None)
        z3 = self._z3
        encoding.require(formula)
        names = [encoding.text(each) for each in wanted]
        outputs = [f"(declare-const w{at} {encoding.sort}) (assert (= w{at} {name}))" for at, name in enumerate(names)]
        script = "\n".join([encoding.script(), *outputs])
        if self._is_bounded:  # z3 counts next to nothing for taking a formula in
            self.units_left -= len(script)
            if len(script) > self._budget.script_characters:
                return Answer(None)
        solver = z3.SimpleSolver(ctx=self._context)
        solver.set(rlimit=units, timeout=int(1000 * min(seconds, 3600)) + 1)
        assertions, context = self._parser.from_string(f"(push) {script}"), self._context.ref()
        for at in range(len(assertions)):  # `solver.add` is slow to wrap and check each
            z3.Z3_solver_assert(context, solver.solver, z3.Z3_ast_vector_get(context, assertions.vector, at))
        self._parser.from_string("(pop)")
        result = solver.check()
        spent = solver.statistics().get_key_value("rlimit count")
        self.units_left, self.spent = self.units_left - (spent - self.spent), spent
        if result != z3.sat:
            if result == z3.unknown and time.monotonic() > self._deadline:
                raise OutOfTime
            return Answer(False if result == z3.unsat else None)
        if not wanted:
            return Answer(True)
        model = solver.model()
        found = {each.name(): model[each] for each in model.decls() if each.name().startswith("w")}
        numbers = [found.get(f"w{at}") for at in range(len(wanted))]
        return Answer(True, {
            term: 0 if number is None else number.as_signed_long() if z3.is_bv(number) else number.as_long()
            for term, number in zip(wanted, numbers, strict=True)
        })  # fmt: skip
