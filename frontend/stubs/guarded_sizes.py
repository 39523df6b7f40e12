"""Keeps the guess at an undefined size from making a function's work dead."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Sequence

from lanelint.frontend.stubs.formulas import evaluate, parse, sizes_near
from lanelint.frontend.stubs.usage import Usage


def keeping_the_work(name: str, guess: int, usage: Usage) -> int:
    """`guess`, or the nearest size with which more functions get past their guards."""
    by_function: dict[int, list[tuple[str, bool]]] = defaultdict(list)
    for function, test, needed in usage.guards_on(name):
        by_function[function].append((test, needed))

    def working(size: int) -> int:
        return sum(_gets_to_work(guards, name, size) for guards in by_function.values())

    if working(guess) == len(by_function):
        return guess
    constants = {int(each) for guards in by_function.values() for test, _ in guards for each in _numbers(test)}
    return max([guess, *sizes_near(guess, sorted(constants))], key=working)


def _numbers(test: str) -> list[str]:
    return re.findall(r"\b(\d{1,9})[uUlL]*\b", test)


def _gets_to_work(guards: Sequence[tuple[str, bool]], name: str, size: int) -> bool:
    """No early return is certain. Of the other guards one is enough, since they may be rungs of a ladder of sizes."""

    def leaf(node: ast.expr) -> int | None:
        return size if isinstance(node, ast.Name) and node.id == name else None

    exits = [evaluate(parse(test), leaf) for test, needed in guards if not needed]
    entries = [evaluate(parse(test), leaf) for test, needed in guards if needed]
    return not any(exits) and (not entries or any(each != 0 for each in entries))
