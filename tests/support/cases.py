"""The kernels in tests/cases, what their comments say about them, and the test that holds lanelint to it.

- `expect: RULE` marks a line of a fault in its kernel, and `expect(KERNEL,...): RULE` one in a helper. `A,B` means
  both rules, `A|B` either, and `race` any rule for races.
- A kernel with no such mark has no finding and is proved, or tested if it is assembly. `expect: tested` says that it
  is only tested, and `expect: unproved` that it may get any finding, but no proof.
- `known miss: REASON` before a kernel makes it an expected failure, which fails once lanelint gets it right.
- `oracle:` before a kernel completes its launch for Oclgrind. lanelint's own check is not told it.
- `assumes:` before a kernel is one of the assumptions of its proof.
"""

import re
import shlex
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from support.linting import check

FOLDER = Path(__file__).parents[1] / "cases" / "opencl"
CUDA_FOLDER = FOLDER.with_name("cuda")
HARDWARE_FOLDER = FOLDER.with_name("hardware")
_KERNEL = re.compile(
    r"(?:kernel|__global__)\s+(?:__attribute__\S*\(\(.*?\)\)\)?\s+)?void\s+(?:__launch_bounds__\(.*?\)\s+)?"
    r"(\w+)\(([^)]*)\)|\n\.(?:kernel|type) (\w+)"
)
_MARKER = re.compile(r"(?://|;|#) expect(?:\(([\w,]+)\))?: (\S+)")
_RACES = "local-race|global-race|lost-update|fence-not-barrier|barrier-scope|lockstep-assumption"


class Mark(NamedTuple):
    line: int
    rules: tuple[str, ...]  # any one of them

    def fits(self, finding):
        return finding["rule"] in self.rules and any(
            place["line"] == self.line for place in (finding, *finding["related"])
        )


@dataclass
class Case:
    path: Path
    name: str
    parameters: list[str]
    launch: list[str]  # the flags of its directive and of its oracle
    assumptions: list[str]
    known_miss: str
    verdict: str
    marks: list[Mark] = field(default_factory=list)

    def __str__(self):
        return f"{self.path.stem}-{self.name}"


def cases_in(path):
    text = path.read_text(encoding="utf-8")
    cases, starts, end = {}, {}, 0
    for kernel in _KERNEL.finditer(text):
        before = text[end : kernel.start()]
        name = kernel[1] or kernel[3]
        cases[name] = Case(
            path,
            name,
            parameters=(kernel[2] or "").split(","),
            launch=shlex.split(" ".join(re.findall("// (?:lanelint|oracle): (.*)", before))),
            assumptions=re.findall("// assumes: (.*)", before),
            known_miss=" ".join(re.findall("(?://|;|#) known miss: (.*)", before)),
            verdict="tested" if path.suffix == ".s" else "proved",
        )
        starts[name], end = kernel.span()
    for marker in _MARKER.finditer(text):
        enclosing = [name for name, start in starts.items() if start < marker.start()][-1:]
        for name in marker[1].split(",") if marker[1] else enclosing:
            _mark(cases[name], 1 + text.count("\n", 0, marker.start()), marker[2])
    return list(cases.values())


def _mark(case, line, expected):
    if expected in ("proved", "tested", "unproved"):
        case.verdict = expected
        return
    case.verdict = "faulty"
    case.marks += [Mark(line, tuple((_RACES if each == "race" else each).split("|"))) for each in expected.split(",")]


def _cases_under(folder):
    return [case for path in sorted(folder.iterdir()) if path.is_file() for case in cases_in(path)]


CASES = _cases_under(FOLDER)
FAULTY = [case for case in CASES if case.marks and not case.known_miss]
CORRECT = [case for case in CASES if case.verdict in ("proved", "tested") and not case.known_miss]
CUDA_CASES = _cases_under(CUDA_FOLDER)
HARDWARE_CASES = _cases_under(HARDWARE_FOLDER)
CONTRACT_CASES = _cases_under(FOLDER.with_name("contract"))
REACH_CASES = _cases_under(FOLDER.with_name("reach"))

report_on = cache(check)


def kernel_of(case):
    (kernel,) = (each for each in report_on(case.path).kernels if each["name"] == case.name)
    return kernel


def findings_of(case):
    return [each for each in report_on(case.path).findings if each["kernel"] == case.name]


def for_each(cases):
    """Runs a test on each case, with the known misses as strict expected failures."""

    def parameter(case):
        miss = pytest.mark.xfail(reason=case.known_miss, raises=AssertionError, strict=True)
        return pytest.param(case, id=str(case), marks=[miss] if case.known_miss else [])

    return pytest.mark.parametrize("case", [parameter(case) for case in cases])


def differences(case):
    """Each way in which the report departs from the comments."""
    known = {each.name for each in cases_in(case.path)}
    found = [f"`{each['name']}` is no case" for each in report_on(case.path).kernels if each["name"] not in known]
    if all(each["name"] != case.name for each in report_on(case.path).kernels):
        return [*found, "the kernel is not reported"]
    kernel, findings = kernel_of(case), findings_of(case)
    if kernel["verdict"] not in (("tested", "faulty") if case.verdict == "unproved" else (case.verdict,)):
        found.append(f"expected {case.verdict}, not {kernel['verdict']}: {kernel.get('reason')}")
    if case.verdict == "unproved":
        return found
    found += (f"not assumed: {each}" for each in case.assumptions if each not in kernel["assumptions"])
    for mark in case.marks:
        if not any(map(mark.fits, findings)):
            found.append(f"missing: {'|'.join(mark.rules)} at line {mark.line}")
    said = set()
    for finding in findings:
        gist = finding["rule"], finding["line"], finding["message"]
        if gist in said or not any(mark.fits(finding) for mark in case.marks):
            found.append(f"surplus: {finding['rule']} at line {finding['line']}")
        said.add(gist)
    return found
