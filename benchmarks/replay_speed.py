"""Times `lanelint replay` beside `oclgrind-kernel --data-races`, and checks that their results agree."""

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from workloads import SOURCE, WORKLOADS, Workload, measure, replay_cost

OCLGRIND = ["oclgrind-kernel", "--num-threads", "1"]


def write_simulation(work: Workload, folder: Path, *, dump: bool) -> str:
    size = f"size={4 * work.elements} float"
    lines = [
        str(SOURCE),
        work.kernel,
        *(" ".join(map(str, (*each, 1, 1)[:3])) for each in (work.global_size, work.local_size)),
        f"<{size} range=0:1:{work.elements - 1}>",
        f"<{size} fill=0{' dump' * dump}>",
        f"<size=4> {work.n}",
    ]
    (folder / "run.sim").write_text("\n".join(lines) + "\n")
    return "run.sim"


def results_agree(work: Workload, folder: Path) -> bool:
    """On the first and last group, which are all that --quick runs."""
    command = [*OCLGRIND, "--quick", write_simulation(work, folder, dump=True)]
    printed = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    expected = np.array(re.findall(r"\] = (\S+)", printed), np.float32)
    written = expected != 0
    ours = np.load(folder / "saved" / "out.npy")
    return bool(written.any() and np.allclose(ours[written], expected[written], rtol=1e-3))


def main() -> int:
    ratios = {}
    print("kernel       Oclgrind           lanelint           ratio")
    for work in WORKLOADS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            peer = measure([*OCLGRIND, "--data-races", write_simulation(work, folder, dump=False)], folder)
            ours = replay_cost(work, folder)
            if not results_agree(work, folder):
                sys.exit(f"{work.kernel}: the results differ")
        ratios[work] = peer.seconds / ours.seconds
        costs = "".join(f"{each.seconds:6.2f} s {each.megabytes:4.0f} MB   " for each in (peer, ours))
        print(f"{work.kernel:11}{costs}{ratios[work]:6.1f}", flush=True)
    regular = statistics.geometric_mean(ratio for work, ratio in ratios.items() if work.is_regular)
    irregular = min(ratio for work, ratio in ratios.items() if not work.is_regular)
    print(f"regular kernels: {regular:.1f} (geometric mean); irregular kernels: at least {irregular:.1f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
