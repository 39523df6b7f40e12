"""Which instances of a template are checked, and what becomes of those that do not compile."""

import shlex
from pathlib import Path

import pytest
from support.linting import check, check_source, lanelint

from lanelint.load import jobs
from lanelint.load.instances import Instances
from lanelint.model.budget import Budget

SHIFT = """template <class T, int STEP> __global__ void shift(T *x) { x[threadIdx.x] = x[threadIdx.x + STEP]; }
void run(float *x) { shift<float, 64><<<1, 64>>>(x); shift<float, 128><<<1, 64>>>(x); }
"""
FLIP = "__shared__ float s[64]; s[threadIdx.x] = 1; float v = s[63 - threadIdx.x];"


def check_cuda(source, *flags):
    return check_source(source, *flags, name="kernel.cu")


@pytest.mark.parametrize("where", ["flag", "directive"])
def test_a_named_instance_replaces_the_others(where):
    words = ["--instance", "shift<int, 1>", "--local-size", "64"]
    assert check_cuda(SHIFT).verdicts == ["proved"]
    report = check_cuda(SHIFT, *words) if where == "flag" else check_cuda(f"// lanelint: {shlex.join(words)}\n{SHIFT}")
    (finding,) = report.findings
    assert finding["level"] == "error"
    assert lanelint(*shlex.split(finding["witness"]["command"])[1:], "--output-format", "json").rules == ["global-race"]


@pytest.mark.parametrize("instance", ["shift<float,128>", "shift<float>"])
def test_a_named_instance_keeps_the_launches_that_begin_like_it(instance):
    (kernel,) = check_cuda(SHIFT, "--instance", instance).kernels
    assert any(each.startswith("the block size is 64, as the host code") for each in kernel["assumptions"])


@pytest.mark.parametrize("instance", ["2", "shfit<float, 64>"])
def test_an_instance_that_no_kernel_has_is_an_error(instance):
    Path("a.cu").write_text(SHIFT)
    done = lanelint("check", "a.cu", "--instance", instance)
    assert (done.status, f"no kernel has the instance `{instance}`" in done.err) == (2, True)


def test_an_instance_that_is_no_name_with_arguments_is_refused():
    Path("a.cu").write_text(SHIFT)
    done = lanelint("check", "a.cu", "--instance", "shift<int>; void f() {}")
    assert (done.status, "expected a number, or a kernel" in done.err) == (2, True)


def test_an_instance_past_the_budget_is_named_and_can_be_checked_alone(monkeypatch):
    monkeypatch.setattr(jobs, "BUDGET", Budget(instance_statements=0))
    source = SHIFT.replace("float, 64", "float, 1")
    assert check_cuda(source).kernels[0]["reason"].startswith("instance 0 was left out")
    assert check_cuda(source, "--instance", "0").rules == ["global-race"]


def test_overloads_of_a_template_are_told_apart():
    report = check_cuda(f"""template <class T> __global__ void k(T *x) {{ x[threadIdx.x] = 1; }}
        template <class T> __global__ void k(T *x, int n) {{ {FLIP} x[threadIdx.x] = v; }}
        void run(float *x) {{ k<float><<<1, 64>>>(x); k<float><<<1, 64>>>(x, 1); }}""")
    assert report.verdicts == ["proved", "faulty"]


def test_a_missing_function_in_a_template_costs_only_its_statement():
    report = check_cuda(f"""template <class T> __global__ void k(T *x) {{ {FLIP} x[threadIdx.x] = clamped<T>(v); }}
        void run(float *x) {{ k<float><<<1, 64>>>(x); }}""")
    assert report.rules == ["local-race"]


def test_a_class_that_nothing_names_is_opaque():
    source = "template <class Sink> __global__ void k(Sink sink) {{ {} sink.put(threadIdx.x, v); }}"
    assert check_cuda(source.format(FLIP)).rules == ["local-race"]
    assert check_cuda(source.format("float v = 1;")).verdicts != ["proved"]


@pytest.mark.parametrize(
    ("head", "body", "instance"),
    [
        ("class T", "T x) { x[threadIdx.x] = 1;", "k<float *>"),
        ("class T", "T *x) { x[threadIdx.x].y = 1;", "k<float4>"),
        ("class T", 'T *x) { static_assert(__is_same(T, half), ""); x[threadIdx.x] = 1.f;', "k<half>"),
        ("int N", "int *x) { static_assert(N % 64 == 0); x[threadIdx.x] = N;", "k<64>"),
        ("int Threads", "int *x) { int r[Threads]; r[0] = 1; x[threadIdx.x] = r[0];", "k<4>"),
    ],
)
def test_a_template_argument_is_chosen_by_its_use(head, body, instance):
    (kernel,) = check_cuda(f"template <{head}> __global__ void k({body} }}").kernels
    assert f"the instance is {instance}" in kernel["assumptions"]


def test_a_headers_template_is_checked_only_in_the_instances_that_a_file_gives_it():
    Path("all.cuh").write_text(
        """template <class T> __global__ void used(T *x) { x[threadIdx.x] = 1; }
        template <class T> __global__ void unused(T *x) { x[threadIdx.x] = 1; }
        template <class T> void start(T *x) { unused<T><<<1, 64>>>(x); }"""
    )
    Path("a.cu").write_text('#include "all.cuh"\nvoid run(float *x) { used<<<1, 64>>>(x); }')
    assert [each["name"] for each in check("a.cu").kernels] == ["used"]
    assert [each["name"] for each in check("all.cuh").kernels] == ["used", "unused"]


def test_a_stride_that_the_host_computes_follows_the_others():
    source = """__global__ void k(float *out, int w, int h, int n, size_t pitch, size_t plane) {
            int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
            if (x < w && y < h) for (int i = 0; i < n; i++) out[i * plane + y * pitch + x] = x;
        }
        void run(float *out, int w, int h, int n, size_t pitch, dim3 grid) {
            k<<<grid, dim3(32, 8)>>>(out, w, h, n, pitch, pitch * h);
        }"""
    (kernel,) = check_cuda(source).kernels
    assert kernel["verdict"] != "faulty"
    assert "plane == pitch * h, as the host code ensures" in kernel["assumptions"]


def test_a_helper_that_no_kernel_calls_is_checked():
    helper = f"__device__ float flip() {{ {FLIP} return v; }}"
    (finding,) = check_cuda(helper).findings
    assert lanelint(*shlex.split(finding["witness"]["command"])[1:], "--output-format", "json").rules == ["local-race"]
    assert check_cuda(helper.replace("float v", "__syncthreads(); float v")).verdicts == ["proved"]
    called = check_cuda(f"{helper}\n__global__ void k(float *x) {{ x[threadIdx.x] = flip(); }}")
    assert [each["name"] for each in called.kernels] == ["k"]


@pytest.mark.parametrize(
    "helper",
    [
        "__device__ void put(int at) { __shared__ int s[64]; s[at] = threadIdx.x; __syncthreads(); }",
        "__device__ void put(int &own) { __syncthreads(); own = threadIdx.x; }",
        "__device__ void wait(float v) { if (v > 0) __syncthreads(); }",
        "__device__ void wait(const float &v) { if (v > 0) __syncthreads(); }",
    ],
)
def test_a_helper_is_not_blamed_for_arguments_that_may_differ_between_threads(helper):
    assert check_cuda(helper).verdicts == ["tested"]


@pytest.mark.parametrize("qualifier", ["__device__", "__global__"])
def test_code_with_a_barrier_is_run_by_several_threads_although_it_asks_for_no_id(qualifier):
    source = f"{qualifier} void total() {{ __shared__ int s; s = 0; __syncthreads(); s += 1; }}"
    assert check_cuda(source).rules == ["lost-update"]


def test_a_functor_with_no_body_and_no_state_gives_an_unknown_value():
    report = check_cuda("""struct Op { __device__ float operator()(float a, float b); };
        __global__ void k(float *x) { Op op; x[threadIdx.x] = op(x[threadIdx.x], 1); }""")
    assert report.verdicts == ["proved"]


STAGES = """template <int Stages> __global__ void k(float *x) {
    __shared__ float tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    if constexpr (Stages > 1) { __syncwarp(); } else { __syncthreads(); }
    x[threadIdx.x] = tile[63 - threadIdx.x];
}
void run(float *x) { k<2><<<1, 64>>>(x); k<0><<<1, 64>>>(x); k<1><<<1, 64>>>(x); }"""


def test_an_instance_with_barriers_of_its_own_is_checked_past_the_budget(monkeypatch):
    tight = Budget(instance_statements=3, proved_instance_steps=0, file_steps=0)
    monkeypatch.setattr(jobs, "BUDGET", tight)
    assert check_source(STAGES, name="kernel.cu").rules == ["barrier-scope"]


def test_a_guess_that_compiles_other_barriers_excuses_nothing():
    source = """template <int THREADS> __global__ void k(float *x) {
        __shared__ float tile[THREADS];
        tile[threadIdx.x] = x[threadIdx.x];
        if constexpr (THREADS == 128) __syncwarp(); else __syncthreads();
        x[threadIdx.x] = tile[THREADS - 1 - threadIdx.x];
    }"""
    assert check_source(source, name="kernel.cu").rules == ["barrier-scope"]


def test_a_kernel_is_not_skipped_for_one_instance_that_cannot_run():
    source = """template <int N> __global__ void k(float *x) { if (N > 1) __trap(); x[threadIdx.x] = N; }
        void run(float *x) { k<1><<<1, 64>>>(x); k<2><<<1, 64>>>(x); }"""
    (kernel,) = check_source(source, name="kernel.cu").kernels
    assert (kernel["verdict"], kernel["reason"].startswith("an instance was left out")) == ("tested", True)


@pytest.mark.parametrize("use", ["if (AXIS == 2) tile[at] = 1;", "int sizes[3] = {1, 2, 3}; tile[at] = sizes[AXIS];"])
def test_a_number_that_only_picks_a_case_is_guessed_to_pick_one(use):
    source = f"""template <int AXIS> __global__ void k(float *x) {{
        __shared__ float tile[64];
        int at = threadIdx.x;
        {use}
        x[at] = tile[63 - at];
    }}"""
    assert check_cuda(source, "--local-size", "64").rules == ["local-race"]


def test_instances_past_the_budget_are_not_lowered(monkeypatch):
    lowered, lower = [], Instances._take
    monkeypatch.setattr(Instances, "_take", lambda self, jobs: (lowered.append(jobs), lower(self, jobs)))
    monkeypatch.setattr(jobs, "BUDGET", Budget(instance_statements=0))
    (kernel,) = check_cuda(SHIFT).kernels
    assert (len(lowered), kernel["verdict"]) == (1, "tested")


def test_a_member_of_a_dependent_base_needs_no_qualifier():
    source = """template <class T> struct Base { __device__ int twice(T a) { return 2 * a; } };
        template <class T> struct Table : Base<T> { __device__ int place(T a) { return twice(a); } };
        __global__ void k(int *x) { x[Table<int>().place(threadIdx.x)] = 1; }"""
    assert check_cuda(source).verdicts == ["proved"]
