"""The kernels in tests/cases, and what their comments say about them.

- `expect: RULE` marks a line of a fault in its kernel, and `expect(KERNEL): RULE` one in a helper. `A|B` means either.
- `oracle:` before a kernel completes its launch for Oclgrind. lanelint's own check is not told it.
- `assumes:` before a kernel is one of the assumptions of its proof.
"""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "cases" / "opencl"
CUDA_FOLDER = FOLDER.with_name("cuda")
HARDWARE_FOLDER = FOLDER.with_name("hardware")
_KERNEL = re.compile(
    r"(?:kernel|__global__)\s+(?:__attribute__\S*\(\(.*?\)\)\)\s+)?void\s+(?:__launch_bounds__\(.*?\)\s+)?"
    r"(\w+)\(([^)]*)\)|\n\.(?:kernel|type) (\w+)"
)
_MARKER = re.compile(r"(?://|;|#) expect(?:\((\w+)\))?: (\S+)")


@dataclass
class Case:
    path: Path
    name: str
    parameters: list[str]
    launch: list[str]  # the flags of its directive and of its oracle
    assumptions: list[str]
    rules: set[str] = field(default_factory=set)
    lines: set[int] = field(default_factory=set)

    def __str__(self):
        return f"{self.path.stem}-{self.name}"


def _cases_in(path):
    text = path.read_text(encoding="utf-8")
    cases, starts, end = {}, {}, 0
    for kernel in _KERNEL.finditer(text):
        before = text[end : kernel.start()]
        launch = shlex.split(" ".join(re.findall("// (?:lanelint|oracle): (.*)", before)))
        assumptions = re.findall("// assumes: (.*)", before)
        name = kernel[1] or kernel[3]
        cases[name] = Case(path, name, (kernel[2] or "").split(","), launch, assumptions)
        starts[name], end = kernel.span()
    for marker in _MARKER.finditer(text):
        case = cases[marker[1] or [name for name, start in starts.items() if start < marker.start()][-1]]
        case.rules.update(marker[2].split("|"))
        case.lines.add(1 + text.count("\n", 0, marker.start()))
    return cases.values()


CASES = [case for path in sorted(FOLDER.glob("*.cl")) for case in _cases_in(path)]
FAULTY = [case for case in CASES if case.rules]
CORRECT = [case for case in CASES if not case.rules]
CUDA_CASES = [case for path in sorted(CUDA_FOLDER.glob("*.cu")) for case in _cases_in(path)]
HARDWARE_CASES = [case for path in sorted(HARDWARE_FOLDER.iterdir()) for case in _cases_in(path)]
