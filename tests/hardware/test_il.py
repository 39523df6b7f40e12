"""AMD IL for R700: shared registers, the two modes of the LDS, and shaders in C strings."""

import pytest
from support.linting import check_source, rerun_witness

HEAD = "il_cs_2_0\ndcl_num_thread_per_group {}\ndcl_shared_temp sr1\ndcl_literal l0, 1, 1, 1, 1\n"
IN_STEPS = "mov r0.x, sr0.x\niadd r0.x, r0.x, l0.x\nmov sr0.x, r0.x\n"
LDS = "dcl_lds_size_per_thread 4\ndcl_lds_sharing_mode _wavefront{}\nlds_write_vec mem, vTid.xxxx\n"
READ_BACK = "ixor r1, vTid.xxxx, l1\nlds_read_vec r2, r1.x0\nmov g[vaTid.x], r2\n"


def checked(body, threads=64, groups=40):
    return check_source(HEAD.format(threads) + body + "end\n", "--target", "rv770", "--num-groups", groups, name="k.il")


def test_an_update_in_one_instruction_is_atomic():
    assert checked("iadd sr0.x, sr0.x, l0.x\n").findings == []


def test_an_update_in_steps_is_lost_when_two_waves_share_a_simd():
    (finding,) = checked(IN_STEPS).findings
    assert finding["rule"] == "lost-update" and "SIMD 0" in str(finding)
    assert rerun_witness(finding).rules == ["lost-update"]


def test_waves_on_simds_of_their_own_do_not_meet():
    assert checked(IN_STEPS, groups=10).findings == []


@pytest.mark.parametrize(
    ("mode", "threads", "rules"), [("Abs", 128, ["local-race"]), ("Abs", 64, []), ("Rel", 128, [])]
)
def test_equal_lanes_share_a_slot_in_absolute_mode(mode, threads, rules):
    assert checked(LDS.format(mode), threads, groups=1).rules == rules


@pytest.mark.parametrize(("fence", "rules"), [("", ["local-race"]), ("fence_threads_lds\n", [])])
def test_reading_another_waves_slot_needs_a_fence(fence, rules):
    body = "dcl_literal l1, 64, 64, 64, 64\n" + LDS.format("Rel") + fence + READ_BACK
    assert checked(body, 128, groups=1).rules == rules


def test_a_shader_in_c_strings_is_reported_at_its_line():
    lines = (HEAD.format(128) + IN_STEPS + "end").splitlines()
    source = "const char *shader =\n" + "".join(f'    "{line}\\n"\n' for line in lines) + ";\n"
    (finding,) = check_source(source, name="host.c").findings
    assert (finding["rule"], finding["line"]) == ("lost-update", 8)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("mov r0, ???\n", "line 5: `???` is no operand"),
        ("if_logicalnz r0.x\n", "line 6: `end` does not end the block"),
        ("break\n", "line 5: there is no loop here to leave"),
        ("dcl_literal l1, 1\n", "line 5: the operands of `dcl_literal`"),
    ],
)
def test_bad_input_is_named_with_its_place(body, words):
    done = checked(body)
    assert done.verdicts == ["skipped"] and words in done.kernels[0]["reason"]
