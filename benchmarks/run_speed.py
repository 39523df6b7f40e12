"""Times a pyopencl program under `lanelint run` and under `oclgrind --data-races`, and compares what it prints.

lanelint runs twice: as it does by default, and replaying every work-item of every launch, as Oclgrind does.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = str(Path(__file__).with_name("python_program.py"))
ELEMENTS = {"arrays": 2_000_000, "sorting": 150_000}


def timed(*command: str) -> tuple[float, str]:
    start = time.perf_counter()
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, printed


def checked(program: tuple[str, ...], expected: str, *flags: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        output = "--output-format", "json", "--output-file", str(report)
        seconds, printed = timed(sys.executable, "-m", "lanelint", "run", *flags, *output, *program)
        verdicts = {each["verdict"] for each in json.loads(report.read_text())["kernels"]}
    if printed != expected or verdicts != {"tested"}:
        sys.exit(f"{program[1]}: the results differ, or not every kernel was tested")
    return seconds


def main() -> int:
    print("program    elements    alone  Oclgrind   default  ratio  everything  ratio")
    for work in sys.argv[1:] or ELEMENTS:
        program = PROGRAM, work, str(ELEMENTS[work])
        timed(sys.executable, *program)  # fills the driver's cache of compiled kernels
        alone, expected = timed(sys.executable, *program)
        usual, whole = checked(program, expected), checked(program, expected, "--every-launch", "--every-group")
        peer, simulated = timed("oclgrind", "--data-races", sys.executable, *program)
        if simulated != expected:
            sys.exit(f"{work}: Oclgrind's results differ")
        ours = f"{usual:8.1f} s{peer / usual:7.1f}{whole:10.1f} s{peer / whole:7.1f}"
        print(f"{work:9}{ELEMENTS[work]:10,}{alone:7.1f} s{peer:8.1f} s{ours}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
