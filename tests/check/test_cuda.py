"""CUDA and HIP files, from source to verdict."""

import shlex
from pathlib import Path

import pytest
from support.cases import CUDA_CASES, differences, for_each
from support.linting import check, lanelint


@for_each(CUDA_CASES)
def test_a_case_gets_what_its_comments_mark(case):
    assert differences(case) == []


@pytest.mark.parametrize("name", ["masks.cu", "block_reduce.cu"])
def test_the_reproduce_command_shows_the_same_rule(name):
    path = next(case.path for case in CUDA_CASES if case.path.name == name)
    findings = check(path).findings
    assert findings
    for finding in findings:
        assert (
            finding["rule"]
            in lanelint(*shlex.split(finding["witness"]["command"])[1:], "--output-format", "json").rules
        )


def check_cuda(source, *flags, name="kernel.cu"):
    Path(name).write_text(source, encoding="utf-8")
    return check(name, *flags)


def verdicts_beside_a_sound_kernel(before, inside):
    sound = "__global__ void sound(int *out) { out[threadIdx.x] = 1; }"
    return check_cuda(f"{before}\n__global__ void damaged(int *out) {{ {inside} }}\n{sound}").verdicts


@pytest.mark.parametrize(
    ("before", "inside"),
    [
        ("__device__ void elsewhere(int *);", "elsewhere(out);"),
        ("", "undeclared(out);"),
        ("", "__unknown_intrinsic();"),
        ("", 'asm volatile("multimem.st.b32 [%0], 1;" :: "l"(out));'),
    ],
)
def test_a_kernel_that_is_not_understood_is_skipped(before, inside):
    assert verdicts_beside_a_sound_kernel(before, inside) == ["skipped", "proved"]


@pytest.mark.parametrize(
    ("before", "inside"),
    [
        ("__device__ Missing helper(int *p) { return p[0]; }", "helper(out);"),
        ("typedef Missing value_t;\n#define VALUE value_t", "VALUE v = 1; out[threadIdx.x] = v;"),
        ("struct Box { Missing inner; int at; };", "Box box; out[threadIdx.x] = box.at;"),
        ("", "WAIT_FOR_ALL; out[threadIdx.x] = 1;"),
    ],
)
def test_a_kernel_with_a_stand_in_for_a_class_or_statement_is_never_proved(before, inside):
    assert verdicts_beside_a_sound_kernel(before, inside) == ["tested", "proved"]


def test_a_kernel_with_an_unknown_type_in_its_signature_is_listed():
    (kernel,) = check_cuda("__global__ void lost(other::Half *out) { out[0] = 1; }").kernels
    assert (kernel["name"], kernel["verdict"]) == ("lost", "skipped")


def test_functions_are_called_through_constant_pointers_and_results_are_unpacked():
    source = """struct Pair { int at, value; };
        __device__ int halve(int i) { return i / 2; }
        __device__ int keep(int i) { return i; }
        template <int (*First)(int)> __device__ Pair place(int (*second)(int))
            { return {second(First(threadIdx.x)), 1}; }
        __global__ void a(int *x) { auto [at, value] = place<keep>(keep); x[at] += value; }
        __global__ void b(int *x) { auto [at, value] = place<keep>(&halve); x[at] += value; }
        __global__ void c(int *x) { auto [at, value] = place<halve>(keep); x[at] += value; }"""
    assert check_cuda(source).verdicts == ["proved", "faulty", "faulty"]


ROTATE = """template <class T, int N> __global__ void rotate(T *out) {
    __shared__ T tile[N];
    tile[threadIdx.x] = threadIdx.x;
    if (N > 64) __syncthreads();
    out[threadIdx.x] = tile[(threadIdx.x + 1) % N];
}
"""


def test_each_launch_gives_an_instance_and_a_fault_is_reported_once():
    launches = "rotate<int, 128><<<1, 128>>>(0); rotate<int, 64><<<1, 64>>>(0); rotate<float, 64><<<1, 64>>>(0);"
    report = check_cuda(f"{ROTATE}void run() {{ {launches} }}")
    assert (report.verdicts, report.rules) == (["faulty"], ["local-race"])
    command = report.findings[0]["witness"]["command"]
    assert "--instance 1" in command or "--instance 2" in command


def test_a_hip_launch_is_read_through_local_variables():
    host = "void run() { int n = 128; dim3 block(n); hipLaunchKernelGGL((rotate<int, 128>), 1, block, 0, 0, 0); }"
    (kernel,) = check_cuda(ROTATE + host, name="kernel.hip").kernels
    assert kernel["verdict"] == "proved"
    assert "the block size is 128, as the host code launches it at kernel.hip:7" in kernel["assumptions"]


def test_chosen_template_arguments_are_stated():
    (kernel,) = check_cuda("template <class T> __global__ void halve(T *out) { out[threadIdx.x] %= 2; }").kernels
    assert "the instance is halve<int>" in kernel["assumptions"]


EARLY = """__global__ void early(int *out, int n) {
    if (threadIdx.x >= n) return;
    __syncthreads();
    out[threadIdx.x] = 1;
}"""


def test_an_early_return_is_a_note_unless_strict():
    flags = "--local-size", "64", "--num-groups", "1", "--arg", "n=40", "--notes"
    assert [(each["rule"], each["level"]) for each in check_cuda(EARLY, *flags).findings] == [
        ("divergent-barrier", "note")
    ]
    assert check_cuda(EARLY, *flags, "--strict").verdicts == ["faulty"]


def test_an_assumption_may_speak_of_the_block():
    flags = "--local-size", "64", "--num-groups", "1", "--strict"
    assert check_cuda(EARLY, *flags).verdicts == ["faulty"]
    assert check_cuda(EARLY, *flags, "--assume", "n >= (int)blockDim.x").verdicts == ["proved"]


def test_standard_headers_do_not_clash_with_the_built_in_declarations():
    report = check_cuda(
        "#include <array>\n#include <vector>\n#include <cstdint>\n"
        "__global__ void k(float *x) { std::array<float, 2> a{1.f, 2.f}; x[threadIdx.x] = a[0] + a[1]; }"
    )
    assert [each["verdict"] for each in report.kernels] == ["proved"]


@pytest.mark.parametrize(("partner", "rules"), [(16, ["barrier-scope"]), (8, [])])
def test_a_partial_mask_orders_only_its_lanes(partner, rules):
    report = check_cuda(
        "__global__ void k(float *x) { __shared__ float s[64]; s[threadIdx.x] = 1;\n"
        f"__syncwarp(0xffffu << (threadIdx.x & 16)); x[threadIdx.x] = s[threadIdx.x ^ {partner}]; }}",
        "--local-size=64",
    )
    assert list(report.rules) == rules
    assert report.verdicts == ["faulty" if rules else "proved"]


@pytest.mark.parametrize(("resetter", "is_faulty"), [("ticket == gridDim.x - 1", False), ("ticket == 0", True)])
def test_only_the_last_block_may_reset_the_ticket_counter(resetter, is_faulty):
    report = check_cuda(
        "__device__ unsigned count;\n"
        "__global__ void k(float *part) { if (threadIdx.x) return; part[blockIdx.x] = 1; __threadfence();\n"
        f"unsigned ticket = atomicInc(&count, gridDim.x); if ({resetter}) {{ __threadfence(); count = 0; }} }}",
        "--num-groups=4",
    )
    assert bool(report.findings) == is_faulty


@pytest.mark.parametrize(("change", "is_read"), [("show(n);", True), ("grow(n);", False), ("std::cin >> n;", False)])
def test_a_size_that_may_be_changed_through_a_reference_is_not_read(change, is_read):
    report = check_cuda(
        "__global__ void k(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 1; }\n"
        "void show(int n) {\n}\nvoid grow(int &n) { n = 8;\n}\n"
        f"void run(float *x) {{ int n = 2; {change} k<<<n, 64>>>(x); }}"
    )
    assert any(each.startswith("the number of blocks is 2, as") for each in report.kernels[0]["assumptions"]) == is_read


def test_guessed_arguments_neither_divide_by_zero_nor_make_strides_overlap():
    report = check_cuda("""
        __global__ void rotate(float *q, int heads, int width, long token_stride, long head_stride) {
            for (int i = threadIdx.x; i < heads * width / 2; i += blockDim.x) {
                float *head = q + blockIdx.x * token_stride + i / (width / 2) * head_stride;
                int j = i % (width / 2);
                float a = head[j], b = head[j + width / 2];
                head[j] = a - b;
                head[j + width / 2] = a + b;
            }
        }""")
    assert not report.findings
    assert report.kernels[0]["verdict"] in ("proved", "tested")


@pytest.mark.parametrize(
    "text",
    [
        "again: st.shared.u32 [%0], %0;",
        "/* wait */ tensormap.cp_fenceproxy.global [%0], [%0], 128;",
        "discard.global.L2 [%0], 128;",
        "unheard.of %0;",
        "vote.sync.uni.pred _, %0, 1;",
        "s_store_dword %0, s0, 0",
        "scratch_store_dword off, %0, s0",
        "s_mov_b64 exec, 1",
        "s_and_saveexec_b64 vcc, vcc",
        "v_cmpx_eq_u32 vcc, 0, %0",
    ],
)
def test_assembly_that_may_touch_memory_or_synchronise_is_never_proved(text):
    report = check_cuda(f'__global__ void k(int *x) {{ asm volatile("{text}" :: "r"(threadIdx.x)); }}')
    assert report.verdicts == ["skipped"]


@pytest.mark.parametrize(
    "text", ["bfind.u32 %0, %1;", "brev.b32 %0, %1;", "vabsdiff4.u32.u32.u32 %0, %1, %1, %1;", "v_bfrev_b32 %0, %1"]
)
def test_assembly_that_only_computes_leaves_a_proof(text):
    body = f'int v; asm("{text}" : "=r"(v) : "r"(threadIdx.x)); x[threadIdx.x] = v;'
    assert check_cuda(f"__global__ void k(int *x) {{ {body} }}").verdicts == ["proved"]


@pytest.mark.parametrize(("subtrahend", "is_proved"), [("threadIdx.x", True), ("2 * threadIdx.x", False)])
def test_a_difference_in_assembly_keeps_its_value(subtrahend, is_proved):
    body = f'int v; asm("sub.s32 %0, %1, %2;" : "=r"(v) : "r"(2 * threadIdx.x), "r"({subtrahend})); s[v] = threadIdx.x;'
    report = check_cuda(f"__global__ void k() {{ __shared__ int s[1024]; {body} }}")
    assert (report.verdicts == ["proved"], bool(report.findings)) == (is_proved, not is_proved)


def test_an_amd_instruction_may_change_its_second_operand():
    body = 'int a = 0, b = threadIdx.x; asm("v_swap_b32 %0, %1" : "+v"(a), "+v"(b)); x[b] = threadIdx.x;'
    assert check_cuda(f"__global__ void k(int *x) {{ {body} }}").verdicts == ["tested"]


@pytest.mark.parametrize(
    ("header", "type_"),
    [
        ("cupy/complex.cuh", "complex"),
        ("pycuda-complex.hpp", "pycuda::complex"),
        ("thrust/complex.h", "thrust::complex"),
    ],
)
def test_complex_numbers_are_read_and_written_whole(header, type_):
    source = f"""#include <{header}>
        __global__ void turn({type_}<float> *z) {{
            z[threadIdx.x] *= exp(conj(z[%s]) / 2.0f) + abs(z[threadIdx.x]);
        }}"""
    assert check_cuda(source % "threadIdx.x").verdicts == ["proved"]
    assert check_cuda(source % "threadIdx.x + 1").verdicts == ["faulty"]


def test_of_the_two_fences_of_a_handshake_the_narrow_one_is_blamed():
    (finding,) = check_cuda("""__global__ void k(int *sums, int *flags) {
        int b = blockIdx.x, before = 0;
        if (threadIdx.x) return;
        if (b) { while (!atomicAdd(flags + b - 1, 0)) {} __threadfence(); before = sums[b - 1]; }
        sums[b] = before + 1;
        __threadfence_block();
        atomicExch(flags + b, 1);
    }""").findings
    assert "must be __threadfence()" in str(finding)
