"""A file as each target's compiler sees it. Targets with the same predefined macros share one parse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from lanelint.config.directives import Directives, stated_facts
from lanelint.config.options import Facts, Options
from lanelint.frontend.preprocessor.tokens import Comment, Source, lines
from lanelint.frontend.source.paths import language_of
from lanelint.load.candidates import Candidate, Host, Parsed
from lanelint.load.front_ends import parse
from lanelint.load.relocation import Relocation
from lanelint.model.spans import SourceError, Span, UsageError
from lanelint.model.targets import Target
from lanelint.model.targets.architectures import with_architecture

_DEFAULT_WARP = 32
_LOCAL_ATOMICS = ("!cl_khr_local_int32_base_atomics", "!cl_khr_local_int32_extended_atomics")


class Variants:
    def __init__(
        self, file: str, text: str, options: Options, host: Host, relocation: Relocation | None = None
    ) -> None:
        self._file, self._text, self._options, self._relocation = file, text, options, relocation
        self._host = host
        self._parsed: dict[tuple[str, ...], Parsed | SourceError] = {}
        # A kernel may exist only for some targets, so directives are read once before the kernels are known.
        comments: list[Comment] = []
        with suppress(SourceError):
            for _ in lines(Source(file, text), comments) if "lanelint" in text else ():
                pass
        file_facts, own_facts = stated_facts(comments)
        file_facts = file_facts.over(options.launches.of_file)
        own_facts += [facts for _, facts in options.launches.of_kernels]
        named = (name for each in (options.facts, file_facts, *own_facts) for name in each.named_instances)
        self._source = options.source._replace(instances=tuple(dict.fromkeys(named)))
        self._parse_for([file_facts, *(each.over(file_facts) for each in own_facts)])
        self.directives = self._directives()
        if self._parse_for([self.stated(each.span) for unit in self.units for each in unit.candidates]):
            self.directives = self._directives()

    @property
    def units(self) -> list[Parsed]:
        return [each for each in self._parsed.values() if isinstance(each, Parsed)]

    @property
    def errors(self) -> list[SourceError]:
        """Why the file cannot be read for some target."""
        return [each for each in self._parsed.values() if isinstance(each, SourceError)]

    def candidates(self) -> Iterator[tuple[Parsed, Candidate, list[Target]]]:
        """Each with the targets that see it so."""
        for macros, unit in self._parsed.items():
            for candidate in unit.candidates if isinstance(unit, Parsed) else ():
                assert isinstance(unit, Parsed)
                chosen = self._targets(self.stated(candidate.span))
                if targets := [each for each in chosen if self._macros(each) == macros]:
                    yield unit, candidate, targets

    def stated(self, kernel: Span) -> Facts:
        return self.directives.own_facts(kernel).over(self.directives.file_facts())

    def _targets(self, stated: Facts) -> tuple[Target, ...]:
        facts = self._options.facts.over(stated)
        try:
            targets = facts.chosen_targets
        except UsageError:  # the kernel's job reports it
            targets = replace(facts, wave_size=None).chosen_targets
        language = language_of(self._file, self._options.language)
        return tuple(with_architecture(each, language, self._options.source.defines) for each in targets)

    def _macros(self, target: Target) -> tuple[str, ...]:
        language = language_of(self._file, self._options.language)
        if language == "il":  # all that its lowering needs of a target
            return f"simds={target.compute_units or 1}", f"wave_size={target.wave_size}"
        warp = (f"__LANE_WARP_SIZE={target.wave_size}",) * (target.wave_size != _DEFAULT_WARP)
        implied = _LOCAL_ATOMICS * (not target.local_atomics) if language == "opencl" else warp
        return *implied, *target.macros_for(language)

    def _parse_for(self, stated: Sequence[Facts]) -> bool:
        """True if that took another parse."""
        wanted = dict.fromkeys(self._macros(target) for facts in stated for target in self._targets(facts))
        missing = [macros for macros in wanted if macros not in self._parsed]
        for macros in missing:
            options = replace(self._options, source=self._source._replace(target_macros=macros))
            try:
                unit = parse(self._file, self._text, options, self._host)
                self._parsed[macros] = self._relocation.parsed(unit) if self._relocation else unit
            except SourceError as error:
                self._parsed[macros] = self._relocation.error(error) if self._relocation else error
        return bool(missing)

    def _directives(self) -> Directives:
        comments = dict.fromkeys(each for unit in self.units for each in unit.comments)
        names = {each.span: each.name for unit in self.units for each in unit.candidates}
        return Directives(list(comments), names, (self._options.launches, names))
