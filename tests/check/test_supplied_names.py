"""Kernels that lean on their host program: undefined names, conditionals, and files around them."""

import json
import shlex
from pathlib import Path

import pytest
from support.linting import check, check_source, lanelint

SHIFT = """KERNEL void shift(GLOBAL real4 *RESTRICT data, int n EXTRA_ARGUMENTS) {
    LOCAL real4 tile[WORK_GROUP_SIZE];
    tile[LOCAL_ID] = data[GLOBAL_ID] * SCALE;
    %s
    real4 next = tile[(LOCAL_ID + 1) %% WORK_GROUP_SIZE];
    data[GLOBAL_ID] = make_real4(next.y, next.x, bend(next.z), 0);
}"""
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def test_stand_ins_are_listed_with_a_proof():
    (kernel,) = check_source(SHIFT % BARRIER).kernels
    assert kernel["verdict"] == "proved"
    listed = " ".join(kernel["assumptions"])
    assert all(f"`{name}`" in listed for name in ("real4", "WORK_GROUP_SIZE", "SCALE", "LOCAL_ID", "GLOBAL", "bend"))


def test_a_race_is_found_among_stand_ins_and_can_be_replayed():
    (finding,) = check_source(SHIFT % "").findings
    assert (finding["rule"], finding["level"]) == ("local-race", "warning")
    assert "WORK_GROUP_SIZE=256" in finding["message"]
    replayed = lanelint(*shlex.split(finding["witness"]["command"])[1:], "--output-format", "json")
    assert replayed.rules == ["local-race"]


def test_a_definition_wins_over_a_stand_in():
    (finding,) = check_source(SHIFT % "", "-D", "WORK_GROUP_SIZE=64").findings
    assert (finding["level"], finding["witness"]["launch"]["local_size"]) == ("error", [64, 1, 1])


@pytest.mark.parametrize("name", ["kernel.cl", "kernel.cu"])
@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("t[i] = i; WAIT; out[i] = t[63 - i];", "tested"),
        ("t[i] = i; WAIT(); out[i] = t[63 - i];", "tested"),
        ("t[i] = i;\nUSER_CODE\nout[i] = t[63 - i];", "tested"),
        ("if (i < 5) { WAIT; } out[i] = 1;", "tested"),
        ("WAIT; t[i] = i; out[i] = t[63 - i];", "faulty"),
    ],
)
def test_an_undefined_statement_may_be_a_barrier(name, body, verdict):
    head = "kernel void k(global int *out) { local int t[64]; int i = get_local_id(0);"
    if name.endswith(".cu"):
        head = "__global__ void k(int *out) { __shared__ int t[64]; int i = threadIdx.x;"
    assert check_source(f"{head}\n{body}\n}}", name=name).verdicts == [verdict]


def test_cuda_gets_types_sizes_and_constants_too():
    source = """extern "C" __global__ void k(real2 *data, INDEX *order) {
        __shared__ real2 tile[BUFFER];
        for (int i = threadIdx.x; i < COUNT; i += blockDim.x) {
            tile[threadIdx.x] = make_real2(data[order[i]].x, 0);
            __syncthreads();
            data[COUNT + i].y = tile[0].x;
        }
    }"""
    assert "local-race" in check_source(source, name="kernel.cu").rules


@pytest.mark.parametrize(
    ("meaning", "rules"), [(BARRIER, []), ("mem_fence(CLK_LOCAL_MEM_FENCE);", ["fence-not-barrier"])]
)
def test_a_statement_is_looked_up_in_the_repository(meaning, rules):
    write("library/common.cl", f"#define SYNC {meaning}\n")
    write("kernels/shift.cl", SHIFT % "SYNC")
    report = check("kernels/shift.cl")
    assert report.rules == rules
    assert "the host puts library/common.cl before this file" in report.kernels[0]["assumptions"]


OPTIONAL = """kernel void k(global int *out) {
    local int t[64];
    t[get_local_id(0)] = 1;
#if defined(REVERSED) && !defined(SAFE)
    out[get_local_id(0)] = t[63 - get_local_id(0)];
#elif __NEVER__
    out[0] = t[0];
#else
    out[get_local_id(0)] = t[get_local_id(0)];
#endif
#if 0
    out[1] = t[1];
#endif
}"""


def test_a_finding_names_its_configuration_and_the_rest_is_listed():
    report = check_source(OPTIONAL)
    (finding,) = report.findings
    assert (finding["line"], finding["level"]) == (5, "warning")
    assert "-D REVERSED=1" in finding["message"]
    assert "-D REVERSED=1" in finding["witness"]["command"]
    assert json.loads(report.out)["unchecked"] == [{"file": "kernel.cl", "line": 7, "end_line": 7}]


def test_a_macro_that_is_set_is_not_varied():
    (kernel,) = check_source(OPTIONAL, "-D", "REVERSED", "-D", "SAFE").kernels
    assert kernel["verdict"] == "proved"
    assert "conditionals leave out lines 5, 7" in kernel["assumptions"]


def test_a_kernel_that_exists_in_only_one_configuration_is_checked():
    source = "#if WITH_CLEAR\n__global__ void clear(int *x) { x[0] = threadIdx.x; }\n#endif\n"
    assert check_source(source, name="kernel.cu").verdicts == ["faulty"]


RACY = "kernel void k(global int *out) {\n    out[0] = get_local_id(0);\n}\n"


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("kernels.opencl", f'// For #include.\nR"(\n{RACY})"\n', 4),
        ("host.cpp", f'#include <string>\nstd::string source = R"CL({RACY})CL";\nint main() {{}}\n', 3),
        ("kernels.h", RACY, 2),
        ("kernels.hpp", "inline __global__ void k(int *out) {\n    out[0] = threadIdx.x;\n}\n", 2),
    ],
)
def test_kernels_are_found_in_other_kinds_of_file(name, text, line):
    write(name, text)
    write("plain.cpp", '// kernel void k() {}\nconst char *s = "__global__ void k() {";\nint main() {}\n')
    report = check()
    assert (report.verdicts, [(each["file"], each["line"]) for each in report.findings]) == (["faulty"], [(name, line)])


@pytest.mark.parametrize("suffix", ["cl", "cu"])
def test_the_nearest_header_of_a_name_is_taken(suffix):
    head = "kernel void k(global int *x) { int i = get_local_id(0);"
    head = head if suffix == "cl" else "__global__ void k(int *x) { int i = threadIdx.x;"
    write(f"near/source/k.{suffix}", f'#include "util/step.h"\n{head} x[i * STEP] = i; }}')
    write("near/include/util/step.h", "#define STEP 0\n")
    write("far/util/step.h", "#define STEP 1\n")
    assert check("near").verdicts == ["faulty"]


def test_compile_commands_supply_macros_and_folders():
    write("src/k.cu", '#include "step.h"\n__global__ void k(int *x) { x[threadIdx.x * STEP * SCALE] = threadIdx.x; }')
    write("src/other/step.h", "#define STEP 0\n")
    write("include/step.h", "#define STEP 1\n")
    entry = {"directory": str(Path("build").resolve()), "file": "../src/k.cu"}
    for scale, verdict in (1, "proved"), (0, "faulty"):
        write("build/compile_commands.json", json.dumps([entry | {"command": f"nvcc -I../include -DSCALE={scale} -c"}]))
        assert check("src").verdicts == [verdict]


def test_a_broken_list_of_commands_is_a_warning():
    write("compile_commands.json", "[{")
    report = check_source(RACY)
    assert report.verdicts == ["faulty"]
    assert "compile_commands.json is left aside" in report.err


def test_a_group_too_small_to_fill_a_guessed_array_excuses_nothing():
    source = """kernel void reverse(global float *x) {
        local float t[N];
        t[get_local_id(0)] = x[get_global_id(0)];
        %s
        x[get_global_id(0)] = t[N - 1 - get_local_id(0)];
    }"""
    assert check_source(source % "").rules == ["local-race"]
    assert check_source(source % BARRIER).verdicts == ["proved"]


def test_a_kernel_behind_one_switch_is_also_checked_without_the_barrier_behind_another():
    source = """#ifdef REVERSE
        kernel void reverse(global float *x) {
            local float tile[64];
            tile[get_local_id(0)] = x[get_local_id(0)];
        #ifdef NEEDS_BARRIER
            barrier(CLK_LOCAL_MEM_FENCE);
        #endif
            x[get_local_id(0)] = tile[63 - get_local_id(0)];
        }
        #endif"""
    assert check_source(source).rules == ["local-race"]


REVERSAL = """__attribute__((reqd_work_group_size(%s))) kernel void k(global float *x, global float *y) {
    local float t[LENGTH];
    t[get_local_id(0)] = x[get_global_id(0)];
    %s
    y[get_global_id(0)] = t[LENGTH - 1 - get_local_id(0)];
}"""


@pytest.mark.parametrize(
    ("size", "length"),
    [("WG, 1, 1", "64"), ("LWS0, LWS1, LWS2", "64"), ("WG, LWS1, 1", "WG"), ("WG * REPEATS, 1, 1", "WG")],
)
def test_a_guess_that_only_the_required_size_uses_gives_way_to_the_arrays(size, length):
    source = REVERSAL.replace("LENGTH", length)
    assert check_source(source % (size, BARRIER)).verdicts == ["proved"]
    assert check_source(source % (size, "")).rules == ["local-race"]


def test_defaults_that_leave_a_group_one_work_item_are_only_placeholders():
    defaults = "".join(f"#ifndef {each}\n#define {each} 1\n#endif\n" for each in ("GROUP0", "GROUP1"))
    source = defaults + REVERSAL.replace("LENGTH", "64")
    assert check_source(source % ("GROUP0, GROUP1, 1", BARRIER)).verdicts == ["proved"]
    assert check_source(source % ("GROUP0, GROUP1, 1", "")).rules == ["local-race"]
    stated = check_source(source % ("GROUP0, GROUP1, 1", BARRIER), "-DGROUP0=1", "-DGROUP1=1")
    assert stated.rules == ["uninitialized-read"]


def test_a_guessed_factor_of_the_required_size_makes_a_usual_group():
    source = """typedef float Row[16];
    __attribute__((reqd_work_group_size(ROWS * 16, 1, 1))) kernel void k(global float *x) {
        local Row t[ROWS];
        t[get_local_id(0) / 16][get_local_id(0) % 16] = x[get_global_id(0)];
    }"""
    (kernel,) = check_source(source).kernels
    assert "`ROWS` is 16" in kernel["assumptions"]


def test_an_undefined_macro_may_mark_constructors_and_operators_for_the_device():
    source = """struct Divisor {
        int value;
        HDI Divisor(const Divisor &other) : value(other.value) {}
        HDI void operator=(const Divisor &other) { value = other.value; }
    };
    HDI int operator/(int n, const Divisor &by) { return n / by.value; }
    __global__ void k(int *x, Divisor by) { Divisor own(by); own = by; x[threadIdx.x] = 7 / own; }"""
    (kernel,) = check_source(source, name="kernel.cu").kernels
    assert kernel["verdict"] == "proved"
    assert "`HDI` stands for `__host__ __device__`" in kernel["assumptions"]
