"""What a file leaves undefined is inferred from its uses, and kernels are found wherever they are written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support.linting import check, check_source, lanelint

from lanelint.config.builds import Builds
from lanelint.frontend.preprocessor.tokens import tokenize
from lanelint.frontend.source.embedded import has_kernels
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.stubs.types import inferred_type
from lanelint.frontend.stubs.usage import Role, Usage

CASES = Path(__file__).parents[1] / "cases" / "inference"
FLIP = """kernel void flip(global float *v) {
    local float keep[64];
    keep[get_local_id(0)] = v[get_global_id(0)];
    %s
    v[get_global_id(0)] = keep[63 - get_local_id(0)];
}
"""
FLIP_TO_END = FLIP.replace("63", "END")
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
CUDA_FLIP = """void flip(float *v) {
    __shared__ float keep[64];
    keep[threadIdx.x] = v[threadIdx.x];
    %s
    v[threadIdx.x] = keep[63 - threadIdx.x];
}
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def assumed(report):
    return " ".join(each for kernel in report.kernels for each in kernel["assumptions"])


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda each: each.stem)
def test_a_case_has_a_race_where_it_is_marked_and_nowhere_else(case):
    shutil.copytree(case, ".", dirs_exist_ok=True) if case.is_dir() else shutil.copy(case, ".")
    lines = (enumerate(each.read_text().split("\n"), 1) for each in Path().rglob("*.*") if each.is_file())
    marked = [number for each in lines for number, line in each if "expect: race" in line]
    report = check()
    assert report.verdicts in ([["faulty"]] if marked else [["proved"], ["tested"]])
    assert len(report.findings) == len(marked)
    for finding, line in zip(report.findings, marked, strict=True):
        assert line in [each["line"] for each in (finding, *finding["related"])]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("T a = 0; p = p + a;", "int"),
        ("T a = 0; p += 2 * a;", "int"),
        ("T a, b; p[n * (b + 1)] = 0;", "int"),
        ("T a = 0; n = a >> 1;", "int"),
        ("T a = get_global_id(0);", "int"),
        ("T a = 0; if (n < a) return;", "int"),
        ("typedef T U; U a = 0; p[a] = 0;", "int"),
        ("struct S { T step[2]; } s; p[s.step[1] * n] = 0;", "int"),
        ("T *a = 0; p[*a] = 0;", "int"),
        ("T a = 0; p[(int)a] = 0;", "float"),
        ("T a = 0; p[(int)(a * n)] = 0;", "float"),
        ("T a = 0; p[0] = p[1] + a;", "float"),
        ("T a = 0; *p = *p + a;", "float"),
        ("T a = 0; n = a * 0.5f; if (n < a) return;", "float"),
        ("T a = 0; n = a; p[0] = sqrt(a);", "float"),
        ("T a = (T)(1, 2); p[0] = a.y;", "float2"),
        ("T a; p[0] = a.s5;", "float8"),
        ("T a; p[a.at] = a.weight;", "struct { int at; float weight; }"),
    ],
)
def test_a_type_comes_from_the_operations_on_it(body, expected):
    words = [each.text for each in tokenize("", f"void f(float *p, int n) {{ {body} }}")]
    assert inferred_type("T", Usage(words, [1] * len(words)), Role.TYPE, is_cuda=False) == expected


@pytest.mark.parametrize(
    ("guard", "premise"),
    [
        ("#if N != 8 && N != 4\n#error N\n#endif", "`N` is 4"),
        ("#define HALF (N / 2)\n#if HALF < 100\n#error N\n#endif", "`N` is 256"),
        ("#if N == 0\n#error N\n#endif\n#if N > 8\n#error N\n#endif", "`N` is 8"),
        ("#ifndef N\n#error N\n#endif\n#if N % 64 != 0\n#error N\n#endif", "`N` is 64"),
        ("#if !defined(A) || !defined(N)\n#error both\n#endif", "`N` is defined"),
    ],
)
def test_a_macro_is_solved_from_its_guards(guard, premise):
    report = check_source(f"{guard}\n{FLIP % BARRIER}")
    assert report.verdicts == ["proved"]
    assert premise in assumed(report)
    assert "no definition of" not in assumed(report)


def test_a_guard_that_only_asks_for_a_definition_leaves_the_meaning_to_the_uses():
    guards = "".join(f"#ifndef {each}\n#error {each}\n#endif\n" for each in ("VALUE", "SIDE"))
    report = check_source(
        guards + (FLIP % BARRIER).replace("float", "VALUE").replace("63", "SIDE - 1").replace("64", "SIDE")
    )
    assert report.verdicts == ["proved"]
    assert all(each in assumed(report) for each in ("`VALUE` is `float`", "`SIDE` is 256"))


def test_a_guard_that_the_stated_macros_reach_still_stops_the_file():
    (kernel,) = check_source(f"#if N != 2\n#error bad N\n#endif\n{FLIP % ''}", "-D", "N=3").kernels
    assert (kernel["verdict"], "#error bad N" in kernel["reason"]) == ("skipped", True)


def test_a_race_under_a_solved_macro_names_it_and_can_be_replayed():
    guard = "#if N != 2\n#error bad N\n#endif\n"
    assert check_source(guard + FLIP % "").findings[0]["level"] == "error"
    (finding,) = check_source(guard + FLIP % "if (N < 2) return;").findings
    assert (finding["level"], "N=2" in finding["message"]) == ("warning", True)
    assert lanelint(*shlex.split(finding["witness"]["command"])[1:], "--output-format", "json").rules == ["local-race"]


def test_cuda_has_its_guards_and_static_assertions_met():
    body = '\n#if MODE != 3\n#error MODE\n#endif\nstatic_assert(STEP % 512 == 0, "whole tiles"); __syncthreads();'
    report = check_source(f"__global__ {CUDA_FLIP % body}", name="kernel.cu")
    assert report.verdicts == ["proved"]
    assert all(each in assumed(report) for each in ("`MODE` is 3", "`STEP` is 512"))


def test_a_macro_that_is_pasted_into_other_names_makes_them_exist():
    report = check_source("""#define JOIN2(a, b) a##b
        #define JOIN(a, b) JOIN2(a, b)
        kernel void copy(global DATA *to, global const DATA *from) {
            JOIN(DATA, WIDTH) some = JOIN(vload, WIDTH)(get_global_id(0), from);
            JOIN(vstore, WIDTH)(some, get_global_id(0), to);
        }""")
    assert report.verdicts == ["proved"]
    assert all(each in assumed(report) for each in ("`DATA` is `float`", "`WIDTH` is `4`"))


@pytest.mark.parametrize(("place", "verdict"), [("at", "proved"), ("(int2)(0, 0)", "faulty")])
def test_a_macro_that_is_called_as_the_image_built_ins_are_is_one(place, verdict):
    report = check_source(f"""kernel void copy(read_only image2d_t from, write_only image2d_t to) {{
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        PUT(to, {place}, GET(from, at));
    }}""")
    assert (report.verdicts, "`GET` stands for `read_imagef`" in assumed(report)) == ([verdict], True)


def test_an_assertion_that_is_compiled_out_need_not_be_opencl():
    source = f"#define assert(test)\n{FLIP % f'assert(std::isfinite(float(v[0]))); {BARRIER}'}"
    assert check_source(source).verdicts == ["proved"]


def test_a_branch_that_defines_what_the_kernel_calls_is_switched_on():
    write("steps.h", f"#ifdef WAITS\nvoid step_over(int n) {{ {BARRIER} }}\n#endif\n")
    report = check_source(f'#include "steps.h"\n{FLIP % "step_over(1);"}')
    assert (report.verdicts, "`WAITS` is defined" in assumed(report)) == (["proved"], True)


def test_a_function_with_other_arguments_is_not_the_one_that_is_called():
    write("a.cl", "void meet(int a, int b) {}\n")
    write("b.cl", f"void meet(int a) {{ {BARRIER} }}\n")
    assert check_source(FLIP % "meet(1);").verdicts == ["proved"]


def test_a_function_whose_parameters_have_conditionals_may_take_any_number():
    write("a.cl", f"void meet(int a\n#ifdef WIDE\n, int b\n#endif\n) {{ {BARRIER} }}\n")
    assert check_source(FLIP % "meet(1);").verdicts == ["proved"]


@pytest.mark.parametrize(("waits", "verdict"), [(True, "proved"), (False, "faulty")])
@pytest.mark.parametrize("suffix", ["cl", "cu"])
def test_a_body_is_sought_in_the_other_device_files(suffix, waits, verdict):
    mark, wait = ("", BARRIER) if suffix == "cl" else ("__device__ ", "__syncthreads();")
    flip = FLIP if suffix == "cl" else f"__global__ {CUDA_FLIP}"
    write(f"other.{suffix}", f"{mark}void meet(int n) {{ {wait * waits} }}\n{(flip % '').replace('flip', 'other')}")
    report = check_source(f"{mark}void meet(int n);\n{flip % 'meet(1);'}", name=f"kernel.{suffix}")
    assert (report.verdicts, f"`meet` is the one in other.{suffix}" in assumed(report)) == ([verdict], True)


@pytest.mark.parametrize("suffix", ["cl", "cu"])
def test_a_header_is_read_after_what_its_includer_defines(suffix):
    flip = FLIP if suffix == "cl" else f"__global__ {CUDA_FLIP}"
    wait = BARRIER if suffix == "cl" else "__syncthreads();"
    write(f"all.{suffix}", f'#ifndef OFF\n#define MEET() {wait}\n#include "flip.{suffix}h"\n#endif\n')
    report = check_source(flip % "MEET();", name=f"flip.{suffix}h")
    assert report.verdicts == ["proved"]


@pytest.mark.parametrize("switch", ["PROJECT_USE_CUDA", "_CUDA_ENABLED"])
def test_a_switch_for_the_language_is_on(switch):
    write("types.h", f"#if {switch}\ntypedef float *Buffer;\n#else\ntypedef void *Buffer;\n#endif\n")
    source = '#include "types.h"\n#if HAVE_CUDA == 1\n__global__ void k(Buffer b) { b[0] = threadIdx.x; }\n#endif\n'
    assert [each["level"] for each in check_source(source, name="kernel.cu").findings] == ["error"]


@pytest.mark.parametrize(("index", "verdict"), [("threadIdx.x", "tested"), ("0", "faulty")])
def test_a_missing_librarys_type_may_stand_in_a_signature(index, verdict):
    source = f"""#include <library/views.h>
        using namespace other;
        __global__ void k(library::View<float, 2> view, library::index_t n) {{
            view.data[{index} + (n & 0)] = threadIdx.x;
        }}"""
    assert check_source(source, name="kernel.cu").verdicts == [verdict]


@pytest.mark.parametrize(
    ("header", "name"),
    [("kernel void NAMED(flip, real)", "flip_real"), ("ENTRY(flip)", "flip"), ("EXPORTED void flip", "flip")],
)
def test_a_macro_may_mark_or_name_a_kernel(header, name):
    (kernel,) = check_source((FLIP % "").replace("kernel void flip", header)).kernels
    assert (kernel["name"], kernel["verdict"]) == (name, "faulty")


def test_a_launch_tells_a_kernels_mark_from_a_helpers():
    source = f"AAA void meet() {{ __syncthreads(); }}\nBBB {CUDA_FLIP % 'meet();'}"
    source += "void run(float *v) { flip<<<1, 64>>>(v); }"
    assert [(each["name"], each["verdict"]) for each in check_source(source, name="a.cu").kernels] == [
        ("flip", "proved")
    ]


def literals(text, separator=""):
    return "".join(f'    "{line}\\n"{separator}\n' for line in text.splitlines())


@pytest.mark.parametrize(
    "host",
    [
        f"const char *lines[] = {{\n{literals(FLIP, ',')}}};",
        f'const char *a = "#define SIDE 64\\n#define END 63\\n";\nconst char *b =\n{literals(FLIP_TO_END)};',
        'const char *a = "' + FLIP.replace("\n", " // a remark \\n\\\n") + '";',
        f"#define TEXT2(a) #a\n#define TEXT(a) TEXT2(a)\nconst char *a = TEXT(\\n#define END 63\\n {FLIP_TO_END});",
        f"const char *a = FROM_A_HEADER({FLIP});",
        f"const char *a =\n{literals('__global__ ' + CUDA_FLIP)};",
    ],
    ids=["array", "macros", "continued", "stringified", "unknown macro", "cuda"],
)
def test_a_kernel_in_a_string_is_checked_in_place(host):
    write("host.cpp", host % "")
    (finding,) = check().findings
    lines = (host % "").split("\n")
    assert all("keep[" in lines[each["line"] - 1][each["column"] - 1 :] for each in (finding, *finding["related"]))
    write("host.cpp", host % ("__syncthreads();" if "__global__" in host else BARRIER))
    assert check().verdicts == ["proved"]


def test_strings_that_define_one_name_are_programs_of_their_own():
    programs = (literals(f"void meet() {{ {each} }}\n{FLIP % 'meet();'}") for each in ("", BARRIER))
    write("host.c", "".join(f"const char *source{at} =\n{each};\n" for at, each in enumerate(programs)))
    assert check().verdicts == ["faulty", "proved"]


def test_a_fix_never_breaks_a_string_literal():
    write("host.c", f"const char *source =\n{literals(FLIP % '')};\n")
    lanelint("check", "--fix", "--unsafe-fixes", "--no-cache", "host.c")
    assert all(re.fullmatch(r'\s*".*"', each) for each in Path("host.c").read_text().splitlines()[1:-1])


@pytest.mark.parametrize(
    "text",
    [
        f"/* {FLIP} */",
        f'/* R"({FLIP})" */',
        "".join(f"// {each}\n" for each in literals(FLIP).splitlines()),
        'source += "kernel void k(global int *x) {"; source += body; source += "}";',
        'puts("the kernel void of (any) { meaning");',
        "GLOBAL void set_up(int n) { count = n; }",
    ],
)
def test_what_only_looks_like_a_kernel_is_none(text):
    assert not has_kernels(text)


@pytest.mark.parametrize(
    ("entry", "defines", "folders", "forced"),
    [
        ({"command": "nvcc -DA=1,B=2 --define-macro C=3 -UB -I inc,more"}, ("A=1", "C=3"), ("inc", "more"), ()),
        (
            {"command": "clang++ '-DPAIR=1,2' -Iinc -include first.h -include absent.h"},
            ("PAIR=1,2",),
            ("inc",),
            ("inc/first.h",),
        ),
        ({"command": "nvcc '-DMAX(a,b)=f(a,b)' -Xcompiler -DHOST"}, ("MAX(a,b)=f(a,b)",), (), ()),
        ({"arguments": ["hipcc", "@outer.rsp", "@absent.rsp"]}, ("OUTER", "INNER=a b"), (), ()),
        (
            {"directory": "/elsewhere/build", "file": "../src/k.cu", "command": "nvcc -I/elsewhere/inc -I/usr/include"},
            (),
            ("inc",),
            (),
        ),
        (
            {
                "directory": "C:\\My Work\\build",
                "file": "c:\\My Work\\src\\k.cu",
                "command": 'cl /DA=1 /I..\\inc -I"C:\\My Work\\more"',
            },
            ("A=1",),
            ("inc", "more"),
            (),
        ),
    ],
)
def test_a_build_command_is_read_as_its_compiler_would(entry, defines, folders, forced):
    write("src/k.cu", "")
    write("inc/first.h", "")
    write("outer.rsp", "-DOUTER\n@inner.rsp @outer.rsp")
    write("inner.rsp", '-D "INNER=a b"')
    write("compile_commands.json", json.dumps([{"directory": ".", "file": "src/k.cu"} | entry]))
    assert Builds().source_options("src/k.cu", SourceOptions())[:3] == (defines, folders, forced)


def test_a_size_that_the_host_passes_takes_the_value_of_its_constant():
    Path("host.cpp").write_text('const int SLOTS = 96;\nauto options = describe("SLOTS", SLOTS);\n')
    source = "kernel void k(global int *x) { local int s[SLOTS]; s[get_local_id(0)] = 1; }"
    assert "`SLOTS` is 96" in assumed(check_source(source))
