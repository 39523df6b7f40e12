"""A pointer argument that the kernel compares with null may be null."""

import pytest
from support.linting import check_source, rerun_witness

KERNEL = """struct Extras { const float *bias; };
__device__ bool is_given(const float *pointer) { return pointer != nullptr; }
__global__ void k(float *x, const float *bias, Extras extras) {
    __shared__ float tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    %s
    x[threadIdx.x] = tile[63 - threadIdx.x];
}
void run(float *x, float *bias, Extras extras) { k<<<1, 64>>>(x, bias, extras); }"""


def checked(middle, *flags):
    return check_source(KERNEL % middle, *flags, name="kernel.cu")


@pytest.mark.parametrize(
    ("middle", "name"),
    [
        ("if (bias) __syncthreads();", "bias"),
        ("if ((unsigned long long)bias != 0) __syncthreads();", "bias"),
        ("size_t at = (size_t)bias; size_t copy = at; if (copy) __syncthreads();", "bias"),
        ("unsigned long long at = (unsigned long long)bias; if (at > 0) __syncthreads();", "bias"),
        ("bool has = bias; if (has) __syncthreads();", "bias"),
        ("if (is_given(bias)) __syncthreads();", "bias"),
        ("if (bias) bias += 64; if (bias != nullptr) __syncthreads();", "bias"),
        ("if (!extras.bias) {} else __syncthreads();", "extras.bias"),
    ],
)
def test_a_race_that_needs_null_is_a_warning_that_says_so(middle, name):
    (finding,) = checked(middle).findings
    assert (finding["level"], f"`{name}` is null" in finding["message"]) == ("warning", True)
    assert rerun_witness(finding).rules == ["local-race"]
    assert checked(middle, "--arg", f"{name}.is_null=0").verdicts == ["proved"]


def test_a_kernel_that_is_right_both_ways_is_proved():
    assert checked("if (bias) tile[threadIdx.x] += bias[threadIdx.x]; __syncthreads();").verdicts == ["proved"]


def test_a_race_that_needs_the_buffer_rests_on_no_guess():
    (finding,) = checked("if (!bias) __syncthreads();").findings
    assert finding["level"] == "error"
    assert rerun_witness(finding).rules == ["local-race"]
