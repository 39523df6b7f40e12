"""A listing as lanelint decodes it, with what each wait is for."""

from __future__ import annotations

from collections.abc import Iterator

from lanelint.analysis.listings.counters import likely_generation
from lanelint.analysis.listings.scoreboards import Scoreboards
from lanelint.analysis.listings.waits import Counters
from lanelint.model.assembly import Control, Instruction, Routine


def decoded(routine: Routine, language: str) -> Iterator[str]:
    code = routine.instructions
    purposes = dict(_of_scoreboards(routine) if language == "sass" else _of_counters(routine))
    yield f"{routine.name}{f' for {routine.processor}' * bool(routine.processor)}"
    for at, instruction in enumerate(code):
        remarks = [f"waits for {', '.join(dict.fromkeys(purposes[at]))}"] if purposes.get(at) else []
        if instruction.source and (not at or code[at - 1].source != instruction.source):
            remarks.append(f"from {instruction.source}")
        line = f"{instruction.site.span.line:6}  {_fields(instruction.control)}{_text(instruction, language)}"
        yield "  ; ".join([line, *remarks])


def _fields(control: Control | None) -> str:
    if control is None:
        return ""
    write, read = ("-" if each is None else each for each in (control.write, control.read))
    waits = "".join(map(str, sorted(control.waits))) or "-"
    return f"stall {control.stall:<2} {'yield' * control.yields:5} write {write} read {read} wait {waits:6}  "


def _text(instruction: Instruction, language: str) -> str:
    operands, modifiers = ", ".join(each.text for each in instruction.operands), instruction.modifiers
    if language == "sass":
        guard = f"@{instruction.guard} " if instruction.guard else ""
        return f"{guard}{'.'.join([instruction.mnemonic, *modifiers])} {operands}".rstrip()
    return " ".join(
        filter(None, (instruction.mnemonic, operands, *(f"{name}:{value}" for name, value in modifiers.items())))
    )


def _of_scoreboards(routine: Routine) -> Iterator[tuple[int, list[str]]]:
    for at, covered in Scoreboards(routine.instructions).purposes():
        results = {each.producer for each in covered if each.is_result}
        producers = (
            (each in results, routine.instructions[each]) for each in sorted({each.producer for each in covered})
        )
        yield (
            at,
            [
                f"the {'result' if is_result else 'sources'} of the {each.mnemonic} on line {each.site.span.line}"
                for is_result, each in producers
            ],
        )


def _of_counters(routine: Routine) -> Iterator[tuple[int, list[str]]]:
    code = routine.instructions
    for at, loads in Counters(code, routine.generation or likely_generation(code)).purposes():
        yield at, [f"the load on line {code[each].site.span.line}" for each in loads]
