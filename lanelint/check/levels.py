"""What a fault that stands was reproduced under. It is a warning if that includes a guess which it depends on."""

from __future__ import annotations

import shlex
from collections.abc import Sequence, Set
from typing import NamedTuple

from lanelint.analysis.domains.dependence import Origin
from lanelint.check.context import Context
from lanelint.check.search import Search
from lanelint.check.shapes import Shapes
from lanelint.check.triage import Standing
from lanelint.model import ir
from lanelint.model.assumptions import order_text
from lanelint.model.faults import Kind
from lanelint.model.hazards import OutOfBounds
from lanelint.rules.describe import sizes

_MOST_NAMED = 4


class Guess(NamedTuple):
    text: str
    remedy: tuple[str, ...] = ()  # the words of a directive that settles it


def guesses_behind(ruling: Standing, search: Search, shapes: Shapes, context: Context) -> list[Guess]:
    suspect, words = ruling.suspect, context.words
    fault, launch = suspect.fault, suspect.launch
    is_inevitable = any(map(suspect.roles.always_meet, fault.races))
    origins = _origins(ruling, context, is_inevitable=is_inevitable)
    numbers = [each.name for each in context.caller.numbers if each in origins and not each.is_null_flag]
    guesses = [Guess(f"{name}={fault.scenario.scalars[name]}", ("--arg", f"{name}=...")) for name in numbers]
    nulls = (each.name for each in context.caller.numbers if each.is_null_flag and each.name in fault.scenario.scalars)
    guesses += (Guess(f"that `{each.removesuffix(ir.IS_NULL)}` is null", ("--arg", f"{each}=0")) for each in nulls)
    if not is_inevitable and fault.kind.is_race:
        for each in context.caller.buffers:
            if each not in suspect.placing or each.name in suspect.roles.positions:
                continue
            if each in suspect.labels:
                guesses.append(Guess(f"that `{each.name}` has repeats", ("--assume", order_text(each.name, 0))))
            elif fault.is_global_race:
                guesses.append(_contents_of(each))
    blocks = (each for each in context.caller.buffers if each in origins and _passes_numbers(each, context))
    guesses += [each for each in map(_contents_of, blocks) if each not in guesses]
    if not context.job.local_size and _depends_on_shape(ruling, search, shapes, context):
        size = sizes(launch.local_size, launch.dimensions)
        guesses.append(Guess(f"a {words.local_size} of {size}", ("--local-size", "...")))
    if fault.kind is Kind.RACE_ACROSS_GROUPS and not context.scenarios.grid_is_declared:
        axes = {
            axis
            for each in fault.races
            for axis in range(3)
            if each.first.item.group[axis] != each.second.item.group[axis]
        }
        if guesses or len(context.scenarios.group_axes) != 1 or not axes <= set(context.scenarios.group_axes):
            guesses.append(
                Guess(f"{sizes(launch.num_groups, launch.dimensions)} {words.group}s", ("--num-groups", "..."))
            )
    if fault.kind is Kind.OVERRUN and not context.scenarios.grid_is_declared and _spares_the_first_group(ruling):
        guesses.append(Guess(f"{sizes(launch.num_groups, launch.dimensions)} {words.group}s", ("--num-groups", "...")))
    if context.job.kernel.is_cluster_guessed:
        guesses.append(Guess(f"clusters of {context.job.kernel.cluster[0]}", ("--cluster-size", "...")))
    guesses += (Guess(f"data that breaks the assertion on line {line}") for line in sorted(fault.scenario.waived))
    guesses += (Guess(f"data that turns the branch on line {line}") for line, _ in sorted(fault.scenario.steered))
    unknown = sorted({each.site.span.line for each in suspect.influences if isinstance(each, ir.Opaque)})
    guesses += (Guess(f"what line {line} gives") for line in unknown[:1] if context.job.kernel.unread)
    if context.job.kernel.unread and fault.kind is Kind.RACE:
        calls = [None if each.same_instant else context.unread.call_between(each) for each in fault.races]
        lines = sorted(each.site.span.line for each in calls if each) if all(calls) else []
        guesses += (Guess(f"that the call on line {line} does not synchronise") for line in lines[:1])
    return guesses


def _contents_of(buffer: ir.MemoryObject) -> Guess:
    return Guess(f"what `{buffer.name}` holds", ("--arg", f"{buffer.name}=..."))


def _spares_the_first_group(ruling: Standing) -> bool:
    overruns = (each for each in ruling.suspect.fault.hazards if isinstance(each, OutOfBounds))
    return all(any(each.touch.item.group) for each in overruns)


def _origins(ruling: Standing, context: Context, *, is_inevitable: bool) -> Set[Origin]:
    """The inputs that the fault may rest on."""
    suspect, dependence = ruling.suspect, context.dependence
    origins = suspect.influences
    if suspect.fault.kind in (Kind.UNFENCED, Kind.OUTLIVED, Kind.DEADLOCK) and ruling.recurs:
        return set()
    if suspect.fault.kind.is_race:  # that loops run, and that guards for a ragged edge pass, is no guess
        guards = dependence.choices(suspect.statements) - suspect.roles.ragged
        origins = {origin for each in guards for origin in dependence.of_inputs(each)}
        if not (is_inevitable or (ruling.recurs and not suspect.fault.is_global_race)):
            origins |= suspect.placing
        origins -= context.caller.seeds - suspect.placing if suspect.fault.is_global_race else context.caller.seeds
    return origins


def _passes_numbers(buffer: ir.MemoryObject, context: Context) -> bool:
    """As an argument does: it is a block of constants, or nothing indexes it."""
    is_block = buffer.space is ir.Space.CONSTANT or buffer in context.caller.single
    return is_block and buffer not in context.caller.written


def _depends_on_shape(ruling: Standing, search: Search, shapes: Shapes, context: Context) -> bool:
    fault = ruling.suspect.fault
    if fault.kind in (Kind.OVERRUN, Kind.UNWRITTEN) or shapes.is_too_large(search):
        return True
    is_by_ids = context.dependence.of_addresses(ruling.suspect.statements) - ruling.suspect.placing
    if len(context.scenarios.local_axes) > 1 and is_by_ids and any(each.same_instant for each in fault.races):
        return True  # two work-items that get one address may only show that the pitch is for another shape
    others = (each for each in shapes.searches if each.is_possible and each.has_run(fault))
    return not all(
        any(other.identity.subject == fault.identity.subject for other in each.found.faults) for each in others
    )


def describe(guesses: Sequence[Guess]) -> str:
    """In a line or two."""
    if not guesses:
        return ""
    named, more = guesses[:_MOST_NAMED], len(guesses) - _MOST_NAMED
    texts = [*(each.text for each in named), *([f"{more} more"] if more > 0 else [])]
    text = (
        f"this rests on guessing {', '.join(texts[:-1])} and {texts[-1]}"
        if len(texts) > 1
        else f"this rests on guessing {texts[0]}"
    )
    directive = shlex.join(word for each in named for word in each.remedy)
    return f"{text}; settle it with `// lanelint: {directive}`" if directive else text
