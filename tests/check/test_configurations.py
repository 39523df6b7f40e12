"""No guessed architecture, template argument or size may compile a kernel's work away."""

import json
import shlex
from pathlib import Path

import pytest
from support.linting import check_source, lanelint

from lanelint.config.options import Options
from lanelint.load.loading import read_jobs
from lanelint.model import ir, walk
from lanelint.model.findings import Report

RACE = "out[0] = threadIdx.x;"


def assert_race_with_witness(done):
    assert done.rules == ["global-race"], done.kernels
    command = shlex.split(done.findings[0]["witness"]["command"])[1:]
    assert lanelint(*command, "--output-format", "json").rules == ["global-race"]


def under(condition, before=""):
    return f"{before}\n__global__ void k(int *out) {{\n#if {condition}\n{RACE}\n#endif\n}}\n"


@pytest.mark.parametrize(
    ("name", "source", "flag"),
    [
        ("k.cu", under("defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900"), "__CUDA_ARCH__=900"),
        ("k.cu", under("__CUDA_ARCH__ < 750"), "__CUDA_ARCH__=720"),
        ("k.cu", under("defined(__CUDA_ARCH_FEAT_SM100_ALL) && USE_IT"), "USE_IT=1"),
        (
            "k.cu",
            under("defined(NEW)", "#define HOPPER 900\n#if __CUDA_ARCH__ > HOPPER\n#define NEW\n#endif"),
            "__CUDA_ARCH__=1000",
        ),
        ("k.cu", f"__global__ void k(int *out) {{ if (__CUDA_ARCH__ == 890) {RACE} }}", "__CUDA_ARCH__=890"),
        ("k.hip", under("defined(__gfx1151__) && __GFX11__ && !defined(__gfx90a__)"), "__gfx1151__=1"),
        ("k.hip", under("__AMDGCN_WAVEFRONT_SIZE == 32"), "__gfx1201__=1"),
        (
            "k.cl",
            "kernel void k(global int *out) {\n#ifdef __gfx906__\nout[0] = get_local_id(0);\n#endif\n}",
            "__gfx906__=1",
        ),
    ],
)
def test_an_architecture_that_the_source_names_is_tried(name, source, flag):
    done = check_source(source, "--local-size", 64, "--num-groups", 1, name=name)
    assert_race_with_witness(done)
    assert f"-D {flag}" in done.findings[0]["witness"]["command"]


@pytest.mark.parametrize("flags", [("--target", "sm_80"), ("-D", "__CUDA_ARCH__=800")])
def test_a_stated_architecture_is_the_only_one(flags):
    assert check_source(under("__CUDA_ARCH__ >= 900"), *flags, name="k.cu").rules == []


def test_a_kernel_whose_work_no_architecture_has_is_not_proved():
    assert check_source(under("__CUDA_ARCH__ < 130"), name="k.cu").verdicts == ["tested"]


def test_code_for_an_old_architecture_may_rely_on_lockstep():
    source = """__global__ void k(int *out) {
        __shared__ volatile int s[32];
        s[threadIdx.x] = 1;
    #if __CUDA_ARCH__ < 700
        out[threadIdx.x] = s[31 - threadIdx.x];
    #endif
    }"""
    assert check_source(source, "--local-size", 32, "--num-groups", 1, name="k.cu").rules == []


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("int A", f"if constexpr (A >= 64) {{ {RACE} }}"),
        ("int A", f"if (A % 3 == 0 && threadIdx.x < 8) {RACE}"),
        ("int A", f"if (A < 200) return; {RACE}"),
        ("int A", f"constexpr int trips = A / 128; for (int i = 0; i < trips; i++) {RACE}"),
        ("int A", f"if constexpr (A <= 32) out[threadIdx.x] = 1; else {RACE}"),
        ("int A", "helper<A>(out);"),
        ("int A, int B", f"if constexpr (A > 32) {{ if constexpr (B == 5) {RACE} }}"),
        ("int A, bool B, bool C", f"if constexpr (A > 32 && B && !C) {RACE}"),
        ("Mode M", f"if constexpr (M != Mode::first && M != Mode::second) {RACE}"),
        ("class T", f"if constexpr (sizeof(T) == 8) {RACE}"),
    ],
)
def test_a_guessed_template_argument_keeps_the_work(parameters, body):
    source = f"""enum class Mode {{ first, second, third }};
    template <int Length> __device__ void helper(int *out) {{ if constexpr (Length > 100) {RACE} }}
    template <{parameters}> __global__ void k(int *out) {{ {body} }}"""
    assert_race_with_witness(check_source(source, "--local-size", 64, "--num-groups", 1, name="k.cuh"))


def test_a_guess_that_does_not_compile_costs_no_proof():
    source = f"""template <int A> __global__ void k(int *out) {{
        static_assert(A <= 32);
        out[threadIdx.x] = 1;
        if constexpr (A > 32) {RACE}
    }}"""
    assert check_source(source, "--local-size", 64, "--num-groups", 1, name="k.cuh").verdicts == ["proved"]


@pytest.mark.parametrize(
    "guard", ["if (SIZE >= 512)", "if (SIZE < 300) return;", "for (int i = 0; i < SIZE / 512; i++)"]
)
def test_a_guessed_size_keeps_the_work(guard):
    source = f"kernel void k(global int *out) {{ local int s[SIZE]; {guard} out[0] = get_local_id(0); }}"
    assert_race_with_witness(check_source(source, "--local-size", 64, "--num-groups", 1))


def hip_job(body, before=""):
    Path("k.hip").write_text(f"{before}\n__global__ void k(unsigned long *out) {{ {body} }}", encoding="utf-8")
    (job,) = read_jobs("k.hip", None, Options(), Report())
    return job


def test_hip_is_read_for_amd_and_asks_for_the_width():
    job = hip_job("const int lane = threadIdx.x % warpSize; out[lane] = __HIP_PLATFORM_AMD__ + __AMDGCN__;")
    inputs = (value for each in walk.statements(job.kernel.body) for value in walk.inputs(each))
    assert ir.Query(ir.Ask.WAVE_SIZE) in walk.subexpressions(*inputs)
    assert (job.target.wave_size, job.kernel.implied_wave_size) == (64, None)


@pytest.mark.parametrize(
    ("body", "before", "width"),
    [
        ("out[0] = __shfl_xor(1, 1, 64);", "", 64),
        ("out[0] = __shfl_xor(1, 1, 16);", "", None),
        ("unsigned long votes = __ballot(threadIdx.x & 1); out[0] = votes;", "", 64),
        ("out[0] = __popcll(__ballot(threadIdx.x & 1));", "", None),
        ("out[0] = WAVE;", "#define WAVE __AMDGCN_WAVEFRONT_SIZE", 64),
        ("__shared__ int s[256 / WAVE]; s[0] = 1;", "#define WAVE warpSize", 64),
    ],
)
def test_the_source_may_imply_a_width(body, before, width):
    assert hip_job(body, before).kernel.implied_wave_size == width


def test_a_long_file_is_read_in_fewer_configurations():
    arms = "".join(f"#elif MODE == {each}\n out[{each}] = get_global_id(0);\n" for each in (1, 2, 3))
    source = f"kernel void k(global int *out) {{\n#if MODE == 0\n out[get_global_id(0)] = 1;\n{arms}#endif\n}}\n"
    assert len(check_source(source).findings) == 3
    long = check_source(source + f"// {'x' * 97}\n" * 4000)
    assert len(long.findings) == 1
    assert json.loads(long.out)["unchecked"]


def test_a_switch_that_is_also_the_length_of_an_array_is_not_one():
    source = """#ifdef LOCAL_SIZE
    kernel void k(global int *out) {
        local int part[LOCAL_SIZE];
        part[get_local_id(0)] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = part[0];
    }
    #endif"""
    assert check_source(source).verdicts == ["proved"]


def test_a_definition_in_a_comment_leaves_its_macro_open():
    assert_race_with_witness(check_source(under("defined(DEBUG)", "// #define DEBUG"), name="k.cu"))
