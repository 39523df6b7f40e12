"""Times a pyopencl program under `lanelint run` and under `oclgrind --data-races`, and compares what it prints.

lanelint replays every work-item of every launch here, as Oclgrind does.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = str(Path(__file__).with_name("python_program.py"))
ELEMENTS = {"arrays": 700_000, "sorting": 100_000}


def timed(*command: str) -> tuple[float, str]:
    start = time.perf_counter()
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, printed


def main() -> int:
    print("program    elements    alone  Oclgrind  lanelint  ratio")
    for work in sys.argv[1:] or ELEMENTS:
        program = PROGRAM, work, str(ELEMENTS[work])
        timed(sys.executable, *program)  # fills the driver's cache of compiled kernels
        alone, expected = timed(sys.executable, *program)
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.json")
            flags = "--every-launch", "--every-group", "--output-format", "json", "--output-file", str(report)
            ours, printed = timed(sys.executable, "-m", "lanelint", "run", *flags, *program)
            verdicts = {each["verdict"] for each in json.loads(report.read_text())["kernels"]}
        peer, simulated = timed("oclgrind", "--data-races", sys.executable, *program)
        if not printed == simulated == expected or verdicts != {"tested"}:
            sys.exit(f"{work}: the results differ, or not every kernel was tested")
        print(f"{work:9}{ELEMENTS[work]:10,}{alone:7.1f} s{peer:8.1f} s{ours:8.1f} s{peer / ours:7.1f}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
