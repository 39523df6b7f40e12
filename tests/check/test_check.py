"""`lanelint check`, as a user calls it."""

import io
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.cases import FOLDER
from support.linting import check, check_source, lanelint

CLEAN = "kernel void clean(global int *out) { out[get_global_id(0)] = 1; }\n"
RACY = """kernel void racy(global int *out) {
    local int t[64];
    int i = get_local_id(0);
    t[i] = i;
    out[i] = t[63 - i];
}
"""
UNREADABLE = "kernel void unreadable(global int *out) { out[0] = ; }\n"
STRIDED = "kernel void strided(global int *out, int stride) { out[get_global_id(0) * stride] = get_global_id(0); }\n"
SHIFT = "kernel void shift(global int *to, global int *from) { to[get_global_id(0)] = from[get_global_id(0) + 1]; }\n"
SCATTER = "kernel void scatter(global int *out, global int *at) { out[at[get_global_id(0)]] = get_global_id(0); }\n"
GUESSED = "kernel void guessed(global int *out, int mode) { if (mode == 3) out[0] = get_global_id(0); }\n"
LAUNCH = "--local-size", "64", "--num-groups", "1"


def reproduced(finding):
    return lanelint(*shlex.split(finding["witness"]["command"])[1:], "--output-format", "json").rules


@pytest.mark.parametrize(
    ("source", "flags", "status"),
    [
        (CLEAN, "", 0),
        ("", "", 0),
        (RACY, "", 1),
        (RACY, "--exit-zero", 0),
        (RACY, "--fail-on error", 1),
        (GUESSED, "", 1),
        (GUESSED, "--fail-on error", 0),
        (UNREADABLE, "", 0),
        (UNREADABLE, "--error-on-skipped", 1),
        (UNREADABLE + RACY, "", 1),
        (RACY + CLEAN, "--kernel clean", 0),
        (RACY, "--ignore local-race,lost-update", 0),
        (RACY, "--select global-race", 0),
        (RACY, "--select global-race,local-race", 1),
        (RACY, "--select local-race --ignore local-race", 0),
        (CLEAN, "--local-size 64 --global-size 100", 1),
        (CLEAN, "--local-size 64 --global-size 100 --cl-std CL2.0", 0),
    ],
)
def test_the_exit_status(source, flags, status):
    done = check_source(source, *flags.split())
    assert (done.status, done.err) == (status, "" if source else "lanelint: note: kernel.cl: no kernel was found\n")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--nonsense", "unrecognized"),
        ("missing.cl", "no such file"),
        ("--kernel other", "no kernel is named `other`"),
        ("--local-size 0", "positive"),
        ("--local-size 1,1,1,1", "one to three"),
        ("--local-size 1024,1024", "limit"),
        ("--num-groups 2 --global-size 64", "not allowed with"),
        ("--select local-races", "local-race"),
        ("--target sm_9000", "sm_9000"),
        ("--jobs 0", "positive"),
        ("--cl-std 9", "CL1.2"),
        ("--include missing.h", "no such file"),
        ("-D 1x", "NAME=VALUE"),
        ("--arg stride", "NAME=VALUE"),
        ("--arg stride=1.5", "type int"),
        ("--arg stride=1,2", "expected 1 value"),
        ("--arg stride=99999999999", "does not fit"),
        ("--arg out=7", ".npy"),
        ("--arg out=missing.npy", "cannot read"),
        ("--arg out=doubles.npy", "astype('int32')"),
        ("--arg out=objects.npy", "not a plain NumPy array"),
        ("--arg out=empty.npy", "not a plain NumPy array"),
        ("--arg out=ints.npy --arg out[0]=1", "comes from a file"),
        ("--assume 'stride >'", "stride >"),
        ("--output-file kernel.cl/report", "cannot write"),
        ("--exit-zero --arg stride=x", "type int"),
    ],
)
def test_a_bad_call_says_what_is_wrong(flags, complaint):
    for name, dtype in ("doubles", np.float64), ("ints", np.int32), ("objects", object):
        np.save(name, np.zeros(4, dtype))
    Path("empty.npy").touch()
    done = check_source(STRIDED, *shlex.split(flags))
    assert done.status == 2
    assert done.err.startswith("lanelint: error: ")
    assert complaint in done.err


def test_no_command_prints_the_help():
    done = lanelint()
    assert (done.status, done.out) == (2, "")
    assert "check" in done.err


def test_an_internal_failure_spares_the_other_kernels(monkeypatch):
    from lanelint.check import file

    check_job = file.check_job
    monkeypatch.delenv("LANELINT_DEBUG")
    monkeypatch.setattr(file, "check_job", lambda job, at: 1 / 0 if job.kernel.name == "racy" else check_job(job, at))
    done = check_source(RACY + CLEAN)
    assert (done.status, done.verdicts) == (2, ["skipped", "proved"])
    assert "internal failure" in done.err


@pytest.mark.parametrize("flag", ["--arg other=1", "--alias out=other", "--assume other>0"])
def test_a_flag_that_fits_no_kernel_is_a_warning(flag):
    done = check_source(CLEAN, *flag.split())
    assert (done.status, done.verdicts) == (0, ["proved"])
    assert "warning" in done.err and "other" in done.err


class TestDirectives:
    def test_one_applies_to_the_next_kernel_only(self):
        source = "// lanelint: --arg stride=0\n" + STRIDED + STRIDED.replace("strided", "second")
        assert check_source(source).verdicts == ["faulty", "proved"]
        assert check_source(source.replace("lanelint:", "lanelint-file:")).verdicts == ["faulty", "faulty"]

    def test_one_stays_with_its_kernel_when_another_is_chosen(self):
        directive = "// lanelint: --assume 'stride > 0'\n"
        source = directive + STRIDED + STRIDED.replace("strided", "second") + directive + CLEAN
        done = check_source(source, *LAUNCH, "--strict", "--kernel", "second")
        assert (done.verdicts, done.err) == (["faulty"], "")

    def test_the_command_line_beats_the_kernel_which_beats_the_file(self):
        source = "// lanelint-file: --arg stride=1\n/* lanelint: --arg stride=0 */\n" + STRIDED
        assert check_source(source).verdicts == ["faulty"]
        assert check_source(source, "--arg", "stride=2").verdicts == ["proved"]

    def test_a_file_is_sought_beside_the_source(self):
        Path("sub").mkdir()
        np.save("sub/at.npy", np.zeros(64, np.int32))
        Path("sub/a.cl").write_text(f"// lanelint: {' '.join(LAUNCH)} --arg at=at.npy\n{SCATTER}")
        (finding,) = check().findings
        assert reproduced(finding) == [finding["rule"]] == ["global-race"]

    @pytest.mark.parametrize("text", ["--local-size", "--strict", "--assume 'n", "ignore", "ignore[nothing]"])
    def test_a_bad_one_is_an_error_at_its_line(self, text):
        done = check_source(f"\n// lanelint: {text}\n{CLEAN}")
        assert done.status == 2
        assert "kernel.cl:2:1: bad directive" in done.err

    def test_one_after_the_last_kernel_is_a_warning(self):
        assert "no kernel follows" in check_source(CLEAN + "// lanelint: --local-size 4\n").err

    @pytest.mark.parametrize(
        ("old", "new", "verdict"),
        [
            ("63 - i];", "63 - i]; // lanelint: ignore[local-race] on purpose", "tested"),
            ("t[i] = i;", "t[i] = i; /* lanelint: ignore[global-race, local-race] */", "tested"),
            ("t[i] = i;", "// lanelint: ignore[local-race]\nt[i] = i;", "tested"),
            ("kernel", "// lanelint-file: ignore[local-race]\nkernel", "tested"),
            ("t[i] = i;", "t[i] = i; // lanelint: ignore[global-race]", "faulty"),
            ("id(0);", "id(0); // lanelint: ignore[local-race]", "faulty"),
        ],
    )
    def test_an_ignore_silences_its_rule_on_its_line(self, old, new, verdict):
        assert check_source(RACY.replace(old, new)).verdicts == [verdict]

    def test_an_ignore_leaves_another_race_on_the_same_array(self):
        later = "barrier(CLK_LOCAL_MEM_FENCE);\nif (out[64] == 123456) t[0] = i;\n}"
        source = RACY.replace("}", later).replace("t[i] = i;", "t[i] = i; // lanelint: ignore[local-race]")
        assert [each["line"] for each in check_source(source, *LAUNCH).findings] == [7]


class TestFacts:
    @pytest.mark.parametrize(("source", "assumption"), [(STRIDED, "stride >= 1"), (SCATTER, "distinct(at)")])
    def test_strict_drops_the_benefit_of_the_doubt(self, source, assumption):
        (kernel,) = check_source(source, *LAUNCH).kernels
        assert kernel["verdict"] == "proved"
        assert assumption in kernel["assumptions"]
        (finding,) = check_source(source, *LAUNCH, "--strict").findings
        assert reproduced(finding) == [finding["rule"]] == ["global-race"]

    def test_an_assumption_is_a_fact(self):
        (kernel,) = check_source(STRIDED, *LAUNCH, "--strict", "--assume", "stride > 0").kernels
        assert kernel["verdict"] == "proved"
        assert "stride > 0" in kernel["assumptions"]
        assert check_source(STRIDED, *LAUNCH, "--assume", "stride == 0").rules == ["global-race"]

    @pytest.mark.parametrize("name", ["assert", "__builtin_assume"])
    def test_an_assertion_is_a_fact(self, name):
        (kernel,) = check_source(STRIDED.replace("{", f"{{ {name}(stride > 0);"), *LAUNCH, "--strict").kernels
        assert kernel["verdict"] == "proved"
        assert "stride > 0 (asserted on line 1)" in kernel["assumptions"]

    @pytest.mark.parametrize("fact", ["stride > 0 && stride < 0", "get_local_id(0) < 1", "0"])
    def test_a_fact_that_cannot_hold_proves_nothing(self, fact):
        report = check_source(STRIDED, *LAUNCH, "--assume", fact)
        assert (report.verdicts, report.status) == (["skipped"], 2)

    def test_aliased_arguments_are_one_buffer(self):
        assert "pointer arguments do not overlap" in check_source(SHIFT, "--strict", *LAUNCH).kernels[0]["assumptions"]
        (finding,) = check_source(SHIFT, "--alias", "to=from").findings
        assert reproduced(finding) == [finding["rule"]] == ["global-race"]

    def test_a_warning_names_the_directive_that_settles_it(self):
        (finding,) = check_source(GUESSED).findings
        assert finding["level"] == "warning"
        assert "// lanelint: --arg mode=..." in finding["message"]
        assert [each["level"] for each in check_source(GUESSED, "--arg", "mode=3").findings] == ["error"]
        assert check_source(GUESSED, "--arg", "mode=2").verdicts == ["proved"]

    def test_a_proof_for_one_global_size_gives_the_whole_launch(self):
        source = "kernel void k(global int *out) { out[get_global_id(0) % 50021] = get_global_id(0); }"
        (kernel,) = check_source(source, "--num-groups", "2").kernels
        assert kernel["assumptions"] == ["the local size is 256"]

    @pytest.mark.parametrize(("space", "verdict"), [("constant", "proved"), ("global", "tested")])
    def test_only_a_constant_keeps_its_initial_value(self, space, verdict):
        source = f"{space} int stride = 1;\n" + STRIDED.replace(", int stride", "")
        assert check_source(source, *LAUNCH, "--cl-std", "CL2.0").verdicts == [verdict]

    @pytest.mark.parametrize(
        ("parameter", "value", "safe", "racy"),
        [
            ("int x", "x", "x=0x10", "x=0"),
            ("uint x", "x + 1 != 0", "x=7u", "x=-1"),
            ("float x", "x > 1.0f", "x=1.5f", "x=1e-3"),
            ("int2 x", "x.y", "x=0,1", "x=1,0"),
            ("int2 x", "x.y", "x.y=1", "x=0"),
            ("global int *x", "1 + (x[0] == 7) * -1", "x=constant:0", "x=constant:7"),
            ("global int *x", "x[3] != 7", "x[3]=1", "x[3]=7"),
        ],
    )
    def test_the_forms_of_an_argument(self, parameter, value, safe, racy):
        Path("a.cl").write_text(
            f"kernel void k(global int *out, {parameter}) {{ out[({value}) ? get_local_id(0) : 0] = get_local_id(0); }}"
        )
        assert [lanelint("replay", "a.cl", *LAUNCH, "--arg", each).status for each in (safe, racy)] == [0, 1]
        assert check("a.cl", *LAUNCH, "--arg", racy).rules == ["global-race"]

    def test_a_declared_size_bounds_a_buffer(self):
        np.save("out.npy", np.zeros(63, np.int32))
        assert check_source(CLEAN, *LAUNCH, "--arg", "out=out.npy").rules == ["out-of-bounds"]
        source = CLEAN.replace("global int", "local int")
        assert check_source(source, *LAUNCH, "--arg", "out=252").rules == ["out-of-bounds"]
        assert check_source(source, *LAUNCH, "--arg", "out=256").rules == []

    def test_a_finding_names_the_targets_that_have_it(self):
        report = check(FOLDER / "wave_tail.cl", "--target", "portable", "--target", "gfx906,sm_90")
        assert {target for each in report.findings for target in each["targets"]} == {"portable", "sm_90"}

    def test_the_reproduce_command_keeps_the_source_flags(self):
        Path("my headers").mkdir()
        Path("my headers/size.h").write_text("#define LAST (SIZE - ONE)\n")
        Path("first.h").write_text("#define ONE 1\n")
        source = '#include "size.h"\n' + RACY.replace("63", "LAST")
        (finding,) = check_source(source, "-D", "SIZE=(32 * 2)", "-I", "my headers", "--include", "first.h").findings
        assert reproduced(finding) == ["local-race"]


class TestFiles:
    def test_folders_are_searched_as_git_would(self):
        names = ["a.cl", "b.txt", "build/c.cl", "src/d.ocl", "src/e.gen.cl", "src/kept.gen.cl", ".git/f.cl"]
        for path in map(Path, names):
            path.parent.mkdir(exist_ok=True)
            path.write_text(CLEAN)
        Path(".gitignore").write_text("build/\n*.gen.cl\n")
        Path("src/.gitignore").write_text("!kept.gen.cl\n")
        Path("src/loop").symlink_to("..")

        def checked(*paths):
            return [kernel["file"] for kernel in check(*paths).kernels]

        assert checked() == ["a.cl", "src/d.ocl", "src/kept.gen.cl"]
        assert checked("src") == ["src/d.ocl", "src/kept.gen.cl"]
        assert checked("build/c.cl", "b.txt", Path("b.txt").absolute()) == ["build/c.cl", "b.txt"]

    def test_a_kernel_in_a_shared_header_is_reported_once(self):
        Path("shared.h").write_text(RACY)
        for name in "a.cl", "b.cl":
            Path(name).write_text('#include "shared.h"\n')
        assert [each["file"] for each in check().findings] == ["shared.h"]

    def test_a_shared_header_keeps_the_findings_of_each_configuration(self):
        Path("shared.h").write_text(RACY.replace("out[i] = t[63 - i];", "BODY;"))
        for name, body in ("a.cl", "out[i] = t[63 - i]"), ("b.cl", "out[0] = i"):
            Path(name).write_text(f'#define BODY {body}\n#include "shared.h"\n')
        assert check().rules == ["local-race", "global-race"]

    @pytest.mark.parametrize(("words", "name"), [(["-"], "stdin.cl"), (["--stdin-filename", "new/a.cl"], "new/a.cl")])
    def test_standard_input(self, words, name, monkeypatch):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(RACY.encode())))
        assert [(each["file"], each["line"]) for each in check(*words).findings] == [(name, 5)]

    def test_the_output_file_takes_the_place_of_standard_output(self):
        expected = check_source(RACY).out
        assert check("kernel.cl", "--output-file", "new/report.json") == (1, "", "")
        assert [path.read_text() for path in Path("new").iterdir()] == [expected]

    @pytest.mark.parametrize(
        "data",
        [
            RACY.replace("\n", "\r\n").encode(),
            RACY.encode("utf-8-sig"),
            RACY.replace("{", "{ // Grüße").encode("latin-1"),
            RACY.replace("{", "{ // \x0c \u2028 \x85").encode(),
            RACY.replace("    ", "\t").encode(),
            RACY.replace("    out", "/* 漢字 */ out").encode(),
        ],
        ids=["crlf", "bom", "latin-1", "odd-breaks", "tabs", "wide"],
    )
    def test_the_marks_lie_under_the_access(self, data):
        Path("a.cl").write_bytes(data)
        lines = lanelint("check", "a.cl").out.replace("漢字", "wide").split("\n")
        at = next(at for at, line in enumerate(lines) if "^" in line)
        assert lines[at - 1].startswith("5 | ")
        assert lines[at - 1][lines[at].index("^") : lines[at].rindex("^") + 1] == "t[63 - i]"

    @pytest.mark.parametrize("name", ["-dash.cl", "it's a $name.cl", "ü/漢.cl", os.fsdecode(b"\xff.cl")], ids=ascii)
    def test_an_odd_path_can_be_reproduced(self, name):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(RACY)
        (finding,) = check().findings
        assert finding["file"] == name
        assert reproduced(finding) == ["local-race"]

    def test_a_file_that_is_no_text_is_listed_as_skipped(self):
        Path("a.cl").write_bytes(bytes(range(256)))
        done = check()
        assert (done.status, [(each["name"], each["verdict"]) for each in done.kernels]) == (0, [(None, "skipped")])


def test_an_endless_loop_ends():
    source = "kernel void k(global int *p) { for (uint i = 0;; i++) p[get_global_id(0)] = i; }"
    assert check_source(source, *LAUNCH).status == 0
    done = lanelint("replay", "kernel.cl", *LAUNCH, "--max-steps", 1000)
    assert done.status == 0
    assert "did not finish" in done.err


def test_the_output_depends_on_neither_the_hash_seed_nor_the_jobs():
    names = ["divergence.cl", "histogram.cl", "rare_input.cl", "unstated.cl"]

    def output(seed):
        command = [sys.executable, "-m", "lanelint", "check", "--notes", "--no-cache", "--timeout", "3600"]
        command += ["--jobs", seed, *names]
        done = subprocess.run(command, cwd=FOLDER, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True)
        assert (done.returncode, done.stderr) == (1, b"")
        return done.stdout

    assert output("1") == output("2")
