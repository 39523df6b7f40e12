"""Proofs of rings for any number of trips, and rings that go wrong only after many."""

import random
from pathlib import Path

import pytest
from support.linting import check_source

HEADER = Path(__file__).parents[1] / "cases" / "pipelines" / "pipeline.h"

RING = """__global__ void k(const float *in, float *out, int n) {
    __shared__ float ring[SLOTS][32];
    __shared__ uint64_t full[DEPTH], empty[DEPTH], extra;
    if (threadIdx.x == 0) {
        for (int s = 0; s < DEPTH; s++) init(&full[s], 32), init(&empty[s], 32);
        init(&extra, 32 * 100);
    }
    __syncthreads();
    int lane = threadIdx.x % 32, stage = 0, phase = 0;
    float sum = 0;
    if (threadIdx.x < 32)
        for (int t = 0; t < TRIPS; t++) {
            ROOM;
            ring[t % SLOTS][lane] = in[t * 32 + lane];
            arrive(&full[t % DEPTH]);
            PRODUCED;
        }
    else
        for (int t = 0; t < TRIPS; t++) {
            wait(&full[stage], phase);
            sum += ring[t % SLOTS][31 - lane];
            arrive(&empty[stage]);
            CONSUMED;
            if (++stage == DEPTH) stage = 0, phase ^= 1;
        }
    out[blockIdx.x * 64 + threadIdx.x] = sum;
}
void run(float *in, float *out, int n, int blocks) { k<<<blocks, 64>>>(in, out, n); }"""
USUAL = {
    "ROOM": "wait(&empty[t % DEPTH], t / DEPTH % 2 ^ 1)",
    "PRODUCED": "",
    "CONSUMED": "",
    "TRIPS": "n",
    "SLOTS": "DEPTH",
    "DEPTH": "2",
}


def checked(source, *flags):
    return check_source(source, "--language", "cuda", "--include", str(HEADER), *flags)


def ring(**changes):
    source = RING
    for name, text in (USUAL | changes).items():
        source = source.replace(name, text)
    return source


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"DEPTH": "3", "TRIPS": "(n + 63) / 64"},
        {"ROOM": "if (t >= DEPTH) wait(&empty[t % DEPTH], (t / DEPTH - 1) & 1)", "DEPTH": "4"},
    ],
    ids=repr,
)
def test_a_ring_is_proved_for_any_number_of_trips(changes):
    (kernel,) = checked(ring(**changes)).kernels
    assert (kernel["verdict"], "n >= 0" in kernel["assumptions"]) == ("proved", True)


@pytest.mark.parametrize(
    "changes",
    [
        {"PRODUCED": "if (t == 500) ring[0][lane] = 0"},
        {"PRODUCED": "if (t % 200 == 199) ring[0][lane] = 0"},
        {"PRODUCED": "if (n > 500) ring[0][lane] = 0"},
        {"PRODUCED": "if (t + 500 < n) ring[0][lane] = 0"},
        {"PRODUCED": "if (blockIdx.x == 500) ring[0][lane] = 0"},
        {"ROOM": "if (t == 500) return; " + USUAL["ROOM"]},
        {"PRODUCED": "arrive(&extra)", "CONSUMED": "wait(&extra, 1)"},
        {"CONSUMED": "out[t == 500 ? 0 : 64 * blockIdx.x + threadIdx.x] = lane"},
    ],
    ids=repr,
)
def test_a_fault_that_short_runs_lack_prevents_the_proof(changes):
    assert checked(ring(**changes)).verdicts != ["proved"]


@pytest.mark.parametrize("seed", range(3))
def test_a_proof_agrees_with_long_runs(seed):
    draw = random.Random(seed).choice
    source = ring(
        DEPTH=draw("123"),
        SLOTS=draw(["DEPTH", "DEPTH", "2", "3"]),
        ROOM=draw(["", "if (t + 1 < n) ", "if (t) ", ""]) + USUAL["ROOM"],
    )
    long_runs = {checked(source, "--arg", f"n={each}", "--num-groups", "1").verdicts[0] for each in (49, 50)}
    assert (checked(source).verdicts == ["proved"]) == (long_runs == {"proved"})


def test_a_barrier_that_all_threads_pass_in_each_trip_is_proved():
    source = """#include <cuda/barrier>
    __global__ void k(const int *in, int *out, int n) {
        __shared__ int tile[2][64];
        __shared__ cuda::barrier<cuda::thread_scope_block> filled;
        if (threadIdx.x == 0) init(&filled, 64);
        __syncthreads();
        for (int t = 0; t < n; t++) {
            tile[t % 2][threadIdx.x] = in[t];
            filled.arrive_and_wait();
            out[threadIdx.x] += tile[t % 2][63 - threadIdx.x];
        }
    }
    void run(int *in, int *out, int n) { k<<<1, 64>>>(in, out, n); }"""
    assert [checked(each).verdicts for each in (source, source.replace("t % 2", "0"))] == [["proved"], ["faulty"]]


def test_a_producer_that_laps_its_consumer_hangs_it():
    source = ring(ROOM="__syncwarp()").replace("ring[t % 2][lane] =", "sum +=").replace("ring[t % 2][31", "in[31")
    assert checked(source).rules == ["deadlock"]


LDS = """#include <hip/hip_runtime.h>
__global__ void k(const int *in, int *out, int n) {
    __shared__ int first[128], second[128];
    __builtin_amdgcn_global_load_lds(in + threadIdx.x, first + threadIdx.x / 64 * 64, 4, 0, 0);
    __builtin_amdgcn_global_load_lds(in + 128 + threadIdx.x, second + threadIdx.x / 64 * 64, 4, 0, 0);
    %s;
    __builtin_amdgcn_s_barrier();
    out[threadIdx.x] = first[threadIdx.x ^ 64];
}
void run(int *in, int *out, int n) { k<<<1, 128>>>(in, out, n); }"""


@pytest.mark.parametrize(
    ("wait", "rules"),
    [
        ('asm volatile("s_waitcnt vmcnt(1)")', []),
        ('asm volatile("s_waitcnt vmcnt(%0)" :: "n"(1))', []),
        ("__builtin_amdgcn_s_waitcnt(0x0F70)", []),
        ('__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup")', []),
        ('asm volatile("s_waitcnt vmcnt(2)")', ["local-race"]),
        ('asm volatile("s_waitcnt lgkmcnt(0)")', ["local-race"]),
        ("__builtin_amdgcn_s_waitcnt(0xC07F)", ["local-race"]),
    ],
)
def test_a_load_to_lds_lasts_until_its_count_is_waited_for(wait, rules):
    report = check_source(LDS % wait, name="kernel.hip")
    assert report.rules == rules
    assert all("with a vmcnt that" in str(each) for each in report.findings)


def test_a_ring_that_hangs_for_a_rest_of_a_tile_is_not_excused_by_whole_tiles():
    producer, _, consumer = ring(TRIPS="(n + 63) / 64").partition("(n + 63) / 64")
    assert checked(f"{producer}n / 64{consumer}").rules == ["deadlock"]


def test_a_ring_with_one_arrival_for_a_warp_is_proved():
    source = ring().replace("init(&empty[s], 32)", "init(&empty[s], 1)")
    by_one = "__syncwarp(); if (lane == 0) arrive(&empty[stage])"
    assert checked(source.replace("arrive(&empty[stage])", by_one)).verdicts == ["proved"]
    assert checked(source.replace("arrive(&empty[stage])", by_one.removeprefix("__syncwarp();"))).verdicts == ["faulty"]


@pytest.mark.parametrize(("wait", "verdict"), [("wait(&full, 0);", "proved"), ("", "tested")])
def test_a_block_that_may_end_before_its_copy_is_not_proved(wait, verdict):
    source = f"""__global__ void k(const float *in) {{
        __shared__ alignas(16) float tile[32];
        __shared__ uint64_t full;
        if (threadIdx.x == 0) {{ init(&full, 1); expect(&full, 128); load(tile, in, 128, &full); {wait} }}
    }}
    void run(float *in) {{ k<<<1, 32>>>(in); }}"""
    assert checked(source).verdicts == [verdict]
