"""The kernels in tests/cases get exactly the findings that their comments mark."""

import re
import shlex
from functools import cache

import pytest
from support.cases import CASES, CORRECT, FAULTY, FOLDER
from support.linting import check, check_source, lanelint

UNPROVED = {"lattice_barrier"}


@pytest.fixture(autouse=True)
def in_cases(scratch_folder, monkeypatch):
    monkeypatch.chdir(FOLDER)


@cache
def report_on(name):
    return check(name)


def kernel_of(case):
    return next(kernel for kernel in report_on(case.path.name).kernels if kernel["name"] == case.name)


def findings_of(case):
    return [finding for finding in report_on(case.path.name).findings if finding["kernel"] == case.name]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.cl")), ids=lambda path: path.stem)
def test_every_kernel_is_a_case(path):
    assert [kernel["name"] for kernel in report_on(path.name).kernels] == [
        case.name for case in CASES if case.path == path
    ]


@pytest.mark.parametrize("case", FAULTY, ids=str)
def test_a_faulty_kernel_has_its_findings_and_no_other(case):
    assert kernel_of(case)["verdict"] == "faulty"
    findings = findings_of(case)
    touched = [{place["line"] for place in (finding, *finding["related"])} for finding in findings]
    assert {finding["rule"] for finding in findings} <= case.rules
    assert all(lines & case.lines for lines in touched)
    assert len({finding["message"] for finding in findings}) == len(findings)


@pytest.mark.parametrize("case", FAULTY, ids=str)
def test_the_reproduce_command_shows_the_same_rule(case):
    for finding in findings_of(case):
        program, *words = shlex.split(finding["witness"]["command"])
        replayed = lanelint(*words, "--output-format", "json")
        assert (program, replayed.status, replayed.err) == ("lanelint", 1, "")
        assert finding["rule"] in replayed.rules


@pytest.mark.parametrize("case", CORRECT, ids=str)
def test_a_correct_kernel_is_silent(case):
    assert findings_of(case) == []
    assert kernel_of(case)["verdict"] == ("tested" if case.name in UNPROVED else "proved")


@pytest.mark.parametrize("case", [case for case in CORRECT if case.path.stem == "proof_features"], ids=str)
def test_a_proof_prints_its_assumptions(case):
    assert kernel_of(case)["assumptions"] == case.assumptions


@pytest.mark.parametrize("name", ["packed_lattice.cl", "fence_loop.cl"])
def test_directives_make_no_difference(name, tmp_path, monkeypatch):
    def results(report):
        return report.verdicts, [(each["kernel"], each["rule"], each["level"]) for each in report.findings]

    declared = results(report_on(name))
    monkeypatch.chdir(tmp_path)
    assert results(check_source(re.sub("// lanelint:.*", "", (FOLDER / name).read_text()))) == declared
