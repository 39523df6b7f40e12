"""Asks Oclgrind whether a launch has a race or a divergent barrier."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from lanelint.model.launch import triple
from support.arguments import LocalBytes


class Verdict(NamedTuple):
    races: bool
    diverges: bool
    log: str


def _argument(value):
    if isinstance(value, LocalBytes):
        return f"<size={value.size}>"
    data = np.asarray(value).tobytes()
    return f"<size={len(data)} uchar> " + " ".join(map(str, data))


def run_on_oclgrind(source, local_size, global_size, arguments, *, name=None, same_value_races=False):
    """Check the named kernel, or the first. It is not optimised, so that every access stays."""
    program = shutil.which("oclgrind-kernel")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("oclgrind-kernel is not installed")
    name = name or re.search(r"kernel\s+void\s+(\w+)", source)[1]
    sizes = [" ".join(map(str, triple(size))) for size in (global_size, local_size)]
    command = [program, "--data-races", "--num-threads", "1", "--build-options", "-cl-opt-disable -w"]
    command += ["--uniform-writes"] * same_value_races
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cl").write_text(source)
        lines = ["kernel.cl", name, *sizes, *map(_argument, arguments.values()), ""]
        Path(folder, "kernel.sim").write_text("\n".join(lines))
        done = subprocess.run([*command, "kernel.sim"], cwd=folder, capture_output=True, text=True)
    log = done.stdout + done.stderr
    assert done.returncode == 0 and "FATAL ERROR" not in log, log
    return Verdict("data race" in log, "divergence detected" in log, log)
