"""The output formats. LANELINT_UPDATE=1 refreshes the snapshots."""

import json
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest
from support.cases import FOLDER
from support.linting import check, lanelint, sarif

from lanelint.check.file import check_file
from lanelint.config.options import Options
from lanelint.model.findings import KernelResult, Report, Verdict
from lanelint.reports.sarif import render

SNAPSHOTS = Path(__file__).parent / "snapshots"
RACE = (FOLDER / "neighbour.cl").read_text()
HOSTILE_NAMES = ["a b#c?d%20.cl", "[x](y){0}.cl", "naïve 漢字.cl", 'it\'s $(here); "too".cl', "\x1b[31m\n.cl", "c:d.cl"]


@pytest.mark.parametrize(
    ("name", "output_format"),
    [("fence_loop", "full"), ("wave_tail", "full"), ("divergence", "full"), ("local_memory", "concise")],
)
def test_the_terminal_output(name, output_format, monkeypatch):
    monkeypatch.chdir(FOLDER)
    text = check(f"{name}.cl", "--output-format", output_format).out
    snapshot = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("LANELINT_UPDATE"):
        snapshot.write_text(text, encoding="utf-8")
    assert text == snapshot.read_text(encoding="utf-8")


def test_the_json_fields():
    Path("a.cl").write_text(RACE)
    report = check("a.cl")
    assert json.loads(report.out)["version"] == 1
    assert report.kernels[0] == {
        "file": "a.cl", "line": 2, "name": "shift", "verdict": "faulty", "reason": None, "assumptions": [],
        "particular_assumptions": [], "occupancy": [],
    }  # fmt: skip
    (finding,) = report.findings
    assert finding.items() >= {
        "rule": "local-race", "level": "error", "kernel": "shift", "targets": ["portable"],
        "file": "a.cl", "line": 6, "column": 29, "end_line": 6, "end_column": 50,
    }.items()  # fmt: skip
    assert all(finding[field] for field in ("message", "label", "explanation", "help"))
    assert [(each["file"], each["line"], each["column"]) for each in finding["related"]] == [("a.cl", 5, 5)]

    witness = finding["witness"]
    assert witness["launch"] == {"local_size": [128, 1, 1], "global_size": [256, 1, 1], "num_groups": [2, 1, 1]}
    assert set(witness["arguments"]) == {"in", "out"}
    reader, writer = witness["work_items"]
    element = writer["local_id"][0]
    assert (reader["line"], writer["line"], (reader["local_id"][0] + 1) % 128) == (6, 5, element)
    assert witness["address"] == {
        "object": "tile",
        "space": "local",
        "byte": 4 * element,
        "element": f"tile[{element}]",
    }


def test_sarif_holds_findings_verdicts_and_skipped_kernels():
    Path("a.cl").write_text(RACE + "kernel void odd(global int *p) { p[0] = ; }\n")
    run = sarif("a.cl", FOLDER / "same_value.cl", FOLDER / "local_memory.cl", "--notes")
    rules = run["tool"]["driver"]["rules"]
    assert [rules[each["ruleIndex"]]["id"] for each in run["results"]] == [each["ruleId"] for each in run["results"]]
    assert {each["level"] for each in run["results"]} == {"error", "note"}
    region = run["results"][0]["locations"][0]["physicalLocation"]["region"]
    assert region == {"startLine": 6, "startColumn": 29, "endLine": 6, "endColumn": 50}
    assert [each["verdict"] for each in run["properties"]["kernels"]][:3] == ["faulty", "proved", "skipped"]
    (notification,) = run["invocations"][0]["toolExecutionNotifications"]
    assert "odd was skipped" in notification["message"]["text"]


def test_sarif_escapes_brackets_only_in_the_text_of_a_link():
    Path("a.cl").write_text(RACE)
    (finding,) = check_file("a.cl", Options()).findings
    label = finding.label._replace(message=r"f[i](1) \ {x}")
    kernel = KernelResult(
        "shift", label.span, Verdict.FAULTY, findings=(replace(finding, label=label, related=(label,)),)
    )
    (result,) = json.loads(render(Report([kernel])))["runs"][0]["results"]
    assert r": f[i] (1) \ {{x}}; [f\[i\](1) \\ {{x}}](1)." in result["message"]["text"]


def test_sarif_with_nothing_to_report():
    assert sarif(".")["results"] == []


@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_a_hostile_path_is_carried_whole_and_does_no_harm(name):
    Path(name).write_text(RACE)
    (result,) = sarif(name)["results"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert unquote(uri) == name
    assert uri.isascii() and not set(uri) & set(" #?[]{}:\n")
    assert check(name).findings[0]["file"] == name
    assert "\x1b" not in lanelint("check", name).out
    assert len(lanelint("check", name, "--output-format", "concise").out.splitlines()) == 2


def test_control_characters_in_the_source_do_not_reach_the_terminal():
    Path("a.cl").write_text(RACE.replace("// expect", "// \x1b[2J\x07\u202e"), encoding="utf-8")
    text = lanelint("check", "a.cl").out
    assert "[2J" in text
    assert not set(text) & set("\x1b\x07\u202e")
