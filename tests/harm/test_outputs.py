"""No report, baseline or saved buffer takes the place of a file that the run reads."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.linting import check, lanelint
from support.samples import write

FLAGS = "--include", "first.txt", "--baseline", "known.json", "--target", "gpu.toml", "--arg", "x=x.npy"
INPUTS = (
    "k.txt", "step.txt", "first.txt", "known.json", "model.txt", "x.npy", "settings.txt", "commands.txt", "library.txt",
)  # fmt: skip


@pytest.fixture(autouse=True)
def project(scratch_folder):
    """Each input has a name that does not give it away."""
    write("k.txt", '#include "step.txt"\nkernel void k(global int *x) { x[get_local_id(0) * STEP] = FOUND; }\n')
    write("step.txt", "#define STEP 1\n")
    write("first.txt", "#define FIRST\n")
    write("known.json", '{"version": 1, "findings": [], "proved": []}')
    np.save("x.npy", np.zeros(4096, np.int32))
    for link, name, text in (
        ("gpu.toml", "model.txt", 'version = 1\n[mine]\nbase = "sm_80"\n'),
        ("lanelint.toml", "settings.txt", "local-size = 64\n"),
        ("compile_commands.json", "commands.txt", "[]"),
        ("library.cl", "library.txt", "#define FOUND 1\n"),
    ):
        Path(link).symlink_to(write(name, text))


def is_refused(name, *words):
    before = Path(name).read_bytes()
    done = lanelint(*words)
    return (done.status, "would overwrite" in done.err, Path(name).read_bytes()) == (2, True, before)


@pytest.mark.parametrize("name", INPUTS)
def test_a_report_spares_each_input_with_and_without_the_cache(name):
    for _ in range(2):
        assert is_refused(name, "check", "k.txt", "--jobs", 1, *FLAGS, "--output-file", name)
    assert len(list(Path(".lanelint_cache").glob("[0-9a-f]*"))) <= 1


def test_a_report_may_replace_an_earlier_one():
    for _ in range(2):
        assert check("k.txt", *FLAGS, "--output-file", "report.txt") == (0, "", "")
    assert json.loads(Path("report.txt").read_text())["kernels"][0]["verdict"] == "proved"


@pytest.mark.parametrize("spelling", ["./step.txt", "new/../step.txt", "soft", "hard", "here/step.txt"])
def test_another_spelling_is_the_same_file(spelling):
    Path("soft").symlink_to("step.txt")
    Path("hard").hardlink_to("step.txt")
    Path("here").symlink_to(".")
    assert is_refused("step.txt", "check", "k.txt", "--jobs", 1, "--output-file", spelling)


@pytest.mark.parametrize("name", ["step.txt", "settings.txt", "x.npy"])
def test_a_replay_spares_its_inputs(name):
    output = ("--save", ".") if name == "x.npy" else ("--output-file", name)
    assert is_refused(name, "replay", "k.txt", "--arg", "x=x.npy", *output)


@pytest.mark.parametrize("name", ["app", "step.txt", "settings.txt"])
def test_a_run_spares_the_program_and_what_it_reads(name):
    write("app", "open('step.txt').read()")
    assert is_refused(name, "run", "--output-file", name, "app")


@pytest.mark.parametrize("name", ["k.txt", "step.txt", "new.cl", "pyproject.toml", "missing.txt"])
def test_a_baseline_is_not_written_where_source_is_or_is_sought(name):
    write("first.txt", '#include "missing.txt"\n')
    before = Path(name).exists() and Path(name).read_bytes()
    assert check("k.txt", "--include", "first.txt", "--baseline", name, "--update-baseline").status == 2
    assert (Path(name).exists() and Path(name).read_bytes()) == before


@pytest.mark.skipif(not os.path.lexists("/dev/stdout"), reason="there is no /dev/stdout")
def test_a_report_to_standard_output_adds_to_the_file_behind_it():
    with write("log.txt", "earlier\n").open("a") as log:
        command = sys.executable, "-m", "lanelint", "check", "k.txt", "--output-file", "/dev/stdout"
        subprocess.run(command, stdout=log, check=True)
    assert Path("log.txt").read_text().startswith("earlier\nk.txt")
