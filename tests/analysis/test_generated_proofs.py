"""A proof of a generated kernel is never contradicted by replays over small inputs."""

import os
import re
from collections import Counter
from itertools import product
from random import Random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.kernels import CUDA_BLOCK, CUDA_HELPERS, LOCAL_SIZE, NUM_GROUPS, random_cuda_kernel, random_kernel
from support.properties import seeded
from support.proving import faults, is_proved
from support.replaying import lower, lower_cuda, replay_kernel

EXAMPLES = int(os.environ.get("LANELINT_EXAMPLES", "120"))
CONTENTS = [0, 0, 0, 0], [3, 2, 1, 0], [2, 5, 2, 1]


def breaking_inputs(kernel, source, local_size=LOCAL_SIZE):
    named = set(re.findall(r"\w+", source.partition("{")[2]))
    choices = {"n": (-1, 0, 1, 2, 3, 5), "m": (0, 1, 2, 3), "in": CONTENTS}
    for n, m, contents in product(*(values if name in named else values[:1] for name, values in choices.items())):
        arguments = {"in": np.array(contents, np.int32), "n": n, "m": m}
        replayed = replay_kernel(kernel, [local_size], [local_size * NUM_GROUPS], arguments, steps=3000)
        if faults(replayed):
            return arguments
    return None


def test_no_replay_contradicts_a_proof():
    verdicts = Counter()

    @seeded(EXAMPLES, shrink=False)
    @given(st.randoms(use_true_random=True).map(random_kernel))
    def holds(source):
        kernel = lower(source)
        proved = is_proved(kernel, LOCAL_SIZE, NUM_GROUPS, units=600_000)
        verdicts[proved] += 1
        assert not proved or breaking_inputs(kernel, source) is None, source

    holds()
    assert min(verdicts[True], verdicts[False]) > verdicts.total() / 5


def test_no_replay_contradicts_a_proof_of_cuda():
    sources = {f"k{seed}": random_cuda_kernel(Random(seed), f"k{seed}") for seed in range(EXAMPLES // 3)}
    kernels = lower_cuda("\n".join([CUDA_HELPERS, *sources.values()]))  # in one file, since parsing is slow
    proved = [name for name in sources if is_proved(kernels[name], CUDA_BLOCK, NUM_GROUPS, units=600_000)]
    for name in proved:
        assert breaking_inputs(kernels[name], sources[name], CUDA_BLOCK) is None, sources[name]
    assert len(sources) / 5 < len(proved) < len(sources) * 4 / 5
