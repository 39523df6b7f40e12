"""What a checkout holds beside its sources neither ends a run nor is executed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.linting import check
from support.samples import CLEAN, RACY, write


def check_as_a_user(*words):
    """Root reads every folder, until it gives up the right to."""
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    if prefix and (not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode):
        pytest.skip("root cannot give up its rights here")
    command = *prefix, sys.executable, "-m", "lanelint", "check", "--output-format", "json", *words
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def closed():
    """Folders that cannot be listed, or not entered."""
    modes = {"build": 0, "ignored": 0, "excluded": 0, "listed": 0o444}
    for name, mode in modes.items():
        write(f"{name}/k.cl", RACY).parent.chmod(mode)
    write(".gitignore", "ignored/\n")
    write("lanelint.toml", 'exclude = ["excluded/"]\n')
    write("a.cl", '#include "absent.h"\n' + CLEAN)
    write("z/k.cl", CLEAN)
    write("z/.gitignore", "").chmod(0)
    yield
    for name in modes:
        Path(name).chmod(0o755)


def test_a_closed_folder_costs_only_itself_and_is_named_unless_it_is_left_out(closed):
    known = {"file": "build/k.cl", "kernel": "reverse", "rule": "local-race", "code": []}
    write("known.json", json.dumps({"version": 1, "findings": [known], "proved": []}))
    done = check_as_a_user("--baseline", "known.json", "--update-baseline")
    assert (done.returncode, [each["file"] for each in json.loads(done.stdout)["kernels"]]) == (0, ["a.cl", "z/k.cl"])
    passed_over = [line.split()[2] for line in done.stderr.splitlines() if "passed over" in line]
    assert passed_over == ["build", "listed", "z/.gitignore"]
    assert json.loads(Path("known.json").read_text())["findings"] == [known]


@pytest.mark.parametrize(("words", "status"), [(["--error-on-skipped"], 1), (["a.cl", "build"], 2)])
def test_it_fails_a_run_that_asks_for_it(closed, words, status):
    done = check_as_a_user(*words)
    assert (done.returncode, json.loads(done.stdout)["kernels"][0]["file"]) == (status, "a.cl")


def test_a_pipe_with_a_source_s_name_is_not_opened():
    for name in "pipe.h", "pipe.cl", "compile_commands.json", "lanelint.toml", ".gitignore":
        os.mkfifo(name)
    write("a.cl", CLEAN.replace("[64]", "[SIZE]"))
    assert len(check(".").kernels) == len(check("--changed", "a.cl").kernels) == 1


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_worker_imports_nothing_from_the_checkout(method):
    write("multiprocessing.py", "open('executed', 'w')")
    script = f"""import multiprocessing
from lanelint.project.workers import run_apart
multiprocessing.set_start_method({method!r})
print(list(run_apart(abs, [-3], 1, 3600)))"""
    # The `lanelint` command too starts without the working folder on its path.
    script = f"import sys; del sys.path[0]\n{script}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, Path("executed").exists()) == ("[(0, 3)]\n", False)
