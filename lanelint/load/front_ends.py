"""The front ends, behind one interface."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from lanelint.config.directives import has_directive
from lanelint.config.options import LARGEST_GROUP, LARGEST_LAUNCH, Facts, Options
from lanelint.frontend.opencl import unit as opencl
from lanelint.frontend.opencl.lowering import lower_kernel
from lanelint.frontend.opencl.syntax import opencl_syntax
from lanelint.frontend.preprocessor.tokens import Comment, Source, lines
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.paths import language_of
from lanelint.frontend.stubs.names import Supply
from lanelint.frontend.syntax.declarations import Syntax
from lanelint.model import ir
from lanelint.model.spans import Site, SourceError, Span

if TYPE_CHECKING:
    from lanelint.frontend.cuda.instances import Instance

_CUDA_SIZES = {"blockDim": "get_local_size", "gridDim": "get_num_groups"}


class Candidate(NamedTuple):
    """A kernel, or one instance of it, that is still to be lowered."""

    name: str | None
    span: Span
    lower: Callable[[Facts, Collection[str]], ir.Kernel]  # also takes the assumptions that need not apply
    host: Facts = Facts()  # what host code says of its launch
    instance: int = 0  # counted within the kernel
    choice: str = ""  # the template arguments, if they were guessed
    supplied: Sequence[Supply] = ()  # the stand-ins for the undefined names that it uses
    launch: Span | None = None  # in host code
    premises: Sequence[str] = ()  # what else was taken from host code


class Parsed(NamedTuple):
    candidates: list[Candidate]
    comments: Sequence[Comment]
    texts: Mapping[str, str]
    is_cuda: bool
    libraries: Sequence[str]  # files of the repository that were read first, for their definitions
    missing_headers: Sequence[str]
    skipped_lines: Collection[int]  # at least the first of each branch that conditionals leave out
    suspects: Sequence[SourceError] = ()  # errors in code that may hide a kernel
    syntax: Callable[[], Syntax] = Syntax  # only fixes ask for it


def parse(file: str, text: str, options: Options) -> Parsed:
    language = language_of(file, options.language)
    return (
        _opencl(file, text, options) if language == "opencl" else _cuda(file, text, options, is_hip=language == "hip")
    )


def _opencl(file: str, text: str, options: Options) -> Parsed:
    unit = opencl.parse_unit(file, text, options.source, options.kernels)
    if options.kernels and has_directive(unit.preprocessor.comments):
        unit = opencl.parse_unit(file, text, options.source)  # or one would pass from a kernel left out to the next

    def lower(source: opencl.KernelSource, facts: Facts, optional: Collection[str]) -> ir.Kernel:
        return lower_kernel(unit, source, facts.assumptions, _buffers_shared(facts.aliases), optional)

    candidates = [
        Candidate(each.name, each.span, partial(lower, each), supplied=unit.supplied_to(each)) for each in unit.kernels
    ]
    preprocessor = unit.preprocessor
    skipped = {line for name, line in preprocessor.skipped if name == file}
    missing = preprocessor.missing_headers
    comments = [each for each in preprocessor.comments if each.span.file not in unit.libraries]
    parsed = Parsed(candidates, comments, preprocessor.texts, False, unit.libraries, missing, skipped, unit.suspects)
    return parsed._replace(syntax=partial(opencl_syntax, unit, options.source.version))


def _cuda(file: str, text: str, options: Options, *, is_hip: bool) -> Parsed:
    from lanelint.frontend.cuda.context import PRELUDE_FOLDER
    from lanelint.frontend.cuda.lowering import lower_instance  # libclang is slow to load
    from lanelint.frontend.cuda.syntax import cuda_syntax
    from lanelint.frontend.cuda.unit import parse_unit

    unit = parse_unit(file, text, options.source, is_hip=is_hip)

    def lower(instance: Instance, facts: Facts, optional: Collection[str]) -> ir.Kernel:
        # What the user declares wins over what host code ensures.
        overruled = [name for name in facts.arguments if name not in instance.arguments]
        overruled += ["blockDim"] * bool(facts.local_size) + ["gridDim"] * bool(facts.num_groups or facts.global_size)
        conditions = [each for each in instance.conditions if not set(overruled) & set(re.findall(r"\w+", each.text))]
        conditions *= instance.local_size in (None, facts.local_size)
        aliases, size = _buffers_shared(facts.aliases), facts.dynamic_shared
        kernel = lower_instance(unit, instance, aliases, size, conditions, excuses_returns=not options.strict)
        if instance.left_out:
            kernel.gaps.insert(0, ir.Gap(f"some of the host's launches were not checked: {instance.left_out}"))
        kernel.body[:0] = _assumptions(kernel, facts.assumptions, optional)
        return kernel

    candidates: list[Candidate] = []
    counts: Counter[Span] = Counter()
    premises = [f"the file that includes this one defines {each}" for each in unit.host_definitions]
    for each in unit.instances:
        is_sane = (
            math.prod(each.local_size or ()) <= LARGEST_GROUP and math.prod(each.num_groups or ()) <= LARGEST_LAUNCH
        )
        arguments = {name: str(value) for name, value in each.arguments.items()}
        host = Facts(each.local_size, each.num_groups, arguments=arguments, dynamic_shared=each.dynamic_shared)
        about = counts[each.span], each.choice, unit.supplied_to(each), each.place, premises
        candidates.append(Candidate(each.name, each.span, partial(lower, each), host if is_sane else Facts(), *about))
        counts[each.span] += 1
    comments: list[Comment] = []
    for name in dict.fromkeys([file, *(each.span.file for each in candidates)]):
        with suppress(SourceError):  # a raw string may look like an unclosed comment
            for _ in lines(Source(name, text if name == file else unit.tree.texts.get(name, "")), comments):
                pass
    texts = {name: each for name, each in unit.tree.texts.items() if not name.startswith(PRELUDE_FOLDER)} | {file: text}
    skipped = {line for each in unit.tree.skipped_lines(file) for line in each}
    parsed = Parsed(candidates, comments, texts, True, unit.libraries, unit.missing_headers, skipped)
    return parsed._replace(syntax=partial(cuda_syntax, unit, file))


def _assumptions(kernel: ir.Kernel, texts: Sequence[str], optional: Collection[str]) -> list[ir.Statement]:
    """A condition on numbers is the same in both languages, so an empty OpenCL kernel can read it."""
    if not texts:
        return []
    parameters = ", ".join(
        f"{each.type} {each.name}"
        for each in kernel.arguments
        if each.name.isidentifier() and each.type.kind != "pointer"
    )
    unit = opencl.parse_unit(kernel.span.file, f"kernel void assumptions({parameters}) {{}}", SourceOptions())
    spelt = {
        re.sub(
            r"\b(blockDim|gridDim)\.([xyz])\b", lambda match: f"{_CUDA_SIZES[match[1]]}({'xyz'.index(match[2])})", text
        ): text
        for text in texts
    }
    body = lower_kernel(
        unit, unit.kernels[0], list(spelt), {}, [each for each in spelt if spelt[each] in optional]
    ).body
    for each in body:
        if isinstance(each, ir.Assume):
            each.text, each.site = spelt[each.text], Site(kernel.span)
    return body


def _buffers_shared(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    """For each aliased argument, a name that all those of its buffer share."""
    names: dict[str, str] = {}
    for a, b in pairs:
        old, new = names.setdefault(b, b), names.setdefault(a, a)
        names = {name: new if buffer == old else buffer for name, buffer in names.items()}
    return names
