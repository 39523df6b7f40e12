"""Barrier objects, bulk copies, tensor cores and clusters. Each sound kernel has mutants that change one piece."""

from pathlib import Path

import pytest
from support.linting import check_source, rerun_witness

HEADER = Path(__file__).parents[1] / "cases" / "pipelines" / "pipeline.h"

RING = """__global__ void k(const float *in, float *out, int tiles) {
    __shared__ alignas(16) float ring[3][32];
    __shared__ uint64_t full[3], empty[3];
    if (threadIdx.x == 0) for (int s = 0; s < 3; s++) init(&full[s], 1), init(&empty[s], 32);
    __syncthreads();
    float sum = 0;
    if (threadIdx.x == 32)
        for (int t = 0; t < tiles; t++) {
            wait(&empty[t % 3], t / 3 % 2 ^ 1);
            expect(&full[t % 3], 128);
            load(ring[t % 3], in + 32 * t, 128, &full[t % 3]);
        }
    if (threadIdx.x >= 32) return;
    for (int t = 0; t < tiles; t++) {
        wait(&full[t % 3], t / 3 % 2);
        sum += ring[t % 3][threadIdx.x];
        arrive(&empty[t % 3]);
    }
    out[threadIdx.x] = sum;
}
void run(float *in, float *out, int tiles) { k<<<1, 64>>>(in, out, tiles); }"""

BOXES = """__global__ void k(const __grid_constant__ CUtensorMap map, float *out) {
    __shared__ alignas(128) float tile[2][64];
    __shared__ uint64_t landed;
    if (threadIdx.x == 0) init(&landed, 1);
    __syncthreads();
    if (threadIdx.x == 0)
        expect(&landed, 512), load_box(tile[0], &map, 0, &landed), load_box(tile[1], &map, 64, &landed);
    wait(&landed, 0);
    out[threadIdx.x] = tile[1][32 + threadIdx.x];
}
void encode(CUtensorMap *map, float *data, unsigned width) {
    uint64_t size[1] = {4096};
    unsigned box[1] = {width}, steps[1] = {1};
    cuTensorMapEncodeTiled(map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, data, size, 0, box, steps, 0, 0, 0, 0);
}
void run(float *in, float *out) { CUtensorMap map; encode(&map, in, 64); k<<<1, 32>>>(map, out); }"""
UNKNOWN_BOXES = BOXES.replace("encode(&map, in, 64);", "")

STORE = """__global__ void k(int *out) {
    __shared__ alignas(16) int tile[64];
    for (int t = 0; t < 2; t++) {
        tile[threadIdx.x] = t;
        asm volatile("fence.proxy.async.shared::cta;");
        __syncthreads();
        if (threadIdx.x == 0) {
            store(out + 64 * t, tile, 256);
            asm volatile("cp.async.bulk.wait_group.read 0;");
        }
        __syncthreads();
    }
}
void run(int *out) { k<<<1, 64>>>(out); }"""

WGMMA = """__global__ void k(const float *in, float *out) {
    __shared__ alignas(128) float a[512], b[64];
    __shared__ uint64_t full;
    float d[4] = {};
    if (threadIdx.x == 0) init(&full, 1);
    __syncthreads();
    for (int t = 0; t < 3; t++) {
        if (threadIdx.x == 0) expect(&full, 2304), load(a, in, 2048, &full), load(b, in, 256, &full);
        wait(&full, t % 2);
        asm volatile("wgmma.fence.sync.aligned;");
        multiply(d, a, b);
        asm volatile("wgmma.wait_group.sync.aligned 0;");
        __syncthreads();
    }
    out[threadIdx.x] = d[0];
}
void run(float *in, float *out) { k<<<1, 128>>>(in, out); }"""

TCGEN = """__global__ void k(const float *in, float *out) {
    __shared__ alignas(128) float a[1024];
    __shared__ uint64_t full, done;
    __shared__ unsigned columns;
    if (threadIdx.x == 0) init(&full, 1), init(&done, 1);
    if (threadIdx.x < 32)
        asm volatile("tcgen05.alloc.cta_group::%1.sync.aligned.shared::cta.b32 [%0], 32;"
                     ::"r"(SHARED(&columns)), "n"(1));
    __syncthreads();
    if (threadIdx.x == 0) {
        expect(&full, 4096), load(a, in, 4096, &full);
        wait(&full, 0);
        uint64_t tile = SHARED(a) >> 4;
        asm volatile("tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %1, %2, 0;"
                     ::"r"(columns), "l"(tile), "r"(8 << 24 | 4 << 17));
        asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [%0];" ::"l"(&done));
    }
    wait(&done, 0);
    asm volatile("tcgen05.fence::after_thread_sync;");
    asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];" : "=f"(out[threadIdx.x]) : "r"(columns));
    asm volatile("tcgen05.wait::ld.sync.aligned;");
    __syncthreads(); // before it is freed
    if (threadIdx.x < 32) asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 32;" ::"r"(columns));
}
void run(float *in, float *out) { k<<<1, 128>>>(in, out); }"""

STAGED = """__global__ void k(const float *in) {
    __shared__ alignas(128) float b[1024];
    __shared__ uint64_t done;
    if (threadIdx.x == 0) init(&done, 1);
    asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(256), "f"(in[threadIdx.x]));
    asm volatile("tcgen05.wait::st.sync.aligned;");
    __syncthreads();
    if (threadIdx.x == 32) {
        asm volatile("tcgen05.fence::after_thread_sync;");
        asm volatile("tcgen05.mma.cta_group::1.kind::f16 [%0], [%1], %2, %3, 0;"
                     ::"r"(0), "r"(256), "l"(uint64_t(SHARED(b) >> 4)), "r"(8 << 24 | 4 << 17));
        asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [%0];" ::"l"(&done));
    }
    wait(&done, 0);
}
void run(float *in) { k<<<1, 128>>>(in); }"""

MULTICAST = """__global__ void __cluster_dims__(1, 2, 1) k(const float *in, float *out) {
    __shared__ alignas(16) float tile[32];
    __shared__ uint64_t full;
    unsigned rank;
    asm("mov.u32 %0, %cluster_ctarank;" : "=r"(rank));
    if (threadIdx.x == 0) init(&full, 1), expect(&full, 128);
    sync_cluster();
    if (threadIdx.x == 0 && rank == 1)
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                     " [%0], [%1], 128, [%2], 3;" ::"r"(SHARED(tile)), "l"(in), "r"(SHARED(&full)));
    wait(&full, 0);
    out[(blockIdx.y * 3 + blockIdx.x) * 32 + threadIdx.x] = tile[threadIdx.x];
}
void run(float *in, float *out) { k<<<dim3(3, 4), 32>>>(in, out); }"""

NEIGHBOURS = """#include <cooperative_groups.h>
__global__ void k(int *out) {
    __shared__ int mine[32];
    auto cluster = cooperative_groups::this_cluster();
    mine[threadIdx.x] = blockIdx.x;
    cluster.sync();
    out[blockIdx.x * 32 + threadIdx.x] = cluster.map_shared_rank(mine, (cluster.block_rank() + 1) % 4)[threadIdx.x];
    cluster.sync(); // before the end
}
void run(int *out) {
    cudaLaunchAttribute attributes[1];
    attributes[0].val.clusterDim.x = 4, attributes[0].val.clusterDim.y = 1, attributes[0].val.clusterDim.z = 1;
    cudaLaunchConfig_t launch = {};
    launch.gridDim = 8, launch.blockDim = 32, launch.attrs = attributes;
    cudaLaunchKernelEx(&launch, k, out);
}"""

FLAG = """__global__ void k(int *out) {
    __shared__ int data[32];
    __shared__ volatile int is_ready;
    if (threadIdx.x == 0) is_ready = 0;
    __syncthreads();
    if (threadIdx.x < 32) {
        data[threadIdx.x] = threadIdx.x;
        __syncwarp();
        if (threadIdx.x == 0) { __threadfence_block(); is_ready = 1; }
    } else {
        while (!is_ready) {}
        __threadfence_block();
        out[threadIdx.x] = data[threadIdx.x - 32];
    }
}
void run(int *out) { k<<<1, 64>>>(out); }"""

SOUND = [RING, BOXES, UNKNOWN_BOXES, STORE, WGMMA, TCGEN, STAGED, MULTICAST, NEIGHBOURS, FLAG]
MUTANTS = [
    (RING, "wait(&empty[t % 3], t / 3 % 2 ^ 1);", "", "local-race", "(stage 0 of 3)"),
    (RING, "wait(&full[t % 3], t / 3 % 2);", "", "local-race", "(stage 0 of 3)"),
    (RING, "wait(&full[t % 3]", "cuda::ptx::mbarrier_try_wait_parity(&full[t % 3]", "local-race", "has not waited"),
    (RING, "t / 3 % 2 ^ 1", "t / 3 % 2", "deadlock", "check the parity"),
    (RING, "arrive(&empty[t % 3]);", "", "deadlock", "0 of 32 arrivals"),
    (RING, "init(&empty[s], 32)", "init(&empty[s], 33)", "deadlock", "32 of 33 arrivals"),
    (RING, "expect(&full[t % 3], 128)", "expect(&full[t % 3], 256)", "deadlock", "128 of 256 bytes"),
    (RING, "__syncthreads();", "", "local-race", "`full`"),
    (BOXES, "encode(&map, in, 64)", "encode(&map, in, 32)", "deadlock", "256 of 512 bytes"),
    (BOXES, "wait(&landed, 0);", "", "local-race", "tile[1][32]"),
    (UNKNOWN_BOXES, "wait(&landed, 0);", "out[0] += tile[1][0];", "local-race", "phase 0 of `landed`"),
    (STORE, "fence.proxy.async.shared::cta;", "", "missing-proxy-fence", "fence.proxy.async"),
    (STORE, "cp.async.bulk.wait_group.read 0;", "", "local-race", "cp.async.bulk.wait_group"),
    (STORE, "out + 64 * t", "out", "global-race", "may still be under way"),
    (WGMMA, "wgmma.fence.sync.aligned;", "", "missing-proxy-fence", "wgmma.fence"),
    (WGMMA, "wgmma.wait_group.sync.aligned 0;", "wgmma.wait_group.sync.aligned 1;", "local-race", "wgmma.wait_group"),
    (WGMMA, "wait(&full, t % 2);", "if (threadIdx.x < 32) wait(&full, t % 2);", "local-race", "the wgmma of thread"),
    (TCGEN, "wait(&done, 0);", "", "local-race", "tensor_memory[0]"),
    (TCGEN, "tcgen05.fence::after_thread_sync;", "", "missing-proxy-fence", "between the wait and this operation"),
    (TCGEN, "tcgen05.wait::ld.sync.aligned;", "", "local-race", "run tcgen05.wait::ld"),
    (TCGEN, "__syncthreads(); // before it is freed", "", "local-race", "the tcgen05.ld of thread"),
    (STAGED.replace("== 32", "== 0"), "tcgen05.fence::after_thread_sync;", "", "missing-proxy-fence", "tcgen05.st of"),
    (STAGED, "tcgen05.wait::st.sync.aligned;", "", "local-race", "run tcgen05.wait::st"),
    (STAGED, "tcgen05.fence::after_thread_sync;", "", "missing-proxy-fence", "the tcgen05.st of thread"),
    (TCGEN, "wait(&full, 0);", "", "local-race", "phase 0 of `full`"),
    (MULTICAST, "[%2], 3;", "[%2], 2;", "deadlock", "0 of 128 bytes"),
    (MULTICAST, "sync_cluster();", "__syncthreads();", "local-race", "`full`"),
    (NEIGHBOURS, "cluster.sync(); // before the end", "", "local-race", "its shared memory ends with it"),
    (NEIGHBOURS, "cluster.sync();\n", "__syncthreads();\n", "local-race", "of block"),
    (FLAG, "{ __threadfence_block(); is_ready = 1; }", "is_ready = 1;", "barrier-scope", "set with no fence"),
]


def checked(source, *flags):
    return check_source(source, "--language", "cuda", "--include", str(HEADER), *flags)


@pytest.mark.parametrize("source", SOUND, ids=range(len(SOUND)))
def test_a_sound_kernel_is_read_whole_and_has_no_finding(source):
    report = checked(source)
    assert (report.findings, report.verdicts) == ([], ["proved" if source is RING else "tested"])
    assert "not checked" not in str(report.kernels[0]["reason"])
    assert "possible" not in str(report.kernels[0]["reason"])


@pytest.mark.parametrize(
    ("source", "old", "new", "rule", "words"), MUTANTS, ids=[f"{each[1]}>{each[2]}" for each in MUTANTS]
)
def test_a_mutant_is_reported_with_what_it_lacks(source, old, new, rule, words):
    assert old in source
    findings = [each for each in checked(source.replace(old, new)).findings if each["rule"] == rule]
    assert any(words in str(each) for each in findings), findings
    assert rule in rerun_witness(findings[0]).rules


def test_a_ring_with_known_trips_is_proved():
    assert checked(RING, "--arg", "tiles=8").verdicts == ["proved"]


def test_a_wait_that_may_give_up_proves_nothing():
    bounded = (
        "for (int tries = 0; tries < 9 && !cuda::ptx::mbarrier_try_wait_parity(&full[t % 3], t / 3 % 2); tries++) {}"
    )
    report = checked(RING.replace("wait(&full[t % 3], t / 3 % 2);", bounded), "--arg", "tiles=8")
    assert "may give up" in report.kernels[0]["reason"]


def test_the_size_of_a_cluster_is_a_guess_until_it_is_given():
    source = NEIGHBOURS.partition("void run")[0].replace("cluster.sync(); //", "//").replace("% 4", "% 2")
    launch = "--local-size", "32", "--num-groups", "2"
    assert [each["level"] for each in checked(source, *launch).findings] == ["warning"]
    assert [each["level"] for each in checked(source, *launch, "--cluster-size", "2").findings] == ["error"]


HANDOVER = """__global__ void k(int *out) {
    __shared__ uint64_t ready;
    __shared__ int data[32];
    if (threadIdx.x == 0) init(&ready, 32);
    __syncthreads();
    if (threadIdx.x < 32) {
        data[threadIdx.x] = 1;
        asm volatile("mbarrier.arrive.release.cta.shared.b64 _, [%0];" ::"r"(SHARED(&ready)));
    } else {
        wait(&ready, 0);
        out[threadIdx.x] = data[threadIdx.x - 32];
    }
}
void run(int *out) {
    cudaLaunchConfig_t launch = {1, 64, 0, 0, nullptr, 0};
    cudaLaunchKernelEx(&launch, k, out);
}"""


def test_a_launch_takes_its_sizes_from_settings_in_braces():
    assert checked(HANDOVER).verdicts == ["proved"]


@pytest.mark.parametrize(
    ("old", "new", "words"), [("release", "relaxed", "is relaxed"), ("__syncthreads();", "", "before it is set up")]
)
def test_a_thread_that_did_wait_is_told_the_real_cause(old, new, words):
    assert any(words in each["explanation"] for each in checked(HANDOVER.replace(old, new)).findings)
