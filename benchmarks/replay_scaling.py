"""Shows how the replay's time and memory grow with ten times the work. Fails if either grows faster."""

import math
import sys
import tempfile
from pathlib import Path

from workloads import WORKLOADS, Workload, replay_cost

FACTOR = 10


def enlarged(work: Workload) -> tuple[Workload, float]:
    """A launch with about `FACTOR` times the work, and the exact factor."""
    if work.kernel == "narrow":
        return work._replace(n=FACTOR * work.n), FACTOR
    if len(work.global_size) == 1:
        return work._replace(global_size=(FACTOR * work.global_size[0],), n=FACTOR * work.n), FACTOR
    exponent = 3 if work.kernel == "matmul" else 2
    tile = work.local_size[0]
    side = math.ceil(work.n * FACTOR ** (1 / exponent) / tile) * tile
    return work._replace(global_size=(side, side), n=side), (side / work.n) ** exponent


def main() -> int:
    is_linear = True
    print("kernel       work    time  memory")
    for work in WORKLOADS:
        large, factor = enlarged(work)
        with tempfile.TemporaryDirectory() as folder:
            before, after = (replay_cost(each, Path(folder)) for each in (work, large))
        time, memory = after.seconds / before.seconds, after.megabytes / before.megabytes
        print(f"{work.kernel:10}{factor:6.1f}x {time:6.1f}x {memory:6.1f}x", flush=True)
        is_linear &= max(time, memory) <= factor
    return 0 if is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
