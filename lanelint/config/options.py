"""What the user has said. Each setting is declared here once, and its section decides where it may stand.

| Section   | Command line | Directive | Top of the settings | Override for paths | Override for kernels |
|-----------|--------------|-----------|---------------------|--------------------|----------------------|
| `Facts`   | yes          | yes       | yes                 | yes                | yes                  |
| `Choices` | yes          |           | yes                 | yes                |                      |
| `Project` | with a flag  |           | yes                 |                    |                      |
| `Scope`   |              |           |                     | yes                | yes                  |
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from lanelint.config import kinds
from lanelint.config.schema import appends, merged, setting, unites, updates
from lanelint.frontend.source.options import SourceOptions
from lanelint.model.spans import Span, UsageError
from lanelint.model.targets import Target, find_target
from lanelint.rules import RULES

LARGEST_GROUP = 1 << 16
LARGEST_LAUNCH = 1 << 40
LANGUAGE_NAMES = ("opencl", "cuda", "hip", "amdgcn", "sass", "il")
FORMAT_VERSION = 1
_DEFAULT_SECONDS = 100
_LARGEST_CLUSTER = 16


@dataclass(frozen=True)
class Facts:
    """Of a launch and its hardware."""

    local_size: tuple[int, ...] | None = setting(
        "local-size", "--local-size", kinds.sizes(LARGEST_GROUP, "work-items in a group"),
        "the size of a work-group", group="launch",
    )  # fmt: skip
    num_groups: tuple[int, ...] | None = setting(
        "num-groups", "--num-groups", kinds.sizes(LARGEST_LAUNCH, "groups"),
        "the number of work-groups", group="launch", rival="global_size",
    )  # fmt: skip
    global_size: tuple[int, ...] | None = setting(
        "global-size", "--global-size", kinds.sizes(LARGEST_LAUNCH, "work-items"),
        "the number of work-items, instead of --num-groups", group="launch", rival="num_groups",
    )  # fmt: skip
    arguments: Mapping[str, str] = setting(
        "args", "--arg", kinds.ARGUMENTS,
        "a number; for a buffer, a .npy file or a fill such as random:1; for a local pointer, its bytes",
        group="launch", merge=updates,
    )  # fmt: skip
    assumptions: tuple[str, ...] = setting(
        "assume", "--assume", kinds.CONDITIONS,
        "a C condition on arguments and launch", group="launch", merge=unites,
    )  # fmt: skip
    aliases: tuple[tuple[str, str], ...] = setting(
        "aliases", "--alias", kinds.ALIASES,
        "two pointer arguments are one buffer", group="launch", merge=appends,
    )  # fmt: skip
    instances: tuple[str, ...] = setting(
        "instances", "--instance", kinds.INSTANCES,
        "only this instance of a kernel: its number, or its name with template arguments", group="launch", merge=unites,
    )  # fmt: skip
    targets: tuple[Target, ...] = setting(
        "targets", "--target", kinds.TARGETS,
        "an architecture, a product or a .toml file of models (default: portable); repeatable", group="hardware",
    )  # fmt: skip
    cluster_size: tuple[int, ...] | None = setting(
        "cluster-size", "--cluster-size", kinds.sizes(_LARGEST_CLUSTER, "blocks in a cluster"),
        "the blocks in a CUDA cluster", group="launch",
    )  # fmt: skip
    dynamic_shared: int | None = setting(
        "dynamic-shared", "--dynamic-shared", kinds.BYTES,
        "the size of extern __shared__ memory", group="launch",
    )  # fmt: skip
    wave_size: int | None = setting(
        "wave-size", "--wave-size", kinds.WAVE_SIZE,
        "on targets that have a choice", group="hardware",
    )  # fmt: skip
    compute_units: int | None = setting(
        "compute-units", "--compute-units", kinds.COUNT,
        "the device's SMs or CUs", group="hardware",
    )  # fmt: skip
    registers: int | None = setting(
        "registers", "--registers", kinds.COUNT,
        "the vector registers that a work-item uses", group="hardware",
    )  # fmt: skip

    def over(self, weaker: Facts) -> Facts:
        return merged(self, weaker)

    def flags(self) -> list[str]:
        """Those that name a kernel's arguments, and so may fail to apply."""
        return [
            *(f"--arg {name}" for name in self.arguments),
            *(f"--alias {a}={b}" for a, b in self.aliases),
            *(f"--assume {text}" for text in self.assumptions),
        ]

    @property
    def numbered_instances(self) -> list[int]:
        return [int(each) for each in self.instances if each.isdecimal()]

    @property
    def named_instances(self) -> list[str]:
        return [each for each in self.instances if not each.isdecimal()]

    @property
    def chosen_targets(self) -> tuple[Target, ...]:
        targets = self.targets or (find_target("portable"),)
        if self.wave_size and not any(each.can_run(self.wave_size) for each in targets):
            raise UsageError(f"{', '.join(each.name for each in targets)} cannot run waves of {self.wave_size}")
        return tuple(each.refined(self.wave_size, self.compute_units, self.registers) for each in targets)


@dataclass(frozen=True)
class Choices:
    """How a file is read and checked."""

    defines: tuple[str, ...] = setting(
        "defines", "-D", kinds.DEFINITIONS,
        "define a macro", group="source", merge=appends,
    )  # fmt: skip
    includes: tuple[str, ...] = setting(
        "includes", "-I", kinds.FOLDERS,
        "search here for headers", group="source", merge=appends,
    )  # fmt: skip
    forced_includes: tuple[str, ...] = setting(
        "forced-includes", "--include", kinds.EXISTING_FILES,
        "read this file first", group="source", merge=appends,
    )  # fmt: skip
    language: str | None = setting(
        "language", "--language", kinds.choice(*LANGUAGE_NAMES),
        "the language, whatever the file is called", group="source",
    )  # fmt: skip
    cl_std: int | None = setting(
        "cl-std", "--cl-std", kinds.OPENCL_VERSION,
        "CL1.2 (default), CL2.0, CL3.0 or CL3.1", group="source",
    )  # fmt: skip
    select: tuple[str, ...] = setting(
        "select", "--select", kinds.not_empty(kinds.RULES),
        "only these rules, comma-separated", group="report",
    )  # fmt: skip
    ignore: tuple[str, ...] = setting(
        "ignore", "--ignore", kinds.RULES,
        "not these rules", group="report", merge=appends,
    )  # fmt: skip
    notes: bool | None = setting(
        "notes", "--notes", kinds.SWITCH,
        "also show notes", group="report",
    )  # fmt: skip
    strict: bool | None = setting(
        "strict", "--strict", kinds.SWITCH,
        "give no benefit of the doubt: report any input that breaks a kernel", group="analysis",
    )  # fmt: skip
    timeout: int | None = setting(
        "timeout", "--timeout", kinds.SECONDS,
        f"the backstop for one file (default: {_DEFAULT_SECONDS})", group="analysis",
    )  # fmt: skip


@dataclass(frozen=True)
class Project:
    """What concerns a whole run."""

    fail_on: str | None = setting(
        "fail-on", "--fail-on", kinds.choice("error", "warning"),
        "the lowest level that fails the run (default: warning)", group="report",
    )  # fmt: skip
    error_on_skipped: bool | None = setting(
        "error-on-skipped", "--error-on-skipped", kinds.SWITCH,
        "fail the run if a kernel is skipped", group="report",
    )  # fmt: skip
    baseline: Path | None = setting(
        "baseline", "--baseline", kinds.not_empty(kinds.FILE),
        "report only the findings that it lacks", group="workflow",
    )  # fmt: skip
    error_on_lost_proof: bool | None = setting(
        "error-on-lost-proof", "--error-on-lost-proof", kinds.SWITCH,
        "fail if a kernel that the baseline has proved no longer is", group="workflow",
    )  # fmt: skip
    exclude: tuple[str, ...] = setting("exclude", None, kinds.PATTERNS)
    version: int | None = setting("version", None, kinds.choice(FORMAT_VERSION))


@dataclass(frozen=True)
class Scope:
    """What an override applies to."""

    paths: tuple[str, ...] = setting("paths", None, kinds.not_empty(kinds.PATTERNS))
    kernels: tuple[str, ...] = setting("kernels", None, kinds.not_empty(kinds.NAMES))


SECTIONS: tuple[type, ...] = (Facts, Choices, Project, Scope)


class Launches(NamedTuple):
    """What a settings file says of one source file. Directives win over it."""

    of_file: Facts = Facts()
    of_kernels: tuple[tuple[str, Facts], ...] = ()  # by a pattern of names; later ones win


@dataclass(frozen=True)
class Options:
    """All that the check of one file goes by."""

    facts: Facts = field(default_factory=Facts)
    source: SourceOptions = field(default_factory=SourceOptions)
    language: str | None = None  # None to go by the file name
    kernels: tuple[str, ...] = ()  # empty for all
    ignored: frozenset[str] = frozenset()
    lots: int = 1  # into which a file's kernels fall, each with a budget of its own
    share: tuple[int, int] = (0, 1)  # which part of the lots to check, and of how many
    configurations: int = 0  # the most that are tried beyond the default one
    strict: bool = False
    notes: bool = False
    seconds: float = _DEFAULT_SECONDS  # for one file; only a backstop
    deadline: float = math.inf  # on the monotonic clock, for a file that may be left out
    launches: Launches = field(default_factory=Launches)
    stated: Choices = field(default_factory=Choices)  # on the command line, to be laid over each file's settings
    heeds_ignores: bool = True  # those in the source
    to_fix: tuple[Span, ...] = ()  # the findings for which a fix is sought

    def lot_of(self, kernel: str | None) -> int:
        return zlib.crc32(f"{kernel}".encode()) % self.lots

    def over(self, settled: Choices) -> Options:
        """With the fields that follow from `stated`, and from the settings beneath it."""
        stated = self.stated
        choices = merged(stated, settled)
        source = self.source._replace(
            defines=choices.defines,
            include_folders=stated.includes + settled.includes,  # the first folder that has a header wins
            forced_includes=choices.forced_includes,
            version=choices.cl_std or SourceOptions().version,
        )
        ignore = stated.ignore if stated.select else choices.ignore  # --select replaces both keys
        return replace(
            self,
            source=source,
            language=choices.language,
            ignored=frozenset(RULES).difference(choices.select or RULES).union(ignore),
            strict=bool(choices.strict),
            notes=bool(choices.notes),
            seconds=choices.timeout or _DEFAULT_SECONDS,
        )
