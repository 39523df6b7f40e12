"""What is read from the host code around a launch."""

from pathlib import Path

import pytest
from support.linting import check_source

from lanelint.frontend.cuda.host_bodies import host_bodies

FILL = "template <int N> __global__ void fill(float *x, int n) { if (threadIdx.x < n) x[threadIdx.x] = N; }\n"


def check_cuda(source, *flags):
    return check_source(source, *flags, name="kernel.cu")


def assumptions(host):
    (kernel,) = check_cuda(FILL + host).kernels
    assert kernel["verdict"] == "proved"
    return kernel["assumptions"]


@pytest.mark.parametrize(
    "host",
    [
        "void run(float *x, int n) { dim3 block; block.x = 96; fill<1><<<1, block>>>(x, n); }",
        "void run(float *x, int n) { int size = 32; size = 96; fill<1><<<1, size>>>(x, n); }",
        "void start(float *x, int n, int size) { fill<1><<<1, size>>>(x, n); }\nvoid run(int n) { start(0, n, 96); }",
        "template <int N> void start(int n) { fill<N><<<1, 2 * N>>>(0, n); }\nvoid run(int n) { start<48>(n); }",
        "void start(Sizes &s, int n) { fill<1><<<1, s.block>>>(0, n); }\n"
        "void run(int n) { Sizes s; s.block = 96; start(s, n); }",
        "#define START(N) fill<N><<<1, N>>>(x, n)\nvoid run(float *x, int n) { START(96); }",
        "void run(float *x, int n) { auto chosen = fill<1>; chosen<<<1, 96>>>(x, n); }",
        "void run(int size, int n) { switch (size) { case 96: fill<96><<<1, size>>>(0, n); break; } }",
        "template <class K, class... A> void start(K k, int size, A... a) { k<<<1, size>>>(a...); }\n"
        "void run(float *x, int n) { start(fill<1>, 96, x, n); }",
        "void run(float *x, int n) { dim3 grid(1), block(96); Options o{grid, block}; start(fill<1>, o, x, n); }",
        "void run(float *x, int n) { void *a[] = {&x, &n}; cudaLaunchKernel((void *)fill<1>, 1, 96, a, 0, 0); }",
        "void run(float *x, int n) {\n#if 0\nfill<1><<<1, 64>>>(x, n);\n#endif\nfill<1><<<1, 96>>>(x, n); }",
        'void run(Tensor t) { DISPATCH(t.type(), "run", [&] { fill<WIDTH><<<1, 96>>>(t.data(), t.size(0)); }); }',
    ],
)
def test_the_block_size_is_found(host):
    sizes = [each.partition(" at ")[0] for each in assumptions(host) if each.startswith("the block size")]
    assert sizes == ["the block size is 96, as the host code launches it"]


@pytest.mark.parametrize(
    "change",
    [
        "while (n--) size += 32;",
        "size *= n;",
        "for (; n; size = 64)",
        "scanf(0, &size);",
        "int &other = size; other = n;",
    ],
)
def test_a_size_that_may_have_changed_is_not_read(change):
    host = f"void run(float *x, int n) {{ int size = 96; {change} {{ fill<1><<<1, size>>>(x, n); }} }}"
    assert not any("as the host code launches it" in each for each in assumptions(host) if "block size" in each)


GUARDED = """__global__ void guarded(float *x, int n) {
    if (blockIdx.x * 64 + threadIdx.x < n) { x[blockIdx.x * 64 + threadIdx.x] = 1; __syncthreads(); }
}
"""
LAUNCH = "guarded<<<(count + 63) / 64, 64>>>(x, count);"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (LAUNCH, "faulty"),
        (f"assert(count % 64 == 0); {LAUNCH}", "proved"),
        (f'TORCH_CHECK(count % 64 == 0, "ragged"); {LAUNCH}', "proved"),
        (f"if (count % 64 == 0) {LAUNCH}", "proved"),
        (f"if (count % 64 != 0) {{ slow(); }} else {{ {LAUNCH} }}", "proved"),
        (f"if (count % 64) {{ complain(); return; }} {LAUNCH}", "proved"),
        (f"if (count % 64) return; {LAUNCH}", "proved"),
        (f"TORCH_CHECK_EQ(count % 64, 0); {LAUNCH}", "proved"),
        (f"if (count % 64) complain(); {LAUNCH}", "faulty"),
        (f"if (x) {{ assert(count % 64 == 0); }} {LAUNCH}", "faulty"),
        (f"assert(count % 64 == 0); count += 1; {LAUNCH}", "faulty"),
        (f"{LAUNCH} assert(count % 64 == 0);", "faulty"),
        (f"count = 256; {LAUNCH}", "proved"),
        (f"count = 250; {LAUNCH}", "faulty"),
    ],
)
def test_what_the_host_ensures_is_assumed(body, verdict):
    assert check_cuda(f"{GUARDED}void run(float *x, int count) {{ {body} }}").verdicts == [verdict]


@pytest.mark.parametrize(("grid", "verdict"), [("(n + 255) / 256", "faulty"), ("1", "proved")])
def test_a_grid_that_covers_the_data_has_several_blocks(grid, verdict):
    source = "__global__ void k(float *x) { x[threadIdx.x] += 1; }\n"
    assert check_cuda(f"{source}void run(float *x, int n) {{ k<<<{grid}, 256>>>(x); }}").verdicts == [verdict]


def test_a_kernel_is_not_proved_if_launches_are_left_out():
    launches = " ".join(f"fill<{each}><<<1, 64>>>(0, n);" for each in range(10))
    (kernel,) = check_cuda(f"{FILL}void run(int n) {{ {launches} }}").kernels
    assert kernel["verdict"] == "tested"
    assert "were not checked: fill<5> at kernel.cu:2; fill<7> at kernel.cu:2" in kernel["reason"]


@pytest.mark.parametrize("counts", [(64, 250, 128, 192), (64, 250, 128, 192, 256, 320)])
def test_one_bad_launch_among_many_is_found(counts):
    launches = " ".join(f"guarded<<<5, 64>>>(x, {each});" for each in counts)
    assert check_cuda(f"{GUARDED}void run(float *x) {{ {launches} }}").verdicts == ["faulty"]


def test_a_broken_host_function_does_not_spoil_a_variable_of_its_name():
    source = "__global__ void k(float *x) { float scale = 0.f; x[threadIdx.x] = scale; }\n"
    assert check_cuda(f"{source}void scale(lib::Tensor x) {{}}\nvoid f(lib::Tensor x) {{}}").verdicts == ["proved"]


def test_a_chosen_template_argument_keeps_the_barrier():
    source = """template <int TILE> __global__ void k(float *x) {
        __shared__ float t[TILE];
        t[threadIdx.x % TILE] = 1;
        if (TILE != 32) __syncthreads();
        x[threadIdx.x] = t[0];
    }"""
    (kernel,) = check_cuda(source).kernels
    assert kernel["verdict"] == "proved"
    assert any("k<64>" in each for each in kernel["assumptions"])


def test_a_fault_that_another_template_argument_lacks_is_not_reported():
    source = "template <int TILE> __global__ void k(float *x) { x[threadIdx.x * (32 - TILE)] = threadIdx.x; }"
    assert check_cuda(source).verdicts == ["tested"]


ACCESSOR = """#include <torch/extension.h>
template <class scalar_t> __global__ void k(torch::PackedTensorAccessor32<scalar_t, 2, torch::RestrictPtrTraits> x) {
    using acc_t = at::acc_type<scalar_t, true>;
    CUDA_KERNEL_LOOP(i, x.size(1)) { x[0][i] = acc_t(x[%s][i + %s]); }
}"""


@pytest.mark.parametrize(("row", "shift", "is_faulty"), [(1, 0, False), (0, 1, True)])
def test_a_tensor_accessor_is_indexed(row, shift, is_faulty):
    (verdict,) = check_cuda(ACCESSOR % (row, shift)).verdicts
    assert verdict == "faulty" if is_faulty else verdict in ("proved", "tested")


ROWS = """struct Shape { int rows, dims[2]; };
__global__ void rows(float *x, Shape shape) { x[blockIdx.x % shape.MEMBER * 64 + threadIdx.x] += 1; }
"""


@pytest.mark.parametrize(
    ("member", "host", "verdict"),
    [
        ("rows", "void run(float *x, Shape given) { rows<<<given.rows, 64>>>(x, given); }", "proved"),
        ("dims[1]", "void run(float *x, const Shape &s) { rows<<<s.dims[1], 64>>>(x, s); }", "proved"),
        ("rows", "void run(float *x, int n) { Shape s; s.rows = n + 1; rows<<<n + 1, 64>>>(x, s); }", "proved"),
        ("rows", "void run(float *x, Shape given) { rows<<<2 * given.rows, 64>>>(x, given); }", "faulty"),
    ],
)
def test_a_grid_is_related_to_the_members_of_an_argument(member, host, verdict):
    (kernel,) = check_cuda(ROWS.replace("MEMBER", member) + host).kernels
    assert kernel["verdict"] == verdict
    assert verdict == "faulty" or any(f"gridDim.x == shape.{member}" in each for each in kernel["assumptions"])


def test_a_member_that_may_have_changed_is_not_related():
    host = "void run(float *x, Shape s) { int n = s.rows; shrink(&s); rows<<<n, 64>>>(x, s); }"
    (kernel,) = check_cuda(ROWS.replace("MEMBER", "rows") + host).kernels
    assert not any("gridDim.x ==" in each for each in kernel["assumptions"])


def test_a_grid_that_is_capped_at_one_block_has_one():
    source = """__global__ void count(int *x, int n) { if (blockIdx.x + threadIdx.x < n) x[threadIdx.x] += 1; }
        void run(int *x, int n, int most) { count<<<std::min(CAP, most / 3), 64>>>(x, n); }"""
    assert [check_cuda(source.replace("CAP", cap)).verdicts for cap in "12"] == [["proved"], ["faulty"]]


def test_a_kernel_that_is_kept_in_a_member_is_found_beside_a_mention_of_its_name():
    Path(".git").mkdir()
    Path("host.cpp").write_text("""
        Net::Net(cl::Program &program) { m_pool = cl::Kernel(program, "pool"); }
        void Net::run() {
            log("pool");
            m_queue.enqueueNDRangeKernel(m_pool, cl::NullRange, cl::NDRange(8), cl::NDRange(8));
        }""")
    (kernel,) = check_source("kernel void pool(global int *x) { x[get_local_id(0)] = 1; }", name="pool.cl").kernels
    assert any(each.startswith("the local size is 8, as the host") for each in kernel["assumptions"])


def test_the_address_of_one_size_is_a_list_of_sizes():
    Path(".git").mkdir()
    Path("host.cpp").write_text("""void run(cl_program program, cl_command_queue queue, bool is_small) {
            cl_kernel kernel = clCreateKernel(program, "pool", NULL);
            size_t local = 256;
            if (is_small) local = 16;
            clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &local, &local, 0, NULL, NULL);
        }""")
    (kernel,) = check_source("kernel void pool(global int *x) { x[get_local_id(0)] = 1; }", name="pool.cl").kernels
    assert {each.split(",")[0] for each in kernel["assumptions"]} >= {"the local size is 16", "the local size is 256"}


@pytest.mark.parametrize("count", [2, 20])
def test_a_kernel_that_a_function_picks_is_launched_by_its_caller(count):
    returns = "".join(f"if (n == {each}) return k<{each}>;" for each in range(count))
    (kernel,) = check_cuda(f"""template <int N> __global__ void k(float *x) {{ x[threadIdx.x] = 1; }}
        typedef void (*Kernel)(float *);
        Kernel pick(int n) {{ {returns} return NULL; }}
        void run(float *x, int n) {{ Kernel kernel = pick(n); kernel<<<n, 1024>>>(x); }}
        void step(float *x, int n) {{ run(x, n + 1); }}""").kernels
    assert any(each.startswith("the block size is 1024, as the host") for each in kernel["assumptions"])


def test_a_host_function_with_a_macro_among_its_parameters_is_kept_from_clang():
    text = "#define Stream int\n__global__ void k() {}\nstatic INLINE_ void a(Stream s) { }\nvoid b(Stream s) { }"
    assert [words for _, words in host_bodies(text)] == [{"void", "b"}]


def test_an_argument_may_be_the_number_of_blocks():
    source = """__global__ void k(int *out, int blocks) {
        if (threadIdx.x == 0) out[(blockIdx.y * gridDim.x + blockIdx.x) % blocks] += 1; }
        void run(int *out, int w, int h) { dim3 grid(w, h); k<<<grid, 32>>>(out, grid.x * grid.y); }"""
    done = check_cuda(source)
    assert done.rules == []
    assert any(each.startswith("blocks == (gridDim.x * gridDim.y)") for each in done.kernels[0]["assumptions"])


@pytest.mark.parametrize("functions", [1, 8])
def test_launches_keep_the_grid_that_they_share_though_a_shift_computes_it(functions):
    kernel = "__global__ void k(int *x, int n) { int i = blockIdx.x * 64 + threadIdx.x; if (i < n) x[i] = i; }\n"
    run = "void run{0}({1}int *x, int n) {{ if (n > {0}) k<<<(n + 63) >> 6, 64>>>(x, n); }}\n"
    host = "".join(run.format(at, "char other, " * (at % 2)) for at in range(functions))
    (checked,) = check_cuda(kernel + host).kernels
    assert any(each.startswith("gridDim.x == ((n + 63) >> 6)") for each in checked["assumptions"])


def test_a_header_that_launches_a_kernel_knows_the_sizes_of_the_kernels_headers():
    Path("sizes.h").write_text("#define THREADS 96\n")
    Path("launch_impl.h").write_text("inline void run(float *x, int n) { k<<<n, THREADS>>>(x); }\n")
    (kernel,) = check_cuda(
        '#include "sizes.h"\n__global__ void k(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 1; }'
    ).kernels
    assert any(each.startswith("the block size is 96, as the host") for each in kernel["assumptions"])
