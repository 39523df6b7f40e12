"""What the user has said: facts about the launch, and how to run."""

from __future__ import annotations

import argparse
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, NoReturn

from lanelint.frontend.builtins.predefined import VERSIONS
from lanelint.frontend.source.options import SourceOptions
from lanelint.model.spans import Span, UsageError
from lanelint.model.targets import Target, find_target, find_targets
from lanelint.model.targets.facts import WIDEST_WAVE
from lanelint.model.targets.loading import is_wave_size

LARGEST_GROUP = 1 << 16
LARGEST_LAUNCH = 1 << 40
LANGUAGE_NAMES = ("opencl", "cuda", "hip", "amdgcn")


@dataclass(frozen=True)
class Facts:
    local_size: tuple[int, ...] | None = None
    num_groups: tuple[int, ...] | None = None
    global_size: tuple[int, ...] | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    aliases: tuple[tuple[str, str], ...] = ()
    targets: tuple[Target, ...] = ()
    dynamic_shared: int | None = None
    wave_size: int | None = None
    compute_units: int | None = None
    registers: int | None = None

    def over(self, weaker: Facts) -> Facts:
        grid = self if self.num_groups or self.global_size else weaker
        return Facts(
            self.local_size or weaker.local_size,
            grid.num_groups,
            grid.global_size,
            {**weaker.arguments, **self.arguments},
            tuple(dict.fromkeys(weaker.assumptions + self.assumptions)),
            weaker.aliases + self.aliases,
            self.targets or weaker.targets,
            weaker.dynamic_shared if self.dynamic_shared is None else self.dynamic_shared,
            self.wave_size or weaker.wave_size,
            self.compute_units or weaker.compute_units,
            self.registers or weaker.registers,
        )

    def flags(self) -> list[str]:
        """Those that name a kernel's arguments, and so may fail to apply."""
        return [
            *(f"--arg {name}" for name in self.arguments),
            *(f"--alias {a}={b}" for a, b in self.aliases),
            *(f"--assume {text}" for text in self.assumptions),
        ]

    @property
    def chosen_targets(self) -> tuple[Target, ...]:
        targets = self.targets or (find_target("portable"),)
        if self.wave_size and not any(each.can_run(self.wave_size) for each in targets):
            raise UsageError(f"{', '.join(each.name for each in targets)} cannot run waves of {self.wave_size}")
        return tuple(each.refined(self.wave_size, self.compute_units, self.registers) for each in targets)


class Launches(NamedTuple):
    """What a settings file says of one source file. Directives win over it."""

    of_file: Facts = Facts()
    of_kernels: tuple[tuple[str, Facts], ...] = ()  # by a pattern of names; later ones win


@dataclass(frozen=True)
class Options:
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
    seconds: float = 60  # for one file; only a backstop
    deadline: float = math.inf  # on the monotonic clock, for a file that may be left out
    launches: Launches = field(default_factory=Launches)
    stated: tuple[str, ...] = ()  # flags that were given, where their value cannot show it
    heeds_ignores: bool = True  # those in the source
    to_fix: tuple[Span, ...] = ()  # the findings for which a fix is sought

    def lot_of(self, kernel: str | None) -> int:
        return zlib.crc32(f"{kernel}".encode()) % self.lots


class FlagParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def add_launch_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that directives share with the command line."""
    flags = parser.add_argument_group("launch")
    flags.add_argument("--local-size", type=_local_size, metavar="X[,Y[,Z]]", help="the size of a work-group")
    grid = flags.add_mutually_exclusive_group()
    grid.add_argument("--num-groups", type=_sizes, metavar="X[,Y[,Z]]", help="the number of work-groups")
    grid.add_argument("--global-size", type=_sizes, metavar="X[,Y[,Z]]", help="the number of work-items")
    flags.add_argument("--dynamic-shared", type=_bytes, metavar="BYTES", help="the size of extern __shared__ memory")
    flags.add_argument(
        "--arg", type=_assignment, action="append", default=[], metavar="NAME=VALUE",
        help="a number; for a buffer, a .npy file or a fill such as random:1; for a local pointer, its bytes",
    )  # fmt: skip
    flags.add_argument(
        "--assume", action="append", default=[], metavar="EXPR", help="a C condition on arguments and launch"
    )
    flags.add_argument(
        "--alias",
        type=_assignment,
        action="append",
        default=[],
        metavar="A=B",
        help="two pointer arguments are one buffer",
    )
    hardware = parser.add_argument_group("hardware")
    hardware.add_argument(
        "--target", action="append", default=[], metavar="NAME",
        help="an architecture, a product or a .toml file of models (default: portable); repeatable",
    )  # fmt: skip
    hardware.add_argument("--wave-size", type=_wave_size, metavar="N", help="on targets that have a choice")
    hardware.add_argument("--compute-units", type=_count, metavar="N", help="the device's SMs or CUs")
    hardware.add_argument("--registers", type=_count, metavar="N", help="the vector registers that a work-item uses")


def facts_from(flags: argparse.Namespace, folder: Path = Path()) -> Facts:
    """Files of models are sought from `folder`."""
    targets = tuple(dict.fromkeys(each for text in flags.target for each in find_targets(text, folder)))
    return Facts(
        flags.local_size,
        flags.num_groups,
        flags.global_size,
        dict(flags.arg),
        tuple(flags.assume),
        tuple(flags.alias),
        targets,
        flags.dynamic_shared,
        flags.wave_size,
        flags.compute_units,
        flags.registers,
    )


def opencl_version(text: str) -> int:
    name = "CL" + text.upper().removeprefix("CL")
    if name not in VERSIONS:
        raise UsageError(f"expected one of {', '.join(VERSIONS)}, not `{text}`")
    return VERSIONS[name]


def checked_definition(definition: str) -> str:
    if not definition.partition("=")[0].partition("(")[0].isidentifier():
        raise UsageError(f"-D {definition}: expected NAME or NAME=VALUE")
    return definition


def _sizes(text: str) -> tuple[int, ...]:
    try:
        sizes = tuple(int(part) for part in text.split(","))
    except ValueError:
        sizes = ()
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise argparse.ArgumentTypeError(f"expected one to three positive numbers, such as 16,16, not `{text}`")
    if math.prod(sizes) > LARGEST_LAUNCH:
        raise argparse.ArgumentTypeError(f"{text} is past the limit of {LARGEST_LAUNCH:,}")
    return sizes


def _local_size(text: str) -> tuple[int, ...]:
    if math.prod(sizes := _sizes(text)) > LARGEST_GROUP:
        raise argparse.ArgumentTypeError(f"{text} is past the limit of {LARGEST_GROUP:,} work-items in a group")
    return sizes


def _bytes(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"expected a number of bytes, not `{text}`")
    return int(text)


def _count(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 7 and int(text)):
        raise argparse.ArgumentTypeError(f"expected a number from 1 to 999,999, not `{text}`")
    return int(text)


def _wave_size(text: str) -> int:
    if not is_wave_size(size := _count(text)):
        raise argparse.ArgumentTypeError(f"expected a power of two up to {WIDEST_WAVE}, not `{text}`")
    return size


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not `{text}`")
    return name, value
