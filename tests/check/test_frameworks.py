"""Kernels of large projects, whose headers bring much that is broken or unknown and that the kernels do not use."""

from pathlib import Path

import pytest
from support.linting import check, check_source

REVERSE = """
__global__ void reverse(%s *x) {
    __shared__ float tile[64];
    tile[threadIdx.x] = x[blockIdx.x * 64 + threadIdx.x];
    %s
    x[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x];
}
"""
SOUND, RACY = REVERSE % ("float", "__syncthreads();"), REVERSE % ("float", "")


def cuda(source, *flags):
    return check_source(source, *flags, name="kernel.cu")


def test_a_broken_specialisation_does_not_spoil_the_type_that_it_is_for():
    header = """
        template <class T> struct TypeCode;
        #define CODE(type, code) template <> struct TypeCode<type> : std::integral_constant<Generated, code> {};
        CODE(int64_t, Generated::kLong)
    """
    assert cuda(header + REVERSE % ("int64_t", "__syncthreads();")).verdicts == ["proved"]


VIEWS = """
    struct Table { generated::Buffer data; };
    struct Lengths { typedef generated::Size size_type; };
    struct View {
        typedef int size_type;
        float *held;
        __device__ float *data() const { return held; }
    };
    __global__ void clear(View view) {
        View::size_type at = blockIdx.x * blockDim.x + threadIdx.x;
        view.data()[at] = 0;
    }
"""


def test_a_broken_member_of_another_class_only_shares_a_name():
    assert cuda(VIEWS).verdicts == ["proved"]


TENSOR = """
    struct Stream { solver_handle handle; __device__ int size() const { return handle + 1; } };
    struct Tensor {
        float *data;
        int rows;
        Stream *stream;
        __device__ int size() const { return rows; }
        __device__ int queued() const { return stream->size(); }
    };
    __global__ void clear(Tensor tensor) {
        int at = blockIdx.x * blockDim.x + threadIdx.x;
        if (at < tensor.%s()) tensor.data[at] = 0;
    }
"""


def test_a_stand_in_counts_only_for_the_kernels_that_reach_it():
    (apart,), (reaching,) = (cuda(TENSOR % method).kernels for method in ("size", "queued"))
    assert (apart["verdict"], "solver_handle" in str(apart["assumptions"])) == ("proved", False)
    assert (reaching["verdict"], "solver_handle" in str(reaching["assumptions"])) == ("tested", True)


def test_a_guessed_size_in_a_class_or_a_helper_is_still_named():
    source = """
        struct Tile { float cells[TILE_CELLS]; };
        __device__ int last() { __shared__ int spare[SPARE_CELLS]; return sizeof(spare) / 4 - 1; }
        __global__ void fill(float *x) { __shared__ Tile tile; tile.cells[0] = x[last()]; }
    """
    assumptions = str(cuda(source, "--local-size", 1, "--num-groups", 1).kernels[0]["assumptions"])
    assert "TILE_CELLS" in assumptions
    assert "SPARE_CELLS" in assumptions


def test_a_generators_template_is_no_library():
    Path("ops_template.cu").write_text("#define CHECK(x) x\nusing Tensor = float;\nCHECK({% if dense %} (\n")
    assert cuda(REVERSE % ("Tensor", "")).rules == ["local-race"]


def test_a_kernel_that_a_header_swallows_is_listed():
    Path("open.h").write_text("#define CHECK(x) x\nint open[] = { (1,\n")
    done = cuda('#include "open.h"\n' + SOUND)
    assert [(each["name"], each["verdict"]) for each in done.kernels] == [("reverse", "skipped")]


def test_the_header_of_hip_opens_what_is_written_for_hipcc():
    source = f"#include <hip/hip_runtime.h>\n#ifdef __HIPCC__\n{RACY}\n#endif\n"
    assert cuda(source, "--language", "cuda").rules == ["local-race"]


def test_a_build_switch_that_marks_helpers_for_the_device_is_turned_on():
    Path("marks.h").write_text(
        "#ifdef ACCELERATED\n#define BOTH __host__ __device__\n#else\n#define BOTH\n#endif\n"
        "BOTH inline void clear(float *x, int at) { x[at / 2] = at; }\n"
    )
    done = cuda('#include "marks.h"\n__global__ void halve(float *x) { clear(x, threadIdx.x); }')
    assert done.rules == ["global-race"]


def test_a_fragment_gets_the_variables_of_the_file_that_includes_it():
    Path("all.cu").write_text('struct Setup { int pitch; };\n__constant__ Setup setup;\n#include "part.cu"\n')
    Path("part.cu").write_text("__global__ void clear(float *x) { x[blockIdx.x * setup.pitch + threadIdx.x] = 0; }")
    (kernel,) = check("part.cu").kernels
    assert kernel["verdict"] == "proved"
    assert "the host puts all.cu before this file" in kernel["assumptions"]


@pytest.mark.parametrize(
    "declaration",
    [
        "struct Limits { static const float low = 0.5f; };\n#define FACTOR Limits::low",
        "struct Span { using back = std::reverse_iterator<float *>; using kind = std::random_access_iterator_tag;"
        " static constexpr int one = sizeof(back) / 8; };\n#define FACTOR Span::one",
        '#pragma GCC diagnostic error "-Wconversion"\n__device__ int two(float x) { return x; }\n#define FACTOR two(2)',
    ],
    ids=["a float in a class", "iterators", "a warning made an error"],
)
def test_what_nvcc_accepts_is_read(declaration):
    source = f"{declaration}\n__global__ void scale(float *x) {{ x[blockIdx.x * blockDim.x + threadIdx.x] *= FACTOR; }}"
    assert cuda(source).verdicts == ["proved"]


def test_pytorchs_seed_is_read():
    source = """
        __global__ void noise(float *x, at::PhiloxCudaState philox) {
            int at = blockIdx.x * blockDim.x + threadIdx.x;
            auto seeds = at::cuda::philox::unpack(philox);
            curandStatePhilox4_32_10_t state;
            curand_init(std::get<0>(seeds), at, std::get<1>(seeds), &state);
            x[at] = curand_uniform(&state);
        }
    """
    assert cuda(source).verdicts == ["proved"]


FUNCTORS = """
    template <class T, class Op> __device__ T combine(T *cells, Op op) {
        return op(cells[threadIdx.x], cells[63 - threadIdx.x]);
    }
    template <class T> struct Running { T total; __device__ Running(T start) : total(start) {} };
    template <class T, class Sum, class Combine> __global__ void pairs(T *x, Sum start, Combine how) {
        __shared__ T tile[64];
        tile[threadIdx.x] = Running<Sum>(start).total;
        x[blockIdx.x * 64 + threadIdx.x] = combine<T, Combine>(tile, how);
    }
"""


def test_a_functor_that_is_only_handed_on_is_no_number():
    done = cuda(FUNCTORS)
    assert done.rules == ["local-race"]
    assert "pairs<float, float, " in str(done.kernels[0]["assumptions"])


def test_a_launch_whose_guessed_types_do_not_exist_gives_way():
    source = """
        template <class Tensor> struct Traits {};
        template <class Op, class T> __global__ void apply(T *x, Op op) {
            __shared__ T tile[64];
            tile[threadIdx.x] = op(x[blockIdx.x * 64 + threadIdx.x]);
            x[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x];
        }
        template <class Tensor, class Op> void launch(Tensor *tensor, Op op) {
            apply<Op, typename Traits<Tensor>::Element><<<4, 64>>>(tensor->data, op);
        }
    """
    assert cuda(source).rules == ["local-race"]


def test_guessed_factors_of_one_array_share_its_room():
    source = """
        #define WIDTH (GROUP_0 * OUT_0 + FILTER - 1)
        #define HEIGHT (GROUP_1 * OUT_1 + FILTER - 1)
        __attribute__((reqd_work_group_size(GROUP_0, GROUP_1, 1))) kernel void blur(global float *x) {
            local float tile[WIDTH * HEIGHT];
            for (int row = get_local_id(1); row < HEIGHT; row += GROUP_1)
                for (int at = get_local_id(0); at < WIDTH; at += GROUP_0) tile[row * WIDTH + at] = row;
            x[get_global_id(1) * get_global_size(0) + get_global_id(0)] = tile[WIDTH * HEIGHT - 1];
        }
    """
    done = check_source(source)
    assert done.rules == ["local-race"]
    assert "`GROUP_0` is 8" in done.kernels[0]["assumptions"]
