"""Adopting lanelint in a repository that already has findings."""

import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support.linting import check, lanelint
from support.samples import CLEAN, RACY, UNREADABLE, write

from lanelint.config.options import Options
from lanelint.model.findings import Finding, KernelResult, Label, Level, Report, Verdict
from lanelint.model.spans import Span
from lanelint.project.baseline import Baseline

BASELINE = "--baseline", "known.json"


def accept(*words):
    assert check(*words, *BASELINE, "--update-baseline").status == 0
    return [(each["file"], each["kernel"]) for each in json.loads(Path("known.json").read_text())["findings"]]


def test_known_findings_survive_moved_and_reformatted_lines(monkeypatch):
    path = write("src/a.cl", RACY)
    accept()
    write(path, "// new\r\n\r\n" + RACY.replace("    ", "\t").replace("63 - i", "63-i /* mirrored */"))
    monkeypatch.chdir("src")
    done = check("--baseline", "../known.json")
    assert (done.status, done.findings, done.kernels[0]["reason"]) == (0, [], "the baseline holds 1 finding")


@pytest.mark.parametrize(
    "source",
    [
        RACY + RACY.replace("reverse", "again"),
        RACY.replace("}", "    data[i] += tile[(i + 32) % 64];\n}"),
        RACY.replace("}", "    barrier(CLK_LOCAL_MEM_FENCE);\n    tile[i] = data[i];\n    data[i] = tile[63 - i];\n}"),
    ],
    ids=["in another kernel", "a further access", "the same code twice"],
)
def test_a_new_finding_is_reported(source):
    write("a.cl", RACY)
    accept()
    done = check(write("a.cl", source), *BASELINE)
    assert (done.status, done.rules) == (1, ["local-race"])


def test_a_released_project_still_passes(monkeypatch):
    shutil.copytree(Path(__file__).with_name("released"), "project")
    monkeypatch.chdir("project")
    done = check()
    assert (done.status, done.findings) == (0, [])
    # The release proved it for four groups, and it diverges in the eighth.
    (lost,) = done.err.splitlines()
    assert "`subtract_first` was proved, but is now tested" in lost
    assert lanelint(*shlex.split(Path("witness.txt").read_text())[1:]).status == 1
    tiles = Path("src/tiles.cl")
    tiles.write_text(tiles.read_text().replace("= 0;", "= t[me + 33];"))
    assert {each["file"] for each in check().findings} == {"src/tiles.cl"}


def report_on(*findings, has_parts=False):
    """Each finding is a string, whose letters are the code at its places."""
    source, built = "".join(findings), []
    labels = (Label(Span("a.cl", 1, at, 1, at + 1), "") for at in range(1, len(source) + 1))
    for code in findings:
        first, *rest = (next(labels) for _ in code)
        built.append(Finding("rule", Level.ERROR, "", first, tuple(rest)))
    if has_parts:
        built = [replace(built[0], related=tuple(each.label for each in built[1:]), parts=tuple(built))]
    kernel = KernelResult("k", Span("a.cl", 1, 1, 1, 1), Verdict.FAULTY, findings=tuple(built))
    return Report([kernel], {"a.cl": source})


@pytest.mark.parametrize(
    ("listed", "found", "has_parts", "new"),
    [
        ("a b c", "abc", False, 0),
        ("a b c", "ac", False, 0),
        ("a b c", "abd", False, 1),
        ("ab bc", "abc", False, 0),
        ("ab cd", "ab cd ac", False, 1),
        ("ab cd ab", "ac ab", False, 0),
        ("a a b", "a a b", True, 0),
        ("a a b", "a b", True, 0),
        ("a a b", "a a a b", True, 1),
        ("a a b", "a b c", True, 1),
    ],
)
def test_separate_entries_cover_a_merged_finding_with_no_new_place(listed, found, has_parts, new):
    baseline = Baseline(Path("known.json"), may_be_new=True)
    baseline.update(report_on(*listed.split()), {"a.cl": Options()})
    baseline.apply(report := report_on(*found.split(), has_parts=has_parts))
    assert len(report.findings) == new


def test_a_merged_finding_is_listed_by_its_parts():
    for name, has_parts in ("apart.json", False), ("merged.json", True):
        Baseline(Path(name), may_be_new=True).update(report_on("a", "a", "bc", has_parts=has_parts), {})
    assert Path("merged.json").read_text() == Path("apart.json").read_text()


def test_an_update_keeps_what_it_did_not_check():
    for name in "abcd":
        write(f"{name}.cl", RACY)
    accept()
    write("a.cl", CLEAN)
    Path("b.cl").unlink()
    write("c.cl", UNREADABLE.replace("odd", "reverse"))
    assert accept("a.cl", "c.cl") == [("c.cl", "reverse"), ("d.cl", "reverse")]
    assert accept("d.cl", "--select", "lost-update") == [("c.cl", "reverse"), ("d.cl", "reverse")]


def test_a_lost_proof():
    write("lanelint.toml", 'baseline = "known.json"\n')
    write("a.cl", CLEAN)
    assert check("--update-baseline").status == check("--error-on-lost-proof").status == 0
    write("a.cl", UNREADABLE.replace("odd", "reverse"))
    done = check()
    assert done.status == 0
    assert "a.cl:1:13: kernel `reverse` was proved, but is now skipped" in done.err
    assert check("--error-on-lost-proof").status == 1


def test_fix_leaves_known_findings_alone():
    path = write("a.cl", RACY)
    accept()
    assert (check("--fix", *BASELINE).status, path.read_text()) == (0, RACY)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "no such baseline"),
        ("{\n<<<<<<<", "line 2 starts a merge conflict"),
        ("[]", "this is no baseline: expected an object"),
        ('{"version": 1}', "'findings' is missing"),
        ('{"version": 2}', "version 1 only"),
    ],
)
def test_a_bad_baseline(text, message):
    if text:
        write("known.json", text)
    done = check(*BASELINE)
    assert done.status == 2
    assert "known.json" in done.err and message in done.err


def test_an_update_keeps_the_mode():
    path = write("a.cl", RACY).with_name("known.json")
    accept()
    path.chmod(0o660)
    accept()
    assert path.stat().st_mode & 0o777 == 0o660


@pytest.mark.parametrize("name", ["a.cl", "unnamed.cl", "a.txt", "known.json"])
def test_the_report_overwrites_no_source_and_no_baseline(name):
    paths = [write(each, RACY) for each in ("a.cl", "unnamed.cl", "a.txt")]
    accept()
    before = (path := paths[0].with_name(name)).read_bytes()
    done = check("--output-file", name, "a.cl", "a.txt", *BASELINE)
    assert (done.status, "would overwrite" in done.err, path.read_bytes()) == (2, True, before)
