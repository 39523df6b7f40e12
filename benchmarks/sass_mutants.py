"""Checks the SASS rules against nvcc: silent on what it emits, and not once a needed wait bit or a BSSY is gone.

Needs `nvcc` and `nvdisasm` on the PATH. Listings that are named on the command line are used in place of compiling.
"""

import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from lanelint.check.file import check_file
from lanelint.config.options import Options

ARCHITECTURES = ("sm_75", "sm_80", "sm_90", "sm_120")
ROOT = Path(__file__).parents[1]
SOURCES = [*sorted(ROOT.glob("tests/cases/cuda/*.cu")), *sorted(ROOT.glob("examples/*.cu"))]
MOST = 6  # mutants of one kind in one function
RULES = ("missing-scoreboard-wait", "convergence-barrier")
# Where the fields lie in an instruction's high word. This is kept apart from the product's decoder on purpose.
_WRITE, _WAITS = 46, 52
_WORD = re.compile(r"\s*/\* (0x[0-9a-f]{16}) \*/\s*")


def listings():
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernel.cubin")
        for source in SOURCES:
            for architecture in ARCHITECTURES:
                command = ["nvcc", "-cubin", "-w", f"-arch={architecture}", source, "-o", cubin]
                if subprocess.run(command, capture_output=True, check=False).returncode == 0:
                    yield subprocess.check_output(["nvdisasm", "-hex", "-c", cubin], text=True)


def functions(text):
    head, *sections = re.split(r"(?m)^(?=\s*\.section\s+\.text\.)", text)
    return [(head + each).splitlines() for each in sections]


def _registers(line):
    return re.findall(r"\bU?R\d+", line)


def _is_needed(lines, at, scoreboard):
    """Whether this instruction names the result of an earlier one in its block, which no wait has come after."""
    for earlier in range(at - 1, 0, -1):
        if re.fullmatch(r"\s*[\w.$]+:\s*", lines[earlier]):
            return False
        if word := _WORD.fullmatch(lines[earlier]):
            control = int(word[1], 16)
            is_named = any(each in _registers(lines[at]) for each in _registers(lines[earlier - 1])[:1])
            if control >> _WRITE & 7 == scoreboard and is_named:
                return True
            if control >> _WAITS + scoreboard & 1 or "DEPBAR" in lines[earlier - 1]:
                return False
    return False


def cleared_waits(lines):
    for at, line in enumerate(lines):
        control = int(word[1], 16) if (word := _WORD.fullmatch(line)) else 0
        for scoreboard in range(6):
            bit = 1 << _WAITS + scoreboard
            if control & bit and _is_needed(lines, at - 1, scoreboard):
                yield at, f"/* {control ^ bit:#018x} */"


def dropped_openers(lines):
    return ((at, re.sub(r"BSSY[^;]*;", "NOP;", line)) for at, line in enumerate(lines) if " BSSY" in line)


def alarms_in(lines):
    report = check_file("compiled.sass", Options(), "\n".join(lines).encode())
    assert not report.errors and all(each.verdict != "skipped" for each in report.kernels), report
    return sum(each.rule in RULES for kernel in report.kernels for each in kernel.findings)


def main(paths):
    counts, chooser = Counter(), random.Random(0)
    for text in (Path(each).read_text() for each in paths) if paths else listings():
        for lines in functions(text):
            counts.update(functions=1, alarms=alarms_in(lines))
            for kind, changes in (("waits", list(cleared_waits(lines))), ("openers", list(dropped_openers(lines)))):
                for at, line in chooser.sample(changes, min(MOST, len(changes))):
                    is_reported = bool(alarms_in([*lines[:at], line, *lines[at + 1 :]]))
                    counts.update({kind: 1, f"reported {kind}": is_reported})
    print(f"{counts['functions']} functions, {counts['alarms']} alarms")
    print(f"cleared wait bits: {counts['reported waits']}/{counts['waits']} reported")
    print(f"dropped BSSYs: {counts['reported openers']}/{counts['openers']} reported")
    is_short = any(counts[f"reported {kind}"] < 0.95 * counts[kind] for kind in ("waits", "openers"))
    return int(counts["alarms"] > 0 or is_short)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
