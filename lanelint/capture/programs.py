"""The kernels of a program that was built at run time, lowered for the way that a launch lays out their buffers."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

from lanelint.capture.binding import Unreplayable, placements
from lanelint.capture.records import Build, Launch
from lanelint.config.arguments import Given
from lanelint.config.directives import Directives
from lanelint.config.options import Facts, Options
from lanelint.frontend.opencl.lowering import lower_kernel
from lanelint.frontend.opencl.unit import KernelSource, parse_unit
from lanelint.frontend.source.paths import relative
from lanelint.load.build_options import split_options, with_build_options
from lanelint.load.jobs import Job
from lanelint.load.relocation import Relocation
from lanelint.model import ir, walk
from lanelint.model.spans import SourceError
from lanelint.model.targets import Target
from lanelint.runtime.interpreter.program import Program


def _offset_macros(offset: tuple[int, ...]) -> tuple[str, ...]:
    """The engines know of no global offset."""
    choices = "".join(f"(d) == {axis} ? {each}ul : " for axis, each in enumerate(offset))
    macros = f"get_global_offset(d)=({choices}0ul)", "get_global_id(d)=(get_global_id(d) + get_global_offset(d))"
    return macros * bool(offset)


class BuiltProgram:
    def __init__(
        self, build: Build, relocation: Relocation, device: Target, offset: tuple[int, ...], options: Options
    ) -> None:
        source = with_build_options(options.source, split_options(build.options))
        source = source._replace(
            include_folders=tuple(_near(Path(build.folder, each)) for each in (*source.include_folders, ".")),
            target_macros=(*device.macros_for("opencl"), *_offset_macros(offset)),
        )
        self._options, self._relocation = replace(options, source=source), relocation
        with relocation.errors():
            self._unit = parse_unit(relocation.file, relocation.text, source)
        preprocessor = self._unit.preprocessor
        self.texts = {name: text for name, text in preprocessor.texts.items() if name != relocation.file}
        comments = [each._replace(span=relocation.span(each.span)) for each in preprocessor.comments]
        self.directives = Directives(comments, sorted(relocation.span(each.span) for each in self._unit.kernels))
        self._lowered: dict[Hashable, Program] = {}

    def job(self, launch: Launch, target: Target) -> Job:
        source = next((each for each in self._unit.kernels if each.name == launch.kernel), None)
        if source is None:
            errors = [*self._unit.suspects, *(each.definition for each in self._unit.kernels if not each.name)]
            if errors and isinstance(errors[0], SourceError):
                raise self._relocation.error(errors[0])
            raise Unreplayable(f"the source has no kernel `{launch.kernel}`")
        parameters = self._program(source, {}, {}).kernel.parameters
        if len(parameters) != len(launch.arguments):
            raise Unreplayable(f"it takes {len(parameters)} arguments, but {len(launch.arguments)} were given")
        places = placements(launch.arguments)
        aliases = {parameters[at].name: parameters[each.owner].name for at, each in places.items() if at != each.owner}
        starts: dict[str, int | None] = {parameters[at].name: each.start for at, each in places.items() if each.start}
        starts |= {each.name: None for each, given in zip(parameters, launch.arguments, strict=True) if given is None}
        program = self._program(source, aliases, starts)
        target = target.with_sub_group_size(program.kernel.sub_group_size)
        facts = Facts(launch.local_size, global_size=launch.global_size)
        job = Job(launch.place.file, program.kernel, facts, Given(), self._options, self.directives, target)
        job.program = program  # compiled once for all launches
        return job

    def _program(self, source: KernelSource, aliases: dict[str, str], starts: dict[str, int | None]) -> Program:
        key = source.name, tuple(aliases.items()), tuple(starts.items())
        if key not in self._lowered:
            with self._relocation.errors():
                kernel = lower_kernel(self._unit, source, aliases=aliases, starts=starts)
            self._refuse_guesses(source, kernel)
            self._lowered[key] = Program(self._relocation.kernel(kernel))
        return self._lowered[key]

    def _refuse_guesses(self, source: KernelSource, kernel: ir.Kernel) -> None:
        """The real launch is only worth replaying on the real code."""
        supplied = self._unit.supplied_to(source)
        names = [name for name, each in self._unit.supplies.by_name.items() if each in supplied]
        unknown = [each for each in walk.statements(kernel.body) if isinstance(each, ir.Opaque) and each.targets]
        names += [each.name for each in unknown if each.name]
        if names:
            missing = "".join(f"; `{each}` was not found" for each in self._unit.preprocessor.missing_headers[:1])
            raise Unreplayable(f"`{names[0]}` is not defined in its source or build options{missing}")
        if unknown:
            raise Unreplayable(f"the result of the operation on line {unknown[0].site.span.line} is not modelled")


def _near(path: Path) -> str:
    """Relative to the working folder if it lies inside it."""
    return relative(path) if path.is_relative_to(Path.cwd()) else os.path.normpath(path)
