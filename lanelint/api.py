"""lanelint from Python. The names in `__all__` are kept in later releases; docs/python.md describes them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanelint.check.concrete import declared_scenario, replay_in_full, written_buffers
from lanelint.config.arguments import bind_values
from lanelint.config.options import Facts, Options
from lanelint.config.schema import settings_of
from lanelint.frontend import limits
from lanelint.load.loading import read_jobs
from lanelint.load.recursion import deep_recursion
from lanelint.model.findings import Finding, KernelResult, Report, Verdict
from lanelint.model.launch import ZEROS
from lanelint.model.spans import UsageError
from lanelint.reports import terminal

__all__ = ["Result", "UsageError", "capture", "check", "replay"]

_Language = Literal["opencl", "cuda", "hip"]
_Sizes = int | Sequence[int]
_FILES = {"opencl": "<source>.cl", "cuda": "<source>.cu", "hip": "<source>.hip"}


@dataclass(repr=False, eq=False)
class Result:
    """`str()` gives the report as the command prints it."""

    _report: Report = field(default_factory=Report)
    buffers: dict[str, NDArray[Any]] = field(default_factory=dict)  # after `replay`: each array's final contents

    @property
    def kernels(self) -> list[KernelResult]:
        return list(self._report.kernels)

    @property
    def findings(self) -> list[Finding]:
        return self._report.findings

    @property
    def warnings(self) -> list[str]:
        """What the command would print on standard error."""
        return list(dict.fromkeys(self._report.errors + self._report.warnings))

    @property
    def ok(self) -> bool:
        """Some kernel was analysed, and none is faulty or skipped."""
        verdicts = {each.verdict for each in self.kernels}
        return bool(verdicts) and verdicts <= {Verdict.PROVED, Verdict.TESTED} and not self._report.errors

    def __str__(self) -> str:
        return terminal.full(self._report)

    def __repr__(self) -> str:
        return f"<Result: {terminal.concise(self._report).strip()}>"


class _Call(NamedTuple):
    file: str
    options: Options


def _call(language: str, defines: Mapping[str, object] | None, **launch: _Sizes | str | None) -> _Call:
    """Values are held to the same rules as the command's flags."""
    if language not in _FILES:
        raise UsageError(f"the language must be one of {', '.join(_FILES)}, not `{language}`")
    if not isinstance(defines, Mapping | None):
        raise UsageError("`defines` takes a dict of names and values")
    if wrong := [name for name in defines or () if not str(name).partition("(")[0].isidentifier()]:
        raise UsageError(f"`{wrong[0]}` is not the name of a macro")
    facts: dict[str, Any] = {}
    for keyword, value in launch.items():
        if value is None:
            continue
        name = "targets" if keyword == "target" else keyword
        try:
            facts[name] = settings_of(Facts)[name].kind.from_flags([",".join(map(str, np.ravel(value)))], Path())
        except UsageError as error:
            raise UsageError(f"`{keyword}`: {error}") from None
    options = Options(Facts(**facts))
    macros = tuple(f"{name}={int(each) if isinstance(each, bool) else each}" for name, each in (defines or {}).items())
    return _Call(_FILES[language], replace(options, source=options.source._replace(defines=macros)))


def _encoded(source: str | bytes) -> bytes:
    if not isinstance(source, str | bytes):
        raise UsageError(f"the source must be a string, not {type(source).__name__}")
    return source.encode(errors="replace") if isinstance(source, str) else source


def check(
    source: str | bytes,
    *,
    language: _Language = "opencl",
    defines: Mapping[str, object] | None = None,
    local_size: _Sizes | None = None,
    global_size: _Sizes | None = None,
    target: str | None = None,
    strict: bool = False,
) -> Result:
    """Check every kernel in `source`, as `lanelint check` does."""
    from lanelint.check.file import check_file  # the solver is slow to import

    file, options = _call(language, defines, local_size=local_size, global_size=global_size, target=target)
    options = replace(options, strict=strict, configurations=limits.CONFIGURATIONS)
    return Result(check_file(file, options, _encoded(source)))


def replay(
    source: str | bytes,
    arguments: Mapping[str, ArrayLike],
    *,
    global_size: _Sizes,
    local_size: _Sizes,
    kernel: str | None = None,
    language: _Language = "opencl",
    defines: Mapping[str, object] | None = None,
    dynamic_shared: int | None = None,
    target: str | None = None,
) -> Result:
    """Run one launch. `arguments` has an array for each buffer, a number for each scalar, and bytes for local ones.

    The arrays are left unchanged. One array that is given twice is one buffer.
    """
    if global_size is None or local_size is None:
        raise UsageError("replay needs both `global_size` and `local_size`")
    if not isinstance(arguments, Mapping):
        raise UsageError("`arguments` takes a dict, with the kernel's names for them as keys")
    file, options = _call(
        language, defines, local_size=local_size, global_size=global_size, dynamic_shared=dynamic_shared, target=target
    )
    facts = replace(options.facts, aliases=tuple(_aliases(arguments)))
    report = Report()
    with deep_recursion():
        options = replace(options, facts=facts, kernels=(kernel,) if kernel else ())
        jobs = read_jobs(file, _encoded(source), options, report)
        if not jobs:
            absent = f"the source has no kernel{f' named `{kernel}`' if kernel else ''}"
            raise UsageError(next((each.reason for each in report.kernels), absent))
        if len(names := dict.fromkeys(each.kernel.name for each in jobs)) > 1:
            raise UsageError(f"choose one kernel with `kernel=`: {', '.join(names)}")
        job = replace(jobs[0], given=bind_values(jobs[0].kernel, arguments))
        result, outcome = replay_in_full(job, declared_scenario(job, None, ZEROS))
    # No command can repeat a replay of arrays that are in no file.
    findings = [
        replace(each, witness={k: v for k, v in each.witness.items() if k != "command"}) for each in result.findings
    ]
    report.kernels = [replace(result, findings=tuple(findings))]
    report.warnings += [f"the replay did not finish: {outcome.stopped}"] * bool(outcome.stopped)
    buffers = {name: np.array(each) for name, each in written_buffers(job, outcome).items()}
    return Result(report, buffers | {name: buffers[other] for name, other in job.kernel.aliases.items()})


def _aliases(arguments: Mapping[str, ArrayLike]) -> Iterator[tuple[str, str]]:
    arrays = {name: each for name, each in arguments.items() if isinstance(each, np.ndarray) and each.ndim}
    for (a, first), (b, second) in combinations(arrays.items(), 2):
        if first.__array_interface__ == second.__array_interface__:
            yield a, b
        elif np.shares_memory(first, second):
            raise UsageError(f"`{a}` and `{b}` overlap in part; pass copies, or one array for both")


@contextmanager
def capture(
    *, every_launch: bool = False, every_group: bool = False, compare: bool = False, target: str | None = None
) -> Iterator[Result]:
    """Check the launches that pyopencl makes within the block. The result is filled in when the block ends."""
    from lanelint.capture.checker import Checker
    from lanelint.capture.recorder import Recorder, recording

    checker, result = Checker(_call("opencl", None, target=target).options, samples=not every_group), Result()
    try:
        with recording(Recorder(checker, every_launch=every_launch, compare=compare)):
            yield result
    finally:
        result._report = checker.finish()
