"""Waits in AMD assembly that are missing or early, and fragments without a launch."""

from pathlib import Path

import pytest
from support.linting import check, check_source, lanelint

LOADS = "global_load_dword v1, v[8:9], off\nglobal_load_dword v2, v[10:11], off\n"
USES = "v_mul_f32 v1, v1, v1\nv_add_f32 v1, v1, v3\nv_add_f32 v1, v1, v2\n"
TARGET = "--target", "gfx906", "--notes"


@pytest.mark.parametrize(("register", "wait"), [("v1", "s_waitcnt vmcnt(1)"), ("v2", "s_waitcnt vmcnt(0)")])
def test_the_fix_is_the_loosest_safe_wait(register, wait):
    use = f"v_mov_b32 v4, {register}\n"
    assert check_source(LOADS + use, *TARGET, name="k.s").rules == ["missing-waitcnt"]
    check("k.s", *TARGET, "--fix")
    assert Path("k.s").read_text() == f"{LOADS}{wait}\n{use}"


def test_a_wait_that_no_use_needs_yet_is_a_note():
    done = check_source(f"{LOADS}s_waitcnt vmcnt(0)\n{USES}", *TARGET, name="k.s")
    (finding,) = done.findings
    assert (done.status, finding["rule"], finding["level"], finding["line"]) == (0, "early-wait", "note", 3)
    assert "put s_waitcnt vmcnt(1) before this" in str(finding)


def test_scalar_loads_allow_only_zero():
    loads = "s_load_dword s1, s[4:5], 0\ns_load_dword s2, s[4:5], 4\ns_waitcnt lgkmcnt(0)\n"
    assert check_source(loads + "s_add_u32 s1, s1, 1\ns_add_u32 s1, s1, s2\n", *TARGET, name="k.s").findings == []


def test_the_decoded_listing_says_what_each_wait_is_for():
    Path("k.s").write_text(f"{LOADS}s_waitcnt vmcnt(1)\n")
    assert lanelint("ir", "k.s").out.rstrip().endswith("waits for the load on line 1")


def test_a_fragment_is_told_how_many_waves_its_count_stands_for():
    fragment = "v_mov_b32 v0, 351\nds_gws_init v0 gds\ns_waitcnt 0\nds_gws_barrier v0 gds\ns_waitcnt 0\n"
    findings = check_source(fragment, "--target", "r9-290x", "--notes", name="k.s").findings
    assert {(each["level"], each["message"]) for each in findings} == {("note", "the count 351 stands for 352 waves")}
