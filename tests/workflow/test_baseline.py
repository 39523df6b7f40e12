"""Adopting lanelint in a repository that already has findings."""

import json
from pathlib import Path

import pytest
from support.linting import check
from support.samples import CLEAN, RACY, UNREADABLE, write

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
