"""The pre-commit hook, and the GitHub action."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from support.linting import check, lanelint
from support.samples import CLEAN, RACY, RACY_CUDA, write

from lanelint.frontend.source.paths import LANGUAGES
from lanelint.frontend.source.repository import HEADER_SUFFIXES, OTHER_SUFFIXES
from lanelint.project import selection

ROOT = Path(__file__).parents[2]
(HOOK,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
USER = '#include "sync.h"\n' + CLEAN.replace("barrier(CLK_LOCAL_MEM_FENCE)", "WAIT")


def test_the_hook_covers_every_kind_of_source():
    for suffix in (*LANGUAGES, *HEADER_SUFFIXES, *OTHER_SUFFIXES, ".py", ".S", ".toml", ".json", "/.baseline"):
        assert re.search(HOOK["files"], f"src/a{suffix}")
    assert not re.search(HOOK["files"], "docs/a.cl.md")


def test_files_with_no_kernel_pass_in_silence():
    sources = {"a.h": "int f(void);", "a.cpp": "int main() {}", "a.py": "print('kernel')", "a.s": "mov rax, 1"}
    sources |= {"a.cuh": "#pragma once", "pyproject.toml": "[tool.ruff]", "Cargo.toml": "[", "package.json": "{}"}
    write("unchanged.cl", RACY)
    assert lanelint("check", "--changed", *(write(*each) for each in sources.items())) == (0, "", "")


def test_a_named_file_with_no_kernel_says_so():
    files = [write(*each) for each in {"a.cu": "int main() {}", "b.h": "", "c.py": "", "d.cl": CLEAN}.items()]
    write("e.cl", '#include "d.cl"\n')

    def named(*words):
        done = check(*words)
        assert done.status == 0
        return re.findall(r"lanelint: note: (.*): no kernel was found", done.err)

    assert named(*files, "e.cl") == ["a.cu", "b.h", "c.py"]
    assert named("--changed", *files) == ["a.cu"]
    assert named(".") == named("a.cu", "d.cl", "--kernel", "reverse") == []


@pytest.mark.parametrize(
    ("changed", "rechecked"),
    [
        ("app/lanelint.toml", ["app/a.cl", "app/wide.cl"]),
        ("app/own/pyproject.toml", ["app/own/b.cl"]),
        ("app/gone/lanelint.toml", []),
        ("tools/lanelint.toml", ["tools/c.cl"]),  # it was deleted
        ("app/cards.toml", ["app/wide.cl", "tools/c.cl"]),
        ("app/first.h", ["app/a.cl", "app/wide.cl"]),
        ("app/pyproject.toml", []),
        ("known", ["app/a.cl", "app/own/b.cl", "app/wide.cl", "tools/c.cl", "top.cl"]),
        ("lanelint.toml", ["app/a.cl", "app/own/b.cl", "app/wide.cl", "tools/c.cl", "top.cl"]),  # it names the baseline
    ],
)
def test_changed_settings_recheck_what_they_govern(changed, rechecked):
    write("lanelint.toml", "baseline = 'known'")
    write("known", '{"version": 1, "findings": [], "proved": []}')
    overrides = "[[overrides]]\npaths = 'wide.cl'\ntargets = 'cards.toml'"
    write("app/lanelint.toml", f"exclude = 'vendor'\nforced-includes = 'first.h'\n{overrides}")
    write("app/pyproject.toml", "[tool.ruff]")
    write("app/own/pyproject.toml", "[tool.lanelint]")
    write("app/cards.toml", "version = 1\n[card]\nbase = 'gfx906'")
    write("app/first.h", "")
    for name in "app/a.cl", "app/wide.cl", "app/vendor/v.cl", "app/own/b.cl", "top.cl":
        write(name, "kernel void k() {}")
    write("tools/c.cl", "// lanelint: --target ../app/cards.toml\nkernel void k() {}")
    done = check("--changed", changed)
    assert (done.status, [each["file"] for each in done.kernels]) == (0, rechecked)


def test_settings_that_a_commit_breaks_are_an_error():
    write("app/lanelint.toml", "targets = 'cards.toml'")
    write("app/a.cl", CLEAN)
    done = check("--changed", write("app/cards.toml", "version = 1\n[card]\nbase = 'none'"))
    assert (done.status, "app/cards.toml:3: unknown base" in done.err) == (2, True)
    done = check("--changed", write("empty/lanelint.toml", "strict = 1"))
    assert (done.status, "empty/lanelint.toml:1" in done.err, "cards" in done.err) == (2, True, False)


def test_a_changed_header_rechecks_what_includes_it():
    write("src/user.cl", USER)
    write("src/sync.h", '#include "deep/wait.h"\n')
    write("inc/deep/wait.h", "#define WAIT mem_fence(CLK_LOCAL_MEM_FENCE)\n")
    write("other/user.cl", USER)
    write("other/sync.h", "#define WAIT\n")
    write(".gitignore", "build\n")
    write("build/user.cl", '#include "../src/sync.h"\n' + RACY)
    for header in "inc/deep/wait.h", "src/sync.h":
        assert [(each["file"], each["verdict"]) for each in check("--changed", header).kernels] == [
            ("src/user.cl", "faulty")
        ]


def test_the_time_cap_names_what_it_left_out(monkeypatch):
    write("sync.h", "#define WAIT\n")
    write("user.cl", USER)
    write("changed.cl", USER)
    with monkeypatch.context() as patch:
        patch.setattr(selection, "time", type("Past", (), {"monotonic": lambda: time.monotonic() - 3600}))
        done = lanelint("check", "--changed", "sync.h", "changed.cl")
        write("known.json", '{"version": 1, "findings": [], "proved": [{"file": "user.cl", "kernel": "reverse"}]}')
        assert check("--changed", "sync.h", "--baseline", "known.json", "--error-on-lost-proof").status == 0
    assert "changed.cl:" in done.out.partition("\n\n")[0]
    assert "user.cl:1: skipped: it depends on a changed file, but was left out" in done.out
    assert "2 faulty" in lanelint("check", "--changed", "sync.h", "changed.cl", "--recheck-seconds", 3600).out


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_pre_commit_blocks_races_until_they_are_fixed(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "hooks"))
    monkeypatch.setenv("PIP_CONSTRAINT", str(write(tmp_path / "pins.txt", (ROOT / "constraints.txt").read_text())))
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    shutil.copytree(
        ROOT,
        "copy",
        symlinks=True,
        ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "build", "*.egg-info", "node_modules", "tests"),
    )
    for words in ["init"], ["add", "."], ["commit", "--message", "Copy"]:
        subprocess.run([*git, *words], cwd="copy", check=True, capture_output=True)
    for name, source in {"a.cl": RACY, "b c.cu": RACY_CUDA, "d.hip": RACY_CUDA, "e.py": "", "f.h": ""}.items():
        write(f"scratch/{name}", source)
    monkeypatch.chdir("scratch")

    def hook(*words):
        subprocess.run([*git, "add", "."], check=True)
        return subprocess.run([sys.executable, "-m", "pre_commit", *words], capture_output=True, text=True)

    subprocess.run([*git, "init", "--quiet"], check=True)
    with monkeypatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        blocked = hook("try-repo", "../copy", "lanelint")
    assert blocked.returncode == 1
    assert re.findall(r"--> (.*?):\d", blocked.stdout) == ["a.cl", "b c.cu", "d.hip"], blocked.stdout
    assert check("--fix").status == 0
    # try-repo would install lanelint again, so the same hook now runs this copy.
    local = HOOK | {"language": "system", "entry": f"{shlex.quote(sys.executable)} -m {HOOK['entry']}"}
    write(".pre-commit-config.yaml", yaml.safe_dump({"repos": [{"repo": "local", "hooks": [local]}]}))
    passed = hook("run")
    assert (passed.returncode, "3 kernels: 3 proved" in passed.stdout) == (0, True), passed.stdout


@pytest.mark.parametrize(
    ("source", "args", "status"), [(RACY, "", 1), (CLEAN, "--assume '1 < 2'", 0), (RACY, "--nonsense", 2)]
)
def test_the_action_s_check_step(source, args, status, tmp_path):
    write("my kernels/$(a).cl", source)
    write("temp/lanelint/bin/lanelint", f'#!/bin/sh\nexec "{sys.executable}" -m lanelint "$@"\n').chmod(0o755)
    (step,) = [each for each in ACTION["runs"]["steps"] if each.get("id") == "check"]
    variables = {"WORDS": f"{args} 'my kernels/$(a).cl'", "RUNNER_TEMP": "temp", "GITHUB_OUTPUT": "output"}
    command = "bash", "-eo", "pipefail", "-c", step["run"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=True)
    assert Path("output").read_text().split() == [
        f"status={status}",
        *["sarif-file=temp/lanelint.sarif"] * (status < 2),
    ]
    assert ("::error " in done.stdout) == (status == 1)


def test_the_action_imports_nothing_from_the_checkout(tmp_path):
    """The Python that it is given only says which venv and pip its flags and environment would find."""
    for name in "venv", "pip":
        write(f"{name}.py", "")
    probe = write(
        "temp/lanelint/bin/python",
        f'#!/bin/sh\n[ "$1" = -I ] && flag=-I\nexec "{sys.executable}" $flag -c '
        "'import venv, importlib.util as u; print(venv.__file__, u.find_spec(\"pip\"))'\n",
    ).absolute()
    probe.chmod(0o755)
    (step,) = [each for each in ACTION["runs"]["steps"] if each.get("name") == "Install lanelint"]
    variables = {"PYTHON": str(probe), "RUNNER_TEMP": str(tmp_path / "temp"), "PYTHONPATH": str(tmp_path)}
    found = subprocess.check_output(["bash", "-e", "-c", step["run"]], env=os.environ | variables, text=True)
    assert len(found.splitlines()) == 2
    assert str(tmp_path) not in found


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_action_and_its_steps():
    """It reads an action's interface but not its steps, so they are also given to it as a workflow."""
    shutil.copy(ROOT / "action.yml", ".")
    shutil.copytree(ROOT / ".github", ".github")
    Path(".git").mkdir()
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    write(
        ".github/workflows/steps.yml",
        yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}),
    )
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
