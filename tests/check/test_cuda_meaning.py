"""Launch limits, special registers, operands of PTX, and the libraries on waves of 64."""

from pathlib import Path

import pytest
from support.linting import check_source

ONE_BLOCK = ("--local-size", 64, "--num-groups", 1)


def check_body(body, *flags, name="kernel.cu"):
    return check_source(f"__global__ void k(int *x) {{ int t = threadIdx.x; {body} }}", *flags, name=name)


def errors(report):
    return [each["rule"] for each in report.findings if each["level"] == "error"]


@pytest.mark.parametrize(
    ("target", "block", "grid", "fails"),
    [
        ("sm_80", "1,1,64", "70000,65535", False),
        ("sm_80", "1,1,65", "1", True),
        ("sm_80", "32", "1,65536", True),
        ("sm_80", "32", "1,1,65536", True),
        ("sm_80", "1,1,2048", "1", True),
        ("sm_11", "32", "65536", True),
        ("gfx942", "1,1,128", "1", False),
    ],
)
def test_each_axis_has_a_limit(target, block, grid, fails):
    report = check_body("", "--target", target, "--local-size", block, "--num-groups", grid)
    assert errors(report) == (["launch-size"] if fails else [])


@pytest.mark.parametrize(("block", "found"), [("32,1,1", []), ("1,1,128", ["launch-size"])])
def test_opencl_limits_only_the_group(block, found):
    flags = "--target", "sm_80", "--local-size", block, "--num-groups", "1,70000,1"
    assert errors(check_source("kernel void k() {}", *flags)) == found


@pytest.mark.parametrize(("axes", "found"), [("", []), ("max_group_axes = [512, 1, 1]", ["launch-size"])])
def test_a_model_that_raises_the_group_does_not_keep_narrower_axes(axes, found):
    Path("own.toml").write_text(f"version = 1\n[own]\nbase = 'sm_11'\nmax_group = 1024\n{axes}", encoding="utf-8")
    assert errors(check_body("", "--target", "own.toml", "--local-size", 1024)) == found


@pytest.mark.parametrize(
    ("name", "flags", "verdict"),
    [("k.cu", (), "faulty"), ("k.cu", ("-D", "CUDART_VERSION=11080"), "proved"), ("k.hip", (), "proved")],
)
def test_the_toolkits_version_is_nvccs_unless_stated(name, flags, verdict):
    body = "\n#if CUDART_VERSION >= 12080\n x[0] = t;\n#endif\n"
    assert check_body(body, *ONE_BLOCK, *flags, name=name).verdicts == [verdict]


EFFECTS = [
    ('int w; asm("mov.u32 %0, %%warpid;" : "=r"(w)); if (t % 32 == 0) x[w] = 1;', "tested"),
    ('int w; asm("mov.u32 %0, %%smid;" : "=r"(w)); x[t] = w;', "proved"),
    ('int w; asm("mov.u32 %0, WARP_SZ;" : "=r"(w)); x[t % 32 + t / 32 * w] = t;', "proved"),
    ('asm volatile("" : "+r"(x[0]));  x[t] = t;', "faulty"),
    ('asm("{ .reg .pred p; setp.eq.s32 p, %1, 0; @p mov.u32 %0, 1; }" : "+r"(x[0]) : "r"(t));', "faulty"),
    ('asm volatile("bar.sync %0;" :: "r"(t / 32));', "faulty"),
    ('asm volatile("bar.sync %0;" :: "r"(blockIdx.x % 2));', "proved"),
    ('asm("red.global.add.v4.f32 [%0], {%1, %1, %1, %1};" :: "l"(x), "f"(1.0f)); x[4 + t] = t;', "proved"),
    ('asm("red.global.add.v4.f32 [%0], {%1, %1, %1, %1};" :: "l"(x), "f"(1.0f)); x[3 + t] = t;', "faulty"),
    ('asm("red.cluster.global.add.s32 [%0], 1;" :: "l"(x));', "tested"),
    ("if (clock() != clock()) x[0] = t;", "tested"),
    ("if (x[t] < 0) __brkpt(); x[t] = 1;", "proved"),
    ("((c10::complex<float> *)x)[t].real_ *= 2;", "proved"),
    (
        "__shared__ cuda::barrier<cuda::thread_scope_block> b; cuda::memcpy_async(x + t, x + 64, 4, b); x[t]++;",
        "faulty",
    ),
]


def test_no_operand_or_effect_is_lost():
    bodies = [body for body, _ in EFFECTS]
    kernels = (f"__global__ void k{at}(int *x) {{ int t = threadIdx.x; {each} }}\n" for at, each in enumerate(bodies))
    report = check_source("".join(kernels), *ONE_BLOCK, name="k.cu")
    assert list(zip(bodies, report.verdicts, strict=True)) == EFFECTS


@pytest.mark.parametrize(
    ("hint", "operands", "is_read"),
    [("", "p", True), ("", "!p", False), (".L2::cache_hint", "%2", True), (".L2::cache_hint", "0, %2", False)],
)
def test_a_copy_reads_its_source_unless_an_operand_says_otherwise(hint, operands, is_read):
    text = f"{{ .reg .pred p; setp.eq.s32 p, 0, 1; cp.async.ca.shared.global{hint} [%0], [%1], 4, {operands}; }}"
    copy = f'asm("{text}" :: "r"(unsigned(__cvta_generic_to_shared(s + t))), "l"(x + (t ^ 1)), "l"(0l));'
    report = check_body(f'__shared__ int s[64]; {copy} asm("cp.async.wait_all;"); x[t] = t;', *ONE_BLOCK)
    assert bool(errors(report)) == is_read


SCAN = "using S = hipcub::WarpScan<int>; __shared__ S::TempStorage s; int at; S(s).ExclusiveSum(1, at); x[at] = t;"
TILE = "x[cooperative_groups::tiled_partition<64>(cooperative_groups::this_thread_block()).thread_rank()] = t;"
STORE = (
    "rocwmma::fragment<rocwmma::accumulator, 16, 16, 16, rocwmma::float32_t> c; static_assert(c.num_elements == 4);"
    "rocwmma::fill_fragment(c, t); rocwmma::store_matrix_sync((float *)x, c, 16, rocwmma::mem_row_major);"
)


@pytest.mark.parametrize(
    ("body", "target", "verdict"),
    [
        (STORE, "gfx942", "proved"),
        (STORE, "portable", "proved"),
        (TILE, "gfx942", "proved"),
        (SCAN, "gfx942", "proved"),
        (SCAN, "gfx1100", "faulty"),
    ],
)
def test_hips_libraries_span_the_wave(body, target, verdict):
    assert check_body(body, *ONE_BLOCK, "--target", target, name="k.hip").verdicts == [verdict]


@pytest.mark.parametrize("attribute", ["__attribute__((cleanup(leave)))", "[[gnu::cleanup(leave)]]"])
def test_a_cleanup_function_is_not_passed_over(attribute):
    source = f"""
        __device__ void leave(int *) {{ __syncthreads(); }}
        __global__ void k() {{ if (threadIdx.x) {{ {attribute} int guard = 0; }} }}"""
    (kernel,) = check_source(source, name="kernel.cu").kernels
    assert "`cleanup` is not supported" in kernel["reason"]
