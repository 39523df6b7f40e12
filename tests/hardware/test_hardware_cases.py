"""The kernels in tests/cases/hardware get exactly the findings that their comments mark."""

from functools import cache

import pytest
from support.cases import HARDWARE_CASES
from support.linting import check


@cache
def report_on(path):
    return check(path)


@pytest.mark.parametrize("case", HARDWARE_CASES, ids=str)
def test_a_case_has_its_findings_and_no_other(case):
    report = report_on(case.path)
    (kernel,) = (each for each in report.kernels if each["name"] == case.name)
    findings = [each for each in report.findings if each["kernel"] == case.name]
    assert kernel["verdict"] in (("faulty",) if case.rules else ("proved", "tested"))
    assert {each["rule"] for each in findings} <= case.rules
    assert all(case.lines & {place["line"] for place in (each, *each["related"])} for each in findings)
