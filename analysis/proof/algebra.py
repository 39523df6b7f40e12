"""Draws the consequences of some conditions without a solver. For most obligations, one of them is `False`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from lanelint.analysis.proof.digits import Window, digits, equal_remainders, window, with_quotients
from lanelint.analysis.proof.enumeration import Enumeration, is_theirs
from lanelint.analysis.proof.simplifier import Simplifier
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.inequalities import Contradiction, Inequalities, inequalities_in, is_varying
from lanelint.analysis.terms.nodes import Bool, Int, Term, by_age, factors, is_a, mul, polynomial, sub
from lanelint.analysis.terms.polynomials import Monomial, as_term, atoms, expanded, scaled
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model.budget import Budget

_ROUNDS = 8
_FACTS_FOR_A_STEP = 2
_Facts = dict[Term, None]


class Algebra:
    """Its steps are those of the searches for inequalities, and a few for each round."""

    def __init__(self, budget: Budget) -> None:
        self.steps = 0
        self._budget = budget
        self._results: dict[Bool, Bool] = {}
        self.steps_in_vain = 0

    def consequence(self, formula: Bool) -> Bool:
        """A simpler formula, which can hold if this one can."""
        if formula not in self._results:
            if (
                self.steps_in_vain >= self._budget.algebra_steps_in_vain
                or self.steps >= self._budget.algebra_steps_in_all
            ):
                return formula
            before = self.steps
            try:
                result = logic.all_of(self._simplified(formula))
            except Contradiction:
                result = False
            self.steps_in_vain += 0 if result is False else self.steps - before
            self._results[formula] = result
        return self._results[formula]

    def _simplified(self, formula: Bool) -> _Facts:
        facts, limit = _conjuncts([formula]), self.steps + self._budget.algebra_steps
        for rounds in range(_ROUNDS, -1, -1):
            known = Inequalities(inequalities_in(facts), limit - self.steps)
            try:
                following = _next_round(facts, known) if rounds else facts
            finally:
                self.steps += known.steps + len(facts) // _FACTS_FOR_A_STEP
            if following.keys() == facts.keys():
                break
            facts = following
        if Enumeration(known).refutes([each for each, _ in _windows(facts)], list(facts)):
            raise Contradiction
        return facts


def _conjuncts(conditions: Iterable[Bool]) -> _Facts:
    facts: _Facts = {}
    for condition in conditions:
        for part in logic.conjuncts(condition):
            if not isinstance(part, Term) or (part.opposite is not None and part.opposite in facts):
                raise Contradiction
            facts[part] = None
    return facts


def _next_round(facts: _Facts, known: Inequalities) -> _Facts:
    """Each step waits until those before it have nothing left to do, since it may then be needless."""
    if solved := _solved(facts):
        limits = (logic.all_of([logic.le(x.low, value), logic.le(value, x.high)]) for x, value in solved.items())
        return _conjuncts([*map(Rewriter(solved).condition, facts), *limits])
    if quotients := _known_quotients(facts, known):
        limits = (_quotient_is(*each) for each in quotients.items())
        return _conjuncts([*map(Rewriter(quotients).condition, facts), *limits])
    simplifier = Simplifier(known, facts)
    simpler = _conjuncts([*map(simplifier.fact, facts), *_signs(facts, known)])
    if any(each not in facts and each.operation in ("le", "eq") for each in simpler):
        return simpler
    news: list[Bool] = []
    remainders: list[tuple[Term, Term]] = []
    for whole, sources in _windows(simpler):
        parts = list(digits(whole, known))
        if len(parts) == 1 and (spread := with_quotients(whole, known)):
            parts = max(parts, list(digits(spread, known)), key=len)
        for source in sources:
            del simpler[source]
        for part in parts:
            news += _conditions(part)
            remainders += filter(None, [equal_remainders(part)])
    # The highest digits come first, since each pair that is put together gives the quotients of the next.
    for pair in sorted(remainders, key=lambda each: _place_of(each[0]), reverse=True):
        news.append(_recombined(*pair, simplifier, known, news))
    return _conjuncts([*simpler, *news])


def _solved(facts: _Facts) -> dict[Term, Int]:
    """The symbols that equal an older one or nothing, plus a constant."""
    solved: dict[Term, Int] = {}
    named: set[Term] = set()
    for fact in facts:
        if fact.operation != "eq":
            continue
        monomials = polynomial(fact.operands[0])[0]
        is_plain = all(each.operation == "symbol" and abs(scale) == 1 for each, scale in monomials.items())
        if is_plain and len(monomials) <= 2 and named.isdisjoint(monomials):
            symbol = max(monomials, key=by_age)
            solved[symbol] = sub(symbol, as_term(scaled(expanded(fact.operands[0]), monomials[symbol])))
            named.update(monomials)
    return solved


def _known_quotients(facts: _Facts, known: Inequalities) -> dict[Term, Int]:
    """Such as a host's `width / heads`, once it is the size of a group."""
    found: dict[Term, Int] = {}
    for fact in (each for each in facts if each.operation == "eq"):
        monomials, constant = polynomial(fact.operands[0])
        (atom, scale), *others = monomials.items()
        is_quotient = not others and atom.operation == "div" and abs(scale) == 1 and not is_varying(atom)
        if is_quotient and known.interval_of(atom.operands[1])[0] > 0:
            found[atom] = -constant * scale
    return found


def _quotient_is(quotient: Term, value: Int) -> Bool:
    number, divisor = quotient.operands
    rest = sub(number, mul(divisor, value))
    return logic.all_of([logic.le(0, rest), logic.le(rest, sub(divisor, 1))])


def _signs(facts: _Facts, known: Inequalities) -> Iterator[Bool]:
    """What is neither zero nor negative is positive, and so are such factors of it."""
    for fact in facts:
        if fact.operation == "not" and is_a(equation := fact.operands[0], "eq"):
            value = equation.operands[0]
            for part in factors(value) if isinstance(value, Term) else ():
                if known.interval_of(part)[0] == 0:
                    yield logic.le(1, part)


def _windows(facts: _Facts) -> list[tuple[Window, list[Term]]]:
    """The differences between the two work-items that are bounded on both sides, each with the facts that say so."""
    found: list[tuple[Window, list[Term]]] = []
    limits: dict[frozenset[tuple[Monomial, int]], tuple[int, Term]] = {}  # the highest that each may be
    for fact in facts:
        if fact.operation not in ("le", "eq") or not is_theirs(fact):
            continue
        value = expanded(fact.operands[0])
        if all(map(is_theirs, atoms(value))) and len(value) - (() in value) < 2:
            continue
        if fact.operation == "eq":
            found.append((window(value), [fact]))
            continue
        high, value = -value.get((), 0), {monomial: scale for monomial, scale in value.items() if monomial}
        key = frozenset(value.items())
        if opposite := limits.pop(frozenset(scaled(value, -1).items()), None):
            found.append((window(value, -opposite[0], high), [opposite[1], fact]))
        elif key not in limits or high < limits[key][0]:
            limits[key] = high, fact
    return found


def _conditions(part: Window) -> Sequence[Bool]:
    value = as_term(part.value)
    return (
        [logic.eq(value, part.low)]
        if part.low == part.high
        else [logic.le(part.low, value), logic.le(value, part.high)]
    )


def _place_of(digit: Term) -> tuple[int, int]:
    """Ranks `n / a % b` by its `a`."""
    if not is_a(number := digit.operands[0], "div"):
        return 0, 0
    return max((len(monomial), scale) for monomial, scale in expanded(number.operands[1]).items())


def _recombined(first: Term, second: Term, simplifier: Simplifier, known: Inequalities, found: Sequence[Bool]) -> Bool:
    """Two numbers with equal remainders are equal, if their quotients are."""
    divisor = first.operands[1]
    if known.proves_less({}, expanded(divisor)):
        distance = sub(*(simplifier.div(each.operands[0], divisor) for each in (first, second)))
        apart = expanded(distance)
        if logic.is_zero(distance) in found or (known.proves(apart) and known.proves(scaled(apart, -1))):
            return logic.eq(first.operands[0], second.operands[0])
    return True
