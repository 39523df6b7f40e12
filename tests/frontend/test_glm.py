"""The prelude's GLM. The expected numbers are those of GLM 0.9.9.8 itself."""

from pathlib import Path

import numpy as np
import pytest
from support.linting import check_source
from support.replaying import replay_kernel
from support.scratch import scratch_folder

from lanelint.frontend.cuda.lowering import lower_instance
from lanelint.frontend.cuda.unit import parse_unit
from lanelint.frontend.source.options import SourceOptions
from lanelint.load.recursion import deep_recursion

__all__ = ["scratch_folder"]

VALUES = """vec3 u(1, 2, 3), v = {4, -5, 6.5f};
    mat3 m(2, 0, 1, 1, 3, 2, 0, 5, 4);
    mat3x2 wide(1, 2, 3, 4, 5, 6);
    quat q = normalize(quat(1, 2, 3, 4));
    float row[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};"""
CASES = {
    "u * 2.f - v / 2.f + 1.f": [1, 7.5, 3.75],
    "cross(u, v) * dot(u, v)": [378, 74.25, -175.5],
    "vec3(vec2(v), u.b)": [4, -5, 3],
    "vec3(ivec3(v) % 4)": [0, -1, 2],
    "clamp(v, 0.f, 5.f) + max(u, v)": [8, 2, 11.5],
    "mix(u, v, 0.25f)": [1.75, 0.25, 3.875],
    "reflect(v, normalize(u))": [2.07143, -8.85714, 0.71429],
    "fract(v / 4.f)": [0, 0.75, 0.625],
    "m * u": [4, 21, 17],
    "u * m": [5, 13, 22],
    "(m * transpose(m))[1]": [3, 34, 26],
    "inverse(m)[2] * determinant(m)": [5, -10, 6],
    "vec3(wide * u, (vec2(u) * wide).z)": [22, 28, 17],
    "(transpose(wide) * wide)[0]": [5, 11, 17],
    "outerProduct(u, v)[1]": [-5, -10, -15],
    "mat3(mat2(m))[2] + mat3(2.f)[0]": [2, 0, 1],
    "vec3(inverse(mat2(m))[1], 0)": [-0.16667, 0.33333, 0],
    "make_mat3(row)[1] + make_vec3(row + 2)": [7, 9, 11],
    "q * v": [1.43333, 8.66667, -2.46667],
    "mat3_cast(q)[1]": [0.13333, -0.33333, 0.93333],
    "rotate(inverse(q * q), u)": [1.22222, 1.76889, 3.06222],
    "vec3(value_ptr(q)[0], value_ptr(m)[4], v.length())": [0.36515, 3, 3],
}


@pytest.fixture(scope="module")
def unit():
    kernels = (f"__global__ void k{at}(vec3 *out) {{ {VALUES} *out = {each}; }}\n" for at, each in enumerate(CASES))
    return parse_unit("kernel.cu", "#include <glm/glm.hpp>\nusing namespace glm;\n" + "".join(kernels), SourceOptions())


@pytest.mark.parametrize("expression", CASES)
def test_values(expression, unit):
    with deep_recursion():
        kernel = lower_instance(unit, unit.instances[list(CASES).index(expression)])
    assert kernel.gaps == []
    replayed = replay_kernel(kernel, (1,), (1,), {"out": np.zeros(3, np.float32)})
    assert replayed.buffers["out"].tolist() == pytest.approx(CASES[expression], abs=1e-4)


TILE = """#include "glm/glm.hpp"
    __global__ void k(glm::vec3 *points) {
        __shared__ glm::vec3 tile[64];
        tile[threadIdx.x] = points[threadIdx.x];
        %s
        points[threadIdx.x] = glm::cross(tile[63 - threadIdx.x], glm::vec3(1.f));
    }"""


def test_kernels_on_its_vectors_are_decided():
    assert check_source(TILE % "__syncthreads();", name="kernel.cu").verdicts == ["proved"]
    assert check_source(TILE % "", name="kernel.cu").rules == ["local-race"]


def test_a_copy_in_the_repository_is_read_instead():
    Path("glm").mkdir()
    Path("glm/glm.hpp").write_text("""namespace glm {
        struct vec3 { float x; __device__ vec3(float x = 0) : x(x) {} };
        __device__ vec3 cross(vec3 a, vec3 b) { __syncthreads(); return a; } }""")
    source = TILE.replace("__shared__ glm::vec3 tile[64];", "extern __shared__ glm::vec3 tile[];")
    assert check_source(source % "glm::cross(1, 2);", "--local-size", "64", name="kernel.cu").verdicts == ["proved"]
