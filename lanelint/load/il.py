"""A shader in AMD IL as a candidate."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from lanelint.config.options import Facts, Options
from lanelint.frontend.il.lowering import Device, lower_shader
from lanelint.frontend.il.syntax import instructions
from lanelint.frontend.preprocessor.tokens import Comment
from lanelint.frontend.source.text import start_of
from lanelint.load.candidates import Candidate, Parsed
from lanelint.load.conditions import lowered_conditions
from lanelint.model import ir
from lanelint.model.spans import SourceError


def parse_il(file: str, text: str, options: Options) -> Parsed:
    comments: list[Comment] = []
    if not (code := list(instructions(file, text, comments))):
        raise SourceError("the file has no AMD IL", start_of(file))
    device = Device(*(int(each.partition("=")[2]) for each in options.source.target_macros))
    line = code[0].site.span.line
    name = Path(file).stem + f"_{line}" * (Path(file).suffix.lower() != ".il" and options.stated.language != "il")

    def lower(facts: Facts, optional: Collection[str]) -> ir.Kernel:
        has_grid = facts.num_groups or facts.global_size
        kernel = lower_shader(name, code, device if has_grid else device._replace(simds=1))
        kernel.body[:0] = lowered_conditions(kernel, facts.assumptions, optional)
        return kernel

    return Parsed([Candidate(name, code[0].site.span, lower)], comments, {file: text}, False, (), ())
