"""Faults behind rare data, long loops, tables of pointers and partial masks, and the proofs of their correct twins."""

import pytest
from support.cases import REACH_CASES, differences, findings_of, for_each
from support.linting import check_source, rerun_witness

COMPARED = "kernel void k(global const float *a, global int *n) { int i = get_global_id(0); if (a[i] TEST) *n += 1; }"
HASHED = "kernel void k(global const uint *a, global int *n) { if (sin(a[get_global_id(0)] * 3.0f) >= 1.0f) *n += 1; }"


@for_each(REACH_CASES)
def test_a_case_gets_what_its_comments_mark(case):
    assert differences(case) == []


@for_each([each for each in REACH_CASES if each.marks])
def test_its_witness_shows_the_fault(case):
    for finding in findings_of(case):
        assert finding["rule"] in rerun_witness(finding).rules


def test_a_steered_finding_is_a_warning_that_names_its_branch():
    (finding,) = check_source(HASHED).findings
    assert (finding["level"], "turns the branch on line 1" in finding["message"]) == ("warning", True)
    assert "--steer 1:1=true" in finding["witness"]["command"]


@pytest.mark.parametrize(("test", "fill"), [("> 1000.5f", "constant:1001.5"), ("!= a[i]", "constant:nan")])
def test_real_data_comes_before_steering(test, fill):
    (finding,) = check_source(COMPARED.replace("TEST", test)).findings
    assert (finding["level"], finding["witness"]["arguments"]["a"]) == ("error", fill)


def test_a_nan_is_tried_on_the_guard_of_an_early_return():
    source = """__global__ void k(const float *x, float *y) {
        __shared__ float s[256];
        float v = x[threadIdx.x];
        if (isnan(v)) return;
        s[threadIdx.x] = v;
        __syncthreads();
        y[threadIdx.x] = s[OTHER];
    }"""
    found = (check_source(source, f"-DOTHER={each}", name="k.cu") for each in ("255-threadIdx.x", "threadIdx.x"))
    assert [each.rules for each in found] == [["uninitialized-read"], []]


@pytest.mark.parametrize(
    ("right", "wrong"), [("x * h + y", "x * w + y"), ("(z * h + y) * w + x", "(z * h + y) * h + x")]
)
def test_a_digit_that_is_scaled_by_the_wrong_size_is_a_race(right, wrong):
    source = """kernel void k(global int *out, int h, int w, int d) {
        int i = get_global_id(0), x = i % w, y = i / w ROWS, z = i / (w * h);
        if (i < LIMIT) out[INDEX] = i;
    }""".replace("ROWS", "% h" * ("z" in right)).replace("LIMIT", "h * w" + " * d" * ("z" in right))
    assert [check_source(source.replace("INDEX", each)).verdicts for each in (right, wrong)] == [["proved"], ["faulty"]]


def test_constants_that_nothing_defines_may_be_computed_from_each_other():
    source = """kernel void k(global int *out, local int *square) {
        int id = get_local_id(0);
        if (id < AREA) square[id] = id;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < SIDE) out[get_global_id(0)] = square[id * SIDE + id];
    }"""
    assert check_source(source).rules == []
    assert check_source(source, "-DAREA=8", "-DSIDE=3").rules == ["uninitialized-read"]


def test_two_float_arguments_may_bound_a_range():
    source = """kernel void k(global const float *x, global int *out, float low, float high) {
        local int bins[4]; float v = x[get_global_id(0)];
        bins[get_local_id(0) & 3] = 0;
        if (v > low && v < high) atomic_inc(bins + (int)(3 * (v - low) / (high - low)));
    }"""
    (finding,) = check_source(source).findings
    assert "low=-0.75" in finding["witness"]["command"]


def test_code_after_a_loop_is_reached_though_small_sizes_make_its_counter_wrap():
    source = """__global__ void __launch_bounds__(256) k(float *x, float *out, int n) {
        float sum = 0;
        for (int i = n / 8 + threadIdx.x - blockDim.x; (i + 1) * sizeof(long) > n; i -= blockDim.x) sum += 1;
        if (threadIdx.x == 0) *out = sum + x[n / 2];
        for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = sum;
    }"""
    assert check_source(source, name="kernel.cu").verdicts == ["faulty"]


def test_a_hash_table_starts_with_free_slots():
    source = """__global__ void k(int *table, int *places, const int *keys) {
        int key = keys[threadIdx.x], slot = key % 4096;
        while (atomicCAS(table + slot, -1, key) != -1) slot = (slot + 1) % 4096;
        places[threadIdx.x / 2] = slot;
    }"""
    (finding,) = check_source(source, name="kernel.cu").findings
    assert "table=constant:-1" in finding["witness"]["command"]
    assert rerun_witness(finding).status == 1


def test_floats_that_happen_to_differ_do_not_excuse_a_divergence():
    source = """kernel void k(global const float *mass, global float *out) {
        local float t[64];
        t[get_local_id(0)] = out[get_global_id(0)];
        if (mass[get_global_id(0)] == 7) return;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        out[get_global_id(0)] = t[get_local_id(0)];
    }"""
    assert check_source(source).rules == ["divergent-barrier"]


@pytest.mark.parametrize("test", ["__all_sync(~0u, isinf(t[threadIdx.x % 32]))", "weights[i] * 3 > 1000"])
def test_data_is_found_that_skips_the_barrier_at_the_end_of_a_trip(test):
    source = """__global__ void k(const float *weights, const float *x, float *out, int n) {
        __shared__ float t[128];
        for (int i = 0; i < n; i++) {
            t[threadIdx.x] = x[128 * i + threadIdx.x];
            __syncthreads();
            out[blockIdx.x * 128 + threadIdx.x] += t[127 - threadIdx.x];
            if (TEST) continue;
            __syncthreads();
        }
    }""".replace("TEST", test)
    assert check_source(source, name="kernel.cu").rules == ["local-race"]
    mended = source.replace("continue;", "{ __syncthreads(); continue; }")
    assert check_source(mended, name="kernel.cu").rules == []


def test_a_point_is_placed_well_inside_its_image():
    source = """kernel void k(global const float *xs, global const float *ys, global float *out, int w, int h) {
        local float t[64];
        int x = round(xs[get_group_id(0)]), y = round(ys[get_group_id(0)]), margin = ceil(sqrt(400.f + w));
        if (x < margin || y < margin || x >= w - margin || y >= h - margin) return;
        t[get_local_id(0)] = x + get_local_id(0);
        out[get_global_id(0)] = t[63 - get_local_id(0)];
    }"""
    assert check_source(source).rules == ["local-race"]


@pytest.mark.parametrize(
    ("test", "fill"), [("isinf(__half2float(((half *)data)[3]))", "half:inf"), ("((float *)data)[3] == 1", "float:1")]
)
def test_a_buffer_of_bytes_is_filled_in_the_type_that_it_is_read_as(test, fill):
    source = """#include <cuda_fp16.h>
    __global__ void k(void *data, float *out) {
        __shared__ float t[128];
        t[threadIdx.x] = threadIdx.x;
        if (TEST) out[threadIdx.x] = t[127 - threadIdx.x];
    }""".replace("TEST", test)
    (finding,) = check_source(source, name="kernel.cu").findings
    assert f"data={fill}" in finding["witness"]["command"]
    assert rerun_witness(finding).rules == ["local-race"]


def test_a_count_that_is_passed_by_its_address_is_not_zero():
    source = """kernel void k(global const int *count, global const float *x, global float *out) {
        local float t[64];
        int group = get_group_id(0), groups = get_num_groups(0);
        int first = group * *count / groups, last = (group + 1) * *count / groups;
        for (int tile = first; tile < last; tile++) {
            t[get_local_id(0)] = x[64 * tile + get_local_id(0)];
            out[64 * tile + get_local_id(0)] = t[63 - get_local_id(0)];
        }
    }"""
    findings = check_source(source).findings
    assert {each["rule"] for each in findings} == {"local-race"}
    assert "count=constant:" in findings[0]["witness"]["command"]


def test_a_list_that_picks_a_lock_has_repeats():
    source = """__global__ void k(const float *x, const int *label, volatile float *least, int *where, int *locks) {
        int i = blockIdx.x * blockDim.x + threadIdx.x, c = label[i];
        while (atomicCAS(locks + c, 0, 1) != 0) {}
        __threadfence();
        bool is_less = x[i] < least[c];
        if (is_less) least[c] = x[i];
        INSIDE
        __threadfence();
        atomicExch(locks + c, 0);
        AFTER
    }"""
    store = "if (is_less) where[c] = i;"
    (kernel,) = check_source(source.replace("INSIDE", store).replace("AFTER", ""), name="kernel.cu").kernels
    assert kernel["verdict"] != "faulty"
    assert not any("distinct" in each for each in kernel["assumptions"])
    assert check_source(source.replace("AFTER", store).replace("INSIDE", ""), name="kernel.cu").verdicts == ["faulty"]


def test_a_race_between_two_rare_trips_is_not_leapt_over():
    source = """kernel void k(global float *out, int steps) {
        local float t[64];
        float sum = 0;
        for (int step = 0; step < steps; step++)
            if (step % 1000 == 999) {
                t[get_local_id(0)] = step;
                barrier(CLK_LOCAL_MEM_FENCE);
                sum += t[63 - get_local_id(0)];
            }
        out[get_global_id(0)] = sum;
    }"""
    (finding,) = check_source(source).findings
    assert rerun_witness(finding).rules == ["local-race"]


@pytest.mark.parametrize(
    "test", ["isnan(((global const float *)(raw + offset))[get_global_id(0)])", "scrambled(get_global_id(0)) <= limit"]
)
def test_a_guard_that_few_work_items_pass_is_opened_for_all(test):
    source = """ulong scrambled(ulong s) {
        for (int i = 0; i < 24; i++) s = rotate(s * 0x9E3779B97F4A7C15UL, 31UL) ^ (s >> 29);
        return s;
    }
    kernel void k(global const uchar *raw, int offset, ulong limit, global int *count) { if (TEST) *count += 1; }"""
    assert check_source(source.replace("TEST", test)).rules == ["lost-update"]
