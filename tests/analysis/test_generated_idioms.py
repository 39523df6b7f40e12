"""Idioms that need a reason of their own are proved, and no replay contradicts a proof of one with a part changed.

In a template, `@a ## b ## c@` stands for `a`, or as a change for `b` or `c`.
"""

import os
import re
from itertools import product
from random import Random

import numpy as np
import pytest
from support.proving import faults, is_proved
from support.replaying import lower, lower_cuda, replay_kernel

DOUBLE_CHANGES = int(os.environ.get("LANELINT_EXAMPLES", "0"))
BLOCK, GROUPS = 64, 3
PARAMETERS = "const int *in, int *out, int *counts, unsigned n"
START = "int t = threadIdx.x, b = blockIdx.x, lane = t % 32; unsigned i = b * 64 + t; int v = in[i];"
CHOICE = re.compile("@(.*?)@")
IDIOMS = {
    "reload": """__shared__ int s[64]; s[t] = v; __syncthreads();
        int own = s[t]; @ ## s[t] = 1; ## __syncthreads(); s[63 - t] = 1; __syncthreads();@
        if (own == 0 && s[t & ~1] @!= ## ==@ 0) { if (t % 2 == 0) out[0] = i; }""",
    "broadcast": """__shared__ int base; @ ## if (t == 0) base = 0; __syncthreads();@
        if (@t == 0 ## t == 5 ## t == 0 && n ## t == 64@) base = b * @64 ## 63@; @__syncthreads(); ## @
        @ ## if (t == 1) base = 0; __syncthreads(); ## for (int k = 0; k < n; k++) { base = 0; __syncthreads(); }@
        out[base + t] = i;""",
    "work queue": """__shared__ int next; while (true) {
        if (t == 0) next = atomicAdd(@counts ## counts + b@, @1 ## 0@);
        __syncthreads(); int tile = next; @__syncthreads(); ## @
        if (tile >= 5 || v == 99) @{ if (tile >= 5) break; } ## continue;@ out[tile * @64 ## 32@ + t] = i; }""",
    "compaction in two steps": """__shared__ int count, base; int place = 0;
        if (t == 0) count = @0 ## -2@; __syncthreads();
        if (v) place = atomicAdd(&count, @1 ## -1@); @ ## if (t == 9) atomicSub(&count, 3);@ __syncthreads();
        if (t == 0) base = atomicAdd(counts, @count ## count / 2@); __syncthreads();
        if (@v ## true@) out[base + place @ ## + b@] = i;""",
    "compaction by ballot": """unsigned votes = __ballot_sync(~0u, @v ## v > 1 ## !v@); int base = 0;
        if (lane == 0) base = atomicAdd(counts, @__popc(votes) ## __popc(votes >> 1)@);
        base = __shfl_sync(~0u, base, @0 ## 1 ## lane@);
        if (@v ## true@) out[base + __popc(votes & @(1u << lane) - 1 ## (1u << lane / 2) - 1@)] = i;""",
    "last ticket": """__shared__ bool is_last;
        if (@t == 0 ## t == 1@) out[b] = v; @__threadfence(); ## __threadfence_block(); ## @ @ ## if (!t) out[b] = 2;@
        if (@t == 0 ## t < 2@) {
            int ticket = @atomicAdd(counts, 1) ## atomicAdd(counts + b, 2) ## atomicAdd(counts, 2)@;
            if (t == 0) is_last = ticket == gridDim.x - @1 ## 2@; }
        __syncthreads(); if (@is_last ## is_last || !b@) out[99 + t] = out[t % 3];
        if (t == 0 && @is_last ## b == 1@) *counts = 0;""",
    "last ticket of a block": """__shared__ bool is_last; out[i] = v; @__syncthreads(); ## __syncwarp();@
        if (t == 0) { @__threadfence(); ## if (b) __threadfence();@
            is_last = atomicInc((unsigned *)counts, @gridDim.x ## 1@) == gridDim.x - @1 ## 2@; }
        __syncthreads(); if (is_last) out[999 + t] = out[t] + out[64 + t] + out[128 + t];""",
    "lock": """if (lane == 0) { int *lock = counts + @0 ## b ## t / 32@; @ ## *out += 1;@
        @while (atomicCAS(lock, 0, 1)); ## while (atomicCAS(lock, 0, 0)); ## atomicCAS(lock, 0, 1);@
        @ ## atomicExch(lock, 0);@ *out += v; @__threadfence(); ## __threadfence_block(); ## @ @ ## *out += 1;@
        @atomicExch ## atomicExch_block@(lock, 0); }""",
    "lock of a block": """if (@t == 0 ## lane == 0@) while (atomicCAS(counts + @0 ## b@, 0, 1));
        @__syncthreads(); ## __syncwarp();@ out[@t ## t / 2@] += v;
        @__threadfence(); ## __threadfence_block();@ @__syncthreads(); ## @ @ ## out[t] += 1;@
        if (t == 0) atomicExch(counts + @0 ## b@, 0);""",
    "queue of a block": """__shared__ int queue[64], count, base; if (t == 0) count = 0; __syncthreads();
        if (v) queue[atomicAdd(&count, 1)] = i; __syncthreads();
        if (t == 0) base = atomicAdd(counts, count); __syncthreads();
        @ ## atomicAdd(&count, 1); __syncthreads();@
        for (int at = t; at @< ## <=@ count; at += 64) out[base + at] = i;""",
    "compaction in a loop": """for (int at = i; at - @lane ## 0@ < n * 70; at += 192) {
        unsigned votes = __ballot_sync(~0u, v + at & 1); int base = 0;
        if (lane == 0 @ ## && at < 192@) base = atomicAdd(counts, __popc(votes));
        base = __shfl_sync(~0u, base, @0 ## 1@);
        if (v + at & 1) out[base + __popc(votes & ((1u << lane) - 1))] = i; }""",
    "tried lock": """bool is_done = lane; while (!is_done) { int bin = v & 1;
        if (atomicExch(counts + @bin ## b@, 1) @== ## >=@ 0) {
            out[bin] += 1; @__threadfence(); ## if (v) __threadfence();@ atomicExch(counts + bin, 0); is_done = true; }
        @ ## else atomicExch(counts + bin, 0); ## else out[bin] += 1;@ }""",
    "flag": """if (b && t == 0) @while ## if@ (atomicAdd(counts + @b - 1 ## 0@, 0) @== ## <@ 0);
        @__syncthreads(); ## __syncwarp();@ out[i] = b ? out[i - 64] : v;
        @__threadfence(); ## __threadfence_block();@ @__syncthreads(); ## @ @ ## out[i] = 3;@
        if (@t == 0 ## lane == 0@) atomicExch(counts + b, 1);""",
    "butterfly": """unsigned d = @1u << n % 8 ## (1u << n % 8) + 2@, at = 2 * i - @(i & (d - 1)) ## i % (d + 1)@;
        int x = out[at], y = out[at + @d ## 2 * d@]; out[at] = y + i; out[at + d] = x;""",
    "scan of any length": """__shared__ int s[128]; int step = 1, length = 2 << n % 7;
        for (int d = length / 2; d > 0; d >>= 1) { @__syncthreads(); ## @
            if (t < d) s[step * (2 * t + 2) - 1] += s[step * (2 * t + @1 ## 0@) - 1]; step *= @2 ## 1@; }
        for (int d = 1; d < length; d *= 2) { step >>= @1 ## 2@; __syncthreads();
            if (t < d) s[step * (2 * t + 1) - 1] += s[step * (2 * t + 2) - 1]; }""",
    "partner": """unsigned other = i @^ ## |@ n;
        if (other @> ## !=@ i) { int x = out[other]; out[other] = out[i] + 1; out[i] = x; }""",
    "reversal": """unsigned bits = n % 8 + 1, other = __brev(i) >> @32 - bits ## 33 - bits@;
        if (i < @1u ## 2u@ << bits) out[other] = i;""",
    "narrow counter": """__shared__ int s[1024];
        for (unsigned char k = @t ## t + 192@; k < @192 ## 250@ - n % 2; k += @64 ## 63@) s[k] = i;""",
    "known quotient": """unsigned width = n + 128; if (width / (n % 4 + 2) == 64)
        out[b * @width ## width / 3@ + t % 2 * @64 ## 31@ + t / 2] = i;""",
    "reversal by a loop": """unsigned bits = n % 8 + 1, other = @0 ## t@, rest = i;
        for (int k = 0; k < @bits ## bits - 1@; k++) { other = other << 1 | rest & 1; rest >>= @1 ## 2@; }
        if (i < @1u ## 2u@ << bits) out[other] = i;""",
    "reversal by masks": """unsigned bits = n % 8 + 1, x = i;
        x = x >> 1 & 0x55555555 | (x & @0x55555555 ## 0x55555554@) << 1;
        x = x >> 2 & 0x33333333 | (x & 0x33333333) << 2;
        @ ## if (n) x = t / 2 << 1; ## x &= ~8u;@ x = x >> 4 & 0x0f0f0f0f | (x & 0x0f0f0f0f) << 4;
        x = x >> 8 & 0x00ff00ff | (x & 0x00ff00ff) << 8; x = x >> 16 | x << @16 ## 17@;
        if (i < 1u << bits) out[x >> 32 - bits] = i;""",
    "active mask": """__shared__ int s[64]; s[t] = v; if (v) { unsigned here = __activemask();
        if (@true ## t % 2@) { __syncwarp(here); out[i] = s[@t ## t ^ 1@] + __any_sync(here, v > 1); } }""",
    "half warps": """__shared__ int s[64]; s[t] = v;
        __syncwarp(@lane < 16 ? 0xffff : 0xffff0000 ## 0xffu << (lane & 24)@);
        out[i] = s[t ^ @8 ## 16@];""",
}
SCAN = """kernel void k(global const int *in, global int *out, uint n) {
    int is_kept = in[get_global_id(0)] @> 0 ## - 1@, place = work_group_scan_exclusive_@add ## max@(is_kept);
    if (@is_kept ## 1@) if (get_group_id(0) == 0) out[place] = get_global_id(0);
}"""


def variants(template):
    """The idiom itself comes first."""
    options = [each.split("##") for each in CHOICE.findall(template)]
    changes = [(at, pick) for at, each in enumerate(options) for pick in range(1, len(each))]
    chance = Random(0)
    for picks in (
        {},
        *(dict([each]) for each in changes),
        *(dict(chance.sample(changes, 2)) for _ in range(DOUBLE_CHANGES)),
    ):
        texts = iter([each[picks.get(at, 0)] for at, each in enumerate(options)])
        yield CHOICE.sub(lambda _, texts=texts: next(texts).strip(), template)


def is_broken(kernel):
    mixed = np.random.default_rng(0).integers(0, 3, BLOCK * GROUPS)
    for n, data in product((0, 1, 2, 5), (mixed, np.ones_like(mixed))):
        arguments = {"in": data.astype(np.int32), "n": n}
        if faults(replay_kernel(kernel, [BLOCK], [BLOCK * GROUPS], arguments, steps=3000)):
            return True
    return False


def assert_sound(kernels):
    verdicts = {source: is_proved(kernel, BLOCK, GROUPS, units=1_000_000) for source, kernel in kernels.items()}
    assert next(iter(verdicts.values()))
    assert [source for source, proved in verdicts.items() if proved and is_broken(kernels[source])] == []
    assert any(is_broken(kernels[source]) for source, proved in verdicts.items() if not proved)


@pytest.mark.parametrize("name", IDIOMS)
def test_cuda(name):
    bodies = list(variants(IDIOMS[name]))
    sources = (f"__global__ void k{at}({PARAMETERS}) {{ {START} {each} }}" for at, each in enumerate(bodies))
    kernels = lower_cuda("\n".join(sources))
    assert_sound({body: kernels[f"k{at}"] for at, body in enumerate(bodies)})


def test_compaction_by_a_scan():
    assert_sound({each: lower(each) for each in variants(SCAN)})
