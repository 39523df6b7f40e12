"""Asks the prover alone, with no replay that could hide a false proof."""

import math

from lanelint.analysis.proof.prover import Prover
from lanelint.analysis.smt.solver import Solver
from lanelint.analysis.symbolic.execution import summarize
from lanelint.analysis.symbolic.summary import Shape
from lanelint.analysis.terms.nodes import TooLarge
from lanelint.load.recursion import deep_recursion
from lanelint.model.budget import BUDGET
from lanelint.model.hazards import Divergence, Race
from lanelint.model.launch import Launch
from lanelint.model.targets import find_target


def is_proved(kernel, local_size, num_groups, *, target="portable", units=4_000_000):
    """For any arguments, as under --strict."""
    shape = Shape.of(Launch.of_groups([local_size], [num_groups]))
    with deep_recursion():
        try:
            budget = BUDGET.strict()._replace(proof_units=units)
            prover = Prover(summarize(kernel, shape, find_target(target), {}), Solver(budget, math.inf), budget)
            return next(prover.failures(), None) is None
        except TooLarge:
            return False


def faults(replayed):
    """The hazards that a proof rules out."""
    return [race for race in replayed.hazards(Race) if not race.same_value] + replayed.hazards(Divergence)
