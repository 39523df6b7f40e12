"""Settings files, and directives that silence nothing."""

import codecs
import shlex

import pytest
from support.linting import check, lanelint
from support.samples import CLEAN, RACY, write

# Races in a group of more than LIMIT.
WRAPPING = "kernel void {}(global int *out) {{ int i = get_local_id(0); out[i % LIMIT] = i; }}\n"


@pytest.mark.parametrize(("name", "heading"), [("lanelint.toml", ""), ("pyproject.toml", "[tool.lanelint]\n")])
def test_defines_includes_and_targets(name, heading, monkeypatch):
    write(name, heading + 'defines = ["OUTER=4"]\nincludes = ["inc"]\ntargets = ["gfx906", "h200"]\nlocal-size = 64\n')
    write("inc/limit.h", "#define LIMIT (OUTER * 8)\n")
    write("src/near/limit.h", "#define LIMIT 64\n")
    path = write("src/a.cl", "#include <limit.h>\n" + WRAPPING.format("k"))
    monkeypatch.chdir(path.parent)
    (finding,) = check("a.cl").findings
    assert finding["targets"] == ["gfx906", "h200"]
    assert lanelint(*shlex.split(finding["witness"]["command"])[1:]).status == 1
    assert check("a.cl", "-D", "OUTER=8").verdicts == ["proved"]


def test_launches_for_paths_and_kernels():
    write(
        "lanelint.toml",
        """defines = { LIMIT = 32 }
        local-size = 32
        [[overrides]]
        paths = ["wide/"]
        local-size = [64]
        [[overrides]]
        paths = ["*.cl"]
        kernels = ["small_*"]
        local-size = "16"
        """,
    )
    for name in "a.cl", "wide/deep/b.cl":
        write(name, WRAPPING.format("k") + WRAPPING.format("small_k"))
    assert check().verdicts == ["proved", "proved", "faulty", "proved"]


@pytest.mark.parametrize("scope", ["", '[[overrides]]\nkernels = ["k"]\n'])
def test_a_directive_wins_over_settings_and_a_flag_over_both(scope):
    write("lanelint.toml", f"{scope}local-size = 64\nargs = {{ LIMIT = 32 }}\n")
    source = WRAPPING.format("k").replace("out)", "out, int LIMIT)")
    assert check(write("a.cl", source)).verdicts == ["faulty"]
    for directive in "lanelint: --local-size 32", "lanelint-file: --local-size 32", "lanelint-file: --arg LIMIT=64":
        assert check(write("a.cl", f"// {directive}\n{source}")).verdicts == ["proved"]
        assert check("a.cl", "--local-size", 128).verdicts == ["faulty"]


def test_the_nearest_file_wins_alone():
    write("lanelint.toml", 'ignore = ["local-race"]\n')
    write("own/lanelint.toml", "")
    write("other/pyproject.toml", "[tool.ruff]\n")
    for folder in "own", "other":
        write(f"{folder}/a.cl", RACY)
    assert [each["file"] for each in check().findings] == ["own/a.cl"]
    assert check("other", "--select", "local-race").rules == ["local-race"]


def test_a_change_of_settings_reaches_past_the_cache():
    write("a.cl", WRAPPING.format("k"))
    for size, status in (32, 0), (64, 1), (32, 0):
        write("lanelint.toml", f'defines = ["LIMIT=32"]\n[[overrides]]\nkernels = "k"\nlocal-size = {size}\n')
        assert lanelint("check", "--output-format", "concise").status == status


def test_an_excluded_file_is_checked_only_if_it_is_named_by_hand():
    write("lanelint.toml", codecs.BOM_UTF8 + b'# caf\xe9\r\nexclude = ["vendor"]')
    write("vendor/a.cl", RACY)
    assert [check(*words).status for words in ([], ["vendor/a.cl"], ["--changed", "vendor/a.cl"])] == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ndefine = []", ":2: unknown key `define`; did you mean `defines`?"),
        ("[[overrides]]\nlocal_size = 8", ":2: unknown key `local_size`; did you mean `local-size`?"),
        ("local-size = 8\n[[overrides]]\npaths = 'a'\nlocal-size = 0", ":4: `local-size`: expected one to three"),
        ("targets = ['sm90x']", ":1: `targets`: unknown target `sm90x`; did you mean"),
        ("ignore = ['local-races']", ":1: `ignore`: unknown rule `local-races`; did you mean `local-race`?"),
        ("strict = 'yes'", ":1: `strict`: expected true or false, not 'yes'"),
        ("defines = [4]", ":1: `defines`: expected a string, not 4"),
        ("local-size = true", ":1: `local-size`: expected a number"),
        ("select = []", ":1: `select`: it is empty"),
        ("baseline = ''", ":1: `baseline`: it is empty"),
        ("[[overrides]]\npaths = []", ":2: `paths`: it is empty"),
        ("version = 2", ":1: `version`: expected 1, not 2"),
        ("forced-includes = ['gone.h']", ":1: `forced-includes`: bad/gone.h: no such file"),
        ("[[overrides]]\nlocal-size = 8", ":2: an override needs `paths` or `kernels`"),
        ("[[overrides]]\nkernels = 'k'\ndefines = []", ":3: `defines` cannot be set for single kernels"),
        ("overrides = [1]", ":1: expected a table of settings, not 1"),
        ("num-groups = 1\nglobal-size = 8", ":2: give `num-groups` or `global-size`, not both"),
        ("# strict = true\nassume = ['strict == 1']\n'strict' = 1", ":3: `strict`: expected true or false"),
        ("overrides = [\n{paths = 'a', notes = true},\n{paths = 'b', notes = 1},\n]", ":3: `notes`: expected"),
        ("[[overrides]]\npaths = 'a'\nargs.n = 1\n[args]\nn = ''", ":4: `args`: expected NAME=VALUE"),
        ("[[overrides]]\npaths = 'a'\nbaseline = 'b'", ":3: `baseline` cannot be set in [[overrides]]"),
        ("paths = 'a'", ":1: `paths` cannot be set outside [[overrides]]"),
        ("targets = [", ": Invalid value (at end of document)"),
    ],
)  # fmt: skip
def test_bad_settings_are_placed_and_stop_only_their_own_files(text, message):
    write("bad/lanelint.toml", text)
    write("bad/a.cl", CLEAN)
    write("good.cl", CLEAN)
    done = check()
    assert (done.status, done.verdicts) == (2, ["proved"])
    assert f"bad/lanelint.toml{message}" in done.err


def test_an_ignore_that_silences_nothing_is_a_note():
    write("a.cl", RACY.replace("63 - i];", "63 - i];  // lanelint: ignore[local-race,lost-update] known"))
    done = check("--notes")
    assert (done.status, done.verdicts) == (0, ["tested"])
    assert [(each["rule"], each["level"], each["line"]) for each in done.findings] == [("unused-ignore", "note", 5)]
    assert "ignore[lost-update]" in done.findings[0]["message"]
    assert check().findings == check("--notes", "--ignore", "lost-update").findings == []


def test_an_ignore_in_a_kernel_that_was_not_checked_is_not_noted():
    write("a.cl", CLEAN + "kernel void odd(global int *p) { p[0] = ; }  // lanelint: ignore[global-race]\n")
    assert check("--notes").findings == []


def test_overrides_outside_the_table_of_a_pyproject_are_refused():
    write("pyproject.toml", "[tool.lanelint]\n[[overrides]]\npaths = 'a.cl'\nlocal-size = 8\n")
    done = lanelint("check", write("a.cl", CLEAN))
    assert (done.status, "[[tool.lanelint.overrides]]" in done.err) == (2, True)
