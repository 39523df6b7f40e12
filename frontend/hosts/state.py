"""What is known at one point of host code: the values of its variables, and the conditions on the way there."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import takewhile

from lanelint.frontend.hosts.definitions import File
from lanelint.frontend.hosts.terms import CHOICE, Term, build, conjuncts


@dataclass
class State:
    values: dict[int, Term] = field(default_factory=dict)  # by cell
    conditions: tuple[Term, ...] = ()
    is_reached: bool = True

    def given(self, condition: Term) -> State:
        """A copy in which the condition holds."""
        news = [each for each in conjuncts(condition) if each is not True and each not in self.conditions]
        is_possible = not any(each is False or build("!", each) in self.conditions for each in news)
        return State(dict(self.values), (*self.conditions, *news), self.is_reached and is_possible)

    def differences(self, other: State) -> set[int]:
        """The cells. Most hold the very same term, which would be slow to hash."""
        mine, theirs = self.values, other.values
        changed = {cell for cell, value in mine.items() if (held := theirs.get(cell)) is not value and held != value}
        return changed | (theirs.keys() - mine.keys())


def guards(states: Sequence[State]) -> tuple[tuple[Term, ...], list[Term]]:
    """The conditions that they share, and what else holds in each."""
    columns = zip(*(each.conditions for each in states), strict=False)
    shared = tuple(each[0] for each in takewhile(lambda column: len(set(column)) == 1, columns))
    always: Term = True
    return shared, [reduce(partial(build, "&&"), each.conditions[len(shared) :], always) for each in states]


def chosen(tests: Sequence[Term], values: Sequence[Term]) -> Term:
    """The value of the first test that holds, or else the last."""
    always: Term = True
    brief: list[Term] = []
    failed: set[Term] = set()  # in a chain of early returns, each test repeats that the earlier ones failed
    for test in tests:
        brief.append(reduce(partial(build, "&&"), (each for each in conjuncts(test) if each not in failed), always))
        failed.add(build("!", brief[-1]))
    result = values[-1]
    for test, value in zip(brief[-2::-1], values[-2::-1], strict=True):
        result = build(CHOICE, test, value, result)
    return result


@dataclass
class Frame:
    """One call of a function."""

    file: File
    scope: tuple[str, ...]
    cells: ChainMap[str, int] = field(default_factory=ChainMap)  # by the name of a variable, parameter or alias
    returns: list[tuple[State, Term]] = field(default_factory=list)
    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)
