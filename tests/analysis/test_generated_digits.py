"""A proof about an index that is split by `/` and `%` holds for all small sizes that meet its assumptions."""

import os
import random
from collections import Counter
from itertools import product

from support.linting import check_source
from support.scratch import scratch_folder

__all__ = ["scratch_folder"]

EXAMPLES = int(os.environ.get("LANELINT_EXAMPLES", "10"))
SIZE, GROUPS = 8, 4
DIGITS = {"i % a": "a", "i / a % b": "b", "i / a / b": "c", "t": "d"}  # each with the size that it stays below
KERNEL = """kernel void k(global int *out, int a, int b, int c, int d) {
    int i = get_global_id(0), t = 0;
    if (i >= a * b * c) return;
    for (int x = 0; x %s d; x++) t++;
    for (int count = t, t = 0; t < count; t++) out[%s] = i;
}"""


def random_index(chance):
    """The digits in any order, each times the sizes of those after it, of which one may be wrong."""
    index, *digits = chance.sample(list(DIGITS), len(DIGITS))
    for digit in digits:
        index = f"({index}) * {DIGITS[digit] if chance.random() < 0.85 else chance.choice('abcd')} + {digit}"
    return index


def races(sizes, comparison, index):
    a, b, c, d = sizes.values()
    items, trips = range(min(a * b * c, SIZE * GROUPS)), range(d + (comparison == "<="))
    owners = {}
    cells = ((eval(index.replace("/", "//"), sizes | {"i": i, "t": t}), i) for i, t in product(items, trips))
    return any(owners.setdefault(cell, i) != i for cell, i in cells)


def meets(assumptions, sizes):
    about_sizes = [each for each in assumptions if any(sign in each for sign in "<>=")]
    names = sizes | {"get_num_groups": lambda _: GROUPS, "get_global_size": lambda _: SIZE * GROUPS}
    return all(eval(each.replace("/", "//"), names) for each in about_sizes)


def test_no_sizes_that_meet_the_assumptions_race():
    chance, verdicts = random.Random(2), Counter()
    for _ in range(EXAMPLES):
        parts = chance.choice(("<", "<", "<=")), random_index(chance)
        (kernel,) = check_source(KERNEL % parts, "--local-size", SIZE, "--num-groups", GROUPS).kernels
        verdicts[kernel["verdict"]] += 1
        for values in product((1, 2, 3), repeat=4) if kernel["verdict"] == "proved" else ():
            sizes = dict(zip("abcd", values, strict=True))
            assert not (meets(kernel["assumptions"], sizes) and races(sizes, *parts)), (parts, sizes)
    assert verdicts["proved"] > 0
    assert verdicts["proved"] < EXAMPLES
