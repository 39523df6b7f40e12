"""The launches of kernels.cl, and how a command's cost is measured. Needs GNU time."""

import math
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

SOURCE = Path(__file__).with_name("kernels.cl").resolve()
LANELINT = Path(sys.executable).with_name("lanelint")


class Workload(NamedTuple):
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]
    n: int
    is_regular: bool = True

    @property
    def elements(self) -> int:
        return max(math.prod(self.global_size), self.n)


WORKLOADS = (
    Workload("add", (1 << 20,), (256,), 1 << 20),
    Workload("reduce", (1 << 19,), (256,), 1 << 19),
    Workload("matmul", (144, 144), (16, 16), 144),
    Workload("scan", (1 << 18,), (256,), 1 << 18),
    Workload("histogram", (1 << 19,), (256,), 1 << 19),
    Workload("stencil", (640, 640), (16, 16), 640),
    Workload("skewed", (1 << 17,), (256,), 1 << 17, is_regular=False),
    Workload("narrow", (64,), (64,), 1 << 14, is_regular=False),
)


class Cost(NamedTuple):
    seconds: float  # of CPU time, for the whole process
    megabytes: float


def measure(command: list[str], folder: Path) -> Cost:
    # GNU time, since a child that is forked from here would start with this process's peak memory.
    timed = ["time", "--output", "usage", "--format", "%U %S %M", *command]
    subprocess.run(timed, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    user, system, kilobytes = map(float, (folder / "usage").read_text().split())
    return Cost(user + system, kilobytes / 1024)


def replay_cost(work: Workload, folder: Path) -> Cost:
    """The median of three runs. The buffers are left in `folder / "saved"`."""
    np.save(folder / "a.npy", np.arange(work.elements, dtype=np.float32))
    np.save(folder / "zeros.npy", np.zeros(work.elements, np.float32))
    command = [str(LANELINT), "replay", str(SOURCE), "--kernel", work.kernel, "--save", "saved"]
    command += ["--global-size", ",".join(map(str, work.global_size))]
    command += ["--local-size", ",".join(map(str, work.local_size))]
    command += ["--arg", "a=a.npy", "--arg", "out=zeros.npy", "--arg", f"n={work.n}"]
    return sorted(measure(command, folder) for _ in range(3))[1]
