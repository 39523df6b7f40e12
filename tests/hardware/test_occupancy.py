"""Resident waves in the reports, and the notes on what nearly fits."""

import pytest
from support.linting import check, check_source


def kernel(floats, barrier=""):
    return f"""kernel void k(global float *data) {{
        local float tile[{floats}];
        tile[get_local_id(0)] = data[get_global_id(0)];
        {barrier}
        data[get_global_id(0)] += tile[get_local_id(0)];
    }}"""


def test_the_reports_give_the_resident_waves_and_their_limit():
    flags = "--target", "gfx906", "--local-size", 256
    (result,) = check_source(kernel(4096), *flags).kernels
    (occupancy,) = result["occupancy"]
    assert (occupancy["groups"], occupancy["waves"]) == (4, 16) and "memory" in occupancy["limit"]
    assert "16 of 40 waves resident" in check("kernel.cl", *flags, "--output-format", "html").out


@pytest.mark.parametrize(("floats", "messages"), [(4096, []), (4100, ["with 16 bytes less"]), (5000, [])])
def test_a_little_too_much_memory_is_a_note(floats, messages):
    done = check_source(kernel(floats), "--notes", "--target", "gfx906", "--local-size", 256)
    assert done.verdicts == ["proved"] and [each["message"][:18] for each in done.findings] == messages


@pytest.mark.parametrize(("barrier", "rules"), [("", []), ("barrier(CLK_LOCAL_MEM_FENCE);", ["occupancy-cliff"])])
def test_a_group_with_barriers_that_fills_a_unit_is_a_note(barrier, rules):
    done = check_source(kernel(12000, barrier), "--notes", "--target", "gfx906", "--local-size", 256)
    assert [each for each in done.rules if each == "occupancy-cliff"] == rules


@pytest.mark.parametrize("target", ["sm_60", "sm_103f", "sm_121", "gfx950", "gfx1201", "intel-xe2", "mali-valhall"])
def test_current_targets_refuse_a_group_past_their_limit(target):
    assert check_source(kernel(4096), "--target", target, "--local-size", 128).verdicts == ["proved"]
    assert "launch-size" in check_source(kernel(4096), "--target", target, "--local-size", 4096).rules
