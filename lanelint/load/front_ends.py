"""The front ends, behind one interface."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from lanelint.config.options import LARGEST_GROUP, LARGEST_LAUNCH, Facts, Options
from lanelint.frontend.preprocessor.tokens import Comment, Source, lines
from lanelint.frontend.source.formats import why_foreign
from lanelint.frontend.source.paths import language_of
from lanelint.frontend.source.text import start_of
from lanelint.load.candidates import Candidate, Host, Parsed, about_libraries, buffers_shared
from lanelint.load.conditions import is_overruled, lowered_conditions
from lanelint.model import ir
from lanelint.model.spans import SourceError, Span

if TYPE_CHECKING:
    from lanelint.frontend.cuda.instances import Instance


def parse(file: str, text: str, options: Options, host: Host) -> Parsed:
    """`host` is for OpenCL. The launches of CUDA and HIP are read with the file, which gives their templates."""
    language = language_of(file, options.language)
    if language == "il":
        from lanelint.load.il import parse_il

        return parse_il(file, text, options)
    if why := why_foreign(text):
        raise SourceError(why, start_of(file))
    if language == "opencl":
        from lanelint.load.opencl import parse_opencl  # each front end is slow to load

        return parse_opencl(file, text, options, host)
    return _cuda(file, text, options, is_hip=language == "hip")


def _cuda(file: str, text: str, options: Options, *, is_hip: bool) -> Parsed:
    from lanelint.frontend.cuda.context import PRELUDE_FOLDER
    from lanelint.frontend.cuda.dead_code import live_barriers
    from lanelint.frontend.cuda.lowering import lower_instance
    from lanelint.frontend.cuda.syntax import cuda_syntax
    from lanelint.frontend.cuda.unit import parse_unit

    unit = parse_unit(file, text, options.source, is_hip=is_hip)

    def lower(instance: Instance, host: Facts, facts: Facts, optional: Collection[str]) -> ir.Kernel:
        conditions = [each for each in instance.conditions if not is_overruled(each.text, facts, host)]
        aliases, size = buffers_shared(facts.aliases), facts.dynamic_shared
        kernel = lower_instance(
            unit, instance, aliases, size, conditions, cluster=facts.cluster_size, excuses_returns=not options.strict
        )
        if instance.left_out:
            kernel.gaps.insert(0, ir.Gap(f"some of the host's launches were not checked: {instance.left_out}"))
        kernel.body[:0] = lowered_conditions(kernel, facts.assumptions, optional)
        return kernel

    candidates: list[Candidate] = []
    counts: Counter[Span] = Counter()
    premises = about_libraries(unit.libraries)
    premises += [f"the file that includes this one defines {each}" for each in unit.host_definitions]
    premises += [f"it is compiled as a part of {unit.file}"] * (unit.file != file)
    for each in unit.instances:
        is_sane = (
            math.prod(each.local_size or ()) <= LARGEST_GROUP and math.prod(each.num_groups or ()) <= LARGEST_LAUNCH
        )
        arguments = {name: str(value) for name, value in each.arguments.items()}
        host = Facts(each.local_size, each.num_groups, arguments=arguments, dynamic_shared=each.dynamic_shared)
        host = host if is_sane else Facts()
        supplied = partial(unit.supplied_to, each)
        about = counts[each.span], each.choice, supplied, each.place, premises, each.is_helper
        candidate = Candidate(each.name, each.span, partial(lower, each, host), host, *about)
        candidates.append(candidate._replace(barriers=partial(live_barriers, each.definition)))
        counts[each.span] += 1
    comments: list[Comment] = []
    for name in dict.fromkeys([file, *(each.span.file for each in candidates)]):
        with suppress(SourceError):  # a raw string may look like an unclosed comment
            for _ in lines(Source(name, text if name == file else unit.tree.texts.get(name, "")), comments):
                pass
    texts = {name: each for name, each in unit.tree.texts.items() if not name.startswith(PRELUDE_FOLDER)} | {file: text}
    skipped = {line for each in unit.tree.skipped_lines(file) for line in each}
    parsed = Parsed(candidates, comments, texts, True, unit.missing_headers, skipped)
    return parsed._replace(syntax=partial(cuda_syntax, unit, file), is_through_includer=unit.file != file)
