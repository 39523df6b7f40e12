"""Code that cannot be read costs a proof, but neither the rest of its kernel nor a false alarm."""

import pytest
from support.cases import FOLDER, cases_in, differences, for_each
from support.linting import check_source

CASES = [case for path in sorted(FOLDER.with_name("unread").iterdir()) for case in cases_in(path)]


@for_each(CASES)
def test_a_case_gets_what_its_comments_mark(case):
    assert differences(case) == []


def only_kernel(source):
    (kernel,) = check_source(source, name="kernel.cu").kernels
    return kernel


def test_the_reason_names_the_line_and_the_cause():
    kernel = only_kernel("__global__ void k(float *out) {\n out[threadIdx.x] = 1;\n other::call<2>(3); }")
    assert kernel["verdict"] == "tested"
    assert kernel["reason"].startswith("line 3 was not checked: `other::call` is not defined")


def test_a_type_that_no_statement_shows_prevents_a_proof():
    source = "__global__ void k(float *out) { using T = other::Type; out[threadIdx.x * sizeof(T)] = 1; }"
    assert only_kernel(source)["verdict"] == "tested"


@pytest.mark.parametrize(
    ("inside", "words"),
    [
        ("other::run(out);", "`other::run` is not defined"),
        ("out[0] = 1 out[1] = 2;", "expected ';'"),
        ('static_assert(sizeof(int) == 2, "narrow"); out[0] = other::f();', "static assertion failed"),
    ],
)
def test_a_kernel_with_nothing_to_check_or_that_is_wrong_is_skipped(inside, words):
    kernel = only_kernel(f"__global__ void k(float *out) {{ {inside} }}")
    assert kernel["verdict"] == "skipped"
    assert words in kernel["reason"]


@pytest.mark.parametrize(
    ("between", "verdict"),
    [
        ("if (threadIdx.x < n) { other::prepare(n); out[t] = s[63 - t]; }", "faulty"),
        ("if (threadIdx.x < n) { other::sync_team(n); out[t] = s[63 - t]; }", "tested"),
        ("if (n) { other::prepare(n); out[t] = s[63 - t]; }", "tested"),
    ],
)
def test_a_call_that_only_some_threads_make_is_no_barrier_unless_its_name_says_so(between, verdict):
    source = f"""__global__ void k(int *out, int n) {{
        __shared__ int s[64]; int t = threadIdx.x; s[t] = t; {between} }}"""
    assert only_kernel(source)["verdict"] == verdict


@pytest.mark.parametrize(("update", "verdict"), [("atomicAdd(&count, 1)", "faulty"), ("count += 1", "tested")])
def test_an_unknown_guard_may_pick_one_thread_but_not_for_an_atomic(update, verdict):
    source = f"""__global__ void k(int *out) {{
        __shared__ int count; if (threadIdx.x == 0) count = 0;
        if (other::is_chosen(threadIdx.x)) {update};
        __syncthreads(); out[threadIdx.x] = count; }}"""
    assert only_kernel(source)["verdict"] == verdict


def test_an_unknown_call_leaves_the_counter_of_its_loop_alone():
    source = """template <class Sink> __global__ void k(int *out, Sink sink) {
        __shared__ int s[64]; int t = threadIdx.x;
        for (int part = 0; part < 4; part++) sink.begin(part);
        s[t] = t; out[t] = s[63 - t]; }"""
    assert only_kernel(source)["verdict"] == "faulty"


def test_a_template_whose_storage_has_an_unknown_type_is_still_checked():
    source = """#include <cub/cub.cuh>
        template <int N> using Ranker = cub::Unheard<N>;
        template <int N> union Storage { typename Ranker<N>::TempStorage rank; int raw[N]; };
        template <int N> __global__ void k(int *out) {
            __shared__ Storage<N> s; s.raw[threadIdx.x] = 1; __syncthreads(); out[threadIdx.x] = s.raw[0]; }
        void run(int *out) { k<64><<<1, 64>>>(out); }"""
    assert only_kernel(source)["verdict"] == "tested"


def test_a_race_across_an_unknown_call_names_it_as_a_guess():
    source = """__global__ void k(float *x) {
        __shared__ float s[256]; int t = threadIdx.x; s[t] = x[t];
        float mean = other::mean(x[t]);
        x[t] = s[255 - t] - mean; }"""
    (finding,) = check_source(source, name="kernel.cu").findings
    assert finding["level"] == "warning"
    assert "the call on line 3 does not synchronise" in finding["message"]


def test_a_field_or_a_variable_may_share_its_name_with_a_broken_declaration():
    source = """struct Host { Missing<int> sizes; };
        void part(Missing<int> all);
        struct Work {
            int *sizes;
            __device__ void run() const { for (int part = 0; part < 2; part++) sizes[2 * threadIdx.x + part] = 1; }
        };
        __global__ void k(Work work) { work.run(); }"""
    assert only_kernel(source)["verdict"] == "proved"
    assert only_kernel(source.replace("2 * thread", "thread").replace("= 1;", "= part;"))["verdict"] == "faulty"


def test_an_unknown_scope_with_a_known_name_costs_only_its_call():
    source = """namespace mine {}
        __global__ void k(int *out, int n) { const int step = mine::cuda::rounded(n); out[threadIdx.x] = step; }"""
    assert "`mine::cuda::rounded` is not defined" in only_kernel(source)["reason"]
