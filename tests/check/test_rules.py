"""Each rule's manual tells the truth."""

import re
from pathlib import Path

import pytest
from support.linting import check_source, lanelint

from lanelint.rules import RULES


def example(rule, heading):
    """The source, and the flags that give its language."""
    language, source = re.search(f"## {heading}\n.*?```(\\w+)\n(.*?)```", RULES[rule].manual, re.DOTALL).groups()
    return source, "--language", language


@pytest.mark.parametrize("rule", RULES)
def test_the_bad_example_breaks_the_rule(rule):
    assert check_source(*example(rule, "Example"), "--notes").rules == [rule]


@pytest.mark.parametrize("rule", RULES)
def test_the_good_example_is_proved(rule):
    report = check_source(*example(rule, "Use instead"), "--notes")
    assert report.findings == []
    is_beyond_proofs = re.search("```amdgcn|```sass|cp_async_bulk", RULES[rule].manual)
    assert set(report.verdicts) == {"tested" if is_beyond_proofs else "proved"}


@pytest.mark.parametrize(("name", "flag"), [("rules.md", "--all"), ("assumptions.md", "--assumptions")])
def test_the_generated_pages_are_current(name, flag):
    page = Path(__file__).parents[2] / "docs" / name
    assert page.read_text(encoding="utf-8") == lanelint("rule", flag).out, "run `make docs`"


def test_rules_are_listed_and_explained():
    assert [line.split()[0] for line in lanelint("rule").out.splitlines()] == list(RULES)
    assert lanelint("rule", "lost-update").out == f"# lost-update\n\n{RULES['lost-update'].manual}"
    misspelt = lanelint("rule", "lost-updates")
    assert misspelt.status == 2
    assert "`lost-update`" in misspelt.err


ATOMICS = """// lanelint: --local-size 64
kernel void k(global int *data, int n) {{
    local int t[128];
    int i = get_local_id(0);
    t[i] = t[i + 64] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    {}
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = t[i];
}}"""
ROTATING = "for (int r = 0; r < n; r++) {{ atomic_inc(&t[(i + r) % 64]); {}(CLK_LOCAL_MEM_FENCE); }}"


@pytest.mark.parametrize(
    "body",
    [
        "atomic_inc(&t[63 - i]);",
        "if (i == 5) atomic_inc(&t[0]);",
        "atomic_inc(&t[i]); atomic_inc(&t[i + 64]);",
        ROTATING.format("barrier"),
    ],
)
def test_an_uncontended_atomic_is_a_note(body):
    report = check_source(ATOMICS.format(body), "--notes")
    assert (report.status, report.verdicts, report.rules) == (0, ["proved"], ["needless-atomic"])
    assert check_source(ATOMICS.format(body)).findings == []


@pytest.mark.parametrize(
    "body",
    [
        "atomic_inc(&t[i / 2]);",
        "atomic_inc(&t[i]); atomic_inc(&t[i + 1]);",
        "atomic_inc(&t[data[i] & 63]);",
        "atomic_inc(&t[n == 12345 ? 0 : i]);",
        "atomic_inc(&t[i]); data[i] = t[63 - i];",
        "atomic_inc(&data[i]);",
        ROTATING.format("mem_fence"),
    ],
)
def test_an_atomic_that_may_be_needed_is_not_noted(body):
    assert "needless-atomic" not in check_source(ATOMICS.format(body), "--notes").rules
