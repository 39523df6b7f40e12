"""What findings about hardware say."""

import json
import shlex

import pytest
from support.linting import check_source, lanelint

TAIL = """// lanelint: --local-size 64 --num-groups 1
kernel void tail(global int *data) {
    volatile local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    data[i] = tile[i ^ 32];
}"""
SPIN = """kernel void spin(global int *arrived) {
    if (get_local_id(0) == 0) {
        atomic_inc(arrived);
        while (atomic_add(arrived, 0) < get_num_groups(0)) {}
    }
}"""
FOUNDING = "--target", "r9-290x", "--local-size", 256, "--num-groups", 88
THREE = "--target", "gfx906,gfx1030", "--target", "sm_90"


def gws(count):
    return f"kernel void k() {{ __builtin_amdgcn_ds_gws_barrier({count}, 0); }}"


def test_a_finding_says_where_it_holds():
    (finding,) = check_source(TAIL, *THREE).findings
    assert finding["message"].endswith("(safe on gfx906, races on gfx1030 and sm_90)")
    assert (finding["targets"], finding["other_targets"]) == (["gfx1030", "sm_90"], {"gfx906": "proved"})
    (result,) = json.loads(check_source(TAIL, *THREE, "--output-format", "sarif").out)["runs"][0]["results"]
    assert "safe on gfx906, races on gfx1030 and sm_90" in result["message"]["text"]
    assert result["properties"]["other_targets"] == {"gfx906": "proved"}


def test_each_target_gets_its_own_numbers():
    findings = check_source(gws(5), "--local-size", 64, "--num-groups", 4, "--target", "gfx906,gfx1030").findings
    assert [(each["targets"], each["message"].split("must be ")[1].split(" (")[0]) for each in findings] == [
        (["gfx906"], "3: the kernel hangs"),
        (["gfx1030"], "7: waves are released early"),
    ]


def test_a_witness_keeps_the_wave_size():
    (finding,) = check_source(TAIL, "--target", "portable", "--wave-size", 64).findings
    replayed = lanelint(*shlex.split(finding["witness"]["command"])[1:], "--output-format", "json")
    assert [finding["rule"]] == replayed.rules == ["lockstep-assumption"]


def test_a_kernel_that_exists_for_one_target_is_checked_there():
    source = f"#ifdef __gfx701__\n// lanelint: --target gfx701\n{gws(352)}\n#endif"
    assert check_source(source, "--local-size", 256, "--num-groups", 88).rules == ["gws-count"]


def test_a_file_may_refuse_other_targets():
    source = f"// lanelint-file: --target gfx701\n#ifndef __AMDGCN__\n#error AMD only\n#endif\n{gws(0)}"
    assert check_source(source, "--local-size", 64, "--num-groups", 1).verdicts == ["proved"]


@pytest.mark.parametrize(
    ("count", "fate", "slip"),
    [
        (352, "the kernel hangs", "352 counts the waves, and leaves out the minus one"),
        (87, "waves are released early", "87 counts groups"),
        (22527, "the kernel hangs", "22527 counts work-items, of which the counter keeps 2047"),
    ],
)
def test_a_wrong_count_gets_the_arithmetic(count, fate, slip):
    (finding,) = check_source(gws(count), *FOUNDING).findings
    assert finding["message"].endswith(f"is {count}, but 352 waves arrive, so it must be 351: {fate}")
    arithmetic = "88 groups x 4 waves (256 work-items in waves of 64) = 352 waves, less one is 351"
    assert finding["explanation"] == f"{arithmetic}; {slip}"


def test_an_explanation_cites_no_wave_width_that_the_target_lacks():
    (finding,) = check_source(gws(703), *FOUNDING).findings
    assert "waves of 32" not in finding["explanation"]
    (finding,) = check_source(gws(351), *FOUNDING[2:], "--target", "gfx1030").findings
    assert finding["explanation"].endswith("351 counts waves of 64")


def test_the_replay_command_counts_waves_too():
    check_source(gws(352))
    assert lanelint("replay", "kernel.cl", *FOUNDING, "--output-format", "json").rules == ["gws-count"]


def test_more_waves_than_the_counter_holds():
    (finding,) = check_source(gws(4099), "--target", "mi300x", "--local-size", 64, "--num-groups", 4100).findings
    assert "can count only 4096" in finding["message"]


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        (SPIN, (), "nothing guarantees this spinning barrier's progress"),
        (
            SPIN,
            ("--target", "h200", "--local-size", 1024),
            "this spinning barrier works with at most 264 groups of 1024",
        ),
        (
            gws(1),
            ("--target", "mi50", "--local-size", 96, "--num-groups", 1),
            "a group of 96 is no multiple of the wave of 64",
        ),
    ],
)
def test_advice_is_a_note(source, flags, message):
    report = check_source(source, "--notes", *flags)
    assert (report.status, [(each["level"], each["message"]) for each in report.findings]) == (0, [("note", message)])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("__builtin_amdgcn_ds_gws_barrier(n, 0);", "depend on values that are not known"),
        ("__builtin_amdgcn_ds_gws_sema_p(0);", "semaphores are not modelled"),
        ("local int t[256]; t[get_local_id(0)] = n; __builtin_amdgcn_s_barrier(); n = t[0];", "has no fence before it"),
        ("if (get_group_id(0)) __ockl_grid_sync();", "some groups may miss the grid barrier"),
    ],
)
def test_what_is_not_understood_is_not_proved(body, reason):
    (kernel,) = check_source(f"kernel void k(int n) {{ {body} }}", *FOUNDING).kernels
    assert kernel["verdict"] == "tested"
    assert reason in kernel["reason"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("ds_gws_barrier v3 gds", "the value of `v3`"),
        ("ds_gws_barrier", "not a valid instruction"),
        ("ds_write_b32 v0, v1\\n s_barrier", "`ds_write_b32`"),
    ],
)
def test_unreadable_inline_assembly_is_skipped(text, reason):
    (kernel,) = check_source(f'kernel void k() {{ asm volatile("{text}"); }}').kernels
    assert kernel["verdict"] == "skipped"
    assert reason in kernel["reason"]


@pytest.mark.parametrize("launch", ["k<<<1, 2048>>>(0);", "hipLaunchKernelGGL(k, dim3(1), dim3(2048), 0, 0, 0);"])
def test_a_bad_size_is_reported_at_the_launch(launch):
    source = f"__global__ void k(int *data) {{}}\n// k<<<1, 1>>>(0);\nvoid host() {{ {launch} }}"
    (finding,) = check_source(source, "--language", "hip", "--target", "h200").findings
    assert (finding["rule"], finding["line"], finding["related"][0]["line"]) == ("launch-size", 3, 1)


def test_chosen_template_arguments_break_no_limit():
    source = "template <int N> __global__ void k() { __shared__ int t[N][N][N]; t[0][0][threadIdx.x % N] = 1; }"
    assert check_source(source, "--language", "cuda", "--target", "h200").findings == []
    launched = source + "\nvoid host() { k<32><<<1, 32>>>(); }"
    assert check_source(launched, "--language", "cuda", "--target", "h200").rules == ["resource-limit"]
