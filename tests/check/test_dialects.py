"""Source that its own compiler and build accept, although clang alone would not."""

from pathlib import Path

import pytest
from support.linting import check, check_source

REVERSE = """__global__ void k(float *x) {
    __shared__ float tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    BARRIER;
    x[threadIdx.x] = READ;
}
"""
LAUNCH = "void run(float *x) { k<<<1, 64>>>(x); }\n"


def reverse(barrier="__syncthreads()", read="tile[63 - threadIdx.x]"):
    return REVERSE.replace("BARRIER", barrier).replace("READ", read)


def check_cuda(source, *flags):
    return check_source(source, *flags, name="kernel.cu")


@pytest.mark.parametrize(("barrier", "verdict"), [("__syncthreads()", "proved"), ("", "faulty")])
def test_a_member_template_needs_no_keyword(barrier, verdict):
    helpers = """template <int N> struct View {
            template <int By> __device__ int moved(int at) const { return N - at + By; }
        };
        template <int N> __device__ int mirrored(View<N> view) { return view.moved<N % 2>(threadIdx.x) - 1; }
    """
    assert check_cuda(helpers + reverse(barrier, "tile[mirrored(View<64>())]") + LAUNCH).verdicts == [verdict]


@pytest.mark.parametrize(
    ("head", "verdicts"),
    [
        ('#include "hip/hip_runtime.h"\n', ["proved"]),
        ("#ifndef KERNEL_H\n#define KERNEL_H\n#include <hip/hip_runtime.h>\n#endif\n", ["proved"]),
        ("#ifdef USE_ROCM\n#include <hip/hip_runtime.h>\n#endif\n", []),
    ],
)
def test_a_file_that_always_includes_hips_runtime_is_hip(head, verdicts):
    assert check_cuda(f"{head}#ifdef __HIPCC__\n{reverse()}{LAUNCH}#endif\n").verdicts == verdicts


@pytest.mark.parametrize("refusal", ["assert(false);", "__trap();"])
def test_an_architecture_that_a_kernel_refuses_is_not_tried(refusal):
    source = f"""__global__ void k(float *x) {{
    #if __CUDA_ARCH__ < 750
        {refusal}
    #else
        x[threadIdx.x] = 1;
    #endif
    }}"""
    assert check_cuda(source).verdicts == ["proved"]


@pytest.mark.parametrize(
    ("base", "given", "verdict"),
    [("std::true_type", "Broken", "proved"), ("T", "std::true_type", "proved"), ("T", "Broken", "tested")],
)
def test_a_broken_member_spoils_only_the_classes_that_have_it(base, given, verdict):
    classes = f"""struct Broken {{ static constexpr int value = library::size(); }};
        template <class T> struct Flag : {base} {{}};
    """
    source = classes + reverse(read=f"tile[63 - threadIdx.x] + Flag<{given}>::value") + LAUNCH
    assert check_cuda(source).verdicts == [verdict]


@pytest.mark.parametrize(("body", "verdict"), [("", "faulty"), ("__syncthreads();", "tested")])
def test_the_arguments_of_a_call_with_no_overload_are_still_read(body, verdict):
    helper = f"__device__ float scaled(float value) {{ {body} return 2 * value; }}\n"
    source = helper + reverse("float own = scaled(1, 2)", "scaled(tile[63 - threadIdx.x], own)") + LAUNCH
    assert check_cuda(source).verdicts == [verdict]


def test_a_class_that_nothing_names_may_have_types_of_its_own():
    source = "template <class Shape> " + reverse("").replace("float *x", "float *x, const typename Shape::Sizes *sizes")
    assert check_cuda(source).rules == ["local-race"]


def test_unknown_code_after_a_read_does_not_order_its_first_trip():
    loop = "for (int t = 0; t < 64 && !x[64]; t++) { sum += tile[t]; library::report(sum); }"
    assert check_cuda(reverse(f"float sum = 0; {loop}", "sum") + LAUNCH).rules == ["local-race"]
    reordered = "for (int t = 0; t < 64; t++) { library::report(sum); sum += tile[t]; }"
    assert check_cuda(reverse(f"float sum = 0; {reordered}", "sum") + LAUNCH).rules == []


@pytest.mark.parametrize(("barrier", "verdict"), [("__syncthreads()", "proved"), ("", "faulty")])
def test_a_header_is_read_with_the_file_that_defines_its_traits(barrier, verdict):
    Path(".git").mkdir()
    header = "template <class Traits> " + reverse(barrier, "tile[Traits::size - 1 - threadIdx.x]")
    Path("reverse.cuh").write_text(header)
    Path("main.cu").write_text("""#include "reverse.cuh"
        template <int N> struct Sized { static constexpr int size = N; };
        void run(float *x) { k<Sized<64>><<<1, Sized<64>::size>>>(x); }""")
    (kernel,) = check("reverse.cuh").kernels
    assert (kernel["verdict"], kernel["file"]) == (verdict, "reverse.cuh")
    assert "it is compiled as a part of main.cu" in kernel["assumptions"]


def test_a_macro_may_stand_for_a_pragma():
    source = "#define UNROLL #pragma unroll 2\n" + reverse("UNROLL for (int i = 0; i < 2; i++) __syncthreads();")
    assert check_cuda(source + LAUNCH).verdicts == ["proved"]


def test_a_parameter_of_any_type_may_be_restricted():
    source = "template <class Map> " + reverse("").replace("float *x", "float *x, Map __restrict__ map")
    assert check_cuda(source + "void run(float *x) { k<int><<<1, 64>>>(x, 0); }").rules == ["local-race"]


def test_a_number_may_be_destroyed():
    assert check_cuda("template <class T> " + reverse("__syncthreads(); ((T *)x)->~T();")).verdicts == ["proved"]


def test_a_type_of_the_launching_class_is_guessed_like_any_other():
    host = "template <class T> struct Map { using size_type = unsigned; void run(float *x); };"
    host += "template <class T> void Map<T>::run(float *x) { k<size_type><<<1, 64>>>(x); }"
    assert check_cuda("template <class N> " + reverse("__syncthreads();") + host).verdicts == ["proved"]


def test_a_macro_that_instantiates_a_host_function_costs_no_kernel():
    host = """template <int N> void launch(float *x, const library::Options &options) { k<<<1, N>>>(x); }
#define INSTANTIATE(N) \\
    template void launch<N>(float *x, \\
                            const library::Options &options);
INSTANTIATE(64)
"""
    assert check_cuda(reverse("__syncthreads();") + "\n" + host).verdicts == ["proved"]


def test_a_type_after_an_undefined_macro_is_not_taken_to_be_redefined():
    source = "EXPORTED dim3 usual_shape();\n" + reverse("dim3 shape = blockDim; if (shape.x) __syncthreads();")
    assert check_cuda(source + LAUNCH).rules == []
    assert check_cuda(source.replace("if (shape.x)", "if (!shape.x)") + LAUNCH).rules == ["local-race"]


def test_a_kernel_that_clang_drops_is_named_after_its_attributes():
    source = "__global__ __launch_bounds__(64) void k(float *x) { x[threadIdx.x] = 0; }\n" * 2
    assert {each["name"] for each in check_cuda(source).kernels} == {"k"}
