"""The code that a branch decides on: all that lies between it and the place where its two ways meet again."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce

from lanelint.model.assembly import Instruction
from lanelint.model.dataflow import reachable


class Regions:
    def __init__(self, code: Sequence[Instruction]) -> None:
        self._code = code
        self._end = len(code)
        self._reached: dict[tuple[int, int], frozenset[int]] = {}

    def _backwards(self) -> list[int]:
        """The instructions that lead to the end, each after one of its successors."""
        predecessors: list[list[int]] = [[] for _ in range(self._end + 1)]
        for at, instruction in enumerate(self._code):
            for successor in instruction.successors:
                predecessors[successor].append(at)
        order, seen, stack = [], {self._end}, [self._end]
        while stack:
            if (earlier := next((each for each in predecessors[stack[-1]] if each not in seen), None)) is None:
                order.append(stack.pop())
            else:
                seen.add(earlier)
                stack.append(earlier)
        return order[::-1]

    @cached_property
    def _joins(self) -> dict[int, int]:
        """Immediate post-dominators, by the method of Cooper, Harvey and Kennedy."""
        order = self._backwards()
        rank = {at: number for number, at in enumerate(order)}
        joins = {self._end: self._end}

        def common(left: int, right: int) -> int:
            while left != right:
                left, right = (joins[left], right) if rank[left] > rank[right] else (left, joins[right])
            return left

        before: dict[int, int] = {}
        while joins != before:
            before = joins.copy()
            for at in order[1:]:
                joins[at] = reduce(common, (each for each in self._code[at].successors if each in joins))
        return joins

    def join(self, branch: int) -> int:
        return self._joins.get(branch, self._end)

    def arm(self, branch: int, start: int) -> frozenset[int]:
        """What can run from the successor `start` until the join. That includes the branch if it closes a loop."""
        if (branch, start) not in self._reached:
            self._reached[branch, start] = self.reachable(start, self.join(branch))
        return self._reached[branch, start]

    def reachable(self, start: int = 0, stop: int = -1) -> frozenset[int]:
        stops = {stop, self._end}
        return frozenset(reachable([start], lambda at: () if at in stops else self._code[at].successors) - stops)
