"""A job: one instance of a kernel on one target, with what is declared of it."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from lanelint.config.arguments import Given, argument_texts
from lanelint.config.directives import Directives
from lanelint.config.options import LARGEST_GROUP, Facts, Options
from lanelint.frontend.source.options import VERSIONS, SourceOptions
from lanelint.frontend.source.text import start_of
from lanelint.frontend.syntax.declarations import Syntax
from lanelint.load.results import is_ignored, result_of
from lanelint.model import ir
from lanelint.model.assumptions import declared_order
from lanelint.model.budget import BUDGET, Budget
from lanelint.model.faults import Fault
from lanelint.model.findings import Finding, KernelResult, Level, Verdict
from lanelint.model.hazards import BadLaunch, Hazard
from lanelint.model.launch import ZEROS, Launch, Scenario, triple
from lanelint.model.spans import SourceError, Span
from lanelint.model.targets import Target
from lanelint.rules import findings_for
from lanelint.rules.describe import Setting, sizes
from lanelint.runtime.interpreter.program import Program

if TYPE_CHECKING:
    from lanelint.load.instances import Instances


def _no_rival() -> None:
    """Unlike a lambda, it lets a job be pickled."""


@dataclass
class Job:
    file: str  # the one that was named; the kernel may be in a header
    kernel: ir.Kernel
    facts: Facts
    given: Given
    options: Options
    directives: Directives
    target: Target
    instance: int = 0
    premises: tuple[str, ...] = ()  # what the reading of the source assumed
    guesses: tuple[str, ...] = ()  # the sizes and template arguments that were chosen for it
    configuration: tuple[str, ...] = ()  # the macros that were defined to reach more of its code
    rival: Callable[[], Job | None] = _no_rival  # the same kernel with other guesses
    large_arguments: tuple[str, ...] = ()  # whose values from host code may keep a replay from its end
    launches: tuple[Span, ...] = ()  # in host code, if the local size comes from there
    has_guessed_types: bool = False
    is_lean: bool = False  # whether the kernels before it have used up its file's budget
    syntax: Callable[[], Syntax] = Syntax  # of its file
    sources: Mapping[str, str] = field(default_factory=dict)  # by file
    efforts: list[int] = field(default_factory=list)  # in steps, of each time that it or a copy of it was judged
    others: Instances | None = None  # of its kernel, that are still to be lowered

    @property
    def budget(self) -> Budget:
        return BUDGET.strict() if self.options.strict else BUDGET.lean() if self.is_lean else BUDGET

    @cached_property
    def orders(self) -> dict[str, int]:
        """The buffers that are declared `distinct` or `rising`, with the step."""
        return dict(filter(None, map(declared_order, self.facts.assumptions)))

    @cached_property
    def program(self) -> Program:
        return Program(self.kernel)

    @property
    def local_size(self) -> tuple[int, ...] | None:
        """If it is known."""
        size = self.kernel.required_local_size
        while size and len(size) > 1 and size[-1] == 1:
            size = size[:-1]
        return self.facts.local_size or size

    @property
    def may_have_smaller_last_group(self) -> bool:
        """Whether the language allows one, and nothing that is declared says if there is one."""
        is_allowed = self.kernel.language == "opencl" and self.options.source.version >= VERSIONS["CL2.0"]
        return is_allowed and not (self.facts.num_groups or (self.facts.global_size and self.local_size))

    def launch(self, local_size: Sequence[int], num_groups: Sequence[int]) -> Launch:
        """`num_groups` is used if no grid is declared."""
        if total := self.facts.global_size:
            return Launch(triple(local_size), triple(total), max(len(local_size), len(total)))
        return Launch.of_groups(local_size, self.facts.num_groups or num_groups)

    def launch_hazards(self, launch: Launch) -> list[Hazard]:
        required = self.kernel.required_local_size
        if required and triple(required) != launch.local_size:
            return [BadLaunch(launch, triple(required))]
        is_uneven = self.local_size and not launch.is_even and self.options.source.version < VERSIONS["CL2.0"]
        return [BadLaunch(launch, None)] if is_uneven else []

    def findings(
        self, hazards: Sequence[Hazard], scenario: Scenario, target: Target, *, is_guess: bool = False
    ) -> list[Finding]:
        """With their witnesses, and including those that the user ignores."""
        kernel = self.kernel
        setting = Setting(kernel.span, scenario.launch, target, kernel.language, is_guess, self.launches, kernel.body)
        findings = findings_for(hazards, setting)
        run = self._describe(scenario, target) if findings else {}
        return [
            replace(
                each,
                kernel=self.kernel.name,
                targets=(target.name,),
                is_size_known=bool(self.local_size),
                witness={**run, **each.witness} if each.witness else {},
            )
            for each in findings
        ]

    def would_report(self, fault: Fault) -> bool:
        findings = self.findings(fault.hazards, fault.scenario, self.target)
        return any(each.level is not Level.NOTE and not self.ignores(each) for each in findings)

    def guesses_near(self, finding: Finding) -> list[str]:
        """What was guessed of the source, with those first that the finding's own lines name."""
        lines = (self.line_at(label.span) for label in (finding.label, *finding.related))
        words = set(re.findall(r"\w+", "\n".join(lines)))
        return sorted(self.guesses, key=lambda each: "<" not in each and each.partition("=")[0] not in words)

    def line_at(self, span: Span) -> str:
        return "".join(self.sources.get(span.file, "").split("\n", span.line)[span.line - 1 : span.line])

    def ignores(self, finding: Finding) -> bool:
        return is_ignored(finding, self.options, self.directives)

    def result(self, findings: Sequence[Finding], reason: str | None, assumptions: Sequence[str] = ()) -> KernelResult:
        """With no `reason`, a kernel that has no finding is proved."""
        blank = KernelResult(self.kernel.name, self.kernel.span, Verdict.TESTED, target=self.target.name)
        return result_of(blank, findings, reason, (*self.premises, *assumptions), self.options, self.directives)

    def _describe(self, scenario: Scenario, target: Target) -> Mapping[str, object]:
        launch, arguments = scenario.launch, dict(argument_texts(scenario))
        words = [
            "lanelint",
            "replay",
            f"./{self.file}" if self.file.startswith("-") else self.file,
            "--kernel",
            self.kernel.name,
        ]
        words += ["--local-size", sizes(launch.local_size, launch.dimensions)]
        words += ["--num-groups" if launch.is_even else "--global-size"]
        words += [sizes(launch.num_groups if launch.is_even else launch.global_size, launch.dimensions)]
        if scenario.groups is not None:
            words += ["--only-groups", ",".join(map(str, scenario.groups))]
        words += ["--strict"] * (self.options.strict and self.kernel.language == "cuda")
        flags = [
            *([("--instance", str(self.instance))] if self.instance else []),
            *(("--instance", each) for each in self.options.facts.named_instances),
            *([("--language", self.options.language)] if self.options.language else []),
            *([("--dynamic-shared", str(size))] if (size := self.options.facts.dynamic_shared) is not None else []),
            *([("--cluster-size", sizes(shape))] if (shape := self.options.facts.cluster_size) else []),
            *(("--arg", f"{name}={text}") for name, text in arguments.items()),
            *(("--alias", "=".join(pair)) for pair in self.options.facts.aliases),
            *([("--target", target.file or target.name)] if self.facts.targets else []),
            *([("--wave-size", str(size))] if (size := self.facts.wave_size) == target.wave_size else []),
            *([("--opaque", str(scenario.opaque_results))] if scenario.opaque_results != ZEROS else []),
            *(("--waive-assertion", str(line)) for line in sorted(scenario.waived)),
            *(("--leap", ",".join(map(str, (line, *kept)))) for line, kept in sorted(scenario.leaps.items())),
            *(("--steer", f"{line}:{nth}={str(way).lower()}") for (line, nth), way in sorted(scenario.steered.items())),
            *_source_flags(self.options.source),
        ]
        return {
            "launch": {
                "local_size": list(launch.local_size),
                "global_size": list(launch.global_size),
                "num_groups": list(launch.num_groups),
            },
            "arguments": arguments,
            "command": shlex.join([*words, *(word for flag in flags for word in flag)]),
        }


def _source_flags(source: SourceOptions) -> Iterator[tuple[str, str]]:
    for flag, values in (("-D", source.defines), ("-I", source.include_folders), ("--include", source.forced_includes)):
        yield from ((flag, value) for value in values)
    if source.version != SourceOptions().version:
        yield "--cl-std", next(name for name, number in VERSIONS.items() if number == source.version)


def skipped(name: str | None, span: Span, cause: SourceError | str) -> KernelResult:
    if isinstance(cause, SourceError):
        where = f"line {cause.span.line}" if cause.span.file == span.file else f"{cause.span.file}:{cause.span.line}"
        cause = f"{where}: {cause.message}"
    return KernelResult(name, span, Verdict.SKIPPED, cause)


def urgency(local_size: Sequence[int] | None, instance: int) -> tuple[int, int]:
    """Instances with few work-items hide the most, and hosts tend to list the most general one last."""
    return -math.prod(local_size or (LARGEST_GROUP,)), -instance


def left_out(instances: Sequence[int]) -> str:
    numbers = ", ".join(map(str, sorted(instances)))
    subject = f"instances {numbers} were" if len(instances) > 1 else f"instance {numbers} was"
    return f"{subject} left out, since the budget for instances was used up; --instance checks one alone"


def unreadable(file: str, error: SourceError) -> KernelResult:
    return skipped(None, error.span if error.span.file == file else start_of(file), error)
