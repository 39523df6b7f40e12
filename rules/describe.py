"""Words, labels and witness entries that several rules share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from lanelint.model import ir
from lanelint.model.assembly import Instruction
from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hazards import Phase, Touch, WorkItem
from lanelint.model.launch import Launch
from lanelint.model.spans import Site, Span
from lanelint.model.targets import Target
from lanelint.model.vocabulary import Vocabulary, vocabulary_of

_OPERATIONS = {
    ir.Queue.MATRIX: "wgmma",
    ir.Queue.TENSOR: "tcgen05 operation",
    ir.Queue.TENSOR_LOADS: "tcgen05.ld",
    ir.Queue.TENSOR_STORES: "tcgen05.st",
}


class Setting(NamedTuple):
    """Where the hazards were seen."""

    kernel: Span
    launch: Launch
    target: Target
    language: str = "opencl"
    is_guess: bool = False  # whether the launch stands for all that were tried
    launches: tuple[Span, ...] = ()  # in host code
    body: Sequence[ir.Statement] = ()  # of the kernel, which tells whether two hazards have one cause

    @property
    def words(self) -> Vocabulary:
        return vocabulary_of(self.language)


def resting_on(finding: Finding, target: Target, *facts: str) -> Finding:
    """An error becomes a warning if one of these facts is unconfirmed for the target."""
    doubted = [each for each in facts if each in target.unconfirmed]
    if not doubted or finding.level is not Level.ERROR:
        return finding
    remedy = "with `// lanelint: --compute-units ...`" if doubted == ["compute_units"] else "in a model of your own"
    guess = f"this rests on `{'` and `'.join(doubted)}`, unconfirmed for {target.name}; settle it {remedy}"
    return replace(finding, level=Level.WARNING, guess=guess)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def sizes(numbers: Iterable[int], dimensions: int = 3) -> str:
    return ",".join(map(str, list(numbers)[:dimensions]))


def position(numbers: tuple[int, ...], launch: Launch) -> str:
    return str(numbers[0]) if launch.dimensions == 1 else f"({sizes(numbers, launch.dimensions)})"


def who(item: WorkItem, setting: Setting, *, with_group: bool = False) -> str:
    launch, words = setting.launch, setting.words
    name = f"{words.item} {position(item.local, launch)}"
    return f"{name} of {words.group} {position(item.group, launch)}" if with_group or any(item.group) else name


def action(touch: Touch, what: str, setting: Setting, *, with_group: bool = False) -> str:
    """Such as `work-item 3 writes tile[4] in trip i=1`."""
    access = touch.access
    verb = "updates" if access.is_update else "writes" if access.mode.writes else "reads"
    if access.mode.is_atomic:
        verb = "atomically updates" if access.mode.writes else "atomically reads"
    actor = who(touch.item, setting, with_group=with_group)
    if access.is_group_copy:
        actor = f"the copy of {setting.words.group} {position(touch.item.group, setting.launch)}"
    elif access.queue:
        actor = f"the {_OPERATIONS.get(access.queue, 'copy')} of {actor}"
    trips = ", ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}" for name, value in touch.trips
    )
    return f"{actor} {verb} {what}" + (f" in trip {trips}" if trips else "")


def phase_words(phase: Phase) -> str:
    stage = f" (stage {phase.stage} of {phase.stages})" * (phase.stages > 1)
    return f"phase {phase.number} of {phase.barrier}{stage}"


def compiled_from(instruction: Instruction) -> str:
    return f" (from {instruction.source})" * bool(instruction.source)


def trail(*sites: Site) -> list[Label]:
    """The calls and macros through which the kernel reaches the sites."""
    calls = [Label(call.span, f"`{call.name}` is called here") for site in sites for call in reversed(site.calls)]
    macros = [Label(macro.span, f"in macro `{macro.name}`") for site in sites for macro in site.macros[-1:]]
    return list(dict.fromkeys(calls + macros))


def item_entry(item: WorkItem, launch: Launch) -> dict[str, object]:
    ids = [group * size + local for group, size, local in zip(item.group, launch.local_size, item.local, strict=True)]
    return {"group_id": list(item.group), "local_id": list(item.local), "global_id": ids}


def access_witness(memory: ir.MemoryObject, offset: int, touches: Iterable[Touch], launch: Launch) -> dict[str, object]:
    return {
        "address": {
            "object": memory.name,
            "space": memory.space.value,
            "byte": offset,
            "element": memory.element_name(offset),
        },
        "work_items": [
            item_entry(touch.item, launch)
            | {"access": touch.access.mode.value, "line": touch.access.site.span.line, "trips": dict(touch.trips)}
            for touch in touches
        ],
    }
