"""Faults behind rare data, long loops, tables of pointers and partial masks, and the proofs of their correct twins."""

import pytest
from support.cases import REACH_CASES, differences, findings_of, for_each
from support.linting import check_source, rerun_witness

COMPARED = "kernel void k(global const float *a, global int *n) { int i = get_global_id(0); if (a[i] TEST) *n += 1; }"
HASHED = "kernel void k(global const uint *a, global int *n) { if (sin(a[get_global_id(0)] * 3.0f) >= 1.0f) *n += 1; }"


@for_each(REACH_CASES)
def test_a_case_gets_what_its_comments_mark(case):
    assert differences(case) == []


@for_each([each for each in REACH_CASES if each.marks])
def test_its_witness_shows_the_fault(case):
    for finding in findings_of(case):
        assert finding["rule"] in rerun_witness(finding).rules


def test_a_steered_finding_is_a_warning_that_names_its_branch():
    (finding,) = check_source(HASHED).findings
    assert (finding["level"], "turns the branch on line 1" in finding["message"]) == ("warning", True)
    assert "--steer 1:1=true" in finding["witness"]["command"]


@pytest.mark.parametrize(("test", "fill"), [("> 1000.5f", "constant:1001.5"), ("!= a[i]", "constant:nan")])
def test_real_data_comes_before_steering(test, fill):
    (finding,) = check_source(COMPARED.replace("TEST", test)).findings
    assert (finding["level"], finding["witness"]["arguments"]["a"]) == ("error", fill)
