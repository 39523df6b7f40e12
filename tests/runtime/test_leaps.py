"""Long loops are leapt through, and the trips that run are real ones."""

import pytest
from support.linting import check_source, rerun_witness
from support.scratch import scratch_folder  # noqa: F401

AFTER = """kernel void k(global float *out, global const float *in) {{
    local float s[64];
    int l = get_local_id(0), stage = 0;
    float v = in[l];
    for ({head}) {{
        {body}
    }}
    s[l] = v;
    {ending}
    out[get_global_id(0)] = s[63 - l];
}}"""
EXCHANGE = "s[l] = v; barrier(CLK_LOCAL_MEM_FENCE); v += s[63 - l]; barrier(CLK_LOCAL_MEM_FENCE);"
LOOPS = [
    ("int i = 0; i < 1000000; i++", EXCHANGE),
    ("uint i = 4000000000u; i > 7; i -= 3", EXCHANGE),
    ("long i = l; i < 50000000 + l && i < 60000000; i += 64", "out[64 + i] = in[stage]; stage = (stage + 1) % 3;"),
]


@pytest.mark.parametrize(("head", "body"), LOOPS)
def test_a_race_after_a_long_loop_is_found(head, body):
    result = check_source(AFTER.format(head=head, body=body, ending=""), "--local-size", 64, "--num-groups", 1)
    assert result.rules == ["local-race"]
    assert "--leap 5" in result.findings[0]["witness"]["command"]
    assert rerun_witness(result.findings[0]).rules == ["local-race"]


@pytest.mark.parametrize(("head", "body"), LOOPS)
def test_a_leap_makes_no_fault(head, body):
    source = AFTER.format(head=head, body=body, ending="barrier(CLK_LOCAL_MEM_FENCE);")
    assert check_source(source, "--local-size", 64, "--num-groups", 1).rules == []


@pytest.mark.parametrize(
    "body",
    [
        "if (i == 500) barrier(CLK_LOCAL_MEM_FENCE); if (i == 0) s[l] = 1; if (i == 99999) v = s[63 - l];",
        "if (i >= 500 && i < 564) s[i - 500] = 1; barrier(CLK_LOCAL_MEM_FENCE); if (i == 99999) v = s[l];",
        "if (i % 1000 == 500) stage++; if (i == 99999 && stage < 100) out[0] = l;",
    ],
)
def test_what_the_trips_left_out_would_have_done_is_allowed_for(body):
    source = AFTER.format(head="int i = 0; i < 100000; i++", body=body, ending="").split("    s[l] = v;")[0]
    assert check_source(f"{source} out[l + 1] = v; }}", "--local-size", 64, "--num-groups", 1).rules == []


def test_a_race_in_one_late_trip_is_found():
    source = """kernel void k(global int *out) {
        for (int i = 0; i < 16000; i++)
            for (int j = 0; j < 64; j++) out[i == 12345 ? 0 : 1 + get_global_id(0)] = get_global_id(0) + j;
    }"""
    assert check_source(source, "--local-size", 64, "--num-groups", 1).rules == ["global-race"]
