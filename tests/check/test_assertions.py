"""An assertion narrows the inputs. It neither stops the search nor lets inputs that break it raise an alarm."""

import shlex

import pytest
from support.linting import check_source, lanelint

HEAD = "// lanelint-file: --local-size 64\n__global__ void k(float *out, const float *gain, const int *at, int n) {\n"
HEAD += "    __shared__ float s[64];\n    int t = threadIdx.x, i = blockIdx.x * 64 + t;\n"
RACE = "s[t] = gain[i]; out[i] = s[63 - t];"
OPENCL = "kernel void k(global int *n, int cap) { CHECK_ASSERT(n[0]++ < cap); n[1 + get_global_id(0)] = 1; }"


def check_body(body, *flags):
    return check_source(f"{HEAD}    {body}\n}}\n", *flags, name="k.cu")


def shows_again(finding):
    done = lanelint(*shlex.split(finding["witness"]["command"])[1:])
    return done.status == 1 and finding["rule"] in done.out


@pytest.mark.parametrize(
    "assertion",
    [
        "assert(i < n);",
        "assert(blockIdx.x < 2);",
        "assert(gain[i] >= 2 && gain[i] < 8);",
        "assert(at[i] == -7);",
        "assert(at[i] >= 0 && at[i] < n);",
        "if (gain[i] < 0) __trap();",
        "for (int j = t; j < 200; j += 64) assert(j < n);",
    ],
)
def test_inputs_are_found_that_meet_it(assertion):
    (finding,) = check_body(f"{assertion} {RACE}").findings
    assert (finding["rule"], finding["level"]) == ("local-race", "error")
    assert shows_again(finding)


def test_one_on_data_that_the_fault_does_not_depend_on_is_waived():
    (finding,) = check_body(f"assert(gain[i] > 0.25f && gain[i] < 0.5f); {RACE}").findings
    assert finding["level"] == "warning"
    assert "--waive-assertion 5" in finding["witness"]["command"]
    assert shows_again(finding)


@pytest.mark.parametrize(
    "body",
    [
        "assert(gain[i] > 0.25f && gain[i] < 0.5f); if (gain[i] > 1) out[0] = i;",
        "assert(at[i] == 0); if (at[i]) out[0] = i;",
        "int j = at[i]; assert(j >= 0 && j < n); out[j] = gain[i];",
        "assert(t < n); if (t >= n) out[0] = i;",
    ],
)
def test_a_fault_that_needs_it_broken_is_not_reported(body):
    done = check_body(body)
    assert done.findings == []
    assert done.verdicts in (["proved"], ["tested"])


def test_a_kernel_that_no_replay_could_enter_is_skipped():
    (kernel,) = check_body(f"assert(t < 3); {RACE}").kernels
    assert kernel["verdict"] == "skipped"
    assert "`t < 3` on line 5" in kernel["reason"]


@pytest.mark.parametrize(("flags", "verdict"), [((), "faulty"), (("-D", "NDEBUG"), "proved")])
def test_its_operands_are_evaluated_unless_it_is_compiled_out(flags, verdict):
    assert check_body("s[t] = gain[i]; assert(s[63 - t] == s[63 - t]); out[i] = s[t];", *flags).verdicts == [verdict]


@pytest.mark.parametrize(("body", "verdict"), [('if (!(c)) printf("no")', "faulty"), ("", "proved")])
def test_an_opencl_macro_evaluates_its_condition_if_its_body_does(body, verdict):
    assert check_source(f"#define CHECK_ASSERT(c) {body}\n{OPENCL}").verdicts == [verdict]
