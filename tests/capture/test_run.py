"""`lanelint run`, `pytest --lanelint` and `lanelint targets --detect`, as a user starts them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyopencl as cl
import pytest
from support.linting import check_source, lanelint
from support.programs import LUCKY, MENDED, PRINTS, RACY_PLACE

from lanelint.capture.devices import target_of
from lanelint.capture.records import Device
from lanelint.model.targets import find_targets

PLACE = "app.py:{}:{}".format(*RACY_PLACE)


def python(*words, **variables):
    environment = {**os.environ, **variables}
    environment.pop("OPENBLAS_NUM_THREADS", None)
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, env=environment, input="typed")


def run(*words):
    return python("-m", "lanelint", "run", *words)


def pytest_(*words):
    return python("-m", "pytest", "-p", "lanelint.capture.plugin", *words, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


def test_a_race_behind_a_right_answer_is_reported_by_run_and_by_check():
    (finding,) = check_source(LUCKY + PRINTS, name="app.py").findings
    assert (finding["line"], finding["column"]) == RACY_PLACE
    done = run("app.py")
    assert (done.returncode, done.stdout) == (1, "True\n")
    assert PLACE in done.stderr


def test_a_program_sees_and_does_what_it_would_alone():
    prelude = "import os, sys\nprint('numpy' in sys.modules, os.getenv('OPENBLAS_NUM_THREADS'), sys.path, sys.argv)\n"
    Path("app.py").write_text(prelude + MENDED + PRINTS + "print(__name__, input())\nraise KeyError('mine')\n")
    alone, done = python("app.py", "--notes", "a b"), run("app.py", "--notes", "a b")
    assert (done.returncode, done.stdout) == (1, alone.stdout)
    assert done.stderr.startswith(alone.stderr)
    assert "tested shift" in done.stderr


@pytest.mark.parametrize(
    ("text", "status", "verdict"),
    [(MENDED + PRINTS, 0, "tested"), (LUCKY + PRINTS + "import os; os._exit(7)", 7, "faulty")],
    ids=["clean", "dying"],
)
def test_the_status_is_the_programs_if_it_fails(text, status, verdict):
    Path("app.py").write_text(text)
    done = run("--output-format", "json", "--output-file", "report.json", "app.py")
    assert done.returncode == status
    assert [each["verdict"] for each in json.loads(Path("report.json").read_text())["kernels"]] == [verdict]


def test_the_settings_choose_the_rules():
    Path("app.py").write_text(LUCKY + PRINTS)
    Path("lanelint.toml").write_text('ignore = ["local-race"]')
    done = run("app.py")
    assert (done.returncode, "tested shift" in done.stderr) == (0, True)


def test_the_baseline_of_check_holds_for_run_and_the_plugin():
    Path("lanelint.toml").write_text('baseline = "known.json"')
    assert check_source(LUCKY + PRINTS, "--update-baseline", name="app.py").status == 0
    done = run("app.py")
    assert (done.returncode, "the baseline holds 1 finding" in done.stderr) == (0, True)
    assert lanelint("run", "--output-file", "known.json", "app.py").status == 2
    Path("other.py").write_text(LUCKY.replace("tile", "cells"))
    Path("app.py").write_text(LUCKY)
    Path("test_it.py").write_text(
        "import app, other\n"
        "def test_known(): app.shifted()\n"
        "def test_new(): other.shifted()\n"
        "def test_elsewhere(tmp_path, monkeypatch): monkeypatch.chdir(tmp_path); app.shifted()\n"
    )
    done = pytest_("--lanelint")
    failed = [each.split()[1] for each in done.stdout.splitlines() if each.startswith("FAILED")]
    assert (failed, "the baseline holds 1 finding" in done.stdout) == (["test_it.py::test_new"], True), done.stdout


def test_a_subprocess_is_followed_and_source_is_found_in_the_file_that_it_read():
    Path("shift.cl").write_text(LUCKY.split('"""')[1] % 64)
    Path("app.py").write_text(
        LUCKY.replace(LUCKY.split('"""')[1], "%d").replace("SOURCE)", "open('shift.cl').read())") + PRINTS
    )
    Path("outer.py").write_text("import subprocess, sys\nsubprocess.run([sys.executable, 'app.py'])")
    assert "shift.cl:7:27" in run("outer.py").stderr


def test_what_is_missing_is_named(monkeypatch):
    Path("app.py").write_text("")
    assert lanelint("run", "absent.py") == (2, "", "lanelint: error: absent.py: no such file\n")
    monkeypatch.setattr(cl, "get_platforms", list)
    assert "pip install pocl-binary-distribution" in lanelint("run", "app.py").err
    monkeypatch.setitem(sys.modules, "pyopencl", None)
    for words in ("run", "app.py"), ("targets", "--detect"):
        done = lanelint(*words)
        assert (done.status, "lanelint[opencl]" in done.err) == (2, True)


def test_the_plugin_fails_each_test_whose_launch_races():
    Path("app.py").write_text(LUCKY)
    Path("mended.py").write_text(MENDED)
    Path("test_it.py").write_text(
        "import app, mended, pytest\n"
        "@pytest.fixture\ndef early(): return app.shifted()\n"
        "def test_racy(): assert app.shifted()[5] == 4\n"
        "def test_mended(): assert mended.shifted()[5] == 4\n"
        "def test_again(early): assert early[5] == 4\n"
        "def test_skips(): app.shifted(); pytest.skip()\n"
        "def test_skips_mended(): mended.shifted(); pytest.skip()\n"
    )
    done = pytest_("--lanelint")
    failed = [each.split()[1] for each in done.stdout.splitlines() if each.startswith("FAILED")]
    assert (done.returncode, failed) == (1, [f"test_it.py::test_{each}" for each in ("racy", "again", "skips")])
    assert f"--> {PLACE}, in kernel shift" in done.stdout


def test_without_its_flag_the_plugin_imports_nothing_heavy():
    loaded = "[each for each in sys.modules if each.startswith(('lanelint', 'numpy', 'pyopencl', 'z3'))]"
    wanted = ["lanelint", "lanelint.capture", "lanelint.capture.plugin"]
    Path("test_it.py").write_text(f"import sys\ndef test_light(): assert sorted({loaded}) == {wanted}\n")
    assert pytest_().returncode == 0


def test_a_detected_model_can_be_saved_and_used():
    Path("here.toml").write_text(lanelint("targets", "--detect").out)
    target, device = find_targets("here.toml")[0], cl.get_platforms()[0].get_devices()[0]
    assert (target.max_group, target.local_per_group) == (device.max_work_group_size, device.local_mem_size)
    assert (target.compute_units, target.lockstep) == (device.max_compute_units, False)


@pytest.mark.parametrize(
    ("name", "architecture", "wave_size", "lockstep"),
    [("gfx906", "gfx906", 64, True), ("NVIDIA H200", "sm_90", 32, False), ("Next", "gfx9999", 64, False)],
)
def test_only_a_known_architecture_gives_lockstep(name, architecture, wave_size, lockstep):
    target = target_of(Device(name, "", "OpenCL 2.0", (), 256, 1 << 15, 7, True, architecture, wave_size))
    assert (target.wave_size, target.lockstep, target.compute_units) == (wave_size, lockstep, 7)
