"""What a clause of the contract provides."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from lanelint.analysis.contract.suspect import Inputs, Suspect
from lanelint.analysis.contract.uses import Uses
from lanelint.analysis.proof.prover import Assumption
from lanelint.analysis.terms.nodes import Bool


class Clause:
    """One belief about callers. Its module's docstring is its manual, and it overrides what it has a use for."""

    rank: ClassVar[int]  # where clauses disagree, the lower rank wins
    holds_under_strict: ClassVar[bool] = False

    def limits(self, uses: Uses) -> Iterable[Assumption]:
        """Conditions on the arguments that come before the wish to exercise the code."""
        return ()

    def assumptions(self, uses: Uses) -> Iterable[Assumption]:
        """Conditions on the arguments. Each is kept if it leaves every guard free to go both ways."""
        return ()

    def about_buffers(self, uses: Uses, conditions: Sequence[Bool]) -> Iterable[Assumption]:
        """What it says of the loads and addresses that an obligation's `conditions` mention."""
        return ()

    def inputs(self, suspect: Suspect) -> Iterable[Inputs]:
        """Inputs that meet it. If their replay is clean and covers as much code, the fault is excused."""
        return ()

    def doubt(self, suspect: Suspect) -> str | None:
        """Why no inputs can be made that are known to meet it, if it applies. The fault is then undecided."""
        return None

    def broken_by(self, suspect: Suspect) -> str | None:
        """Its text, if the fault is the very thing that it rules out."""
        return None
