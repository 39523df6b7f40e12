"""The kernels in tests/cases get exactly the findings that their comments mark."""

import re
import shlex

import pytest
from support.cases import (
    CASES,
    CORRECT,
    FAULTY,
    FOLDER,
    cases_in,
    differences,
    findings_of,
    for_each,
    kernel_of,
    report_on,
)
from support.linting import check_source, lanelint


@pytest.fixture(autouse=True)
def in_cases(scratch_folder, monkeypatch):
    """Reports are shared between tests, and their commands name files from the working folder."""
    monkeypatch.chdir(FOLDER)


@for_each(CASES)
def test_a_case_gets_what_its_comments_mark(case):
    assert differences(case) == []


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("global-race", "lost-update", []),
        ("race", "global-race|lost-update", []),
        ("global-race", "", ["surplus: lost-update at line 3"]),
        ("global-race,divergent-barrier", "lost-update", ["missing: divergent-barrier at line 2"]),
        ("global-race", "global-race", ["missing: global-race at line 3", "surplus: lost-update at line 3"]),
    ],
)
def test_missing_and_surplus_findings_are_both_differences(tmp_path, first, second, expected):
    (path := tmp_path / "two.cl").write_text(
        "kernel void k(global int *a, global int *b) {\n"
        f"    a[0] = get_global_id(0);  // expect: {first}\n"
        f"    b[0] += get_global_id(0);  // expect: {second}\n}}"
    )
    (case,) = cases_in(path)
    assert differences(case) == expected


@pytest.mark.parametrize("case", FAULTY, ids=str)
def test_the_reproduce_command_shows_the_same_rule(case):
    for finding in findings_of(case):
        program, *words = shlex.split(finding["witness"]["command"])
        replayed = lanelint(*words, "--output-format", "json")
        assert (program, replayed.status, replayed.err) == ("lanelint", 1, "")
        assert finding["rule"] in replayed.rules


@pytest.mark.parametrize("case", [case for case in CORRECT if case.path.stem == "proof_features"], ids=str)
def test_a_proof_prints_its_assumptions(case):
    assert kernel_of(case)["assumptions"] == case.assumptions


@pytest.mark.parametrize("name", ["packed_lattice.cl", "fence_loop.cl"])
def test_directives_make_no_difference(name, tmp_path, monkeypatch):
    def results(report):
        return report.verdicts, [(each["kernel"], each["rule"], each["level"]) for each in report.findings]

    declared = results(report_on(FOLDER / name))
    monkeypatch.chdir(tmp_path)
    assert results(check_source(re.sub("// lanelint:.*", "", (FOLDER / name).read_text()))) == declared
