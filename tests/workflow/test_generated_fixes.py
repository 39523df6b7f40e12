"""What --fix writes for generated kernels is built by real compilers, and computes what serial code does."""

import ctypes
import os
import shutil
import subprocess
from random import Random

import numpy as np
import pytest
from support.faulty_kernels import CUDA, ITEMS, OPENCL, faulty_kernel
from support.linting import check
from support.pocl import run_on_pocl
from support.samples import write

EXAMPLES = int(os.environ.get("LANELINT_EXAMPLES", "3"))
# A block is one host thread for each of its own. The atomics are those that CUDA has for these types.
HOST = """
#include <barrier>
#include <mutex>
#include <thread>
#include <vector>
#define __global__
#define __shared__ static
static thread_local struct { unsigned x; } threadIdx;
static std::barrier<> *block;
static std::mutex memory;
static void __syncthreads() { block->arrive_and_wait(); }
static void __syncwarp() { block->arrive_and_wait(); }
template <class A, class B> auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> auto max(A a, B b) { return a < b ? b : a; }
#define ATOMIC(name, T, result) \\
    static void name(T *at, T b) { std::lock_guard held(memory); T a = *at; *at = result; }
#define ON_INTEGERS(name, result) ATOMIC(name, int, result) ATOMIC(name, unsigned, result)
ON_INTEGERS(atomicAdd, a + b) ON_INTEGERS(atomicSub, a - b) ON_INTEGERS(atomicXor, a ^ b)
ON_INTEGERS(atomicMin, min(a, b)) ON_INTEGERS(atomicMax, max(a, b))
ATOMIC(atomicAdd, float, a + b) ATOMIC(atomicAdd, double, a + b)
extern "C" void launch(void (*kernel)(void *, void *), unsigned count, void *out, void *in) {
    std::barrier<> barrier(count);
    block = &barrier;
    std::vector<std::jthread> threads;
    for (unsigned x = 0; x < count; x++) threads.emplace_back([=] { threadIdx.x = x; kernel(out, in); });
}
"""


def fixed(kernel, dialect):
    """The source after --fix, or None if it has not changed."""
    source = kernel.definitions + kernel.source(dialect)
    path = write(kernel.name + (".cl" if dialect is OPENCL else ".cu"), source)
    done = check(path, "--fix")
    assert (done.status, path.read_text() != source) == ((0, True) if kernel.has_fix else (1, False)), source
    return path.read_text() if kernel.has_fix else None


def assert_same(kernel, got, expected, source):
    if kernel.sums_floats:
        largest = np.abs(kernel.buffers()["in"].astype(float)).max() + 1000
        np.testing.assert_allclose(got, expected, atol=ITEMS * largest * np.finfo(got.dtype).eps, err_msg=source)
    else:
        assert got.tobytes() == expected.tobytes(), source


@pytest.mark.parametrize("number", range(EXAMPLES))
def test_an_opencl_fix_on_pocl(number):
    kernel = faulty_kernel(Random(number), number, OPENCL)
    if source := fixed(kernel, OPENCL):
        expected = run_on_pocl(kernel.definitions + kernel.reference(OPENCL), (1,), (1,), kernel.buffers())
        assert_same(kernel, run_on_pocl(source, (ITEMS,), (ITEMS,), kernel.buffers())["out"], expected["out"], source)


def test_cuda_fixes_with_gcc_and_nvcc():
    kernels = [faulty_kernel(Random(number), number, CUDA) for number in range(EXAMPLES)]
    sources = {kernel: source for kernel in kernels if (source := fixed(kernel, CUDA))}
    assert sources
    code = "".join(source + kernel.reference(CUDA) for kernel, source in sources.items())
    write("host.cpp", f'{HOST}extern "C" {{\n{code}}}\n')
    subprocess.run(["g++", "-std=c++20", "-w", "-fwrapv", "-shared", "-fPIC", "host.cpp", "-o", "host.so"], check=True)
    host = ctypes.CDLL("./host.so")

    def launch(kernel, name, threads):
        buffers = kernel.buffers()
        host.launch(getattr(host, name), threads, *(ctypes.c_void_p(each.ctypes.data) for each in buffers.values()))
        return buffers["out"]

    for kernel, source in sources.items():
        assert_same(kernel, launch(kernel, kernel.name, ITEMS), launch(kernel, f"{kernel.name}_meant", 1), source)
    if shutil.which("nvcc"):
        subprocess.run(["nvcc", "-w", "--ptx", write("all.cu", code)], check=True)
