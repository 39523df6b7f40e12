"""Reading AMD assembly: its forms, its errors and its limits, and what a real compiler emits."""

import shutil
import subprocess
from pathlib import Path

import pytest
import waitcnt_mutants as compiler
from hypothesis import given
from hypothesis import strategies as st
from support.cases import FOLDER, HARDWARE_FOLDER
from support.linting import check, lanelint
from support.properties import seeded

from lanelint.frontend.listings.expressions import evaluate

needs_llvm = pytest.mark.skipif(
    not shutil.which("llvm-mc-19") or not shutil.which(compiler.CLANG), reason="needs LLVM 19"
)
FRAGMENT = "\tv_mov_b32 v0, 352 ; café\n\tds_gws_barrier v0 gds\n\ts_waitcnt 0\n"
LAUNCH = "--local-size", 256, "--num-groups", 88


def check_assembly(text, *flags):
    Path("k.s").write_bytes(text if isinstance(text, bytes) else text.encode())
    return check("k.s", *flags)


@pytest.mark.parametrize(
    "data",
    [
        FRAGMENT.encode(),
        FRAGMENT.encode("utf-8-sig"),
        FRAGMENT.encode("latin-1"),
        FRAGMENT.replace("\n", "\r\n").strip(),
    ],
)
def test_a_fragment_is_named_after_its_file(data):
    (finding,) = check_assembly(data, *LAUNCH).findings
    assert (finding["rule"], finding["kernel"], finding["line"], finding["column"]) == ("gws-count", "k", 2, 2)


def test_a_clean_kernel_is_only_tested():
    (kernel,) = check_assembly(FRAGMENT.replace("352", "351"), *LAUNCH).kernels
    assert (kernel["verdict"], kernel["reason"]) == ("tested", "races are not checked in assembly")


def test_a_drivers_listing():
    listing = """shader main
  asic(CI)
  type(CS)
  s_buffer_load_dword  s0, s[4:7], 0x04     // 00000000: C2000504
  s_cbranch_scc0  label_0003                // 00000004: BF840001
  s_waitcnt     lgkmcnt(0) & vmcnt(0)       // 00000008: BF8C0070
label_0003:
  v_mov_b32     v1, s0                      // 0000000C: 7E020200
  s_endpgm                                  // 00000010: BF810000
end
codeLenInByte = 20 bytes;
Scratch size 0
"""
    assert [(each["kernel"], each["line"]) for each in check_assembly(listing).findings] == [("main", 8)]


def test_labels_divide_a_file_with_no_directives():
    text = "first:\n s_branch inner\ninner:\n s_endpgm\nsecond:\n s_endpgm"
    assert [each["name"] for each in check_assembly(text).kernels] == ["first", "second"]


@pytest.mark.parametrize(
    ("middle", "reason"),
    [("s_cbranch_scc1 elsewhere\n s_waitcnt 0", "line 2 leaves the fragment"), (".long 0xbf8c0000", "line 2 runs")],
)
def test_what_is_not_followed_is_named(middle, reason):
    (kernel,) = check_assembly(f"ds_read_b32 v1, v0\n{middle}\nv_mov_b32 v2, v1").kernels
    assert kernel["verdict"] == "tested"
    assert reason in kernel["reason"]


def test_includes_symbols_and_ignores():
    Path("common.inc").write_text(".macro fetch to\n ds_read_b32 \\to, v0\n.endm\n", encoding="utf-8")
    text = '.include "common.inc"\nfetch v[N]\nv_mov_b32 v9, v1\n'
    text += "fetch v2\nv_mov_b32 v9, v2 ; lanelint: ignore[missing-waitcnt]"
    assert [each["line"] for each in check_assembly(text, "-D", "N=1").findings] == [3]
    assert check_assembly(text, "-D", "N=3").findings == []


def test_a_target_of_another_generation_is_left_aside():
    text = '.amdgcn_target "amdgcn-amd-amdhsa--gfx906"\n' + FRAGMENT
    assert [each["targets"] for each in check_assembly(text, *LAUNCH, "--target", "sm_90,gfx1030").findings] == [
        ["gfx906"]
    ]


def test_a_search_takes_only_amd_assembly():
    Path("cpu.s").write_text("movq %rax, %rbx\n", encoding="utf-8")
    Path("gpu.s").write_text(FRAGMENT, encoding="utf-8")
    assert [each["file"] for each in check().kernels] == ["gpu.s"]
    assert lanelint("replay", "gpu.s").status == 2


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("s_nop 0\nmovq %rax, %rbx", "line 2: `movq` is not an AMD instruction"),
        ("\n\nv_mov_b32 v[3:1], 0", "line 3: `[3:1]` is not a range of registers"),
        ("v_mov_b32 v[unknown], 0", "line 1: `[unknown]` is not a range"),
        ("v_mov_b32 v[0, 0", "line 1: the brackets"),
        ("s_waitcnt lgmkcnt(0)", "line 1: `s_waitcnt` takes"),
        ("k:\ns_branch nowhere\ns_endpgm", "line 2: the target `nowhere`"),
        ("ds_gws_barrier gds", "line 1: `ds_gws_barrier` needs an operand"),
        ("\n/* s_endpgm", "line 2: this comment is never closed"),
        (".macro m\ns_nop 0", "line 1: this `.macro` has no `.endm`"),
        (".if UNKNOWN\n.endif", "line 1: `UNKNOWN` has no known value"),
        ("#define N 3\ns_endpgm", "line 1: assembly that needs the C preprocessor"),
        ('.include "absent.inc"', "line 1: the file `absent.inc` was not found"),
        ("; nothing", "no AMD instructions"),
        ('.include "k.s"', "past the limit of 64"),
        (".macro m\nm\n.endm\nm", "past the limit of 64"),
        (".rept 1 << 40\ns_nop 0\n.endr", "past the limit of 100,000 statements"),
        (".rept 999\n.rept 999\n.empty\n.endr\n.endr", "past the limit of 100,000 statements"),
        (
            "".join(f".macro m{n + 1}\nm{n}\nm{n}\n.endm\n" for n in range(40)) + "m40",
            "line 161: the expansion is past",
        ),
        (".macro m a\nm \\a\\a\n.endm\nm x", "past the limit of 65,536 characters"),
    ],
)
def test_unreadable_assembly_is_skipped_with_its_line(text, reason):
    (kernel,) = check_assembly(text).kernels
    assert kernel["verdict"] == "skipped"
    assert reason in kernel["reason"]


def test_a_scalar_test_of_a_vector_is_unknown():
    text = "k:\ns_cmp_eq_u32 v0, 0\ns_cbranch_scc0 1f\nv_mov_b32 v1, 7\nds_gws_barrier v1 gds\n1: s_endpgm"
    assert check_assembly(text, *LAUNCH).verdicts == ["tested"]


def test_one_unreadable_kernel_leaves_the_others():
    assert check_assembly(".kernel a\nnonsense\n.kernel b\ns_endpgm").verdicts == ["skipped", "tested"]


_LINES = [
    line for path in sorted(HARDWARE_FOLDER.glob("*.s")) for line in path.read_text(encoding="utf-8").splitlines()
]
_CODE = [line for line in _LINES if "lanelint" not in line]


@seeded(150)
@given(st.integers(0, len(_CODE)), st.lists(st.tuples(*[st.integers(0, 40)] * 3), max_size=4))
def test_damaged_assembly_never_breaks_the_checker(start, cuts):
    lines = ["s_nop 0", *_CODE[start : start + 25]]
    for line, column, length in cuts:
        text = lines[line % len(lines)]
        lines[line % len(lines)] = text[:column] + text[column + length % 8 :]
    report = check_assembly("\n".join(lines), "--local-size", 128, "--num-groups", 2)
    assert report.status in (0, 1)
    assert report.kernels


@needs_llvm
@pytest.mark.parametrize(
    "text", ["1 + 2 << 3", "6 | 1 + 1", "-7 / 2", "-7 % 2", "010 + 0b11", "3 > 2", "~5 & 0xf", "!0 - 2"]
)
def test_expressions_mean_what_they_do_to_the_assembler(text):
    command = ["llvm-mc-19", "-triple=amdgcn"]
    printed = subprocess.run(command, input=f".quad {text}", capture_output=True, text=True, check=True).stdout
    assert evaluate(text) == int(printed.split()[-1])


@needs_llvm
@pytest.mark.parametrize("processor", compiler.PROCESSORS)
def test_compiled_code_is_silent_until_a_wait_is_dropped(processor):
    text = compiler.compiled(FOLDER / "histogram.cl", processor)
    assert compiler.alarms_in(compiler.kernels_in(text)) == 0
    followed, _ = compiler.with_notes_followed(text, compiler.kernels_in(text))
    assert compiler.alarms_in(compiler.kernels_in(followed)) == 0
    reported = [compiler.alarms_in(compiler.kernels_in(each)) for each in compiler.mutants(text)]
    assert len(reported) > 5
    assert all(reported)


@needs_llvm
@pytest.mark.parametrize("processor", ["gfx803", "gfx90a", "gfx1030", "gfx1100"])
@pytest.mark.parametrize("is_right", [True, False])
def test_compiled_and_disassembled_code_has_its_leaders_counted(processor, is_right):
    body = f"out[get_local_id(0)] = 1; if (get_local_id(0) == 0) __builtin_amdgcn_ds_gws_barrier({8 - is_right}, 0);"
    Path("k.cl").write_text(f"kernel void k(global int *out) {{ {body} }}", encoding="utf-8")
    text = compiler.compiled("k.cl", processor)
    assemble = ["llvm-mc-19", "-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", "-filetype=obj", "-o", "k.o"]
    subprocess.run(assemble, input=text, text=True, check=True)
    listing = subprocess.run(["llvm-objdump-19", "-d", "k.o"], capture_output=True, text=True, check=True).stdout
    for each in text, listing:
        report = check_assembly(each, "--local-size", 256, "--num-groups", 8, "--target", processor)
        assert report.rules == ["gws-count"] * (not is_right)
        assert [kernel["reason"] for kernel in report.kernels] == [
            "races are not checked in assembly" if is_right else None
        ]
