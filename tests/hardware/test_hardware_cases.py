"""The kernels in tests/cases/hardware get exactly the findings that their comments mark."""

from support.cases import HARDWARE_CASES, differences, for_each


@for_each(HARDWARE_CASES)
def test_a_case_gets_what_its_comments_mark(case):
    assert differences(case) == []
