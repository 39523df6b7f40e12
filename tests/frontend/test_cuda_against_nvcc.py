"""The prelude's sizes, barriers and macros are those of nvcc 13.0 and its headers."""

import os
import random
import re
import shutil
import subprocess

import numpy as np
import pytest
from support.replaying import replay_kernel

from lanelint.frontend.cuda.lowering import lower_instance
from lanelint.frontend.cuda.unit import parse_unit
from lanelint.frontend.source.options import SourceOptions
from lanelint.load.recursion import deep_recursion
from lanelint.model import ir, walk
from lanelint.model.targets import known_targets

EXAMPLES = int(os.environ.get("LANELINT_EXAMPLES", "3"))  # of each collective
HEADERS = """
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp4.h>
#include <mma.h>
""" + "".join(
    f"#include <cub/block/block_{name}.cuh>\n"
    for name in ("adjacent_difference", "discontinuity", "load", "radix_sort", "reduce", "scan", "store")
)
PREAMBLE = """
using namespace cub;
using namespace nvcuda::wmma;
namespace cg = cooperative_groups;
struct Odd { char bytes[3]; };
"""
REDUCTIONS = [f"BLOCK_REDUCE_{each}" for each in ("RAKING_COMMUTATIVE_ONLY", "RAKING", "WARP_REDUCTIONS")]
SCANS = [f"BLOCK_SCAN_{each}" for each in ("RAKING", "RAKING_MEMOIZE", "WARP_SCANS")]
TRANSFERS = ["DIRECT", "STRIPED", "VECTORIZE", "TRANSPOSE", "WARP_TRANSPOSE", "WARP_TRANSPOSE_TIMESLICED"]


def nvcc(*words, folder=None):
    done = subprocess.run(["nvcc", *words], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


pytestmark = pytest.mark.skipif(
    not shutil.which("nvcc") or "release 13.0" not in nvcc("--version"), reason="needs nvcc 13.0"
)


def collectives():
    pick = random.Random(0).choice
    for _ in range(EXAMPLES):
        element = pick(["char", "short", "int", "double", "float2", "float4", "Odd"])
        key, value = pick(["unsigned char", "int", "double"]), pick(["NullType", element])
        x, y, items = pick([1, 7, 16, 24, 32, 48, 64, 100, 192, 256]), pick([1, 1, 2, 4]), pick([1, 3, 4, 8, 16])
        banks = f"cudaSharedMemBankSize{pick(['Four', 'Eight'])}Byte"
        yield from (f"BlockReduce<{element}, {x}, {each}, {y}>" for each in REDUCTIONS)
        yield from (f"BlockScan<{element}, {x}, {each}, {y}>" for each in SCANS)
        for each in TRANSFERS:
            threads = 96 if "WARP" in each else x
            yield f"BlockLoad<{element}, {threads}, {items}, BLOCK_LOAD_{each}, {y}>"
            yield f"BlockStore<{element}, {threads}, {items}, BLOCK_STORE_{each}, {y}>"
        yield f"BlockExchange<{element}, {x}, {items}, {pick(['true', 'false'])}, {y}>"
        yield f"BlockRadixSort<{key}, {x}, {items}, {value}, {pick([1, 4, 6])}, true, {pick(SCANS)}, {banks}, {y}>"
        yield from (f"{name}<{element}, {x}, {y}>" for name in ("BlockAdjacentDifference", "BlockDiscontinuity"))
        yield from (f"{name}<{element}, {pick([1, 3, 8, 17, 24, 32])}>" for name in ("WarpReduce", "WarpScan"))


def fragments():
    for shape in "16, 16, 16", "32, 8, 16", "8, 32, 16":
        for use in "matrix_a", "matrix_b":
            yield from (f"{use}, {shape}, {each}, row_major" for each in ("half", "nv_bfloat16", "signed char"))
        yield from (f"accumulator, {shape}, {each}" for each in ("half", "float", "int"))
    yield from ("matrix_a, 16, 16, 8, precision::tf32, col_major", "accumulator, 16, 16, 8, float")
    yield from ("matrix_b, 8, 8, 4, double, row_major", "accumulator, 8, 8, 4, double", "accumulator, 8, 8, 32, int")
    yield "matrix_a, 8, 8, 32, nvcuda::wmma::experimental::precision::s4, row_major"
    yield "matrix_b, 8, 8, 128, nvcuda::wmma::experimental::precision::b1, col_major"


WIDE = ["long", "ulong", "longlong", "ulonglong", "double"]
TYPES = [
    *(
        f"{base}{width}"
        for base in ("char", "uchar", "short", "ushort", "int", "uint", "float", *WIDE)
        for width in "1234"
    ),
    *(f"{base}4_{alignment}a" for base in WIDE for alignment in (16, 32)),
    *("dim3", "half", "half2", "__half2_raw", "nv_bfloat16", "nv_bfloat162"),
    *(
        f"__nv_fp{kind.replace('_', f'{count}_')}"
        for kind in ("8_e4m3", "6_e2m3", "4_e2m1")
        for count in ("", "x2", "x4")
    ),
    *(f"{each}::TempStorage" for each in collectives()),
    *(f"fragment<{each}>" for each in fragments()),
]
NUMBERS = [
    *(f"{ask}({each})" for each in TYPES for ask in ("sizeof", "alignof")),
    *(f"fragment<{each}>::{count}" for each in fragments() for count in ("num_elements", "num_storage_elements")),
    *("CUDART_VERSION", "CUB_VERSION"),
]


def using(collective, call):
    return f"""using C = {collective}; __shared__ C::TempStorage s; int v[2] = {{x[threadIdx.x], x[0]}};
        {call}; x[threadIdx.x] = v[0] + v[1];"""


BODIES = [
    *(using(f"BlockReduce<int, {n}, {each}>", "v[0] = C(s).Sum(v)") for each in REDUCTIONS for n in (24, 32, 64)),
    *(
        using(f"BlockScan<int, {n}, {each}>", "C(s).ExclusiveSum(v, v)")
        for each in SCANS[::2]
        for n in (16, 24, 32, 64)
    ),
    *(using(f"BlockLoad<int, 64, 2, BLOCK_LOAD_{each}>", "C(s).Load(x, v)") for each in TRANSFERS),
    *(
        using(f"BlockStore<int, {n}, 2, BLOCK_STORE_{each}>", f"C(s).Store(x, v{count})")
        for each in TRANSFERS[2:]
        for n, count in ((64, ""), (32, ", v[1]"))
    ),
    using("BlockExchange<int, 64, 2>", "C(s).BlockedToWarpStriped(v)"),
    using("BlockExchange<int, 32, 2>", "C(s).BlockedToStriped(v)"),
    using("BlockAdjacentDifference<int, 32>", "C(s).SubtractLeft(v, v, cuda::maximum<>())"),
    using("WarpReduce<int>", "v[0] = C(s).Sum(v[0])"),
    using("WarpScan<int, 24>", "C(s).InclusiveSum(v[0], v[1])"),
    "auto tile = cg::tiled_partition<64>(cg::this_thread_block()); *x = tile.thread_rank();",
    "*x = cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), *x, cg::plus<int>());",
]
SOURCE = "\n".join(
    [
        HEADERS,
        PREAMBLE,
        f"__device__ int numbers[] = {{{', '.join(NUMBERS)}}};",
        "__global__ void copy_numbers(int *x) { x[threadIdx.x + blockIdx.x] = numbers[threadIdx.x + blockIdx.x]; }",
        *(f'extern "C" __global__ void body{at}(int *x) {{ {body} }}' for at, body in enumerate(BODIES)),
    ]
)


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvcc")
    (folder / "facts.cu").write_text(SOURCE, encoding="utf-8")
    nvcc("-arch=sm_80", "-w", "-ptx", "facts.cu", folder=folder)
    return (folder / "facts.ptx").read_text(encoding="utf-8")


def lowered(source, macros=()):
    unit = parse_unit("facts.cu", source, SourceOptions(target_macros=macros))
    assert unit.tree.problems == []
    with deep_recursion():
        return {each.name: lower_instance(unit, each) for each in unit.instances}


@pytest.fixture(scope="module")
def kernels():
    return lowered(SOURCE)


def test_sizes_and_alignments(ptx, kernels):
    listed = re.search(r"numbers\[(\d+)\] = \{(.*?)\}", ptx)
    theirs = np.frombuffer(bytes(map(int, listed[2].split(","))).ljust(int(listed[1]), b"\0"), "<i4")
    ours = replay_kernel(kernels["copy_numbers"], (1,), (len(NUMBERS),), {"x": np.zeros(len(NUMBERS), np.int32)})
    assert dict(zip(NUMBERS, ours.buffers["x"].tolist(), strict=True)) == dict(
        zip(NUMBERS, theirs.tolist(), strict=True)
    )


def test_the_same_collectives_hold_a_barrier_of_the_block_or_the_warp(ptx, kernels):
    def widest_in_ptx(code):
        return "block" if re.search(r"\bbar(rier)?\.sync", code) else "warp" if "bar.warp.sync" in code else None

    def widest_in(kernel):
        names = {each.name for each in walk.statements(kernel.body) if isinstance(each, ir.Barrier)}
        return "block" if "__syncthreads" in names else "warp" if "__syncwarp" in names else None

    entries = dict(re.findall(r"\.entry (\w+)(.*?)\n}", ptx, re.DOTALL))
    ours = {body: widest_in(kernels[f"body{at}"]) for at, body in enumerate(BODIES)}
    assert ours == {body: widest_in_ptx(entries[f"body{at}"]) for at, body in enumerate(BODIES)}


@pytest.mark.parametrize("name", ["sm_75", "sm_90a", "sm_100a", "sm_120f"])
def test_predefined_macros(name):
    def macros_for(architecture):
        first_step = next(
            each for each in nvcc(f"-arch={architecture}", "--dryrun", "-ptx", "k.cu").splitlines() if " -E " in each
        )
        return {macro: value or "1" for macro, value in re.findall(r" -D(\w+)=?(\w*)", first_step)}

    wanted = macros_for(name)
    del wanted["__CUDACC_VER_BUILD__"]  # differs between updates of one release
    absent = {*macros_for("sm_90a"), "__clang__", "__CUDA__", "__NVPTX__"} - {*wanted, "__CUDACC_VER_BUILD__"}
    source = "".join(f"static_assert({macro} == {value});\n" for macro, value in wanted.items())
    source += "".join(f"#ifdef {macro}\n#error {macro}\n#endif\n" for macro in absent)
    assert "__CUDA_ARCH__" in wanted
    assert lowered(source, known_targets()[name].macros_for("cuda")) == {}
