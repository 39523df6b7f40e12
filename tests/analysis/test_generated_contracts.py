"""In the default mode, inputs that meet a proof's printed assumptions never race in a replay of every work-item."""

import os
import random
import re
from collections import Counter
from itertools import pairwise, product

import numpy as np
from support.linting import check_source
from support.proving import faults
from support.replaying import lower, replay_kernel
from support.scratch import scratch_folder

from lanelint.model.assumptions import USUAL, declared_order

__all__ = ["scratch_folder"]

EXAMPLES = int(os.environ.get("LANELINT_EXAMPLES", "25"))
SIZE, MOST_GROUPS = 4, 3
HEAD = """kernel void k(global int *out, global const int *at, int n, int m) {
    local int t[64];
    int l = get_local_id(0), g = get_group_id(0), i = get_global_id(0);
"""
STATEMENTS = [
    "out[PLACE] = i;", "out[PLACE] += 1;", "out[PLACE] = out[PLACE] + i;", "if (GUARD) out[PLACE] = i;",
    "if (GUARD) out[PLACE] += i;", "for (int k = 0; k < n; k++) out[i * m + k] = i;",
    "for (int k = 0; k < n; k += 4) out[g * m + k + l] = i;", "for (int k = l; k < n; k += 4) out[g * m + k] = i;",
    "for (int k = at[i]; k < at[i + 1]; k++) out[k] += i;", "if (GUARD) barrier(CLK_LOCAL_MEM_FENCE);",
    "for (int k = 4 * l; k < n; k += 16) out[g * n + k + 3] = i;",
    "for (int s = n / 2; s > 0; s /= 2) { if (l < s) t[l] += t[l + s]; barrier(CLK_LOCAL_MEM_FENCE); }",
]  # fmt: skip
PLACES = [
    "i", "i + m", "i * m", "g * m + l", "g * n + l", "at[i]", "at[g] + l", "at[i] + m", "2 * i", "m", "i & (n - 1)",
    "l * n + g", "g * m + l * l", "(g ^ 1) * m + (l + n) % 4", "l * m + g % 2", "(l + g) * m",
]  # fmt: skip
GUARDS = ["i < n", "l < n", "l < m", "g < n", "at[i] < 0", "at[i] == n", "l == 0", "n > 2"]
ROOMY = 1 << 12  # more than any index reaches
NUMBERS = (-1, 0, 1, 2, 3, 4, 5, 8, 12, 16, ROOMY)
COUNT = SIZE * MOST_GROUPS + 1
LISTS = [
    list(range(COUNT)), list(range(COUNT))[::-1], list(range(-6, COUNT - 6)), list(range(0, 4 * COUNT, 4)),
    [at // 2 for at in range(COUNT)], [0] * COUNT,
]  # fmt: skip


def random_kernel(chance):
    body = " ".join(chance.sample(STATEMENTS, chance.choice((1, 1, 2))))
    return (
        HEAD + re.sub("PLACE|GUARD", lambda word: chance.choice(PLACES if word[0] == "PLACE" else GUARDS), body) + "}"
    )


def holds(assumption, groups, n, m, contents):
    """Reads the text as a user would. One that it cannot read fails the test."""
    if assumption in USUAL or assumption.startswith("the launch has size 1"):
        return True
    if order := declared_order(assumption):
        step = order[1]
        return all(b - a >= step for a, b in pairwise(contents)) if step else len(set(contents)) == len(contents)
    if assumption == "`at` holds no negative value":
        return min(contents) >= 0
    if assumption == "there is one group":
        return groups == 1
    if stride := re.fullmatch(r"`(\w)` spans all that the other indices reach", assumption):
        return {"n": n, "m": m}[stride[1]] == ROOMY
    if power := re.fullmatch(r"(\w) is a power of two", assumption):
        return {"n": n, "m": m}[power[1]] in (1, 2, 4, 8, 16, ROOMY)
    names = {"n": n, "m": m, "get_num_groups": lambda _: groups, "get_global_size": lambda _: groups * SIZE}
    return eval(assumption.replace("/", "//"), names)


def breaking_inputs(source, assumptions, chance):
    kernel, body = lower(source), source.removeprefix(HEAD)
    numbers = (NUMBERS if re.search(rf"\b{name}\b", body) else (0,) for name in "nm")
    inputs = product(range(1, MOST_GROUPS + 1), *numbers, LISTS if "at[" in body else LISTS[:1])
    allowed = [each for each in inputs if all(holds(text, *each) for text in assumptions)]
    assert allowed, assumptions
    for groups, n, m, contents in chance.sample(allowed, min(len(allowed), 40)):
        arguments = {"at": np.array(contents, np.int32), "n": n, "m": m}
        if faults(replay_kernel(kernel, [SIZE], [SIZE * groups], arguments, steps=3000)):
            return groups, arguments
    return None


def test_no_inputs_that_meet_the_printed_assumptions_race():
    chance, verdicts = random.Random(1), Counter()
    for _ in range(EXAMPLES):
        source = random_kernel(chance)
        (kernel,) = check_source(source, "--local-size", SIZE).kernels
        is_proved = kernel["verdict"] == "proved"
        verdicts[is_proved, any(each not in USUAL and " n" in f" {each}" for each in kernel["assumptions"])] += 1
        assert not is_proved or breaking_inputs(source, kernel["assumptions"], chance) is None, source
    assert verdicts[True, True] > 0
    assert verdicts[False, False] > 0
