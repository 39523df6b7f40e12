"""What a proof says and needs under each version of OpenCL, and under each reading of HIP."""

import pytest
from support.linting import check_source

FULL_GROUPS = "the global size is a multiple of the local size"
PER_GROUP = (
    "kernel void k(global int *o) { o[get_group_id(0) * get_local_size(0) + get_local_id(0)] = get_local_id(0); }"
)
PER_ITEM = "kernel void k(global int *o) { o[get_global_id(0)] = get_global_id(0); }"


@pytest.mark.parametrize(
    ("source", "flags", "says_so"),
    [
        (PER_GROUP, "--cl-std CL1.2", False),
        (PER_GROUP, "--cl-std CL2.0", True),
        (PER_GROUP, "--cl-std CL3.1 --local-size 64", True),
        (PER_GROUP, "--cl-std CL3.1 --local-size 64 --num-groups 2", False),
        (PER_ITEM, "--cl-std CL2.0", False),
    ],
)
def test_a_proof_says_if_it_needs_full_groups(source, flags, says_so):
    (kernel,) = check_source(source, *flags.split()).kernels
    assert (kernel["verdict"], FULL_GROUPS in kernel["assumptions"]) == ("proved", says_so)


def test_a_declared_smaller_last_group_is_checked():
    assert check_source(PER_GROUP, "--cl-std", "CL3.1", "--local-size", 64, "--global-size", 100).rules == [
        "global-race"
    ]


@pytest.mark.parametrize(("version", "verdicts"), [("CL3.0", ["skipped"]), ("CL3.1", ["proved"])])
def test_the_version_macro(version, verdicts):
    source = 'kernel void k() { _Static_assert(__OPENCL_C_VERSION__ == 310 && CL_VERSION_3_1 == 310, ""); }'
    assert check_source(source, "--cl-std", version).verdicts == verdicts


@pytest.mark.parametrize(("flags", "verdict"), [("CLK_GLOBAL_MEM_FENCE", "proved"), ("CLK_LOCAL_MEM_FENCE", "tested")])
def test_a_proof_in_lockstep_needs_a_fence_for_that_memory(flags, verdict):
    source = f"""kernel void k(global int *g, global int *o) {{
        int i = get_local_id(0); g[i] = i; mem_fence({flags}); o[i] = g[i ^ 1];
    }}"""
    assert check_source(source, "--target", "gfx906", "--local-size", 64, "--num-groups", 1).verdicts == [verdict]


def test_a_program_may_define_syncwarp_itself():
    source = """__device__ inline void __syncwarp() { __builtin_amdgcn_wave_barrier(); }
    __global__ void k(int *o) {
        __shared__ int t[256]; int i = threadIdx.x; t[i] = i; __syncwarp(); o[i] = t[i ^ 1];
    }"""
    assert check_source(source, name="k.hip").verdicts == ["proved"]


@pytest.mark.parametrize(("name", "rules"), [("k.hip", []), ("k.cu", ["barrier-scope"])])
def test_hip_with_no_target_may_be_written_for_waves_of_64(name, rules):
    source = """__global__ void k(int *o) {
        __shared__ int t[256]; int i = threadIdx.x; t[i] = i; __syncwarp(); o[i] = t[i ^ 32];
    }"""
    assert check_source(source, "--local-size", 256, name=name).rules == rules
