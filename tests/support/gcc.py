"""Runs the same C++ in the replay and, compiled by g++, on the host."""

import ctypes
import re
import subprocess

import numpy as np

from lanelint.frontend.cuda.lowering import lower_instance
from lanelint.frontend.cuda.unit import parse_unit
from lanelint.frontend.source.options import SourceOptions
from lanelint.load.recursion import deep_recursion
from support.replaying import replay_kernel

THREADS = 24
_ON_HOST = (
    '#define __device__\n#define CASE(name) extern "C" int name##_case(int x)\n#include <cassert>\n#include <cstdio>\n'
)
_ON_DEVICE = "#define CASE(name) __device__ int name##_case(int x)\n"


def case_names(text):
    return re.findall(r"^CASE\((\w+)\)", text, re.MULTILINE)


class Comparison:
    """`text` defines functions of `int x` with `CASE(name) { ... }`."""

    def __init__(self, text, folder):
        (folder / "cases.cpp").write_text(_ON_HOST + text)
        command = ["g++", "-std=c++20", "-w", "-shared", "-fPIC", "cases.cpp", "-o", "cases.so"]
        subprocess.run(command, cwd=folder, check=True)
        self._host = ctypes.CDLL(str(folder / "cases.so"))
        kernels = "".join(
            f"__global__ void run_{name}(int *out) {{ out[threadIdx.x] = {name}_case(threadIdx.x); }}\n"
            for name in case_names(text)
        )
        self.unit = parse_unit("cases.cu", _ON_DEVICE + text + kernels, SourceOptions())

    def compiled(self, name):
        return [getattr(self._host, f"{name}_case")(x) for x in range(THREADS)]

    def replayed(self, name):
        with deep_recursion():
            kernel = lower_instance(self.unit, next(each for each in self.unit.instances if each.name == f"run_{name}"))
        outcome = replay_kernel(kernel, (THREADS,), (THREADS,), {"out": np.zeros(THREADS, np.int32)})
        return outcome.buffers["out"].tolist()
