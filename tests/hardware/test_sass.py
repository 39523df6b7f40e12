"""SASS: the forms that tools print, its scoreboards and its convergence barriers."""

from pathlib import Path

import pytest
import sass_mutants
from support.linting import check, check_source, lanelint

# What nvcc emits for `if (i < n) out[i] = in[i] + 1`, as `nvdisasm -hex -g` prints it.
COMPILED = (Path(__file__).with_name("increment.sass")).read_text()
LOAD, NEXT_LOAD = "W2 LDG.E R0, [R2.64]", "W2 LDG.E R1, [R4.64]"


def listing(*lines):
    """In CuAssembler's form. `W2`, `R2` and `B2` before an instruction write, read and wait on scoreboard 2."""
    written = [".section .text.k"]
    for line in lines:
        fields, words = {}, line.split()
        while len(words[0]) == 2 and words[0][0] in "WRB" and words[0][1].isdigit():
            field, scoreboard = words.pop(0)
            fields[field] = scoreboard
        waits = "".join(each if each == fields.get("B") else "-" for each in "012345")
        control = f"[B{waits}:R{fields.get('R', '-')}:W{fields.get('W', '-')}:-:S04]"
        written.append(line if line.endswith(":") else f"{control} {' '.join(words)} ;")
    return "\n".join(written)


def rules_in(*lines):
    done = check_source(listing(*lines), name="k.cuasm")
    assert done.verdicts in (["tested"], ["faulty"])
    return [(each["rule"], each["line"] - 1) for each in done.findings]


@pytest.mark.parametrize(
    ("lines", "unwaited"),
    [
        ([LOAD, "FADD R4, R0, R0"], 2),
        ([LOAD, "B1 FADD R4, R0, R0"], 2),
        ([LOAD, "B2 FADD R4, R0, R0"], None),
        ([LOAD, "MOV R0, RZ"], 2),
        (["W2 LDG.E.128 R4, [R2.64]", "FADD R0, R7, R7"], 2),
        (["R1 STG.E [R2.64], R5", "MOV R5, RZ"], 2),
        (["R1 STG.E [R2.64], R5", "B1 MOV R3, RZ"], None),
        ([LOAD, NEXT_LOAD, "DEPBAR.LE SB2, 0x1", "FADD R6, R0, R0"], None),
        ([LOAD, NEXT_LOAD, "DEPBAR.LE SB2, 0x1", "FADD R6, R1, R1"], 4),
        (["LDS R0, [R8]", "W1 LDS R1, [R9]", "B1 FADD R4, R0, R1"], None),
        ([LOAD, "@P0 BRA `(.join)", "B2 NOP", ".join:", "FADD R4, R0, R0"], 5),
        ([".again:", "FADD R4, R0, R0", LOAD, "@P0 BRA `(.again)"], 2),
        (["W2 @P0 LDG.E R0, [R2.64]", "@!P0 MOV R0, RZ"], None),
    ],
)
def test_a_register_waits_for_its_producer_on_every_path(lines, unwaited):
    assert rules_in(*lines, "EXIT") == [("missing-scoreboard-wait", unwaited)] * bool(unwaited)


OPEN_OUTER, OPEN_INNER = "BSSY B0, `(.outer)", "BSSY B1, `(.inner)"
CLOSE_BOTH = ".inner:", "BSYNC B1", ".outer:", "BSYNC B0"


@pytest.mark.parametrize(
    ("lines", "wrong"),
    [
        ([OPEN_OUTER, OPEN_INNER, *CLOSE_BOTH], None),
        ([OPEN_OUTER, *CLOSE_BOTH], 3),
        (["BMOV.32 B0, R4", "BSYNC B0"], None),
        ([OPEN_OUTER, "BSSY B0, `(.outer)", ".outer:", "BSYNC B0"], 2),
        ([OPEN_OUTER, OPEN_INNER, "@P0 BRA `(.outer)", *CLOSE_BOTH], 7),
        ([OPEN_OUTER, OPEN_INNER, "@P0 BREAK B1", "@P0 BRA `(.outer)", *CLOSE_BOTH], None),
        (["WARPSYNC 0xffff"], 1),
        (["WARPSYNC 0xffffffff"], None),
        (["@P0 EXIT", "WARPSYNC 0xffff"], None),
    ],
)
def test_convergence_barriers_pair_up(lines, wrong):
    assert rules_in(*lines, "EXIT") == [("convergence-barrier", wrong)] * bool(wrong)


@pytest.mark.parametrize("text", [COMPILED, COMPILED.replace("\n", "\r\n").strip(), "\ufeff" + COMPILED])
def test_what_the_compiler_emits_is_clean(text):
    Path("k.sass").write_bytes(text.encode())
    done = check("k.sass")
    assert done.findings == [] and done.verdicts == ["tested"]


def test_each_cleared_wait_bit_is_reported_with_its_source_line():
    (lines,) = sass_mutants.functions(COMPILED)
    changes = list(sass_mutants.cleared_waits(lines))
    assert len(changes) >= 2
    for at, line in changes:
        findings = check_source("\n".join([*lines[:at], line, *lines[at + 1 :]]), name="k.sass").findings
        assert findings and all("increment.cu:" in str(each) for each in findings)


def test_the_decoded_listing_says_what_each_wait_is_for():
    Path("k.txt").write_text(listing(LOAD, "B2 FADD R4, R0, R0"))
    _, load, use = lanelint("ir", "k.txt", "--language", "sass").out.splitlines()
    assert "write 2" in load and use.endswith("waits for the result of the LDG on line 2")


def test_an_unreadable_line_is_named():
    done = check_source(listing(LOAD) + "\nwhat is this\n", name="k.sass")
    assert done.verdicts == ["skipped"] and done.kernels[0]["reason"].startswith("line 3:")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (".version 8.0\n.target sm_80\n.entry k() { ret; }\n", "whole PTX is not read"),
        ('target triple = "amdgcn-amd-amdhsa"\n', "LLVM IR is not read"),
        ("#version 450\nvoid main() {}\n", "GLSL is not read"),
        (listing(LOAD), "--language sass"),
    ],
)
def test_another_format_is_told_so(text, words):
    done = check_source(text, name="k.txt")
    assert done.verdicts == ["skipped"] and words in done.kernels[0]["reason"]


def test_a_listing_that_is_cut_short_keeps_its_findings_and_says_so():
    assert rules_in(LOAD, "FADD R4, R0, R0") == [("missing-scoreboard-wait", 2)]
    assert "cut short" in check_source(listing(LOAD), name="k.sass").kernels[0]["reason"]
    without_bits = "\n/*0020*/ FADD R6, R1, R1 ;"
    done = check_source(listing(LOAD, "FADD R4, R0, R0", NEXT_LOAD) + without_bits, name="k.sass")
    assert [each["line"] for each in done.findings] == [3]


@pytest.mark.parametrize(
    ("target", "section", "groups"), [("sm_75", 33600, [1]), ("sm_90", 33600 + 1024, [6]), ("sm_90", None, [])]
)
def test_occupancy_takes_shared_memory_from_its_section(target, section, groups):
    text = f".target {target}\n" + listing("STS [R0], R1", "EXIT")
    text += f"\n.section .nv.shared.k\n.nv.shared.k:\n\t.zero {section}\n" * bool(section)
    (kernel,) = check_source(text, "--local-size", 256, name="k.sass").kernels
    assert [(each["groups"], each["local_bytes"]) for each in kernel["occupancy"]] == [(n, 33600) for n in groups]
