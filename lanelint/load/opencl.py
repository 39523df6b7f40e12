"""An OpenCL file's kernels: one candidate for each way in which host code builds and launches one."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import PurePath

from lanelint.config.directives import has_directive
from lanelint.config.options import LARGEST_GROUP, LARGEST_LAUNCH, Facts, Options
from lanelint.frontend.hosts.builds import Build, build_of
from lanelint.frontend.hosts.launches import LOCAL, Launch, chosen_launches, describe, with_variables
from lanelint.frontend.hosts.opencl import Hosted, opencl_options
from lanelint.frontend.hosts.relations import relations, size_relations
from lanelint.frontend.hosts.terms import Term, operands_of
from lanelint.frontend.lowering.c_types import Pointer, Type
from lanelint.frontend.opencl.lowering import lower_kernel, parameter_types
from lanelint.frontend.opencl.syntax import opencl_syntax
from lanelint.frontend.opencl.unit import KernelSource, Unit, parse_unit
from lanelint.frontend.source.options import VERSIONS, SourceOptions
from lanelint.frontend.stubs.names import Supply
from lanelint.frontend.stubs.usage import Role
from lanelint.load.candidates import Candidate, Host, Parsed, about_libraries, buffers_shared
from lanelint.load.conditions import ensured_by_host, is_overruled
from lanelint.model import ir
from lanelint.model.scalars import Scalar
from lanelint.model.spans import SourceError

_MOST_BUILDS = 12  # of one file
_MOST_LOCAL_BYTES = 1 << 24
_DEFAULT = re.compile(r"#\s*(?:ifndef\s+|if\s*!\s*defined[\s(]*)(\w+)[\s)]*#\s*define\s+\1\b[ \t]*\S")


def parse_opencl(file: str, text: str, options: Options, host: Host) -> Parsed:
    builds = _Builds(file, text, options)
    plain = builds.plain
    hosted = host(frozenset(each.name for each in plain.kernels if each.name))
    by_name: dict[str | None, list[Launch]] = defaultdict(list)
    for launch in hosted.launches:
        by_name[launch.kernel].append(with_variables(launch, lambda _: False))
    _add_options(by_name, plain, file)
    candidates = [
        each for kernel in plain.kernels for each in _candidates(kernel, by_name[kernel.name], builds, hosted)
    ]
    units = list(builds.used) or [plain]
    texts = {name: each for unit in units for name, each in unit.preprocessor.texts.items()}
    own = (each for unit in units for each in unit.preprocessor.comments if each.span.file not in unit.libraries)
    missing = (each for unit in units for each in unit.preprocessor.missing_headers)
    skipped = set.intersection(*({line for name, line in each.preprocessor.skipped if name == file} for each in units))
    syntax = partial(opencl_syntax, units[0], options.source.version)
    comments, suspects = list(dict.fromkeys(own)), units[0].suspects
    return Parsed(
        candidates, comments, texts, False, list(dict.fromkeys(missing)), skipped, suspects, syntax, builds.set
    )


def _add_options(launches: dict[str | None, list[Launch]], plain: Unit, file: str) -> None:
    """Where no launch leads back to a build, the options that a host of this file passes are better than guesses."""
    guessed = {name for name, each in plain.supplies.by_name.items() if each.role is Role.VALUE}
    if not guessed or any(build_of(each.options).defines for own in launches.values() for each in own):
        return
    names = [PurePath(each).name for each in (file, *plain.libraries)]
    if (passed := opencl_options(file, names, guessed)) is not None:
        for name in filter(None, (each.name for each in plain.kernels)):
            launches[name] = [each._replace(options=passed) for each in launches[name] or [Launch(name)]]


class _Builds:
    """The file as each set of options makes it."""

    def __init__(self, file: str, text: str, options: Options) -> None:
        self._file, self._text, self.stated, self._only = file, text, options.source, options.kernels
        self.plain = parse_unit(file, text, self.stated, self._only)
        if self._only and has_directive(self.plain.preprocessor.comments):
            self._only = ()  # or one would pass from a kernel left out to the next
            self.plain = parse_unit(file, text, self.stated)
        self.used: dict[Unit, None] = {}
        self.set: set[str] = set()  # the macros that the host gives a value
        self._units: dict[tuple[SourceOptions, tuple[str, ...]], Unit | None] = {(self.stated, ()): self.plain}

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", "\n".join(self.plain.preprocessor.texts.values())))

    @cached_property
    def defaults(self) -> set[str]:
        """The macros that have a value unless the build gives them one."""
        return set(_DEFAULT.findall("\n".join(self.plain.preprocessor.texts.values())))

    def source_for(self, build: Build, *, has_libraries: bool) -> SourceOptions:
        """What the user defines wins. A macro that nothing mentions would only make builds differ."""
        words = self.words.union(*(re.findall(r"\w+", each.partition("=")[2]) for each in build.defines))
        stated = set(map(_macro_name, self.stated.defines))
        defines = (each for each in build.defines if has_libraries or _macro_name(each) in words)
        is_stated = self.stated.version != SourceOptions().version
        return self.stated._replace(
            defines=(*(each for each in defines if _macro_name(each) not in stated), *self.stated.defines),
            version=self.stated.version if is_stated else VERSIONS.get(build.standard, self.stated.version),
        )

    def unit(self, source: SourceOptions, libraries: tuple[str, ...]) -> Unit | None:
        """None if it cannot be read so, or is past the limit."""
        if (source, libraries) not in self._units and len(self._units) <= _MOST_BUILDS:
            self._units[source, libraries] = None
            with suppress(SourceError):
                self._units[source, libraries] = parse_unit(self._file, self._text, source, self._only, libraries)
        return self._units.get((source, libraries))


def _macro_name(definition: str) -> str:
    return re.split(r"\W", definition)[0]


def _candidates(plain: KernelSource, launches: list[Launch], builds: _Builds, hosted: Hosted) -> Iterator[Candidate]:
    chosen, left_out = chosen_launches([each for each in launches if each.block] or launches)
    found: dict[object, _Instance] = {}
    for launch in chosen:
        build = build_of(launch.options)
        libraries = () if builds.stated.forced_includes else launch.sources
        source = builds.source_for(build, has_libraries=bool(libraries))
        unit = builds.unit(source, libraries)
        kernel = next((each for each in unit.kernels if each.name == plain.name), None) if unit else None
        if unit and kernel and not isinstance(kernel.definition, SourceError):
            instance = _Instance(unit, kernel, source)
            instance.read(launch, build, builds, hosted.code)
            found.setdefault((unit, repr(instance.host), *instance.conditions), instance)
        else:
            left_out.append(launch)
    gap = describe(left_out) or "its host code is past the limit on steps" * (plain.name in hosted.unfinished)
    for number, instance in enumerate(list(found.values()) or [_Instance(builds.plain, plain, builds.stated)]):
        builds.used[instance.unit] = None
        builds.set.update(map(_macro_name, instance.source.defines))
        yield instance.candidate(number, gap if found else "", builds.stated)


class _Instance:
    """A kernel in one build, with what one launch says of it."""

    def __init__(self, unit: Unit, kernel: KernelSource, source: SourceOptions) -> None:
        self.unit, self.source, self._kernel = unit, source, kernel
        self.host, self.conditions = Facts(), list[str]()
        self._supplied: Sequence[Supply] = unit.supplied_to(kernel)
        self._launch: Launch | None = None

    def read(self, launch: Launch, build: Build, builds: _Builds, host_code: str) -> None:
        self._launch = launch
        if not launch.block or not self._is_built_alike(build, builds, host_code):
            return
        local, total = _constant(launch.block, LARGEST_GROUP), _constant(launch.grid, LARGEST_LAUNCH)
        is_uneven = local and total and any(a % b for a, b in zip((*total, 1, 1), local, strict=False))
        if is_uneven and not build.is_whole and re.search(r"cl-std=(?!CL1)", host_code):  # which would allow that
            total = None
        types = parameter_types(self.unit, self._kernel)
        given = list(zip(types.items(), launch.arguments, strict=True)) if len(launch.arguments) == len(types) else []
        integers = {name: value for (name, type_), value in given if _fits(value, type_)}
        arguments = {name: str(int(value)) for name, value in integers.items() if isinstance(value, int)}
        if self._are_types_certain(build, builds):
            arguments |= {name: str(size) for (name, type_), value in given if (size := _local_bytes(value, type_))}
        self.host = Facts(local, global_size=total, arguments=arguments)
        self.conditions = relations(
            launch._replace(block=()) if local else launch, integers, "get_local_size({})".format
        )
        self.conditions += [] if total else size_relations(launch.grid, integers, "get_global_size({})".format)

    def _is_built_alike(self, build: Build, builds: _Builds, host_code: str) -> bool:
        """The host's sizes suit the host's own macros, and not a guess or a default in their place."""
        stated = {_macro_name(each): each for each in builds.stated.defines}
        if any(stated.get(_macro_name(each), each) != each for each in build.defines) or build.open & set(stated):
            return False
        defaulted = builds.defaults - set(map(_macro_name, build.defines)) - build.open
        if defaulted & set(stated):
            return False
        if not build.is_whole and any(re.search(rf"(?:\b|-D){each}\b", host_code) for each in defaulted):
            return False
        return all(_macro_name(each.definition) in build.open for each in self._supplied if each.is_size)

    def _are_types_certain(self, build: Build, builds: _Builds) -> bool:
        has_branches = bool(self.unit.preprocessor.skipped)
        is_open = bool(builds.stated.defines) or (has_branches and not build.is_whole)
        return not is_open and not any(each.role is Role.TYPE for each in self._supplied)

    def candidate(self, number: int, gap: str, stated: SourceOptions) -> Candidate:
        unit, kernel, launch = self.unit, self._kernel, self._launch

        def lower(facts: Facts, optional: Collection[str]) -> ir.Kernel:
            lowered = lower_kernel(unit, kernel, facts.assumptions, buffers_shared(facts.aliases), optional)
            conditions = [each for each in self.conditions if not is_overruled(each, facts, self.host)]
            lowered.body[:0] = ensured_by_host(lowered, conditions) if conditions else ()
            lowered.gaps[:0] = [ir.Gap(f"some of the host's launches were not checked: {gap}")] * bool(gap)
            return lowered

        premises = about_libraries(unit.libraries)
        if flags := [f"-D {each}" for each in self.source.defines if each not in stated.defines]:
            premises.append(f"the host code builds it with {' '.join(flags)}")
        place = launch.place if launch and launch.block else None
        about = number, "", lambda: self._supplied, place, premises
        return Candidate(kernel.name, kernel.span, lower, self.host, *about, version=self.source.version)


def _constant(sizes: Sequence[Term], most: int) -> tuple[int, ...] | None:
    numbers = [int(each) if isinstance(each, int) else 0 for each in sizes]
    while len(numbers) > 1 and numbers[-1] == 1:
        numbers.pop()
    return tuple(numbers) if numbers and min(numbers) > 0 and math.prod(numbers) <= most else None


def _fits(value: Term, type_: Type) -> bool:
    if not isinstance(type_, Scalar) or type_.is_float or isinstance(value, float | str):
        return False
    return not isinstance(value, int) or type_.lowest <= value < type_.lowest + (1 << type_.bits)


def _local_bytes(value: Term, type_: Type) -> int | None:
    (size,) = operands_of(value, LOCAL) or (None,)
    is_local = isinstance(type_, Pointer) and type_.space is ir.Space.LOCAL
    return size if is_local and isinstance(size, int) and 0 < size <= _MOST_LOCAL_BYTES else None
