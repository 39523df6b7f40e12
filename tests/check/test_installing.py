"""A wheel and a git URL each install a lanelint that runs outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from support.cases import FOLDER

ROOT = Path(__file__).parents[2]
PIP = sys.executable, "-m", "pip", "--disable-pip-version-check"


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_the_sources():
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"].values()
    for folder in folders:
        shutil.copytree(
            ROOT / folder, Path("copy", folder), symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, "copy")
    return Path("copy").absolute()


def wheel(sources):
    call(*PIP, "wheel", "--no-deps", "--wheel-dir", "dist", sources)
    return next(Path("dist").glob("*.whl"))


def git_url(sources):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    settings = "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    for words in ["init"], ["add", "."], ["commit", "--message", "Copy"]:
        call("git", *settings, *words, cwd=sources)
    return f"git+{sources.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_copy_runs(package, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:  # a hook points these at the checkout
        monkeypatch.delenv(name)
    call(*PIP, "install", "--no-deps", "--no-compile", "--target", "site", package(copy_of_the_sources()))
    shutil.rmtree("copy")
    shutil.copy(FOLDER / "neighbour.cl", ".")
    # With -S the dependencies are found on the path, but an editable install of lanelint is not.
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(["site", *map(sysconfig.get_path, ("purelib", "platlib"))]))
    output = call(sys.executable, "-S", "site/bin/lanelint", "check", "--exit-zero", "neighbour.cl")
    assert "error[local-race]" in output
    assert "proved shift_fixed" in output
