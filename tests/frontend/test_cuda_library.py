"""What the prelude's collectives and PTX's instructions compute in a replay."""

import numpy as np
import pytest
from support.replaying import replay_kernel

from lanelint.frontend.cuda.lowering import lower_instance
from lanelint.frontend.cuda.unit import parse_unit
from lanelint.frontend.source.options import SourceOptions
from lanelint.load.recursion import deep_recursion

THREADS = 128
T = np.arange(THREADS)
ITEMS = np.random.default_rng(0).integers(1, 100, 2 * THREADS).astype(np.int32)
X, SUMS = ITEMS[:THREADS], ITEMS.cumsum()
LANE = T % 32
PREAMBLE = """
#include <cub/cub.cuh>
#include <numeric>
using namespace cub;
namespace cg = cooperative_groups;
struct Running { int total; __device__ int operator()(int more) { int old = total; total += more; return old; } };
"""


def by_rows(width, function):
    return function(X.reshape(-1, width), axis=1)


def using(collective, work):
    return f"using C = {collective}; __shared__ C::TempStorage s; {work}"


def shuffle(mode, operands):
    text = f"{{ .reg .pred p; shfl.sync.{mode}.b32 %0|p, %1, {operands}, -1; @!p mov.u32 %0, 0; }}"
    return f'asm("{text}" : "=r"(r) : "r"(x));'


def on_bits(instruction, *operands):
    """`w` is a word with all kinds of bits, and `x` may pass its width."""
    places = ", ".join(f"%{at}" for at in range(len(operands) + 1))
    given = ", ".join(f'"{"n" if each.isdigit() else "r"}"({each})' for each in operands)
    return f'unsigned w = x * 0x9e3779b9u; asm("{instruction} {places};" : "=r"(r) : {given});'


def of_words(function):
    """As signed numbers, from the `w`, `x` and `t` of each thread."""
    results = [function(x * 0x9E3779B9 % 2**32, x, t) % 2**32 for t, x in enumerate(X.tolist())]
    return np.array(results, np.uint32).view(np.int32)


def permuted(low, high, choices):
    octets = (high << 32 | low).to_bytes(8, "little")
    nibbles = [choices >> 4 * at & 15 for at in range(4)]
    return int.from_bytes([255 * (octets[each & 7] > 127) if each & 8 else octets[each] for each in nibbles], "little")


def field(start, length):
    return (2**length - 1) << start


# Each sets `r` from its own `x`, or from its two items `v`. Only the first results count if fewer are given.
CASES = {
    "thrust_search": (
        "int all[4] = {10, 30, 30, 70}; r = thrust::lower_bound(thrust::seq, all, all + 4, x) - all;"
        "r += 10 * (thrust::upper_bound(thrust::seq, all, all + 4, x) - all);",
        np.searchsorted([10, 30, 30, 70], X) + 10 * np.searchsorted([10, 30, 30, 70], X, side="right"),
    ),
    "counted_copies": (
        "int all[4], two[2]; std::fill_n(all, 4, x); all[3] = 5; std::copy_n(all + 2, 2, two);"
        "std::reverse_iterator<int *> back(two + 2); r = 100 * *back + back[1];",
        500 + X,
    ),
    "thrust_ranges": (
        "int all[5]; thrust::fill(thrust::seq, all, all + 5, 2); thrust::copy(thrust::seq, &x, &x + 1, all + 1);"
        "cuda::std::span<int> view(all); auto first = thrust::device_pointer_cast(view.subspan(1).data());"
        "r = thrust::reduce(thrust::seq, first, first + 3) + thrust::get<1>(thrust::make_tuple(0, 1));",
        X + 5,
    ),
    "sortable_bits": (
        "using F = cub::Traits<float>; unsigned key = F::TwiddleIn(__float_as_uint(x - 50.f));"
        "r = (key < F::TwiddleIn(__float_as_uint(-9.f))) + 2 * __uint_as_float(F::TwiddleOut(key));",
        (X < 41) + 2 * (X - 50),
    ),
    "combined_by_function": (
        using("BlockReduce<int, 128>", "r = C(s).Reduce(x, +[](int a, int b) { return a > b ? a : b; });"),
        [X.max()],
    ),
    "reduce": (using("BlockReduce<int, 128>", "r = C(s).Sum(v);"), [ITEMS.sum()]),
    "reduce_some": (
        using("BlockReduce<int, 256, BLOCK_REDUCE_RAKING>", "r = C(s).Reduce(x, Max(), 9);"),
        [X[:9].max()],
    ),
    "reduce_commutative": (
        using("BlockReduce<int, 128, BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>", "r = C(s).Sum(x);"),
        [X.sum()],
    ),
    "scan": (using("BlockScan<int, 128>", "C(s).ExclusiveSum(v, v); r = v[1];"), SUMS[::2]),
    "scan_from": (using("BlockScan<int, 128>", "C(s).ExclusiveScan(x, r, 5, Sum());"), X.cumsum() - X + 5),
    "scan_total": (
        using("BlockScan<int, 128, BLOCK_SCAN_WARP_SCANS>", "C(s).InclusiveSum(x, x, r); r -= x;"),
        X.sum() - X.cumsum(),
    ),
    "scan_callback": (
        using(
            "BlockScan<int, 128, BLOCK_SCAN_WARP_SCANS>",
            "Running p{3}; C(s).InclusiveSum(x, r, p); C(s).InclusiveScan(x, r, Sum(), p);",
        ),
        3 + X.sum() + X.cumsum(),
    ),
    "warp_scan": (using("WarpScan<int, 8>", "C(s).InclusiveSum(x, r);"), by_rows(8, np.cumsum).ravel()),
    "warp_segments": (
        using("WarpReduce<int>", "r = C(s).HeadSegmentedSum(x, t % 4 == 0);"),
        np.cumsum(X.reshape(-1, 4)[:, ::-1], 1)[:, ::-1].ravel(),
    ),
    **{
        f"load_{kind}": (
            using(f"BlockLoad<int, 128, 2, BLOCK_LOAD_{kind}>", "C(s).Load(in, v, 200, -1); r = v[1];"),
            np.where(T < 100, ITEMS[1::2], -1),
        )
        for kind in ("DIRECT", "TRANSPOSE", "WARP_TRANSPOSE", "WARP_TRANSPOSE_TIMESLICED")
    },
    "exchange": (using("BlockExchange<int, 128, 2, true>", "C(s).BlockedToStriped(v); r = v[1];"), ITEMS[THREADS:]),
    "scatter": (
        using(
            "BlockExchange<int, 128, 2>",
            "int to[2] = {255 - 2 * t, 254 - 2 * t}; C(s).ScatterToBlocked(v, to); r = v[0];",
        ),
        ITEMS[::-2],
    ),
    "left": (
        using("BlockAdjacentDifference<int, 128>", "C(s).SubtractLeft(v, v, Difference()); r = v[0];"),
        np.diff(ITEMS, prepend=0)[::2],
    ),
    "right": (
        using("BlockAdjacentDifference<int, 128>", "C(s).SubtractRight(v, v, Difference(), 7); r = v[1];"),
        -np.diff(ITEMS, append=7)[1::2],
    ),
    "heads": (
        using("BlockDiscontinuity<int, 128>", "int w[1] = {t / 3}; C(s).FlagHeads(w, w, Inequality()); r = w[0];"),
        T % 3 == 0,
    ),
    "nested_tile": (
        "cg::thread_block_tile<16> a = cg::tiled_partition<16>(block);"
        "cg::thread_block_tile<4> b = cg::tiled_partition<4>(a);"
        "r = 100 * a.meta_group_rank() + 10 * b.meta_group_rank() + b.meta_group_size();",
        100 * (T // 16) + 10 * (T % 16 // 4) + 4,
    ),
    "wide_reduce": (
        "r = cg::reduce(cg::tiled_partition<64>(block), x, cg::plus<int>());",
        by_rows(64, np.sum).repeat(64),
    ),
    "wide_scan": ("r = cg::exclusive_scan(cg::tiled_partition<64>(block), x);", by_rows(64, np.cumsum).ravel() - X),
    "part_of_a_part": (
        "auto part = cg::tiled_partition(cg::binary_partition(cg::tiled_partition<32>(block), t % 2), 4);"
        "r = part.shfl(t, 0) + 1000 * part.meta_group_rank();",
        T // 8 * 8 + T % 2 + 1000 * (LANE // 8),
    ),
    "shuffle_up": (shuffle("up", "2, 0x1000"), np.where(T % 16 >= 2, np.roll(X, 2), 0)),
    "shuffle_clamped": (shuffle("down", "1, 15"), np.where(LANE < 15, np.roll(X, -1), 0)),
    "shuffle_index": (shuffle("idx", "011, 0x181f"), X[T // 8 * 8 + 1]),
    "barrier_count": (
        'asm("{ .reg .pred p; setp.lt.s32 p, %1, 50; bar.red.popc.u32 %0, 0, !p; }" : "=r"(r) : "r"(x));',
        [(X >= 50).sum()] * THREADS,
    ),
    "extract": (on_bits("bfe.u32", "w", "t % 40", "x"), of_words(lambda w, x, t: (w & field(t % 40, x)) >> t % 40)),
    "insert": (
        on_bits("bfi.b32", "w", "~w", "t % 40", "x % 36"),
        of_words(lambda w, x, t: w << t % 40 & field(t % 40, x % 36) | ~w & ~field(t % 40, x % 36)),
    ),
    "permute": (on_bits("prmt.b32", "w", "~w", "w >> 7"), of_words(lambda w, x, t: permuted(w, ~w % 2**32, w >> 7))),
    "truth_table": (on_bits("lop3.b32", "w", "w >> 3", "t", "106"), of_words(lambda w, x, t: w & w >> 3 ^ t)),
    "shift_left": (on_bits("shl.b32", "w", "x"), of_words(lambda w, x, t: w << x)),
    "shift_right": (on_bits("shr.u32", "w", "x"), of_words(lambda w, x, t: w >> x)),
    "shift_signed": (on_bits("shr.s32", "w", "x"), of_words(lambda w, x, t: (w - (w >> 31 << 32)) >> x)),
    "funnel_wrapped": (
        on_bits("shf.l.wrap.b32", "w", "t", "x"),
        of_words(lambda w, x, t: (t << 32 | w) << x % 32 >> 32),
    ),
    "funnel_clamped": (
        on_bits("shf.r.clamp.b32", "w", "t", "x"),
        of_words(lambda w, x, t: (t << 32 | w) >> min(x, 32)),
    ),
    "ones": (on_bits("popc.b32", "w"), of_words(lambda w, x, t: w.bit_count())),
    "leading_zeros": (on_bits("clz.b32", "t"), of_words(lambda w, x, t: 32 - t.bit_length())),
    "high_half": (on_bits("mul.hi.u32", "w", "~w"), of_words(lambda w, x, t: w * (~w % 2**32) >> 32)),
    "traits": (
        "static_assert(std::conjunction_v<std::is_scalar<int *>, std::negation<std::is_empty<Running>>>);"
        "r = sizeof(std::aligned_storage_t<12, 8>) + 100 * std::extent_v<int[3][5], 1> + 1000 * std::gcd(12, 18);",
        [6516] * THREADS,
    ),
    "cub_search": (
        "int sorted[4] = {20, 40, 40, 60}; r = LowerBound(sorted, 4, x) + 10 * UpperBound(sorted, 4, x);",
        np.searchsorted([20, 40, 40, 60], X) + 10 * np.searchsorted([20, 40, 40, 60], X, "right"),
    ),
    "jump_back": (
        "r = 0; if (t == 3) goto done; outer: r += 100; inner: x -= 7; r++;"
        "if (x > 60) goto outer; if (x > 0) { goto inner; } r += 5000; done: r *= 2;",
        [0 if t == 3 else 2 * (5000 + 100 * max(1, -(-(x - 60) // 7)) + max(1, -(-x // 7))) for t, x in enumerate(X)],
    ),
    "warp_mask": ("r = WarpMask<8>(t % 32 / 8) >> 1;", 0xFF << LANE // 8 * 8 >> 1),
    "raking_layout": (
        "using Rows = BlockRakingLayout<int, 128>; __shared__ Rows::TempStorage rows;"
        "r = Rows::PlacementPtr(rows, t) - Rows::RakingPtr(rows, 0) + 1000 * Rows::GRID_ELEMENTS;",
        T + T // 4 + 160_000,
    ),
    "half_mask": (
        "r = __hlt2_mask(__floats2half2_rn(x, 0), __half2(__half2_raw(__floats2half2_rn(50, 0))));",
        (X < 50) * 0xFFFF,
    ),
    "atomic": (
        "__shared__ int n; n = 0; __syncthreads();"
        "__nv_atomic_add(&n, x, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_BLOCK);"
        "__syncthreads(); r = __nv_atomic_load_n(&n, __NV_ATOMIC_ACQUIRE);",
        [X.sum()] * THREADS,
    ),
}


@pytest.fixture(scope="module")
def unit():
    start = (
        "auto block = cg::this_thread_block(); int t = threadIdx.x, r, x = in[t];int v[2] = {in[2 * t], in[2 * t + 1]};"
    )
    kernels = (
        f"__global__ void run_{name}(const int *in, int *out) {{ {start} {body} out[t] = r; }}\n"
        for name, (body, _) in CASES.items()
    )
    return parse_unit("cases.cu", PREAMBLE + "".join(kernels), SourceOptions())


@pytest.mark.parametrize("name", CASES)
def test_results(name, unit):
    with deep_recursion():
        kernel = lower_instance(unit, next(each for each in unit.instances if each.name == f"run_{name}"))
    replayed = replay_kernel(kernel, (THREADS,), (THREADS,), {"in": ITEMS.copy(), "out": np.zeros(THREADS, np.int32)})
    wanted = [int(each) for each in CASES[name][1]]
    assert replayed.buffers["out"].tolist()[: len(wanted)] == wanted
