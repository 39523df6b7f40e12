"""Ways in which real kernels lean on their callers. Each correct kernel has a twin with a fault."""

import pytest
from support.linting import check, check_source

TWINS = {
    "separate lists.cl": (
        """kernel void k(global float *v, global const int *singles, global const int *pairs, int n, int m) {
            for (int i = get_global_id(0); i < n; i += get_global_size(0)) v[singles[i]] = i;
            for (int i = get_global_id(0); i < m; i += get_global_size(0)) v[pairs[i]] = 2 * i;
        }""",
        ("v[pairs[i]] = 2 * i", "v[0] = i"),
        "global-race",
    ),
    "a search that stops at its match.cl": (
        """kernel void k(global float *diagonal, global const int *rows, global const int *columns, global float *v) {
            int row = get_global_id(0) / 32;
            for (int j = rows[row] + get_local_id(0) % 32; j < rows[row + 1]; j += 32)
                if (columns[j] == row) { diagonal[row] = v[j]; break; }
        }""",
        ("diagonal[row] = v[j]", "diagonal[row] += v[j]"),
        "lost-update",
    ),
    "the ends of runs.cu": (
        """__global__ void k(const int *rows, const float *sums, float *y) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (rows[i] != rows[i + 1]) y[rows[i]] += sums[i];
        }""",
        ("rows[i + 1])", "rows[i + 1] || threadIdx.x == blockDim.x - 1)"),
        "lost-update",
    ),
    "ranges with a step.cu": (
        """__global__ void k(float *x, const int *starts, const int *lengths, int step) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            for (int j = 0; j < lengths[i]; j++) x[starts[i] * step + j * step] *= 2;
        }""",
        ("starts[i] * step + ", ""),
        "lost-update",
    ),
    "a pitch inside the guard.cl": (
        """#define ROW if (at + 3 < pitch * rows) { vstore4((float4)(sum++), 0, out + at); at += pitch; }
        kernel void k(global float *out, int pitch, int rows) {
            int y = get_global_id(0), x = get_global_id(1), sum = x + 99 * y, at = (y << 2) * pitch + (x << 2);
            ROW ROW ROW ROW
        }""",
        ("x << 2", "x << 1"),
        "global-race",
    ),
    "rows of whole blocks.cu": (
        """__global__ void k(const float *in, float *out, int width) {
            int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
            if (i >= width) return;
            int at = blockIdx.y * width + i - i % 32 + i % 32 / 2;
            out[at] = in[i];
            out[at + 16] = in[i + 1];
        }""",
        ("at + 16", "at + 15"),
        "lockstep-assumption",
    ),
    "slots counted backwards.cu": (
        """__global__ void k(float *history, const float *x, long steps, long slot_stride, int kept, long heads) {
            history += (blockIdx.y * heads + blockIdx.x) * 64 * 64;
            int column = blockIdx.z * blockDim.y + threadIdx.y;
            for (int t = 0; t < steps; t++) {
                int slot = (int)steps - 1 - t;
                float v = __shfl_xor_sync(~0u, x[t + threadIdx.x], 1);
                if (slot >= 0 && slot < kept)
                    for (int r = 0; r < 2; r++) history[slot * slot_stride + column * 64 + r * 32 + threadIdx.x] = v;
            }
        }
        void launch(float *h, int *n, dim3 g) { k<<<g, dim3(32, 4)>>>(h, h + *n, n[1], n[2], n[3], n[4]); }""",
        ("r * 32 + threadIdx.x]", "r * 32 + threadIdx.x / 2]"),
        "global-race",
    ),
    "an index from a table beside a list of starts.cu": (
        """__global__ void k(float *out, unsigned *starts, unsigned *counts, unsigned *edges, unsigned most) {
            __shared__ float corners[2 * 32];
            corners[threadIdx.x] = corners[32 + threadIdx.x] = threadIdx.x;
            unsigned cell = blockIdx.x * blockDim.x + threadIdx.x;
            for (int i = 0; i < counts[cell]; i += 2) {
                unsigned at = starts[cell] + i;
                float corner = corners[edges[i] * 32 + threadIdx.x];
                if (at < most - 2) { out[at] = corner; out[at + 1] = cell; }
            }
        }
        void launch(float *o, unsigned *s, unsigned *c, unsigned *e, int n) { k<<<n, 32>>>(o, s, c, e, n); }""",
        ("starts[cell]", "starts[cell / 2]"),
        "global-race",
    ),
    "a mask made of a size.cu": (
        """__global__ void k(unsigned *ranks, unsigned stride, unsigned count) {
            unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
            if (at >= count) return;
            unsigned inner = at & (stride / 8 - 1);
            if (inner < stride / 8) {
                ranks[2 * (at - inner) + inner] = at;
                ranks[2 * (at - inner) + stride / 8 + inner] = inner;
            }
        }""",
        ("+ stride / 8 + inner", "+ inner + 1"),
        "global-race",
    ),
    "waves along an axis that it never asks about.cl": (
        """kernel void k(global const float *in, global float *out) {
            local float parts[64 * 3];
            int row = get_local_id(1), lane = get_sub_group_local_id();
            float sum = in[4 * get_global_id(0) + row];
            if (row == 1) parts[lane] = sum;
            if (row == 2) parts[64 + lane] = sum;
            if (row == 3) parts[128 + lane] = sum;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (row == 0) out[get_global_id(0)] = sum + parts[lane] + parts[64 + lane] + parts[128 + lane];
        }""",
        ("barrier(CLK_LOCAL_MEM_FENCE);", ""),
        "local-race",
    ),
    "wide sub-groups.cl": (
        """kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k(global float *x) {
            local float rows[1][64];
            local float *own = rows[get_sub_group_id()];
            own[get_sub_group_local_id()] = x[get_global_id(0)];
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            x[get_global_id(0)] = own[get_sub_group_local_id() ^ 1];
        }""",
        ("sub_group_barrier(CLK_LOCAL_MEM_FENCE);", ""),
        "lockstep-assumption",
    ),
    "written for one group.cl": (
        """kernel void k(global float *settings, global const float *step) {
            local float chosen[4];
            if (get_global_id(0) == 0) for (int i = 0; i < 4; i++) chosen[i] = step[i];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) < 4) settings[get_local_id(0)] = chosen[get_local_id(0)];
        }""",
        ("barrier(CLK_LOCAL_MEM_FENCE);", ""),
        "lockstep-assumption",
    ),
    "a cursor for each bucket.cu": (
        """__global__ void k(const int *bucket_of, int *cursors, int *sorted) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            sorted[atomicAdd(&cursors[bucket_of[i]], 1)] = i;
        }""",
        ("atomicAdd(&cursors[bucket_of[i]], 1)", "atomicAdd(cursors, 1) / 2"),
        "global-race",
    ),
    "a buffer that nothing defines.cl": (
        """kernel void k(global float *x) {
            SCRATCH[get_local_id(0)] = x[get_global_id(0)];
        }""",
        ("SCRATCH[", "x["),
        "global-race",
    ),
    "a launch bound that clang must work out.cu": (
        """constexpr int threads() { return 96; }
        __global__ void __launch_bounds__(threads(), 1) k(const float *in, float *out) {
            __shared__ float sums[32];
            if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32 % 3] = in[blockIdx.x * blockDim.x + threadIdx.x];
            __syncthreads();
            if (threadIdx.x == 0) out[blockIdx.x] = sums[0] + sums[1] + sums[2];
        }""",
        ("return 96", "return 128"),
        "local-race",
    ),
    "a macro that assigns.cl": (
        """kernel void k(global float *x) {
            local float t[64];
            int id = get_local_id(0);
            t[id] = x[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            float next = t[(id + 1) % 64];
            barrier(CLK_LOCAL_MEM_FENCE); Multiply(t[id], next, next);
        }""",
        ("barrier(CLK_LOCAL_MEM_FENCE); Multiply", "Multiply"),
        "local-race",
    ),
    "a division that nothing defines.cu": (
        """__global__ void k(float *x, int n) {
            __shared__ float t[64];
            for (int i = 0; i < ceil_div(n, 64); i++) {
                t[threadIdx.x] = x[i];
                __syncthreads();
                if (t[63 - threadIdx.x] > 9) atomicAdd(x - 1, 1); __syncthreads();
            }
        }""",
        ("1); __syncthreads();", "1);"),
        "local-race",
    ),
    "a constant pointer to a function.cu": (
        """struct Steps { void (*wait)(); int unused; };
        __device__ void all() { __syncthreads(); }
        __device__ void none() {}
        constexpr __device__ Steps steps(int kind) {
            switch (kind) { case 1: return {all, 0}; default: return {none, 0}; }
        }
        __global__ void k(int *x) {
            __shared__ int t[64];
            constexpr auto wait = steps(1).wait;
            t[threadIdx.x] = x[threadIdx.x];
            wait();
            x[threadIdx.x] = t[63 - threadIdx.x];
        }""",
        ("steps(1)", "steps(2)"),
        "local-race",
    ),
    "a barrier after a long loop.cu": (
        """__global__ void k(float *x, int samples) {
            for (int i = 0; i < samples; i++) { x[threadIdx.x] += i; __syncthreads(); }
            if (threadIdx.x < 64) __syncthreads();
        }
        void host(float *x) { k<<<1, 64>>>(x, 1000000); }""",
        ("threadIdx.x < 64", "threadIdx.x < 40"),
        "divergent-barrier",
    ),
    "code that only some sizes reach.cu": (
        """__global__ void k(int *x, int a, int b) {
            __shared__ int t[64];
            if (__popc(a * b) != 2 || a < 32) return;
            t[threadIdx.x] = x[threadIdx.x];
            __syncthreads();
            x[threadIdx.x] = t[63 - threadIdx.x];
        }""",
        ("__syncthreads();", ""),
        "local-race",
    ),
    "members that the host adds.cl": (
        """typedef struct {
            float x;
            EXTRA_MEMBERS
            float force;
        } Atom;
        kernel void k(global float *out) {
            local Atom atoms[64];
            atoms[get_local_id(0)].force = get_local_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = atoms[63 - get_local_id(0)].force;
        }""",
        ("barrier(CLK_LOCAL_MEM_FENCE);", ""),
        "local-race",
    ),
    "an array made for many warps.cu": (
        """__global__ void k(float *x) {
            __shared__ float t[256];
            t[threadIdx.x] = x[threadIdx.x];
            __syncthreads();
            x[threadIdx.x] = t[blockDim.x - 1 - threadIdx.x];
        }""",
        ("__syncthreads", "__syncwarp"),
        "barrier-scope",
    ),
    "names for ids and for local memory.cu": (
        """__global__ void k(float *x) {
            SMEM float t[256];
            t[TID] = x[TID];
            __syncthreads();
            x[TID] = t[255 - TID];
        }""",
        ("__syncthreads();", ""),
        "local-race",
    ),
    "a flag that no launch states.cu": (
        """template <bool Fast> __global__ void k(float *x) {
            __shared__ float t[256];
            t[threadIdx.x] = x[threadIdx.x];
            if (Fast) __syncthreads(); else __syncthreads();
            x[threadIdx.x] = t[255 - threadIdx.x];
        }""",
        ("else __syncthreads();", ""),
        "local-race",
    ),
    "a choice with no else.cl": (
        """kernel void k(global float *x) {
            local float t[256];
            t[get_local_id(0)] = x[get_global_id(0)];
        #if WIDTH == 1
            barrier(CLK_LOCAL_MEM_FENCE);
        #elif WIDTH == 2
            barrier(CLK_LOCAL_MEM_FENCE);
        #elif WIDTH == 4
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        #endif
            x[get_global_id(0)] = t[255 - get_local_id(0)];
        }""",
        ("barrier(CLK_LOCAL_MEM_FENCE | ", "barrier("),
        "barrier-scope",
    ),
    "strings side by side.cpp": (
        """const char *source = R"(kernel void k(global int *x) {
        )" R"(x[get_global_id(0)] = get_global_id(0); })";""",
        ("x[get_global_id(0)]", "x[0]"),
        "global-race",
    ),
    "groups of one.cl": (
        """kernel void k(global const float *in, global float *sums, int tiles) {
            local float tile[32];
            float sum = 0;
            for (int t = get_group_id(0); t < tiles; t += get_num_groups(0)) {
                for (int i = 0; i < 32; i++) tile[i] = in[32 * t + i];
                for (int i = 0; i < 32; i++) sum += tile[i] * tile[31 - i];
            }
            sums[get_global_id(0)] += sum;
        }""",
        ("in[32 * t + i]", "in[32 * get_global_id(0) + i]"),
        "local-race",
    ),
    "lists of pairs.cl": (
        """kernel void k(global float *v, global const int2 *bonds, global const int2 *links, int n) {
            for (int i = get_global_id(0); i < n; i += get_global_size(0)) v[bonds[i].x] = v[bonds[i].y];
            for (int i = get_global_id(0); i < n; i += get_global_size(0)) v[links[i].x] = v[links[i].y] + 1;
        }""",
        ("v[links[i].y]", "v[links[i + 1].x]"),
        "global-race",
    ),
    "converted in place to the host's type.cl": (
        """kernel void k(global long *fixed) {
            global real *same = (global real *)fixed;
            same[get_global_id(0)] = fixed[get_global_id(0)];
        }""",
        ("real *same = (global real *)", "float *same = (global float *)"),
        "global-race",
    ),
    "a store after long loops.cl": (
        """kernel void k(global float *out, global const float *in, int n) {
            local float tile[32][32];
            int x = get_local_id(0), y = get_local_id(1);
            for (int row = 32 * get_group_id(1); row < n; row += 8192) {
                float sum = 0;
                for (int at = row; at < n; at += 32) {
                    for (int j = y; j < 32; j += 16) tile[x][j] = in[at + j];
                    barrier(CLK_LOCAL_MEM_FENCE);
                    for (int j = 0; j < 32; j++) sum += tile[j][y];
                    barrier(CLK_LOCAL_MEM_FENCE);
                }
                out[(row + y) * 32 + x] += sum;
                out[(row + y + 16) * 32 + x] += sum;
            }
        }""",
        ("y + 16)", "y + 1)"),
        "lost-update",
    ),
    "a barrier macro after a fragment.cl": (
        """kernel void k(global float *x) {
            local float tile[256];
            tile[get_local_id(0)] = x[get_global_id(0)];
            LOAD_PARAMETERS
            SYNC_WARPS;
            x[get_global_id(0)] = tile[get_local_id(0) ^ 1];
        }""",
        ("tile[get_local_id(0)] = ", "tile[get_local_id(0) / 2] = "),
        "local-race",
    ),
    "a vector of 32.cl": (
        """kernel void k(global float *out) {
            float32 sums = (float32)(0);
            sums.hi.lo += get_global_id(0);
            sums.sv += sums.sg;
            out[get_global_id(0)] = sums.sv;
        }""",
        ("out[get_global_id(0)]", "out[0]"),
        "global-race",
    ),
}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", TWINS)
def test_the_correct_kernel_is_analysed_and_quiet(name):
    assert check_source(TWINS[name][0], name=name).verdicts in (["proved"], ["tested"])


@pytest.mark.parametrize("name", TWINS)
def test_its_twin_is_reported_under_its_rule(name):
    source, change, rule = TWINS[name]
    report = check_source(source.replace(*change), name=name)
    assert (report.verdicts, report.rules) == (["faulty"], [rule])


def test_nans_are_the_same_value_whatever_their_bits():
    source = "kernel void k(global float *x) { x[0] = as_float(BITS + (uint)get_global_id(0)); }"
    assert check_source(source, "-D", "BITS=0x7fc00000").rules == []
    assert check_source(source, "-D", "BITS=0x3f800000").verdicts == ["faulty"]


def test_a_header_may_come_back_to_itself_through_another(tmp_path):
    (tmp_path / "helpers.cuh").write_text('#pragma once\n#include "main.cuh"\n')
    source = '#pragma once\n#include "helpers.cuh"\n__global__ void k(int *x) { x[0] = threadIdx.x; }'
    (finding,) = check_source(source, name="main.cuh").findings
    assert (finding["file"], finding["line"]) == ("main.cuh", 3)


def test_raw_strings_may_be_in_both_languages():
    source = """auto a = R"(kernel void one(global int *x) { x[0] = get_global_id(0); })";
    auto b = R"(__global__ void other(int *x) { x[0] = threadIdx.x; })";"""
    assert check_source(source, name="host.cpp").verdicts == ["faulty", "faulty"]


def test_a_proof_names_the_macros_that_it_took_to_be_undefined():
    source = "kernel void k(global int *x) {\n#ifndef QUICK\nx[get_global_id(0)] = 1;\n#endif\n}"
    assert "QUICK" in " ".join(check_source(source).kernels[0]["assumptions"])
    assert "QUICK" not in " ".join(check_source(source, "-D", "QUICK").kernels[0]["assumptions"])


def test_of_two_headers_that_are_as_near_the_one_for_the_device_is_taken(tmp_path):
    for folder, meaning in ("cpu", ""), ("gpu", "__syncthreads()"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "port.h").write_text(f"#define MEET() {meaning}\n")
    source = TWINS["an array made for many warps.cu"][0].replace("__syncthreads", "MEET")
    assert check_source(f'#include "port.h"\n{source}', name="kernel.cu").verdicts == ["proved"]


def test_a_header_is_checked_with_the_file_that_defines_its_helpers(tmp_path):
    (tmp_path / "part.cuh").write_text("__global__ void k(float4 *a, float *x) { x[0] = size(a[threadIdx.x]); }")
    (tmp_path / "all.cu").write_text('__device__ float size(float4 a) { return a.x; }\n#include "part.cuh"\n')
    assert check(".").verdicts == ["faulty"]


def test_a_launch_bound_may_call_a_device_function():
    source = """static constexpr __device__ int threads() { return 128; }
    __launch_bounds__(threads()) __global__ void k(float *x) { x[threadIdx.y * 32 + threadIdx.x] = 1; }"""
    assert "the block size is 32,4" in check_source(source, name="kernel.cu").kernels[0]["assumptions"]


def test_a_kernel_for_one_wide_sub_group_is_judged_as_one():
    source = """kernel void k(global float *x, int n) {
        local float tile[64];
        for (int i = 0; i < n; i++) {
            tile[get_local_id(0)] = x[get_global_id(0)];
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            x[get_global_id(0)] += tile[63 - get_local_id(0)] + tile[get_local_id(0) ^ 1];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }"""
    (finding,) = check_source(source).findings
    assert finding["rule"] == "lockstep-assumption"
    assert "--wave-size 64" in finding["witness"]["command"]


@pytest.mark.parametrize("writer", [0, 17, 31, 255])
@pytest.mark.parametrize(("readers", "rule"), [("id / 32 == WRITER / 32", "lockstep-assumption"), ("1", "local-race")])
def test_a_race_with_many_readers_of_one_cell_is_found_whoever_writes(writer, readers, rule):
    source = f"""kernel void k(global float *x) {{
        local float cell;
        int id = get_local_id(0);
        float sum = 0;
        if (id == WRITER) cell = 1;
        if ({readers}) for (int i = 0; i < 200; i++) sum += cell;
        x[id] = sum;
    }}"""
    assert check_source(source, "-D", f"WRITER={writer}", "--local-size", "256").rules == [rule]


def test_a_struct_of_the_hosts_types_keeps_its_own_layout():
    source = """typedef struct { real rows[3][3]; host_ulong state; } Item;
    kernel void k(global Item *items) {
        Item own = items[get_global_id(0)];
        items[get_global_id(0)].rows[1][2] = own.state >> 18;
    }"""
    (kernel,) = check_source(source).kernels
    assert kernel["verdict"] == "proved"
    assert not any("`Item`" in each for each in kernel["assumptions"])


@pytest.mark.parametrize(
    ("call", "result"),
    [("half_ru(1.0001f)", "1 + 1 / 1024.f"), ("half_rd(-1.0001f)", "-1 - 1 / 1024.f"), ("half_rz(1.0009f)", "1")],
)
def test_a_half_is_rounded_in_the_stated_direction(call, result):
    source = f"__global__ void k(int *x) {{ if (float(__float2{call}) == {result}) x[0] = threadIdx.x; }}"
    assert check_source(source, name="kernel.cu").verdicts == ["faulty"]


def test_code_for_warps_is_first_read_with_whole_warps():
    source = """__global__ void k(float *x, int rows) {
        __shared__ float parts[32];
        float sum = 0;
        for (int i = threadIdx.x; i <= rows - 4 * blockIdx.x; i += blockDim.x) sum += x[i];
        for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
        parts[threadIdx.x / 32] = sum;
        if (parts[0] > 1e30f) __syncthreads();
    }"""
    (finding,) = check_source(source, name="kernel.cu").findings
    assert finding["rule"] == "local-race"


def test_an_array_that_is_cut_into_parts_tells_the_size_of_a_group():
    source = """__global__ void k(float *x) {
        extern __shared__ float parts[];
        float *sums = parts, *squares = parts + 32, v = x[threadIdx.x];
        sums[threadIdx.x] = v;
        squares[threadIdx.x] = v * v;
        __syncthreads();
        x[threadIdx.x] = sums[threadIdx.x ^ 1] + squares[threadIdx.x ^ 1];
    }"""
    (kernel,) = check_source(source, name="kernel.cu").kernels
    assert kernel["verdict"] == "proved"
    assert "the block size is 32" in kernel["assumptions"]
    assert check_source(source.replace("__syncthreads();", ""), name="kernel.cu").verdicts == ["faulty"]


def test_an_array_is_read_backwards_and_a_string_holds_a_literal():
    source = """#include <array>
    #include <string>
    const std::string title = "sum";
    __global__ void k(int *x) {
        const std::array<int, 3> digits{1, 2, 3};
        int number = 0;
        for (auto each = digits.rbegin(); each != digits.rend(); ++each) number = 10 * number + *each;
        x[number == 321 ? threadIdx.x : 0] = threadIdx.x;
    }"""
    assert check_source(source, name="kernel.cu").rules == []
    assert check_source(source.replace("321", "123"), name="kernel.cu").verdicts == ["faulty"]


def test_a_kernel_may_use_one_overload_of_a_function_whose_other_one_is_defined_twice():
    source = """struct Half {};
    typedef Half Other;
    __device__ void put(Half *) {}
    __device__ void put(Other *) {}
    __device__ void put(TYPE *at) { *at = TYPE(); }
    __global__ void k(TYPE *x) { put(x + threadIdx.x); }"""
    assert check_source(source.replace("TYPE", "float"), name="kernel.cu").verdicts == ["proved"]
    assert check_source(source.replace("TYPE", "Half"), name="kernel.cu").verdicts != ["proved"]


def test_an_overrun_by_later_groups_rests_on_their_number():
    source = """kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k(global float *x) {
        local float t[64];
        t[get_global_id(0)] = x[get_global_id(0)];
    }"""
    (finding,) = check_source(source).findings
    assert (finding["level"], finding["rule"]) == ("warning", "out-of-bounds")
    assert "--num-groups" in finding["message"]
    assert check_source(source, "--num-groups", 2).findings[0]["level"] == "error"
