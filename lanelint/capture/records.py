"""What is recorded of a running program. It passes between processes, and needs neither NumPy nor pyopencl."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias


class Place(NamedTuple):
    file: str
    line: int


class Device(NamedTuple):
    name: str
    platform: str
    version: str
    extensions: tuple[str, ...]
    max_group: int
    local_bytes: int
    compute_units: int
    has_images: bool = True
    architecture: str = ""  # such as sm_90 or gfx906
    wave_size: int | None = None


class Build(NamedTuple):
    source: str  # empty for a program that was made from binaries
    options: str
    folder: str  # the working folder at the time
    stack: tuple[Place, ...] = ()  # innermost first, without pyopencl's own frames
    modules: tuple[str, ...] = ()  # the files in which the source may be written
    is_pyopencls: bool = False  # whether pyopencl generated it, as for a scan


class Window(NamedTuple):
    """The bytes that a buffer argument covers."""

    store: int  # names the memory, which a sub-buffer shares with its parent
    start: int
    size: int

    def overlaps(self, other: Window) -> bool:
        ends = self.start + self.size, other.start + other.size
        return self.store == other.store and max(self.start, other.start) < min(ends)


class Picture(NamedTuple):
    store: int
    extents: tuple[int, ...]  # the width first
    order: str
    channel_type: str


class Local(NamedTuple):
    size: int


class Sampler(NamedTuple):
    is_normalized: bool
    addressing: str
    filter: str


class Unrecorded(NamedTuple):
    why: str


Argument: TypeAlias = bytes | Window | Picture | Local | Sampler | Unrecorded | None


@dataclass
class Launch:
    kernel: str
    build: Build
    device: Device
    place: Place
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    offset: tuple[int, ...]
    arguments: tuple[Argument, ...]
    is_variant: bool = False  # it differs from an earlier one only in its numbers
    before: dict[Window | Picture, bytearray] = field(default_factory=dict)
    after: dict[Window | Picture, bytearray] = field(default_factory=dict)  # only if results are compared
    problem: str = ""  # why it cannot be replayed


class Passed(NamedTuple):
    """Launches of one kernel that were not recorded."""

    kernel: str
    build: Build
    repeats: int  # like an earlier one, but for the contents of their buffers
    surplus: int  # past the limit on launches that differ only in their numbers
