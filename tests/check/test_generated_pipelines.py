"""Proofs of pipelines against oracles that share nothing with them."""

import os
import random
from pathlib import Path

import pytest
from support.linting import check_source, lanelint

HEADER = Path(__file__).parents[1] / "cases" / "pipelines" / "pipeline.h"
EXAMPLES = int(os.environ.get("LANELINT_EXAMPLES", "24"))


def ring_of(draw):
    """Two threads, as lists of steps, with a few steps spoilt."""
    stages, producer, consumer = draw.randint(1, 2), [], []
    for trip in range(draw.randint(2, 5)):
        stage, parity = trip % stages, trip // stages % 2
        producer += [("wait", 2 + stage, parity ^ 1), ("write", stage, 0), ("arrive", stage, 0)]
        consumer += [("wait", stage, parity), ("read", stage, 0), ("arrive", 2 + stage, 0)]
    for _ in range(draw.randint(0, 2)):
        steps = draw.choice([producer, consumer])
        step = steps.pop(at := draw.randrange(len(steps)))
        kept = draw.choice([[], [step], [step, step], [(*step[:2], step[2] ^ 1)]])
        at = max(at + draw.choice([-1, 0, 0, 1]), 0)
        steps[at:at] = kept
    return producer, consumer


def can_go_wrong(threads):
    """In any order of the steps. Each barrier expects one arrival."""
    seen, pending = set(), [(0, 0)]
    while pending:
        if (state := pending.pop()) in seen:
            continue
        seen.add(state)
        done = [step[:2] for steps, at in zip(threads, state, strict=True) for step in steps[:at]]
        steps = {who: threads[who][at] for who, at in enumerate(state) if at < len(threads[who])}
        ready = [
            who
            for who, (kind, at, parity) in steps.items()
            if kind != "wait" or done.count(("arrive", at)) % 2 != parity
        ]
        is_race = {each[0] for each in steps.values()} == {"read", "write"} and steps[0][1] == steps[1][1]
        if is_race or (steps and not ready):
            return True
        pending += [(state[0] + (who == 0), state[1] + (who == 1)) for who in ready]
    return False


def source_of(threads):
    texts = {"wait": "wait(&b[{}], {});", "arrive": "arrive(&b[{}]);", "write": "s[{}] = 1;", "read": "*out = s[{}];"}
    first, second = ("\n".join(texts[kind].format(*rest) for kind, *rest in steps) for steps in threads)
    return f"""__global__ void k(int *out) {{
        __shared__ int s[2];
        __shared__ uint64_t b[4];
        if (threadIdx.x < 4) init(&b[threadIdx.x], 1), s[threadIdx.x % 2] = 0;
        __syncthreads();
        if (threadIdx.x == 0) {{ {first} }} else if (threadIdx.x == 32) {{ {second} }}
    }}"""


def verdict(source, *flags):
    launch = "--local-size", "64", "--num-groups", "1"
    return check_source(source, "--language", "cuda", "--include", str(HEADER), *launch, *flags).verdicts[0]


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_a_verdict_on_barrier_objects_holds_in_every_order(seed):
    threads = ring_of(random.Random(seed))
    assert verdict(source_of(threads)) != ("proved" if can_go_wrong(threads) else "faulty")


def staged(draw):
    stages = draw.randint(2, 3)
    ahead, left = draw.randint(1, stages), draw.randint(0, stages - 1)
    fill = (
        "__pipeline_memcpy_async(&ring[({0}) % "
        + str(stages)
        + "][threadIdx.x], &in[threadIdx.x], 4); __pipeline_commit();"
    )
    steps = [f"__pipeline_wait_prior({left});", "__syncthreads();", fill.format(f"t + {ahead}")]
    steps += [f"sum += ring[t % {stages}][{draw.choice(['63 - ', '63 - ', ''])}threadIdx.x];"]
    at = draw.randrange(3)
    steps[at : at + 2] = draw.choice([steps[at : at + 2]] * 2 + [steps[at : at + 2][::-1]])
    if draw.random() < 0.2:
        steps = [f"if (threadIdx.x < 32) {each}" if "wait" in each else each for each in steps]
    return f"""__global__ void k(const int *in, int *out, int tiles) {{
        __shared__ int ring[{stages}][64];
        int sum = 0;
        {" ".join(fill.format(each) for each in range(ahead))}
        for (int t = 0; t < tiles; t++) {{ {" ".join(steps)} }}
        out[threadIdx.x] = sum;
    }}"""


def test_a_proof_for_any_number_of_tiles_holds_in_a_replay():
    sources = [staged(random.Random(seed)) for seed in range(EXAMPLES)]
    proved = [each for each in sources if verdict(each, "--ignore", "uninitialized-read") == "proved"]
    assert proved
    for source in proved:
        Path("k.cu").write_text(source)
        flags = "--local-size", "64", "--num-groups", "1", "--arg", "tiles=7", "--output-format", "json"
        assert "local-race" not in lanelint("replay", "k.cu", *flags).rules, source
