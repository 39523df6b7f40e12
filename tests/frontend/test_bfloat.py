"""Clang's `__bf16`: the upper half of a float, which AMD's matrix built-ins take in vectors."""

import numpy as np
import pytest
from support.proving import is_proved
from support.replaying import lower_cuda, replay_kernel

# Each with its value for x = 3. A bfloat16 has eight significant bits, and ties round to even.
CASES = {
    "sizeof(__bf16) + 10 * sizeof(four)": 82,
    "bits(__bf16(x))": 0x4040,
    "bits(__bf16(-1.5f))": 0xBFC0,
    "bits(ONE)": 0x3F80,
    "bits((unsigned short)x)": 0x4040,
    "(unsigned short)__bf16(x)": 3,
    "__bf16(254 + x)": 256,
    "__bf16(256 + x)": 260,
    "4 * float(__bf16(x) * __bf16(0.25f) + ONE)": 7,
    "-__bf16(x) < __bf16(-2)": 1,
    "!!__builtin_bit_cast(__bf16, (unsigned short)(0x7FFD + x))": 0,
    "({ __bf16 nan = __builtin_bit_cast(float, 0x7FFFFFFC + x); nan != nan; })": 1,
    "({ __bf16 a = x; a += 2; a++; a; })": 6,
    "({ four v = {1, 2.0f, __bf16(x), 4}; v = -v * v + v; v[2] * 10 + v[1]; })": -62,
    "({ four v = x; (v < -v)[0] + 2 * (v > -v)[1]; })": -2,
    "({ __bf16 pair[2] = {1, 2}; *(int *)pair; })": 0x40003F80,
    "__builtin_convertvector(four(x), floats)[3]": 3,
}
SOURCE = """
typedef __bf16 four __attribute__((ext_vector_type(4)));
typedef __bf16 eight __attribute__((ext_vector_type(8)));
typedef float floats __attribute__((ext_vector_type(4)));
constexpr __bf16 ONE = 1.0f;
__device__ int bits(__bf16 number) { return __builtin_bit_cast(unsigned short, number); }
template <int STEP> __device__ void multiply(const eight *in, floats *out) {
    __shared__ __bf16 tile[64 * 8];
    *(eight *)&tile[threadIdx.x * STEP] = in[threadIdx.x];
    __syncthreads();
    eight a = ((eight *)tile)[63 - threadIdx.x];
    out[threadIdx.x] = __builtin_amdgcn_mfma_f32_16x16x32_bf16(a, a, floats{}, 0, 0, 0);
}
__global__ void apart(const eight *in, floats *out) { multiply<8>(in, out); }
__global__ void overlapping(const eight *in, floats *out) { multiply<7>(in, out); }
""" + "\n".join(f"__global__ void k{at}(int *out, int x) {{ *out = {each}; }}" for at, each in enumerate(CASES))


@pytest.fixture(scope="module")
def kernels():
    return lower_cuda(SOURCE, is_hip=True)


@pytest.mark.parametrize(("at", "expression"), list(enumerate(CASES)))
def test_values(at, expression, kernels):
    replayed = replay_kernel(kernels[f"k{at}"], [1], [1], {"out": np.zeros(1, np.int32), "x": 3})
    assert replayed.buffers["out"][0] == CASES[expression]


def test_the_operands_of_a_matrix_product_take_two_bytes_each(kernels):
    assert is_proved(kernels["apart"], 64, 1)
    assert not is_proved(kernels["overlapping"], 64, 1)
