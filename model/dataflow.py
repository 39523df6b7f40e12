"""The one engine for dataflow problems, on the IR, on basic blocks and on listings.

A problem is a set of rules over facts that only grow. The engine notes which facts each rule reads, and runs a rule
again when one of those has grown. Where a fact is a mere yes or no, `reachable` does the same with less work.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from heapq import heappop, heappush
from typing import Generic, TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Fact = TypeVar("_Fact")
_Subject = TypeVar("_Subject")


class Dataflow(Generic[_Key, _Fact]):
    def __init__(self, least: _Fact, join: Callable[[_Fact, _Fact], _Fact]) -> None:
        """`join` must leave its operands as they are, and can give only finitely many ever larger facts."""
        self._least = least
        self._join = join
        self._facts: dict[_Key, _Fact] = {}
        self._readers: dict[_Key, set[int]] = defaultdict(set)
        self._running: int | None = None  # the position of the subject whose rule runs
        self._woken: set[int] = set()

    def __getitem__(self, key: _Key) -> _Fact:
        if self._running is not None:
            self._readers[key].add(self._running)
        return self._facts.get(key, self._least)

    def add(self, key: _Key, fact: _Fact) -> None:
        known = self._facts.get(key, self._least)
        joined = self._join(known, fact)
        if joined != known:
            self._facts[key] = joined
            self._woken.update(self._readers.pop(key, ()))

    def solve(self, subjects: Sequence[_Subject], rule: Callable[[_Subject], object]) -> None:
        """Run `rule` on each subject until no fact grows. It is quickest if facts mostly flow in their order.

        The work goes in sweeps, so that an early subject waits for all the later ones before it runs again.
        """
        sweep = list(range(len(subjects)))
        while sweep:
            queued, next_sweep = set(sweep), set()
            while sweep:
                self._running = running = heappop(sweep)
                rule(subjects[running])
                while self._woken:
                    woken = self._woken.pop()
                    if woken <= running:
                        next_sweep.add(woken)
                    elif woken not in queued:
                        queued.add(woken)
                        heappush(sweep, woken)
            sweep = sorted(next_sweep)
        self._running = None
        self._readers.clear()


def reachable(roots: Iterable[_Key], successors: Callable[[_Key], Iterable[_Key]]) -> set[_Key]:
    """The roots and all that follows from them. `successors` is called once for each."""
    found: set[_Key] = set()
    pending = list(roots)
    while pending:
        if (key := pending.pop()) not in found:
            found.add(key)
            pending += successors(key)
    return found
